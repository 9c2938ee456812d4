"""How Strata recognises Cursor, and is wired into it.

This follows its documentation, and has not been run.
Which instruction files it loads has never been seen, so none is counted on.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from strata.harnesses.harness import Environment, Harness
from strata.harnesses.hook_protocol import HOOK_SECONDS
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
    from strata.sources.sessions.stored import StoredSession, Worktrees


_EVENTS = {
    "start": ("sessionStart", None),
    "compact": ("preCompact", None),
    "prompt": ("beforeSubmitPrompt", None),
    "read": ("postToolUse", "Read|Shell"),
    "pre-edit": ("preToolUse", "Write|Delete|Shell"),
    "post-edit": ("postToolUse", "Write|Delete"),
    "stop": ("stop", None),
}
# Users report that Cursor takes no answer from these for a refusal.
_SILENCES = {"pre-edit": '{"permission":"allow"}', "prompt": '{"continue":true}'}


def _wiring() -> "Wiring":
    from strata.harnesses import common

    passed = {name: f"${{env:{name}}}" for name in common.OWN_VARIABLES}
    return common.Wiring(
        "cursor",
        "Cursor",
        programs=("cursor-agent", "cursor"),
        signs=(".cursor", ".cursorrules"),
        pieces=(
            common.server(".cursor/mcp.json", env=passed),
            *common.flat_hooks(
                ".cursor/hooks.json",
                "cursor",
                _EVENTS,
                _SILENCES,
                {"pre-edit": "Write", "post-edit": "Write"},
                timeout=HOOK_SECONDS,
            ),
            *common.skills(".agents"),
            common.subagent(".cursor/agents/strata-task.md", "model: fast"),
            *common.STARTER,
        ),
        approval="Trust the workspace, and enable the MCP server `strata` in the settings "
        "or with `cursor-agent mcp enable strata`.",
        root_only=True,
    )


def _is_own_entry(entry: Entry) -> bool:
    return entry.get("role") in ("user", "assistant") and "message" in entry


def _turns(entries: Iterable[Entry]) -> Iterator[Turn]:
    for entry in filter(_is_own_entry, entries):
        content = as_object(entry["message"]).get("content")
        parts = as_objects(content) or [{"type": "text", "text": content}]
        text = text_in([part for part in parts if part.get("type") == "text"])
        if entry["role"] == "assistant":
            yield Turn("agent", text)
        else:
            # What stands outside these tags is attached files and the like.
            typed = re.search(r"(?s)<user_query>(.*)</user_query>", text)
            yield Turn("user", typed[1] if typed else text)
        for part in parts:
            if part.get("type") == "tool_use":
                yield tool_call(part.get("id"), part.get("input"), part.get("name"))


def _stored_sessions(worktrees: "Worktrees", _: Environment) -> "Iterator[StoredSession]":
    from strata.sources.sessions.stored import StoredSession, small_text

    for root in worktrees.roots:
        slug = re.sub(r"[^A-Za-z0-9]+", "-", str(root)).strip("-")
        project = Path.home() / ".cursor/projects" / slug
        # Two paths that differ only in their punctuation have one slug.
        trusted = as_object(parse_json(small_text(project / ".workspace-trusted")))
        if worktrees.hold(trusted.get("workspacePath", str(root))):
            for pattern in ("agent-transcripts/*.jsonl", "agent-transcripts/*/*.jsonl"):
                for path in sorted(project.glob(pattern)):
                    yield StoredSession(path.stem, path)


HARNESS = Harness(
    "cursor",
    position=6,
    markers=("CURSOR_AGENT",),
    sessions=("CURSOR_CONVERSATION_ID",),
    client="cursor",
    wiring=_wiring,
    transcript=TranscriptFormat(_is_own_entry, _turns),
    stored_sessions=_stored_sessions,
    rule_folder=".cursor/rules/",
)
