"""Whether Strata earns its keep, from what this clone's sessions were told and what they did."""

from collections import Counter, defaultdict
from datetime import UTC
from typing import Annotated

from msgspec import Struct

from strata.briefs import lines
from strata.briefs.compiler import tokens_in
from strata.model.errors import UsageError, plural
from strata.model.events import short
from strata.model.input import about
from strata.model.records import Record
from strata.ops.context import Context
from strata.ops.hooks import sessions
from strata.ops.registry import Request, operation
from strata.store import activity, deliveries, usage
from strata.store.deliveries import Delivery
from strata.store.past import moment
from strata.store.reading import Reading
from strata.store.schema import CLONE
from strata.store.where import Where, equal

_LISTED = 10
_CHANGES = Where("e.type != 'record' AND e.type != 'admission'")  # spelt as its index is
# One record for each agent's session that has filed since a time, in a place with these bits.
_A_FILING = """r.n IN (SELECT (
    SELECT n FROM records t WHERE t.session = s.session AND t.at >= ? AND NOT t.human
    AND t.origin IS NOT 'evaluator' AND (SELECT held & ? FROM events WHERE id = t.id) LIMIT 1
) FROM (SELECT DISTINCT session FROM records WHERE session IS NOT NULL) s)"""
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


class Counted(Struct):
    id: str
    name: str
    title: str
    count: int
    why: list[str] = []

    def render(self, counted: str) -> str:
        why = f" ({', '.join(self.why)})" if self.why else ""
        return f"- [{short(self.id)}] {lines.quoted(self.title, 80)}{why}: {counted}"


class Unfed(Struct):
    scope: str
    readers: int  # sessions that read it since its last write
    written: str | None


class Sessions(Struct):
    contributed: int
    closed_out: int
    silent: int


class Readership(Struct):
    since: str
    entries: list[activity.Entry]
    given: list[Delivery]
    told: dict[str, dict[str | None, str]]  # record, session, latest time
    wrong: list[Counted]
    scopes: list[Unfed]
    sessions: Sessions


class Reported(Struct):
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

    def render(self) -> str:
        did = self.sessions
        sources = ", ".join(f"{lines.word(via)} {n:,}" for via, n in self.tokens_by_source.items())
        parts = {
            f"Sessions: {did.contributed:,} contributed, {did.closed_out:,} closed out, "
            f"{did.silent:,} stayed silent": [],
            f"Tokens injected: {self.tokens:,} in {plural(self.deliveries, 'brief')}": (
                [f"- {sources}"] if sources else []
            ),
            f"Hook calls: {sum(row.calls for row in self.latency.values()):,}": [
                f"- {lines.word(event)}: {plural(row.calls, 'call')}, median {row.median:,} ms, "
                f"95th percentile {row.p95:,} ms" + f", {row.failed:,} failed" * bool(row.failed)
                for event, row in self.latency.items()
            ],
            f"Edits stopped: {self.catches:,}": [
                row.render(plural(row.count, "edit")) for row in self.guards[:_LISTED]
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
        if self.model_tokens:
            parts[f"Tokens spent on Strata's own model calls: {self.model_tokens:,}"] = []
        found = [f"In this clone since {self.since[:10]} {self.since[11:16]} UTC"]
        for heading, rows in parts.items():
            found += ["", heading, *rows]
        return "\n".join(found)


@operation(read_only=True, example="report --since 30d")
def report(context: Context, request: Report) -> Reported:
    """Show what memory cost, what it caught, what it got wrong and what to clean up.

    Deliveries and hook logs stay in the clone, so it covers the sessions that ran in this one.
    """
    checkout, reading = context.checkout, context.reading()
    read = readership(context, request.since)
    since, entries, given, told = read.since, read.entries, read.given, read.told
    catches = list(
        {(e.session, e.call or e.at, e.text): e for e in entries if e.kind == "catch"}.values()
    )
    caught = Counter(key for entry in catches for key in entry.ids)
    tokens = Counter[str]()
    for past in given:
        tokens[past.via] += tokens_in(past.text)
    return Reported(
        *(since, len(given), tokens.total(), dict(tokens.most_common())),
        sum(use.input + use.output for use in usage.since(checkout, since[:10])),
        *(_latency(context, since), len(catches)),
        _ranked([_counted(rule, caught[key]) for key, rule in reading.by_id(caught).items()]),
        read.wrong,
        read.scopes,
        read.sessions,
        _cleanup(context, reading, told),
    )


def readership(context: Context, span: str) -> Readership:
    """Its cost follows the clone's deliveries, and not the size of the ledger."""
    since, checkout, reading = _start(context, span), context.checkout, context.reading()
    entries = [entry for entry in activity.everything(checkout) if entry.at >= since]
    given = [past for past in deliveries.everything(checkout) if past.at >= since]
    given = [past for past in given if not past.reader.is_operator]
    # A session's other ids, as the freshness gate found them.
    names = {other: e.session for e in entries if e.kind == "also" for other in e.ids}
    told: dict[str, dict[str | None, str]] = defaultdict(dict)
    for past in sorted(given, key=lambda past: past.at):
        session = names.get(past.reader.session or "", past.reader.session)
        for key in set(past.included) - set(past.warned):
            told[key][session] = past.at
    served = reading.by_id(told)
    wrong = [
        _counted(record, len(told[key]), [_wrong(record)])
        for key, record in served.items()
        if record.trust in ("refuted", "tainted")
    ]
    return Readership(
        *(since, entries, given, told, _ranked(wrong), _unfed(reading, served, told)),
        _sessions(context, since, given, entries, names),
    )


def _start(context: Context, given: str) -> str:
    text = given.strip()
    text += "d" if text.isdecimal() else "T00:00" if len(text) == len("2026-01-31") else ""
    if not (start := moment(text, context.caller.now.astimezone(UTC))):
        raise UsageError(
            f"{given[:80]!r} is not a span or a date. Write it as 12h, 30d, 8w or 2026-01-31."
        )
    return f"{start.replace(tzinfo=None).isoformat(timespec='microseconds')}Z"


def _wrong(record: Record) -> str:
    return "retracted" if record.standing == "retracted" else record.trust


def _counted(record: Record, count: int, why: list[str] | None = None) -> Counted:
    return Counted(record.id, record.name, record.content.title, count, why or [])


def _ranked(rows: list[Counted]) -> list[Counted]:
    return sorted(rows, key=lambda row: (-row.count, row.id))


def _latency(context: Context, since: str) -> dict[str, Latency]:
    timings = [timing for timing in activity.timings(context.checkout) if timing.at >= since]
    found = {}
    for event, calls in Counter(timing.event for timing in timings).most_common():
        ours = [timing for timing in timings if timing.event == event]
        times = sorted(timing.ms for timing in ours)
        failed = sum(timing.outcome in ("failed", "late") for timing in ours)
        found[event] = Latency(calls, times[calls // 2], times[calls * 95 // 100], failed)
    return found


def last_write(reading: Reading, scope: str) -> str | None:
    # The plus has SQLite walk back through time, and stop at the first that it finds.
    where = Where("+r.scope = ?", (scope,)) & ~equal("authority", "declined")
    filed = (record.at for record in reading.records(where, limit=1))
    changed = (held.event.at for held in reading.events(where & _CHANGES, 1))
    return max((*filed, *changed), default=None)


def _unfed(
    reading: Reading, served: dict[str, Record], told: dict[str, dict[str | None, str]]
) -> list[Unfed]:
    found = []
    for scope in {record.scope for record in served.values()}:
        written = last_write(reading, scope)
        readers = {
            session
            for key, record in served.items()
            if record.scope == scope
            for session, at in told[key].items()
            if at > (written or "")
        }
        found += [Unfed(scope, len(readers), written)] if readers else []
    return sorted(found, key=lambda row: (-row.readers, row.scope))


def _sessions(
    context: Context,
    since: str,
    given: list[Delivery],
    entries: list[activity.Entry],
    names: dict[str, str | None],
) -> Sessions:
    def named(ids: set[str | None]) -> set[str | None]:
        return {names.get(session or "", session) for session in ids} - {None}

    # Most events file or admit a record, and the index has those sessions without decoding any.
    everything = context.unfiltered()
    places = CLONE if context.checkout.clone else -1
    filers = everything.values("r.session", Where(_A_FILING, (since, places)))
    events = everything.events(sessions.since(since) & _CHANGES)
    ours = (held.event.author for held in events if held.clone or not context.checkout.clone)
    filed = named({author.session for author in ours if not author.is_operator})
    filed |= named({row[0] for row in filers})
    filed |= named({entry.session for entry in entries if entry.kind == "filed"})
    closed = named({e.session for e in entries if e.kind in ("closeout", "closed")}) - filed
    read = named({past.reader.session for past in given if past.included})
    return Sessions(len(filed), len(closed), len(read - filed - closed))


def _cleanup(
    context: Context, reading: Reading, told: dict[str, dict[str | None, str]]
) -> list[Counted]:
    """The worse its faults and the more sessions it reached, the sooner."""
    found = []
    for record in reading.records(reading.in_play & ~equal("base", "pinned")):
        view = context.viewer.view(record)
        if faults := [word for word in (view.trust, *view.flags) if word in _FAULTS]:
            readers = len(told.get(record.id, ()))
            harm = sum(map(_FAULTS.__getitem__, faults)) * (1 + (view.authority == "directive"))
            found.append((-harm * (1 + readers), record.at, _counted(record, readers, faults)))
    return [row for *_, row in sorted(found, key=lambda row: row[:2])[:_LISTED]]
