"""A hook that may have something to say: it opens the index, and gives up rather than wait."""

import os
import threading
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from strata.hooks import warming
from strata.hooks.dialects import Call, Json
from strata.hooks.places import Place
from strata.model.harnesses import STARTS
from strata.ops.context import Caller
from strata.ops.hooks import hook
from strata.ops.hooks.listener import ROOM, Answer, Moment
from strata.review.guards import Edit
from strata.store.watchlist import owe_brief

# How long the index may take to open, behind a lock or being rebuilt, and then the rest.
_OPENING_SECONDS, _WORKING_SECONDS = 2.0, 5.0


def answer(call: Call, places: list[Place]) -> tuple[Json | None, str]:
    """What to print, and how it went."""
    answers: list[Answer] = []
    errors: list[Exception] = []
    opened = threading.Event()

    def work() -> None:
        try:
            for place in places:
                moment = _moment(call, place, ROOM // len(places))
                answers.append(hook.answer(_caller(call, place), moment, opened.set))
        except Exception as error:
            errors.append(error)
        opened.set()

    # Neither a file lock nor SQLite can be interrupted, so the process leaves without them.
    worker, checkout = threading.Thread(target=work, daemon=True), places[0].checkout
    opening = _OPENING_SECONDS / 4 if warming.under_way(checkout) else _OPENING_SECONDS
    working = _WORKING_SECONDS
    with suppress(KeyError, ValueError):
        opening = working = min(max(0.0, float(os.environ["STRATA_HOOK_SECONDS"])), 3600)
    worker.start()
    if opened.wait(opening):
        worker.join(working)
    if late := worker.is_alive() and not answers:
        if call.event in STARTS:
            owe_brief(checkout, call.session, call.harness, call.reader, call.source)
            answers = [hook.NOT_YET] if call.listens else []
        if not opened.is_set():
            warming.start(checkout)
    elif errors and not answers:
        raise errors[0]
    spoken = _spoken(call, list(answers))
    return spoken, "late" if late or worker.is_alive() else "spoke" if spoken else "quiet"


def _caller(call: Call, place: Place) -> Caller:
    known = {"STRATA_HARNESS": call.harness, "STRATA_AGENT_SESSION_ID": call.session}
    environment = {"STRATA_MODEL": call.model, **os.environ, **known}
    # Files are named from the root, which a namesake in a subfolder must not shadow.
    return Caller(place.checkout.root, environment, datetime.now(UTC), client=call.harness)


def _moment(call: Call, place: Place, room: int) -> Moment:
    root = place.checkout.root
    changes = place.changes if call.event == "pre-edit" else []
    return Moment(
        event=call.event,
        reader=call.reader,
        subagent=call.subagent,
        listens=call.listens,
        folder=call.cwd.resolve(),
        source=call.source,
        prompt=call.prompt.encode(errors="replace").decode(),
        files=place.files,
        edits=[Edit(file, *change.texts(root / was), was) for file, was, change in changes],
        call=call.tool_call,
        transcript=Path(call.cwd, call.transcript) if call.transcript else None,
        continued=call.continued,
        room=room,
    )


def _spoken(call: Call, answers: list[Answer]) -> Json | None:
    def joined(kind: str) -> str:
        return "\n".join(answer.text for answer in answers if answer.kind == kind)

    dialect = call.dialect
    if text := joined("deny"):
        return dialect.deny(text)
    if text := joined("block"):
        return dialect.block(text)
    if text := joined("context"):
        return dialect.context(call.event, text)
    return dialect.notice(text) if (text := joined("notice")) else None
