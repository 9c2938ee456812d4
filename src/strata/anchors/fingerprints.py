"""Reading and writing `Anchor.fingerprints`, whose schemes are in docs/reference/ledger-format.md.

Ledgers hold these for ever. To change what a scheme computes, give it a new name.
"""

import hashlib
import re
from collections.abc import Iterable

from msgspec import Struct

from strata.model.anchors import Anchor

CONTENT_SCHEMES = ("tree1", "words1", "lines1")


def digest(content: str | bytes) -> str:
    data = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:16]


def digest_units(units: Iterable[str]) -> str:
    return digest("\0".join(units))


def tag(text: str) -> str:
    """Four digits that help to find a place. A tag never decides that two things are equal."""
    import zlib

    return f"{zlib.crc32(text.encode(errors='surrogatepass')) & 0xFFFF:04x}"


class Fingerprint(Struct, frozen=True):
    """The schemes of one anchor that this version knows. What is absent or malformed is empty."""

    file: str = ""
    text: str = ""
    content_scheme: str = ""  # which of CONTENT_SCHEMES gave the next three
    content: str = ""
    size: int = 0
    copies: int = 0
    grammar: str = ""
    extra: str = ""
    guessed: bool = False  # whether some of a symbol's lines come from the layout, not the grammar
    name: str = ""
    edges: tuple[str, ...] = ()
    framed: int = 0  # how many of the copies had the same lines above and below
    sample: tuple[str, ...] = ()
    words: int = 0

    @classmethod
    def read(cls, schemes: dict[str, str]) -> "Fingerprint":
        def fields(scheme: str, pattern: str) -> tuple[str, ...]:
            match = re.fullmatch(pattern, schemes.get(scheme, ""), re.ASCII)
            return match.groups() if match else ("",) * re.compile(pattern).groups

        def tags(text: str) -> tuple[str, ...]:
            return tuple(text[i : i + 4] for i in range(0, len(text), 4))

        content_scheme = next((scheme for scheme in CONTENT_SCHEMES if scheme in schemes), "")
        content, size, copies = fields(content_scheme, r"([0-9a-f]{16})\.(\d{1,9})\.(\d{1,9})")
        words, sample = fields("sample1", r"(\d{1,9})\.((?:[0-9a-f]{4}){0,24})")
        edges, framed = fields("edges1", r"([0-9a-f]{24})\.(\d{1,9})")
        return cls(
            file=fields("file1", "([0-9a-f]{16})")[0],
            text=fields("text1", "([0-9a-f]{16})")[0],
            content_scheme=content_scheme if content else "",
            content=content,
            size=int(size or 0),
            copies=int(copies or 0),
            grammar=fields("grammar1", "([0-9a-f]{8})")[0],
            extra=fields("extra1", "([0-9a-f]{8})")[0],
            guessed="guessed1" in schemes,
            name=fields("name1", "([0-9a-f]{16})")[0],
            edges=tags(edges),
            framed=int(framed or 0),
            sample=tags(sample),
            words=int(words or 0),
        )

    def comparable(self, anchor: Anchor) -> bool:
        """Whether there is enough to tell that the anchor has changed."""
        if anchor.lines is None:
            return bool(self.file)
        return bool(self.content or self.text) and bool(self.name or not anchor.symbol)

    def schemes(self) -> dict[str, str]:
        written = {
            "file1": self.file,
            "text1": self.text,
            self.content_scheme: f"{self.content}.{self.size}.{self.copies}"
            if self.content
            else "",
            "grammar1": self.grammar,
            "extra1": self.extra,
            "guessed1": "1" if self.guessed else "",
            "name1": self.name,
            "edges1": f"{''.join(self.edges)}.{self.framed}" if self.edges else "",
            "sample1": f"{self.words}.{''.join(self.sample)}" if self.sample else "",
        }
        return {scheme: value for scheme, value in written.items() if value}
