"""Limiting callers to those of the server's files that a clone of the project would have."""

import os
from pathlib import Path

from strata.anchors.repositories import Trees
from strata.anchors.sources import Source
from strata.anchors.working_tree import WorkingTree
from strata.model.errors import StrataError
from strata.project.checkout import FOLDER, Checkout
from strata.system.git import Repository

_SETTINGS = ("config.toml", "fleet.yaml")


def _holds_records(file: str) -> bool:
    """A base's files hold the records of every scope, which only the visibility filter gives."""
    *folders, name = file.lower().split("/")
    return FOLDER in folders and name not in _SETTINGS


class Served:
    """The files that may be served: none that git ignores, and without git no dotfiles."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._tracked: tuple[object, frozenset[str]] = (None, frozenset())

    def require(self, file: str) -> None:
        try:
            real = Path(os.path.realpath(self._root / file))
            if not real.exists():
                return
            inside = real.is_relative_to(self._root)
            if inside and self._is_served(real.relative_to(self._root).as_posix(), real.is_dir()):
                return
        except (OSError, ValueError):
            return  # nothing can be read there, and whoever tries will say why
        raise StrataError(
            "not_served", f"{file} is not one of the files that git shares. Name one that is."
        )

    def listed(self) -> list[str]:
        """The files that may be shown whole: those that git tracks."""
        git = Repository.at(self._root)
        return [file for file in self._tracked_by(git) if not _holds_records(file)] if git else []

    def is_listed(self, file: str) -> bool:
        """Whether it is among those, and is no link to one that is not."""
        git = Repository.at(self._root)
        if not git or file not in self._tracked_by(git):
            return False
        real = Path(os.path.realpath(self._root / file))
        if not real.is_relative_to(self._root):
            return False
        target = real.relative_to(self._root).as_posix()
        return target in self._tracked_by(git) and not _holds_records(target)

    def _is_served(self, file: str, is_folder: bool) -> bool:
        if is_folder:
            return True
        if _holds_records(file):
            return False
        if not (git := Repository.at(self._root)):
            return not any(part.startswith(".") for part in file.split("/"))
        untracked = ("ls-files", "-z", "--others", "--exclude-standard", "--", f":(literal){file}")
        return file in self._tracked_by(git) or file in git.paths(*untracked)

    def _tracked_by(self, git: Repository) -> frozenset[str]:
        try:
            status = (git.own / "index").stat()
        except OSError:
            return frozenset()
        state = (status.st_mtime_ns, status.st_size, status.st_ino)
        if self._tracked[0] != state:
            self._tracked = (state, frozenset(git.paths("ls-files", "-z")))
        return self._tracked[1]


class _ServedTree(WorkingTree):
    def __init__(self, checkout: Checkout, served: Served) -> None:
        super().__init__(checkout.root, checkout.cache, checkout.repository)
        self._served = served

    def source(self, file: str) -> Source | None:
        if file not in self._sources:
            self._served.require(file)
        return super().source(file)


class ServedTrees(Trees):
    def __init__(self, checkout: Checkout, served: Served) -> None:
        super().__init__(checkout, _ServedTree(checkout, served))

    def of(self, repo: str | None, ref: str | None, root: Path | None = None) -> WorkingTree | str:
        if repo is None and root is None:
            return self.own
        return "A server reads no other project's files. Do it in a clone."
