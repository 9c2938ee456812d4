"""Reading the tokens of all the requests that are waiting, in one trip to the database.

A request joins only a read that has not begun, so a revocation still holds from the next request.
"""

import asyncio

from anyio import to_thread

from strata.store.tokens import Token, Tokens


class TokenReads:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._wanted: set[str] = set()
        self._next: asyncio.Task[dict[str, Token]] | None = None
        self._turn = asyncio.Lock()

    async def get(self, hashed: str) -> Token | None:
        if not self._tokens.is_remote:  # reading one small file costs less than a thread does
            return self._tokens.get(hashed)
        self._wanted.add(hashed)
        self._next = self._next or asyncio.create_task(self._read())
        return (await asyncio.shield(self._next)).get(hashed)

    async def _read(self) -> dict[str, Token]:
        async with self._turn:
            wanted = list(self._wanted)
            self._wanted.clear()
            self._next = None
            return await to_thread.run_sync(self._tokens.among, wanted)
