"""Rebuilding the index, and its size, beside another revision's."""

import shutil
from functools import partial
from pathlib import Path

from bench import cold, kept
from bench.cold import AGAINST, Version
from bench.common import table


def _rebuild(version: Version) -> None:
    shutil.rmtree(version.project.path / ".strata/cache")
    answer = version.project.run(*version.strata, "brief")
    assert "Never call legacy" in answer, answer[:500]


def _megabytes(version: Version) -> float:
    files = version.project.path.glob(".strata/cache/index.sqlite*")
    return sum(file.stat().st_size for file in files) / 1e6


def _row(name: str, ours: float, theirs: float, unit: str) -> tuple[str, ...]:
    return name, f"{ours:.1f} {unit}", f"{theirs:.1f} {unit}", f"{ours / theirs:.3f}"


def run(work: Path) -> None:
    for size in cold.SIZES:
        new, old = cold.versions(work.parent, size)
        ours, theirs = cold.in_turns(partial(_rebuild, new), partial(_rebuild, old), rounds=1)
        table(
            (f"{size:,} records", "This checkout", AGAINST, "Ratio (target at 100,000: 0.5)"),
            _row("Rebuilding the index, on the clock", ours[0], theirs[0], "s"),
            _row("Rebuilding the index, in processor time", ours[1], theirs[1], "s"),
            _row("The index on disk", _megabytes(new), _megabytes(old), "MB"),
        )
        print()
        kept.restore(new.project)
