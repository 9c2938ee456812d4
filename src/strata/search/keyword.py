"""Keyword search. The user's text never reaches FTS5, only the words taken from it."""

import math
from collections.abc import Iterable
from itertools import accumulate, combinations

from msgspec import Struct

from strata.model import words
from strata.store.reading import Reading
from strata.store.where import Where, among

CANDIDATES = 100
_MOST_TERMS = 64
_SCORED_IN_FULL, _MOST_SCORED, _ENOUGH = 20_000, 4000, 20
_COMMON_WEIGHT, _MOST_UNKNOWN = 0.3, 4
_LONG_CHARS, _NEAR_WORDS = 500, 5
_HEAD = "(SELECT head FROM words WHERE rowid = r.n)"


class Match(Struct, frozen=True):
    id: str
    score: float  # BM25
    terms: frozenset[str]  # the query's topics that it holds
    coverage: float  # their share of the query, with rare words counting for more
    known: float  # the same, of only those topics that memory has at all
    headline: bool  # whether its title, subject or tags hold one that is rare
    named: float  # the share of those fields' own topics that the query has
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
    ranked, anchor = _ranked(reading, terms, words.compounds(query), where, limit, size)
    if not ranked:
        return []
    numbers = [number for _, number, _ in ranked]
    holders: dict[str, set[int]] = {}
    heading: dict[str, set[int]] = {}
    weights: dict[str, float] = {}
    rare, known, unknown = set[str](), 0.0, list[float]()
    topics = [topic for topic in words.topics(query) if topic in terms] or terms
    all_common = all(map(words.is_common, topics))
    for topic in topics:
        word = any_of([topic])
        total = reading.holders(word)
        # With rarer words beside it, FTS5 can skip most of a common word's records.
        sought = f"{word} AND ({anchor})" if anchor and total > _MOST_SCORED else word
        holders[topic] = held = reading.matching(sought, numbers) if total else set()
        heading[topic] = reading.matching(f"head : {sought}", held) if held else set()
        common = words.is_common(topic) and not all_common
        # A word that memory lacks says no more about a match than the rarest word it has.
        weights[topic] = math.log(1 + size / max(total, 1)) * (_COMMON_WEIGHT if common else 1)
        known += weights[topic] if total else 0
        unknown += [] if total else [weights[topic]]
        if 0 < total <= max(5, size // 10) and not common:
            rare.add(topic)
    # A wordy task is not less about its subject than a terse one.
    whole = known + sum(sorted(unknown)[-_MOST_UNKNOWN:])
    heads = dict(reading.values(f"n, {_HEAD}", among("n", set[int]().union(*heading.values()))))
    lengthy = reading.lengthy(numbers, _LONG_CHARS)
    scattered = lengthy - _together(reading, holders, weights, lengthy)
    found = []
    for record_id, n, score in ranked:
        has = [topic for topic in topics if n in holders[topic]]
        in_head = [topic for topic in has if n in heading[topic]]
        weight = sum(weights[topic] for topic in has)
        match = Match(
            record_id,
            score,
            terms=frozenset(has),
            coverage=weight / whole,
            known=weight / known if known else 0,
            headline=not rare.isdisjoint(in_head),
            named=min(1, len(in_head) / _topics_in(heads[n])) if in_head else 0,
            lengthy=n in lengthy,
            scattered=n in scattered,
            among=size,
        )
        found.append(match)
    return found


def _topics_in(head: str) -> int:
    found = set(head.split()) - words.STOP_WORDS - words.WEAK_WORDS
    # Unspaced scripts are indexed by letter as well as by pair, and a query has only the pairs.
    return sum(len(word) > 1 or word.isascii() for word in found) or 1


def _ranked(
    reading: Reading, terms: list[str], phrases: list[str], where: Where, limit: int, size: int
) -> tuple[list[tuple[str, int, float]], str | None]:
    """In a large base, only records that hold one of the rarer words are scored.

    Scoring is the cost, and those that hold none are seldom near the top. The scores are the same.
    The query for those words is given too, if it was used.
    """
    totals = {t: reading.holders(any_of([t])) for t in terms} if size > _SCORED_IN_FULL else {}
    ordered = sorted(filter(totals.get, totals), key=totals.__getitem__)
    count = max(1, sum(held <= _MOST_SCORED for held in accumulate(totals[t] for t in ordered)))
    if common := any_of(ordered[count:]):
        rare = any_of((*ordered[:count], *phrases))
        found = reading.ranked(f"({rare}) AND ({common})", where, limit)
        if totals[ordered[0]] <= _MOST_SCORED or len(found) < limit:
            # `NOT (common)` would count the common words' records again. One that holds such a
            # word and was not found above scores even less here, so it cannot pass those that were.
            both = {row[0] for row in found}
            found += [row for row in reading.ranked(rare, where, limit) if row[0] not in both]
        if len(found) >= min(limit, _ENOUGH):
            return sorted(found, key=lambda row: -row[2])[:limit], rare
    return reading.ranked(any_of((*terms, *phrases)), where, limit), None


def _together(
    reading: Reading, holders: dict[str, set[int]], weights: dict[str, float], numbers: set[int]
) -> set[int]:
    """Those of these records in which two topics stand close, if the query has two."""
    if len(holders) < 2:
        return numbers
    topics = sorted((t for t in holders if holders[t] & numbers), key=lambda t: -weights[t])
    pairs = [f'NEAR("{a}" "{b}", {_NEAR_WORDS})' for a, b in combinations(topics[:8], 2)]
    return reading.matching(" OR ".join(pairs), numbers) if pairs else set()
