"""Connections to PostgreSQL: lending them, and saying what went wrong without the password."""

import atexit
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TypeAlias
from urllib.parse import urlsplit

from strata.model.errors import StrataError, UsageError
from strata.system.installer import how_to_add

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
except ImportError:
    raise StrataError(
        "missing_extra",
        "PostgreSQL needs the `postgres` extra. " + how_to_add('"psycopg[binary]"'),
    ) from None

Connection: TypeAlias = psycopg.Connection[psycopg.rows.TupleRow]

# A peer that vanished is noticed within half a minute. The URL may say otherwise.
_DEFAULTS: dict[str, str | int] = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
    "fallback_application_name": "strata",
}
# What is acknowledged must be on disk, and a lock must show what was done under it, whatever the
# database does by default. A writer that hangs must not keep the others from writing.
_BEGINNING = """
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
SET LOCAL lock_timeout = '60s'; SET LOCAL idle_in_transaction_session_timeout = '{seconds}s';
SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') = 'off'
"""
_MOST_IDLE = 20  # as many as a server has threads
# psycopg's own pool hides why it cannot connect, and starts threads that a command has no use for.
_idle: dict[str, list[Connection]] = defaultdict(list)


def _parameters(url: str) -> dict[str, str]:
    with suppress(psycopg.Error, ValueError):
        # libpq would take the rest of a password that holds an `@` for the host, and show it.
        if url.startswith(("postgresql://", "postgres://")) and url.count("@") < 2:
            given = conninfo_to_dict(url)
            # With the `@` left out, it would take the password for the port.
            port_is_number = not str(given.get("port", "")).strip("0123456789,")
            if "@" not in urlsplit(url).path and port_is_number:
                return {name: str(value) for name, value in given.items()}
    raise UsageError(
        "Give the database as postgresql://USER:PASSWORD@HOST:PORT/NAME, "
        "with any `@`, `/` or `%` in the password percent-encoded."
    )


def shown(url: str) -> str:
    given = _parameters(url)
    port = f":{given['port']}" if "port" in given else ""
    return f"postgresql://{given.get('host', '')}{port}/{given.get('dbname', '')}"


def connect(url: str) -> Connection:
    """Open a connection that the caller keeps. Raises psycopg's errors."""
    given = _parameters(url)
    if timeout := os.environ.get("PGCONNECT_TIMEOUT"):
        given.setdefault("connect_timeout", timeout)
    # Prepared statements would not survive a pooler that lends its connections by transaction.
    return psycopg.connect(
        psycopg.conninfo.make_conninfo("", **(_DEFAULTS | given)),
        autocommit=True,
        prepare_threshold=None,
        client_encoding="utf8",
    )


def _take(url: str) -> Connection:
    while True:
        try:
            idle = _idle[url].pop()
        except IndexError:
            return connect(url)
        # The database may have been restarted meanwhile. Its farewell is read first, then the end.
        with suppress(psycopg.OperationalError):
            idle.pgconn.consume_input()
            idle.pgconn.consume_input()
            return idle
        idle.close()


@contextmanager
def connection(url: str) -> Iterator[Connection]:
    """Lend one, in autocommit. Raises `unreachable`, or `database` for what it refuses."""
    lent = None
    try:
        lent = _take(url)
        yield lent
    except psycopg.Error as error:
        cause = " ".join((error.diag.message_primary or str(error).partition("\n")[0]).split())
        if lent is None or lent.closed:
            message = f"{shown(url)} is out of reach: {cause}. Check it and the URL, and try again."
            raise StrataError("unreachable", message) from None
        advice = "Check its role's rights, its space and its log."
        if isinstance(error, psycopg.errors.LockNotAvailable):
            advice = "Another writer, such as an import, holds the ledger. Try again."
        raise StrataError("database", f"{shown(url)} refused: {cause}. {advice}") from None
    finally:
        if lent is not None:
            is_idle = lent.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
            if is_idle and len(_idle[url]) < _MOST_IDLE:
                _idle[url].append(lent)
            else:
                lent.close()


@contextmanager
def transaction(url: str, *, seconds: int = 30) -> Iterator[Connection]:
    """A transaction, as every write needs. It is ended if it says nothing for so many seconds."""
    with connection(url) as db, db.transaction():
        db.execute(_BEGINNING.format(seconds=seconds))
        yield db


if hasattr(os, "register_at_fork"):  # two processes must not speak on one connection
    os.register_at_fork(after_in_child=_idle.clear)


@atexit.register
def _close() -> None:
    for idle in _idle.values():
        while idle:
            idle.pop().close()
