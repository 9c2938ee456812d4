"""Part of `report`: what this clone's sessions were told, and whether they gave anything back."""

from collections import Counter, defaultdict
from datetime import UTC

from msgspec import Struct

from strata.briefs.compiler import tokens_in
from strata.core import session as sessions
from strata.core.context import Context
from strata.local import activity, deliveries
from strata.local.deliveries import Delivery
from strata.model.errors import UsageError
from strata.model.events import Author, short
from strata.model.records import Record
from strata.model.values import Authority, Standing, Trust
from strata.store.as_of import moment
from strata.store.index.listings import events_among
from strata.store.index.query import Records
from strata.store.index.schema import CLONE, EACH, each
from strata.store.index.where import Where, equal
from strata.views import lines

Told = dict[str, dict[str | None, str]]  # record, session, latest time

_CHANGES = Where("e.type != 'record' AND e.type != 'admission'")  # spelt as its index is
# One record for each agent's session that has filed since a time, in a place with these bits.
_A_FILING = """r.n IN (SELECT (
    SELECT n FROM records t WHERE t.session = s.session AND t.at >= ? AND NOT t.human
    AND t.origin IS NOT 'evaluator' AND (SELECT held & ? FROM events WHERE id = t.id) LIMIT 1
) FROM (SELECT DISTINCT session FROM records WHERE session IS NOT NULL) s)"""


class Counted(Struct):
    id: str
    name: str
    title: str
    count: int
    why: list[str] = []

    def render(self, count: str) -> str:
        why = f" ({', '.join(self.why)})" if self.why else ""
        return f"- [{short(self.id)}] {lines.short_title(self.title)}{why}: {count}"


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
    entries: list[activity.Activity]
    given: list[Delivery]
    told: Told
    wrong: list[Counted]
    scopes: list[Unfed]
    sessions: Sessions
    names: dict[str, str | None]  # a session's other ids

    def session(self, given: str | None) -> str | None:
        return self.names.get(given or "", given)

    def catches(self) -> list[activity.Activity]:
        """Each edit or command that was stopped, once, however many hooks saw it."""
        stops = (entry for entry in self.entries if entry.kind == "catch")
        return list({(e.session, e.call or e.at, e.text): e for e in stops}.values())

    def tokens_by_source(self) -> Counter[str]:
        tokens = Counter[str]()
        for past in self.given:
            tokens[past.via] += tokens_of(past)
        return tokens


def tokens_of(past: Delivery) -> int:
    return tokens_in(past.text) + past.unkept_tokens


def readership(context: Context, span: str) -> Readership:
    """Gather what sessions read. The cost follows the deliveries, not the size of the ledger."""
    since = _start(context, span)
    checkout = context.checkout
    reading = context.reading()
    entries = [entry for entry in activity.everything(checkout) if entry.at >= since]
    given = [past for past in deliveries.everything(checkout) if past.at >= since]
    given = [past for past in given if not past.reader.is_operator]
    # A session's other ids, as the freshness gate found them.
    names = {other: e.session for e in entries if e.kind == "also" for other in e.ids}
    told: Told = defaultdict(dict)
    for past in sorted(given, key=lambda past: past.at):
        session = names.get(past.reader.session or "", past.reader.session)
        for key in set(past.included) - set(past.warned):
            told[key][session] = past.at
    served = reading.by_id(told)
    wrong = [
        counted(record, len(told[key]), [_wrong(record)])
        for key, record in served.items()
        if record.trust in (Trust.REFUTED, Trust.TAINTED)
    ]
    return Readership(
        since=since,
        entries=entries,
        given=given,
        told=told,
        wrong=ranked(wrong),
        scopes=_unfed(reading, served, told),
        sessions=_sessions(context, since, given, entries, names),
        names=names,
    )


def _start(context: Context, given: str) -> str:
    text = given.strip()
    if text.isdecimal():
        text += "d"
    elif len(text) == len("2026-01-31"):
        text += "T00:00"
    start = moment(text, context.caller.now.astimezone(UTC))
    if not start:
        raise UsageError(
            f"{given[:80]!r} is not a span or a date. Write it as 12h, 30d, 8w or 2026-01-31."
        )
    return f"{start.replace(tzinfo=None).isoformat(timespec='microseconds')}Z"


def _wrong(record: Record) -> str:
    return "retracted" if record.standing == Standing.RETRACTED else record.trust


def counted(record: Record, count: int, why: list[str] | None = None) -> Counted:
    return Counted(record.id, record.name, record.content.title, count, why or [])


def ranked(rows: list[Counted]) -> list[Counted]:
    return sorted(rows, key=lambda row: (-row.count, row.id))


def last_write(reading: Records, scope: str) -> str | None:
    # The plus has SQLite walk back through time, and stop at the first that it finds.
    where = Where("+r.scope = ?", (scope,)) & ~equal("authority", Authority.DECLINED)
    filed = (at for (at,) in reading.values("r.at", where, "r.at DESC LIMIT 1"))
    changed = (stored.event.at for stored in reading.events(where & _CHANGES, 1))
    return max((*filed, *changed), default=None)


def _unfed(reading: Records, served: dict[str, Record], told: Told) -> list[Unfed]:
    unfed = []
    for scope in {record.scope for record in served.values()}:
        written = last_write(reading, scope)
        readers: set[str | None] = set()
        for key, record in served.items():
            if record.scope == scope:
                readers.update(session for session, at in told[key].items() if at > (written or ""))
        if readers:
            unfed.append(Unfed(scope, len(readers), written))
    return sorted(unfed, key=lambda row: (-row.readers, row.scope))


def _authors(reading: Records, where: Where) -> list[Author]:
    """The authors of these events, with each session among them. Most are not decoded."""
    writers = dict(reading.event_values("min(e.id), e.writer", where, "GROUP BY e.writer"))
    samples = [stored.event for stored in reading.events(events_among(writers))]
    # An operator and an agent can have one session, and are then one writer.
    shared = [writers[e.id] for e in samples if e.author.is_operator and e.author.session]
    if shared:
        theirs = Where(f"e.writer IN {EACH}", (each(shared),))
        samples += [stored.event for stored in reading.events(where & theirs)]
    return [event.author for event in samples]


def _sessions(
    context: Context,
    since: str,
    given: list[Delivery],
    entries: list[activity.Activity],
    names: dict[str, str | None],
) -> Sessions:
    def named(ids: set[str | None]) -> set[str | None]:
        return {names.get(session or "", session) for session in ids} - {None}

    # Most events file or admit a record, and the index has those sessions without decoding any.
    everything = context.reading_for_upkeep()
    places = CLONE if context.checkout.clone else -1
    filers = everything.values("r.session", Where(_A_FILING, (since, places)))
    ours = _authors(everything, sessions.since(since) & _CHANGES & Where("e.held & ?", (places,)))
    filed = named({author.session for author in ours if not author.is_operator})
    filed |= named({row[0] for row in filers})
    filed |= named({entry.session for entry in entries if entry.kind == "filed"})
    closed = named({e.session for e in entries if e.kind in ("closeout", "closed")}) - filed
    read = named({past.reader.session for past in given if past.included})
    return Sessions(len(filed), len(closed), len(read - filed - closed))
