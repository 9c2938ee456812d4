"""Marking in the index the events that are held and have no effect: reverted and unsigned ones.

The marks are brought up to date whenever the index is, and the fold reads them with the events.
"""

import os
import sqlite3
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from strata.model.events import Event, digest
from strata.model.records import REVERTED, UNSIGNED
from strata.project.checkout import LEDGER, Checkout
from strata.store.index.schema import CLONE, EACH, EVENTS_OF, MERGED, column, each
from strata.store.index.soundness import load_event, stored_event
from strata.store.ledger import reverts
from strata.system.git import GitFailed

if TYPE_CHECKING:
    from strata.store.index.signing_rule import SigningRule

_KEY = "voids"
_BATCH = 500
_SECOND = 10**9
_TOO_RECENT = "unsettled"
# Spelt as the partial index is.
_ELSEWHERE = f"(held = {CLONE} OR held = {CLONE | MERGED})"
_WRITES = f"""
SELECT e.line, f.folder, f.name, b.id FROM (SELECT n FROM event_rows INDEXED BY events_of_clone
    WHERE {_ELSEWHERE} AND held = ?) own CROSS JOIN events e ON e.n = own.n
    CROSS JOIN holds h ON h.event = e.n CROSS JOIN files f ON f.blob = h.blob
    CROSS JOIN blobs b ON b.n = h.blob
WHERE f.place = 'clone' AND e.type NOT IN ('redact', 'signature', 'receipt')
"""


class _Basis(Struct):
    """What the marks were worked out from."""

    signing: str = ""
    writes: str = ""
    watched: dict[str, str] = {}


class Voids:
    def __init__(self, checkout: Checkout, signing: "SigningRule | None") -> None:
        self._checkout = checkout
        self._signing = signing
        self._signing_stamp = signing.stamp if signing else ""

    def watched(self, db: sqlite3.Connection) -> list[str]:
        """The paths, besides the ledger's, whose change can revert a write or bring one back."""
        return list(_basis(db).watched)

    def are_stale(self, db: sqlite3.Connection) -> bool:
        basis = _basis(db)
        return basis.signing != self._signing_stamp or _has_changed(basis.watched)

    def update(
        self, db: sqlite3.Connection, tips: dict[str, str], touched: Iterable[str]
    ) -> Iterable[str]:
        """Give the records to fold again: those `touched`, and those whose marks changed."""
        basis = _basis(db)
        remarked: set[str] = set()
        if self._signing or basis.signing:
            touched = list(touched)
            judged = touched
            if basis.signing != self._signing_stamp:
                judged = column(db, "SELECT DISTINCT record FROM events")
            for start in range(0, len(judged), _BATCH):
                remarked |= self._mark_unsigned(db, judged[start : start + _BATCH])
            basis.signing = self._signing_stamp
        if self._checkout.repository and not self._checkout.database:
            with suppress(GitFailed):  # the marks stay as they are until git answers
                remarked |= self._mark_reverted(db, tips, basis)
        db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (_KEY, msgspec.json.encode(basis)))
        query = f"SELECT replacement FROM {EVENTS_OF} WHERE replacement NOTNULL"
        return chain(touched, remarked, column(db, query, each(remarked)))

    def _mark_unsigned(self, db: sqlite3.Connection, records: list[str]) -> set[str]:
        unsigned = set()
        if self._signing:
            query = f"SELECT line, held FROM {EVENTS_OF}"
            family = [stored_event(*row) for row in db.execute(query, (each(records),))]
            unsigned = {(event.record, event.id) for event in self._signing.unsigned(family)}
        query = f"SELECT record, event FROM voids WHERE why = ? AND record IN {EACH}"
        return _remark(db, UNSIGNED, set(db.execute(query, (UNSIGNED, each(records)))), unsigned)

    def _mark_reverted(
        self, db: sqlite3.Connection, tips: dict[str, str], basis: _Basis
    ) -> set[str]:
        git = self._checkout.repository
        assert git
        query = f"SELECT group_concat(n * 8 + held) FROM events WHERE {_ELSEWHERE}"
        [elsewhere] = column(db, query)
        # A new worktree's index starts as a copy of another's.
        writes = ""
        if elsewhere:
            writes = digest([elsewhere, list(tips.values()), os.fsencode(git.root).hex()])
        if writes == basis.writes and not _has_changed(basis.watched):
            return set()
        marks = set()
        watched: dict[str, str] = {}
        if elsewhere:
            watched = _stamps(reverts.ref_paths(git, tips))
            refs_stamp = digest([list(watched.values()), list(tips.values())])
            history = reverts.Reverts(
                self._checkout, tips, "" if _TOO_RECENT in watched.values() else refs_stamp
            )
            merged = _writes(db, CLONE | MERGED, history.lost_by_default())
            reverted = history.among(_writes(db, CLONE, None), merged)
            history.save()
            watched |= _stamps(
                str(sibling.root / LEDGER / day)
                for sibling in self._checkout.siblings
                for day in history.days_consulted
            )
            query = f"SELECT record, id FROM events WHERE id IN {EACH}"
            marks = set(db.execute(query, (each(reverted),)))
        basis.writes = writes
        basis.watched = watched
        query = "SELECT record, event FROM voids WHERE why = ?"
        return _remark(db, REVERTED, set(db.execute(query, (REVERTED,))), marks)


def reverted_lines(db: sqlite3.Connection) -> dict[str, tuple[str, bytes, Event]]:
    """Each reverted event by its id, with its day in the clone's copy and its line."""
    query = (
        "SELECT f.folder, e.line FROM voids v CROSS JOIN events e ON e.id = v.event"
        " CROSS JOIN holds h ON h.event = e.n CROSS JOIN files f ON f.blob = h.blob"
        " WHERE v.why = ? AND f.place = 'clone' ORDER BY e.at, e.id"
    )
    rows = ((day, line, load_event(line)) for day, line in db.execute(query, (REVERTED,)))
    return {event.id: (day, line, event) for day, line, event in rows}


def _basis(db: sqlite3.Connection) -> _Basis:
    kept = column(db, "SELECT value FROM meta WHERE key = ?", _KEY)
    return msgspec.json.decode(kept[0], type=_Basis) if kept else _Basis()


def _stamps(paths: Iterable[str]) -> dict[str, str]:
    """Each path's stamp. One that changed just now gets none: it could change again unseen."""
    stamps = {}
    for path in paths:
        stamps[path] = reverts.stamp(path)
        with suppress(OSError):
            mtime = os.stat(path).st_mtime_ns
            tick = _SECOND // 50 if mtime % _SECOND else 3 * _SECOND  # some keep whole seconds
            if 0 <= time.time_ns() - mtime < tick:
                stamps[path] = _TOO_RECENT
    return stamps


def _has_changed(watched: dict[str, str]) -> bool:
    return any(reverts.stamp(path) != stamp for path, stamp in watched.items())


def _writes(db: sqlite3.Connection, held: int, ids: set[str] | None) -> list[reverts.CopiedWrite]:
    """The clone's writes that are held just so: all of them, or those with these ids."""
    if ids is None:
        rows = db.execute(_WRITES, (held,)).fetchall()
    elif ids:
        rows = db.execute(f"{_WRITES} AND e.id IN {EACH}", (held, each(ids))).fetchall()
    else:
        rows = []
    writes = []
    for line, day, name, blob in rows:
        event = load_event(line)
        writes.append(reverts.CopiedWrite(event.id, day, name, blob, event.branch))
    return writes


def _remark(
    db: sqlite3.Connection, why: str, old: set[tuple[str, str]], new: set[tuple[str, str]]
) -> set[str]:
    """Replace marks, each a record and an event, and return the records that this changes."""
    query = "DELETE FROM voids WHERE record = ? AND event = ? AND why = ?"
    db.executemany(query, ((*mark, why) for mark in old - new))
    db.executemany("INSERT INTO voids VALUES (?, ?, ?)", ((*mark, why) for mark in new - old))
    return {record for record, _ in old ^ new}
