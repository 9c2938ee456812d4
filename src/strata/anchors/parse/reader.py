"""Choosing how to parse a file: through its grammar, as words, or as lines."""

from strata.anchors.parse.languages.sql import SQL
from strata.anchors.parse.parsed import Comments, ParsedFile, Prose
from strata.anchors.parse.registry import language_of, missing_package

PARSE_LIMIT = 2_000_000  # characters


def parse_file(file: str, text: str, lines: list[str], *, prose: bool) -> ParsedFile:
    language = language_of(file)
    if prose:
        return Comments(file, text, lines) if language else Prose(file, text, lines)
    if not language or len(text) > PARSE_LIMIT or missing_package(language.grammar):
        return ParsedFile(file, text, lines)
    if language is SQL:
        from strata.anchors.parse.sql_script import SqlScript

        return SqlScript(file, text, lines)
    from strata.anchors.parse.syntax import parse_code

    return parse_code(file, text, lines, language) or ParsedFile(file, text, lines)
