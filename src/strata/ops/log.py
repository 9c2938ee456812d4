"""`strata log`: list events."""

from typing import Annotated

from msgspec import Struct

from strata.core import paging
from strata.core.context import Context
from strata.core.detail import LogEntry
from strata.core.filters import chosen, listable_scope
from strata.core.registry import Request, Topic, operation
from strata.model.event_types import EVENT_TYPES
from strata.model.input import Count, about
from strata.model.records import GLOBAL, TASK
from strata.store.index.listings import events_of_type
from strata.store.index.where import ALL, equal


class Log(Request, kw_only=True):
    id: Annotated[str | None, about("Only this record's or scope's", positional=True)] = None
    scope: Annotated[str | None, about("Only this scope's", mcp=False)] = None
    type: Annotated[list[str], about("Only these types of event", mcp=False)] = []
    limit: Annotated[Count, about("The most to list", "-n", "--limit")] = 50
    after: paging.After = None


class Logged(Struct):
    events: list[LogEntry]
    more: bool
    next: str | None

    def render(self) -> str:
        rows = [entry.render() for entry in self.events]
        if self.more:
            rows.append("There are older events. Raise `limit` to see them.")
        return "\n".join(rows) or "No events."


@operation(topic=Topic.READ, order=80, read_only=True, mcp=True, http=True, example="log -n 10")
def log(context: Context, request: Log) -> Logged:
    """List events, newest first."""
    reading = context.reading()
    where = ALL
    if request.id and request.id in (*context.fleet.scopes, GLOBAL, TASK):
        where = equal("scope", listable_scope(context, request.id, reading))
    elif request.id:
        where = equal("id", reading.find(request.id).id)
    if request.scope:
        where &= equal("scope", listable_scope(context, request.scope, reading))
    if request.type:
        where &= events_of_type(chosen(request.type, tuple(EVENT_TYPES), "a type of event"))
    if request.after:
        where &= paging.events_beyond(request.after)
    events = reading.events(where, request.limit + 1, with_void=True)
    entries = [LogEntry.of(stored.event, stored.void) for stored in events]
    if len(entries) <= request.limit:
        return Logged(entries, False, None)
    last = entries[request.limit - 1]
    return Logged(entries[:-1], True, paging.event_cursor(last.at, last.type, last.id))
