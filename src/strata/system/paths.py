"""One spelling for each file, where the file system ignores case."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def real(path: Path) -> Path:
    """The absolute path with no links, and in the case that it has on disk."""
    return in_true_case(Path(os.path.realpath(path)))


def in_true_case(path: Path) -> Path:
    """An absolute path as its folders list it, so that `SRC/a.py` meets the rules for `src/**`."""
    if sys.platform == "linux":
        return path
    spelt = Path(path.anchor)
    for name in path.parts[1:]:
        spelt /= _as_listed(spelt, name)
    return spelt


def _as_listed(folder: Path, name: str) -> str:
    with suppress(OSError, ValueError):
        os.lstat(folder / name)  # where case counts, another spelling is another file
        names = os.listdir(folder)
        if name not in names:
            return next((each for each in names if each.casefold() == name.casefold()), name)
    return name
