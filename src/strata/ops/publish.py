"""`strata publish`: offer a record to the scopes that refer to its own."""

from typing import Annotated

from strata.core.batch import require_live, writing
from strata.core.changes import after_act
from strata.core.context import Context
from strata.core.effects import readers_of
from strata.core.filing import Filing
from strata.core.publishing import Publication, find_publishable
from strata.core.registry import Request, Topic, operation
from strata.llm.after_write import ask_judge
from strata.model import digests
from strata.model.drafts import Draft
from strata.model.errors import StrataError
from strata.model.fold import publication
from strata.model.input import Id, about
from strata.model.kinds import kind_of
from strata.model.records import Record
from strata.store.index.where import equal


class Publish(Request, kw_only=True):
    id: Id
    text: Annotated[
        str | None, about("Publish these words instead, as a record that rests on it", "--as")
    ] = None


def _require_not_barred(context: Context, record: Record) -> None:
    """Refuse an agent what an operator withdrew, whether as it is or in other words."""
    events = (
        stored.event for stored in context.reading_for_checks().events(equal("id", record.id))
    )
    last = (event for event in events if event.id in record.heads)
    if not context.author.is_operator and any(map(publication.is_firm, last)):
        raise StrataError(
            "not_permitted",
            f"An operator withdrew {record.name}, so only an operator may publish it.",
        )


@operation(
    topic=Topic.FLEET,
    order=40,
    mcp=True,
    http=True,
    is_act=True,
    example="publish interface.orders-v2",
)
def publish(context: Context, request: Publish) -> Publication:
    """Let the scopes that refer to yours read one of its records.

    It never binds them, goes no further, and falls when it or what it rests on ends.
    """
    with writing(context) as batch:
        record = find_publishable(context, request.id)
        require_live(record)
        context.fleet.open_scope(record.scope)
        if digests.is_digest(record):
            raise StrataError(
                "not_publishable", "A digest holds many records. Undo it, and publish one of them."
            )
        if not record.publishable:
            raise StrataError(
                "not_publishable",
                f"{record.name} is pending or in doubt, or rests on what has ended. "
                "See `strata show`, and publish a sound record.",
            )
        _require_not_barred(context, record)
        filing = Filing(batch)
        if request.text is not None:
            original = kind_of(record.kind)
            needs_more_than_text = original.needs_reason or original.needs_command
            kind = "note" if needs_more_than_text else record.kind
            draft = Draft(kind=kind, title=request.text, scope=record.scope)
            draft.subject = record.content.subject
            draft.links = [f"depends_on:{record.id}"]
            new = filing.prepare(draft)
            if same := filing.duplicate(new):
                _require_not_barred(context, same)
                filing.retry(same)
            record = same or filing.file(new)
        if not record.published:
            batch.change(record, "publish")
    ask_judge(filing)
    return after_act(context, record, Publication, readers=readers_of(context.fleet, record))
