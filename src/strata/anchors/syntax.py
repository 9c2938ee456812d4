"""Parsing a file, and finding its definitions by its language's row."""

import importlib
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property, partial
from typing import NamedTuple

import tree_sitter
from tree_sitter import Node

from strata.anchors.address import dotted
from strata.anchors.fingerprints import digest
from strata.anchors.languages import Language
from strata.anchors.nodes import lines_of, text_of
from strata.anchors.readings import Reading, Stream, Symbol
from strata.anchors.sources import Source
from strata.anchors.tokens import tokens

_PARSE_SECONDS = 5.0
_DEEPEST = 200


@cache
def _grammar(name: str) -> tree_sitter.Language:
    module, function = name.split(":")
    return tree_sitter.Language(getattr(importlib.import_module(module), function)())


def grammar_id(language: Language) -> str:
    """Changes with the grammar's tables. Not every grammar states its version."""
    grammar = _grammar(language.grammar)
    tables = (grammar.node_kind_count, grammar.field_count, grammar.parse_state_count)
    return digest(f"{language.name} {language.revision} {tables} {grammar.semantic_version}")[:8]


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

    tree = parser.parse(feed)
    return Code(source, language, tree.root_node, data) if time.monotonic() < deadline else None


class _Definition(NamedTuple):
    name: str
    nodes: list[Node]
    prototype: bool


class Code(Reading):
    """A file with a grammar, as the tokens of its syntax tree."""

    scheme = "tree1"

    def __init__(self, source: Source, language: Language, root: Node, data: bytes) -> None:
        super().__init__(source)
        self.grammar = grammar_id(language)
        self.damaged = root.has_error
        self._language, self._root, self._data = language, root, data

    @cached_property
    def stream(self) -> Stream:
        return tokens([self._root], self._language, self._data)

    @cached_property
    def symbols(self) -> dict[str, Symbol]:
        grouped = defaultdict(list)
        for definition in self._definitions():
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

    def _definitions(self) -> Iterator[_Definition]:
        row = self._language
        fields = row.functions | row.types | row.values | row.holders | row.prototypes | row.scopes

        def visit(parent: Node, scope: str, local: bool, depth: int) -> Iterator[_Definition]:
            for node in parent.named_children if depth < _DEEPEST else ():
                kind, inner = node.type, scope
                if kind in fields and self._defines(node, local):
                    for name in self._names(node, fields[kind]):
                        inner = f"{scope}{name}."
                        if kind not in row.scopes:
                            yield _Definition(
                                inner[:-1], self._extent(node), kind in row.prototypes
                            )
                    if kind in row.prototypes or kind == "type_definition":
                        inner = scope
                    elif kind in row.scopes and not node.child_by_field_name("body"):
                        scope = inner  # `namespace Shop;` holds for the rest of the file
                if node.named_child_count:
                    enters = kind in row.functions or kind in row.lambdas
                    inside = enters or (local and kind not in row.types)
                    yield from visit(node, inner, inside, depth + 1)

        return visit(self._root, "", False, 0)

    def _defines(self, node: Node, local: bool) -> bool:
        row, kind, field = self._language, node.type, node.child_by_field_name
        if kind.endswith("_specifier"):
            return field("body") is not None  # otherwise it only mentions the type
        if kind in row.holders or (local and kind in row.values):
            value = field("value") or field("right")
            return value is not None and value.type in row.lambdas
        return not (local and kind in row.prototypes)

    def _names(self, node: Node, field: str) -> Iterator[str]:
        receiver = node.child_by_field_name("receiver") if self._language.name == "go" else None
        owner = (
            re.findall(r"(\w+)\s*(?:\[.*)?[,\s]*\)", self._text(receiver))[:1] if receiver else []
        )
        for name in node.children_by_field_name(field) or node.named_children[:1]:
            # C wraps a name in its pointers and parameters, and Rust in references.
            while name.type.endswith(("declarator", "reference_type")) and name.named_children:
                inner = name.child_by_field_name("declarator") or name.child_by_field_name("type")
                name = inner or name.named_children[-1]
            if not name.is_named or (name.type in _NAMELESS):
                continue
            several = name.type in ("pattern_list", "tuple_pattern", "left_assignment_list")
            for each in name.named_children if several else [name]:
                if text := _plain(self._text(each)):
                    yield ".".join([*owner, text])

    def _text(self, node: Node) -> str:
        return text_of(node, self._data)

    def _extent(self, node: Node) -> list[Node]:
        """The definition with its decorators, attributes, modifiers and `export`."""
        row = self._language
        if node.type == "const_spec" and node.parent:
            value = node.child_by_field_name("value")
            if value is None or "iota" in self._text(value):
                return [node.parent]  # its value depends on its place in the group
        while node.parent and node.parent.type in row.wrappers:
            node = node.parent
        nodes, before = [node], node.prev_named_sibling if row.attributes else None
        while before and (before.type in row.attributes or before.is_extra):
            if not before.is_extra:
                nodes.insert(0, before)
            before = before.prev_named_sibling
        if row.name == "ruby":  # a heredoc's text follows the statement that opens it
            while (after := nodes[-1].next_named_sibling) and after.type == "heredoc_body":
                nodes.append(after)
        return nodes


_NAMELESS = ("field_declaration_list", "enumerator_list", "declaration_list", "compound_statement")


def _plain(name: str) -> str:
    """A name without type arguments, quotes or sigils. Empty if it is some other expression."""
    name = "".join(name[:300].split())
    head, keyword, operator = name.partition("operator")
    if keyword and not re.match(r"\w|$", operator):
        return dotted(re.sub("<.*>", "", head) + keyword) + operator
    if not re.search(r"\w", name):
        return name if len(name) <= 3 and "{" not in name else ""  # a Ruby operator
    name = re.sub(r"<.*>|(?<=\w)\[[A-Z*].*\]$|\.prototype\b|^(?:module\.)?exports\.", "", name)
    name = dotted(name.strip("'\""))
    return name if re.fullmatch(r"[\w.$#~@?!=-]+", name) else ""
