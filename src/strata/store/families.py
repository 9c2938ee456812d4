"""Events with where they are held, for checks that must see receipts and records alike."""

from collections.abc import Iterator

from strata.model.records import Held
from strata.store.index import Index
from strata.store.refold import held_event
from strata.store.schema import MERGED, PINNED


def of(index: Index, target: str) -> list[tuple[bytes, Held]]:
    """A record's or a receipt's events, oldest first, each with its line."""
    query = f"SELECT line, held FROM events WHERE record = ? AND held != {MERGED} ORDER BY at, id"
    return [(line, held_event(line, held)) for line, held in index.db.execute(query, (target,))]


def everything(index: Index) -> Iterator[Held]:
    """Every event in a file on disk, less the pinned bases'."""
    query = f"SELECT line, held FROM events WHERE held & ~{MERGED | PINNED} ORDER BY at, id"
    return (held_event(*row) for row in index.db.execute(query).fetchall())
