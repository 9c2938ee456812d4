"""Signing a browser in and out. The page stands alone, since `/static` needs a token too."""

import base64
import hashlib
import html
import re
from collections.abc import Mapping
from urllib.parse import parse_qs

from anyio import to_thread
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Route

from strata.server.credentials import SIGNED_IN_FOR
from strata.server.site import Site

PATH = "/sign-in"

_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { display: grid; place-items: center; min-height: 90vh; margin: 0 }
main { width: min(26rem, 88vw) }
h1 { font-size: 1.5rem; margin: 0 }
label { font-weight: 600 }
input, button { box-sizing: border-box; width: 100%; margin: .3rem 0 .6rem; padding: .6rem .75rem;
  font: inherit; border: 1px solid GrayText; border-radius: .4rem }
button { border: 0; background: #2f5fd0; color: #fff; font-weight: 600; cursor: pointer }
[role=alert] { color: light-dark(#b3261e, #ff9c94) }
"""
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
_POLICY = (
    f"default-src 'self'; style-src 'sha256-{_STYLE_HASH}'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
_PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style>
<main>
<h1>{title}</h1>
{body}
</main>
</html>
"""
_FORM = """\
<p>Open the link that <code>strata serve</code> printed, or paste a token from
<code>strata token create</code>.</p>
{alert}
<form method="post" action="{path}">
<input type="hidden" name="next" value="{next}">
<label for="token">Token</label>
<input id="token" name="token" type="password" autocomplete="off" required autofocus>
<button>Sign in</button>
</form>"""
_REFUSED = (
    '<p role="alert">That token is unknown, expired or revoked. '
    "A printed link lasts only as long as the server that printed it.</p>"
)


def page(going_to: str, *, refused: bool = False) -> Response:
    alert = _REFUSED if refused else ""
    form = _FORM.format(alert=alert, path=PATH, next=html.escape(_local(going_to)))
    text = _PAGE.format(style=_STYLE, title="Sign in to Strata", body=form)
    headers = {"Content-Security-Policy": _POLICY, "WWW-Authenticate": "Bearer"}
    return HTMLResponse(text, 401, headers)


def refusal_page(message: str, status: int, headers: Mapping[str, str]) -> Response:
    """Say why a request was turned away, to someone who may not be signed in."""
    body = f'<p role="alert">{html.escape(message)}</p><p><a href="/">Back to the console</a></p>'
    text = _PAGE.format(style=_STYLE, title="That cannot be done", body=body)
    return HTMLResponse(text, status, {**headers, "Content-Security-Policy": _POLICY})


def _local(target: str) -> str:
    """A path of this site, so that a sign-in link cannot send its user elsewhere."""
    is_local = re.fullmatch(r"/(?![/\\])[!-~]*", target) and not target.startswith("/sign-")
    return target if is_local else "/"


def routes(site: Site) -> list[BaseRoute]:
    holders = site.holders

    async def sign_in(request: Request) -> Response:
        source = await request.body() if request.method == "POST" else request.scope["query_string"]
        given = {name: values[0] for name, values in parse_qs(source.decode("latin-1")).items()}
        secret = given.get("token", "").strip()
        going_to = _local(given.get("next", "/"))
        if not (cookie := await to_thread.run_sync(holders.sign_in, secret)):
            return page(going_to, refused=bool(secret))
        response = RedirectResponse(going_to, 303)
        response.set_cookie(
            holders.cookie,
            cookie,
            max_age=int(SIGNED_IN_FOR.total_seconds()),
            secure=request.state.origin.startswith("https:"),
            httponly=True,
            samesite="lax",
        )
        return response

    async def sign_out(request: Request) -> Response:
        await to_thread.run_sync(holders.sign_out, request.state.holder)
        response = RedirectResponse("/", 303)
        response.delete_cookie(holders.cookie, httponly=True)
        return response

    return [
        Route(PATH, sign_in, methods=["GET", "POST"]),
        Route("/sign-out", sign_out, methods=["POST"]),
    ]
