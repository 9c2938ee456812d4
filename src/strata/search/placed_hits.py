"""Keeping each hit of a search in the place that it was first given.

A ranking moves as records are filed and embedded, and a page cut from a later one would repeat
some hits and lose others. So a cursor names the hits that have been placed. A process that lives
long remembers them, and any other checks that its own ranking begins with the same ones.
"""

import re
import threading
from collections import OrderedDict
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from strata.model.errors import UsageError
from strata.model.events import digest

_MOST_KEPT = 256


class Ranked(Struct, frozen=True, kw_only=True):
    scores: dict[str, float]  # by record id, in their order
    total: int | None  # None if the ranking was not followed to its end
    mode: str
    close: bool
    notices: list[str] = []  # about the ranking, and so about each of its pages
    hops: dict[str, tuple[str, str, str]] = {}  # the edge of the code graph that brought each in

    def first(self, count: int) -> "Ranked":
        return replace(self, scores=dict(list(self.scores.items())[:count]))

    def followed_by(self, later: "Ranked") -> "Ranked":
        """These hits, and then those of a later ranking that are not among them."""
        rest = {key: score for key, score in later.scores.items() if key not in self.scores}
        scores = self.scores | rest
        return replace(
            self,
            scores=scores,
            total=None if later.total is None else len(scores),
            hops=later.hops | self.hops,
        )


class Cursor(Struct, frozen=True):
    start: int  # how many hits come before the page
    placed: int  # how many have been given a place
    digest: str  # of those, in their order

    @classmethod
    def of(cls, start: int, placed: Iterable[str]) -> "Cursor":
        ids = list(placed)
        return cls(start, len(ids), digest(ids)[:16])

    @classmethod
    def parse(cls, given: str) -> "Cursor":
        if not (match := re.fullmatch(r"([0-9]{1,6})_([0-9]{1,6})_([0-9a-f]{16})", given)):
            raise UsageError("That is not a cursor. Pass an earlier page's `next` as it is.")
        return cls(min(int(match[1]), int(match[2])), int(match[2]), match[3])

    def at(self, start: int) -> str:
        """The cursor for the page that starts at this place among the same hits."""
        return f"{start}_{self.placed}_{self.digest}"


class KeptPlaces:
    """The hits that were placed lately, by who asked what. Threads may share it."""

    def __init__(self) -> None:
        self._kept = OrderedDict[tuple[str, str], Ranked]()
        self._lock = threading.Lock()

    def get(self, asked: str, cursor: Cursor) -> Ranked | None:
        with self._lock:
            return self._kept.get((asked, cursor.digest))

    def keep(self, asked: str, cursor: Cursor, placed: Ranked) -> None:
        with self._lock:
            self._kept[asked, cursor.digest] = placed
            self._kept.move_to_end((asked, cursor.digest))
            if len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)
