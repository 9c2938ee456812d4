"""Keeping the index of history up to date.

Commits are read once for the whole clone. Each worktree has its own list of those that its HEAD
has, and only they are ever given, so a rebase or a branch switch cannot leave a wrong answer.
"""

import sqlite3
import zlib
from collections.abc import Callable
from pathlib import Path

from strata.sources import database, terms
from strata.sources.database import transaction
from strata.sources.history import git_log
from strata.sources.history.git_log import LoggedCommit
from strata.system.git import Repository

FILE = "history-1.sqlite"
# A commit's state.
UNREAD, KEPT, DROPPED, SWEEP = range(4)
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS commits (
    id INTEGER PRIMARY KEY, sha TEXT NOT NULL UNIQUE, state INTEGER NOT NULL DEFAULT {UNREAD},
    time INTEGER, size INTEGER, topic INTEGER, is_revert INTEGER);
CREATE INDEX IF NOT EXISTS unread_commits ON commits (id) WHERE state = {UNREAD};
CREATE INDEX IF NOT EXISTS commits_by_topic ON commits (topic) WHERE topic IS NOT NULL;
CREATE TABLE IF NOT EXISTS messages (commit_id INTEGER PRIMARY KEY, subject TEXT, body TEXT);
CREATE TABLE IF NOT EXISTS reverts (
    target TEXT, commit_id INTEGER, PRIMARY KEY (target, commit_id)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS paths (id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE);
CREATE TABLE IF NOT EXISTS changes (
    commit_id INTEGER, path_id INTEGER, old_path_id INTEGER, old_blob INTEGER, new_blob INTEGER,
    PRIMARY KEY (commit_id, path_id)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS changes_by_path ON changes (path_id, commit_id);
CREATE INDEX IF NOT EXISTS renames ON changes (old_path_id) WHERE old_path_id IS NOT NULL;
CREATE TABLE IF NOT EXISTS worktrees (
    id INTEGER PRIMARY KEY, root TEXT UNIQUE, tip TEXT, boundary INTEGER, newest INTEGER);
CREATE TABLE IF NOT EXISTS positions (
    worktree INTEGER, commit_id INTEGER, position INTEGER,
    PRIMARY KEY (worktree, commit_id)) WITHOUT ROWID;
{terms.SCHEMA.format(options="content = '',")}
"""
# A revert is found by this much of the id of the commit that it names.
TARGET_DIGITS = 7
_BATCH = 1000
# What a reader does itself, rather than leave to the background.
_QUICK_COMMITS = 300
_QUICK_SECONDS = 0.5
_MOST_PATHS_INDEXED = 20


class HistoryIndex:
    def __init__(self, connection: sqlite3.Connection, repository: Repository) -> None:
        self.connection = connection
        self.repository = repository
        self._root = str(repository.root).encode(errors="replace").decode()
        self._tip = repository.tip("HEAD")
        self._boundary = git_log.shallow_boundary(repository)
        self._boundary_key = zlib.crc32(" ".join(sorted(self._boundary)).encode())
        self._path_ids: dict[str, int] = {}

    def current_worktree(self) -> int | None:
        """The number of this worktree's list of commits, if that is the list of its HEAD."""
        row = self.connection.execute(
            "SELECT id FROM worktrees WHERE root = ? AND tip = ? AND boundary = ?",
            (self._root, self._tip, self._boundary_key),
        ).fetchone()
        return row[0] if row else None

    def catch_up_quickly(self) -> bool:
        """Do what little there is to do. False if there is more than that."""
        if self._tip is None:
            return True
        if self.current_worktree() is None and not self._follow_head(self._tip, quickly=True):
            return False
        unread = self._unread(_QUICK_COMMITS + 1)
        if len(unread) > _QUICK_COMMITS:
            return False
        if unread:
            self._read(unread, _QUICK_SECONDS)
        return True

    def catch_up(self, advance: Callable[[int], None]) -> None:
        """Read every commit, newest first. What has been read is kept if this is cut short."""
        while unread := self._unread(_BATCH):
            self._read(unread, None)
            advance(len(unread))

    def read_newest(self) -> None:
        """Read one batch, unless this worktree has commits to give already."""
        if not self.has_begun() and self.list_commits():
            self._read(self._unread(_BATCH), None)

    def has_begun(self) -> bool:
        """Whether any of this worktree's commits has been read, or it has none."""
        read = self.connection.execute(
            "SELECT 1 FROM positions CROSS JOIN commits ON id = commit_id "
            f"WHERE worktree = ? AND state != {UNREAD} ORDER BY commit_id DESC LIMIT 1",
            (self.current_worktree(),),
        )
        return bool(read.fetchone()) or self._tip is None or self._tip in self._boundary

    def list_commits(self) -> int:
        """Bring this worktree's list up to its HEAD, and say how many of it are unread."""
        if self._tip is None:
            return 0
        if self.current_worktree() is None and not self._follow_head(self._tip, quickly=False):
            self._list_anew(self._tip, git_log.ancestors(self.repository, self._tip))
        self._forget_lost_worktrees()
        return len(self._unread(git_log.MOST_COMMITS))

    def _follow_head(self, tip: str, *, quickly: bool) -> bool:
        """Start from this worktree's last list, or from another's, and apply the difference."""
        start = self.connection.execute(
            "SELECT id, tip FROM worktrees WHERE boundary = ? ORDER BY root = ? DESC, id LIMIT 1",
            (self._boundary_key, self._root),
        ).fetchone()
        if start is None:
            few = git_log.few_ancestors(self.repository, tip, _QUICK_COMMITS) if quickly else None
            if few is not None:
                self._list_anew(tip, few)
            return few is not None
        seconds = _QUICK_SECONDS if quickly else None
        difference = git_log.difference(self.repository, start[1], tip, seconds)
        if difference is None or (quickly and sum(map(len, difference)) > 10 * _QUICK_COMMITS):
            return False
        lost, gained = difference
        with transaction(self.connection):
            unmoved = "SELECT 1 FROM worktrees WHERE id = ? AND tip = ?"
            if not self.connection.execute(unmoved, start).fetchone():
                return False  # another process got there first
            worktree = self._worktree()
            if worktree != start[0]:
                self.connection.execute("DELETE FROM positions WHERE worktree = ?", (worktree,))
                self.connection.execute(
                    "INSERT INTO positions SELECT ?, commit_id, position FROM positions "
                    "WHERE worktree = ?",
                    (worktree, start[0]),
                )
            self.connection.executemany(
                "DELETE FROM positions WHERE worktree = ? "
                "AND commit_id = (SELECT id FROM commits WHERE sha = ?)",
                [(worktree, sha) for sha in lost],
            )
            self._append(worktree, tip, gained, self._newest(start[0], worktree, bool(lost)))
        return True

    def _newest(self, start: int, worktree: int, any_lost: bool) -> int:
        if any_lost:
            query = "SELECT coalesce(max(position), 0) FROM positions WHERE worktree = ?"
            return int(self.connection.execute(query, (worktree,)).fetchone()[0])
        query = "SELECT newest FROM worktrees WHERE id = ?"
        return int(self.connection.execute(query, (start,)).fetchone()[0])

    def _list_anew(self, tip: str, shas: list[str]) -> None:
        with transaction(self.connection):
            worktree = self._worktree()
            self.connection.execute("DELETE FROM positions WHERE worktree = ?", (worktree,))
            self._append(worktree, tip, shas, 0)

    def _worktree(self) -> int:
        self.connection.execute("INSERT OR IGNORE INTO worktrees (root) VALUES (?)", (self._root,))
        query = "SELECT id FROM worktrees WHERE root = ?"
        return int(self.connection.execute(query, (self._root,)).fetchone()[0])

    def _append(self, worktree: int, tip: str, newest_first: list[str], after: int) -> None:
        shas = [sha for sha in reversed(newest_first) if sha not in self._boundary]
        self.connection.executemany(
            "INSERT OR IGNORE INTO commits (sha) VALUES (?)", [(sha,) for sha in shas]
        )
        self.connection.executemany(
            "INSERT OR REPLACE INTO positions SELECT ?, id, ? FROM commits WHERE sha = ?",
            [(worktree, position, sha) for position, sha in enumerate(shas, after + 1)],
        )
        self.connection.execute(
            "UPDATE worktrees SET tip = ?, boundary = ?, newest = ? WHERE id = ?",
            (tip, self._boundary_key, after + len(shas), worktree),
        )

    def _forget_lost_worktrees(self) -> None:
        for worktree, root in self.connection.execute("SELECT id, root FROM worktrees").fetchall():
            if root != self._root and not Path(root, ".git").exists():
                with transaction(self.connection):
                    self.connection.execute("DELETE FROM positions WHERE worktree = ?", (worktree,))
                    self.connection.execute("DELETE FROM worktrees WHERE id = ?", (worktree,))

    def _unread(self, most: int) -> dict[str, int]:
        rows = self.connection.execute(
            "SELECT sha, id FROM commits INDEXED BY unread_commits "
            "CROSS JOIN positions ON worktree = ? AND commit_id = id "
            f"WHERE state = {UNREAD} ORDER BY id DESC LIMIT ?",
            (self.current_worktree(), most),
        )
        return dict(rows)

    def _read(self, ids: dict[str, int], seconds: float | None) -> None:
        # The full-text table is quickest when it is filled in rising order.
        logged = git_log.read(self.repository, list(reversed(ids)), seconds)
        self._path_ids = {}  # a transaction that failed took its paths with it
        with transaction(self.connection):
            unread = self.connection.execute(
                f"SELECT id FROM commits WHERE state = {UNREAD} "
                f"AND id IN ({database.slots(len(ids))})",
                list(ids.values()),
            )
            left = {row[0] for row in unread}
            for commit in logged:
                if ids.get(commit.sha) in left:
                    left.remove(ids[commit.sha])
                    self._store(ids[commit.sha], commit)
            self.connection.executemany(
                f"UPDATE commits SET state = {DROPPED}, size = 0 WHERE id = ?",
                [(commit_id,) for commit_id in left],
            )

    def _store(self, commit_id: int, commit: LoggedCommit) -> None:
        from strata.sources.history import messages  # its patterns are slow to compile

        execute = self.connection.execute
        self.connection.executemany(
            "INSERT OR IGNORE INTO changes VALUES (?, ?, ?, ?, ?)",
            [
                (
                    commit_id,
                    self._path_id(change.path),
                    self._path_id(change.old_path) if change.old_path else None,
                    change.old_blob,
                    change.new_blob,
                )
                for change in commit.changes
            ],
        )
        message = messages.parse(commit)
        size = len(commit.changes)
        if message is None:
            state = SWEEP if messages.is_sweep(commit) else DROPPED
            update = "UPDATE commits SET state = ?, time = ?, size = ? WHERE id = ?"
            execute(update, (state, commit.time, size, commit_id))
            return
        execute(
            "UPDATE commits SET state = ?, time = ?, size = ?, topic = ?, is_revert = ? "
            "WHERE id = ?",
            (KEPT, commit.time, size, message.topic, message.is_revert, commit_id),
        )
        execute("INSERT INTO messages VALUES (?, ?, ?)", (commit_id, message.subject, message.body))
        for target in message.undoes:
            execute(
                "INSERT OR IGNORE INTO reverts VALUES (?, ?)", (target[:TARGET_DIGITS], commit_id)
            )
        paths = " ".join(change.path for change in commit.changes[:_MOST_PATHS_INDEXED])
        execute(
            "INSERT INTO terms (rowid, title, body, paths) VALUES (?, ?, ?, ?)",
            (
                commit_id,
                terms.indexed(message.subject),
                terms.indexed(message.body),
                " ".join(dict.fromkeys(terms.stems(paths))),
            ),
        )

    def _path_id(self, path: str) -> int:
        if path not in self._path_ids:
            self.connection.execute("INSERT OR IGNORE INTO paths (path) VALUES (?)", (path,))
            query = "SELECT id FROM paths WHERE path = ?"
            self._path_ids[path] = self.connection.execute(query, (path,)).fetchone()[0]
        return self._path_ids[path]
