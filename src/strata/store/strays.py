"""Finding writes that git no longer holds, and what a rewound default branch lost."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

from strata.model.events import Damaged, Event
from strata.store import files, ledger
from strata.store.checkout import LEDGER, Checkout
from strata.store.git import Repository

_REFLOG_DEPTH = 200


class Stray(Struct):
    """What no branch or worktree holds of one write."""

    lines: list[bytes]
    events: list[Event]
    copy: Path | None  # the clone's copy, if it was written here


class Survey(Struct):
    strays: list[Stray]
    rolled_back: dict[str, list[str]]  # a ref, and the events that it had and lost


def _read(path: Path) -> bytes:
    with suppress(Damaged):
        return ledger.read(path)
    return b""


class _Blobs:
    def __init__(self, git: Repository) -> None:
        self._git = git
        self._ids: dict[str, set[str]] = {}

    def on_disk(self, path: Path) -> set[str]:
        return self._parse(ledger.blob_id(data := _read(path)), data)

    def _parse(self, blob: str, data: bytes) -> set[str]:
        if blob not in self._ids:
            self._ids[blob] = {event.id for _, event in ledger.sound(data)}
        return self._ids[blob]

    def in_commits(self, commits: Iterable[str]) -> set[str]:
        listed = (self._git.files(commit, LEDGER) or {} for commit in set(commits))
        blobs = {b for found in listed for path, b in found.items() if path.endswith(ledger.SUFFIX)}
        for blob, data in self._git.blobs(blobs - self._ids.keys()):
            self._parse(blob, data)
        return {key for blob in blobs for key in self._ids.get(blob, ())}


def survey(checkout: Checkout, git: Repository, default: dict[str, str]) -> Survey:
    blobs, held = _Blobs(git), set[str]()
    for worktree in (checkout, *checkout.siblings):
        for path in ledger.paths(worktree.root / LEDGER):
            held |= blobs.on_disk(path)
    tips = git.text("for-each-ref", "--format=%(objectname)", "refs/heads", "refs/remotes") or ""
    held |= blobs.in_commits(tips.split())
    discarded = _discarded(checkout)
    sources: list[tuple[bytes, Path | None]] = [
        (_read(path), path)
        for path in ledger.paths(checkout.ledgers["clone"])
        if not blobs.on_disk(path) <= held
    ]
    rolled_back = {}
    for ref, tip in default.items():
        if ref.startswith("refs/remotes/") and (dropped := _dropped(git, ref)):
            had = {event.id for data in dropped for _, event in ledger.sound(data)}
            if lost := had - blobs.in_commits([tip]) - discarded:
                rolled_back[ref.removeprefix("refs/remotes/")] = sorted(lost)
                sources += [(data, None) for data in dropped]
    strays = []
    for data, copy in sources:
        gone = discarded if copy is None else ()
        found = [
            pair for pair in ledger.sound(data) if not (pair[1].id in held or pair[1].id in gone)
        ]
        if found:
            strays.append(Stray([line for line, _ in found], [event for _, event in found], copy))
            held.update(event.id for _, event in found)
    return Survey(strays, rolled_back)


def _dropped(git: Repository, ref: str) -> list[bytes]:
    """The ledger files that force-pushes took from a fetched branch, as its reflog tells."""
    tips = (git.text("rev-list", "-g", f"-{_REFLOG_DEPTH}", ref) or "").split()
    if tips and (oldest := git.text("rev-parse", "-q", "--verify", f"{ref}@{{{len(tips)}}}")):
        tips.append(oldest)
    ancestors = set((git.text("rev-list", ref) or "").split())
    wanted = []
    for newer, older in pairwise(tips):
        if older not in ancestors:
            changes = git.changes(older, newer, LEDGER) or {}
            wanted += [f"{older}:{path}" for path, blob in changes.items() if blob is None]
    return [data for _, data in git.blobs(name for name in wanted if name.isprintable())]


def _discarded(checkout: Checkout) -> set[str]:
    path = checkout.own("discarded")[0]
    return set(path.read_text().split()) if path.exists() else set()


def discard(checkout: Checkout, found: Survey) -> None:
    """Drop the strays from the clone's copy, and speak no more of the rollback."""
    ids = _discarded(checkout).union(*found.rolled_back.values())
    files.write_atomically(checkout.own("discarded")[0], "\n".join(sorted(ids)).encode())
    for stray in found.strays:
        if stray.copy:
            stray.copy.unlink(missing_ok=True)
