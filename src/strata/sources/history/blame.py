"""Which commits last changed some lines of a file.

`git blame` walks all of history to find a file's commits. The index already knows them, so git is
handed a shortcut from each to the one before.
"""

import hashlib
import os
import re
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path

from strata.model.anchors import Lines
from strata.sources.history import git_log
from strata.sources.history.index import SWEEP
from strata.sources.history.query import FileChange, History
from strata.system import git

_ENTRY = re.compile(rb"(?m)^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$")
_IGNORED_REVISIONS = ".git-blame-ignore-revs"
_LARGEST_FILE = 2_000_000
_MOST_RANGES = 50
_MOST_ANSWERS = 32
_answers: dict[Hashable, bytes] = {}
# By default git maps whole packs, and takes hundreds of megabytes in a large repository.
_SMALL_FOOTPRINT = [
    word
    for setting in ("packedGitLimit=16m", "packedGitWindowSize=1m", "deltaBaseCacheLimit=8m")
    for word in ("-c", f"core.{setting}")
]


def blame(
    history: History, file: str, ranges: list[Lines], seconds: float, *, committed: bool
) -> dict[int, str]:
    """Each line's commit, for the lines that git has traced in time: the latest changes first.

    The lines are those of the file at HEAD if `committed`, and else as it is now.
    """
    repository = history.repository
    changes = history.changes_of(file)
    head = repository.tip("HEAD")
    if not (changes and head) or "\n" in file:
        return {}
    options = ["--incremental", "-w", "--no-textconv", "--ignore-revs-file="]
    options += [f"-L{first},{last}" for first, last in ranges[:_MOST_RANGES]]
    options += [f"--ignore-rev={sha}" for sha in _sweeps(history, changes)]
    state = "" if committed else _state_of(repository.root / file)
    key = (repository.root, head, history.size, file, state, *options)
    printed = _remembered(
        key, seconds, lambda: _run_blame(history, file, options, seconds, committed=committed)
    )
    commits = {}
    for sha, first, count in _ENTRY.findall(printed.rpartition(b"\n")[0]):
        for line in range(int(first), int(first) + int(count)):
            commits[line] = sha.decode()
    return commits


def _state_of(path: Path) -> str:
    """A hash of a file's bytes. One that cannot be had matches no other."""
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= _LARGEST_FILE:
            return hashlib.sha256(path.read_bytes()).hexdigest()
    return os.urandom(8).hex()


def _remembered(key: Hashable, seconds: float, run: Callable[[], bytes]) -> bytes:
    """What git prints. A server is asked the same again and again, so a whole answer is kept."""
    if printed := _answers.get(key):
        return printed
    began = time.monotonic()
    printed = run()
    if time.monotonic() - began < seconds:
        if len(_answers) >= _MOST_ANSWERS:
            _answers.clear()
        _answers[key] = printed
    return printed


def _run_blame(
    history: History, file: str, options: list[str], seconds: float, *, committed: bool
) -> bytes:
    repository = history.repository
    head = repository.tip("HEAD") or ""
    request = os.fsencode(f"{head}:{file}\n")
    described = git.run(
        repository.root, "cat-file", "--batch-check", stdin=request, variables=git_log.OFFLINE
    )
    blob, kind, size = [*(described or b"").split(), b"", b"", b""][:3]
    if kind != b"blob" or not size.isdigit() or int(size) > _LARGEST_FILE:
        return b""
    changes = history.changes_of(file)
    # Importing tempfile would take longer than git does.
    shortcuts = Path(history.folder, f"grafts-{os.urandom(8).hex()}.tmp")
    arguments = [*_SMALL_FOOTPRINT, "blame", *options, "-S", str(shortcuts)]
    if committed:
        arguments.append(head)
    arguments += ["--", file]
    try:
        shortcuts.write_text("".join(_shortcuts(head, git_log.blob_number(blob), changes)))
        return git.output_until(
            repository.root, *arguments, variables=git_log.OFFLINE, seconds=seconds
        )
    finally:
        shortcuts.unlink(missing_ok=True)


def _shortcuts(head: str, blob: int, changes: list[FileChange]) -> list[str]:
    """Give each commit, as its parent, the last one that left the file as it found it.

    Where a merge or a rename lies between, there is no such commit, and git walks as usual.
    """
    grafts = []
    made_by: dict[int, str] = {}
    for change in reversed(changes):
        if change.old_path:
            made_by = {}
        elif change.old_blob in made_by:
            grafts.append(f"{change.sha} {made_by[change.old_blob]}\n")
        made_by[change.new_blob] = change.sha
    if changes[0].sha != head and blob in made_by:
        grafts.append(f"{head} {made_by[blob]}\n")
    return grafts


def _sweeps(history: History, changes: list[FileChange]) -> list[str]:
    """The reformats to look through: those that we recognised, and those that the project lists."""
    listed = history.repository.root / _IGNORED_REVISIONS
    named = set()
    if listed.is_file() and listed.stat().st_size < _LARGEST_FILE:
        named = set(listed.read_text(errors="replace").split())
    return [change.sha for change in changes if change.state == SWEEP or change.sha in named]


def ever_changed(history: History, file: str, lines: Lines, seconds: float) -> list[str]:
    """The commits that changed these lines at any time, though others have changed them since.

    Nothing for a file with uncommitted changes, whose lines are not those of HEAD.
    """
    root = history.repository.root
    offline = git_log.OFFLINE
    unchanged = ("--literal-pathspecs", "diff", "--quiet", "--no-ext-diff", "HEAD", "--", file)
    if git.run(root, *unchanged, variables=offline) is None:
        return []
    options = ["--no-patch", "--no-show-signature", "--no-textconv", "--format=%H"]
    options.append(f"-L{lines[0]},{lines[1]}:{file}")
    printed = _remembered(
        (root, history.repository.tip("HEAD"), history.size, *options),
        seconds,
        lambda: git.output_until(root, "log", *options, variables=offline, seconds=seconds),
    )
    return re.findall(r"(?m)^[0-9a-f]{40,64}$", printed.decode(errors="replace"))
