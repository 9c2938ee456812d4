"""Folding again the records that a change touched, and writing their rows."""

import sqlite3
from collections import deque
from collections.abc import Iterable
from itertools import islice
from operator import attrgetter

from strata.model import summaries
from strata.model.fold import taint
from strata.model.fold.fold import fold
from strata.model.links import BASIS
from strata.model.records import UNSIGNED, Record, StoredEvent, sameness_of
from strata.model.values import Origin
from strata.store.index import label_log, word_index
from strata.store.index.packing import Packer
from strata.store.index.schema import (
    EACH,
    EVENTS_OF,
    VOID,
    column,
    each,
    indexed_after,
)
from strata.store.index.soundness import dump_record, load_record, stored_event

_BATCH = 500
_SAVE = f"""
INSERT OR REPLACE INTO records (
    n, id, name, kind, base, scope, branch, at, session, authority, standing, said, origin, key,
    trust, lineage, model, assurance, live, redacted, waiting, here, merged, human, carried, rule,
    tied, spare)
VALUES ({"?, " * 27} 0)
"""


def refold(db: sqlite3.Connection, dirty: Iterable[str], *, just_read: bool = False) -> None:
    """Fold these records again, a batch at a time, so that memory stays bounded."""
    rows = _Rows(db)
    todo = iter(dirty)
    # A receipt that came, went or was erased changes the records that cite it.
    citing = f"SELECT id FROM labels JOIN records ON n = record WHERE facet = ? AND value IN {EACH}"
    ahead: set[str] = set()  # folded with their families, before their own turns
    with indexed_after(db, "records"):
        while batch := set(islice(todo, _BATCH)):
            wanted = batch.union(column(db, citing, "evidence", each(batch))) - ahead
            ids, family = families_of(db, wanted, just_read=just_read)
            ahead |= ids - batch
            rows.replace(ids, fold(family))
    rows.mark_duplicates()


def families_of(
    db: sqlite3.Connection, ids: set[str], *, just_read: bool = False
) -> tuple[set[str], list[StoredEvent]]:
    """These records and all that supersessions join them to, with their events."""
    family: list[StoredEvent] = []
    reached = set(ids)
    while ids:
        wanted = each(ids)
        ids = set(column(db, f"SELECT record FROM events WHERE replacement IN {EACH}", wanted))
        query = f"SELECT line, held, {VOID}, replacement FROM {EVENTS_OF}"
        for line, held, void, replacement in db.execute(query, (wanted,)):
            family.append(stored_event(line, held, void, just_read=just_read))
            if replacement:
                ids.add(replacement)
        ids -= reached
        reached |= ids
    if cited := {key for held in family for key in held.event.refs.get("evidence", ())}:
        query = f"SELECT line, held FROM events WHERE id IN {EACH} AND type = 'receipt'"
        family += [stored_event(*row) for row in db.execute(query, (each(cited),))]
    return reached, family


def _labels(record: Record) -> set[tuple[str, str]]:
    content = record.content
    labels = {(link.rel, link.target) for link in record.links}
    for anchor in content.anchors:
        labels.add(("remote" if anchor.repo else "file", anchor.file))
        if anchor.symbol:
            labels.add(("symbol", anchor.symbol.rpartition(".")[2]))
    sources = {anchor.file for anchor in content.cited or () if anchor.fingerprints}
    if sources and record.base != "user":
        labels.update(("file", file) for file in sources)
    labels.update(("tag", tag) for tag in content.tags)
    labels.update(("env", bound.file) for bound in content.env)
    labels.update(("source", source) for source in content.sources)
    labels.update(("paths", pattern) for pattern in content.paths)
    labels.update(("evidence", key) for key in record.evidence)
    if content.stale_after:
        labels.add(("stale_after", content.stale_after))
    if content.subject:
        labels.add(("subject", content.subject.lower()))
    return labels


def _row(number: int, record: Record) -> tuple[object, ...]:
    """The values of `_SAVE`'s columns. sqlite3 binds an int several times faster than a bool."""
    awaits_ruling = any(change.awaiting != "replacement" for change in record.waiting)
    return (
        number,
        record.id,
        record.name,
        record.kind,
        record.base,
        record.scope,
        record.branch,
        record.at,
        record.author.session,
        record.authority,
        record.standing,
        bytes.fromhex(sameness_of(record)),
        record.origin,
        record.key,
        record.trust,
        record.author.lineage,
        record.author.model,
        record.assurance,
        int(record.live),
        int(record.redacted),
        int(awaits_ruling or "disputed" in record.flags),
        int(record.here),
        int(record.merged),
        int(record.author.is_operator and UNSIGNED not in record.flags),
        int(record.publication_in_effect),
        int(record.is_rule),
        int(_is_tied_to_files(record)),
    )


def _is_tied_to_files(record: Record) -> bool:
    """A passage's anchor only says where it is from."""
    content = record.content
    is_anchored = any(not anchor.repo for anchor in content.anchors)
    return bool(content.paths) or (is_anchored and record.origin != Origin.INGEST)


class _Rows:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._packer = Packer()
        query = "SELECT ifnull(max(seq), 0) FROM sqlite_sequence WHERE name = 'records'"
        self._last: int = column(db, query)[0]
        # Records whose dependents have to look at them again.
        self._moved: deque[str] = deque()
        self._keys: set[str | None] = set()
        self._unwritten: dict[str, tuple[int, Record]] = {}
        self._unwritten_labels: list[tuple[str, str, int]] = []
        self._unindexed: dict[int, Record] = {}
        self._added = 0
        self._labels: set[tuple[str, str]] = set()

    def replace(self, ids: set[str], records: dict[str, Record]) -> None:
        """Put `records` in the place of whatever has these ids."""
        before = self._load(ids)
        for key in before.keys() - records.keys():
            self._delete(*before[key])
        for record in sorted(records.values(), key=attrgetter("at")):
            self._save(record, *before.get(record.id, (None, None)))
        self._write()
        self._spread_taint()
        self._finish()

    def _load(self, ids: Iterable[str]) -> dict[str, tuple[int, Record]]:
        query = f"SELECT id, n, state FROM records JOIN states USING (n) WHERE id IN {EACH}"
        return {
            key: (n, load_record(state)) for key, n, state in self._db.execute(query, (each(ids),))
        }

    def _basis(self, ids: list[str]) -> list[Record]:
        basis = {key: self._unwritten[key] for key in ids if key in self._unwritten}
        if written := [key for key in ids if key not in basis]:
            basis |= self._load(written)
        return [basis[key][1] for key in sorted(basis)]

    def _delete(self, number: int, old: Record) -> None:
        db = self._db
        if not self._unindexed.pop(number, None):
            word_index.remove(db, number, old)
        labels = _labels(old)
        db.executemany(
            "DELETE FROM labels WHERE facet = ? AND value = ? AND record = ?",
            ((*label, number) for label in labels),
        )
        db.execute("DELETE FROM records WHERE n = ?", (number,))
        db.execute("DELETE FROM state_rows WHERE n = ?", (number,))
        self._added -= 1
        self._labels |= labels
        self._moved.append(old.id)
        self._keys.add(old.key)

    def _save(self, record: Record, number: int | None, old: Record | None) -> None:
        if record.links and (basis := taint.basis_of(record)):
            taint.inherit(record, self._basis(basis))
        if record == old:
            return
        self._keys.add(record.key)
        if old and number and (old.content, old.answer) != (record.content, record.answer):
            self._delete(number, old)
            number = None
        labels = _labels(record)
        self._labels |= labels
        if number is None:
            self._last += 1
            number = self._last
            self._added += 1
            for facet, value in labels:
                self._unwritten_labels.append((facet, value, number))
            if not record.redacted:
                self._unindexed[number] = record
        self._unwritten[record.id] = (number, record)
        if taint.passes_on(old) != taint.passes_on(record):
            self._moved.append(record.id)

    def _write(self) -> None:
        db = self._db
        saved = self._unwritten.values()
        packed = self._packer.packed
        db.executemany(_SAVE, [_row(number, record) for number, record in saved])
        db.executemany(
            "INSERT OR REPLACE INTO state_rows VALUES (?, ?)",
            [(number, packed(dump_record(r), r.id, r.at, r.key)) for number, r in saved],
        )
        db.executemany("INSERT INTO labels VALUES (?, ?, ?)", self._unwritten_labels)
        self._unwritten.clear()
        self._unwritten_labels.clear()

    def _finish(self) -> None:
        word_index.add(self._db, self._unindexed.items())
        query = (
            "INSERT INTO totals VALUES ('records', ?1) ON CONFLICT DO UPDATE SET total = total + ?1"
        )
        self._db.execute(query, (self._added,))
        if anchored := [label for label in self._labels if label[0] in label_log.FACETS]:
            label_log.add(self._db, anchored)
        self._added = 0
        self._labels.clear()
        self._unindexed.clear()

    def _spread_taint(self) -> None:
        query = (
            "SELECT DISTINCT n, state FROM labels JOIN states ON n = record"
            f" WHERE facet IN {EACH} AND value = ?"
        )
        relations = each(BASIS)
        while self._moved:
            for n, state in self._db.execute(query, (relations, self._moved.popleft())).fetchall():
                record = load_record(state)
                if record.redacted and summaries.is_condensation(record):
                    # If it only fell with a source, its events still have its words.
                    record = fold(families_of(self._db, {record.id})[1]).get(record.id, record)
                self._save(record, n, load_record(state))
                self._write()

    def mark_duplicates(self) -> None:
        """Where several clones each filed the same source, mark all but one as `spare`."""
        self._db.execute(
            "UPDATE records AS r SET spare = NOT spare"
            f" WHERE key IN {EACH} AND spare != (live AND EXISTS (SELECT 1 FROM records t"
            " WHERE t.key = r.key AND t.live AND t.scope = r.scope AND t.base = r.base"
            " AND t.authority = r.authority"
            " AND (NOT (t.here OR t.merged), t.id) < (NOT (r.here OR r.merged), r.id)))",
            (each(filter(None, self._keys)),),
        )
