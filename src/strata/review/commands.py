"""Running a guard's command: with no shell, for a limited time, leaving no process behind."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO

from msgspec import Struct

from strata.store import secrets
from strata.store.git import Repository

_READ_BYTES, _TAIL_LINES, _LINE_CHARS = 256 * 1024, 20, 300


class Outcome(Struct, frozen=True):
    status: int | None  # None if it did not run to its end
    output: list[str] = []
    trouble: str | None = None


def run(command: str, git: Repository, environment: Mapping[str, str], seconds: int) -> Outcome:
    try:
        words = shlex.split(command)
    except ValueError:
        return Outcome(None, trouble="has a quote that is not closed")
    if not words or {"&&", "||", "|"}.intersection(words):  # as arguments, these would pass
        return Outcome(None, trouble="needs a shell, and gets none; put it in a script")
    # What a git hook exports would send the command's own uses of git to this repository.
    local = (git.text("rev-parse", "--local-env-vars") or "").split()
    variables = {k: v for k, v in environment.items() if k not in local or "CONFIG" in k}
    # A file, since a pipe stays open for as long as any grandchild lives.
    with tempfile.TemporaryFile() as output, _exit_on_signals():
        try:
            child = subprocess.Popen(
                command if sys.platform == "win32" else words,
                cwd=git.root,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or "it is not a valid command"
            return Outcome(None, trouble=f"could not be started ({cause})")
        status = None
        try:
            with suppress(subprocess.TimeoutExpired):
                status = child.wait(seconds)
        finally:
            _end(child)
        late = f"was stopped after {seconds} s; `--timeout` gives it longer"
        return Outcome(status, _tail(output), late if status is None else None)


@contextmanager
def _exit_on_signals() -> Iterator[None]:
    """The child has its own session, so a cancelled job reaches it only through our clean-up."""
    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    earlier = {n: signal.signal(n, lambda number, _: sys.exit(128 + number)) for n in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _end(child: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True)
        else:
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
    child.wait()


def _tail(output: IO[bytes]) -> list[str]:
    output.seek(max(0, output.seek(0, os.SEEK_END) - _READ_BYTES))
    # Masked before it is cut, as half a secret would not be recognised.
    lines = secrets.mask(output.read(_READ_BYTES).decode(errors="replace")).rstrip().splitlines()
    return [line[:_LINE_CHARS] for line in lines[-_TAIL_LINES:]]
