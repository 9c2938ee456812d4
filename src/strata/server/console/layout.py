"""Laying out the fleet's map and a record's graph. Templates draw them as SVG."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from strata.model.fleet import Stratum
from strata.ops.scopes import ScopeRow

# The fleet's map.
_SCOPE_WIDTH, _SCOPE_HEIGHT = 196, 84
_LANE = 150
_GAP = 44
_MARGIN = 20
_FEWEST_ABREAST = 4
# A record's graph.
_NODE_WIDTH, _NODE_HEIGHT = 196, 78
_COLUMN_GAP = 104
_ROW_GAP = 22
_DETOUR_GAP = 18

Route = tuple[str, tuple[float, float]]  # a line's SVG path, and the place of its label


class Box(Struct, frozen=True):
    item: Any
    x: float
    y: float
    width: int
    height: int

    @property
    def middle(self) -> float:
        return self.x + self.width / 2


class EdgeLine(Struct, frozen=True):
    sort: str
    path: str
    ends: tuple[str, str]
    label_at: tuple[float, float] = (0, 0)


class Drawing(Struct):
    width: float
    height: float
    boxes: list[Box]
    lines: list[EdgeLine]
    lanes: list[Box] = []


def fleet_map(strata: list[Stratum], scopes: list[ScopeRow]) -> Drawing:
    """Lay out the scopes, each parent over its children. Lines run the way memory flows."""
    known = {scope.id for scope in scopes}
    children: dict[str | None, list[ScopeRow]] = defaultdict(list)
    for scope in scopes:
        children[scope.parent if scope.parent in known else None].append(scope)
    lanes = {stratum.id: n * _LANE for n, stratum in enumerate(strata)}
    boxes: dict[str, Box] = {}
    edge = _MARGIN

    def place(scope: ScopeRow) -> float:
        nonlocal edge
        if below := [place(child) for child in children[scope.id]]:
            x = (below[0] + below[-1]) / 2
        else:
            x = edge
            edge += _SCOPE_WIDTH + _GAP
        boxes[scope.id] = Box(scope, x, lanes[scope.stratum_id] + 36, _SCOPE_WIDTH, _SCOPE_HEIGHT)
        return x

    leaves = sum(not children[scope.id] for scope in scopes)
    # A small fleet stands in the middle of its lanes, clear of their names.
    padding = max(0, _FEWEST_ABREAST - leaves) * (_SCOPE_WIDTH + _GAP) // 2
    edge += padding
    for top in children[None]:
        place(top)
    lines = []
    for scope in scopes:
        here = boxes[scope.id]
        if scope.parent in boxes:
            lines.append(
                EdgeLine("chain", _down(boxes[scope.parent], here), (scope.parent, scope.id))
            )
        for name in scope.references:
            lines.append(
                EdgeLine("reference", _across(boxes[name], here, boxes.values()), (name, scope.id))
            )
    width = edge - _GAP + _MARGIN + padding
    bands = [Box(stratum, 0, lanes[stratum.id], width, _LANE) for stratum in strata]
    return Drawing(width, len(strata) * _LANE + 12, [boxes[s.id] for s in scopes], lines, bands)


def _down(upper: Box, lower: Box) -> str:
    return _upright(upper.middle, upper.y + upper.height, lower.middle, lower.y - 3)


def _upright(x1: float, y1: float, x2: float, y2: float) -> str:
    return f"M{x1} {y1}C{x1} {(y1 + y2) / 2} {x2} {(y1 + y2) / 2 - (y2 - y1) / 4} {x2} {y2}"


def _across(source: Box, reader: Box, boxes: Iterable[Box]) -> str:
    """Give the SVG path of a reference, off the middle that the chain's lines use.

    Longer arcs hang lower and land further in.
    """
    apart = abs(reader.x - source.x) / (source.width + _GAP)
    side = (1 if reader.x >= source.x else -1) * max(24, 84 - 22 * apart)
    x1, x2 = source.middle + side, reader.middle - side
    if source.y < reader.y:
        return _upright(x1, source.y + source.height, x2, reader.y - 3)
    if source.y > reader.y:
        return _upright(x1, source.y, x2, reader.y + reader.height + 3)
    left, right = sorted((source.x, reader.x))
    if not any(box.y == source.y and left < box.x < right for box in boxes):
        gap = (left + source.width, right - 3) if side > 0 else (right, left + source.width + 3)
        # Each way has its own height, for two scopes that refer to each other.
        return f"M{gap[0]} {source.y + source.height / 2 + (-7 if side > 0 else 7)}H{gap[1]}"
    y = source.y + source.height
    low = y + min(54, 22 + 12 * apart)
    return f"M{x1} {y}C{x1} {low} {x2} {low} {x2} {y + 3}"


def columns(items: list[list[tuple[str, Any]]], edges: list[tuple[str, str, str]]) -> Drawing:
    """Columns of keyed items, and the edges among them as (sort, from, to)."""
    step = _NODE_HEIGHT + _ROW_GAP
    height = max(map(len, items)) * step - _ROW_GAP + 8
    boxes = {}
    for column, rows in enumerate(items):
        x = _MARGIN + column * (_NODE_WIDTH + _COLUMN_GAP)
        top = (height - len(rows) * step + _ROW_GAP) / 2
        for row, (key, item) in enumerate(rows):
            boxes[key] = Box(item, x, top + row * step, _NODE_WIDTH, _NODE_HEIGHT)
    lines = []
    detours = 0
    for sort, start, end in edges:
        one = boxes[start]
        other = boxes[end]
        if other.x - one.x == _NODE_WIDTH + _COLUMN_GAP:
            path, label_at = _rightward(one, other)
        elif other.x == one.x and abs(other.y - one.y) == step:
            path, label_at = _between_rows(one, other)
        else:
            height += _DETOUR_GAP
            path, label_at = _detour(one, other, height - _DETOUR_GAP / 2, detours)
            detours += 1
        lines.append(EdgeLine(sort, path, (start, end), label_at))
    width = len(items) * (_NODE_WIDTH + _COLUMN_GAP) - _COLUMN_GAP + 2 * _MARGIN
    return Drawing(width, height, list(boxes.values()), lines)


def _rightward(one: Box, other: Box) -> Route:
    x1, y1 = one.x + one.width, one.y + one.height / 2
    x2, y2 = other.x - 3, other.y + other.height / 2
    bend = (x1 + x2) / 2
    # The label is off the middle, where two lines that cross would put theirs on one another.
    label_at = (bend - 6, y1 + 0.4 * (y2 - y1))
    return f"M{x1} {y1}C{bend} {y1} {bend - 8} {y2} {x2} {y2}", label_at


def _between_rows(one: Box, other: Box) -> Route:
    """A short line to the box just above or below. Each way has its own side."""
    if one.y < other.y:
        x, y1, y2 = one.x + 16, one.y + one.height, other.y - 3
    else:
        x, y1, y2 = one.middle + 16, one.y, other.y + other.height + 3
    return f"M{x} {y1}V{y2}", (x + 40, (y1 + y2) / 2)


def _detour(one: Box, other: Box, low: float, number: int) -> Route:
    """Go down one gap, under all the boxes, and up another, so as to pass behind none."""
    x1, y1 = one.x + one.width, one.y + one.height - 14
    x2, y2 = other.x - 3, other.y + other.height - 14
    aside = 6 + 4 * (number % 3)  # so that detours through one gap can be told apart
    return f"M{x1} {y1}h{aside}V{low}H{x2 - aside - 2}V{y2}H{x2}", ((x1 + x2) / 2, low)
