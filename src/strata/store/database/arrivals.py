"""The order of a database's events, which is the same on every server, and word of new ones."""

import time
from collections.abc import Callable
from contextlib import suppress

import psycopg

from strata.store.database import following
from strata.store.database.connections import connect, connection
from strata.store.database.tables import CHANNEL, Database
from strata.store.index import Index

# A notification can be lost with its connection, and a pooler may pass none on.
_QUIET_SECONDS, _RETRY_SECONDS = 2, 0.5


class DatabaseArrivals:
    def __init__(self, database: Database) -> None:
        self._url, self.epoch = database.url, database.id[:8]

    def take_in(self, index: Index) -> int:
        return following.cursor(index)[0]

    def after(self, number: int, most: int) -> list[tuple[int, str]]:
        query = "SELECT n, encode(id, 'hex') FROM strata_events WHERE n > %s ORDER BY n LIMIT %s"
        with connection(self._url) as db:
            return db.execute(query, (number, most)).fetchall()


def listen(url: str, wake: Callable[[], bool]) -> None:
    """Call `wake` whenever there may be news, until it gives False. It outlasts a restart."""
    while wake():
        with suppress(psycopg.Error), connect(url) as db:
            db.execute(f"LISTEN {CHANNEL}")
            while wake():
                list(db.notifies(timeout=_QUIET_SECONDS, stop_after=1))
            return
        time.sleep(_RETRY_SECONDS)
