"""Reading a harness's own settings, for `doctor` to find those that turn our wiring off."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from strata.system import jsonc


class Switch(Struct, frozen=True):
    cause: str
    fix: str
    is_certain: bool = True  # if not, it counts only where the harness has been silent


class Place(Struct, frozen=True):
    """Where a harness would be started."""

    root: Path
    main: Path  # the clone's first worktree, which lends the others its trust
    environment: Mapping[str, str]

    def home(self, variable: str, folder: str) -> Path:
        """The harness's own folder: where the variable says, or else in the user's home."""
        return Path(self.environment.get(variable) or Path.home() / folder)

    @property
    def trust_givers(self) -> list[Path]:
        """The folders whose trust may cover this one, nearest first."""
        return [self.root, self.main, *self.root.parents]


def setting(file: Path, *keys: str) -> object:
    """A value in a JSON or TOML file, or None if it is not set or the file cannot be read."""
    try:
        text = file.read_text(encoding="utf-8-sig") if file.is_file() else ""
        value = tomllib.loads(text) if file.suffix == ".toml" else jsonc.parse(text).value
    except (OSError, ValueError, RecursionError):
        return None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def turned_off(files: Iterable[Path], key: str, *, by: bool) -> Iterator[Switch]:
    """The switch, if the last of these files to set the dotted key gives it the value `by`."""
    values = [(file, setting(file, *key.split("."))) for file in files]
    for file, value in [pair for pair in values if pair[1] is not None][-1:]:
        if value is by:
            cause = f"`{key}` is {str(by).lower()} in {file}, which turns its hooks off."
            yield Switch(cause, "Remove that setting.")


def variables_set(place: Place, *names: str) -> Iterator[Switch]:
    for name in names:
        if place.environment.get(name, "").lower() in ("1", "true"):
            yield Switch(f"{name} is set, which turns its hooks off.", f"Unset {name}.")


def listed(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def untrusted(file: Path, fix: str) -> Switch:
    cause = f"{file} does not list this folder as trusted, which turns its hooks off."
    return Switch(cause, fix, is_certain=False)  # trust can be given for one session
