"""Reading a file through its grammar."""

import importlib
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property, partial
from pathlib import Path

import tree_sitter
from tree_sitter import Node

from strata.anchors.address import own_name
from strata.anchors.definitions import definitions
from strata.anchors.fingerprints import digest
from strata.anchors.languages import Language
from strata.anchors.nodes import lines_of
from strata.anchors.readings import Reading, Stream, Symbol
from strata.anchors.sources import Source
from strata.anchors.tokens import tokens

_PARSE_SECONDS = 5.0


@cache
def _grammar(name: str) -> tree_sitter.Language:
    module, function = name.split(":")
    return tree_sitter.Language(getattr(importlib.import_module(module), function)())


@cache
def _release(name: str) -> str:
    """What tells releases of a grammar apart. Not every grammar states its version."""
    grammar, module = _grammar(name), importlib.import_module(name.partition(":")[0])
    # importlib.metadata would do, but takes longer to import than a file takes to parse.
    installed = Path(module.__file__ or "").parents[1].glob(f"{module.__name__}-*.dist-info")
    tables = (grammar.node_kind_count, grammar.field_count, grammar.parse_state_count)
    return f"{max((folder.stem for folder in installed), default='')} {tables}"


def parse(source: Source, language: Language) -> "Code | None":
    """None if the grammar is not installed, or takes too long over this file."""
    try:
        parser = tree_sitter.Parser(_grammar(language.grammar))
    except (ImportError, ValueError):
        return None
    data = (source.text or "").encode()
    deadline = time.monotonic() + _PARSE_SECONDS

    def feed(offset: int, _: object) -> bytes:
        # Recovery from errors can take quadratic time. Ending the input early stops it.
        return data[offset : offset + 1024] if time.monotonic() < deadline else b""

    roots = [parser.parse(feed).root_node]
    # One error can swallow the sound definitions after it, so each is also read on its own.
    for piece in _pieces(data) if roots[0].has_error else ():
        parser.included_ranges = [piece]
        if not (root := parser.parse(feed).root_node).has_error:
            roots.append(root)
    return Code(source, language, roots, data) if time.monotonic() < deadline else None


def _pieces(data: bytes) -> Iterator[tree_sitter.Range]:
    """The file, cut where an unindented line follows a blank one."""
    start = row = 0
    for cut in re.finditer(rb"\n\n(?=[\w@#/])|\Z", data):
        rows = data.count(b"\n", start, cut.end())
        if cut.end() > start:
            yield tree_sitter.Range((row, 0), (row + rows + 1, 0), start, cut.end())
        start, row = cut.end(), row + rows


class Code(Reading):
    """A file with a grammar, as the tokens of its syntax tree."""

    scheme = "tree1"

    def __init__(self, source: Source, language: Language, roots: list[Node], data: bytes) -> None:
        super().__init__(source)
        self.grammar = digest(f"{language.name} {language.revision} {_release(language.grammar)}")[
            :8
        ]
        self.damaged = roots[0].has_error
        self._language, self._roots, self._data = language, roots, data

    @cached_property
    def stream(self) -> Stream:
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
            group = [each for each in group if not each.prototype] or group
            nodes = list(dict.fromkeys(node for each in group for node in each.nodes))
            lines = (lines_of(nodes[0])[0], max(lines_of(node)[1] for node in nodes))
            weight = sum(node.descendant_count for node in nodes)
            symbols[name] = Symbol(name, lines, partial(self._read, nodes), weight)
        return symbols

    def _read(self, nodes: list[Node]) -> list[str]:
        return tokens(nodes, self._language, self._data).units
