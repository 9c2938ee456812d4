"""Taking words out of the kept conversations, so that no file of the clone still has them."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from strata.model.errors import StrataError
from strata.sources import database
from strata.sources.sessions.kept import KeptTurn, Outcome, Sessions


def rewrite(sessions: Sessions, without: Callable[[str], str]) -> None:
    """Pass every text through `without`. An outcome that it would change is deleted."""
    with _leaving_no_trace(sessions):
        for turn in sessions.turns():
            changed = replace(turn, said=without(turn.said), reply=without(turn.reply))
            if changed != turn:
                sessions.put(changed)
        for outcome in sessions.outcomes():
            if any(without(text) != text for text in (outcome.command, outcome.signature)):
                sessions.remove_outcome(outcome)


def erase(sessions: Sessions, turns: Iterable[KeptTurn], outcomes: Iterable[Outcome]) -> None:
    with _leaving_no_trace(sessions):
        for turn in turns:
            sessions.erase(turn)
        for outcome in outcomes:
            sessions.remove_outcome(outcome)


@contextmanager
def _leaving_no_trace(sessions: Sessions) -> Iterator[None]:
    connection = sessions.connection
    connection.execute(f"PRAGMA busy_timeout = {int(database.LONG_WAIT_SECONDS * 1000)}")
    with database.transaction(connection):
        yield
    # Even with no change: the index, the log and spare bytes of pages have rows that were replaced.
    shutil.rmtree(sessions.index_folder, ignore_errors=True)
    for index in sessions.index_folder.glob("*.sqlite"):  # Windows keeps one that is open
        database.delete(index)
    connection.execute("VACUUM")
    is_busy, _pages, _moved = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_busy:
        raise StrataError(
            "busy",
            f"Another program is reading {sessions.path}, so its log may still have the words. "
            "Close that program, which empties the log, and try again.",
        )
