"""What the modules that read syntax trees share."""

from typing import NamedTuple

from tree_sitter import Node

from strata.anchors.fingerprints import Lines


class Word(NamedTuple):
    """A leaf in its canonical spelling."""

    text: str
    lines: Lines


# What a node turns into: nodes still to read, leaves, and marks of the tree's shape.
Part = Node | Word | str


def text_of(node: Node, data: bytes) -> str:
    return data[node.start_byte : node.end_byte].decode(errors="replace")


def lines_of(node: Node) -> Lines:
    first, (last, column) = node.start_point[0], node.end_point
    return first + 1, max(first + 1, last + (column > 0))


def is_noise(node: Node) -> bool:
    return node.type.endswith(("comment", "line_continuation"))


def children(node: Node) -> list[Node]:
    """The children without comments."""
    return [child for child in node.children if not (child.is_named and is_noise(child))]


def named(node: Node) -> list[Node]:
    return [child for child in node.named_children if not is_noise(child)]
