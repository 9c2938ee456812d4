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

FootingOf = Callable[[Record], int]

# Finding a footing reads files, and those further down a list are never shown.
MOST_WEIGHED = 60
_STEP = 0.02
# The most worth at each footing. They lie between any checked record's and any excerpt's.
_CEILINGS = {Footing.CHANGED_ELSEWHERE: 0.95, Footing.UNCHECKED: 0.87, Footing.DOUBTED: 0.79}
LEAST_WORTH = _CEILINGS[Footing.DOUBTED]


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
