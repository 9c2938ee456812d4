"""Named queries for listings: what waits, what falls due, what is new, and events by type or id."""

from collections.abc import Iterable, Sequence

from strata.model.events import Event
from strata.model.values import Authority
from strata.store.index.query import Records
from strata.store.index.schema import CLONE, EACH, column, each
from strata.store.index.where import LIVE, WAITING, Where, after, among, equal, having

# Spelt as the partial index is, so that SQLite uses it.
NOT_CONTEXT = Where("r.authority != 'context'")
_STATE = "CAST(state AS TEXT)"

PENDING = NOT_CONTEXT & equal("authority", Authority.PENDING) & LIVE
DISPUTED = Where(
    f"EXISTS (SELECT 1 FROM states, json_each({_STATE}, '$.flags')"
    " WHERE n = r.n AND value = 'disputed')"
)
UNJUDGED = PENDING & Where(
    f"(SELECT json_extract({_STATE}, '$.awaiting') FROM states WHERE n = r.n) = 'judge'"
)
# True of every event. It has SQLite walk back through time, rather than sort them all.
BY_TIME = Where("e.at > ''")
LIVE_FIRST = "r.live DESC, r.at, r.id"


def awaiting_ruling(records: Records) -> Where:
    """Select proposals, and the records whose removal waits for approval.

    It makes two indexed look-ups, since SQLite would scan every record for their union.
    """
    numbers = []
    for where in (PENDING & ~records.reverted, WAITING & ~DISPUTED):
        numbers += [number for (number,) in records.values("r.n", where)]
    return among("n", numbers)


def stale_by(day: str) -> Where:
    """Select the records whose `stale_after` is this day or an earlier one."""
    labelled = "SELECT record FROM labels WHERE facet = 'stale_after' AND value <= ?"
    return Where(f"r.n IN ({labelled})", (day,))


def last_indexed(records: Records) -> tuple[int, str]:
    """The number and id of the record that was indexed last, or (0, "") if there is none."""
    [(number, record_id)] = records.values("max(r.n), r.id")
    return number or 0, record_id or ""


def anchored_between(records: Records, earlier: int, last: int) -> list[str]:
    """The ids of the anchored records whose numbers are above `earlier`, up to `last`."""
    where = after(earlier) & Where("r.n <= ?", (last,)) & having("file")
    return [record_id for (record_id,) in records.values("r.id", where)]


def events_of_type(types: Sequence[str]) -> Where:
    """Select events by type, for `Records.events`."""
    # The plus keeps SQLite from starting with the type, and so sorting every event.
    return Where(f"+e.type IN ({', '.join('?' * len(types))})", tuple(types))


def latest_of_others(records: Records, since: str, where: Where) -> list[Event]:
    """Of the events that this clone has no copy of, each writer's latest one from a time on."""
    elsewhere = f"NOT e.held & {CLONE}"  # spelt as the partial index is
    query = f"SELECT writer FROM events e WHERE {elsewhere} GROUP BY writer HAVING max(at) >= ?"
    latest = []
    for writer in column(records.index.db, query, since):
        theirs = Where(f"{elsewhere} AND e.writer = ? AND e.at >= ?", (writer, since))
        latest += [stored.event for stored in records.events(theirs & where, 1)]
    return latest


def events_among(ids: Iterable[str]) -> Where:
    """Select events by id, for `Records.events`."""
    return Where(f"e.id IN {EACH}", (each(ids),))
