"""Finding symbols with no grammar: a document's sections, and blocks by their layout.

A guessed symbol may be too wide. It is never to be too narrow, nor a mere mention of its name.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from strata.anchors.parse.reach import Layout, indent_of, is_closer
from strata.model.anchors import Lines

_LONGEST = 300  # a name is repeated in those of all that it holds
_DEEPEST = 16
_MODIFIERS = (
    r"(?:(?:@\w+(?:\([^)]*\))?|abstract|actual|annotation|async|case|class|companion|const"
    "|convenience|create|data|declare|default|elemental|enum|expect|export|extend|extern|external"
    "|fileprivate|final|friend|global|implicit|indirect|infix|inline|inner|internal|lateinit"
    r"|lazy|local|mutable|mutating|nonisolated|open|operator|or|override|private\S*|protected|pub"
    "|public|pure|rec|recursive|replace|required|sealed|shared|static|suspend|value|virtual|weak"
    ") +)*"
)
_NAME = r"(?:<[^>]*> *)?(?=\w)(?P<name>[\w.:-]*\w)"
_ROUTINES = (
    "def|defp|defmacro|fn|fun|func|function|macro|proc|procedure|rpc|sub|subroutine|modifier"
)
_TYPES = (
    "actor|class|contract|defmodule|enum|extension|input|interface|message|mixin|model|module"
    "|object|protocol|service|struct|table|trait|type|view"
)
_STATEMENTS = "return|else|if|for|while|switch|new|await|throw|case|catch|do|try|when|guard|with"

ROUTINE, TYPE, VALUE, KEY = "routine", "type", "value", "key"
_FORMS = (
    (ROUTINE, rf"(?i)\s*{_MODIFIERS}(?:{_ROUTINES})!? +{_NAME}"),
    (VALUE, rf"\s*{_MODIFIERS}(?:const|let|val|var) +(?!val |var ){_NAME}(?= *(?:[:=;,]|by |$))"),
    (TYPE, rf"(?i)\s*{_MODIFIERS}(?:{_TYPES}) +(?:IF NOT EXISTS )?{_NAME}"),
    (ROUTINE, rf"\s*{_MODIFIERS}let +{_NAME}"),
    # `deploy() {` in a shell, `fit <- function` in R, and `int total(...) {` as in C
    (ROUTINE, r"\s*(?P<name>[\w:.-]*\w) *(?:\(\) *[{(]|(?:<-|=) *function\b)"),
    (
        ROUTINE,
        rf"\s*(?!(?:{_STATEMENTS})\b)(?:\w[\w<>\[\],?*.]* +){{1,6}}(?!(?:{_STATEMENTS})\b)"
        r"(?P<name>\w+)\((?:[^()]*\) *(?:async\*? *)?(?:\{|=>))",
    ),
    (ROUTINE, r"(?P<name>[a-z_]\w*) +:: "),  # a type signature, above Haskell's equations
    # `dependencies {` and `job "web" {`
    (TYPE, rf"\s*(?!(?:{_STATEMENTS}|finally)\b)(?P<name>\w[\w-]*) *\{{\s*$"),
    (TYPE, r'\s*\w+ +(?:"[\w-]+" +)?"(?P<name>[\w-]+)" *\{'),
    (KEY, r"""\s*(?:export )?["']?(?P<name>[\w-]+)["']?\s*(?:[:?+]?=(?!=)|:(?!\S))"""),
)
_PATTERNS = [(kind, re.compile(form)) for kind, form in _FORMS]


class Block(NamedTuple):
    name: str
    kind: str
    line: int  # on which it is named
    lines: Lines


def blocks(lines: list[str]) -> dict[str, Lines]:
    """The lines of each name that seems to be defined, from its first definition to its last."""
    symbols: dict[str, Lines] = {}
    for block in definitions(lines, Layout(lines)):
        first, last = symbols.get(block.name, block.lines)
        symbols[block.name] = (first, max(last, block.lines[1]))
    return symbols


def definitions(lines: list[str], layout: Layout) -> Iterator[Block]:
    """Each line that looks like a definition, with its annotations and its body."""
    headers = dict(_headers(lines, layout))
    defined = {name for kind, name in headers.values() if kind in (ROUTINE, TYPE)}
    enclosing: list[Block] = []
    for number, (kind, name) in headers.items():
        enclosing = [outer for outer in enclosing if outer.lines[1] >= number]
        is_local = any(outer.kind == ROUTINE for outer in enclosing)
        # An argument or an assignment in a body only uses its name.
        is_use = kind == KEY and bool(enclosing) and (is_local or name in defined)
        if is_use or len(enclosing) >= _DEEPEST:
            continue
        last = layout.end(number)
        if kind in (ROUTINE, TYPE) and not _is_closed(lines, layout, number, last):
            last = _before_the_next(lines, layout, headers, number, last)
        indent = indent_of(lines[number - 1])
        owners = [outer for outer in enclosing if indent_of(lines[outer.line - 1]) < indent]
        full_name = f"{owners[-1].name}.{name}" if owners else name
        block = Block(full_name, kind, number, (_annotated_from(lines, number), last))
        enclosing.append(block)
        yield block


def _headers(lines: list[str], layout: Layout) -> Iterator[tuple[int, tuple[str, str]]]:
    """The number of each line that may define something, with its kind and name."""
    text_below = None  # the indent of a YAML key whose value is a block of text
    for number, line in enumerate(lines, 1):
        if not line.strip() or (text_below is not None and indent_of(line) > text_below):
            continue
        text_below = indent_of(line) if re.search(r": [|>][-+]?$", line[-6:]) else None
        if number in layout.quoted:
            continue
        for kind, pattern in _PATTERNS:
            if header := pattern.match(line[:_LONGEST]):
                yield number, (kind, re.sub(":+", ".", header["name"]))
                break


def _is_closed(lines: list[str], layout: Layout, first: int, last: int) -> bool:
    """Whether the block's end is certain: a brace, or a closing word after an indented body."""
    final = lines[last - 1].rstrip(" ;,")
    if final.endswith("}"):
        return first == last or any(layout.closes.get(n) == last for n in range(first, last))
    if first == last:
        return final.endswith(" end")
    indent = indent_of(lines[first - 1])
    ends_with_word = is_closer(final) and final.strip()[0].isalpha()
    return ends_with_word and indent_of(final) == indent and last > first + 1


def _before_the_next(
    lines: list[str], layout: Layout, headers: dict[int, tuple[str, str]], first: int, last: int
) -> int:
    """The last line before the next routine or type that is no part of this one."""
    indent = indent_of(lines[first - 1])
    number = last + 1
    while number <= len(lines):
        line = lines[number - 1]
        if line.strip():
            kind = headers[number][0] if number in headers else None
            if kind in (ROUTINE, TYPE) and indent_of(line) <= indent:
                break
            if is_closer(line) and indent_of(line) < indent:
                break
            last = layout.end(number)
            number = last
        number += 1
    return last


def _annotated_from(lines: list[str], number: int) -> int:
    """The first line of the annotations above a definition, which may be wrapped."""
    indent = indent_of(lines[number - 1])
    first = number
    wrapped = False
    for above in range(number - 1, max(0, number - _LONGEST), -1):
        line = lines[above - 1]
        if not line.strip() or (wrapped and indent_of(line) > indent):
            continue
        wrapped = line.lstrip().startswith((")", "]"))
        if line.lstrip().startswith(("@", "#[")) and indent_of(line) == indent:
            first = above
        elif not wrapped:
            break
    return first


def sections(lines: list[str]) -> dict[str, Lines]:
    """Each Markdown heading with its subsections, named as a link to it would be."""
    symbols: dict[str, Lines] = {}
    enclosing: list[tuple[int, str]] = []
    fenced = False
    for number, line in enumerate(lines, 1):
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        if not fenced and (heading := re.match(r"(#{1,6}) +(\S.*)", line)):
            enclosing = [entry for entry in enclosing if entry[0] < len(heading[1])]
            name = slug(heading[2][:_LONGEST])
            enclosing.append((len(heading[1]), f"{enclosing[-1][1]}.{name}" if enclosing else name))
        if not line.strip():
            continue
        for _, name in enclosing:
            symbols[name] = (symbols.get(name, (number,))[0], number)
    return symbols


def slug(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).strip().replace(" ", "-")
