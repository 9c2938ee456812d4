"""After an edit: why the lines that it changed were as they were."""

from strata.briefs.briefing import Briefing
from strata.hooks import unasked
from strata.hooks.conversation import Conversation
from strata.search import ranker
from strata.search.focus import Focus
from strata.sources.excerpts import Excerpt
from strata.sources.history import diffs
from strata.sources.history.diffs import Hunk

_MOST_SAID = 3
_MOST_FILES = 5
_BLAME_SECONDS = 0.8
_CODE_CHARS = 2000


def reasons(conversation: Conversation, briefing: Briefing) -> list[Excerpt]:
    history = conversation.context.sources.history
    if history is None:
        return []
    edited = {}
    removed = {}
    code: list[str] = []
    for file in briefing.files[:_MOST_FILES]:
        if not history.latest_on(file, 1):
            continue
        made = conversation.supposed_edits.get(file) or diffs.uncommitted(history.repository, file)
        hunks = _new_hunks(conversation, file, made)
        if hunks:
            edited[file] = [(hunk.first, hunk.last) for hunk in hunks]
            removed[file] = [(hunk.first, hunk.last) for hunk in hunks if hunk.removed]
            code += (row for hunk in hunks for row in hunk.removed)
    if not edited:
        return []
    focus = Focus(
        task=conversation.task(),
        files=list(edited),
        edited=edited,
        removed=removed,
        only_files=True,
        code=" ".join(code)[:_CODE_CHARS],
        blame_seconds=_BLAME_SECONDS,
    )
    best = unasked.excerpts(conversation, briefing, focus, ranker.AFTER_AN_EDIT, _MOST_SAID)
    return unasked.shown(conversation, briefing, [candidate.item for candidate in best], focus)


def _new_hunks(conversation: Conversation, file: str, hunks: list[Hunk]) -> list[Hunk]:
    """Those that this edit made. The file may hold the user's changes too, and earlier edits."""
    explained = conversation.noted_ids("explained")
    texts = conversation.request.edit_texts.get(file)
    new = {}
    for hunk in hunks:
        key = f"{file}:{hunk.first}-{hunk.last}"
        if key not in explained and (not texts or _is_among(hunk, texts)):
            new[key] = hunk
    if new:
        conversation.note("explained", ids=list(new))
    return list(new.values())


def _is_among(hunk: Hunk, texts: list[str]) -> bool:
    """Whether one of its lines is in the tool's texts, or holds one that is part of a line."""
    rows = {row.strip() for row in (*hunk.removed, *hunk.added)} - {""}
    return any(row in text or text.strip() in row for text in texts for row in rows)
