"""Changes to a checkout's wiring. All are worked out before any is written.

Taking a piece out undoes putting it in, but cannot know that, say, an empty list was there before.
The clone keeps a note of such differences, and none of the files' other contents.
"""

import difflib
import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from strata.harnesses.common import Wiring
from strata.harnesses.config_edits import ConfigEdit, State, Whole
from strata.harnesses.registry import WIRINGS
from strata.model.errors import StrataError
from strata.project.checkout import Checkout
from strata.system import files, json_cache, secrets

_MOST_BYTES = 2_000_000


class _Original(Struct):
    bare: str  # the hash of the file with the pieces out
    patch: list[tuple[int, int, bytes]]  # from that to the original


class _Notes(Struct):
    originals: dict[str, _Original] = {}
    folders: list[str] = []  # that were there, and empty


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _hash(text: str) -> str:
    return hashlib.sha256(_bytes(text)).hexdigest()


def pieces_of(wirings: Sequence[Wiring]) -> list[ConfigEdit]:
    pieces: list[ConfigEdit] = []
    for wiring in wirings:
        pieces += [piece for piece in wiring.pieces if piece not in pieces]
    return pieces


class Edits:
    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.root = checkout.root
        self._old: dict[Path, str | None] = {}  # None for a missing file
        self._new: dict[Path, str | None] = {}
        git = checkout.repository
        self._notes_file = (git.own / "strata" if git else checkout.cache) / "wiring.json"
        self._notes = json_cache.load(self._notes_file, _Notes) or _Notes()

    def _path(self, piece: ConfigEdit) -> Path:
        """Links are followed, since one folder of skills is often a link to another."""
        return Path(os.path.realpath(self.root / piece.file))

    def name_of(self, piece: ConfigEdit) -> str | None:
        """The real file's name, or None if a link leads out of the project."""
        path = self._path(piece)
        return self.checkout.shown(path) if self.checkout.holds(path) else None

    def _text(self, piece: ConfigEdit) -> str:
        if (path := self._path(piece)) not in self._new:
            text = None
            if not self.checkout.holds(path):
                return ""  # perhaps the user's global settings, which are none of our business
            if os.path.lexists(path):
                if not path.is_file() or path.stat().st_size > _MOST_BYTES:
                    raise StrataError(
                        "bad_wiring", f"{piece.file} is not a settings file. Move it aside."
                    )
                text = path.read_bytes().decode(errors="surrogateescape")
            self._old[path] = self._new[path] = text
        return self._new[path] or ""

    @contextmanager
    def _parsing(self, piece: ConfigEdit) -> Iterator[None]:
        try:
            yield
        except (ValueError, RecursionError) as error:
            raise StrataError(
                "bad_wiring", f"{piece.file} cannot be parsed: {error}. Fix it, then try again."
            ) from None

    def state(self, piece: ConfigEdit) -> State:
        with self._parsing(piece):
            return piece.state(self._text(piece))

    def is_wired(self, wiring: Wiring) -> bool:
        """Whether the checkout holds any piece that only this harness has."""
        shared = pieces_of([other for other in WIRINGS if other.name != wiring.name])
        for piece in wiring.pieces:
            # Skills do not count, as another harness's folder may be a link to them.
            if piece.telling and piece not in shared and "/skills/" not in piece.file:
                with suppress(StrataError):
                    if self.state(piece) != "absent":
                        return True
        return False

    def has_local_pieces(self, wiring: Wiring) -> bool:
        """Whether this checkout has them, or the main one, which a harness reads for worktrees."""
        git = self.checkout.repository
        local = [piece for piece in wiring.pieces if piece.local and piece.telling]
        main = [
            other for other in self.checkout.siblings if git and other.root == git.common.parent
        ]
        for edits in (self, *map(Edits, main)):
            with suppress(StrataError):
                if all(edits.state(piece) != "absent" for piece in local):
                    return True
        return False

    def add(self, pieces: Sequence[ConfigEdit]) -> list[ConfigEdit]:
        """Put these in, and return those of which the user has their own version."""
        fresh = {self._path(p): p for p in pieces if not self._holds_wiring(p, pieces)}
        for piece in pieces:
            path = self._path(piece)
            if not self.checkout.holds(path):
                raise StrataError(
                    "linked_wiring",
                    f"{piece.file} leads out of the project, to {path}, and Strata writes only "
                    "inside it. Replace the link, or name other harnesses with --harness.",
                )
            if self.state(piece) in ("absent", "outdated"):
                with self._parsing(piece):
                    self._new[path] = piece.add(self._text(piece))
        for path in fresh:
            self._note(path, [piece for piece in pieces if self._path(piece) == path])
        return [piece for piece in pieces if self.state(piece) == "edited"]

    def _holds_wiring(self, piece: ConfigEdit, pieces: Sequence[ConfigEdit]) -> bool:
        others = (other for other in pieces if other.file == piece.file and other.telling)
        return any(self.state(other) in ("present", "outdated") for other in others)

    def _note(self, path: Path, pieces: Sequence[ConfigEdit]) -> None:
        old = self._old[path]
        bare = self._new[path] or ""
        for piece in pieces[::-1]:
            if piece.state(bare) == "present":
                bare = piece.remove(bare)
        name = self.checkout.shown(path)
        self._notes.originals.pop(name, None)
        if old is not None and (old != bare or not old):
            ours, theirs = _bytes(bare).splitlines(True), _bytes(old).splitlines(True)
            steps = difflib.SequenceMatcher(None, ours, theirs).get_opcodes()
            patch = [(i, j, b"".join(theirs[k:m])) for how, i, j, k, m in steps if how != "equal"]
            self._notes.originals[name] = _Original(_hash(bare), patch)
        folder = next(folder for folder in path.parents if folder.exists())
        if folder.is_dir() and not any(folder.iterdir()):
            self._notes.folders = sorted({*self._notes.folders, self.checkout.shown(folder)})

    def remove(
        self, pieces: Sequence[ConfigEdit], keep: Sequence[ConfigEdit] = ()
    ) -> list[ConfigEdit]:
        """Take these out, and return those that are left because the user has edited them."""
        staying = [(self._path(piece), piece.what) for piece in keep]
        pieces = [piece for piece in pieces if (self._path(piece), piece.what) not in staying]
        # A file that never had anything of ours need not even parse.
        pieces = [p for p in pieces if isinstance(p, Whole) or "strata" in self._text(p)]
        for piece in [p for p in pieces[::-1] if p.telling or self._holds_wiring(p, pieces)]:
            while self.state(piece) in ("present", "outdated"):  # a merge may have doubled it
                with self._parsing(piece):
                    text = piece.remove(self._text(piece))
                self._new[self._path(piece)] = text or None
        left = [piece for piece in pieces if self.state(piece) == "edited"]
        for path in {self._path(piece) for piece in pieces} & self._changed().keys():
            bare = self._new[path] or ""
            original = self._notes.originals.pop(self.checkout.shown(path), None)
            if original and original.bare == _hash(bare):
                lines = _bytes(bare).splitlines(True)
                for start, end, data in original.patch[::-1]:
                    lines[start:end] = [data]
                self._new[path] = b"".join(lines).decode(errors="surrogateescape")
        return left

    def _changed(self) -> dict[Path, str | None]:
        return {path: new for path, new in sorted(self._new.items()) if new != self._old[path]}

    def changes(self) -> dict[str, str]:
        """Each file's name, and whether it is `created`, `changed` or `deleted`."""
        changes = {}
        for path, new in self._changed().items():
            name = self.checkout.shown(path)
            if new is None:
                changes[name] = "deleted"
            elif self._old[path] is None:
                changes[name] = "created"
            else:
                changes[name] = "changed"
        return changes

    def diff(self) -> str:
        """The changes as a diff, without lines of context, which could show others' tokens."""
        diff: list[str] = []
        for path, new in self._changed().items():
            name = self.checkout.shown(path)
            texts = (self._old[path], new)
            old, now = (_bytes(text or "").decode(errors="replace").splitlines() for text in texts)
            rows = difflib.unified_diff(old, now, f"a/{name}", f"b/{name}", lineterm="", n=0)
            diff += map(secrets.Masker({}), rows) if old else rows  # a new file is all ours
        return "\n".join(diff)

    def write(self) -> None:
        """Write all of the changes, or none."""
        done: list[Path] = []
        try:
            for path, new in self._changed().items():
                done.append(path)
                self._put(path, new)
        except OSError as error:
            for path in done:
                with suppress(OSError):
                    self._put(path, self._old[path])
            raise StrataError(
                "unwritable",
                f"Cannot write {self.checkout.shown(done[-1])}: {error.strerror}. "
                "No wiring was changed. Make it writable and try again.",
            ) from None
        with suppress(OSError):  # without the notes, `unregister` is only less exact
            if done and (self._notes != _Notes() or self._notes_file.exists()):
                json_cache.save(self._notes_file, self._notes)

    def forget(self) -> None:
        """Delete the notes, once there is no wiring for them to be about."""
        with suppress(OSError):
            self._notes_file.unlink()
            self._notes_file.parent.rmdir()

    def _put(self, path: Path, text: str | None) -> None:
        if text is not None:
            files.write_atomically(path, _bytes(text), private=False)
            return
        path.unlink(missing_ok=True)
        with suppress(OSError):  # at the first folder that holds something
            for folder in path.parents:
                if folder == self.root or self.checkout.shown(folder) in self._notes.folders:
                    break
                folder.rmdir()


def require_our_scripts(edits: Edits, wirings: Sequence[Wiring]) -> None:
    """Refuse to wire in a script of the repository's own, under our name."""
    for wiring in wirings:
        new = (piece for piece in wiring.pieces if edits.state(piece) == "absent")
        for script in (script for piece in new for script in wiring.scripts_of(piece)):
            if edits.state(script) == "edited":
                raise StrataError(
                    "foreign_starter",
                    f"{script.file} is not as Strata wrote it, and a harness would run it. "
                    "Read it, move it aside and try again.",
                )
