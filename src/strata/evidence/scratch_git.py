"""Giving a scratch copy a repository of its own, for tools that ask git about the code.

It reads the user's objects and has a copy of their refs. It has no remote and no hooks.
"""

import os
import shutil
from pathlib import Path

from strata.local import snapshots
from strata.system import git
from strata.system.git import Repository

# What decides whether a file counts as changed.
_SETTINGS = r"^(filter\..*|core\.(autocrlf|eol|filemode|symlinks|excludesfile)|user\.(name|email))$"
_WHOLE_INDEX = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")


def create(origin: Repository, root: Path, commit: str | None) -> bool:
    """Create the repository at that commit, or at the origin's HEAD if the origin lacks it."""
    root.mkdir(parents=True, exist_ok=True)
    hashing = origin.text("rev-parse", "--show-object-format") or "sha1"
    # As variables, since an older git refuses the options.
    formats = {"GIT_DEFAULT_HASH": hashing, "GIT_DEFAULT_REF_FORMAT": "files"}
    if git.run(root, "init", "-q", "--template=", variables=formats) is None:
        return False
    own = root / ".git"
    _borrow_objects(root, snapshots.alternates(origin.common / "objects"))
    listing = ("for-each-ref", "--format=%(objectname) %(refname)")
    refs = git.run(origin.root, *listing, "refs/heads", "refs/remotes", "refs/tags")
    (own / "packed-refs").write_bytes(refs or b"")
    if head := _head(origin, commit):
        (own / "HEAD").write_text(f"{head}\n", encoding="utf-8")
    (own / "info").mkdir(exist_ok=True)
    for name in ("shallow", "info/exclude", "info/attributes"):
        if (origin.common / name).is_file():
            shutil.copyfile(origin.common / name, own / name)
    for index in (*origin.own.glob("index"), *origin.own.glob("sharedindex.*")):
        shutil.copy2(index, own)
    for setting in origin.paths("config", "-z", "--local", "--get-regexp", _SETTINGS):
        name, has_value, value = setting.partition("\n")
        git.run(root, "config", name, value if has_value else "true")
    return True


def _borrow_objects(root: Path, variables: dict[str, str]) -> None:
    if folder := variables.get("GIT_ALTERNATE_OBJECT_DIRECTORIES"):
        with (root / ".git/objects/info/alternates").open("ab") as alternates:
            alternates.write(os.fsencode(folder) + b"\n")


def _head(origin: Repository, commit: str | None) -> str | None:
    if commit and snapshots.is_object_id(commit) and origin.commit(commit):
        return commit
    branch = f"refs/heads/{origin.branch}"
    tip = origin.tip("HEAD")
    return f"ref: {branch}" if tip and tip == origin.tip(branch) else tip


def check_out(stored: snapshots.Stored, root: Path) -> dict[str, str | None] | None:
    """Writes a tree's files, and returns their paths, each with its commit if it is a submodule.

    The origin does the work, since only there are its filters set up. None if it fails.
    """
    origin = stored.repository
    _borrow_objects(root, stored.variables)
    index = root / ".git/index"
    index.unlink(missing_ok=True)
    variables = {
        **stored.variables,
        "GIT_INDEX_FILE": str(index),
        "GIT_LFS_SKIP_SMUDGE": "1",
        "GIT_TERMINAL_PROMPT": "0",
    }
    output = None
    for step in (
        ("read-tree", "--no-recurse-submodules", stored.tree),
        ("checkout-index", "--all", f"--prefix={root.as_posix()}/"),
        ("ls-files", "-z", "--stage"),
    ):
        output = git.run(origin.root, *_WHOLE_INDEX, *step, variables=variables)
        if output is None:
            return None
    rows = (row.split("\t", 1) for row in os.fsdecode(output or b"").split("\0") if row)
    return {path: entry.split()[1] if entry.startswith("160000") else None for entry, path in rows}
