"""Playing a session through the hooks' own code, to show what an agent would be told.

The session is kept in memory. It leaves no delivery and no log, and edits no file.
"""

import os
from collections.abc import Sequence

from msgspec import Struct

from strata.briefs.briefing import Briefing
from strata.briefs.compiler import Compiled
from strata.briefs.deliver import delivery_of
from strata.core.context import Context
from strata.core.session import Session
from strata.hooks import dispatch
from strata.hooks.conversation import Conversation, HookRequest
from strata.local.activity import Activity
from strata.model.anchors import Lines
from strata.sources.history import diffs
from strata.sources.history.diffs import Hunk
from strata.sources.sessions import error_lines


class Moment(Struct):
    """What one hook would say."""

    event: str
    text: str
    told: Compiled | None  # None if it gives no record or excerpt
    asides: list[str]


class _Unrecorded(Session):
    """A new session, which has done nothing but what is played."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.id = f"rehearsal-{os.urandom(8).hex()}"
        self.entries = []
        self.deliveries = []
        self.closeouts = []
        self.prompts: list[str] = []

    def note(self, kind: str, text: str = "", ids: list[str] | None = None, **more: str) -> None:
        self.entries.append(Activity(kind, self.id, self.harness, text, ids or (), **more))

    def other_ids(self) -> list[str]:
        return []

    def filed(self) -> bool:
        return False


class _Rehearsed(Conversation):
    is_rehearsal = True
    session: _Unrecorded

    def _prompts(self) -> list[str]:
        return self.session.prompts

    def _keep_prompts(self, prompts: list[str]) -> None:
        self.session.prompts = prompts

    def _deliver(self, briefing: Briefing, told: Compiled) -> str:
        role = briefing.reading.reader.role
        delivery = delivery_of(self.context, told, self.request.event, role, None, briefing.files)
        self.session.deliveries.append(delivery)
        return delivery.id


def rehearse(
    context: Context, prompt: str, places: dict[str, list[Lines]], output: str
) -> list[Moment]:
    """Play a session that is given a prompt, reads and rewrites some code, and stops.

    `places` has each file's lines, or none for all of it. `output` is a failed command's. A
    moment that lacks its input is left out.
    """
    session = _Unrecorded(context)
    edits = {file: _rewriting(context, file, ranges) for file, ranges in places.items()}

    def play(event: str, files: Sequence[str] = (), failure: str | None = None) -> Moment:
        request = HookRequest(
            event="read" if event == "failure" else event,
            folder=context.checkout.root,
            prompt=prompt if event == "prompt" else "",
            files=list(files),
            by_meaning=context.caller.resident,
            failure=failure,
            lines={file: places[file] for file in files if places[file]},
        )
        conversation = _Rehearsed(context, request, session)
        conversation.supposed_edits = edits
        text = dispatch.speak(conversation).text
        return Moment(event, text, conversation.told, conversation.asides if text else [])

    moments = [play("start")]
    if prompt:
        moments.append(play("prompt"))
    if places:
        moments.append(play("read", list(places)))
        for file in places:
            session.note("edit", file)
        moments.append(play("post-edit", list(places)))
    if output:
        moments.append(play("failure", failure=error_lines.signature(output)))
    return [*moments, play("stop")]


def _rewriting(context: Context, file: str, ranges: list[Lines]) -> list[Hunk]:
    """The hunks of an edit that replaces these lines, or all of the file."""
    repository = context.checkout.repository
    source = context.tree.own.source(file) if repository else None
    if not (repository and source and source.extent):
        return []
    uncommitted = diffs.uncommitted(repository, file)
    return [
        Hunk(
            first=_at_head(first, uncommitted),
            last=_at_head(last, uncommitted),
            removed=source.lines[first - 1 : last],
            added=[],
        )
        for first, last in ranges or [source.extent]
    ]


def _at_head(line: int, uncommitted: list[Hunk]) -> int:
    """The number that one of today's lines has at HEAD. A new line has that of its hunk."""
    for hunk in uncommitted:
        if line <= hunk.first:
            break
        line = max(hunk.first, line - len(hunk.added) + len(hunk.removed))
    return line
