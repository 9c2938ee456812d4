"""A server's bearer tokens. Only their hashes are kept, in the user's folder.

A repository grants nothing, so they are never inside one. Each is a file named by its hash: finding
one costs a single read, and a revocation holds from the next request.
"""

import hashlib
import secrets
from pathlib import Path

import msgspec
from msgspec import Struct

from strata.model.events import Author, short
from strata.model.values import Role
from strata.project.checkout import Checkout, user_folder
from strata.system import files, json_cache

PREFIX = "strata_"


class Token(Struct, frozen=True, kw_only=True):
    hash: str
    author: Author
    role: str = Role.WORKER
    reads: tuple[str, ...] = ()  # the other scopes that an operator granted
    created: str
    expires: str | None = None
    browser: bool = False  # a sign-in, which is taken only as a cookie
    parent: str | None = None  # the hash of the token that signed in; the printed link has none

    @property
    def id(self) -> str:
        return short(self.hash)

    def expired(self, now: str) -> bool:
        return self.expires is not None and self.expires <= now


def new_secret() -> str:
    return PREFIX + secrets.token_hex(24)


def hash_of(secret: str) -> str:
    """A secret's hash. With 192 random bits, it needs neither a salt nor a slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Tokens:
    """The tokens of one clone, whichever of its worktrees is served."""

    is_remote = False

    def __init__(self, checkout: Checkout) -> None:
        self.name = hash_of(str((checkout.clone or checkout.root).resolve()))[:16]
        self.folder = user_folder() / "tokens" / self.name

    def add(self, token: Token) -> None:
        files.write_atomically(self._path(token.hash), msgspec.json.encode(token))

    def get(self, hashed: str) -> Token | None:
        return json_cache.load(self._path(hashed), Token)

    def among(self, hashes: list[str]) -> dict[str, Token]:
        return {hashed: token for hashed in hashes if (token := self.get(hashed))}

    def all(self) -> list[Token]:
        tokens = (self.get(path.stem) for path in self.folder.glob("*.json"))
        return sorted(filter(None, tokens), key=lambda token: token.created)

    def remove(self, token: Token) -> None:
        """Remove a token, and the sign-ins that were made with it."""
        for other in (token, *(t for t in self.all() if t.parent == token.hash)):
            self._delete(other.hash)

    def _delete(self, hashed: str) -> None:
        self._path(hashed).unlink(missing_ok=True)

    def _path(self, hashed: str) -> Path:
        return self.folder / f"{hashed}.json"
