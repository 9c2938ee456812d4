"""Telling a write that git has taken back from one that was never committed.

Both are left in the clone's copy of the ledger. A write is reverted if a branch once held it and
does not now, or if it was committed and no branch holds it. What each branch has held is read from
its commits and its reflog, from where the last reading stopped. That is kept in the clone, since
git forgets a deleted branch.
"""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from strata.project.checkout import LEDGER, Checkout
from strata.store.ledger import ledger_files
from strata.system import files
from strata.system.git import Repository, descends, output

_KEPT = "branches.json"
_LOG = (
    "log",
    "--ignore-missing",
    "--stdin",
    "--full-history",
    "--root",
    "-c",
    "--raw",
    "-z",
    "--no-abbrev",
    "--no-renames",
    "--no-follow",
    "--no-show-signature",
    "--format=",
)

File = tuple[str, str]  # a path in the repository, and a blob's id


class CopiedWrite(Struct, frozen=True):
    """An event of the clone's copy that this checkout does not hold."""

    id: str
    day: str  # the folder of its file in the clone's copy
    name: str
    blob: str
    branch: str | None


class _Branch(Struct):
    tip: str = ""
    reflog: str = ""  # its stamp, since a commit and a reset leave the tip where it was
    held: set[str] = set()  # the events of its own commits; the default branch lists none
    lost: set[str] = set()


class _Memory(Struct):
    refs: str = ""  # the stamp of all the branches
    branches: dict[str, _Branch] = {}
    committed: set[str] = set()  # events of commits that may be on no branch


def stamp(path: str | Path) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_mtime_ns} {status.st_size} {status.st_ino}"


def ref_paths(git: Repository, default_refs: Iterable[str]) -> list[str]:
    """What changes when any branch or worktree moves. git replaces a ref by renaming a file."""
    paths = [git.common / name for name in ("packed-refs", "reftable", "worktrees", *default_refs)]
    paths += [worktree.own / "HEAD" for worktree in git.worktrees]
    folders = [folder for folder, _, _ in os.walk(git.common / "refs/heads")]
    return sorted({*map(str, paths), *folders})


def events_in(git: Repository, commit: str, listed: Iterable[File]) -> set[str]:
    """The ids in these ledger files. `commit` says which of git's filters they passed."""
    blobs = {path: blob for path, blob in listed if ledger_files.is_read(path)}
    contents = ledger_files.committed(git, commit, blobs)
    return {event.id for _, data in contents for _, event in ledger_files.sound(data)}


def touched_files(git: Repository, commits: list[str], known: list[str]) -> set[File]:
    """The ledger files that these commits and their ancestors add or remove, after `known`."""
    if set(commits) <= set(known):
        return set()
    wanted = [*dict.fromkeys(commits), *(f"^{commit}" for commit in known if commit)]
    request = "".join(f"{line}\n" for line in wanted).encode()
    printed = output(git.root, *_LOG, "--", LEDGER, stdin=request)
    fields = [field for field in map(bytes.strip, printed.split(b"\0")) if field]
    # An entry has modes, a status, and a blob for each side, which is zeros where there is none.
    return {
        (os.fsdecode(path), word.decode())
        for entry, path in zip(fields[0::2], fields[1::2], strict=False)
        for word in entry.split()
        if len(word) >= 40 and word.strip(b"0")
    }


class Reverts:
    def __init__(self, checkout: Checkout, default_tips: dict[str, str], refs_stamp: str) -> None:
        """Catch up with the branches, always if `refs_stamp` is empty. Raises `GitFailed`."""
        assert checkout.repository and checkout.clone
        self._checkout = checkout
        self._git = checkout.repository
        self._default_tips = default_tips
        self._days = ledger_files.folders(checkout.ledgers["clone"]).keys()
        self._path = checkout.clone / _KEPT
        self._saved = b""
        self._memory = _Memory()
        # The days whose folders in other worktrees had a say in the answer.
        self.days_consulted: set[str] = set()
        with suppress(OSError, msgspec.DecodeError, UnicodeError):
            self._saved = self._path.read_bytes()
            self._memory = msgspec.json.decode(self._saved, type=_Memory)
        if not refs_stamp or refs_stamp != self._memory.refs:
            self._follow_branches()
            self._memory.refs = refs_stamp

    def save(self) -> None:
        data = msgspec.json.encode(self._memory, order="sorted")
        if data != self._saved:
            with suppress(OSError):  # .git may be read-only
                files.write_atomically(self._path, data, durable=False)

    def lost_by_default(self) -> set[str]:
        """What the default branch took back, even if its local or its fetched side still has it."""
        lost = set()
        for ref, tip in self._default_tips.items():
            branch = self._memory.branches.get(ref)
            if branch and branch.lost:
                others = set(self._default_tips.values()) - {tip}
                if not any(descends(self._git, other, tip) for other in others):  # or it is behind
                    lost |= branch.lost
        return lost

    def among(self, unmerged: list[CopiedWrite], merged: list[CopiedWrite]) -> set[str]:
        """Which of these are reverted. `merged` are those of `lost_by_default`."""
        branches = self._memory.branches.values()
        lost = set[str]().union(*(branch.lost for branch in branches))
        held = set[str]().union(*(branch.held for branch in branches))
        taken_back = merged + [write for write in unmerged if write.id in lost]
        unheld = [write for write in unmerged if write.id not in lost and write.id not in held]
        self.days_consulted = {write.day for write in (*taken_back, *unheld)}
        for sibling in self._checkout.siblings:
            on_disk = _on_disk(sibling, self._checkout, [*taken_back, *unheld])
            unheld = [write for write in unheld if write.id not in on_disk]
            # What `sync` or a soft reset has put back in a worktree is a new write there.
            if again := {write.id for write in taken_back if write.id in on_disk}:
                again -= _at_head(sibling, {write.day for write in taken_back})
                taken_back = [write for write in taken_back if write.id not in again]
        if unknown := [write for write in unheld if write.id not in self._memory.committed]:
            self._memory.committed |= self._ever_committed(unknown)
        committed = self._memory.committed.intersection(write.id for write in unheld)
        return committed | {write.id for write in taken_back}

    def _follow_branches(self) -> None:
        git = self._git
        memory = self._memory
        listed = output(git.root, "for-each-ref", "--format=%(refname) %(objectname)", "refs/heads")
        tips = dict(os.fsdecode(line).split(" ") for line in listed.splitlines())
        tips |= self._default_tips
        for ref in memory.branches.keys() - tips.keys():
            deleted = memory.branches.pop(ref)
            memory.committed |= deleted.held | deleted.lost
        for ref, tip in tips.items():
            branch = memory.branches.setdefault(ref, _Branch())
            reflog = stamp(git.common / "logs" / ref) or stamp(git.common / "reftable")
            if (branch.tip, branch.reflog) != (tip, reflog):
                self._follow(ref, branch, tip)
                branch.tip = tip
                branch.reflog = reflog

    def _follow(self, ref: str, branch: _Branch, tip: str) -> None:
        """Note what the branch has gained and lost since it was last read."""
        git = self._git
        is_default = ref in self._default_tips
        known = [branch.tip] if is_default else [branch.tip, *self._default_tips.values()]
        touched = self._touched([tip, *git.former_tips(ref)], known)
        if not touched and branch.tip in ("", tip):
            return
        present = self._ours(git.files(tip, LEDGER).items())
        before: set[File] = set()
        if branch.tip and git.commit(branch.tip):  # unless git has pruned it
            before = self._ours(git.files(branch.tip, LEDGER).items())
        if branch.lost:
            branch.lost -= events_in(git, tip, present - before)
        if not is_default:
            branch.held |= events_in(git, tip, touched & present)
        if removed := (touched | before) - present:
            # A pack or a redaction replaces a file by another of the same day.
            days = {_day(path) for path, _ in removed}
            nearby = {file for file in present if _day(file[0]) in days}
            missing = events_in(git, tip, removed) - events_in(git, tip, nearby)
            if missing:
                branch.lost |= missing - events_in(git, tip, present - nearby)
        branch.held -= branch.lost

    def _touched(self, commits: list[str], known: list[str]) -> set[File]:
        return self._ours(touched_files(self._git, commits, known))

    def _ours(self, listed: Iterable[File]) -> set[File]:
        """Those that can hold this clone's writes. A partial clone would have to fetch the rest."""
        return {
            file for file in listed if ledger_files.is_read(file[0]) and _day(file[0]) in self._days
        }

    def _ever_committed(self, writes: list[CopiedWrite]) -> set[str]:
        """Those that were committed on a detached HEAD, or on a branch that came and went."""
        git = self._git
        heads = [commit for worktree in git.worktrees for commit in worktree.former_tips("HEAD")]
        tips = [branch.tip for branch in self._memory.branches.values()]
        committed = events_in(git, "HEAD", self._touched(heads, tips))
        # A removed worktree takes its reflogs along. That git has the file is then all that shows.
        orphans = [w for w in writes if w.branch and not git.has_branch(w.branch)]
        if stored := {blob for blob, _ in git.blobs({write.blob for write in orphans})}:
            stored -= {blob for _, blob in self._touched(git.former_tips("refs/stash"), tips)}
            committed.update(write.id for write in orphans if write.blob in stored)
        return committed.intersection(write.id for write in writes)


def _day(path: str) -> str:
    return path.removeprefix(f"{LEDGER}/").rpartition("/")[0]


def _on_disk(worktree: Checkout, own: Checkout, writes: list[CopiedWrite]) -> set[str]:
    """Those of these that its working tree holds, none of which `own` does."""
    by_day = defaultdict(list)
    for write in writes:
        by_day[write.day].append(write)
    held: set[str] = set()
    for day, of_day in by_day.items():
        folder = worktree.root / LEDGER / day
        names = set(ledger_files.names(folder)).difference(
            ledger_files.names(own.root / LEDGER / day)
        )
        held.update(write.id for write in of_day if write.name in names)
        if any(write.id not in held for write in of_day):
            # `sync`, `gc` and `redact` put events in files of other names.
            for name in names - {write.name for write in of_day}:
                data = ledger_files.contents(folder / name)
                held.update(event.id for _, event in ledger_files.sound(data))
    return held


def _at_head(worktree: Checkout, days: set[str]) -> set[str]:
    git = worktree.repository
    if not git or not (head := git.tip("HEAD")):
        return set()
    listed = git.files(head, LEDGER).items()
    return events_in(git, head, (file for file in listed if _day(file[0]) in days))
