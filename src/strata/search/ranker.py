"""The one ranker: it orders records and excerpts, and says which are worth saying unasked.

Relevance is a weighted sum of named features, less what the best of so many texts reaches by
chance. So it is on one scale for every source, and is above zero for few prompts that are about
something else. `bench/fit.py` fits those numbers, and a second set for records whose meaning has
been compared. Worth and merits are added for the order, and are set here.
"""

import math
from collections.abc import Iterable
from typing import Generic, TypeVar

from msgspec import Struct

from strata.search.task import COMMON_WORDS_ONLY, FEWEST_TEXTS, MEANING, Features
from strata.search.weights import CHANCE, CHANCE_WITH_MEANING, WEIGHTS, WEIGHTS_WITH_MEANING

T = TypeVar("T", covariant=True)

# What a thing's nature adds to its relevance.
BINDING = 3.0
CONSTRAINT = 2.0
PROVEN = 1.8
RECORD = 1.4
NOTE = 1.1
INGESTED = 1.0  # a passage is only what its document says
WARNING = 0.7
FOR_CONTRIBUTORS = 0.5
PLAIN = 0.0
UNDECIDED = -0.5  # a conversation in which the user only asked
SPRAWLING = -0.7  # a commit of many files says little of any one
UNEXPLAINED = -1.0  # a commit with a subject and no more
FOR_USERS = -1.0

# A merit, from 0 to 1, tells a match from the other matches. Among the matches for anything one
# is best, so merits order records and never make one relevant.
KEYWORD_SCORE = "keyword_score"
FUSED_SCORE = "fused_score"  # by words and meaning
LINKED_MATCHES = "linked_matches"
NAMED_PATH = "named_path"
NAMED_TITLE = "named_title"
SOUND_FOOTING = "sound_footing"
MERITS = {
    KEYWORD_SCORE: 1.0,
    FUSED_SCORE: 8.0,
    LINKED_MATCHES: 4.0,
    NAMED_PATH: 2.0,
    NAMED_TITLE: 2.0,
    SOUND_FOOTING: 0.8,
}

# The relevance that it takes to be said. Someone who asked will judge for themselves.
AT_A_PROMPT = 0.0
ON_A_FAILURE = 0.5
ON_READING = -0.4
AFTER_AN_EDIT = -1.2
IN_A_BRIEF = -0.5
IN_A_SEARCH = -3.0
_BENEFIT_OF_DOUBT = 0.6
_BENEFIT_WITH_MEANING = 1.2
_FAR_BEHIND = 3.0
# Too few conversations are public to fit this. They ramble, so reach more by chance than records.
_CHANCE = CHANCE | {"session": (CHANCE["record"][0] + 0.37, CHANCE["record"][1])}


class Candidate(Struct, Generic[T]):
    item: T
    source: str
    among: int  # how many texts its source has
    features: Features
    worth: float = PLAIN
    certain: bool = False  # it is about the very thing in play, whatever its words
    merits: Features = {}

    @property
    def relevance(self) -> float:
        has_meaning = MEANING in self.features
        weights = WEIGHTS_WITH_MEANING if has_meaning else WEIGHTS
        base, growth = (CHANCE_WITH_MEANING if has_meaning else _CHANCE)[self.source]
        chance = base + growth * math.log(max(self.among, FEWEST_TEXTS))
        return sum(weights[name] * value for name, value in self.features.items()) - chance

    @property
    def score(self) -> float:
        relevance = 0.0  # with no features, something else has judged that it is relevant
        if self.features:
            relevance = max(self.relevance, 0) if self.certain else self.relevance
        merit = sum(MERITS[name] * value for name, value in self.merits.items())
        return relevance + self.worth + merit

    @property
    def benefit_of_doubt(self) -> float:
        """How far below the bar it may be, once another has cleared it."""
        return _BENEFIT_WITH_MEANING if MEANING in self.features else _BENEFIT_OF_DOUBT

    @property
    def is_vague(self) -> bool:
        """Whether nothing but a common word ties it to the reader's work."""
        is_on_file = self.certain or "file" in self.features
        return bool(self.features.get(COMMON_WORDS_ONLY)) and not is_on_file

    def clears(self, bar: float) -> bool:
        """Little worth raises the bar. Great worth does not make a thing relevant."""
        return self.certain or self.relevance + min(self.worth, 0) >= bar


def ranked(candidates: Iterable[Candidate[T]]) -> list[Candidate[T]]:
    """Best first. Equals keep their order."""
    return sorted(candidates, key=lambda candidate: (-candidate.score, -candidate.relevance))


def leading(candidates: Iterable[Candidate[T]], bar: float) -> list[Candidate[T]]:
    """The best, if any clears the bar. Once one does, those nearly as good are no accident."""
    ordered = [c for c in ranked(candidates) if bar == IN_A_SEARCH or not c.is_vague]
    clearing = [c.relevance for c in ordered if c.relevance + min(c.worth, 0) >= bar]
    if not clearing:
        return [candidate for candidate in ordered if candidate.certain]
    floor = max(clearing) - _FAR_BEHIND
    return [c for c in ordered if c.clears(max(bar - c.benefit_of_doubt, floor))]
