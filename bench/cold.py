"""Cold commands and hooks, timed beside another revision's: `make bench ONLY=cold AGAINST=main`.

Both run on this environment's Python and libraries, each in its own copy of `scale`'s projects.
"""

import io
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import time
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import kept, ledgers
from bench.common import Project, Prose, table

ROOT = Path(__file__).resolve().parents[1]
AGAINST = os.environ.get("AGAINST") or "7013f4b"
SIZES = [int(size) for size in os.environ.get("STRATA_BENCH_RECORDS", "10000,100000").split(",")]
ROUNDS = int(os.environ.get("STRATA_BENCH_ROUNDS", 7))
_UNRELATED = "Please tidy up the changelog and bump the version"
# What pip's scripts do. They import `re`, which takes a few milliseconds, to trim their own name.
_SCRIPT = """\
import re
import sys
from {module} import {function}
sys.argv[0] = re.sub(r"(-script\\.pyw|\\.exe)?$", "", sys.argv[0])
sys.exit({function}())
"""


class Version:
    """One version of Strata, at work in a project to which it adds one guard."""

    def __init__(self, checkout: Path, project: Project, record: dict) -> None:
        """`record` is the draft of the one that is asked about."""
        settings = tomllib.loads((checkout / "pyproject.toml").read_text(encoding="utf-8"))
        module, function = settings["project"]["scripts"]["strata"].split(":")
        script = checkout / "start.py"
        script.write_text(_SCRIPT.format(module=module, function=function))
        self.strata = (sys.executable, script)
        self.title = record["title"]
        self.file, _, self._function = record["anchors"][0].partition("#")
        self._numbers = itertools.count()
        self.project = project
        project.environment["PYTHONPATH"] = str(checkout / "src")
        project.environment["STRATA_EMBEDDING_MODEL"] = "none"
        loaded = project.run(sys.executable, "-c", "import strata; print(strata.__file__)")
        assert Path(loaded.strip()).is_relative_to(checkout), loaded
        self._add_guard()
        self.command("brief", "--task", self.title)
        self.hook("start", {"source": "startup"}, speaks=True)

    def _add_guard(self) -> None:
        project = self.project
        project.write({"plain.py": "LIMIT = 3\n"})
        project.environment["STRATA_HARNESS"] = "human"
        guard = ("--directive", "--forbid", r"\blegacy\(", "--paths", "app/**")
        self.command("claim", "constraint", "Never call legacy", *guard)
        project.environment["STRATA_HARNESS"] = "claude-code"
        del project.environment["STRATA_AGENT_SESSION_ID"]
        project.commit()

    def command(self, *arguments: str) -> None:
        self.project.run(*self.strata, *arguments)

    def claim(self) -> None:
        self.command("claim", "note", f"Depot {next(self._numbers)} opens at dawn")

    def hook(self, event: str, fields: dict, *, speaks: bool, new_session: bool = False) -> None:
        """A thing is said once a session, so to hear it again takes a new one."""
        number = next(self._numbers)
        payload = {
            "session_id": f"session-{number}" if new_session else "main",
            "cwd": str(self.project.path),
            "transcript_path": "none.jsonl",
            "tool_use_id": f"call-{number}",
        }
        stdin = json.dumps(payload | fields)
        answer = self.project.run(*self.strata, "hook", "claude-code", event, stdin=stdin)
        assert bool(answer) == speaks and "being indexed" not in answer, (event, answer)

    def prompt(self, *, speaks: bool) -> None:
        text = self.title if speaks else _UNRELATED
        self.hook("prompt", {"prompt": text}, speaks=speaks, new_session=speaks)

    def read(self, *, speaks: bool) -> None:
        path = self.project.path / (self.file if speaks else "plain.py")
        call = {"tool_name": "Read", "tool_input": {"file_path": str(path)}}
        self.hook("read", call, speaks=speaks, new_session=speaks)

    def _edit(self, old: str, new: str) -> dict:
        path = self.project.path / self.file
        change = {"file_path": str(path), "old_string": old, "new_string": new}
        return {"tool_name": "Edit", "tool_input": change}

    def pre_edit(self, *, speaks: bool) -> None:
        added = "legacy()" if speaks else "LIMIT = 3"
        self.hook("pre-edit", self._edit("\n\n\n", f"\n\n\n{added}\n"), speaks=speaks)

    def post_edit(self) -> None:
        """After an edit that makes the record drift."""
        path = self.project.path / self.file
        text = path.read_text()
        old = f"def {self._function}(value):\n"
        new = f"{old}    raise Never\n"
        path.write_text(text.replace(old, new))
        self.hook("post-edit", self._edit(old, new), speaks=True, new_session=True)
        path.write_text(text)


Case = Callable[[Version], None]
SPEAKING_HOOKS: dict[str, Case] = {
    "`prompt` hook, speaking": partial(Version.prompt, speaks=True),
    "`read` hook, speaking": partial(Version.read, speaks=True),
    "`post-edit` hook, speaking": Version.post_edit,
}
QUIET_HOOKS: dict[str, Case] = {
    "`read` hook, quiet": partial(Version.read, speaks=False),
    "`pre-edit` hook, quiet": partial(Version.pre_edit, speaks=False),
    "`prompt` hook, quiet": partial(Version.prompt, speaks=False),
}
_CASES: dict[str, Case] = {
    "`--help`": lambda v: v.command("--help"),
    "`brief`": lambda v: v.command("brief"),
    "`brief --task --file`": lambda v: v.command("brief", "--task", v.title, "--file", v.file),
    "`search --keyword`": lambda v: v.command("search", "--keyword", v.title),
    "`catalog --limit 50`": lambda v: v.command("catalog", "--limit", "50"),
    **QUIET_HOOKS,
    **SPEAKING_HOOKS,
    "`start` hook": lambda v: v.hook("start", {"source": "startup"}, speaks=True, new_session=True),
    "`pre-edit` hook, refusing": partial(Version.pre_edit, speaks=True),
    "`claim`": Version.claim,  # last, since it changes what the others read
}


def unpack(revision: str, folder: Path) -> None:
    command = ["git", "archive", revision, "src", "pyproject.toml"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True)
    if done.returncode:
        sys.exit(f"Cannot read AGAINST={revision}: {done.stderr.decode().strip()}")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder)


def others_project(bench: Path, size: int, ours: Project) -> Project:
    """The other revision's copy of our project. It is kept, with its index."""
    copy = bench / f"cold/against-{size}"
    if not copy.exists():
        left_out = shutil.ignore_patterns("cache", "vectors", "sources")
        shutil.copytree(ours.path, f"{copy}.part", ignore=left_out, dirs_exist_ok=True)
        os.rename(f"{copy}.part", copy)
    return kept.restore(Project(copy, fresh=False))


def versions(bench: Path, size: int) -> tuple[Version, Version]:
    """This checkout and the other revision."""
    code = bench / "cold/code"
    shutil.rmtree(code, ignore_errors=True)
    unpack(AGAINST, code / "old")
    shutil.copytree(ROOT / "src", code / "new/src", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", code / "new")

    ours = kept.ours(bench / "scale", size)
    theirs = others_project(bench, size, ours)
    replaced = set(ledgers.replaced(size))
    drafts = ledgers.drafts(size, Prose())
    # Only the oldest have their real vectors.
    record = next(d for d in drafts if "anchors" in d and d["slug"] not in replaced)
    return Version(code / "new", ours, record), Version(code / "old", theirs, record)


def _children_time() -> float:
    import resource

    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def in_turns(*runs: Callable[[], object], rounds: int) -> list[tuple[float, float]]:
    """The median time of each on the clock, and that of the processes that it started."""
    clock: list[list[float]] = [[] for _ in runs]
    processor: list[list[float]] = [[] for _ in runs]
    for _ in range(rounds):
        for number, once in enumerate(runs):
            before = _children_time()
            start = time.perf_counter()
            once()
            clock[number].append(time.perf_counter() - start)
            processor[number].append(_children_time() - before)
    return [
        (statistics.median(c), statistics.median(p)) for c, p in zip(clock, processor, strict=True)
    ]


def ms(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms"


def run(work: Path) -> None:
    for size in SIZES:
        new, old = versions(work.parent, size)
        rows = []
        for name, case in _CASES.items():
            case(new)
            case(old)
            ours, theirs = in_turns(partial(case, new), partial(case, old), rounds=ROUNDS)
            row = [name]
            for now, then in zip(ours, theirs, strict=True):
                row += [ms(now), ms(then), f"{now / then:.2f}"]
            rows.append(tuple(row))
        beside = (AGAINST, "Ratio (target: 1)")
        title = f"{size:,} records, median of {ROUNDS}"
        table((title, "On the clock", *beside, "Processor time", *beside), *rows)
        print()
        kept.restore(new.project)
