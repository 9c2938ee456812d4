"""How Strata recognises Copilot CLI, and is wired into it and into VS Code."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from strata.harnesses.harness import Environment, Harness
from strata.harnesses.hook_protocol import HOOK_SECONDS
from strata.sources.sessions.turns import (
    Entry,
    TranscriptFormat,
    Turn,
    arguments_in,
    as_object,
    text_in,
    tool_call,
)

if TYPE_CHECKING:
    from strata.harnesses.common import Wiring
    from strata.harnesses.switches import Place, Switch
    from strata.sources.sessions.stored import StoredSession, Worktrees


_EDITS = "create|edit|apply_patch|str_replace_editor"
_EVENTS = {
    "start": ("sessionStart", None),
    "subagent-start": ("subagentStart", None),
    "compact": ("preCompact", None),
    "prompt": ("userPromptSubmitted", None),
    "read": ("postToolUse", "view|bash|powershell"),
    "pre-edit": ("preToolUse", f"{_EDITS}|bash|powershell"),
    "post-edit": ("postToolUse", _EDITS),
    "stop": ("agentStop", None),
}
_FILE = ".github/hooks/strata.json"
_VSCODE_HOMES = (
    ".config/Code",
    "Library/Application Support/Code",
    "AppData/Roaming/Code",
    ".vscode-server/data",
)
_VSCODE_SIGNS = tuple(f"{home}/User/globalStorage/github.copilot-chat" for home in _VSCODE_HOMES)


def _wiring() -> "Wiring":
    from strata.harnesses import common

    return common.Wiring(
        "copilot",
        "Copilot",
        programs=("copilot",),
        signs=(".copilot", ".github/copilot-instructions.md", *_VSCODE_SIGNS),
        pieces=(
            common.SHARED_SERVER,
            *common.flat_hooks(
                _FILE,
                "copilot",
                _EVENTS,
                {},
                {"pre-edit": _EDITS},
                type="command",
                timeoutSec=HOOK_SECONDS,
            ),
            *common.skills(".agents"),
            common.subagent(
                ".github/agents/strata-task.agent.md", 'tools: ["read", "search", "strata/*"]'
            ),
            *common.STARTER,
        ),
        approval="Start `copilot` here or open the folder in VS Code, trust the folder, "
        "and allow the `strata` tools when it asks.",
        switches=_switches,
        trial=common.InTrial(
            server_advice="To add `strata mcp` as a server for all your projects, use `/mcp add`."
        ),
    )


def _switches(place: "Place") -> "Iterator[Switch]":
    from strata.harnesses import switches

    own = place.home("COPILOT_HOME", ".copilot")
    project = (place.root / ".github/copilot" / n for n in ("settings.json", "settings.local.json"))
    yield from switches.turned_off([own / "settings.json", *project], "disableAllHooks", by=True)
    yield from switches.turned_off([place.root / _FILE], "disableAllHooks", by=True)
    editor = place.root / ".vscode/settings.json"
    if switches.setting(editor, "chat.useHooks") is False:
        cause = f"`chat.useHooks` is false in {editor}, which turns them off in VS Code."
        yield switches.Switch(cause, "Remove that setting.", is_certain=False)
    state = own / "config.json"
    trusted = switches.listed(switches.setting(state, "trustedFolders"))
    if not any(str(folder) in trusted for folder in place.trust_givers):
        yield switches.untrusted(state, "Start `copilot` here, and trust the folder.")


def _instruction_files(folders: list[Path], _: Environment) -> list[Path]:
    names = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md")
    return [folders[0] / name for name in names] if len(folders) == 1 else []


def _is_own_entry(entry: Entry) -> bool:
    return entry.get("type") in ("user.message", "assistant.message")


def _turns(entries: Iterable[Entry]) -> Iterator[Turn]:
    for entry in entries:
        kind = entry.get("type")
        data = as_object(entry.get("data"))
        call = data.get("toolCallId")
        if kind in ("user.message", "assistant.message"):
            role = "user" if kind == "user.message" else "agent"
            if entry.get("agentId") or data.get("parentToolCallId"):  # a sub-agent's
                role = "hidden"
            yield Turn(role, text_in(data), at=text_in(entry.get("timestamp")))
        elif kind == "tool.execution_start":
            yield tool_call(
                call, data.get("arguments"), data.get("mcpServerName"), data.get("toolName")
            )
        elif kind == "tool.execution_complete":
            yield Turn("result", text_in([data.get("result"), data.get("error")]), str(call))
        elif kind == "hook.end":
            yield Turn("hidden", arguments_in(data.get("output")))


def _stored_sessions(worktrees: "Worktrees", environment: Environment) -> "Iterator[StoredSession]":
    from strata.sources.sessions.stored import StoredSession, first_entries

    own = Path(environment.get("COPILOT_HOME") or Path.home() / ".copilot")
    for path in sorted(own.glob("session-state/*/events.jsonl")):
        start = as_object(next(first_entries(path), {}).get("data"))
        if worktrees.hold(as_object(start.get("context")).get("cwd")):
            yield StoredSession(path.parent.name, path)


HARNESS = Harness(
    "copilot",
    position=5,
    markers=("COPILOT_CLI",),
    sessions=("COPILOT_AGENT_SESSION_ID",),
    client="copilot",
    wiring=_wiring,
    instruction_files=_instruction_files,
    transcript=TranscriptFormat(_is_own_entry, _turns),
    stored_sessions=_stored_sessions,
)
