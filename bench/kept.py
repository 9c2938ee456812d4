"""The large projects that several parts share. Building them is slow, so they are kept.

A finished project has the tag `built`, and is put back to it before each use.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from bench import ledgers
from bench.common import Project, Prose

BUILT = "built"


def _is_built(path: Path) -> bool:
    asking = ["git", "--git-dir", path / ".git", "rev-parse", "--verify", BUILT]
    return subprocess.run(asking, capture_output=True).returncode == 0


def restore(project: Project) -> Project:
    """Undo a run's commits, writes and sessions. The index and the vectors stay."""
    project.run("git", "checkout", "--force", "-B", "main", BUILT)
    project.run("git", "update-ref", "refs/remotes/origin/main", BUILT)
    project.run("git", "clean", "-fd")
    own, here = project.path / ".git/strata", project.path / ".strata"
    for copy in own.glob("ledger/*/*.jsonl"):
        if not (here / copy.relative_to(own)).exists():
            copy.unlink()
    for name in ("deliveries", "activity"):
        shutil.rmtree(own / name, ignore_errors=True)
    return project


def ours(work: Path, size: int) -> Project:
    """With its index up to date, and a vector for every record."""
    path = work / f"strata-{size}"
    if not _is_built(path):
        print(f"Building {path.name}.", file=sys.stderr, flush=True)
        ledgers.build(path, ledgers.drafts(size, Prose())).run("git", "tag", BUILT)
    project = restore(Project(path, fresh=False))
    project.run(sys.executable, "-P", Path(__file__).with_name("stand_ins.py").resolve())
    return project
