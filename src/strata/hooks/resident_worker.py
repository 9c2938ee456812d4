"""A fork of the resident process that answers hooks, one after another.

It runs the hook's own code, with the same limits on time. So it differs from a cold hook only in
what is loaded and open already, and in ranking by meaning.
"""

import gc
import io
import marshal
import os
import resource
import socket
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from strata.core.warm import Warm
from strata.harnesses.harness import known
from strata.hooks import handover, main
from strata.hooks.call import Call
from strata.project.checkout import Checkout
from strata.project.config import load_user_config

assert sys.platform != "win32"  # it has no fork

# The settings, the private base and the model are found by these, so the two must agree on them.
_SHARED = ("HOME", "STRATA_HOME", "STRATA_EMBEDDING_MODEL", "XDG_DATA_HOME", "XDG_CONFIG_HOME")
_GIT_SETTINGS = "GIT_CONFIG"
_REQUEST_SECONDS = 30
_MOST_GROWTH_BYTES = 160_000_000


def serve(channel: socket.socket, clone: Path, installation: str) -> None:
    """Answer each hook whose link comes over `channel`, and send a byte back when free again."""
    most_bytes = _peak_bytes() + _MOST_GROWTH_BYTES
    with closing(Warm()) as warm:
        while links := socket.recv_fds(channel, 1, 1)[1]:
            with socket.socket(fileno=links[0]) as link:
                _work(link, clone, installation, warm)
            # A hook that gave up has left a thread behind, which may hold a lock.
            if threading.active_count() > 1:
                os._exit(0)
            if _peak_bytes() > most_bytes:
                return
            os.chdir(clone.anchor)  # the hook's worktree may be removed
            channel.sendall(b".")
            gc.collect(0)  # only what this hook made


def _peak_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def _work(link: socket.socket, clone: Path, installation: str, warm: Warm) -> None:
    """Answer the hook at the other end, or decline to."""
    link.settimeout(_REQUEST_SECONDS)
    link.sendall(str(os.getpid()).encode().rjust(handover.PID_BYTES))
    with link.makefile("rb") as stream:
        theirs = stream.readline()
        request = stream.read()
    reply = handover.DECLINED
    if theirs == f"{installation}\n".encode(errors="replace"):
        with _pulsing(link):
            reply = _reply(request, clone, warm)
    link.sendall(reply)
    link.shutdown(socket.SHUT_WR)


def _reply(request: bytes, clone: Path, warm: Warm) -> bytes:
    words, folder, environment, payload, started, at = marshal.loads(request)
    if _shared(environment) != _shared(os.environ):
        return handover.DECLINED
    os.chdir(folder)
    _take_identity(environment)
    output, complaints = io.BytesIO(), io.BytesIO()
    sys.stdout = io.TextIOWrapper(output, "utf-8", "replace", write_through=True)
    sys.stderr = io.TextIOWrapper(complaints, "utf-8", "replace", write_through=True)
    call = main.read_call(words, payload)
    if not (call and _can_answer(call, clone)):
        return handover.DECLINED
    call.at = at
    call.warm = warm
    main.respond(call, payload, started)
    return handover.ANSWERED + marshal.dumps((output.getvalue(), complaints.getvalue()))


def _can_answer(call: Call, clone: Path) -> bool:
    # An evaluator sends the transcript away, so it needs the hook's own endpoint, key and proxy.
    if call.event == "stop" and load_user_config([]).model("evaluator", os.environ):
        return False
    return all(Checkout.around(f).clone == clone for f in call.folders if f.is_dir())


@contextmanager
def _pulsing(link: socket.socket) -> Iterator[None]:
    """Show the hook that this process runs. If the hook has gone, nobody would hear the answer."""
    done = threading.Event()

    def pulse() -> None:
        try:
            while not done.wait(handover.PULSE_SECONDS):
                link.sendall(handover.PULSE)
        except OSError:
            os._exit(0)

    thread = threading.Thread(target=pulse, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _shared(environment: Mapping[str, str]) -> dict[str, str]:
    names = (name for name in environment if name in _SHARED or name.startswith(_GIT_SETTINGS))
    # Gemini's wiring makes an unset variable empty.
    return {name: environment[name] for name in names if environment[name]}


def _take_identity(environment: Mapping[str, str]) -> None:
    """Take Strata's and the harnesses' variables from the hook.

    The rest stay our own. PATH and its like choose what is run, and the caller may be in a sandbox.
    """
    variables = (name for harness in known() for name in (*harness.markers, *harness.sessions))
    prefixes = ("STRATA_", "USER", *(name.partition("_")[0] for name in variables))
    for name in [name for name in os.environ if name.startswith(prefixes)]:
        del os.environ[name]
    os.environ.update({k: v for k, v in environment.items() if k.startswith(prefixes)})
