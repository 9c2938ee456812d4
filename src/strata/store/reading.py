"""Reading records. Every query here passes the one visibility filter: base, scope and role."""

import re
import sqlite3
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

from strata.model import globs
from strata.model.errors import StrataError, suggest
from strata.model.events import short
from strata.model.records import Held, Record
from strata.model.visibility import ROLES, Reader
from strata.store.refold import held_event, load_record
from strata.store.schema import EACH, MERGED, column, each
from strata.store.store import Store


class Where(Struct, frozen=True):
    """A condition on the table `records`, which is called `r`."""

    sql: str = "1"
    parameters: tuple[object, ...] = ()

    def __and__(self, other: "Where") -> "Where":
        return Where(f"({self.sql}) AND ({other.sql})", self.parameters + other.parameters)

    def __or__(self, other: "Where") -> "Where":
        return Where(f"({self.sql}) OR ({other.sql})", self.parameters + other.parameters)

    def __invert__(self) -> "Where":
        return Where(f"NOT ({self.sql})", self.parameters)


def equal(name: str, value: object) -> Where:
    if value is None:
        return Where(f"r.{name} IS NULL")
    # `IS` alone could not use a partial index, and `=` alone is not false for NULL.
    return Where(f"r.{name} = ? AND r.{name} IS NOT NULL", (value,))


def among(name: str, values: Iterable[object]) -> Where:
    return Where(f"r.{name} IN {EACH}", (each(values),))


def labelled(facets: Iterable[str], values: Iterable[str]) -> Where:
    query = f"r.n IN (SELECT record FROM labels WHERE facet IN {EACH} AND value IN {EACH})"
    return Where(query, (each(facets), each(values)))


def having(*facets: str) -> Where:
    return Where(f"r.n IN (SELECT record FROM labels WHERE facet IN {EACH})", (each(facets),))


def pinned_at(root: Path) -> Where:
    held = "SELECT e.id FROM files JOIN holds USING (blob) JOIN events e ON e.n = holds.event"
    return Where(f"r.id IN ({held} WHERE place = ?)", (f"pin {root}",))


def worded(match: str) -> Where:
    return Where("r.n IN (SELECT rowid FROM words WHERE words MATCH ?)", (match,))


def containing(text: str) -> Where:
    """A scan of every title, for text that has no words in it."""
    title = "json_extract(CAST(state AS TEXT), '$.content.title')"
    return Where(f"EXISTS (SELECT 1 FROM states WHERE n = r.n AND instr({title}, ?))", (text,))


def replaced_by(record_id: str) -> Where:
    """Records that some event, in effect or not, supersedes with this one."""
    return Where("r.id IN (SELECT record FROM events WHERE replacement = ?)", (record_id,))


def twins_of(record: Record) -> Where:
    """Other live records that were taken from the same source."""
    same = equal("key", record.key) & equal("scope", record.scope) & equal("base", record.base)
    return same & Where("r.live") & ~equal("id", record.id)


def after(number: int) -> Where:
    return Where("r.n > ?", (number,))


ALL = Where()
LIVE = Where("r.live AND NOT r.spare")
PASSAGES = equal("origin", "ingest") & ~equal("kind", "decision")
SPARE = Where("r.spare")
WAITING = Where("r.waiting")
REDACTED = Where("r.redacted")
# The next three are spelt as the partial indexes are, so that SQLite uses those.
RULES = Where("r.authority != 'context' AND r.authority != 'declined'")
TASKS = Where("r.scope = 'task'")
QUESTIONS = Where("r.kind = 'open-question'")
_ASTRAY = Where("NOT r.here AND NOT r.merged")
NEWEST, OLDEST = "r.at DESC, r.id", "r.at, r.id"


class Reading:
    def __init__(self, store: Store, reader: Reader) -> None:
        self._store, self.reader = store, reader

    @property
    def _db(self) -> sqlite3.Connection:
        return self._store.index.db

    @property
    def _own_branch(self) -> Where:
        git, branch = self._store.checkout.repository, self.reader.branch
        return (
            among("branch", git.names) if git and git.branch == branch else equal("branch", branch)
        )

    def _on_gone_branch(self, where: Where) -> Where:
        git = self._store.checkout.repository
        branches = column(self._db, f"SELECT DISTINCT branch FROM records r WHERE {where.sql}")
        gone = [branch for branch in branches if branch and not (git and git.has_branch(branch))]
        return where & Where("r.branch IS NOT NULL") & among("branch", gone)

    @cached_property
    def _visible(self) -> Where:
        reader, role = self.reader, ROLES[self.reader.role]
        where = ALL
        if reader.scopes is not None:
            reached = self._own_branch | Where("r.here OR r.merged")
            # The plus keeps SQLite from starting with these, which match nearly every record.
            scopes = Where(f"+r.scope IN {EACH}", (each(reader.scopes),))
            where = scopes | (TASKS & reached) | self._on_gone_branch(TASKS)
        binds = Where("+r.authority = 'directive'")
        if role.only:
            where &= binds | among("kind", role.only)
        if role.isolated_from:
            where &= binds | equal("origin", "ingest") | ~among("kind", role.isolated_from)
        return where

    @cached_property
    def abandoned(self) -> Where:
        """Records from a branch that went away without being merged."""
        return self._on_gone_branch(_ASTRAY)

    @cached_property
    def in_play(self) -> Where:
        """What a brief may draw on."""
        return LIVE & self.at_hand

    @cached_property
    def at_hand(self) -> Where:
        """Neither abandoned, nor part of a task that is another's or is over."""
        own_task = self._own_branch & Where("NOT r.merged")
        return ~self.abandoned & (~TASKS | own_task)

    def _rows(self, columns: str, source: str, where: Where, tail: str = "") -> sqlite3.Cursor:
        where &= self._visible
        query = f"SELECT {columns} FROM {source} WHERE {where.sql} {tail}"
        return self._db.execute(query, where.parameters)

    def records(self, where: Where = ALL, order: str = NEWEST, limit: int = -1) -> list[Record]:
        state = "(SELECT state FROM states WHERE n = r.n)"
        rows = self._rows(state, "records r", where, f"ORDER BY {order} LIMIT {int(limit)}")
        return [load_record(row[0]) for row in rows]

    def values(self, columns: str, where: Where = ALL, order: str | None = None) -> list[Any]:
        return self._rows(
            columns, "records r", where, f"ORDER BY {order}" if order else ""
        ).fetchall()

    def count(self, where: Where = ALL) -> int:
        return int(self.values("count(*)", where)[0][0])

    def tally(self, name: str, where: Where) -> dict[str, int]:
        return dict(self._rows(f"{name}, count(*)", "records r", where, "GROUP BY 1"))

    def by_id(self, ids: Iterable[str], where: Where = ALL) -> dict[str, Record]:
        return {record.id: record for record in self.records(among("id", ids) & where)}

    def find(self, name: str) -> Record:
        """The record that a name or a unique id prefix stands for."""
        wanted = name.strip().strip("[]").lower()
        where = equal("name", wanted) & ~SPARE
        if re.fullmatch(r"[0-9a-f]{4,64}", wanted):
            where = Where("r.id BETWEEN ? AND ?", (wanted, wanted + "g"))
        found = self.records(where, OLDEST)
        if "." in wanted:  # a name passes from a record to its replacement
            filed = [record for record in found if record.authority != "declined"] or found
            found = [record for record in filed if record.live] or filed
        if len(found) == 1:
            return found[0]
        if found:
            listed = ", ".join(f"{short(r.id)} ({r.name}, {r.standing})" for r in found[:20])
            raise StrataError(
                "ambiguous", f"{name!r} fits {len(found)} records. Use an id: {listed}"
            )
        raise StrataError(
            "not_found", f"You can read no record {name[:200]!r}. {self._hint(wanted)}"
        )

    def _hint(self, wanted: str) -> str:
        kind, dot, slug = wanted.rpartition(".")
        if dot or not re.fullmatch(r"[0-9a-f]*", wanted):
            alike = equal("kind", kind) | Where("instr(r.name, ?)", (f".{slug[:4]}",))
            names = [row[0] for row in self._rows("name", "records r", alike, "LIMIT 5000")]
            if renamed := [name for name in names if name.partition(".")[2] == slug]:
                return f"Did you mean {renamed[0]!r}?"
            if (hint := suggest(wanted, names)).endswith("?"):
                return hint
        return "Give a name or at least 4 characters of an id; `strata catalog` lists both."

    def labels(self, facet: str) -> list[str]:
        """Every value in the index, for finding records. Skipping ahead beats DISTINCT's scan."""
        next_after = "SELECT min(value) FROM labels WHERE facet = ?1 AND value >"
        query = (
            f"WITH RECURSIVE t(v) AS ({next_after} '' UNION ALL"
            f" SELECT ({next_after} v) FROM t WHERE v NOTNULL) SELECT v FROM t WHERE v NOTNULL"
        )
        return column(self._db, query, facet)

    def rare_labels(self, facet: str, values: Iterable[str], most: int) -> list[str]:
        query = f"SELECT value FROM labels WHERE facet = ? AND value IN {EACH} GROUP BY value"
        return column(self._db, f"{query} HAVING count(*) <= ?", facet, each(values), most)

    def about(self, paths: Sequence[str]) -> tuple[Where, Where]:
        """The records anchored at or below these paths, and those that govern them."""
        values = "SELECT DISTINCT value FROM labels WHERE facet = ?"
        below = f"{values} AND value > ?2 || '/' AND value < ?2 || '0'"
        anchored = [*paths, *(f for path in paths for f in column(self._db, below, "file", path))]
        patterns = [
            pattern
            for pattern in self.labels("paths")
            if any(globs.matches([pattern], path) for path in paths)
        ]
        return labelled(["file"], anchored), labelled(["paths"], patterns)

    def ranked(self, match: str, where: Where, limit: int) -> list[tuple[str, int, float]]:
        """The id, number and BM25 score of the best matches of an FTS5 query."""
        source = "words CROSS JOIN records r ON r.n = words.rowid"
        where = Where("words MATCH ?", (match,)) & where
        tail = f"ORDER BY 3 DESC, r.at DESC, r.id LIMIT {int(limit)}"
        return self._rows("r.id, r.n, -bm25(words, 1.5, 1.0)", source, where, tail).fetchall()

    def holds_word(self, match: str, where: Where) -> bool:
        source = "words CROSS JOIN records r ON r.n = words.rowid"
        return any(self._rows("1", source, Where("words MATCH ?", (match,)) & where, "LIMIT 1"))

    def matching(self, match: str, numbers: Iterable[int]) -> tuple[int, set[int]]:
        """How many records in the whole index match, and which of these do."""
        total, found = self._db.execute(
            f"SELECT count(*), group_concat(rowid) FILTER (WHERE rowid IN {EACH})"
            " FROM words WHERE words MATCH ?",
            (each(numbers), match),
        ).fetchone()
        return total, set(map(int, found.split(","))) if found else set()

    def lengthy(self, numbers: Iterable[int], chars: int) -> set[int]:
        query = f"SELECT rowid FROM words WHERE rowid IN {EACH} AND length(rest) > ?"
        return set(column(self._db, query, each(numbers), chars))

    @property
    def size(self) -> int:
        """How many records the whole index holds, for weighing words."""
        return int(column(self._db, "SELECT count(*) FROM records")[0])

    def events(self, where: Where = ALL, limit: int = -1) -> list[Held]:
        """The events of the records that match, newest first."""
        seen = Where(f"e.held != {MERGED} OR e.type IN ('retract', 'redact')")
        source = "events e JOIN records r ON r.id = e.record"
        tail = f"ORDER BY e.at DESC, e.type = 'record', e.id LIMIT {int(limit)}"
        return [
            held_event(*row) for row in self._rows("e.line, e.held", source, seen & where, tail)
        ]
