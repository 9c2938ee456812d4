"""Finding a syntax tree's definitions, by its language's row."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from tree_sitter import Node

from strata.anchors.address import dotted
from strata.anchors.languages import Language
from strata.anchors.nodes import named, text_of

_DEEPEST = 200
_BODIES = ("field_declaration_list", "enumerator_list", "declaration_list", "compound_statement")
_SEVERAL = ("pattern_list", "tuple_pattern", "left_assignment_list")


class Definition(NamedTuple):
    name: str
    nodes: list[Node]  # with its decorators, attributes, modifiers and `export`
    prototype: bool


def definitions(root: Node, row: Language, data: bytes) -> Iterator[Definition]:
    fields = row.functions | row.types | row.values | row.holders | row.prototypes | row.scopes

    def visit(
        parent: Node, outer: list[Node], scope: str, local: bool, depth: int
    ) -> Iterator[Definition]:
        for node, extent in _extents(parent, row):
            kind, inner = node.type, scope
            if parent.type in row.wrappers or _counts_on_its_place(node, data):
                extent = outer
            if kind in fields and _defines(node, row, local):
                for name in _names(node, fields[kind], data):
                    inner = f"{scope}{name}."
                    if kind not in row.scopes:
                        yield Definition(scope + name, extent, kind in row.prototypes)
                if kind in row.prototypes or kind == "type_definition":
                    inner = scope
                elif kind in row.scopes and not node.child_by_field_name("body"):
                    scope = inner  # `namespace Shop;` holds for the rest of the file
            if node.named_child_count and depth < _DEEPEST:
                enters = kind in row.functions or kind in row.lambdas
                inside = enters or (local and kind not in row.types)
                yield from visit(node, extent, inner, inside, depth + 1)

    return visit(root, [root], "", False, 0)


def _extents(parent: Node, row: Language) -> Iterator[tuple[Node, list[Node]]]:
    """Each child, and the siblings that belong with it."""
    siblings, before = named(parent), []
    for index, node in enumerate(siblings, 1):
        if node.type in row.attributes:
            before.append(node)
            continue
        # In Ruby, a heredoc's text follows the statement that opens it.
        after = takewhile(lambda next_: next_.type == "heredoc_body", siblings[index : index + 4])
        yield node, [*before, node, *(after if row.name == "ruby" else ())]
        before = []


def _counts_on_its_place(node: Node, data: bytes) -> bool:
    """A Go constant that takes its value from its place in a group."""
    if node.type != "const_spec":
        return False
    value = node.child_by_field_name("value")
    return value is None or "iota" in text_of(value, data)


def _defines(node: Node, row: Language, local: bool) -> bool:
    kind, field = node.type, node.child_by_field_name
    if kind.endswith("_specifier"):
        return field("body") is not None  # otherwise it only mentions the type
    if kind in row.holders or (local and kind in row.values):
        value = field("value") or field("right")
        return value is not None and value.type in row.lambdas
    return not (local and kind in row.prototypes)


def _names(node: Node, field: str, data: bytes) -> Iterator[str]:
    owner = []
    if receiver := node.child_by_field_name("receiver"):
        owner = re.findall(r"(\w+)\s*(?:\[.*)?[,\s]*\)", text_of(receiver, data)[:300])[:1]
    for name in node.children_by_field_name(field) or node.named_children[:1]:
        # C wraps a name in its pointers and parameters, and Rust in references.
        while name.type.endswith(("declarator", "reference_type")) and name.named_children:
            inner = name.child_by_field_name("declarator") or name.child_by_field_name("type")
            name = inner or name.named_children[-1]
        for each in name.named_children if name.type in _SEVERAL else [name]:
            if each.is_named and each.type not in _BODIES and (text := _plain(text_of(each, data))):
                yield ".".join([*owner, text])


def _plain(name: str) -> str:
    """A name without type arguments, quotes or sigils. Empty if it is some other expression."""
    if name.isidentifier():
        return name
    name = name[:300]
    if operator := re.fullmatch(r"((?:\S*::)?operator)\b\s*(\W{1,3}|\w+)", name):
        return dotted(re.sub("<.*>", "", operator[1])) + operator[2].strip()
    if not re.search(r"\w", name):
        return name if len(name) <= 3 and "{" not in name else ""  # a Ruby operator
    name = re.sub(r"(?s)(?<=\w)<.*>", " ", name)
    # After a macro that it does not know, the grammar takes the return type for part of the name.
    name = "".join(re.split(r"(?<=\w)\s+(?=\w)", name)[-1].split())
    name = re.sub(r"(?<=\w)\[[A-Z*].*\]$|\.prototype\b|^(?:module\.)?exports\.", "", name)
    name = dotted(name.strip("'\""))
    return name if re.fullmatch(r"[\w.$#~@?!=-]+", name) else ""
