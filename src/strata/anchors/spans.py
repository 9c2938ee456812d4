"""Finding a span of code, or a passage of a document, by its content."""

from bisect import bisect_left

from strata.anchors.fingerprints import Fingerprint, Lines, digest, digest_units, tag
from strata.anchors.readings import Stream
from strata.anchors.sources import Source

# How many units one search may hash. Only a very repetitive file comes near it.
_EFFORT = 1_000_000


def edges(source: Source, stream: Stream, leaves: range, lines: Lines) -> tuple[str, ...]:
    """Tags of the line and the leaf before, the first and last leaf, the leaf and line after."""
    ends = (leaves[0] - 1, leaves[0], leaves[-1], leaves[-1] + 1)
    above, below = _neighbours(source, lines)
    return above, *(_leaf_tag(stream, leaf) for leaf in ends), below


def _leaf_tag(stream: Stream, leaf: int) -> str:
    return tag(stream.units[stream.leaves[leaf][0]] if 0 <= leaf < len(stream.leaves) else "")


def _neighbours(source: Source, lines: Lines) -> tuple[str, str]:
    def nearest(numbers: range) -> str:
        return tag(next(filter(None, (source.lines[n].strip() for n in numbers)), ""))

    return nearest(range(lines[0] - 2, -1, -1)), nearest(range(lines[1], len(source.lines)))


def copies(stamped: Fingerprint, stream: Stream, near: int) -> list[Lines]:
    """Where the stamped units stand unchanged, nearest to line `near` first."""
    if not stamped.edges:
        return []
    _, before, opening, closing, after, _ = stamped.edges
    leaves, found, effort = stream.leaves, [], _EFFORT
    for first in sorted(stream.tagged.get(opening, ()), key=lambda n: abs(leaves[n][1][0] - near)):
        start, (top, _) = leaves[first]
        end = start + stamped.size
        if not start < end <= len(stream.units) or tag(stream.units[end - 1]) != closing:
            continue
        if digest_units(stream.units[start:end]) == stamped.content:
            last = bisect_left(leaves, (end,)) - 1
            bottom = leaves[last][1][1]
            # More on the same line is an edit, unless wrapping brought the old neighbour there.
            opens = first == 0 or leaves[first - 1][1][1] < top
            closes = last + 1 == len(leaves) or leaves[last + 1][1][0] > bottom
            if (opens or _leaf_tag(stream, first - 1) == before) and (
                closes or _leaf_tag(stream, last + 1) == after
            ):
                found.append((top, bottom))
        if (effort := effort - stamped.size - 100) < 0:
            break
    return found


def exact(stamped: Fingerprint, was: Lines, source: Source, stream: Stream) -> Lines | None:
    """Today's lines of an unchanged span. A copy that was always there does not stand in for it."""
    found = [_padded(stamped, was, source, lines) for lines in copies(stamped, stream, was[0])]

    def company(lines: Lines) -> int:
        above, below = _neighbours(source, lines)
        return (above == stamped.edges[0]) + (below == stamped.edges[-1])

    best = max(found, key=company, default=None)
    return best if best and (len(found) >= stamped.copies or company(best) == 2) else None


def _padded(stamped: Fingerprint, was: Lines, source: Source, core: Lines) -> Lines:
    """`core`, with the blank lines and comments that the author's span had around it."""
    length = was[1] - was[0]
    for first in range(core[0], max(0, core[1] - length - 1, core[0] - 100), -1):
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
    filled = [(n, tag(line.strip())) for n, line in enumerate(source.lines, 1) if line.strip()]
    filled = [(0, tag("")), *filled, (len(source.lines) + 1, tag(""))]
    tops = [index for index, (_, found) in enumerate(filled) if found == stamped.edges[0]]
    for top in sorted(tops, key=lambda index: abs(filled[index][0] - was[0]))[:1]:
        following = filled[top + 1 : top + 2 * (was[1] - was[0]) + 6]
        for count, (_, found) in enumerate(following):
            if found == stamped.edges[-1]:
                return [number for number, _ in following[:count]]
    return None
