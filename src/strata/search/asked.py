"""The order of the records that were found for someone who asked, in `search` or a brief.

`fusion` finds them, and `relevance` says which are near enough. Here the best become the ranker's
candidates, with their merits and their worth.
"""

import re
from bisect import insort
from collections import defaultdict
from collections.abc import Mapping

from strata.model import globs
from strata.model.records import Record
from strata.model.values import Footing
from strata.search import ranker
from strata.search.footing import LEAST_WORTH, FootingOf, worth_on
from strata.search.ranker import Candidate
from strata.search.record_candidates import RECORD
from strata.search.task import Task
from strata.sources import terms

_LINKS_COUNTED = 3
_MOST_PATHS = 5


def ordered(
    scores: dict[str, float],
    best: Mapping[str, Record],
    query: str,
    footing_of: FootingOf,
    *,
    by_meaning: bool,
    shown: int | None = None,
) -> dict[str, float]:
    """The ranker's scores, best first, as shares of the best.

    `scores` are the fused ones, and `best` has the records of the first of them. The others follow
    in their order. If only the first few are `shown`, only their places are exact.
    """
    candidates = _candidates(scores, best, query, by_meaning=by_meaning)
    _weigh(candidates, footing_of, shown)
    totals = {c.item.id: c.score - LEAST_WORTH for c in ranker.ranked(candidates)}
    for key, score in scores.items():
        totals.setdefault(key, ranker.MERITS[ranker.FUSED_SCORE] * score)
    top = max(totals.values(), default=0) or 1
    return {key: round(total / top, 4) for key, total in totals.items()}


def _candidates(
    scores: dict[str, float], best: Mapping[str, Record], query: str, *, by_meaning: bool
) -> list[Candidate[Record]]:
    support = _support_of_links(scores, best)
    paths = _paths_in(query)
    # Beside meaning, the title found no more right records.
    task = Task("" if by_meaning else query)
    candidates = []
    for key, score in scores.items():
        if not (record := best.get(key)):
            continue
        merits = {ranker.FUSED_SCORE: score}
        if key in support:
            merits[ranker.LINKED_MATCHES] = support[key]
        if any(_is_about(record, path) for path in paths):
            merits[ranker.NAMED_PATH] = 1
        if task:
            merits[ranker.NAMED_TITLE] = task.share_of_title(terms.stems(record.content.title))
        candidates.append(Candidate(record, RECORD, len(scores), {}, merits=merits))
    return candidates


def _support_of_links(scores: dict[str, float], best: Mapping[str, Record]) -> dict[str, float]:
    """How well the best few of each record's linked records match, whichever end has the link."""
    linked: dict[str, set[str]] = defaultdict(set)
    for key, record in best.items():
        for link in record.links:
            if link.target in best:
                linked[key].add(link.target)
                linked[link.target].add(key)
    return {
        key: sum(sorted(scores[other] for other in others)[-_LINKS_COUNTED:]) / _LINKS_COUNTED
        for key, others in linked.items()
    }


def _paths_in(query: str) -> list[str]:
    names = (word.rstrip(".").removeprefix("./") for word in re.findall(r"[\w./-]+", query))
    return [name for name in names if "/" in name or "." in name][:_MOST_PATHS]


def _is_about(record: Record, path: str) -> bool:
    """Whether it is anchored to a file whose path ends so, or its `paths` cover this one."""
    content = record.content
    if any(f"/{anchor.file}".endswith(f"/{path}") for anchor in content.anchors):
        return True
    return bool(content.paths) and globs.matches(content.paths, path)


def _weigh(candidates: list[Candidate[Record]], footing_of: FootingOf, shown: int | None) -> None:
    """Put each on its footing. Those that none could lift among the `shown` count as in doubt."""
    if shown:
        candidates = ranker.ranked(_put_on(c, Footing.CHECKED) for c in candidates)
    scores: list[float] = []  # of those whose footing was found, lowest first
    for candidate in candidates:
        if shown and len(scores) >= shown and candidate.score < scores[-shown]:
            _put_on(candidate, Footing.DOUBTED)
        else:
            insort(scores, _put_on(candidate, footing_of(candidate.item)).score)


def _put_on(candidate: Candidate[Record], footing: int) -> Candidate[Record]:
    candidate.worth = worth_on(candidate.item, footing)
    # Worth alone moves a record less than a word more or less does in a fused score.
    candidate.merits[ranker.SOUND_FOOTING] = 1 - footing / Footing.DOUBTED
    return candidate
