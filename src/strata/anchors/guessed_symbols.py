"""Reading the anchor of a symbol that was guessed by other rules than today's.

Its file had no grammar then, or blocks were cut differently. It may be too narrow, or lie on a
mere mention. So it is taken to mean all that today's reading finds at its place and by its name.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from strata.anchors import spans
from strata.anchors.address import matching, own_name
from strata.anchors.fingerprints import Fingerprint, digest_units
from strata.anchors.git_history import GitHistory
from strata.anchors.parse.parsed import ParsedFile, Symbol
from strata.anchors.parse.reach import Layout
from strata.anchors.sources import AS_TEXT, Source
from strata.anchors.stamps import stamp
from strata.model.anchors import Anchor, Lines


def restamped(
    anchor: Anchor, stamped: Fingerprint, file: str, history: GitHistory
) -> list[Anchor] | None:
    """The anchors that stand for it today, in a file of this name. None if git lacks its text."""
    past = _stamped_version(anchor, stamped, history)
    if past is None:
        return None
    source, lines = past
    if source.file != file:
        source = Source(file, source.text, source.state)
    anchors = []
    for form, symbol, covered in _meanings(anchor.symbol or "", source, lines):
        covered, fresh = stamp(source, form, symbol, covered)
        anchors.append(
            replace(anchor, form=form, symbol=symbol, lines=covered, fingerprints=fresh.schemes())
        )
    return anchors


def old_lines(stamped: Fingerprint, was: Lines, source: Source) -> Lines | None:
    """Where the stamped lines stand unchanged, but for blank lines and trailing space."""
    if lines := spans.verbatim(stamped, was, source):
        return lines
    stream = source.parsed(AS_TEXT).stream
    for symbol in source.parsed("symbol").symbols.values():
        leaves = stream.within(symbol.lines)
        if len(leaves) == stamped.size and digest_units(stream.between(leaves)) == stamped.content:
            return symbol.lines
    return None


def is_whole(name: str, lines: Lines, source: Source) -> bool:
    """Whether these lines hold all that today's reading takes the name to mean."""
    parsed = source.parsed("symbol")
    meant = _at(name, parsed, lines) or _by_name(name, parsed)
    first, last = meant.lines if meant else _widened(source, lines)
    return lines[0] <= first and last <= lines[1]


def _stamped_version(
    anchor: Anchor, stamped: Fingerprint, history: GitHistory
) -> tuple[Source, Lines] | None:
    """The stamped file, or else one in which the stamped lines are all of the symbol."""
    was = anchor.lines or (1, 1)
    for past in history.versions(anchor.commit, anchor.file):
        if past.state == stamped.file and was[1] <= len(past.lines):
            return past, was
    for past in history.versions(anchor.commit, anchor.file):
        lines = spans.verbatim(stamped, was, past)
        if lines and is_whole(anchor.symbol or "", lines, past):
            return past, lines
    return None


def _meanings(
    name: str, source: Source, lines: Lines
) -> Iterator[tuple[str, str | None, Lines | None]]:
    """The form, symbol and lines of each thing that it may have meant. The definition is last."""
    parsed = source.parsed("symbol")
    there = _at(name, parsed, lines)
    if not (there and there.lines[0] <= lines[0] and _ends_within(there, source, lines)):
        yield "lines", None, _widened(source, lines)
    if named := there or _by_name(name, parsed):
        yield "symbol", named.name, None


def _ends_within(symbol: Symbol, source: Source, lines: Lines) -> bool:
    """Whether these lines hold no code below the symbol, other than closing brackets."""
    return not source.excerpt((symbol.lines[1] + 1, lines[1])).strip(" \t\n})];")


def _at(name: str, parsed: ParsedFile, lines: Lines) -> Symbol | None:
    """The symbol of this name that shares the most of these lines."""

    def shared(symbol: Symbol) -> int:
        return min(symbol.lines[1], lines[1]) - max(symbol.lines[0], lines[0]) + 1

    namesakes = [parsed.symbols[full] for full in parsed.namesakes.get(own_name(name), ())]
    best = max(namesakes, key=shared, default=None)
    return best if best and shared(best) > 0 else None


def _by_name(name: str, parsed: ParsedFile) -> Symbol | None:
    names = matching(name, parsed.namesakes.get(own_name(name), ()))
    return parsed.symbols[names[0]] if len(names) == 1 else None


def _widened(source: Source, lines: Lines) -> Lines:
    """The lines, with the rest of what they start."""
    layout = Layout(source.lines)
    last = lines[0] - 1
    while last < lines[1]:
        last = layout.end(last + 1)
    # In SQL, a statement goes on at the same indent.
    starting = (s.lines for s in source.parsed("symbol").symbols.values() if s.lines[0] == lines[0])
    return lines[0], max([last, *(end for _, end in starting)])
