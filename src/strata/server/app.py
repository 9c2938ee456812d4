"""The web application: the gate, then our routes, then the console's."""

import importlib
import importlib.util

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from strata.model.errors import StrataError
from strata.server import api, replies, signing_in
from strata.server.gate import Gate
from strata.server.site import Site


async def _refused(_request: Request, error: Exception) -> Response:
    assert isinstance(error, StrataError)
    return replies.refusal(error)


def _console(site: Site) -> list[BaseRoute]:
    if not importlib.util.find_spec("strata.server.console"):
        return []
    routes = getattr(importlib.import_module("strata.server.console"), "routes", None)
    return list(routes(site)) if routes else []


def application(site: Site) -> Starlette:
    async def health(_request: Request) -> Response:
        return replies.json({"status": "ok"})

    routes = [Route("/health", health), *signing_in.routes(site), *api.routes(site)]
    return Starlette(
        routes=[*routes, *_console(site)],
        middleware=[Middleware(Gate, site)],
        exception_handlers={StrataError: _refused},
    )
