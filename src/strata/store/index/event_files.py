"""Tracking which files hold which events, and which records a change to the files touches."""

import sqlite3
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from strata.model import events
from strata.model.events import Damaged, Event
from strata.model.fold import fold
from strata.store.index.packing import Packer
from strata.store.index.schema import EACH, base_of, column, each
from strata.store.index.soundness import load_event
from strata.store.ledger import ledger_files

_BATCH = 500
# The events of one blob that are no longer held as the index says, each with how it now is.
_RELOCATED = """
SELECT e.n, e.id, record, replacement, held, e.whole,
    sum(DISTINCT f.bit) AS now, max(h.whole AND f.bit) AS now_whole
FROM holds own CROSS JOIN events e ON e.n = own.event
    CROSS JOIN holds h ON h.event = own.event LEFT JOIN files f ON f.blob = h.blob
WHERE own.blob = ? GROUP BY own.event HAVING now IS NOT held OR e.whole > now_whole
"""


class RedactionGone(Exception):
    """A redaction no longer applies, so bodies that the index erased have to be read again."""


def _writer(event: Event) -> int:
    """A number that events share if they come from one session, on one branch.

    Where there is no session, only the deliveries that they name can tell one clone from another.
    """
    author = event.author
    told = event.terms.told
    return _number(
        author.user, author.session, event.branch, bool(told) if author.session else told
    )


@lru_cache(maxsize=1000)
def _number(*values: object) -> int:
    return int(events.digest(values)[:15], 16)


class EventFiles:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._blobs: set[int] = set()
        self._overlapping: set[int] = set()  # those with an event that had been met before
        self._packer = Packer()
        self._dirty: set[str] = set()
        # Records filed after this are found by their numbers, so that a rebuild lists none.
        self._last: int = column(db, "SELECT coalesce(max(n), 0) FROM events")[0]
        self.erased = False
        self.erased_records: list[Event] = []  # as they were before

    def known(self, blob_id: str) -> int | None:
        numbers = column(self._db, "SELECT n FROM blobs WHERE id = ?", blob_id)
        return numbers[0] if numbers else None

    def _add_blob(self, blob_id: str) -> int:
        blob = self._db.execute("INSERT INTO blobs (id) VALUES (?)", (blob_id,)).lastrowid
        assert blob is not None
        self._blobs.add(blob)
        return blob

    def read(self, data: bytes, blob_id: str | None = None) -> int:
        """Take in a file's events, unless the same bytes were seen before."""
        blob_id = blob_id or ledger_files.blob_id(data)
        if blob := self.known(blob_id):
            return blob
        blob = self._add_blob(blob_id)
        lines = ledger_files.lines(data)
        while batch := list(islice(lines, _BATCH)):
            self._hold(blob, [(line, e) for _, line, e in batch if isinstance(e, Event)])
            if damage := [(blob, n, str(e)) for n, _, e in batch if not isinstance(e, Event)]:
                self._db.executemany("INSERT INTO damage VALUES (?, ?, ?)", damage)
        return blob

    def unreadable(self, damage: Damaged) -> int:
        if not (blob := self.known(str(damage))):
            blob = self._add_blob(str(damage))
            self._db.execute("INSERT INTO damage VALUES (?, 0, ?)", (blob, str(damage)))
        return blob

    def _hold(self, blob: int, sound: list[tuple[bytes, Event]]) -> None:
        db = self._db
        [first] = column(db, "SELECT coalesce(max(n), 0) + 1 FROM events")
        added = db.executemany(
            "INSERT OR IGNORE INTO event_rows"
            " (id, target, replacement, type, at, whole, writer, packed)"
            " VALUES (?, nullif(?, x''), nullif(?, ''), ?, ?, ?, ?, ?)",
            [self._row(line, event) for line, event in sound],
        ).rowcount
        if added == len(sound):  # all are new, as in a rebuild
            holds = [(blob, n, int(e.body is not None)) for n, (_, e) in enumerate(sound, first)]
            db.executemany("INSERT INTO holds VALUES (?, ?, ?)", holds)
        else:
            self._overlapping.add(blob)
            for line, event in sound:
                self._hold_again(blob, line, event)
        for event in (event for _, event in sound if event.type == "redact"):
            query = "INSERT OR IGNORE INTO redactions SELECT ?, n FROM events WHERE id = ?"
            db.executemany(query, ((target, event.id) for target in fold.redacts(event)))

    def _row(self, line: bytes, event: Event) -> tuple[object, ...]:
        """sqlite3 binds a str, int or bytearray several times faster than None, a bool or bytes."""
        return (
            event.id,
            bytearray.fromhex(event.ref("target") or ""),
            event.ref("by") or "",
            event.type,
            event.at,
            int(event.body is not None),
            _writer(event),
            self._packed(line, event),
        )

    def _packed(self, line: bytes, event: Event) -> bytes:
        return self._packer.packed(line, event.id, event.at, event.ref("target"))

    def _hold_again(self, blob: int, line: bytes, event: Event) -> None:
        db = self._db
        whole = event.body is not None
        query = "SELECT n, whole FROM events WHERE id = ?"
        number, was_whole = db.execute(query, (event.id,)).fetchone()
        if whole and not was_whole:
            query = "UPDATE event_rows SET whole = 1, packed = ? WHERE n = ?"
            db.execute(query, (self._packed(line, event), number))
            self._dirty.add(event.record)
        db.execute(
            "INSERT INTO holds VALUES (?, ?, ?)"
            " ON CONFLICT DO UPDATE SET whole = max(whole, excluded.whole)",
            (blob, number, whole),
        )

    def stamps(self, place: str, folder: str) -> dict[str, str]:
        query = "SELECT name, stamp FROM files WHERE place = ? AND folder = ?"
        return dict(self._db.execute(query, (place, folder)))

    def put(
        self, place: str, folder: str, name: str, stamp: str, bit: int, blob: int | None
    ) -> None:
        """Note a file. With no `blob`, it is known to be there and has yet to be read."""
        query = "INSERT OR IGNORE INTO files VALUES (?, ?, ?, ?, ?, ?)"
        row = (place, folder, name, stamp, bit, blob)
        if not self._db.execute(query, row).rowcount:  # an earlier version of it is noted
            self.drop(place, folder, name)
            self._db.execute(query, row)
        if blob:
            self._blobs.add(blob)

    def drop(self, *parameters: str) -> None:
        """Forget the files of a place, of a folder in it, or of one name in that folder."""
        where = " AND ".join(("place = ?", "folder = ?", "name = ?")[: len(parameters)])
        if blobs := column(self._db, f"SELECT blob FROM files WHERE {where}", *parameters):
            self._blobs.update(filter(None, blobs))
            self._db.execute(f"DELETE FROM files WHERE {where}", parameters)

    def resolve(self) -> Iterator[str]:
        """Work out where each touched event is now held. Gives the records to fold again, once."""
        db = self._db
        redactions = set(column(db, "SELECT event FROM redactions"))
        targets = set(column(db, "SELECT n FROM redactions CROSS JOIN events ON id = target"))
        placed_at_once = self._placed_at_once()
        for blob in sorted(self._blobs - placed_at_once.keys()):
            self._relocate(blob, redactions, targets)
        db.executemany(
            "UPDATE event_rows SET held = ?2"
            " WHERE n IN (SELECT event FROM holds WHERE blob = ?1) AND NOT held",
            placed_at_once.items(),
        )
        unheld = "NOT EXISTS (SELECT 1 FROM files WHERE files.blob = blobs.n)"
        query = f"SELECT n FROM blobs WHERE n IN {EACH} AND {unheld}"
        if unused := column(db, query, each(self._blobs)):
            for table, key in (("holds", "blob"), ("damage", "blob"), ("blobs", "n")):
                db.execute(f"DELETE FROM {table} WHERE {key} IN {EACH}", (each(unused),))
        if redactions and self._blobs:
            self._honour_redactions()
        return self._touched()

    def _placed_at_once(self) -> dict[int, int]:
        """The blobs whose events need no look one by one, each with where it is held.

        In a first build every record is folded anyway, and nothing has been held before. An event
        that two blobs share is placed with the later one, which is not among these.
        """
        if self._last:
            return {}
        query = "SELECT blob, sum(DISTINCT bit) FROM files WHERE blob NOTNULL GROUP BY blob"
        rows = self._db.execute(query)
        return {blob: held for blob, held in rows if blob not in self._overlapping}

    def _relocate(self, blob: int, redactions: set[int], targets: set[int]) -> None:
        db = self._db
        moves = []
        touched = set[str]()
        filed = set[str]()
        for row in db.execute(_RELOCATED, (blob,)).fetchall():
            number, event_id, record, replacement, was_held, was_whole, held, whole = row
            changed_base = was_held and held and base_of(held) != base_of(was_held)
            if changed_base and (number in redactions or number in targets):
                raise RedactionGone
            if held is None:
                if number in redactions:
                    raise RedactionGone
                db.execute("DELETE FROM event_rows WHERE n = ?", (number,))
            elif was_whole and not whole:
                self._erase(number)
                if number in targets:  # the redaction came with the file that it had erased
                    db.execute("INSERT OR IGNORE INTO erasures VALUES (?)", (event_id,))
            if held != was_held:
                moves.append((held, number))
                touched.update(filter(None, (record, replacement)))
                if held and number > self._last and event_id == record:
                    filed.add(record)
        db.executemany("UPDATE event_rows SET held = ? WHERE n = ?", moves)
        self._dirty |= touched - filed

    def _touched(self) -> Iterator[str]:
        """The records to fold, in order of arrival, which keeps a rebuild's pages close."""
        query = "SELECT n, id FROM events WHERE n > ? AND id = record ORDER BY n LIMIT ?"
        after = self._last
        while rows := self._db.execute(query, (after, _BATCH)).fetchall():
            after = rows[-1][0]
            self._dirty.difference_update(key for _, key in rows)
            yield from (key for _, key in rows)
        yield from self._dirty

    def _honour_redactions(self) -> None:
        for number, event_id, held, redaction_held in self._db.execute(
            "SELECT e.n, e.id, e.held, r.held FROM redactions"
            " CROSS JOIN events e ON e.id = target CROSS JOIN events r ON r.n = event WHERE e.whole"
        ).fetchall():
            # What arrives through git has no say over the private bases.
            if base_of(held) == base_of(redaction_held):
                self._erase(number)
                self._db.execute("INSERT OR IGNORE INTO erasures VALUES (?)", (event_id,))

    def arrived_erased(self) -> list[str]:
        """The redacted events that were already without their bodies when they were met."""
        query = (
            "SELECT target FROM redactions CROSS JOIN events ON id = target"
            " WHERE NOT whole AND max(n, event) > ?"
        )
        return column(self._db, query, self._last)

    def _erase(self, number: int) -> None:
        query = "SELECT record, line FROM events WHERE n = ?"
        record, line = self._db.execute(query, (number,)).fetchone()
        if fold.files_record(event := load_event(line)):
            self.erased_records.append(event)
        bare = self._packed(events.without_body(line), event)
        self._db.execute("UPDATE event_rows SET whole = 0, packed = ? WHERE n = ?", (bare, number))
        self._dirty.add(record)
        self.erased = True
