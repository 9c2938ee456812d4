"""Events with where they are held, for checks that must see receipts and records alike."""

from collections.abc import Iterable, Iterator

from strata.model.records import StoredEvent
from strata.store.index.index import Index
from strata.store.index.schema import EACH, EVENTS_OF, MERGED, PINNED, each
from strata.store.index.soundness import stored_event


def of(index: Index, target: str) -> list[tuple[bytes, StoredEvent]]:
    """A record's or a receipt's events, oldest first, each with its line."""
    query = f"SELECT line, held FROM {EVENTS_OF} WHERE held != {MERGED} ORDER BY at, id"
    rows = index.db.execute(query, (each([target]),))
    return [(line, stored_event(line, held)) for line, held in rows]


def everything(index: Index) -> Iterator[StoredEvent]:
    """Every event in a file on disk, less the pinned bases'."""
    query = f"SELECT line, held FROM events WHERE held & ~{MERGED | PINNED} ORDER BY at, id"
    return (stored_event(*row) for row in index.db.execute(query).fetchall())


def first_filed_with(index: Index, event_ids: Iterable[str]) -> dict[str, str]:
    """For each of these events, the least id among those of them that share its ledger file."""
    query = (
        "SELECT id, min(id) OVER (PARTITION BY blob) FROM (SELECT e.id, min(h.blob) AS blob"
        f" FROM events e JOIN holds h ON h.event = e.n WHERE e.id IN {EACH} GROUP BY e.id)"
    )
    return dict(index.db.execute(query, (each(event_ids),)))
