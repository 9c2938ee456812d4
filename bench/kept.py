"""The projects that `scale` measures. Building them is slow, so they are kept between runs.

A finished project has the tag `built`, and is put back to it before each use.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from bench import ledgers, peer
from bench.common import SETTINGS, STRATA, Project, Prose

BUILT, COLLEAGUE = "built", "colleague"
# Each is a record and its admission.
_COLLEAGUES_CLAIMS = 50


def _is_built(path: Path) -> bool:
    asking = ["git", "--git-dir", path / ".git", "rev-parse", "--verify", BUILT]
    return subprocess.run(asking, capture_output=True).returncode == 0


def _building(path: Path) -> None:
    print(f"Building {path.name}.", file=sys.stderr, flush=True)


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
        _building(path)
        ledgers.build(path, ledgers.drafts(size, Prose())).run("git", "tag", BUILT)
    project = restore(Project(path, fresh=False))
    if not project.run("git", "branch", "--list", COLLEAGUE):
        _add_colleague(project)
    project.run(sys.executable, "-P", Path(__file__).with_name("stand_ins.py").resolve())
    return project


def _add_colleague(project: Project) -> None:
    """A branch of writes from another clone: `restore` takes away this clone's copies of them."""
    prose, claims = Prose(2), []
    for n in range(_COLLEAGUES_CLAIMS):
        claim = {"kind": "decision", "title": prose(9), "why": prose(25)}
        claims.append(claim | ({} if n % 5 else {"anchors": ["app/part_0/module_0.py#step_0_1"]}))
    project.run("git", "checkout", "-B", "writing")
    project.claim_each(claims)
    project.commit()
    project.run("git", "branch", "--move", COLLEAGUE)
    restore(project)


def packed(work: Path, source: Project) -> Project:
    """A clone in which `gc` has packed every day."""
    path = work / f"{source.path.name}-packed"
    if _is_built(path):
        return Project(path, fresh=False)
    _building(path)
    shutil.rmtree(path, ignore_errors=True)
    source.run(
        "git",
        "clone",
        "--no-tags",
        "--branch=main",
        *(f"--config={s}" for s in SETTINGS),
        ".",
        path,
    )
    project = Project(path, fresh=False)
    project.run("git", "remote", "remove", "origin")  # whose main holds the files unpacked
    project.run(STRATA, "gc", "--days", "0")
    project.commit()
    project.run("git", "tag", BUILT)
    return project


def theirs(work: Path, size: int, command: Path) -> Project:
    path = work / f"peer-{size}"
    if not _is_built(path):
        _building(path)
        peer.build(path, command, ledgers.drafts(size, Prose())).run("git", "tag", BUILT)
    return restore(peer.project(path, fresh=False))
