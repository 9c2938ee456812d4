"""Cold commands at 10,000 records, beside strata-agent-memory, with the runs interleaved."""

import json
import random
import subprocess
import sys
import time
from pathlib import Path

from bench.common import RECORDS, ROUNDS, STRATA, Project, Prose, medians, table, timed

PEER = "strata-agent-memory==0.9.0"
SEPARATE = 500

_FILL_PEER = """
import json, pathlib, sys
from agent_memory.records import new_record
shard = next(pathlib.Path(".agent-memory/ledger").glob("*.jsonl"))
first = json.loads(shard.read_text().splitlines()[0])
with shard.open("a") as file:
    for line in open(sys.argv[1]):
        draft = json.loads(line)
        body = {"type": "decision", "statement": draft["title"], "rationale": draft["why"]}
        record = new_record("claim", author=first["author"], scope=first["scope"], body=body)
        file.write(json.dumps(record) + "\\n")
"""
_FILL_OURS = """
import json, sys, strata
memory = strata.open()
for line in open(sys.argv[1]):
    memory.claim(**json.loads(line))
"""


def our_project(work: Path, drafts: list[dict[str, object]], files: dict[str, str]) -> Project:
    project = Project(work / "ours")
    project.write(files)
    project.run(STRATA, "init")
    separate = work / "separate.jsonl"
    separate.write_text("".join(json.dumps(draft) + "\n" for draft in drafts[:SEPARATE]))
    project.run(sys.executable, "-c", _FILL_OURS, separate)
    project.load(drafts[SEPARATE:])
    project.commit()
    return project


def peer_project(work: Path, drafts: list[dict[str, object]]) -> tuple[Project, Path]:
    scripts = work / "venv" / "bin"
    if not (scripts / "agent-memory").exists():
        subprocess.run([sys.executable, "-m", "venv", scripts.parent], check=True)
        subprocess.run([scripts / "pip", "install", "--quiet", PEER], check=True)
    project, command = Project(work / "peer"), scripts / "agent-memory"
    project.environment |= {"HOME": str(work / "home"), "AGENT_MEMORY_HARNESS": "codex-cli"}
    project.run(command, "init")
    project.run(command, "trust")
    project.run(command, "claim", "decision", drafts[0]["title"], "--rationale", drafts[0]["why"])
    rest = work / "rest.jsonl"
    rest.write_text("".join(json.dumps(draft) + "\n" for draft in drafts[1:]))
    project.run(scripts / "python", "-c", _FILL_PEER, rest)
    project.commit()
    return project, command


def _list_tools(project: Project) -> float:
    """From spawning the server to its list of tools."""
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench"}}
    messages = (
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    )
    start = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [STRATA, "mcp"], cwd=project.path, env=project.environment, **pipes
    ) as server:
        server.stdin.writelines(json.dumps({"jsonrpc": "2.0"} | m) + "\n" for m in messages)
        server.stdin.flush()
        server.stdout.readline()
        assert json.loads(server.stdout.readline())["result"]["tools"]
        return time.perf_counter() - start


def run(work: Path) -> None:
    prose = Prose()
    drafts = [{"kind": "decision", "title": prose(10), "why": prose(25)} for _ in range(RECORDS)]
    ours, (peer, command) = our_project(work, drafts, {}), peer_project(work, drafts)

    def task() -> str:
        return " ".join(random.choice(drafts)["title"].split()[:6])

    pairs = {
        "`brief --task`, beside `compile --task`": (
            lambda: timed(ours, STRATA, "brief", "--task", task()),
            lambda: timed(peer, command, "compile", "--task", task()),
        ),
        "`brief`, beside `compile`": (
            lambda: timed(ours, STRATA, "brief"),
            lambda: timed(peer, command, "compile"),
        ),
        "`claim`, beside `claim`": (
            lambda: timed(ours, STRATA, "claim", "decision", prose(10), "--why", prose(25)),
            lambda: timed(peer, command, "claim", "decision", prose(10), "--rationale", prose(25)),
        ),
        "MCP tools listed, beside `python -c pass`": (
            lambda: _list_tools(ours),
            lambda: timed(ours, sys.executable, "-c", "pass"),
        ),
    }
    rows = []
    for name, pair in pairs.items():
        a, b = medians(*pair)
        ratio = f"{b / a:.1f} times faster" if a < b else f"{a / b:.1f} times as long"
        rows.append((name, f"{a * 1000:.0f} ms", f"{b * 1000:.0f} ms", ratio))
    table((f"Median of {ROUNDS}, {RECORDS:,} records", "Strata", "Peer", "Ratio"), *rows)
