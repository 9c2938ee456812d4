"""Questions to the index of history. Every answer is about the commits that this HEAD has."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

from msgspec import Struct

from strata.model.words import any_of
from strata.sources import terms
from strata.sources.database import slots
from strata.sources.history import git_log
from strata.sources.history.index import KEPT, TARGET_DIGITS
from strata.system.git import Repository

_RECENT = 400
# A commit that changed more files than this says little of any one.
MOST_FILES = 40
_MOST_RENAMES = 20
_MOST_NAMESAKES = 10
MOST_UNDOINGS = 10


class Commit(Struct, kw_only=True):
    id: int
    sha: str
    time: int
    back: int  # how many commits have come since
    size: int  # how many files it changed
    topic: int
    is_revert: bool
    subject: str
    body: str
    files: list[str] = []  # none for a commit of more than MOST_FILES


class FileChange(Struct, frozen=True):
    """A commit in one file's history."""

    commit_id: int
    sha: str
    state: int
    size: int
    time: int
    position: int
    old_path: str | None
    old_blob: int
    new_blob: int


class History:
    def __init__(
        self,
        connection: sqlite3.Connection,
        repository: Repository,
        worktree: int,
        withheld: Collection[str] = (),
    ) -> None:
        """`withheld` are commits that the reader must not be given."""
        self.repository = repository
        self._connection = connection
        self._worktree = worktree
        self._withheld = withheld
        self._changes: dict[str, list[FileChange]] = {}
        self._merged: dict[str, set[str]] = {}
        self._in_head = f"CROSS JOIN positions p ON p.worktree = {worktree} AND p.commit_id"

    @property
    def folder(self) -> str:
        """Where the index is. It can be written, and only by its owner."""
        _, _, file = self._connection.execute("PRAGMA database_list").fetchone()
        return os.path.dirname(str(file))

    @cached_property
    def size(self) -> int:
        query = "SELECT newest FROM worktrees WHERE id = ?"
        return int(self._connection.execute(query, (self._worktree,)).fetchone()[0])

    def count_kept(self) -> int:
        query = f"SELECT count(*) FROM commits c {self._in_head} = c.id WHERE state = {KEPT}"
        return int(self._connection.execute(query).fetchone()[0])

    def holders(self, stems: Iterable[str]) -> dict[str, int]:
        return terms.holders(self._connection, stems)

    def matching(self, holders: dict[str, int], most: int, *, exhaustive: bool) -> list[int]:
        """The best matches of all time, and the best among recent commits."""
        held = [stem for stem, count in holders.items() if count]
        if not held:
            return []
        query = (
            f"SELECT terms.rowid FROM terms {self._in_head} = terms.rowid "
            f"WHERE terms MATCH ? AND terms.rowid > ? ORDER BY {terms.BM25} LIMIT ?"
        )
        newest = self._connection.execute("SELECT max(id) FROM commits").fetchone()[0]
        match = terms.query_for(holders, exhaustive=exhaustive)
        ever = self._connection.execute(query, (match, 0, most)).fetchall()
        lately = self._connection.execute(query, (any_of(held), newest - _RECENT, most // 2))
        return list(dict.fromkeys(row[0] for row in (*ever, *lately)))

    def commits(self, ids: Iterable[int]) -> dict[int, Commit]:
        """Those of these commits that have something to say, and may be given."""
        wanted = list(set(ids))
        rows = self._connection.execute(
            "SELECT c.id, sha, time, position, size, topic, is_revert, subject, body "
            f"FROM commits c {self._in_head} = c.id CROSS JOIN messages m ON m.commit_id = c.id "
            f"WHERE c.id IN ({slots(len(wanted))})",
            wanted,
        )
        commits = {
            commit_id: Commit(
                id=commit_id,
                sha=sha,
                time=time,
                back=self.size - position,
                size=size,
                topic=topic,
                is_revert=bool(is_revert) and not self._brings_back(commit_id),
                subject=subject,
                body=body,
            )
            for commit_id, sha, time, position, size, topic, is_revert, subject, body in rows
            if sha not in self._withheld
        }
        small = [commit.id for commit in commits.values() if commit.size <= MOST_FILES]
        for commit_id, files in self.files_of(small).items():
            commits[commit_id].files = files
        return commits

    def _brings_back(self, revert_id: int, depth: int = MOST_UNDOINGS) -> bool:
        """Whether what a revert undid was itself a revert, which its subject need not say."""
        rows = self._connection.execute(
            "SELECT c.id FROM reverts CROSS JOIN commits c ON sha >= target "
            "AND sha < target || 'g' WHERE commit_id = ? AND is_revert",
            (revert_id,),
        ).fetchall()
        return depth > 0 and any(not self._brings_back(row[0], depth - 1) for row in rows)

    def files_of(self, ids: list[int]) -> dict[int, list[str]]:
        rows = self._connection.execute(
            "SELECT commit_id, path FROM changes CROSS JOIN paths ON paths.id = path_id "
            f"WHERE commit_id IN ({slots(len(ids))}) ORDER BY path",
            ids,
        )
        files = defaultdict(list)
        for commit_id, path in rows:
            files[commit_id].append(path)
        return files

    def ids_of(self, shas: Iterable[str]) -> dict[str, int]:
        wanted = list(shas)
        query = f"SELECT sha, id FROM commits WHERE sha IN ({slots(len(wanted))})"
        return dict(self._connection.execute(query, wanted))

    def starting_with(self, prefix: str) -> list[Commit]:
        query = "SELECT id FROM commits WHERE sha >= ? AND sha < ? LIMIT 10"
        rows = self._connection.execute(query, (prefix, prefix + "g"))
        return list(self.commits(row[0] for row in rows).values())

    def changes_of(self, file: str) -> list[FileChange]:
        """A file's history, newest first, through renames and back to where it was added."""
        if file not in self._changes:
            changes = self._under_one_name(file, self.size + 1)
            for _ in range(_MOST_RENAMES):
                if not (changes and changes[-1].old_path):
                    break
                earlier = self._under_one_name(changes[-1].old_path, changes[-1].position)
                if not earlier:
                    break
                changes += earlier
            self._changes[file] = changes
        return self._changes[file]

    def _under_one_name(self, path: str, before: int) -> list[FileChange]:
        rows = self._connection.execute(
            "SELECT c.id, sha, state, size, time, position, "
            "(SELECT path FROM paths WHERE id = old_path_id), old_blob, new_blob "
            f"FROM changes x {self._in_head} = x.commit_id "
            "CROSS JOIN commits c ON c.id = x.commit_id "
            "WHERE path_id = (SELECT id FROM paths WHERE path = ?) AND position < ? "
            "ORDER BY position DESC",
            (path.encode(errors="replace").decode(), before),
        )
        changes = []
        for row in rows:
            change = FileChange(*row)
            changes.append(change)
            if change.old_path or not change.old_blob:
                break  # what had this name before was another file
        return changes

    def latest_on(self, path: str, most: int) -> list[int]:
        """The last few commits to change a file, at a cost that does not grow with its history."""
        rows = self._connection.execute(
            f"SELECT x.commit_id FROM changes x {self._in_head} = x.commit_id "
            "WHERE path_id = (SELECT id FROM paths WHERE path = ?) "
            "ORDER BY x.commit_id DESC LIMIT ?",
            (path.encode(errors="replace").decode(), most),
        )
        return [row[0] for row in rows]

    def lately_changed(self, commits: int) -> dict[str, int]:
        """The files that the last so many commits changed, each with how many of those did."""
        rows = self._connection.execute(
            "SELECT path, count(*) FROM changes CROSS JOIN paths ON paths.id = path_id "
            "WHERE commit_id IN (SELECT commit_id FROM positions WHERE worktree = ? "
            "ORDER BY commit_id DESC LIMIT ?) GROUP BY path",
            (self._worktree, commits),
        )
        return dict(rows)

    def last_changed(self, path: str) -> int | None:
        for commit_id in self.latest_on(path, 1):
            query = "SELECT time FROM commits WHERE id = ?"
            return int(self._connection.execute(query, (commit_id,)).fetchone()[0])
        return None

    def name_today(self, path: str, back: int) -> str:
        """What a file is called now, that had this name so many commits back."""
        position = self.size - back
        for _ in range(_MOST_RENAMES):
            rename = self._connection.execute(
                "SELECT (SELECT path FROM paths WHERE id = path_id), position "
                f"FROM changes x {self._in_head} = x.commit_id "
                "WHERE old_path_id = (SELECT id FROM paths WHERE path = ?) AND position > ? "
                "ORDER BY position LIMIT 1",
                (path, position),
            ).fetchone()
            if rename is None:
                break
            path, position = rename
        return path

    def naming_as_reverted(self, commit: Commit) -> list[Commit]:
        query = "SELECT commit_id FROM reverts WHERE target = ?"
        rows = self._connection.execute(query, (commit.sha[:TARGET_DIGITS],))
        return list(self.commits(row[0] for row in rows).values())

    def next_on_topic(self, commit: Commit) -> list[Commit]:
        """The next commits with the same subject, or that revert or bring back that."""
        rows = self._connection.execute(
            f"SELECT c.id FROM commits c {self._in_head} = c.id "
            "WHERE topic = ? AND position > ? ORDER BY position LIMIT ?",
            (commit.topic, self.size - commit.back, _MOST_NAMESAKES),
        )
        later = self.commits(row[0] for row in rows).values()
        return sorted(later, key=lambda other: -other.back)

    @cached_property
    def merge_reverts(self) -> list[Commit]:
        """The commits that git has worded as the revert of a merge."""
        rows = self._connection.execute(
            "SELECT commit_id FROM reverts CROSS JOIN messages USING (commit_id) "
            "WHERE body LIKE '%reversing_changes made to %'"
        )
        return list(self.commits(row[0] for row in rows).values())

    def brought_by(self, merge: str, mainline: str) -> set[str]:
        """The commits that a merge added to one of its parents."""
        if merge not in self._merged:
            self._merged[merge] = git_log.between(self.repository, mainline, merge)
        return self._merged[merge]
