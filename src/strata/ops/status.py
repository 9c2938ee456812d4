"""`strata status`: open, settle or reject a record."""

from typing import Annotated

from strata.core.batch import require_live, writing
from strata.core.changes import Acted, after_act, find_changeable, set_standing
from strata.core.context import Context
from strata.core.registry import Request, Topic, operation
from strata.model import drafts
from strata.model.input import Id, about
from strata.model.values import Standing


class Status(Request, kw_only=True):
    id: Id
    standing: Annotated[str, about("current, unsettled, open or rejected", positional=True)]
    reason: Annotated[str | None, about("Why", "--reason", "--why")] = None


@operation(
    topic=Topic.WRITE,
    order=70,
    mcp=True,
    default_tool=80,
    http=True,
    is_act=True,
    example="status risk.key-collision current",
)
def status(context: Context, request: Status) -> Acted:
    """Open, settle or reject a record."""
    standing = drafts.settable(request.standing)
    with writing(context) as batch:
        record = find_changeable(batch, request.id)
        require_live(record)
        if record.standing == Standing.RETRACTED:
            context.require_operator("lift a retraction")
        if standing != record.standing or "disputed" in record.flags:
            set_standing(batch, record, standing, request.reason)
    return after_act(context, record, Acted)
