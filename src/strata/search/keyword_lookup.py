"""The two ways to find terms' best holders. Each gives what scoring every match would give."""

from collections.abc import Collection
from itertools import accumulate
from typing import TYPE_CHECKING

from strata.model.words import any_of
from strata.store.index import bm25
from strata.store.index.query import Records, Scored, best_first
from strata.store.index.where import Where

if TYPE_CHECKING:
    from strata.store.index.postings import Postings

# About this many records are scored before anything is known of the best scores.
_SCORED_FIRST = 4000
_FEW_TERMS = 6
_SPARE = 1.2  # more are looked up than are wanted, since some have ended or are not the reader's


def lookup_for(reading: Records) -> "Lookup":
    postings = reading.index.postings()
    return InMemory(reading, postings) if postings else OnDisk(reading)


class InMemory:
    """Scores every match, from the postings that a long-lived process keeps."""

    def __init__(self, reading: Records, postings: "Postings") -> None:
        self._reading = reading
        self._postings = postings

    def ranked(self, terms: list[str], where: Where, limit: int) -> list[Scored]:
        reading = self._reading
        best: list[Scored] = []
        for scores in self._postings.best_first(reading.index.db, terms, int(limit * _SPARE) + 1):
            best += reading.scored(scores, where)
            if len(best) >= limit:
                break
        return best_first(best)[:limit]

    def holding(self, term: str, numbers: Collection[int], *, in_head: bool = False) -> set[int]:
        return self._postings.holding(self._reading.index.db, term, numbers, in_head=in_head)


class OnDisk:
    """Has FTS5 score the matches. That is the cost, so it scores as few as it can."""

    def __init__(self, reading: Records) -> None:
        self._reading = reading
        self._anchor: str | None = None  # a query that each of the best matches, if one is known

    def ranked(self, terms: list[str], where: Where, limit: int) -> list[Scored]:
        """Find the best by MaxScore.

        The holders of the rarest terms go first, and it ends once the other terms together could
        not lift a record among the best.
        """
        reading = self._reading
        size = reading.size
        totals = {term: reading.holders(term) for term in terms}
        left = sorted(filter(totals.get, terms), key=totals.__getitem__)

        def ceiling(held: list[str]) -> float:
            # `size` also counts redacted records, which can only raise the IDF.
            return sum(bm25.idf(totals[term], size) for term in held) * (bm25.K1 + 1)

        best: list[Scored] = []
        done: list[str] = []
        floor = 0.0
        batch = _SCORED_FIRST
        while left and ceiling(left) >= floor:
            postings = list(accumulate(totals[term] for term in left))
            if not floor:
                count = max(1, sum(held <= batch for held in postings))
                batch *= 4
            elif len(left) <= _FEW_TERMS:
                count = 1
            else:  # every query counts its terms' holders again, so these go together
                count = sum(ceiling(left[start:]) >= floor for start in range(len(left)))
            may_be_scored_twice = ceiling(left[:count]) >= floor
            if may_be_scored_twice and 2 * postings[count - 1] > postings[-1]:
                count = len(left)
            rare, left = left[:count], left[count:]
            done += rare
            # BM25 counts a term each time that the query has it, so `rare AND (rare OR left)` is
            # out. A query that lacks some of a record's terms scores it too low, and another puts
            # it right.
            queries = [f"({any_of(rare)}) AND ({any_of(left)})"] if left else []
            for query in (*queries, any_of(rare)):
                if query in queries or ceiling(rare) >= floor:
                    best = best_first([*best, *reading.ranked(query, where, limit, floor)])[:limit]
                    floor = best[-1].score if len(best) == limit else 0.0
        self._anchor = any_of(done) if left else None
        return best

    def holding(self, term: str, numbers: Collection[int], *, in_head: bool = False) -> set[int]:
        """Which of these, which `ranked` gave, hold a term."""
        match = f"head : {any_of([term])}" if in_head else any_of([term])
        # With rarer words beside it, FTS5 can skip most of a common word's records.
        if self._anchor and self._reading.holders(term) > _SCORED_FIRST:
            match += f" AND ({self._anchor})"
        return self._reading.matching(match, numbers)


Lookup = InMemory | OnDisk
