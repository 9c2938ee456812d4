"""`strata decline`: turn down a pending directive, or the removal of one."""

from strata.core.batch import writing
from strata.core.changes import Acted, after_act, set_standing
from strata.core.context import Context
from strata.core.registry import Topic, operation
from strata.core.rulings import Ruling, nothing_pending, require_standing_to_rule
from strata.model.values import Authority


@operation(
    topic=Topic.FLEET,
    order=30,
    mcp=True,
    http=True,
    is_act=True,
    example='decline constraint.no-raw-sql "Reports need it"',
)
def decline(context: Context, request: Ruling) -> Acted:
    """Turn down a pending directive, or the removal of one."""
    with writing(context) as batch:
        record = context.reading().find(request.id)
        disputed = record.authority == Authority.DECLINED and "disputed" in record.flags
        if disputed or (record.live and record.authority == Authority.PENDING):
            require_standing_to_rule(context, record)
            batch.change(record, "decline", request.reason)
        elif record.live and record.waiting:
            context.require_operator("decline the removal of a directive")
            asked = [act.id for act in record.waiting]
            set_standing(batch, record, record.standing, request.reason, seen=asked)
        else:
            raise nothing_pending(record)
    return after_act(context, record, Acted)
