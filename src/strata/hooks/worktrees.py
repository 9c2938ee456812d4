"""Where a call's files lie. One may be in another worktree than the agent's folder."""

import os
from pathlib import Path

from strata.harnesses.hook_protocol import wrapped
from strata.hooks.call import Call
from strata.hooks.edit_tools import FileChange, changes
from strata.hooks.read_tools import files_read
from strata.project import protected_files
from strata.project.checkout import FOLDER, Checkout
from strata.system import paths

TYPE_CHECKING = False  # importing typing would slow every hook
if TYPE_CHECKING:
    from strata.hooks.changed_files import Turn
    from strata.hooks.watchlist import Watchlist
    from strata.model.shell_results import CommandResult

TOOL_EVENTS = ("read", "pre-edit", "post-edit")


class WorktreeCall:
    """One checkout, and what the call does there. Paths are as the ledger keeps them."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.files: list[str] = []
        self.lines: dict[str, list[tuple[int, int]]] = {}  # of the files that were read in part
        # Each file, its name before, and the change.
        self.changes: list[tuple[str, str, FileChange]] = []
        self.turn: Turn | None = None  # if what has been written there is to be judged
        self.ended: CommandResult | None = None  # a command that failed, or followed one that did
        self.watchlist: Watchlist | None = None  # if there is one that is up to date

    def is_edited_by(self, call: Call) -> bool:
        """Whether a tool is about to change a file here that a guard could cover."""
        covered = (not file.startswith(f"{FOLDER}/") for file, _, _ in self.changes)
        return call.event == "pre-edit" and any(covered)

    def needs_judging(self, call: Call) -> bool:
        """Whether a guard could have something to say of this call."""
        return bool(self.turn or call.script) or self.is_edited_by(call)


def places(call: Call, home: Checkout) -> list[WorktreeCall]:
    """The call's files, grouped by worktree. With no files at all, there is the agent's own.

    Files of other projects are left out.
    """
    by_root: dict[Path, WorktreeCall] = {}

    def add(given: str) -> tuple[WorktreeCall, str] | None:
        if not (located := _locate(given, call.cwd, home)):
            return None
        checkout, file = located
        place = by_root.setdefault(checkout.root, WorktreeCall(checkout))
        if file not in place.files:
            place.files.append(file)
        return place, file

    edits = changes(call.tool, call.arguments, call.cwd) if call.event in TOOL_EVENTS else []
    if call.event != "read":
        for change in edits:
            old = add(change.was)
            if new := add(change.path):
                place, file = new
                was = old[1] if old and old[0] is place else file
                place.changes.append((file, was, change))
    elif not edits:
        for path, lines in files_read(call.arguments, str(call.cwd)).items():
            if (located := add(path)) and lines:
                place, file = located
                place.lines[file] = lines
    return list(by_root.values()) or [WorktreeCall(home)]


def protected_edit(call: Call, home: Checkout) -> tuple[Checkout, str, str] | None:
    """If a tool is about to edit one of Strata's own files: its checkout, name and the denial."""
    if call.event != "pre-edit":
        return None
    for checkout, path in _targets(call, home):
        if denial := denial_for(checkout, path):
            return checkout, checkout.shown(path), denial
    return None


def denial_for(checkout: Checkout, path: Path) -> str | None:
    """What to tell an agent that would edit the file at this real path, if it is protected."""
    reason = protected_files.why_protected(checkout, path)
    if not reason:
        return None
    from strata.views import lines

    return wrapped(f"Strata stopped this edit: {lines.word(checkout.shown(path))} {reason}")


def _targets(call: Call, home: Checkout) -> list[tuple[Checkout, Path]]:
    """The real path of each file that a tool would edit, wherever it lies, with its checkout."""
    edits = changes(call.tool, call.arguments, call.cwd)
    names = dict.fromkeys(name for change in edits for name in (change.was, change.path))
    return [target for name in names if (target := _resolve(name, call.cwd, home))]


def _resolve(given: str, cwd: Path, home: Checkout) -> tuple[Checkout, Path] | None:
    try:
        path = paths.real(cwd / os.path.expanduser(given))
        checkout = Checkout.around(next(p for p in path.parents if os.path.isdir(p)))
    except (OSError, ValueError, StopIteration):
        return None
    if checkout.root == home.root or not home.clone or checkout.clone != home.clone:
        checkout = home
    return checkout, path


def _locate(given: str, cwd: Path, home: Checkout) -> tuple[Checkout, str] | None:
    if not (resolved := _resolve(given, cwd, home)):
        return None
    checkout, path = resolved
    if not checkout.holds(path):
        return None
    file = path.relative_to(checkout.root).as_posix()
    # No record can name a file with a control character, or one whose name is not text.
    # A guard covers it all the same.
    return checkout, "".join("?" if c < " " or "\ud800" <= c <= "\udfff" else c for c in file)
