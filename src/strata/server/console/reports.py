"""The report pages: who feeds memory, how much of it is proven, and how its claims held up."""

from datetime import date, timedelta

from strata.core.context import Context
from strata.model.reliability import SURVIVAL
from strata.ops.audit import SECTIONS, Audit, audit
from strata.ops.reliability import Reliability, reliability
from strata.ops.report_sessions import last_write, readership
from strata.server.console import available_actions, browse, paging
from strata.server.console.page_types import PAGE, Page, PageRequest
from strata.store.index.listings import stale_by

_SPANS = ("30d", "7d", "90d")
_FINDINGS_SHOWN = 4
_SOON = timedelta(days=30)


def freshness_page(context: Context, ask: PageRequest) -> Page:
    ask.require("report", "what every session read and filed")
    records = context.reading()
    span = ask.choice("since", *_SPANS)
    report = readership(context, span)
    unfed = {row.scope: row.readers for row in report.scopes}
    names = [name for name in browse.readable_scopes(context) if name in context.fleet.scopes]
    rows = [(name, unfed.get(name, 0), last_write(records, name)) for name in names]
    soon = (date.fromisoformat(context.today) + _SOON).isoformat()
    paged = paging.of_records(records, records.live_and_available & stale_by(soon), ask)
    return Page(
        "freshness.html",
        span=span,
        spans=sorted(_SPANS, key=lambda name: int(name[:-1])),
        report=report,
        rows=sorted(rows, key=lambda row: (-row[1], row[0])),
        wrong=paging.of_list(report.wrong, ask, "wrong"),
        due=paged,
        days={record.id: f"Stale after {record.content.stale_after}" for record in paged.items},
        views=paging.views(context, paged.items),
        offers={record.id: available_actions.offered(context, record) for record in paged.items},
    )


def audit_page(context: Context, ask: PageRequest) -> Page:
    scope = ask.query.get("scope")
    report = audit(context, Audit(scope=[scope] if scope else []))
    sections = []
    for section in SECTIONS:
        size = PAGE if section.field in ask.query else _FINDINGS_SHOWN
        findings = getattr(report, section.field)
        sections.append((section, paging.of_list(findings, ask, section.field, size)))
    totals = [p.passed + p.failed + p.mixed + p.reviewed + p.regressed for p in report.matrix]
    referenced = context.reading().reader.referenced
    return Page(
        "audit.html",
        report=report,
        sections=sections,
        most=max(totals, default=1),
        scopes=[name for name in browse.readable_scopes(context) if name not in referenced],
    )


def reliability_page(context: Context, ask: PageRequest) -> Page:
    report = reliability(context, Reliability())
    return Page(
        "reliability.html",
        report=report,
        cells=paging.of_list(report.cells, ask),
        survival=SURVIVAL,
    )
