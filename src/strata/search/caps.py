"""How many excerpts of one sort are worth saying unasked, once the ranker has ordered them."""

from strata.search import ranker
from strata.search.excerpt_finder import Item
from strata.search.ranker import Candidate
from strata.sources.documents.query import Passage
from strata.sources.excerpts import DISCUSSION
from strata.sources.history.query import Commit

_MOST_DISCUSSIONS = 2
_MOST_COMMITS = 3
_BEHIND_THE_BEST = 1.75
_ON_SUBJECT = 0.2


def capped(candidates: list[Candidate[Item]]) -> list[Candidate[Item]]:
    """The candidates in their order, less the surplus of each sort."""
    return _few_discussions(_few_commits(_sparing(candidates)))


def _few_commits(candidates: list[Candidate[Item]]) -> list[Candidate[Item]]:
    """Busy code has many commits that are nearly relevant, and the later ones seldom help."""
    commits = [c for c in candidates if isinstance(c.item, Commit) and not c.item.is_revert]
    best = max((commit.relevance for commit in commits), default=0)
    surplus = []
    for rank, commit in enumerate(commits):
        # In a long message, a task's words also turn up by chance.
        is_on_subject = commit.features.get("title_words", 1) >= _ON_SUBJECT
        is_late = rank >= (_MOST_COMMITS if is_on_subject else _MOST_COMMITS - 1)
        if not commit.certain and (is_late or commit.relevance < best - _BEHIND_THE_BEST):
            surplus.append(commit)
    return [candidate for candidate in candidates if candidate not in surplus]


def _few_discussions(candidates: list[Candidate[Item]]) -> list[Candidate[Item]]:
    """They are long. Those that tie with the last one kept are its amendments, and stay with it."""
    talks = [
        c
        for c in candidates
        if not isinstance(c.item, Commit | Passage) and c.item.kind == DISCUSSION
    ]
    if len(talks) <= _MOST_DISCUSSIONS:
        return candidates
    surplus = [talk for talk in talks if talk.score < talks[_MOST_DISCUSSIONS - 1].score]
    return [candidate for candidate in candidates if candidate not in surplus]


def _sparing(candidates: list[Candidate[Item]]) -> list[Candidate[Item]]:
    """A manual's page or a bare subject only shows where to look, so one of each is enough."""
    kept = []
    pointed_to = set()
    for candidate in candidates:
        if candidate.worth >= ranker.PLAIN or candidate.source not in pointed_to:
            kept.append(candidate)
        if candidate.worth < ranker.PLAIN:
            pointed_to.add(candidate.source)
    return kept
