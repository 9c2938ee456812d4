"""A small process that stands between us and a command, on POSIX, and outlives all it starts.

On Linux it adopts the command's orphans, so a daemon stays its descendant, and nothing else does.
That could not be done in our own process, which may be a server running several commands. It also
ends the command if we are killed. It runs as a script, and imports only the standard library.

Its socket carries the job in, then perhaps a signal's number. The answer is `exit N` or
`unstarted ERRNO`.
"""

import marshal
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

assert sys.platform != "win32"

GRACE = 3.0  # seconds between asking a process to end and killing it
_PR_SET_CHILD_SUBREAPER = 36


def _descendants() -> dict[int, int]:
    """Each descendant's process group, by its id. Empty where there is no /proc."""
    children: dict[int, list[tuple[int, int]]] = {}
    listed = sys.platform == "linux" and os.path.isdir("/proc/self")
    for name in filter(str.isdigit, os.listdir("/proc") if listed else ()):
        with suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as stat:
            _, parent, group = stat.read().rpartition(b")")[2].split()[:3]
            children.setdefault(int(parent), []).append((int(name), int(group)))
    groups = {}
    waiting = [os.getpid()]
    while waiting:
        for pid, its_group in children.pop(waiting.pop(), ()):
            groups[pid] = its_group
            waiting.append(pid)
    return groups


class _ProcessTree:
    """The command's process, and all that came of it."""

    def __init__(self, child: int, own_group: bool) -> None:
        self.child = child
        self.group = child if own_group else None
        self.status: int | None = None

    def reap(self) -> bool:
        """Collects those that have ended, and says whether any is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.child:
                    self.status = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            if self.group:
                try:
                    os.killpg(self.group, 0)
                except OSError:
                    self.group = None  # its number may now go to a stranger
            return bool(self.group)
        return True

    def send(self, number: int) -> None:
        others = [pid for pid, group in _descendants().items() if group != self.group]
        for target in [-self.group, *others] if self.group else others:
            with suppress(OSError):
                os.kill(target, number)

    def linger(self) -> None:
        """Wait briefly, as a `tee` behind the command may still be passing on its last lines."""
        deadline = time.monotonic() + 0.25
        while self.reap() and time.monotonic() < deadline:
            time.sleep(0.01)

    def end(self, number: int | None) -> None:
        if number and self.reap():
            self.send(number)
            self.send(signal.SIGCONT)
        deadline = time.monotonic() + GRACE
        # A shell's background jobs ignore SIGINT.
        asked = number == signal.SIGTERM
        while self.reap() and time.monotonic() < deadline:
            if self.status is not None and not asked:
                self.send(signal.SIGTERM)
                asked = True
            time.sleep(0.01)
        # Again and again, as one may be forking. One of another user's cannot be killed at all.
        while self.reap() and time.monotonic() < deadline + GRACE:
            self.send(signal.SIGKILL)
            time.sleep(0.01)


def _answer(channel: int, text: str) -> None:
    with suppress(OSError):  # whoever asked may be gone
        os.write(channel, text.encode())


def _supervise(channel: int) -> None:
    with open(channel, "rb", buffering=0, closefd=False) as source:
        size = int(source.readline())
        job = b""
        while len(job) < size and (more := source.read(size - len(job))):
            job += more
    command, environment, shares_terminal = marshal.loads(job)
    if sys.platform == "linux":
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    woken, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    endings = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
    for number in (signal.SIGCHLD, *(n for n in endings if signal.getsignal(n) != signal.SIG_IGN)):
        signal.signal(number, lambda *_: None)
    try:
        child = subprocess.Popen(command, env=environment, start_new_session=not shares_terminal)
    except OSError as error:
        _answer(channel, f"unstarted {error.errno}")
        return
    tree = _ProcessTree(child.pid, not shares_terminal)
    ending: int | None = signal.SIGTERM
    while tree.reap() and tree.status is None:
        ready = select.select([channel, woken], [], [])[0]
        received = set(os.read(woken, 4096) if woken in ready else b"").intersection(endings)
        if received:
            # The terminal has told the command too, and a second Ctrl-C would cut its clean-up.
            ending = None if shares_terminal and signal.SIGINT in received else min(received)
            break
        if channel in ready:
            with suppress(OSError, IndexError):  # it closes when whoever asked is killed
                ending = os.read(channel, 1)[0]
            break
    if tree.status is not None:
        _answer(channel, f"exit {tree.status}")  # at once, so clean-up is not timed
        tree.linger()
        tree.end(signal.SIGTERM)
    else:
        tree.end(ending)
        _answer(channel, f"exit {-signal.SIGKILL if tree.status is None else tree.status}")


if __name__ == "__main__":
    _supervise(int(sys.argv[1]))
