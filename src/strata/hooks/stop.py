"""At the stop: a companion file that has not changed, and a session that has recorded nothing."""

import os
from contextlib import suppress
from datetime import datetime

from strata.briefs.select import Choice
from strata.harnesses.hook_protocol import dialect_of
from strata.hooks import corrections
from strata.hooks.conversation import Conversation, HookAnswer
from strata.hooks.watchlist import AlreadyTold
from strata.project.checkout import FOLDER
from strata.system.git import GitFailed

REMINDER = (
    "This session has recorded nothing. If you learnt something that later agents must know (a "
    "user's correction, a decision, a dead end), `claim` it. If not, call `closeout`: that is "
    "always a good answer."
)
_NOTICE = "Strata: this session has recorded nothing. The agent will be reminded."
# A headless run prints only its last message.
_ANSWER_LAST = "Then end with your answer to the user."


def _has_answered(conversation: Conversation) -> bool:
    """Whether it filed or closed out. That is noted, for later calls and `report`."""
    session = conversation.session
    if session.has("filed"):
        return True
    known = {key for entry in session.entries if entry.kind == "also" for key in entry.ids}
    if others := [key for key in session.other_ids() if key not in known]:
        session.note("also", ids=others)
    if session.filed():
        session.note("filed")
    elif session.closeouts and not session.has("closed"):
        session.note("closed")
    return session.has("filed") or session.has("closed")


def _has_worked(conversation: Conversation) -> bool:
    """Whether it edited a file, by any means, or committed, or was given a rule."""
    session = conversation.session
    if session.has("edit") or session.has("worked") or corrections.were_noticed(conversation):
        return True
    context = conversation.context
    repository = context.checkout.repository
    began = conversation.last("began")
    if not (repository and began and began.ids) or context.caller.bearer:
        return False
    since = datetime.fromisoformat(began.at).timestamp()
    from strata.sources.history import diffs

    with suppress(GitFailed):
        for file in filter(None, diffs.changed_since(repository, began.ids)):
            with suppress(OSError):
                is_ours = file.startswith(f"{FOLDER}/")
                if not is_ours and os.lstat(repository.root / file).st_mtime > since:
                    session.note("worked")
                    return True
    return False


def stop(conversation: Conversation) -> HookAnswer:
    request = conversation.request
    briefing = conversation.briefing()
    choice = Choice()
    keeps_going = False
    if not (request.subagent or request.continued):
        from strata.hooks import companions

        excerpts = companions.remind(conversation, briefing)
        if excerpts is not None:
            choice.excerpts = excerpts
            keeps_going = not request.listens
    is_gentle = dialect_of(conversation.session.harness or "", None).continues_with_context
    is_unanswered = not request.subagent and not _has_answered(conversation)
    has_worked = is_unanswered and _has_worked(conversation)
    has_read = is_unanswered and any(past.included for past in conversation.session.deliveries)
    if has_worked or has_read:
        is_first = not conversation.last("due", "reminded")
        may_continue = is_first and not request.continued
        if may_continue and _is_strict(conversation):
            keeps_going = True  # the agent answers for itself, so the evaluator can wait
            is_gentle = False
        elif may_continue and has_worked and is_gentle:
            keeps_going = True
        elif not conversation.is_rehearsal:
            _evaluate(conversation)
        if is_first and (keeps_going or request.listens):
            remind(conversation)
        elif is_first:
            # Here only blocking would reach the model, so the reminder goes with the next hook.
            conversation.note("due")
            checkout = conversation.context.checkout
            AlreadyTold(checkout, conversation.session.id, request.reader).clear()
            return HookAnswer("notice", _NOTICE)
    if not (keeps_going or request.listens):
        return HookAnswer()
    if keeps_going:
        conversation.asides.append(_ANSWER_LAST)
    text = conversation.tell(briefing, choice, "`strata brief`")
    if not text:
        return HookAnswer()
    return HookAnswer("block" if keeps_going and not is_gentle else "context", text)


def _is_strict(conversation: Conversation) -> bool:
    setting = conversation.context.caller.environment.get("STRATA_FRESHNESS_STRICT", "")
    return setting.strip().lower() in ("1", "true", "yes", "on")


def _evaluate(conversation: Conversation) -> None:
    from strata.llm import evaluator

    evaluator.start(conversation.context, conversation.request.transcript)


def remind(conversation: Conversation) -> None:
    conversation.note("reminded")
    conversation.asides.append(REMINDER)


def remind_if_due(conversation: Conversation) -> None:
    if (last := conversation.last("due", "reminded")) and last.kind == "due":
        if _has_answered(conversation):
            conversation.note("reminded")
        else:
            remind(conversation)
