"""Reading records. Every query here passes the one visibility filter: base, scope and role."""

import re
import sqlite3
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from msgspec.structs import replace

from strata.model import globs
from strata.model.errors import StrataError, suggest
from strata.model.events import Event, short, without_body
from strata.model.receipts import files_receipt
from strata.model.records import GLOBAL, REVERTED, TASK, Record, StoredEvent
from strata.model.values import Authority, Base, Origin, Role
from strata.model.visibility import ROLES, SHARED_BASES, TRIAL_SCOPE, Reader
from strata.model.words import any_of
from strata.project.checkout import Checkout
from strata.store.index import bm25
from strata.store.index.index import Index
from strata.store.index.schema import EACH, IS_ITS_EVENT, MERGED, SEEN, VOID, column, each
from strata.store.index.soundness import (
    IS_FINDABLE,
    IndexDamaged,
    load_record,
    sound_rows,
    stored_event,
)
from strata.store.index.where import (
    ALL,
    DUPLICATE,
    LIVE,
    NEWEST,
    OLDEST,
    ONLY_IN_CLONE,
    PUBLISHED,
    REDACTED,
    RULES,
    TASKS,
    Where,
    among,
    equal,
    labelled,
)

# The columns that decide who is given a record, and as what.
_CHOSEN_BY = "r.id, name, kind, base, r.scope, authority, standing, trust, live"


def _chosen_by(record: Record) -> tuple[object, ...]:
    """What those columns must hold."""
    return (
        record.id,
        record.name,
        record.kind,
        record.base,
        record.scope,
        record.authority,
        record.standing,
        record.trust,
        record.live,
    )


class Scored(NamedTuple):
    id: str
    n: int
    score: float  # BM25
    at: str


def best_first(rows: Iterable[Scored]) -> list[Scored]:
    """Each record once, with its highest score. Of equals, the newest comes first."""
    highest = {row.id: row for row in sorted(rows)}
    return sorted(highest.values(), key=lambda row: (row.score, row.at), reverse=True)


class OpenStore(Protocol):
    """As much of a `Store` as reading needs. Its index is replaced when it is rebuilt."""

    checkout: Checkout
    index: Index
    served: set[str]


# What every agent of the clone read in a trial, and goes on reading under another fleet.
FROM_A_TRIAL = equal("base", Base.PRIVATE) & equal("scope", TRIAL_SCOPE)


class Records:
    """The records and events that one reader may read."""

    def __init__(self, store: OpenStore, reader: Reader) -> None:
        self._store = store
        self.reader = reader
        self._holders: dict[str, int] = {}

    @property
    def checkout(self) -> Checkout:
        return self._store.checkout

    @property
    def index(self) -> Index:
        return self._store.index

    @property
    def _db(self) -> sqlite3.Connection:
        return self._store.index.db

    @property
    def _own_branch(self) -> Where:
        git = self.checkout.repository
        branch = self.reader.branch
        if git and git.branch == branch:
            return among("branch", git.names)
        return equal("branch", branch)

    def _branches(self, where: Where) -> list[str]:
        query = f"SELECT DISTINCT branch FROM records r WHERE {where.sql}"
        return list(filter(None, column(self._db, query)))

    def _on_gone_branch(self, where: Where, branches: list[str]) -> Where:
        git = self.checkout.repository
        gone = [name for name in branches if not (git and git.has_branch(name))]
        return where & Where("r.branch IS NOT NULL") & among("branch", gone)

    @property
    def publications(self) -> Where:
        """What comes over reference edges."""
        return PUBLISHED & among("scope", self.reader.referenced)

    @cached_property
    def _foreign_rules(self) -> list[int]:
        """Directives that come over a reference edge. To this reader they are context."""
        if not self.reader.referenced:
            return []
        where = self.publications & equal("authority", Authority.DIRECTIVE)
        return column(self._db, f"SELECT n FROM records r WHERE {where.sql}", *where.parameters)

    def _load(self, state: bytes, *chosen_by: object) -> Record:
        record = load_record(state)
        if chosen_by != _chosen_by(record):
            raise IndexDamaged
        self._store.served.add(record.id)
        if record.scope in self.reader.referenced:
            record.authority = Authority.CONTEXT
            record.content = replace(record.content, forbid=None, forbid_command=None, check=None)
        return record

    @cached_property
    def _visible(self) -> Where:
        reader = self.reader
        role = ROLES[self.reader.role]
        where = ALL
        if reader.scopes is not None:
            reached = self._own_branch | Where("r.here OR r.merged")
            # The plus keeps SQLite from starting with these, which match nearly every record.
            scopes = Where(f"+r.scope IN {EACH}", (each(reader.scopes),))
            where = scopes | (TASKS & reached) | self._on_gone_branch(TASKS, self._branches(TASKS))
            if reader.known is not None:
                where |= self.stranded
                if TRIAL_SCOPE not in reader.known:
                    where |= FROM_A_TRIAL
            if reader.referenced:
                where |= self.publications
        if reader.shared:
            where &= Where(f"+r.base IN {SHARED_BASES}")
        binds = Where("+r.authority = 'directive'")
        if role.only:
            where &= binds | among("kind", role.only)
        if role.isolated_from:
            # What an agent wrote on a branch is the submitter's, whatever form it takes.
            vetted = (binds | equal("origin", Origin.INGEST)) & Where("r.merged OR r.human")
            where &= vetted | ~among("kind", role.isolated_from)
        return where

    @property
    def stranded(self) -> Where:
        """Directives whose scope was renamed or removed, and not just added on another branch."""
        if self.reader.known is None:
            return ~ALL
        unknown = ~among("scope", (*self.reader.known, GLOBAL, TASK))
        return RULES & Where("+r.authority = 'directive' AND (r.here OR r.merged)") & unknown

    @property
    def reverted(self) -> Where:
        """Records that were committed, and that git has taken back."""
        filed = f"SELECT record FROM voids WHERE record = event AND why = '{REVERTED}'"
        return Where(f"r.id IN ({filed})")

    @cached_property
    def abandoned(self) -> Where:
        """Records that were reverted, or whose branch went away without being merged."""
        git = self.checkout.repository
        branches = self._branches(ONLY_IN_CLONE)
        where = self._on_gone_branch(ONLY_IN_CLONE, branches)
        for branch in branches:
            if git and (created := git.created(branch)):  # the name may have been used before
                where |= ONLY_IN_CLONE & equal("branch", branch) & Where("r.at < ?", (created,))
        if self.count_up_to(self.reverted, 1):
            where |= self.reverted
        return where

    @cached_property
    def live_and_available(self) -> Where:
        """What a brief may draw on."""
        return LIVE & self.available

    @cached_property
    def available(self) -> Where:
        """Records that are not abandoned, and not of a task that is another's or is over."""
        own_task = self._own_branch & Where("NOT r.merged")
        return ~self.abandoned & (~TASKS | own_task)

    def _rows(self, columns: str, source: str, where: Where, tail: str = "") -> sqlite3.Cursor:
        return self._db.execute(*self._query(columns, source, where, tail))

    def _query(
        self, columns: str, source: str, where: Where, tail: str
    ) -> tuple[str, tuple[object, ...]]:
        where &= self._visible
        query = f"SELECT {columns} FROM {source} WHERE {where.sql} {tail}"
        if numbers := ", ".join(map(str, self._foreign_rules)):
            as_read = f"(CASE WHEN r.n IN ({numbers}) THEN 'context' ELSE r.authority END)"
            query = query.replace("r.authority", as_read)
        return query, where.parameters

    def records(self, where: Where = ALL, order: str = NEWEST, limit: int = -1) -> list[Record]:
        columns = f"(SELECT state FROM states WHERE n = r.n), {_CHOSEN_BY}"
        rows = self._rows(columns, "records r", where, f"ORDER BY {order} LIMIT {int(limit)}")
        return [self._load(*row) for row in rows]

    def newest_ids(self, where: Where, limit: int, test: Where) -> dict[str, bool]:
        """The ids of the newest records, each with whether it passes the `test`."""
        tail = f"ORDER BY {NEWEST} LIMIT {int(limit)}"
        query, parameters = self._query(f"r.id, {test.sql}", "records r", where, tail)
        rows = self._db.execute(query, (*test.parameters, *parameters))
        return {key: bool(passes) for key, passes in rows}

    def values(self, columns: str, where: Where = ALL, order: str | None = None) -> list[Any]:
        tail = f"ORDER BY {order}" if order else ""
        return self._rows(columns, "records r", where, tail).fetchall()

    def count_up_to(self, where: Where, most: int) -> int:
        query, parameters = self._query("1", "records r", where, f"LIMIT {int(most)}")
        return int(column(self._db, f"SELECT count(*) FROM ({query})", *parameters)[0])

    def count(self, where: Where = ALL) -> int:
        return int(self.values("count(*)", where)[0][0])

    def tally(self, name: str, where: Where) -> dict[str, int]:
        return dict(self._rows(f"{name}, count(*)", "records r", where, "GROUP BY 1"))

    def by_id(self, ids: Iterable[str], where: Where = ALL) -> dict[str, Record]:
        return {record.id: record for record in self.records(among("id", ids) & where)}

    def titles(self, ids: Iterable[str]) -> dict[str, str]:
        """For choosing which of these records to read."""
        title = "json_extract(CAST(state AS TEXT), '$.content.title')"
        columns = f"r.id, (SELECT ifnull({title}, '') FROM states WHERE n = r.n)"
        return dict(self.values(columns, among("id", ids)))

    def find(self, name: str) -> Record:
        """The record that a name or a unique id prefix stands for."""
        wanted = name.strip().strip("[]").lower()
        where = equal("name", wanted) & ~DUPLICATE
        if re.fullmatch(r"[0-9a-f]{4,64}", wanted):
            where = Where("r.id BETWEEN ? AND ?", (wanted, wanted + "g"))
        matches = self.records(where, OLDEST)
        if "." in wanted:  # a name passes from a record to its replacement
            filed = [
                record for record in matches if record.authority != Authority.DECLINED
            ] or matches
            matches = [record for record in filed if record.live] or filed
            matches = [record for record in matches if "unmerged" not in record.flags] or matches
        if len(matches) == 1:
            return matches[0]
        if matches:
            listed = ", ".join(f"{short(r.id)} ({r.name}, {r.standing})" for r in matches[:20])
            raise StrataError(
                "ambiguous", f"{name!r} fits {len(matches)} records. Use an id: {listed}"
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
        next_after = f"SELECT min(value) FROM labels WHERE facet = '{facet}' AND value >"
        query = (
            f"WITH RECURSIVE t(v) AS ({next_after} '' UNION ALL"
            f" SELECT ({next_after} v) FROM t WHERE v NOTNULL) SELECT v FROM t WHERE v NOTNULL"
        )
        return column(self._db, query)

    def rare_labels(self, facet: str, values: Iterable[str], most: int) -> list[str]:
        query = f"SELECT value FROM labels WHERE facet = '{facet}' AND value IN {EACH}"
        return column(self._db, f"{query} GROUP BY value HAVING count(*) <= ?", each(values), most)

    def about(self, paths: Sequence[str]) -> tuple[Where, Where]:
        """The records anchored at or below these paths, and those that govern them."""
        values = "SELECT DISTINCT value FROM labels WHERE facet = 'file'"
        below = f"{values} AND value > ?1 || '/' AND value < ?1 || '0'"
        anchored = [*paths, *(f for path in paths for f in column(self._db, below, path))]
        patterns = [
            pattern
            for pattern in self.labels("paths")
            if any(globs.matches([pattern], path) for path in paths)
        ]
        return labelled(["file"], anchored), labelled(["paths"], patterns)

    def ranked(self, match: str, where: Where, limit: int, floor: float = 0) -> list[Scored]:
        """The best matches of an FTS5 query, of those that score at least `floor`."""
        # Scoring a match costs less than looking its record up, so only the best are looked up.
        # The LIMIT keeps SQLite from merging the two queries, and so losing the order.
        scored = f"SELECT rowid, {bm25.SQL} AS score FROM words WHERE words MATCH ?"
        source = f"({scored} ORDER BY 2 DESC LIMIT -1) w CROSS JOIN records r ON r.n = w.rowid"
        best: list[Scored] = []
        where = Where("1", (match,)) & where
        columns = f"{IS_FINDABLE}, r.id, r.n, w.score, r.at"
        with closing(self._rows(columns, source, where)) as rows:
            for key, number, score, at in sound_rows(rows):
                row = Scored(key, number, round(score, bm25.DIGITS), at)
                if row.score < floor or (len(best) >= limit and row.score < best[-1].score):
                    break
                best.append(row)
        return best_first(best)[:limit]

    def scored(self, scores: Mapping[int, float], where: Where) -> list[Scored]:
        """Those of these records that `where` takes, each with its score."""
        source = "(SELECT value FROM json_each(?)) w CROSS JOIN records r ON r.n = w.value"
        where = Where("1", (each(scores),)) & where
        rows = sound_rows(self._rows(f"{IS_FINDABLE}, r.id, r.n, r.at", source, where))
        return [Scored(key, number, scores[number], at) for key, number, at in rows]

    def holds_word(self, term: str, where: Where) -> bool:
        match = any_of([term])
        source = "words CROSS JOIN records r ON r.n = words.rowid"
        return any(self._rows("1", source, Where("words MATCH ?", (match,)) & where, "LIMIT 1"))

    def holders(self, term: str) -> int:
        """How many records in the whole index hold a term."""
        if term not in self._holders:
            if postings := self.index.postings():
                self._holders[term] = postings.count(self._db, term)
            else:
                query = "SELECT count(*) FROM words WHERE words MATCH ?"
                self._holders[term] = column(self._db, query, any_of([term]))[0]
        return self._holders[term]

    def matching(self, match: str, numbers: Iterable[int]) -> set[int]:
        """Which of these records match."""
        query = f"SELECT rowid FROM words WHERE words MATCH ? AND +rowid IN {EACH}"
        return set(column(self._db, query, match, each(numbers)))

    def head_topics(self, numbers: Iterable[int]) -> dict[int, int]:
        """How many topics each record's title, subject and tags have."""
        topics = "(SELECT topics FROM word_counts WHERE n = r.n)"
        columns = f"typeof({topics}) = 'integer' AND {topics} > 0, n, {topics}"
        return dict(sound_rows(self.values(columns, among("n", numbers))))

    def lengthy(self, numbers: Iterable[int], chars: int) -> set[int]:
        query = f"SELECT n FROM word_counts WHERE n IN {EACH} AND chars > ?"
        return set(column(self._db, query, each(numbers), chars))

    @property
    def size(self) -> int:
        """How many records the whole index holds, for weighing words."""
        return int(sum(column(self._db, "SELECT total FROM totals WHERE name = 'records'")))

    def rules_elsewhere(self) -> int:
        """How many directives in the reader's scopes only the default branch holds."""
        line = "CAST(e.line AS TEXT)"
        query = (
            f"SELECT json_extract({line}, '$.scope') FROM events e WHERE held = {MERGED}"
            f" AND type = 'record' AND json_extract({line}, '$.terms.authority') = 'directive'"
        )
        return sum(map(self.reader.reads_scope, column(self._db, query)))

    def void_events(self, why: str) -> list[StoredEvent]:
        """The events that have no effect for this reason, newest first."""
        marked = Where("e.id IN (SELECT event FROM voids WHERE why = ?)", (why,))
        records = Where("r.id IN (SELECT record FROM voids WHERE why = ?)", (why,))
        return self.events(records & marked, with_void=True)

    def events(
        self, where: Where = ALL, limit: int = -1, *, with_void: bool = False
    ) -> list[StoredEvent]:
        """The events of the records that match, newest first.

        Changes that were reverted, or lack a signature that they need, come only `with_void`.
        """
        tail = f"ORDER BY e.at DESC, e.type = 'record', e.id LIMIT {int(limit)}"
        rows = self.event_values(f"e.line, e.held, {VOID}", where, tail, with_void=with_void)
        stored_events = (stored_event(*row) for row in rows)
        return [replace(held, event=self.as_read(held.event)) for held in stored_events]

    def event_values(
        self, columns: str, where: Where, tail: str = "", *, with_void: bool = False
    ) -> list[Any]:
        """Columns of the events `e` that `events` would give, with none of them decoded."""
        if not with_void:
            where &= Where(f"e.id = e.record OR {VOID} IS NULL")
        source = f"events e JOIN records r ON {IS_ITS_EVENT}"
        return self._rows(columns, source, Where(SEEN) & where, tail).fetchall()

    def as_read(self, event: Event) -> Event:
        """The event as this reader may see it: a note on a contract's step is a note too."""
        if event.type != "contract" or "note" not in ROLES[self.reader.role].isolated_from:
            return event
        body = event.body and {name: v for name, v in event.body.items() if name != "reason"}
        return replace(event, body=body)

    def receipts(self, name: str) -> list[tuple[bytes, StoredEvent]]:
        """The receipts whose ids start so, each with its line."""
        wanted = name.strip().strip("[]").lower()
        if not re.fullmatch(r"[0-9a-f]{4,64}", wanted):
            return []
        query = "SELECT line, held FROM events WHERE id BETWEEN ? AND ? AND +type = 'receipt'"
        rows = self._db.execute(query, (wanted, wanted + "g")).fetchall()
        receipts = ((line, stored_event(line, held)) for line, held in rows)
        return [
            (line, stored)
            for line, stored in receipts
            if files_receipt(stored.event) and self.may_read_receipt(stored)
        ]

    def may_read_receipt(self, receipt: StoredEvent) -> bool:
        """Whether it belongs to a task or a scope that is read, or a readable record cites it."""
        if not self.reader.reads_base(receipt.base):
            return False
        event = receipt.event
        if event.scope == TASK or self.reader.reads_scope(event.scope):
            return True
        return bool(self.count(labelled(["evidence"], [event.id])))

    def ledger_lines(self, bases: Collection[str]) -> list[tuple[bytes, StoredEvent]]:
        """Every event that the reader's state is made from, oldest first, each with its line."""
        # Restoring a backup would put what was reverted into effect again.
        counts = f"{SEEN} AND {VOID} IS NOT '{REVERTED}'"
        query = f"SELECT line, held FROM events e WHERE {counts} ORDER BY at, id"
        rows = [(line, stored_event(line, held)) for line, held in self._db.execute(query)]
        by_id = {stored.event.id: stored for _, stored in rows}
        readable = {row[0] for row in self.values("id")}
        # A summary falls with a redacted source, also where its file still has the words.
        redacted = {row[0] for row in self.values("id", REDACTED)}

        lines = []
        for line, stored in rows:
            event = stored.event
            if stored.base not in bases:
                continue
            if not self._may_read_event(stored, by_id.get(event.record), readable):
                continue
            if event.body is not None and (event.id in redacted or self.as_read(event) != event):
                # Part of a body would not match its hash, so all of it goes.
                bare = replace(stored, event=replace(event, body=None))
                lines.append((without_body(line), bare))
            else:
                lines.append((line, stored))
        return lines

    def _may_read_event(
        self, stored: StoredEvent, target: StoredEvent | None, readable: set[str]
    ) -> bool:
        """An event is read with its `target`: the record or receipt that it files or changes."""
        from strata.model.fold.fold import files_record

        if target and files_record(target.event):
            return target.event.id in readable
        if target and files_receipt(target.event):
            return self.may_read_receipt(target)
        # An event of an unknown type, or whose record is absent, has only its place to go by.
        reader = self.reader
        in_reach = reader.reads_base(stored.base) and reader.reads_scope(stored.event.scope)
        return in_reach and reader.role == Role.WORKER
