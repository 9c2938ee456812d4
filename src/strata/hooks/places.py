"""Where a call's files lie. One may be in another worktree than the agent's folder."""

import os
from pathlib import Path

from strata.hooks.changes import Change, changes
from strata.hooks.dialects import Call
from strata.hooks.reads import files_read
from strata.store.checkout import Checkout

TOOL_EVENTS = ("read", "pre-edit", "post-edit")


class Place:
    """One checkout, and what the call does there. Paths are as the ledger keeps them."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.files: list[str] = []
        self.changes: list[tuple[str, str, Change]] = []  # the file, its name before, the change


def places(call: Call, home: Checkout) -> list[Place]:
    """Files of other projects are left out. With no files at all, there is the agent's own."""
    found: dict[Path, Place] = {}

    def add(given: str) -> tuple[Place, str] | None:
        if not (located := _locate(given, call.cwd, home)):
            return None
        place = found.setdefault(located[0].root, Place(located[0]))
        place.files += [located[1]] * (located[1] not in place.files)
        return place, located[1]

    edits = changes(call.tool, call.arguments, call.cwd) if call.event in TOOL_EVENTS else []
    if call.event == "read" and not edits:
        for path in files_read(call.arguments, str(call.cwd)):
            add(path)
    for change in edits if call.event != "read" else ():
        old, new = add(change.was), add(change.path)
        if new:
            new[0].changes.append((new[1], old[1] if old and old[0] is new[0] else new[1], change))
    return list(found.values()) or [Place(home)]


def _locate(given: str, cwd: Path, home: Checkout) -> tuple[Checkout, str] | None:
    try:
        path = Path(os.path.realpath(cwd / os.path.expanduser(given)))
        checkout = Checkout.around(next(p for p in path.parents if os.path.isdir(p)))
    except (OSError, ValueError, StopIteration):
        return None
    if checkout.root == home.root or not home.clone or checkout.clone != home.clone:
        checkout = home
    if not checkout.holds(path):
        return None
    file = path.relative_to(checkout.root).as_posix()
    # No record can name a file with a control character, or one whose name is not text.
    return None if any(c < " " or "\ud800" <= c <= "\udfff" for c in file) else (checkout, file)
