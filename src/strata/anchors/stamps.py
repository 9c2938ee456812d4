"""Taking the fingerprint of a file, a symbol or a span of lines."""

from msgspec.structs import replace

from strata.anchors import spans
from strata.anchors.address import matching, own_name, refusal, unresolved
from strata.anchors.fingerprints import Fingerprint, digest, digest_units
from strata.anchors.parse.outlines import slug
from strata.anchors.parse.parsed import ParsedFile, Prose
from strata.anchors.sources import Source
from strata.model.anchors import Lines
from strata.model.errors import plural


def stamp(
    source: Source, form: str, symbol: str | None, lines: Lines | None
) -> tuple[Lines | None, Fingerprint]:
    """The lines that the address covers, and their fingerprint."""
    if source.extent is None:
        if form != "file":
            raise refusal(f"{source.file} is binary or too large to read. Anchor the whole file.")
        return None, Fingerprint(file=source.state)
    parsed = source.parsed(form)
    if form == "file":
        return source.extent, _fingerprint(source, parsed, source.extent, parsed.stream.units)
    if symbol is not None:
        return _symbol(source, parsed, symbol)
    first, last = lines or (0, 0)
    if not 1 <= first <= last <= source.extent[1]:
        raise refusal(
            f"{source.file} has {plural(source.extent[1], 'line')}, so {first}-{last} is out of "
            "range. Name lines that it has."
        )
    return (first, last), _span(source, parsed, (first, last))


def _fingerprint(source: Source, parsed: ParsedFile, lines: Lines, units: list[str]) -> Fingerprint:
    words, sample = source.pairs.sample(lines)
    return Fingerprint(
        file=source.state,
        text=digest(source.excerpt(lines)),
        content_scheme=parsed.scheme,
        content=digest_units(units),
        size=len(units),
        copies=1,
        grammar=parsed.grammar,
        extra=parsed.extra(lines),
        sample=sample,
        words=words,
    )


def _symbol(source: Source, parsed: ParsedFile, wanted: str) -> tuple[Lines, Fingerprint]:
    if parsed.scheme == Prose.scheme:
        wanted = ".".join(map(slug, wanted.split(".")))
    wanted = parsed.spelled(wanted)
    own = own_name(wanted)
    names = matching(wanted, parsed.namesakes.get(own, ()))
    if not names and parsed.damaged and own in (source.text or ""):
        raise refusal(
            f"{source.file} has no symbol {wanted!r} in the parts that parse. Fix its syntax, or "
            f"anchor lines ({source.file}:10-20)."
        )
    if len(names) != 1:
        raise unresolved(wanted, parsed.symbols, source.file)
    symbol = parsed.symbols[names[0]]
    stamped = _fingerprint(source, parsed, symbol.lines, symbol.units)
    return symbol.lines, replace(
        stamped,
        name=digest(symbol.name),
        copies=parsed.copies(symbol),
        grammar=parsed.symbol_rules,
        extra=parsed.extra(symbol.lines, symbol),
        guessed=symbol.guessed,
    )


def _span(source: Source, parsed: ParsedFile, lines: Lines) -> Fingerprint:
    if not parsed.stream.within(lines):
        # These lines are all comments, so the comments are what the author means.
        parsed = source.parsed("passage")
    leaves = parsed.stream.within(lines)
    if not leaves and lines != source.extent:
        raise refusal(f"Lines {lines[0]}-{lines[1]} of {source.file} are blank. Name other lines.")
    stamped = _fingerprint(source, parsed, lines, parsed.stream.between(leaves))
    if not leaves:
        return stamped
    stamped = replace(stamped, edges=spans.edges(source, parsed.stream, leaves, lines))
    copies = [shared for shared, _ in spans.ranked(stamped, lines, source, parsed.stream)]
    return replace(stamped, copies=len(copies), framed=copies.count(2))
