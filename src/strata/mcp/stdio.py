"""Answers MCP's methods for a client on standard input and output.

The official SDK takes over a second to import, and a harness may start its turn without a server
that slow.
"""

import os
from pathlib import Path
from typing import Any

from strata.core import aliases, registry
from strata.core.warm import Warm
from strata.mcp import tools
from strata.mcp.loop import INVALID_REQUEST, Failure, id_in, member
from strata.model import limits
from strata.model.errors import suggest
from strata.version import __version__

HANDSHAKE_REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS_REVISIONS = ("2026-07-28",)

_META = "io.modelcontextprotocol/"
_SERVER = {"name": "strata", "version": __version__}
_CACHING = {"ttlMs": 0, "cacheScope": "private"}
_METHOD_NOT_FOUND = -32601
_INVALID_PARAMS = -32602
_INTERNAL_ERROR = -32603
_UNSUPPORTED_REVISION = -32022


class Server:
    offer = {"capabilities": {"tools": {}}, "instructions": tools.INSTRUCTIONS}

    def __init__(self, home: Path, everything: bool) -> None:
        self._home = home
        self._tools = tools.offered(everything)
        self._everything = everything
        self._client = ""
        self._warm = Warm()
        # Where the harness gives no session id, this process's life stands in for the session.
        self._session = f"mcp-{os.urandom(8).hex()}"

    def answer(self, message: object) -> object:
        """The reply, or None if it needs none."""
        if isinstance(message, list) and message:  # a batch, which 2025-03-26 allows
            return list(filter(None, map(self._answer, message))) or None
        return self._answer(message)

    def _answer(self, message: object) -> dict[str, Any] | None:
        request = message if isinstance(message, dict) else {}
        request_id = id_in(message)
        method = request.get("method")
        is_response = method is None and ("result" in request or "error" in request)
        # Some clients give a notification a null id.
        is_notification = "id" not in request or str(method).startswith("notifications/")
        if is_response or (isinstance(method, str) and request_id is None and is_notification):
            return None
        try:
            if not isinstance(method, str) or request_id is None:
                why = "A request is an object with a `method`, and text or an integer as its `id`."
                raise Failure(INVALID_REQUEST, why)
            result = self._result(method, member(request, "params"))
            return {"jsonrpc": "2.0", "id": request_id, "result": result}
        except Failure as failure:
            return failure.reply(request_id)
        except Exception as error:
            return Failure(_INTERNAL_ERROR, f"This is a bug in Strata: {error!r}").reply(request_id)

    def _result(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        if method == "initialize":
            self._client = str(member(params, "clientInfo").get("name", ""))
            asked = params.get("protocolVersion")
            revision = asked if asked in HANDSHAKE_REVISIONS else HANDSHAKE_REVISIONS[-1]
            return {"protocolVersion": revision, "serverInfo": _SERVER, **self.offer}
        meta = member(params, "_meta")
        client = self._client
        stateless = method == "server/discover" or f"{_META}protocolVersion" in meta
        if stateless:
            _require_envelope(meta)
            client = str(member(meta, f"{_META}clientInfo").get("name", ""))
        result: dict[str, Any] = {}
        if method == "server/discover":
            result = {"supportedVersions": STATELESS_REVISIONS, **self.offer, **_CACHING}
        elif method == "tools/list":
            result = {"tools": self.listed(), **(_CACHING if stateless else {})}
        elif method == "tools/call":
            result = self._call_tool(params, meta, client)
        elif method != "ping" or stateless:
            raise Failure(_METHOD_NOT_FOUND, f"There is no method {method[:100]!r}.")
        if stateless:
            result |= {"resultType": "complete", "_meta": {f"{_META}serverInfo": _SERVER}}
        return result

    def _call_tool(
        self, params: dict[str, Any], meta: dict[str, Any], client: str
    ) -> dict[str, Any]:
        name = str(params.get("name"))
        arguments = params.get("arguments") or {}
        if name not in self._tools and registry.find(name):
            raise Failure(
                _INVALID_PARAMS, f"This server does not offer {name!r}. Run `strata {name}`."
            )
        if name not in self._tools:
            hint = aliases.instead_of_tool(name, registry.load_all()) or suggest(name, self._tools)
            raise Failure(_INVALID_PARAMS, f"There is no tool {name[:100]!r}. {hint}")
        if not isinstance(arguments, dict):
            raise Failure(_INVALID_PARAMS, "`arguments` must be an object.")
        session = str(meta.get("sessionId") or meta.get("threadId") or self._session)
        return self.perform(name, arguments, client, session[: limits.LABEL_CHARS])

    def listed(self) -> list[dict[str, Any]]:
        return [tools.describe(tool, self._everything) for tool in self._tools.values()]

    def perform(
        self, name: str, arguments: dict[str, Any], client: str, session: str
    ) -> dict[str, Any]:
        return tools.call(self._tools[name], arguments, self._home, client, session, self._warm)

    def close(self) -> None:
        self._warm.close()


def _require_envelope(meta: dict[str, Any]) -> None:
    """Refuse a request that does not say what a handshake would have said."""
    stated = meta.get(f"{_META}protocolVersion")
    if isinstance(stated, str) and stated not in STATELESS_REVISIONS:
        data = {"supported": STATELESS_REVISIONS, "requested": stated}
        raise Failure(_UNSUPPORTED_REVISION, "Unsupported protocol version", data)
    if not (isinstance(stated, str) and isinstance(meta.get(f"{_META}clientCapabilities"), dict)):
        why = f"`_meta` needs `{_META}protocolVersion` and `{_META}clientCapabilities`."
        raise Failure(_INVALID_PARAMS, why)
