"""Which records hold each term, kept in memory by a process that lives long.

A term's holders are read from the index when it is first searched for. What is kept stays true
because a row of `words` never changes and its number is never used again: a record that is
reworded or redacted loses its row. So each use looks for rows beyond the last that was known, and
starts afresh if any has gone.
"""

import sqlite3
import threading
from collections.abc import Collection, Iterator
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strata.store.index import bm25, word_index
from strata.store.index.schema import TOKENIZER, column
from strata.store.index.soundness import IndexDamaged

Integers = NDArray[np.int64]

_MOST_BYTES = 32_000_000
_BYTES_OF_A_TERM = 600  # before its holders
# Beyond these, starting afresh costs less than following the new rows, or keeping their words.
_MOST_ROWS_AT_ONCE = 500
_MOST_RECENT_WORDS = 300_000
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
# A word's place is one integer: its row, whether it is in the head, and its offset there.
_PLACES = f"group_concat(((doc * 2 + (col = 'head')) << {_OFFSET_BITS}) + offset)"


class _Version(NamedTuple):
    made: int  # tells this index from any other that has been at its path
    totals: bytes  # how many rows `words` has, and how many words in each column
    last: int  # its highest row's number
    last_id: str | None


class _Holders(NamedTuple):
    numbers: NDArray[np.int32]  # in order
    frequencies: NDArray[np.float32]  # how often each holds the term, weighted by where
    in_head: NDArray[np.bool_]


class _Terms:
    """The holders of the terms that were searched for, within a bound on memory."""

    def __init__(self, words: int) -> None:
        self.known: dict[str, tuple[int, _Holders]] = {}  # each with the last row that it covers
        self.words_at_first = words
        self._bytes = 0

    def keep(self, term: str, last: int, holders: _Holders) -> None:
        if earlier := self.known.get(term):
            self._bytes -= _bytes_of(earlier[1])
        self._bytes += _bytes_of(holders)
        if self._bytes > _MOST_BYTES:
            self.known = {}
            self._bytes = _bytes_of(holders)
        self.known[term] = last, holders


def _bytes_of(holders: _Holders) -> int:
    return _BYTES_OF_A_TERM + sum(array.nbytes for array in holders)


class Postings:
    """The keyword index at one moment. Threads may share it, each with its own connection."""

    def __init__(
        self, db: sqlite3.Connection, version: _Version, earlier: "Postings | None"
    ) -> None:
        self._version = version
        totals = _varints(version.totals).tolist()
        self._rows: int = totals[0] if totals else 0
        self._words: int = sum(totals[1:])
        # Each row's count of words by its number, or -1 if there is no such row.
        self._lengths: Integers = np.full(version.last + 1, -1)
        self._terms = _Terms(self._words)
        self._recent: dict[str, str] = {}  # each stem's places in the rows added since then
        self._words_known = self._words  # those that were there at first, or are in `_recent`
        after = 0
        if earlier:
            self._words_known = earlier._words_known
            after = earlier._version.last
            self._lengths[: after + 1] = earlier._lengths
            self._terms = earlier._terms
            self._recent = earlier._recent.copy()
            query = f"SELECT term, {_PLACES} FROM word_places GROUP BY term"
            for stem, places in _ask_scratch_index(word_index.rows_after(db, after), query):
                self._words_known += places.count(",") + 1
                before = self._recent.get(stem)
                self._recent[stem] = f"{before},{places}" if before else places
        numbers, sizes = db.execute(_SIZES, (after,)).fetchone()
        by_column = _varints(bytes.fromhex(sizes or "")).reshape(-1, 2)
        self._lengths[_integers(numbers)] = by_column.sum(axis=1)

    @classmethod
    def current(cls, db: sqlite3.Connection, earlier: "Postings | None") -> "Postings":
        """The index as it is now, with whatever still holds of an earlier state."""
        if earlier and earlier._version == db.execute(_VERSION).fetchone():
            return earlier
        db.execute("SAVEPOINT postings")  # so that all the queries see one state
        try:
            version = _Version(*db.execute(_VERSION).fetchone())
            if earlier and earlier._can_grow_to(db, version):
                grown = cls(db, version, earlier)
                if grown._adds_up():  # or a row has gone
                    return grown
            fresh = cls(db, version, None)
        except (TypeError, ValueError, IndexError, MemoryError):
            raise IndexDamaged from None
        finally:
            db.execute("RELEASE postings")
        if not fresh._adds_up():
            raise IndexDamaged
        return fresh

    def _can_grow_to(self, db: sqlite3.Connection, later: _Version) -> bool:
        own = self._version
        return (
            own.made == later.made
            and own.last <= later.last <= own.last + _MOST_ROWS_AT_ONCE
            and self._words <= self._terms.words_at_first + _MOST_RECENT_WORDS
            and column(db, "SELECT id FROM records WHERE n = ?", own.last) == [own.last_id]
        )

    def _adds_up(self) -> bool:
        held = self._lengths[self._lengths >= 0]
        return len(held) == self._rows and int(held.sum()) == self._words == self._words_known

    @cached_property
    def _damping(self) -> NDArray[np.float64]:
        """The part of BM25 that makes a word count for less in a longer row."""
        average = self._words / self._rows if self._words else 1
        return bm25.K1 * (1 - bm25.B + bm25.B * self._lengths / average)

    def count(self, db: sqlite3.Connection, term: str) -> int:
        """How many records hold the term."""
        return len(self._holders(db, term).numbers)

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
            holders = self._holders(db, term)
            numbers = holders.numbers.astype(np.intp)
            frequencies = holders.frequencies.astype(np.float64)
            weight = bm25.idf(len(numbers), self._rows) * (bm25.K1 + 1)
            scores[numbers] += weight * frequencies / (frequencies + self._damping[numbers])
        left = np.flatnonzero(scores > 0)
        scores = scores[left].round(bm25.DIGITS)
        size = first
        while len(left):
            is_best = scores >= (np.partition(scores, -size)[-size] if size < len(left) else 0)
            yield dict(zip(left[is_best].tolist(), scores[is_best].tolist(), strict=True))
            left = left[~is_best]
            scores = scores[~is_best]
            size *= 4

    def _holders(self, db: sqlite3.Connection, term: str) -> _Holders:
        last = self._version.last
        covered, holders = self._terms.known.get(term, (0, None))
        if holders and covered == last:
            return holders
        if holders and covered < last:  # it is beyond if another thread has seen a later state
            recent = [self._recent.get(stem) for stem in _stems(term)]
            if all(recent):
                added = _holders_in(recent, covered, last)
                holders = _Holders(
                    numbers=np.concatenate([holders.numbers, added.numbers]),
                    frequencies=np.concatenate([holders.frequencies, added.frequencies]),
                    in_head=np.concatenate([holders.in_head, added.in_head]),
                )
        else:
            query = f"SELECT {_PLACES} FROM word_places WHERE term = ?"
            holders = _holders_in([column(db, query, stem)[0] for stem in _stems(term)], 0, last)
        self._terms.keep(term, last, holders)
        return holders


def _holders_in(places: list[str | None], after: int, last: int) -> _Holders:
    """Which rows of a range hold a term, given the places of each of its stems.

    A term may be a phrase, which a row holds where its stems follow each other.
    """
    starts = _integers(places[0] if places else None)
    for position, listed in enumerate(places[1:], 1):
        starts = np.intersect1d(starts, _integers(listed) - position, assume_unique=True)
    rows = starts >> (_OFFSET_BITS + 1)
    first, end = rows.searchsorted((after, last), "right")
    rows = rows[first:end]
    is_head = (starts[first:end] >> _OFFSET_BITS) & 1
    is_new_row = np.ones(len(rows), np.bool_)
    is_new_row[1:] = rows[1:] != rows[:-1]
    [runs] = is_new_row.nonzero()
    return _Holders(
        numbers=rows[runs].astype(np.int32),
        frequencies=np.add.reduceat(np.where(is_head, bm25.HEAD_WEIGHT, 1), runs, dtype=np.float32),
        in_head=np.add.reduceat(is_head, runs) > 0,
    )


@cache
def _scratch_index() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", check_same_thread=False)
    db.execute(f"CREATE VIRTUAL TABLE words USING fts5 (head, rest, tokenize = '{TOKENIZER}')")
    db.execute("CREATE VIRTUAL TABLE word_places USING fts5vocab (words, instance)")
    return db


def _ask_scratch_index(rows: list[tuple[int, str, str]], query: str) -> list[Any]:
    """Query an index of just these rows. FTS5 tells what it makes of a text only by indexing it."""
    with _SCRATCH_LOCK:
        db = _scratch_index()
        try:
            db.executemany("INSERT INTO words (rowid, head, rest) VALUES (?, ?, ?)", rows)
            return db.execute(query).fetchall()
        finally:
            db.rollback()


@lru_cache(maxsize=20_000)
def _stems(term: str) -> list[str]:
    places = _ask_scratch_index([(1, term, "")], "SELECT offset, term FROM word_places")
    return [stem for _, stem in sorted(places)]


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
