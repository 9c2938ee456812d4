"""Putting records before the model judge, once they are safely in the ledger.

A record that waits has no admission, and that alone makes it `pending`. So whatever goes wrong
here, even a kill, leaves it to be judged later.
"""

import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cached_property

from msgspec.structs import replace

from strata.core.batch import writing
from strata.core.context import Context
from strata.core.judged import Judged
from strata.llm import configured, yield_turn
from strata.llm.client import Client, ModelFailure
from strata.llm.judge_prompt import JudgePrompt, JudgeRuling
from strata.local import model_failures
from strata.model import rights
from strata.model.errors import StrataError, plural
from strata.model.events import Terms, short
from strata.model.records import Record
from strata.model.values import Authority, Base
from strata.project.config import load_user_config
from strata.store.index.listings import UNJUDGED
from strata.store.index.where import OLDEST, Where, among, equal
from strata.views import lines

# What one write takes on: of its own records, and of those that earlier writes left.
_OWN_PER_WRITE = 5
_EARLIER_PER_WRITE = 2
_MOST_TRIES = 3
# These may be the record's doing. Any other failure would meet the next record too.
_OF_THE_RECORD = ("malformed", "refused", "bad_request", "too_long")
_FAILURES_IN_A_ROW = 3
NO_MODEL = (
    "Its scope asks for a model judge, and you have none. Set STRATA_MANAGER_MODEL and run "
    "`strata rejudge`; or leave it to a teammate who has one, or to an operator's `strata ratify`."
)


class JudgeQueue:
    """Has one operation's records judged. `patient` is for `rejudge`, when no write waits."""

    def __init__(self, context: Context, *, patient: bool = False) -> None:
        self._context = context
        self._patient = patient
        self.judged: dict[str, Judged] = {}
        self.failures: dict[str, str] = {}
        self.stopped = False
        self._in_a_row = 0

    @cached_property
    def _client(self) -> Client | None:
        client = configured.client(self._context, "manager")
        if client is None or self._patient:
            return client
        return client.within(load_user_config([]).judge_timeout, "judge_timeout")

    def refusal(self, record: Record) -> str | None:
        """Why the caller cannot have it judged. Readers would ignore such an admission."""
        context = self._context
        if not record.here or record.base == Base.PINNED:
            return "It was filed elsewhere, and its admission must go with it. Judge it there."
        if record.author == context.author:
            return None
        return rights.to_change(context.author, context.checkout.branch, record)

    def judge(self, record: Record) -> None:
        """Judge a record. It ends in `judged` or in `failures`, unless another was quicker."""
        try:
            if ruling := self._ruling(record):
                self._admit(record, ruling)
            self._in_a_row = 0
        except StrataError as error:
            self.failures[record.id] = error.message
            self._in_a_row += 1
            its_own = isinstance(error, ModelFailure) and error.cause in _OF_THE_RECORD
            self.stopped = not its_own or self._in_a_row >= _FAILURES_IN_A_ROW

    def _ruling(self, record: Record) -> JudgeRuling | None:
        context = self._context
        scope = context.fleet.scopes.get(record.scope)
        if record.base != Base.PROJECT or scope is None or scope.judge == "rule":
            return JudgeRuling(record.proposed)
        if not (client := self._client):
            if scope.judge is None:
                return JudgeRuling(record.proposed)
            self.failures[record.id] = NO_MODEL
            return None
        if not (now := self._waiting(record)):
            return None
        prompt = JudgePrompt(context.reading(), context.fleet, now)
        cause = None
        with self._attempts(client) as past:
            if past.paused and not self._patient:
                raise StrataError(
                    "model_failed",
                    f"{client.endpoint!r} keeps timing out, so writes leave it alone for "
                    f"{model_failures.PAUSE_SECONDS // 60} minutes.",
                )
            past.asking[record.id] = time.time() + client.endpoint.timeout
        yield_turn.step_aside.get()()
        try:
            return prompt.ask(client)
        except ModelFailure as failure:
            cause = failure.cause
            raise
        finally:
            with self._attempts(client) as past:
                past.ended(cause)
                past.asking.pop(record.id, None)
                tries = past.failures.pop(record.id, 0)
                if cause in _OF_THE_RECORD:
                    tries += 1
                if cause and tries:
                    past.failures[record.id] = tries

    def _waiting(self, record: Record) -> Record | None:
        """Give the record if it still waits. It may have changed while the model thought."""
        return self._context.reading_for_checks().by_id([record.id], UNJUDGED).get(record.id)

    def _attempts(self, client: Client) -> AbstractContextManager[model_failures.Attempts]:
        return model_failures.changing(self._context.checkout, "judge", repr(client.endpoint))

    def _admit(self, record: Record, ruling: JudgeRuling) -> None:
        context = self._context
        with writing(context) as batch:
            if not self._waiting(record):
                return
            terms = Terms(authority=ruling.authority, judge="model" if ruling.model else "rule")
            if ruling.authority == Authority.DIRECTIVE and record.proposed != Authority.DIRECTIVE:
                # Whoever asks the judge, it is still an agent's directive.
                terms = replace(terms, approval=context.fleet.approval(record.scope))
            body = {"reason": ruling.reason, "model": ruling.model} if ruling.model else {}
            refs = {"target": [record.id], "conflicts": ruling.conflicts}
            batch.add(record.base, "admission", record.scope, terms, body, refs)
        self.judged[record.id] = Judged(
            record.id, record.name, ruling.authority, ruling.reason, ruling.conflicts, ruling.model
        )

    def after_write(self, own: Sequence[Record]) -> None:
        """Judge a few of the write's own records and then, if all is well, a few older ones."""
        started = time.monotonic()

        def has_time() -> bool:
            client = self._client
            return client is not None and time.monotonic() - started < client.endpoint.timeout / 2

        for n, record in enumerate(own[:_OWN_PER_WRITE]):
            if n and (self.stopped or not has_time()):
                break
            if not self.refusal(record):
                self.judge(record)
        if self.judged and not self.failures and len(own) <= _OWN_PER_WRITE:
            for _ in range(_EARLIER_PER_WRITE):
                if self.failures or not has_time():
                    break
                earlier = self._next_earlier()
                if not earlier:
                    break
                self.judge(earlier)

    def _next_earlier(self) -> Record | None:
        if not (client := self._client):
            return None
        context = self._context
        records = context.reading()
        where = UNJUDGED & Where("r.here") & equal("base", Base.PROJECT)
        where &= among("scope", context.fleet.chain(context.binding.scope))
        with self._attempts(client) as past:
            spent = (key for key, tries in past.failures.items() if tries >= _MOST_TRIES)
            waiting = records.records(where & ~among("id", (*past.asking, *spent)), OLDEST, 200)
            waiting.sort(key=lambda record: past.failures.get(record.id, 0))
            chosen = next((record for record in waiting if not self.refusal(record)), None)
            if chosen:
                past.asking[chosen.id] = time.time() + client.endpoint.timeout
        return chosen


def after_write(context: Context, own: Sequence[Record], shown: str | None) -> Judged | None:
    """Judge a write's records. The ruling on `shown` is returned, and the rest go in notices."""
    queue = JudgeQueue(context)
    queue.after_write(own)
    context.notices += (
        f"{short(judged.id)} {lines.word(judged.name)}: {judged.render()}"
        for judged in queue.judged.values()
        if judged.id != shown
    )
    if left := context.reading_for_checks().count(among("id", (r.id for r in own)) & UNJUDGED):
        what = "It is" if len(own) == 1 else f"{plural(left, 'record')} of this write:"
        why = next(iter(queue.failures.values()), "")
        again = "" if why == NO_MODEL else " `strata rejudge` and later writes ask the judge again."
        context.notices.append(f"{what} safely filed, and pending. {why}".strip() + again)
    return queue.judged.get(shown or "")
