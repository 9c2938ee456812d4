"""Finding the block of rules that `sync-instructions` writes, which ingest and guards skip."""

import re
from collections.abc import Sequence

BEGIN = "<!-- strata:begin -->"
END = "<!-- strata:end -->"
_HOLDERS = (".md", ".markdown", ".mdx", ".mdc", ".cursorrules")
_FENCE = r" {0,3}(`{3,}(?=[^`]*$)|~{3,})(.*)"


def can_hold(file: str) -> bool:
    """Whether markers count in this file. In code they do not, so none can hide between them."""
    return file.lower().endswith(_HOLDERS)


def markers(lines: Sequence[str]) -> list[tuple[int, str]]:
    """Each marker that has a line to itself, with its index. One in fenced code is an example."""
    placed = []
    fence = ""
    for index, line in enumerate(lines):
        line = line.lstrip("\ufeff").rstrip()
        if marks := re.match(_FENCE, line):
            if not fence:
                fence = marks[1]
            elif marks[1].startswith(fence) and not marks[2]:
                fence = ""
        elif not fence and line.lstrip() in (BEGIN, END):
            placed.append((index, line.lstrip()))
    return placed


def span(lines: Sequence[str]) -> range | None:
    """The indexes of the block's lines, markers included, if there is exactly one sound block."""
    placed = markers(lines)
    if [marker for _, marker in placed] != [BEGIN, END]:
        return None
    return range(placed[0][0], placed[1][0] + 1)


def blanked(text: str) -> tuple[str, range | None]:
    """The text with the block's lines emptied, so that the others keep their numbers."""
    lines = text.split("\n") if BEGIN in text else []
    if not (block := span(lines)):
        return text, None
    return "\n".join("" if n in block else line for n, line in enumerate(lines)), block
