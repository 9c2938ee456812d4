"""Starting a process that reads the sources, so that no hook or command waits for it."""

import json
from contextlib import suppress
from pathlib import Path

from strata.sources.documents.choice import DocumentChoice
from strata.system import detached, files

_LOCK = "reading.lock"
_STOP = "stop"


def lock_in(folder: Path) -> Path:
    """Held for as long as a process is reading."""
    return folder / _LOCK


def start(root: Path, folder: Path, choice: DocumentChoice) -> None:
    """Start a reader, unless one is at work."""
    with suppress(OSError):
        if files.is_locked(lock_in(folder)):
            return
        settings = json.dumps([choice.include, choice.exclude])
        detached.start_module("strata.sources", root, folder, settings, folder=root)


def is_unwanted(folder: Path) -> bool:
    return (folder / _STOP).exists() or not folder.exists()


def stop(folder: Path) -> None:
    """End any reader, and keep others from starting, before the folder is deleted."""
    if folder.is_dir():
        (folder / _STOP).touch()
        with files.locked(lock_in(folder)):
            pass
