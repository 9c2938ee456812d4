"""One served base. Every route reaches memory through here, as the caller that its token names."""

import os
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from msgspec import Struct
from starlette.requests import HTTPConnection

from strata.model.errors import StrataError, suggest
from strata.model.events import Author
from strata.ops import registry
from strata.ops.context import Bearer, Caller, Context
from strata.ops.registry import Operation, Reply, Request
from strata.server.holders import Holder, Holders
from strata.store.checkout import Checkout
from strata.store.tokens import Tokens

T = TypeVar("T")

SESSION_HEADER = "Strata-Session"
_WORKERS = 8


class Settings(Struct, frozen=True, kw_only=True):
    root: Path
    owner: Author  # who started the server
    origins: tuple[str, ...] = ()  # where else it is reached, as behind a proxy
    rate: int = 1200  # requests a minute for each token, or 0 for no limit
    run_commands: bool = False
    recheck_every: float | None = None  # seconds
    sync_every: float | None = None


class Site:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.holders = Holders(Tokens(Checkout.around(settings.root)), settings.owner)
        loaded = map(registry.load, registry.MODULES)
        self.operations = {operation.name: operation for operation in loaded if operation.http}
        self._workers = CapacityLimiter(_WORKERS)

    async def call(self, request: HTTPConnection, name: str, /, **arguments: object) -> Reply:
        """Raises StrataError, which the app answers with its status."""
        if not (operation := self.operations.get(name.replace("_", "-"))):
            hint = suggest(name, self.operations)
            raise StrataError("not_found", f"A server offers no {name[:100]!r}. {hint}")
        return await self._perform(operation, arguments, self.caller(request))

    async def read(self, request: HTTPConnection, function: Callable[[Context], T]) -> T:
        """What `function` gives, in a worker thread. It must not keep the context."""
        view = Operation(
            "read", lambda context, _: [function(context)], Request, False, False, True, True, None
        )
        reply = await self._perform(view, {}, self.caller(request))
        return reply.result[0]  # type: ignore[index,no-any-return]

    def caller(self, request: HTTPConnection) -> Caller:
        holder: Holder = request.state.holder
        return Caller(
            self.settings.root,
            {name: value for name, value in os.environ.items() if name != "STRATA_SIGN"},
            datetime.now(UTC),
            client="http",
            session=holder.session(request.headers.get(SESSION_HEADER)),
            resident=True,
            bearer=Bearer(holder.author, holder.role),
        )

    async def _perform(
        self, operation: Operation, arguments: Mapping[str, object], caller: Caller
    ) -> Reply:
        return await to_thread.run_sync(
            registry.call, operation, arguments, caller, limiter=self._workers
        )
