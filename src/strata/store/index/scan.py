"""Finding the ledger files that changed, at a cost that follows the change.

On disk that is told by folders' mtimes, and on the default branch by comparing commits.
"""

import os
import posixpath
import sqlite3
import time
import zlib
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from strata.model.events import Damaged
from strata.project.checkout import LEDGER, Checkout
from strata.store.index.schema import EACH, MERGED, PLACES, column, each
from strata.store.ledger import ledger_files
from strata.system.git import GitFailed, Repository

if TYPE_CHECKING:
    from strata.store.index.event_files import EventFiles

UNREAD = "unread"  # the index's note of why the default branch could not be read
_FILTERED = "filtered "  # before a blob's id, names what a filter makes of it
_SECOND = 10**9
_RECENT_FILES = 300
# Listing this many names again, or folders of that cost, is cheaper than marking them as stable.
_WORTH_MARKING = 1000
_FOLDER_COST = 50


def is_old_enough(mtime: int) -> bool:
    """Whether a further change to a folder or file would be sure to alter its mtime."""
    tick = _SECOND // 20 if mtime % _SECOND else 3 * _SECOND
    return time.time_ns() - mtime > tick


def _checksum(names: Collection[str]) -> int:
    return sum(map(zlib.crc32, map(os.fsencode, names)))


def stamp_of(path: str) -> str | None:
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def recent_files(db: sqlite3.Connection) -> list[tuple[str, str, str]]:
    """The newest files and the damaged ones, each with its stamp.

    They are watched one by one, since an edit in place leaves its folder's mtime alone.
    """
    query = "SELECT folder, name, stamp FROM files WHERE place = 'here' ORDER BY 1 DESC LIMIT ?"
    damaged = (
        "SELECT DISTINCT folder, name, stamp FROM damage CROSS JOIN files USING (blob)"
        " WHERE place = 'here'"
    )
    return [*db.execute(query, (_RECENT_FILES,)), *db.execute(damaged)]


def read_committed(
    db: sqlite3.Connection,
    event_files: "EventFiles",
    git: Repository,
    commit: str,
    files: Mapping[str, str],
) -> tuple[dict[str, int], GitFailed | None]:
    """Take in a commit's ledger files. Gives each blob's number, and why any could not be read."""
    # A blob that held no event may be a filter's pointer or cipher, as met in the working tree.
    query = (
        f"SELECT id, n FROM blobs WHERE id IN {EACH}"
        " AND EXISTS (SELECT 1 FROM holds WHERE holds.blob = blobs.n)"
    )
    numbers: dict[str, int] = {}
    for prefix in ("", _FILTERED):
        for name, number in db.execute(query, (each(prefix + blob for blob in files.values()),)):
            numbers[name.removeprefix(prefix)] = number
    unknown = {file: blob for file, blob in files.items() if blob not in numbers}
    try:
        for file, data in ledger_files.committed(git, commit, unknown):
            blob = files[file]
            name = blob if ledger_files.blob_id(data) == blob else _FILTERED + blob
            numbers[blob] = event_files.read(data, name)
    except GitFailed as error:
        return numbers, error
    return numbers, None


class Scan:
    """What is out of date. Making one changes nothing, so it needs no lock."""

    def __init__(
        self, db: sqlite3.Connection, checkout: Checkout, tips: dict[str, str], edits: bool
    ) -> None:
        self._db = db
        self._checkout = checkout
        self._tips = tips
        self._ledgers = checkout.ledgers
        self._version = column(db, "PRAGMA data_version")
        self._known = {(row[0], row[1]): row[2:] for row in db.execute("SELECT * FROM folders")}
        self._known_tips: dict[str, str] = dict(db.execute("SELECT place, tip FROM tips"))
        # An offline partial clone, or a filter, could not give these files of the default branch.
        query = "SELECT place, folder, name, stamp FROM files WHERE blob IS NULL"
        self._unread: list[tuple[str, str, str, str]] = db.execute(query).fetchall()
        mtimes = {
            (place, folder): mtime
            for place, path in self._ledgers.items()
            for folder, mtime in ledger_files.folders(path).items()
        }
        self._gone = self._known.keys() - mtimes.keys()
        self._changed: dict[tuple[str, str], int] = {}
        self._newly_stable: list[tuple[str, str]] = []
        self._listed = 0
        for key, mtime in mtimes.items():
            known_mtime, checksum, is_stable = self._known.get(key, (None, 0, False))
            if known_mtime != mtime:
                self._changed[key] = mtime
            elif not is_stable:
                now_stable = is_old_enough(mtime)
                names = ledger_files.names(self._ledgers[key[0]] / key[1])
                if _checksum(names) != checksum:
                    self._changed[key] = mtime
                elif now_stable:
                    self._newly_stable.append(key)
                    self._listed += _FOLDER_COST + len(names)
        here = str(self._ledgers["here"])
        watched = recent_files(db) if edits else []
        for folder, name, stamp in watched:
            if ("here", folder) in mtimes and stamp_of(f"{here}/{folder}/{name}") != stamp:
                self._changed["here", folder] = mtimes["here", folder]

    def __bool__(self) -> bool:
        moved = self._tips != self._known_tips or self._unread
        return bool(self._gone or self._changed or moved or self._listed > _WORTH_MARKING)

    @property
    def overtaken(self) -> bool:
        """Whether another process has written to the index since this was made."""
        return column(self._db, "PRAGMA data_version") != self._version

    def apply(self, event_files: "EventFiles", written: Collection[Path]) -> None:
        """Bring the index up to date. `written` names files that this process just added."""
        db = self._db
        where = "WHERE place = ? AND folder = ?"
        db.executemany(f"UPDATE folders SET settled = 1 {where}", self._newly_stable)
        for place, folder in self._gone:
            db.execute(f"DELETE FROM folders {where}", (place, folder))
            event_files.drop(place, folder)
        for (place, folder), mtime in sorted(self._changed.items()):
            self._read_folder(event_files, place, folder, mtime, written)
        for place in self._known_tips.keys() - self._tips.keys():
            db.execute("DELETE FROM tips WHERE place = ?", (place,))
            event_files.drop(place)
        db.execute("DELETE FROM meta WHERE key = ?", (UNREAD,))
        if git := self._checkout.repository:
            diff = cache(git.changes)  # a pull moves the branch and its remote alike
            for place, tip in self._tips.items():
                if (before := self._known_tips.get(place)) != tip or self._unread:
                    try:
                        changes = diff(before, tip, LEDGER) if before else None
                        self._read_branch(event_files, git, place, tip, changes)
                    except GitFailed as error:
                        # What was read before still serves. With no tip, all is tried again.
                        db.execute("INSERT OR REPLACE INTO tips VALUES (?, '')", (place,))
                        self._note_unread(place, error.message)

    def _note_unread(self, place: str, why: str) -> None:
        branch = place.removeprefix("refs/heads/").removeprefix("refs/remotes/")
        told = f"The ledger of {branch} cannot be read, so what is merged may be wrong. {why}"
        self._db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (UNREAD, told.encode()))

    def _read_folder(
        self,
        event_files: "EventFiles",
        place: str,
        folder: str,
        mtime: int,
        written: Collection[Path],
    ) -> None:
        path = self._ledgers[place] / folder
        is_stable = is_old_enough(mtime)
        names = ledger_files.names(path)
        checksum = _checksum(names)
        ours = [file.name for file in written if file.parent == path]
        known: dict[str, str] = {}
        if ours and checksum - _checksum(ours) == self._known.get((place, folder), (0, 0))[1]:
            names = ours
        else:
            known = event_files.stamps(place, folder)
        prefix = f"{path}{os.sep}"
        for name in names:
            stamp = stamp_of(prefix + name)
            if stamp and known.pop(name, None) != stamp:
                try:
                    blob = event_files.read(ledger_files.read(prefix + name))
                except Damaged as damage:
                    blob = event_files.unreadable(damage)
                event_files.put(place, folder, name, stamp, PLACES[place.partition(" ")[0]], blob)
        for name in known:
            event_files.drop(place, folder, name)
        row = (place, folder, mtime, checksum, is_stable)
        self._db.execute("INSERT OR REPLACE INTO folders VALUES (?, ?, ?, ?, ?)", row)

    def _read_branch(
        self,
        event_files: "EventFiles",
        git: Repository,
        place: str,
        tip: str,
        changes: dict[str, str | None] | None,
    ) -> None:
        """Take in the changes to a branch's ledger, or all of it if `changes` is None."""
        blobs: dict[tuple[str, str], str | None] = {}
        if changes is not None:
            blobs = {(row[1], row[2]): row[3] for row in self._unread if row[0] == place}
        else:
            changes = dict(git.files(tip, LEDGER))
            event_files.drop(place)
        for path, blob in changes.items():
            if ledger_files.is_read(path):
                folder, _, name = path.removeprefix(f"{LEDGER}/").rpartition("/")
                blobs[folder, name] = blob
        files = {
            posixpath.join(LEDGER, folder, name): blob
            for (folder, name), blob in blobs.items()
            if blob
        }
        numbers, failure = read_committed(self._db, event_files, git, tip, files)
        if failure:
            self._note_unread(place, failure.message)
        for (folder, name), blob in blobs.items():
            if blob:
                event_files.put(place, folder, name, blob, MERGED, numbers.get(blob))
            else:
                event_files.drop(place, folder, name)
        self._db.execute("INSERT OR REPLACE INTO tips VALUES (?, ?)", (place, tip))
