"""Looking for one anchor in one file, which may be its own or another."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from strata.anchors import alignment, guessed_symbols, spans
from strata.anchors.address import matching, own_name
from strata.anchors.cache import Location
from strata.anchors.fingerprints import Fingerprint, digest, digest_units
from strata.anchors.git_history import GitHistory
from strata.anchors.parse.parsed import ParsedFile, Prose, Symbol
from strata.anchors.parse.registry import language_of, missing_package
from strata.anchors.sources import AS_TEXT, Source
from strata.anchors.stamps import stamp
from strata.model.anchors import Anchor, Lines
from strata.model.errors import StrataError

# The share of a sample that makes a candidate. Chance gives more of it among many files.
_LIKE_HERE, _LIKE_ELSEWHERE = 0.35, 0.5
_UNMISTAKABLE = 0.7
# With fewer words than this, equal text in another file may well be a coincidence.
_DISTINCTIVE = 6
# With fewer units than this, so may an equal body under another name, as `= 3` or `return None`.
_TELLING = 30
# A constant needs this many words as well, since its modifiers and its type make many units.
_TELLING_WORDS = 12
# Added to the likeness of a symbol that has the stamped name, and also its owners.
_SAME_NAME_BONUS = 0.3
_SAME_FULL_NAME_BONUS = 0.2


def find(
    anchor: Anchor, stamped: Fingerprint, source: Source, history: GitHistory
) -> Location | None:
    """The best that this file offers, or None. `stamped` is the anchor's fingerprint."""
    in_own_file = source.file == anchor.file
    if anchor.form == "file" and source.state == stamped.file:
        moved = source.text != "" and _is_new(anchor, stamped, source, history)
        return Location("moved", source.extent) if moved else None
    if source.extent is None or (anchor.form == "file" and anchor.lines is None):
        return Location("drifted", source.extent) if in_own_file else None
    if not in_own_file and not _worth_reading(anchor, stamped, source):
        return None
    if package := _package_to_compare(stamped, source):
        note = f"{package}, which is needed to compare it, is not installed"
        return Location("unchecked", None, anchor.symbol, note, lasting=False)
    parsed = _parse_as_stamped(anchor, stamped, source)
    if _is_read_alike(anchor, stamped, parsed):
        return _compare(anchor, stamped, source, history)
    if anchor.form == "symbol" and stamped.content_scheme == ParsedFile.scheme:
        return _once_guessed(anchor, stamped, source, history)
    # Equal fingerprints are equal under any grammar. A difference may be the grammar's own.
    location = _compare(anchor, stamped, source, history)
    if location and location.state != "drifted":
        return location
    fresh = _restamp(anchor, stamped, source.file, history)
    if fresh and _is_read_alike(anchor, fresh, parsed):
        return _compare(anchor, fresh, source, history)
    if in_own_file and anchor.lines and anchor.form in ("lines", "passage"):
        lines = spans.verbatim(stamped, anchor.lines, source)
        return Location("match", lines) if lines else _unchecked(location)
    named = _stamped_symbol(stamped, parsed) if in_own_file else None
    if named and digest(source.excerpt(named.lines)) == stamped.text:
        return Location("match", named.lines, anchor.symbol)
    # A name that is still in the text may be a symbol that today's parse cannot see.
    mentioned = in_own_file and own_name(anchor.symbol or "") in (source.text or "")
    return _unchecked(location) if location or mentioned else None


def _package_to_compare(stamped: Fingerprint, source: Source) -> str | None:
    """What must be installed first. As text, code that was only reformatted would look drifted."""
    language = language_of(source.file)
    if not language or stamped.content_scheme in (ParsedFile.scheme, Prose.scheme):
        return None
    return missing_package(language.grammar)


def _is_read_alike(anchor: Anchor, stamped: Fingerprint, parsed: ParsedFile) -> bool:
    rules = parsed.symbol_rules if anchor.form == "symbol" else parsed.grammar
    return (stamped.content_scheme, stamped.grammar) == (parsed.scheme, rules)


def _once_guessed(
    anchor: Anchor, stamped: Fingerprint, source: Source, history: GitHistory
) -> Location | None:
    """Find a symbol whose lines were guessed by other rules than today's."""
    if meanings := guessed_symbols.restamped(anchor, stamped, source.file, history):
        return _all_of(anchor, meanings, source, history)
    if source.file != anchor.file:
        return _symbol(anchor, stamped, source, source.parsed(AS_TEXT), history)
    lines = guessed_symbols.old_lines(stamped, anchor.lines or (1, 1), source)
    if lines is None:
        parsed = source.parsed(anchor.form)
        if not _stamped_symbol(stamped, parsed):
            parsed = source.parsed(AS_TEXT)
        return _symbol(anchor, stamped, source, parsed, history)
    location = Location("match", lines, anchor.symbol)
    is_whole = guessed_symbols.is_whole(anchor.symbol or "", lines, source)
    return location if is_whole else _unchecked(location)


def _all_of(
    anchor: Anchor, meanings: list[Anchor], source: Source, history: GitHistory
) -> Location | None:
    """The last of them that is found, which has drifted if any has changed or is gone."""
    locations = [
        _compare(meaning, Fingerprint.read(meaning.fingerprints), source, history)
        for meaning in meanings
    ]
    location = next(filter(None, reversed(locations)), None)
    if location is None:
        return None
    if location.symbol and location.symbol == meanings[-1].symbol:
        location = replace(location, symbol=_as_called(anchor, location.symbol, source))
    if any(each is None or each.state == "drifted" for each in locations):
        return replace(location, state="drifted")
    return location


def _as_called(anchor: Anchor, full_name: str, source: Source) -> str | None:
    """The anchor's own name for the symbol, if that still finds it."""
    names = source.parsed(anchor.form).namesakes.get(own_name(full_name), ())
    return anchor.symbol if matching(anchor.symbol or "", names) == [full_name] else full_name


def _unchecked(location: Location | None) -> Location:
    note = "stamped with another grammar or scheme, and git has no text to compare with"
    return replace(location or Location("unchecked", None), state="unchecked", note=note)


def _parse_as_stamped(anchor: Anchor, stamped: Fingerprint, source: Source) -> ParsedFile:
    if stamped.content_scheme == ParsedFile.scheme and anchor.form != "symbol":
        return source.parsed(AS_TEXT)  # even if the file has gained a grammar since
    return source.parsed("passage" if stamped.content_scheme == Prose.scheme else anchor.form)


def _worth_reading(anchor: Anchor, stamped: Fingerprint, source: Source) -> bool:
    if anchor.symbol and _has_name(source.text or "", own_name(anchor.symbol)):
        return True
    if not stamped.sample:
        return True
    held = sum(wanted in source.pair_tags for wanted in stamped.sample)
    return held / len(stamped.sample) >= _LIKE_HERE


def _has_name(text: str, name: str) -> bool:
    """Whether it is there as a whole word, since most files have a short one inside another."""
    if name not in text:
        return False
    return not name.isidentifier() or re.search(rf"\b{name}\b", text) is not None


def _is_new(anchor: Anchor, stamped: Fingerprint, source: Source, history: GitHistory) -> bool:
    """Whether this file did not yet exist at the time of the stamp."""
    return not any(_at_the_stamp(anchor, stamped, source.file, history))


def _at_the_stamp(
    anchor: Anchor, stamped: Fingerprint, file: str, history: GitHistory
) -> Iterator[Source]:
    """What git has of a file from the time of the stamp, to tell an old copy from a move."""

    def holds_stamped_text(version: Source) -> bool:
        if version.state == stamped.file:
            return True
        if anchor.form == "file" or not anchor.lines or version.text is None:
            return False
        if anchor.form == "symbol":
            return _stamped_symbol(stamped, version.parsed(anchor.form)) is not None
        return spans.verbatim(stamped, anchor.lines, version) is not None

    if past := history.at(anchor.commit, file):
        yield past
    own = history.at(anchor.commit, anchor.file)
    if own and own.state == stamped.file:
        return
    commit = history.commit_holding(anchor.commit, anchor.file, holds_stamped_text)
    if past := history.at(commit, file):
        yield past


def _restamp(
    anchor: Anchor, stamped: Fingerprint, file: str, history: GitHistory
) -> Fingerprint | None:
    """The stamped text's fingerprint as it would be taken today, in a file with this name."""
    for past in history.versions(anchor.commit, anchor.file):
        if past.file != file:
            past = Source(file, past.text, past.state)
        try:
            named = _stamped_symbol(stamped, past.parsed(anchor.form)) if anchor.symbol else None
            _, fresh = stamp(
                past, anchor.form, named.name if named else anchor.symbol, anchor.lines
            )
        except StrataError:
            continue
        if fresh.file == stamped.file or fresh.text == stamped.text:
            return fresh
    return None


def _compare(
    anchor: Anchor, stamped: Fingerprint, source: Source, history: GitHistory
) -> Location | None:
    parsed = _parse_as_stamped(anchor, stamped, source)
    location = _compare_units(anchor, stamped, source, parsed, history)
    if not (location and location.lines) or location.state not in ("match", "moved", "renamed"):
        return location
    symbol = None
    if anchor.form == "symbol":
        stayed = None if location.state == "renamed" else _stamped_symbol(stamped, parsed)
        symbol = stayed or parsed.symbols.get(location.symbol or "")
    today = parsed.extra(location.lines, symbol)
    if today and (stamped.extra or _past_extra(anchor, stamped, history) or today) != today:
        note = "a directive comment, a statement that alters it, or an unparsed line changed"
        return replace(location, state="drifted", note=note)
    return location


def _past_extra(anchor: Anchor, stamped: Fingerprint, history: GitHistory) -> str:
    """The `extra1` that an older anchor lacks, if git has the file as it was stamped."""
    for past in history.versions(anchor.commit, anchor.file):
        if past.state == stamped.file and anchor.lines:
            parsed = _parse_as_stamped(anchor, stamped, past)
            symbol = _stamped_symbol(stamped, parsed)
            return parsed.extra(symbol.lines if symbol else anchor.lines, symbol)
    return ""


def _compare_units(
    anchor: Anchor, stamped: Fingerprint, source: Source, parsed: ParsedFile, history: GitHistory
) -> Location | None:
    if anchor.form == "symbol":
        return _symbol(anchor, stamped, source, parsed, history)
    if anchor.form == "file" or not stamped.edges:
        return _file(anchor, stamped, source, parsed, history)
    if source.file == anchor.file:
        location = _span(stamped, anchor.lines or (1, 1), source, parsed)
        return _with_true_ends(location, anchor, stamped, source, history)
    return _moved_span(anchor, stamped, source, history)


def _file(
    anchor: Anchor, stamped: Fingerprint, source: Source, parsed: ParsedFile, history: GitHistory
) -> Location | None:
    lines = source.extent or (1, 1)
    same = digest_units(parsed.stream.units) == stamped.content
    if source.file == anchor.file:
        return Location("match" if same else "drifted", lines)
    score = source.pairs.likeness(stamped, lines)
    is_alike = (same and stamped.size) or score >= _LIKE_ELSEWHERE
    if is_alike and _is_new(anchor, stamped, source, history):
        return Location("moved", lines) if same else _candidate("moved", lines, None, score)
    return None


def _span(stamped: Fingerprint, was: Lines, source: Source, parsed: ParsedFile) -> Location | None:
    if lines := spans.exact(stamped, was, source, parsed.stream):
        return Location("match", lines)
    lines, score = source.pairs.estimate(stamped, was[0]) or (was, 0.0)
    gap = spans.gap(stamped, was, source)
    if gap == []:
        # The old neighbours now touch, so the span was taken out. A look-alike must be close.
        alike = score >= _UNMISTAKABLE and stamped.copies == 1
        return _candidate("moved", lines, None, score) if alike else None
    if gap and (
        score < _UNMISTAKABLE or stamped.copies > 1 or (gap[0] <= lines[1] and lines[0] <= gap[-1])
    ):
        lines = gap[0], gap[-1]
        score = max(source.pairs.share(stamped, lines), _LIKE_HERE)
    if score >= _LIKE_ELSEWHERE:
        return Location("drifted", lines)  # edited in place, whatever other files hold
    return Location("drifted", lines, score=score) if score >= _LIKE_HERE else None


def _with_true_ends(
    location: Location | None,
    anchor: Anchor,
    stamped: Fingerprint,
    source: Source,
    history: GitHistory,
) -> Location | None:
    """Correct the ends of an edited span, which a sample places only roughly.

    Accepting the span fixes its ends for good.
    """
    if not anchor.lines or (location and location.state != "drifted"):
        return location
    was = anchor.lines
    versions = history.versions(anchor.commit, anchor.file)
    past = next((old for old in versions if digest(old.excerpt(was)) == stamped.text), None)
    lines = alignment.followed(past, was, source) if past else None
    if not (location and location.lines):
        # Every line was rewritten, and a neighbour too. Lines in its place are still a candidate.
        is_replaced = lines is not None and lines[1] - lines[0] >= was[1] - was[0]
        if lines and is_replaced and source.excerpt(lines).strip():
            return Location("drifted", lines, score=_LIKE_HERE)
        return None
    rough = location.lines
    if lines is None or lines[1] < rough[0] or rough[1] < lines[0]:
        if lines and source.pairs.share(stamped, lines) >= source.pairs.share(stamped, rough):
            return replace(location, lines=lines)
        return replace(location, lines=spans.widened(stamped, was, source, rough))
    if source.pairs.share(stamped, rough) > source.pairs.share(stamped, lines):
        # Some of its lines changed places, which an alignment takes for a deletion.
        lines = min(lines[0], rough[0]), max(lines[1], rough[1])
    return replace(location, lines=lines)


def _moved_span(
    anchor: Anchor, stamped: Fingerprint, source: Source, history: GitHistory
) -> Location | None:
    was = anchor.lines or (1, 1)

    def best(source: Source) -> Location | None:
        if lines := spans.exact(
            stamped, was, source, _parse_as_stamped(anchor, stamped, source).stream
        ):
            return Location("moved", lines)
        lines, score = source.pairs.estimate(stamped, was[0]) or (was, 0.0)
        if score < _LIKE_ELSEWHERE:
            return None
        return _candidate("moved", spans.widened(stamped, was, source, lines), None, score)

    if stamped.words < _DISTINCTIVE and not spans.gap(stamped, was, source):
        return None
    if not (location := best(source)):
        return None
    # What this file already held at the time of the stamp did not come from the anchor's.
    for past in _at_the_stamp(anchor, stamped, source.file, history):
        if (held := best(past)) and held.score >= location.score:
            return None
    return location


def _stamped_symbol(stamped: Fingerprint, parsed: ParsedFile) -> Symbol | None:
    return parsed.by_digest.get(stamped.name)


def _symbol(
    anchor: Anchor, stamped: Fingerprint, source: Source, parsed: ParsedFile, history: GitHistory
) -> Location | None:
    in_own_file = source.file == anchor.file
    named = _stamped_symbol(stamped, parsed)

    def stood_there(name: str | None) -> bool:
        """Whether the file had this name at the stamp's time, so that it is another's."""
        versions = _at_the_stamp(anchor, stamped, source.file, history)
        return any(name in past.parsed(anchor.form).symbols for past in versions)

    if named:
        verbatim = digest(source.excerpt(named.lines)) == stamped.text
        # Lines leave out the context, so they decide only where the parse cannot.
        same = digest_units(named.units) == stamped.content or (verbatim and named.garbled)
        if in_own_file:
            note = "changed outside its own lines" if verbatim and not same else None
            return Location("match" if same else "drifted", named.lines, anchor.symbol, note)
        if same and stood_there(named.name):
            note = "removed from its file; this copy was already here"
            return Location("drifted", named.lines, anchor.symbol, note, score=0)
        if same:
            return Location("moved", named.lines, anchor.symbol)
    name = own_name(anchor.symbol or "")
    for location in sorted(
        _successors(anchor, stamped, source, parsed, history), key=Location.rank
    ):
        if not stood_there(location.symbol):
            return location
    if in_own_file and parsed.damaged and name in (source.text or ""):
        return Location("unchecked", None, anchor.symbol, "the file has syntax errors", score=0)
    return None


def _successors(
    anchor: Anchor, stamped: Fingerprint, source: Source, parsed: ParsedFile, history: GitHistory
) -> Iterator[Location]:
    """What the symbol may have become, nearest to its old place first."""
    name = own_name(anchor.symbol or "")
    in_own_file = source.file == anchor.file
    line = anchor.lines[0] if anchor.lines else 1
    for symbol in sorted(parsed.symbols.values(), key=lambda other: abs(other.lines[0] - line)):
        kept_name = symbol.name.rpartition(".")[2] == name
        how = "moved" if kept_name else "renamed"
        score = source.pairs.likeness(stamped, symbol.lines)
        if not (
            kept_name or in_own_file or (stamped.words >= _DISTINCTIVE and score >= _LIKE_HERE)
        ):
            continue
        if len(symbol.units) == stamped.size and stamped.content in (
            digest_units(symbol.named(name)),
            digest_units(symbol.named(name, recursive=True)),
        ):
            # With fewer copies than before, this is one that stayed, and ours was deleted.
            if in_own_file and parsed.copies(symbol) < stamped.copies:
                continue
            telling = stamped.size >= _TELLING
            if symbol.is_value:
                # Its place says nothing: one setting is often replaced by another on its line.
                is_same = telling and stamped.words >= _TELLING_WORDS
            else:
                is_same = telling or _in_place(anchor, stamped, source, symbol.lines, history)
            if kept_name or is_same:
                yield Location(how, symbol.lines, symbol.name)
            else:
                note = "perhaps renamed, but too short to tell"
                yield Location("drifted", symbol.lines, symbol.name, note, max(score, _LIKE_HERE))
            continue
        bonus = _SAME_NAME_BONUS if kept_name else 0.0
        if symbol is _stamped_symbol(stamped, parsed):
            bonus += _SAME_FULL_NAME_BONUS
        score += bonus
        if score >= _least_score(in_own_file=in_own_file, kept_name=kept_name):
            yield _candidate(how, symbol.lines, symbol.name, score)


def _least_score(*, in_own_file: bool, kept_name: bool) -> float:
    """How alike a symbol must be to count as a candidate."""
    if in_own_file:
        return _LIKE_HERE
    return _LIKE_ELSEWHERE if kept_name else _UNMISTAKABLE


def _in_place(
    anchor: Anchor, stamped: Fingerprint, source: Source, lines: Lines, history: GitHistory
) -> bool:
    """Whether these lines stand between the two that were around the stamped ones."""
    if source.file != anchor.file or not anchor.lines:
        return False
    versions = history.versions(anchor.commit, anchor.file)
    past = next((past for past in versions if past.state == stamped.file), None)
    if not past or anchor.lines[1] > len(past.lines):
        return False
    return spans.neighbours(past, anchor.lines) == spans.neighbours(source, lines)


def _candidate(how: str, lines: Lines, symbol: str | None, score: float) -> Location:
    return Location("drifted", lines, symbol, f"probably {how} and edited", score)
