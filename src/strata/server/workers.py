"""Running requests' work in threads, which take turns.

Threads that all compute spend much of their time handing Python's lock to each other. So one thread
does all the work that is waiting, a job after another, and the event loop then sends the answers
together. Another thread takes over if a job goes on so long that it is probably waiting.
"""

import asyncio
import math
from collections import deque
from collections.abc import Callable
from contextvars import copy_context
from typing import Any, TypeVar

from anyio import CapacityLimiter, to_thread

T = TypeVar("T")

_READERS = 16
_WRITERS = 8
_TURN_SECONDS = 0.05


class _Job:
    def __init__(self, work: Callable[[], object]) -> None:
        self._work = work
        self._variables = copy_context()
        self._result: object = None
        self._error: BaseException | None = None
        self.answer: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

    def run(self) -> None:
        try:
            if not self.answer.cancelled():
                self._result = self._variables.run(self._work)
        except BaseException as error:
            self._error = error

    def deliver(self) -> None:
        if self.answer.cancelled():
            return
        if self._error:
            self.answer.set_exception(self._error)
        else:
            self.answer.set_result(self._result)


class Workers:
    def __init__(self) -> None:
        # Writers wait for the ledger's lock and for judges, and must not hold up the readers.
        self.readers = asyncio.Semaphore(_READERS)
        self.writers = asyncio.Semaphore(_WRITERS)
        # Commands share one working tree, and must not use up the workers while they wait.
        self.commands = asyncio.Semaphore(1)
        self._threads = CapacityLimiter(math.inf)
        self._waiting: deque[_Job] = deque()
        self._finished: deque[_Job] = deque()
        self._turn = 0  # the number of the one thread that may take another job
        self._turns: set[asyncio.Task[None]] = set()
        self._watcher: asyncio.Task[None] | None = None

    async def run(self, lane: asyncio.Semaphore, work: Callable[[], T]) -> T:
        async with lane:
            job = _Job(work)
            self._waiting.append(job)
            if not self._watcher or self._watcher.done():
                self._watcher = asyncio.create_task(self._give_turns())
            result: T = await job.answer
            return result

    async def _give_turns(self) -> None:
        while self._waiting:
            turn = asyncio.create_task(self._take_turn(self._turn))
            self._turns.add(turn)
            turn.add_done_callback(self._turns.discard)
            while not turn.done():
                await asyncio.wait([turn], timeout=_TURN_SECONDS)
                if not self._deliver():
                    break
            self._turn += 1

    async def _take_turn(self, number: int) -> None:
        def work() -> None:
            while self._turn == number:
                try:
                    job = self._waiting.popleft()
                except IndexError:
                    return
                job.run()
                self._finished.append(job)

        await to_thread.run_sync(work, limiter=self._threads, abandon_on_cancel=True)
        self._deliver()

    def _deliver(self) -> bool:
        """Hand over what has been done. False if nothing has."""
        had_any = bool(self._finished)
        while self._finished:
            self._finished.popleft().deliver()
        return had_any
