"""The track record of claims like a given one, as a few words for its line in a brief."""

from collections import Counter
from functools import cached_property

from strata.model import digests, reliability
from strata.model.errors import plural
from strata.model.records import Record
from strata.model.reliability import ENOUGH, HELD, RETRACTED, Alike, Cell, Labels, Staleness, Watch
from strata.store.index.query import Records
from strata.store.index.where import ALL, JUDGED, Where, among, equal

# A warning needs the whole interval to lie above this.
_WORTH_A_WARNING = 0.1
_CELL = "r.kind, r.lineage, r.model, r.assurance"
_VERIFICATION = "json_type(CAST(state AS TEXT), '$.verification')"
_CHECKED = Where(f"(SELECT {_VERIFICATION} FROM states WHERE n = r.n) IS NOT NULL")


def labels(reading: Records, where: Where = ALL) -> Labels:
    """The index's columns label most claims, so only the rest are loaded."""
    where &= JUDGED & ~equal("authority", "declined")
    counts: Counter[tuple[Cell, str]] = Counter()
    rows = Counter(reading.values(f"{_CELL}, r.trust, r.standing", where))
    hidden = False
    for (*cell, trust, standing), count in rows.items():
        if standing == "retracted" or trust in ("verified", "reviewed"):
            counts[Cell(*cell), RETRACTED if standing == "retracted" else HELD] += count
        else:
            hidden |= trust != "self-verified"
    if hidden:
        rest = equal("trust", "refuted") | (equal("trust", "tainted") & _CHECKED)
        for record in reading.records(where & ~equal("standing", "retracted") & rest):
            if label := reliability.label_of(record):
                counts[Cell.of(record), label] += 1
    return counts


class Track:
    """It reads nothing until a record needs it, and each thing once."""

    def __init__(self, reading: Records, today: str) -> None:
        self._reading, self._today = reading, today
        self._labels: dict[str, Labels] = {}
        self._warnings: dict[Cell, str | None] = {}

    def note(self, record: Record) -> str | None:
        """None unless there is something to warn of that the record's own labels do not say."""
        settled = record.trust in ("verified", "reviewed", "refuted", "tainted") or not record.live
        if settled or record.authority != "context" or record.origin in ("ingest", digests.ORIGIN):
            return None
        if (cell := Cell.of(record)) not in self._warnings:
            self._warnings[cell] = self._warning(cell)
        return self._warnings[cell] or self._aged(record)

    def _warning(self, cell: Cell) -> str | None:
        # Only its own kind is read: claims of another are not "like it" to a brief's reader.
        if cell.kind not in self._labels:
            self._labels[cell.kind] = labels(self._reading, equal("kind", cell.kind))
        *_, alike = reliability.back_off(self._labels[cell.kind], cell)
        if alike.n < ENOUGH or alike.held == alike.n:
            return None
        rate = alike.rate()
        if rate.low < _WORTH_A_WARNING or not self._is_fair(alike):
            return None
        return f"{rate.count:,} of {rate.n:,} like it were refuted ({rate.span})"

    def _is_fair(self, alike: Alike) -> bool:
        """Where little is checked, every label is a retraction, however rare retractions are."""
        if 2 * (alike.held + alike.refuted) >= alike.n:
            return True
        where = ALL
        for name, value in alike.shared.items():
            where &= equal(name, value)
        return alike.refuted + alike.retracted >= _WORTH_A_WARNING * self._reading.count(where)

    @cached_property
    def _watches(self) -> dict[str, Watch]:
        from strata.store.index.recheck_cache import watches

        return watches(self._reading.index)

    @cached_property
    def staleness(self) -> list[Staleness]:
        if not (seen := self._watches):
            return []
        where = among("id", seen) & ~equal("assurance", None) & ~equal("trust", "refuted")
        rows = self._reading.values("r.id, r.assurance, r.at", where)
        return reliability.staleness((assurance, at, seen[key]) for key, assurance, at in rows)

    def age(self, record: Record) -> int | None:
        """The days since its proof last passed. None if it has no proof that could stop passing."""
        if not record.proofs or record.content.failed:
            return None
        passed = self._watches.get(record.id, Watch()).passed
        return reliability.days_between(max(record.at, passed or ""), self._today)

    def boundary(self, record: Record) -> int | None:
        fitted = (fit for fit in self.staleness if fit.assurance == record.assurance)
        return next((fit.boundary_days for fit in fitted), None)

    def _aged(self, record: Record) -> str | None:
        if "regressed" in record.flags or record.at[:10] >= self._today:
            return None
        if not (age := self.age(record)) or (days := self.boundary(record)) is None or age <= days:
            return None
        return f"older than such proofs last ({plural(days, 'day')})"
