"""Hooks with a resident process and its model, beside another revision's and a bare Python."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from bench import cold, kept
from bench.cold import Version, ms
from bench.common import table

ROUNDS = int(os.environ.get("STRATA_BENCH_ROUNDS", 11))
_WARMING_ROUNDS = 2


def _family(pid: int) -> list[int]:
    """The process, and then its children."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [pid, *(int(child) for path in lists for child in path.read_text().split())]


def _megabytes(pid: int, file: str, measure: str) -> float:
    rows = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(row.split()[1]) for row in rows if row.startswith(measure)) * 1024 / 1e6


def _spent_by(resident: int) -> float:
    """Its processor time, with that of its workers and of all that they have waited for."""
    ticks = 0
    for pid in _family(resident):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def _measure(resident: int, new: Version, old: Version, case: cold.Case) -> list[tuple[float, ...]]:
    """Our time, theirs and a bare Python's: on the clock, and then on the processor."""
    bare = partial(new.project.run, sys.executable, "-c", "pass")
    runs = (partial(case, new), partial(case, old), bare)
    cold.in_turns(*runs, rounds=_WARMING_ROUNDS)
    before = _spent_by(resident)
    clock, (ours, *others) = zip(*cold.in_turns(*runs, rounds=ROUNDS), strict=True)
    return [clock, (ours + (_spent_by(resident) - before) / ROUNDS, *others)]


def _show_times(resident: int, new: Version, old: Version, title: str) -> None:
    rows = []
    for name, case in cold.SPEAKING_HOOKS.items():
        row = [name]
        for ours, theirs, _ in _measure(resident, new, old, case):
            row += [ms(ours), ms(theirs), f"{theirs / ours:.1f}"]
        rows.append(tuple(row))
    beside = (cold.AGAINST, "Times faster (target: 2.5)")
    table((title, "On the clock", *beside, "Processor time", *beside), *rows)
    print()

    rows = []
    for name, case in cold.QUIET_HOOKS.items():
        row = [name]
        for ours, _, bare in _measure(resident, new, old, case):
            row += [ms(ours), ms(bare), f"{ours / bare:.1f}"]
        rows.append(tuple(row))
    beside = ("`python -c pass`", "Ratio (target: 2.5)")
    table((title, "On the clock", *beside, "Processor time", *beside), *rows)
    print()


def _show_memory(server: int, resident: int) -> None:
    family = _family(resident)
    largest = max(_megabytes(pid, "status", "VmHWM") for pid in family)
    # A page that they share is counted once.
    together = sum(_megabytes(pid, "smaps_rollup", "Pss:") for pid in family)
    table(
        ("Memory", "MB"),
        ("The resident process and its worker, with the model (target: 250)", f"{together:.0f}"),
        ("The peak of the larger of the two", f"{largest:.0f}"),
        ("Its MCP server, before any search", f"{_megabytes(server, 'status', 'VmHWM'):.0f}"),
    )
    print()


def run(work: Path) -> None:
    if sys.platform != "linux":
        print("Skipped: it reads /proc.")
        return
    for size in cold.SIZES:
        new, old = cold.versions(work.parent, size)
        project = new.project
        del project.environment["STRATA_EMBEDDING_MODEL"]
        new.command("index")  # or the resident process would embed the guard while it is measured
        listening = project.path / ".git/strata/resident.sock"
        listening.unlink(missing_ok=True)
        options = {"cwd": project.path, "env": project.environment, "stdin": subprocess.PIPE}
        with subprocess.Popen([*new.strata, "mcp"], **options) as server:
            while not listening.exists():
                time.sleep(0.1)
            _, resident = _family(server.pid)
            _show_times(resident, new, old, f"{size:,} records, median of {ROUNDS}")
            _show_memory(server.pid, resident)
        kept.restore(project)
