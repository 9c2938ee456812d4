"""The commits that may bear on a task, some files or some lines, each with its features."""

import math
from collections import Counter, defaultdict

from msgspec import Struct

from strata.model.anchors import Lines
from strata.search import ranker
from strata.search.focus import Focus
from strata.search.ranker import Candidate
from strata.search.task import Features, Matcher
from strata.sources import terms
from strata.sources.excerpts import COMMIT
from strata.sources.history.blame import blame, ever_changed
from strata.sources.history.index import KEPT
from strata.sources.history.query import Commit, History
from strata.sources.history.substance import explains, says_nothing

_BY_WORDS = 60
_BY_FILE = 25
_BY_LINES = 40
# The files of the best matches by word hint at where the work will be.
_BEST_MATCHES = 8
_LIKELY_FILES = 4
_BY_LIKELY_FILE = 6
_NEAR_LINES = 10
_MOST_FILES = 5
_LARGE_FILES = 15
_SPRAWLING_FILES = 25
_SHARE_REPLACED = 0.15
_SHARE_AROUND_INSERTION = 0.5


class _Blamed(Struct):
    """The share of some lines that each commit last changed."""

    read: Counter[int]
    edited: Counter[int]
    removed: Counter[int]
    near: Counter[int]


def commit_candidates(history: History, focus: Focus) -> list[Candidate[Commit]]:
    holders = history.holders(focus.task.topics)
    matcher = Matcher(focus.task, holders, history.size, at_work=focus.only_files)
    commits = history.commits(history.matching(holders, _BY_WORDS, exhaustive=focus.exhaustive))
    by_words = {key: matcher.features(c.subject, c.body) for key, c in commits.items()}
    likely = _likely_files(commits, by_words)

    recency = _recency_in_files(history, focus.files[:_MOST_FILES])
    blamed = _blame(history, focus)
    wanted = {key for key, rank in recency.items() if rank <= _BY_FILE}
    for shares in (blamed.read, blamed.edited, blamed.near):
        wanted.update(key for key, _ in shares.most_common(_BY_LINES))
    for file, _ in likely.most_common(_LIKELY_FILES):
        wanted.update(history.latest_on(file, _BY_LIKELY_FILE))
    commits |= history.commits(wanted - commits.keys())

    candidates = []
    for key, commit in commits.items():
        if focus.edited and key not in blamed.near:
            continue  # it is no reason for the lines that were edited
        if says_nothing(commit.subject, commit.body):
            continue
        features = by_words.get(key) or matcher.features(commit.subject, commit.body)
        if key not in recency and (focus.only_files or not features.get("words")):
            continue
        is_elsewhere = any(focus.read.values()) and key not in blamed.read and not commit.is_revert
        if focus.only_files and is_elsewhere and features.get("one_word", 1):
            continue  # it changed other lines than those that were read, for another purpose
        features |= _own_features(commit)
        if focus.task:
            features["path_words"] = matcher.share(set(terms.stems(" ".join(commit.files))))
            features["likely_files"] = max((likely[file] for file in commit.files), default=0)
        if key in recency:
            features["file"] = 1
            features["latest_in_file"] = 1 / math.sqrt(recency[key])
        features["lines_read"] = math.sqrt(blamed.read[key])
        features["lines_edited"] = math.sqrt(blamed.edited[key])
        features["lines_near"] = math.sqrt(blamed.near[key])
        features["wrote_edited_line"] = float(key in blamed.edited)
        candidate = Candidate(commit, COMMIT, history.size, features, _worth(commit))
        # Whoever changes a line should hear its reason, however old that is.
        has_reason = candidate.worth >= ranker.PLAIN and commit.size > 0
        is_replaced = blamed.removed[key] >= _SHARE_REPLACED
        is_broken_into = blamed.edited[key] >= _SHARE_AROUND_INSERTION
        candidate.certain = has_reason and (is_replaced or is_broken_into)
        candidates.append(candidate)
    return candidates


def _own_features(commit: Commit) -> Features:
    return {
        "commit": 1,
        "age": math.log1p(commit.back) / 10,
        "size": math.log1p(min(commit.size, _LARGE_FILES)) / 5,
    }


def _worth(commit: Commit) -> float:
    if commit.is_revert:
        return ranker.WARNING
    if commit.size > _SPRAWLING_FILES:
        return ranker.SPRAWLING
    return ranker.PLAIN if explains(commit.subject, commit.body) else ranker.UNEXPLAINED


def _likely_files(commits: dict[int, Commit], by_words: dict[int, Features]) -> Counter[str]:
    """Each file's share of the best matches. A match with many files says less of each."""
    best = sorted(commits, key=lambda key: -by_words[key]["words"])[:_BEST_MATCHES]
    shares: dict[str, float] = defaultdict(float)
    for key in best:
        for file in commits[key].files:
            shares[file] += by_words[key]["words"] / math.sqrt(len(commits[key].files))
    return Counter({file: math.sqrt(share / _BEST_MATCHES) for file, share in shares.items()})


def _recency_in_files(history: History, files: list[str]) -> dict[int, int]:
    """Each commit's best place in the files' histories, where the latest is 1."""
    places: dict[int, int] = {}
    for file in files:
        kept = (change for change in history.changes_of(file) if change.state == KEPT)
        for place, change in enumerate(kept, 1):
            places[change.commit_id] = min(place, places.get(change.commit_id, place))
    return places


def _blame(history: History, focus: Focus) -> _Blamed:
    read: list[str] = []
    edited: list[str] = []
    removed: list[str] = []
    near: list[str] = []
    seconds = focus.blame_seconds / max(1, min(_MOST_FILES, len(focus.read) + len(focus.edited)))
    for file, ranges in list(focus.read.items())[:_MOST_FILES]:
        read += blame(history, file, ranges, seconds, committed=False).values()
    for file, ranges in list(focus.edited.items())[:_MOST_FILES]:
        wider = [(max(1, first - _NEAR_LINES), last + _NEAR_LINES) for first, last in ranges]
        for line, sha in blame(history, file, wider, seconds, committed=True).items():
            near.append(sha)
            if _holds(ranges, line):
                edited.append(sha)
            if _holds(focus.removed.get(file, []), line):
                removed.append(sha)
    for file, ranges in focus.read.items() if focus.with_former_lines else ():
        for lines in ranges:
            read += set(ever_changed(history, file, lines, seconds / 4)).difference(read)
    ids = history.ids_of({*read, *near})
    return _Blamed(
        read=_shares(read, ids),
        edited=_shares(edited, ids),
        removed=_shares(removed, ids),
        near=_shares(near, ids),
    )


def _holds(ranges: list[Lines], line: int) -> bool:
    return any(first <= line <= last for first, last in ranges)


def _shares(shas: list[str], ids: dict[str, int]) -> Counter[int]:
    counts = Counter(shas)
    return Counter({ids[sha]: count / len(shas) for sha, count in counts.items() if sha in ids})
