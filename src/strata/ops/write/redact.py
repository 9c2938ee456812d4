"""Erasing a record's text from everything that this clone keeps."""

from contextlib import closing
from typing import Annotated

from msgspec import Struct

from strata.model import condensations
from strata.model.errors import StrataError, plural
from strata.model.events import Terms, load, short
from strata.model.fold import redacted
from strata.model.input import Id, about
from strata.model.receipts import Receipt, receipt_of
from strata.model.records import Held, Record, sameness_of
from strata.ops import erasure
from strata.ops.batch import Batch, writing
from strata.ops.citing import find_receipt
from strata.ops.context import Context
from strata.ops.registry import Request, operation
from strata.search.stores.erasing import settle
from strata.store.checkout import LEDGER
from strata.store.store import Store
from strata.store.where import REDACTED, equal, labelled


class Redact(Request, kw_only=True):
    id: Id
    reason: Annotated[str | None, about("Why, without repeating the text", positional=True)] = None


class Redacted(Struct):
    id: str
    files: list[str]
    warning: str

    def render(self) -> str:
        ledger = plural(len(self.files), "ledger file") if self.files else "the ledger"
        return (
            f"Erased the text of {short(self.id)} from {ledger}, "
            f"the index, vectors, deliveries and journals.\n{self.warning}"
        )


@operation(operators_only=True, example='redact 3f9a1c "Names a customer"')
def redact(context: Context, request: Redact) -> Redacted:
    """Erase a record's text and the reasons given for changes to it, or a receipt's.

    Every reader honours the redaction once it has the event. Run it again if a merge brings the
    text back.
    """
    everything = context.unfiltered()
    with writing(context) as batch:
        if receipts := everything.receipts(request.id):
            if len(receipts) > 1:
                find_receipt(everything, request.id)  # which says that it is ambiguous
            erasing = _receipt(batch, receipts[0][1], request.reason)
        else:
            erasing = _record(batch, everything.find(request.id), request.reason)
    erases = erasing.events
    files = erasure.erase_files(context.store, erases, working_tree=True)
    erasure.finish(context.store)
    settle(context.store, context.caller.environment)
    for sibling in context.checkout.siblings:
        try:
            with closing(Store(sibling, [])) as store:
                rewritten = erasure.erase_files(store, erases, working_tree=True)
                files += [str(sibling.root / file) for file in rewritten]
        except (StrataError, OSError) as error:
            context.notices.append(f"{sibling.root} may still hold the text: {error}")
    warning = "If the text was ever committed, git history still holds it. Rotate any secret in it."
    if context.checkout.database:
        warning = (
            "Every server erases it as it follows. PostgreSQL's backups and write-ahead log hold "
            "it until they expire, and its old rows until they are reused. Rotate any secret in it."
        )
        if (context.checkout.root / LEDGER).exists():
            warning += " If it came from this checkout's ledger files, redact it there too."
    elif erasing.shared:
        warning = f"Run `git add .strata/ledger` before any commit, then commit. {warning}"
    return Redacted(erasing.id, files, warning)


class _Erasing(Struct):
    id: str
    events: list[str] = []
    shared: list[str] = []  # the targets that are in the project's base


def _record(batch: Batch, record: Record, reason: str | None) -> _Erasing:
    context, erasing = batch.context, _Erasing(record.id)
    same = context.unfiltered().records(equal("sameness", sameness_of(record)) & ~REDACTED)
    # No listing shows a declined duplicate, so nobody would think to redact it.
    hidden = [other for other in same if other.authority == "declined"]
    retold = equal("origin", condensations.ORIGIN) & labelled(["depends_on"], [record.id])
    targets = {t.id: t for t in (record, *hidden, *context.unfiltered().records(retold))}
    erasure.from_journals(context.checkout, list(targets.values()))
    for target in targets.values():
        events = [load(line) for line in context.store.index.lines_of(target.id)]
        ids = [e.id for e in events if e.type not in ("redact", "signature") or e.reason]
        if not redacted(events).issuperset(ids):
            batch.change(target, "redact", reason, refs={"erases": ids})
        erasing.events += ids
        erasing.shared += [target.id] * (target.base == "project")
    if others := [short(other.id) for other in same if other.id not in targets]:
        context.notices.append(f"These say the same, and were not redacted: {' '.join(others)}")
    if receipts := [short(proof.id) for proof in record.proofs]:
        context.notices.append(f"Its receipts were not redacted: {' '.join(receipts)}")
    return erasing


def _receipt(batch: Batch, held: Held, reason: str | None) -> _Erasing:
    """Verdicts repeat its command and much of its output. They keep their effect."""
    context, receipt = batch.context, held.event
    if held.base == "pinned":
        raise StrataError("pinned", "That receipt is in a pinned base. Redact it in its project.")
    citing = context.unfiltered().records(labelled(["evidence"], [receipt.id]))
    erasing = _Erasing(receipt.id)
    _forget(context, receipt_of(receipt))
    places = [(receipt.id, held.base, receipt.scope), *((r.id, r.base, r.scope) for r in citing)]
    for key, base, scope in places:
        events = [load(line) for line in context.store.index.lines_of(key)]
        ids = [event.id for event in events if event.type in ("receipt", "verdict")]
        if not redacted(events).issuperset(ids):
            body = {"reason": reason} if reason else {}
            batch.add(base, "redact", scope, Terms(), body, {"target": [key], "erases": ids})
        erasing.events += ids
        erasing.shared += [key] * (base == "project")
    return erasing


def _forget(context: Context, receipt: Receipt | None) -> None:
    """Consent repeats a receipt's command, and its tree may hold files that were never added."""
    from strata.evidence import trees
    from strata.evidence.consent import Consent

    if not receipt:
        return
    consent, git = Consent(context.checkout), context.checkout.repository
    for grant in consent.grants():
        if grant.command == receipt.command:
            consent.revoke(grant)
    if git and receipt.tree in trees.kept(git):
        trees.release(git, [receipt.tree])
