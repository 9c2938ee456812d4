"""The evaluator's log, kept in the clone: a file for each session, which holds no drafted text."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from strata.model.events import Author
from strata.store import activity, files, kept
from strata.store.checkout import Checkout

_KEPT_DAYS = 30


class Evaluation(Struct):
    at: str
    agent: Author
    transcript: str
    seconds: float  # its time limit
    outcome: str = "started"  # then filed, nothing, dropped, failed or timeout
    detail: str | None = None
    record: str | None = None


def begin(checkout: Checkout, run: Evaluation) -> Path | None:
    """Its file. None if the session has one already, or there is nowhere to keep it."""
    name = activity.key(run.agent.session or run.transcript)
    paths = [folder / f"{name}.json" for folder in checkout.own("evaluations")]
    for path in paths:
        with suppress(OSError), files.locked(path.with_name("lock")):
            if any(map(Path.exists, paths)):
                return None
            kept.erase(path.parent, _KEPT_DAYS)
            kept.save(path, run)
            return path
    return None


def logged(checkout: Checkout) -> list[Evaluation]:
    """Oldest first."""
    paths = (path for folder in checkout.own("evaluations") for path in folder.glob("*.json"))
    runs = (kept.load(path, Evaluation) for path in paths)
    return sorted(filter(None, runs), key=lambda run: run.at)
