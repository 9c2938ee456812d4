"""`check`, `retract` and `exposure` of a small change, from 1,000 records to 100,000."""

import os
import shutil
import statistics
import time
from collections import defaultdict
from pathlib import Path

from bench import cold, kept, ledgers
from bench.common import STRATA, Project, table

SIZES = [1000, *cold.SIZES]
ROUNDS = 5
FILE = "app/part_0/module_0.py"
FIRST_CHECK = "`check`, the first in a clone, one run"


def _seconds(project: Project, *arguments: str, holds: str, strata: tuple = (STRATA,)) -> float:
    """Processor time, with git's."""
    before = os.times()
    answer = project.run(*strata, *arguments)
    after = os.times()
    assert holds in answer, (arguments, answer[:500])
    return sum(after[2:4]) - sum(before[2:4])


def _change(project: Project, strata: tuple = (STRATA,)) -> None:
    """A branch that edits an anchored file, and files a record."""
    project.run("git", "checkout", "-B", "change")
    project.write({FILE: (project.path / FILE).read_text() + "LIMIT = 3\n"})
    project.run(*strata, "claim", "decision", "The limit is three", "--why", "It was measured")
    project.commit()
    project.run(*strata, "brief")
    (project.path / ".strata/cache/catalogue").unlink(missing_ok=True)
    shutil.rmtree(project.path / ".strata/cache/anchors", ignore_errors=True)
    time.sleep(0.1)  # only files that have stopped changing are catalogued


def _other_revision(work: Path, size: int) -> float:
    _, old = cold.versions(work.parent, size)
    _change(kept.restore(old.project), old.strata)
    return _seconds(old.project, "check", holds="limit is three", strata=old.strata)


def run(work: Path) -> None:
    times = defaultdict(list)
    for size in SIZES:
        times[f"`check` at {cold.AGAINST}, one run", size].append(_other_revision(work, size))
    projects = {size: kept.ours(work.with_name("scale"), size) for size in SIZES}
    for size, project in projects.items():
        _change(project)
        times[FIRST_CHECK, size].append(_seconds(project, "check", holds="limit is three"))
    for _ in range(ROUNDS):
        for size, project in projects.items():
            times["`check`", size].append(_seconds(project, "check", holds="limit is three"))
    oldest = "{kind}.{slug}".format(**ledgers.drafts(min(SIZES), lambda _: "")[0])
    for number in range(ROUNDS):
        for size, project in projects.items():
            slug = f"wrong-{number}"
            project.run(STRATA, "claim", "note", f"Depot {number} never opens", "--slug", slug)
            project.run(STRATA, "show", f"note.{slug}")
            retracting = ("retract", f"note.{slug}", "It does")
            times["`retract`", size].append(_seconds(project, *retracting, holds="had been told"))
            times["`exposure` of the oldest record", size].append(
                _seconds(project, "exposure", oldest, holds="This clone told it")
            )
    rows = []
    for name in dict.fromkeys(name for name, _ in times):
        medians = [statistics.median(times[name, size]) for size in SIZES]
        rows.append((name, *map(cold.ms, medians), f"{medians[-1] / medians[0]:.2f}"))
    table(("Processor time", *(f"{size:,}" for size in SIZES), "Ratio (target: 2)"), *rows)
    for project in projects.values():
        kept.restore(project)
