"""Hooks as a harness runs them, in a project with 10,000 anchored records and some guards."""

import itertools
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from bench.common import STRATA, Project, table, timed
from bench.overhead import code_and_records

ROUNDS, GUARDS, SEPARATE = 41, 20, 500
_numbers = itertools.count()


def _payload(project: Project, session: str, **fields: object) -> str:
    common = {"session_id": session, "cwd": str(project.path), "transcript_path": "none.jsonl"}
    return json.dumps(common | fields)


def _hook(project: Project, event: str, payload: str, *, speaks: bool) -> float:
    start = time.perf_counter()
    answer = project.run(STRATA, "hook", "claude-code", event, stdin=payload)
    seconds = time.perf_counter() - start
    assert bool(answer) == speaks and "being indexed" not in answer, (event, answer)
    assert len(answer) < 9000
    return seconds


def _guard(project: Project) -> None:
    """One guard covers every Python file, and each of the others a folder."""
    project.environment["STRATA_HARNESS"] = "human"
    for number in range(GUARDS):
        options = ("--paths", f"src/part{number}/**" if number else "*.py")
        rule = (f"Never call legacy{number}", "--directive", "--forbid", rf"\blegacy{number}\(")
        project.run(STRATA, "claim", "constraint", *rule, *options)
    project.commit()
    del project.environment["STRATA_HARNESS"], project.environment["STRATA_AGENT_SESSION_ID"]


def _rows(project: Project, calls: dict[str, Callable[[], float]]) -> list[tuple[str, ...]]:
    rows = []
    for name, call in calls.items():
        rounds = [(call(), timed(project, sys.executable, "-c", "pass")) for _ in range(ROUNDS + 1)]
        ours, bare = (sorted(times) for times in zip(*rounds[1:], strict=True))
        figures = (statistics.median(ours), ours[ROUNDS * 95 // 100], statistics.median(bare))
        ratio = f"{figures[0] / figures[2]:.1f}"
        rows.append((name, *(f"{seconds * 1000:.0f} ms" for seconds in figures), ratio))
    return rows


def run(work: Path) -> None:
    files, drafts, anchors = code_and_records()
    drafts = [a | b for a, b in zip(drafts, anchors, strict=True)]
    ours = Project(work / "ours")
    ours.write(files)
    ours.run(STRATA, "init")
    ours.claim_each(drafts[:SEPARATE])
    ours.load(drafts[SEPARATE:])
    ours.commit()
    _guard(ours)
    ours.run(STRATA, "brief")
    _hook(ours, "start", _payload(ours, "main", source="startup"), speaks=True)
    text = "".join(f"def new_{n}(x):\n    return [y + {n} for y in x]\n\n\n" for n in range(100))
    unread = iter(files)

    def tool(
        event: str, file: str | None = None, *, speaks: bool = False, inside: bool = False
    ) -> float:
        """With no `file`, on one that has only just been made."""
        if not file:
            file = f"src/new/module{next(_numbers)}.py"
            ours.write({file: text})
        given = {"file_path": str(ours.path / file)}
        call = {"tool_name": "Read", "tool_input": given, "tool_response": {"content": text}}
        if event != "read":
            old, new = (
                ("():\n", "():\n    # Why.\n") if inside else ("\n\n\n", "\n\n\nLIMIT = 3\n\n")
            )
            change = {"old_string": old, "new_string": new}
            call |= {"tool_name": "Edit", "tool_input": given | change}
        payload = _payload(ours, "main", tool_use_id=f"call-{next(_numbers)}", **call)
        if event == "post-edit":
            _hook(ours, "pre-edit", payload, speaks=False)
            edited = (ours.path / file).read_text().replace(old, new, 1)
            ours.write({file: edited})
        return _hook(ours, event, payload, speaks=speaks)

    told = next(unread)
    tool("read", told, speaks=True)
    prompt = _payload(ours, "main", prompt="Please tidy up the changelog and bump the version")
    shell = _payload(ours, "main", tool_name="Bash", tool_input={"command": "make test | tail"})
    calls = {
        "`read`, a new file": lambda: tool("read"),
        "`read`, an anchored file again": lambda: tool("read", told),
        "`read`, after a shell command": lambda: _hook(ours, "read", shell, speaks=False),
        "`pre-edit`, a new file under a guard": lambda: tool("pre-edit"),
        "`pre-edit`, an anchored file under a guard": lambda: tool("pre-edit", told),
        "`post-edit`, a new file": lambda: tool("post-edit"),
        "`post-edit`, beside anchored functions": lambda: tool("post-edit", told),
        "`post-edit`, a comment inside one": lambda: tool("post-edit", told, inside=True),
        "`prompt`, nothing relevant": lambda: _hook(ours, "prompt", prompt, speaks=False),
        "`read`, with records to give": lambda: tool("read", next(unread), speaks=True),
    }
    head = (f"{ROUNDS} runs", "Median", "95th percentile", "`python -c pass`", "Ratio")
    table(head, *_rows(ours, calls))
