"""Small helpers for reading tree-sitter's nodes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from strata.model.anchors import Lines

if TYPE_CHECKING:
    from tree_sitter import Node


class Word(NamedTuple):
    """A leaf in its canonical spelling."""

    text: str
    lines: Lines


# What a node turns into: nodes still to read, leaves, and marks of the tree's shape.
Part: TypeAlias = "Node | Word | str"


def branch(kind: str, items: Sequence[Part]) -> list[Part]:
    """The items, between the marks that open and close a node of this kind."""
    return [f"({kind}", *items, ")"]


def has_child(node: Node, kind: str) -> bool:
    return any(child.type == kind for child in node.children)


def text_of(node: Node, data: bytes) -> str:
    return data[node.start_byte : node.end_byte].decode(errors="replace")


def lines_of(node: Node) -> Lines:
    first = node.start_point[0] + 1
    row, column = node.end_point
    last = row + 1 if column > 0 else row
    return first, max(first, last)


def last_code(node: Node, data: bytes) -> Node:
    """The innermost node at its end, but for space and comments."""
    while kept := [child for child in children(node) if child.end_byte > child.start_byte]:
        if data[node.children[-1].end_byte : node.end_byte].strip():
            break  # it ends in text that has no node
        node = kept[-1]
    return node


def is_noise(node: Node) -> bool:
    return node.type.endswith(("comment", "line_continuation"))


def children(node: Node) -> list[Node]:
    """The children without comments."""
    return [child for child in node.children if not (child.is_named and is_noise(child))]


def bare(node: Node) -> Node:
    """The expression without the parentheses around it."""
    while node.type == "parenthesized_expression" and len(inner := named(node)) == 1:
        node = inner[0]
    return node


def split(start: int, end: int, code: list[Node], data: bytes) -> list[str | Node]:
    """These bytes as text, but for the nodes of code among them."""
    pieces: list[str | Node] = []
    for child in code:
        pieces += [data[start : child.start_byte].decode(errors="replace"), child]
        start = child.end_byte
    return [*pieces, data[start:end].decode(errors="replace")]


def named(node: Node) -> list[Node]:
    """The named children without comments."""
    return [child for child in node.named_children if not is_noise(child)]
