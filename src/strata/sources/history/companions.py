"""The files that usually change together with a file."""

import re
from collections import Counter
from collections.abc import Collection

from msgspec import Struct

from strata.sources.history.index import KEPT
from strata.sources.history.query import MOST_FILES, History

_COMMITS_COUNTED = 30
# For a reminder that nobody asked for, and for a list that someone did.
_USUALLY = (5, 0.75)
_OFTEN = (3, 0.3)
# A changelog is skipped by changes that no user sees, and is still due for the others.
_CHANGELOG_SHARE = 0.5
_CHANGELOG = (
    r"(?i)(?:^|/)(?:change[-_]?log|changes|history|news|release[-_]?notes)"
    r"(?:\.(?:md|rst|txt|adoc))?$"
)
# Some projects add a file for each change instead.
_NOTES_FOLDER = (
    r"(?i)^(.*?(?:^|/)(?:\.changeset|\.?change(?:s|logs?)(?:\.d)?|news(?:fragments|\.d)?"
    r"|releasenotes)/)"
)


class Companion(Struct, frozen=True):
    file: str  # or a folder of release notes, ending in a slash
    together: int
    of: int  # how many of the other file's last commits were counted

    def is_among(self, files: Collection[str]) -> bool:
        if self.file.endswith("/"):
            return any(file.startswith(self.file) for file in files)
        return self.file in files


def usual(history: History, file: str) -> list[Companion]:
    return _companions(history, file, *_USUALLY)


def frequent(history: History, file: str) -> list[Companion]:
    return _companions(history, file, *_OFTEN)


def _companions(history: History, file: str, fewest: int, share: float) -> list[Companion]:
    """The most frequent first, by today's names. A file that is gone is no companion."""
    changes = [
        change
        for change in history.changes_of(file)
        if change.state == KEPT and change.size <= MOST_FILES
    ][:_COMMITS_COUNTED]
    files = history.files_of([change.commit_id for change in changes])
    names: dict[str, str] = {}
    changelogs: dict[str, str] = {}  # each folder's latest, since one may be rewritten as another
    counts: Counter[str] = Counter()
    for change in changes:
        for path in files[change.commit_id]:
            if path in names:
                continue
            name = history.name_today(path, history.size - change.position)
            if folder := re.match(_NOTES_FOLDER, name):
                name = folder[1]
            elif re.search(_CHANGELOG, name):
                name = changelogs.setdefault(name.rpartition("/")[0], name)
            names[path] = name
        counts.update({names[path] for path in files[change.commit_id]})
    companions = []
    for name, together in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])):
        is_changelog = name.endswith("/") or name in changelogs.values()
        needed = min(share, _CHANGELOG_SHARE) if is_changelog else share
        is_often = together >= max(fewest, needed * len(changes))
        if is_often and name != file and _is_kept(history, name):
            companions.append(Companion(name, together, len(changes)))
    return companions


def _is_kept(history: History, name: str) -> bool:
    """A file that was taken out of git may still be on the disk, ignored."""
    changes = history.changes_of(name)
    is_deleted = bool(changes) and not changes[0].new_blob
    return not is_deleted and (history.repository.root / name).exists()
