"""`strata report`: say whether Strata earns its keep, from what sessions were told and did."""

from collections import Counter
from typing import Annotated

from msgspec import Struct

from strata.core.context import Context
from strata.core.registry import Request, Topic, operation
from strata.local import activity, model_usage
from strata.model.errors import plural
from strata.model.input import about
from strata.model.values import Authority, Base
from strata.ops import report_unfiled
from strata.ops.report_benefit import Benefit, benefit
from strata.ops.report_sessions import Counted, Sessions, Told, Unfed, counted, ranked, readership
from strata.store.index.query import Records
from strata.store.index.where import equal
from strata.views import lines

_LISTED = 10
# How much each fault of a live record is likely to mislead.
_FAULTS = {
    "refuted": 4,
    "tainted": 3,
    "regressed": 3,
    "gone": 3,
    "disputed": 3,
    "drifted": 2,
    "expired": 2,
    "basis-changed": 1,
    "stale": 1,
    "flaky": 1,
}


class Report(Request, kw_only=True):
    since: Annotated[str, about("A span such as 12h, 30d or 8w, or a date")] = "30d"


class Latency(Struct):
    """In milliseconds."""

    calls: int
    median: int
    p95: int
    failed: int

    def render(self, event: str) -> str:
        failed = f", {self.failed:,} failed" if self.failed else ""
        return (
            f"- {lines.word(event)}: {plural(self.calls, 'call')}, median {self.median:,} ms, "
            f"95th percentile {self.p95:,} ms{failed}"
        )


class UsageReport(Struct):
    since: str
    deliveries: int
    tokens: int
    tokens_by_source: dict[str, int]
    model_tokens: int  # spent by Strata's own calls to a model, if any is configured
    latency: dict[str, Latency]
    catches: int
    guards: list[Counted]
    wrong: list[Counted]
    scopes: list[Unfed]
    sessions: Sessions
    cleanup: list[Counted]
    benefit: Benefit
    unfiled: list[report_unfiled.Unfiled]

    def render(self) -> str:
        did = self.sessions
        sources = ", ".join(f"{lines.word(via)} {n:,}" for via, n in self.tokens_by_source.items())
        stopped, unit = (
            ("Edits and commands", "time") if self.benefit.commands_stopped else ("Edits", "edit")
        )
        parts = {
            f"Sessions: {did.contributed:,} contributed, {did.closed_out:,} closed out, "
            f"{did.silent:,} stayed silent": [],
            f"Tokens injected: {self.tokens:,} in {plural(self.deliveries, 'brief')}": (
                [f"- {sources}"] if sources else []
            ),
            "What came of them": self.benefit.render(),
            f"Hook calls: {sum(row.calls for row in self.latency.values()):,}": [
                row.render(event) for event, row in self.latency.items()
            ],
            f"{stopped} stopped: {self.catches:,}": [
                row.render(plural(row.count, unit)) for row in self.guards[:_LISTED]
            ],
            f"Wrong records served: {len(self.wrong):,}": [
                row.render(f"told to {plural(row.count, 'session')}")
                for row in self.wrong[:_LISTED]
            ],
            f"Scopes read since their last write: {len(self.scopes):,}": [
                f"- {lines.word(row.scope)}: {plural(row.readers, 'session')} since "
                f"{(row.written or 'ever')[:10]}"
                for row in self.scopes[:_LISTED]
            ],
            f"Most worth cleaning up: {len(self.cleanup):,}": [
                row.render(f"told to {plural(row.count, 'session')}") for row in self.cleanup
            ],
        }
        parts |= report_unfiled.rendered(self.unfiled)
        if self.model_tokens:
            parts[f"Tokens spent on Strata's own model calls: {self.model_tokens:,}"] = []
        text = [f"In this clone since {self.since[:10]} {self.since[11:16]} UTC"]
        for heading, rows in parts.items():
            text += ["", heading, *rows]
        return "\n".join(text)


@operation(
    topic=Topic.UPKEEP,
    order=20,
    read_only=True,
    mcp=True,
    http=True,
    http_operators_only=True,
    example="report --since 30d",
)
def report(context: Context, request: Report) -> UsageReport:
    """Show what memory cost, what came of it, what it got wrong and what to clean up.

    Deliveries and hook logs stay in the clone, so it covers the sessions that ran in this one.
    """
    reading = context.reading()
    read = readership(context, request.since)
    since = read.since
    catches = read.catches()
    caught = Counter(key for entry in catches for key in entry.ids)
    tokens = read.tokens_by_source()
    model_uses = model_usage.since(context.checkout, since[:10])
    guards = [counted(rule, caught[key]) for key, rule in reading.by_id(caught).items()]
    return UsageReport(
        since=since,
        deliveries=len(read.given),
        tokens=tokens.total(),
        tokens_by_source=dict(tokens.most_common()),
        model_tokens=sum(use.input + use.output for use in model_uses),
        latency=_latency(context, since),
        catches=len(catches),
        benefit=benefit(context, read, catches),
        guards=ranked(guards),
        wrong=read.wrong,
        scopes=read.scopes,
        sessions=read.sessions,
        cleanup=_cleanup(context, reading, read.told),
        unfiled=report_unfiled.unfiled(context, since),
    )


def _latency(context: Context, since: str) -> dict[str, Latency]:
    timings = [timing for timing in activity.timings(context.checkout) if timing.at >= since]
    by_event = {}
    for event, calls in Counter(timing.event for timing in timings).most_common():
        ours = [timing for timing in timings if timing.event == event]
        times = sorted(timing.ms for timing in ours)
        failed = sum(timing.outcome in ("failed", "late") for timing in ours)
        by_event[event] = Latency(calls, times[calls // 2], times[calls * 95 // 100], failed)
    return by_event


def _cleanup(context: Context, reading: Records, told: Told) -> list[Counted]:
    """Rank faulty records by how bad their faults are, and how many sessions they reached."""
    scored = []
    for record in reading.records(reading.live_and_available & ~equal("base", Base.PINNED)):
        view = context.viewer.view(record)
        if faults := [word for word in (view.trust, *view.flags) if word in _FAULTS]:
            readers = len(told.get(record.id, ()))
            harm = sum(_FAULTS[fault] for fault in faults)
            if "drifted" in faults and not any(p.casts_doubt for p in (*view.anchors, *view.cited)):
                harm -= 1
            if view.authority == Authority.DIRECTIVE:
                harm *= 2
            scored.append((-harm * (1 + readers), record.at, counted(record, readers, faults)))
    return [row for *_, row in sorted(scored, key=lambda row: row[:2])[:_LISTED]]
