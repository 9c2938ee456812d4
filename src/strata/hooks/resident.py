"""The resident process: it keeps the hooks' code and the model loaded, and forks their workers.

`strata mcp` starts it, one for a clone, and it ends when its standard input does. Each byte there
says whether that server has a request. It has one thread and opens no index, so it is safe to fork.
No hook waits for another: if every worker is busy, there is a new one. One is kept between hooks.
"""

import gc
import importlib
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import chdir, suppress
from functools import partial
from pathlib import Path

from strata.hooks import handover, resident_chores, resident_worker
from strata.llm import embedding
from strata.project.checkout import Checkout

assert sys.platform != "win32"  # it has no fork

# Chores begin after this long without a request, and when done are not repeated for that long.
_IDLE_SECONDS = 2.0
_REST_SECONDS = 30.0
_TICK_SECONDS = 0.5
# What a hook imports only when it needs it.
_MODULES = """
anchors.as_stamped anchors.locate anchors.parse.reader anchors.touched
hooks.command_results hooks.edit_tools hooks.edits hooks.failure hooks.guard_checks hooks.keeping
hooks.prompt hooks.read hooks.read_tools hooks.shell_commands hooks.slow_path hooks.watchlist_build
search.by_file sources.reader sources.sessions.index store.index.event_files store.index.refold
"""
_SAMPLE = "Why does the nightly build fail? Always read src/app.py first."


class _Worker:
    def __init__(self, pid: int, channel: socket.socket) -> None:
        self.pid = pid
        self.channel = channel  # closing it ends the worker, once its hook is answered
        self.is_busy = False


class Resident:
    def __init__(self, root: Path, clone: Path, lock: int) -> None:
        self._root = root
        self._clone = clone
        self._lock = lock
        self._installation = handover.installation()
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
        self._workers: list[_Worker] = []  # the oldest, which is the warmest, comes first
        self._dismissed: set[int] = set()  # those that have still to be waited for
        self._chores: int | None = None  # the process that is doing them
        self._server_is_busy = False
        self._is_ending = False
        self._last_request = time.monotonic()
        self._chores_done = -_REST_SECONDS - _IDLE_SECONDS

    def run(self) -> None:
        _warm_up()
        self._load_model()
        signal.signal(signal.SIGTERM, self._end)
        self._listen()
        path = str(self._clone / handover.SOCKET)
        ours = _identity(path)
        try:
            # It makes way for another after an upgrade, or once the clone's data is deleted.
            while self._step():
                if _identity(path) != ours or handover.installation() != self._installation:
                    break
        finally:
            if ours and _identity(path) == ours:
                os.unlink(path)
            self._close_sockets()
            self._interrupt_chores()
            with suppress(ChildProcessError):
                while True:
                    os.wait()

    def _end(self, *_: object) -> None:
        self._is_ending = True

    def _load_model(self) -> None:
        embedding.preload(os.environ, self._root)
        gc.freeze()  # or a collection in each fork would copy every page

    def _listen(self) -> None:
        with chdir(self._clone):  # a socket's path may be only about 100 bytes long
            Path(handover.SOCKET).unlink(missing_ok=True)  # that of one that was killed
            mask = os.umask(0o177)
            self._listener.bind(handover.SOCKET)
            os.umask(mask)
        self._listener.listen(128)

    def _step(self) -> bool:
        """Wait for something to do, and do it. False once it is time to end."""
        channels = [worker.channel for worker in self._workers]
        ready = select.select([sys.stdin, self._listener, *channels], [], [], _TICK_SECONDS)[0]
        if ready:
            self._last_request = time.monotonic()
            self._interrupt_chores()
        if sys.stdin in ready:
            if not (states := os.read(sys.stdin.fileno(), 4096)):
                return False
            self._server_is_busy = bool(states[-1])
        for worker in [worker for worker in self._workers if worker.channel in ready]:
            self._hear(worker)
        if self._listener in ready:
            self._hand_over()
        for spare in self._free_workers()[1:]:
            self._dismiss(spare)
        self._reap()
        if self._chores_are_due():
            self._chores = self._fork(partial(resident_chores.do, self._root))
            with suppress(OSError):
                os.setpgid(self._chores, self._chores)
        return not self._is_ending

    def _free_workers(self) -> list[_Worker]:
        return [worker for worker in self._workers if not worker.is_busy]

    def _hear(self, worker: _Worker) -> None:
        """It is free again, or else has ended."""
        with suppress(OSError):
            if worker.channel.recv(1):
                worker.is_busy = False
                return
        self._dismiss(worker)

    def _dismiss(self, worker: _Worker) -> None:
        worker.channel.close()
        self._workers.remove(worker)
        self._dismissed.add(worker.pid)

    def _hand_over(self) -> None:
        """Pass the waiting hook to a worker. If that fails, the hook does its own work."""
        with suppress(OSError):
            if not self._free_workers():
                self._add_worker()  # before the link is open here, or the fork would hold it open
        with suppress(OSError), self._listener.accept()[0] as link:
            if free := self._free_workers():
                free[0].is_busy = True
                socket.send_fds(free[0].channel, [b"."], [link.fileno()])

    def _add_worker(self) -> None:
        ours, theirs = socket.socketpair()

        def serve() -> None:
            ours.close()
            resident_worker.serve(theirs, self._clone, self._installation)

        with theirs:
            self._workers.append(_Worker(self._fork(serve), ours))

    def _close_sockets(self) -> None:
        self._listener.close()
        for worker in self._workers:
            worker.channel.close()

    def _chores_are_due(self) -> bool:
        now = time.monotonic()
        if self._chores or self._server_is_busy or any(worker.is_busy for worker in self._workers):
            return False
        # With no request since they were last done, the session is asleep.
        is_wanted = self._last_request > self._chores_done
        is_rested = now - self._chores_done > _REST_SECONDS
        return is_wanted and is_rested and now - self._last_request > _IDLE_SECONDS

    def _interrupt_chores(self) -> None:
        """They are ended and not paused, since they may hold a lock. What they did is kept."""
        if self._chores:
            with suppress(OSError):
                os.killpg(self._chores, signal.SIGTERM)

    def _reap(self) -> None:
        self._dismissed = {pid for pid in self._dismissed if not os.waitpid(pid, os.WNOHANG)[0]}
        if self._chores:
            ended, status = os.waitpid(self._chores, os.WNOHANG)
            if ended:
                self._chores = None
                if os.waitstatus_to_exitcode(status) != -signal.SIGTERM:
                    self._chores_done = time.monotonic()
                    self._load_model()  # which they may have fetched

    def _fork(self, job: Callable[[], None]) -> int:
        if pid := os.fork():
            return pid
        try:
            gc.disable()
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            self._close_sockets()
            os.close(self._lock)
            job()
        finally:
            os._exit(0)


def _identity(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.lstat(path)
        return status.st_ino, status.st_mtime_ns
    return None


def _warm_up() -> None:
    """Import what hooks use, and compile the patterns that they would compile at first use."""
    from strata.anchors.parse.registry import all_languages, missing_package
    from strata.harnesses.harness import known
    from strata.search.task import Task
    from strata.sources.sessions.lasting_rules import is_only_rules
    from strata.system import secrets

    for name in _MODULES.split():
        importlib.import_module(f"strata.{name}")
    if not missing_package("tree_sitter"):
        importlib.import_module("strata.anchors.parse.syntax")
    importlib.import_module("importlib.resources")  # for each grammar
    all_languages()
    known()
    Task(secrets.mask(_SAMPLE))
    is_only_rules(_SAMPLE)


def _main(root: Path, lock: int) -> None:
    clone = Checkout.around(root).clone
    if clone and handover.is_private(str(clone)):
        Resident(root, clone, lock).run()
    os._exit(0)


if __name__ == "__main__":
    _main(Path(sys.argv[1]), int(sys.argv[2]))
