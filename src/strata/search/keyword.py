"""Keyword search. The user's text never reaches FTS5, only the words taken from it."""

import math
from collections import Counter
from functools import cached_property
from itertools import combinations

from msgspec import Struct

from strata.model import words
from strata.search.keyword_lookup import Lookup, lookup_for
from strata.store.index.query import Records
from strata.store.index.where import Where

CANDIDATES = 100
_MOST_TERMS = 64
_COMMON_WEIGHT, _MOST_UNKNOWN = 0.3, 4
_LONG_CHARS, _NEAR_WORDS = 500, 5


class Match(Struct, frozen=True):
    """All but its id and score is looked up when first asked for, so while the index is open."""

    id: str
    score: float  # BM25
    _n: int
    _overlap: "_Overlap"

    @property
    def terms(self) -> frozenset[str]:
        """The query's topics that it holds."""
        return self._overlap.held[self._n][0]

    @property
    def coverage(self) -> float:
        """Their share of the query, with rare words counting for more."""
        return self._overlap.held[self._n][1] / self._overlap.whole

    @property
    def known(self) -> float:
        """The same, of only those topics that memory has at all."""
        return self._overlap.held[self._n][1] / (self._overlap.known or 1)

    @property
    def headline(self) -> bool:
        """Whether its title, subject or tags hold one that is rare."""
        return self._n in self._overlap.headlines

    @property
    def named(self) -> float:
        """The share of those fields' own topics that the query has."""
        return self._overlap.named(self._n)

    @property
    def lengthy(self) -> bool:
        return self._overlap.is_lengthy(self._n)

    @property
    def scattered(self) -> bool:
        """Whether it is lengthy, and holds no two of them close together."""
        return self.lengthy and self._n in self._overlap.scattered

    @property
    def among(self) -> int:
        """How many records there are to match by chance."""
        return self._overlap.size


def matches(reading: Records, query: str, where: Where, limit: int = CANDIDATES) -> list[Match]:
    """The best matches, best first."""
    terms = words.terms(query)
    if len(terms) > _MOST_TERMS:  # a long text is searched by its rarest words that memory has
        totals = {term: reading.holders(term) for term in terms}
        terms = sorted(filter(totals.get, terms), key=totals.__getitem__)[:_MOST_TERMS]
    if not terms:
        return []
    lookup = lookup_for(reading)
    ranked = lookup.ranked([*terms, *words.compounds(query)], where, limit)
    if not ranked:
        return []
    topics = [topic for topic in words.topics(query) if topic in terms] or terms
    overlap = _Overlap(reading, lookup, topics, [row.n for row in ranked])
    return [Match(row.id, row.score, row.n, overlap) for row in ranked]


class _Overlap:
    """What a query shares with each of its matches. Most callers need only a part of it."""

    def __init__(
        self, reading: Records, lookup: Lookup, topics: list[str], numbers: list[int]
    ) -> None:
        self._reading = reading
        self._lookup = lookup
        self._numbers = numbers
        self._named: dict[int, float] = {}
        self._lengthy: dict[int, bool] = {}
        self.size = reading.size
        self._totals = totals = {topic: reading.holders(topic) for topic in topics}
        common = set() if all(map(words.is_common, topics)) else {*filter(words.is_common, topics)}
        # A word that memory lacks says no more about a match than the rarest word it has.
        self._weights = weights = {
            t: math.log(1 + self.size / max(totals[t], 1)) * (_COMMON_WEIGHT if t in common else 1)
            for t in topics
        }
        self._rare = {t for t in topics if totals[t] <= max(5, self.size // 10)} - common
        self.known = sum(weights[t] for t in topics if totals[t])
        # A wordy task is not less about its subject than a terse one.
        unknown = sorted(weights[t] for t in topics if not totals[t])
        self.whole = self.known + sum(unknown[-_MOST_UNKNOWN:])

    @cached_property
    def _holders(self) -> dict[str, set[int]]:
        totals = self._totals
        return {t: self._lookup.holding(t, self._numbers) if totals[t] else set() for t in totals}

    @cached_property
    def _heading(self) -> dict[str, set[int]]:
        holding = self._lookup.holding
        return {t: holding(t, held, in_head=True) for t, held in self._holders.items() if held}

    @cached_property
    def held(self) -> dict[int, tuple[frozenset[str], float]]:
        """Each record's topics, and their weight."""
        topics: dict[int, tuple[str, ...]] = dict.fromkeys(self._numbers, ())
        for topic, held in self._holders.items():
            for number in held:
                topics[number] += (topic,)
        # Most of the records share one of a few sets of topics.
        weighed = {
            own: (frozenset(own), sum(self._weights[topic] for topic in own))
            for own in set(topics.values())
        }
        return {number: weighed[own] for number, own in topics.items()}

    @cached_property
    def headlines(self) -> set[int]:
        return {n for topic in self._rare for n in self._heading.get(topic, ())}

    def named(self, number: int) -> float:
        if number not in self._named:
            # Those that hold as many of the topics will be asked about too.
            least = len(self.held[number][0])
            alike = {n for n, (own, _) in self.held.items() if len(own) >= least} - set(self._named)
            counts = Counter(n for held in self._heading.values() for n in held & alike)
            self._named |= dict.fromkeys(alike, 0)
            for n, topics in self._reading.head_topics(counts).items():
                self._named[n] = min(1, counts[n] / topics)
        return self._named[number]

    def is_lengthy(self, number: int) -> bool:
        if number not in self._lengthy:
            self._lengthy[number] = bool(self._reading.lengthy([number], _LONG_CHARS))
        return self._lengthy[number]

    @cached_property
    def scattered(self) -> set[int]:
        lengthy = self._reading.lengthy(self._numbers, _LONG_CHARS)
        return lengthy - _together(self._reading, self._holders, self._weights, lengthy)


def _together(
    reading: Records, holders: dict[str, set[int]], weights: dict[str, float], numbers: set[int]
) -> set[int]:
    """Those of these records in which two topics stand close, if the query has two."""
    if len(holders) < 2:
        return numbers
    topics = sorted((t for t in holders if holders[t] & numbers), key=lambda t: -weights[t])
    pairs = [f'NEAR("{a}" "{b}", {_NEAR_WORDS})' for a, b in combinations(topics[:8], 2)]
    return reading.matching(" OR ".join(pairs), numbers) if pairs else set()
