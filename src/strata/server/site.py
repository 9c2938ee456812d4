"""The one base that a server serves.

Every route reaches memory through `Site`, as the caller that its token names.
"""

import os
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace
from starlette.requests import HTTPConnection

from strata.core import registry
from strata.core.context import Bearer, Caller, Context
from strata.core.group_commit import Member
from strata.core.registry import Operation, Reply, Request, Topic
from strata.core.warm import Warm
from strata.model.errors import StrataError, suggest
from strata.model.events import Author
from strata.ops import claim
from strata.project.checkout import user_folder
from strata.project.server_client import SESSION_HEADER
from strata.server import claim_groups, idempotency, restrictions
from strata.server.credentials import Holder, Holders
from strata.server.feed import Feed
from strata.server.served_files import Served
from strata.server.workers import Workers
from strata.store.idempotency import Key
from strata.store.tokens import Tokens

T = TypeVar("T")

# Who the server is in what it does unasked.
ITSELF = Author("agent", "strata serve", "ci", lineage="ci")
_FILED = "The write was filed, but then: "
_SERVER_VARIABLES = ("STRATA_SIGN", "STRATA_TOKEN", "STRATA_URL", "STRATA_DATABASE_URL")


class ServerSettings(Struct, frozen=True, kw_only=True):
    root: Path
    name: str  # the project's, as callers are shown it
    owner: Author | None  # the operator who started the server
    origins: tuple[str, ...] = ()  # where else it is reached, as behind a proxy
    rate: int = 1200  # requests a minute for each token, or 0 for no limit
    run_commands: bool = False
    sources: bool = False  # whether callers are given documents and history
    recheck_every: float | None = None  # seconds
    sync_every: float | None = None
    database: str | None = None  # its URL


class _Value(Struct):
    value: object

    def render(self) -> str:
        return ""


class Site:
    def __init__(self, settings: ServerSettings, tokens: Tokens) -> None:
        self.settings = settings
        self.holders = Holders(tokens, settings.owner)
        self.operations = restrictions.offered(database=bool(settings.database))
        self.feed = Feed(self.inspect, settings.database)
        self.served = Served(settings.root)
        self._warm = Warm()
        # Commands get it. libpq's variables, such as PGPASSWORD, are the ledger's if it has any.
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if name not in _SERVER_VARIABLES and not (settings.database and name.startswith("PG"))
        }
        self._workers = Workers()
        self._claims = claim_groups.ClaimGroups(self._workers)

    async def call(self, request: HTTPConnection, name: str, /, **arguments: object) -> Reply:
        """Call an operation. Raises StrataError, which the app answers with its status."""
        if not (operation := self.operations.get(name.replace("_", "-"))):
            hint = suggest(name, self.operations)
            raise StrataError("not_found", f"A server offers no {name[:100]!r}. {hint}")
        key = idempotency.key_of(operation, request, arguments)
        caller = self.caller(request)
        holder = request.state.holder
        if operation.name == "claim" and (
            reply := await self._claim(arguments, caller, holder, key)
        ):
            return reply
        once = idempotency.once(operation, key)
        return await self.perform(once, arguments, caller, holder)

    async def _claim(
        self, arguments: Mapping[str, object], caller: Caller, holder: Holder, key: Key | None
    ) -> Reply | None:
        """File a claim with any others that are waiting. None if it has to go alone."""
        if not claim_groups.may_join(arguments):
            return None
        operation = self.operations["claim"]
        preparing = idempotency.once(replace(operation, function=claim_groups.prepare), key)
        confined, served = self._confine(preparing, caller, holder)
        member: Member[claim.Staged] = Member(confined, arguments, served)
        if not (staged := await self._claims.file(member)):
            return None

        def answer(context: Context, request: claim.Claim) -> claim.Filed:
            context.notices += member.notices
            return claim.answer(context, request, staged)

        if not staged.unjudged:  # all that is left is to read
            caller = replace(caller, arrived=time.monotonic_ns())
        try:
            return await self.perform(
                replace(operation, function=answer), arguments, caller, holder
            )
        except StrataError as error:
            message = error.message.removeprefix(_FILED)
            raise StrataError(error.code, _FILED + message) from None

    async def read(
        self, request: HTTPConnection, function: Callable[[Context], T], *, upkeep: bool = True
    ) -> T:
        """Run `function` in a worker thread, as the caller. It must not keep the context."""
        return await self._view(function, self.caller(request), upkeep=upkeep)

    async def inspect(self, function: Callable[[Context], T]) -> T:
        """Run `function` as `read` does, but as the server itself."""
        return await self._view(function, self.caller_for(Bearer(ITSELF), None))

    def caller(self, request: HTTPConnection) -> Caller:
        holder: Holder = request.state.holder
        named = getattr(request.state, "session", None) or request.headers.get(SESSION_HEADER)
        bearer = Bearer(
            author=holder.author,
            role=holder.role,
            owner=holder.is_owner,
            commands=self.settings.run_commands,
            sources=self.settings.sources,
            reads=holder.token.reads,
        )
        return self.caller_for(bearer, holder.session(named))

    def caller_for(self, bearer: Bearer, session: str | None) -> Caller:
        return Caller(
            self.settings.root,
            self._environment,
            datetime.now(UTC),
            client="http",
            session=session,
            resident=True,
            bearer=bearer,
            database=self.settings.database,
            warm=self._warm,
        )

    async def _view(
        self, function: Callable[[Context], T], caller: Caller, *, upkeep: bool = True
    ) -> T:
        def view(context: Context, _request: Request) -> _Value:
            return _Value(function(context))

        operation = Operation(
            name="view",
            function=view,
            request=Request,
            topic=Topic.READ,
            read_only=True,
            upkeep=upkeep,
        )
        return (await self.perform(operation, {}, caller)).result.value  # type: ignore[attr-defined,no-any-return]

    async def perform(
        self,
        operation: Operation,
        arguments: Mapping[str, object],
        caller: Caller,
        holder: Holder | None = None,
    ) -> Reply:
        """Run an operation in a worker thread."""
        confined, caller = self._confine(operation, caller, holder)
        if operation.runs_commands and caller.bearer and caller.bearer.commands:
            lane = self._workers.commands
        elif operation.read_only:
            lane = self._workers.readers
            caller = replace(caller, arrived=time.monotonic_ns())
        else:
            lane = self._workers.writers
        work = partial(registry.call, confined, arguments, caller)
        try:
            reply = await self._workers.run(lane, work)
        except StrataError as error:
            raise StrataError(error.code, self.without_places(error.message)) from None
        return Reply(reply.result, list(map(self.without_places, reply.notices)))

    def _confine(
        self, operation: Operation, caller: Caller, holder: Holder | None
    ) -> tuple[Operation, Caller]:
        """Keep a call within what a server allows. Every call passes through here."""
        access = restrictions.ServedAccess(self.served, writes=not operation.read_only)
        served = replace(caller, file_access=access, served_as=self.settings.name)
        return restrictions.confined(operation, holder), served

    def without_places(self, text: str) -> str:
        """Replace the server's own paths in a message, which are of no use to a caller."""
        for place, name in self._places:
            text = text.replace(place, name)
        return text

    @cached_property
    def _places(self) -> list[tuple[str, str]]:
        """Each of the server's paths and what callers are shown for it, the longest first."""
        places = {str(self.settings.root): self.settings.name, str(user_folder()): "STRATA_HOME"}
        places.pop(self.settings.root.anchor, None)  # a service may be started in /
        return sorted(places.items(), key=lambda item: len(item[0]), reverse=True)
