"""Answering a hook. Nothing here fetches a model, runs a stored command or writes to the ledger."""

import json
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from msgspec.structs import replace

from strata.briefs.select import Choice
from strata.core import upkeep
from strata.core.context import Caller, Context
from strata.harnesses.hook_protocol import CLOSE, OPEN, STARTS, UNDECIDED, wrapped
from strata.hooks import corrections, start, stop
from strata.hooks.conversation import Conversation, HookAnswer, HookRequest
from strata.hooks.watchlist import AlreadyTold, Watchlist, edit_cause, read_cause
from strata.local import activity
from strata.model.errors import StrataError
from strata.store.index.index import CORRUPTION
from strata.system import files, secrets
from strata.views import lines

_LEAST_ROOM = 1500
NOT_YET = HookAnswer(
    "context",
    wrapped("Memory is being indexed. Its brief will follow; to wait for it, call `brief`."),
)


def answer(caller: Caller, request: HookRequest, opened: Callable[[], None]) -> HookAnswer:
    """Answer one hook, calling `opened` once the index is up to date."""
    try:
        try:
            return answer_in(Context(caller), request, opened)
        except CORRUPTION:  # the index is disposable, so try once more with a new one
            return answer_in(Context(caller, anew=True), request, opened)
    except StrataError as error:
        if request.event not in STARTS or not request.listens or error.code == "foreign_base":
            raise
        # Directives are never dropped without a word.
        cause = lines.quoted(error.message, 600)
        return HookAnswer("context", wrapped(f"Memory cannot be read, so tell the user: {cause}"))


def warm(caller: Caller) -> None:
    try:
        with closing(Context(caller)) as context:
            upkeep.before(context)
    except CORRUPTION:
        with closing(Context(caller, anew=True)) as context:
            upkeep.before(context)


def answer_in(context: Context, request: HookRequest, opened: Callable[[], None]) -> HookAnswer:
    """Answer one hook in this context, and close it."""
    checkout = context.checkout
    session = context.identity.session
    secrets.refuse(session)
    with closing(context), ExitStack() as stack:
        # A server's caller has no use for a watchlist, and would make one with no private record.
        local = context.caller.bearer is None
        # In this order, so that the index is at least as new as the list.
        began = time.time_ns()
        watchlist = (request.watchlist or Watchlist.load(checkout)) if local else None
        upkeep.before(context)
        context.fleet  # noqa: B018
        opened()
        if local and (not watchlist or (request.files and watchlist.lost_a_file(request.files))):
            from strata.hooks import watchlist_build

            watchlist = watchlist_build.make(context, began)
        # Parallel tool calls take turns, or each would give the same records.
        with suppress(OSError):
            lock = activity.paths(checkout, f"{activity.key(session)}.lock")[0]
            activity.prepare(checkout, lock.parent)
            stack.enter_context(files.locked(lock))
        conversation = Conversation(context, request)
        if request.event == "start":
            AlreadyTold(checkout, session, request.reader).clear()
            conversation.note_instructions()
        answer = speak(conversation)
        # What a guard had to say took the place of anything else.
        if watchlist and not answer.breaches and answer.kind not in ("deny", UNDECIDED):
            _note_told(conversation, watchlist)
        return answer


def speak(conversation: Conversation) -> HookAnswer:
    """What this moment of a conversation calls for."""
    request = conversation.request
    event = request.event
    if not conversation.last("began"):
        repository = conversation.context.checkout.repository
        head = repository.tip("HEAD") if repository else None
        conversation.note("began", "subagent" if request.subagent else "", [head] if head else [])
        activity.prune(conversation.context.checkout)
    if request.source == "resume" and not conversation.session.has("resumed"):
        conversation.note("resumed")
    if request.source == "fork" or conversation.last("forked"):
        from strata.hooks import forks

        forks.inherit(conversation)
    if event == "prompt":
        from strata.hooks import prompt
        from strata.sources.sessions import cleaning

        conversation.note_prompt(prompt.own_words(request.prompt))
        corrections.notice(conversation, cleaning.spoken(request.prompt))
    if request.ran:
        from strata.hooks import failure

        failure.keep_outcome(conversation)
    if request.edits or request.commands:
        from strata.hooks import guard_checks

        if judgement := guard_checks.judge(conversation):
            return judgement
    if event == "stop":
        return stop.stop(conversation)
    if event == "pre-edit":
        from strata.hooks import edits

        edits.remember(conversation)
    # A denial is the one thing said twice, since a harness may use a call's id again.
    if not request.listens or conversation.is_echo():
        return HookAnswer()
    stop.remind_if_due(conversation)
    corrections.ask_if_due(conversation)
    if event in STARTS:
        text = start.start(conversation, request.source)
    elif event in ("prompt", "read") and (source := start.owed(conversation)) is not None:
        text = _after_missed_start(conversation, source)
    else:
        text = _text_for_event(conversation)
    return HookAnswer("context", text) if text else HookAnswer()


def _after_missed_start(conversation: Conversation, source: str) -> str:
    """The start brief, and then this hook's own answer if there is room for it."""
    brief = start.start(conversation, source)
    room = conversation.request.room - len(json.dumps(brief, ensure_ascii=False))
    if room < _LEAST_ROOM:
        conversation.behind = True  # so that the same call is answered next time
        return brief
    rest = Conversation(conversation.context, replace(conversation.request, room=room))
    answer = _text_for_event(rest)
    conversation.told = rest.told or conversation.told
    if not (brief and answer):
        return brief or answer
    return brief.removesuffix(CLOSE) + answer.removeprefix(OPEN)


def _text_for_event(conversation: Conversation) -> str:
    request = conversation.request
    if request.event == "prompt":
        from strata.hooks import prompt

        return prompt.prompt(conversation)
    if request.failure:
        from strata.hooks import failure, read

        # The rules for a file that it read come first.
        return (read.read(conversation) if request.files else "") or failure.failure(conversation)
    if request.event == "read":
        from strata.hooks import read

        return read.read(conversation)
    if request.event == "post-edit":
        from strata.hooks import edits

        return edits.after_edit(conversation)
    return conversation.tell(conversation.briefing(), Choice(), "`strata brief`")


def _note_told(conversation: Conversation, watchlist: Watchlist) -> None:
    """Note what needs no second look until memory changes."""
    request = conversation.request
    sources = conversation.context.sources
    told = conversation.told
    due = conversation.last("due", "reminded")
    waiting = start.owed(conversation) is not None or (due and due.kind == "due")
    if not request.listens or conversation.behind or waiting or corrections.is_due(conversation):
        return
    told_causes: list[list[str]] = [[]]
    # One file's records may have crowded out another's.
    if request.event == "read" and not (told and told.cut and len(request.files) > 1):
        told_causes += map(watchlist.causes, request.files)
        if not sources.is_behind:
            checkout = conversation.context.checkout
            lines_read = request.lines
            told_causes += (read_cause(checkout, f, lines_read.get(f, [])) for f in request.files)
    if request.event == "post-edit" and not sources.is_behind:
        told_causes += (edit_cause(file) for file in request.files if not sources.knows(file))
    marks = AlreadyTold(conversation.context.checkout, conversation.session.id, request.reader)
    marks.add(watchlist.version, told_causes)
