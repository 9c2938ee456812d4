"""Excerpts for an operation: which ones its caller is given, and citing one."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from strata.core.context import Context
from strata.local import activity
from strata.local.activity import Activity
from strata.model.anchors import Address
from strata.model.errors import StrataError
from strata.model.events import short
from strata.model.records import Record
from strata.model.values import Authority, Base, Origin, Role
from strata.search.excerpt_finder import ExcerptFinder, Item, id_of
from strata.search.gist import gist
from strata.search.ranker import Candidate
from strata.search.task import Task
from strata.sources.documents.query import Passage
from strata.sources.excerpts import MEMORY_NOTE, SESSION, Excerpt, citation
from strata.store.index.query import Records
from strata.store.index.where import REDACTED, Where, equal, labelled
from strata.system import git

if TYPE_CHECKING:
    from strata.model.drafts import Draft
    from strata.sources.sessions.discussions import Recollection

_QUOTED_CHARS = 1200
_NO_END = "9999"
# The starts of a session that has the context of an earlier one.
_CARRY_ON = ("fork", "resume")


class IngestedPassages:
    """Which passages are records already, whether or not those still hold."""

    def __init__(self, reading: Records) -> None:
        self._reading = reading
        self._by_file: dict[str, list[Record]] = {}

    @cached_property
    def _ours(self) -> Where:
        ingested = equal("origin", Origin.INGEST) & ~equal("base", Base.PINNED)
        return ingested & ~equal("authority", Authority.DECLINED) & self._reading.available

    @cached_property
    def exist(self) -> bool:
        return self._reading.count_up_to(equal("origin", Origin.INGEST), 1) > 0

    @cached_property
    def _any_redacted(self) -> bool:
        return self._reading.count_up_to(self._ours & REDACTED, 1) > 0

    def has(self, passage: Passage) -> bool:
        if self._records_of(passage):
            return True
        # A redacted record no longer says which passage it was, so any new one may be it.
        return bool(self._in_file(passage.file)) and self._any_redacted

    def live_records(self, passages: Iterable[Passage]) -> list[Record]:
        records = {}
        for passage in passages:
            live = [record for record in self._records_of(passage) if record.live]
            # A long section is several passages under one title.
            same = [record for record in live if record.content.passage == passage.text]
            for record in (same or live)[:1]:
                records[record.id] = record
        return list(records.values())

    def _records_of(self, passage: Passage) -> list[Record]:
        return [
            record
            for record in self._in_file(passage.file)
            if record.content.title == passage.title or record.content.passage == passage.text
        ]

    def _in_file(self, file: str) -> list[Record]:
        if self.exist and file not in self._by_file:
            self._by_file[file] = self._reading.records(labelled(["file"], [file]) & self._ours)
        return self._by_file.get(file, [])


class _OwnTurns:
    """What the caller has in its context already, because it was there."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def _starts(self, session: str | None) -> list[Activity]:
        """Those at which a session's context was new. A subagent's start does not count."""
        entries = activity.of_session(self._context.checkout, session)
        return [entry for entry in entries if entry.kind == "forgot" and "/" not in entry.reader]

    @cached_property
    def _spans(self) -> dict[str | None, tuple[str, str]]:
        """For each session whose turns it has, the times between which they were said."""
        session = self._context.identity.session
        starts = self._starts(session)
        spans = {session: (starts[-1].at if starts else "", _NO_END)}
        kept = self._context.sources.sessions
        if kept and session and all(start.text in _CARRY_ON for start in starts):
            for parent, end in kept.inherited(session).items():
                before = (start.at for start in self._starts(parent) if start.at <= end)
                spans.setdefault(parent, (max(before, default=""), end))
        return spans

    def has(self, said: Recollection) -> bool:
        if said.kind == MEMORY_NOTE:  # a harness loads the index of its own notes
            return said.harness == self._context.identity.harness and said.title == "MEMORY"
        first, last = self._spans.get(said.session, (_NO_END, ""))
        return first <= said.at <= last


def finder_for(
    context: Context, reading: Records, ingested: IngestedPassages | None = None
) -> ExcerptFinder:
    repository = context.checkout.repository
    if repository and reading.reader.role == Role.VERIFIER:
        # The work's own commit messages would tell a verifier what to conclude.
        merged = repository.default_refs(context.store.config.default_branch)
        context.sources.withhold_unmerged(list(merged.values()))
    is_ingested = (ingested or IngestedPassages(reading)).has
    return ExcerptFinder(context.sources, is_ingested, _OwnTurns(context).has)


def uncited(candidates: list[Candidate[Item]], records: Iterable[Record]) -> list[Candidate[Item]]:
    """Less those that someone has made into one of these records."""
    cited = {source for record in records for source in record.content.sources}
    return [candidate for candidate in candidates if citation(id_of(candidate.item)) not in cited]


def note_if_behind(context: Context) -> None:
    if context.sources.is_behind and (refused := git.refusal(context.checkout.root)):
        context.notices.append(f"Documents and history were not read. {refused.message}")
    elif context.sources.is_behind:
        context.notices.append(
            "The project's documents and history are still being read, so some may be missing. "
            "To wait for them, run `strata index`."
        )
    elif context.sources.has_nowhere_to_write:
        context.notices.append(
            "The project's documents and history were not read, since there is nowhere to keep "
            "their index. Make .git or .strata writable."
        )


def excerpt_named(context: Context, reading: Records, name: str) -> Excerpt | None:
    """The excerpt whose id starts with these digits, if there is one."""
    excerpts = finder_for(context, reading).find(name)
    if len(excerpts) > 1:
        listed = ", ".join(short(excerpt.id) for excerpt in excerpts)
        raise StrataError("ambiguous", f"{name!r} fits {len(excerpts)} excerpts. Use one: {listed}")
    return excerpts[0] if excerpts else None


def required_excerpt(context: Context, name: str) -> Excerpt:
    """The excerpt that the caller has named. Raises `not_found` if they are given none such."""
    excerpt = excerpt_named(context, context.reading(), name)
    if excerpt is None:
        raise StrataError(
            "not_found",
            f"There is no excerpt {name[:100]!r}. `strata why` and `strata search` give their ids.",
        )
    return excerpt


def words_for(title: str, excerpt: Excerpt) -> str:
    """What a record of this title quotes of an excerpt."""
    wanted = dict.fromkeys(Task(title).topics, 1.0)
    return gist(excerpt.text, wanted, _QUOTED_CHARS) or excerpt.text or excerpt.title


def citing(context: Context, draft: Draft, name: str) -> Draft:
    """The draft, resting on an excerpt: it cites it, and has its words unless it gives a reason."""
    excerpt = required_excerpt(context, name)
    words = words_for(draft.title, excerpt)
    if excerpt.source == SESSION:
        # Even a private record can reach an export, an embedder or another project.
        words = f"Said in a session with {excerpt.harness} on {excerpt.at[:10]}."
    draft = replace(draft, why=draft.why or words, sources=[*draft.sources, citation(excerpt.id)])
    if excerpt.commit:
        return replace(draft, commits=[*draft.commits, excerpt.commit])
    if not excerpt.file:
        return draft
    passage = Address(str(context.checkout.root / excerpt.file), lines=excerpt.lines)
    return replace(draft, anchors=[*draft.anchors, passage])
