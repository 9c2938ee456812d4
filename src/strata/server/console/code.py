"""The page of a file, a symbol or some lines, from `strata why`, and the list of files."""

from collections import defaultdict
from contextlib import suppress
from itertools import islice

from msgspec import Struct

from strata.anchors.address import parse_address
from strata.anchors.file_types import is_document
from strata.anchors.parse.registry import language_of
from strata.anchors.sources import Source
from strata.core.context import Context
from strata.model.anchors import Lines
from strata.model.errors import StrataError
from strata.ops.why import Explanation, Why, why
from strata.server.console import code_blocks, paging
from strata.server.console.code_blocks import Note
from strata.server.console.page_types import Page, PageRequest
from strata.sources.history.blame import blame
from strata.system import secrets

_BLAME_SECONDS = 5
_LATEST_COMMITS = 200
_LATEST_RECORDS = 200
_NAMED_FILES = 5
_MOST_SYMBOLS = 400
_LONGEST_PARSED = 1_000_000


class FileRow(Struct):
    file: str
    commits: int  # among the latest


def code_page(context: Context, ask: PageRequest) -> Page:
    if "at" not in ask.query:
        return _file_list(context, ask)
    given = ask.query["at"]
    context.require_code("Showing a file")
    # One answer for every other path, so that it does not tell which of them exist.
    if not (ask.served.is_listed(given) or ask.served.is_listed(parse_address(given).file)):
        raise StrataError(
            "not_found",
            f"{given[:200]!r} is no file of the project that git tracks. Find one under Code.",
        )
    explained = why(context, Why(file=given))
    source = context.tree.own.source(explained.file)
    extent = source.extent if source else None
    is_withheld = not _may_show(context, explained.file)
    span = None if is_withheld or not extent else explained.lines or extent
    notes = _notes(context, explained, span)
    blocks = []
    symbols = []
    if source and span:
        # All of it is masked, since a secret may begin above the lines that are shown.
        lines = secrets.mask("\n".join(source.lines)).split("\n")
        blocks = code_blocks.blocks(lines, span, [note for note in notes if note.lines])
        symbols = _symbols(source)
    return Page(
        "code.html",
        why=explained,
        blocks=blocks,
        general=[note for note in notes if not note.lines],
        symbols=symbols,
        is_withheld=is_withheld,
        listed=[c.file for c in explained.changes_with if ask.served.is_listed(c.file)],
    )


def _may_show(context: Context, file: str) -> bool:
    """An agent's token is for memory, so it gets files only from a server that gives sources."""
    bearer = context.caller.bearer
    if bearer and bearer.sources:
        return True
    return context.author.is_operator and not is_document(file)


def _notes(context: Context, explained: Explanation, span: Lines | None) -> list[Note]:
    """Each record and excerpt, with those of the lines in `span` that it bears on."""
    if span is None:
        return [Note(record=view) for view in explained.records] + [
            Note(excerpt=excerpt) for excerpt in explained.excerpts
        ]
    whole = context.tree.own.source(explained.file)
    notes = []
    for view in explained.records:
        lines: set[int] = set()
        for place in (*view.anchors, *view.cited):
            is_here = place.file == explained.file and not place.repo and place.state != "gone"
            is_whole = not place.symbol and whole is not None and place.lines == whole.extent
            if is_here and place.lines and not is_whole:
                lines.update(range(max(place.lines[0], span[0]), min(place.lines[1], span[1]) + 1))
        notes.append(Note(record=view, lines=sorted(lines)))
    blamed = _lines_by_commit(context, explained)
    for excerpt in explained.excerpts:
        own = [line for line in blamed.get(excerpt.commit or "", []) if span[0] <= line <= span[1]]
        notes.append(Note(excerpt=excerpt, lines=own))
    return notes


def _lines_by_commit(context: Context, explained: Explanation) -> dict[str, list[int]]:
    lines = defaultdict(list)
    with context.sources.tolerating_faults():
        history = context.sources.history
        if history and any(excerpt.commit for excerpt in explained.excerpts):
            ranges = [explained.lines] if explained.lines else []
            commits = blame(history, explained.file, ranges, _BLAME_SECONDS, committed=False)
            for line, commit in sorted(commits.items()):
                lines[commit].append(line)
    return lines


def _symbols(source: Source) -> list[str]:
    with suppress(StrataError):
        if len(source.text or "") <= _LONGEST_PARSED:
            symbols = source.parsed("symbol").symbols.values()
            names = [symbol.name for symbol in sorted(symbols, key=lambda symbol: symbol.lines)]
            return [name for name in names[:_MOST_SYMBOLS] if secrets.mask(name) == name]
    return []


def named_by(ask: PageRequest, query: str) -> list[str]:
    """The few files that a search names, by their path or their own name."""
    wanted = query.casefold()
    if len(wanted.split()) > 1:
        return []
    named = [
        file
        for file in ask.served.listed()
        if wanted in (path := file.casefold())
        and (f"/{path}".endswith(f"/{wanted}") or path.rpartition("/")[2].startswith(f"{wanted}."))
    ]
    return sorted(named, key=lambda file: (file.count("/"), file))[:_NAMED_FILES]


def _lately_changed(context: Context) -> dict[str, int]:
    with context.sources.tolerating_faults():
        if history := context.sources.history:
            return history.lately_changed(_LATEST_COMMITS)
    return {}


def busiest(context: Context, ask: PageRequest) -> list[FileRow]:
    """The few files of code that have changed most of late, as places to start."""
    changes = _lately_changed(context)
    files = sorted(changes, key=lambda file: (-changes[file], file))
    code = (file for file in files if language_of(file) and ask.served.is_listed(file))
    return [FileRow(file, changes[file]) for file in islice(code, _NAMED_FILES)]


def _file_list(context: Context, ask: PageRequest) -> Page:
    """List the files whose paths have the query's words. Those that most is known of are first."""
    words = ask.query.get("q", "").casefold().split()
    files = [file for file in ask.served.listed() if all(w in file.casefold() for w in words)]
    reading = context.reading()
    latest = reading.records(reading.live_and_available, limit=_LATEST_RECORDS)
    anchored = {anchor.file for record in latest for anchor in record.content.anchors}
    changes = _lately_changed(context)
    files.sort(key=lambda file: (file not in anchored, -changes.get(file, 0), file))
    paged = paging.of_list(files, ask)
    paged.items = [FileRow(file, changes.get(file, 0)) for file in paged.items]
    return Page("files.html", paged=paged, anchored=anchored)
