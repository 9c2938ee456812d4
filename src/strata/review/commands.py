"""Running a guard's command, which is given as one line and gets no shell."""

import shlex
import signal
import sys
from collections.abc import Mapping

from msgspec import Struct

from strata.evidence import running
from strata.store.git import Repository

_TAIL_LINES, _LINE_CHARS = 20, 300


class Outcome(Struct, frozen=True):
    status: int | None  # None if it did not run to its end
    output: list[str] = []
    trouble: str | None = None


def run(command: str, git: Repository, environment: Mapping[str, str], seconds: int) -> Outcome:
    try:
        # On Windows a backslash is part of a path.
        words = shlex.split(command.replace("\\", "\\\\") if sys.platform == "win32" else command)
    except ValueError:
        return Outcome(None, trouble="has a quote that is not closed")
    if not words or {"&&", "||", "|"}.intersection(words):  # as arguments, these would pass
        return Outcome(None, trouble="needs a shell, and gets none; put it in a script")
    ran = running.run(words, git.root, environment, seconds=seconds)
    if ran.stopped == "interrupted":  # there is no receipt to file, so the whole check ends
        raise KeyboardInterrupt if ran.exit == 128 + signal.SIGINT else SystemExit(ran.exit)
    lines = [line for tail in (ran.stdout, ran.stderr) for line in tail.rstrip().splitlines()]
    output = [line[:_LINE_CHARS] for line in lines[-_TAIL_LINES:]]
    advice = "; `--timeout` gives it longer" if ran.stopped == "timeout" else ""
    return Outcome(None if ran.stopped else ran.exit, output, ran.trouble and ran.trouble + advice)
