"""Listening on a port until told to stop."""

import socket
from collections.abc import Callable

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


def serve(site: Site, listener: socket.socket, ready: Callable[[], None]) -> None:
    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            ready()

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
