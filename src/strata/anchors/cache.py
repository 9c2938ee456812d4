"""A cache of where anchors were found in each file, valid while the file stays the same.

There is one small file for each source file. It is replaced whole and carries a checksum, so a
damaged one or a lost race costs only time.
"""

from contextlib import suppress
from pathlib import Path

import msgspec

from strata.anchors.fingerprints import digest
from strata.model.anchors import Lines, Touch
from strata.system.files import write_atomically
from strata.version import __version__

# The score of an exact find. A candidate scores its likeness, which is always less.
_CERTAIN = 2.0


class Location(msgspec.Struct, frozen=True, array_like=True):
    """What one file offers for one anchor."""

    state: str
    lines: Lines | None
    symbol: str | None = None
    note: str | None = None
    score: float = _CERTAIN
    lasting: bool = True  # whether it holds for as long as the file stays the same

    @property
    def certain(self) -> bool:
        return self.score >= _CERTAIN

    @property
    def close(self) -> bool:
        """Whether this is a candidate that shares both its name and most of its words."""
        return 1 < self.score < _CERTAIN

    def rank(self) -> tuple[float, bool]:
        """A key for sorting, with the best first."""
        return -self.score, self.state == "renamed"


class FileLocations(msgspec.Struct):
    """What is known about one state of one file, by the anchor's key."""

    state: str
    findings: dict[str, Location | None] = {}
    # For this file's own anchors: where each was found, or the commit up to which it was not.
    went_to: dict[str, str] = {}
    searched: dict[str, str] = {}
    touches: dict[str, Touch] = {}  # by a key for the anchor, its place and the claim


class Cache:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder / "anchors" if folder else None
        self._pages: dict[str, FileLocations] = {}
        self._changed: set[str] = set()

    def page(self, file: str, state: str, *, writing: bool = False) -> FileLocations:
        """What is known of the file in this state. Pass `writing` to have changes saved."""
        if file not in self._pages:
            stored = self._load(file)
            state = f"{__version__} {state}"
            self._pages[file] = stored if stored and stored.state == state else FileLocations(state)
        if writing:
            self._changed.add(file)
        return self._pages[file]

    def _load(self, file: str) -> FileLocations | None:
        with suppress(OSError, msgspec.MsgspecError):
            if self._folder and (path := self._folder / digest(file)).is_file():
                data = path.read_bytes()
                if data[:16] == digest(data[16:]).encode():
                    return msgspec.msgpack.decode(data[16:], type=FileLocations)
        return None

    def save(self) -> None:
        while self._folder and self._changed:
            file = self._changed.pop()
            with suppress(OSError, UnicodeError):
                data = msgspec.msgpack.encode(self._pages[file])
                checked = digest(data).encode() + data
                write_atomically(self._folder / digest(file), checked, durable=False)
