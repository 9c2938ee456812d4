"""Making up for the parts of a file that its grammar cannot parse, from the layout of the text."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from strata.anchors.parse import outlines
from strata.anchors.parse.nodes import lines_of
from strata.anchors.parse.reach import Layout
from strata.model.anchors import Lines

_BLANK_OR_COMMENT = re.compile(r"\s*(?:$|//|#\s|/\*.*\*/\s*$)")


class Damage:
    def __init__(self, root: Node, lines: list[str]) -> None:
        self._lines = lines
        self._layout = Layout(lines)
        self._broken: set[int] = set()
        stack = [root]
        while stack:
            node = stack.pop()
            if node.is_error or node.is_missing:
                first, last = lines_of(node)
                self._broken.update(range(first, last + 1))
            else:
                stack += [child for child in node.children if child.has_error]

    def lost_lines(self, parsed: Lines) -> list[int]:
        """The lines of code that the layout adds to a definition which an error may have cut."""
        first, last = parsed
        reach = first - 1
        while reach < min(last, len(self._lines)):
            reach = self._layout.end(reach + 1)
        if self._broken.isdisjoint(range(first, reach + 1)):
            return []
        beyond = range(last + 1, reach + 1)
        return [n for n in beyond if not _BLANK_OR_COMMENT.match(self._lines[n - 1])]

    def guesses(self) -> Iterator[outlines.Block]:
        """What looks like a definition, and holds lines that did not parse."""
        routine_ends = 0
        for block in outlines.definitions(self._lines, self._layout):
            is_local = block.line <= routine_ends and block.kind == outlines.VALUE
            is_argument = block.kind == outlines.KEY and "." in block.name
            is_broken = not self._broken.isdisjoint(range(block.line, block.lines[1] + 1))
            if is_broken and not (is_local or is_argument):
                yield block
            if block.kind == outlines.ROUTINE:
                routine_ends = max(routine_ends, block.lines[1])
