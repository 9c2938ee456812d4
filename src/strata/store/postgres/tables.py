"""A base's tables, and the row that says where its ledger ends: docs/reference/ledger-format.md.

Events are numbered under that row's lock, which is held until they commit. So numbers have no gaps
and commit in order, and a follower that has seen one has seen all before it.
"""

import os
from collections.abc import Mapping

import psycopg
from msgspec import Struct
from msgspec.structs import replace

from strata.model.errors import StrataError
from strata.model.events import digest
from strata.store.postgres.connections import Connection, connection, shown, transaction

VERSION = 1
CHANNEL = "strata"

_SCHEMA = """
CREATE TABLE strata_base (
    one boolean PRIMARY KEY DEFAULT true CHECK (one),
    version integer NOT NULL, id text NOT NULL, settings text NOT NULL,
    last bigint NOT NULL, last_id text NOT NULL);
CREATE TABLE strata_settings (name text PRIMARY KEY, content bytea NOT NULL);
CREATE TABLE strata_events (
    n bigint PRIMARY KEY, id bytea NOT NULL, merged boolean NOT NULL, line bytea NOT NULL,
    UNIQUE (id, merged));
CREATE TABLE strata_requests (
    key text PRIMARY KEY, event text NOT NULL, at timestamptz NOT NULL DEFAULT now());
CREATE INDEX ON strata_requests (at);
CREATE TABLE strata_tokens (hash text PRIMARY KEY, token text NOT NULL);
"""
_CREATING = 0x53747261  # an advisory lock's number


class Database(Struct, frozen=True):
    """A base in PostgreSQL, as it was when it was asked."""

    url: str
    version: int
    id: str
    settings: str  # their digest
    last: int
    last_id: str

    def __repr__(self) -> str:
        return shown(self.url)

    @classmethod
    def at(cls, url: str) -> "Database":
        with connection(url) as db:
            return cls.through(db, url)

    @classmethod
    def through(cls, db: Connection, url: str, *, lock: bool = False) -> "Database":
        query = "SELECT version, id, settings, last, last_id FROM strata_base"
        try:
            row = db.execute(f"{query} FOR UPDATE" if lock else query).fetchone()
        except psycopg.errors.UndefinedTable:
            row = None
        if row is None:
            raise StrataError(
                "no_base", f"{shown(url)} holds no base. Run `strata init --database-url URL`."
            )
        if row[0] != VERSION:
            raise StrataError(
                "unknown_version",
                f"The tables in {shown(url)} have version {row[0]}, and this Strata reads version "
                f"{VERSION}. Upgrade Strata.",
            )
        return cls(url, *row)

    def after(self, count: int, last_id: str) -> "Database":
        return replace(self, last=self.last + count, last_id=last_id)

    def add_settings(self, added: Mapping[str, bytes]) -> None:
        with transaction(self.url) as db:
            self.through(db, self.url, lock=True)
            _put_settings(db, _settings(db)[1] | dict(added))

    def replace_settings(self, new: Mapping[str, bytes]) -> dict[str, bytes]:
        """Replace all the settings, and return the old ones."""
        with transaction(self.url) as db:
            self.through(db, self.url, lock=True)
            old = _settings(db)[1]
            _put_settings(db, new)
        return old

    def read_settings(self) -> tuple[str, dict[str, bytes]]:
        """Their digest, and each by its name in .strata/, as they now are."""
        with connection(self.url) as db:
            return _settings(db)


def create(url: str, settings: Mapping[str, bytes]) -> bool:
    """Create the tables. False if they exist. Servers that start together may all ask."""
    with transaction(url) as db:
        db.execute("SELECT pg_advisory_xact_lock(%s)", (_CREATING,))
        known = "SELECT 1 FROM pg_tables WHERE tablename = 'strata_base' AND schemaname = ANY(%s)"
        [(schemas,)] = db.execute("SELECT current_schemas(false)")
        if db.execute(known, (schemas,)).fetchone():
            return False
        db.execute(_SCHEMA)
        row = (VERSION, os.urandom(16).hex())
        db.execute("INSERT INTO strata_base VALUES (true, %s, %s, '', 0, '')", row)
        _put_settings(db, settings)
        return True


def _put_settings(db: Connection, settings: Mapping[str, bytes]) -> None:
    named = digest({name: content.hex() for name, content in settings.items()})
    db.execute("UPDATE strata_base SET settings = %s", (named,))
    db.execute("DELETE FROM strata_settings")
    db.cursor().executemany("INSERT INTO strata_settings VALUES (%s, %s)", settings.items())
    db.execute(f"NOTIFY {CHANNEL}")


def _settings(db: Connection) -> tuple[str, dict[str, bytes]]:
    rows = db.execute("SELECT settings, name, content FROM strata_base, strata_settings").fetchall()
    return rows[0][0] if rows else "", {name: content for _, name, content in rows}
