"""What the resident process does while nobody asks it anything. It may be ended at any point."""

import gc
import os
import signal
import sys
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from strata.core import upkeep
from strata.core.context import Caller, Context
from strata.llm import embedding
from strata.system.git import GitFailed

assert sys.platform != "win32"  # it has no fork

_LOWEST_PRIORITY = 19


class _Interrupted(BaseException):
    """A request has come. No handler of errors may take this for one."""


def do(root: Path) -> None:
    """Read the sources to their end, fetch the model, and embed the records that wait."""
    gc.enable()
    os.nice(_LOWEST_PRIORITY)
    try:
        signal.signal(signal.SIGTERM, _interrupt)
        _do(root)
    except _Interrupted:  # temporary files are gone by now, and the parent must see why it ended
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)


def _interrupt(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a second request does not wait for tidying up
    raise _Interrupted


def _do(root: Path) -> None:
    with closing(
        Context(Caller(root, os.environ, datetime.now(UTC), client="resident"))
    ) as context:
        if not context.checkout.settings("config.toml"):  # the base has been taken out
            return
        upkeep.before(context)
        with suppress(GitFailed):
            context.sources.read_to_the_end()
        has_records = context.reading_for_upkeep().size > 0
        if vectors := embedding.local_vectors(context, download=has_records):
            vectors.embed(vectors.waiting())
            vectors.waiting()  # notes that none is, which spares the next hook the check
