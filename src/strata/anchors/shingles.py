"""Finding text again after it was edited, from a sample of its pairs of neighbouring words."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import pairwise

from strata.anchors.fingerprints import Fingerprint, tag
from strata.model.anchors import Lines

SAMPLE = 24
# Chinese and Japanese have no spaces, and wrap between any two characters.
UNSPACED = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
_WORD = re.compile(rf"[^\W{UNSPACED}]+|\w")


def _offsets(count: int) -> list[int]:
    """Which of `count` pairs are sampled: evenly spaced, with the first and the last."""
    if count <= SAMPLE:
        return list(range(count))
    return [i * (count - 1) // (SAMPLE - 1) for i in range(SAMPLE)]


def pair_tags(text: str) -> str:
    """The tags of all its pairs, with spaces between. Small enough to keep for every file."""
    pairs = set(pairwise(_WORD.findall(text)))
    return " ".join({tag(f"{first} {second}") for first, second in pairs})


class Pairs:
    """A file's words, each with its line."""

    def __init__(self, lines: list[str]) -> None:
        self._words: list[str] = []
        self._lines: list[int] = []
        self._places: dict[str, list[int]] = defaultdict(list)
        for number, line in enumerate(lines, 1):
            words = _WORD.findall(line)
            self._words += words
            self._lines += [number] * len(words)

    def _tag(self, place: int) -> str:
        return tag(f"{self._words[place]} {self._words[place + 1]}")

    def _within(self, lines: Lines) -> range:
        return range(bisect_left(self._lines, lines[0]), bisect_right(self._lines, lines[1]))

    def _places_of(self, wanted: str) -> list[int]:
        if not self._places:
            for place in range(len(self._words) - 1):
                self._places[self._tag(place)].append(place)
        return self._places.get(wanted, [])

    def sample(self, lines: Lines) -> tuple[int, tuple[str, ...]]:
        """How many words these lines have, and their sample."""
        words = self._within(lines)
        return len(words), tuple(self._tag(words[i]) for i in _offsets(len(words) - 1))

    def share(self, stamped: Fingerprint, lines: Lines) -> float:
        """How much of the sample is in these lines, from 0 to 1."""
        words = self._within(lines)
        held = 0
        for places in map(self._places_of, stamped.sample):
            if bisect_left(places, words.start) < bisect_left(places, words.stop - 1):
                held += 1
        return held / (len(stamped.sample) or 1)

    def likeness(self, stamped: Fingerprint, lines: Lines) -> float:
        """The share, marked down where these lines hold far more than was stamped."""
        growth = len(self._within(lines)) / (stamped.words or 1)
        return self.share(stamped, lines) / max(1, growth / 2)

    def estimate(self, stamped: Fingerprint, near: int) -> tuple[Lines, float] | None:
        """The lines that hold most of the sample in its order, and the share that they hold."""
        offsets = _offsets(stamped.words - 1)
        # Each hit votes for where the text would start. Edits make the votes differ a little.
        votes = sorted(
            (place - offset, offset, place)
            for offset, wanted in zip(offsets, stamped.sample, strict=False)
            for place in self._closest(self._places_of(wanted), near)
        )
        best: dict[int, int] = {}
        best_rank = (0, 0, 0)
        slack = max(8, stamped.words // 2)
        for index, (start, _, place) in enumerate(votes):
            window = votes[index : bisect_left(votes, (start + slack,))]
            hits = {offset: at for _, offset, at in reversed(window)}
            rank = (len(hits), start - window[-1][0], -abs(self._lines[place] - near))
            if not best or rank > best_rank:
                best, best_rank = hits, rank
        if not best:
            return None
        first = max(0, best[min(best)] - min(best))
        last = min(len(self._words), best[max(best)] + stamped.words - max(best)) - 1
        ends = sorted((self._lines[first], self._lines[last]))
        return (ends[0], ends[1]), len(best) / len(stamped.sample)

    def _closest(self, places: list[int], line: int) -> list[int]:
        middle = bisect_left(places, bisect_left(self._lines, line))
        return places[max(0, middle - 20) : middle + 20]
