"""The part of a long text that a reader needs: whole sentences, with their command."""

import re
from collections.abc import Mapping

from strata.sources import terms

WHOLE_CHARS = 520
_GAP = "…"
_FENCE = r"(?ms)(^[ \t]*(?:```|~~~).*?^[ \t]*(?:```|~~~)[ \t]*$)"
_BREAK = r"\n\s*\n|\n(?=\s*(?:[-*+|]|\d+[.)]) )|(?<=[a-z0-9`)\"][.!?])\s+(?=[A-Z`])"
_RULE = (
    r"(?i)\b(?:must|never|always|do not|don't|should|required?|make sure|be sure|remember to"
    r"|before (?:you )?(?:commit|push|submit|open)\w*|after (?:you )?(?:chang|edit|add|modif)\w+"
    r"|(?:re-?)?run|regenerate)\b"
)
_REASON = (
    r"(?i)\b(?:because|since|otherwise|so that|in order to|avoids?|prevents?|instead|due to|cannot"
    r"|can't|broke|breaks?|regress\w+|caus\w+|workaround|on purpose|deliberately|intentional\w*)\b"
)
_CUE_WEIGHT = 0.25
_LEADS_ON = 160


def rules_in(text: str) -> int:
    """How many things a text says to do or not to do."""
    return len(re.findall(_RULE, text))


def rule_density(text: str) -> float:
    """The same, for each 500 characters."""
    return rules_in(text) * 500 / max(len(text), 200)


def gist(text: str, wanted: Mapping[str, float], most: int = WHOLE_CHARS) -> str | None:
    """The run of sentences that holds most of these stems. None if the text is short enough."""
    if len(" ".join(text.split())) <= most:
        return None
    sentences = [piece for sentence in _sentences(text) for piece in _cut(sentence, most)]
    stems = [wanted.keys() & terms.stems(sentence) for sentence in sentences]
    cues = [rules_in(s) + len(re.findall(_REASON, s)) for s in sentences]
    best = (0, 1)
    best_score = -1.0
    for start in range(len(sentences)):
        end = _end_of_run(sentences, start, most)
        score = sum(wanted[stem] for stem in set().union(*stems[start:end]))
        score += _CUE_WEIGHT * min(4, sum(cues[start:end]))
        if score > best_score:
            best = (start, end)
            best_score = score
    start, end = best
    before = [_GAP] if start else []
    after = [_GAP] if end < len(sentences) else []
    return " ".join([*before, *sentences[start:end], *after])


def _sentences(text: str) -> list[str]:
    """A fenced block counts as one."""
    sentences = []
    for number, part in enumerate(re.split(_FENCE, text)):
        pieces = [part] if number % 2 else re.split(_BREAK, part)
        sentences += [" ".join(piece.split()) for piece in pieces if piece.strip()]
    return sentences


def _cut(sentence: str, most: int) -> list[str]:
    if len(sentence) <= most:
        return [sentence]
    return re.findall(rf"\S.{{0,{most // 2}}}(?= |$)|\S{{1,{most // 2}}}", sentence)


def _end_of_run(sentences: list[str], start: int, most: int) -> int:
    end = start + 1
    length = len(sentences[start])
    while end < len(sentences):
        length += len(sentences[end]) + 1
        # "Then run:" is no use without what follows.
        leads_on = sentences[end - 1].endswith(":") or sentences[end].startswith(("```", "~~~"))
        if length > (most + _LEADS_ON if leads_on else most):
            break
        end += 1
    if end - start > 1 and end < len(sentences) and sentences[end - 1].endswith(":"):
        return end - 1
    return end
