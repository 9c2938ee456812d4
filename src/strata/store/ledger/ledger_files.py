"""Ledger files: one for each write, in a folder for each day, and never appended to."""

import hashlib
import os
import stat
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from strata.model import events, limits
from strata.model.events import Damaged, Event
from strata.model.receipts import files_receipt, receipt_of
from strata.model.records import anchor_update_of, content_of
from strata.project.checkout import LEDGER
from strata.system import text
from strata.system.git import GitFailed, Repository

SUFFIX = ".jsonl"


def name_for(label: str, day: str, data: bytes, *, fresh: bool = False) -> str:
    """A file's name, from its bytes. A `fresh` one is unique, so that git can still pull."""
    digest = hashlib.sha256(data + os.urandom(16) if fresh else data).hexdigest()
    return f"{day}/{label}-{digest[:20]}{SUFFIX}"


def joined(lines: list[bytes]) -> bytes:
    return b"\n".join(lines) + b"\n"


def blob_id(data: bytes) -> str:
    """Git's name for these bytes, so that a file is parsed once wherever it is held."""
    digest = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def folders(ledger: Path) -> dict[str, int]:
    """Each day's folder with its mtime. The ledger's own folder is called ''."""
    try:
        mtimes = {"": ledger.stat().st_mtime_ns}
        with os.scandir(ledger) as entries:
            days = [e for e in entries if e.is_dir(follow_symlinks=False) and e.name.isprintable()]
        for day in days:
            with suppress(FileNotFoundError):  # git is removing it
                mtimes[day.name] = os.stat(day.path).st_mtime_ns
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return {}
    return mtimes


def names(folder: Path) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if name.endswith(SUFFIX) and name.isprintable()]
    except (FileNotFoundError, NotADirectoryError):
        return []


def paths(ledger: Path) -> Iterator[Path]:
    for folder in sorted(folders(ledger)):
        for name in sorted(names(ledger / folder)):
            yield ledger / folder / name


def is_read(file: str, folder: str = LEDGER) -> bool:
    """Whether readers read this path: a printable name, no deeper than a day's folder."""
    below = file.removeprefix(f"{folder}/")
    return (
        below != file and below.endswith(SUFFIX) and below.count("/") <= 1 and below.isprintable()
    )


def read(path: Path | str) -> bytes:
    """A ledger file's bytes. Raises `Damaged` if it cannot be one."""
    try:
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode):
            raise Damaged("it is not a regular file")
        if status.st_size > limits.LEDGER_FILE_BYTES:
            raise Damaged(f"it is over the limit of {limits.LEDGER_FILE_BYTES:,} bytes")
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError as error:
        raise Damaged(f"it cannot be read ({error.strerror})") from None


def contents(path: Path) -> bytes:
    """A ledger file's bytes, or none if it cannot be read. `validate` names such a file."""
    with suppress(Damaged):
        return read(path)
    return b""


def committed(
    git: Repository, commit: str, files: Mapping[str, str]
) -> Iterator[tuple[str, bytes]]:
    """A commit's ledger files, given their blobs, through any filter that git keeps them behind.

    After those that can be had, raises `GitFailed` if any cannot.
    """
    if files:
        from strata.system import git_filters

        yield from git_filters.contents(git, commit, files, is_whole)


def removed(git: Repository, *, mentioning: Collection[str]) -> Iterator[bytes]:
    """The ledger files that commits have removed, and that hold one of these ids."""
    options = ("--all", "--full-history", "--no-renames", "--diff-filter=D", "--format=%H %P")
    for line in (git.text("log", *options, "--", LEDGER) or "").splitlines():
        commit, *parents = line.split()
        for parent in parents[:1]:
            # The other way round, the files that the commit removed are given with their blobs.
            changes = git.changes(commit, parent, LEDGER) or {}
            files = {file: blob for file, blob in changes.items() if blob}
            with suppress(GitFailed):  # a partial clone may never have had them
                for _, data in committed(git, parent, files):
                    if any(event_id.encode() in data for event_id in mentioning):
                        yield data


def is_whole(data: bytes) -> bool:
    return all(isinstance(parsed, Event) for _, _, parsed in lines(data))


def lines(data: bytes) -> Iterator[tuple[int, bytes, Event | Damaged]]:
    """Each line that is not blank, numbered, with its event or what is wrong with it."""
    if not data.startswith(b"{"):
        from strata.system.git_filters import withheld

        if why := withheld(data):
            yield 1, data, Damaged(why)
            return
    encoding = text.unicode_encoding(data)
    if encoding != "utf-8":
        data = data.decode(encoding, "replace").encode()
    if not data.strip():
        yield 1, b"", Damaged("it is empty")
    from strata.model.fold import fold  # most commands read no file of the ledger

    for number, line in enumerate(data.splitlines(), 1):
        if not (line := line.removeprefix(b"\xef\xbb\xbf").strip()):
            continue
        try:
            event = events.parse(line)
            if fold.files_record(event):
                content_of(event)
            elif event.type == "anchor" and fold.understood(event):
                anchor_update_of(event)
            elif files_receipt(event):
                receipt_of(event)
        except Damaged as damage:
            yield number, line, damage
        else:
            yield number, line, event


def sound(data: bytes) -> Iterator[tuple[bytes, Event]]:
    return ((line, parsed) for _, line, parsed in lines(data) if isinstance(parsed, Event))
