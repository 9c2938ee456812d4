"""Answering the hooks of an agent that has no clone."""

import re
from functools import partial
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from strata.check.guards import Edit, binding, binding_on_commands
from strata.core.context import Context
from strata.hooks import dispatch, worktrees
from strata.hooks.call import EVENTS
from strata.hooks.conversation import ROOM, HookAnswer, HookRequest
from strata.hooks.guard_patterns import Guards
from strata.hooks.watchlist import owe_brief
from strata.local import activity
from strata.model import globs
from strata.model.errors import UsageError, suggest
from strata.model.input import Count, convert
from strata.server import api, replies
from strata.server.site import Site
from strata.system import secrets

PATH = f"{api.PREFIX}/hook"
GUARDS_PATH = f"{PATH}/guards"
BODY_BYTES = 16 * 1024 * 1024  # an edit comes with its file's text
_ANY_CHANGE = r"\A[\s\S]*"

Label = Annotated[str, Meta(max_length=500)]


class HookQuestion(Struct, kw_only=True):
    event: Label
    reader: Label = ""
    subagent: bool = False
    listens: bool = True
    source: Label = ""
    prompt: str = ""
    files: Annotated[list[str], Meta(max_length=2000)] = []
    edits: Annotated[list[Edit], Meta(max_length=2000)] = []
    lines: dict[str, list[tuple[Count, Count]]] = {}
    excused: dict[str, list[int]] = {}
    commands: Annotated[list[str], Meta(max_length=100_000)] = []
    call: Label = ""
    continued: bool = False
    strict: Label = ""


class Changed(Struct):
    files: Annotated[list[str], Meta(max_length=100_000)]


def _guards(context: Context, changed: Changed) -> dict[str, Guards | list[str]]:
    """The patterns by which a hook picks the files and commands that it has to send.

    A guard that the token may not read shows neither its pattern nor its paths. The hook is asked
    for every changed file that it covers, or for every command.
    """
    files = context.files(changed.files)
    reading = context.reading(files=files)
    readable = {rule.id for rule in binding(reading)}
    guards: Guards = []
    covered: set[str] = set()
    for rule in binding(context.guarding(files)):
        paths = rule.content.paths
        if rule.id in readable:
            guards.append((list(paths), rule.content.forbid or ""))
        else:
            covered.update(f for f in changed.files if not paths or globs.matches(paths, f))
    if covered:
        as_globs = ["/" + re.sub(r"[^\w./-]", "?", file) for file in sorted(covered)]
        guards.append((as_globs, _ANY_CHANGE))
    shown = {rule.id: rule.content.forbid_command for rule in binding_on_commands(reading)}
    on_commands = binding_on_commands(context.guarding(files))
    commands = [shown.get(rule.id) or _ANY_CHANGE for rule in on_commands]
    return {"guards": guards, "commands": commands}


def _answer(context: Context, asked: HookQuestion) -> HookAnswer:
    checkout = context.checkout
    caller = context.caller
    session = context.binding.session or ""
    harness = context.binding.harness or "unknown"
    secrets.refuse(session)
    files = [context.path(file) for file in asked.files]
    if asked.event == "pre-edit":
        for file in files:
            if denial := worktrees.denial_for(checkout, checkout.root / file):
                catch = activity.Activity("catch", session, harness, file, call=asked.call)
                activity.add(checkout, catch)
                return HookAnswer("deny", denial)
    if asked.event == "compact":
        owe_brief(checkout, session, harness, asked.reader, "compact")
        return HookAnswer()
    if not asked.event.endswith("start") and not activity.is_known(checkout, session):
        # Its start never reached us. The debt must not be dated after this call, which pays it.
        owe_brief(checkout, session, harness, asked.reader, "startup", at=context.time())
    if asked.event == "post-edit":
        for file in files:
            activity.add(
                checkout, activity.Activity("edit", session, harness, file, call=asked.call)
            )
        files = []  # the edit is not in our tree, so it made nothing here drift
    request = HookRequest(
        event="read" if asked.event == "failure" else asked.event,
        reader=asked.reader,
        subagent=asked.subagent,
        listens=asked.listens,
        folder=checkout.root,
        source=asked.source,
        prompt=asked.prompt,
        files=files,
        edits=asked.edits if asked.event in ("pre-edit", "read", "stop") else [],
        excused=asked.excused,
        lines=asked.lines,
        commands=asked.commands if asked.event == "pre-edit" else [],
        call=asked.call,
        transcript=None,
        continued=asked.continued,
        room=ROOM,
    )
    environment = {"STRATA_FRESHNESS_STRICT": asked.strict}
    context.caller = replace(caller, environment=environment, resident=False)
    return dispatch.answer_in(context, request, lambda: None)


def routes(site: Site) -> list[BaseRoute]:
    async def answer(request: Request) -> Response:
        asked = convert(await api.body_of(request), HookQuestion)
        if asked.event not in EVENTS:
            raise UsageError(f"That is not a hook's event. {suggest(asked.event, EVENTS)}")
        # `dispatch` does the upkeep, as for any hook.
        return replies.json(await site.read(request, partial(_answer, asked=asked), upkeep=False))

    async def guards(request: Request) -> Response:
        changed = convert(await api.body_of(request), Changed)
        return replies.json(await site.read(request, lambda context: _guards(context, changed)))

    return [
        Route(PATH, answer, methods=["POST"]),
        Route(GUARDS_PATH, guards, methods=["POST"]),
    ]
