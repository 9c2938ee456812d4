"""At a prompt: the few records and excerpts that bear on it, if any do."""

import os
import re

from msgspec.structs import replace

from strata.briefs.excerpts import uncited
from strata.briefs.select import Choice
from strata.hooks import unasked
from strata.hooks.conversation import Conversation
from strata.model.records import Record
from strata.search import ranker
from strata.search.excerpt_finder import Item
from strata.search.focus import Focus
from strata.search.footing import weighed
from strata.search.ranker import Candidate
from strata.search.record_candidates import matching_candidates, record_candidates
from strata.search.task import Task
from strata.sources.sessions import cleaning
from strata.sources.sessions.lasting_rules import is_only_rules

_MOST_SAID = 4
_PROMPT_CHARS = 2000
_MOST_NAMED = 5


def own_words(prompt: str) -> str:
    """The start of what the user wrote."""
    return cleaning.spoken(prompt)[:_PROMPT_CHARS]


def prompt(conversation: Conversation) -> str:
    said = own_words(conversation.request.prompt)
    named = _named_files(conversation, said)
    briefing = conversation.briefing(said if Task(said) else None, named)
    focus = Focus(task=Task(briefing.task or ""), files=briefing.files)
    reading = briefing.reading

    vectors = None
    if focus.task and conversation.request.by_meaning:
        from strata.llm import embedding

        vectors = embedding.local_vectors(conversation.context, download=False)
    matches = matching_candidates(reading, focus, reading.available, vectors)
    matching = ranker.leading(matches, ranker.AT_A_PROMPT)
    choice = Choice()
    if matching or briefing.files:
        choice = briefing.choose_unasked([candidate.item for candidate in matching])
    offered = {record.id for record in choice.records() if not conversation.has_loaded(record)}
    records = [candidate for candidate in matching if candidate.item.id in offered]
    matched = {candidate.item.id for candidate in records}
    about_files = unasked.about_files(conversation, choice, focus)
    others = [record for record in about_files if record.id in offered - matched]
    records += unasked.as_certain(record_candidates(reading, others, focus))
    records = weighed(records, conversation.context.viewer.footing)

    excerpts = unasked.excerpts(conversation, briefing, focus, ranker.AT_A_PROMPT, _MOST_SAID)
    if is_only_rules(said):  # it is no task, and the manual's pages on pip are no answer to it
        excerpts = []
    pool: list[Candidate[Record | Item]] = [*records, *uncited(excerpts, choice.records())]
    # The best are chosen before those already heard go, or asking twice would dig up weaker ones.
    best = [candidate.item for candidate in ranker.ranked(pool)[:_MOST_SAID]]
    choice = choice.narrowed_to(item.id for item in best if isinstance(item, Record))
    choice = replace(conversation.unheard(choice), gaps=[], surplus=[], unloaded=0)
    items = [item for item in best if not isinstance(item, Record)]
    choice.excerpts = unasked.shown(conversation, briefing, items, focus)
    return conversation.tell(briefing, choice, "`strata search` the task")


def _named_files(conversation: Conversation, said: str) -> list[str]:
    """A harness may put a file that the prompt names into the context with no tool call."""
    root = conversation.context.checkout.root
    files = []
    for token in re.findall(r"[\w./\\-]+", said):
        name = token.rstrip(".")
        if "." not in name and "/" not in name:
            continue
        for folder in (conversation.request.folder, root):
            path = os.path.abspath(folder / name)
            if path.startswith(os.path.join(root, "")) and os.path.isfile(path):
                files.append(path)
                break
    return files[:_MOST_NAMED]
