"""Where signing keys are kept: private ones in the user's folder, public ones in the base.

Each public key is a file of its own with nothing in it that varies, so adding keys never conflicts.
"""

import hashlib
import os
import re
import stat
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from strata.model.errors import StrataError
from strata.model.events import Author, digest, short
from strata.model.input import convert, parse_json
from strata.project.checkout import FOLDER, Checkout, user_folder
from strata.system import file_modes, files, text
from strata.system.git import Repository

# Many repositories ignore any folder called `keys`.
SIGNERS = f"{FOLDER}/signers"
_SUFFIX = ".json"
_KEY_BYTES = 64 * 1024


class Owner(Struct, frozen=True):
    """An operator, or one user's agents in one harness."""

    type: Literal["human", "agent"]
    user: str | None
    harness: str | None = None

    @classmethod
    def of(cls, author: Author) -> "Owner":
        if author.is_operator:
            return cls("human", author.user)
        return cls("agent", author.user, author.harness)

    @property
    def author(self) -> Author:
        return Author(self.type, self.user, self.harness)

    @property
    def label(self) -> str:
        """For a file's name, which is only for people to read."""
        role = "operator" if self.type == "human" else f"agent-{self.harness or ''}"
        return "-".join(re.findall(r"[a-z0-9]+", f"{role} {self.user or ''}".lower()))[:80]


class PublicKey(Struct, frozen=True, kw_only=True):
    type: Literal["human", "agent"]
    user: str
    harness: str | None = None
    algorithm: Literal["ed25519"]
    public: str  # in hex

    @property
    def id(self) -> str:
        return key_id(bytes.fromhex(self.public))

    @property
    def owner(self) -> Owner:
        return Owner.of(Author(self.type, self.user, self.harness))


def key_id(public: bytes) -> str:
    return hashlib.sha256(public).hexdigest()


class Keyring(Struct):
    """A base's public keys by id, and what is wrong with the files that gave none."""

    keys: dict[str, PublicKey] = {}
    files: dict[str, str] = {}
    faults: dict[str, str] = {}


def on_disk(root: Path, left_out: Mapping[str, bytes] | None = None) -> Keyring:
    """The working tree's keys, with those `left_out` of it by a sparse checkout."""
    contents = {file: data for file, data in (left_out or {}).items() if _is_key(file)}
    faults = {}
    for path in sorted((root / SIGNERS).glob(f"*{_SUFFIX}")):
        file = path.relative_to(root).as_posix()
        if path.is_symlink() or path.parent.is_symlink():  # `at` would not read it
            faults[file] = "It is a symbolic link. Replace it with the file."
            continue
        try:
            contents[file] = text.read_bytes(path, _KEY_BYTES, file)
        except StrataError as error:
            faults[file] = error.message
    return _parsed(contents, faults)


def at(git: Repository, commit: str) -> Keyring:
    return _parsed(read(git, commit, git.files(commit, SIGNERS)), {})


def read(git: Repository, commit: str, blobs: Mapping[str, str]) -> dict[str, bytes]:
    """Those of these files that are keys, through any filter."""
    from strata.system import git_filters

    wanted = {file: blob for file, blob in blobs.items() if _is_key(file)}
    return dict(git_filters.contents(git, commit, wanted, _is_usable))


def _is_usable(data: bytes) -> bool:
    return not _parsed({"": data}, {}).faults


def _is_key(file: str) -> bool:
    return file.rpartition("/")[0] == SIGNERS and file.endswith(_SUFFIX)


def _parsed(contents: Mapping[str, bytes], faults: dict[str, str]) -> Keyring:
    ring = Keyring(faults=faults)
    contested = set()
    for file, data in sorted(contents.items()):
        try:
            key = _key(data)
        except StrataError as error:
            faults[file] = error.message
            continue
        if ring.keys.setdefault(key.id, key).owner != key.owner:
            faults[file] = f"{ring.files[key.id]} gives the same key to another. Delete one."
            contested.add(key.id)
        ring.files.setdefault(key.id, file)
    ring.keys = {name: key for name, key in ring.keys.items() if name not in contested}
    return ring


def _key(data: bytes) -> PublicKey:
    # An unknown field is refused, since it might be one that limits the key.
    key = convert(parse_json(text.decode(data, "The file")), PublicKey)
    if not re.fullmatch(r"[0-9a-fA-F]{64}", key.public):
        raise StrataError("bad_key", "`public` is not 64 hex digits. Restore the file from git.")
    user = key.user.strip()
    harness = (key.harness or "").strip().lower() or None
    return msgspec.structs.replace(key, user=user, harness=harness, public=key.public.lower())


def publish(checkout: Checkout, key: PublicKey) -> str:
    """Put a public key in the base, and return its file's name."""
    checkout.require_no_trial()
    file = f"{SIGNERS}/{key.owner.label}-{short(key.id)}{_SUFFIX}"
    if (checkout.root / SIGNERS).is_symlink():
        raise StrataError(
            "linked_base", f"{SIGNERS} is a symbolic link. Replace it with a real folder."
        )
    data = msgspec.json.format(msgspec.json.encode(key)) + b"\n"
    files.write_atomically(checkout.root / file, data, private=False)
    return file


def private_path(owner: Owner) -> Path:
    return user_folder() / "keys" / f"{owner.label}-{digest(owner)[:8]}.pem"


def read_private(path: Path) -> bytes:
    data = text.read_bytes(path, _KEY_BYTES, str(path))
    if sys.platform != "win32" and stat.S_IMODE(path.stat().st_mode) & 0o077:
        raise StrataError("exposed_key", f"Others can read {path}. Run `chmod 600` on it.")
    return text.decode(data, str(path)).encode()


def keep_private(checkout: Checkout, path: Path, data: bytes) -> None:
    """Save a private key, never over another file and never readable by others."""
    if checkout.repository and checkout.holds(path.resolve()):
        raise StrataError(
            "nowhere_private",
            "STRATA_HOME is inside the repository, where a private key could be committed. "
            "Set it to a folder outside.",
        )
    try:
        file_modes.make_private_folder(path.parent)
        with open(path, "xb", opener=file_modes.private_opener) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise StrataError(
            "unwritable",
            f"Cannot write {path}: {error.strerror}. In a sandbox, ask an operator to run "
            "`strata keygen --agent HARNESS`.",
        ) from None
