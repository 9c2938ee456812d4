"""Reads the project's ledger exactly as a commit or the working tree holds it.

The index is not asked. It also holds private bases and sibling worktrees' writes, and what is
published to a team must come from the files that the team shares.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from strata.model.events import Damaged, Event
from strata.model.fleet import Fleet
from strata.model.fold import fold
from strata.model.links import BASIS
from strata.model.records import TASK, Record, StoredEvent
from strata.model.values import Authority
from strata.project.checkout import LEDGER
from strata.store.ledger import ledger_files
from strata.system.git import Repository

_ID = re.compile(rb'"id"\s*:\s*"([0-9a-f]{64})"')
Lines = list[tuple[int, bytes, Event | Damaged]]


class Damage(Struct, frozen=True):
    file: str
    line: int | None
    data: bytes
    cause: str

    @property
    def claimed_ids(self) -> list[str]:
        return [key.decode() for key in _ID.findall(self.data)]


class Snapshot(Struct):
    events: dict[str, Event] = {}
    places: dict[str, tuple[str, int]] = {}
    damage: list[Damage] = []
    sound_lines: dict[str, list[bytes]] = {}

    def take(self, file: str, lines: Lines) -> None:
        self.sound_lines[file] = [data for _, data, parsed in lines if isinstance(parsed, Event)]
        for number, data, parsed in lines:
            if isinstance(parsed, Damaged):
                self.damage.append(Damage(file, number, data, str(parsed)))
            elif parsed.id not in self.events or self.events[parsed.id].body is None:
                self.events[parsed.id] = parsed
                self.places[parsed.id] = (file, number)


class Snapshots:
    """Parses each file once, however many of the snapshots hold it."""

    def __init__(self) -> None:
        self._parsed: dict[str, Lines] = {}

    def keep(self, blob: str | None, lines: Lines) -> None:
        """Spare a commit that has this file from being parsed too."""
        if blob:
            self._parsed[blob] = lines

    def on_disk(self, root: Path) -> Snapshot:
        snapshot = Snapshot()
        for file in files_on_disk(root):
            try:
                _, blob, lines = read(root, file)
            except Damaged as damage:
                snapshot.damage.append(Damage(file, None, b"", str(damage)))
            else:
                self.keep(blob, lines)
                snapshot.take(file, lines)
        return snapshot

    def committed(self, git: Repository, commit: str, files: Mapping[str, str]) -> dict[str, Lines]:
        """The lines of these files of a commit, given their blobs."""
        unread = {file: blob for file, blob in files.items() if blob not in self._parsed}
        for file, data in ledger_files.committed(git, commit, unread):
            self._parsed[files[file]] = list(ledger_files.lines(data))
        return {file: self._parsed[blob] for file, blob in files.items()}

    def at(self, git: Repository, commit: str, folder: str = LEDGER) -> Snapshot:
        snapshot = Snapshot()
        for file, lines in self.committed(git, commit, files_at(git, commit, folder)).items():
            snapshot.take(file, lines)
        return snapshot


def read(root: Path, file: str) -> tuple[bytes, str | None, Lines]:
    """A file on disk: its bytes, its blob's id if it is sound, and its lines."""
    data = ledger_files.read(root / file)
    lines = list(ledger_files.lines(data))
    # What is damaged may be a filter's pointer or cipher, which git can yet read.
    if not all(isinstance(parsed, Event) for _, _, parsed in lines):
        return data, None, lines
    return data, ledger_files.blob_id(data), lines


def files_on_disk(root: Path) -> list[str]:
    ledger = root / LEDGER
    return [
        f"{LEDGER}/{day}/{name}" if day else f"{LEDGER}/{name}"
        for day in sorted(ledger_files.folders(ledger))
        for name in sorted(ledger_files.names(ledger / day))
    ]


def files_at(git: Repository, commit: str, folder: str = LEDGER) -> dict[str, str]:
    """A commit's ledger files, with their blobs."""
    listed = git.files(commit, folder)
    return {file: blob for file, blob in listed.items() if ledger_files.is_read(file, folder)}


def records(
    events: Mapping[str, Event],
    merged: Collection[str] | None = None,
    base: str = "project",
    only: Iterable[str] | None = None,
) -> dict[str, Record]:
    """Fold the records that a checkout with just these events sees. By default all are merged.

    With `only`, just those records are folded, with their families.
    """
    erased = fold.redacted(events.values())
    wanted = None if only is None else _families(events.values(), only)
    return fold.fold(
        StoredEvent(
            replace(event, body=None) if key in erased else event,
            base,
            merged=merged is None or key in merged,
        )
        for key, event in events.items()
        if wanted is None or event.record in wanted
    )


def refolded(
    before: Mapping[str, Record], old: Mapping[str, Event], new: Mapping[str, Event]
) -> dict[str, Record]:
    """`records(new)`, given `records(old)`. Only the families that differ are folded again."""
    both = {**old, **new}
    changed = [both[key] for key in old.keys() ^ new.keys()]
    changed += [both[key] for key in fold.redacted(changed) if key in both]
    stale = _families(both.values(), (event.record for event in changed))
    kept = {key: record for key, record in before.items() if key not in stale}
    return dict(sorted((kept | records(new, only=stale)).items()))


def _families(events: Iterable[Event], ids: Iterable[str]) -> set[str]:
    """Return these ids, and all that supersessions, citations and taint join them to."""
    joined: dict[str, list[str]] = defaultdict(list)
    for event in events:
        for relation in ("by", "evidence", *BASIS):
            for other in event.refs.get(relation, ()):
                joined[event.record].append(other)
                joined[other].append(event.record)
    members = set()
    waiting = list(ids)
    while waiting:
        key = waiting.pop()
        members.add(key)
        waiting += joined.pop(key, ())
    return members


def binds(record: Record, fleet: Fleet | None) -> bool:
    """Whether it is a rule for the project: not a task's, nor of an archived scope.

    A rule whose scope the fleet lacks, as after a rename, binds everybody.
    """
    if not record.live or record.authority != Authority.DIRECTIVE or record.scope == TASK:
        return False
    scope = fleet.scopes.get(record.scope) if fleet else None
    return scope is None or scope.status == "active"
