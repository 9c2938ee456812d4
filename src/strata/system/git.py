"""Every use of git. Refs are read from their files where possible, as a process costs 10 ms."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from strata.model.errors import StrataError
from strata.system import executables

# A git hook or alias exports these. They would point our commands at another repository, or
# change what our paths mean.
_REDIRECTS = frozenset(
    f"GIT_{name}"
    for name in (
        "DIR",
        "WORK_TREE",
        "INDEX_FILE",
        "COMMON_DIR",
        "PREFIX",
        "NAMESPACE",
        "OBJECT_DIRECTORY",
        "ALTERNATE_OBJECT_DIRECTORIES",
        "QUARANTINE_PATH",
        "IMPLICIT_WORK_TREE",
        "SHALLOW_FILE",
        "GRAFT_FILE",
        "LITERAL_PATHSPECS",
        "GLOB_PATHSPECS",
        "NOGLOB_PATHSPECS",
        "ICASE_PATHSPECS",
    )
)
# A detached worktree stands in for a branch. No branch can have a colon in its name.
DETACHED = "worktree:"

ORIGIN = "refs/remotes/origin/"
USUAL_BRANCHES = ("main", "master", "trunk")
# The first with `commit --pathspec-from-file` and `sparse-checkout add`.
OLDEST = "2.26"
_FATAL = 128  # git's exit status when it gives up
_USAGE = 129  # and for an unknown option
_WORDS_SHOWN = 1000
# For a command that may fetch, as in a partial clone. It must not stop to ask for a password.
SILENT = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}


class GitFailed(StrataError):
    """git could not answer, which is not the same as answering no. The message has its words."""


def run(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    variables: dict[str, str] | None = None,
    seconds: float | None = None,
) -> bytes | None:
    """What git printed, or None if the command failed.

    Raises `GitFailed` if git is missing or too old, or refuses the whole repository.
    """
    status, stdout, stderr = _start(folder, arguments, stdin, variables, seconds)
    if status == _USAGE:
        raise _failure(status, stderr)
    if status == _FATAL and (refused := refusal(folder)):
        raise refused
    return stdout if status == 0 else None


def output(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    variables: dict[str, str] | None = None,
    seconds: float | None = None,
) -> bytes:
    """What git printed, for a command that has no reason to fail. Raises `GitFailed` if it does."""
    status, stdout, stderr = _start(folder, arguments, stdin, variables, seconds)
    if status != 0:
        raise _failure(status, stderr)
    return stdout


def output_until(folder: Path, *arguments: str, variables: dict[str, str], seconds: float) -> bytes:
    """What git had printed by the time that it ended, failed or was stopped."""
    return _start(folder, arguments, b"", variables, seconds)[1]


def require_recent(folder: Path) -> str:
    """Return git's version. Raises `GitFailed` if it is older than we can use."""
    said = output(folder, "version").decode(errors="replace")
    version = re.search(r"(\d+)\.(\d+)[.\d]*(?<!\.)", said)
    if not version:
        return "of an unknown version"
    if (int(version[1]), int(version[2])) < tuple(map(int, OLDEST.split("."))):
        raise GitFailed(
            "old_git", f"This is git {version[0]}, and Strata needs {OLDEST} or later. Upgrade git."
        )
    return version[0]


def refusal(root: Path) -> GitFailed | None:
    """Why git will not work in the repository at `root`. None if it will, or there is none."""
    marker = root / ".git"
    # A sandbox may put an empty folder there, to keep it from being written.
    if not (marker.is_file() or (marker / "objects").exists()):
        return None
    try:
        # Past a broken repository, git would go on to one further up.
        confined = {"GIT_CEILING_DIRECTORIES": str(root.parent)}
        output(root, "rev-parse", "--git-dir", variables=confined)
    except GitFailed as error:
        return error
    return None


def _start(
    folder: Path,
    arguments: tuple[str, ...],
    stdin: bytes,
    variables: dict[str, str] | None,
    seconds: float | None,
) -> tuple[int, bytes, bytes]:
    """Run git to its end, and return its exit status, its output and its errors."""
    import subprocess

    environment = {key: value for key, value in os.environ.items() if key not in _REDIRECTS}
    # Windows would look in the current folder first, which is the repository.
    program = executables.find("git", os.environ) if os.name == "nt" else "git"
    missing = GitFailed("no_git", "git is not on PATH. Install git and try again.")
    if not program:
        raise missing
    try:
        done = subprocess.run(
            [program, *arguments],
            cwd=folder,
            env=environment | {"GIT_OPTIONAL_LOCKS": "0"} | (variables or {}),
            input=stdin,
            capture_output=True,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired as late:
        return 1, late.stdout or b"", f"no answer in {seconds} seconds".encode()
    except FileNotFoundError:
        if folder.is_dir():
            raise missing from None
        return 1, b"", os.fsencode(f"there is no folder {folder}")
    return done.returncode, done.stdout, done.stderr


def _failure(status: int, stderr: bytes) -> GitFailed:
    # After an unknown option, git prints the command's whole usage.
    words = stderr.partition(b"\nusage:")[0].decode(errors="replace")
    words = "".join(filter(str.isprintable, " ".join(words.split())))[:_WORDS_SHOWN]
    told = f'git says: "{words}".' if words else f"git ended with status {status}."
    if status == _USAGE:
        return GitFailed("git_failed", f"{told} Strata needs git {OLDEST} or later.")
    return GitFailed("git_failed", f"{told} Put that right, and try again.")


def _bytes(path: Path) -> bytes:
    try:
        return path.read_bytes().strip()
    except (OSError, ValueError):
        return b""


def _text(path: Path) -> str:
    return _bytes(path).decode(errors="replace")


def _pointed(file: Path, prefix: bytes = b"") -> Path | None:
    """The path that a file of git's holds, which may be relative to it."""
    held = _bytes(file)
    if not (held and held.startswith(prefix)) or b"\0" in held:
        return None
    return (file.parent / os.fsdecode(held.removeprefix(prefix).strip())).resolve()


def _former_names(reflog: str) -> set[str]:
    entries = reflog.split("\tBranch: renamed refs/heads/")[1:]
    return {entry.partition(" ")[0] for entry in entries}


class Repository:
    """One worktree of a clone. What it reads is cached, so make one per operation."""

    def __init__(self, root: Path, own: Path) -> None:
        self.root = root
        self.own = own
        self.common = _pointed(own / "commondir") or own

    @classmethod
    def at(cls, root: Path) -> "Repository | None":
        """The repository whose top folder is `root`."""
        own = _pointed(root / ".git", b"gitdir:") or root / ".git"
        return cls(root, own) if (own / "HEAD").is_file() else None

    def _core(self, name: str) -> str:
        """A setting that git itself writes, and so in one spelling."""
        settings = _bytes(self.common / "config") + b"\n" + _bytes(self.common / "config.worktree")
        values = re.findall(rf"(?m)^[ \t]*{name} *= *(.*?)\r?$", os.fsdecode(settings))
        return str(values[-1]) if values else ""

    @property
    def bare(self) -> bool:
        """Whether `root` only points at the clone, as the top of a layout of worktrees does."""
        return self.own == self.common and self._core("bare") == "true"

    def text(self, *arguments: str) -> str | None:
        stdout = run(self.root, *arguments)
        return None if stdout is None else stdout.decode(errors="replace").strip()

    def commit(self, name: str) -> str | None:
        """The id of the commit that a user's words name."""
        revision = f"{name.strip()}^{{commit}}"
        if not name.isprintable() or revision.startswith("-"):
            return None
        commit_id = self.text("rev-parse", "-q", "--verify", revision)
        return commit_id if commit_id and commit_id.isalnum() else None

    def paths(self, *arguments: str) -> list[str]:
        """The output of a command that was given `-z`. Raises `GitFailed` if it fails."""
        return [os.fsdecode(p) for p in output(self.root, *arguments).split(b"\0") if p]

    def leaves_out(self, file: str) -> bool:
        """Whether a sparse checkout keeps this committed file off the disk."""
        if not (self.own / "info/sparse-checkout").exists() or (self.root / file).exists():
            return False
        return (self.text("ls-files", "-t", "--", file) or "").startswith("S ")

    def stage(self, paths: Iterable[Path]) -> None:
        """Make git's index agree with these files, or with their absence, if it can be written."""
        if names := [os.fsencode(path.relative_to(self.root).as_posix()) for path in sorted(paths)]:
            update = ("update-index", "--add", "--remove", "-z", "--stdin")
            with suppress(GitFailed):
                run(self.root, *update, stdin=b"\0".join((*names, b"")))

    @cached_property
    def _packed(self) -> dict[str, str]:
        lines = _text(self.common / "packed-refs").split("\n")
        pairs = (line.partition(" ") for line in lines if not line.startswith(("#", "^")))
        return {name: commit for commit, _, name in pairs}

    def has_refs_in(self, folder: str) -> bool:
        """Whether a ref lies directly in this folder. It starts no git, so sees no reftable."""
        if any((self.common / folder).glob("*")):
            return True
        return any(name.startswith(f"{folder}/") for name in self._packed)

    @cached_property
    def _table(self) -> dict[str, str] | None:
        """Every branch, if refs are kept in the reftable format, which only git can read."""
        if not (self.common / "reftable").is_dir():
            return None
        shape = "--format=%(refname) %(if)%(symref)%(then)ref: %(symref)%(else)%(objectname)%(end)"
        listed = self.text("for-each-ref", shape, "refs/heads", "refs/remotes") or ""
        rows = (line.partition(" ") for line in listed.split("\n"))
        return {name: value for name, _, value in rows}

    def _ref(self, name: str) -> str | None:
        """A commit id, or `ref: NAME` for a symbolic ref."""
        if ".." in name:  # no ref has it, and a name from the ledger could lead anywhere
            return None
        if self._table is None:
            folder = self.own if name == "HEAD" else self.common
            return _text(folder / name) or self._packed.get(name)
        if name.startswith(("refs/heads/", "refs/remotes/")):
            return self._table.get(name)
        if target := self.text("symbolic-ref", "-q", name):
            return f"ref: {target}"
        return self.text("rev-parse", "-q", "--verify", name)

    def _reflog(self, branch: str | None) -> str:
        """A branch's, or all branches'. A line is `... SECONDS ZONE<tab>MESSAGE`, oldest first."""
        if self._table is None:
            logs = self.common / "logs/refs/heads"
            return "\n".join(map(_text, [logs / branch] if branch else logs.rglob("*")))
        which = f"refs/heads/{branch}" if branch else "--branches"
        shape = ("--no-show-signature", "--date=raw", "--format=%gd%x09%gs")
        listed = self.text("log", "--walk-reflogs", *shape, which, "--") or ""
        entries = (re.sub(r"^.*?@\{(.*?)\}", r"\1", line) for line in listed.split("\n"))
        return "\n".join(reversed([*entries]))

    def former_tips(self, ref: str, most: int = -1) -> list[str]:
        """The commits in a ref's reflog, newest first."""
        # Not `rev-list`, which in an older git takes an empty reflog for a usage error.
        walk = ("log", "--walk-reflogs", f"--max-count={most}", "--no-show-signature")
        return (self.text(*walk, "--format=%H", ref, "--") or "").split()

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
        rebased = (_text(self.own / d / "head-name") for d in ("rebase-merge", "rebase-apply"))
        for name in rebased:
            if name.startswith("refs/heads/"):
                return name.removeprefix("refs/heads/")
        return self._detached

    @property
    def _detached(self) -> str:
        return DETACHED + ("" if self.own == self.common else self.own.name)

    @cached_property
    def names(self) -> set[str]:
        """The branch, and what its work went by before a rename or before it had a branch."""
        names = {self.branch, *_former_names(self._reflog(self.branch))}
        return names if self.own == self.common else names | {self._detached}

    def created(self, branch: str) -> str | None:
        """When the branch was made, as events spell the time, if its reflog goes back so far."""
        first = self._reflog(branch).partition("\n")[0]
        who, _, message = first.partition("\t")
        seconds = who.split()[-2] if message.startswith("branch: Created") else ""
        if not seconds.isdigit():
            return None
        return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(int(seconds)))

    def has_branch(self, branch: str) -> bool:
        # A branch with no commit yet exists only as some worktree's HEAD.
        return bool(self.tip(f"refs/heads/{branch}")) or branch in self._other_names

    @cached_property
    def _other_names(self) -> set[str]:
        return _former_names(self._reflog(None)).union(*(tree.names for tree in self.worktrees))

    def default_refs(self, configured: str | None) -> dict[str, str]:
        """The default branch, local and fetched, each with its commit."""
        name = configured or self.default_name
        return self.tips_of(name) if name else {}

    def tips_of(self, branch: str) -> dict[str, str]:
        """A branch, local and fetched, each with its commit."""
        refs = (f"refs/heads/{branch}", ORIGIN + branch)
        return {ref: tip for ref in refs if (tip := self.tip(ref))}

    @cached_property
    def origin_head(self) -> str | None:
        """The branch that origin/HEAD names. No fetch updates that, so it may be out of date."""
        name = (self._ref(f"{ORIGIN}HEAD") or "").partition(ORIGIN)[2]
        return name if name and self.tip(ORIGIN + name) else None

    @property
    def origin_head_dangles(self) -> bool:
        return bool(self._ref(f"{ORIGIN}HEAD")) and not self.tip(f"{ORIGIN}HEAD")

    @cached_property
    def default_name(self) -> str | None:
        """The default branch, as far as can be told without asking origin."""
        names = [
            name
            for name in dict.fromkeys((self.origin_head, *USUAL_BRANCHES))
            if name and self.tips_of(name)
        ]
        fetched = [name for name in names if self.tip(ORIGIN + name)]
        # After a rename at origin, the old name lives on here.
        if len(names) > 1 and fetched:
            if self.origin_head_dangles:
                names = fetched
            if self.gone_from_origin(names[0]):
                names = [name for name in fetched if not self.gone_from_origin(name)] or names
        return names[0] if names else None

    def gone_from_origin(self, branch: str) -> bool:
        """Whether the last fetch listed all of origin's branches, and this was not among them."""
        fetch = self.own / "FETCH_HEAD"
        ref = self.common / ORIGIN / branch
        listing = _text(fetch)
        # A fetch of some branches by name marks them all for merging.
        if "\tnot-for-merge\tbranch '" not in listing or f"\tbranch '{branch}' of " in listing:
            return False
        if ref.exists() and ref.stat().st_mtime_ns >= fetch.stat().st_mtime_ns:  # pushed since
            return False
        listed = re.findall(r"(?m)^(\w+)\t[^\t]*\tbranch '(.*)' of ", listing)
        of_origin = all(self.tip(ORIGIN + name) == commit for commit, name in listed)
        return of_origin and bool(self.tip(ORIGIN + branch))

    @cached_property
    def worktrees(self) -> list["Repository"]:
        """Every worktree of the clone that still exists, this one first."""
        links = sorted(self.common.glob("worktrees/*/gitdir"))
        linked = (target.parent for link in links if (target := _pointed(link)))
        # A submodule's git folder is elsewhere, and says where its first worktree is.
        first = (self.common / (self._core("worktree") or "..")).resolve()
        repositories = (Repository.at(root) for root in (first, *linked))
        others = (r for r in repositories if r and r.common == self.common and r.own != self.own)
        return [self, *(other for other in others if not other.bare)]

    def files(self, commit: str, *places: str) -> dict[str, str]:
        """Path to blob id, for the regular files at or below `places`. Raises `GitFailed`."""
        rows = (row.split("\t", 1) for row in self.paths("ls-tree", "-rz", commit, "--", *places))
        return {path: entry.split()[2] for entry, path in rows if entry.startswith("100")}

    def staged(self, *places: str) -> dict[str, str]:
        """Like `files`, for git's index."""
        listed = self.paths("--literal-pathspecs", "ls-files", "-z", "--stage", "--", *places)
        rows = (row.split("\t", 1) for row in listed)
        return {path: entry.split()[1] for entry, path in rows if entry.startswith("100")}

    def changes(self, old: str, new: str, folder: str) -> dict[str, str | None] | None:
        """Like `files`, for what differs between two commits. A removed file maps to None."""
        listed = run(self.root, "diff-tree", "-r", "-z", "--no-renames", old, new, "--", folder)
        if listed is None:
            return None
        fields = os.fsdecode(listed).split("\0")
        rows = zip((entry.split() for entry in fields[0::2]), fields[1::2], strict=False)
        return {path: entry[3] if entry[1].startswith("100") else None for entry, path in rows}

    def files_in_any(self, commits: Iterable[str], folder: str) -> dict[str, dict[str, str]]:
        """Like `files`, for many commits, by commit. Raises `GitFailed`.

        A commit's entry may leave out what another's gives. Each is compared with the next older
        one, so the cost follows their differences and not their number times the folder's size.
        """
        request = "".join(f"{commit}\n" for commit in commits).encode()
        if not request:
            return {}
        listed = output(self.root, "rev-list", "--no-walk", "--stdin", stdin=request)
        ordered = listed.decode().split()
        files = {oldest: self.files(oldest, folder) for oldest in ordered[-1:]}
        request = "".join(f"{newer} {older}\n" for newer, older in pairwise(ordered)).encode()
        options = ("--stdin", "-r", "-z", "--no-renames", "--diff-filter=d")
        differences = output(self.root, "diff-tree", *options, "--", folder, stdin=request)
        fields = iter(os.fsdecode(differences).split("\0")[:-1])
        own: dict[str, str] = {}
        for field in fields:
            if not field.startswith(":"):
                own = files[field] = {}
                continue
            _, mode, _, blob, _ = field.split()
            path = next(fields)
            if mode.startswith("100"):
                own[path] = blob
        return files

    def blobs(self, names: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """The contents of each blob id or `COMMIT:PATH` that exists."""
        wanted = [name for name in names if "\n" not in name]  # a line is a request
        if not wanted:
            return
        request = os.fsencode("".join(f"{name}\n" for name in wanted))
        if not (batch := run(self.root, "cat-file", "--batch", stdin=request, variables=SILENT)):
            return
        start = 0
        for name in wanted:
            end = batch.index(b"\n", start)
            size = batch[start:end].rpartition(b" ")[2]
            start = end + 1
            if size.isdigit():
                yield name, batch[start : start + int(size)]
                start += int(size) + 1


def descends(git: Repository, commit: str, ancestor: str) -> bool:
    """Whether `commit` is `ancestor`, or has it in its history."""
    if commit == ancestor:
        return True
    return git.text("merge-base", "--is-ancestor", ancestor, commit) is not None
