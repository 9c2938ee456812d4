"""Listening on a port until told to stop."""

import socket
import sys
from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property

import uvicorn

from strata.model.errors import StrataError
from strata.server.app import application
from strata.server.site import Site

_GRACE = 10


def bind(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise StrataError(
            "cannot_listen",
            f"Cannot listen on {host} port {port}: {cause}. Choose another with --host or --port.",
        ) from None


def _unlock_cached_properties() -> None:
    """Python 3.11 has one lock for a cached property of all instances, and 3.12 has none.

    With it, a request that waits for the index's lock while opening its store blocks the request
    that holds that lock. No instance is shared between requests, so nothing needs it.
    """
    if sys.version_info < (3, 12):
        unlocked = property(lambda _: nullcontext(), lambda _self, _lock: None)
        cached_property.lock = unlocked  # type: ignore[attr-defined]


def serve(site: Site, listener: socket.socket, ready: Callable[[], None]) -> None:
    _unlock_cached_properties()

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            ready()

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            site.feed.close()  # or uvicorn would wait for streams that never end
            await super().shutdown(sockets)

    config = uvicorn.Config(
        application(site),
        log_level="warning",
        access_log=False,  # it would hold the sign-in link
        server_header=False,
        proxy_headers=False,
        ws="none",
        lifespan="on",
        timeout_graceful_shutdown=_GRACE,
    )
    Server(config).run([listener])
