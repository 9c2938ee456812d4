"""Finding a run of units in a stream, given only its digest, its size and the tags of its ends.

The nearest run with that digest is found by hashing. It gives the units themselves, and an index
of blocks then gives their other places. So the cost of a run that stands does not grow with the
file, even in a table, where every row opens and closes alike.
"""

import heapq
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby, islice

from strata.anchors.fingerprints import digest_units, tag
from strata.model.anchors import Lines

# How many units one search may hash. Stored counts of copies depend on it.
EFFORT = 2_000_000
_WIDEST_BLOCK = 32
# How far into a run its rarest block is looked for.
_PROBED_UNITS = 2048


class Runs:
    def __init__(self, units: list[str], lines: list[Lines | None]) -> None:
        self._units = units
        self._lines = lines
        self._hashed: dict[tuple[int, str], int] = {}  # a start, by the run's size and digest
        self._possible: dict[tuple[int, str], set[int]] = {}  # where else it may start
        self._blocks: dict[int, dict[int, list[int]]] = {}  # by width, then by hash

    @cached_property
    def _tags(self) -> list[str]:
        """The tag of each unit that is a leaf. Any other has an empty one."""
        known = {unit: tag(unit) for unit in set(self._units)}
        return [
            known[unit] if at else "" for unit, at in zip(self._units, self._lines, strict=True)
        ]

    @cached_property
    def _tagged(self) -> dict[str, Sequence[int]]:
        places: dict[str, array[int]] = defaultdict(partial(array, "I"))
        for place, each in enumerate(self._tags):
            places[each].append(place)
        return dict(places)

    def starts(self, content: str, size: int, opening: str, closing: str, near: int) -> list[int]:
        """Where the runs with this digest start, in order.

        In a very repetitive file, only those that are nearest to the line `near` count.
        """
        reach = EFFORT // max(size, 1) + 1
        rarer = min(len(self._tagged.get(end, ())) for end in (opening, closing))
        reaches_all = rarer <= reach

        def candidates() -> Iterator[int]:
            return islice(self._nearest_first(size, opening, closing, near), reach)

        key = (size, content)
        if key not in self._hashed:
            for start in candidates():
                hashed = (size, digest_units(self._units[start : start + size]))
                if reaches_all or hashed == key:
                    self._hashed[hashed] = start
                if hashed == key:
                    break
            else:
                return []
        first = self._hashed[key]
        run = self._units[first : first + size]
        if key not in self._possible:
            self._possible[key] = self._starts_by_blocks(run)
        possible = self._possible[key]
        if reaches_all:
            fitting = (start for start in possible if self._has_ends(start, size, opening, closing))
        else:
            fitting = (start for start in candidates() if start in possible)
        in_reach = islice(fitting, len(possible))
        return sorted(start for start in in_reach if self._units[start : start + size] == run)

    def _has_ends(self, start: int, size: int, opening: str, closing: str) -> bool:
        tags = self._tags
        fits = 0 <= start < start + size <= len(tags)
        return fits and tags[start] == opening and tags[start + size - 1] == closing

    def _line(self, place: int) -> int:
        return (self._lines[place] or (0, 0))[0]

    def _nearest_first(self, size: int, opening: str, closing: str, near: int) -> Iterator[int]:
        """The starts of runs with these ends, by their distance from the line, then in order."""
        places = self._tagged.get(opening, ())
        offset = 0
        if len(self._tagged.get(closing, ())) < len(places):  # every passage may open with `#`
            places = self._tagged.get(closing, ())
            offset = size - 1

        def fitting(indexes: range) -> Iterator[int]:
            starts = (places[index] - offset for index in indexes)
            return (start for start in starts if self._has_ends(start, size, opening, closing))

        middle = bisect_left(places, near, key=lambda place: self._line_from(place - offset))
        by_line = groupby(fitting(range(middle - 1, -1, -1)), self._line)
        above = (start for _, starts in by_line for start in sorted(starts))
        below = fitting(range(middle, len(places)))
        return heapq.merge(above, below, key=lambda start: abs(self._line(start) - near))

    def _line_from(self, place: int) -> int:
        """The line of the leaf at this place, or else of the last one before it."""
        return next(filter(None, map(self._line, range(place, -1, -1))), 0)

    def _starts_by_blocks(self, run: list[str]) -> set[int]:
        """Every start of these units, among a few places that only share a block with them."""
        # With blocks of at most half its size, a run covers a whole one wherever it stands.
        width = min(_WIDEST_BLOCK, 1 << max(0, len(run).bit_length() - 2))
        blocks = self._blocks_of(width)
        probed = min(len(run), _PROBED_UNITS)
        last = len(self._units) - len(run)

        def places_of(offset: int) -> list[int]:
            return blocks.get(hash(tuple(run[offset : offset + width])), [])

        starts: set[int] = set()
        for shift in range(width):
            offsets = range(shift, probed - width + 1, width)
            rarest = min(offsets, key=lambda offset: len(places_of(offset)))
            starts.update(at - rarest for at in places_of(rarest) if 0 <= at - rarest <= last)
        return starts

    def _blocks_of(self, width: int) -> dict[int, list[int]]:
        """The stream cut into blocks of this width: where each starts, by its hash."""
        if width not in self._blocks:
            blocks = self._blocks[width] = defaultdict(list)
            for place in range(0, len(self._units), width):
                blocks[hash(tuple(self._units[place : place + width]))].append(place)
        return self._blocks[width]
