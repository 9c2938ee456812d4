"""Runs the wiring's commands as a harness would, to see whether they reach Strata.

Only our own text is ever run, and never what a file in the repository says.
"""

import json
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from strata.harnesses import common
from strata.harnesses.config_edits import ConfigEdit, JsonMember, Section
from strata.harnesses.hook_protocol import HOOK_SECONDS, PROBE
from strata.system import executables

# An earlier Strata takes a probe for a real call. With no tool named, this one then does nothing.
EVENT = "pre-edit"
# They come from the session that `doctor` may be running in.
_NOT_PASSED = ("CLAUDE_PROJECT_DIR", "COPILOT_PROJECT_DIR", "CURSOR_PROJECT_DIR", "STRATA_URL")


def _answers(
    command: Sequence[str], root: Path, environment: Mapping[str, str], *messages: object
) -> list[dict[str, object]]:
    """The JSON objects that the command prints, given these."""
    variables = {name: value for name, value in environment.items() if name not in _NOT_PASSED}
    program = executables.find(command[0], environment) or command[0]
    try:
        done = subprocess.run(
            [program, *command[1:]],
            cwd=root,
            env=variables | {PROBE: "1"},
            input="".join(f"{json.dumps(message)}\n" for message in messages).encode(),
            capture_output=True,
            timeout=HOOK_SECONDS,
        )
        printed = [json.loads(line) for line in done.stdout.splitlines()]
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return []
    return [answer for answer in printed if isinstance(answer, dict)]


def command_in(piece: ConfigEdit) -> str | None:
    """The command line of the hook that a probe runs, if the piece holds it."""
    text = ""
    if isinstance(piece, JsonMember):
        text = json.dumps(piece.value)
    elif isinstance(piece, Section):
        text = piece.lines
    lines = map(json.loads, re.findall(r'command(?:":| =) ("(?:[^"\\]|\\.)*")', text))
    return next((line for line in lines if f" {EVENT}" in line), None)


def hook(line: str, root: Path, environment: Mapping[str, str]) -> str | None:
    """The version of the Strata that answers this hook, if one does and finds the base."""
    shell = ("powershell", "-NoProfile", "-Command") if os.name == "nt" else ("/bin/sh", "-c")
    for answer in _answers([*shell, line], root, environment, {"cwd": str(root)}):
        if PROBE in answer:
            return str(answer[PROBE])
    return None


def server(root: Path, environment: Mapping[str, str]) -> int:
    """How many tools the MCP server offers. The caller must know that its starter is ours."""
    client = {"name": "strata-doctor", "version": "1"}
    greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    messages = (
        {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": greeting},
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        {"jsonrpc": "2.0", "id": 2, "method": "tools/list"},
    )
    for answer in _answers(common.SERVER, root, environment, *messages):
        result = answer.get("result")
        if answer.get("id") == 2 and isinstance(result, dict):
            return len(result.get("tools", ()))
    return 0
