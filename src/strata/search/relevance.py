"""How near a hit has to be. The nearest record is not always near, and wrong memory does harm.

The cosines are on the default model's scale (`scales`), where unrelated texts score below 0.2.
"""

import math
from functools import lru_cache

from strata.model import words
from strata.search.fusion import RankedHit
from strata.search.keyword import Match

_UNRELATED, _FAINT, _NEAR = 0.15, 0.25, 0.4
_SOME_OF_IT, _MOST_OF_IT = 0.1, 0.5
_FAINTEST_HEADLINE = 0.15


def _coverage(hit: RankedHit) -> float:
    return hit.match.coverage if hit.match else 0.0


def is_close(hit: RankedHit) -> bool:
    return (hit.cosine or 0) >= _NEAR or _coverage(hit) >= _MOST_OF_IT


def worth_listing(hit: RankedHit) -> bool:
    """For `search`, where someone asked and will judge for themselves."""
    return (
        hit.cosine is None or hit.cosine >= (_UNRELATED if hit.match else _FAINT) or is_close(hit)
    )


def relevant(hits: list[RankedHit]) -> list[RankedHit]:
    """For briefs, where nobody asked: good in themselves, and not far behind the best."""
    good = [hit for hit in hits if _stands_alone(hit)]
    coverage = max(map(_coverage, good), default=0.0)
    cosine = max((hit.cosine or 0 for hit in good), default=0.0)
    found, covered = [], set[str]()
    for hit in good:
        match = hit.match
        keeps_up = match and match.coverage >= coverage * (0.4 if match.headline else 0.7)
        # A task may have several subjects, and this may be the best on one of them.
        adds = match and match.headline and not match.terms <= covered
        near = (hit.cosine or 0) >= max(_NEAR, cosine * 0.8)
        if keeps_up or adds or near or (match and _is_clear(match, match.terms)):
            found.append(hit)
            covered |= match.terms if match else set()
    return found


def _stands_alone(hit: RankedHit) -> bool:
    match, cosine = hit.match, hit.cosine
    if cosine is not None and cosine >= _NEAR:
        return True
    if match is None or (cosine is not None and cosine < _FAINT and not is_close(hit)):
        return False
    if _is_clear(match, match.terms) or (len(match.terms) >= 5 and not match.scattered):
        return True
    if match.coverage < _FAINTEST_HEADLINE:
        return False
    # The more records there are, the likelier it is that one shares a word by chance.
    by_chance = max(_FAINTEST_HEADLINE, 0.25 * math.log10(match.among / 5))
    bar = min(0.6, by_chance) if match.headline else 0.6
    if match.coverage < bar and (match.known < 0.75 or match.coverage < 0.25):
        return False
    if match.headline or not match.lengthy:
        return True
    # Any long text holds a few of a task's words.
    whole = match.coverage >= 0.9 and len(match.terms) >= 3
    return whole or (not match.scattered and match.coverage >= 0.6)


def _is_clear(match: Match, shared: frozenset[str]) -> bool:
    """Whether the text and the record's title account for enough of each other.

    A count of shared words will not do: a long text shares a few with some record by chance.
    """
    coverage = match.coverage
    if coverage < _SOME_OF_IT:
        return False
    bar = min(1, max(0.55, 0.3 + 0.15 * math.log10(match.among)))
    telling = _telling(shared)
    needed = bar if telling > 1 else 2 * bar
    # `named` has to be looked up, and is at most 1.
    if not telling or coverage + 1 < needed or coverage + match.named < needed:
        return False
    return match.headline or not match.scattered


@lru_cache(maxsize=256)
def _telling(terms: frozenset[str]) -> int:
    """How many of the terms tell something."""
    # By their first letters, so that `edited` and `editing` count once.
    return len({w[:4] for w in terms if len(w) > 1 and not w.isdigit() and not words.is_common(w)})
