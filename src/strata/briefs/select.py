"""What belongs in a brief, section by section and best first, before any budget."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from strata.briefs.copies import Copies
from strata.briefs.room import APART, ContextRoom
from strata.model import digests, globs, words
from strata.model.fleet import Fleet
from strata.model.links import RELATIONS
from strata.model.records import GLOBAL, Record, sameness_of
from strata.model.values import Authority, Standing, Trust
from strata.search.footing import MOST_WEIGHED, FootingOf, worth_on
from strata.search.record_candidates import worth
from strata.sources.excerpts import Excerpt
from strata.store.index.query import Records
from strata.store.index.where import (
    PASSAGES,
    PUBLISHED,
    QUESTIONS,
    REDACTED,
    RULES,
    TASKS,
    TIED_TO_FILES,
    WISHES,
    WITHDRAWN,
    Where,
    among,
    equal,
    labelled,
)
from strata.system.secrets import MASK
from strata.views.precedence import yielding

if TYPE_CHECKING:
    from strata.search.by_file import Nearby
    from strata.search.vectors import Vectors

# More than any budget holds, and few enough that a brief's cost does not grow with the ledger.
_MOST_LOADED = 400
_MOST_COUNTED = 12_000
_MOST_RELEVANT = 12
_MOST_GAPS_SOUGHT = 64
_LINKS_FOLLOWED_FROM = 5
# The sections that a hook may give.
_OFFERED = ("directives", "proposals", "files", "context", "neighbours", "failures", "questions")


class BriefRequest(Struct, frozen=True):
    home: str | None  # the scope whose context needs no reason to be offered
    task: str | None
    files: list[str]
    footing_of: FootingOf
    nearby: "Nearby | None" = None
    owners: tuple[str, ...] = ()  # the scopes whose paths hold the files
    contract: Record | None = None
    claims: list[Record] = []  # other sessions', which a reviewer must check
    relevant: list[Record] | None = None  # those that bear on the task, if that is known already
    standing_only: bool = False  # with no task, leave out what may never bear on one
    budget: int | None = None  # if given, context that it could not hold is only counted


class Choice(Struct):
    directives: list[Record] = []
    proposals: list[Record] = []
    corrections: list[Record] = []
    contract: list[Record] = []
    claims: list[Record] = []
    files: list[Record] = []
    context: list[Record] = []
    neighbours: list[Record] = []
    failures: list[Record] = []
    questions: list[Record] = []
    excerpts: list[Excerpt] = []
    gaps: list[str] = []
    # Relevant, but past the few that a brief should hold: those we loaded, and a count of others.
    surplus: list[Record] = []
    unloaded: int = 0
    uncounted: bool = False  # whether there are yet more
    yielding: dict[str, str] = {}  # a rule's id, and that of the broader one on its subject
    round: int = 1
    lenses: list[str] = []

    def records(self) -> list[Record]:
        """All that it offers, less corrections and a review's own sections."""
        return [record for name in _OFFERED for record in getattr(self, name)]

    def narrowed_to(self, ids: Iterable[str]) -> "Choice":
        """With only these records. Each section but the rules takes their order."""
        order = {key: place for place, key in enumerate(ids)}
        sections = {}
        for name in _OFFERED:
            sections[name] = [record for record in getattr(self, name) if record.id in order]
            if name not in ("directives", "proposals"):
                sections[name].sort(key=lambda record: order[record.id])
        return replace(self, **sections)


def choose(
    reading: Records, fleet: Fleet, request: BriefRequest, vectors: "Vectors | None"
) -> Choice:
    return _Chooser(reading, fleet, request).choose(vectors)


def corrections(
    everything: Records, told: Iterable[str], referenced: Sequence[str]
) -> list[Record]:
    """Those of the records that a reader was told which it should now drop."""
    unpublished = among("scope", referenced) & ~PUBLISHED
    withdrawn = everything.records(among("id", sorted(told)) & (WITHDRAWN | unpublished))
    if not withdrawn:
        return []
    # What was only folded into a digest still holds.
    replacements = (key for record in withdrawn for key in record.superseded_by)
    folded = everything.by_id(replacements, equal("origin", digests.ORIGIN))
    return [
        record
        for record in withdrawn
        if record.redacted
        or record.trust in (Trust.REFUTED, Trust.TAINTED)
        or folded.keys().isdisjoint(record.superseded_by)
    ]


def on_offer(reading: Records) -> Where:
    """What holds, and what ended in a way that is worth a warning."""
    retracted = equal("standing", Standing.RETRACTED) & equal("kind", "outcome") & ~REDACTED
    rejected = equal("standing", Standing.REJECTED)
    warnings = (rejected | retracted) & equal("authority", Authority.CONTEXT)
    return reading.live_and_available | (warnings & reading.available)


def _is_warning(record: Record) -> bool:
    if record.content.failed:
        return True
    return record.standing == Standing.REJECTED or record.trust == Trust.REFUTED


def by_worth(records: list[Record], footing_of: FootingOf) -> list[Record]:
    """The greatest worth first. A document's passages come in its own order."""

    def place(record: Record) -> tuple[str, int]:
        if record.content.passage is None or not record.content.anchors:
            return "", 0
        anchor = record.content.anchors[0]
        return anchor.file, anchor.lines[0] if anchor.lines else 0

    ordered = sorted(records, key=lambda record: (-worth(record), place(record)))
    best = sorted(ordered[:MOST_WEIGHED], key=lambda r: -worth_on(r, footing_of(r)))
    return best + ordered[MOST_WEIGHED:]


class _Chooser:
    def __init__(self, reading: Records, fleet: Fleet, request: BriefRequest) -> None:
        self.reading = reading
        self.fleet = fleet
        self.request = request
        self.choice = Choice()
        self.first_with_title: dict[object, Record] = {}
        self.taken: set[object] = set()
        self.copies = Copies()
        self.room = ContextRoom(request.budget) if request.budget else None

    def fresh(self, records: Iterable[Record]) -> list[Record]:
        """Each record once, and one of any that say the same, as two clones' claims may."""
        fresh = []
        for record in records:
            if record.content.failed and record.trust == Trust.REFUTED:
                continue  # a failure that was no failure warns of nothing
            if self.copies.repeats(record):
                continue
            place = (record.scope, record.authority)
            title = (place, *record.content.title.split())
            if first := self.first_with_title.get(title):
                # Only now is it worth hashing all that the two say.
                self.taken.add((place, sameness_of(first)))
                key = (place, sameness_of(record))
                if key in self.taken:
                    continue
                self.taken.add(key)
            self.first_with_title.setdefault(title, record)
            fresh.append(record)
        return fresh

    def newest(
        self, where: Where, most: int = _MOST_LOADED, offered: Where | None = None
    ) -> list[Record]:
        where &= (offered or self.reading.live_and_available) & ~RULES
        records = self.reading.records(where, limit=most)
        if len(records) == most:
            self.count_rest(where, most)
        return self.fresh(records)

    def newest_context(self, where: Where) -> list[Record]:
        """Like `newest`, for records that go to the end of the context."""
        if not self.room:
            return self.newest(where)
        where &= self.reading.live_and_available & ~RULES
        ids = self.reading.newest_ids(where, _MOST_LOADED, APART)
        records = self.room.load(self.reading, ids)
        self.choice.unloaded += len(ids) - len(records)
        if len(ids) == _MOST_LOADED:
            self.count_rest(where, _MOST_LOADED)
        return self.fresh(records)

    def count_rest(self, where: Where, after: int) -> None:
        count = self.reading.count_up_to(where, _MOST_COUNTED)
        self.choice.unloaded += count - after
        self.choice.uncounted |= count == _MOST_COUNTED

    def choose(self, vectors: "Vectors | None") -> Choice:
        request = self.request
        choice = self.choice
        relevant = self.relevant(vectors) if request.relevant is None else request.relevant
        self.add_rules([record.id for record in relevant])
        choice.contract = self.fresh([request.contract] if request.contract else [])
        choice.claims = self.fresh(request.claims)
        if request.nearby:
            self.add_files(request.nearby, relevant)
        others = self.fresh(relevant)
        choice.surplus = others[_MOST_RELEVANT:]
        others = others[:_MOST_RELEVANT]
        others += self.linked([*choice.files, *others][:_LINKS_FOLLOWED_FROM])
        if request.owners and not request.task:
            others += self.newest(among("scope", request.owners) & ~PASSAGES, _MOST_RELEVANT)
        if request.nearby:
            self.add_neighbours(request.nearby)
        others += self.newest(TASKS)
        if not (request.task or request.files):
            others += self.standing()
            if not request.standing_only:
                others += self.rest_of_home()
        for record in others:
            if _is_warning(record):
                choice.failures.append(record)
            elif record.kind == "open-question" and record.standing == Standing.OPEN:
                choice.questions.append(record)
            else:
                choice.context.append(record)
        return choice

    def add_files(self, nearby: "Nearby", relevant: list[Record]) -> None:
        about = self.newest(nearby.anchored, offered=on_offer(self.reading))
        about += self.newest(nearby.governed, offered=on_offer(self.reading))
        self.choice.failures += filter(_is_warning, about)
        self.choice.files = by_worth(
            [r for r in about if not _is_warning(r)], self.request.footing_of
        )
        # What also bears on the task comes first, in case there is not room for all.
        ranks = {record.id: rank for rank, record in enumerate(relevant)}
        self.choice.files.sort(key=lambda record: ranks.get(record.id, len(ranks)))

    def add_neighbours(self, nearby: "Nearby") -> None:
        reached = self.reading.by_id(nearby.hops, ~RULES)
        neighbours = self.fresh(reached[key] for key in nearby.hops if key in reached)
        self.choice.neighbours = neighbours[:_MOST_RELEVANT]
        self.choice.surplus += neighbours[_MOST_RELEVANT:]

    def standing(self) -> list[Record]:
        """The constraints and preferences that hold for any task, in the home scope and above."""
        home = self.request.home
        scopes = [GLOBAL, *self.fleet.chain(home if home in self.fleet.scopes else None)]
        where = WISHES & among("scope", scopes)
        if self.request.standing_only:
            where &= ~TIED_TO_FILES
        else:
            where &= ~PASSAGES
        return by_worth(self.newest_context(where), self.request.footing_of)

    def rest_of_home(self) -> list[Record]:
        at_home = equal("scope", self.request.home)
        records = self.newest(at_home & QUESTIONS)
        others = at_home & ~PASSAGES & ~QUESTIONS & ~WISHES
        newest = self.newest_context(others)
        records += sorted(newest[:MOST_WEIGHED], key=self.request.footing_of)
        records += newest[MOST_WEIGHED:]
        if self.reading.reader.referenced:
            records += self.newest(self.reading.publications)
        return records

    def relevant(self, vectors: "Vectors | None") -> list[Record]:
        reading = self.reading
        task = (self.request.task or "").replace(MASK, " ").strip()
        if not task:
            return []
        where = on_offer(reading)
        from strata.search import asked, fusion, relevance

        ranking = fusion.rank(reading, task, where, vectors)
        hits = relevance.relevant(ranking.hits)
        held = {term for hit in ranking.hits if hit.match for term in hit.match.terms}
        self.choice.gaps = [
            topic
            for topic in words.topics(task)[:_MOST_GAPS_SOUGHT]
            if len(topic) > 1
            and topic not in held
            and not words.is_common(topic)
            and not reading.holds_word(topic, where)
        ]
        records = reading.by_id(hit.id for hit in hits)
        scores = asked.ordered(
            {hit.id: hit.score for hit in hits},
            {hit.id: records[hit.id] for hit in hits[:MOST_WEIGHED]},
            task,
            self.request.footing_of,
            by_meaning=ranking.by_meaning,
        )
        return [records[key] for key in scores]

    def add_rules(self, relevant: list[str]) -> None:
        def in_question(record: Record) -> bool:
            content = record.content
            return record.id in relevant or any(
                globs.matches(content.paths, file) or any(a.file == file for a in content.anchors)
                for file in self.request.files
            )

        rules = self.fresh(self.reading.records(RULES & self.reading.live_and_available))
        rules.sort(key=lambda record: (self.fleet.breadth(record.scope), not in_question(record)))
        self.choice.yielding = yielding(self.fleet, rules)
        self.choice.directives = [rule for rule in rules if rule.authority == Authority.DIRECTIVE]
        self.choice.proposals = [rule for rule in rules if rule.authority == Authority.PENDING]

    def linked(self, records: list[Record]) -> list[Record]:
        """One hop to whatever bears on these records."""
        if not records:
            return []
        inward = [name for name, relation in RELATIONS.items() if relation.cause == "source"]
        targets = [
            link.target
            for record in records
            for link in record.links
            if RELATIONS[link.rel].cause == "target"
        ]
        where = among("id", targets) | labelled(inward, (record.id for record in records))
        where &= self.reading.live_and_available
        return self.fresh(self.reading.records(where, limit=_MOST_RELEVANT))
