"""The git hooks that keep a trial wired, since git does not carry the trial's files along.

A new worktree has none of them, and a commit that tracks one overwrites it without a word.
Another's hook is never replaced, and nothing is written outside git's own folder.
"""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from strata.harnesses.common import Wiring
from strata.harnesses.config_edits import Whole
from strata.project.checkout import TRIAL, Checkout
from strata.system import files

# How each hook finds the earlier commit. For a new worktree that is zeros, and the diff fails.
_EARLIER = {"post-checkout": '"$1"', "post-merge": "ORIG_HEAD"}
_SCRIPT = """\
#!/bin/sh
# Keeps Strata's trial wired. `strata unregister` removes this file.
test -d "$(git rev-parse --git-common-dir)/{trial}" || exit 0
git diff-tree -r --quiet {earlier} HEAD -- {files} 2>/dev/null && exit 0
"$(git config strata.command)" register --local --harness {names} </dev/null >/dev/null 2>&1
exit 0
"""


def _folder(checkout: Checkout) -> Path | None:
    """The clone's own folder of hooks. None if it is a link, which may lead to tracked files."""
    assert checkout.repository
    folder = checkout.repository.common / "hooks"
    return None if folder.is_symlink() else folder


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    text = path.read_text(encoding="utf-8", errors="replace")
    return Whole(path.name, "a git hook", "").state(text) == "outdated"  # sealed, and not edited


def install(checkout: Checkout, wirings: Sequence[Wiring]) -> bool:
    """Write the hooks for these harnesses. False if there is no place for one of them."""
    assert checkout.repository and checkout.clone
    folder = _folder(checkout)
    if not folder or checkout.repository.text("config", "core.hooksPath"):
        return False
    watched = sorted({piece.file for wiring in wirings for piece in wiring.possible_pieces})
    are_all_written = True
    for name, earlier in _EARLIER.items():
        path = folder / name
        if os.path.lexists(path) and not _is_ours(path):
            are_all_written = False
            continue
        script = _SCRIPT.format(
            trial=f"{checkout.clone.name}/{TRIAL}",
            earlier=earlier,
            files=shlex.join(watched),
            names=",".join(wiring.name for wiring in wirings),
        )
        data = Whole(name, "a git hook", script).text.encode()
        if not path.exists() or path.read_bytes() != data:
            files.write_atomically(path, data, private=False)
            path.chmod(0o755)
    return are_all_written


def remove(checkout: Checkout) -> None:
    if folder := _folder(checkout):
        for name in _EARLIER:
            if _is_ours(folder / name):
                (folder / name).unlink()
