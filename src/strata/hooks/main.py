"""`strata hook HARNESS EVENT`. Whatever goes wrong, it exits 0 and the agent carries on.

Most calls follow a tool and have nothing to say, so all that is imported here is cheap.
"""

import functools
import gc
import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from strata import startup, version
from strata.harnesses.hook_protocol import PROBE, Antigravity, Json
from strata.hooks import handover, tree_watch, undecided
from strata.hooks.call import EVENTS, Call, as_object
from strata.hooks.fast_path import is_quiet
from strata.hooks.guard_patterns import Guards
from strata.hooks.watchlist import AlreadyTold, Watchlist, owe_brief
from strata.hooks.worktrees import TOOL_EVENTS, places, protected_edit
from strata.local import activity
from strata.model.errors import StrataError
from strata.project.checkout import FOLDER, LEDGER, Checkout

_USAGE = f"""\
usage: strata hook HARNESS EVENT < payload.json

Answer a harness's hook. `strata register` sets these up. The exit status is always 0.

  HARNESS   claude-code, codex, gemini, copilot, cursor, opencode, agy, or any other name
  EVENT     {", ".join(EVENTS)}"""


def main(words: list[str], attempt: handover.Attempt) -> None:
    """Answer the hook, which no resident process did, and end the process."""
    gc.disable()
    try:
        _main(words, attempt)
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


def _main(words: list[str], attempt: handover.Attempt) -> None:
    if _wants_help(words):
        print(_USAGE)
        return
    if _harness_and_event(words)[1] not in EVENTS:
        print(_USAGE, file=sys.stderr)
        return
    payload = handover.read_payload() if attempt.payload is None else attempt.payload
    if call := read_call(words, payload):
        if attempt.lost_at:
            call.deadline -= time.perf_counter() - attempt.started
            _void(call, attempt.lost_at)
        respond(call, payload, attempt.started)


def _wants_help(words: list[str]) -> bool:
    return "--help" in words or "-h" in words


def _harness_and_event(words: list[str]) -> tuple[str, str]:
    if "-C" in words[:-1]:
        at = words.index("-C")
        words = words[:at] + words[at + 2 :]
    named = [word for word in words if not word.startswith("-")]
    return (named[0], named[1]) if len(named) >= 2 else ("", "")


def read_call(words: list[str], payload: bytes) -> Call | None:
    """The call, or None if the words ask for none. It moves to the folder that `-C` names."""
    harness, event = _harness_and_event(words)
    if event not in EVENTS or _wants_help(words):
        return None
    if "-C" in words[:-1]:
        os.chdir(words[words.index("-C") + 1])
    given = as_object(payload) or as_object(payload.decode("utf-8-sig", "replace"))
    # Under its full name, a program may also speak the plain dialect. The payload tells which.
    if harness == "agy" or (harness == "antigravity" and "conversationId" in given):
        from strata.hooks import antigravity

        harness = "agy"
        given = antigravity.plain_payload(given)
    return Call(harness, event, given, os.environ)


def _void(call: Call, at: int) -> None:
    """Take back what a lost worker recorded, since the agent heard none of it."""
    from strata.local import deliveries

    if home := _home(call):
        when = activity.now(at)
        activity.add(home, activity.Activity(activity.VOID, call.session, call.harness, at=when))
        deliveries.take_back(home, call.session, when)
        AlreadyTold(home, call.session, call.reader).clear()


def respond(call: Call, payload: bytes, started: float) -> None:
    """Print the answer. An error goes to standard error."""
    try:
        if os.environ.get(PROBE):
            _print({PROBE: version.__version__} if _home(call) else None)
        elif len(payload) == handover.INPUT_BYTES and call.event == "pre-edit":
            _print(undecided.answer(call, [], "The edit is too large to be read."))
        elif isinstance(call.dialect, Antigravity):
            _respond_to_antigravity(call, started)
        elif not call.tool.startswith(call.dialect.foreign_tools):
            _respond(call, started, _print)
    except Exception as error:
        _complain(error)


def _respond_to_antigravity(call: Call, started: float) -> None:
    from strata.hooks.antigravity import TurnState

    home = Checkout.around(call.cwd) if _is_remote() else _home(call)
    if not home:
        _print(call.dialect.nothing(call.hook))
        return
    turn = TurnState(home, call)
    call.continued = call.continued or turn.is_held
    if turn.is_mid_turn:
        _print(turn.relay(None))
    else:
        _respond(call, started, lambda answer: _print(turn.relay(answer)))


def _is_remote() -> bool:
    return bool(os.environ.get("STRATA_URL", "").strip())


def _respond(call: Call, started: float, say: Callable[[Json | None], None]) -> None:
    event = call.hook
    if _is_remote():
        from strata.hooks import remote

        say(remote.answer(call) or call.dialect.nothing(event))
        return
    answer = None
    outcome = "failed"
    home = None
    try:
        if home := _home(call):
            answer, outcome = _answer(call, home)
    except Exception as error:
        if home:
            answer = _after_failure(call, home, str(error))
        raise
    finally:
        say(answer or call.dialect.nothing(event))
        has_turns = event in ("prompt", "stop") or call.source in ("fork", "resume")
        if home and has_turns and not call.delegated:
            _keep_turn(call)
        if home and _is_usable(home):
            ms = round((time.perf_counter() - started) * 1000)
            timing = activity.Timing(activity.now(), call.harness, event, ms, outcome)
            activity.add_timing(home, timing)


def _keep_turn(call: Call) -> None:
    """A conversation belongs to the project in which it began, wherever its shell has gone."""
    from strata.sources.sessions.consent import consented_folder

    try:
        checkout = Checkout.around(call.folders[-1])
        if folder := consented_folder(checkout):
            from strata.hooks import keeping

            keeping.keep(call, checkout, folder)
    except Exception as error:
        _complain(error)


def _after_failure(call: Call, home: Checkout, cause: str) -> Json | None:
    """What to say after an error: a hook that was to apply the guards is never silent."""
    if tree_watch.is_due(call):
        return undecided.answer(call, [], cause)
    edited = [place for place in places(call, home) if place.needs_judging(call)]
    return undecided.answer(call, edited, cause) if edited else None


def _home(call: Call) -> Checkout | None:
    """The checkout whose base answers this call. None where a hook has no business."""
    around = (Checkout.around(folder) for folder in call.folders if os.path.isdir(folder))
    home = next(filter(_has_base, around), None)
    return None if not home or call.answered_elsewhere(home.root) else home


def _has_base(checkout: Checkout) -> bool:
    """Whether it has a base, even one without settings or that a sparse checkout leaves out."""
    if checkout.settings("config.toml") or os.path.isdir(checkout.root / LEDGER):
        return True
    return bool(checkout.repository and checkout.repository.leaves_out(f"{FOLDER}/config.toml"))


def _is_usable(home: Checkout) -> bool:
    try:
        home.require_usable()
    except StrataError:
        return False
    return True


def _answer(call: Call, home: Checkout) -> tuple[Json | None, str]:
    home.require_usable()
    if call.event == "compact":
        owe_brief(home, call.session, call.harness, call.reader, "compact")
        return None, "quiet"
    if call.source == "fork" and call.transcript and call.seconds_since_answer is not None:
        from strata.hooks import forks

        call.transcript = str(forks.transcript_of(Path(call.transcript), call.seconds_since_answer))
    if protected := protected_edit(call, home):
        checkout, file, denial = protected
        catch = activity.Activity("catch", call.session, call.harness, file, call=call.tool_call)
        activity.add(checkout, catch)
        return call.dialect.deny(denial), "spoke"
    todo = places(call, home)
    if call.event == "post-edit":
        for place in todo:
            for file in place.files:
                entry = activity.Activity(
                    "edit", call.session, call.harness, file, call=call.tool_call
                )
                activity.add(place.checkout, entry)
    watchlist = functools.cache(Watchlist.load)

    def guards() -> Guards | None:
        current = watchlist(home)
        return current.guards if current else None

    trouble = None
    try:
        if tree_watch.is_due(call) and (turn := tree_watch.to_judge(call, home, guards())):
            tree_watch.place_of(home, todo).turn = turn
    except StrataError as error:
        trouble = error.message
    if call.ran_command:
        from strata.hooks import command_results

        ended = command_results.result_of(call)
        if ended and (ended.failed or command_results.awaited(home, call.session)):
            tree_watch.place_of(home, todo).ended = ended
    for place in todo:
        place.watchlist = watchlist(place.checkout)
    if call.event in TOOL_EVENTS:
        todo = [place for place in todo if not is_quiet(call, place)]
    answer = None
    outcome = "quiet"
    begin_turn = functools.cache(lambda: tree_watch.begin_if_due(call, home, guards))  # once
    try:
        if todo:
            startup.import_lightly("msgspec", "zstandard")
            from strata.hooks import slow_path

            knows_guards = watchlist(home) is not None
            if not knows_guards:
                watchlist.cache_clear()  # it is about to be brought up to date
            answer, outcome = slow_path.answer(call, todo, begin_turn if knows_guards else None)
    finally:
        begin_turn()
    if trouble and not answer:
        return undecided.answer(call, [], trouble), "failed"
    return answer, outcome


def _print(answer: Json | None) -> None:
    if answer is not None:
        line = f"{json.dumps(answer, ensure_ascii=False)}\n"
        sys.stdout.buffer.write(line.encode(errors="replace"))
