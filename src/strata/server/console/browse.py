"""The pages that list records by search or filter, declined records, and the log."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from strata.core.context import Context
from strata.core.detail import LogEntry
from strata.core.filters import IN_FORCE, Filters, narrowed
from strata.model import event_types
from strata.model.kinds import KINDS
from strata.model.records import AUTHORITIES, GLOBAL, STANDINGS, TASK, TRUSTS, Record
from strata.ops.catalog import Catalog, catalog
from strata.ops.log import Log, log
from strata.ops.search import Search, search
from strata.server.console import available_actions, code, paging
from strata.server.console.page_types import PAGE, Page, PageRequest
from strata.store.index.listings import events_of_type
from strata.store.index.query import Records
from strata.store.index.where import among
from strata.views.record import View

_FILTERS = {"tag": "tags", "file": "files"} | {
    name: name for name in ("kind", "scope", "authority", "standing", "trust")
}
_EVENT_TYPES = {
    "filed": ("record",),
    "ruled": event_types.affecting(event_types.AUTHORITY),
    "changed": (*event_types.affecting(event_types.STANDING), "redact"),
    "checked": event_types.affecting(event_types.VERDICTS),
    "published": event_types.PUBLISHING,
    "anchored": event_types.affecting(event_types.ANCHORS),
}


class LogRow(Struct, frozen=True):
    entry: LogEntry
    record: Record


def log_rows(records: Records, entries: list[LogEntry]) -> list[LogRow]:
    by_id = records.by_id(entry.record for entry in entries)
    return [LogRow(entry, by_id[entry.record]) for entry in entries if entry.record in by_id]


def offers_for(context: Context, records: Records, views: Iterable[View]) -> dict[str, list[str]]:
    by_id = records.by_id(view.id for view in views)
    return {key: available_actions.offered(context, record) for key, record in by_id.items()}


def readable_scopes(context: Context) -> list[str]:
    reader = context.reading().reader
    names = [scope.id for scope in context.fleet.active]
    readable = names if reader.scopes is None else (*reader.scopes, *reader.referenced)
    return [*(name for name in names if name in readable), TASK, GLOBAL]


def record_list(context: Context, ask: PageRequest) -> Page:
    """Show `strata search` if there are words to look for, and otherwise `strata catalog`."""
    given: dict[str, Any] = {
        field: [ask.query[name]] for name, field in _FILTERS.items() if name in ask.query
    }
    given |= {"session": ask.query.get("session"), "after": ask.query.get("after"), "limit": PAGE}
    hits = None
    if "q" in ask.query:
        hits = search(context, Search(query=ask.query["q"], **given))
        paged = paging.of_cursor(hits.hits, hits.total, hits.next, ask)
        paged.previous = ask.but(after=hits.previous) if hits.previous else None
        paged.first = None
    else:
        listed = catalog(context, Catalog(**{"standing": ["live"], **given}))
        paged = paging.of_cursor(listed.records, listed.total, listed.next, ask)
    choices = {
        "kind": list(KINDS),
        "scope": readable_scopes(context),
        "authority": AUTHORITIES,
        "trust": TRUSTS,
        "standing": ("all", IN_FORCE, *STANDINGS),
    }
    narrow = ask.query.keys() & {*_FILTERS, "session"}
    is_plain = hits and not (narrow or hits.previous)
    return Page(
        "records.html",
        paged=paged,
        hits=hits,
        choices=choices,
        narrow=narrow,
        files=code.named_by(ask, ask.query["q"]) if is_plain else [],
    )


def declined(context: Context, ask: PageRequest) -> Page:
    scope = [ask.query["scope"]] if "scope" in ask.query else []
    records, where = narrowed(context, Filters(authority=["declined"], scope=scope), "all")
    paged = paging.of_records(records, where, ask)
    rulings = events_of_type(("admission", "decline"))
    events = records.events(among("id", (record.id for record in paged.items)) & rulings)
    return Page(
        "declined.html",
        paged=paged,
        rulings={stored.event.record: stored.event for stored in reversed(events)},
        offers={record.id: available_actions.offered(context, record) for record in paged.items},
        scopes=readable_scopes(context),
    )


def log_page(context: Context, ask: PageRequest) -> Page:
    types = _EVENT_TYPES.get(ask.choice("deed", "all", *_EVENT_TYPES), ())
    query = ask.query
    request = Log(scope=query.get("scope"), type=list(types), limit=PAGE, after=query.get("after"))
    logged = log(context, request)
    paged = paging.of_cursor(log_rows(context.reading(), logged.events), None, logged.next, ask)
    return Page("log.html", paged=paged, scopes=readable_scopes(context), sorts=list(_EVENT_TYPES))
