"""The one fold: events in, records out.

The result depends on the set of events and on where each is held, and never on their order.
Every right is checked again here, because events that arrive through git skipped the writer's
checks. The unit is a family: records joined by supersessions, with all their events.
"""

from collections import defaultdict
from collections.abc import Iterable

from strata.model import rights
from strata.model.events import FORMAT_VERSION, Event, short
from strata.model.history import History
from strata.model.links import RELATIONS, Link
from strata.model.records import (
    AUTHORITIES,
    LIVE,
    SETTABLE,
    STANDINGS,
    Act,
    Held,
    Record,
    content_of,
    slug_of,
)
from strata.model.supersession import settle_chains
from strata.model.taint import trust_of

_STANDING_AFTER = {
    "supersede": "superseded",
    "retire": "retired",
    "retract": "retracted",
    "answer": "current",
    "status": None,  # these two name the standing in their terms
    "reinstate": None,
}
_TYPES = {"record", "admission", "ratify", "decline", "redact", *_STANDING_AFTER}
# What applies as soon as it is fetched, before any checkout holds it.
_URGENT = ("retract", "reinstate", "redact")


def understood(event: Event) -> bool:
    return event.v == FORMAT_VERSION and event.type in _TYPES


def files_record(event: Event) -> bool:
    return event.v == FORMAT_VERSION and event.type == "record" and "target" not in event.refs


def redacts(event: Event) -> list[str]:
    """The ids of the events whose bodies this one erases."""
    if understood(event) and event.type == "redact" and event.author.is_operator:
        return event.refs.get("erases", [])
    return []


def fold(family: Iterable[Held]) -> dict[str, Record]:
    """The records that this checkout sees. `model.taint` adds what comes through links."""
    filed: dict[str, Held] = {}
    changes: dict[str, list[Held]] = defaultdict(list)
    for held in sorted({h.event.id: h for h in family}.values(), key=lambda h: h.event.id):
        if not files_record(held.event):
            changes[held.event.record].append(held)
        elif held.here or held.clone:
            filed[held.event.id] = held
    folds = {key: _Fold(held, changes[key]) for key, held in filed.items()}
    records = {key: one.record for key, one in folds.items()}
    for one in folds.values():
        one.authority()
    for one in folds.values():
        one.standing(records)
    settle_chains(records)
    return records


def _as_filed(held: Held) -> Record:
    event = held.event
    content = content_of(event)
    kind = event.terms.kind or "note"
    slug = content.slug or (event.body is not None and slug_of(content.title)) or short(event.id)
    record = Record(
        id=event.id,
        name=f"{kind}.{slug}",
        kind=kind,
        base=held.base,
        scope=event.scope,
        branch=event.branch,
        at=event.at,
        author=event.author,
        content=content,
        links=[Link(rel, target) for rel in RELATIONS for target in event.refs.get(rel, ())],
        proposed="directive" if event.terms.authority == "directive" else "context",
        here=held.here,
        merged=held.merged,
        origin=event.terms.origin,
        key=event.terms.key,
        standing=event.terms.standing if event.terms.standing in STANDINGS else "current",
    )
    if event.body is None:
        record.flag("redacted")
    if not (held.here or held.merged):
        record.flag("unmerged")
    return record


class _Fold:
    """One record's share of the work. Authority comes first, since standing depends on it."""

    def __init__(self, filed: Held, changes: list[Held]) -> None:
        self.filed = filed
        self.record = _as_filed(filed)
        self.history = History(held.event for held in changes)
        seen = [
            held
            for held in changes
            if held.base == filed.base and (held.here or held.clone or held.event.type in _URGENT)
        ]
        self.changes = [held for held in seen if understood(held.event)]
        if any(held.event.must_understand and not understood(held.event) for held in seen):
            self.record.flag("needs-upgrade")

    def authority(self) -> None:
        record, event = self.record, self.filed.event
        if record.author.is_operator:
            record.authority = record.proposed
            return
        if refusal := rights.to_file(record.author, record.scope, event.terms.above):
            record.authority, record.reason = "declined", refusal
            return
        rulings = self._rulings() or self._admissions()
        if not rulings:
            record.awaiting = "judge"
            return
        heads = self.history.heads([held.event for held in rulings], lambda _: True)
        results = {held.event.id: self._ruled(held) for held in rulings}
        ruling = max(heads, key=lambda e: (AUTHORITIES.index(results[e.id][0]), e.id))
        record.authority, record.awaiting = results[ruling.id]
        record.heads += [head.id for head in heads]
        if record.authority == "declined":
            record.reason = ruling.reason
        rivals = self.history.rivals(heads)
        if len({results[rival.id][0] == "declined" for rival in rivals}) > 1:
            record.flag("disputed")

    def _rulings(self) -> list[Held]:
        rulings = [
            held
            for held in self.changes
            if held.event.type in ("ratify", "decline")
            and not rights.to_ratify(held.event.author, held.event.branch, self.record)
        ]
        rulings = [held for held in rulings if not self._oversteps(held)]
        binding = {held.event.id for held in rulings if self._ruled(held)[0] == "directive"}
        # Once a directive binds, an agent removes it by an act that is approved, not by a ruling.
        return [
            held
            for held in rulings
            if held.event.author.is_operator
            or not binding
            or not (
                self._ruled(held)[0] == "pending" or binding & self.history.before([held.event])
            )
        ]

    def _oversteps(self, held: Held) -> bool:
        event = held.event
        asks = self.filed.event.terms.approval if event.type == "decline" else None
        return asks == "operator" and not event.author.is_operator

    def _admissions(self) -> list[Held]:
        record = self.record
        admissions = [held for held in self.changes if held.event.type == "admission"]
        admissions = [held for held in admissions if held.event.author == record.author] or [
            held
            for held in admissions
            if not rights.to_change(held.event.author, held.event.branch, record)
        ]
        # A second admission is no way round approval either.
        return [held for held in admissions if self._ruled(held)[0] == "directive"] or admissions

    def _ruled(self, held: Held) -> tuple[str, str | None]:
        """The authority that a ruling gives, and what it awaits if that is `pending`."""
        event, record = held.event, self.record
        if event.type == "decline" or event.terms.authority == "declined":
            return "declined", None
        if (record.proposed if event.type == "ratify" else event.terms.authority) != "directive":
            return "context", None
        if event.type == "ratify":
            awaiting = rights.awaited(event.author, event.terms.approval, held.merged)
        elif not rights.is_member(record.author, record.branch, record):
            awaiting = "ratification"
        else:
            approval = self.filed.event.terms.approval
            awaiting = rights.awaited(record.author, approval, self.filed.merged)
        return ("pending", awaiting) if awaiting else ("directive", None)

    def standing(self, records: dict[str, Record]) -> None:
        record = self.record
        effective: list[Event] = []
        waiting: list[Act] = []
        for held in self.changes:
            event = held.event
            if event.type not in _STANDING_AFTER or not self._counts(held):
                continue
            if awaiting := self._awaited(held, records):
                by = event.ref("by")
                waiting.append(Act(event.id, event.type, awaiting, _standing_after(event), by))
            else:
                effective.append(event)
        if effective:
            self._apply(self.history.heads(effective, _is_firm))
        if waiting:
            answered = self.history.before(effective)
            record.waiting = [act for act in waiting if act.id not in answered]
        record.trust = trust_of(record)

    def _counts(self, held: Held) -> bool:
        event = held.event
        if rights.to_change(event.author, event.branch, self.record, event.terms.origin):
            return False
        if event.type == "reinstate" and not event.author.is_operator:
            return False
        if event.type == "supersede" and event.ref("by") in (None, self.record.id):
            return False
        if event.type in ("status", "reinstate") and _standing_after(event) not in SETTABLE:
            return False
        describes_branch = not event.author.is_operator or event.terms.origin == "ingest"
        return held.here or not (describes_branch and event.type in ("supersede", "retire"))

    def _awaited(self, held: Held, records: dict[str, Record]) -> str | None:
        event, record = held.event, self.record
        binds = record.authority == "directive"
        if event.type == "supersede" and not _can_replace(records.get(event.refs["by"][0]), record):
            return "replacement"
        if binds and (_standing_after(event) not in LIVE or self._revives(event)):
            return rights.awaited(event.author, event.terms.approval, held.merged)
        return None

    def _revives(self, event: Event) -> bool:
        seen = self.history.before([event])
        earlier = (held.event for held in self.changes if held.event.id in seen)
        standings = (_standing_after(e) for e in earlier if e.type in _STANDING_AFTER)
        return any(standing not in LIVE for standing in (self.record.standing, *standings))

    def _apply(self, heads: list[Event]) -> None:
        record = self.record
        last = max(heads, key=lambda e: (STANDINGS.index(_standing_after(e)), e.id))
        record.standing = _standing_after(last)
        record.heads += [head.id for head in heads]
        if last.type == "answer":
            record.answer = last.reason
        else:
            record.reason = last.reason or record.reason
        if record.standing == "superseded":
            replacements = {head.ref("by") for head in heads if head.type == "supersede"}
            record.superseded_by = sorted(by for by in replacements if by)
        rivals = self.history.rivals(heads)
        values = {(_standing_after(e), e.reason if e.type == "answer" else None) for e in rivals}
        if len(values) > 1:
            record.flag("disputed")


def _can_replace(new: Record | None, old: Record) -> bool:
    """Whether `new` has been admitted with at least the authority of `old`."""
    if new is None or new.authority == "declined" or rights.to_replace(old, new):
        return False
    if old.authority == "pending":  # one proposal may stand in for another
        return new.proposed == "directive" or old.proposed == "context"
    return AUTHORITIES.index(new.authority) <= AUTHORITIES.index(old.authority)


def _standing_after(event: Event) -> str:
    return _STANDING_AFTER[event.type] or event.terms.standing or ""


def _is_firm(event: Event) -> bool:
    """Whether it takes an operator to undo this."""
    ends = event.type in ("retire", "supersede") and event.terms.origin != "ingest"
    return event.type == "retract" or (ends and event.author.is_operator)
