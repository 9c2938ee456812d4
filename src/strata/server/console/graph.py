"""The graph on a record's page: its causes and effects, two links each way."""

from collections import defaultdict

from msgspec import Struct

from strata.model.links import RELATIONS
from strata.model.records import Record
from strata.search.by_link import ADMITTED
from strata.server.console import layout
from strata.store.index.listings import LIVE_FIRST
from strata.store.index.query import Records
from strata.store.index.where import Where, among, labelled

_DEPTH = 2
_TO_A_COLUMN = 5
# The relations whose target is the cause, and those whose source is.
_FROM_TARGET = [name for name, relation in RELATIONS.items() if relation.cause == "target"]
_FROM_SOURCE = [name for name, relation in RELATIONS.items() if relation.cause == "source"]


class Graph(Struct):
    drawing: layout.Drawing | None
    hidden: int  # those that a column had no room for
    related: list[Record]


def _linked(records: list[Record], outward: list[str], inward: list[str]) -> Where:
    targets = [link.target for r in records for link in r.links if link.rel in outward]
    return (among("id", targets) | labelled(inward, (r.id for r in records))) & ADMITTED


def around(records: Records, root: Record) -> Graph:
    columns = [[root]]
    hidden = 0
    seen = {root.id}
    for is_cause, rels in (
        (True, (_FROM_TARGET, _FROM_SOURCE)),
        (False, (_FROM_SOURCE, _FROM_TARGET)),
    ):
        column = [root]
        for _ in range(_DEPTH):
            where = _linked(column, *rels) & ~among("id", seen)
            column = records.records(where, LIVE_FIRST, _TO_A_COLUMN)
            if not column:
                break
            hidden += records.count(where) - len(column)
            seen.update(record.id for record in column)
            columns.insert(0 if is_cause else len(columns), column)
    loose = ["related_to"]
    related = records.records(_linked([root], loose, loose), limit=2 * _TO_A_COLUMN)
    if len(columns) == 1:
        return Graph(None, 0, related)
    nodes = [[(r.id, r) for r in c] for c in columns]
    return Graph(layout.columns(nodes, _edges(columns)), hidden, related)


def _edges(columns: list[list[Record]]) -> list[tuple[str, str, str]]:
    """List the links among these records, from cause to effect. Each pair has one line."""
    drawn = {record.id: record for column in columns for record in column}
    relations: dict[tuple[str, str], list[str]] = defaultdict(list)
    for record in drawn.values():
        for link in record.links:
            if link.target in drawn and link.rel in _FROM_TARGET:
                relations[link.target, record.id].append(link.rel)
            elif link.target in drawn and link.rel in _FROM_SOURCE:
                relations[record.id, link.target].append(link.rel)
    return [(" ".join(names), cause, effect) for (cause, effect), names in relations.items()]
