"""What sessions did, and how long hooks took. It stays in the clone, and is bounded in size.

Hooks write here on every tool call, so this imports little. A log that cannot be written or read
costs a reminder or a figure, and is never an error.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from strata.project.checkout import Checkout
from strata.system import file_modes, files

# A full log takes the place of the one before it, so each keeps between one and two of these.
_LOG_BYTES = 1_000_000
_MOST_FILES = 5000
_TIMINGS = "timings.log"
# An entry of this kind takes back the session's others that have the very same time.
VOID = "void"


def now(time_ns: int | None = None) -> str:
    """The present time or the given one, as events spell it."""
    seconds, rest = divmod(time_ns or time.time_ns(), 10**9)
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(seconds))}.{rest // 1000:06}Z"


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def key(text: str | None) -> str:
    """A file name for a session's id, which may hold anything."""
    return checksum(text.encode(errors="backslashreplace")) if text else "no-session"


class Activity:
    """One thing that a session did, or that a hook did for it."""

    def __init__(
        self,
        kind: str,
        session: str | None,
        harness: str | None,
        text: str = "",
        ids: Sequence[str] = (),
        reader: str = "",  # one context window: the agent's, or a subagent's
        call: str = "",  # the tool call
        at: str = "",
    ) -> None:
        self.kind = kind
        self.session = session
        self.harness = harness
        self.text = text
        self.ids = list(ids)
        self.reader = reader
        self.call = call
        self.at = at or now()


class Timing:
    def __init__(self, at: str, harness: str, event: str, ms: int, outcome: str) -> None:
        self.at = at
        self.harness = harness
        self.event = event
        self.ms = ms
        self.outcome = outcome


def _append(checkout: Checkout, name: str, value: object) -> None:
    line = f"{json.dumps(vars(value), separators=(',', ':'))}\n".encode()
    for path in paths(checkout, name):
        with suppress(OSError):
            prepare(checkout, path.parent)
            with open(path, "ab", buffering=0, opener=file_modes.private_opener) as file:
                file.write(line)
                full = file.tell() > _LOG_BYTES
            if full:
                with suppress(OSError):
                    path.replace(f"{path}.old")
            return


def paths(checkout: Checkout, name: str) -> list[Path]:
    return [folder / name for folder in checkout.own("activity")]


def prepare(checkout: Checkout, folder: Path) -> None:
    """Make a folder of the clone's own data, where git will not see it."""
    if folder.is_dir():
        return
    file_modes.make_private_folder(folder)
    if folder.is_relative_to(checkout.cache):
        files.write_atomically(folder / ".gitignore", b"*\n", durable=False)


def keep(checkout: Checkout, name: str, data: bytes) -> None:
    for path in paths(checkout, name):
        with suppress(OSError):
            prepare(checkout, path.parent)
            files.write_atomically(path, data, durable=False)
            return


def kept(checkout: Checkout, name: str) -> bytes | None:
    for path in paths(checkout, name):
        with suppress(OSError):
            return path.read_bytes()
    return None


def forget(checkout: Checkout, name: str) -> None:
    for path in paths(checkout, name):
        with suppress(OSError):
            path.unlink()


def _values(logs: Sequence[Path]) -> Iterator[dict[str, object]]:
    for path in logs:
        with suppress(OSError):
            for line in path.read_bytes().splitlines():
                with suppress(ValueError, RecursionError):
                    if isinstance(value := json.loads(line), dict):
                        yield value


def _entry(value: dict[str, object]) -> Activity | None:
    """None if it is not what `add` writes."""
    match value:
        case {
            "kind": str(kind),
            "session": str() | None as session,
            "harness": str() | None as harness,
            "text": str(text),
            "ids": list(ids),
            "reader": str(reader),
            "call": str(call),
            "at": str(at),
        } if all(isinstance(each, str) for each in ids):
            return Activity(kind, session, harness, text, ids, reader, call, at)
    return None


def _entries(logs: Sequence[Path]) -> list[Activity]:
    entries = list(filter(None, map(_entry, _values(logs))))
    void = {(entry.session, entry.at) for entry in entries if entry.kind == VOID}
    standing = (entry for entry in entries if (entry.session, entry.at) not in void)
    return sorted(standing, key=lambda entry: entry.at)


def _generations(checkout: Checkout, name: str) -> list[Path]:
    return paths(checkout, f"{name}.old") + paths(checkout, name)


def add(checkout: Checkout, entry: Activity) -> None:
    _append(checkout, f"{key(entry.session)}.jsonl", entry)


def is_known(checkout: Checkout, session: str | None) -> bool:
    """Whether anything was ever noted of the session, or delivered to it."""
    name = key(session)
    delivered = (folder / name for folder in checkout.own("deliveries"))
    return any(path.exists() for path in (*paths(checkout, f"{name}.jsonl"), *delivered))


def of_session(checkout: Checkout, session: str | None) -> list[Activity]:
    """A session's entries, oldest first."""
    return under(checkout, key(session))


def under(checkout: Checkout, name: str) -> list[Activity]:
    """A session's entries, given its `key`."""
    return _entries(_generations(checkout, f"{name}.jsonl"))


def is_hooked(checkout: Checkout, name: str) -> bool:
    """Whether a hook has seen the session with this key."""
    return not unhooked(checkout, [name])


def unhooked(checkout: Checkout, names: Iterable[str]) -> list[str]:
    """The keys of those sessions that no hook has seen. A fleet has many, so this avoids `Path`."""
    folders = checkout.own("activity")

    def has_begun(log: str) -> bool:
        for folder in folders:
            with suppress(OSError), open(f"{folder}/{log}", "rb") as file:
                if any(b'{"kind":"began"' in line for line in file):
                    return True
        return False

    return [n for n in names if not (has_begun(f"{n}.jsonl") or has_begun(f"{n}.jsonl.old"))]


def everything(checkout: Checkout) -> list[Activity]:
    """Every session's entries, oldest first."""
    return _entries([path for own in checkout.own("activity") for path in own.glob("*.jsonl*")])


def edited(checkout: Checkout, session: str | None) -> list[tuple[str, str]]:
    """When the session edited which file, oldest first."""
    entries = of_session(checkout, session) if session else []
    # Two hooks may have seen one tool call.
    edits = {(e.call or e.at, e.text): (e.at, e.text) for e in entries if e.kind == "edit"}
    return sorted(edits.values())


def add_timing(checkout: Checkout, timing: Timing) -> None:
    _append(checkout, _TIMINGS, timing)


def timings(checkout: Checkout) -> list[Timing]:
    """The latest hooks of all sessions, oldest first."""
    logged = []
    for value in _values(_generations(checkout, _TIMINGS)):
        at, harness, event, outcome = (
            str(value.get(name)) for name in ("at", "harness", "event", "outcome")
        )
        if isinstance(ms := value.get("ms"), int):
            logged.append(Timing(at, harness, event, ms, outcome))
    return sorted(logged, key=lambda timing: timing.at)


def prune(checkout: Checkout) -> None:
    """Forget the oldest sessions once there are too many."""
    for folder in checkout.own("activity"):
        with suppress(OSError):
            if len(names := os.listdir(folder)) > _MOST_FILES:
                logs = [folder / name for name in names if not name.startswith(".")]
                for path in sorted(logs, key=os.path.getmtime)[: -_MOST_FILES * 4 // 5]:
                    path.unlink(missing_ok=True)


def keep_task(checkout: Checkout, session: str | None, prompts: list[str]) -> None:
    """Keep the words of a session's latest prompts, the last first."""
    keep(checkout, f"{key(session)}.task", "\n".join(prompts).encode())


def task_of(checkout: Checkout, session: str | None) -> list[str]:
    return (kept(checkout, f"{key(session)}.task") or b"").decode(errors="replace").splitlines()


def erase_words(checkout: Checkout) -> None:
    """Delete what may hold a redacted record's words: watchlists, tasks and answers that wait."""
    for folder in checkout.own("activity"):
        for path in (*folder.glob("*.watchlist"), *folder.glob("*.task"), *folder.glob("*.steps")):
            path.unlink(missing_ok=True)
