"""Searching, and embedding what search has not yet seen."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict

from strata.briefs import lines
from strata.briefs.views import View
from strata.model import words
from strata.model.errors import StrataError, plural
from strata.model.input import about
from strata.ops.context import Context
from strata.ops.filters import Filters, narrowed
from strata.ops.registry import Request, operation
from strata.search import closeness, fusion
from strata.search.keyword import CANDIDATES
from strata.store.reading import LIVE, REDACTED, containing


class Search(Filters, kw_only=True):
    query: Annotated[
        str, about("Words, a question or an identifier", positional=True, metavar="TEXT")
    ]
    limit: Annotated[int, Meta(ge=1, le=1000), about("The most hits", "-n", "--limit")] = 10
    keyword: Annotated[bool, about("By keyword alone, without the model")] = False


class Hit(View, kw_only=True):
    score: float


class Hits(Struct):
    hits: list[Hit]
    mode: str  # hybrid or keyword
    close: bool
    scope: str | None

    def render(self) -> str:
        found = [lines.line(hit, self.scope) for hit in self.hits]
        if not self.close:
            found.insert(0, "Nothing is close. The nearest:" if found else "Nothing is close.")
        return "\n".join(found)


@operation(read_only=True, example='search "how are sessions renewed"')
def search(context: Context, request: Search) -> Hits:
    """Find records by keyword and by meaning.

    Only live records are searched unless `standing` says otherwise.
    """
    reading, where = narrowed(context, request, "live")
    where &= ~REDACTED
    query = words.query(request.query)
    vectors = None
    if words.terms(query):
        model = None if request.keyword else context.vectors(download=True)
        if isinstance(model, str):
            context.notices.append(f"Searched by keyword only: {model}.")
        else:
            vectors = model
        ranking = fusion.rank(reading, query, where, vectors, max(CANDIDATES, request.limit))
        if ranking.waiting:
            context.notices.append(
                f"{plural(ranking.waiting, 'record')} not yet embedded could be found by keyword "
                "only. Run `strata index`."
            )
        found = [hit for hit in ranking.hits if closeness.worth_listing(hit)][: request.limit]
        records = reading.by_id(hit.id for hit in found)
        scored = [(records[hit.id], round(hit.score, 4)) for hit in found if hit.id in records]
        close = any(map(closeness.is_close, found))
        if not (close or request.standing):
            ended = narrowed(context, request, "all")[1] & ~LIVE
            if any(map(closeness.is_close, fusion.rank(reading, query, ended, None).hits)):
                context.notices.append("Records that have ended match. Add `--standing all`.")
    else:  # such as `::`, or an emoji
        literal = reading.records(where & containing(query), limit=request.limit) if query else []
        scored, close = [(record, 1.0) for record in literal], bool(literal)
    hits = [Hit(**asdict(context.viewer.view(record)), score=score) for record, score in scored]
    return Hits(hits, "hybrid" if vectors else "keyword", close, context.home)


class Indexed(Struct):
    embedded: int
    records: int

    def render(self) -> str:
        return f"Embedded {plural(self.embedded, 'record')}. None of {self.records:,} is waiting."


@operation()
def index(context: Context, request: Request) -> Indexed:
    """Embed every record that is waiting, downloading the model if need be."""
    if isinstance(vectors := context.vectors(download=True, insist=True), str):
        raise StrataError("no_model", f"Nothing was embedded: {vectors}. Keyword search works.")
    waiting = vectors.waiting()
    with context.caller.progress("Embedding", len(waiting)) as advance:
        vectors.embed(waiting, advance)
    vectors.waiting()  # notes that none is, which spares the next search the check
    return Indexed(len(waiting), context.unfiltered().size)
