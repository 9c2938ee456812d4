"""Telling a change to what a claim names from one elsewhere in the code that it is anchored to.

It goes by words, so it calls a change `ELSEWHERE` only if it can see what the claim names, in
lines that are as they were. That lowers the alarm, and never clears it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec import Struct

from strata.anchors.address import own_name
from strata.anchors.alignment import Matcher
from strata.anchors.sources import Source
from strata.model import words
from strata.model.anchors import ELSEWHERE, NAMED, Anchor, Lines, Touch

_MOST_LINES = 10_000
_MOST_NAMES = 3
# A plain word on more lines than this, such as the project's own name, points at none of them.
_MOST_PLACES = 6
_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_UNIVERSAL = frozenset(("always", "never", "every", "only", "all", "no", "not", "cannot"))
_EXITS = frozenset(("return", "continue", "break", "yield", "goto"))


class _Line(Struct, frozen=True):
    indent: int
    text: str  # its tokens, so without comments or layout
    terms: frozenset[str]


def compare(
    claim: str, anchor: Anchor, old: tuple[Source, Lines], new: tuple[Source, Lines]
) -> Touch:
    before = _lines(anchor, *old)
    after = _lines(anchor, *new)
    if len(before) + len(after) > _MOST_LINES:
        return Touch()
    # Every change is to the anchored symbol, so that the claim names it says nothing.
    subject = re.findall(r"\w+", anchor.symbol or "")
    names = _names(re.sub(r"\w+", lambda w: "" if w[0] in subject else w[0], claim), before)
    steps = [s for s in Matcher(before, after, autojunk=False).get_opcodes() if s[0] != "equal"]
    touched: set[str] = set()
    changed = []
    for _, old_start, old_end, new_start, new_end in steps:
        for lines, start, end in ((before, old_start, old_end), (after, new_start, new_end)):
            changed += lines[start:end]
            for position in range(start, end):
                for line in _bearing_on(lines, position, is_symbol=bool(anchor.symbol)):
                    touched.update(line.terms & names.keys())
    if touched:
        return Touch(NAMED, _spelt(names, touched))
    in_view = {term for line in before for term in line.terms & names.keys()}
    # A new way out of a function can break "always" without touching a word of the claim.
    is_bypassed = not _UNIVERSAL.isdisjoint(words.words(claim)) and any(
        not _EXITS.isdisjoint(line.text.split()) for line in changed
    )
    if changed and in_view and not is_bypassed:
        return Touch(ELSEWHERE, _spelt(names, in_view))
    return Touch()


def _spelt(names: dict[str, str], terms: set[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(word for term, word in names.items() if term in terms))[:_MOST_NAMES]


def _stem(word: str) -> str:
    stem = re.sub(r"(?:encies|ency|ies|ing|ed|es|s|e|y)$", "", word)
    stem = re.sub(r"([a-z])\1$", r"\1", stem)
    return stem if len(stem) > 2 else word


def _identifiers(text: str) -> list[str]:
    """The words that only code would have, such as `max_age` and `maxAge`."""
    return [
        word
        for word in re.findall(r"\w+", text)
        if re.search(r"_|[a-z][A-Z]|[A-Z]{2}[a-z]{2}", word)
    ]


def _names(claim: str, code: list[_Line]) -> dict[str, str]:
    """The terms that tell which lines the claim is about, each with the claim's word for it."""
    exact = {word.lower(): word for word in _identifiers(claim)}
    prose = re.sub(r"\w+", lambda word: "" if word[0].lower() in exact else word[0], claim)
    plain = {}
    for word in words.words(prose):
        if word in _NUMBERS:
            plain[str(_NUMBERS.index(word))] = word
        elif word not in words.STOP_WORDS and (len(word) > 1 or word.isdigit()):
            plain[_stem(word)] = word
    places = Counter(term for line in code for term in line.terms)
    rare = {term: word for term, word in plain.items() if places[term] <= _MOST_PLACES}
    telling = exact | rare
    return telling if any(places[term] for term in telling) else exact | plain


def _lines(anchor: Anchor, source: Source, span: Lines) -> list[_Line]:
    stream = source.parsed(anchor.form).stream
    tokens = defaultdict(list)
    for leaf in stream.within(span):
        tokens[stream.lines_of(leaf)[0]].append(stream.units[stream.leaves[leaf]])
    defined = own_name(anchor.symbol or "")  # the parts of its own name are no place in it
    lines = []
    for number, units in tokens.items():
        text = " ".join(units).strip()
        said = text
        if defined and defined in text:
            said = text.replace(defined, " ", 1)
            defined = ""
        raw = source.lines[number - 1]
        terms = {*map(_stem, words.words(said)), *map(str.lower, _identifiers(said))}
        lines.append(_Line(len(raw) - len(raw.lstrip()), text, frozenset(terms)))
    return lines


def _bearing_on(lines: list[_Line], position: int, *, is_symbol: bool) -> Iterable[_Line]:
    """A changed line, the heads of the blocks around it, its own block, and a constant's uses."""
    changed = lines[position]
    yield changed
    outermost = lines[0].indent if is_symbol else -1
    indent = changed.indent
    for line in reversed(lines[:position]):
        if outermost < line.indent < indent:
            yield line
        indent = min(indent, line.indent)
    for line in lines[position + 1 :]:
        if line.indent <= changed.indent:
            break
        yield line
    if constant := re.search(r"(\w+) :?= [^(\[{]*$", changed.text):
        yield from (line for line in lines[position + 1 :] if constant[1] in line.text.split())
