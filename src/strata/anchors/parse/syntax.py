"""Reading a file through its grammar."""

import importlib
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property, partial
from itertools import chain
from pathlib import Path

import tree_sitter
from tree_sitter import Node

from strata.anchors.address import own_name
from strata.anchors.fingerprints import digest, digest_units
from strata.anchors.parse.damage import Damage
from strata.anchors.parse.definitions import Definition, definitions
from strata.anchors.parse.extras import Extras
from strata.anchors.parse.language import Language
from strata.anchors.parse.nodes import Part, is_noise, last_code, lines_of, text_of
from strata.anchors.parse.parsed import ParsedFile, Symbol, UnitStream
from strata.anchors.parse.tokens import tokens
from strata.model.anchors import Lines

_PARSE_SECONDS = 5.0


@cache
def load_grammar(name: str) -> tree_sitter.Language:
    module, function = name.split(":")
    return tree_sitter.Language(getattr(importlib.import_module(module), function)())


@cache
def _release(name: str) -> str:
    """What tells releases of a grammar apart. Not every grammar states its version."""
    grammar, module = load_grammar(name), importlib.import_module(name.partition(":")[0])
    # importlib.metadata would do, but takes longer to import than a file takes to parse.
    installed = Path(module.__file__ or "").parents[1].glob(f"{module.__name__}-*.dist-info")
    tables = (grammar.node_kind_count, grammar.field_count, grammar.parse_state_count)
    return f"{max((folder.stem for folder in installed), default='')} {tables}"


def parse_code(file: str, text: str, lines: list[str], language: Language) -> "ParsedCode | None":
    """Parse the file. None if the grammar is not installed, or takes too long over it."""
    try:
        parser = tree_sitter.Parser(load_grammar(language.grammar))
    except (ImportError, ValueError):
        return None
    data = text.encode()
    if language.prepare:
        data = language.prepare(data)
    deadline = time.monotonic() + _PARSE_SECONDS

    def feed(offset: int, _: object) -> bytes:
        # Recovery from errors can take quadratic time. Ending the input early stops it.
        return data[offset : offset + 1024] if time.monotonic() < deadline else b""

    roots = [parser.parse(feed).root_node]
    # One error can swallow the sound definitions after it, so each is also read on its own.
    if roots[0].has_error:
        for piece in _pieces(data):
            parser.included_ranges = [piece]
            root = parser.parse(feed).root_node
            if not root.has_error:
                roots.append(root)
    if time.monotonic() >= deadline:
        return None
    return ParsedCode(file, text, lines, language=language, roots=roots, data=data)


def _pieces(data: bytes) -> Iterator[tree_sitter.Range]:
    """The file, cut where an unindented line follows a blank one."""
    start = row = 0
    for cut in re.finditer(rb"\n\n(?=[\w@#/])|\Z", data):
        rows = data.count(b"\n", start, cut.end())
        if cut.end() > start:
            yield tree_sitter.Range((row, 0), (row + rows + 1, 0), start, cut.end())
        start = cut.end()
        row += rows


class ParsedCode(ParsedFile):
    """A file with a grammar, as the tokens of its syntax tree."""

    scheme = "tree1"

    def __init__(
        self,
        file: str,
        text: str,
        lines: list[str],
        *,
        language: Language,
        roots: list[Node],
        data: bytes,
    ) -> None:
        super().__init__(file, text, lines)
        version = f"{language.name} {language.revision} {_release(language.grammar)}"
        self.grammar = digest(version)[:8]
        self.damaged = any(root.has_error for root in roots)
        self._language = language
        self._roots = roots  # of the whole file, then of its sound pieces if it has errors
        self._data = data
        # One statement may declare thousands of names, which then share its units.
        self._known: dict[tuple[Part, ...], list[str]] = {}

    @cached_property
    def stream(self) -> UnitStream:
        return tokens(self._roots[:1], self._language, self._data)

    @cached_property
    def symbols(self) -> dict[str, Symbol]:
        grouped = defaultdict(list)
        for definition in definitions(self._roots[0], self._language, self._data):
            grouped[definition.name].append(definition)
        known = {own_name(name) for name in grouped}
        for root in self._roots[1:]:
            for definition in definitions(root, self._language, self._data):
                if own_name(definition.name) not in known:
                    grouped[definition.name].append(definition)
        symbols = {}
        for name, group in grouped.items():
            own = [each for each in group if not each.prototype]
            if own:
                group = own + [each for each in group if self._adds(each)]
            else:
                own = group
            nodes = list(dict.fromkeys(node for each in own for node in each.nodes))
            lines = (lines_of(nodes[0])[0], max(map(self._last_line, nodes)))
            weight = sum(node.descendant_count for node in nodes)
            has_context = len(group) > len(own) or any(each.context for each in own)
            garbled = not has_context and any(node.has_error for node in nodes)
            unparsed = tuple(line for each in own for line in self._lost_lines(each))
            symbols[name] = Symbol(
                name,
                (lines[0], max((lines[1], *unparsed))),
                partial(self._read, group),
                weight=weight,
                garbled=garbled,
                is_value=all(each.is_value for each in own),
                guessed=bool(unparsed),
                unparsed=unparsed,
            )
        if self.damaged and self._language.guesses_unparsed:
            symbols |= self._guessed(symbols)
        return symbols

    def spelled(self, wanted: str) -> str:
        return self._language.spelled(wanted, self.symbols)

    def extra(self, lines: Lines, symbol: Symbol | None = None) -> str:
        units = self._extras.directives(lines, placed=symbol is None)
        if symbol:
            units += [self._lines[number - 1].rstrip() for number in symbol.unparsed]
        if symbol and symbol.is_value:
            statements = self._extras.alterations.get(symbol.name, [])
            altering = tokens(statements, self._language, self._data).units
            units += [unit for unit in altering if unit != symbol.name]
        return digest_units(units)[:8]

    def is_comment(self, start: int) -> bool:
        """Whether a comment starts at this offset, or holds it."""
        node = self._roots[0].descendant_for_byte_range(start, start + 1)
        while node and not node.is_named:
            node = node.parent
        if node is None:
            return False
        in_comment = is_noise(node) or (node.parent is not None and is_noise(node.parent))
        return in_comment or node.is_error

    @cached_property
    def _extras(self) -> Extras:
        root = self._roots[0] if self._roots else None
        return Extras(self._data, self._lines, root, self.is_comment)

    @cached_property
    def _damage(self) -> Damage:
        return Damage(self._roots[0], self._lines)

    def _last_line(self, node: Node) -> int:
        return lines_of(last_code(node, self._data) if self._language.overruns else node)[1]

    def _lost_lines(self, definition: Definition) -> list[int]:
        if not self.damaged:
            return []
        first = lines_of(definition.nodes[0])[0]
        # What starts in the middle of a line did not open that line's block.
        column = definition.nodes[0].start_point[1]
        if column > 200 or self._lines[first - 1][:column].strip():
            return []
        return self._damage.lost_lines((first, self._last_line(definition.nodes[-1])))

    def _guessed(self, parsed: dict[str, Symbol]) -> dict[str, Symbol]:
        """The definitions that the grammar missed, as lines of text."""
        places = defaultdict(list)
        for symbol in parsed.values():
            places[own_name(symbol.name)].append(symbol.lines)
        extents: dict[str, Lines] = {}
        for block in self._damage.guesses():
            namesakes = places[own_name(block.name)]
            if not any(first <= block.line <= last for first, last in namesakes):
                # An overload may have parsed, or have been guessed already.
                other = parsed[block.name].lines if block.name in parsed else block.lines
                ends = (*extents.get(block.name, other), *block.lines)
                extents[block.name] = (min(ends), max(ends))
        return {
            name: Symbol(
                name,
                lines,
                partial(self._text_of, lines),
                weight=lines[1] - lines[0],
                is_value=lines[0] == lines[1],
                guessed=True,
            )
            for name, lines in extents.items()
        }

    def _text_of(self, lines: Lines) -> list[str]:
        return [line.rstrip() for line in self._lines[lines[0] - 1 : lines[1]] if line.strip()]

    def _adds(self, definition: Definition) -> bool:
        """Whether it is a prototype that may say more than the definition: `virtual`, a default."""
        if not definition.prototype:
            return False
        node = definition.nodes[-1]
        member = node.parent is not None and node.parent.type == "field_declaration_list"
        return member or "=" in text_of(node, self._data)

    def _read(self, group: list[Definition]) -> list[str]:
        distinct = {each.nodes[-1]: (*each.nodes, *each.context) for each in group}
        for parts in distinct.values():
            if parts not in self._known:
                self._known[parts] = tokens(parts, self._language, self._data).units
        read = [self._known[parts] for parts in distinct.values()]
        if len(read) == 1:
            return read[0]
        return list(chain.from_iterable(sorted(read) if self._language.unordered else read))
