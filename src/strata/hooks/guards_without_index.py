"""Judging edits by the guards without the index, when that is late or cannot be opened.

It takes a process of its own, since the hook's may still be building the index.
"""

import gc
import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from strata.core.context import Caller
from strata.harnesses.hook_protocol import UNDECIDED
from strata.hooks.conversation import HookAnswer, HookRequest


def ask(caller: Caller, request: HookRequest, seconds: float) -> HookAnswer:
    try:
        done = subprocess.run(
            # -P keeps the project's own modules from standing in for ours.
            [sys.executable, "-P", "-m", __name__, caller.cwd],
            input=msgspec.json.encode(replace(request, watchlist=None), enc_hook=str),
            env=caller.environment,
            capture_output=True,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        return HookAnswer(UNDECIDED, "The guards could not be read in time.")
    if done.returncode:
        last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return HookAnswer(UNDECIDED, f"Strata failed. {last_words}")
    return msgspec.json.decode(done.stdout, type=HookAnswer)


def _main(root: Path) -> None:
    from strata.hooks import guard_checks

    gc.disable()
    question = sys.stdin.buffer.read()
    request = msgspec.json.decode(question, type=HookRequest, dec_hook=lambda _, text: Path(text))
    caller = Caller(root, os.environ, datetime.now(UTC), client=os.environ["STRATA_HARNESS"])
    sys.stdout.buffer.write(msgspec.json.encode(guard_checks.without_index(caller, request)))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
