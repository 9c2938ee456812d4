"""Hashes of the files that records cite as evidence or as their environment."""

import hashlib
import os
from pathlib import Path

from strata.model.errors import StrataError
from strata.store import text

_MOST_BYTES = 256 * 1024 * 1024


def content_hash(data: bytes) -> str:
    """SHA-256 with CRLF read as LF in text, so that every clone of a commit agrees."""
    return hashlib.sha256(data if b"\0" in data else data.replace(b"\r\n", b"\n")).hexdigest()


def file_hash(root: Path, file: str) -> str:
    path = root / file
    if "\0" in file or not Path(os.path.realpath(path)).is_relative_to(root):
        raise StrataError("outside_project", f"{file!r} leads outside the project. Name another.")
    return content_hash(text.read_bytes(path, _MOST_BYTES, file))


def hash_today(root: Path, file: str) -> str | None:
    """None if the file is gone or cannot be read."""
    try:
        return file_hash(root, file)
    except StrataError:
        return None
