"""Finding the wirings of the harnesses that a user names, or has installed."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from strata.harnesses.common import Wiring
from strata.harnesses.harness import by_name, known
from strata.harnesses.hook_protocol import SPELLINGS
from strata.model.errors import UsageError, suggest
from strata.system import executables

WIRINGS = tuple(harness.wiring() for harness in known() if harness.wiring)
NAMES = tuple(wiring.name for wiring in WIRINGS)


def wiring_name(harness: str) -> str:
    """The name of the wiring that reaches a harness, which is mostly its own."""
    described = by_name(harness)
    return described.wired_as if described and described.wired_as else harness


def named(given: Sequence[str]) -> list[Wiring]:
    """Names may be joined by commas, and `all` is every harness."""
    words = (word.strip().lower() for each in given for word in each.split(","))
    names = [wiring_name(SPELLINGS.get(word, word)) for word in words]
    for name in names:
        if name not in (*NAMES, "all"):
            raise UsageError(f"Strata has no wiring for {name!r}. {suggest(name, NAMES)}")
    return [wiring for wiring in WIRINGS if wiring.name in names or "all" in names]


def installed(wiring: Wiring, environment: Mapping[str, str]) -> str | None:
    paths = (executables.find(name, environment) for name in wiring.programs)
    return next(filter(None, paths), None)


def detected(root: Path, environment: Mapping[str, str]) -> list[Wiring]:
    return [
        wiring
        for wiring in WIRINGS
        if installed(wiring, environment)
        or any((place / sign).exists() for place in (root, Path.home()) for sign in wiring.signs)
    ]
