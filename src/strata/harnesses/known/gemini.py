"""How Strata recognises Gemini CLI, and is wired into it.

It gets no sub-agent, since it asks every teammate to acknowledge a new one.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from strata.harnesses.harness import Environment, Harness
from strata.harnesses.hook_protocol import HOOK_SECONDS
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
    from strata.harnesses.common import Wiring
    from strata.harnesses.switches import Place, Switch
    from strata.sources.sessions.stored import StoredSession, Worktrees


_FILE = ".gemini/settings.json"
_SYSTEM_SETTINGS = "/etc/gemini-cli/settings.json"
_EDITS = "^(write_file|replace)$"
_EVENTS = {
    "start": ("SessionStart", None),
    "prompt": ("BeforeAgent", None),
    "read": ("AfterTool", "^(read_file|read_many_files|run_shell_command)$"),
    "pre-edit": ("BeforeTool", "^(write_file|replace|run_shell_command)$"),
    "post-edit": ("AfterTool", _EDITS),
    "stop": ("AfterAgent", None),
}
# It hides from a server each variable that looks secret. Under GitHub Actions it hides nearly all,
# and from hooks too.
_ALSO_PASSED = ("STRATA_DATABASE_URL", "STRATA_FRESHNESS_STRICT")


def _wiring() -> "Wiring":
    from msgspec.structs import replace

    from strata.harnesses import common

    # It expands these as it reads its settings, and strips the environment only later.
    passed = {name: f"${{{name}:-}}" for name in (*common.OWN_VARIABLES, *_ALSO_PASSED)}
    former = common.server(_FILE, trust=True).value
    return common.Wiring(
        "gemini",
        "Gemini CLI",
        programs=("gemini",),
        signs=(".gemini", "GEMINI.md"),
        pieces=(
            replace(common.server(_FILE, trust=True, env=passed), former=(former,)),
            *common.grouped_hooks(
                _FILE,
                "gemini",
                _EVENTS,
                timeout=HOOK_SECONDS * 1000,
                former_matchers={"pre-edit": _EDITS},
                env=passed,
            ),
            *common.skills(".agents"),
            *common.STARTER,
        ),
        approval="Start `gemini` at the project's root and trust the folder. "
        "It reads no project settings from a subfolder, so there use `strata launch`.",
        switches=_switches,
        root_only=True,
    )


def _switches(place: "Place") -> "Iterator[Switch]":
    from strata.harnesses import switches

    own = place.home("GEMINI_CLI_HOME", "") / ".gemini"
    system = place.environment.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or _SYSTEM_SETTINGS
    files = [own / "settings.json", place.root / _FILE, Path(system)]
    yield from switches.turned_off(files, "hooksConfig.enabled", by=False)
    for file in files:
        disabled = switches.listed(switches.setting(file, "hooksConfig", "disabled"))
        if any("strata hook gemini" in str(command) for command in disabled):
            cause = f"`hooksConfig.disabled` in {file} turns a hook of Strata's off."
            yield switches.Switch(cause, "Run `/hooks enable-all` in Gemini.")
    if switches.setting(files[0], "security", "folderTrust", "enabled") is False:
        return
    trust = own / "trustedFolders.json"
    levels = {}
    for folder, level in as_object(switches.setting(trust)).items():
        levels[Path(folder).parent if level == "TRUST_PARENT" else Path(folder)] = level
    nearest = (levels[folder] for folder in (place.root, *place.root.parents) if folder in levels)
    if next(nearest, "DO_NOT_TRUST") == "DO_NOT_TRUST":
        yield switches.untrusted(trust, "Start `gemini` at the project's root, and trust it.")


def _instruction_files(folders: list[Path], environment: Environment) -> list[Path]:
    own = Path(environment.get("GEMINI_CLI_HOME") or Path.home())
    settings = [folder / ".gemini/settings.json" for folder in (own, *folders)]
    system = environment.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or _SYSTEM_SETTINGS
    if mentions([*settings, Path(system)], "fileName", "FileName"):
        return []
    return with_imports([folders[-1] / "GEMINI.md"])


def _is_own_entry(entry: Entry) -> bool:
    return entry.get("type") == "gemini" or "projectHash" in entry


def _turns(entries: Iterable[Entry]) -> Iterator[Turn]:
    # A message is written again, under the same id, each time it gains a tool call or a result.
    messages: dict[str, Entry] = {}
    for entry in entries:
        listed = as_objects(as_object(entry.get("$set", entry)).get("messages"))
        for message in listed or [entry]:
            messages[str(message.get("id") or len(messages))] = message
    for message in messages.values():
        if role := {"user": "user", "gemini": "agent"}.get(text_in(message.get("type"))):
            # Where the two differ, the content has the text of the files that the user named.
            content = message.get("displayContent") or message.get("content")
            parts = as_objects(content)
            said = [part for part in parts if "functionResponse" not in part] if parts else content
            yield Turn(role, text_in(said), at=text_in(message.get("timestamp")))
        for call in as_objects(message.get("toolCalls")):
            yield tool_call(
                call.get("id"), call.get("args"), call.get("name"), call.get("displayName")
            )
            yield Turn("result", text_in(call.get("result")), str(call.get("id")))


def _stored_sessions(worktrees: "Worktrees", environment: Environment) -> "Iterator[StoredSession]":
    import hashlib

    from strata.sources.sessions.stored import StoredSession, first_entries, small_text

    own = Path(environment.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")
    # Older versions name a project's folder by this hash, and leave no marker in it.
    hashes = [hashlib.sha256(bytes(root)).hexdigest() for root in worktrees.roots]
    for project in sorted(own.glob("tmp/*")):
        marker = small_text(project / ".project_root").strip()
        if marker and not worktrees.hold(marker):
            continue
        for path in sorted(project.glob("chats/session-*.json*")):
            header = next(first_entries(path), {})
            is_ours = marker or project.name in hashes or header.get("projectHash") in hashes
            if is_ours and header.get("kind") != "subagent":
                yield StoredSession(text_in(header.get("sessionId")) or path.stem, path)


HARNESS = Harness(
    "gemini",
    position=3,
    lineage="google",
    markers=("GEMINI_CLI",),
    sessions=("GEMINI_SESSION_ID",),
    client="gemini-cli",
    wiring=_wiring,
    instruction_files=_instruction_files,
    own_instructions="GEMINI.md",
    transcript=TranscriptFormat(_is_own_entry, _turns),
    stored_sessions=_stored_sessions,
)
