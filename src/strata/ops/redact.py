"""Erasing a record's text from everything that this clone keeps."""

from contextlib import closing
from typing import Annotated

from msgspec import Struct

from strata.model.errors import StrataError, plural
from strata.model.events import load, short
from strata.model.fold import redacted, redacts
from strata.model.input import Id, about
from strata.model.records import sameness_of
from strata.ops import erasure
from strata.ops.batch import writing
from strata.ops.context import Context
from strata.ops.registry import Request, operation
from strata.store.store import Store
from strata.store.where import REDACTED, equal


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
    index, everything = context.store.index, context.unfiltered()
    with writing(context) as batch:
        record = everything.find(request.id)
        same = everything.records(equal("sameness", sameness_of(record)) & ~REDACTED)
        # No listing shows a declined duplicate, so nobody would think to redact it.
        hidden = [other for other in same if other.authority == "declined"]
        targets = {target.id: target for target in (record, *hidden)}
        erases: list[str] = []
        for target in targets.values():
            events = [load(line) for line in index.lines_of(target.id)]
            ids = [event.id for event in events if event.type != "redact" or event.reason]
            if not redacted(events).issuperset(ids):
                batch.change(target, "redact", request.reason, refs={"erases": ids})
            erases += ids
    if others := [short(other.id) for other in same if other.id not in targets]:
        context.notices.append(f"These say the same, and were not redacted: {' '.join(others)}")
    files = erasure.erase_files(context.store, erases, working_tree=True)
    erasure.finish(context.store)
    shared = [target.id for target in targets.values() if target.base == "project"]
    lines = [line for key in shared for line in index.lines_of(key) if redacts(load(line))]
    for sibling in context.checkout.siblings:
        try:
            with closing(Store(sibling, [])) as store:
                rewritten = erasure.erase_files(store, erases, working_tree=True)
                if rewritten and lines:
                    # Its branch must carry the reason why those bodies are missing.
                    store.file("project", "redact", context.today, lines, fresh=True)
                files += [str(sibling.root / file) for file in rewritten]
        except (StrataError, OSError) as error:
            context.notices.append(f"{sibling.root} may still hold the text: {error}")
    warning = "If the text was ever committed, git history still holds it. Rotate any secret in it."
    if record.base == "project":
        warning = f"Run `git add .strata/ledger` before any commit, then commit. {warning}"
    return Redacted(record.id, files, warning)
