"""`strata catalog`: list records."""

from typing import Annotated

from msgspec import Struct

from strata.core import paging
from strata.core.context import Context
from strata.core.filters import Filters, narrowed
from strata.core.registry import Topic, operation
from strata.model.errors import plural
from strata.model.events import short
from strata.model.input import Count, about
from strata.model.records import AUTHORITIES
from strata.model.values import Authority
from strata.store.index.where import LIVE, PUBLISHED, WAITING, equal
from strata.views import lines
from strata.views.record import View, clipped

# An agent's context is too dear for a whole ledger.
_MOST_FOR_AGENTS = 100


class Catalog(Filters, kw_only=True):
    pending: Annotated[bool, about("Only what waits for approval or is disputed", mcp=False)] = (
        False
    )
    published: Annotated[bool, about("Only what is published", mcp=False)] = False
    limit: Annotated[Count | None, about("The most to list", "-n", "--limit")] = None
    after: paging.After = None


class Catalogued(Struct):
    records: list[View]
    total: int  # from this page on
    scope: str | None
    next: str | None

    def render(self) -> str:
        rows = [
            f"{short(view.id)} {lines.word(view.name)} "
            f"({', '.join(lines.labels(view, self.scope))}): "
            f"{lines.quoted(clipped(view.title, 120))}"
            for view in self.records
        ]
        if more := self.total - len(rows):
            rows.append(f"{plural(more, 'older record')} not listed. Filter, or raise `limit`.")
        return "\n".join(rows) or "No records."


@operation(
    topic=Topic.READ,
    order=40,
    read_only=True,
    mcp=True,
    default_tool=40,
    http=True,
    example="catalog --kind decision --standing live",
)
def catalog(context: Context, request: Catalog) -> Catalogued:
    """List records, newest first, a line each.

    Ended records are listed with their standing. Declined ones are listed only on request.
    """
    context.rewind(request.as_of)
    if request.pending and not request.authority:  # a dispute may show as declined
        request.authority = list(AUTHORITIES)
    reading, where = narrowed(context, request, "all")
    if request.pending:
        where &= (LIVE & equal("authority", Authority.PENDING)) | WAITING
    if request.published:
        where &= PUBLISHED
    limit = request.limit or (-1 if context.caller.in_shell else _MOST_FOR_AGENTS)
    if request.after:
        where &= paging.records_beyond(request.after)
    records, total = reading.records(where, limit=limit), reading.count(where)
    last = paging.record_cursor(records[-1]) if 0 < len(records) < total else None
    return Catalogued(list(map(context.viewer.view, records)), total, context.home, last)
