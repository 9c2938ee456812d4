"""The git tree that a command ran on: taking it, keeping it, and finding it again in any clone.

A tree holds uncommitted changes, and neither ignored files nor `.strata/`.
"""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from msgspec import Struct

from strata.store import git
from strata.store.checkout import FOLDER
from strata.store.git import Repository

_KEPT = "refs/strata/trees"
_COMMITS_SEARCHED = 5000


class Taken(Struct, frozen=True):
    tree: str | None = None
    commit: str | None = None
    dirty: bool = False


def is_object_id(text: str | None) -> bool:
    """Ids come from the ledger, and must never reach git as anything else."""
    return bool(text and re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", text))


def take(repository: Repository | None, *, keep: bool) -> Taken:
    """The working tree as it is now. With `keep`, git holds on to it if it can be written."""
    if not repository:
        return Taken()
    commit = repository.tip("HEAD")
    if tree := keep and _write_tree(repository, store=True):
        git.run(repository.root, "update-ref", f"{_KEPT}/{tree}", tree)
    elif not (tree := _write_tree(repository, store=False)):
        return Taken(commit=commit)
    return Taken(tree, commit, tree not in dict(_trees_of(repository, [commit] if commit else [])))


def kept(repository: Repository) -> list[str]:
    return (repository.text("for-each-ref", "--format=%(objectname)", _KEPT) or "").split()


def release(repository: Repository, trees: list[str]) -> None:
    commands = "".join(f"delete {_KEPT}/{tree}\n" for tree in trees)
    git.run(repository.root, "update-ref", "--stdin", stdin=commands.encode())


def _write_tree(repository: Repository, *, store: bool) -> str | None:
    with tempfile.TemporaryDirectory(prefix="strata-index-") as folder:
        variables = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        if not store:
            variables["GIT_OBJECT_DIRECTORY"] = folder
            variables["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = str(repository.common / "objects")
        # With a newer mtime, git would trust entries that it knows to be racily clean.
        with suppress(FileNotFoundError):
            shutil.copy2(repository.own / "index", variables["GIT_INDEX_FILE"])

        def run(*arguments: str) -> bytes | None:
            settings = ("-c", "core.splitIndex=false", "-c", "core.safecrlf=false")
            return git.run(repository.root, *settings, *arguments, variables=variables)

        if run("add", "-A", "--", ".", f":(exclude){FOLDER}") is None:
            return None
        run("rm", "-r", "-q", "-f", "--cached", "--ignore-unmatch", "--", FOLDER)
        return (run("write-tree") or b"").decode().strip() or None


def _trees_of(repository: Repository, commits: list[str]) -> Iterator[tuple[str, str]]:
    """Each commit's tree as it would be without the base, and the commit."""
    for name, data in repository.blobs(f"{commit}^{{tree}}" for commit in commits):
        commit = name.partition("^")[0]
        width, start, kept = len(commit) // 2, 0, []
        while start < len(data):
            end = data.index(b"\0", start) + 1 + width
            if data[start : end - width - 1].partition(b" ")[2] != FOLDER.encode():
                kept.append(data[start:end])
            start = end
        body = b"".join(kept)
        digest = hashlib.new("sha1" if width == 20 else "sha256", usedforsecurity=False)
        digest.update(b"tree %d\0%s" % (len(body), body))
        yield digest.hexdigest(), commit


class Finder:
    """Only a tree that was run here, or that a local or the default branch holds, can be had.

    A ledger could otherwise have an allowed command run on any code that was ever fetched.
    """

    def __init__(self, repository: Repository, default_tips: list[str]) -> None:
        self._git, self._tips = repository, default_tips

    @cached_property
    def _history(self) -> dict[str, str]:
        starts = ["HEAD"] * bool(self._git.tip("HEAD")) + self._tips
        listed = self._git.text("rev-list", f"-{_COMMITS_SEARCHED}", "--branches", *starts) or ""
        return dict(_trees_of(self._git, listed.split()))

    def find(self, tree: str | None) -> str | None:
        """The tree itself, or a commit that holds it."""
        if not (tree and is_object_id(tree)):
            return None
        return tree if self._git.tip(f"{_KEPT}/{tree}") == tree else self._history.get(tree)
