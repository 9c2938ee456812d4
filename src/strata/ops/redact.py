"""Erasing a record's text from everything that this clone keeps."""

from typing import Annotated

from msgspec import Struct

from strata.model.errors import StrataError, plural
from strata.model.events import short
from strata.model.input import about
from strata.ops import erasure
from strata.ops.batch import writing
from strata.ops.change import Id
from strata.ops.context import Context
from strata.ops.registry import Request, operation
from strata.store.store import Store


class Redact(Request, kw_only=True):
    id: Id
    reason: Annotated[str | None, about("Why, without repeating the text", positional=True)] = None


class Redacted(Struct):
    id: str
    files: list[str]
    warning: str

    def render(self) -> str:
        return (
            f"Erased the text of {short(self.id)} from {plural(len(self.files), 'ledger file')}, "
            f"the index, vectors and deliveries.\n{self.warning}"
        )


@operation(operators_only=True, example='redact 3f9a1c "Names a customer"')
def redact(context: Context, request: Redact) -> Redacted:
    """Erase a record's text, and the reasons given for changes to it.

    Every reader honours the redaction once it has the event. Run it again if a merge brings the
    text back.
    """
    with writing(context) as batch:
        record = context.unfiltered().find(request.id)
        events = context.store.index.events_of(record.id)
        erases = [event.id for event in events if event.type != "redact"]
        covered = {key for event in events for key in event.refs.get("erases", ())}
        if not covered.issuperset(erases):
            batch.change(record, "redact", request.reason, refs={"erases": erases})
    files = erasure.erase_files(context.store, erases, working_tree=True)
    erasure.finish(context.store)
    for sibling in context.checkout.siblings:
        try:
            store = Store(sibling, [])
        except StrataError as error:
            context.notices.append(f"{sibling.root} may still hold the text: {error.message}")
            continue
        try:
            rewritten = erasure.erase_files(store, erases, working_tree=True)
            files += [str(sibling.root / file) for file in rewritten]
            erasure.finish(store)
        finally:
            store.close()
    warning = "If the text was ever committed, git history still holds it. Rotate any secret in it."
    if record.base == "project":
        warning = f"Commit the changed ledger files. {warning}"
    return Redacted(record.id, files, warning)
