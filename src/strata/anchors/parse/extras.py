"""What is part of some code's meaning, and no part of its tree: the `extra1` scheme."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from strata.anchors.parse import directives
from strata.model.anchors import Lines

_ALTERS = re.compile(
    rb"(?:del )?([\w$]+)(?:"
    rb"(?:\.\w+|\[[^\]\n]*\])*\.(?:append|extend|insert|remove|pop|clear|sort|reverse|update|add"
    rb"|discard|setdefault|push|unshift|splice|set|delete|concat|merge!)\("
    rb"|(?:\.\w+|\[[^\]\n]*\])+ *(?:[-+|]?=(?!=)|$)| <<)"
)


class Directive(NamedTuple):
    governs: int  # the line that it stands on, or above
    first: int
    text: str
    following: str  # the first words of the line that it stands above


class Extras:
    """A file's directive comments, and its top-level statements that alter a value."""

    def __init__(
        self, data: bytes, lines: list[str], root: Node | None, is_comment: Callable[[int], bool]
    ) -> None:
        self._data = data
        self._lines = lines
        self._root = root
        self._is_comment = is_comment

    def directives(self, lines: Lines, *, placed: bool) -> list[str]:
        """Those on these lines or right above. With `placed`, each also says what it is above."""
        start = bisect_left(self._directives, (lines[0],))
        units = []
        for place in range(start, len(self._directives)):
            directive = self._directives[place]
            if directive.first > lines[1]:
                break
            units.append(directive.text)
            if placed and directive.governs <= lines[1]:
                units.append(directive.following)
        return units

    @cached_property
    def alterations(self) -> dict[str, list[Node]]:
        """By name, statements such as `NAME.append(1)` and `NAME[key] = 1`."""
        statements = defaultdict(list)
        for node in self._root.named_children if self._root else ():
            end = min(node.end_byte, node.start_byte + 500)
            if match := _ALTERS.match(self._data, node.start_byte, end):
                statements[match[1].decode()].append(node)
        return dict(statements)

    @cached_property
    def _directives(self) -> list[Directive]:
        listed = []
        line = 1
        counted = 0
        end = 0
        for start in directives.starts(self._data):
            if start < end or not self._is_comment(start):
                continue
            line += self._data.count(b"\n", counted, start)
            counted = start
            text = directives.text_at(start, self._data)
            end = start + len(text)
            opening = text[:20].partition(b"\n")[0].decode(errors="ignore")
            stands_alone = self._lines[line - 1].lstrip().startswith(opening)
            governs = directives.governed_line(text, line, self._lines) if stands_alone else line
            following = re.findall(r"\w+", self._lines[governs - 1][:200]) if governs > line else []
            # Formatters add space, as in `#noqa:E1`.
            words = " ".join(re.findall(r"[\w.*-]+|\S", text.decode(errors="replace")))
            listed.append(Directive(governs, line, words, " ".join(following[:2])))
        return sorted(listed)
