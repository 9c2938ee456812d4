"""Keyword search. The user's text never reaches FTS5, only the words taken from it."""

import math
from collections.abc import Iterable

from msgspec import Struct

from strata.model import words
from strata.store.reading import Reading, Where

CANDIDATES = 100


class Match(Struct, frozen=True):
    id: str
    score: float  # BM25
    terms: frozenset[str]  # the query's topics that it holds
    coverage: float  # their share of the query, with rare words counting for more
    headline: bool  # whether its title, subject or tags hold one that is rare


def any_of(terms: Iterable[str]) -> str:
    return " OR ".join(f'"{term}"' for term in terms)


def matches(reading: Reading, query: str, where: Where, limit: int = CANDIDATES) -> list[Match]:
    """The best matches, best first."""
    if not (terms := words.terms(query)):
        return []
    ranked = reading.ranked(any_of((*terms, *words.compounds(query))), where, limit)
    if not ranked:
        return []
    numbers, size = [number for _, number, _ in ranked], reading.size
    holders: dict[str, set[int]] = {}
    weights: dict[str, float] = {}
    rare = []
    for topic in words.topics(query) or terms:
        total, holders[topic] = reading.matching(any_of([topic]), numbers)
        # A word that memory lacks says no more about a match than the rarest word it has.
        weights[topic] = math.log(1 + size / max(total, 1))
        if 0 < total <= max(5, size // 10):
            rare.append(topic)
    headlines = reading.matching(f"head : ({any_of(rare)})", numbers)[1] if rare else set()
    found = []
    for record_id, number, score in ranked:
        held = [topic for topic in holders if number in holders[topic]]
        coverage = sum(weights[topic] for topic in held) / sum(weights.values())
        found.append(Match(record_id, score, frozenset(held), coverage, number in headlines))
    return found
