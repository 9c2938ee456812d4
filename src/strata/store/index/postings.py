"""Which records hold each term, kept in memory by a process that lives long.

A term's holders are read from the index when it is first searched for. What is kept stays true
because a row of `words` never changes and its number is never used again: a record that is
reworded or redacted loses its row. So each use looks for rows beyond the last that was known, and
starts afresh if any has gone.
"""

import sqlite3
import threading
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from strata.model.words import any_of
from strata.store.index import bm25
from strata.store.index.schema import TOKENIZER, column
from strata.store.index.soundness import IndexDamaged

Integers = NDArray[np.int64]

_MOST_BYTES = 32_000_000
_BYTES_OF_A_TERM = 600  # before its holders
_OFFSET_BITS = 24
_SCRATCH_LOCK = threading.Lock()
# `words_data` and `words_docsize` are FTS5's own tables, in the formats that it documents.
_VERSION = """
SELECT (SELECT value FROM meta WHERE key = 'made'),
    (SELECT block FROM words_data WHERE id = 1),
    ifnull((SELECT max(id) FROM words_docsize), 0),
    (SELECT id FROM records WHERE n = (SELECT max(id) FROM words_docsize))
"""
_SIZES = "SELECT group_concat(id), group_concat(hex(sz), '') FROM words_docsize WHERE id > ?"
_PLACES = f"""
SELECT group_concat(((doc * 2 + (col = 'head')) << {_OFFSET_BITS}) + offset)
FROM word_places WHERE term = ?
"""
_COUNT = "SELECT count(*) FROM words WHERE words MATCH ? AND rowid > ? AND rowid <= ?"


class _Version(NamedTuple):
    made: int  # tells this index from any other that has been at its path
    totals: bytes  # how many rows `words` has, and how many words in each column
    last: int  # its highest row's number
    last_id: str | None


class _Holders(NamedTuple):
    numbers: NDArray[np.int32]  # in order
    frequencies: NDArray[np.float32]  # how often each holds the term, weighted by where
    in_head: NDArray[np.bool_]


class _Term(NamedTuple):
    last: int  # the row up to which this is true
    total: int
    holders: _Holders | None  # None if the term has only been counted


class _Terms:
    """What is known of the terms that were searched for, within a bound on memory."""

    def __init__(self) -> None:
        self.known: dict[str, _Term] = {}
        self._bytes = 0

    def keep(self, term: str, entry: _Term) -> None:
        self._bytes += _bytes_of(entry) - _bytes_of(self.known.get(term))
        if self._bytes > _MOST_BYTES:
            self.known = {}
            self._bytes = _bytes_of(entry)
        self.known[term] = entry


def _bytes_of(entry: _Term | None) -> int:
    if entry is None:
        return 0
    return _BYTES_OF_A_TERM + sum(array.nbytes for array in entry.holders or ())


class Postings:
    """The keyword index at one moment. Threads may share it, each with its own connection."""

    def __init__(self, version: _Version, lengths: Integers, terms: _Terms) -> None:
        self._version = version
        self._lengths = lengths  # each row's words by its number, or -1 if there is no such row
        self._terms = terms
        totals = _varints(version.totals).tolist()
        self._rows = totals[0] if totals else 0
        self._words = sum(totals[1:])

    @classmethod
    def current(cls, db: sqlite3.Connection, earlier: "Postings | None") -> "Postings":
        """The index as it is now, with whatever still holds of an earlier state."""
        if earlier and earlier._version == db.execute(_VERSION).fetchone():
            return earlier
        db.execute("SAVEPOINT postings")  # so that all the queries see one state
        try:
            version = _Version(*db.execute(_VERSION).fetchone())
            if earlier and earlier._leads_to(db, version):
                grown = cls(version, _lengths(db, version.last, earlier._lengths), earlier._terms)
                if grown._adds_up():  # or a row has gone
                    return grown
            fresh = cls(version, _lengths(db, version.last, np.full(1, -1)), _Terms())
        except (TypeError, ValueError, IndexError, MemoryError):
            raise IndexDamaged from None
        finally:
            db.execute("RELEASE postings")
        if not fresh._adds_up():
            raise IndexDamaged
        return fresh

    def _leads_to(self, db: sqlite3.Connection, later: _Version) -> bool:
        own = self._version
        same_record = column(db, "SELECT id FROM records WHERE n = ?", own.last) == [own.last_id]
        return own.made == later.made and own.last <= later.last and same_record

    def _adds_up(self) -> bool:
        held = self._lengths[self._lengths >= 0]
        return (len(held), int(held.sum())) == (self._rows, self._words)

    def count(self, db: sqlite3.Connection, term: str) -> int:
        """How many records hold the term."""
        return (self._known(db, term) or self._counted(db, term)).total

    def holding(
        self, db: sqlite3.Connection, term: str, numbers: Collection[int], *, in_head: bool
    ) -> set[int]:
        """Which of these records hold the term."""
        holders = self._holders(db, term)
        if not len(holders.numbers):
            return set()
        wanted = np.fromiter(numbers, np.int32, len(numbers))
        places = np.minimum(holders.numbers.searchsorted(wanted), len(holders.numbers) - 1)
        is_held = holders.numbers[places] == wanted
        if in_head:
            is_held &= holders.in_head[places]
        return set(wanted[is_held].tolist())

    def best_first(
        self, db: sqlite3.Connection, terms: list[str], first: int
    ) -> Iterator[dict[int, float]]:
        """Every record that holds a term, with its score, in batches that grow from `first`.

        Each batch scores above all the later ones.
        """
        scores = np.zeros(len(self._lengths))
        for term in terms:
            numbers, narrow, _ = self._holders(db, term)
            if len(numbers):
                frequencies = narrow.astype(np.float64)
                lengths = self._lengths[numbers] / (self._words / self._rows)
                damping = bm25.K1 * (1 - bm25.B + bm25.B * lengths)
                weight = bm25.idf(len(numbers), self._rows) * (bm25.K1 + 1)
                scores[numbers] += weight * frequencies / (frequencies + damping)
        left = np.flatnonzero(scores > 0)
        scores = scores[left].round(bm25.DIGITS)
        size = first
        while len(left):
            is_best = scores >= (np.partition(scores, -size)[-size] if size < len(left) else 0)
            yield dict(zip(left[is_best].tolist(), scores[is_best].tolist(), strict=True))
            left = left[~is_best]
            scores = scores[~is_best]
            size *= 4

    def _known(self, db: sqlite3.Connection, term: str) -> _Term | None:
        """What is kept of a term, brought up to date. A new holder means reading them all again."""
        last = self._version.last
        entry = self._terms.known.get(term)
        if entry is None or entry.last > last:  # another thread may have seen a later state
            return None
        if entry.last < last:
            [added] = column(db, _COUNT, any_of([term]), entry.last, last)
            entry = _Term(last, entry.total + added, None if added else entry.holders)
            self._terms.keep(term, entry)
        return entry

    def _counted(self, db: sqlite3.Connection, term: str) -> _Term:
        last = self._version.last
        entry = _Term(last, column(db, _COUNT, any_of([term]), 0, last)[0], None)
        self._terms.keep(term, entry)
        return entry

    def _holders(self, db: sqlite3.Connection, term: str) -> _Holders:
        if (entry := self._known(db, term)) and entry.holders:
            return entry.holders
        holders = _read_holders(db, term, self._version.last)
        self._terms.keep(term, _Term(self._version.last, len(holders.numbers), holders))
        return holders


def _read_holders(db: sqlite3.Connection, term: str, last: int) -> _Holders:
    """A term may be a phrase, which a record holds where its stems follow each other."""
    starts = np.zeros(0, np.int64)
    for position, stem in enumerate(_stems(term)):
        places = _integers(column(db, _PLACES, stem)[0]) - position
        starts = np.intersect1d(starts, places, assume_unique=True) if position else places
    columns = starts >> _OFFSET_BITS
    columns = columns[(columns > 0) & (columns >> 1 <= last)]
    numbers, rows = np.unique(columns >> 1, return_inverse=True)
    in_head = np.bincount(rows, columns & 1)
    frequencies = np.bincount(rows) + (bm25.HEAD_WEIGHT - 1) * in_head
    return _Holders(numbers.astype(np.int32), frequencies.astype(np.float32), in_head > 0)


@cache
def _scratch() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", check_same_thread=False)
    db.execute(f"CREATE VIRTUAL TABLE texts USING fts5 (text, tokenize = '{TOKENIZER}')")
    db.execute("CREATE VIRTUAL TABLE places USING fts5vocab (texts, instance)")
    return db


@lru_cache(maxsize=10_000)
def _stems(term: str) -> list[str]:
    """What FTS5 makes of a term. It tells only by indexing it."""
    with _SCRATCH_LOCK:
        db = _scratch()
        try:
            db.execute("INSERT INTO texts VALUES (?)", (term,))
            return column(db, "SELECT term FROM places ORDER BY offset")
        finally:
            db.rollback()


def _lengths(db: sqlite3.Connection, last: int, known: Integers) -> Integers:
    """The lengths that are known, and then those of the later rows."""
    numbers, sizes = db.execute(_SIZES, (len(known) - 1,)).fetchone()
    lengths = np.full(last + 1, -1, np.int64)
    lengths[: len(known)] = known
    lengths[_integers(numbers)] = _varints(bytes.fromhex(sizes or "")).reshape(-1, 2).sum(axis=1)
    return lengths


def _integers(listed: str | None) -> Integers:
    """Read what `group_concat` gave, which is several times faster than fetching each row."""
    return np.fromstring(listed or "", np.int64, sep=",")


def _varints(data: bytes) -> Integers:
    """Decode SQLite's integers: seven bits a byte, and the eighth set in all but the last."""
    digits = np.frombuffer(data, np.uint8).astype(np.int64)
    ends = np.flatnonzero(digits < 128)
    sizes = np.diff(ends, prepend=-1)
    values = digits[ends]
    for back in range(1, int(sizes.max(initial=0))):
        values += np.where(sizes > back, (digits[ends - back] & 127) << (7 * back), 0)
    return values
