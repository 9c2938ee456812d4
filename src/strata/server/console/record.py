"""The page of one record, excerpt, receipt or delivery."""

from markupsafe import Markup
from msgspec import Struct

from strata.briefs.excerpts import finder_for
from strata.core.context import Context
from strata.core.lookup import Start
from strata.local import deliveries
from strata.model.anchors import BROKEN_STATES, Anchor, Placement
from strata.model.errors import StrataError
from strata.model.records import Record
from strata.ops.exposure import sessions_told, tellings
from strata.ops.show import Shown, ShownDelivery, ShownExcerpt, ShownReceipt, show
from strata.search.by_link import ADMITTED
from strata.server.console import available_actions, excerpt, graph, inbox, paging, passages
from strata.server.console.page_types import Page, PageRequest
from strata.store.index.query import Records
from strata.store.index.where import among, labelled
from strata.system import secrets

_CODE_LINES = 40
_AROUND = 400
_ANCHORS = 10
_SESSIONS = 8


class CodeExcerpt(Struct):
    place: Placement
    lines: list[str]
    more: int = 0


def record_page(context: Context, ask: PageRequest) -> Page:
    shown = show(context, Start(id=ask.parts["id"]))
    records = context.reading()
    if isinstance(shown, ShownReceipt):
        citing = labelled(["evidence"], [shown.id]) & ADMITTED
        return Page("receipt.html", r=shown, paged=paging.of_views(context, records, citing, ask))
    if isinstance(shown, ShownDelivery):
        ask.require("exposure", "what a session was told")
        told = among("id", (*shown.included, *shown.corrected))
        return Page(
            "delivery.html",
            d=shown,
            paged=paging.of_views(context, records, told, ask),
            excerpts=finder_for(context, records).find(*shown.excerpts),
        )
    if isinstance(shown, ShownExcerpt):
        return excerpt.excerpt_page(context, ask, shown)
    record = records.find(shown.id)
    assert isinstance(shown, Shown)
    named = (*shown.superseded_by, *shown.supersedes, *shown.tainted_by, *shown.conflicts)
    return Page(
        "record.html",
        r=shown,
        withdrawn=record.withdrawn,
        offers=available_actions.offered(context, record),
        others=records.by_id(named),
        history=paging.of_list(shown.history[::-1], ask, "history"),
        graph=graph.around(records, record),
        passage=_formatted(record),
        told=None if "exposure" in ask.withheld else _told(context, records, record, ask),
        **_code(context, records, record, shown.anchors),
    )


def _formatted(record: Record) -> Markup | None:
    content = record.content
    if not (content.passage and content.anchors):
        return None
    return passages.formatted(content.passage, content.anchors[0].file)


def _told(context: Context, records: Records, record: Record, ask: PageRequest) -> paging.Paged:
    told = tellings(records, record, deliveries.everything(context.checkout))
    paged = paging.of_list(told.groups[::-1], ask, "told", _SESSIONS)
    paged.items = sessions_told(context, records, paged.items, told)
    return paged


def _code(
    context: Context, records: Records, record: Record, places: list[Placement]
) -> dict[str, object]:
    """Give the anchored code. Drift is `reassess`'s, so what is accepted is what was read."""
    broken = record.live and any(place.state in BROKEN_STATES for place in places)
    drift = inbox.drift(context, records, [record.id] if broken else [])
    diffed = {item.position for group in drift.groups for item in group.items if item.diff != ""}
    pairs = enumerate(zip(record.content.anchors, places, strict=True))
    plain = [pair for n, pair in pairs if n not in diffed]
    code = [_excerpt(context, *pair) for pair in plain[:_ANCHORS]]
    return {
        "drift": drift,
        "code": code + [CodeExcerpt(place, []) for _, place in plain[_ANCHORS:]],
    }


def _excerpt(context: Context, anchor: Anchor, place: Placement) -> CodeExcerpt:
    tree = context.tree.of(anchor.repo, anchor.ref)
    if isinstance(tree, str) or not place.lines:
        return CodeExcerpt(place, [])
    try:
        source = tree.source(place.file)
    except StrataError:
        source = None
    if not source or source.text is None:
        return CodeExcerpt(place, [])
    first, last = place.lines
    # Masked with the lines around it, since a secret may begin above or end below.
    start = max(1, first - _AROUND)
    around = source.excerpt((start, min(len(source.lines), first + _AROUND)))
    lines = secrets.mask(around).split("\n")[first - start : last - start + 1]
    shown = [line[:400] for line in lines[:_CODE_LINES]]
    return CodeExcerpt(place, shown, max(0, last - first + 1 - _CODE_LINES))
