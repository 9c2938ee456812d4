"""Where things are kept: in the working tree, in the clone, and in the user's own folders."""

import os
import sys
from pathlib import Path

from strata.model.errors import StrataError
from strata.system import file_modes, paths
from strata.system.git import Repository

TYPE_CHECKING = False  # importing typing would slow every hook
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Protocol

    class Database(Protocol):
        """What a checkout needs of the database that holds its ledger."""

        @property
        def url(self) -> str: ...

        @property
        def id(self) -> str: ...

        def add_settings(self, added: Mapping[str, bytes]) -> None: ...

        def replace_settings(self, new: Mapping[str, bytes]) -> dict[str, bytes]: ...

        def read_settings(self) -> tuple[str, dict[str, bytes]]: ...


FOLDER = ".strata"
LEDGER = f"{FOLDER}/ledger"
TRIAL = "trial"  # in the clone's folder
# What Strata puts in the user's folder, besides markers that are named by a prefix.
_USERS_OWN = (
    "arrivals",
    "caches",
    "config.toml",
    "consent",
    "databases",
    "keys",
    "ledger",
    "pins.json",
    "repositories",
    "scratch",
    "surroundings.key",
    "tokens",
    "unchecked",
    "vaults",
)
_MARKERS = ("silent-", "download-failed-")


def user_folder() -> Path:
    """The home of the user's base and settings."""
    if chosen := os.environ.get("STRATA_HOME"):
        return Path(os.path.expanduser(chosen)).absolute()
    if sys.platform == "linux":  # platformdirs' own answer, without the cost of importing it
        data = os.environ.get("XDG_DATA_HOME", "").strip() or os.path.expanduser("~/.local/share")
        return Path(data, "strata")
    import platformdirs

    return platformdirs.user_data_path("strata", appauthor=False)


def _clone_folder(repository: Repository) -> Path:
    """Where the clone's own data is. If several accounts use one clone, each has its own."""
    first = repository.common / "strata"
    if sys.platform == "win32":
        return first
    own = repository.common / f"strata-{os.getuid()}"
    return own if file_modes.is_anothers(first) or os.path.isdir(own) else first


def _close_user_folder() -> None:
    """STRATA_HOME may name a folder that has other uses. Then only what is Strata's is closed."""
    folder = user_folder()
    if not file_modes.is_open_to_others(folder) or not os.access(folder, os.R_OK):
        return
    names = os.listdir(folder)
    ours = [name for name in names if name in _USERS_OWN or name.startswith(_MARKERS)]
    for name in ours:
        file_modes.close_tree(folder / name)
    if ours and ours == names:
        file_modes.close_to_others(folder)


class Checkout:
    """A worktree of a clone, or a folder without git."""

    database: "Database | None" = None  # where the ledger is, if not in files
    has_code = True  # false for a database's server that has no checkout

    def __init__(self, root: Path, repository: Repository | None) -> None:
        self.root = root
        self.repository = repository
        self.folder = root / FOLDER
        self.cache = self.folder / "cache"
        if file_modes.is_anothers(self.cache):
            self.cache = user_folder() / "caches" / str(self.cache.stat().st_ino)
        self.clone = _clone_folder(repository) if repository else None
        self.pinned: list[Path] = []  # the roots of pinned bases, once a store has read them
        self.trial: Path | None = None
        self.find_trial()

    def find_trial(self) -> None:
        """Take up the clone's trial, and its settings unless the working tree has a base."""
        if self.clone and os.path.isdir(folder := self.clone / TRIAL):
            self.trial = folder
            has_settings = (folder / FOLDER / "config.toml").exists()
            if has_settings and not (self.root / FOLDER / "config.toml").exists():
                self.folder = folder / FOLDER

    @property
    def may_change_settings(self) -> bool:
        """False in a trial whose settings are the repository's, and not its own."""
        return not self.trial or self.folder.is_relative_to(self.trial)

    def require_no_trial(self) -> None:
        """Call before writing something that is meant to be committed."""
        if self.trial:
            raise StrataError(
                "trial",
                "That would leave something to commit, and this clone is in a trial, where only "
                "private records are filed or changed. To share memory, run `strata register`.",
            )

    @classmethod
    def around(cls, start: Path) -> "Checkout":
        """The nearest base or repository at or above `start`; failing that, `start` itself."""
        start = paths.in_true_case(start.resolve())
        if not start.is_dir():
            raise StrataError("no_folder", f"{start} is not a folder. Check the path.")
        for folder in (start, *start.parents):
            repository = Repository.at(folder)
            if repository or (folder / FOLDER / "config.toml").exists():
                return cls(folder, repository)
        return cls(start, None)

    @property
    def branch(self) -> str | None:
        return self.repository.branch if self.repository else None

    @property
    def siblings(self) -> list["Checkout"]:
        others = self.repository.worktrees[1:] if self.repository else []
        return [Checkout(other.root, other) for other in others]

    @property
    def ledgers(self) -> dict[str, Path]:
        """Each place on disk that holds events."""
        places = {"here": self.root / LEDGER, "user": user_folder() / "ledger"}
        if self.clone:
            places |= {"clone": self.clone / "ledger", "private": self.clone / "private"}
        return places | {f"pin {root}": root / LEDGER for root in self.pinned}

    def settings(self, name: str) -> Path | None:
        """This checkout's config.toml or fleet.yaml; or, if it has no base yet, the clone's."""
        for folder in (self.folder, self.clone):
            if folder and (folder / "config.toml").exists():
                return folder / name
        folders = (other.folder for other in self.siblings)
        return next(
            (folder / name for folder in folders if (folder / "config.toml").exists()), None
        )

    def own(self, name: str) -> list[Path]:
        """Where the clone's own data may be: with git if that can be written, else the cache."""
        return [folder / name for folder in (self.clone, self.cache) if folder]

    def close_own_data(self) -> None:
        """Make the clone's and the user's data the owner's alone, if it was left open."""
        if self.clone and file_modes.is_open_to_others(self.clone):
            file_modes.close_tree(self.clone)
            # Each worktree's index holds the private base too.
            for sibling in self.siblings:
                if not (sibling.root / FOLDER).is_symlink():
                    file_modes.close_tree(sibling.cache)
        file_modes.close_tree(self.cache)
        _close_user_folder()

    def require_usable(self, *, may_be_sparse: bool = False) -> None:
        """`may_be_sparse` is for a caller that reads from git what is not checked out."""
        if self.repository and self.repository.bare:
            raise StrataError("no_base", f"{self.root} is a bare repository. Run it in a worktree.")
        is_left_out = self.repository and self.repository.leaves_out(f"{FOLDER}/config.toml")
        if is_left_out and not may_be_sparse:
            raise StrataError(
                "no_base",
                f"The base is not checked out. Run `git sparse-checkout add {FOLDER}`.",
            )
        # A repository could otherwise commit a link that sends our writes outside it.
        inside = (
            [self.cache / name for name in os.listdir(self.cache)] if self.cache.is_dir() else []
        )
        # The index sees to a link in its own place.
        inside = [path for path in inside if not path.name.startswith("index.")]
        for path in (self.root / FOLDER, self.folder, self.root / LEDGER, self.cache, *inside):
            if path.is_symlink():
                raise StrataError(
                    "linked_base",
                    f"{self.shown(path)} is a symbolic link. Replace it with a real folder.",
                )

    def shown(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix() if self.holds(path) else str(path)

    def holds(self, path: Path) -> bool:
        return path.is_relative_to(self.root)

    def relative(self, given: str, cwd: Path) -> str:
        """A path as the ledger keeps it. It may be given from `cwd` or from the root."""
        given = given.strip().replace("\\", "/")
        options = [Path(os.path.normpath(start / given)) for start in (cwd, self.root)]
        path = next((option for option in options if os.path.lexists(option)), options[0])
        path = paths.in_true_case(path)
        if not self.holds(path) and "\0" not in given:
            path = paths.real(path)  # the root may be reached through a link
        if not self.holds(path) or "\0" in given:
            raise StrataError(
                "outside_project", f"{given!r} is outside {self.root}. Name a path inside it."
            )
        return path.relative_to(self.root).as_posix()
