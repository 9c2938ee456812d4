"""Telling a file that this checkout does not have at hand from one that was deleted.

A sparse checkout, a submodule that is not checked out and Git LFS each keep content off the disk.
Git is asked only about a file that is missing, and is never made to fetch anything.
"""

import errno
import os
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePosixPath

from strata.model.errors import StrataError
from strata.system import git

ABSENT = "absent"  # the code of every error that this module raises
SPARSE = "outside this sparse checkout"
LFS = "a Git LFS pointer, whose content has not been fetched"

_SUBMODULE_MODE = "160000"
_LFS_POINTER = (
    rb"version https://[\w.-]+/spec/v1\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize \d+\s*"
)
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none"}

_Listed = tuple[dict[str, str], dict[str, str]]
# What git's index last said in each tree, so that a process that lives long asks once.
_listed: dict[Path, tuple[tuple[int, ...], _Listed]] = {}


def lfs_hash(data: bytes) -> str | None:
    """The SHA-256 of the content that these bytes stand in for, if they are an LFS pointer."""
    pointer = re.fullmatch(_LFS_POINTER, data)
    return pointer[1].decode() if pointer else None


def is_missing(path: Path) -> bool:
    """Whether nothing is there. What we may not look at is not missing."""
    try:
        path.stat()
    except OSError as error:
        return error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG)
    except ValueError:
        return False
    return False


def absent(file: str, reason: str) -> StrataError:
    return StrataError(ABSENT, f"{file} is {reason}. Check it out first.")


def _state_of_index(repository: git.Repository) -> tuple[int, ...] | None:
    """What changes with git's index. None in a sparse checkout, where the disk counts too."""
    if (repository.own / "info/sparse-checkout").exists():
        return None
    try:
        status = (repository.own / "index").stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Absences:
    """What is missing below `root`, and why. It keeps what it reads: make one per operation."""

    def __init__(self, root: Path, repository: git.Repository | None) -> None:
        self._root = root
        self._git = repository
        self._contents: dict[str, bytes | None] = {}
        self._inside: dict[str, Absences] = {}

    @cached_property
    def _index(self) -> _Listed | None:
        """The blob of each skipped file, and the commit of each submodule. None if git fails."""
        if not self._git:
            return {}, {}
        state = _state_of_index(self._git)
        kept_state, kept = _listed.get(self._root, (None, None))
        if state and state == kept_state:
            return kept
        listed = self._list_index()
        if state and listed:
            _listed[self._root] = (state, listed)
        return listed

    def _list_index(self) -> _Listed | None:
        listing = git.run(self._root, "ls-files", "-zst")
        if listing is None:
            return None
        skipped = {}
        submodules = {}
        for row in os.fsdecode(listing).split("\0"):
            if row.startswith(("S ", f"H {_SUBMODULE_MODE} ")):
                entry, _, file = row.partition("\t")
                _, mode, object_id, _ = entry.split()
                if mode == _SUBMODULE_MODE:
                    submodules[file] = object_id
                elif mode.startswith("100"):
                    skipped[file] = object_id
        return skipped, submodules

    @property
    def _skipped(self) -> dict[str, str]:
        return self._index[0] if self._index else {}

    def left_out(self, files: Iterable[str] | None = None) -> list[str]:
        """Those of these files, or of all, that a sparse checkout keeps off the disk."""
        skipped = self._skipped
        return [
            file
            for file in (skipped if files is None else files)
            if file in skipped and not os.path.lexists(self._root / file)
        ]

    def reason(self, file: str) -> str | None:
        """Why a file or submodule that is missing may still exist. None if it was deleted."""
        if self._index is None:
            return "missing, and git cannot say whether it was deleted"
        skipped, submodules = self._index
        if file in skipped:
            return SPARSE
        for folder in map(str, (file, *PurePosixPath(file).parents)):
            if folder in submodules:
                return self._in_submodule(folder, submodules[folder], file)
        return None

    def _in_submodule(self, folder: str, commit: str, file: str) -> str | None:
        repository = git.Repository.at(self._root / folder)
        if repository is None:
            return f"in the submodule {folder}, which is not checked out"
        if repository.tip("HEAD") != commit:
            return f"not in the submodule {folder}, which is at another commit than git records"
        inside = self._inside.setdefault(folder, Absences(repository.root, repository))
        return inside.reason(file[len(folder) + 1 :])

    def read(self, file: str) -> bytes | None:
        """A missing file as git's index has it, or None if it was deleted. Raises if neither."""
        if not (reason := self.reason(file)):
            return None
        self.preload([file])
        if (data := self._contents.get(file)) is None:
            raise absent(file, reason)
        return data

    def preload(self, files: Iterable[str]) -> None:
        """Read those of these files that are left out, all with one process."""
        unread = [f for f in files if f not in self._contents and is_missing(self._root / f)]
        wanted = self.left_out(unread) if unread else []
        self._contents |= dict.fromkeys(wanted)
        blobs = {file: self._skipped[file] for file in wanted if file not in self._filtered}
        if self._git and blobs:
            contents = dict(self._git.blobs(self._fetched(self._git, set(blobs.values()))))
            self._contents |= {file: contents.get(blob) for file, blob in blobs.items()}

    def _fetched(self, repository: git.Repository, blobs: set[str]) -> Iterable[str]:
        """Those that are here. A partial clone would go to the network for the others."""
        if not any(repository.common.glob("objects/pack/*.promisor")):
            return blobs
        options = ("--objects", "--missing=allow-any", "--ignore-missing", "--stdin")
        request = "".join(f"{blob}\n" for blob in blobs).encode()
        listing = git.run(self._root, "rev-list", *options, stdin=request, variables=_OFFLINE)
        return (listing or b"").decode().split()

    @cached_property
    def _filtered(self) -> set[str]:
        """Files whose blob is not what a checkout would hold. An LFS pointer speaks for itself."""
        plain = (":(exclude,attr:!filter !ident)", ":(exclude,attr:filter=lfs)")
        listing = git.run(self._root, "ls-files", "-z", "--", ".", *plain, variables=_OFFLINE)
        return set(self._skipped if listing is None else os.fsdecode(listing).split("\0"))
