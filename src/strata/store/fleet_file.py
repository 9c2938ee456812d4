"""Reading fleet.yaml, with the line of every value kept for the error messages."""

from typing import Any

import yaml

from strata.model import fleet_rules, limits
from strata.model.errors import StrataError, plural
from strata.model.fleet import Fleet
from strata.model.fleet_rules import Fault, Place

_MOST_VALUES = 200_000
_MOST_SHOWN = 100


def parse(source: str, name: str) -> Fleet:
    reader = _Reader()
    try:
        _check_depth(source)
        node = yaml.compose(source, yaml.SafeLoader)
        document = reader.value(node, ()) if node else None
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{name}:{mark.line + 1}" if mark else name
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise StrataError("bad_fleet", f"{where}: invalid YAML: {problem}. Fix it.") from None
    fleet, faults = fleet_rules.build(document)
    if not (faults := [*reader.faults, *faults]):
        return fleet
    rows = sorted((reader.line(fault.place), fault.code, fault.message) for fault in faults)
    listed = (f"{name}:{line}: {code}: {message}" for line, code, message in rows[:_MOST_SHOWN])
    heading = f"{name} has {plural(len(rows), 'error')} to fix:"
    raise StrataError("bad_fleet", "\n".join((heading, *listed)))


def _check_depth(source: str) -> None:
    depth = 0
    for event in yaml.parse(source, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > limits.NESTING:
            raise yaml.YAMLError(f"it is nested more than {limits.NESTING} deep")


class _Reader:
    """Turns nodes into lists, dicts and text. A scope called `no` or `007` keeps its name."""

    def __init__(self) -> None:
        self.lines: dict[Place, int] = {}
        self.faults: list[Fault] = []
        self.visited = 0

    def line(self, place: Place) -> int:
        while place and place not in self.lines:
            place = place[:-1]
        return self.lines.get(place, 1)

    def value(self, node: yaml.Node, place: Place) -> Any:
        self.visited += 1
        if self.visited > _MOST_VALUES or len(place) > limits.NESTING:
            raise yaml.YAMLError("its aliases expand too far")
        self.lines.setdefault(place, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, (*place, n)) for n, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, place)
        return None if node.tag.endswith(":null") else node.value

    def mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key = key_node.value if isinstance(key_node, yaml.ScalarNode) else "?"
            self.lines[(*place, key)] = key_node.start_mark.line + 1
            value = self.value(value_node, (*place, key))
            shared = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(defaults, dict) for defaults in shared):
                for defaults in shared:
                    merged = defaults | merged
                continue
            if key in own:
                self.faults.append(Fault((*place, key), "duplicate_key", f"`{key}` is set twice."))
            own[key] = value
        return merged | own
