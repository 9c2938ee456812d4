"""Part of `doctor`: the ways in which memory decays. Each check yields a record's faults."""

from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta

from msgspec import Struct

from strata.model.anchors import BROKEN_STATES
from strata.model.errors import plural
from strata.model.events import short
from strata.model.kinds import WISH_KINDS
from strata.model.records import Record
from strata.model.values import Authority, Base, Origin, Standing
from strata.search.by_link import ADMITTED
from strata.store.index.query import Records
from strata.store.index.where import equal
from strata.views import lines
from strata.views.record import View, Viewer

_CHECKED = ("verified", "reviewed", "self-verified")


class Thresholds(Struct, frozen=True):
    expiring_days: int
    unverified_days: int
    aging_days: int


class DecaySurvey:
    """All that a reader can see, at one moment. `now` is in UTC."""

    def __init__(self, reading: Records, viewer: Viewer, now: datetime, days: Thresholds) -> None:
        self._reading = reading
        self._viewer = viewer
        self._now = now
        self._days = days
        self._known = {record.id: record for record in reading.records()}
        admitted = {row[0] for row in reading.values("r.id", ADMITTED)}
        self._linked = {link.target for key in admitted for link in self._known[key].links}
        # What has left briefs can mislead nobody, and a pinned base is kept up in its own project.
        available = reading.values(
            "r.id", ADMITTED & reading.available & ~equal("base", Base.PINNED)
        )
        self.records = sorted(
            (self._known[row[0]] for row in available), key=lambda r: (r.at, r.id)
        )
        self._views: dict[str, View] = {}

    def _view(self, record: Record) -> View:
        if record.id not in self._views:
            self._views[record.id] = self._viewer.view(record)
        return self._views[record.id]

    def _days_left(self, stale_after: str) -> int | None:
        try:
            return (date.fromisoformat(stale_after) - self._now.date()).days
        except ValueError:
            return None

    def _older(self, record: Record, days: int) -> bool:
        return record.at < f"{self._now - timedelta(days):%Y-%m-%dT%H:%M:%S.%fZ}"

    def expired(self, record: Record) -> Iterator[str]:
        if day := record.content.stale_after:
            left = self._days_left(day)
            if left is None:
                yield f"its stale_after, {lines.word(day)}, is not a date"
            elif left < 0:
                yield f"stale after {lines.word(day)}"

    def expiring(self, record: Record) -> Iterator[str]:
        day = record.content.stale_after
        left = self._days_left(day) if day else None
        if day and left is not None and 0 <= left <= self._days.expiring_days:
            yield f"stale after {lines.word(day)}, with {plural(left, 'day')} left"

    def unverified(self, record: Record) -> Iterator[str]:
        # A passage only says what its document says, and its anchor checks that on every read.
        unchecked = record.trust not in _CHECKED and record.origin != Origin.INGEST
        if unchecked and self._older(record, self._days.unverified_days):
            yield f"{record.trust}, filed {lines.word(record.at[:10])}"

    def aging(self, record: Record) -> Iterator[str]:
        state = "pending" if record.authority == Authority.PENDING else record.standing
        if state != "current" and self._older(record, self._days.aging_days):
            yield f"{state}, filed {lines.word(record.at[:10])}"

    def orphaned(self, record: Record) -> Iterator[str]:
        # Nobody is expected to link to a passage, and a rule reaches every brief without a link.
        exempt = record.origin == Origin.INGEST or record.authority != Authority.CONTEXT
        if exempt or record.kind in WISH_KINDS or record.trust in _CHECKED:
            return
        content = record.content
        is_tied = (
            content.anchors or content.paths or content.sources or content.env or content.cited
        )
        if not (is_tied or record.assurance or record.supersedes or record.id in self._linked):
            yield ""

    def broken_supersession(self, record: Record) -> Iterator[str]:
        if record.standing == Standing.SUPERSEDED and not record.superseded_by:
            yield "superseded, with no replacement"
        if len(record.superseded_by) > 1 and "disputed" in record.flags:
            yield f"replaced by rivals: {', '.join(map(short, record.superseded_by))}"
        for key in record.superseded_by:
            new = self._known.get(key)
            if (
                new
                and new.standing in (Standing.RETRACTED, Standing.REJECTED)
                and len(record.superseded_by) == 1
            ):
                yield f"its replacement {short(key)} was {new.standing}"
        for act in record.waiting:
            if act.by and act.awaiting == "replacement" and act.by not in self._known:
                yield f"its replacement {short(act.by)} is missing"
        if record.standing == Standing.UNSETTLED and "disputed" in record.flags:
            # Only in a circle does the fold leave a record live whose last word is a supersession.
            for stored in self._reading.events(equal("id", record.id)):
                if stored.event.type == "supersede" and stored.event.id in record.heads:
                    yield f"in a circle of supersessions, by {short(stored.event.ref('by') or '')}"

    def superseded_but_cited(self, record: Record) -> Iterator[str]:
        for link in record.links:
            target = self._known.get(link.target)
            if not target or target.live or link.rel == "invalidates":
                continue
            if not self._replaces(record, target):
                yield f"{link.rel} {short(target.id)}, which {_end(target)}"

    def _replaces(self, record: Record, old: Record) -> bool:
        seen: set[str] = set()
        todo = list(record.supersedes)
        while todo:
            key = todo.pop()
            if key not in seen and key in self._known:
                seen.add(key)
                todo += self._known[key].supersedes
        return old.id in seen

    def drifted(self, record: Record) -> Iterator[str]:
        view = self._view(record)
        places = (*view.anchors, *view.cited)
        yield from (lines.pointer(p) for p in places if p.state in BROKEN_STATES)
        if "stale" in view.flags:
            files = dict.fromkeys(self._viewer.stale(record, evidence=True))
            yield f"{' and '.join(map(lines.word, files))} changed"

    def unchecked(self, record: Record) -> Iterator[str]:
        view = self._view(record)
        for place in (*view.anchors, *view.cited):
            if place.state == "unchecked":
                yield lines.pointer(place) + (f" {lines.quoted(place.note)}" if place.note else "")
        for file in dict.fromkeys(self._viewer.unchecked(record)):
            yield f"{lines.word(file)} is not checked out, or cannot be read"


def _end(record: Record) -> str:
    if record.superseded_by:
        return f"was superseded by {' and '.join(map(short, record.superseded_by))}"
    if record.redacted:
        return "was redacted"
    return f"was {'declined' if record.authority == 'declined' else record.standing}"


class DecayCheck(Struct, frozen=True):
    name: str
    find: Callable[[DecaySurvey, Record], Iterator[str]]
    meaning: str  # may name a threshold in braces
    advice: str
    ended_too: bool = False


CHECKS = (
    DecayCheck(
        "expired", DecaySurvey.expired, "past its stale_after day", "Supersede or retire each."
    ),
    DecayCheck(
        "expiring",
        DecaySurvey.expiring,
        "its stale_after day is within {expiring_days}",
        "Supersede those that will still hold.",
    ),
    DecayCheck(
        "unverified",
        DecaySurvey.unverified,
        "over {unverified_days} old, and never verified",
        "Check each, and retract what is wrong.",
    ),
    DecayCheck(
        "aging",
        DecaySurvey.aging,
        "over {aging_days} old, and still open, unsettled or pending",
        "Settle each with `status`, `answer` or `ratify`, or retire it.",
    ),
    DecayCheck(
        "orphaned",
        DecaySurvey.orphaned,
        "no record links to it, and it has no anchor, path, source or evidence",
        "If one is about some code, say which with `strata anchor set`, so that it is checked.",
    ),
    DecayCheck(
        "broken-supersession",
        DecaySurvey.broken_supersession,
        "its replacement is missing, wrong, disputed or circular",
        "See each with `strata trace ID supersession`, and supersede or retire what is left over.",
        ended_too=True,
    ),
    DecayCheck(
        "superseded-but-cited",
        DecaySurvey.superseded_but_cited,
        "it links to a record that has ended",
        "Supersede each with a record that links to what holds now.",
    ),
    DecayCheck(
        "drifted",
        DecaySurvey.drifted,
        "what it is anchored to changed or is gone",
        "Run `strata reassess`; for a document's passages, `strata ingest`.",
    ),
    DecayCheck(
        "unchecked",
        DecaySurvey.unchecked,
        "one of its anchors could not be compared",
        "Run `strata anchor resolve`.",
    ),
)
