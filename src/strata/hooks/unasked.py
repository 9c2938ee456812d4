"""What the hooks share in choosing what to say. The ranker orders, and these say what is due."""

from itertools import islice

from strata.briefs.briefing import Briefing
from strata.briefs.compiler import tokens_in
from strata.briefs.select import Choice
from strata.hooks.conversation import Conversation
from strata.model import globs
from strata.model.records import TASK, Record
from strata.model.values import Authority, Origin
from strata.search import ranker
from strata.search.caps import capped
from strata.search.excerpt_finder import Item, id_of, text_key_of
from strata.search.focus import Focus
from strata.search.ranker import Candidate
from strata.sources.documents.query import Passage
from strata.sources.excerpts import INSTRUCTIONS, Excerpt
from strata.views import excerpt_lines

# The most that excerpts take between one prompt and the next.
_TOKENS_A_TURN = 2000
# Reading many files must leave something for the lines that are then edited.
_KEPT_FOR_EDITS = 700
_MOST_PASSAGES_ON_A_FILE = 3


def about_files(conversation: Conversation, choice: Choice, focus: Focus) -> list[Record]:
    """The records that govern the files in play, or are anchored to the lines that were read."""
    context = conversation.context
    files = focus.files
    own_scopes = (*context.scopes_around(context.binding.scope), TASK)
    moved_here = {record.id for record in choice.files}

    def bears(record: Record) -> bool:
        content = record.content
        anchored = any(anchor.file in files and not anchor.repo for anchor in content.anchors)
        if record.origin == Origin.INGEST and anchored:
            return False  # the reader has the document itself
        if any(globs.matches(content.paths, file) for file in files):
            return True
        binds = record.authority == Authority.DIRECTIVE
        if binds and record.scope not in own_scopes and not content.paths:
            return True  # the file brought its scope in
        if not (anchored or record.id in moved_here):
            return False
        return binds or _is_on_lines_read(conversation, record, focus)

    return [record for record in choice.records() if files and bears(record)]


def _is_on_lines_read(conversation: Conversation, record: Record, focus: Focus) -> bool:
    if not any(focus.read.values()):
        return True
    places = [p for p in conversation.context.viewer.places(record) if p.file in focus.files]
    return not places or any(focus.covers(place.file, place.lines) for place in places)


def as_certain(candidates: list[Candidate[Record]]) -> list[Candidate[Record]]:
    for candidate in candidates:
        candidate.certain = True
    return candidates


def excerpts(
    conversation: Conversation, briefing: Briefing, focus: Focus, bar: float, most: int
) -> list[Candidate[Item]]:
    """The best few, less the instructions that the harness itself gives."""
    finder = briefing.finder
    candidates = [
        candidate
        for candidate in finder.candidates(focus)
        if not (isinstance(candidate.item, Passage) and conversation.harness_gives(candidate.item))
    ]
    leading = capped(ranker.leading(candidates, bar))
    if focus.only_files:
        leading = _unheard_at_first_look(conversation, focus, leading)
        # A long rule file would crowd out the history of every file that it governs.
        passages = [c for c in leading if isinstance(c.item, Passage)]
        others = [c for c in leading if not isinstance(c.item, Passage)]
        leading = passages[:_MOST_PASSAGES_ON_A_FILE] + others
    return list(islice(finder.distinct(leading), most))


def _unheard_at_first_look(
    conversation: Conversation, focus: Focus, candidates: list[Candidate[Item]]
) -> list[Candidate[Item]]:
    """Nothing for a second look at the same lines, which would only dig up weaker ones."""
    place = f"{focus.read} {focus.edited}"
    if not candidates or place in conversation.noted_ids("looked"):
        return []
    if not conversation.context.sources.is_behind:
        conversation.note("looked", ids=[place])
    heard = conversation.heard_excerpts()
    return [candidate for candidate in candidates if id_of(candidate.item) not in heard]


def ingested_about_files(briefing: Briefing, focus: Focus, bar: float) -> list[Record]:
    """The records of the passages that would be given, had they not been ingested."""
    if not briefing.ingested.exist:
        return []
    leading = ranker.leading(briefing.finder.ingested(focus), bar)
    # Instructions are tied to their files as records too.
    passages = [c.item for c in leading if c.item.kind != INSTRUCTIONS]
    return briefing.ingested.live_records(passages[:_MOST_PASSAGES_ON_A_FILE])


def shown(
    conversation: Conversation, briefing: Briefing, items: list[Item], focus: Focus
) -> list[Excerpt]:
    """Those that have not been heard, as far as this turn still has room for them."""
    heard = conversation.heard_excerpts()
    new = [item for item in items if heard.isdisjoint((id_of(item), text_key_of(item)))]
    room = _TOKENS_A_TURN - conversation.excerpt_tokens_this_turn()
    if conversation.request.event == "read":
        room -= _KEPT_FOR_EDITS
    if room <= 0:
        return []
    return within(briefing.finder.excerpts(new, focus), room)


def within(offered: list[Excerpt], tokens: int) -> list[Excerpt]:
    """Those whose lines fit in so many tokens. A long one does not stop a later, shorter one."""
    fitting = []
    for excerpt in offered:
        cost = tokens_in(excerpt_lines.line(excerpt))
        if cost <= tokens:
            fitting.append(excerpt)
            tokens -= cost
    return fitting
