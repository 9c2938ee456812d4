"""What diffs tell: the lines that are edited and not committed, and whether a commit's are gone."""

import re

from msgspec import Struct

from strata.sources.history import git_log
from strata.sources.history.query import Commit, History
from strata.system import git
from strata.system.git import Repository

_PLAIN_DIFF = ("-p", "-U0", "--no-ext-diff", "--no-textconv", "--no-color")
_HUNK = r"(?m)^@@ -(\d+)(?:,(\d+))? \+\d+(?:,\d+)? @@.*\n"
_SECONDS = 0.5
_MOST_FILES_SEARCHED = 12
_LARGEST_FILE = 2_000_000
# A shorter line, such as a closing brace, is in every file.
_TELLING_CHARS = 12


class Hunk(Struct, frozen=True):
    """An edit, by its lines at HEAD. An insertion has the two lines that it goes between."""

    first: int
    last: int
    removed: list[str]
    added: list[str]


def uncommitted(repository: Repository, file: str) -> list[Hunk]:
    arguments = ("--literal-pathspecs", "diff-index", *_PLAIN_DIFF, "HEAD", "--", file)
    printed = git.run(repository.root, *arguments, variables=git_log.OFFLINE, seconds=_SECONDS)
    parts = re.split(_HUNK, (printed or b"").decode(errors="replace"))[1:]
    hunks = []
    for start, count, text in zip(parts[0::3], parts[1::3], parts[2::3], strict=True):
        first = int(start)
        length = int(count or 1)
        rows = text.split("\n")
        hunk = Hunk(
            first=max(first, 1),
            last=first + length - 1 if length else first + 1,
            removed=[row[1:] for row in rows if row.startswith("-")],
            added=[row[1:] for row in rows if row.startswith("+")],
        )
        hunks.append(hunk)
    return hunks


def changed_since(repository: Repository, commits: list[str]) -> set[str]:
    """The files that are new, or are not as they were at one of these commits."""
    changed = set(repository.paths("ls-files", "-z", "--others", "--exclude-standard"))
    for commit in dict.fromkeys(commits):
        arguments = ("diff", "--name-only", "--no-renames", "--no-ext-diff", "-z", commit, "--")
        printed = git.run(repository.root, *arguments, variables=git_log.OFFLINE)
        changed.update((printed or b"").decode(errors="replace").split("\0"))
    return changed


def with_lines_gone(history: History, commits: list[Commit]) -> set[str]:
    """Those that added lines, of which none is in any of their files today."""
    small = {c.sha: c for c in commits if 0 < len(c.files) <= _MOST_FILES_SEARCHED}
    if not small:
        return set()
    arguments = ("diff-tree", "--stdin", "--root", "-r", *_PLAIN_DIFF, "--format=%x00%H")
    printed = git.run(
        history.repository.root,
        *arguments,
        stdin="".join(f"{sha}\n" for sha in small).encode(),
        variables=git_log.OFFLINE,
        seconds=_SECONDS,
    )
    gone = set()
    for patch in (printed or b"").split(b"\0")[1:]:
        rows = patch.split(b"\n")
        commit = small.get(rows[0].decode(errors="replace"))
        added = {row[1:].strip() for row in rows if row[:1] == b"+" and row[:4] != b"+++ "}
        added = {row for row in added if len(row) >= _TELLING_CHARS}
        if commit and added and not _any_remains(history, commit, added):
            gone.add(commit.sha)
    return gone


def _any_remains(history: History, commit: Commit, added: set[bytes]) -> bool:
    """True also if a file cannot be searched, as when it is left out of a sparse checkout."""
    repository = history.repository
    for file in commit.files:
        name = history.name_today(file, commit.back)
        path = repository.root / name
        if path.is_symlink() or not path.is_file():
            if repository.leaves_out(name):
                return True
            continue
        if path.stat().st_size > _LARGEST_FILE:
            return True
        if not added.isdisjoint(map(bytes.strip, path.read_bytes().split(b"\n"))):
            return True
    return False
