"""Which files hold which events. Changes are gathered, then settled into the records they touch."""

import sqlite3

from strata.model import events, fold
from strata.model.events import Damaged, Event
from strata.store import ledger
from strata.store.schema import EACH, base_of, column, each


class RedactionGone(Exception):
    """A redaction no longer applies, so bodies that the index erased have to be read again."""


class Holdings:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._blobs: set[int] = set()
        self._dirty: set[str] = set()
        self.erased = False

    def known(self, blob_id: str) -> int | None:
        found = column(self._db, "SELECT n FROM blobs WHERE id = ?", blob_id)
        return found[0] if found else None

    def _add_blob(self, blob_id: str) -> int:
        blob = self._db.execute("INSERT INTO blobs (id) VALUES (?)", (blob_id,)).lastrowid
        assert blob is not None
        self._blobs.add(blob)
        return blob

    def read(self, data: bytes, blob_id: str | None = None) -> int:
        """Take in a file's events, unless the same bytes were seen before."""
        blob_id = blob_id or ledger.blob_id(data)
        if blob := self.known(blob_id):
            return blob
        blob = self._add_blob(blob_id)
        for number, line, found in ledger.lines(data):
            if isinstance(found, Event):
                self._hold(blob, line, found)
            else:
                self._db.execute("INSERT INTO damage VALUES (?, ?, ?)", (blob, number, str(found)))
        return blob

    def unreadable(self, damage: Damaged) -> int:
        if not (blob := self.known(str(damage))):
            blob = self._add_blob(str(damage))
            self._db.execute("INSERT INTO damage VALUES (?, 0, ?)", (blob, str(damage)))
        return blob

    def _hold(self, blob: int, line: bytes, event: Event) -> None:
        db, whole = self._db, event.body is not None
        added = db.execute(
            "INSERT OR IGNORE INTO events (id, record, replacement, type, at, whole, line)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            (event.id, event.record, event.ref("by"), event.type, event.at, whole, line),
        )
        number = added.lastrowid
        if not added.rowcount:
            query = "SELECT n, whole FROM events WHERE id = ?"
            number, was_whole = db.execute(query, (event.id,)).fetchone()
            if whole and not was_whole:
                db.execute("UPDATE events SET whole = 1, line = ? WHERE n = ?", (line, number))
                self._dirty.add(event.record)
        db.execute(
            "INSERT INTO holds VALUES (?, ?, ?)"
            " ON CONFLICT DO UPDATE SET whole = max(whole, excluded.whole)",
            (blob, number, whole),
        )
        for target in fold.redacts(event):
            db.execute("INSERT OR IGNORE INTO redactions VALUES (?, ?)", (target, number))

    def stamps(self, place: str, folder: str) -> dict[str, str]:
        query = "SELECT name, stamp FROM files WHERE place = ? AND folder = ?"
        return dict(self._db.execute(query, (place, folder)))

    def put(self, place: str, folder: str, name: str, stamp: str, bit: int, blob: int) -> None:
        self.drop(place, folder, name)
        row = (place, folder, name, stamp, bit, blob)
        self._db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?)", row)
        self._blobs.add(blob)

    def drop(self, place: str, folder: str, name: str) -> None:
        self._drop("place = ? AND folder = ? AND name = ?", place, folder, name)

    def drop_all(self, place: str, folder: str | None = None) -> None:
        self._drop("place = ?1 AND (?2 IS NULL OR folder = ?2)", place, folder)

    def _drop(self, where: str, *parameters: str | None) -> None:
        if blobs := column(self._db, f"SELECT blob FROM files WHERE {where}", *parameters):
            self._blobs.update(blobs)
            self._db.execute(f"DELETE FROM files WHERE {where}", parameters)

    def settle(self) -> set[str]:
        """Work out where each touched event is now held. Returns the records to fold again."""
        db, blobs = self._db, each(self._blobs)
        touched = each(column(db, f"SELECT DISTINCT event FROM holds WHERE blob IN {EACH}", blobs))
        unheld = "NOT EXISTS (SELECT 1 FROM files WHERE files.blob = blobs.n)"
        unused = each(column(db, f"SELECT n FROM blobs WHERE n IN {EACH} AND {unheld}", blobs))
        for table, key in (("holds", "blob"), ("damage", "blob"), ("blobs", "n")):
            db.execute(f"DELETE FROM {table} WHERE {key} IN {EACH}", (unused,))
        rows = db.execute(
            "SELECT e.n, record, replacement, held, e.whole, sum(DISTINCT f.bit), max(h.whole)"
            " FROM events e LEFT JOIN holds h ON h.event = e.n LEFT JOIN files f USING (blob)"
            f" WHERE e.n IN {EACH} GROUP BY e.n",
            (touched,),
        ).fetchall()
        redactions = set(column(db, "SELECT event FROM redactions"))
        targets = set(column(db, "SELECT n FROM redactions CROSS JOIN events ON id = target"))
        for number, record, replacement, was_held, was_whole, held, whole in rows:
            rehoused = was_held and held and base_of(held) != base_of(was_held)
            if rehoused and (number in redactions or number in targets):
                raise RedactionGone
            if held is None:
                if number in redactions:
                    raise RedactionGone
                db.execute("DELETE FROM events WHERE n = ?", (number,))
            elif was_whole and not whole:
                self._erase(number)
                if number in targets:  # the redaction came with the file that it had erased
                    query = "INSERT OR IGNORE INTO erasures SELECT id FROM events WHERE n = ?"
                    db.execute(query, (number,))
            if held != was_held:
                db.execute("UPDATE events SET held = ? WHERE n = ?", (held, number))
                self._dirty.update(filter(None, (record, replacement)))
        if redactions and rows:
            self._honour_redactions()
        return self._dirty

    def _honour_redactions(self) -> None:
        for number, event_id, held, redaction_held in self._db.execute(
            "SELECT e.n, e.id, e.held, r.held FROM redactions"
            " CROSS JOIN events e ON e.id = target CROSS JOIN events r ON r.n = event WHERE e.whole"
        ).fetchall():
            # What arrives through git has no say over the private bases.
            if base_of(held) == base_of(redaction_held):
                self._erase(number)
                self._db.execute("INSERT OR IGNORE INTO erasures VALUES (?)", (event_id,))

    def _erase(self, number: int) -> None:
        query = "SELECT record, line FROM events WHERE n = ?"
        record, line = self._db.execute(query, (number,)).fetchone()
        bare = events.without_body(line)
        self._db.execute("UPDATE events SET whole = 0, line = ? WHERE n = ?", (bare, number))
        self._dirty.add(record)
        self.erased = True
