"""How Strata recognises OpenCode, and is wired into it.

It has no command hooks, so a plugin calls ours.
"""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from strata.harnesses.harness import Environment, Harness
from strata.sources.sessions.turns import (
    Entry,
    TranscriptFormat,
    Turn,
    as_object,
    as_objects,
    parse_json,
    text_in,
    tool_call,
)

if TYPE_CHECKING:
    from strata.harnesses.common import Wiring
    from strata.harnesses.switches import Place, Switch
    from strata.sources.sessions.stored import StoredSession, Worktrees


# OpenCode writes this line into a file that lacks it.
_SEED = '{\n  "$schema": "https://opencode.ai/config.json"\n}\n'
_TABLES = "SELECT name FROM sqlite_master"
_SESSIONS = "SELECT id, directory, time_updated FROM {} WHERE parent_id IS NULL ORDER BY id"
_MESSAGES = """
SELECT type, data, strftime('%Y-%m-%dT%H:%M:%fZ', time_created / 1000.0, 'unixepoch')
FROM session_message WHERE session_id = ? ORDER BY seq
"""
_PARTS = """
SELECT message.data, part.data,
    strftime('%Y-%m-%dT%H:%M:%fZ', message.time_created / 1000.0, 'unixepoch')
FROM message JOIN part ON part.message_id = message.id
WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id
"""


def _wiring() -> "Wiring":
    from strata.harnesses import common
    from strata.harnesses.config_edits import JsonMember, Whole

    server = {"type": "local", "command": common.SERVER}
    usual, inner = (
        JsonMember(file, common.THE_SERVER, ("mcp",), "strata", server, seed=_SEED)
        for file in ("opencode.json", ".opencode/opencode.json")
    )
    return common.Wiring(
        "opencode",
        "OpenCode",
        programs=("opencode",),
        signs=(".opencode", "opencode.json", "opencode.jsonc", ".config/opencode"),
        pieces=(
            usual,
            Whole(".opencode/plugins/strata.js", "the hooks' plugin", common.asset("opencode.js")),
            *common.skills(".agents"),
            common.subagent(
                ".opencode/agents/strata-task.md", "mode: subagent", "permission:", "  edit: deny"
            ),
            *common.STARTER,
        ),
        approval=None,
        launch_arguments=_launch_arguments,
        switches=_switches,
        trial=common.InTrial(stand_ins={usual.file: (inner,)}),
    )


def _switches(place: "Place") -> "Iterator[Switch]":
    from strata.harnesses import switches

    return switches.variables_set(place, "OPENCODE_PURE", "OPENCODE_DISABLE_PROJECT_CONFIG")


def _launch_arguments(program: str) -> list[str]:
    """OpenCode 2 runs sessions in one shared service, which keeps its first starter's variables."""
    import subprocess

    try:
        usage = subprocess.run(
            [program, "--help"], stdin=subprocess.DEVNULL, capture_output=True, timeout=60
        )
    except (OSError, subprocess.TimeoutExpired):  # starting it will say what is wrong
        return []
    return ["--standalone"] if b"--standalone" in usage.stdout else []


def _instruction_files(folders: list[Path], environment: Environment) -> list[Path]:
    """Only the nearest AGENTS.md is sure. Any one hides every CLAUDE.md, as a setting can."""
    switches = ("OPENCODE_DISABLE_PROJECT_CONFIG", "OPENCODE_CONFIG_PROJECT_DISABLE")
    if any(map(environment.get, switches)):
        return []
    return [folder / "AGENTS.md" for folder in folders if (folder / "AGENTS.md").exists()][-1:]


def _is_own_entry(entry: Entry) -> bool:
    return "info" in entry and "part" in entry


def _turns(entries: Iterable[Entry]) -> Iterator[Turn]:
    for entry in entries:
        message = as_object(entry.get("info"))
        part = as_object(entry.get("part"))
        if part.get("type") == "text":
            role = "user" if message.get("role") == "user" else "agent"
            if part.get("synthetic") or message.get("summary") is True:
                role = "hidden"
            text = _as_typed(text_in(part)) if role == "user" else text_in(part)
            yield Turn(role, text, at=text_in(entry.get("at")))
        elif part.get("type") == "tool":
            state = as_object(part.get("state"))
            call = part.get("callID") or part.get("id")
            yield tool_call(call, state.get("input"), part.get("tool"), part.get("name"))
            failed = bool(as_object(state.get("metadata")).get("exit") or state.get("error"))
            yield Turn("result", text_in(state), str(call), failed=failed)


def _as_typed(text: str) -> str:
    """`opencode run` puts quotation marks around an argument that has spaces."""
    quoted = re.fullmatch(r'(?s)"((?:\\"|[^"])*)"(\n\n<strata-memory>.*)?', text)
    return quoted[1].replace('\\"', '"') + (quoted[2] or "") if quoted else text


def _rows(database: Path, query: str, *values: str) -> Iterator[tuple[object, ...]]:
    import sqlite3
    from contextlib import closing

    with closing(sqlite3.connect(f"{database.absolute().as_uri()}?mode=ro", uri=True)) as opened:
        yield from opened.execute(query, values)


def _entries(database: Path, session: str) -> Iterator[Entry]:
    for message, part, at in _rows(database, _PARTS, session):
        yield {"info": parse_json(str(message)), "part": parse_json(str(part)), "at": at}


def _entries_of_2(database: Path, session: str) -> Iterator[Entry]:
    """OpenCode 2's messages, in the shape of OpenCode 1's parts."""
    for kind, data, at in _rows(database, _MESSAGES, session):
        message = as_object(parse_json(str(data)))
        parts = as_objects(message.get("content"))
        if kind != "assistant":
            parts = [{"type": "text", "text": message.get("text"), "synthetic": kind != "user"}]
        for part in parts:
            yield {"info": {"role": kind}, "part": part, "at": at}


def _stored_sessions(worktrees: "Worktrees", environment: Environment) -> "Iterator[StoredSession]":
    from strata.sources.sessions.stored import StoredSession

    data = Path(environment.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    database = data / "opencode/opencode.db"
    if not database.is_file():
        return
    tables = {name for (name,) in _rows(database, _TABLES)}
    seen = set()
    # The two versions share the file, and a session that is in both goes on in the later.
    for table, entries in (("session_v2", _entries_of_2), ("session", _entries)):
        sessions = _rows(database, _SESSIONS.format(table)) if table in tables else ()
        for session, folder, updated in sessions:
            if session not in seen and worktrees.hold(folder):
                seen.add(session)
                read = partial(entries, database, str(session))
                yield StoredSession(str(session), database, read, str(updated))


HARNESS = Harness(
    "opencode",
    position=4,
    markers=("OPENCODE",),
    sessions=("OPENCODE_SESSION_ID",),
    client="opencode",
    tags_tool_calls=True,
    wiring=_wiring,
    instruction_files=_instruction_files,
    transcript=TranscriptFormat(_is_own_entry, _turns),
    stored_sessions=_stored_sessions,
)
