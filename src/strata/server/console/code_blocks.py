"""Cutting a file's lines into blocks, so that each note stands beside lines that it bears on."""

from collections import defaultdict
from itertools import groupby

from msgspec import Struct

from strata.model.anchors import Lines
from strata.sources.excerpts import Excerpt
from strata.views.record import View

# A longer stretch is folded, but for its start and the lines around each note.
_UNFOLDED = 300
_START = 15
_BEFORE_A_NOTE = 3
_AFTER_A_NOTE = 20
_SHORTEST_FOLD = 8
_ROWS_A_NOTE = 7


class Note(Struct, kw_only=True):
    """A record or an excerpt, and the lines that it bears on, if it is known which."""

    record: View | None = None
    excerpt: Excerpt | None = None
    lines: list[int] = []

    @property
    def id(self) -> str:
        item = self.record or self.excerpt
        assert item
        return item.id

    @property
    def longest_run(self) -> Lines:
        """The lines that it stands beside."""
        runs: list[Lines] = []
        for line in self.lines:
            if runs and runs[-1][1] == line - 1:
                runs[-1] = (runs[-1][0], line)
            else:
                runs.append((line, line))
        return max(runs, key=lambda run: run[1] - run[0])


class Row(Struct):
    number: int
    text: str
    notes: list[Note]  # all that bear on it


class Block(Struct):
    """Some lines, and the notes beside them. One with no rows stands for lines that are folded."""

    lines: Lines
    rows: list[Row] = []
    notes: list[Note] = []
    opens: Lines | None = None  # the lines that a fold leads to

    @property
    def has_room(self) -> bool:
        """Whether its notes fit beside its rows. Ending it sooner would leave a gap in the code."""
        return len(self.rows) >= _ROWS_A_NOTE * len(self.notes)


def blocks(lines: list[str], span: Lines, notes: list[Note]) -> list[Block]:
    """Cover the whole file. What is outside `span` is folded."""
    beside = defaultdict(list)
    bearing = defaultdict(list)
    for note in notes:
        beside[note.longest_run[0]].append(note)
        for number in note.lines:
            bearing[number].append(note)
    shown = _unfolded(span, list(beside))
    cut: list[Block] = []
    for is_shown, group in groupby(range(1, len(lines) + 1), shown.__contains__):
        numbers = list(group)
        if not is_shown:
            cut.append(_fold(numbers[0], numbers[-1], span))
            continue
        for number in numbers:
            if number == numbers[0] or (number in beside and cut[-1].has_room):
                cut.append(Block((number, number)))
            cut[-1].notes += beside.get(number, [])
            cut[-1].rows.append(Row(number, lines[number - 1], bearing.get(number, [])))
            cut[-1].lines = (cut[-1].lines[0], number)
    return cut


def _unfolded(span: Lines, places: list[int]) -> set[int]:
    first, last = span
    if last - first < _UNFOLDED:
        return set(range(first, last + 1))
    windows = [(place - _BEFORE_A_NOTE, place + _AFTER_A_NOTE) for place in sorted(places)]
    shown: set[int] = set()
    reached = first + (_START if places else _UNFOLDED)
    shown.update(range(first, reached))
    for start, end in windows:
        shown.update(range(reached if start - reached < _SHORTEST_FOLD else start, end))
        reached = max(reached, end)
    return {number for number in shown if number <= last}


def _fold(first: int, last: int, span: Lines) -> Block:
    """It leads to as many of its lines as are shown at once, those nearest to the reader's."""
    if last < span[0]:
        return Block((first, last), opens=(max(first, last - _UNFOLDED + 1), last))
    return Block((first, last), opens=(first, min(last, first + _UNFOLDED - 1)))
