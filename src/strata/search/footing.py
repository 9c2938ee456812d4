"""How a record's footing moves it in a ranking.

Of two that are as relevant, one that the files bear out comes first, then one whose code changed
elsewhere, then one that nothing can check, then one in doubt. A rule says what is wanted, which no
file could bear out, so it moves only among rules.
"""

from collections.abc import Callable

from strata.model.records import Record
from strata.model.values import Footing
from strata.search import ranker
from strata.search.ranker import Candidate
from strata.search.record_candidates import worth
from strata.store.index.query import Records

FootingOf = Callable[[Record], int]

# Finding a footing reads files, and those further down a list are never shown.
MOST_WEIGHED = 60
_LOADED_TOGETHER = 20
_STEP = 0.02
_ROUNDING = 0.0002
# The most worth at each footing. They lie between any checked record's and any excerpt's.
_CEILINGS = {Footing.CHANGED_ELSEWHERE: 0.95, Footing.UNCHECKED: 0.87, Footing.DOUBTED: 0.79}
# What is kept of a score from keywords and vectors.
_SHARES = {
    Footing.CHECKED: 1.0,
    Footing.CHANGED_ELSEWHERE: 0.97,
    Footing.UNCHECKED: 0.9,
    Footing.DOUBTED: 0.85,
}


def worth_on(record: Record, footing: int) -> float:
    by_nature = worth(record)
    if footing == Footing.CHECKED:
        return by_nature
    if by_nature >= ranker.CONSTRAINT:
        return by_nature - _STEP * footing
    return _CEILINGS[footing] + _STEP * by_nature


def weighed(candidates: list[Candidate[Record]], footing_of: FootingOf) -> list[Candidate[Record]]:
    """Give each candidate its worth on its footing."""
    for candidate in candidates:
        candidate.worth = worth_on(candidate.item, footing_of(candidate.item))
    return candidates


def footings_in(reading: Records, ids: list[str], footing_of: FootingOf) -> Callable[[str], int]:
    """Gives a record's footing by its id. Few are asked for, so they are loaded in batches."""
    loaded: dict[str, Record] = {}

    def footing_by_id(key: str) -> int:
        if key not in loaded:
            start = ids.index(key)
            loaded.update(reading.by_id(ids[start : start + _LOADED_TOGETHER]))
        return footing_of(loaded[key]) if key in loaded else Footing.DOUBTED

    return footing_by_id


def rescored(
    scores: dict[str, float], footing_of: Callable[[str], int], shown: int | None = None
) -> dict[str, float]:
    """The scores on their records' footings, best first. Those far down count as in doubt.

    If only the first few are `shown`, so do those that no footing could lift among them.
    """
    ordered = sorted(list(scores)[:MOST_WEIGHED], key=lambda key: -scores[key])
    out_of_reach = 0.0
    if shown and len(ordered) > shown:
        out_of_reach = scores[ordered[shown - 1]] * _SHARES[Footing.DOUBTED] - _ROUNDING
    footings: dict[str, int] = {}
    for key in ordered:
        # Until one is checked, a later one could still change `top_share`.
        if scores[key] < out_of_reach and Footing.CHECKED in footings.values():
            break
        footings[key] = footing_of(key)
    # The soundest keep their scores, so that a list of equals is as it was.
    top_share = _SHARES[min(footings.values(), default=Footing.DOUBTED)]
    weighted = {
        key: round(score * _SHARES[footings.get(key, Footing.DOUBTED)] / top_share, 4)
        for key, score in scores.items()
    }
    order = sorted(weighted, key=lambda key: (-weighted[key], footings.get(key, Footing.DOUBTED)))
    return {key: weighted[key] for key in order}
