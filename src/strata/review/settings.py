"""The fleet and config of a commit, and which commit a change is checked against by default."""

import tempfile
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from strata.model import limits
from strata.model.errors import StrataError
from strata.model.fleet import Fleet
from strata.store import fleet_file, text
from strata.store.checkout import FOLDER
from strata.store.config import Config, load_config
from strata.store.git import Repository

CONFIG, FLEET = f"{FOLDER}/config.toml", f"{FOLDER}/fleet.yaml"


class Settings(Struct):
    """What is absent or invalid is None, and `faults` says why."""

    config: Config | None = None
    fleet: Fleet | None = None
    faults: dict[str, StrataError] = {}
    files: dict[str, bytes] = {}


def on_disk(root: Path) -> Settings:
    files = {}
    for name in (CONFIG, FLEET):
        with suppress(StrataError):
            if not (root / name).is_symlink():
                files[name] = text.read_bytes(root / name, limits.SETTINGS_BYTES, name)
    return _parsed(files)


def at(git: Repository, commit: str) -> Settings:
    found = git.blobs(f"{commit}:{name}" for name in (CONFIG, FLEET))
    return _parsed({name.partition(":")[2]: data for name, data in found})


def _parsed(files: dict[str, bytes]) -> Settings:
    settings = Settings(files=files)
    for name in (CONFIG, FLEET) if files else ():
        try:
            if name not in files:
                raise StrataError("no_settings", f"{name} is missing or unreadable. Restore it.")
            if name == FLEET:
                settings.fleet = fleet_file.parse(text.decode(files[name], name, legacy=True), name)
                continue
            with tempfile.TemporaryDirectory() as folder:
                (copy := Path(folder, "config.toml")).write_bytes(files[name])
                settings.config = load_config(copy, name, [])
        except StrataError as error:
            settings.faults[name] = error
    return settings


def default_ref(git: Repository, own: Config | None) -> str:
    """The default branch. The change's own config names it only if no other config can."""
    usual = _newest(git, git.default_refs(None))
    config = (at(git, usual).config if usual else None) or own
    name = config.default_branch if config else None
    if ref := _newest(git, git.default_refs(name)) if name else usual:
        return ref
    if not git.tip("HEAD"):
        raise StrataError("no_commits", "There is no commit to compare with yet. Commit first.")
    raise StrataError(
        "unknown_ref",
        "This clone has no default branch to compare with. Fetch it with its history "
        "(`fetch-depth: 0` in actions/checkout), or name one with --against.",
    )


def _newest(git: Repository, tips: dict[str, str]) -> str | None:
    """The local branch if it holds all of the fetched one, and otherwise the fetched one."""
    if len(tips) < 2:
        return next(iter(tips), None)
    local, fetched = tips
    ahead = git.text("merge-base", "--is-ancestor", tips[fetched], tips[local]) is not None
    return local if ahead else fetched
