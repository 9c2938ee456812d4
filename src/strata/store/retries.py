"""Which event a request with an idempotency key made, for a ledger in files.

The note is written before the event, and counts only if the event is held. So a writer that is
killed between the two has filed nothing, and its retry goes ahead.
"""

from datetime import date, timedelta

from strata.model.events import Event
from strata.store import files
from strata.store.checkout import Checkout

DAYS = 2  # for how long a key is remembered, at least


class Repeated(Exception):
    """The request was filed before. No StrataError, so that no operation takes it for a refusal."""

    def __init__(self, record: str) -> None:
        self.record = record


def remember(checkout: Checkout, request: str, day: str, event: Event) -> None:
    import shutil

    *others, last = checkout.own("requests")
    for folder in (*others, last):
        try:
            files.write_atomically(folder / day / request, f"{event.id} {event.record}".encode())
        except OSError:
            if folder is last:
                raise
        else:
            oldest = (date.fromisoformat(day) - timedelta(DAYS)).isoformat()
            for old in [path for path in folder.iterdir() if path.name < oldest]:
                shutil.rmtree(old, ignore_errors=True)
            return


def noted(checkout: Checkout, request: str) -> list[list[str]]:
    """The id and the record of each event that it was about to file."""
    paths = (path for folder in checkout.own("requests") for path in folder.glob(f"*/{request}"))
    return [path.read_text().split() for path in paths]
