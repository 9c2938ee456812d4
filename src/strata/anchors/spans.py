"""Finding a span of code, or a passage of a document, by its content."""

from bisect import bisect_left
from itertools import pairwise

from strata.anchors.fingerprints import Fingerprint, digest, tag
from strata.anchors.parse.parsed import Copy, UnitStream
from strata.anchors.sources import Source
from strata.model.anchors import Lines

# How many lines one search by raw text may hash.
_EFFORT = 1_000_000
# How much further than a span's own length its old neighbour is looked for.
_NEIGHBOUR_LINES = 4


def edges(source: Source, stream: UnitStream, leaves: range, lines: Lines) -> tuple[str, ...]:
    """Tags of the line and the leaf before, the first and last leaf, the leaf and line after."""
    ends = (leaves[0] - 1, leaves[0], leaves[-1], leaves[-1] + 1)
    above, below = neighbours(source, lines)
    return above, *(_leaf_tag(stream, leaf) for leaf in ends), below


def _leaf_tag(stream: UnitStream, leaf: int) -> str:
    return tag(stream.units[stream.leaves[leaf]] if 0 <= leaf < len(stream.leaves) else "")


def neighbours(source: Source, lines: Lines) -> tuple[str, str]:
    """The tags of the nearest lines above and below that are not blank."""

    def nearest(numbers: range) -> str:
        return tag(next(filter(None, (source.lines[n].strip() for n in numbers)), ""))

    return nearest(range(lines[0] - 2, -1, -1)), nearest(range(lines[1], len(source.lines)))


def _core(stamped: Fingerprint, stream: UnitStream, start: int) -> Lines | None:
    """The lines of a run of the stamped units, if it stands unchanged."""
    first = bisect_left(stream.leaves, start)
    last = bisect_left(stream.leaves, start + stamped.size) - 1
    top = stream.lines_of(first)[0]
    bottom = stream.lines_of(last)[1]
    # More on the same line is an edit, unless wrapping brought the old neighbour there.
    shares_top = first > 0 and stream.lines_of(first - 1)[1] >= top
    if shares_top and _leaf_tag(stream, first - 1) != stamped.edges[1]:
        return None
    shares_bottom = last + 1 < len(stream.leaves) and stream.lines_of(last + 1)[0] <= bottom
    if shares_bottom and _leaf_tag(stream, last + 1) != stamped.edges[-2]:
        return None
    return top, bottom


def _copy(
    stamped: Fingerprint, was: Lines, source: Source, stream: UnitStream, start: int
) -> Copy | None:
    if not (core := _core(stamped, stream, start)):
        return None
    lines = _padded(stamped, was, source, core)
    above, below = neighbours(source, lines)
    shared = (above == stamped.edges[0]) + (below == stamped.edges[-1])
    return Copy(shared, core[0], lines)


def ranked(
    stamped: Fingerprint, was: Lines, source: Source, stream: UnitStream
) -> list[tuple[int, Lines]]:
    """Each copy of the span, best first, with how many of its two old neighbours it has."""
    if not stamped.edges:
        return []
    opening, closing = stamped.edges[2:4]
    starts = stream.runs.starts(stamped.content, stamped.size, opening, closing, was[0])
    shape = (stamped.edges, stamped.size, stamped.text, was[1] - was[0])
    known = stream.copies.setdefault(shape, {})
    for start in starts:
        if start not in known:
            known[start] = _copy(stamped, was, source, stream, start)
    copies = [copy for start in starts if (copy := known[start])]
    copies.sort(key=lambda copy: (-copy.shared, abs(copy.top - was[0])))
    return [(copy.shared, copy.lines) for copy in copies]


def exact(stamped: Fingerprint, was: Lines, source: Source, stream: UnitStream) -> Lines | None:
    """Today's lines of an unchanged span. A copy that was always there does not stand in for it."""
    copies = ranked(stamped, was, source, stream)
    framed = sum(shared == 2 for shared, _ in copies)
    kept = len(copies) >= stamped.copies or framed >= max(1, stamped.framed)
    return copies[0][1] if copies and kept else None


def _padded(stamped: Fingerprint, was: Lines, source: Source, core: Lines) -> Lines:
    """The author's own lines, which may take in comments around `core` or cut a long string."""
    length = was[1] - was[0]
    overlapping = range(max(1, core[0] - length), core[1] + 1)
    for first in sorted(overlapping, key=lambda n: abs(n - core[0]))[: _EFFORT // (length + 10)]:
        if digest(source.excerpt((first, first + length))) == stamped.text:
            return first, min(first + length, len(source.lines))
    return core


def verbatim(stamped: Fingerprint, was: Lines, source: Source) -> Lines | None:
    """The span by its raw text, for when its units came from another grammar."""
    length = was[1] - was[0]
    starts = sorted(range(1, len(source.lines) - length + 1), key=lambda n: abs(n - was[0]))
    places = ((first, first + length) for first in starts[: _EFFORT // (length + 10) + 1])
    return next((at for at in places if digest(source.excerpt(at)) == stamped.text), None)


def gap(stamped: Fingerprint, was: Lines, source: Source) -> list[int] | None:
    """The filled lines between the span's old neighbours. None if they no longer frame it."""
    if not stamped.edges:
        return None
    filled = [(0, tag("")), *source.filled, (len(source.lines) + 1, tag(""))]
    tops = [index for index, (_, line_tag) in enumerate(filled) if line_tag == stamped.edges[0]]
    if not tops:
        return None
    top = min(tops, key=lambda index: abs(filled[index][0] - was[0]))
    following = filled[top + 1 : top + 2 * (was[1] - was[0]) + 6]
    for count, (_, line_tag) in enumerate(following):
        if line_tag == stamped.edges[-1]:
            return [number for number, _ in following[:count]]
    return None


def widened(stamped: Fingerprint, was: Lines, source: Source, rough: Lines) -> Lines:
    """The lines of an edited span, from a rough place and without the text that was stamped.

    An end that has its old neighbour close by reaches to that. Any other end is moved out by as
    much as the place is shorter than the span was.
    """
    length = was[1] - was[0] + 1
    reach = length + _NEIGHBOUR_LINES
    first, last = rough
    above = [(n, line_tag) for n, line_tag in source.filled if first - reach <= n <= first][::-1]
    below = [(n, line_tag) for n, line_tag in source.filled if last <= n <= last + reach]
    top = _line_before(above, stamped.edges[0])
    bottom = _line_before(below, stamped.edges[-1])
    first = top or first
    last = bottom or last
    missing = max(0, length - (last - first + 1))
    if top is None:
        first = max(1, first - missing)
    if bottom is None:
        last = min(len(source.lines), last + missing)
    return first, last


def _line_before(outward: list[tuple[int, str]], neighbour: str) -> int | None:
    """The last of these lines that comes before the neighbour. The first is the span's own."""
    for (number, _), (_, following) in pairwise(outward):
        if following == neighbour:
            return number
    return None
