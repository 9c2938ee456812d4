"""What a caller may do to a record.

A face offers these as choices. The operations make the same checks again when they are called.
"""

from collections.abc import Callable

from strata.core.batch import require_live
from strata.core.changes import answers_to
from strata.core.context import Context
from strata.core.rulings import require_standing_to_rule
from strata.model import digests, event_types, rights
from strata.model.errors import StrataError
from strata.model.records import SETTABLE, Record
from strata.model.values import Authority, Base, Standing
from strata.ops.ratify import removals_of
from strata.server.console.forms import APPROVALS, UNDO_OPERATIONS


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
    removals = removals_of(record) if operator and record.live and not proposal else []
    choices = [removal.type for removal in removals] if len(removals) > 1 else []
    publishable = record.publishable and not record.published and not digests.is_digest(record)
    has_rival_answers = len(answers_to(context, record)) > 1
    keepable = disputed and changeable and (operator or not retracted) and not has_rival_answers
    editable = record.kind != "contract" and record.standing in SETTABLE and not has_rival_answers
    applies = {
        "ratify": may_rule and (proposal or declined),
        "decline": may_rule and (proposal or (declined and disputed)),
        "approve-removal": len(removals) == 1,
        **{name: choices.count(event_type) == 1 for event_type, name in APPROVALS.items()},
        "decline-removal": bool(removals),
        "answer": may(context, "answer", record) and changeable and (disputed or unanswered),
        "keep": may(context, "status", record) and keepable,
        "publish": may(context, "publish", record) and publishable,
        "withdraw": may(context, "withdraw", record) and record.published,
        "replace": may(context, "supersede", record) and changeable and editable,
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
