"""Reading a hook's payload, from any harness, into one shape."""

import json
import os
import time
from collections.abc import Mapping
from pathlib import Path

from strata.harnesses import hook_protocol
from strata.harnesses.hook_protocol import SPELLINGS, Json
from strata.model import limits

TYPE_CHECKING = False  # importing typing would slow every hook
if TYPE_CHECKING:
    from strata.core.warm import Warm

EVENTS = (
    "start",
    "subagent-start",
    "compact",
    "prompt",
    "read",
    "failure",
    "pre-edit",
    "post-edit",
    "stop",
)
# Inside a subagent, Copilot gives the subagent's id as the session's.
_SESSIONS = ("parentAgentId", "conversation_id", "session_id", "sessionId", "sessionID")
_RESULTS = ("tool_response", "toolResult", "tool_result", "tool_output", "error", "error_message")
# For starting the process and answering, on a busy machine.
_MARGIN_SECONDS = 2


def as_object(value: object) -> Json:
    """Some harnesses send an object as a string of JSON. Anything else is as good as none."""
    if isinstance(value, str | bytes):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def first_text(given: Mapping[str, object], *names: str) -> str | None:
    return next((value for name in names if isinstance(value := given.get(name), str)), None)


def encodable(text: str) -> str:
    """JSON can carry half of a surrogate pair, and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _label(text: str | None) -> str:
    return "".join(filter(str.isprintable, (text or "")[: limits.LABEL_CHARS])).strip()


def _own_root(roots: list[str]) -> str:
    """Of a workspace's folders, the one whose hooks these are, which is where they are run."""
    here = os.getcwd()
    if os.name == "nt":  # Cursor writes them as a URL does: /c:/work
        roots = [root[1:] if root[:1] + root[2:3] == "/:" else root for root in roots]
    own = (root for root in roots if os.path.realpath(root) == here)
    wired = (root for root in roots if os.path.isdir(os.path.join(root, ".strata")))
    return next(own, None) or next(wired, roots[0])


class Call:
    """One hook's call, in our words."""

    def __init__(self, harness: str, event: str, given: Json, env: Mapping[str, str]) -> None:
        name = _label(harness).lower()
        harness = SPELLINGS.get(name, name)
        self.borrower = hook_protocol.borrower_of(harness, given, env)
        self._is_claudes = harness == "claude-code"
        # Whatever calls a hook is a program, even one that says otherwise.
        self.harness = self.borrower or ("unknown" if harness in ("", "human") else harness)
        self.dialect = hook_protocol.dialect_of(name, self.borrower)
        self.hook = event
        self.at: int | None = None  # the time on all that it notes, in ns, if that must be known
        self.warm: Warm | None = None  # set if the resident process answers it, with its model
        # A tool that failed may have read and written as much as one that did not.
        self.event = "read" if event == "failure" else event
        self.deadline = time.monotonic() + self.dialect.seconds - _MARGIN_SECONDS
        self.listens = event != "compact" and event not in self.dialect.deaf
        roots = given.get("workspace_roots")
        roots = list(filter(str.isprintable, map(str, roots))) if isinstance(roots, list) else []
        root = _own_root(roots) if roots else "."
        self.cwd = Path(os.path.abspath(first_text(given, "cwd") or root))
        began = hook_protocol.starting_folder(self.harness, env)
        self.folders = [self.cwd, Path(began)] if began else [self.cwd]
        own = _label(first_text(given, *_SESSIONS))
        # `launch` gives one id to the hooks and the MCP server alike.
        self.session = (
            _label(env.get("STRATA_AGENT_SESSION_ID"))
            or own
            or f"unnamed-{self.harness[:40]}-{time.strftime('%Y-%m-%d')}"
        )
        agent = _label(first_text(given, "agent_id", "agentId"))
        self.subagent = bool(agent) or event == "subagent-start"
        self.reader = f"{own}/{agent or 'subagent'}" if self.subagent else own
        self.source = first_text(given, "source") or ""
        self.is_compacted = self.source == "compact"
        waited = given.get("seconds_since_last_response")
        self.seconds_since_answer = waited if isinstance(waited, int) else None
        if self.source == "resume" and not self.dialect.remembers:
            self.source = "compact"
        self.prompt = first_text(given, "prompt") or ""
        # An agent wrote the prompt, and no user.
        self.delegated = self.subagent or bool(given.get("delegated") or given.get("parentAgentId"))
        self.reply = first_text(given, "last_assistant_message", "prompt_response") or ""
        self.model = _label(first_text(given, "model"))
        self.transcript = first_text(given, "transcript_path", "transcriptPath")
        self.continued = bool(given.get("stop_hook_active") or given.get("loop_count"))
        self.tool = first_text(given, "tool_name", "toolName") or ""
        self.tool_call = _label(first_text(given, "tool_use_id", "toolCallId", "call_id"))
        self.result = next((given[name] for name in _RESULTS if given.get(name)), None)
        self.was_interrupted = bool(given.get("is_interrupt"))
        arguments = given.get("tool_input", given.get("toolArgs", given))
        bare = {"input": arguments} if isinstance(arguments, str) else {}
        self.arguments = as_object(arguments) or dict[str, object](bare)
        # Each folder's hooks hear of every tool. A command is for the folder in which it runs.
        if len(roots) > 1 and "command" not in self.arguments:
            self.folders = [Path(os.path.abspath(root))]

    @property
    def ran_command(self) -> bool:
        """Whether it follows a shell command."""
        if self.event != "read":
            return False
        is_shell = any(word in self.tool.lower() for word in ("bash", "shell"))
        return is_shell or "command" in self.arguments or "cmd" in self.arguments

    @property
    def script(self) -> str:
        """What a shell tool is about to run, if that is what this call is for."""
        command = self.arguments.get("command", self.arguments.get("cmd"))
        if self.event != "pre-edit" or "path" in self.arguments:  # an editor's verb
            return ""
        if isinstance(command, list):
            import shlex

            return shlex.join(map(str, command))
        if not isinstance(command, str) or command.lstrip().startswith("*** Begin Patch"):
            return ""
        return command

    def commands(self) -> list[str]:
        """Each command of the script, as a guard sees it."""
        if not self.script:
            return []
        from strata.hooks import shell_commands

        tool = self.tool.lower()
        is_powershell = "powershell" in tool or (os.name == "nt" and "bash" not in tool)
        return shell_commands.lines_of(encodable(self.script), powershell=is_powershell)

    def answered_elsewhere(self, root: Path) -> bool:
        """Whether the harness that borrowed this hook will also run its own."""
        if not (self.borrower and self._is_claudes):
            return False
        return hook_protocol.runs_own_hooks(self.borrower, root)
