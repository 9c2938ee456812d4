"""Identifying the caller, by a bearer token or by the cookie that signing in gave."""

import hmac
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from anyio import to_thread
from msgspec import Struct

from strata.model.errors import UsageError
from strata.model.events import Author, short
from strata.model.values import Role
from strata.server.token_reads import TokenReads
from strata.store.tokens import Token, Tokens, hash_of, new_secret

SIGNED_IN_FOR = timedelta(days=30)
_SESSION = re.compile(r"[\w.:/@+=-]{1,150}", re.ASCII)


class Holder(Struct, frozen=True):
    token: Token
    csrf: str  # empty for a bearer token, which no browser sends unasked

    @property
    def author(self) -> Author:
        return self.token.author

    @property
    def role(self) -> str:
        return self.token.role

    @property
    def id(self) -> str:
        """The same for a token and for the browsers that signed in with it."""
        return short(self.token.parent or self.token.hash)

    @property
    def is_owner(self) -> bool:
        """Whether this is the person who started the server."""
        return self.token.browser and self.token.parent is None

    def session(self, named: str | None) -> str:
        """A session inside this token's namespace, so that it cannot pass for another's."""
        if not named or named == self.id:
            return self.id
        named = named.removeprefix(f"{self.id}:")
        if not _SESSION.fullmatch(named):
            raise UsageError("A session's name is at most 150 letters, digits and `_.:/@+=-`.")
        return f"{self.id}:{named}"


def _time(later: timedelta = timedelta()) -> str:
    return (datetime.now(UTC) + later).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def _is_good(token: Token, *, browser: bool) -> bool:
    return token.browser == browser and not token.expired(_time())


class Holders:
    def __init__(self, tokens: Tokens, owner: Author | None) -> None:
        self._tokens = tokens
        self._reads = TokenReads(tokens)
        self._owner = owner
        self.link = new_secret()  # signs the owner in, for as long as this process lives
        # Browsers keep cookies by host alone, and one machine may serve several projects.
        self.cookie = f"strata-{tokens.name[:8]}"

    async def of(self, secret: str, *, browser: bool) -> Holder | None:
        token = await self._reads.get(hash_of(secret))
        if not (token and _is_good(token, browser=browser)):
            return None
        if token.parent and not await to_thread.run_sync(self.is_valid, token):
            return None
        return Holder(token, hash_of(f"csrf {secret}") if browser else "")

    def is_valid(self, token: Token) -> bool:
        """Whether the token, and any that it came from, is neither revoked nor expired."""
        kept = (self._tokens.get(hashed) for hashed in (token.hash, token.parent) if hashed)
        return all(stored and not stored.expired(_time()) for stored in kept)

    def sign_in(self, secret: str) -> str | None:
        """Give a cookie's value. It is not the token, since this host's other ports get it too."""
        token = self._tokens.get(hash_of(secret))
        holder = Holder(token, "") if token and _is_good(token, browser=False) else None
        by_link = hmac.compare_digest(hash_of(secret), hash_of(self.link))
        if holder:
            author = holder.author
        elif by_link and self._owner:
            author = self._owner
        else:
            return None
        for old in self._tokens.all():
            if old.browser and old.expired(_time()):
                with suppress(OSError):
                    self._tokens.remove(old)
        cookie = new_secret()
        self._tokens.add(
            Token(
                hash=hash_of(cookie),
                author=author,
                role=holder.role if holder else Role.WORKER,
                reads=holder.token.reads if holder else (),
                created=_time(),
                expires=_time(SIGNED_IN_FOR),
                browser=True,
                parent=holder.token.hash if holder else None,
            )
        )
        return cookie

    def sign_out(self, holder: Holder) -> None:
        if holder.token.browser:
            self._tokens.remove(holder.token)
