"""What a process that lives long keeps open between calls.

Make one `Warm`, and name it in each `Caller`. A call then finds the index already open, and still
looks at the settings, git's refs and the ledger as a new process would. Nothing has to tell it of
a change.

A read whose `Caller` also says when it `arrived` is spared that look if another read's began later
than that. All that was acknowledged before it arrived has then been seen.
"""

import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from strata.search.placed_hits import KeptPlaces
from strata.store.index.kept_open import KeptOpen, KeptPostings

if TYPE_CHECKING:
    from strata.store.store import Store

_MOST_IDLE = 8

Place = tuple[Path, str | None]  # a caller's folder, and the URL of any database


class Opened:
    """An index's connection, and what the last call that used it saw. One call has it at a time."""

    def __init__(self, place: Place, postings: KeptPostings) -> None:
        self.place = place
        self.connection = KeptOpen(postings)
        self.looked = 0  # when the look began, by `time.monotonic_ns`
        self.store: Store | None = None  # as that look left it, if other reads may share it
        self.notices: list[str] = []  # those of the look, which are no caller's own


class Warm:
    """Threads may share it."""

    def __init__(self) -> None:
        self.searches = KeptPlaces()
        self._idle: list[Opened] = []  # the last that was used comes last
        self._postings = WeakValueDictionary[Place, KeptPostings]()
        self._lock = threading.Lock()

    def lend(self, place: Place, arrived: int | None) -> Opened:
        """One for this place. It has a store only if that is fresh enough for the caller."""
        with self._lock:
            fitting = [opened for opened in self._idle if opened.place == place]
            if fitting:
                opened = max(fitting, key=lambda each: (each.store is not None, each.looked))
                self._idle.remove(opened)
            else:
                opened = Opened(place, self._postings_of(place))
        is_later = arrived is not None and opened.looked > arrived
        if not (opened.store and is_later and opened.connection.is_current):
            opened.store = None
            opened.looked = time.monotonic_ns()
        return opened

    def _postings_of(self, place: Place) -> KeptPostings:
        """They last as long as some connection to the place is kept."""
        return self._postings.setdefault(place, KeptPostings())

    def take_back(self, opened: Opened) -> None:
        with self._lock:
            self._idle.append(opened)
            if len(self._idle) > _MOST_IDLE:
                self._idle.pop(0).connection.close()

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().connection.close()
