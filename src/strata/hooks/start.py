"""The start brief: what binds, what always holds, and the instructions that were not loaded."""

import re

from msgspec.structs import replace

from strata.briefs.briefing import Briefing
from strata.briefs.compiler import tokens_in
from strata.briefs.select import Choice
from strata.hooks import unasked
from strata.hooks.conversation import Conversation
from strata.model.errors import plural
from strata.search.focus import Focus
from strata.search.gist import WHOLE_CHARS, rule_density, rules_in
from strata.search.ranker import Candidate
from strata.search.task import Task
from strata.sources.excerpts import DOCUMENT, Excerpt
from strata.views import lines

_BUDGET = 2150
_INSTRUCTION_TOKENS = 1300
_MOST_INSTRUCTIONS = 30
_MOST_NOTICES = 4
_PREAMBLE_CHARS = 200
_PREAMBLE = (
    r"(?i)this (?:file|document) (?:provides|contains|describes|gives)\b[^.]*\.?$"
    r"|[^\n]{0,60}\b(?:see|read) \[[^\]]*\]\([^)]*(?:agents|claude)\.md\)\.?$"
)


def owed(conversation: Conversation) -> str | None:
    """The source of a start at which no brief could be given."""
    last = conversation.last("owed", "forgot", "briefed")
    return last.text if last and last.kind == "owed" else None


def start(conversation: Conversation, source: str) -> str:
    """Give the start brief. A resumed session still has its context, so gets only what is new."""
    was_briefed = conversation.last("gave") is not None and owed(conversation) is None
    is_resumed = source == "resume" and was_briefed
    conversation.note("briefed" if is_resumed else "forgot", source)
    briefing = conversation.briefing(files=conversation.request.files)
    # What a resumed session has heard is dropped later, and so takes none of the budget.
    choice = briefing.choose_unasked([], budget=None if is_resumed else _BUDGET)
    if is_resumed:
        choice = _new_since_last_told(conversation, choice)
    else:
        choice.excerpts = _instructions(conversation, briefing)
        if loaded := sum(map(conversation.has_loaded, choice.directives)):
            conversation.asides.append(
                f"Not repeated here, and binding too: {plural(loaded, 'directive')} in your "
                "instruction files. If you were not given those, call `brief`."
            )
    if outdated := conversation.outdated_rules():
        conversation.asides.append(
            f"Strata's block in your instruction files is out of date, with "
            f"{plural(outdated, 'rule')} since changed or withdrawn. Go by `brief`, and tell the "
            "user to run `strata sync-instructions`."
        )
    if source in ("compact", "resume"):
        conversation.asides += _journal(conversation)
    # A hook has no standard error that anyone reads, and these may mean that a directive is absent.
    notices = [*briefing.missing_rules(), *reversed(conversation.context.notices)]
    for notice in list(dict.fromkeys(notices))[:_MOST_NOTICES]:
        conversation.asides.append(f"A warning, so tell the user: {lines.quoted(notice, 340)}")
    conversation.context.sources.prepare()
    more = "`strata brief --task TASK --file FILE`"
    return conversation.tell(briefing, conversation.unheard(choice), more, _BUDGET)


def _new_since_last_told(conversation: Conversation, choice: Choice) -> Choice:
    latest = max((past.at for past in conversation.heard), default="")
    new = [*choice.directives, *(record for record in choice.records() if record.at > latest)]
    return replace(choice.narrowed_to(record.id for record in new), unloaded=0)


def _instructions(conversation: Conversation, briefing: Briefing) -> list[Excerpt]:
    """The project's rule files, in their order. Of long ones, the passages that most prescribe."""
    finder = briefing.finder
    passages = [p for p in finder.instructions() if not conversation.harness_gives(p)]
    passages = [passage for passage in passages if not _is_preamble(passage.text)]
    if sum(tokens_in(passage.text[:WHOLE_CHARS]) for passage in passages) > _INSTRUCTION_TOKENS / 2:
        passages = [passage for passage in passages if rules_in(passage.text)]
    passages.sort(key=lambda passage: -rule_density(passage.text))
    candidates = [Candidate(passage, DOCUMENT, len(passages), {}) for passage in passages]
    best = finder.best(candidates, _MOST_INSTRUCTIONS, Focus(task=Task("")))
    chosen = unasked.within(best, _INSTRUCTION_TOKENS)
    return sorted(chosen, key=lambda excerpt: (excerpt.file, excerpt.lines))


def _is_preamble(text: str) -> bool:
    """Whether it only says what the file is, or points to another rule file."""
    if len(text) > _PREAMBLE_CHARS or rules_in(text) or "`" in text:
        return False
    return bool(re.match(_PREAMBLE, text))


def _journal(conversation: Conversation) -> list[str]:
    from strata.ops.journal import listed, own_notes, topics_of

    session = conversation.session
    notes = own_notes(conversation.context, session.journal())
    reminders = []
    for session_id in list(dict.fromkeys(note.session for note in reversed(notes)))[:2]:
        own = [note for note in notes if note.session == session_id]
        topics = listed(topics_of(own), 10)
        on_topics = f", on {topics}" if topics else ""
        whose = ""
        if session_id and (session_id != session.id or session.has("resumed")):
            whose = f" and session {lines.word(session_id)}"
        reminders.append(
            f"Your journal has {plural(len(own), 'note')}{on_topics}. "
            f"To read them, call `journal` with a topic{whose}."
        )
    return reminders
