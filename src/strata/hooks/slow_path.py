"""A hook that may have something to say: it opens the index, and gives up rather than wait."""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from strata.check.guards import Edit
from strata.core.context import Caller
from strata.harnesses.hook_protocol import STARTS, UNDECIDED, Json
from strata.hooks import dispatch, undecided, warm_index
from strata.hooks.call import Call, encodable
from strata.hooks.conversation import ROOM, HookAnswer, HookRequest
from strata.hooks.watchlist import owe_brief
from strata.hooks.worktrees import WorktreeCall
from strata.local import activity

# How long the index may take to open, behind a lock or being rebuilt, and then the rest.
_OPENING_SECONDS = 2.0
_WORKING_SECONDS = 5.0
_TOO_MUCH = "The changed files could not be read in time."


def answer(
    call: Call, places: list[WorktreeCall], meanwhile: Callable[[], None] | None
) -> tuple[Json | None, str]:
    """What to print, and how it went. `meanwhile` is called while the index is being read."""
    requests: list[HookRequest] = []
    answers: list[HookAnswer] = []
    errors: list[Exception] = []
    prepared, opened = threading.Event(), threading.Event()

    def work() -> None:
        try:
            requests.extend([_request(call, place, ROOM // len(places)) for place in places])
            prepared.set()
            for place, request in zip(places, requests, strict=True):
                answers.append(dispatch.answer(_caller(call, place), request, opened.set))
        except Exception as error:
            errors.append(error)
        prepared.set()
        opened.set()

    # Neither a file lock nor SQLite can be interrupted, so the process leaves without them.
    worker = threading.Thread(target=work, daemon=True)
    checkout = places[0].checkout
    opening = _OPENING_SECONDS / 4 if warm_index.under_way(checkout) else _OPENING_SECONDS
    working = _WORKING_SECONDS
    with suppress(KeyError, ValueError):
        opening = working = min(max(0.0, float(os.environ["STRATA_HOOK_SECONDS"])), 3600)
        call.deadline += opening + working
    worker.start()
    if meanwhile:
        meanwhile()
    prepared.wait(max(working, _WORKING_SECONDS))
    if opened.wait(opening):
        worker.join(working)
    given = list(answers)
    is_late = worker.is_alive()
    if is_late and not given and call.event in STARTS:
        owe_brief(checkout, call.session, call.harness, call.reader, call.source)
        given = [dispatch.NOT_YET] if call.listens else []
    if is_late and not opened.is_set():
        warm_index.start(checkout)
    unanswered = range(len(given), len(places))
    guarded = [n for n in unanswered if places[n].needs_judging(call)]
    if errors and not given and not guarded:
        raise errors[0]
    for error in errors:
        print(f"strata hook: {ascii(str(error))[1:-1]}", file=sys.stderr)
    judged = dict(enumerate(given))
    for n in guarded:
        if requests:
            judged[n] = _without_index(call, places[n], requests[n])
        else:
            judged[n] = HookAnswer(UNDECIDED, str(errors[0]) if errors else _TOO_MUCH)
    for n, place in enumerate(places):
        if place.turn and judged[n].kind != UNDECIDED:
            place.turn.end_look(judged[n].breaches, final=call.event == "stop")
    spoken = _spoken(call, places, list(judged.values()))
    if is_late or errors:
        return spoken, "late" if is_late else "failed"
    return spoken, "spoke" if spoken else "quiet"


def _without_index(call: Call, place: WorktreeCall, request: HookRequest) -> HookAnswer:
    from strata.hooks import guards_without_index

    if not (request.edits or request.commands):
        return HookAnswer()
    return guards_without_index.ask(_caller(call, place), request, call.deadline - time.monotonic())


def _caller(call: Call, place: WorktreeCall) -> Caller:
    known = {"STRATA_HARNESS": call.harness, "STRATA_AGENT_SESSION_ID": call.session}
    environment = {"STRATA_MODEL": call.model, **os.environ, **known}
    # Files are named from the root, which a namesake in a subfolder must not shadow.
    now = datetime.fromisoformat(activity.now(call.at))
    return Caller(place.checkout.root, environment, now, client=call.harness, warm=call.warm)


def _request(call: Call, place: WorktreeCall, room: int) -> HookRequest:
    root = place.checkout.root
    edits: list[Edit] = []
    excused: dict[str, list[int]] = {}
    if place.turn:
        edits, excused = place.turn.edits(again=call.event == "stop")
    elif call.event == "pre-edit":
        for file, was, change in place.changes:
            old, new = map(encodable, change.texts(root / was))
            edits.append(Edit(file, old, new, was))
    failure = None
    if place.ended and place.ended.failed:
        from strata.sources.sessions import error_lines

        failure = error_lines.signature(place.ended.output)
    return HookRequest(
        event=call.event,
        reader=call.reader,
        subagent=call.subagent,
        listens=call.listens,
        folder=call.cwd.resolve(),
        source=call.source,
        prompt=encodable(call.prompt),
        files=place.files,
        edits=edits,
        excused=excused,
        commands=call.commands(),
        ran=place.ended.command if place.ended else "",
        failure=failure,
        call=call.tool_call,
        transcript=Path(call.cwd, call.transcript) if call.transcript else None,
        continued=call.continued,
        room=room,
        by_meaning=call.warm is not None,
        lines=place.lines,
        watchlist=place.watchlist,
        edit_texts={file: change.step_texts() for file, _, change in place.changes},
    )


def _spoken(call: Call, places: list[WorktreeCall], answers: list[HookAnswer]) -> Json | None:
    def joined(kind: str) -> str:
        return "\n".join(answer.text for answer in answers if answer.kind == kind)

    dialect = call.dialect
    if text := joined("deny"):
        return dialect.deny(text)
    if text := joined("block"):
        return dialect.block(text)
    if cause := joined(UNDECIDED):
        return undecided.answer(call, places, cause)
    if text := joined("context"):
        return dialect.context(call.hook, text)
    if text := joined("notice"):
        return dialect.notice(text)
    return None
