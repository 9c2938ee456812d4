"""Which event a request with an idempotency key made, for a ledger in files.

The note is written before the event, and counts only if the event is held. So a writer that is
killed between the two has filed nothing, and its retry goes ahead.
"""

from collections.abc import Mapping
from datetime import date, timedelta

from msgspec import Struct

from strata.model.events import Event
from strata.project.checkout import Checkout
from strata.store.index.index import Index
from strata.store.index.schema import column
from strata.store.index.soundness import load_event
from strata.system import files

DAYS = 2  # for how long a key is remembered, at least


class Key(Struct, frozen=True):
    """A request's idempotency key. It goes with the first event that the request files."""

    hash: str
    after_receipts: bool = False  # its receipts are only on the way to what it is for


class Repeated(Exception):
    """The request was filed before. No StrataError, so that no operation takes it for a refusal."""

    def __init__(self, event: str) -> None:
        self.event = event

    def held_in(self, index: Index) -> Event | None:
        """The event that was filed. None for a receipt that no record has cited yet."""
        lines = column(index.db, "SELECT line FROM events WHERE id = ?", self.event)
        return load_event(lines[0]) if lines else None


def remember(checkout: Checkout, day: str, events: Mapping[str, str]) -> None:
    """Note the event that each of these requests is about to file."""
    import shutil

    *others, last = checkout.own("requests")
    for folder in (*others, last):
        try:
            files.write_together({folder / day / key: events[key].encode() for key in events})
        except OSError:
            if folder is last:
                raise
        else:
            oldest = (date.fromisoformat(day) - timedelta(DAYS)).isoformat()
            for old in [path for path in folder.iterdir() if path.name < oldest]:
                shutil.rmtree(old, ignore_errors=True)
            return


def noted(checkout: Checkout, request: str) -> list[str]:
    """The id of each event that it was about to file."""
    paths = (path for folder in checkout.own("requests") for path in folder.glob(f"*/{request}"))
    return [path.read_text() for path in paths]
