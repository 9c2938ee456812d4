"""Finding ledger files that were changed in place, which leaves their folders' mtimes alone."""

from collections.abc import Iterable

from strata.project.checkout import Checkout
from strata.store.index import scan
from strata.store.index.index import Index
from strata.store.index.schema import EVENTS_OF, HERE, PRIVATE, USER, each
from strata.store.ledger import ledger_files

File = tuple[str, str, str]  # its place, folder and name


def changed_among(index: Index, checkout: Checkout, record_ids: Iterable[str]) -> list[File]:
    """Those of these records' files whose size or times are not as they were when last read."""
    if not (unchecked := set(record_ids) - index.checked_records):
        return []
    index.checked_records |= unchecked
    query = (
        f"SELECT DISTINCT place, folder, name, stamp FROM {EVENTS_OF}"
        " CROSS JOIN holds h ON h.event = e.n CROSS JOIN files USING (blob)"
        f" WHERE bit & {HERE | PRIVATE | USER}"
    )
    ledgers = {place: str(path) for place, path in checkout.ledgers.items()}
    return [
        (place, folder, name)
        for place, folder, name, stamp in index.db.execute(query, (each(unchecked),))
        if place in ledgers and scan.stamp_of(f"{ledgers[place]}/{folder}/{name}") != stamp
    ]


def changed_anywhere(index: Index, checkout: Checkout) -> list[File]:
    """Every file whose bytes are not as they were when last read. It reads them all."""
    query = "SELECT place, folder, name, id FROM files JOIN blobs ON n = blob"
    ledgers = checkout.ledgers
    return [
        (place, folder, name)
        for place, folder, name, blob_id in index.db.execute(query).fetchall()
        if place in ledgers
        and ledger_files.blob_id(ledger_files.contents(ledgers[place] / folder / name)) != blob_id
    ]


def read_again(index: Index, changed: list[File]) -> None:
    if not changed:
        return
    folder = "place = ? AND folder = ?"
    with index.lock():
        index.db.executemany(f"UPDATE files SET stamp = '' WHERE {folder} AND name = ?", changed)
        folders = {file[:2] for file in changed}
        index.db.executemany(f"UPDATE folders SET mtime = NULL WHERE {folder}", folders)
        index.refresh()
