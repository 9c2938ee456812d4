"""The checks that every request passes before any route sees it.

They are made here so that a new route is closed by default.
"""

import asyncio
import hmac
import ipaddress
import re
from collections.abc import Mapping
from urllib.parse import parse_qs

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from strata.model import limits
from strata.model.errors import StrataError
from strata.server import hooks, login, replies
from strata.server.credentials import Holder
from strata.server.rates import Rates
from strata.server.site import Site

BODY_BYTES = limits.LINE_BYTES
_SAFE = ("GET", "HEAD")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", re.ASCII)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'; object-src 'none'",
    "X-Content-Type-Options": "nosniff",
    # With `no-referrer`, a form's Origin would be `null`.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class AuthMiddleware:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app = app
        self._site = site
        self._rates = Rates(site.settings.rate)
        self._origins = {origin.partition("://")[2]: origin for origin in site.settings.origins}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        answering = False

        async def send_guarded(message: Message) -> None:
            nonlocal answering
            if message["type"] == "http.response.start":
                answering = True
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope, receive)
        try:
            admitted = await self._admit(request)
        except StrataError as error:
            admitted = turned_away(request, error)
        except ClientDisconnect:
            return None
        if isinstance(admitted, Response):
            return await admitted(scope, receive, send_guarded)
        unread: list[Message] = [{"type": "http.request", "body": admitted}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        try:
            await self._app(scope, receive_again, send_guarded)
        except asyncio.CancelledError:
            if not self._site.feed.closed:
                raise
            if not answering:  # it outlasted the time that a stopping server gives
                message = "The server stopped before this was done. See `log`, then try again."
                await replies.refusal(StrataError("stopped", message))(scope, receive, send_guarded)

    async def _admit(self, request: Request) -> bytes | Response:
        """The request's body, or the answer that turns it away."""
        request.state.origin = self._origin(request)
        path = request.scope["path"]
        if path == "/health":
            return b""
        try:
            holder = await self._holder(request)
        except StrataError as error:  # it names the database, and nobody is known to be asking
            message = "The server cannot use its database. Its standard error says why; try again."
            raise StrataError(error.code, message) from None
        request.state.holder = holder
        address = request.client.host if request.client else ""
        is_free = holder and path.startswith("/static/")
        caller = holder.id if holder else address
        wait = 0 if is_free else self._rates.wait(caller)
        if wait:
            message = f"That is over {self._rates.per_minute:,} requests a minute. Wait {wait} s."
            too_many = StrataError("rate_limited", message)
            return turned_away(request, too_many, {"Retry-After": str(wait)})
        if path == login.PATH:
            return await _body(request)
        if not holder:
            return _unauthenticated(request)
        body = await _body(request, hooks.BODY_BYTES if path == hooks.PATH else BODY_BYTES)
        if holder.csrf:
            _require_own_page(request, holder, body)
        return body

    def _origin(self, request: Request) -> str:
        """Check the Host and Origin headers, and give this server's origin.

        A page of another site can reach loopback by pointing its own name there.
        """
        host = request.headers.get("host", "").lower()
        if not (own := self._origins.get(host)):
            if not _cannot_be_rebound(host):
                raise StrataError(
                    "foreign_host",
                    f"This server does not answer to {host[:100]!r}. "
                    "Start it with `--url` and the address that its users type.",
                )
            own = f"{request.scope['scheme']}://{host}"
        origin = request.headers.get("origin", own).lower()
        if origin != own and origin not in self._origins.values():
            raise StrataError(
                "foreign_origin", f"A page from {origin[:100]!r} may not call this server."
            )
        return own

    async def _holder(self, request: Request) -> Holder | None:
        holders = self._site.holders
        if (given := request.headers.get("authorization")) is not None:
            scheme, _, secret = given.partition(" ")
            if scheme.lower() != "bearer":
                return None
            return await holders.of(secret.strip(), browser=False)
        cookie = request.cookies.get(holders.cookie)
        return await holders.of(cookie, browser=True) if cookie else None


def _cannot_be_rebound(host: str) -> bool:
    if not (match := _HOST.fullmatch(host)):
        return False
    try:
        ipaddress.ip_address(match[1] or match[2])
    except ValueError:
        return match[2] == "localhost"
    return True


def _is_for_programs(request: Request) -> bool:
    return bool(request.scope["path"].startswith(("/api/", "/mcp", "/metrics", "/contribute")))


def wants_page(request: Request) -> bool:
    """Whether a refusal should be a page for a person, rather than JSON."""
    return "text/html" in request.headers.get("accept", "") and not _is_for_programs(request)


def turned_away(
    request: Request, error: StrataError, headers: Mapping[str, str] | None = None
) -> Response:
    """A refusal that needs no token to show: a plain page for a person, or else JSON."""
    if wants_page(request):
        return login.refusal_page(error.message, replies.status_of(error), headers or {})
    return replies.refusal(error, headers)


def _unauthenticated(request: Request) -> Response:
    if wants_page(request):
        query = request.scope["query_string"].decode("latin-1")
        target = request.scope["path"]
        if query:
            target += f"?{query}"
        return login.page(target if request.method in _SAFE else "/")
    message = (
        "The token is missing, unknown, expired or revoked. Send `Authorization: Bearer TOKEN`; "
        "an operator makes one with `strata token create`."
    )
    if request.headers.get("sec-fetch-site") == "same-origin":  # one of our own pages
        message = "You are signed out, or your token was revoked. Reload the page to sign in."
    error = StrataError("unauthenticated", message)
    return replies.refusal(error, {"WWW-Authenticate": "Bearer"})


async def _body(request: Request, most: int = BODY_BYTES) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise StrataError(
                "too_large", f"The body is over the limit of {most:,} bytes. Shorten it."
            )
    return bytes(body)


def _require_own_page(request: Request, holder: Holder, body: bytes) -> None:
    """Refuse a browser's request that did not come from one of our pages.

    A browser sends its cookie whoever asks, and other ports of this host count as this site.
    """
    if request.method in _SAFE:
        elsewhere = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        is_link = request.headers.get("sec-fetch-dest") == "document"
        if elsewhere and (_is_for_programs(request) or not is_link):
            raise StrataError("foreign_origin", "Another site's page may not call this server.")
        return
    given = request.headers.get("x-csrf-token")
    if given is None and "urlencoded" in request.headers.get("content-type", ""):
        given = parse_qs(body.decode("latin-1")).get("csrf", [""])[0]
    if not hmac.compare_digest((given or "").encode(errors="replace"), holder.csrf.encode()):
        raise StrataError(
            "csrf", "The request's CSRF value is missing or old. Reload the page and try again."
        )
