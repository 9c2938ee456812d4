"""`strata redact`: erase a record's text from everything that this clone keeps."""

from contextlib import closing
from typing import Annotated

from msgspec import Struct

from strata.core import redaction
from strata.core.batch import Batch, writing
from strata.core.citations import find_receipt, receipts_named
from strata.core.context import Context
from strata.core.registry import Request, Topic, operation
from strata.local import activity, deliveries, receipts
from strata.model import summaries
from strata.model.errors import StrataError, plural
from strata.model.events import Event, Terms, load, short
from strata.model.fold.fold import redacted
from strata.model.input import Id, about
from strata.model.receipts import receipt_of
from strata.model.records import Record, StoredEvent, sameness_of
from strata.model.values import Authority, Base
from strata.project.checkout import LEDGER
from strata.search.stores.redaction import erase_pending
from strata.sources.excerpts import REMEDY
from strata.sources.sessions.discussions import Recollection
from strata.sources.sessions.erasing import erase as erase_turns
from strata.store.index.where import REDACTED, equal, labelled, saying
from strata.store.store import Store

_EXCERPT_DIGITS = 8


class Redact(Request, kw_only=True):
    id: Id
    reason: Annotated[str | None, about("Why, without repeating the text", positional=True)] = None


class Redacted(Struct):
    id: str
    files: list[str]
    warning: str
    filed: bool = True  # false for a conversation, or a receipt that no record had cited
    session: str | None = None  # whose turns were erased

    def render(self) -> str:
        if self.session:
            return f"Erased what excerpt {short(self.id)} was made from. {self.warning}"
        if not self.filed:
            return f"Erased receipt {short(self.id)}, its output and its tree. {self.warning}"
        ledger = plural(len(self.files), "ledger file") if self.files else "the ledger"
        return (
            f"Erased the text of {short(self.id)} from {ledger}, "
            f"the index, vectors, deliveries, journals and kept conversations.\n{self.warning}"
        )


@operation(
    topic=Topic.WRITE,
    order=90,
    operators_only=True,
    http=True,
    example='redact 3f9a1c "Names a customer"',
)
def redact(context: Context, request: Redact) -> Redacted:
    """Erase a record's text and the reasons given for changes to it, or a receipt's.

    Given an excerpt of a session, it erases those turns.
    Every reader honours the redaction once it has the event. Run it again if a merge brings the
    text back.
    """
    everything = context.reading_for_upkeep()
    if recollection := _recollection(context, request.id):
        return _conversation(context, recollection)
    with writing(context) as batch:
        if named := receipts_named(everything, request.id):
            if len(named) > 1:
                find_receipt(everything, request.id)  # which says that it is ambiguous
            filed = everything.receipts(named[0].event.id)
            if not filed:
                return _uncited(context, named[0].event)
            erasing = _receipt(batch, filed[0][1], request.reason)
        else:
            erasing = _record(batch, everything.find(request.id), request.reason)
    erases = erasing.events
    files = redaction.erase_files(context.store, erases, working_tree=True)
    redaction.finish(context.store)
    erase_pending(context.store, context.caller.environment)
    for sibling in context.checkout.siblings:
        try:
            with closing(Store(sibling, [])) as store:
                rewritten = redaction.erase_files(store, erases, working_tree=True)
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


def _recollection(context: Context, name: str) -> Recollection | None:
    """The excerpt of a session that has this id. Few digits might also be a record's."""
    prefix = name.strip().lower()
    recollections = context.sources.recollections if len(prefix) >= _EXCERPT_DIGITS else None
    return next(iter(recollections.starting_with(prefix)), None) if recollections else None


def _conversation(context: Context, excerpt: Recollection) -> Redacted:
    sessions = context.sources.sessions
    assert sessions
    turns = [turn for turn in sessions.turns_of(excerpt.session) if turn.order in excerpt.orders]
    outcomes = []
    if excerpt.kind == REMEDY:
        outcomes = [
            outcome
            for outcome in sessions.outcomes_of(excerpt.session)
            if outcome.signature == excerpt.title or f"`{outcome.command}`" in excerpt.text
        ]
    erase_turns(sessions, turns, outcomes)
    activity.erase_words(context.checkout)
    deliveries.erase_tasks(context.checkout)
    warning = "The harness's own transcript still holds it. Rotate any secret in it."
    return Redacted(excerpt.key, [], warning, filed=False, session=excerpt.session)


class _Erasing(Struct):
    id: str
    events: list[str] = []
    shared: list[str] = []  # the targets that are in the project's base


def _record(batch: Batch, record: Record, reason: str | None) -> _Erasing:
    context = batch.context
    erasing = _Erasing(record.id)
    same = context.reading_for_upkeep().records(saying(sameness_of(record)) & ~REDACTED)
    # No listing shows a declined duplicate, so nobody would think to redact it.
    hidden = [other for other in same if other.authority == Authority.DECLINED]
    retold = equal("origin", summaries.ORIGIN) & labelled(["depends_on"], [record.id])
    targets = {t.id: t for t in (record, *hidden, *context.reading_for_upkeep().records(retold))}
    if any(target.base == Base.PROJECT for target in targets.values()):
        context.checkout.require_no_trial()
    redaction.from_prose(context.checkout, list(targets.values()))
    for target in targets.values():
        events = [load(line) for line in context.store.index.lines_of(target.id)]
        ids = [e.id for e in events if e.type not in ("redact", "signature") or e.reason]
        if not redacted(events).issuperset(ids):
            batch.change(target, "redact", reason, refs={"erases": ids})
        erasing.events += ids
        if target.base == Base.PROJECT:
            erasing.shared.append(target.id)
    if others := [short(other.id) for other in same if other.id not in targets]:
        context.notices.append(f"These say the same, and were not redacted: {' '.join(others)}")
    if receipts := [short(proof.id) for proof in record.proofs]:
        context.notices.append(f"Its receipts were not redacted: {' '.join(receipts)}")
    return erasing


def _receipt(batch: Batch, held: StoredEvent, reason: str | None) -> _Erasing:
    """Redact a receipt, and the verdicts that repeat its command. Those keep their effect."""
    context = batch.context
    receipt = held.event
    if held.base == Base.PINNED:
        raise StrataError("pinned", "That receipt is in a pinned base. Redact it in its project.")
    if held.base == Base.PROJECT:
        context.checkout.require_no_trial()
    citing = context.reading_for_upkeep().records(labelled(["evidence"], [receipt.id]))
    erasing = _Erasing(receipt.id)
    _forget(context, receipt)
    places = [(receipt.id, held.base, receipt.scope), *((r.id, r.base, r.scope) for r in citing)]
    for key, base, scope in places:
        events = [load(line) for line in context.store.index.lines_of(key)]
        ids = [event.id for event in events if event.type in ("receipt", "verdict")]
        if not redacted(events).issuperset(ids):
            body = {"reason": reason} if reason else {}
            batch.add(base, "redact", scope, Terms(), body, {"target": [key], "erases": ids})
        erasing.events += ids
        if base == Base.PROJECT:
            erasing.shared.append(key)
    return erasing


def _uncited(context: Context, receipt: Event) -> Redacted:
    """Erase a receipt that no ledger has, so that there is nothing to file."""
    _forget(context, receipt)
    return Redacted(receipt.id, [], "No record cited it, so it never left this clone.", filed=False)


def _forget(context: Context, event: Event) -> None:
    """Erase what the clone keeps of a receipt: its output, its consent and its tree's snapshot."""
    from strata.core import old_refs
    from strata.evidence.consent import Consent
    from strata.local import snapshots

    receipts.erase(context.checkout, [event.id])
    receipt = receipt_of(event)
    if not receipt:
        return
    old_refs.move_out(context.store)
    consent = Consent(context.checkout)
    git = context.checkout.repository
    for grant in consent.grants():
        if grant.command == receipt.command:
            consent.revoke(grant)
    if git and receipt.tree:
        snapshots.release(git, [receipt.tree])
