"""Stamping anchors, and checking them against the reader's working tree.

An unchanged file, or one whose state the cache has seen, is answered from here. All that parses or
compares is imported only when it is needed.
"""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from strata.anchors.address import matching, own_name, refusal
from strata.anchors.cache import Cache, Location
from strata.anchors.file_types import is_document
from strata.anchors.fingerprints import Fingerprint, digest
from strata.anchors.git_history import GitHistory
from strata.anchors.sources import Source, load
from strata.model import words
from strata.model.anchors import (
    BROKEN_STATES,
    ELSEWHERE,
    IMPORTED,
    NAME,
    PATH,
    Address,
    Anchor,
    Lines,
    Placement,
    Touch,
)
from strata.model.errors import StrataError
from strata.system import git
from strata.system.absences import ABSENT, Absences, is_missing
from strata.system.hashes import FileHashes

# What one operation may spend, over all its anchors, on looking in other files.
SEARCH_SECONDS = 1.0


class WorkingTree:
    """The files below `root`. Each is read once, so make one per operation and `close` it."""

    def __init__(self, root: Path, cache: Path | None, repository: git.Repository | None) -> None:
        self._root = Path(os.path.realpath(root))
        self._cache = Cache(cache)
        self.history = GitHistory(self._root, repository)
        self.absences = Absences(self._root, repository)
        self.hashes = FileHashes(self._root, self.absences)
        self._sources: dict[str, Source | None] = {}
        self._stamped: dict[str, Fingerprint] = {}  # by the anchor's key
        self._search_seconds = SEARCH_SECONDS

    def close(self) -> None:
        self._cache.save()
        self._sources.clear()

    def stamp(self, address: Address) -> Anchor:
        """What stands at the address now. Raises `bad_anchor` if it names nothing, or too much."""
        if address.symbol is not None and address.lines is not None:
            raise refusal(f"The anchor in {address.file} has a symbol and lines. Give only one.")
        if address.lines is None:
            form = "file" if address.symbol is None else "symbol"
        else:
            form = "passage" if is_document(address.file) else "lines"
        return self._stamp(address.file, form, address.symbol, address.lines)

    def stamp_passage(self, file: str, first: int, last: int) -> Anchor:
        """Lines of a document, which will be found again by their words."""
        return self._stamp(file, "passage", None, (first, last))

    def locate(self, anchor: Anchor, *, thorough: bool = False) -> Placement:
        """Where the anchor is today. With `thorough`, look everywhere and trust no cache."""
        try:
            return self._locate(anchor, thorough)
        except StrataError as error:
            return _unchecked(anchor, error.message)

    def is_in_place(self, anchor: Anchor) -> bool:
        """Whether its own file alone shows that it is sound, whatever becomes of the others."""
        with suppress(StrataError):
            source = self.source(anchor.file)
            if source is None:
                return False
            if anchor.form in (PATH, NAME) or source.state == anchor.fingerprints.get("file1"):
                return True
            key = digest(msgspec.json.encode(anchor, order="sorted"))
            here = self._cache.page(anchor.file, source.state).findings.get(key)
            return here is not None and here.certain and here.state not in BROKEN_STATES
        return False

    def source(self, file: str) -> Source | None:
        """The file, or None if it was deleted. Raises if its content cannot be had here."""
        if file not in self._sources:
            source = load(self._root, file)
            if source is None and (indexed := self.absences.read(file)) is not None:
                source = Source.of_content(file, indexed)
            self._sources[file] = source
        return self._sources[file]

    def has_path(self, path: str) -> bool:
        """Whether the project has this file or folder, on the disk or not."""
        on_disk = self._root / path
        if not is_missing(on_disk) and not os.path.isdir(on_disk):
            return True
        # A folder that git has emptied may be left on the disk, with ignored files in it.
        inside = (file for file in self.history.files if file.startswith(f"{path}/"))
        return any(map(self.has_path, inside)) or self.absences.reason(path) is not None

    def touch(self, anchor: Anchor, place: Placement, claim: str) -> Touch:
        """How the change at a drifted anchor stands to the claim."""
        with suppress(StrataError):
            source = self.source(place.file)
            if source and place.lines and not anchor.was:
                key = digest(msgspec.json.encode((anchor, place, claim), order="sorted"))
                page = self._cache.page(place.file, source.state)
                if key not in page.touches:
                    touch = self._touch(anchor, place, claim, (source, place.lines))
                    # A claim may be redacted, so the cache holds none of its words.
                    kept = Touch(touch.change, tuple(map(digest, touch.names)))
                    self._cache.page(place.file, source.state, writing=True).touches[key] = kept
                kept = page.touches[key]
                spelt = {digest(w): w for w in (*re.findall(r"\w+", claim), *words.words(claim))}
                return Touch(
                    kept.change, tuple(spelt[name] for name in kept.names if name in spelt)
                )
        return Touch()

    def _touch(
        self, anchor: Anchor, place: Placement, claim: str, today: tuple[Source, Lines]
    ) -> Touch:
        from strata.anchors import touched
        from strata.anchors.as_stamped import as_stamped

        stamped = as_stamped(self.history, anchor)
        touch = touched.compare(claim, anchor, stamped, today) if stamped else Touch()
        # Any other note tells of a move, or of a change that the lines do not show.
        is_plain_edit = place.note == _caveat(anchor)
        return touch if is_plain_edit or touch.change != ELSEWHERE else Touch()

    def _locate_path(self, anchor: Anchor) -> Placement:
        file = anchor.file
        if os.path.isabs(file) or ".." in file.split("/") or not file.isprintable():
            return _unchecked(anchor, "it is not a path in the repository")
        if self.has_path(file):
            return Placement(file, None, None, "match")
        for other in self.history.files if anchor.form == NAME else ():
            if os.path.basename(other) == os.path.basename(file) and self.has_path(other):
                return Placement(other, None, None, "match")
        return Placement(file, None, None, "gone")

    def _stamp(self, file: str, form: str, symbol: str | None, lines: Lines | None) -> Anchor:
        from strata.anchors.stamps import stamp

        source = self.source(file)
        if source is None:
            raise refusal(f"There is no file {file}. {self._nearest(file)}")
        lines, fingerprint = stamp(source, form, symbol, lines)
        return Anchor(file, form, symbol, lines, self.history.head, fingerprint.schemes())

    def _nearest(self, file: str) -> str:
        import difflib

        files = [other for other in self.history.files if other != file]
        namesakes = [other for other in files if _stem(other) == _stem(file)]
        cutoff = 0 if namesakes else 0.6
        near = difflib.get_close_matches(file, namesakes or files, n=1, cutoff=cutoff)
        return f"Did you mean {near[0]!r}?" if near else "Check the path."

    def _locate(self, anchor: Anchor, thorough: bool) -> Placement:
        if anchor.form in (PATH, NAME):
            return self._locate_path(anchor)
        if IMPORTED in anchor.fingerprints:
            if not self.source(anchor.file):
                return Placement(anchor.file, anchor.symbol, None, "gone")
            note = "imported with no baseline that can be compared; see `strata anchor resolve`"
            return Placement(anchor.file, anchor.symbol, anchor.lines, "unchecked", note)
        if not _well_formed(anchor):
            return _unchecked(anchor, "this version of Strata cannot read the anchor")
        source = self.source(anchor.file)
        if source and source.state == anchor.fingerprints.get("file1"):
            lines = source.extent if anchor.form == "file" else anchor.lines
            if lines and lines[1] > (source.extent or (0, 0))[1]:
                return _unchecked(anchor, "the anchor's lines are not in the file")
            return _placed(anchor, source.file, Location("match", lines, anchor.symbol))
        stamped = Fingerprint.read(anchor.fingerprints)
        if not stamped.comparable(anchor):
            return _unchecked(anchor, "this version of Strata cannot read the fingerprint")
        key = digest(msgspec.json.encode(anchor, order="sorted"))
        self._stamped[key] = stamped
        here = self._find(anchor, key, anchor.file, thorough)
        if here and here.certain:
            return _placed(anchor, anchor.file, here)
        return self._follow(anchor, key, here, thorough)

    def _find(self, anchor: Anchor, key: str, file: str, thorough: bool) -> Location | None:
        try:
            source = self.source(file)
        except StrataError:
            return None
        if source is None:
            return None
        findings = self._cache.page(file, source.state).findings
        if key in findings and not thorough:
            return findings[key]
        from strata.anchors.locate import find

        location = find(anchor, self._stamped[key], source, self.history)
        if location and not location.lasting:
            return location
        # A thorough search asks every file, and would leave a page for each that has nothing.
        if not thorough or location != findings.get(key):
            self._cache.page(file, source.state, writing=True).findings[key] = location
        return location

    def _follow(self, anchor: Anchor, key: str, here: Location | None, thorough: bool) -> Placement:
        """Look in other files for what its own file has lost, or has only a likeness of."""
        source = self.source(anchor.file)
        state = source.state if source else "missing"
        page = self._cache.page(anchor.file, state)
        last_file = None if thorough else page.went_to.get(key)
        if last_file and (location := self._find(anchor, key, last_file, thorough)):
            return _placed(anchor, last_file, location)
        since = anchor.commit if last_file else page.searched.get(key, anchor.commit)
        locations, finished = self._search(anchor, key, since, thorough)
        if here:
            locations.insert(0, (anchor.file, here))
        if locations:
            file, location = _best(anchor, locations)
            if finished:
                self._cache.page(anchor.file, state, writing=True).went_to[key] = file
            return _placed(anchor, file, location)
        if namesake := self._absent_namesake(anchor, since):
            return _unchecked(anchor, f"it may have moved to {namesake}, which is not checked out")
        if finished and (head := self.history.head) and (last_file or head != since):
            self._cache.page(anchor.file, state, writing=True).searched[key] = head
            page.went_to.pop(key, None)
        note = None if finished else "the search ran out of time; try `strata anchor resolve`"
        return Placement(anchor.file, anchor.symbol, None, "gone", note)

    def _search(
        self, anchor: Anchor, key: str, since: str | None, thorough: bool
    ) -> tuple[list[tuple[str, Location]], bool]:
        """What other files offer, and whether there was time to ask them all."""
        from strata.anchors.parse.registry import family

        if not thorough and self._search_seconds <= 0:
            return [], False
        started = time.monotonic()
        locations = []
        finished = True
        moved = False
        files = self.history.files if thorough else self.history.changed_since(since)
        kind = family(anchor.file)
        stem = _stem(anchor.file)
        folder = os.path.dirname(anchor.file)
        files = [f for f in files if f != anchor.file and (family(f) == kind or _stem(f) == stem)]
        if thorough:
            self.absences.preload(files)
        for file in sorted(files, key=lambda f: (_stem(f) != stem, not f.startswith(folder), f)):
            if not thorough and time.monotonic() - started > self._search_seconds:
                finished = False
                break
            # Once a copy is found, only an edited namesake can change the answer.
            if moved and not self._mentions(file, own_name(anchor.symbol or "")):
                continue
            if location := self._find(anchor, key, file, thorough):
                locations.append((file, location))
                moved |= location.state == "moved"
                if moved and not anchor.symbol:
                    break
        if not thorough:
            self._search_seconds -= time.monotonic() - started
        return locations, finished

    def _absent_namesake(self, anchor: Anchor, since: str | None) -> str | None:
        """A file with the name of the anchor's deleted one, which could not be searched."""
        if self.source(anchor.file):
            return None
        name = os.path.basename(anchor.file)
        for file in self.history.changed_since(since):
            try:
                if os.path.basename(file) == name:
                    self.source(file)
            except StrataError as error:
                if error.code == ABSENT:
                    return file
        return None

    def _mentions(self, file: str, name: str) -> bool:
        with suppress(StrataError):
            source = self.source(file)
            return source is not None and name in (source.text or "")
        return False


def _best(anchor: Anchor, locations: list[tuple[str, Location]]) -> tuple[str, Location]:
    """Choose a location. An edited namesake beats an exact copy, which may be an old one."""
    edited = [
        (file, location)
        for file, location in locations
        if location.close and matching(anchor.symbol or "", [location.symbol or ""])
    ]
    return min(edited or locations, key=lambda entry: entry[1].rank())


def _stem(file: str) -> str:
    return os.path.splitext(file.rpartition("/")[2])[0]


def _well_formed(anchor: Anchor) -> bool:
    if anchor.lines is None:
        return anchor.form == "file"
    return (
        anchor.form in ("file", "lines", "passage", "symbol")
        and bool(anchor.symbol) == (anchor.form == "symbol")
        and 1 <= anchor.lines[0] <= anchor.lines[1]
    )


def _unchecked(anchor: Anchor, note: str) -> Placement:
    return Placement(anchor.file, anchor.symbol, None, "unchecked", note)


def _placed(anchor: Anchor, file: str, location: Location) -> Placement:
    note = location.note
    if caveat := _caveat(anchor):
        note = "; ".join(filter(None, (note, caveat)))
    return Placement(file, location.symbol, location.lines, location.state, note)


def _caveat(anchor: Anchor) -> str | None:
    if "guessed1" in anchor.fingerprints:
        return "the grammar cannot parse all of it, so its lines are guessed and may be too wide"
    if "lines1" not in anchor.fingerprints:
        return None
    if anchor.symbol:
        return "compared as text, with no grammar, so its lines are guessed and may be too wide"
    return "compared as text, with no grammar"
