"""Ed25519 signatures over events' ids, in DSSE's form.

An id covers its envelope and, by hash, its body. So a signature vouches for the text without
holding it, and still checks after a redaction. It says who acted, and never moves trust.
"""

import base64
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from strata.model import fold
from strata.model.errors import StrataError
from strata.model.events import Event, canonical
from strata.store import keys
from strata.store.keys import Owner, PublicKey

PAYLOAD_TYPE = "application/vnd.in-toto+json"
# What checking a signature gives.
GOOD, UNKNOWN_KEY, WRONG_KEY, BAD = "good", "unknown-key", "wrong-key", "bad"
FAULTS = {
    UNKNOWN_KEY: "is by a key that the base does not list",
    WRONG_KEY: "is by a key that is not its author's",
    BAD: "does not match its key",
}


def payload(ids: Iterable[str]) -> bytes:
    """An in-toto statement, since an export cannot sign again for an author."""
    return canonical(
        {
            "_type": "https://in-toto.io/Statement/v1",
            "subject": [{"digest": {"sha256": key}} for key in sorted(set(ids))],
            "predicateType": "urn:strata:attestation:authorship:v1",
            "predicate": {"signer": "author"},
        }
    )


def _signed_bytes(ids: Iterable[str]) -> bytes:
    """DSSE's pre-authentication encoding."""
    kind, body = PAYLOAD_TYPE.encode(), payload(ids)
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(body), body)


def new_private_key() -> bytes:
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    form = (forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption())
    return Ed25519PrivateKey.generate().private_bytes(*form)


class Signer:
    def __init__(self, path: Path) -> None:
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

        try:
            key = load_pem_private_key(keys.read_private(path), password=None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            raise StrataError(
                "bad_key",
                f"{path} is not an Ed25519 key in PEM with no passphrase. "
                "Restore it, or make another with `strata keygen --rotate`.",
            )
        self._key, self.public = key, key.public_key().public_bytes_raw()
        self.id = keys.key_id(self.public)

    def sign(self, ids: Iterable[str]) -> str:
        return base64.b64encode(self._key.sign(_signed_bytes(ids))).decode()


def is_signature(event: Event) -> bool:
    return event.type == "signature" and fold.understood(event)


def needs_signature(event: Event) -> bool:
    """In a base that requires signed operators."""
    return event.author.is_operator and not is_signature(event)


def envelope(signature: Event) -> dict[str, object]:
    """A `signature` event as a DSSE envelope, in its JSON form."""
    return {
        "payloadType": PAYLOAD_TYPE,
        "payload": base64.b64encode(payload(signature.refs.get("signs", ()))).decode(),
        "signatures": [{"keyid": signature.terms.key, "sig": signature.terms.signature}],
    }


class Checked(Struct, frozen=True):
    signature: Event
    status: str
    key: PublicKey | None

    @property
    def signs(self) -> list[str]:
        return self.signature.refs.get("signs", [])


def check(signature: Event, events: Mapping[str, Event], known: Mapping[str, PublicKey]) -> Checked:
    """Who the `signature` event says filed it counts for nothing: only the key does."""
    ids = signature.refs.get("signs", [])
    if not (ids and signature.terms.key and signature.terms.signature):
        return Checked(signature, BAD, None)
    if not (key := known.get(signature.terms.key)):
        return Checked(signature, UNKNOWN_KEY, None)
    if not _matches(key, signature.terms.signature, ids):
        return Checked(signature, BAD, key)
    owners = {Owner.of(events[name].author) for name in ids if name in events}
    return Checked(signature, GOOD if owners <= {key.owner} else WRONG_KEY, key)


def _matches(key: PublicKey, signature: str, ids: list[str]) -> bool:
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    try:
        public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key.public))
        standard = signature.replace("-", "+").replace("_", "/")  # DSSE allows either alphabet
        public.verify(base64.b64decode(standard, validate=True), _signed_bytes(ids))
    except (InvalidSignature, ValueError):
        return False
    return True


def check_all(events: Mapping[str, Event], known: Mapping[str, PublicKey]) -> list[Checked]:
    return [check(event, events, known) for event in events.values() if is_signature(event)]


def vouched(checks: Iterable[Checked]) -> set[str]:
    """The ids of the events that their own author's key has signed."""
    return {name for checked in checks if checked.status == GOOD for name in checked.signs}
