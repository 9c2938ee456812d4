"""The event: one immutable, authored, content-addressed act. See docs/reference/ledger-format.md.

The id covers the envelope, and the envelope covers the body by its hash. Free text lives in the
body alone, so erasing a body leaves an event that still checks and still has its effect.
"""

import hashlib
import re
from collections.abc import Mapping
from typing import Annotated, Any, NoReturn

import msgspec
from msgspec import Meta, Struct

from strata.model import limits
from strata.model.input import is_too_deep

FORMAT_VERSION = 1

_ID = re.compile(r"[0-9a-f]{64}")
_TIME = r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$"


class Author(Struct, frozen=True):
    """Who acted, and the scope that they were bound to."""

    type: str  # human or agent
    user: str | None = None
    harness: str | None = None
    model: str | None = None
    lineage: str | None = None
    skill: str | None = None
    session: str | None = None
    scope: str | None = None

    @property
    def is_operator(self) -> bool:
        return self.type == "human"


class Told(Struct, frozen=True):
    """A delivery that the author had received."""

    id: str
    hash: str


class Terms(Struct, frozen=True, omit_defaults=True):
    """The words that state depends on. None of them is free text."""

    kind: str | None = None
    authority: str | None = None
    standing: str | None = None
    judge: str | None = None
    # What the fleet said when the act was made, so that editing it re-judges nothing.
    approval: str | None = None
    above: tuple[str, ...] = ()
    origin: str | None = None
    key: str | None = None
    told: tuple[Told, ...] = ()
    # A verdict's result, and the tree that it was reached on.
    result: str | None = None
    on: str | None = None
    # A signature's own, here so that redaction leaves it. Its key's id is in `key`.
    signature: str | None = None
    # An operator's word that what looks like a secret in the body is none.
    not_secret: bool = False


class Event(Struct, frozen=True):
    id: str
    v: int
    type: str
    author: Author
    at: Annotated[str, Meta(pattern=_TIME)]
    scope: str
    body_hash: str
    branch: str | None = None
    refs: dict[str, list[str]] = {}
    terms: Terms = Terms()
    must_understand: bool = False
    body: dict[str, Any] | None = None

    def ref(self, name: str) -> str | None:
        targets = self.refs.get(name)
        return targets[0] if targets else None

    @property
    def record(self) -> str:
        """The id of the record that this event files or changes."""
        return self.ref("target") or self.id

    @property
    def reason(self) -> str | None:
        reason = (self.body or {}).get("reason")
        return reason if isinstance(reason, str) else None


class Damaged(ValueError):
    """A line that is not a sound event."""


def _no_floats(_: str) -> NoReturn:
    raise Damaged("it holds a number that is not an integer")


_decode = msgspec.json.Decoder(dict[str, Any], float_hook=_no_floats).decode
# With ASCII member names and integers only, this is RFC 8785's form, at the speed of C.
canonical = msgspec.json.Encoder(order="sorted").encode


def digest(value: object) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()


def seal(envelope: Mapping[str, Any], body: Mapping[str, Any]) -> bytes:
    """An event's line. The body comes early, where a reviewer will see it."""
    sealed = {"v": FORMAT_VERSION, **envelope, "body_hash": digest(body)}
    sealed = msgspec.to_builtins(sealed)
    return msgspec.json.encode(
        {"type": sealed["type"], "body": body, "id": digest(sealed)} | sealed
    )


def parse(line: bytes) -> Event:
    """The event on a line, with its hashes checked. Raises `Damaged`."""
    if len(line) > limits.LINE_BYTES:
        raise Damaged(f"it is over the limit of {limits.LINE_BYTES:,} bytes")
    try:
        members = _decode(line)
        # Or whether it is sound would depend on how much stack its reader has left.
        if line.count(b"{") + line.count(b"[") > limits.NESTING and is_too_deep(members):
            raise Damaged(f"it is nested more than {limits.NESTING} deep")
        event = msgspec.convert(members, Event)
        del members["id"]
        members.pop("body", None)
        if digest(members) != event.id:
            raise Damaged("its id does not match its envelope, so it was edited")
        if event.body is not None and digest(event.body) != event.body_hash:
            raise Damaged("its body does not match its hash, so it was edited")
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Damaged(f"it is not an event ({error})") from None
    for targets in event.refs.values():
        if not all(map(_ID.fullmatch, targets)):
            raise Damaged("a reference is not a full id")
    return event


# For lines that `parse` has already passed.
load = msgspec.json.Decoder(Event).decode


def without_body(line: bytes) -> bytes:
    """The same line with its body erased. Members that we do not know are kept."""
    members = _decode(line)
    members.pop("body", None)
    return msgspec.json.encode(members)


def short(event_id: str) -> str:
    return event_id[:12]
