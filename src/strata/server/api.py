"""The HTTP API: a route for each operation."""

from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from strata.model.errors import UsageError
from strata.model.input import parse_json
from strata.ops.registry import Operation
from strata.server import replies
from strata.server.site import Site

PREFIX = "/api/v1"


async def body_of(request: Request) -> dict[str, Any]:
    body = await request.body()
    given = parse_json(body) if body.strip() else {}
    if not isinstance(given, dict):
        raise UsageError('The body must be a JSON object, such as {"id": "..."}.')
    return given


def _route(site: Site, operation: Operation) -> Route:
    async def answer(request: Request) -> Response:
        query = request.query_params
        given = {n: query.getlist(n) if len(query.getlist(n)) > 1 else query[n] for n in query}
        given = await body_of(request) if request.method == "POST" else given
        reply = await site.call(request, operation.name, **given)
        return replies.json(msgspec.to_builtins(reply.result) | {"notices": reply.notices})

    methods = ["GET", "POST"] if operation.read_only else ["POST"]
    return Route(f"{PREFIX}/{operation.name}", answer, methods=methods)


def routes(site: Site) -> list[BaseRoute]:
    return [_route(site, operation) for operation in site.operations.values()]
