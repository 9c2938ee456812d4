"""How Strata recognises Antigravity, and is wired into it.

This follows the documentation that comes with its CLI, and has not been run.
Which instruction files it loads has never been seen, so none is counted on.
"""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from strata.harnesses.harness import Harness
from strata.harnesses.hook_protocol import HOOK_SECONDS
from strata.sources.sessions.turns import Entry, TranscriptFormat, Turn, text_in

if TYPE_CHECKING:
    from strata.harnesses.common import Wiring


_EDITS = "write_to_file|replace_file_content|multi_replace_file_content"
_RUNNER = ".strata/wiring/hook.sh"


def _handler(event: str) -> dict[str, object]:
    """On Windows it runs in cmd, which reads a line as sh does only if the line has no quotes."""
    command = f"git -c alias.strata=!sh strata {_RUNNER} agy {event} || exit 0"
    return {"type": "command", "command": command, "timeout": HOOK_SECONDS}


def _for_tools(matcher: str, event: str) -> dict[str, object]:
    return {"matcher": matcher, "hooks": [_handler(event)]}


def _wiring() -> "Wiring":
    from strata.harnesses import common
    from strata.harnesses.config_edits import JsonMember, Whole

    hooks = {
        "SessionStart": [_handler("start")],
        "PreInvocation": [_handler("prompt")],
        "PreToolUse": [_for_tools(f"{_EDITS}|run_command", "pre-edit")],
        "PostToolUse": [
            _for_tools("view_file|read_file|run_command", "read"),
            _for_tools(_EDITS, "post-edit"),
        ],
        "Stop": [_handler("stop")],
    }
    return common.Wiring(
        "antigravity",
        "Antigravity CLI",
        programs=("agy",),
        signs=(".gemini/antigravity-cli", ".agents/hooks.json", ".agents/mcp_config.json"),
        pieces=(
            common.server(".agents/mcp_config.json"),
            JsonMember(".agents/hooks.json", "the hooks", (), "strata", hooks),
            Whole(_RUNNER, "the hooks' runner", common.asset("hook.sh")),
            *common.skills(".agents"),
            *common.STARTER,
        ),
        approval="Start `agy` at the project's root, and trust the folder.",
        root_only=True,
    )


def _is_own_entry(entry: Entry) -> bool:
    return "step_index" in entry and "type" in entry


def _turns(entries: Iterable[Entry]) -> Iterator[Turn]:
    for entry in entries:
        text = text_in(entry.get("content"))
        at = text_in(entry.get("created_at"))
        if entry.get("type") == "USER_INPUT" and entry.get("source") == "USER_EXPLICIT":
            # What stands outside these tags is the time, the open files and the like.
            typed = re.search(r"(?s)<USER_REQUEST>(.*)</USER_REQUEST>", text)
            yield Turn("user", typed[1] if typed else text, at=at)
        else:
            yield Turn(
                "agent" if entry.get("type") == "PLANNER_RESPONSE" else "hidden", text, at=at
            )


HARNESS = Harness(
    "antigravity",
    position=8,
    lineage="google",
    markers=("ANTIGRAVITY_AGENT",),
    sessions=("ANTIGRAVITY_CONVERSATION_ID",),
    client="antigravity",
    wiring=_wiring,
    transcript=TranscriptFormat(_is_own_entry, _turns),
)
