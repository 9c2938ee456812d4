"""Listing records, events and kinds."""

from typing import Annotated

from msgspec import Struct

from strata.briefs import lines
from strata.briefs.views import View, clipped
from strata.model.errors import plural
from strata.model.input import Count, about
from strata.model.kinds import KINDS, Kind, kind_named
from strata.model.links import RELATIONS, Relation
from strata.model.records import AUTHORITIES, GLOBAL, TASK
from strata.ops.context import Context
from strata.ops.detail import Entry
from strata.ops.filters import Filters, narrowed
from strata.ops.registry import Request, operation
from strata.store.reading import ALL, LIVE, WAITING, equal

# An agent's context is too dear for a whole ledger.
_MOST_FOR_AGENTS = 100


class Catalog(Filters, kw_only=True):
    session: Annotated[str | None, about("Only what this session filed")] = None
    pending: Annotated[bool, about("Only what waits for approval or is disputed")] = False
    limit: Annotated[Count | None, about("The most to list", "-n", "--limit")] = None


class Catalogued(Struct):
    records: list[View]
    total: int
    scope: str | None

    def render(self) -> str:
        found = [
            f"{view.id[:12]} {lines.word(view.name)} ({', '.join(lines.labels(view, self.scope))})"
            f": {lines.quoted(clipped(view.title, 120))}"
            for view in self.records
        ]
        if more := self.total - len(found):
            found.append(f"{plural(more, 'older record')} not listed. Filter, or raise `limit`.")
        return "\n".join(found) or "No records."


@operation(read_only=True, example="catalog --kind decision --standing live")
def catalog(context: Context, request: Catalog) -> Catalogued:
    """List records, newest first, a line each.

    Ended records are listed with their standing. Declined ones are listed only on request.
    """
    if request.pending and not request.authority:  # a dispute may show as declined
        request.authority = list(AUTHORITIES)
    reading, where = narrowed(context, request, "all")
    if request.session:
        where &= equal("session", request.session)
    if request.pending:
        where &= (LIVE & equal("authority", "pending")) | WAITING
    limit = request.limit or (-1 if context.caller.client is None else _MOST_FOR_AGENTS)
    views = [context.viewer.view(record) for record in reading.records(where, limit=limit)]
    return Catalogued(views, reading.count(where), context.home)


class Log(Request, kw_only=True):
    id: Annotated[str | None, about("Only this record's or scope's", positional=True)] = None
    limit: Annotated[Count, about("The most to list", "-n", "--limit")] = 50


class Logged(Struct):
    events: list[Entry]
    more: bool

    def render(self) -> str:
        found = [entry.render() for entry in self.events]
        found += ["There are older events. Raise `limit` to see them."] * self.more
        return "\n".join(found) or "No events."


@operation(read_only=True, example="log -n 10")
def log(context: Context, request: Log) -> Logged:
    """List events, newest first."""
    reading, where = context.reading(), ALL
    if request.id and request.id in (*context.fleet.scopes, GLOBAL, TASK):
        where = equal("scope", context.readable_scope(request.id, reading))
    elif request.id:
        where = equal("id", reading.find(request.id).id)
    found = [Entry.of(held.event) for held in reading.events(where, request.limit + 1)]
    return Logged(found[: request.limit], len(found) > request.limit)


class Types(Request, kw_only=True):
    kind: Annotated[str | None, about("Only this kind", positional=True)] = None


class Kinds(Struct):
    kinds: list[Kind]
    relations: list[Relation]

    def render(self) -> str:
        found = []
        for kind in self.kinds:
            found.append(f"{kind.name}: {kind.purpose}. Starts {kind.starts}. {kind.rule or ''}")
            found.append(f"  Sections: {', '.join(kind.sections)}")
        found.append(f"\nLinks: {', '.join(relation.name for relation in self.relations)}")
        return "\n".join(line.rstrip() for line in found)


@operation(read_only=True, example="types decision")
def types(context: Context, request: Types) -> Kinds:
    """List the kinds of record, with their sections and rules."""
    kinds = [kind_named(request.kind)] if request.kind else list(KINDS.values())
    return Kinds(kinds, list(RELATIONS.values()))
