"""Every use of git. Refs are read from their files where possible, as a process costs 10 ms."""

import os
import time
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from strata.model.errors import StrataError

# A git hook exports these, and they would point our commands at another repository.
_REDIRECTS = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "PREFIX", "NAMESPACE"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES"),
    )
)
# A detached worktree stands in for a branch. No branch can have a colon in its name.
DETACHED = "worktree:"


def run(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    variables: dict[str, str] | None = None,
    seconds: int | None = None,
) -> bytes | None:
    """What git printed, or None if it failed."""
    import subprocess

    environment = {key: value for key, value in os.environ.items() if key not in _REDIRECTS}
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=environment | {"GIT_OPTIONAL_LOCKS": "0"} | (variables or {}),
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        return None
    except FileNotFoundError:
        raise StrataError("no_git", "git is not on PATH. Install git and try again.") from None
    return done.stdout if done.returncode == 0 else None


def _line(path: Path) -> str | None:
    try:
        return path.read_bytes().decode(errors="replace").strip()
    except (OSError, ValueError):
        return None


def _former_names(reflog: Path) -> set[str]:
    entries = (_line(reflog) or "").split("\tBranch: renamed refs/heads/")[1:]
    return {entry.partition(" ")[0] for entry in entries}


class Repository:
    """One worktree of a clone. What it reads is cached, so make one per operation."""

    def __init__(self, root: Path, own: Path) -> None:
        self.root = root
        self.own = own
        common = _line(own / "commondir")
        self.common = (own / common).resolve() if common else own

    @classmethod
    def at(cls, root: Path) -> "Repository | None":
        """The repository whose top folder is `root`."""
        own = root / ".git"
        if (pointer := _line(own)) and pointer.startswith("gitdir:"):
            own = (root / pointer.removeprefix("gitdir:").strip()).resolve()
        return cls(root, own) if (own / "HEAD").is_file() else None

    @property
    def bare(self) -> bool:
        """Whether `root` only points at the clone, as the top of a layout of worktrees does."""
        settings = (_line(self.own / "config") or "").replace(" ", "").replace("\t", "")
        return self.own == self.common and "bare=true" in settings.splitlines()

    def text(self, *arguments: str) -> str | None:
        output = run(self.root, *arguments)
        return None if output is None else output.decode(errors="replace").strip()

    def commit(self, name: str) -> str | None:
        """The id of the commit that a user's words name."""
        revision = f"{name.strip()}^{{commit}}"
        if not name.isprintable() or revision.startswith("-"):
            return None
        found = self.text("rev-parse", "-q", "--verify", revision)
        return found if found and found.isalnum() else None

    def paths(self, *arguments: str) -> list[str]:
        """The output of a command that was given `-z`."""
        return [os.fsdecode(p) for p in (run(self.root, *arguments) or b"").split(b"\0") if p]

    @cached_property
    def _packed(self) -> dict[str, str]:
        lines = (_line(self.common / "packed-refs") or "").splitlines()
        pairs = (line.partition(" ") for line in lines if not line.startswith(("#", "^")))
        return {name: commit for commit, _, name in pairs}

    def _ref(self, name: str) -> str | None:
        """A commit id, or `ref: NAME` for a symbolic ref."""
        if (self.common / "reftable").is_dir():
            if target := self.text("symbolic-ref", "-q", name):
                return f"ref: {target}"
            return self.text("rev-parse", "-q", "--verify", name)
        return _line((self.own if name == "HEAD" else self.common) / name) or self._packed.get(name)

    def tip(self, name: str) -> str | None:
        """The commit that a full ref name, or `HEAD`, points at."""
        value = self._ref(name)
        if value and value.startswith("ref: "):
            value = self._ref(value[5:])
        return value if value and value.isalnum() else None

    @cached_property
    def branch(self) -> str:
        head = self._ref("HEAD") or ""
        if head.startswith("ref: refs/heads/"):
            return head.removeprefix("ref: refs/heads/")
        rebased = (_line(self.own / d / "head-name") for d in ("rebase-merge", "rebase-apply"))
        for name in rebased:
            if name and name.startswith("refs/heads/"):
                return name.removeprefix("refs/heads/")
        return self._detached

    @property
    def _detached(self) -> str:
        return DETACHED + ("" if self.own == self.common else self.own.name)

    @cached_property
    def names(self) -> set[str]:
        """The branch, and what its work went by before a rename or before it had a branch."""
        found = {self.branch, *_former_names(self.common / "logs/refs/heads" / self.branch)}
        return found if self.own == self.common else found | {self._detached}

    def created(self, branch: str) -> str | None:
        """When the branch was made, as events spell the time, if its reflog goes back so far."""
        first = (_line(self.common / "logs/refs/heads" / branch) or "").partition("\n")[0]
        who, _, message = first.partition("\t")
        seconds = who.split()[-2] if message.startswith("branch: Created") else ""
        return (
            time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(int(seconds)))
            if seconds.isdigit()
            else None
        )

    def has_branch(self, branch: str) -> bool:
        # A branch with no commit yet exists only as some worktree's HEAD.
        return bool(self.tip(f"refs/heads/{branch}")) or branch in self._other_names

    @cached_property
    def _other_names(self) -> set[str]:
        logs = (self.common / "logs/refs/heads").rglob("*")
        return set().union(*map(_former_names, logs), *(tree.names for tree in self.worktrees))

    def default_refs(self, configured: str | None) -> dict[str, str]:
        """The default branch, local and fetched, each with its commit."""
        remote = (self._ref("refs/remotes/origin/HEAD") or "").partition("refs/remotes/origin/")[2]
        for name in [configured] if configured else [remote, "main", "master", "trunk"]:
            refs = (f"refs/heads/{name}", f"refs/remotes/origin/{name}")
            if name and (tips := {ref: tip for ref in refs if (tip := self.tip(ref))}):
                return tips
        return {}

    @cached_property
    def worktrees(self) -> list["Repository"]:
        """Every worktree of the clone that still exists, this one first."""
        pointers = (
            (link.parent / target).resolve().parent
            for link in sorted(self.common.glob("worktrees/*/gitdir"))
            if (target := _line(link))
        )
        found = (Repository.at(root) for root in (self.common.parent, *pointers))
        others = (r for r in found if r and r.common == self.common and r.own != self.own)
        return [self, *(other for other in others if not other.bare)]

    def files(self, commit: str, folder: str) -> dict[str, str] | None:
        """Path to blob id, for the regular files below `folder`. None if git cannot tell."""
        output = run(self.root, "ls-tree", "-r", "-z", commit, "--", folder)
        if output is None:
            return None
        rows = (os.fsdecode(row).split("\t", 1) for row in output.split(b"\0") if row)
        return {path: entry.split()[2] for entry, path in rows if entry.startswith("100")}

    def changes(self, old: str, new: str, folder: str) -> dict[str, str | None] | None:
        """Like `files`, for what differs between two commits. A removed file maps to None."""
        output = run(self.root, "diff-tree", "-r", "-z", "--no-renames", old, new, "--", folder)
        if output is None:
            return None
        fields = os.fsdecode(output).split("\0")
        rows = zip((entry.split() for entry in fields[0::2]), fields[1::2], strict=False)
        return {path: entry[3] if entry[1].startswith("100") else None for entry, path in rows}

    def blobs(self, names: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """The contents of each blob id or `COMMIT:PATH` that exists."""
        wanted = list(names)
        if not wanted:
            return
        request = os.fsencode("".join(f"{name}\n" for name in wanted))
        output, start = run(self.root, "cat-file", "--batch", stdin=request), 0
        for name in wanted if output else ():
            assert output is not None
            end = output.index(b"\n", start)
            size = output[start:end].rpartition(b" ")[2]
            start = end + 1
            if size.isdigit():
                yield name, output[start : start + int(size)]
                start += int(size) + 1
