"""What a run of turns comes to: the user's words, and where the agent ended up.

Of its replies along the way, only proposals that the user accepted and reports of work are kept,
less whatever a later turn undid.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct

from strata.model import words
from strata.sources import terms
from strata.sources.sessions import phrases
from strata.sources.sessions.kept import KeptTurn

MOST_CHARS = 2400
# Where the user decided nothing, the excerpt only has to show what was talked over.
_UNDECIDED_CHARS = 1000
_CLOSING_CHARS = 1000
_EARLIER_CHARS = 600
_SENTENCE_CHARS = 800
_CODE_CHARS = 300
_TITLE_CHARS = 200
_FEWEST_WORDS = 5
_FIGURE = r"\d+(?:\.\d+)?"
_USER, _AGENT = "User", "Agent"


class _Sentence(Struct, frozen=True, order=True):
    turn: int
    is_reply: bool
    place: int
    text: str
    weight: float


def title_of(turn: KeptTurn) -> str:
    """Its first sentence, after any greeting."""
    said = phrases.sentences(turn.said) or [""]
    first = said[1] if len(said) > 1 and " " not in said[0] else said[0]
    return first if len(first) <= _TITLE_CHARS else f"{first[: _TITLE_CHARS - 1]}…"


def topics(text: str) -> set[str]:
    telling = [word for word in words.topics(text) if not words.is_common(word)]
    return set(terms.stem_all(telling))


def has_decision(turns: Sequence[KeptTurn]) -> bool:
    said = (text for turn in turns for text in phrases.sentences(turn.said))
    return any(phrases.decides(text) or phrases.overrules(text) for text in said)


def is_settled(turns: Sequence[KeptTurn]) -> bool:
    """Whether the user decided or accepted something, or set work going that fixed a value."""
    if has_decision(turns) or any(map(_fixes_a_value, turns)):
        return True
    # A longer "okay, so ..." only carries on the talk.
    return any(
        phrases.proposes(turn.reply) and _accepted(turn, following)
        for turn, following in pairwise(turns)
        if phrases.is_terse(following.said)
    )


def summary(turns: Sequence[KeptTurn]) -> str:
    """Whole sentences in their order, each run of them after its speaker. The title is left out."""
    turns = _still_meant(turns)
    room = MOST_CHARS if is_settled(turns) else _UNDECIDED_CHARS
    users_stems = set(terms.stems(" ".join(turn.said for turn in turns)))
    last = _closing_turn(turns)
    chosen = []
    if last is not None:
        most = min(_CLOSING_CHARS, room * 3 // 4)
        chosen += _weightiest(_closing(turns, last, users_stems), most)
    chosen += _weightiest(_said(turns), room - _length(chosen))
    for number in reversed(range(len(turns))):
        if number != last:
            earlier = _standing(turns, number, users_stems)
            chosen += _weightiest(earlier, min(_EARLIER_CHARS, room - _length(chosen)))
    return _joined(sorted(chosen))


def overrules(turn: KeptTurn) -> bool:
    """Whether the user spoke firmly, or gave a figure which the agent then put into effect."""
    if any(map(phrases.overrules, phrases.sentences(turn.said))):
        return True
    given = set(re.findall(_FIGURE, turn.said))
    return _fixes_a_value(turn) and not given.isdisjoint(re.findall(_FIGURE, turn.reply))


def _fixes_a_value(turn: KeptTurn) -> bool:
    if any(map(phrases.is_question, phrases.sentences(turn.said))):
        return False
    return phrases.reports(turn.reply) and phrases.has_figure(f"{turn.said} {turn.reply}")


def _accepted(turn: KeptTurn, following: KeptTurn) -> str:
    """As much of a reply as the user's next words accept."""
    option = phrases.chosen_option(turn.reply, following.said)
    return option or (turn.reply if phrases.agrees(following.said) else "")


def _closing(turns: Sequence[KeptTurn], number: int, users_stems: set[str]) -> list[_Sentence]:
    """The closing reply, less any proposal that the user went on without accepting."""
    turn, *later = turns[number:]
    if accepted := _accepted(turn, later[0]) if later else turn.reply:
        return _replied(accepted, number, users_stems)
    replied = _replied(turn.reply, number, users_stems)
    return [each for each in replied if not phrases.proposes(each.text)]


def _standing(turns: Sequence[KeptTurn], number: int, users_stems: set[str]) -> list[_Sentence]:
    """What still holds of a reply that is not the closing one."""
    turn, *later = turns[number:]
    is_rejected = bool(later) and phrases.rejects(later[0].said)
    sentences = []
    if later and (accepted := _accepted(turn, later[0])):
        sentences = _replied(accepted, number, users_stems)
    elif phrases.reports(turn.reply) and not (is_rejected or phrases.proposes(turn.reply)):
        replied = _replied(turn.reply, number, users_stems)
        sentences = [each for each in replied if _tells(each.text)]
    return [each for each in sentences if not _is_undone(each.text, turns[number:])]


def _tells(sentence: str) -> bool:
    is_informative = phrases.specifics(sentence) or phrases.reports(sentence)
    return bool(is_informative) and not phrases.is_question(sentence)


def _is_undone(sentence: str, turns: Sequence[KeptTurn]) -> bool:
    """Whether a turn after the first rejects the sentence's subject, or gives it other figures."""
    subject = {topic for topic in topics(sentence) if not topic.isdigit()}
    figures = set(re.findall(_FIGURE, sentence))
    for previous, turn in pairwise(turns):
        is_rejection = phrases.rejects(turn.said)
        texts = [turn.said, turn.reply, previous.reply if is_rejection else ""]
        for other in phrases.sentences("\n".join(texts)):
            theirs = topics(other)
            if len(subject & theirs) < max(2, min(len(subject), len(theirs)) / 3):
                continue
            their_figures = set(re.findall(_FIGURE, other))
            if is_rejection or (figures - their_figures and their_figures - figures):
                return True
    return False


def _still_meant(turns: Sequence[KeptTurn]) -> list[KeptTurn]:
    kept: list[KeptTurn] = []
    for turn in turns:
        if len(kept) > 1 and phrases.takes_back(turn.said):
            kept.pop()
        kept.append(turn)
    return kept


def _closing_turn(turns: Sequence[KeptTurn]) -> int | None:
    """The last turn whose reply says something, unless the user then put the agent right."""
    for number in reversed(range(len(turns))):
        turn = turns[number]
        if len(terms.stems(turn.reply)) >= _FEWEST_WORDS and not _is_aside(turns, number):
            return number
        if phrases.rejects(turn.said) or (has_decision([turn]) and not phrases.agrees(turn.said)):
            return number if turn.reply else None
    return len(turns) - 1


def _is_aside(turns: Sequence[KeptTurn], number: int) -> bool:
    """Whether a reply is a courtesy or a chore, which does not speak of what came before."""
    if not number or phrases.has_figure(turns[number].reply):
        return False
    before = topics(" ".join(f"{turn.said} {turn.reply}" for turn in turns[:number]))
    is_unrelated = len(before & topics(turns[number].reply)) < 2
    return is_unrelated and len(turns[number].said.split()) < _FEWEST_WORDS


def _said(turns: Sequence[KeptTurn]) -> list[_Sentence]:
    said = []
    for number, turn in enumerate(turns):
        for place, text in enumerate(phrases.sentences(turn.said)):
            if number == 0 and text == title_of(turn):
                continue
            weight = 2 * phrases.decides(text) + min(3, phrases.specifics(text)) / 2
            weight += number / len(turns)  # the later word counts for more
            if phrases.is_question(text) or phrases.is_code(text):
                weight -= 2
            said.append(_Sentence(number, False, place, text, weight))
    return said


def _replied(reply: str, number: int, users_stems: set[str]) -> list[_Sentence]:
    replied = []
    for place, text in enumerate(phrases.sentences(reply)):
        shared = len(users_stems.intersection(terms.stems(text)))
        if phrases.is_code(text) and (len(text) > _CODE_CHARS or not shared):
            continue
        weight = shared + min(4, phrases.specifics(text)) + 2 * phrases.decides(text)
        replied.append(_Sentence(number, True, place, text, weight))
    return replied


def _weightiest(sentences: list[_Sentence], room: int) -> list[_Sentence]:
    chosen = []
    for sentence in sorted(sentences, key=lambda sentence: -sentence.weight):
        text = sentence.text
        if len(text) > _SENTENCE_CHARS:
            text = f"{text[:_SENTENCE_CHARS]}…"
        if len(text) < room:
            chosen.append(_Sentence(sentence.turn, sentence.is_reply, sentence.place, text, 0))
            room -= len(text) + 1
    return chosen


def _length(sentences: list[_Sentence]) -> int:
    return sum(len(sentence.text) + 1 for sentence in sentences)


def _joined(sentences: list[_Sentence]) -> str:
    rows: list[str] = []
    previous = None
    for sentence in sentences:
        if previous and (previous.turn, previous.is_reply) == (sentence.turn, sentence.is_reply):
            gap = " " if sentence.place == previous.place + 1 else " … "
            rows[-1] += gap + sentence.text
        else:
            rows.append(f"{_AGENT if sentence.is_reply else _USER}: {sentence.text}")
        previous = sentence
    return "\n".join(rows)
