"""Keeping an index's connection open from one operation to the next.

It is used again only if it would read what a new one would: the same files, and their latest state.
"""

import os
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from strata.store.index import soundness
from strata.store.index.schema import column

if TYPE_CHECKING:
    from strata.store.index.postings import Postings

_FOR_READING_AGAIN = "PRAGMA cache_size = -8000"  # kilobytes


def _state_of(path: Path) -> tuple[int, ...] | None:
    """What changes if the file is written, or if it or its logs are removed or replaced."""
    try:
        file = os.lstat(path)
        logs = (os.lstat(f"{path}{suffix}").st_ino for suffix in ("-wal", "-shm"))
        return (file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns, *logs)
    except OSError:
        return None


def _inode_of(path: Path) -> int | None:
    with suppress(OSError):
        return os.lstat(path).st_ino
    return None


def _is_at_rest(db: sqlite3.Connection) -> bool:
    """End whatever an operation left unfinished, and tell whether the connection may stay open."""
    if os.name == "nt":  # it lets nobody delete an open file, as a rebuild or `git clean` must
        return False
    try:
        # A query that was left half read would keep showing the index as it was then.
        # An interruption lasts while there is one, so the next statement fails.
        db.interrupt()
        db.execute(_FOR_READING_AGAIN)
    except sqlite3.Error:
        return False
    return not db.in_transaction


class KeptSources:
    """Holds connections to the sources' indexes while no operation is using them."""

    def __init__(self) -> None:
        self._idle: dict[Path, sqlite3.Connection] = {}
        self._states: dict[Path, tuple[int, ...] | None] = {}  # as each was when it was opened

    def take(self, path: Path, connect: Callable[[], sqlite3.Connection]) -> sqlite3.Connection:
        """The connection that is held, or a new one if the index's files have changed."""
        if db := self._idle.pop(path, None):
            if (state := _state_of(path)) and state == self._states[path]:
                return db
            db.close()
        before = _inode_of(path)
        db = connect()
        state = _state_of(path)
        # Another process may have replaced the file meanwhile.
        self._states[path] = state if state and state[0] == before else None
        return db

    def rest(self, path: Path, db: sqlite3.Connection) -> None:
        if _is_at_rest(db):
            self._idle[path] = db
        else:
            db.close()

    def close(self) -> None:
        while self._idle:
            self._idle.popitem()[1].close()


class KeptPostings:
    """Holds one index's postings, for all the connections to it."""

    def __init__(self) -> None:
        self._latest: Postings | None = None

    def of(self, db: sqlite3.Connection) -> "Postings":
        from strata.store.index.postings import Postings

        self._latest = postings = Postings.current(db, self._latest)
        return postings


class KeptOpen:
    """Holds at most one connection, for one thread at a time."""

    def __init__(self, postings: KeptPostings) -> None:
        self.postings = postings
        self.sources = KeptSources()
        self._db: sqlite3.Connection | None = None
        self._path = Path()
        self._state: tuple[int, ...] | None = None
        self._checked = 0  # SQLite's count of others' commits, when the rows were last checked

    def hold(self, path: Path, db: sqlite3.Connection, stamp_of: Callable[[Path], str]) -> None:
        """Take a connection that has just been opened and checked."""
        self._db = db
        self._path = path
        self._state = _state_of(path)
        [self._checked] = column(db, "PRAGMA data_version")
        # Another process may have replaced the file since it was opened.
        if column(db, "SELECT value FROM meta WHERE key = 'stamp'") != [stamp_of(path)]:
            self._state = None

    @property
    def is_current(self) -> bool:
        """Whether the files on disk are still those that the connection has."""
        return self._state is not None and self._state == _state_of(self._path)

    def resume(self, path: Path) -> sqlite3.Connection | None:
        """The connection, if it is to this index and that is sound. Otherwise it is closed."""
        if self._db and path == self._path and self.is_current:
            with suppress(sqlite3.DatabaseError):
                [version] = column(self._db, "PRAGMA data_version")
                if version != self._checked:
                    soundness.check_watched_rows(self._db)
                    self._checked = version
                return self._db
        self.close()
        return None

    def rest(self, db: sqlite3.Connection) -> None:
        """End an operation's use of `db`, and close it unless it can be used again."""
        if db is self._db and self._state and _is_at_rest(db):
            return
        db.close()
        self.close()

    def close(self) -> None:
        self.sources.close()
        if self._db:
            self._db.close()
        self._db = None
        self._state = None
