"""Starting the evaluator. The stop hook imports this, so it imports next to nothing."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from strata.model.errors import StrataError
from strata.project.config import load_user_config

if TYPE_CHECKING:
    from strata.core.context import Context

# What it is allowed for starting up and filing, on top of the model's time.
_OVERHEAD_SECONDS = 60


def start(context: "Context", transcript: Path | None) -> bool:
    """Start an evaluator if a model is set and the session has gone on. Return whether it did.

    It never waits for the process, and never raises.
    """
    if transcript is None:
        return False
    with suppress(StrataError, OSError, ValueError):
        config = load_user_config([])
        path = context.caller.cwd / transcript
        if config.model("evaluator", context.caller.environment) and path.is_file():
            return _detach(context, path, config.model_timeout + _OVERHEAD_SECONDS)
    return False


def _detach(context: "Context", transcript: Path, seconds: float) -> bool:
    from strata.local import evaluations
    from strata.system import detached, json_cache

    run = evaluations.Evaluation(context.time(), context.identity, str(transcript), seconds)
    run.size = transcript.stat().st_size
    if not (log := evaluations.begin(context.checkout, run)):
        return False
    caller = context.caller
    try:
        detached.start_module(
            "strata.llm.evaluator_main", log, folder=caller.cwd, environment=caller.environment
        )
    except OSError as error:
        run.outcome = "failed"
        run.detail = str(error)
        json_cache.save(log, run)
        return False
    return True
