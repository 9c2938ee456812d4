"""The SQLite files that index the sources. Each is its owner's alone, and can be deleted."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from strata.system import file_modes

# A reader that finds a writer at work goes on without catching up.
BRIEF_WAIT_SECONDS = 0.05
LONG_WAIT_SECONDS = 60.0
# Long enough for another process to make an empty index.
_MAKING_SECONDS = 0.5
_EMPTYING_SECONDS = 2.0


def connect(path: Path, schema: str, wait: float) -> sqlite3.Connection:
    """Open an index, making it if need be. A new schema gets a new file name."""
    file_modes.make_private_file(path)
    connection = sqlite3.connect(
        path, timeout=max(wait, _MAKING_SECONDS), isolation_level=None, check_same_thread=False
    )
    try:
        connection.execute("PRAGMA synchronous = NORMAL")
        if not connection.execute("PRAGMA user_version").fetchone()[0]:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.executescript(f"BEGIN IMMEDIATE; {schema} PRAGMA user_version = 1; COMMIT;")
        connection.execute(f"PRAGMA busy_timeout = {int(wait * 1000)}")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def is_damage(error: sqlite3.Error) -> bool:
    """False for a database that is only busy, or on a disk that is full or read-only."""
    name = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
    return name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR"))


def delete(path: Path) -> None:
    """Delete an index, or empty it if Windows keeps it for another process. Raises OSError."""
    try:
        for suffix in ("-wal", "-shm", ""):
            path.with_name(path.name + suffix).unlink(missing_ok=True)
    except PermissionError:
        if not _empty(path):
            raise


def _empty(path: Path) -> bool:
    """Overwrite a database with a blank one, and tell whether none of its text is left."""
    try:
        with (
            closing(sqlite3.connect(":memory:")) as blank,
            closing(sqlite3.connect(path, timeout=_EMPTYING_SECONDS)) as connection,
        ):
            blank.backup(connection, progress=_give_up_if_busy)
            is_busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    except sqlite3.Error:
        return False
    return not is_busy


def _give_up_if_busy(status: int, _remaining: int, _total: int) -> None:
    if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):  # a backup would wait for ever
        raise sqlite3.OperationalError("database is locked")


def slots(count: int) -> str:
    """The placeholders for an `IN (...)` list."""
    return ", ".join("?" * count)
