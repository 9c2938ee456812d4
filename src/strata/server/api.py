"""The HTTP API: a route for each operation."""

from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from strata.core.acts import DryRun
from strata.core.context import Context
from strata.core.filters import Filters, narrowed
from strata.core.registry import Operation
from strata.model.errors import UsageError
from strata.model.input import convert, parse_json
from strata.ops.export import Export, export
from strata.server import replies
from strata.server.idempotency import Replayed
from strata.server.site import Site

PREFIX = "/api/v1"
CANVAS = f"{PREFIX}/canvas"
_MOST_CARDS = 5000


async def body_of(request: Request) -> dict[str, Any]:
    body = await request.body()
    given = parse_json(body) if body.strip() else {}
    if not isinstance(given, dict):
        raise UsageError('The body must be a JSON object, such as {"id": "..."}.')
    return given


async def _arguments(request: Request) -> dict[str, Any]:
    """Read a request's arguments. A name that is repeated in a query gives a list."""
    query = request.query_params
    if request.method != "POST":
        lists = {name: query.getlist(name) for name in query}
        return {name: values if len(values) > 1 else values[0] for name, values in lists.items()}
    if query:
        raise UsageError("A POST takes its arguments as a JSON body. Move them out of the URL.")
    return await body_of(request)


def _route(site: Site, operation: Operation) -> Route:
    async def answer(request: Request) -> Response:
        reply = await site.call(request, operation.name, **await _arguments(request))
        body = msgspec.to_builtins(reply.result) | {"ok": reply.ok, "notices": reply.notices}
        is_new = reply.ok and not isinstance(reply.result, Replayed | DryRun)
        if operation.creates_record and is_new:
            return replies.json(body, 201, {"Location": f"{PREFIX}/show?id={body['id']}"})
        if request.method != "POST" and (cursor := getattr(reply.result, "next", None)):
            query = request.url.include_query_params(after=cursor).query
            return replies.json(body, 200, {"Link": f'<{request.url.path}?{query}>; rel="next"'})
        return replies.json(body)

    methods = ["GET", "POST"] if operation.read_only else ["POST"]
    return Route(f"{PREFIX}/{operation.name}", answer, methods=methods)


def _canvas(site: Site) -> Route:
    """Serve `export`'s canvas as a value. `export` itself writes files, so it is not offered."""

    async def answer(request: Request) -> Response:
        filters = convert(await _arguments(request), Filters)

        def draw(context: Context) -> object:
            records, where = narrowed(context, filters, "live")
            if records.count(where) > _MOST_CARDS:
                raise UsageError(f"That is over {_MOST_CARDS:,} cards. Filter by scope or kind.")
            made = export(context, Export(**msgspec.structs.asdict(filters), format="canvas"))
            return getattr(made, "document", None)

        return replies.json(await site.read(request, draw))

    return Route(CANVAS, answer)


def routes(site: Site) -> list[BaseRoute]:
    return [*(_route(site, operation) for operation in site.operations.values()), _canvas(site)]
