"""Keyword search. The user's text never reaches FTS5, only the words taken from it."""

import math
from collections.abc import Iterable
from itertools import accumulate, combinations

from msgspec import Struct

from strata.model import words
from strata.store.reading import Reading
from strata.store.where import Where

CANDIDATES = 100
_MOST_TERMS = 64
_SCORED_IN_FULL, _MOST_SCORED, _ENOUGH = 20_000, 4000, 20
_COMMON_WEIGHT, _MOST_UNKNOWN = 0.3, 4
_LONG_CHARS, _NEAR_WORDS = 500, 5


class Match(Struct, frozen=True):
    id: str
    score: float  # BM25
    terms: frozenset[str]  # the query's topics that it holds
    coverage: float  # their share of the query, with rare words counting for more
    known: float  # the same, of only those topics that memory has at all
    headline: bool  # whether its title, subject or tags hold one that is rare
    lengthy: bool
    scattered: bool  # whether it is lengthy, and holds no two of them close together
    among: int  # how many records there are to match by chance


def any_of(terms: Iterable[str]) -> str:
    return " OR ".join(f'"{term}"' for term in terms)


def matches(reading: Reading, query: str, where: Where, limit: int = CANDIDATES) -> list[Match]:
    """The best matches, best first."""
    terms = words.terms(query)
    if len(terms) > _MOST_TERMS:  # a long text is searched by its rarest words that memory has
        totals = {term: reading.holders(any_of([term])) for term in terms}
        terms = sorted(filter(totals.get, terms), key=totals.__getitem__)[:_MOST_TERMS]
    if not terms:
        return []
    size = reading.size
    if not (ranked := _ranked(reading, terms, words.compounds(query), where, limit, size)):
        return []
    numbers = [number for _, number, _ in ranked]
    holders: dict[str, set[int]] = {}
    weights: dict[str, float] = {}
    rare, known, unknown = [], 0.0, list[float]()
    topics = [topic for topic in words.topics(query) if topic in terms] or terms
    for topic in topics:
        total, holders[topic] = (
            reading.holders(any_of([topic])),
            reading.matching(any_of([topic]), numbers),
        )
        common = words.is_common(topic) and not all(map(words.is_common, topics))
        # A word that memory lacks says no more about a match than the rarest word it has.
        weights[topic] = math.log(1 + size / max(total, 1)) * (_COMMON_WEIGHT if common else 1)
        known += weights[topic] if total else 0
        unknown += [] if total else [weights[topic]]
        if 0 < total <= max(5, size // 10) and not common:
            rare.append(topic)
    # A wordy task is not less about its subject than a terse one.
    whole = known + sum(sorted(unknown)[-_MOST_UNKNOWN:])
    headlines = reading.matching(f"head : ({any_of(rare)})", numbers) if rare else set()
    lengthy = reading.lengthy(numbers, _LONG_CHARS)
    scattered = lengthy - _together(reading, holders, weights, lengthy)
    found = []
    for record_id, n, score in ranked:
        held = [topic for topic in holders if n in holders[topic]]
        weight = sum(weights[topic] for topic in held)
        shares = (weight / whole, weight / known if known else 0)
        traits = (n in headlines, n in lengthy, n in scattered)
        found.append(Match(record_id, score, frozenset(held), *shares, *traits, size))
    return found


def _ranked(
    reading: Reading, terms: list[str], phrases: list[str], where: Where, limit: int, size: int
) -> list[tuple[str, int, float]]:
    """In a large base, only records that hold one of the rarer words are scored.

    Scoring is the cost, and those that hold none are seldom near the top. The scores are the same.
    """
    totals = {t: reading.holders(any_of([t])) for t in terms} if size > _SCORED_IN_FULL else {}
    ordered = sorted(filter(totals.get, totals), key=totals.__getitem__)
    count = max(1, sum(held <= _MOST_SCORED for held in accumulate(totals[t] for t in ordered)))
    if common := any_of(ordered[count:]):
        rare = any_of((*ordered[:count], *phrases))
        found = reading.ranked(f"({rare}) AND ({common})", where, limit)
        if totals[ordered[0]] <= _MOST_SCORED or len(found) < limit:
            found += reading.ranked(f"({rare}) NOT ({common})", where, limit)
        if len(found) >= min(limit, _ENOUGH):
            return sorted(found, key=lambda row: -row[2])[:limit]
    return reading.ranked(any_of((*terms, *phrases)), where, limit)


def _together(
    reading: Reading, holders: dict[str, set[int]], weights: dict[str, float], numbers: set[int]
) -> set[int]:
    """Those of these records in which two topics stand close, if the query has two."""
    if len(holders) < 2:
        return numbers
    topics = sorted((t for t in holders if holders[t] & numbers), key=lambda t: -weights[t])
    pairs = [f'NEAR("{a}" "{b}", {_NEAR_WORDS})' for a, b in combinations(topics[:8], 2)]
    return reading.matching(" OR ".join(pairs), numbers) if pairs else set()
