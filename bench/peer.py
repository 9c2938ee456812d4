"""strata-agent-memory, which Strata's speed is compared with, and projects that it remembers."""

import json
import subprocess
import sys
from pathlib import Path

from bench.common import Project

NAME, VERSION = "strata-agent-memory", "0.9.0"

# Its own `claim` reads the whole ledger each time, so filling with that would take days.
_FILL = """
import json, pathlib, sys
from agent_memory.records import new_record
shard = next(pathlib.Path(".agent-memory/ledger").glob("*.jsonl"))
first = json.loads(shard.read_text().splitlines()[0])
with shard.open("a") as file:
    for title, why in json.load(sys.stdin):
        body = {"type": "decision", "statement": title, "rationale": why}
        record = new_record("claim", author=first["author"], scope=first["scope"], body=body)
        file.write(json.dumps(record) + "\\n")
"""


def install(work: Path) -> Path:
    """Its command."""
    scripts = work / "venv" / "bin"
    if not (scripts / "agent-memory").exists():
        subprocess.run([sys.executable, "-m", "venv", scripts.parent], check=True)
        subprocess.run([scripts / "pip", "install", "--quiet", f"{NAME}=={VERSION}"], check=True)
    return scripts / "agent-memory"


def project(path: Path, *, fresh: bool) -> Project:
    found = Project(path, fresh=fresh)
    found.environment |= {"HOME": str(path.parent / "home"), "AGENT_MEMORY_HARNESS": "codex-cli"}
    return found


def build(path: Path, command: Path, drafts: list[dict[str, object]]) -> Project:
    """Each draft's title and reason, as a decision."""
    made = project(path, fresh=True)
    made.run(command, "init")
    made.run(command, "trust")
    made.run(command, "claim", "decision", drafts[0]["title"], "--rationale", drafts[0]["why"])
    rest = [(draft["title"], draft["why"]) for draft in drafts[1:]]
    made.run(command.with_name("python"), "-c", _FILL, stdin=json.dumps(rest))
    made.commit()
    return made
