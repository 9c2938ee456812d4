"""Noticing damage inside the index, since SQLite keeps no checksums.

A record's state and an event's line are checked when they are read. Damage to a column that
chooses records could instead keep a row from being read at all, so the rows that matter most, the
rules and the newest records, are checked whenever the index is opened or changed.
"""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import msgspec

from strata.model import events
from strata.model.events import Damaged, Event
from strata.model.records import Record, StoredEvent
from strata.model.values import Base
from strata.store.index.schema import CLONE, HERE, MERGED, base_of, column

_decode_record = msgspec.json.Decoder(Record).decode
_CHECKSUM_BYTES = 8
# A state stays JSON, since queries look into it. Its checksum is its first member.
_STATE_HEAD = b'{"crc":"%s",'
_STATE_HEAD_BYTES = len(_STATE_HEAD % bytes(_CHECKSUM_BYTES))

_WATCHED_KEY = "watched rows"
_IS_RULE = "authority != 'context' AND rule"
_CHOOSING = """json_array(
    r.n, r.id, r.name, r.kind, r.base, r.scope, r.branch, r.at, r.authority, r.standing, r.trust,
    r.origin, r.live, r.spare, r.redacted, r.waiting, r.here, r.merged, r.human, r.carried, r.rule,
    r.tied
)"""
_WATCHED = (
    f"SELECT {_CHOOSING} AS text FROM records r INDEXED BY records_ruling WHERE {_IS_RULE}",
    f"SELECT {_CHOOSING} AS text FROM records r ORDER BY n DESC LIMIT 200",
    "SELECT authority || n AS text FROM records INDEXED BY records_by_authority"
    " WHERE authority != 'context' LIMIT 2000",
    "SELECT value || record AS text FROM labels WHERE facet = 'paths' LIMIT 500",
    "SELECT value || record AS text FROM labels WHERE facet = 'file' LIMIT 500",
)
# Whether the record `r`, which a search found by its number, is also found by its id, and counted.
IS_FINDABLE = (
    "r.n IN (SELECT n FROM records WHERE id = r.id)"
    " AND (SELECT typeof(total) = 'integer' AND total > 0 FROM totals WHERE name = 'records')"
)


class IndexDamaged(sqlite3.DatabaseError):
    """The index does not hold what was written to it. Whoever catches this builds a new one."""

    def __init__(self) -> None:
        super().__init__("the index is damaged")


def _checksum(data: bytes) -> bytes:
    return b"%08x" % zlib.crc32(data)


def with_checksum(data: bytes) -> bytes:
    return _checksum(data) + data


def checked(kept: object) -> bytes | None:
    """What `with_checksum` was given, or None if it has changed since."""
    if not isinstance(kept, bytes):
        return None
    data = kept[_CHECKSUM_BYTES:]
    return data if kept[:_CHECKSUM_BYTES] == _checksum(data) else None


def dump_record(record: Record) -> bytes:
    members = msgspec.json.encode(record)[1:]
    return _STATE_HEAD % _checksum(members) + members


def load_record(state: object) -> Record:
    if not isinstance(state, bytes):
        raise IndexDamaged
    if state[:_STATE_HEAD_BYTES] != _STATE_HEAD % _checksum(state[_STATE_HEAD_BYTES:]):
        raise IndexDamaged
    return _decode_record(state)


def load_event(line: object) -> Event:
    """The event on a line of the index, which must still match its hashes."""
    if not isinstance(line, bytes):
        raise IndexDamaged
    try:
        return events.parse(line)
    except Damaged:
        raise IndexDamaged from None


@cache
def _location(held: int) -> tuple[str, bool, bool, bool]:
    """What the bits say: the base, and whether it is here, of this clone, and merged."""
    base = base_of(held)
    here = bool(held & HERE) or base != Base.PROJECT
    # A pinned base is read as it stands, like a default branch.
    merged = bool(held & MERGED) or base == Base.PINNED
    return base, here, bool(held & CLONE), merged


def stored_event(
    line: bytes, held: int, void: str | None = None, *, just_read: bool = False
) -> StoredEvent:
    """An index row as an event. Its hashes are checked, unless it was `just_read` from a file."""
    event = events.load(line) if just_read else load_event(line)
    base, here, clone, merged = _location(held)
    return StoredEvent(event, base, here, clone, merged, void)


def sound_rows(rows: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
    """The rows without their first column, in which the query says whether each is sound."""
    for row in rows:
        if not row[0]:
            raise IndexDamaged
        yield row[1:]


def _watched_rows(db: sqlite3.Connection) -> bytes:
    texts = (
        column(db, f"SELECT CAST(group_concat(text) AS BLOB) FROM ({query})")[0] or b""
        for query in _WATCHED
    )
    return _checksum(b"\n".join(texts))


def note_watched_rows(db: sqlite3.Connection) -> None:
    """Call it in the transaction that changed the records."""
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (_WATCHED_KEY, _watched_rows(db)))


def check_watched_rows(db: sqlite3.Connection) -> None:
    db.execute("SAVEPOINT checking")  # so that all the queries see one state
    try:
        noted = column(db, "SELECT value FROM meta WHERE key = ?", _WATCHED_KEY)
        is_new = not noted and not column(db, "SELECT 1 FROM records LIMIT 1")
        if not is_new and noted != [_watched_rows(db)]:
            raise IndexDamaged
    finally:
        db.execute("RELEASE checking")


def check_structure(db: sqlite3.Connection) -> None:
    """Compare every table with its indexes. This reads the whole file."""
    if column(db, "PRAGMA integrity_check(1)") != ["ok"]:
        raise IndexDamaged
