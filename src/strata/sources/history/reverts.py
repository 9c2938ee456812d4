"""Whether a commit still holds, or was reverted; and whether a revert was itself undone."""

import re

from strata.sources.history.query import MOST_FILES, MOST_UNDOINGS, Commit, History

_ID = r"\b[0-9a-f]{7,64}\b"
_OF_A_MERGE = r"commit ([0-9a-f]{7,64}), reversing\schanges made to ([0-9a-f]{7,64})"


def undone_by(history: History, commit: Commit) -> Commit | None:
    """The revert of a change, or the return of what a revert took out. None if there is neither."""
    naming = [
        later
        for later in history.naming_as_reverted(commit)
        if later.back < commit.back and commit.sha.startswith(_ids_in(later))
    ]
    if naming:
        return min(naming, key=lambda later: later.back)
    return _by_subject(history, commit) or _with_its_merge(history, commit)


def _by_subject(history: History, commit: Commit) -> Commit | None:
    """A squash or a rebase changes the id that a revert names, but not the subject it quotes."""
    for later in history.next_on_topic(commit):
        if not _share_a_file(history, commit, later):
            continue
        if later.is_revert == commit.is_revert:
            return None
        named = [other for name in _ids_in(later) for other in history.starting_with(name)]
        namesakes = [other for other in named if other.topic == commit.topic]
        # One with the same explanation is the same change, picked onto another branch.
        is_copy = any(commit.body and other.body == commit.body for other in namesakes)
        if not (later.is_revert and namesakes) or is_copy:
            return later
    return None


def _with_its_merge(history: History, commit: Commit) -> Commit | None:
    for later in history.merge_reverts:
        merge = re.search(_OF_A_MERGE, later.body)
        if not merge or later.back >= commit.back or not _share_a_file(history, commit, later):
            continue
        if commit.sha in history.brought_by(merge[1], merge[2]):
            return later
    return None


def _ids_in(commit: Commit) -> tuple[str, ...]:
    return tuple(re.findall(_ID, f"{commit.subject} {commit.body}".lower()))


def _share_a_file(history: History, one: Commit, other: Commit) -> bool:
    """True also if the files of either are not known, as in a clone without trees."""
    files = history.files_of([one.id, other.id])
    if not (files[one.id] and files[other.id]):
        return True
    names = {history.name_today(file, one.back) for file in files[one.id][:MOST_FILES]}
    return not {*names, *files[one.id]}.isdisjoint(files[other.id])


def last_word(history: History, commit: Commit) -> Commit:
    """The commit itself if it stands, and else the latest in its run of reverts and returns."""
    for _ in range(MOST_UNDOINGS):
        later = undone_by(history, commit)
        if later is None:
            break
        commit = later
    return commit


def to_give(history: History, commit: Commit) -> Commit:
    """What to give in a commit's place: itself if its change holds, and else what undid it."""
    last = last_word(history, commit)
    if not commit.is_revert and not last.is_revert:
        return commit  # it came back, and the first message is the one that says why
    return last
