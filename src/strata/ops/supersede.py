"""`strata supersede`: replace one record with another."""

from typing import Annotated

from strata.core.batch import Batch, require_live, writing
from strata.core.changes import Acted, Undo, after_act, find_changeable, reinstate
from strata.core.context import Context
from strata.core.registry import Request, Topic, operation
from strata.model.errors import StrataError
from strata.model.input import about
from strata.model.records import Record
from strata.model.values import Standing


class Supersede(Request, kw_only=True):
    old: Annotated[str, about("The record to replace", positional=True)]
    new: Annotated[str, about("The record that replaces it", positional=True)]
    reason: Annotated[str | None, about("What changed", "--reason", "--why")] = None
    also: Annotated[list[str], about("More records that it replaces", metavar="ID")] = []
    undo: Undo = False


@operation(
    topic=Topic.WRITE,
    order=40,
    mcp=True,
    http=True,
    is_act=True,
    example="supersede decision.use-npm decision.use-pnpm",
)
def supersede(context: Context, request: Supersede) -> Acted:
    """Replace one record with another.

    It takes effect once the replacement has at least the same authority.
    """
    with writing(context) as batch:
        old = find_changeable(batch, request.old)
        new = context.reading().find(request.new)
        others = (find_changeable(batch, name) for name in request.also)
        for record in {each.id: each for each in (old, *others)}.values():
            if request.undo:
                reinstate(batch, record, Standing.SUPERSEDED, request.reason)
            else:
                _replace(batch, record, new, request.reason)
    return after_act(context, old, Acted)


def _replace(batch: Batch, old: Record, new: Record, reason: str | None) -> None:
    if old.id == new.id:
        raise StrataError("bad_input", "A record cannot supersede itself. Name two records.")
    require_live(old)
    require_live(new)
    if not new.live:
        raise StrataError("ended", f"{new.name} is {new.standing}. Name a live replacement.")
    batch.supersede(old, new, reason)
    if "disputed" in old.flags and "disputed" in new.flags and new.standing == Standing.UNSETTLED:
        # Each had superseded the other, and this settles which one stands.
        batch.require_right(new)
        batch.change(new, "status", standing=Standing.CURRENT)
    if "unmerged" in new.flags:
        batch.context.notices.append(f"Other clones will see this once {new.name} is merged too.")
