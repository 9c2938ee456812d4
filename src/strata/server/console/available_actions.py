"""What a caller may do to a record, and what that would touch.

A face offers these as choices. The operations make the same checks again when they are called.
"""

from collections.abc import Callable

from msgspec import Struct

from strata.core.batch import require_live
from strata.core.context import Context
from strata.core.effects import readers_of
from strata.core.rulings import require_standing_to_rule
from strata.local import deliveries
from strata.model import digests, event_types, rights
from strata.model.errors import StrataError
from strata.model.links import BASIS
from strata.model.records import Record
from strata.model.values import Authority, Base, Standing
from strata.ops.exposure import tellings
from strata.ops.ratify import removals_of
from strata.search import by_link
from strata.store.index.query import Records

# The operation whose `undo` restores a record of each standing.
UNDO_OPERATIONS = {
    Standing.RETIRED: "retire",
    Standing.RETRACTED: "retract",
    Standing.SUPERSEDED: "supersede",
}


def _passes(check: Callable[[], None]) -> bool:
    try:
        check()
    except StrataError:
        return False
    return True


def may(context: Context, event_type: str, record: Record) -> bool:
    """Whether the caller has the right to such an event. Nobody changes a pinned record."""
    if record.base == Base.PINNED:
        return False
    return event_types.may(event_type, context.author, context.checkout.branch, record)


def offered(context: Context, record: Record) -> list[str]:
    """List the actions that apply to a record as it stands, and that the caller may take."""
    if record.base == Base.PINNED or record.redacted:
        return []
    operator = context.author.is_operator
    disputed = "disputed" in record.flags
    declined = record.authority == Authority.DECLINED
    retracted = record.standing == Standing.RETRACTED
    unanswered = record.standing in (Standing.OPEN, Standing.UNSETTLED)
    changeable = _passes(lambda: require_live(record))
    may_rule = _passes(lambda: require_standing_to_rule(context, record))
    proposal = record.live and record.authority == Authority.PENDING
    removal = operator and record.live and not proposal and bool(removals_of(record))
    publishable = record.publishable and not record.published and not digests.is_digest(record)
    keepable = disputed and changeable and (operator or not retracted)
    applies = {
        "ratify": may_rule and (proposal or declined),
        "decline": may_rule and (proposal or (declined and disputed)),
        "approve-removal": removal,
        "decline-removal": removal,
        "answer": may(context, "answer", record) and changeable and (disputed or unanswered),
        "keep": may(context, "status", record) and keepable,
        "publish": may(context, "publish", record) and publishable,
        "withdraw": may(context, "withdraw", record) and record.published,
        "replace": may(context, "supersede", record) and changeable and record.kind != "contract",
        "retire": may(context, "retire", record) and changeable,
        "retract": may(context, "retract", record) and not declined and (disputed or not retracted),
        "restore": may(context, "reinstate", record) and record.standing in UNDO_OPERATIONS,
    }
    return [action for action, holds in applies.items() if holds]


def writable_scopes(context: Context) -> list[str]:
    author = context.author
    fleet = context.fleet
    above = fleet.above(author.scope)
    return [scope.id for scope in fleet.active if not rights.to_file(author, scope.id, above)]


class Consequences(Struct):
    resting: list[Record]  # live, and stand or fall with it at any depth
    reached: list[Record]  # the others that a change to it reaches
    bound: list[str]  # the scopes that it binds, or would
    readers: list[str]  # the scopes that refer to its own
    sessions: int  # those of this clone that were told it


def consequences(context: Context, records: Records, record: Record) -> Consequences:
    """Work out what a change to the record would touch."""
    below = by_link.walk(records, record, [by_link.inbound(BASIS)], None).reached
    resting = {one.record.id: one.record for one in below if one.record.live}
    bound = []
    if record.proposed == Authority.DIRECTIVE or record.is_rule:
        fleet = context.fleet
        bound = [scope.id for scope in fleet.active if record.scope in fleet.chain(scope.id)]
    sessions, _ = tellings(records, record, deliveries.everything(context.checkout))
    return Consequences(
        resting=list(resting.values()),
        reached=[other for other in by_link.impacted(records, record) if other.id not in resting],
        bound=bound,
        readers=readers_of(context.fleet, record),
        sessions=len(sessions),
    )
