"""Around an edit: stopping one that breaks a guard, and naming what one made drift."""

from pathlib import Path

from strata.anchors.sources import Source
from strata.anchors.tree import WorkingTree
from strata.briefs import lines
from strata.briefs.choosing import Choice
from strata.model.anchors import BROKEN_STATES
from strata.model.events import short
from strata.model.records import Record
from strata.ops.hooks.hook_briefs import SHORT_BUDGET, budget
from strata.ops.hooks.listener import Listener, wrapped
from strata.review import guards
from strata.store import secrets, watchlist
from strata.store.reading import Reading
from strata.store.where import LIVE, RULES, equal, labelled

_PATTERN_SECONDS = 1.0
_BREACHES_SHOWN = 5
_MOST_CHECKED = 400


def ledger_denial(listener: Listener) -> str:
    """It needs no index, so it holds when all else is broken."""
    files = [file for file in listener.moment.files if watchlist.is_ledger(file)]
    if not files:
        return ""
    listener.note("catch", files[0])
    return wrapped(
        f"Strata stopped this edit: {lines.word(files[0])} is in the ledger, whose files are "
        "content-addressed, so a hand edit damages them. To change memory, use `claim` (with "
        "`supersedes` to replace a record), `retract` or `status`."
    )


def guard_denial(listener: Listener) -> str:
    moment = listener.moment
    briefing = listener.briefing(files=moment.files)
    reading = briefing.reading
    rules = reading.records(RULES & reading.in_play & equal("authority", "directive"))
    # A pattern that ran out of time is left to `strata check`.
    breaches = [b for b in guards.breaches(rules, moment.edits, _PATTERN_SECONDS) if b.line]
    if not breaches:
        return ""
    broken = {breach.rule.id: breach.rule for breach in breaches}
    listener.note("catch", breaches[0].file, list(broken))
    shown = [
        f"- [{short(b.rule.id)}] in {lines.word(b.file[-150:])}: "
        f"{lines.quoted(secrets.mask((b.text or '')[:2000]), 120)}"
        for b in breaches[:_BREACHES_SHOWN]
    ]
    advice = (
        "Make the change another way. If the directive is wrong, tell the user rather than work "
        "around it: `strata check` fails a change that breaks it."
    )
    head = "Strata stopped this edit, since it adds what a directive forbids:"
    listener.asides = ["\n".join((head, *shown, advice))]
    choice = Choice(directives=list(broken.values()))
    return listener.tell(briefing, choice, SHORT_BUDGET * 2, "`strata show ID`")


def remember(listener: Listener) -> None:
    """Only anchored files are copied, since any other may be one that holds secrets."""
    context = listener.context
    reading = context.unfiltered()
    for file in listener.moment.files:
        if reading.count(labelled(["file"], [file]) & LIVE & ~equal("origin", "ingest")):
            watchlist.keep_before(context.checkout, listener.session.id, file)


class _Before(WorkingTree):
    """An edited file as it was, and no others."""

    def __init__(self, root: Path, sources: dict[str, Source | None]) -> None:
        super().__init__(root, None, None)
        self._before = sources
        self._search_seconds = 0

    def source(self, file: str) -> Source | None:
        return self._before.get(file)


def drift(listener: Listener) -> str:
    briefing = listener.briefing(files=listener.moment.files)
    drifted = _drifted(listener, briefing.reading) if briefing.files else []
    if drifted:
        listener.asides.append(
            "Your edit changed the code that those records are anchored to. When you have "
            "finished, run `strata anchor resolve ID --rebaseline` for each that still holds, and "
            "supersede or retract the others."
        )
    return listener.tell(briefing, Choice(files=drifted), budget(listener), "`strata reassess`")


def _drifted(listener: Listener, reading: Reading) -> list[Record]:
    context, files = listener.context, listener.moment.files
    copies = {f: watchlist.take_before(context.checkout, listener.session.id, f) for f in files}
    named = {key for past in listener.held if past.via == "post-edit" for key in past.included}
    # A changed document is taken in again by `ingest`, and is no fault.
    where = context.nearby(reading, files).anchored & reading.in_play & ~equal("origin", "ingest")
    broken = [
        (record, anchor, place.file if place.file in files else anchor.file)
        for record in reading.records(where, limit=_MOST_CHECKED)
        if record.id not in named
        for anchor, place in zip(record.content.anchors, context.viewer.places(record), strict=True)
        if place.state in BROKEN_STATES and not (anchor.repo or anchor.was)
        if anchor.file in files or place.file in files
    ]
    history, found = context.tree.own.history, {}
    for record, anchor, file in broken:
        copy = copies[file]
        source = history.at(history.head, file) if copy is None else Source.of(file, copy)
        before = _Before(context.checkout.root, {anchor.file: source})
        # With no copy and no commit to compare with, any drift is taken for this edit's.
        if source is None or before.locate(anchor).state not in BROKEN_STATES:
            found[record.id] = record
    return list(found.values())
