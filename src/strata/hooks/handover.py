"""A hook's first step: asking the clone's resident process to do its work.

Every hook runs this, so it imports only what the interpreter has loaded already, and the bare
socket. The worker's answer is printed only once it has come whole. A worker that falls silent is
killed, so that it records nothing later, and the hook then voids what it had recorded.
"""

import marshal
import os
import sys
import time

from strata import version

TYPE_CHECKING = False  # importing typing would slow every hook
if TYPE_CHECKING:
    from _socket import socket

SOCKET = "resident.sock"
INPUT_BYTES = 64 * 1024 * 1024
# A worker sends its process id, then pulses for as long as it works, then one of the other two.
PID_BYTES = 8
PULSE, DECLINED, ANSWERED = b".", b"D", b"A"
PULSE_SECONDS = 0.1
_GREETING_SECONDS = 0.25
_SILENCE_SECONDS = 1.0
_SIGKILL = 9


class Attempt:
    """What is left for the hook to do itself."""

    def __init__(self) -> None:
        # The interpreter's start was all computing, so its cost so far is about the time it took.
        self.started = time.perf_counter() - time.process_time()
        self.payload: bytes | None = None  # if it has been read
        self.lost_at: int | None = None  # the time, in ns, on the notes of a worker that was lost


def installation() -> str:
    """What a hook and a worker must share: the code, and one view of the files and processes."""
    views = [path for path in ("/proc/self/ns/pid", "/proc/self/ns/mnt") if os.path.exists(path)]
    code = (version.__version__, version.__file__, os.stat(version.__file__).st_mtime_ns)
    return repr((sys.version, code, [os.stat(path).st_ino for path in views]))


def read_payload() -> bytes:
    is_piped = sys.stdin is not None and not sys.stdin.isatty()
    return sys.stdin.buffer.read(INPUT_BYTES) if is_piped else b""


def attempt(words: list[str]) -> Attempt:
    """Print the resident process's answer and end this process, or else return."""
    tried = Attempt()
    if os.environ.get("STRATA_URL", "").strip():
        return tried
    try:
        if link := _connect(words):
            try:
                _ask(link, words, tried)
            finally:
                link.close()
    except (OSError, ValueError, EOFError):
        pass
    return tried


def _connect(words: list[str]) -> "socket | None":
    if sys.platform == "win32":  # it has no resident process
        return None
    here = os.getcwd()
    start = words[words.index("-C") + 1] if "-C" in words[:-1] else here
    git = _git_folder(os.path.realpath(start))
    if not git:
        return None
    folder = f"{git}/strata-{os.getuid()}"
    if not os.path.isdir(folder):
        folder = f"{git}/strata"
    if not os.path.exists(f"{folder}/{SOCKET}"):
        return None
    import _socket

    os.chdir(folder)  # a socket's path may be only about 100 bytes long
    try:
        if not (is_private(".") and is_private(SOCKET)):
            return None
        link = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        link.settimeout(_GREETING_SECONDS)
        link.connect(SOCKET)
        return link
    finally:
        os.chdir(here)


def is_private(path: str) -> bool:
    if sys.platform == "win32":
        return False
    status = os.lstat(path)
    return status.st_uid == os.getuid() and not status.st_mode & 0o077


def _git_folder(folder: str) -> str | None:
    """The folder that the worktrees around here share. It is a guess, which the worker checks."""
    while not os.path.exists(git := os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    if os.path.isfile(git):
        git = os.path.join(folder, _text(git).removeprefix("gitdir:").strip())
    common = os.path.join(git, "commondir")
    return os.path.join(git, _text(common).strip()) if os.path.isfile(common) else git


def _text(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read(4096))


def _ask(link: "socket", words: list[str], tried: Attempt) -> None:
    # Nothing is sent until a worker is there, so one that wakes up later has nothing to act on.
    greeting = link.recv(PID_BYTES)
    if len(greeting) != PID_BYTES:
        return
    tried.payload = read_payload()
    at = time.time_ns()
    request = (words, os.getcwd(), dict(os.environ), tried.payload, tried.started, at)
    reply = b""
    link.settimeout(_SILENCE_SECONDS)
    tried.lost_at = at
    try:
        link.sendall(f"{installation()}\n".encode(errors="replace") + marshal.dumps(request))
        link.shutdown(1)
        while part := link.recv(65536):
            reply += part
    except TimeoutError:
        # It holds the link open, so the id is still its own. Its locks go with it.
        os.kill(int(greeting), _SIGKILL)
    reply = reply.lstrip(PULSE)
    if reply == DECLINED:
        tried.lost_at = None
    elif reply.startswith(ANSWERED):
        _finish(*marshal.loads(reply[1:]))


def _finish(output: bytes, complaints: bytes) -> None:
    try:
        for stream, data in ((sys.stdout, output), (sys.stderr, complaints)):
            stream.buffer.write(data)
            stream.flush()
    finally:
        os._exit(0)
