"""A trial: one person's use of Strata in a clone, with nothing for git to show.

The clone is in a trial for as long as it has the trial's folder. That holds the base's settings,
if the repository has none, and a note of all that the trial has changed. Records are private.
Only the wiring and the cache are in the working tree, and `info/exclude` hides them.
"""

import os
import re
import shutil
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from strata.project import scaffold
from strata.project.checkout import FOLDER, TRIAL, Checkout, user_folder
from strata.system import files, json_cache
from strata.system.git import Repository

SURROUNDINGS_KEY = "surroundings.key"
_NOTES = "notes.json"
_FIRST_LINE = b"# From here, the files of `strata register --local`. `strata unregister` ends it."
_LAST_LINE = b"# Strata's lines end here."
_OUR_LINES = re.compile(
    rb"(?s)\n?%s\r?\n.*?%s\r?\n(?P<more>.?)" % (re.escape(_FIRST_LINE), re.escape(_LAST_LINE))
)


class Notes(Struct):
    had_base: bool = True  # whether the clone's data is older than the trial
    command: str | None = None  # the `strata` that git's config named before
    absent: list[str] = []  # files and folders outside the working tree that were not there
    wired: dict[str, list[str]] = {}  # by worktree, the files that wiring was put in
    hidden: list[str] = []  # those of them that the trial made
    harnesses: list[str] = []  # that a new worktree is to be wired for

    def wired_in(self, checkout: Checkout) -> list[str]:
        """The list for one worktree. Its name in git outlasts a move."""
        git = _repository(checkout)
        return self.wired.setdefault("" if git.own == git.common else git.own.name, [])


def _repository(checkout: Checkout) -> Repository:
    assert checkout.repository
    return checkout.repository


def _exclude_file(checkout: Checkout) -> Path:
    return _repository(checkout).common / "info" / "exclude"


def _hooks_folder(checkout: Checkout) -> Path:
    return _repository(checkout).common / "hooks"


def locked(checkout: Checkout) -> AbstractContextManager[None]:
    """Hold this from reading the notes to keeping them. Worktrees are often added side by side."""
    return files.locked(checkout.trial / "notes.lock") if checkout.trial else nullcontext()


def notes_of(checkout: Checkout, command: str | None = None) -> Notes:
    """The trial's notes. Where none has begun, these say how things stand before it."""
    if checkout.trial:
        return json_cache.load(checkout.trial / _NOTES, Notes) or Notes()
    assert checkout.clone
    exclude = _exclude_file(checkout)
    places = (
        exclude,
        exclude.parent,
        _hooks_folder(checkout),
        user_folder(),
        *user_folder().parents,
    )
    return Notes(
        had_base=bool(checkout.settings("config.toml")) and checkout.clone.is_dir(),
        command=command,
        absent=[str(place) for place in places if not os.path.lexists(place)],
    )


def keep(checkout: Checkout, notes: Notes) -> None:
    """Begin the trial, or bring it up to date. Call it before any wiring is written."""
    assert checkout.clone
    folder = checkout.clone / TRIAL
    json_cache.save(folder / _NOTES, notes)
    if not checkout.settings("config.toml"):
        files.write_atomically(folder / FOLDER / "fleet.yaml", scaffold.template("minimal"))
        files.write_atomically(folder / FOLDER / "config.toml", scaffold.config(checkout))
    checkout.find_trial()
    names = (f"{FOLDER}/cache/", *notes.hidden)
    _exclude(checkout, [b"/" + re.sub(rb"[][*?\\ ]", rb"\\\g<0>", os.fsencode(n)) for n in names])


def _exclude(checkout: Checkout, rules: list[bytes]) -> None:
    path = Path(os.path.realpath(_exclude_file(checkout)))
    old = path.read_bytes() if path.exists() else b""
    # Lines that were added below ours need the line break that we brought.
    new = _OUR_LINES.sub(lambda ours: ours["more"] and b"\n" + ours["more"], old)
    if rules:
        new += b"\n".join((b"", _FIRST_LINE, *rules, _LAST_LINE, b""))
    if new != old:
        files.write_atomically(path, new, private=False)


def stop_hiding(checkout: Checkout, notes: Notes) -> None:
    """Put `info/exclude` back as it was, and remove the folders that were made in git's."""
    _exclude(checkout, [])
    path = _exclude_file(checkout)
    with suppress(OSError):
        if str(path) in notes.absent and not path.read_bytes():
            path.unlink()
    for folder in (path.parent, _hooks_folder(checkout)):
        if str(folder) in notes.absent:
            with suppress(OSError):
                folder.rmdir()


def save(checkout: Checkout, notes: Notes) -> None:
    assert checkout.trial
    json_cache.save(checkout.trial / _NOTES, notes)


def forget_wiring(checkout: Checkout, notes: Notes) -> None:
    save(checkout, replace(notes, wired={}, hidden=[]))


def tidy_user_folder(notes: Notes) -> None:
    """Remove the folders that the trial made in the user's home, if nothing has come into them."""
    home = user_folder()
    if str(home) not in notes.absent:
        return
    for marker in home.glob("download-failed-*"):
        marker.unlink(missing_ok=True)
    made = [folder for folder in (home, *home.parents) if str(folder) in notes.absent]
    for folder in (*home.glob("*/"), *made):
        with suppress(OSError):
            folder.rmdir()


def share(checkout: Checkout) -> list[str]:
    """End the trial, and move its settings into the working tree. Returns the files written."""
    folder = checkout.trial
    assert folder
    settings = {}
    if checkout.may_change_settings:
        settings = {n: path.read_bytes() for n, path in scaffold.settings_of(checkout).items()}
    checkout.trial = None
    checkout.folder = checkout.root / FOLDER
    written = scaffold.bring(checkout, settings) if settings else []
    key = folder / SURROUNDINGS_KEY
    if key.exists() and not (user_folder() / SURROUNDINGS_KEY).exists():
        files.write_atomically(user_folder() / SURROUNDINGS_KEY, key.read_bytes())
    shutil.rmtree(folder)
    return written
