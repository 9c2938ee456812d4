"""The index: a disposable SQLite file that holds the fold of every event this checkout sees."""

import os
import sqlite3
import unicodedata
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from strata.model.events import Event
from strata.model.records import Record, StoredEvent
from strata.model.values import Base
from strata.project.checkout import Checkout
from strata.store.index import label_log, packing, soundness, word_index
from strata.store.index.kept_open import KeptOpen
from strata.store.index.scan import Scan
from strata.store.index.schema import (
    EVENTS_OF,
    MERGED,
    PINNED,
    REVISION,
    SCHEMA,
    TABLES,
    column,
    each,
    indexed_after,
)
from strata.store.index.soundness import load_event, load_record
from strata.store.index.voids import Voids
from strata.system import file_modes, files
from strata.version import __version__

if TYPE_CHECKING:
    from strata.store.index.event_files import EventFiles
    from strata.store.index.postings import Postings

# What reading a scrambled index raises.
CORRUPTION = (sqlite3.DatabaseError, msgspec.DecodeError)
_NAME = "index.sqlite"
# Touching new memory costs more than reading a page again, so a read keeps only 1 MB of pages.
_FOR_READING = "PRAGMA cache_size = -1000; PRAGMA temp_store = MEMORY"
_WRITING = 64_000  # kilobytes


def connect(path: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(
        path, isolation_level=None, timeout=120, check_same_thread=False, cached_statements=512
    )
    try:
        db.create_function("unpacked", 4, packing.Packer().unpacked, deterministic=True)
        db.executescript(
            "PRAGMA page_size = 8192; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
            + _FOR_READING
        )
    except (sqlite3.Error, UnicodeDecodeError):  # its message may quote a scrambled schema
        db.close()
        raise
    return db


def _stamp(path: Path) -> str:
    layout = zlib.crc32(SCHEMA.encode() + packing.DICTIONARY)
    # Unicode decides how text becomes words, and removing a record's words must give the same.
    versions = f"{__version__} {REVISION} {layout} {unicodedata.unidata_version}"
    # The inode keeps us from believing an index that was copied in, or that came through git.
    return f"{versions} {path.stat().st_ino}"


def _open_sound(path: Path) -> sqlite3.Connection | None:
    if path.is_symlink() or not path.is_file():
        return None
    with suppress(sqlite3.DatabaseError, OSError, UnicodeDecodeError), ExitStack() as stack:
        db = stack.enter_context(closing(connect(path)))
        if column(db, "SELECT value FROM meta WHERE key = 'stamp'") == [_stamp(path)]:
            soundness.check_watched_rows(db)
            stack.pop_all()
            return db
    return None


class _UnlessFull:
    """Suppresses SQLite's failure to write for want of space."""

    def __enter__(self) -> None: ...

    def __exit__(self, _type: object, error: object, _traceback: object) -> bool:
        return getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")


class Index:
    # Is given the records that a redaction has just reached, while their text is still known.
    before_erasing: Callable[[list[Record]], None] | None = None

    def __init__(
        self,
        checkout: Checkout,
        default_branch: str | None,
        *,
        anew: bool,
        kept: KeptOpen | None = None,
    ) -> None:
        """Open the index. With `anew`, whatever is on disk is thrown away."""
        self._checkout = checkout
        self._kept = kept
        # Whose files have been looked at for changes in place. Reads that share this share that.
        self.checked_records: set[str] = set()
        self._path: Path | None = checkout.cache / _NAME
        self._lock = checkout.cache / "lock"
        git = checkout.repository
        self.tips = git.default_refs(default_branch) if git else {}
        self.voids = Voids(checkout, signing=None)
        try:
            self.db = self._open(checkout.cache / _NAME, anew)
        except (OSError, sqlite3.OperationalError):
            # A checkout that cannot be written, or a full disk, can still be read.
            self._path = None
            self.db = connect(":memory:")
            if anew or not self._seed(self.db, [checkout, *checkout.siblings]):
                self.db.executescript(SCHEMA)

    def _open(self, path: Path, anew: bool) -> sqlite3.Connection:
        file_modes.make_private_folder(path.parent)
        if not os.access(path.parent, os.W_OK):
            raise PermissionError
        if not (ignore := path.parent / ".gitignore").exists():
            files.write_atomically(ignore, b"*\n", durable=False)
        if self._kept and anew:
            self._kept.close()
        if self._kept and (db := self._kept.resume(path)):
            return db
        if not anew and (db := _open_sound(path)):
            if self._kept:
                self._kept.hold(path, db, _stamp)
            return db
        with self.lock():
            if not anew and (db := _open_sound(path)):
                return db
            for suffix in ("", "-wal", "-shm", "-journal"):
                files.remove(Path(f"{path}{suffix}"))
            file_modes.make_private_file(path)
            db = connect(path)
            if anew or not self._seed(db, self._checkout.siblings):
                db.executescript(f"BEGIN; {SCHEMA} COMMIT;")
            db.execute("INSERT OR REPLACE INTO meta VALUES ('made', random())")  # for `postings`
            db.execute("INSERT OR REPLACE INTO meta VALUES ('stamp', ?)", (_stamp(path),))
            return db

    @staticmethod
    def _seed(db: sqlite3.Connection, checkouts: list[Checkout]) -> bool:
        """Start from another index of this clone, which differs from ours in a few files."""
        for checkout in checkouts:
            if source := _open_sound(checkout.cache / _NAME):
                with closing(source), suppress(sqlite3.DatabaseError):
                    source.backup(db)
                    db.execute("UPDATE folders SET mtime = NULL WHERE place = 'here'")
                    return True
        return False

    def close(self) -> None:
        if self._kept:
            self._kept.rest(self.db)
        else:
            self.db.close()

    def detach(self) -> sqlite3.Connection:
        """Go on with a copy in memory, which may be changed freely."""
        with closing(self.db) as kept:
            self.db = connect(":memory:")
            self._path = None
            kept.backup(self.db)
        return self.db

    def postings(self) -> "Postings | None":
        """The keyword index in memory, if this process lives long enough to keep it."""
        return self._kept.postings.of(self.db) if self._kept and self._path else None

    def lock(self) -> AbstractContextManager[None]:
        return files.locked(self._lock) if self._path else nullcontext()

    def refresh(self, written: Collection[Path] = ()) -> None:
        """Take in what changed in the ledger's files. On a full disk, do that in memory."""
        with _UnlessFull():
            self._refresh(written)
            return
        self.detach()
        self._refresh(written)

    def _refresh(self, written: Collection[Path]) -> None:
        def scan() -> Scan:
            return Scan(self.db, self._checkout, self.tips, edits=opening)

        opening = not files.is_held(self._lock)
        first = scan()
        if not first and not self.voids.are_stale(self.db):
            return

        from strata.store.index.event_files import RedactionGone

        def apply(event_files: "EventFiles") -> None:
            current = scan() if first.overtaken else first
            current.apply(event_files, written)

        try:
            self.take_in(apply)
        except RedactionGone:
            self.take_in(lambda event_files: scan().apply(event_files, ()), anew=True)

    def take_in(self, change: Callable[["EventFiles"], None], *, anew: bool = False) -> None:
        """Change what is held and fold what that touches, all at once. `anew` starts from none."""
        # Most calls find nothing new, and so never need the fold.
        from strata.store.index.event_files import EventFiles
        from strata.store.index.refold import refold

        db = self.db
        with self.lock(), self._large_cache():
            db.execute("BEGIN IMMEDIATE")
            with db:
                had_words = word_index.has_held_any(db)
                if anew:
                    for table in TABLES:
                        db.execute(f"DELETE FROM {table}")
                    word_index.clear(db)
                else:  # or the damage would be given a fresh checksum below
                    soundness.check_watched_rows(db)
                was_empty = not column(db, "SELECT 1 FROM events LIMIT 1")
                with indexed_after(db, "event_rows"):
                    event_files = EventFiles(db)
                    change(event_files)
                    touched = event_files.resolve()
                if event_files.erased and self.before_erasing:
                    self._announce_erasure(self.before_erasing, event_files.erased_records)
                # An earlier index may have given out their text.
                if bare := event_files.arrived_erased():
                    owed = set(bare) - files.read_ids(self._checkout.own("erased")[0])
                    db.executemany("INSERT OR IGNORE INTO erasures VALUES (?)", zip(owed))
                to_fold = self.voids.update(db, self.tips, touched)
                refold(db, to_fold, just_read=was_empty)
                soundness.note_watched_rows(db)
                if event_files.erased:
                    label_log.clear(db)
                if event_files.erased and had_words:
                    word_index.make_again(db)
            # Not before the first build, all of which would be written to the log and then again.
            db.execute("PRAGMA journal_mode = WAL")
            if event_files.erased:
                db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _announce_erasure(
        self, before_erasing: Callable[[list[Record]], None], erased: list[Event]
    ) -> None:
        from strata.model.fold.fold import fold

        query = (
            "SELECT state FROM erasures CROSS JOIN records r ON r.id = event"
            " CROSS JOIN states USING (n) WHERE NOT redacted"
        )
        # A new index has no states yet, but has just read the events with their text.
        known = fold(
            StoredEvent(event, Base.PROJECT, here=True, clone=True, merged=False)
            for event in erased
        )
        known |= {record.id: record for record in map(load_record, column(self.db, query))}
        if records := list(known.values()):
            with suppress(OSError):  # a read must go on in a read-only clone
                before_erasing(records)

    @contextmanager
    def _large_cache(self) -> Iterator[None]:
        """A large cache, and temporary files for a sort that outgrows it."""
        spill = "FILE" if self._path else "MEMORY"
        self.db.executescript(f"PRAGMA cache_size = -{_WRITING}; PRAGMA temp_store = {spill}")
        try:
            yield
        finally:
            self.db.executescript(_FOR_READING)

    def get(self, key: str) -> Any:
        values = column(self.db, "SELECT value FROM meta WHERE key = ?", key)
        return values[0] if values else None

    def recall(self, key: str) -> bytes | None:
        """What `remembered` last kept, after its stamp. None if that is damaged."""
        return soundness.checked(self.get(key))

    def put(self, key: str, value: object) -> None:
        with self.lock(), _UnlessFull():
            self.db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))

    def remembered(self, key: str, stamp: bytes, make: Callable[[], bytes]) -> bytes:
        """What `make` gives, which is kept until the stamp changes."""
        if (kept := self.recall(key)) and kept.startswith(stamp):
            return bytes(kept[len(stamp) :])
        made = make()
        with suppress(OSError, sqlite3.OperationalError):
            self.put(key, soundness.with_checksum(stamp + made))
        return made

    def damage(self) -> list[tuple[Path, int, str]]:
        """Each line that is being skipped. Line 0 stands for a whole file."""
        ledgers = self._checkout.ledgers
        rows = self.db.execute(
            "SELECT place, folder, name, line, cause FROM damage CROSS JOIN files USING (blob)"
        )
        return sorted(
            (ledgers[place] / folder / name, line, cause)
            for place, folder, name, line, cause in rows
            if place in ledgers
        )

    def files_holding(self, event_id: str) -> list[tuple[str, Path]]:
        """The places and files on disk that hold this event with its body."""
        ledgers = self._checkout.ledgers
        rows = self.db.execute(
            "SELECT place, folder, name FROM events e JOIN holds h ON h.event = e.n"
            " JOIN files USING (blob) WHERE e.id = ? AND h.whole",
            (event_id,),
        )
        return [
            (place, ledgers[place] / day / name) for place, day, name in rows if place in ledgers
        ]

    def has(self, event_id: str) -> bool:
        return bool(column(self.db, "SELECT 1 FROM events WHERE id = ?", event_id))

    def pinned_root(self, event_id: str) -> Path | None:
        places = (place for place, _ in self.files_holding(event_id) if place.startswith("pin "))
        return min((Path(place.removeprefix("pin ")) for place in places), default=None)

    def lines_of(self, record_id: str) -> list[bytes]:
        query = f"SELECT line FROM {EVENTS_OF} ORDER BY at, n"
        lines = column(self.db, query, each([record_id]))
        for line in lines:
            load_event(line)
        return lines

    def bodiless(self) -> set[str]:
        """The events that some file of this checkout holds without their bodies."""
        query = (
            "SELECT e.id FROM holds h CROSS JOIN files USING (blob) JOIN events e ON e.n = h.event"
            " WHERE NOT h.whole AND place != 'clone' AND NOT bit & ?"
        )
        return set(column(self.db, query, MERGED | PINNED))

    def redacted(self) -> set[str]:
        return set(column(self.db, "SELECT target FROM redactions"))

    def erased(self) -> set[str]:
        """The events whose redactions are in effect."""
        query = "SELECT id FROM redactions CROSS JOIN events ON id = target WHERE NOT whole"
        return set(column(self.db, query))

    def events_of_type(self, type_: str) -> list[Event]:
        lines = column(self.db, "SELECT line FROM events WHERE type = ?", type_)
        return list(map(load_event, lines))

    def unerased(self) -> list[str]:
        """Redacted events whose bodies the rest of the clone's own data may still hold."""
        return column(self.db, "SELECT event FROM erasures")

    def mark_erased(self, event_ids: list[str]) -> None:
        with self.lock(), _UnlessFull():
            self.db.executemany("DELETE FROM erasures WHERE event = ?", zip(event_ids))
        with suppress(OSError):  # so that a rebuild does not do it all again
            files.add_ids(self._checkout.own("erased")[0], event_ids)
