"""Conditions on records, which callers combine and `query.Records` puts to the index."""

import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from strata.model.kinds import WISH_KINDS
from strata.model.records import Record
from strata.model.values import Origin
from strata.store.index.schema import EACH, each

_PLAIN_WORD = re.compile(r"[a-z][a-z0-9_-]{0,23}")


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
    # SQLite compiles a query again whenever a value is bound that might choose a partial index.
    if isinstance(value, str) and _PLAIN_WORD.fullmatch(value):
        return Where(f"r.{name} = '{value}' AND r.{name} IS NOT NULL")
    # `IS` alone could not use a partial index, and `=` alone is not false for NULL.
    return Where(f"r.{name} = ? AND r.{name} IS NOT NULL", (value,))


def among(name: str, values: Iterable[object]) -> Where:
    return Where(f"r.{name} IN {EACH}", (each(values),))


def starting_with(prefixes: Iterable[str]) -> Where:
    """Records whose ids start with any of these hex digits."""
    matches = "json_each(?) JOIN records own ON own.id BETWEEN value AND value || 'g'"
    return Where(f"r.n IN (SELECT own.n FROM {matches})", (each(prefixes),))


def labelled(facets: Iterable[str], values: Iterable[str]) -> Where:
    query = f"r.n IN (SELECT record FROM labels WHERE facet IN {EACH} AND value IN {EACH})"
    return Where(query, (each(facets), each(values)))


def having(*facets: str) -> Where:
    return Where(f"r.n IN (SELECT record FROM labels WHERE facet IN {EACH})", (each(facets),))


def pinned_at(root: Path) -> Where:
    held = "SELECT e.id FROM files JOIN holds USING (blob) JOIN events e ON e.n = holds.event"
    return Where(f"r.id IN ({held} WHERE place = ?)", (f"pin {root}",))


def containing(text: str) -> Where:
    """A scan of every title, for text that has no words in it."""
    title = "json_extract(CAST(state AS TEXT), '$.content.title')"
    return Where(f"EXISTS (SELECT 1 FROM states WHERE n = r.n AND instr({title}, ?))", (text,))


def replaced_by(record_id: str) -> Where:
    """Records that some event, in effect or not, supersedes with this one."""
    return Where("r.id IN (SELECT record FROM events WHERE replacement = ?)", (record_id,))


def saying(sameness: str) -> Where:
    """Records that have this hash, which `model.records.sameness` gives."""
    return equal("said", bytes.fromhex(sameness))


def duplicates_of(record: Record) -> Where:
    """Other live records that were taken from the same source."""
    same = equal("key", record.key) & equal("scope", record.scope) & equal("base", record.base)
    return same & Where("r.live") & ~equal("id", record.id)


def after(number: int) -> Where:
    return Where("r.n > ?", (number,))


ALL = Where()
LIVE = Where("r.live AND NOT r.spare")
PASSAGES = equal("origin", Origin.INGEST) & ~equal("kind", "decision")
WITHDRAWN = Where("NOT r.live OR r.trust IN ('refuted', 'tainted')")
# Of live records that several clones took from one source, all but one.
DUPLICATE = Where("r.spare")
WAITING = Where("r.waiting")
REDACTED = Where("r.redacted")
# Those that come when their files are read.
TIED_TO_FILES = Where("r.tied")
# The next seven are spelt as the partial indexes are, so that SQLite uses those.
RULES = Where("r.authority != 'context' AND r.rule")
TASKS = Where("r.scope = 'task'")
QUESTIONS = Where("r.kind = 'open-question'")
WISHES = Where(f"r.kind IN {WISH_KINDS}")
ONLY_IN_CLONE = Where("NOT r.here AND NOT r.merged")
JUDGED = Where("r.trust != 'asserted' AND r.trust != 'evidenced'")
PUBLISHED = Where("r.carried")
NEWEST = "r.at DESC, r.id"
OLDEST = "r.at, r.id"
