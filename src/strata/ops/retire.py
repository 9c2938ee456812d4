"""`strata retire`: end a record that is no longer needed."""

from typing import Annotated

from msgspec import Struct

from strata.core.batch import require_live, writing
from strata.core.changes import Acted, Undo, after_act, find_changeable, reinstate
from strata.core.context import Context
from strata.core.registry import Request, Topic, operation
from strata.model.errors import StrataError, UsageError
from strata.model.events import short
from strata.model.input import Id, about
from strata.model.values import Standing


class Retire(Request, kw_only=True):
    id: Id
    reason: Annotated[str | None, about("Why it is no longer needed", positional=True)] = None
    undo: Undo = False


class Hidden(Struct):
    id: str
    hidden: bool

    def render(self) -> str:
        state = "hidden" if self.hidden else "given again"
        return f"Excerpt {short(self.id)} is {state} in this clone."


@operation(
    topic=Topic.WRITE,
    order=50,
    mcp=True,
    http=True,
    is_act=True,
    example='retire constraint.node-16 "We dropped Node 16"',
)
def retire(context: Context, request: Retire) -> Acted | Hidden:
    """End a record that is no longer needed, or hide an excerpt or an unfiled rule here."""
    try:
        return _retire_record(context, request)
    except StrataError as error:
        # A server's caller has no clone of its own to hide anything in.
        if error.code != "not_found" or context.caller.bearer:
            raise
        from strata.briefs.excerpts import excerpt_named
        from strata.ops.report_unfiled import id_named

        excerpt = excerpt_named(context, context.reading(), request.id)
        key = excerpt.id if excerpt else id_named(context, request.id)
        if key is None:
            raise
    if request.undo:
        context.require_operator("undo this")
    if context.is_dry_run:
        raise UsageError("That is no record. Hiding it has no dry run, and `--undo` takes it back.")
    context.sources.set_hidden(key, hidden=not request.undo)
    return Hidden(id=key, hidden=not request.undo)


def _retire_record(context: Context, request: Retire) -> Acted:
    with writing(context) as batch:
        record = find_changeable(batch, request.id)
        if request.undo:
            reinstate(batch, record, Standing.RETIRED, request.reason)
        else:
            require_live(record)
            batch.change(record, "retire", request.reason)
    return after_act(context, record, Acted)
