"""What a task is about, and how well a text answers to it."""

import math
from itertools import pairwise

from strata.model import words
from strata.sources import terms
from strata.system.secrets import MASK

Features = dict[str, float]
# The text shares only numbers with the task, or words that every project uses.
COMMON_WORDS_ONLY = "common_words_only"
# The cosine of their vectors, where a model is at hand.
MEANING = "meaning"

_MOST_TOPICS = 64
_COMMON_WEIGHT = 0.4
# A wordy task is not less about its subject than a terse one, so only so many words are counted.
_COUNTED_TOPICS = 10
_BODY_CHARS = 6000
_USUAL_WORDS = 60
# In a smaller source, every word would seem rare.
FEWEST_TEXTS = 30
_CHAT = """
again ahead alright carry continue cool done explain fine good great hello hey hi looks next
nice ok okay perfect pr proceed right sounds sure thank thanks yeah yep yes
"""
# Between tasks these are orders to the agent. Beside other words they can be the subject.
_ORDERS = "commit option push retry revert stop undo wait"
_NO_TOPICS = words.STOP_WORDS | words.WEAK_WORDS | frozenset(_CHAT.split())


class Task:
    def __init__(self, text: str) -> None:
        self.text = text
        plain = [w for w in words.words(text.replace(MASK, " ")) if w not in words.STOP_WORDS]
        stems = terms.stem_all(plain)
        # Each topic's stem, and the word that it came from.
        self.topics: dict[str, str] = {}
        for stem, word in zip(stems, plain, strict=True):
            if word not in _NO_TOPICS and len(self.topics) < _MOST_TOPICS:
                self.topics.setdefault(stem, word)
        if all(word.isdigit() or word in _ORDERS.split() for word in self.topics.values()):
            self.topics = {}
        self.pairs = {pair for pair in pairwise(stems) if not self.topics.keys().isdisjoint(pair)}

    def __bool__(self) -> bool:
        return bool(self.topics)

    def share_of_title(self, stems: list[str]) -> float:
        """How much of a title the task names. A short one counts for less."""
        topics = set(stems) - words.WEAK_WORDS
        return len(topics & self.topics.keys()) / (len(topics) + 1)


class Matcher:
    """Compares a task with the texts of one source. A word counts by its rarity there."""

    def __init__(
        self, task: Task, holders: dict[str, int], size: int, *, at_work: bool = False
    ) -> None:
        """A reader who is `at_work` in the project's files is not asking about something else."""
        self._task = task
        size = max(size, FEWEST_TEXTS)
        self.weights = {}
        self._telling = set()
        for stem, word in task.topics.items():
            weight = math.log(1 + size / max(holders[stem], 1)) / math.log(1 + size)
            is_slight = (
                words.is_common(word) or word.isdigit() or (len(word) < 2 and word.isascii())
            )
            self.weights[stem] = weight * _COMMON_WEIGHT if is_slight else weight
            if not is_slight:
                self._telling.add(stem)
        self._whole = sum(sorted(self.weights.values())[-_COUNTED_TOPICS:]) or 1
        unknown = sum(self.weights[stem] for stem in task.topics if not holders[stem])
        self._foreign = 0 if at_work else unknown / (sum(self.weights.values()) or 1)

    def share(self, stems: set[str]) -> float:
        """How much of the task these stems cover."""
        return min(1, self._weight(stems) / self._whole)

    def _weight(self, stems: set[str]) -> float:
        return sum(weight for stem, weight in self.weights.items() if stem in stems)

    def features(self, title: str, body: str) -> Features:
        if not self._task:
            return {"no_task": 1}
        title_stems = terms.stems(title)
        stems = title_stems + terms.stems(body[:_BODY_CHARS])
        held = self.weights.keys() & stems
        # Any long text holds a few of a task's words.
        dilution = 0.7 + 0.3 * max(1, len(stems) / _USUAL_WORDS)
        evidence = 0.0
        for stem in held:
            count = stems.count(stem) + title_stems.count(stem)
            evidence += self.weights[stem] * 2.2 * count / (count + 1.2 * dilution)
        pairs = self._task.pairs.intersection(pairwise(stems))
        return {
            "words": math.log1p(evidence),
            "one_word": float(len(held) <= 1),
            "title_words": self.share(set(title_stems)),
            "title_named": self._task.share_of_title(title_stems),
            "phrases": math.log1p(sum(self._weight(set(pair)) for pair in pairs)),
            "foreign_words": self._foreign,
            COMMON_WORDS_ONLY: float(self._telling.isdisjoint(held)),
            "task_length": math.log(len(self.weights)),
        }
