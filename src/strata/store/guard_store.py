"""A store that holds only the guards, for a hook that cannot wait for the index or open it.

Every ledger file is still read, but only the guards' own events are checked and folded, in memory.
It waits for no lock.
"""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from strata.model import limits
from strata.model.errors import StrataError
from strata.model.events import FORMAT_VERSION
from strata.project import trusted_settings
from strata.project.checkout import LEDGER
from strata.project.config import Config
from strata.store.index.event_files import EventFiles
from strata.store.index.index import Index, connect
from strata.store.index.schema import HERE, MERGED, PLACES, SCHEMA
from strata.store.ledger import ledger_files
from strata.store.store import Store
from strata.system import git_filters, text
from strata.system.git import GitFailed, Repository


class _Body(Struct, gc=False):
    forbid: object = None
    forbid_command: object = None


class _Refs(Struct, gc=False):
    target: tuple[str, ...] = ()
    by: tuple[str, ...] = ()


class _Outline(Struct, gc=False):
    """As much of an event as tells whether it bears on a guard."""

    id: str
    refs: _Refs = msgspec.field(default_factory=_Refs)
    body: _Body | None = None


_outline_of = msgspec.json.Decoder(_Outline).decode


class _InMemory(Index):
    def _open(self, path: Path, anew: bool) -> sqlite3.Connection:
        self._path = None
        db = connect(":memory:")
        db.executescript(SCHEMA)
        return db


class GuardStore(Store):
    def _read_config(self, path: Path) -> Config:
        """Guards hold whatever is done to the working tree's settings."""
        try:
            return super()._read_config(path)
        except StrataError as error:
            if committed := trusted_settings.load(self.checkout, None):
                return committed.config
            if error.code == "bad_config":  # any other may be of a format that we cannot read
                return Config(version=FORMAT_VERSION)
            raise

    def _open_index(self, *, anew: bool) -> Index:
        return _InMemory(self.checkout, self.config.default_branch, anew=True)

    def _share_settings(self) -> None:
        """That is left to a whole store."""

    def refresh(self) -> None:
        places = self._files()
        wanted = _guard_lines({data for files in places.values() for data in files.values()})

        def take_in(event_files: EventFiles) -> None:
            for (place, bit), files in places.items():
                for file, data in files.items():
                    if data in wanted:
                        blob = event_files.read(
                            ledger_files.joined(wanted[data]), ledger_files.blob_id(data)
                        )
                        day, _, name = file.rpartition("/")
                        event_files.put(place, day, name, "", bit, blob)

        self.index.take_in(take_in)

    def _files(self) -> dict[tuple[str, int], dict[str, bytes]]:
        """For each place and its bit, the bytes of its files by their paths in the ledger."""
        places = {
            (place, PLACES[place.partition(" ")[0]]): dict(_files_in(path))
            for place, path in self.checkout.ledgers.items()
        }
        if git := self.checkout.repository:
            for tip in set(self.index.tips.values()):
                places[tip, MERGED] = _files_at(git, tip, places["here", HERE])
        return places


def _files_in(path: Path) -> Iterator[tuple[str, bytes]]:
    """The files as `ledger_files.read` gives them, with fewer system calls for each."""
    for day in ledger_files.folders(path):
        with suppress(FileNotFoundError), os.scandir(path / day) as entries:
            for entry in entries:
                is_ledger_file = entry.name.endswith(ledger_files.SUFFIX)
                if is_ledger_file and entry.is_file(follow_symlinks=False):
                    with open(entry.path, "rb", buffering=0) as file:
                        is_small = os.fstat(file.fileno()).st_size <= limits.LEDGER_FILE_BYTES
                        data = file.readall() if is_small else b""
                    yield f"{day}/{entry.name}" if day else entry.name, data


def _files_at(git: Repository, tip: str, checked_out: dict[str, bytes]) -> dict[str, bytes]:
    """The default branch's files. One that is checked out unchanged needs no second reading."""
    files = {}
    lacking = {}
    for path, blob in git.files(tip, LEDGER).items():
        file = path.removeprefix(f"{LEDGER}/")
        if file in checked_out and ledger_files.blob_id(checked_out[file]) == blob:
            files[file] = checked_out[file]
        elif ledger_files.is_read(path):
            lacking[path] = blob
    with suppress(GitFailed):  # the index, too, goes on with those that can be had
        for path, data in git_filters.contents(
            git, tip, lacking, lambda data: data.startswith(b"{")
        ):
            files[path.removeprefix(f"{LEDGER}/")] = data
    return files


def _guard_lines(contents: set[bytes]) -> dict[bytes, list[bytes]]:
    """For each file's bytes, the lines that file a guard, change one, or replace one."""
    todo = []
    bearing_on: dict[str, list[tuple[bytes, bytes, _Outline]]] = defaultdict(list)
    wanted = defaultdict(list)
    for data in contents:
        if not data.startswith(b"{") and git_filters.withheld(data):
            wanted[data].append(data)  # so that the index names it as damage
        for line, outline in _outlines(data):
            if outline.body and (outline.body.forbid or outline.body.forbid_command):
                todo.append(outline.id)
            for key in (*(outline.refs.target or [outline.id]), *outline.refs.by):
                bearing_on[key].append((data, line, outline))
    while todo:
        for data, line, outline in bearing_on.pop(todo.pop(), ()):
            wanted[data].append(line)
            todo += [outline.id, *outline.refs.target, *outline.refs.by]
    return wanted


def _outlines(data: bytes) -> Iterator[tuple[bytes, _Outline]]:
    if not data.startswith(b'{"'):  # as an editor saved it, or a filter left it
        data = text.decode_code(data).encode(errors="replace")
    for line in data.splitlines():
        try:
            yield line, _outline_of(line)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            continue  # it is damaged, and every reader skips it
