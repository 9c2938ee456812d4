"""Gathering the claims that arrive while the server is busy, to be filed in one commit."""

import asyncio
from collections import deque
from collections.abc import Hashable, Mapping

from strata.core import group_commit
from strata.core.batch import Batch
from strata.core.context import Context
from strata.core.group_commit import Member, Prepared
from strata.model.errors import StrataError
from strata.model.input import convert
from strata.ops import claim
from strata.ops.claim import Claim, Staged
from strata.server.workers import Workers

_MOST_TOGETHER = 64

_Waiting = tuple[Member[Staged], asyncio.Future[None]]


def may_join(arguments: Mapping[str, object]) -> bool:
    """Whether a claim can be part of a group. One that cannot need not wait for a group's turn."""
    try:
        request = convert(dict(arguments), Claim)
    except StrataError:
        return False
    # These change other records, or bring more than their own events.
    return not (request.supersedes or request.evidence or request.from_excerpt)


def prepare(context: Context, request: Claim) -> Prepared[Staged]:
    """Stands for `claim`'s function in a member of a group."""

    def stage(batch: Batch) -> tuple[Staged, Hashable]:
        staged = claim.stage(batch, request)
        return staged, staged.sameness

    return group_commit.prepare(context, stage)


class ClaimGroups:
    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._waiting: deque[_Waiting] = deque()
        self._committing: asyncio.Task[None] | None = None

    async def file(self, member: Member[Staged]) -> Staged | None:
        """Return once the claim is durable. None if nothing was filed, and it has to go alone."""
        done = asyncio.get_running_loop().create_future()
        self._waiting.append((member, done))
        if not self._committing or self._committing.done():
            self._committing = asyncio.create_task(self._commit_all())
        await done
        if member.doubt:
            raise StrataError(member.doubt.code, member.doubt.message)
        return member.filed

    async def _commit_all(self) -> None:
        while self._waiting:
            await self._commit_next()

    async def _commit_next(self) -> None:
        group: list[_Waiting] = []

        def commit() -> None:
            # Only now, so that all who came while this waited for its turn are in it.
            while self._waiting and len(group) < _MOST_TOGETHER:
                group.append(self._waiting.popleft())
            group_commit.commit([member for member, _ in group])

        bug = None
        try:
            await self._workers.run(self._workers.writers, commit)
        except Exception as error:
            bug = error
        for _, done in group:
            if done.cancelled():
                continue
            if bug:
                done.set_exception(bug)
            else:
                done.set_result(None)
