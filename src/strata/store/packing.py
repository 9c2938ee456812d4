"""Packing a day's ledger files into one ordinary ledger file, which is never packed again."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from msgspec import Struct

from strata.model import events
from strata.model.events import Damaged, Event
from strata.store import files, ledger

_LABEL = "pack"
# Git hosts refuse large files, and a large one gains nothing from packing.
_MOST_BYTES = 40 * 1024 * 1024


class Pack(Struct):
    folder: Path
    sources: list[Path]
    lines: list[bytes]

    def write(self) -> None:
        """The pack is durable before any source goes, so a crash only leaves events held twice."""
        data = ledger.joined(self.lines)
        name = ledger.name_for(_LABEL, self.folder.name, data)
        files.write_atomically(self.folder.parent / name, data)
        for source in self.sources:
            source.unlink(missing_ok=True)


def packs(root: Path, before: str, redacted: Collection[str]) -> Iterator[Pack]:
    """One for each day that has several loose files. Two clones make the same bytes of the same."""
    for day in sorted(ledger.folders(root)):
        if re.fullmatch(r"\d{4}-\d\d-\d\d", day) and day < before:
            pack = _pack(root / day, redacted)
            if len(pack.sources) > 1:
                yield pack


def _pack(folder: Path, redacted: Collection[str]) -> Pack:
    sources, size = [], 0
    held: dict[str, tuple[Event, bytes]] = {}
    for name in sorted(ledger.names(folder)):
        try:
            data = b"" if name.startswith(f"{_LABEL}-") else ledger.read(folder / name)
        except Damaged:
            continue
        found = list(ledger.lines(data))
        sound = [(event, line) for _, line, event in found if isinstance(event, Event)]
        # A damaged file is left where `validate` can name it.
        if len(sound) == len(found) and size + len(data) <= _MOST_BYTES:
            sources.append(folder / name)
            size += len(data)
            held |= {e.id: (e, line) for e, line in sound if e.body is not None or e.id not in held}
    ordered = sorted(held.values(), key=lambda pair: (pair[0].at, pair[0].id))
    lines = [events.without_body(line) if e.id in redacted else line for e, line in ordered]
    return Pack(folder, sources, lines)
