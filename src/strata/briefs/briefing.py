"""The steps of every brief: who is asking, what to choose, its text, and its delivery."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from strata.briefs import review
from strata.briefs.compiler import Compiled, compile_brief
from strata.briefs.deliver import deliver
from strata.briefs.select import BriefRequest, Choice, choose, corrections
from strata.briefs.track_record import Track
from strata.core.context import Context
from strata.local import deliveries
from strata.model import limits, words
from strata.model.errors import StrataError, plural
from strata.model.events import short
from strata.model.records import GLOBAL, TASK, UNSIGNED, Record
from strata.model.values import Authority
from strata.search import ranker
from strata.search.focus import Focus
from strata.search.task import Task
from strata.sources.excerpts import Excerpt
from strata.store.index.query import Records
from strata.store.index.where import LIVE, RULES, TASKS, equal
from strata.system import secrets
from strata.views import lines
from strata.views.record import View

if TYPE_CHECKING:
    from strata.briefs.excerpts import IngestedPassages
    from strata.search.excerpt_finder import ExcerptFinder

_MOST_EXCERPTS = 6


class Briefing:
    def __init__(
        self,
        context: Context,
        task: str | None = None,
        files: Sequence[str] = (),
        role: str | None = None,
        scope: str | None = None,
    ) -> None:
        """With `scope`, the brief is what an agent of that scope would get."""
        self.context = context
        self.files = context.files(files)
        own = context.reading(role, self.files)
        home = context.readable_scope(scope, own) if scope else context.home
        if home is None:
            raise context.needs_scope()
        self.home = home
        bound = context.binding.scope if home in (GLOBAL, TASK) or not scope else home
        self.reading = context.reading_in(bound, own.reader.role, self.files)
        if home == GLOBAL:
            self.reading = context.reading_of((GLOBAL,), own.reader.role)
        elif not context.binding.is_operator:  # another scope's view holds no more than one's own
            allowed = (*(own.reader.scopes or ()), *own.reader.referenced)
            referenced = tuple(n for n in self.reading.reader.referenced if n in allowed)
            self.reading = Records(
                context.store, replace(self.reading.reader, referenced=referenced)
            )
        # Briefs are kept, so a secret in the task must not reach one.
        self.task = secrets.mask(words.query(task or "")) or None
        self._track = Track(self.reading, context.today)
        # The records that a forked session has from its parent.
        self.inherited: set[str] = set()
        self._hops: dict[str, tuple[str, str, str]] = {}

    @cached_property
    def told(self) -> set[str]:
        """The records that this session was given, and was not warned of."""
        return deliveries.told_to(self.context.checkout, self.context.binding.session)

    def corrections(self) -> list[Record]:
        """What the session was told and should drop, whether or not it has heard so yet."""
        told = self.told | self.inherited
        # It may have been told under another role, or about another scope's files.
        return corrections(
            self.context.reading_already_known(), told, self.reading.reader.referenced
        )

    def missing_rules(self) -> Iterator[str]:
        """A directive is never dropped without a word, even when git is what dropped it."""
        reading = self.reading
        if count := reading.rules_elsewhere():
            lacked = plural(count, "directive")
            yield f"This checkout lacks {lacked} of the default branch. Merge it."
        binding = RULES & LIVE & equal("authority", Authority.DIRECTIVE) & ~TASKS
        reverted = reading.records(RULES & LIVE & ~TASKS & reading.reverted)
        count = sum(record.awaiting == "restore" for record in reverted)
        count += reading.count(binding & reading.abandoned)
        if count:
            yield (
                f"{plural(count, 'directive')} stopped binding when a commit was reverted or a "
                "branch was deleted unmerged. See `strata sync --dry-run`."
            )
        guarding = self.context.guarding()
        if stranded := guarding.tally("scope", guarding.stranded & guarding.live_and_available):
            yield (
                f"The fleet has no scope {' or '.join(map(lines.word, stranded))}. Directives "
                "filed there bind every agent, until an operator replaces or retires them."
                + ("" if self.context.granted is None else " Your token does not read them.")
            )
        if self.context.store.config.require_signed_operators:
            yield from self._unsigned_acts()

    def _unsigned_acts(self) -> Iterator[str]:
        """A record of context says on its own line that it is unsigned, so those are left out."""
        events = (held.event for held in self.reading.void_events(UNSIGNED))
        acts = [e for e in events if e.type != "record" or e.terms.authority == Authority.DIRECTIVE]
        changed = {act.record for act in acts if act.type != "record"}
        records = [
            short(record.id)
            for record in self.reading.by_id(
                (a.record for a in acts), self.reading.available
            ).values()
            if record.id in changed or (record.live and record.awaiting == "signature")
        ]
        if records:
            yield (
                "Operators must sign here, so their unsigned acts on "
                f"{plural(len(records), 'record')} have no effect. See `strata show {records[0]}`."
            )

    @cached_property
    def finder(self) -> "ExcerptFinder":
        from strata.briefs.excerpts import finder_for

        return finder_for(self.context, self.reading, self.ingested)

    @cached_property
    def ingested(self) -> "IngestedPassages":
        from strata.briefs.excerpts import IngestedPassages

        return IngestedPassages(self.reading)

    def choose(
        self,
        budget: int | None,
        contract: str | None = None,
        round_: int | None = None,
        lenses: Sequence[str] = (),
    ) -> Choice:
        """Choose for a brief that was asked for. A contract or a round makes it a review."""
        context = self.context
        named = self.reading.find(contract) if contract else None
        if named and named.kind != "contract":
            raise StrataError(
                "bad_input", f"{named.name} is no contract. See `strata contract status`."
            )
        if named and not self.task:
            self.task = named.content.title[: limits.QUERY_CHARS]
        request = replace(self._request(), budget=self._or_configured(budget))
        if named or round_:
            claims = review.claims(self.reading, context.binding, named)
            request = replace(request, contract=named, claims=claims)
        vectors = None
        if self.task and context.caller.resident:
            from strata.llm import embedding

            vectors = embedding.vectors(context, download=False)
        choice = choose(
            self.reading, context.fleet, request, None if isinstance(vectors, str) else vectors
        )
        choice.corrections = [] if context.rewound else self.corrections()
        choice.round = round_ or 1
        choice.lenses = [secrets.mask(name) for name in lenses if name.strip()]
        if self.task or self.files:
            choice.excerpts = self._excerpts(choice)
        return choice

    def choose_unasked(self, relevant: list[Record], budget: int | None = None) -> Choice:
        """Choose for a hook, which has already found the records that bear on the task."""
        request = replace(self._request(), relevant=relevant, standing_only=True, budget=budget)
        return choose(self.reading, self.context.fleet, request, None)

    def _or_configured(self, budget: int | None) -> int:
        return budget or self.context.store.config.brief_budget

    def _request(self) -> BriefRequest:
        nearby = self.context.nearby(self.reading, self.files) if self.files else None
        self._hops = nearby.hops if nearby else {}
        return BriefRequest(
            home=self.home,
            task=self.task,
            files=self.files,
            nearby=nearby,
            owners=self.context.owners(self.files),
            footing_of=self.context.viewer.footing,
        )

    def _excerpts(self, choice: Choice) -> list[Excerpt]:
        from strata.briefs.excerpts import uncited

        files = self.files
        focus = Focus(task=Task(self.task or ""), files=files, read={file: [] for file in files})
        leading = ranker.leading(self.finder.candidates(focus), ranker.IN_A_BRIEF)
        return self.finder.best(uncited(leading, choice.records()), _MOST_EXCERPTS, focus)

    def compile(
        self, choice: Choice, budget: int | None, *, system: bool, command: str
    ) -> Compiled:
        """`command` tells the reader how to see what was cut."""
        return compile_brief(
            choice,
            self._view,
            home=self.home,
            budget=self._or_configured(budget),
            system=system,
            command=command,
        )

    def _view(self, record: Record) -> View:
        view = self.context.viewer.view(record, self._hops.get(record.id), self.task)
        view.track = self._track.note(record)
        return view

    def deliver(self, compiled: Compiled, via: str) -> str | None:
        return deliver(self.context, compiled, via, self.reading.reader.role, self.task, self.files)
