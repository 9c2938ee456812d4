"""`strata search`: find records by keyword and by meaning, and excerpts by keyword."""

import re
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from strata.briefs.deliver import note_reading
from strata.briefs.excerpts import finder_for, note_if_behind, uncited
from strata.core import paging
from strata.core.context import Context
from strata.core.filters import Filters, narrowed
from strata.core.registry import Topic, operation
from strata.llm import embedding
from strata.model import words
from strata.model.errors import StrataError, UsageError, plural
from strata.model.input import about
from strata.model.records import Record
from strata.search import asked, fusion, ranker, relevance
from strata.search.focus import Focus
from strata.search.footing import MOST_WEIGHED
from strata.search.keyword import CANDIDATES
from strata.search.placed_hits import Cursor, Ranked
from strata.search.task import Task
from strata.sources.excerpts import SESSION, Excerpt
from strata.store.index.query import Records
from strata.store.index.where import (
    LIVE,
    NEWEST,
    REDACTED,
    Where,
    among,
    containing,
    equal,
    starting_with,
)
from strata.views import excerpt_lines, lines
from strata.views.record import View

_RECORD_FILTERS = set(Filters.__struct_fields__) - {"files", "role"}
_DEEPER = 10  # how many times as far each further look goes
# Fewer digits would be ordinary numbers and words, such as 2024 and `faced`.
_ID = re.compile(r"[0-9a-f]{7,64}")
_NAME = re.compile(r"[a-z-]+\.[\w-]+")


class Search(Filters, kw_only=True):
    query: Annotated[
        str | None, about("Words, a question or an identifier", positional=True, metavar="TEXT")
    ] = None
    files: Annotated[list[str], about("Put first what is about these files", "--file")] = []
    limit: Annotated[int, Meta(ge=1, le=1000), about("The most hits", "-n", "--limit")] = 10
    keyword: Annotated[bool, about("By keyword alone, without the model", mcp=False)] = False
    after: paging.After = None


class Hit(View, kw_only=True):
    score: float


class Hits(Struct):
    hits: list[Hit]
    excerpts: list[Excerpt]
    mode: str  # hybrid or keyword
    close: bool
    scope: str | None
    total: int | None  # on all pages; None if there are many, and they were not counted
    cursor: str  # gives this page again, with its hits in the same places
    previous: str | None
    next: str | None

    def render(self) -> str:
        rows = [lines.line(hit, self.scope) for hit in self.hits]
        if rows and not self.close:
            rows.insert(0, "Nothing is close. The nearest:")
        if said := [excerpt for excerpt in self.excerpts if excerpt.source == SESSION]:
            rows += ["From earlier sessions:", *map(excerpt_lines.line, said)]
        if written := [excerpt for excerpt in self.excerpts if excerpt.source != SESSION]:
            rows += ["From the project's documents and history:", *map(excerpt_lines.line, written)]
        return "\n".join(rows) or "Nothing is close."


@operation(
    topic=Topic.READ,
    order=20,
    read_only=True,
    mcp=True,
    default_tool=20,
    http=True,
    example='search "how are sessions renewed"',
)
def search(context: Context, request: Search) -> Hits:
    """Find records, and passages of the project's documents and history.

    Only live records are searched unless `standing` says otherwise.
    """
    if request.query is None and not request.files:
        raise UsageError("Give the TEXT to search for, or a file with --file.")
    context.rewind(request.as_of)
    reading, where = narrowed(context, request, "live", by_file=False)
    where &= ~REDACTED
    files = context.files(request.files)
    given = Cursor.parse(request.after) if request.after else None
    start = given.start if given else 0
    end = start + request.limit
    named = _named(context, reading, request)
    question = repr((reading.reader, replace(request, after=None, limit=1)))
    warm = context.caller.warm
    ranked = warm.searches.get(question, given) if warm and given else None
    if ranked is None or len(ranked.scores) < end:
        anew = _ranked(context, reading, where, request, files, named, given)
        if given and not ranked:
            _require_same_start(anew, given)
        ranked = ranked.followed_by(anew) if ranked else anew
    placed = ranked.first(max(end, given.placed if given else 0))
    cursor = Cursor.of(start, placed.scores)
    if warm:
        warm.searches.keep(question, cursor, placed)
    context.notices += placed.notices

    page = list(placed.scores)[start:end]
    records = reading.by_id(page, where | among("id", named))
    hits = [
        Hit(
            **asdict(context.viewer.view(records[key], placed.hops.get(key), request.query)),
            score=placed.scores[key],
        )
        for key in page
        if key in records
    ]
    excerpts = [] if start else _excerpts(context, reading, request, files, list(records.values()))
    result = Hits(
        hits=hits,
        excerpts=excerpts,
        mode=placed.mode,
        close=placed.close,
        scope=context.home,
        total=placed.total,
        cursor=cursor.at(start),
        previous=cursor.at(max(0, start - request.limit)) if start else None,
        next=cursor.at(end) if placed.total is None or placed.total > end else None,
    )
    note_reading(context, "search", result.render(), records.values(), excerpts)
    return result


def _require_same_start(ranked: Ranked, given: Cursor) -> None:
    if Cursor.of(given.start, ranked.first(given.placed).scores) != given:
        raise StrataError(
            "conflict",
            "The ranking has changed since the earlier page, so this one would miss some hits. "
            "Search again from the start.",
        )


def _named(context: Context, reading: Records, request: Search) -> list[str]:
    """The records whose id or name is the query. An id finds one that has ended, too."""
    wanted = (request.query or "").strip().strip("[]").lower()
    if _ID.fullmatch(wanted):
        where = narrowed(context, request, "all", by_file=False)[1]
        where &= starting_with([wanted])
    elif _NAME.fullmatch(wanted):
        where = narrowed(context, request, "live", by_file=False)[1] & equal("name", wanted)
    else:
        return []
    return [key for (key,) in reading.values("id", where & ~REDACTED, NEWEST)]


def _ranked(
    context: Context,
    reading: Records,
    where: Where,
    request: Search,
    files: list[str],
    named: list[str],
    given: Cursor | None,
) -> Ranked:
    """Rank at least as far as the page's end. The order does not depend on how far that is."""
    wanted = max(given.placed, given.start + request.limit) if given else request.limit
    matched = _scored(context, reading, where, request, wanted, named)
    scores = asked.ordered(
        matched.scores,
        reading.by_id(list(matched.scores)[:MOST_WEIGHED]),
        request.query or "",
        context.viewer.footing,
        by_meaning=matched.mode == "hybrid",
        shown=None if files else wanted,  # files bring up hits from further down
    )
    leading = list(named)
    hops = {}
    if files:
        nearby = context.nearby(reading, files)
        hops = nearby.hops
        owned = among("scope", context.owners(files))
        if request.query:  # then a scope offers only what matches it
            owned &= among("id", scores)
        ranks = {key: rank for rank, key in enumerate({**scores, **hops})}
        for tier in (nearby.anchored, nearby.governed, owned, among("id", hops)):
            ids = [row[0] for row in reading.values("id", where & tier, NEWEST)]
            leading += sorted(ids, key=lambda key: ranks.get(key, len(ranks)))
    scores |= dict.fromkeys(named, 1.0)
    ordered = {key: scores.get(key, 0.0) for key in (*leading, *scores)}
    return Ranked(
        scores=ordered,
        total=None if matched.total is None else len(ordered),
        mode=matched.mode,
        close=matched.close or bool(leading),
        notices=matched.notices,
        hops=hops,
    )


def _excerpts(
    context: Context, reading: Records, request: Search, files: list[str], hits: list[Record]
) -> list[Excerpt]:
    """None if the request has a filter, since those describe records."""
    if any(getattr(request, name) for name in _RECORD_FILTERS):
        return []
    focus = Focus(task=Task(request.query or ""), files=files, exhaustive=True)
    finder = finder_for(context, reading)
    leading = ranker.leading(finder.candidates(focus), ranker.IN_A_SEARCH)
    note_if_behind(context)
    return finder.best(uncited(leading, hits), request.limit, focus)


def _scored(
    context: Context, reading: Records, where: Where, request: Search, wanted: int, named: list[str]
) -> Ranked:
    """Score the query's matches: all of them, or else more than are `wanted`."""
    query = words.query(request.query or "")
    if named and "." not in query:  # an id, whose letters and digits would match only by chance
        return Ranked(scores={}, total=0, mode="keyword", close=True)
    if not words.terms(query):  # such as `::`, or an emoji
        rows = reading.values("id", where & containing(query), NEWEST) if query else []
        scores = {key: 1.0 for (key,) in rows}
        return Ranked(scores=scores, total=len(scores), mode="keyword", close=bool(scores))
    notices = []
    model = None if request.keyword else embedding.vectors(context, download=True)
    if isinstance(model, str):
        notices.append(f"Searched by keyword only: {model}.")
        model = None
    if model:
        model.expect(query)
    depth = CANDIDATES
    ranking = fusion.rank(reading, query, where, model, depth, embed=not request.after)
    if ranking.waiting:
        notices.append(
            f"{plural(ranking.waiting, 'record')} not yet embedded could be found by keyword "
            "only. Run `strata index`."
        )
    listed = [hit for hit in ranking.hits if relevance.worth_listing(hit)]
    close = any(map(relevance.is_close, listed[: request.limit]))
    if not (close or named or request.standing):
        ended = narrowed(context, request, "all", by_file=False)[1] & ~LIVE
        if any(map(relevance.is_close, fusion.rank(reading, query, ended, None).hits)):
            notices.append("Records that have ended match. Add `--standing all`.")
    mode = "hybrid" if ranking.by_meaning else "keyword"
    scores = {hit.id: round(hit.score, 4) for hit in listed}
    # Scores are scaled to their list, so a deeper look would reorder all. Its hits only follow.
    while _may_go_on(ranking, depth) and len(scores) <= wanted:
        depth *= _DEEPER
        ranking = fusion.rank(reading, query, where, model, depth, embed=False)
        lowest = min(scores.values(), default=1.0)
        for hit in filter(relevance.worth_listing, ranking.hits):
            scores.setdefault(hit.id, round(hit.score * lowest, 4))
    total = None if _may_go_on(ranking, depth) else len(scores)
    return Ranked(scores=scores, total=total, mode=mode, close=close, notices=notices)


def _may_go_on(ranking: fusion.Ranking, depth: int) -> bool:
    """Whether a list was cut off at `depth` while its hits were still worth listing."""
    return sum(bool(hit.match) or relevance.worth_listing(hit) for hit in ranking.hits) >= depth
