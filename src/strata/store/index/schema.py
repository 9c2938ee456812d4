"""The index's tables. Nothing here is kept for ever: a change of any kind causes a rebuild."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from strata.model.event_types import URGENT
from strata.model.kinds import WISH_KINDS
from strata.model.values import Base

# Raise this when the same events would give different rows under the same tables.
REVISION = 9

# Where an event is held, as bits.
HERE = 1
CLONE = 2
MERGED = 4
PRIVATE = 8
USER = 16
PINNED = 32
PLACES = {"here": HERE, "clone": CLONE, "private": PRIVATE, "user": USER, "pin": PINNED}
# Whether the event `e` counts here. Most do not while they are only fetched.
SEEN = f"(e.held != {MERGED} OR e.type IN {URGENT})"
# Why the event `e` has no effect, or NULL. Of two reasons, `reverted` comes first.
VOID = "(SELECT min(why) FROM voids v WHERE v.record = e.record AND v.event = e.id)"
# As a query's source: the events `e` of some records. It takes one parameter, made by `each`.
EVENTS_OF = """(SELECT DISTINCT value AS wanted FROM json_each(?))
    CROSS JOIN events e ON e.prefix = substr(wanted, 1, 8) AND e.record = wanted"""
# Whether `e` is an event of the record `r`, in a form that lets either be found from the other.
IS_ITS_EVENT = "r.id = e.record AND e.prefix = substr(r.id, 1, 8)"

_RECORD = "iif(target ISNULL, id, lower(hex(target)))"

TOKENIZER = "porter unicode61 remove_diacritics 2"
SCHEMA = f"""
CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE folders (
    place TEXT, folder TEXT, mtime INTEGER, checksum INTEGER, settled INTEGER,
    PRIMARY KEY (place, folder)) WITHOUT ROWID;
CREATE TABLE tips (place TEXT PRIMARY KEY, tip TEXT) WITHOUT ROWID;
CREATE TABLE files (
    place TEXT, folder TEXT, name TEXT, stamp TEXT, bit INTEGER, blob INTEGER,
    PRIMARY KEY (place, folder, name)) WITHOUT ROWID;
CREATE INDEX files_by_blob ON files (blob, bit);
CREATE TABLE blobs (n INTEGER PRIMARY KEY, id TEXT UNIQUE);
CREATE TABLE damage (blob INTEGER, line INTEGER, cause TEXT);
CREATE TABLE holds (
    blob INTEGER, event INTEGER, whole INTEGER, PRIMARY KEY (blob, event)) WITHOUT ROWID;
CREATE INDEX holds_by_event ON holds (event, whole);

-- Write to `event_rows` and `state_rows`, and read from the views `events` and `states`.
CREATE TABLE event_rows (
    n INTEGER PRIMARY KEY, id TEXT UNIQUE, target BLOB, replacement TEXT, type TEXT, at TEXT,
    held INTEGER DEFAULT 0, whole INTEGER, writer INTEGER, packed BLOB);
CREATE VIEW events AS SELECT n, id, replacement, type, at, held, whole, writer,
    {_RECORD} AS record, substr({_RECORD}, 1, 8) AS prefix,
    unpacked(packed, CAST(id AS BLOB), CAST(at AS BLOB), CAST(lower(hex(target)) AS BLOB)) AS line
    FROM event_rows;
-- An index of whole ids would be four times the size.
CREATE INDEX events_by_record ON event_rows (substr({_RECORD}, 1, 8));
CREATE INDEX events_by_replacement ON event_rows (replacement) WHERE replacement IS NOT NULL;
CREATE INDEX events_elsewhere ON event_rows (type) WHERE held = 4;
CREATE INDEX events_of_clone ON event_rows (held) WHERE held = 2 OR held = 6;
CREATE INDEX events_of_proof ON event_rows (type, at) WHERE type = 'receipt' OR type = 'verdict';
CREATE INDEX events_of_change ON event_rows (at) WHERE type != 'record' AND type != 'admission';
CREATE INDEX events_by_time ON event_rows (at);
CREATE INDEX events_of_others ON event_rows (writer, at) WHERE NOT held & 2;
CREATE TABLE redactions (target TEXT, event INTEGER, PRIMARY KEY (target, event)) WITHOUT ROWID;
CREATE TABLE erasures (event TEXT PRIMARY KEY) WITHOUT ROWID;
-- Events that are held and have no effect. They are marked by id, so the marks outlive a refill.
CREATE TABLE voids (
    record TEXT, event TEXT, why TEXT, PRIMARY KEY (record, event, why)) WITHOUT ROWID;

CREATE TABLE records (
    n INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, name TEXT, kind TEXT, base TEXT,
    scope TEXT, branch TEXT, at TEXT, session TEXT, authority TEXT, standing TEXT, live INTEGER,
    redacted INTEGER, waiting INTEGER, here INTEGER, merged INTEGER,
    said BLOB, origin TEXT, key TEXT, spare INTEGER, human INTEGER,
    trust TEXT, lineage TEXT, model TEXT, assurance TEXT, carried INTEGER, rule INTEGER,
    tied INTEGER);
CREATE INDEX records_by_name ON records (name);
CREATE INDEX records_by_time ON records (at);
CREATE INDEX records_by_sameness ON records (said);
CREATE INDEX records_by_authority ON records (authority) WHERE authority != 'context';
CREATE INDEX records_by_session ON records (session, at) WHERE session IS NOT NULL;
CREATE INDEX records_by_key ON records (key) WHERE key IS NOT NULL;
CREATE INDEX records_astray ON records (branch) WHERE NOT here AND NOT merged;
CREATE INDEX records_of_tasks ON records (at DESC, id, branch) WHERE scope = 'task';
CREATE INDEX records_asking ON records (at DESC, id) WHERE kind = 'open-question';
CREATE INDEX records_judged ON records (kind, lineage, model, assurance, trust)
    WHERE trust != 'asserted' AND trust != 'evidenced';
CREATE INDEX records_ruling ON records (at DESC, id) WHERE authority != 'context' AND rule;
CREATE INDEX records_waiting ON records (at DESC, id) WHERE waiting;
CREATE INDEX records_wishing ON records (at) WHERE kind IN {WISH_KINDS};
CREATE INDEX records_ingested ON records (n) WHERE origin = 'ingest';
CREATE INDEX records_carried ON records (scope) WHERE carried;
-- Counting the records would read a whole index at every search.
CREATE TABLE totals (name TEXT PRIMARY KEY, total INTEGER) WITHOUT ROWID;
CREATE TABLE state_rows (n INTEGER PRIMARY KEY, packed BLOB);
CREATE VIEW states AS SELECT n,
    unpacked(packed, CAST(id AS BLOB), CAST(at AS BLOB), CAST(key AS BLOB)) AS state
    FROM state_rows JOIN records USING (n);
-- What records are looked up by: tags, subjects, sources, files, symbols, paths and links' targets.
CREATE TABLE labels (
    facet TEXT, value TEXT, record INTEGER, PRIMARY KEY (facet, value, record)) WITHOUT ROWID;
CREATE TABLE relabellings (n INTEGER PRIMARY KEY, token INTEGER, labels TEXT);
CREATE VIRTUAL TABLE words USING fts5 (
    head, rest, content = '', tokenize = '{TOKENIZER}');
-- For each row of `words`: how many topics its head has, and how many characters its rest.
CREATE TABLE word_counts (n INTEGER PRIMARY KEY, topics INTEGER, chars INTEGER);
CREATE VIRTUAL TABLE word_places USING fts5vocab (words, instance);
"""
TABLES = (
    "folders",
    "tips",
    "files",
    "blobs",
    "damage",
    "holds",
    "event_rows",
    "redactions",
    "records",
    "state_rows",
    "labels",
    "totals",
    "relabellings",
)

# `x IN {EACH}` takes one parameter, made by `each`, however many values there are.
EACH = "(SELECT value FROM json_each(?))"


def each(values: Iterable[object]) -> str:
    return msgspec.json.encode(list(values)).decode()


def column(db: sqlite3.Connection, query: str, *parameters: object) -> list[Any]:
    return [row[0] for row in db.execute(query, parameters)]


@contextmanager
def indexed_after(db: sqlite3.Connection, table: str) -> Iterator[None]:
    """While an empty table is filled, do without its indexes: one sort beats scattered inserts.

    If this fails, the transaction's rollback brings them back.
    """
    query = (
        "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name = ?"
        f" AND sql NOTNULL AND NOT EXISTS (SELECT 1 FROM {table})"
    )
    indexes = db.execute(query, (table,)).fetchall()
    for name, _ in indexes:
        db.execute(f"DROP INDEX {name}")
    yield
    for _, sql in indexes:
        db.execute(sql)


def base_of(held: int) -> str:
    if held & (HERE | CLONE | MERGED):
        return Base.PROJECT
    if held & PINNED:
        return Base.PINNED
    return Base.USER if held & USER else Base.PRIVATE
