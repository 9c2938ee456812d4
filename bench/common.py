"""Scratch projects, made-up text and timing, for the benchmarks."""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path

STRATA = str(Path(sys.executable).with_name("strata"))
RECORDS, ROUNDS = 10_000, 11
SETTINGS = ("user.name=Bench", "user.email=bench@example.com", "gc.auto=0")
_CLAIM_EACH = """
import json, sys, strata
memory = strata.open()
for draft in json.load(sys.stdin):
    memory.claim(**draft)
"""


class Project:
    """A git repository, new unless `fresh` is false, in which commands run as a Codex agent."""

    def __init__(self, path: Path, *, fresh: bool = True) -> None:
        self.path = path
        kept = ("PATH", "HOME", "HF_", "SSL_", "REQUESTS_", "SYSTEMROOT")
        self.environment = {k: v for k, v in os.environ.items() if k.startswith(kept)} | {
            "STRATA_HOME": str(path.parent / "home"),
            "STRATA_HARNESS": "codex",
            "STRATA_AGENT_SESSION_ID": "bench",
        }
        if not fresh:
            return
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir(parents=True)
        self.run("git", "init", "--initial-branch=main")
        for setting in SETTINGS:
            self.run("git", "config", *setting.split("="))

    def run(self, *command: object, stdin: str = "") -> str:
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.path,
            env=self.environment,
            input=stdin,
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

    def claim_each(self, drafts: list[dict[str, object]]) -> None:
        """As separate writes."""
        self.run(sys.executable, "-c", _CLAIM_EACH, stdin=json.dumps(drafts))

    def write(self, files: dict[str, str]) -> None:
        for file, text in files.items():
            (self.path / file).parent.mkdir(parents=True, exist_ok=True)
            (self.path / file).write_text(text)

    def commit(self) -> None:
        self.run("git", "add", "-A")
        self.run("git", "commit", "-m", "Memory")


def table(*rows: tuple[object, ...]) -> None:
    lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
    print(lines[0], "|---" * len(rows[0]) + "|", *lines[1:], sep="\n", flush=True)


class Prose:
    """Made-up words with the skewed frequencies of real ones."""

    def __init__(self, seed: int | None = None) -> None:
        """Another `seed` gives other text in the same words."""
        self._random = random.Random(1)
        syllables = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
        self._words = ["".join(self._random.choices(syllables, k=3)) for _ in range(8000)]
        self._weights = list(accumulate(1 / rank for rank in range(10, 8010)))
        if seed is not None:
            self._random.seed(seed)

    def __call__(self, length: int) -> str:
        return " ".join(self._random.choices(self._words, cum_weights=self._weights, k=length))


def timed(project: Project, *command: object, stdin: str = "") -> float:
    start = time.perf_counter()
    project.run(*command, stdin=stdin)
    return time.perf_counter() - start


def medians(
    ours: Callable[[], float], theirs: Callable[[], float], count: int = ROUNDS
) -> tuple[float, float]:
    rounds = [(ours(), theirs()) for _ in range(count + 1)][1:]  # the first warms the caches
    return statistics.median(r[0] for r in rounds), statistics.median(r[1] for r in rounds)
