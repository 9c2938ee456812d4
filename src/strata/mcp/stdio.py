"""MCP over standard input and output: a JSON-RPC loop, one message to a line.

The official SDK takes over a second to import, and a harness may start its turn without a server
that slow. Every request gets an answer, and the process ends when its input does.
"""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from strata.mcp import tools
from strata.model import limits
from strata.model.errors import StrataError, UsageError, suggest
from strata.model.input import parse_json
from strata.ops.models import turns
from strata.ops.registry import MODULES
from strata.version import __version__

HANDSHAKE_REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS_REVISIONS = ("2026-07-28",)

_META = "io.modelcontextprotocol/"
_SERVER = {"name": "strata", "version": __version__}
_CACHING = {"ttlMs": 0, "cacheScope": "private"}
_PARSE, _INVALID, _NO_METHOD, _PARAMS, _INTERNAL, _REVISION = (
    *(-32700, -32600, -32601, -32602, -32603, -32022),
)
_JUDGED = (b'"claim"', b'"write"', b'"publish"', b'"ratify"', b'"rejudge"')
_USAGE = """\
usage: strata mcp [--tools default|all] [--url URL] [-C FOLDER]

Serve memory to an agent over MCP, on standard input and output.

  --tools all   Offer every operation that an agent may use
  --url URL     Use a `strata serve`, with the token in STRATA_TOKEN (default: STRATA_URL)
  -C FOLDER     Run as if started there"""


class _Failure(Exception):
    def __init__(self, code: int, message: str, data: object = None) -> None:
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})


def _member(parent: dict[str, Any], name: str) -> dict[str, Any]:
    value = parent.get(name)
    return value if isinstance(value, dict) else {}


class Server:
    offer = {"capabilities": {"tools": {}}, "instructions": tools.INSTRUCTIONS}

    def __init__(self, home: Path, everything: bool) -> None:
        self._home, self._tools = home, tools.offered(everything)
        self._everything = everything
        self._client = ""
        # Where the harness gives no session id, this process's life stands in for the session.
        self._session = f"mcp-{os.urandom(8).hex()}"

    def answer(self, line: bytes) -> object:
        """The reply to a line, or None if it needs none."""
        try:
            message = parse_json(line.removeprefix(b"\xef\xbb\xbf"))
        except StrataError as error:
            return self.refuse(line, _PARSE, error.message)
        if isinstance(message, list) and message:  # a batch, which 2025-03-26 allows
            return list(filter(None, map(self._answer, message))) or None
        return self._answer(message)

    @staticmethod
    def refuse(line: bytes, code: int, message: str) -> dict[str, Any]:
        """A client waits for ever unless the error carries its id, so look for one."""
        import re

        member = rb'"id"\s*:\s*(\d{1,15}|"[\w.:-]{1,100}")\s*'
        version = rb'(?:"jsonrpc"\s*:\s*"2.0"\s*,?\s*)?'
        found = re.match(rb"\s*\{[^{]{0,200}?" + member, line) or re.search(
            member + rb",?\s*" + version + rb"\}\s*$", line[-300:]
        )
        request_id = msgspec.json.decode(found[1].lstrip(b"0") or b"0") if found else None
        return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}}

    def _answer(self, message: object) -> dict[str, Any] | None:
        request = message if isinstance(message, dict) else {}
        method = request.get("method")
        is_response = method is None and ("result" in request or "error" in request)
        if is_response or (isinstance(method, str) and "id" not in request):
            return None
        reply = {"jsonrpc": "2.0", "id": request.get("id")}
        try:
            if not isinstance(method, str):
                raise _Failure(_INVALID, "A request is an object with a `method`.")
            return reply | {"result": self._result(method, _member(request, "params"))}
        except _Failure as failure:
            return reply | {"error": failure.error}
        except Exception as error:
            failed = f"This is a bug in Strata: {error!r}"
            return reply | {"error": _Failure(_INTERNAL, failed).error}

    def _result(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        if method == "initialize":
            self._client = str(_member(params, "clientInfo").get("name", ""))
            asked = params.get("protocolVersion")
            revision = asked if asked in HANDSHAKE_REVISIONS else HANDSHAKE_REVISIONS[-1]
            return {"protocolVersion": revision, "serverInfo": _SERVER, **self.offer}
        meta = _member(params, "_meta")
        stated = meta.get(f"{_META}protocolVersion")
        if stated is not None and stated not in STATELESS_REVISIONS:
            data = {"supported": STATELESS_REVISIONS, "requested": stated}
            raise _Failure(_REVISION, "Unsupported protocol version", data)
        result: dict[str, Any] = {}
        if method == "server/discover":
            result = {"supportedVersions": STATELESS_REVISIONS, **self.offer, **_CACHING}
        elif method == "tools/list":
            result = {"tools": self.listed()}
            result |= _CACHING if stated else {}
        elif method == "tools/call":
            result = self._call(params, meta)
        elif method != "ping":
            raise _Failure(_NO_METHOD, f"There is no method {method[:100]!r}.")
        if stated or method == "server/discover":
            result |= {"resultType": "complete", "_meta": {f"{_META}serverInfo": _SERVER}}
        return result

    def _call(self, params: dict[str, Any], meta: dict[str, Any]) -> dict[str, Any]:
        name, arguments = str(params.get("name")), params.get("arguments") or {}
        if name in MODULES and name not in self._tools:
            raise _Failure(_PARAMS, f"This server does not offer {name!r}. Run `strata {name}`.")
        if name not in self._tools:
            raise _Failure(
                _PARAMS, f"There is no tool {name[:100]!r}. {suggest(name, self._tools)}"
            )
        if not isinstance(arguments, dict):
            raise _Failure(_PARAMS, "`arguments` must be an object.")
        client = str(_member(meta, f"{_META}clientInfo").get("name", self._client))
        session = str(meta.get("sessionId") or meta.get("threadId") or self._session)
        return self.perform(name, arguments, client, session[: limits.LABEL_CHARS])

    def listed(self) -> list[dict[str, Any]]:
        return [tools.describe(tool, self._everything) for tool in self._tools.values()]

    def perform(
        self, name: str, arguments: dict[str, Any], client: str, session: str
    ) -> dict[str, Any]:
        return tools.call(self._tools[name], arguments, self._home, client, session)


def serve(server: Server, source: BinaryIO, sink: BinaryIO) -> None:
    """Calls are taken in order. One that waits for a judge lets those after it go first."""
    sending = threading.Lock()

    def send(reply: object) -> None:
        if reply is not None:
            with sending:
                sink.write(msgspec.json.encode(reply) + b"\n")
                sink.flush()

    def answer_aside(line: bytes, free: threading.Event) -> None:
        turns.step_aside.set(free.set)
        try:
            with suppress(BrokenPipeError):  # the loop learns of it by itself
                send(server.answer(line))
        finally:
            free.set()

    while line := source.readline(limits.LINE_BYTES + 1):
        if len(line) > limits.LINE_BYTES:
            start = end = line
            while line and not line.endswith(b"\n"):
                line = source.readline(limits.LINE_BYTES)
                end = end[-300:] + line
            message = f"The message is over the limit of {limits.LINE_BYTES:,} bytes. Shorten it."
            send(server.refuse(start[:400] + end[-300:], _INVALID, message))
        elif any(name in line for name in _JUDGED):  # a wrong guess only costs a thread
            free = threading.Event()
            threading.Thread(target=answer_aside, args=(line, free)).start()
            free.wait()
        elif line.strip():
            send(server.answer(line))


def start(arguments: Sequence[str], show: Callable[[str], None]) -> int:
    """The options are read by hand, since importing argparse would slow the first answer."""
    words = [w for word in arguments for w in (word.split("=", 1) if word[:2] == "--" else [word])]
    if "--help" in words or "-h" in words:
        show(_USAGE)
        return 0
    options = dict(zip(words[::2], words[1::2], strict=False))
    chosen = options.pop("--tools", "default")
    home = Path(options.pop("-C", ".")).absolute()
    url = options.pop("--url", None)
    if options or len(words) % 2 or chosen not in ("default", "all"):
        raise UsageError(
            "The options are `--tools all`, `--url` and `-C`. See `strata mcp --help`."
        )
    server = Server(home, chosen == "all")
    if url is not None or os.environ.get("STRATA_URL", "").strip():
        from strata.mcp.relay import Relay

        server = Relay(home, chosen == "all", url)
    # Whatever a library prints must not land in the protocol's stream.
    sink, sys.stdout = sys.stdout, sys.stderr
    try:
        serve(server, sys.stdin.buffer, sink.buffer)
    except (BrokenPipeError, KeyboardInterrupt):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sink.fileno())
    return 0
