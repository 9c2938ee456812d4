"""Lining up two versions of a file, to tell which of today's lines an edited span has become."""

import difflib
from collections.abc import Sequence
from functools import lru_cache

from strata.anchors.sources import Source
from strata.model.anchors import Lines

_EFFORT = 5_000_000  # pairs of equal units that one comparison may look at
# A change across a span's edge is all taken for the span's, if that adds no more lines than this.
_MOST_GROWTH = 10
_ALIKE = 0.8
_COMPARED_CHARS = 200
_COMPARED_LINES = 30

Step = tuple[int, int, int, int]  # old lines and the new ones in their place, as slices' bounds


class Matcher(difflib.SequenceMatcher[object]):
    """A sequence matcher that gives up, since many edits to repetitive code take cubic time."""

    def __init__(self, before: Sequence[object], after: Sequence[object], autojunk: bool) -> None:
        super().__init__(None, before, after, autojunk)
        places = self.b2j  # type: ignore[attr-defined]
        self._costs = [len(places.get(each, ())) + 1 for each in before]
        self.effort = _EFFORT

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> difflib.Match:
        self.effort -= sum(self._costs[alo:ahi])
        if self.effort < 0:
            return difflib.Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)


@lru_cache(maxsize=4)  # a file's spans are looked for one after another
def _steps(old: Source, new: Source) -> list[Step]:
    before = [line.strip() for line in old.lines]
    after = [line.strip() for line in new.lines]
    return [step[1:] for step in Matcher(before, after, autojunk=False).get_opcodes()]


def followed(old: Source, span: Lines, new: Source) -> Lines | None:
    """The new lines that stand for the span. None if it was deleted, or lost in a larger change.

    Where a changed line may or may not be the span's, it is taken to be.
    """
    start, end = span[0] - 1, span[1]
    kept: list[range] = []
    for old_start, old_end, new_start, new_end in _steps(old, new):
        if old_end <= start or old_start >= end:
            continue
        above = max(0, start - old_start)
        below = max(0, old_end - end)
        inside = old_end - old_start - above - below
        lines = range(new_start, new_end)
        is_lost = above and below and above + below > _MOST_GROWTH
        if len(lines) == old_end - old_start and not is_lost:
            lines = lines[above : above + inside]
        elif (above or below) and len(lines) > inside + _MOST_GROWTH:
            if above and below:
                return None
            lines = lines[-inside - _MOST_GROWTH :] if above else lines[: inside + _MOST_GROWTH]
        if lines:
            kept.append(lines)
    if not kept:
        return None
    first = _edge(old.lines[start], new, kept[0])
    last = _edge(old.lines[end - 1], new, kept[-1][::-1])
    return (first + 1, last + 1) if first <= last else (kept[0].start + 1, kept[-1].stop)


def _edge(old_line: str, new: Source, inward: range) -> int:
    """Which of these lines a span starts or ends on, given the line on which it did.

    It is the outermost, unless a blank line parts that from the likeness of the old line.
    """
    edge = inward[0]
    wanted = old_line.strip()[:_COMPARED_CHARS]
    for index in inward[:_COMPARED_LINES]:
        line = new.lines[index].strip()[:_COMPARED_CHARS]
        if difflib.SequenceMatcher(None, wanted, line, autojunk=False).ratio() >= _ALIKE:
            return edge
        if not line:
            edge = index + inward.step
    return inward[0]
