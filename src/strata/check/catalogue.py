"""Where to find the events that have to do with an id or a file, so that `check` reads only those.

It lists sound ledger files that the working tree, the merge base and the target all hold alike.
It holds hashes and offsets, and no text that a redaction would have to reach. An entry counts only
while its file keeps its size, times and inode, so a catalogue that came through git says nothing.
"""

import hashlib
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from operator import attrgetter
from pathlib import Path

import msgspec
from msgspec import Struct

from strata.anchors import cited
from strata.model.anchors import Anchor
from strata.model.events import Event
from strata.model.fold import fold
from strata.model.links import BASIS, RELATIONS
from strata.model.records import AnchorUpdate, Content, anchor_update_of, content_of
from strata.model.values import Authority
from strata.store.index.soundness import checked, with_checksum
from strata.system.files import write_atomically
from strata.version import __version__

# Raise the number when the same events would be listed under other keys.
_VERSION = f"{__version__} 1"
# Keys have the form of ids. These are for what every check needs, and for each file's first record.
ALWAYS = "00000000"
FIRST_RECORDS = "00000001"
# Links that change nothing about the record at either end.
_INERT = RELATIONS.keys() - set(BASIS)
Watched = Content | AnchorUpdate


class Listed(Struct, frozen=True, array_like=True):
    file: str
    stamp: str
    blob: str
    first: int  # the number of its first event, counting through all the files


class Span(Struct, frozen=True):
    """Where an event's line is in its file."""

    line: int
    offset: int
    length: int


class _Stored(Struct):
    version: str = _VERSION
    files: list[Listed] = []
    entries: bytes = b""  # sorted: the first 32 bits of a key, then an event's number
    spans: bytes = b""  # for each event: its line's number, offset and length
    watched: dict[str, str | None] = {}


@lru_cache(maxsize=10_000)
def file_key(file: str) -> str:
    return hashlib.sha256(file.encode(errors="backslashreplace")).hexdigest()[:24]


def joined_ids(event: Event) -> Iterator[str]:
    """Its own id, and those of the events that it acts on, cites or rests on."""
    yield event.id
    for relation, ids in event.refs.items():
        if relation not in _INERT:
            yield from ids


def watched_by(event: Event) -> Watched | None:
    """What in the project's files the event makes a record depend on."""
    if fold.files_record(event):
        return content_of(event)
    if event.type == "anchor" and fold.understood(event):
        return anchor_update_of(event)
    return None


def local_anchors(watched: Watched) -> list[Anchor]:
    return [anchor for anchor in (*watched.anchors, *(watched.cited or ())) if not anchor.repo]


def watched_files(watched: Watched) -> list[str]:
    return [anchor.file for anchor in local_anchors(watched)] + [env.file for env in watched.env]


def _is_always_needed(event: Event, watched: Watched | None) -> bool:
    if event.terms.authority == Authority.DIRECTIVE or not fold.understood(event):
        return True
    # Only git can tell which files such a record cites.
    return isinstance(watched, Content) and watched.cited is None and cited.may_cite(watched)


class Catalogue:
    def __init__(self, stored: _Stored | None = None) -> None:
        stored = stored or _Stored()
        self.files = stored.files
        # By `file_key`: the file's stamp when all that watches it was last found to be in place.
        self.watched = stored.watched
        self._entries = array("Q", stored.entries)
        self._spans = array("I", stored.spans)

    @classmethod
    def load(cls, path: Path) -> "Catalogue":
        """An empty one, if the file is missing, damaged or another version's."""
        with suppress(OSError, ValueError, msgspec.MsgspecError):
            stored = msgspec.msgpack.decode(checked(path.read_bytes()) or b"", type=_Stored)
            if stored.version == _VERSION:
                return cls(stored)
        return cls()

    def save(self, path: Path) -> None:
        stored = _Stored(
            files=self.files,
            entries=self._entries.tobytes(),
            spans=self._spans.tobytes(),
            watched=self.watched,
        )
        with suppress(OSError):  # a checkout that cannot be written is read in full each time
            write_atomically(path, with_checksum(msgspec.msgpack.encode(stored)), durable=False)

    def __len__(self) -> int:
        return len(self._spans) // 3

    def add(
        self, file: str, stamp: str, blob: str, lines: Iterable[tuple[Event, Span]]
    ) -> list[Watched]:
        """List a file's events, and give what they watch. Call `sort` before looking any up."""
        self.files.append(Listed(file, stamp, blob, len(self)))
        has_record = False
        watching = []
        for number, (event, span) in enumerate(lines, len(self)):
            self._spans.extend((span.line, span.offset, span.length))
            keys = set(joined_ids(event))
            watched = watched_by(event)
            if watched and (watched.anchors or watched.cited or watched.env):
                watching.append(watched)
                keys.update(map(file_key, watched_files(watched)))
            if _is_always_needed(event, watched):
                keys.add(ALWAYS)
            if not has_record and fold.files_record(event):
                has_record = True
                keys.add(FIRST_RECORDS)
            for key in keys:
                self._entries.append(_prefix(key) | number)
        return watching

    def sort(self) -> None:
        self._entries = array("Q", sorted(self._entries))

    def find(self, key: str) -> Iterator[tuple[Listed, Span]]:
        """The events under a key, and now and then one whose key only begins alike."""
        prefix = _prefix(key)
        start = bisect_left(self._entries, prefix)
        end = bisect_left(self._entries, prefix + (1 << 32), start)
        for entry in self._entries[start:end]:
            number = entry - prefix
            listed = self.files[bisect_right(self.files, number, key=attrgetter("first")) - 1]
            yield listed, Span(*self._spans[3 * number : 3 * number + 3])


def _prefix(key: str) -> int:
    return int(key[:8], 16) << 32
