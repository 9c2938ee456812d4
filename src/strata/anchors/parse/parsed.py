"""A parsed file: its units (tokens, words or lines), and its symbols."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import compress, count
from typing import NamedTuple

from strata.anchors.file_types import suffix
from strata.anchors.fingerprints import digest, digest_units
from strata.anchors.parse.languages.sql import SQL
from strata.anchors.parse.outlines import blocks, sections
from strata.anchors.parse.registry import language_of
from strata.anchors.parse.runs import EFFORT, Runs
from strata.anchors.shingles import UNSPACED
from strata.model.anchors import Lines

_WORD = re.compile(rf"[^\s|{UNSPACED}]+|\S")
_OUTLINE_RULES = "00000002"  # raise it whenever `blocks` comes to give a symbol other lines


class Copy(NamedTuple):
    """One place where a stamped span stands unchanged."""

    shared: int  # how many of the span's two old neighbours it has
    top: int  # the line of its first unit
    lines: Lines


@dataclass
class UnitStream:
    """Units in order. Those that only mark a tree's shape have no lines; the others are leaves."""

    units: list[str] = field(default_factory=list)
    lines: list[Lines | None] = field(default_factory=list)
    # What `spans` made of some runs, since a file may hold thousands of equal anchored spans.
    copies: dict[object, dict[int, Copy | None]] = field(default_factory=dict)

    def add(self, unit: str, lines: Lines | None = None) -> None:
        self.units.append(unit)
        self.lines.append(lines)

    @cached_property
    def leaves(self) -> Sequence[int]:
        """The place of each leaf among the units."""
        return array("I", compress(count(), self.lines))

    @cached_property
    def runs(self) -> Runs:
        return Runs(self.units, self.lines)

    def lines_of(self, leaf: int) -> Lines:
        return self.lines[self.leaves[leaf]] or (0, 0)

    def within(self, lines: Lines) -> range:
        """The leaves that touch these lines."""
        leaves = range(len(self.leaves))
        return range(
            bisect_left(leaves, lines[0], key=lambda leaf: self.lines_of(leaf)[1]),
            bisect_right(leaves, lines[1], key=lambda leaf: self.lines_of(leaf)[0]),
        )

    def between(self, leaves: range) -> list[str]:
        if not leaves:
            return []
        return self.units[self.leaves[leaves[0]] : self.leaves[leaves[-1]] + 1]


@dataclass
class Symbol:
    """Every definition of one full name in a file, so overloads are one symbol."""

    name: str
    lines: Lines
    read: Callable[[], list[str]]
    weight: int  # equal for symbols that differ only in name, and known without reading them
    garbled: bool = False  # whether it has no context and parses badly, so its text says more
    is_value: bool = False  # a constant or the like, which only its name may set apart
    guessed: bool = False  # whether the layout of the text, and not the grammar, gave its end
    unparsed: tuple[int, ...] = ()  # its lines that the grammar left out of it

    @cached_property
    def units(self) -> list[str]:
        return self.read()

    def named(self, name: str, *, recursive: bool = False) -> list[str]:
        """The units if the symbol had this name. With `recursive`, its uses of itself follow."""
        own = self.name.rpartition(".")[2]
        units = list(self.units)
        renamed = False
        for place, unit in enumerate(units):
            if unit == own:
                member = units[place - 1] == "." and units[place - 2] not in ("self", "this", "cls")
                if not renamed or (recursive and not member):
                    units[place] = name
                    renamed = True
        return units


class ParsedFile:
    """A file with no grammar, as lines. Only blank lines and trailing space are ignored."""

    scheme = "lines1"
    grammar = ""
    damaged = False

    def __init__(self, file: str, text: str, lines: list[str]) -> None:
        self._file = file
        self._text = text
        self._lines = lines
        self._bodies: dict[int, Counter[str]] = {}

    @cached_property
    def stream(self) -> UnitStream:
        stream = UnitStream()
        for number, units in self._units():
            stream.units += units
            stream.lines += [(number, number)] * len(units)
        return stream

    @cached_property
    def symbols(self) -> dict[str, Symbol]:
        return {
            name: Symbol(
                name,
                lines,
                partial(self._units_within, lines),
                weight=lines[1] - lines[0],
                is_value=lines[0] == lines[1],
            )
            for name, lines in self._outline().items()
        }

    @cached_property
    def namesakes(self) -> dict[str, list[str]]:
        """The full names that end in each name."""
        names = defaultdict(list)
        for name in self.symbols:
            names[name.rpartition(".")[2]].append(name)
        return dict(names)

    @cached_property
    def by_digest(self) -> dict[str, Symbol]:
        return {digest(name): symbol for name, symbol in self.symbols.items()}

    @property
    def symbol_rules(self) -> str:
        """The `grammar1` of its symbols. With no grammar, it names the rules of the guessing."""
        return self.grammar or _OUTLINE_RULES

    def spelled(self, wanted: str) -> str:
        """The name in an address, as the symbols spell it."""
        return wanted

    def extra(self, lines: Lines, symbol: Symbol | None = None) -> str:
        """A digest of what has meaning there and is not among the units. Text has none."""
        return ""

    def copies(self, symbol: Symbol) -> int:
        """How many symbols here differ from this one only in name, itself included."""
        if symbol.weight not in self._bodies:
            peers = [peer for peer in self.symbols.values() if peer.weight == symbol.weight]
            # More units than the file could hold: the peers overlap, so they are no copies.
            if len(peers) * len(symbol.units) > max(EFFORT, 8 * len(self._text)):
                return 1
            self._bodies[symbol.weight] = Counter(digest_units(peer.named("")) for peer in peers)
        return self._bodies[symbol.weight][digest_units(symbol.named(""))]

    def _outline(self) -> dict[str, Lines]:
        return blocks(self._lines)

    def _units(self) -> Iterator[tuple[int, list[str]]]:
        """The number and the units of each line."""
        for number, line in enumerate(self._lines, 1):
            if line.strip():
                yield number, [line.rstrip()]

    def _units_within(self, lines: Lines) -> list[str]:
        return self.stream.between(self.stream.within(lines))


class Prose(ParsedFile):
    """A document, as words, so that wrapping does not matter. Fenced code stays as lines."""

    scheme = "words1"
    symbol_rules = ""

    def _outline(self) -> dict[str, Lines]:
        return sections(self._lines)

    def _units(self) -> Iterator[tuple[int, list[str]]]:
        fenced = False
        plain = suffix(self._file) in ("txt", "text")
        for number, line in enumerate(self._lines, 1):
            fenced ^= line.lstrip().startswith(("```", "~~~"))
            if not fenced:
                # Formatters change the marks of a quotation or a list, and a table's rule.
                line = re.sub(r"^[*+] ", "- ", line.lstrip("> \t"))
                if re.fullmatch(r"[-|: ]+", line):
                    line = re.sub("-+", "-", line)
                # Tools read some text files, so joining a line to a comment is a change.
                mark = "#" if plain and line.startswith("#") else ""
                yield number, [mark + word for word in _WORD.findall(line)]
            elif line.strip():
                yield number, [line.rstrip()]


class Comments(Prose):
    """Code, as words, for a span that holds only comments. Wrapping moves their marks."""

    def _units(self) -> Iterator[tuple[int, list[str]]]:
        is_sql = language_of(self._file) is SQL
        marks = r"^\s*(?:--+|/?\*+/?)" if is_sql else r"^\s*(?:#+|//[/!]*|/?\*+/?)"
        for number, line in enumerate(self._lines, 1):
            text = re.sub(marks, "", line)
            mark = "" if text == line else "#"  # so that uncommenting is a change
            words = _WORD.findall(text.rstrip().removesuffix("*/"))
            yield number, [mark + word for word in words]
