"""How Strata recognises Codex, and is wired into it."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from strata.harnesses.harness import Environment, Harness
from strata.harnesses.instruction_files import mentions
from strata.sources.sessions.turns import (
    Entry,
    TranscriptFormat,
    Turn,
    as_object,
    as_objects,
    text_in,
    tool_call,
)

if TYPE_CHECKING:
    from strata.harnesses.common import Wiring
    from strata.harnesses.config_edits import ConfigEdit
    from strata.harnesses.switches import Place, Switch
    from strata.sources.sessions.stored import StoredSession, Worktrees


_EVENTS = {
    "start": ("SessionStart", None),
    "subagent-start": ("SubagentStart", None),
    "prompt": ("UserPromptSubmit", None),
    "read": ("PostToolUse", "Bash"),
    "pre-edit": ("PreToolUse", "Edit|Write|Bash"),
    "post-edit": ("PostToolUse", "Edit|Write"),
    "stop": ("Stop", None),
}
_APPROVAL = "Start `codex` here and trust the project. Then approve Strata's hooks in `/hooks`."
_INSTRUCTION_BYTES = 32 * 1024  # which all its instruction files share
_SEPARATOR_BYTES = 64  # for what it puts between two files


def _wiring() -> "Wiring":
    from strata.harnesses import common
    from strata.harnesses.config_edits import TomlTable, Whole

    # Without the approval mode, `codex exec` cancels each call that writes.
    server = (
        "[mcp_servers.strata]\n"
        f"command = {json.dumps(common.SERVER[0])}\n"
        f"args = {json.dumps(common.SERVER[1:])}\n"
        f"env_vars = {json.dumps(common.VARIABLES, indent=2)}\n"
        'default_tools_approval_mode = "approve"\n'
        "tool_timeout_sec = 900\n"
    )
    subagent = (
        'name = "strata-task"\n'
        f"description = {json.dumps(common.TASK)}\n"
        'model_reasoning_effort = "low"\n'
        f"developer_instructions = '''\n{common.asset('strata-task.md')}'''\n"
    )
    return common.Wiring(
        "codex",
        "Codex",
        programs=("codex",),
        signs=(".codex",),
        pieces=(
            TomlTable(".codex/config.toml", common.THE_SERVER, server, "mcp_servers", "strata"),
            *common.grouped_hooks(
                ".codex/hooks.json", "codex", _EVENTS, former_matchers={"pre-edit": "Edit|Write"}
            ),
            *common.skills(".agents"),
            Whole(".codex/agents/strata-task.toml", "the task sub-agent", subagent),
            *common.STARTER,
        ),
        approval=_APPROVAL,
        switches=_switches,
        trial=common.InTrial(
            stand_ins={".codex/hooks.json": (_hooks_in_config(),)},
            server_advice="Its sandbox lets agents file only through that. To add it for all your "
            "projects, run `codex mcp add strata -- strata mcp`.",
        ),
    )


def _hooks_in_config() -> "ConfigEdit":
    from strata.harnesses import common
    from strata.harnesses.config_edits import Section
    from strata.harnesses.hook_protocol import HOOK_SECONDS

    lines = ["# Strata's hooks. `strata register --local` rewrites them."]
    for event, (their_event, matcher) in _EVENTS.items():
        lines.append(f"[[hooks.{their_event}]]")
        if matcher:
            lines.append(f"matcher = {json.dumps(matcher)}")
        command = json.dumps(common.command("codex", event))
        lines.append(
            f'hooks = [{{type = "command", command = {command}, timeout = {HOOK_SECONDS}}}]'
        )
    lines.append("# Strata's hooks end here.\n")
    return Section(".codex/config.toml", "the hooks", "\n".join(lines))


def _switches(place: "Place") -> "Iterator[Switch]":
    from strata.harnesses import switches

    own = place.home("CODEX_HOME", ".codex") / "config.toml"
    required = Path("/etc/codex/requirements.toml")
    files = [Path("/etc/codex/config.toml"), own, place.root / ".codex/config.toml", required]
    for flag in ("features.hooks", "features.codex_hooks"):  # its name now, and before
        yield from switches.turned_off(files, flag, by=False)
    yield from switches.turned_off([required], "allow_managed_hooks_only", by=True)
    for key, state in as_object(switches.setting(own, "hooks", "state")).items():
        is_here = key.startswith(str(place.root / ".codex")) and ":session_start:" in key
        if is_here and as_object(state).get("enabled") is False:
            # It may be another tool's hook, so it only explains a silence.
            cause = f"`hooks.state` in {own} turns off a start hook of this project."
            yield switches.Switch(cause, "Turn it on in `/hooks`.", is_certain=False)
    folders = (str(place.root), str(place.main))
    levels = (switches.setting(own, "projects", folder, "trust_level") for folder in folders)
    if next(filter(None, levels), None) != "trusted":
        yield switches.untrusted(own, _APPROVAL)


def _instruction_files(folders: list[Path], environment: Environment) -> list[Path]:
    """One file for each folder from the repository's top, up to their shared limit."""
    own = Path(environment.get("CODEX_HOME") or Path.home() / ".codex")
    start = folders[-1]
    top = next((above for above in (start, *start.parents) if (above / ".git").exists()), start)
    chain = [above for above in (*reversed(start.parents), start) if above.is_relative_to(top)]
    settings = [*own.glob("*config.toml"), *Path("/etc/codex").glob("*config.toml")]
    settings += [folder / ".codex/config.toml" for folder in chain]
    if mentions(settings, "project_doc_", "project_root_markers"):
        return []
    whole = []
    used = 0
    for folder in (own, *chain):
        names = (folder / "AGENTS.override.md", folder / "AGENTS.md")
        present = list(filter(os.path.isfile, names))
        if not present:
            continue
        # An empty override may or may not give way to the other.
        used += (present[0].stat().st_size or present[-1].stat().st_size) + _SEPARATOR_BYTES
        if used <= _INSTRUCTION_BYTES:
            whole.append(present[0])
    return whole


def _is_own_entry(entry: Entry) -> bool:
    return entry.get("type") in ("response_item", "session_meta")


def _turns(entries: Iterable[Entry]) -> Iterator[Turn]:
    for entry in entries:
        item = as_object(entry.get("payload")) if entry.get("type") == "response_item" else {}
        kind = text_in(item.get("type"))
        if kind == "message":
            role = {"user": "user", "assistant": "agent"}.get(text_in(item.get("role")), "hidden")
            if role == "user" and not _is_typed(item):
                role = "hidden"
            yield Turn(role, text_in(item), at=text_in(entry.get("timestamp")))
        elif kind.endswith("_call"):
            given = item.get("arguments") or item.get("input") or item.get("action")
            yield tool_call(item.get("call_id"), given, item.get("namespace"), item.get("name"))
        elif kind.endswith("_call_output"):
            yield Turn("result", text_in(item), str(item.get("call_id")))


def _is_typed(message: Entry) -> bool:
    """It gives the model its own context in the user's role. Newer versions say which that is."""
    about = as_object(message.get("internal_chat_message_metadata_passthrough"))
    parts = as_objects(about.get("content_item_metadata"))
    return not parts or any(as_object(p.get("provenance")).get("type") != "harness" for p in parts)


def _stored_sessions(worktrees: "Worktrees", environment: Environment) -> "Iterator[StoredSession]":
    from strata.sources.sessions.stored import StoredSession, first_entries

    own = Path(environment.get("CODEX_HOME") or Path.home() / ".codex")
    for path in sorted(own.glob("*sessions/**/rollout-*.jsonl")):
        meta = as_object(next(first_entries(path), {}).get("payload"))
        if worktrees.hold(meta.get("cwd")) and "subagent" not in as_object(meta.get("source")):
            yield StoredSession(text_in(meta.get("id")) or path.stem, path)


HARNESS = Harness(
    "codex",
    position=2,
    lineage="openai",
    sessions=("CODEX_SESSION_ID", "CODEX_THREAD_ID"),
    client="codex",
    wiring=_wiring,
    instruction_files=_instruction_files,
    transcript=TranscriptFormat(_is_own_entry, _turns),
    stored_sessions=_stored_sessions,
)
