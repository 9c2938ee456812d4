"""Durable writes and locks. Readers see a whole file or none of it."""

import os
import stat
import sys
import time
from _thread import get_ident  # `threading` is slow to import
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from strata.system import file_modes

_ABANDONED_SECONDS = 60
_IN_USE_SECONDS = 2.0
_POLL_SECONDS = 0.01
_held: set[tuple[int, Path]] = set()  # each lock, with its thread


def write_atomically(
    path: Path, data: bytes, *, durable: bool = True, private: bool = True
) -> None:
    """Write through a temporary file. With `durable`, the data survives a power cut.

    A `private` file, and any folder made for it, is its owner's alone from the first byte. Any
    other keeps the mode of the file that it replaces, or else gets the usual one.
    """
    changed = _put(path, data, durable=durable, private=private)
    if durable:
        for folder in changed:
            _sync_folder(folder)


def write_together(contents: Mapping[Path, bytes], *, private: bool = True) -> None:
    """Write new files durably, syncing each folder once. If one fails, the others are removed."""
    written = []
    changed: list[Path] = []
    try:
        for path, data in contents.items():
            changed += _put(path, data, durable=True, private=private)
            written.append(path)
    except BaseException:
        for path in written:
            path.unlink(missing_ok=True)
        raise
    for folder in dict.fromkeys(changed):
        _sync_folder(folder)


def _put(path: Path, data: bytes, *, durable: bool, private: bool) -> list[Path]:
    """Put a file in its place, and return the folders that have a new entry."""
    created = list(takewhile(lambda folder: not folder.exists(), path.parents))
    kept_mode = None
    if private:
        file_modes.make_private_folder(path.parent)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            kept_mode = stat.S_IMODE(path.stat().st_mode)
    opener = file_modes.private_opener if private or kept_mode is not None else None
    temporary = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=opener) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if kept_mode is not None:
            temporary.chmod(kept_mode)
        _when_not_in_use(lambda: temporary.replace(path))
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise
    return [entry.parent for entry in (path, *created)]


def remove(path: Path) -> None:
    """Delete a file that other processes may be reading, if it is there."""
    _when_not_in_use(lambda: path.unlink(missing_ok=True))


def _when_not_in_use(change: Callable[[], object]) -> None:
    """Windows will not replace or delete a file that is open, be it only in a virus scanner."""
    deadline = time.monotonic() + _IN_USE_SECONDS
    while True:
        try:
            change()
            return
        except PermissionError as error:
            if not hasattr(error, "winerror") or time.monotonic() > deadline:
                raise
        time.sleep(_POLL_SECONDS)


def read_ids(path: Path) -> set[str]:
    return set(path.read_text("utf-8", "replace").split()) if path.exists() else set()


def add_ids(path: Path, ids: Iterable[str]) -> None:
    write_atomically(path, "\n".join(sorted(read_ids(path).union(ids))).encode())


def sweep(folder: Path) -> None:
    """Remove the temporary files of killed writers, since no redaction would find their text."""
    for temporary in folder.glob(f".{'[0-9a-f]' * 16}.tmp"):
        with suppress(OSError):
            if time.time() - temporary.lstat().st_mtime > _ABANDONED_SECONDS:
                temporary.unlink()


def _sync_folder(folder: Path) -> None:
    # Windows and some network file systems cannot sync a folder.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def is_held(path: Path) -> bool:
    """Whether this thread holds the lock."""
    return (get_ident(), path) in _held


def is_locked(path: Path) -> bool:
    """Whether anyone holds the lock just now."""
    with open(path, "ab", opener=file_modes.private_opener) as file:
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
                msvcrt.locking(file.fileno(), msvcrt.LK_UNLCK, 1)
            else:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return True
    return False


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold an exclusive lock, which the system drops if the process dies.

    A thread may take it again, as when an index is opened anew in the middle of a write.
    """
    if (key := (get_ident(), path)) in _held:
        yield
        return
    with _exclusive(path):
        _held.add(key)
        try:
            yield
        finally:
            _held.remove(key)


@contextmanager
def _exclusive(path: Path) -> Iterator[None]:
    """Lock the file. The filelock package takes longer to import than a `claim` to run."""
    file_modes.make_private_folder(path.parent)  # `git clean` may just have removed it
    with open(path, "ab", opener=file_modes.private_opener) as file:
        if sys.platform == "win32":
            import msvcrt

            while True:  # LK_LOCK would try only once a second, and give up after ten
                with suppress(PermissionError):
                    msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
                    break
                time.sleep(_POLL_SECONDS)
            try:
                yield
            finally:  # closing the file frees the lock only after a while
                msvcrt.locking(file.fileno(), msvcrt.LK_UNLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
            yield
