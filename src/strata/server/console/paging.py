"""Cutting the console's lists into pages.

Records are paged by their place in time, so new ones shift no later page.
"""

import math
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from strata.core import paging
from strata.core.context import Context
from strata.model.records import Record
from strata.server.console.page_types import PAGE, PageRequest
from strata.store.index.query import Records
from strata.store.index.where import Where
from strata.views.record import View


class Paged(Struct):
    items: list[Any]
    total: int | None
    first: str | None  # the first page's address, or None on that page
    next: str | None  # the next page's address, or None on the last
    previous: str | None = None  # the address of the page before, where that is known


def of_records(
    records: Records, where: Where, ask: PageRequest, name: str = "after", size: int = PAGE
) -> Paged:
    total = records.count(where)
    if last := ask.query.get(name):
        where &= paging.records_beyond(last)
    listed: list[Record] = records.records(where, limit=size + 1) if total else []
    end = listed[size - 1] if len(listed) > size else None
    return Paged(
        listed[:size],
        total,
        ask.but(**{name: None}) if last else None,
        ask.but(**{name: paging.record_cursor(end)}) if end else None,
    )


def of_cursor(items: list[Any], total: int | None, next_: str | None, ask: PageRequest) -> Paged:
    """Give a page that an operation cut, by its `after` and its `next`."""
    first_page = ask.but(after=None) if "after" in ask.query else None
    return Paged(items, total, first_page, ask.but(after=next_) if next_ else None)


def of_views(context: Context, records: Records, where: Where, ask: PageRequest) -> Paged:
    paged = of_records(records, where, ask)
    paged.items = views(context, paged.items)
    return paged


def of_list(items: Sequence[Any], ask: PageRequest, name: str = "page", size: int = PAGE) -> Paged:
    """Cut a page from a list. A number past the end gives the last page."""
    number = min(ask.number(name, 1), max(1, math.ceil(len(items) / size)))
    return Paged(
        list(items[(number - 1) * size : number * size]),
        len(items),
        ask.but(**{name: None}) if number > 1 else None,
        ask.but(**{name: number + 1}) if len(items) > number * size else None,
        ask.but(**{name: number - 1}) if number > 2 else None,
    )


def views(context: Context, records: Sequence[Record]) -> list[View]:
    return [context.viewer.view(record) for record in records]
