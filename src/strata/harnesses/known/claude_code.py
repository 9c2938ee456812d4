"""How Strata recognises Claude Code, and is wired into it."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from strata.harnesses.harness import Environment, Harness
from strata.harnesses.instruction_files import mentions, with_imports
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
    from strata.harnesses.common import InTrial, Wiring
    from strata.harnesses.config_edits import ConfigEdit
    from strata.harnesses.switches import Place, Switch
    from strata.sources.sessions.stored import StoredSession, Worktrees


_EDITS = "Edit|MultiEdit|NotebookEdit|Write"
_SHELLS = "Bash|PowerShell"
_EVENTS = {
    "start": ("SessionStart", None),
    "subagent-start": ("SubagentStart", None),
    "prompt": ("UserPromptSubmit", None),
    "read": ("PostToolUse", f"Read|{_SHELLS}"),
    # A command that exits with an error is followed by this event, and not by the one above.
    "failure": ("PostToolUseFailure", _SHELLS),
    "pre-edit": ("PreToolUse", f"{_EDITS}|{_SHELLS}"),
    "post-edit": ("PostToolUse", _EDITS),
    "stop": ("Stop", None),
}
# Copilot and Cursor run Claude Code's hooks beside their own. Only their hooks get these variables.
_STAND_ASIDE = "case $COPILOT_PROJECT_DIR$CURSOR_PROJECT_DIR in ?*) exit;; esac; "
# Hooks run wherever the agent's shell has gone, and a submodule's config does not name Strata.
_GO_HOME = (
    "IFS=; unset GIT_DIR GIT_WORK_TREE; "
    "test -z $CLAUDE_PROJECT_DIR || cd $CLAUDE_PROJECT_DIR 2>/dev/null; "
)
# From a subfolder only the second is read. Where both are, a command that they share runs once.
_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
_SYSTEM_FOLDERS = (
    "/etc/claude-code",
    "/Library/Application Support/ClaudeCode",
    "C:/Program Files/ClaudeCode",
)
_APPROVAL = "Start `claude` here, trust the folder, and approve the MCP server `strata`."
_TOOLS = ("brief", "search", "show", "catalog", "impact", "claim")
# A summary repeats the turns before it, with our text in other words.
# A side chain is a sub-agent's.
_NOT_SPOKEN = ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage")
_SLUG_CHARS = 200  # a longer one is cut there, and given a hash
_TRANSCRIPTS_ASKED = 10


def _wiring() -> "Wiring":
    from strata.harnesses import common
    from strata.harnesses.config_edits import Lines

    settings: list[ConfigEdit] = []
    for file in _SETTINGS:
        settings += [*_hooks(file), _leave_to_call(file, "mcp__strata")]
    return common.Wiring(
        "claude-code",
        "Claude Code",
        programs=("claude",),
        signs=(".claude", "CLAUDE.md"),
        pieces=(
            common.SHARED_SERVER,
            *settings,
            Lines(
                ".claude/.gitignore",
                "the rule for local settings",
                "# Each clone's own. `strata register` puts hooks there for subfolders.\n"
                "/settings.local.json\n",
            ),
            *common.skills(".claude"),
            _subagent("mcp__strata"),
            *common.STARTER,
        ),
        approval=_APPROVAL,
        switches=_switches,
        trial=_in_trial(),
    )


def _hooks(file: str) -> "list[ConfigEdit]":
    from strata.harnesses import common

    return common.grouped_hooks(
        file,
        "claude-code",
        _EVENTS,
        first=_STAND_ASIDE + _GO_HOME,
        former_matchers={"read": "Read|Bash", "pre-edit": _EDITS},
    )


def _leave_to_call(file: str, server: str) -> "ConfigEdit":
    from strata.harnesses.config_edits import JsonMember

    return JsonMember(file, "leave to call the tools", ("permissions", "allow"), None, server)


def _subagent(server: str) -> "ConfigEdit":
    from strata.harnesses import common

    tools = ", ".join(f"{server}__{tool}" for tool in _TOOLS)
    file = ".claude/agents/strata-task.md"
    return common.subagent(file, "model: haiku", f"tools: Read, Grep, Glob, {tools}")


def _in_trial() -> "InTrial":
    """What has no place in the usual files goes in a plugin, which it loads from among skills."""
    from strata.harnesses import common
    from strata.harnesses.config_edits import JsonMember

    shared, local = _SETTINGS
    plugin = ".claude/skills/strata-trial"
    manifest = JsonMember(f"{plugin}/.claude-plugin/plugin.json", "a plugin", (), "name", "strata")
    its_server = "mcp__plugin_strata_strata"
    return common.InTrial(
        needless=(shared, ".claude/.gitignore"),
        stand_ins={
            ".mcp.json": (
                manifest,
                common.server(f"{plugin}/.mcp.json", alwaysLoad=True),
                _leave_to_call(local, its_server),
                _subagent(its_server),
            ),
            local: (manifest, *_hooks(f"{plugin}/hooks/hooks.json")),
        },
        approvals=(JsonMember(local, "its approval", ("enabledMcpjsonServers",), None, "strata"),),
    )


def _switches(place: "Place") -> "Iterator[Switch]":
    from strata.harnesses import switches

    managed = [Path(folder, "managed-settings.json") for folder in _SYSTEM_FOLDERS]
    files = [place.home("CLAUDE_CONFIG_DIR", ".claude") / "settings.json"]
    files += [*(place.root / name for name in _SETTINGS), *managed]
    yield from switches.turned_off(files, "disableAllHooks", by=True)
    yield from switches.turned_off(managed, "allowManagedHooksOnly", by=True)
    yield from switches.variables_set(place, "CLAUDE_CODE_SIMPLE")
    for file in files:
        if "strata" in switches.listed(switches.setting(file, "disabledMcpjsonServers")):
            cause = f"`disabledMcpjsonServers` in {file} turns the MCP server off."
            yield switches.Switch(cause, "Take `strata` out of that list.")
    state = place.home("CLAUDE_CONFIG_DIR", "") / ".claude.json"
    projects = switches.setting(state, "projects")
    if isinstance(projects, dict):
        entries = (as_object(projects.get(folder.as_posix())) for folder in place.trust_givers)
        if not any(entry.get("hasTrustDialogAccepted") for entry in entries):
            yield switches.untrusted(state, _APPROVAL)


def _instruction_files(folders: list[Path], environment: Environment) -> list[Path]:
    """Never AGENTS.md by itself: that depends on the version, a setting and the folders above."""
    own = Path(environment.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    settings = [own / "settings.json"]
    for name in ("settings.json", "settings.local.json"):
        settings += [folder / ".claude" / name for folder in folders]
    for system in _SYSTEM_FOLDERS:
        settings.append(Path(system, "managed-settings.json"))
    switches = ("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "CLAUDE_CODE_SIMPLE")
    if any(map(environment.get, switches)):
        return []
    if mentions(settings, "claudeMdExcludes", "instructionFiles", *switches):
        return []
    names = ("CLAUDE.md", ".claude/CLAUDE.md")
    paths = with_imports([folder / name for folder in folders for name in names])
    # Started in a subfolder, it asks before it follows an import from outside that.
    return [p for p in paths if p.name == "CLAUDE.md" or p.resolve().is_relative_to(folders[-1])]


def _is_own_entry(entry: Entry) -> bool:
    return entry.get("type") in ("user", "assistant") and "message" in entry


def _turns(entries: Iterable[Entry]) -> Iterator[Turn]:
    for entry in entries:
        at = text_in(entry.get("timestamp"))
        attachment = as_object(entry.get("attachment"))
        if entry.get("type") not in ("user", "assistant"):
            # What the user typed while the agent worked.
            if attachment.get("type") == "queued_command" and _is_human(attachment):
                yield Turn("user", text_in(attachment.get("prompt")), at=at)
            else:
                yield Turn("hidden", text_in(attachment))
            continue
        role = "user" if entry["type"] == "user" else "agent"
        if any(map(entry.get, _NOT_SPOKEN)) or not _is_human(entry):
            role = "hidden"
        content = as_object(entry.get("message")).get("content")
        parts = as_objects(content) or [{"type": "text", "text": content}]
        if text := text_in([part for part in parts if part.get("type") == "text"]):
            is_notice = text.startswith("<task-notification>")
            yield Turn("hidden" if is_notice else role, _as_typed(text), at=at)
        for part in parts:
            if part.get("type") == "tool_use":
                yield tool_call(part.get("id"), part.get("input"), part.get("name"))
            elif part.get("type") == "tool_result":
                call = str(part.get("tool_use_id"))
                yield Turn("result", text_in(part), call, at=at, failed=bool(part.get("is_error")))


def _is_human(entry: Entry) -> bool:
    origin = as_object(entry.get("origin")).get("kind", "human")
    return bool(origin == "human" and entry.get("commandMode", "prompt") == "prompt")


def _as_typed(text: str) -> str:
    """A slash command is stored in tags."""
    if not text.startswith("<command-"):
        return text
    return " ".join(re.findall(r"(?s)<command-(?:name|args)>(.*?)</command-", text))


def _slug(root: Path) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", str(root))


def _projects(environment: Environment) -> Path:
    return Path(environment.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", "projects")


def _began_in(transcript: Path) -> object:
    from strata.sources.sessions.stored import first_entries

    return next((entry["cwd"] for entry in first_entries(transcript) if "cwd" in entry), None)


def _stored_sessions(worktrees: "Worktrees", environment: Environment) -> "Iterator[StoredSession]":
    from strata.sources.sessions.stored import StoredSession

    slugs = [_slug(root) for root in worktrees.roots]
    # A subfolder's slug starts with its root's, but so may another project's.
    patterns = (f"{slug[:_SLUG_CHARS]}*/*.jsonl" for slug in slugs)
    for path in sorted({path for each in patterns for path in _projects(environment).glob(each)}):
        folder = _began_in(path)
        if worktrees.hold(folder) or (folder is None and path.parent.name in slugs):
            yield StoredSession(path.stem, path)


def _memory_notes(worktrees: "Worktrees", environment: Environment) -> Iterator[Path]:
    for root in worktrees.roots:
        project = _projects(environment) / _slug(root)[:_SLUG_CHARS]
        notes = sorted(filter(Path.is_file, project.glob("memory/*.md")))
        if notes:
            # Two paths that differ only in their punctuation have one slug.
            folders = map(_began_in, sorted(project.glob("*.jsonl"))[:_TRANSCRIPTS_ASKED])
            if all(folder is None or worktrees.hold(folder) for folder in folders):
                yield from notes


HARNESS = Harness(
    "claude-code",
    position=1,
    lineage="anthropic",
    markers=("CLAUDECODE",),
    sessions=("CLAUDE_CODE_SESSION_ID",),
    client="claude-code",
    detected_last=True,
    renames_resumed_sessions=True,
    wiring=_wiring,
    instruction_files=_instruction_files,
    own_instructions="CLAUDE.md",
    transcript=TranscriptFormat(_is_own_entry, _turns),
    stored_sessions=_stored_sessions,
    memory_notes=_memory_notes,
    loads_nested_instructions=True,
    rule_folder=".claude/rules/",
)
