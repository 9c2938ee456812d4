"""Assembling the web application: the middleware, the API's routes, and the console's."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial

from anyio import to_thread
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from strata.model.errors import StrataError, suggest
from strata.project.checkout import Checkout
from strata.server import (
    api,
    console,
    events,
    hooks,
    legacy_routes,
    login,
    mcp,
    metrics,
    openapi,
    replies,
    scheduler,
)
from strata.server.auth_middleware import AuthMiddleware, turned_away, wants_page
from strata.server.console.forms import ACTIONS
from strata.server.console.pages import Pages
from strata.server.site import Site


async def _refused(pages: Pages, request: Request, error: Exception) -> Response:
    if isinstance(error, StrataError):
        return turned_away(request, error)
    if not isinstance(error, HTTPException):
        bug = "This is a bug in Strata. The server's standard error has the traceback; report it."
        return turned_away(request, StrataError("bug", bug))
    code = "bad_method" if error.status_code == 405 else "not_found"
    if wants_page(request) and getattr(request.state, "holder", None):
        response = pages.refusal(request, StrataError(code, "There is no page at this address."))
        response.headers.update(error.headers or {})
    else:
        refusal = StrataError(code, f"{error.detail}. {openapi.PATH} lists the routes.")
        response = replies.refusal(refusal, error.headers)
    response.status_code = error.status_code
    return response


def _own_routes(site: Site, counts: metrics.Metrics, remote: mcp.Mcp) -> list[BaseRoute]:
    described = cache(lambda: openapi.document(list(site.operations.values())))

    def health(_request: Request) -> Response:
        root = site.settings.root
        if url := site.settings.database:
            from strata.store.postgres.tables import Database

            try:
                Database.at(url)
            except StrataError:
                return replies.json({"status": "no database"}, 503)
            return replies.json({"status": "ok"})
        if root.is_dir() and Checkout.around(root).settings("config.toml"):
            return replies.json({"status": "ok"})
        return replies.json({"status": "no base"}, 503)

    async def measures(request: Request) -> Response:
        records = await site.read(request, metrics.live_records)
        text = counts.text(records, sum(site.feed.streams.values()))
        return Response(text, media_type=metrics.MEDIA_TYPE)

    routes = [
        Route("/health", health),
        Route("/metrics", measures),
        Route(openapi.PATH, lambda _request: replies.json(described())),
        Route(mcp.PATH, remote),
        *login.routes(site),
        *api.routes(site),
        *events.routes(site),
        *hooks.routes(site),
        *legacy_routes.routes(site),
    ]
    allowed = {route.path: route.methods for route in routes if isinstance(route, Route)}

    async def unknown(request: Request) -> Response:
        """Refuse any other path under the API, for which the console would give a page."""
        if methods := allowed.get(request.scope["path"]):
            raise HTTPException(405, headers={"Allow": ", ".join(sorted(methods))})
        hint = suggest(request.path_params["name"], site.operations)
        raise StrataError("not_found", f"A server offers no such operation. {hint}")

    every = ["GET", "POST", "PUT", "PATCH", "DELETE"]
    return [*routes, Route(f"{api.PREFIX}/{{name:path}}", unknown, methods=every)]


def application(site: Site) -> Starlette:
    counts = metrics.Metrics()
    remote = mcp.Mcp(site)
    pages = Pages(site, ACTIONS)
    refused = partial(_refused, pages)

    @asynccontextmanager
    async def lifespan(_app: Starlette) -> AsyncIterator[None]:
        # These check tokens and health, each with a connection to any database.
        to_thread.current_default_thread_limiter().total_tokens = 4
        work = (site.feed.watch(), remote.run(), *scheduler.scheduled(site, counts))
        tasks = list(map(asyncio.create_task, work))
        yield
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)

    return Starlette(
        routes=[*_own_routes(site, counts, remote), *console.routes(pages)],
        middleware=[
            Middleware(metrics.MetricsMiddleware, counts),
            Middleware(AuthMiddleware, site),
        ],
        exception_handlers=dict.fromkeys((StrataError, HTTPException, Exception), refused),
        lifespan=lifespan,
    )
