"""`strata retract`: withdraw a record that was wrong."""

from typing import Annotated

from strata.core.batch import writing
from strata.core.changes import Acted, Undo, after_act, reinstate
from strata.core.context import Context
from strata.core.detail import Detail, tainted_by
from strata.core.registry import Request, Topic, operation
from strata.local import deliveries
from strata.model.errors import StrataError, plural
from strata.model.events import short
from strata.model.input import SESSION, about
from strata.model.records import GLOBAL, Record, promotion_key
from strata.model.values import Standing
from strata.store.index.where import LIVE, among, equal


class Retract(Request, kw_only=True):
    id: Annotated[str, about("A record, or session:ID for all that it filed", positional=True)]
    reason: Annotated[str, about("What was wrong with it", positional=True)]
    undo: Undo = False


class Retracted(Acted, kw_only=True):
    records: list[str]
    tainted: list[str]
    readers: list[str]  # the sessions of this clone that were told it

    def render(self) -> str:
        rows = [Detail.render(self), *self.effects[0].cautions]
        if len(self.records) > 1:
            rows.append(f"And {plural(len(self.records) - 1, 'other')} of that session.")
        if self.tainted:
            rows.append(f"Tainted, as they rest on it: {' '.join(map(short, self.tainted))}")
        if self.readers:
            sessions = plural(len(self.readers), "session")
            rows.append(f"{sessions} had been told it. See `strata exposure {short(self.id)}`.")
        return "\n".join(rows)


@operation(
    topic=Topic.WRITE,
    order=60,
    mcp=True,
    default_tool=70,
    http=True,
    is_act=True,
    example='retract fact.timeout "It is 60 s, not 30"',
)
def retract(context: Context, request: Retract) -> Retracted:
    """Withdraw a record that was wrong. Everything that depends on it is tainted."""
    if not request.reason.strip():
        raise StrataError("bad_input", "A retraction needs a reason. Say what was wrong.")
    with writing(context) as batch:
        records = _to_retract(context, request)
        for record in records:
            batch.require_right(record)
            if request.undo:
                reinstate(batch, record, Standing.RETRACTED, request.reason)
            elif record.standing == Standing.RETRACTED and "disputed" not in record.flags:
                raise StrataError("ended", f"{record.name} is already retracted.")
            else:
                batch.change(record, "retract", request.reason)
    ids = [record.id for record in records]
    wrong = [] if request.undo else ids
    scopes = (GLOBAL, *context.fleet.scopes)
    keys = [promotion_key(key, scope) for key in wrong for scope in scopes]
    if copies := context.reading().records(LIVE & among("key", keys)):
        named = " ".join(short(copy.id) for copy in copies)
        context.notices.append(f"It was promoted. Retract the copies too: {named}")
    told = deliveries.mentioning(deliveries.everything(context.checkout), wrong)
    readers = sorted({past.reader.session for past in told if past.reader.session})
    tainted = tainted_by(context, ids)
    return after_act(context, records[0], Retracted, records=ids, tainted=tainted, readers=readers)


def _to_retract(context: Context, request: Retract) -> list[Record]:
    if not request.id.startswith(SESSION):
        return [context.reading().find(request.id)]
    filed = context.reading().records(equal("session", request.id.removeprefix(SESSION)))
    records = [
        r for r in filed if (r.standing == Standing.RETRACTED) == request.undo and not r.redacted
    ]
    if not records:
        raise StrataError("not_found", "That session has no such records. See `strata log --json`.")
    return records
