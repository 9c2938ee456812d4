"""Keeping a worktree's index of documents the same as its tracked files."""

import hashlib
import json
import os
import re
import sqlite3
import stat
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from strata.model.errors import StrataError
from strata.sources import terms
from strata.sources.database import transaction
from strata.sources.documents import rule_files
from strata.sources.documents.choice import AGENTS, CONTRIBUTORS, DocumentChoice
from strata.sources.excerpts import DECISION, INSTRUCTIONS
from strata.system.git import Repository

if TYPE_CHECKING:
    from strata.sources.documents.split import Library, Piece

SCHEMA = f"""
CREATE TABLE IF NOT EXISTS listing (stamp TEXT);
CREATE TABLE IF NOT EXISTS files (
    file TEXT PRIMARY KEY, stamp TEXT, sidecars TEXT, as_rules TEXT, problem TEXT,
    left_out TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY, key TEXT, file TEXT, first INTEGER, last INTEGER, title TEXT,
    text TEXT, audience TEXT, kind TEXT, standing TEXT, successor TEXT, paths TEXT);
CREATE INDEX IF NOT EXISTS passages_by_key ON passages (key);
CREATE INDEX IF NOT EXISTS passages_by_file ON passages (file);
CREATE INDEX IF NOT EXISTS instructions ON passages (file) WHERE kind = '{INSTRUCTIONS}';
CREATE TABLE IF NOT EXISTS mentions (
    path TEXT, passage INTEGER, PRIMARY KEY (path, passage)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS mentions_by_passage ON mentions (passage);
{terms.SCHEMA.format(options="")}
"""
# What a reader does itself, rather than leave to the background.
_QUICK_FILES = 30
_QUICK_BYTES = 120_000
_BATCH = 25
_ABSENT = "absent"
_SIDECARS = (".yaml", ".yml", ".json", ".toml")
# A file that is changed twice within the clock's step would keep its stamp.
_SETTLING_NS = 50_000_000
_PATH = r"(?<![\w.:/@-])(?:\.{0,2}/)*(\.?[\w-]+(?:[./][\w.-]*)+)"
_MOST_MENTIONS = 60


class _Content(NamedTuple):
    """What a file gave, or why it gave nothing."""

    stamp: str
    pieces: Sequence["Piece"] = ()
    problem: str | None = None  # it could not be read
    left_out: str | None = None  # it was not read, on purpose


def file_name(repository: Repository) -> str:
    return _file_name("" if repository.own == repository.common else repository.own.name)


def _file_name(worktree: str) -> str:
    return f"documents-2-{hashlib.sha256(os.fsencode(worktree)).hexdigest()[:12]}.sqlite"


def of_lost_worktrees(folder: Path, repository: Repository) -> list[Path]:
    """The indexes in this folder whose worktrees have been removed."""
    indexes = list(folder.glob("documents-*.sqlite"))
    linked = (path.name for path in repository.common.glob("worktrees/*"))
    in_use = set(map(_file_name, ("", *linked)))
    return [path for path in indexes if path.name not in in_use]


class DocumentIndex:
    def __init__(
        self, connection: sqlite3.Connection, repository: Repository, choice: DocumentChoice
    ) -> None:
        self.connection = connection
        self._repository = repository
        self._choice = choice
        self._root = str(repository.root)
        self._sidecar_stamps: dict[str, str] = {}

    def outdated(self) -> list[str]:
        """The files whose passages are missing or not to be trusted, the most useful first."""
        self._list_tracked()
        rows = self.connection.execute("SELECT file, stamp, sidecars FROM files").fetchall()
        changed = {file for file, stamp, _ in rows if stamp != self._stamp(file)}
        # One decision record can end another, so those of a folder are read together.
        folders = {os.path.dirname(file) for file in changed}
        for file, _, sidecars in rows:
            folder = os.path.dirname(file)
            if sidecars is not None and (folder in folders or sidecars != self._sidecars(folder)):
                changed.add(file)
        if not changed:
            return []
        from strata.sources.documents import audience

        return sorted(changed, key=lambda file: (audience.audience_of(file), file))

    def is_quick(self, files: list[str]) -> bool:
        if len(files) > _QUICK_FILES:
            return False
        paths = [os.path.join(self._root, file) for file in files]
        return sum(os.path.getsize(path) for path in paths if os.path.isfile(path)) <= _QUICK_BYTES

    def first_rule_files(self, files: list[str]) -> list[str]:
        """As many of the rule files as are quick to read, those for the whole project first."""
        rules = sorted(filter(rule_files.identify, files), key=_depth)[:_QUICK_FILES]
        while not self.is_quick(rules):
            rules.pop()
        return rules

    def read(self, files: list[str], advance: Callable[[int], None]) -> None:
        if not files:
            return
        from strata.sources.documents.split import Library

        library = Library(self._repository.root)
        # A rule file can import another file, or take its place, which has not itself changed.
        known = self.connection.execute("SELECT file, as_rules FROM files").fetchall()
        affected = (file for file, as_rules in known if as_rules != _as_rules(library, file))
        files = list(dict.fromkeys((*files, *affected)))
        for start in range(0, len(files), _BATCH):
            batch = files[start : start + _BATCH]
            contents = {file: self._read_file(library, file) for file in batch}
            with transaction(self.connection):
                for file, content in contents.items():
                    self._replace(file, content, _as_rules(library, file))
            advance(len(batch))

    def _read_file(self, library: "Library", file: str) -> _Content:
        from strata.sources.documents import audience, discover

        stamp = self._stamp(file)
        if stamp == _ABSENT:
            return _Content(stamp)
        if discover.is_unread_record(file):
            return _Content(stamp, left_out=discover.UNREAD)
        path = self._repository.root / file
        try:
            if 0 <= (age := time.time_ns() - path.stat().st_mtime_ns) < _SETTLING_NS:
                time.sleep((_SETTLING_NS - age) / 1e9)
            # A folder may have been replaced by a link that leads out of the project.
            if path.resolve() != path:
                return _Content(stamp, left_out="It is reached through a link.")
            with path.open("rb") as opened:
                if audience.is_generated(opened.read(1000)) and not self._choice.insists_on(file):
                    return _Content(stamp, left_out="It says that it was generated.")
            pieces = library.pieces(file)
        except OSError as error:
            return _Content(stamp, problem=f"{file} cannot be read: {error.strerror}.")
        except StrataError as error:
            return _Content(stamp, problem=error.message)
        if not pieces and (override := library.rules.override_of(file)):
            return _Content(stamp, left_out=f"{override} is loaded in its place.")
        return _Content(stamp, pieces, left_out=library.passed_over.get(file))

    def _stamp(self, file: str) -> str:
        try:
            status = os.lstat(f"{self._root}/{file}")
        except OSError:
            return _ABSENT
        if not stat.S_ISREG(status.st_mode):
            return _ABSENT
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

    def _sidecars(self, folder: str) -> str:
        """A stamp of the files beside a decision record, in which its status may be kept."""
        if folder not in self._sidecar_stamps:
            names: list[str] = []
            with suppress(OSError):
                names = sorted(os.listdir(os.path.join(self._root, folder)))
            files = (os.path.join(folder, name) for name in names if name.endswith(_SIDECARS))
            stamps = " ".join(map(self._stamp, files))
            self._sidecar_stamps[folder] = hashlib.sha256(stamps.encode()).hexdigest()
        return self._sidecar_stamps[folder]

    def _list_tracked(self) -> None:
        """Git is asked only when its own index has changed."""
        try:
            status = (self._repository.own / "index").stat()
            staged = [status.st_size, status.st_mtime_ns, status.st_ino]
        except FileNotFoundError:
            staged = []
        stamp = json.dumps([staged, self._choice.include, self._choice.exclude])
        if self.connection.execute("SELECT 1 FROM listing WHERE stamp = ?", (stamp,)).fetchone():
            return
        from strata.sources.documents import audience

        listed = self._repository.paths("ls-files", "-z")
        tracked = {file for file in listed if audience.is_read(file, self._choice)}
        with transaction(self.connection):
            known = {row[0] for row in self.connection.execute("SELECT file FROM files")}
            for file in known - tracked:
                self._forget(file)
            self.connection.executemany(
                "INSERT INTO files (file) VALUES (?)", [(file,) for file in tracked - known]
            )
            self.connection.execute("DELETE FROM listing")
            self.connection.execute("INSERT INTO listing VALUES (?)", (stamp,))

    def _forget(self, file: str) -> None:
        self._drop_passages(file)
        if rule_files.identify(file):
            self.connection.execute("UPDATE files SET stamp = NULL WHERE as_rules IS NOT NULL")
        self.connection.execute("DELETE FROM files WHERE file = ?", (file,))
        # It may have been what ended another decision.
        self.connection.execute(
            "UPDATE files SET stamp = NULL "
            "WHERE file IN (SELECT file FROM passages WHERE successor = ?)",
            (file,),
        )

    def _drop_passages(self, file: str) -> None:
        own = "SELECT id FROM passages WHERE file = ?"
        self.connection.execute(f"DELETE FROM terms WHERE rowid IN ({own})", (file,))
        self.connection.execute(f"DELETE FROM mentions WHERE passage IN ({own})", (file,))
        self.connection.execute("DELETE FROM passages WHERE file = ?", (file,))

    def _replace(self, file: str, content: _Content, as_rules: str | None) -> None:
        decides = any(piece.draft.kind == "decision" for piece in content.pieces)
        sidecars = self._sidecars(os.path.dirname(file)) if decides else None
        still_listed = self.connection.execute(
            "UPDATE files SET stamp = ?, sidecars = ?, as_rules = ?, problem = ?, left_out = ? "
            "WHERE file = ?",
            (content.stamp, sidecars, as_rules, content.problem, content.left_out, file),
        ).rowcount
        self._drop_passages(file)
        for piece in content.pieces if still_listed else ():
            self._add(file, piece)

    def _add(self, file: str, piece: "Piece") -> None:
        from strata.sources.documents import audience

        draft = piece.draft
        written_for = audience.audience_of(file)
        kind = None
        if draft.kind == "decision":
            kind = DECISION
            written_for = CONTRIBUTORS
        elif INSTRUCTIONS in draft.tags:
            # A rule that its tool gives only on request waits for a task that matches it.
            kind = None if rule_files.ON_REQUEST in draft.tags else INSTRUCTIONS
            written_for = AGENTS
        row = {
            "key": hashlib.sha256(f"{file}\0{piece.part}".encode()).hexdigest()[:16],
            "file": file,
            "first": piece.lines[0],
            "last": piece.lines[1],
            "title": draft.title,
            "text": piece.passage,
            "audience": written_for,
            "kind": kind,
            "standing": _standing(piece),
            "successor": piece.successor,
            "paths": json.dumps(draft.paths),
        }
        passage = self.connection.execute(
            f"INSERT INTO passages ({', '.join(row)}) VALUES (:{', :'.join(row)})", row
        ).lastrowid
        self.connection.execute(
            "INSERT INTO terms (rowid, title, body, paths) VALUES (?, ?, ?, ?)",
            (
                passage,
                terms.indexed(draft.title or ""),
                terms.indexed(piece.passage),
                terms.indexed(os.path.splitext(file)[0]),
            ),
        )
        named = dict.fromkeys(path.rstrip("./") for path in re.findall(_PATH, piece.passage))
        self.connection.executemany(
            "INSERT INTO mentions VALUES (?, ?)",
            [(path, passage) for path in list(named)[:_MOST_MENTIONS]],
        )


def _depth(file: str) -> int:
    """How many folders down a rule file is. A tool's own folder is for the whole project."""
    return 0 if file.startswith(".") else file.count("/")


def _as_rules(library: "Library", file: str) -> str | None:
    """How other files make this one instructions, or stop it from being so."""
    standing = None
    with suppress(StrataError):  # reported when the file itself is read
        standing = library.rules.scope(file) or library.rules.override_of(file)
    return repr(standing) if standing else None


def _standing(piece: "Piece") -> str | None:
    if piece.standing != "current":
        return piece.standing
    return "unclear" if piece.doubt else None
