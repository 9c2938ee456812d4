"""`strata ratify`: approve a pending directive, or the removal of one."""

from typing import Annotated

from strata.core.batch import Batch, writing
from strata.core.changes import Acted, after_act
from strata.core.context import Context
from strata.core.detail import Detail
from strata.core.registry import Topic, operation
from strata.core.rulings import Ruling, nothing_pending, require_standing_to_rule
from strata.model.drafts import Draft
from strata.model.errors import StrataError, UsageError
from strata.model.events import short
from strata.model.input import about
from strata.model.records import TASK, PendingChange, Record
from strata.model.values import Authority
from strata.model.verdicts import is_filer
from strata.store.index.where import replaced_by


class Ratify(Ruling, kw_only=True):
    text: Annotated[
        str | None, about("Make this directive of it, if it is context", "--as", metavar="TEXT")
    ] = None
    cite: Annotated[list[str], about("More context that the directive rests on", metavar="ID")] = []
    removal: Annotated[
        str | None,
        about("Which removal to approve, of several: `retire`, `retract` or the request's id"),
    ] = None


def removals_of(record: Record) -> list[PendingChange]:
    """The requests to end a directive that wait for approval. Those that ask the same are one."""
    asked = (act for act in record.waiting if act.awaiting != "replacement")
    return list({(act.standing, act.by): act for act in asked}.values())


def _chosen(record: Record, removals: list[PendingChange], name: str | None) -> PendingChange:
    fitting = [act for act in removals if not name or name == act.type or act.id.startswith(name)]
    if len(fitting) == 1:
        return fitting[0]
    listed = " or ".join(f"{act.standing} ({short(act.id)})" for act in removals)
    raise StrataError(
        "ambiguous" if fitting else "not_found",
        f"{record.name} waits to be {listed}. Choose one with --removal ID.",
    )


def _approve(batch: Batch, record: Record, act: PendingChange, reason: str | None) -> None:
    """An operator approves an agent's act by making the same one."""
    refs = {"prev": [*record.heads, act.id], "by": [act.by] if act.by else []}
    standing = act.standing if act.type == "status" else None
    batch.change(record, act.type, reason, standing=standing, refs=refs)


@operation(
    topic=Topic.FLEET,
    order=20,
    mcp=True,
    http=True,
    is_act=True,
    example="ratify constraint.no-raw-sql",
)
def ratify(context: Context, request: Ratify) -> Acted | Detail:
    """Make a pending directive bind, or approve the removal of one.

    With --as, turn context that has gathered into a new directive that cites it.
    """
    if request.text is not None or request.cite:
        return _from_context(context, request)
    with writing(context) as batch:
        reading = context.reading()
        record = reading.find(request.id)
        proposal = record.live and record.authority == Authority.PENDING
        if not request.removal and (proposal or record.authority == Authority.DECLINED):
            require_standing_to_rule(context, record)
            batch.change(record, "ratify", request.reason)
            replaced = reading.records(replaced_by(record.id)) if context.author.is_operator else []
            for old in replaced:
                for act in old.waiting:
                    if act.by == record.id and old.authority == Authority.DIRECTIVE:
                        _approve(batch, old, act, request.reason)
        elif removals := removals_of(record):
            context.require_operator("approve the removal of a directive")
            _approve(batch, record, _chosen(record, removals, request.removal), request.reason)
        else:
            raise nothing_pending(record)
    return after_act(context, record, Acted)


def _from_context(context: Context, request: Ratify) -> Detail:
    """File a directive that cites context. Its scope's approval applies, as to any other."""
    from strata.ops.claim import file_draft

    if request.text is None:
        raise UsageError("Give the directive's words with --as.")
    reading = context.reading()
    author = context.author
    sources = [reading.find(name) for name in (request.id, *request.cite)]
    for source in sources:
        if source.withdrawn or source.authority != Authority.CONTEXT:
            raise StrataError(
                "not_context", f"{source.name} is not sound, live context. Cite another record."
            )
        if not author.is_operator and is_filer(author, source.author):
            raise StrataError(
                "not_permitted",
                f"This session filed {source.name}, and nobody ratifies their own record. "
                "Propose it with `claim --directive`.",
            )
    shared = [s.scope for s in sources if s.scope != TASK] or [context.home or TASK]
    draft = Draft(kind="constraint", title=request.text, why=request.reason, directive=True)
    draft.scope = min(shared, key=context.fleet.breadth) if author.is_operator else context.home
    draft.subject = next((s.content.subject for s in sources if s.content.subject), None)
    draft.links = [f"depends_on:{source.id}" for source in sources]
    return file_draft(context, draft)
