"""How each harness words its hooks, and the names that hooks share with the rest of Strata.

This is the part of a harness that a quiet hook needs, so it stands apart from `known/` and imports
nothing of ours.
"""

from collections.abc import Mapping
from pathlib import Path

SPELLINGS = {
    "agy": "antigravity",
    "claude": "claude-code",
    "codex-cli": "codex",
    "gemini-cli": "gemini",
}
# With this variable set, a hook only says that it was reached. `doctor` asks so.
PROBE = "STRATA_PROBE"
# The hook events that give a whole brief.
STARTS = ("start", "subagent-start")
# How long the wiring has a harness wait for a hook.
HOOK_SECONDS = 20
# The kind of a hook's answer that could not tell whether a guard is broken. Its text is the cause.
UNDECIDED = "undecided"
OPEN, CLOSE = "<strata-memory>", "</strata-memory>"

_CLAUDE_EVENTS = {
    "start": "SessionStart",
    "subagent-start": "SubagentStart",
    "prompt": "UserPromptSubmit",
    "read": "PostToolUse",
    "failure": "PostToolUseFailure",
    "pre-edit": "PreToolUse",
    "post-edit": "PostToolUse",
}
_GEMINI_EVENTS = {
    "start": "SessionStart",
    "prompt": "BeforeAgent",
    "read": "AfterTool",
    "failure": "AfterTool",
    "post-edit": "AfterTool",
}

Json = dict[str, object]


def wrapped(*paragraphs: str) -> str:
    """The tags let a transcript be cleaned of all that we put in it."""
    return "\n".join((OPEN, *paragraphs, CLOSE))


class Plain:
    """For any harness without a dialect of its own."""

    # The events at which text that we add would not reach the model.
    deaf: tuple[str, ...] = ()
    # Whether a resumed session still has what hooks gave it.
    remembers = True
    # How long the harness waits for a hook.
    seconds = 10
    # Whether text that is added at the stop keeps the turn going, as a block does.
    continues_with_context = False
    # How the names start of the tools that it reports though no matcher of ours names them.
    foreign_tools: tuple[str, ...] = ()

    def context(self, event: str, text: str) -> Json:
        return {"context": text}

    def deny(self, reason: str) -> Json:
        return {"deny": reason}

    def block(self, reason: str) -> Json:
        return {"block": reason}

    def notice(self, text: str) -> Json | None:
        """For the user's eyes."""
        return None

    def nothing(self, event: str) -> Json | None:
        return None


class OpenCode(Plain):
    seconds = HOOK_SECONDS
    deaf = ("pre-edit", "stop")
    remembers = False


class Claude(Plain):
    """Codex speaks it too, and fails a hook whose answer has any other key."""

    deaf: tuple[str, ...] = ("stop",)
    names = _CLAUDE_EVENTS
    seconds = HOOK_SECONDS

    def context(self, event: str, text: str) -> Json:
        name = self.names[event]
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}

    def deny(self, reason: str) -> Json:
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **_denial(reason)}}

    def block(self, reason: str) -> Json:
        return {"decision": "block", "reason": reason}

    def notice(self, text: str) -> Json | None:
        return {"systemMessage": text}


class ClaudeCode(Claude):
    names = _CLAUDE_EVENTS | {"stop": "Stop"}
    continues_with_context = True  # and it shows a block as an error


class Gemini(Claude):
    deaf = ("subagent-start", "pre-edit", "stop")
    remembers = False
    names = _GEMINI_EVENTS

    def deny(self, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}


class Copilot(Claude):
    remembers = False

    def context(self, event: str, text: str) -> Json:
        return {"additionalContext": text}

    def deny(self, reason: str) -> Json:
        return _denial(reason)

    def notice(self, text: str) -> Json | None:
        return None


class VSCode(Claude):
    # Their arguments can look like an edit's or a command's.
    foreign_tools = ("mcp_", "memory")

    def block(self, reason: str) -> Json:
        return {"hookSpecificOutput": {"hookEventName": "Stop", **super().block(reason)}}


class Antigravity(Plain):
    """See also `hooks/antigravity.py`."""

    seconds = HOOK_SECONDS
    deaf = ("pre-edit", "stop")

    def context(self, event: str, text: str) -> Json:
        # Its other kinds of step pass for the user's, or are dropped when the turn ends.
        return {"injectSteps": [{"systemMessage": {"systemMessage": text}}]}

    def deny(self, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}

    def block(self, reason: str) -> Json:
        return {"decision": "continue", "reason": reason}

    def nothing(self, event: str) -> Json | None:
        # Before a tool, `{}` is a denial, and "allow" would answer for the user.
        return None if event == "pre-edit" else {}


class Cursor(Plain):
    seconds = HOOK_SECONDS
    deaf = ("subagent-start", "prompt", "pre-edit", "stop")
    remembers = False

    def context(self, event: str, text: str) -> Json:
        return {"additional_context": text}

    def deny(self, reason: str) -> Json:
        return {"permission": "deny", "agent_message": reason}

    def block(self, reason: str) -> Json:
        return {"followup_message": reason}

    def nothing(self, event: str) -> Json | None:
        # Before a tool, Cursor takes anything but JSON for a denial.
        return {} if event == "pre-edit" else None


def _denial(reason: str) -> Json:
    return {"permissionDecision": "deny", "permissionDecisionReason": reason}


DIALECTS = {
    "claude-code": ClaudeCode(),
    "codex": Claude(),
    "gemini": Gemini(),
    "copilot": Copilot(),
    "cursor": Cursor(),
    "opencode": OpenCode(),
    "vscode": VSCode(),
    "agy": Antigravity(),
}
_COPILOT_HOOKS = ".github/hooks/strata.json"
# Those that also run Claude's hooks: the variables that show it, and where their own wiring is.
_BORROWERS = {
    "copilot": (("COPILOT_PROJECT_DIR", "COPILOT_CLI"), _COPILOT_HOOKS),
    "cursor": (("CURSOR_PROJECT_DIR", "CURSOR_VERSION"), ".cursor/hooks.json"),
}


def borrower_of(harness: str, given: Json, env: Mapping[str, str]) -> str | None:
    """The harness that is really running a hook that was wired for `harness`, if it is another."""
    # VS Code names the event, which Copilot does not, and gives a time, which Claude does not.
    may_be_vscode = "hook_event_name" in given and "timestamp" in given
    if harness == "copilot" and may_be_vscode and not env.get("COPILOT_PROJECT_DIR"):
        return "vscode"
    if harness != "claude-code":
        return None
    if "cursor_version" in given:
        return "cursor"
    for name, ((for_hooks, inherited), _) in _BORROWERS.items():
        # Claude may itself have been started from the other's shell.
        if env.get(for_hooks) or (env.get(inherited) and not env.get("CLAUDECODE")):
            return name
    return "vscode" if may_be_vscode and not env.get("CLAUDE_PROJECT_DIR") else None


def dialect_of(harness: str, borrower: str | None) -> Plain:
    # Cursor reads the answers of Claude's hooks as Claude would. Copilot does not.
    if borrower and borrower != "cursor":
        return DIALECTS[borrower]
    return DIALECTS.get(harness) or DIALECTS.get(SPELLINGS.get(harness, ""), Plain())


def runs_own_hooks(borrower: str, root: Path) -> bool:
    """Whether a harness that borrows Claude's hooks has ours in its own file too."""
    wiring = root / (_BORROWERS[borrower][1] if borrower in _BORROWERS else _COPILOT_HOOKS)
    return wiring.is_file() and (borrower != "cursor" or b"strata" in wiring.read_bytes())


def starting_folder(harness: str, env: Mapping[str, str]) -> str | None:
    """Where the session began. Claude's `cwd` follows its shell, perhaps out of the project."""
    return env.get("CLAUDE_PROJECT_DIR") if harness == "claude-code" else None
