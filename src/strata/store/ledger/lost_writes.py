"""Finding writes that git no longer holds, and what a rewound default branch lost."""

from collections.abc import Collection, Iterable
from itertools import chain, pairwise
from pathlib import Path, PurePosixPath

from msgspec import Struct

from strata.model.errors import StrataError
from strata.model.events import Event
from strata.model.fold import fold
from strata.project.checkout import LEDGER, Checkout
from strata.store.ledger import ledger_files
from strata.system import files
from strata.system.git import Repository

_REFLOG_DEPTH = 200


class LostWrite(Struct):
    """What no branch or worktree holds of one write."""

    folder: str  # the day under which it was filed
    held: list[tuple[bytes, Event]]


class LostWrites(Struct):
    writes: list[LostWrite]
    rolled_back: dict[str, list[str]]  # a ref, and the events that it had and lost

    @property
    def events(self) -> list[Event]:
        return [event for write in self.writes for _, event in write.held]


def _unreadable() -> StrataError:
    # Going on would take all that is committed for lost.
    return StrataError(
        "git_failed",
        "git cannot read this clone's branches, so nothing was changed. See `git status`, "
        "and in a partial clone check that the remote answers.",
    )


class _Blobs:
    def __init__(self, git: Repository) -> None:
        self._git = git
        self._ids: dict[str, set[str]] = {}

    def on_disk(self, path: Path) -> set[str]:
        data = ledger_files.contents(path)
        return self._parse(ledger_files.blob_id(data), data)

    def _parse(self, blob: str, data: bytes) -> set[str]:
        if blob not in self._ids:
            self._ids[blob] = {event.id for _, event in ledger_files.sound(data)}
        return self._ids[blob]

    def in_commits(self, commits: Iterable[str]) -> set[str]:
        by_commit = {
            commit: {path: blob for path, blob in listed.items() if ledger_files.is_read(path)}
            for commit, listed in self._git.files_in_any(commits, LEDGER).items()
        }
        blobs = {blob for held in by_commit.values() for blob in held.values()}
        # One process reads all that are stored as they are. A filter needs the file's commit.
        for blob, data in self._git.blobs(blobs - self._ids.keys()):
            if ledger_files.is_whole(data):
                self._parse(blob, data)
        for commit, held in by_commit.items():
            # The working tree may have given a filter's pointer or cipher, which holds no event.
            unread = {path: blob for path, blob in held.items() if not self._ids.get(blob)}
            for path, data in ledger_files.committed(self._git, commit, unread):
                self._ids[held[path]] = {event.id for _, event in ledger_files.sound(data)}
        return {key for blob in blobs for key in self._ids[blob]}


def survey(checkout: Checkout, git: Repository, default: dict[str, str]) -> LostWrites:
    blobs = _Blobs(git)
    held = set[str]()
    for worktree in (checkout, *checkout.siblings):
        for path in ledger_files.paths(worktree.root / LEDGER):
            held |= blobs.on_disk(path)
    tips = git.text("for-each-ref", "--format=%(objectname)", "refs/heads", "refs/remotes")
    if tips is None:
        raise _unreadable()
    held |= blobs.in_commits(tips.split())
    lost_writes = LostWrites([], {})

    def take(folder: str, data: bytes, unwanted: Collection[str] = ()) -> None:
        sound = (pair for pair in ledger_files.sound(data) if pair[1].id not in unwanted)
        if lost := [pair for pair in sound if pair[1].id not in held]:
            lost_writes.writes.append(LostWrite(folder, lost))
            held.update(event.id for _, event in lost)

    for path in ledger_files.paths(checkout.ledgers["clone"]):
        if not blobs.on_disk(path) <= held:
            take(path.parent.name, ledger_files.contents(path))
    discarded = files.read_ids(checkout.own("discarded")[0])
    for ref, tip in default.items():
        if ref.startswith("refs/remotes/") and (dropped := _dropped(git, ref)):
            had = {event.id for _, data in dropped for _, event in ledger_files.sound(data)}
            if gone := had - blobs.in_commits([tip]) - discarded:
                lost_writes.rolled_back[ref.removeprefix("refs/remotes/")] = sorted(gone)
                for name, data in dropped:
                    take(PurePosixPath(name).parent.name, data, discarded)
    return lost_writes


def _dropped(git: Repository, ref: str) -> list[tuple[str, bytes]]:
    """The ledger files that force-pushes took from a fetched branch, as its reflog tells."""
    tips = git.former_tips(ref, _REFLOG_DEPTH)
    if tips and (oldest := git.text("rev-parse", "-q", "--verify", f"{ref}@{{{len(tips)}}}")):
        tips.append(oldest)
    ancestors = set((git.text("rev-list", ref, "--") or "").split())
    dropped: list[tuple[str, bytes]] = []
    for newer, older in pairwise(tips):
        if older not in ancestors:
            changes = git.changes(older, newer, LEDGER) or {}
            removed = {
                path: blob
                for path, blob in git.files(older, LEDGER).items()
                if path in changes and changes[path] is None and ledger_files.is_read(path)
            }
            dropped += ledger_files.committed(git, older, removed)
    return dropped


def discardable(checkout: Checkout, lost_writes: LostWrites) -> list[Event]:
    """All but the redactions that explain an erased event which the clone's copy keeps."""
    lost = {event.id: event for event in lost_writes.events}
    copies = (ledger_files.contents(path) for path in ledger_files.paths(checkout.ledgers["clone"]))
    erased = {e.id for data in copies for _, e in ledger_files.sound(data) if e.body is None}
    staying = erased - lost.keys()
    needed = {key for key, event in lost.items() if staying.intersection(fold.redacts(event))}
    return [e for e in lost.values() if needed.isdisjoint((e.id, *e.refs.get("signs", ())))]


def discard(checkout: Checkout, lost_writes: LostWrites, ids: set[str]) -> None:
    """Drop these events from the clone's copy, and speak no more of the rollback."""
    files.add_ids(checkout.own("discarded")[0], chain(*lost_writes.rolled_back.values()))
    # An event may be in several files, and a pack holds other writes too.
    for path in ledger_files.paths(checkout.ledgers["clone"]):
        lines = list(ledger_files.lines(ledger_files.contents(path)))
        kept = [line for _, line, e in lines if not (isinstance(e, Event) and e.id in ids)]
        if not kept:
            path.unlink(missing_ok=True)
        elif len(kept) < len(lines):
            files.write_atomically(path, ledger_files.joined(kept))
