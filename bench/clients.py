"""Clients of the servers that are measured. They share those servers' cores, so they do little."""

import json
import selectors
import socket
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

from bench.common import Project

# Is given `ask(operation, **arguments)` and a name, and asks once.
Work = Callable[[Callable[..., None], str], object]


class _Client:
    def __init__(self, connection: socket.socket, host: str, token: str) -> None:
        self._connection = connection
        self._headers = f"Host: {host}\r\nAuthorization: Bearer {token}\r\n"
        self._received = b""

    def ask(self, operation: str, **arguments: object) -> None:
        body = json.dumps(arguments)
        request = (
            f"POST /api/v1/{operation} HTTP/1.1\r\n{self._headers}"
            f"Idempotency-Key: {uuid.uuid4()}\r\nContent-Length: {len(body)}\r\n\r\n{body}"
        )
        self._connection.sendall(request.encode())

    def receive(self) -> bool:
        """Whether the answer is now whole. Anything but a success ends the benchmark."""
        chunk = self._connection.recv(1 << 20)
        assert chunk, "The server closed a connection."
        self._received += chunk
        head, parted, body = self._received.partition(b"\r\n\r\n")
        if not parted:
            return False
        if len(body) < int(head.lower().partition(b"content-length:")[2].split()[0]):
            return False
        assert head.startswith(b"HTTP/1.1 20"), self._received
        self._received = b""
        return True


def load(url: str, tokens: list[str], work: Work, seconds: float) -> int:
    """Have each client ask once, and again and again for so long. Gives how many were answered."""
    address = urlsplit(url)
    answered = 0
    with ExitStack() as stack, selectors.DefaultSelector() as waiting:
        end = time.perf_counter() + seconds
        for token in tokens:
            connection = socket.create_connection((address.hostname, address.port))
            client = _Client(stack.enter_context(connection), address.netloc, token)
            waiting.register(connection, selectors.EVENT_READ, client)
            work(client.ask, "")
        while waiting.get_map():
            for key, _ in waiting.select():
                if not key.data.receive():
                    continue
                answered += 1
                if time.perf_counter() < end:
                    work(key.data.ask, "")
                else:
                    waiting.unregister(key.fileobj)
    return answered


@contextmanager
def mcp_server(project: Project, command: tuple[object, ...]) -> Iterator[tuple[int, Callable]]:
    """A server on standard input: its process id, and `ask(method, **parameters)`."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=project.path, env=project.environment, **pipes) as server:

        def ask(method: str, **parameters: object) -> dict:
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
            print(json.dumps(message), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"]

        hello = {"capabilities": {}, "clientInfo": {"name": "bench"}}
        ask("initialize", protocolVersion="2025-11-25", **hello)
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=server.stdin)
        yield server.pid, ask
