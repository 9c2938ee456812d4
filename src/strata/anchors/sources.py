"""Loading one state of a file. Parsing is put off, so an unchanged file stays cheap to read."""

import hashlib
import os
import stat
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from strata.anchors.address import refusal
from strata.anchors.file_types import is_document
from strata.anchors.fingerprints import digest, tag
from strata.model.anchors import Lines
from strata.system import absences
from strata.system.text import decode_code

if TYPE_CHECKING:
    from strata.anchors.parse.parsed import ParsedFile
    from strata.anchors.shingles import Pairs

TEXT_LIMIT = 16_000_000
AS_TEXT = "text"  # in place of an anchor's form: as lines, whether or not the file has a grammar


class Source:
    """One state of one file. `text` is None if the file is compared by its bytes."""

    def __init__(self, file: str, text: str | None, state: str) -> None:
        self.file = file
        self.text = text
        self.state = state
        self._parsed: dict[str, ParsedFile] = {}

    @classmethod
    def of_content(cls, file: str, data: bytes) -> "Source":
        """Like `of`, but raises if the bytes only stand in for the file's content."""
        if absences.lfs_hash(data):
            raise absences.absent(file, absences.LFS)
        return cls.of(file, data)

    @classmethod
    def of(cls, file: str, data: bytes) -> "Source":
        if len(data) > TEXT_LIMIT:
            return cls(file, None, digest(data))
        text = decode_code(data)
        # Decoding that lost bytes would hide a change to them.
        lossy = "\ufffd" in text and "\ufffd".encode() not in data and not is_document(file)
        if lossy or "\0" in text:
            return cls(file, None, digest(data))
        return cls(file, text, digest(text))

    @cached_property
    def lines(self) -> list[str]:
        return (self.text or "").removesuffix("\n").split("\n")

    @cached_property
    def extent(self) -> Lines | None:
        """The first and the last line, or None if the file is not text."""
        if self.text is None:
            return None
        breaks = self.text.count("\n")
        return 1, breaks if self.text.endswith("\n") else breaks + 1

    @cached_property
    def filled(self) -> list[tuple[int, str]]:
        """The number and tag of each line that is not blank."""
        return [(n, tag(line.strip())) for n, line in enumerate(self.lines, 1) if line.strip()]

    def excerpt(self, lines: Lines) -> str:
        return "\n".join(self.lines[lines[0] - 1 : lines[1]])

    @cached_property
    def pairs(self) -> "Pairs":
        from strata.anchors.shingles import Pairs

        return Pairs(self.lines)

    @cached_property
    def pair_tags(self) -> str:
        from strata.anchors.shingles import pair_tags

        return pair_tags(self.text or "")

    def parsed(self, form: str) -> "ParsedFile":
        """The file as it is parsed for an anchor of this form."""
        from strata.anchors.parse.parsed import ParsedFile
        from strata.anchors.parse.reader import parse_file

        prose = form == "passage" or is_document(self.file)
        way = AS_TEXT if form == AS_TEXT else "code"
        if prose:
            way = "prose"
        if way not in self._parsed:
            text = self.text or ""
            if way == AS_TEXT:
                self._parsed[way] = ParsedFile(self.file, text, self.lines)
            else:
                self._parsed[way] = parse_file(self.file, text, self.lines, prose=prose)
        return self._parsed[way]


def load(root: Path, file: str) -> Source | None:
    """Read a file, or return None if it is absent.

    Refuses all but a regular file below `root`, which must be a resolved path.
    """
    parts = file.replace("\\", "/").lower().split("/")
    if not file or min(file) < " " or os.path.isabs(file) or ".." in parts or ".git" in parts:
        raise refusal(f"{file!r} is not a path in the repository. Name a file of the project.")
    try:
        path = os.path.realpath(os.path.join(root, file))
        if not os.path.join(path, "").startswith(os.path.join(root, "")):
            raise refusal(f"{file} leads out of the repository. Name a file inside it.")
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            glob = f"{file.rstrip('/')}/**"
            raise refusal(f"{file} is a folder. Anchor a file in it, or use --paths '{glob}'.")
        if not stat.S_ISREG(status.st_mode):
            raise refusal(f"{file} is not a regular file. Name a file.")
        with open(path, "rb") as opened:
            if status.st_size > TEXT_LIMIT:
                return Source(file, None, hashlib.file_digest(opened, "sha256").hexdigest()[:16])
            return Source.of_content(file, opened.read())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "the name is not valid"
        raise refusal(f"Cannot read {file!r}: {reason}. Check the path.") from None
