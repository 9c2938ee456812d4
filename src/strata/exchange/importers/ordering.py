"""An order to file items in. A link names its target by hash, so the target has to come first."""

from collections.abc import Callable
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from strata.exchange.importers.items import Item
from strata.model.links import BASIS, Link

_RELATED = "related_to"


def in_order(items: list[Item], tell: Callable[[str], None]) -> list[Item]:
    """A link that closes a circle becomes `related_to`, which may be held by either end."""
    by_id = {item.id: item for item in items}
    try:
        return _sorted(by_id, lambda _: True)
    except CycleError:
        pass
    while True:
        try:
            order = _sorted(by_id, lambda link: link.rel != _RELATED)
            break
        except CycleError as error:
            circle = (
                (by_id[later], link)
                for earlier, later in pairwise(error.args[1])
                for link in by_id[later].links
                if link.target == earlier and link.rel != _RELATED
            )
            item, link = min(circle, key=lambda pair: (pair[1].rel in BASIS, pair[0].id))
            item.links = [Link(_RELATED, x.target) if x == link else x for x in item.links]
            tell(f"{item.id}: {link.rel} {link.target} closes a circle. It became {_RELATED}.")
    position = {item.id: number for number, item in enumerate(order)}
    for number, item in enumerate(order):
        ahead = [link for link in item.links if position.get(link.target, -1) > number]
        item.links = [link for link in item.links if link not in ahead]
        for link in ahead:
            by_id[link.target].links.append(Link(_RELATED, item.id))
    return order


def _sorted(items: dict[str, Item], counts: Callable[[Link], bool]) -> list[Item]:
    needs = {
        key: [link.target for link in item.links if link.target in items and counts(link)]
        for key, item in items.items()
    }
    return [items[key] for key in TopologicalSorter(needs).static_order()]
