"""Scratch projects for the benchmarks."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

STRATA = str(Path(sys.executable).with_name("strata"))


class Project:
    """A new git repository, in which commands run as a Codex agent."""

    def __init__(self, path: Path) -> None:
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir(parents=True)
        self.path = path
        kept = ("PATH", "HOME", "HF_", "SSL_", "REQUESTS_", "SYSTEMROOT")
        self.environment = {k: v for k, v in os.environ.items() if k.startswith(kept)} | {
            "STRATA_HOME": str(path.parent / "home"),
            "STRATA_HARNESS": "codex",
            "STRATA_AGENT_SESSION_ID": "bench",
        }
        self.run("git", "init", "--initial-branch=main")
        self.run("git", "config", "user.name", "Bench")
        self.run("git", "config", "user.email", "bench@example.com")
        self.run("git", "config", "gc.auto", "0")

    def run(self, *command: object) -> str:
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.path,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            sys.exit(f"{command[:2]} failed: {done.stdout[-500:]}{done.stderr[-500:]}")
        return done.stdout

    def load(self, drafts: list[dict[str, object]]) -> None:
        file = self.path.with_suffix(".jsonl")
        file.write_text("".join(json.dumps(draft) + "\n" for draft in drafts))
        self.run(STRATA, "import", file)

    def commit(self) -> None:
        self.run("git", "add", "-A")
        self.run("git", "commit", "-m", "Memory")


def table(*rows: tuple[object, ...]) -> None:
    lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
    print(lines[0], "|---" * len(rows[0]) + "|", *lines[1:], sep="\n", flush=True)
