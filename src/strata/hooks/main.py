"""`strata hook HARNESS EVENT`. Whatever goes wrong, it exits 0 and the agent carries on.

Most calls follow a tool and have nothing to say, so all that is imported here is cheap.
"""

import gc
import json
import os
import sys
import time
from contextlib import suppress

from strata import startup
from strata.hooks.dialects import EVENTS, Call, Json, as_object
from strata.hooks.places import TOOL_EVENTS, places
from strata.hooks.quiet import is_quiet
from strata.store import activity
from strata.store.checkout import Checkout
from strata.store.watchlist import owe_brief

_INPUT_BYTES = 64 * 1024 * 1024
_USAGE = f"""\
usage: strata hook HARNESS EVENT < payload.json

Answer a harness's hook. `strata register` sets these up. The exit status is always 0.

  HARNESS   claude-code, codex, gemini, copilot, cursor, opencode, or any other name
  EVENT     {", ".join(EVENTS)}"""


def main(words: list[str]) -> None:
    """Ends the process."""
    # The interpreter's start was all computing, so its cost so far is about the time it took.
    started = time.perf_counter() - time.process_time()
    gc.disable()
    try:
        _main(words, started)
    except (Exception, KeyboardInterrupt) as error:
        _complain(error)
    with suppress(Exception):
        sys.stdout.flush()
    # A hook that gave up leaves a thread behind, and tidying up would only keep the agent waiting.
    os._exit(0)


def _complain(error: BaseException) -> None:
    with suppress(Exception):
        if os.environ.get("STRATA_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        print(f"strata hook: {ascii(str(error))[1:-1]}", file=sys.stderr)


def _main(words: list[str], started: float) -> None:
    if "--help" in words or "-h" in words:
        print(_USAGE)
        return
    if "-C" in words[:-1]:
        at = words.index("-C")
        os.chdir(words[at + 1])
        words = words[:at] + words[at + 2 :]
    harness, event, *_ = *(word for word in words if not word.startswith("-")), "", ""
    if event not in EVENTS:
        print(_USAGE, file=sys.stderr)
        return
    piped = sys.stdin is not None and not sys.stdin.isatty()
    data = sys.stdin.buffer.read(_INPUT_BYTES) if piped else b""
    given = as_object(data) or as_object(data.decode("utf-8-sig", "replace"))
    call = Call(harness, event, given, os.environ)
    if os.environ.get("STRATA_URL", "").strip():
        from strata.hooks import remote

        _print(remote.answer(call) or call.dialect.nothing(event))
        return
    answer, outcome, home = None, "failed", None
    try:
        if home := _home(call):
            answer, outcome = _answer(call, home)
    finally:
        _print(answer or call.dialect.nothing(event))
        if home:
            ms = round((time.perf_counter() - started) * 1000)
            timing = activity.Timing(activity.now(), call.harness, event, ms, outcome)
            activity.add_timing(home, timing)


def _home(call: Call) -> Checkout | None:
    """None where a hook has no business."""
    around = (Checkout.around(folder) for folder in call.folders if os.path.isdir(folder))
    home = next((checkout for checkout in around if checkout.settings("config.toml")), None)
    if not home or call.answered_elsewhere(home.root):
        return None
    home.require_usable()
    return home


def _answer(call: Call, home: Checkout) -> tuple[Json | None, str]:
    if call.event == "compact":
        owe_brief(home, call.session, call.harness, call.reader, "compact")
        return None, "quiet"
    todo = places(call, home)
    quiet = [call.event in TOOL_EVENTS and is_quiet(call, place) for place in todo]
    if call.event == "post-edit":
        for place in todo:
            for file in place.files:
                entry = activity.Entry(
                    "edit", call.session, call.harness, file, call=call.tool_call
                )
                activity.add(place.checkout, entry)
    if all(quiet):
        return None, "quiet"
    startup.import_msgspec()
    from strata.hooks import full

    return full.answer(call, [place for place, done in zip(todo, quiet, strict=True) if not done])


def _print(answer: Json | None) -> None:
    if answer is not None:
        line = f"{json.dumps(answer, ensure_ascii=False)}\n"
        sys.stdout.buffer.write(line.encode(errors="replace"))
