"""At the stop: a file that usually changes with those that were edited, and has not."""

from strata.briefs.briefing import Briefing
from strata.core.context import Context
from strata.hooks import unasked
from strata.hooks.conversation import Conversation
from strata.search.excerpt_finder import Item
from strata.search.focus import Focus
from strata.search.task import Task
from strata.sources.documents.query import Passage
from strata.sources.excerpts import Excerpt
from strata.sources.history import companions, diffs
from strata.sources.history.companions import Companion
from strata.sources.history.query import History
from strata.views import lines

_MOST_EDITED = 40
_MOST_NAMED = 3


def remind(conversation: Conversation, briefing: Briefing) -> list[Excerpt] | None:
    """Add the reminder, and give what the documents say of that file. None if none is due."""
    if conversation.context.caller.bearer and not conversation.is_rehearsal:
        return None  # a server's tree does not show what a remote agent has changed
    sources = conversation.context.sources
    entries = conversation.session.entries
    edited = list(dict.fromkeys(entry.text for entry in entries if entry.kind == "edit"))
    missing: dict[str, tuple[str, Companion]] = {}
    with sources.tolerating_faults():
        if edited and (history := sources.history):
            missing = _missing(conversation, history, edited[-_MOST_EDITED:])
    if not missing:
        return None
    conversation.note("companions", ids=list(missing))
    named = list(missing.values())[:_MOST_NAMED]
    conversation.note("companions-named", ids=[companion.file for _, companion in named])
    for file, companion in named:
        conversation.asides.append(
            f"{lines.word(companion.file)} changed in {companion.together} of the last "
            f"{companion.of} commits to {lines.word(file)}, and has not changed now."
        )
    conversation.asides.append("Update what this work calls for. If it calls for none, just stop.")
    focus = Focus(task=Task(""), files=list(missing)[:_MOST_NAMED], only_files=True)
    candidates = briefing.finder.candidates(focus, only_documents=True)
    names = [file.rstrip("/").rpartition("/")[2] for file in focus.files]
    passages = (candidate.item for candidate in candidates if candidate.certain)
    how: list[Item] = [
        passage
        for passage in passages
        if isinstance(passage, Passage) and any(name in passage.text for name in names)
    ]
    return unasked.shown(conversation, briefing, how[:1], focus)


def _missing(
    conversation: Conversation, history: History, edited: list[str]
) -> dict[str, tuple[str, Companion]]:
    """Each companion that is still to be named, with the edited file that it goes with."""
    entries = conversation.session.entries
    named = {file for entry in entries if entry.kind == "companions" for file in entry.ids}
    pairs = [
        (file, companion)
        for file in edited
        for companion in companions.usual(history, file)
        if companion.file not in named and not companion.is_among(edited)
    ]
    if not pairs:
        return {}
    if conversation.is_rehearsal:
        changed = set(conversation.supposed_edits)
    else:
        changed = diffs.changed_since(history.repository, _starts(conversation, history))
    pairs.sort(key=lambda pair: -pair[1].together / pair[1].of)
    missing: dict[str, tuple[str, Companion]] = {}
    for file, companion in pairs:
        if file in changed and not companion.is_among(changed):
            missing.setdefault(companion.file, (file, companion))
    return missing


def _starts(conversation: Conversation, history: History) -> list[str]:
    """Where this work began: at the session's first commit, or where the branch forked."""
    repository = history.repository
    began = [
        key for entry in conversation.session.entries if entry.kind == "began" for key in entry.ids
    ]
    starts = ["HEAD", *began[:1]]
    for tip in _default_tips(conversation.context):
        if fork := repository.text("merge-base", "HEAD", tip):
            starts.append(fork)
    return starts


def _default_tips(context: Context) -> set[str]:
    repository = context.checkout.repository
    assert repository
    tips = repository.default_refs(context.store.config.default_branch)
    # On the default branch itself, what is not yet pushed may be many other pieces of work.
    return set() if f"refs/heads/{repository.branch}" in tips else set(tips.values())
