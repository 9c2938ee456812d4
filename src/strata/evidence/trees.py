"""The git tree that a command ran on: taking it, keeping it, and finding it again in any clone.

A tree holds uncommitted changes, and neither ignored files nor `.strata/`.
"""

import hashlib
import os
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from strata.store import git
from strata.store.checkout import FOLDER
from strata.store.git import Repository

_KEPT = "refs/strata/trees"
_COMMITS_SEARCHED, _MOST_IGNORED = 5000, 200
# Each `--no` undoes a setting that the user may have, and that would change what is printed.
_GREP = (
    "grep --untracked -h -o -I -F -w --no-color --no-line-number --no-column"
    " --no-recurse-submodules"
)
# For the temporary index. In a sparse checkout, git would not add a file outside the cone.
_SETTINGS = "-c core.splitIndex=false -c core.safecrlf=false -c core.sparseCheckout=false"
_CACHES = re.compile(r"(?:^|/)(?:__pycache__|\.\w*cache|\.hypothesis|\.DS_Store|\.coverage)(?:/|$)")


class Taken(Struct, frozen=True):
    tree: str | None = None
    commit: str | None = None
    dirty: bool = False
    files: frozenset[bytes] = frozenset()  # its entries, less caches


def is_object_id(text: str | None) -> bool:
    """Ids come from the ledger, and must never reach git as anything else."""
    return bool(text and re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", text))


def take(repository: Repository | None, *, keep: bool) -> Taken:
    """The working tree as it is now. With `keep`, git holds on to it if it can be written."""
    if not repository:
        return Taken()
    commit = repository.tip("HEAD")
    tree, files = _write_tree(repository, store=True) if keep else (None, [])
    if tree:
        git.run(repository.root, "update-ref", f"{_KEPT}/{tree}", tree)
    else:
        tree, files = _write_tree(repository, store=False)
    if not tree:
        return Taken(commit=commit)
    dirty = tree not in dict(_trees_of(repository, [commit] if commit else []))
    lasting = (
        entry for entry in files if not _CACHES.search(os.fsdecode(entry).partition("\t")[2])
    )
    return Taken(tree, commit, dirty, frozenset(lasting))


def ignored(repository: Repository) -> list[str]:
    """What git ignores in the checkout, less caches. A folder ends in a slash."""
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    found = repository.paths(*listing)
    return [path for path in found if not path.startswith(FOLDER) and not _CACHES.search(path)]


def mentioned(root: Path, paths: list[str]) -> list[str]:
    """Those whose names the tracked code or its scripts hold."""
    names = {path: Path(path).name for path in paths[:_MOST_IGNORED] if path.isprintable()}
    if not names:
        return []
    patterns = (word for name in set(names.values()) for word in ("-e", name))
    where = ("--", ":!*ignore", ":!*.md", f":!{FOLDER}")
    output = git.run(root, *_GREP.split(), *patterns, *where, seconds=10)
    found = set(os.fsdecode(output or b"").splitlines())
    return [path for path, name in names.items() if name in found]


def kept(repository: Repository) -> list[str]:
    return (repository.text("for-each-ref", "--format=%(objectname)", _KEPT) or "").split()


def release(repository: Repository, trees: list[str]) -> None:
    commands = "".join(f"delete {_KEPT}/{tree}\n" for tree in trees)
    git.run(repository.root, "update-ref", "--stdin", stdin=commands.encode())


def _write_tree(repository: Repository, *, store: bool) -> tuple[str | None, list[bytes]]:
    with tempfile.TemporaryDirectory(prefix="strata-index-") as folder:
        variables = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        if not store:
            # Quoted, since this is a list, and a colon in the path would divide it.
            objects = re.sub(r'["\\]', r"\\\g<0>", str(repository.common / "objects"))
            variables["GIT_OBJECT_DIRECTORY"] = folder
            variables["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = f'"{objects}"'
        # With a newer mtime, git would trust entries that it knows to be racily clean.
        with suppress(FileNotFoundError):
            shutil.copy2(repository.own / "index", variables["GIT_INDEX_FILE"])

        def run(*arguments: str, stdin: bytes = b"") -> bytes | None:
            words = (*_SETTINGS.split(), *arguments)
            return git.run(repository.root, *words, stdin=stdin, variables=variables)

        for option, paths in _adjustments(repository.root, run("ls-files", "-z", "-v")).items():
            run("update-index", option, "-z", "--stdin", stdin=os.fsencode("\0".join(paths)))
        add = ("add", "-A", "--", ".", f":(exclude){FOLDER}")
        if run(*add) is None:  # a repository inside, with no commit yet, cannot be added
            others = repository.paths("ls-files", "-z", "--others", "--exclude-standard")
            inner = [f":(exclude,literal){path}" for path in others if path.endswith("/")]
            if not inner or run(*add, *inner) is None:
                return None, []
        files = [] if store else (run("ls-files", "-z", "--stage") or b"").split(b"\0")
        return (run("write-tree") or b"").decode().strip() or None, files


def _adjustments(root: Path, listing: bytes | None) -> dict[str, list[str]]:
    """The paths for each option of `update-index`: the base goes, and no edit is overlooked."""
    found = defaultdict(list)
    for row in filter(None, os.fsdecode(listing or b"").split("\0")):
        tag, path = row[0], row[2:]
        if path.partition("/")[0] == FOLDER:
            found["--force-remove"].append(path)
            continue
        if tag.islower():
            found["--no-assume-unchanged"].append(path)
        if tag in "Ss" and os.path.lexists(root / path):
            found["--no-skip-worktree"].append(path)
    return found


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
        starts = filter(None, (self._git.tip("HEAD"), *self._tips))
        listed = self._git.text("rev-list", f"-{_COMMITS_SEARCHED}", "--branches", *starts) or ""
        return dict(_trees_of(self._git, listed.split()))

    def find(self, tree: str | None) -> str | None:
        """The tree itself, or a commit that holds it."""
        if not (tree and is_object_id(tree)):
            return None
        return tree if self._git.tip(f"{_KEPT}/{tree}") == tree else self._history.get(tree)
