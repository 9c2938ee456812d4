"""Reads as much of the ledger as a change can reach, so that `check` costs what the change costs.

A ledger file that is not alike in the working tree, the merge base and the target is read whole.
Of the others, the catalogue gives every rule, what this Strata cannot read, what watches a file
that may have changed, and all that references join to any event that was read. So each record that
is read comes with its whole family, and folds as it would with the whole ledger.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from strata.anchors.working_tree import WorkingTree
from strata.check import catalogue, snapshots
from strata.check.catalogue import Catalogue, Listed, Span, Watched
from strata.check.snapshots import Damage, Lines, Snapshot
from strata.model import events
from strata.model.errors import StrataError
from strata.model.events import Damaged, Event
from strata.store.index.scan import is_old_enough
from strata.store.ledger import ledger_files
from strata.system import git_filters
from strata.system.git import Repository
from strata.system.hashes import SAME

# Listing new files sorts the whole catalogue. Up to this share of it, reading them is cheaper.
_UNLISTED_SHARE = 0.001


def _stamp(path: str, *, follow: bool) -> str | None:
    """What any later change to the file would alter. None if that cannot be relied on yet."""
    try:
        status = os.stat(path, follow_symlinks=follow)
    except OSError:
        return None
    # On Windows, ctime is when the file was made.
    if not is_old_enough(status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns):
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


class Reach:
    def __init__(
        self, git: Repository, cache: Path, tracked: Collection[str], tree: WorkingTree
    ) -> None:
        self._tree = tree
        self._git = git
        self._tracked = tracked
        self._path = cache / "catalogue"
        self._reader = snapshots.Snapshots()
        self._stamps = {
            file: _stamp(f"{git.root}/{file}", follow=False)
            for file in snapshots.files_on_disk(git.root)
        }
        self._catalogue = Catalogue.load(self._path)
        if 2 * len(self._current()) <= len(self._catalogue.files):
            self._catalogue = Catalogue()
        self._has_news = False
        # The watched files that may have changed, by key, with their stamps from before any read.
        self._unsettled: dict[str, str | None] = {}
        self._file_stamps: dict[str, str | None] = {}
        self.alike: dict[str, Listed] = {}  # the ledger files that are read only in part

    def _current(self) -> list[Listed]:
        return [each for each in self._catalogue.files if self._stamps.get(each.file) == each.stamp]

    def snapshots(
        self, base: str, tip: str, indexed: Mapping[str, bytes]
    ) -> tuple[Snapshot, Snapshot, Snapshot]:
        """The working tree, the merge base and the target. A sparse checkout lacks `indexed`."""
        at_base = snapshots.files_at(self._git, base)
        at_tip = at_base if tip == base else snapshots.files_at(self._git, tip)
        common = {f: b for f, b in at_base.items() if at_tip.get(f) == b and f in self._tracked}
        own, unreadable = self._read_disk(common)
        for file in sorted(filter(ledger_files.is_read, indexed)):
            own[file] = list(ledger_files.lines(indexed[file]))
        _require_content(own)
        start = self._read_commit(base, at_base)
        target = self._read_commit(tip, at_tip)

        keys = {catalogue.ALWAYS, *self._unsettled_files()}
        for files in (own, start, target):
            keys.update(_ids_in(files))
        reached = self._follow(keys)
        on_disk = _snapshot(dict.fromkeys([*self._stamps, *own]), own | reached)
        on_disk.damage += unreadable
        return on_disk, _snapshot(at_base, start | reached), _snapshot(at_tip, target | reached)

    def _read_disk(self, common: Mapping[str, str]) -> tuple[dict[str, Lines], list[Damage]]:
        """Read the files that the catalogue does not stand for, and list those that it can."""
        self._choose_alike(common)
        whole: dict[str, Lines] = {}
        unreadable = []
        unlisted = [f for f, stamp in self._stamps.items() if stamp and f in common]
        unlisted_bytes = sum(self._size(file) for file in unlisted if file not in self.alike)
        is_worth_listing = unlisted_bytes > sum(map(self._size, self.alike)) * _UNLISTED_SHARE
        for file, stamp in self._stamps.items():
            if file in self.alike:
                continue
            try:
                data, blob, lines = snapshots.read(self._git.root, file)
            except Damaged as damage:
                unreadable.append(Damage(file, None, b"", str(damage)))
                continue
            is_alike = blob is not None and blob == common.get(file)
            # Listed at once and not kept, so that a first check never holds the whole ledger.
            if is_worth_listing and is_alike and stamp and (spans := _spans(data, lines)):
                for watched in self._catalogue.add(file, stamp, common[file], spans):
                    self._watch(watched)
                self._has_news = True
            else:
                self._reader.keep(blob, lines)
                whole[file] = lines
        if self._has_news:
            self._catalogue.sort()
            self._choose_alike(common)
        return whole, unreadable

    def _size(self, file: str) -> int:
        return int((self._stamps[file] or "0").partition(" ")[0])

    def _watch(self, watched: Watched) -> None:
        """A file stays settled while all that watches it is in place, so none of that is read."""
        settled = self._catalogue.watched
        for file in catalogue.watched_files(watched):
            key = catalogue.file_key(file)
            stamp = self._file_stamp(file)
            if settled.setdefault(key, stamp) != stamp:
                settled[key] = None
        for key in self._out_of_place(watched, settled):
            settled[key] = None

    def _file_stamp(self, file: str) -> str | None:
        """A tracked file's stamp, from before it was first read."""
        if file not in self._file_stamps:
            is_code = file in self._tracked and file not in self._stamps
            path = f"{self._git.root}/{file}"
            self._file_stamps[file] = _stamp(path, follow=True) if is_code else None
        return self._file_stamps[file]

    def _out_of_place(self, watched: Watched, among: Mapping[str, str | None]) -> Iterator[str]:
        """Of the keys that have stamps, those whose files are not as this expects."""
        for anchor in catalogue.local_anchors(watched):
            key = catalogue.file_key(anchor.file)
            if among.get(key) and not self._tree.is_in_place(anchor):
                yield key
        for bound in watched.env:
            key = catalogue.file_key(bound.file)
            if among.get(key) and self._tree.hashes.compare(bound.file, bound.sha256) != SAME:
                yield key

    def _choose_alike(self, common: Mapping[str, str]) -> None:
        self.alike = {e.file: e for e in self._current() if common.get(e.file) == e.blob}

    def _read_commit(self, commit: str, files: Mapping[str, str]) -> dict[str, Lines]:
        differing = {file: blob for file, blob in files.items() if file not in self.alike}
        return self._reader.committed(self._git, commit, differing)

    def _unsettled_files(self) -> Iterable[str]:
        watched = self._catalogue.watched
        self._unsettled = dict.fromkeys(watched)
        for file in self._tracked if watched else ():
            if file not in self._stamps and (key := catalogue.file_key(file)) in watched:
                stamp = self._file_stamp(file)
                if stamp and stamp == watched[key]:
                    del self._unsettled[key]
                else:
                    self._unsettled[key] = stamp
        return self._unsettled

    def _follow(self, keys: set[str]) -> dict[str, Lines]:
        """The lines under these keys in the files that are alike, and all that they lead to."""
        # One record, if there is any, so that the target does not seem to have none.
        first = next(self._find(catalogue.FIRST_RECORDS), None)
        waiting = [first] if first else []
        waiting += (place for key in keys for place in self._find(key))
        reached: dict[str, dict[int, tuple[int, bytes, Event]]] = defaultdict(dict)
        while waiting:
            file, span = waiting.pop()
            if span.line in reached[file]:
                continue
            line, event = self._event_at(file, span)
            reached[file][span.line] = (span.line, line, event)
            for key in catalogue.joined_ids(event):
                if key not in keys:
                    keys.add(key)
                    waiting += self._find(key)
        return {file: [lines[n] for n in sorted(lines)] for file, lines in reached.items()}

    def _find(self, key: str) -> Iterator[tuple[str, Span]]:
        for listed, span in self._catalogue.find(key):
            if self.alike.get(listed.file) is listed:
                yield listed.file, span

    def _event_at(self, file: str, span: Span) -> tuple[bytes, Event]:
        try:
            with open(f"{self._git.root}/{file}", "rb", buffering=0) as opened:
                opened.seek(span.offset)
                line = opened.read(span.length)
            return line, events.parse(line)
        except (OSError, Damaged):
            Catalogue().save(self._path)
            raise StrataError(
                "damaged", f"{file} changed while it was being checked. Run the check again."
            ) from None

    def remember(self, own: Snapshot) -> None:
        """Note the files in which all is in place, so that the next check may pass over them."""
        settled = {key: stamp for key, stamp in self._unsettled.items() if stamp}
        for event in own.events.values() if settled else ():
            if watched := catalogue.watched_by(event):
                for key in self._out_of_place(watched, settled):
                    del settled[key]
        if settled or self._has_news:
            self._catalogue.watched.update(settled)
            self._catalogue.save(self._path)


def _spans(data: bytes, lines: Lines) -> list[tuple[Event, Span]] | None:
    """None if the lines are not in the file as they were read, as when it is UTF-16."""
    spans = []
    end = 0
    for number, line, event in lines:
        offset = data.find(line, end)
        if offset < 0 or not isinstance(event, Event):
            return None
        spans.append((event, Span(number, offset, len(line))))
        end = offset + len(line)
    return spans


def _ids_in(files: Mapping[str, Lines]) -> Iterator[str]:
    for file, lines in files.items():
        for number, data, parsed in lines:
            if isinstance(parsed, Event):
                yield from catalogue.joined_ids(parsed)
            else:
                yield from Damage(file, number, data, str(parsed)).claimed_ids


def _snapshot(order: Iterable[str], files: Mapping[str, Lines]) -> Snapshot:
    snapshot = Snapshot()
    for file in order:
        if file in files:
            snapshot.take(file, files[file])
    return snapshot


def _require_content(own: Mapping[str, Lines]) -> None:
    """Refuse LFS pointers or ciphertext, which would look as if every event had been removed."""
    for file, lines in own.items():
        for _, data, parsed in lines:
            if isinstance(parsed, Damaged) and (why := git_filters.withheld(data)):
                raise StrataError("filtered", f"{file} cannot be read: {why}.")
