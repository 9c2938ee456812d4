"""A hook that asks a `strata serve`, for an agent with no clone. It gives up rather than wait."""

import os
import sys
import threading
import time
import zlib
from contextlib import suppress
from pathlib import Path

from strata.hooks.dialects import Call, Json
from strata.hooks.places import Place, places
from strata.model.errors import StrataError
from strata.store.checkout import Checkout, user_folder
from strata.store.remote import Remote

_SECONDS = 5.0
# Once a server has been silent, the hooks that follow spend little on it for a while.
_SILENT_SECONDS, _SILENT_FOR = 0.5, 60
_PROMPT_CHARS = 100_000
_WHOLE_CHARS, _LINES_AROUND = 200_000, 200


def answer(call: Call) -> Json | None:
    try:
        said = _ask(call)
    except Exception as error:
        cause = ascii(str(error))[1:-1]
        print(f"strata hook: {cause}", file=sys.stderr)
        if call.event not in ("start", "subagent-start") or not call.listens:
            return None
        # Directives are never dropped without a word.
        told = f'Memory cannot be read, so tell the user: "{cause[:600].replace("<", "&lt;")}"'
        said = {"kind": "context", "text": f"<strata-memory>\n{told}\n</strata-memory>"}
    kind, text, dialect = said.get("kind"), str(said.get("text")), call.dialect
    if kind == "context":
        return dialect.context(call.event, text) if call.listens else None
    wording = {"deny": dialect.deny, "block": dialect.block, "notice": dialect.notice}
    return wording[kind](text) if isinstance(kind, str) and kind in wording else None


def _home(call: Call) -> Checkout:
    """Without git nothing marks the project's root, so it is the folder that hooks start in."""
    home, started = Checkout.around(call.cwd), Path.cwd().resolve()
    if home.repository or not home.root.is_relative_to(started):
        return home
    return Checkout(started, None)


def _ask(call: Call) -> Json:
    remote, home = Remote(os.environ), _home(call)
    if call.answered_elsewhere(home.root):
        return {}
    question = _question(call, places(call, home))
    silent = user_folder() / f"silent-{zlib.crc32(remote.url.encode()):08x}"
    seconds = _SECONDS
    with suppress(OSError):
        # A guard is worth the wait, even then.
        if abs(time.time() - silent.stat().st_mtime) < _SILENT_FOR and not question["edits"]:
            seconds = _SILENT_SECONDS
    with suppress(KeyError, ValueError):
        seconds = min(max(0.01, float(os.environ["STRATA_HOOK_SECONDS"])), 3600)
    outcome: list[Json | StrataError] = []

    def post() -> None:
        try:
            outcome.append(remote.post("/api/v1/hook", question, call.session, seconds * 2))
        except StrataError as error:
            outcome.append(error)

    # A socket's timeout covers neither a name's look-up nor an answer that trickles.
    worker = threading.Thread(target=post, daemon=True)
    worker.start()
    worker.join(seconds)
    with suppress(OSError):
        if outcome:
            silent.unlink(missing_ok=True)
        elif seconds > _SILENT_SECONDS:
            silent.parent.mkdir(parents=True, exist_ok=True)
            silent.touch()
    if not outcome:
        raise StrataError("timeout", f"The server at {remote.url} did not answer in time.")
    if isinstance(outcome[0], StrataError):
        raise outcome[0]
    return outcome[0]


def _question(call: Call, found: list[Place]) -> Json:
    edits = [
        {"file": file, "was": was, **_changed(*change.texts(place.checkout.root / was))}
        for place in (found if call.event == "pre-edit" else ())
        for file, was, change in place.changes
    ]
    return {
        "event": call.event,
        "reader": call.reader,
        "subagent": call.subagent,
        "listens": call.listens,
        "source": call.source[:100],
        "prompt": _encodable(call.prompt[:_PROMPT_CHARS]),
        "files": [file for place in found for file in place.files],
        "edits": edits,
        "call": call.tool_call,
        "continued": call.continued,
        "strict": os.environ.get("STRATA_FRESHNESS_STRICT", "")[:10],
    }


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _changed(old: str, new: str) -> dict[str, str]:
    """Of a large file, only the part that changes and the lines around it."""
    if len(old) + len(new) > _WHOLE_CHARS:
        before, after = old.split("\n"), new.split("\n")
        head = max(0, _shared(before, after) - _LINES_AROUND)
        before, after = before[head:], after[head:]
        tail = max(0, _shared(before[::-1], after[::-1]) - _LINES_AROUND)
        old, new = ("\n".join(lines[: len(lines) - tail]) for lines in (before, after))
    return {"old": _encodable(old), "new": _encodable(new)}


def _shared(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(one), len(other)))
