"""A checkout's sources, opened and brought up to date as far as can be done at once.

A source that is not ready gives nothing, and is left to the background. None ever gives what was
true of another commit or of a file's older text.
"""

import math
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from strata.project.checkout import Checkout
from strata.sources import background, database
from strata.sources.documents import index as document_index
from strata.sources.documents.choice import DocumentChoice
from strata.sources.documents.query import Passages
from strata.sources.history import git_log
from strata.sources.history import index as history_index
from strata.sources.history.query import History
from strata.sources.sessions import consent
from strata.system import file_modes, files
from strata.system.git import GitFailed, Repository
from strata.system.progress import Progress, no_progress

if TYPE_CHECKING:
    from strata.sources.sessions.kept import Sessions
    from strata.sources.sessions.query import Recollections
    from strata.store.index.kept_open import KeptSources

# How long a read may spend on turns that were kept since the last one.
_SESSION_SECONDS = 1.0
_FIRST_DOCUMENTS = 50
_POLL_SECONDS = 0.1


class Sources:
    def __init__(
        self,
        checkout: Checkout,
        choice: DocumentChoice,
        *,
        shut: bool = False,
        with_sessions: bool = False,
        kept: "KeptSources | None" = None,
    ) -> None:
        """Sources that are `shut` give nothing, and read nothing."""
        self._with_sessions = with_sessions and not shut
        self.checkout = checkout
        self._shut = shut
        self._kept = kept
        self.is_behind = False  # whether something that was asked for has still to be read
        self._choice = choice
        self._merged_into: list[str] | None = None
        self._connections: dict[str, sqlite3.Connection] = {}

    def close(self) -> None:
        while self._connections:
            name, connection = self._connections.popitem()
            if self._kept and self.folder:
                self._kept.rest(self.folder / name, connection)
            else:
                connection.close()
        self._close_sessions()
        for name in ("history", "passages"):
            self.__dict__.pop(name, None)

    def _close_for_good(self) -> None:
        self.close()
        if self._kept:
            self._kept.close()
        self._kept = None

    def withhold_unmerged(self, tips: list[str]) -> None:
        """From here on, give only the commits that one of these tips has, and no sessions."""
        self.withhold_sessions()
        self._merged_into = tips
        self.__dict__.pop("history", None)

    def withhold_sessions(self) -> None:
        self._with_sessions = False
        self._close_sessions()

    def _close_sessions(self) -> None:
        for name in ("recollections", "sessions"):
            if opened := self.__dict__.pop(name, None):
                opened.close()

    @cached_property
    def sessions(self) -> "Sessions | None":
        """The kept conversations. None without consent, or if they cannot be opened."""
        folder = consent.consented_folder(self.checkout) if self._with_sessions else None
        if folder:
            from strata.sources.sessions.kept import Sessions

            with suppress(sqlite3.DatabaseError, OSError):  # `doctor` says what is wrong
                return Sessions(folder)
        return None

    @cached_property
    def recollections(self) -> "Recollections | None":
        """What can be quoted of the kept conversations."""
        recollections = self._open_recollections(_SESSION_SECONDS, database.BRIEF_WAIT_SECONDS)
        if recollections and recollections.behind:
            self.read_in_background()
        return recollections

    def _open_recollections(self, seconds: float, wait: float) -> "Recollections | None":
        if not self.sessions:
            return None
        from strata.sources.sessions import index

        return index.opened(self.sessions, seconds, wait)

    @cached_property
    def folder(self) -> Path | None:
        """Where the indexes are. None without git, or if there is nowhere to write."""
        if self._shut or not self.checkout.repository or self.checkout.repository.bare:
            return None
        for folder in self.checkout.own("sources"):
            # Without a base, the cache would be something new for git to show.
            if folder.is_relative_to(self.checkout.cache) and not self.checkout.cache.is_dir():
                continue
            with suppress(OSError):
                file_modes.make_private_folder(folder)
                if os.access(folder, os.W_OK):
                    return folder
        return None

    @property
    def has_nowhere_to_write(self) -> bool:
        repository = self.checkout.repository
        return not (self._shut or self.folder or repository is None or repository.bare)

    @cached_property
    def history(self) -> History | None:
        repository = self.checkout.repository
        if not (repository and self.folder):
            return None
        with self.tolerating_faults():
            index = self._history_index(repository, database.BRIEF_WAIT_SECONDS)
            with self.tolerating_faults():
                if not index.catch_up_quickly():
                    self.read_in_background()
            if self._connections and (worktree := index.current_worktree()) is not None:
                return History(index.connection, repository, worktree, self._unmerged(repository))
        return None

    @cached_property
    def passages(self) -> Passages | None:
        repository = self.checkout.repository
        if not (repository and self.folder):
            return None
        with self.tolerating_faults():
            index = self._document_index(repository, database.BRIEF_WAIT_SECONDS)
            outdated = index.outdated()
            if outdated and not index.is_quick(outdated):
                # A session in a new worktree has only its start at which to get the instructions.
                rules = index.first_rule_files(outdated)
                if rules:
                    index.read(rules, lambda _done: None)
                    outdated = index.outdated()
                self.read_in_background()
            elif outdated:
                index.read(outdated, lambda _done: None)
                outdated = []
            return Passages(index.connection, set(outdated))
        return None

    def prepare(self) -> None:
        """Catch up now, or start to, so that the sources are ready when they are first needed."""
        _ = self.passages, self.history

    def knows(self, file: str) -> bool:
        """Whether any commit that has been read changed this file."""
        with self.tolerating_faults():
            return bool(self.history and self.history.latest_on(file, 1))
        return True

    @contextmanager
    def tolerating_faults(self) -> Iterator[None]:
        """Go on without the sources if an index is busy or damaged, or git fails."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.ProgrammingError):
                raise
            if database.is_damage(error):
                with suppress(OSError):
                    self._delete()
            self.read_in_background()
        except (GitFailed, OSError):
            self.read_in_background()

    def read_in_background(self) -> None:
        if self.folder and not self.is_behind:
            background.start(self.checkout.root, self.folder, self._choice)
        self.is_behind = True

    def wait_for_newest(self, seconds: float) -> None:
        """Wait until the background reader has done `read_newest`, for no longer than this."""
        repository = self.checkout.repository
        deadline = time.monotonic() + seconds
        with self.tolerating_faults():
            while repository and self.folder and self.is_behind and time.monotonic() < deadline:
                if self._history_index(repository, database.BRIEF_WAIT_SECONDS).has_begun():
                    return
                time.sleep(_POLL_SECONDS)

    def read_newest(self) -> None:
        """Read the most useful documents and the newest commits, which a first prompt needs."""
        repository = self.checkout.repository
        if not (repository and self.folder):
            return
        # `read_to_the_end` meets the same fault, and deals with it.
        with files.locked(background.lock_in(self.folder)), suppress(sqlite3.DatabaseError):
            documents = self._document_index(repository, database.LONG_WAIT_SECONDS)
            documents.read(documents.outdated()[:_FIRST_DOCUMENTS], lambda _done: None)
            self._history_index(repository, database.LONG_WAIT_SECONDS).read_newest()

    def read_to_the_end(self, progress: Progress = no_progress) -> None:
        """Waits for any other reader. Raises `GitFailed` if git cannot give the history."""
        repository = self.checkout.repository
        if not (repository and self.folder):
            return
        self._close_for_good()  # those that were kept wait only briefly
        with files.locked(background.lock_in(self.folder)):
            try:
                self._read_all(repository, progress)
            except sqlite3.DatabaseError as error:
                if not database.is_damage(error):
                    raise
                self._delete()
                self._read_all(repository, progress)
        self.close()
        self.is_behind = False

    def _read_all(self, repository: Repository, progress: Progress) -> None:
        assert self.folder
        for path in document_index.of_lost_worktrees(self.folder, repository):
            database.delete(path)
        documents = self._document_index(repository, database.LONG_WAIT_SECONDS)
        history = self._history_index(repository, database.LONG_WAIT_SECONDS)
        outdated = documents.outdated()
        with progress("Reading documents", len(outdated)) as advance:
            documents.read(outdated, advance)
        with progress("Reading history", history.list_commits()) as advance:
            history.catch_up(advance)
        self.recollections = self._open_recollections(math.inf, database.LONG_WAIT_SECONDS)

    def _history_index(self, repository: Repository, wait: float) -> history_index.HistoryIndex:
        connection = self._connect(history_index.FILE, history_index.SCHEMA, wait)
        return history_index.HistoryIndex(connection, repository)

    def _document_index(self, repository: Repository, wait: float) -> document_index.DocumentIndex:
        name = document_index.file_name(repository)
        connection = self._connect(name, document_index.SCHEMA, wait)
        return document_index.DocumentIndex(connection, repository, self._choice)

    def _connect(self, name: str, schema: str, wait: float) -> sqlite3.Connection:
        assert self.folder
        if name not in self._connections:
            path = self.folder / name
            connect = partial(database.connect, path, schema, wait)
            self._connections[name] = self._kept.take(path, connect) if self._kept else connect()
        return self._connections[name]

    def _delete(self) -> None:
        """Every index goes, since an error does not say which one it came from."""
        sessions = self.sessions
        self._close_for_good()  # Windows deletes no file that is open
        if sessions:
            import shutil

            shutil.rmtree(sessions.index_folder, ignore_errors=True)
        if self.folder and self.checkout.repository:
            database.delete(self.folder / history_index.FILE)
            database.delete(self.folder / document_index.file_name(self.checkout.repository))

    def _unmerged(self, repository: Repository) -> set[str]:
        if self._merged_into is None:
            return set()
        return git_log.only_in_head(repository, self._merged_into)

    @cached_property
    def hidden(self) -> set[str]:
        """The ids of the excerpts that were retired in this clone."""
        return set().union(*map(files.read_ids, self.checkout.own("hidden-excerpts")))

    def set_hidden(self, excerpt_id: str, *, hidden: bool) -> None:
        assert self.folder
        path = self.folder.with_name("hidden-excerpts")
        with files.locked(path.with_suffix(".lock")):
            ids = files.read_ids(path) - {excerpt_id}
            if hidden:
                ids.add(excerpt_id)
            files.write_atomically(path, "\n".join(sorted(ids)).encode())
