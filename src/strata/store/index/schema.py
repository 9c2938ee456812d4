"""The index's tables. Nothing here is kept for ever: a change of any kind causes a rebuild."""

import sqlite3
from collections.abc import Iterable
from typing import Any

import msgspec

from strata.model.event_types import URGENT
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

CREATE TABLE events (
    n INTEGER PRIMARY KEY, id TEXT UNIQUE, record TEXT, replacement TEXT, type TEXT, at TEXT,
    held INTEGER DEFAULT 0, whole INTEGER, writer INTEGER, line BLOB);
CREATE INDEX events_by_record ON events (record);
CREATE INDEX events_by_replacement ON events (replacement) WHERE replacement IS NOT NULL;
CREATE INDEX events_elsewhere ON events (type) WHERE held = 4;
CREATE INDEX events_of_clone ON events (held) WHERE held = 2 OR held = 6;
CREATE INDEX events_of_proof ON events (type, at) WHERE type = 'receipt' OR type = 'verdict';
CREATE INDEX events_of_change ON events (at) WHERE type != 'record' AND type != 'admission';
CREATE INDEX events_by_time ON events (at);
CREATE INDEX events_of_others ON events (writer, at) WHERE NOT held & 2;
CREATE TABLE redactions (target TEXT, event INTEGER, PRIMARY KEY (target, event)) WITHOUT ROWID;
CREATE TABLE erasures (event TEXT PRIMARY KEY) WITHOUT ROWID;
-- Events that are held and have no effect. They are marked by id, so the marks outlive a refill.
CREATE TABLE voids (
    record TEXT, event TEXT, why TEXT, PRIMARY KEY (record, event, why)) WITHOUT ROWID;

CREATE TABLE records (
    n INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, name TEXT, kind TEXT, base TEXT,
    scope TEXT, branch TEXT, at TEXT, session TEXT, authority TEXT, standing TEXT, live INTEGER,
    redacted INTEGER, waiting INTEGER, here INTEGER, merged INTEGER,
    sameness TEXT, origin TEXT, key TEXT, spare INTEGER, human INTEGER,
    trust TEXT, lineage TEXT, model TEXT, assurance TEXT, carried INTEGER, rule INTEGER);
CREATE INDEX records_by_name ON records (name);
CREATE INDEX records_by_time ON records (at DESC, id);
CREATE INDEX records_by_sameness ON records (sameness);
CREATE INDEX records_by_authority ON records (authority) WHERE authority != 'context';
CREATE INDEX records_by_session ON records (session, at DESC, id) WHERE session IS NOT NULL;
CREATE INDEX records_by_key ON records (key) WHERE key IS NOT NULL;
CREATE INDEX records_astray ON records (branch) WHERE NOT here AND NOT merged;
CREATE INDEX records_of_tasks ON records (at DESC, id, branch) WHERE scope = 'task';
CREATE INDEX records_asking ON records (at DESC, id) WHERE kind = 'open-question';
CREATE INDEX records_judged ON records (kind, lineage, model, assurance, trust)
    WHERE trust != 'asserted' AND trust != 'evidenced';
CREATE INDEX records_ruling ON records (at DESC, id) WHERE authority != 'context' AND rule;
CREATE INDEX records_waiting ON records (at DESC, id) WHERE waiting;
CREATE INDEX records_ingested ON records (n) WHERE origin = 'ingest';
CREATE INDEX records_carried ON records (scope) WHERE carried;
-- Counting the records would read a whole index at every search.
CREATE TABLE totals (name TEXT PRIMARY KEY, total INTEGER) WITHOUT ROWID;
CREATE TABLE states (n INTEGER PRIMARY KEY, state BLOB);
-- What records are looked up by: tags, subjects, sources, files, symbols, paths and links' targets.
CREATE TABLE labels (
    facet TEXT, value TEXT, record INTEGER, PRIMARY KEY (facet, value, record)) WITHOUT ROWID;
CREATE INDEX files_of_records ON labels (record) WHERE facet = 'file';
CREATE TABLE relabellings (n INTEGER PRIMARY KEY, token INTEGER, labels TEXT);
CREATE VIRTUAL TABLE words USING fts5 (
    head, rest, tokenize = '{TOKENIZER}');
CREATE VIRTUAL TABLE word_places USING fts5vocab (words, instance);
"""
TABLES = (
    "folders",
    "tips",
    "files",
    "blobs",
    "damage",
    "holds",
    "events",
    "redactions",
    "records",
    "states",
    "labels",
    "words",
    "totals",
    "relabellings",
)

# `x IN {EACH}` takes one parameter, made by `each`, however many values there are.
EACH = "(SELECT value FROM json_each(?))"


def each(values: Iterable[object]) -> str:
    return msgspec.json.encode(list(values)).decode()


def column(db: sqlite3.Connection, query: str, *parameters: object) -> list[Any]:
    return [row[0] for row in db.execute(query, parameters)]


def base_of(held: int) -> str:
    if held & (HERE | CLONE | MERGED):
        return Base.PROJECT
    if held & PINNED:
        return Base.PINNED
    return Base.USER if held & USER else Base.PRIVATE
