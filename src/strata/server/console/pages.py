"""Rendering console pages: run the view as the caller, and put its answer in the frame."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from strata.core.context import Context
from strata.model.errors import StrataError
from strata.server import replies
from strata.server.console import assets, filters, inbox, labels
from strata.server.console.drift_cache import DriftCache
from strata.server.console.page_types import PageRequest, ViewFunction
from strata.server.console.usage import UsageCache
from strata.server.site import Site

Endpoint = Callable[[Request], Awaitable[Response]]


class Pages:
    def __init__(self, site: Site, actions: Mapping[str, object]) -> None:
        self.site = site
        self._drift_cache = DriftCache()
        self._usage_cache = UsageCache()
        self._for_operators = frozenset(n for n, it in site.operations.items() if it.operators_only)
        self._templates = Environment(
            loader=PackageLoader("strata.server.console"),
            autoescape=True,
            undefined=StrictUndefined,
            finalize=filters.visible,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.filters |= filters.FILTERS | {"without_places": site.without_places}
        self._templates.globals |= {
            "words": labels,
            "acts": actions,
            "url": filters.url,
            "static": f"/static/{assets.VERSION}",
            "delivery_place": "server" if site.settings.database else "clone",
            "code_url": filters.code_url,
            "gives_sources": site.settings.sources,
            "project": site.settings.name,
        }

    def endpoint(self, view: ViewFunction) -> Endpoint:
        async def respond(request: Request) -> Response:
            ask = self._ask(request)

            def render(context: Context) -> Response:
                # A page is no session, or each refresh of an agent's would leave a delivery.
                context.caller = replace(context.caller, session=None)
                page = view(context, ask)
                notices = map(self.site.without_places, dict.fromkeys(context.notices))
                frame = {
                    "waiting": inbox.count(context, ask),
                    "branch": context.checkout.branch,
                    "notices": list(filter(None, map(filters.for_browser, notices))),
                }
                text = self._render(request, page.template, frame | page.values)
                return HTMLResponse(text, page.status)

            try:
                return await self.site.read(request, render)
            except StrataError as error:
                return self.refusal(request, error)

        return respond

    def refusal(self, request: Request, error: StrataError) -> Response:
        status = replies.status_of(error)
        frame: dict[str, Any] = {
            "waiting": 0,
            "branch": None,
            "notices": [],
            "error": error,
            "status": status,
        }
        return HTMLResponse(self._render(request, "error.html", frame), status)

    def _ask(self, request: Request) -> PageRequest:
        query = {name: text.strip() for name, text in request.query_params.items() if text.strip()}
        withheld = frozenset() if request.state.holder.author.is_operator else self._for_operators
        return PageRequest(
            path=quote(request.scope["path"]),
            parts=request.path_params,
            query=query,
            drift_cache=self._drift_cache,
            usage_cache=self._usage_cache,
            served=self.site.served,
            withheld=withheld,
        )

    def _render(self, request: Request, template: str, values: dict[str, Any]) -> str:
        theme = request.cookies.get("strata-theme")
        return self._templates.get_template(template).render(
            values,
            ask=self._ask(request),
            holder=request.state.holder,
            theme=theme if theme in ("light", "dark") else "auto",
        )
