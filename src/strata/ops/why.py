"""`strata why`: the records, documents, commits and companions of a file, symbol or lines."""

from pathlib import PurePosixPath
from typing import Annotated, Any

from msgspec import Struct

from strata.anchors.address import own_name, parse_address
from strata.briefs.briefing import Briefing
from strata.briefs.deliver import note_reading
from strata.briefs.excerpts import note_if_behind, uncited
from strata.core.context import Context
from strata.core.registry import Request, Topic, operation
from strata.model import globs
from strata.model.anchors import Address, Lines
from strata.model.errors import StrataError, plural
from strata.model.input import about
from strata.model.records import Record
from strata.model.values import Origin
from strata.search import ranker
from strata.search.excerpt_finder import ExcerptFinder
from strata.search.focus import Focus
from strata.search.footing import weighed
from strata.search.ranker import Candidate
from strata.search.record_candidates import record_candidates
from strata.search.task import Task
from strata.sources.excerpts import COMMIT, DOCUMENT, SESSION, Excerpt
from strata.sources.history import companions
from strata.sources.history.companions import Companion
from strata.sources.history.query import Commit
from strata.views import excerpt_lines, lines
from strata.views.record import View

_MOST_RECORDS = 8
_MOST_PASSAGES = 3
_MOST_SESSIONS = 3
_MOST_COMMITS = 5
_MOST_REVERTS = 2
_MOST_COMPANIONS = 5
_BLAME_SECONDS = 10


class Why(Request, kw_only=True):
    file: Annotated[
        str, about("FILE, FILE#SYMBOL or FILE:FIRST-LAST", positional=True, metavar="FILE")
    ]


class Explanation(Struct):
    file: str
    symbol: str | None
    lines: Lines | None
    records: list[View]
    excerpts: list[Excerpt]
    changes_with: list[Companion]
    more_records: int
    scope: str | None

    def render(self) -> str:
        records = [lines.line(view, self.scope) for view in self.records]
        if self.more_records:
            records.append(f"- {plural(self.more_records, 'more record')}: `strata catalog --file`")
        others = [excerpt for excerpt in self.excerpts if not excerpt.is_warning]
        sections = {
            "Records": records,
            "Documents": [excerpt_lines.line(e) for e in others if e.source == DOCUMENT],
            "Sessions": [excerpt_lines.line(e) for e in others if e.source == SESSION],
            "Commits": [excerpt_lines.line(e) for e in others if e.source == COMMIT],
            "Tried and taken back": [excerpt_lines.line(e) for e in self.excerpts if e.is_warning],
            "Changes with": [
                f"- {lines.word(other.file)}, in {other.together} of its last {other.of} commits"
                for other in self.changes_with
            ],
        }
        paragraphs = ["\n".join([f"{name}:", *rows]) for name, rows in sections.items() if rows]
        return "\n\n".join([self._place(), *(paragraphs or ["Nothing is known of it."])])

    def _place(self) -> str:
        place = lines.word(self.file)
        if self.lines:
            place += f":{self.lines[0]}-{self.lines[1]}"
        return f"{place} {lines.word(self.symbol)}" if self.symbol else place


@operation(
    topic=Topic.READ,
    order=25,
    read_only=True,
    mcp=True,
    default_tool=25,
    http=True,
    needs_code=True,
    example="why auth/session.py#renew",
)
def why(context: Context, request: Why) -> Explanation:
    """Show why some code is as it is: its records, documents, commits and companion files.

    It reads the project's documents and history in place, and needs no base.
    """
    file, symbol, span = _locate(context, request.file)
    focus = Focus(
        task=Task(own_name(symbol) if symbol else ""),
        files=[file],
        read={file: [span] if span else []},
        only_files=True,
        with_former_lines=True,
        blame_seconds=_BLAME_SECONDS,
    )
    if not (context.caller.resident or context.caller.bearer):
        context.sources.read_to_the_end(context.caller.progress)
    briefing = Briefing(context, files=[file]) if context.checkout.settings("config.toml") else None
    finder = briefing.finder if briefing else ExcerptFinder(context.sources, lambda _passage: False)
    records = _records(briefing, focus) if briefing else []
    explanation = Explanation(
        file=file,
        symbol=symbol,
        lines=span,
        records=[context.viewer.view(record) for record in records[:_MOST_RECORDS]],
        excerpts=_excerpts(finder, focus, records[:_MOST_RECORDS]),
        changes_with=_companions(context, file),
        more_records=max(0, len(records) - _MOST_RECORDS),
        scope=context.home if briefing else None,
    )
    note_if_behind(context)
    _note_if_in_submodule(context, file)
    if briefing:
        shown = records[:_MOST_RECORDS]
        note_reading(context, "why", explanation.render(), shown, explanation.excerpts)
    return explanation


def _locate(context: Context, given: str) -> tuple[str, str | None, Lines | None]:
    address = parse_address(given)
    if (context.caller.cwd / given.strip()).is_file():  # a name may look like an address
        address = Address(given)
    file = context.path(address.file)
    path = context.checkout.root / file
    if path.is_dir():
        raise StrataError("bad_input", f"{file} is a folder. Name a file in it.")
    if address.symbol or address.lines:
        anchor = context.tree.stamp(Address(file, address.symbol, address.lines))
        return file, anchor.symbol, anchor.lines
    if not path.exists():
        raise StrataError("not_found", f"There is no {file} in this checkout. Check the path.")
    return file, None, None


def _note_if_in_submodule(context: Context, file: str) -> None:
    for folder in PurePosixPath(file).parents[:-1]:
        if (context.checkout.root / folder / ".git").exists():
            context.notices.append(
                f"{lines.word(str(folder))} has a history of its own. Run `strata why` in there."
            )
            return


def _records(briefing: Briefing, focus: Focus) -> list[Record]:
    file = focus.files[0]
    choice = briefing.choose_unasked([])

    def bears(record: Record) -> bool:
        if globs.matches(record.content.paths, file):
            return True
        if record.origin == Origin.INGEST:
            return False
        watched = briefing.context.viewer.watched(record)
        places = [place for anchor, place in watched if anchor.fingerprints]
        return any(not place.repo and focus.covers(place.file, place.lines) for place in places)

    about_it = [record for record in choice.records() if bears(record)]
    candidates = record_candidates(briefing.reading, about_it, focus)
    candidates = weighed(candidates, briefing.context.viewer.footing)
    records = [candidate.item for candidate in ranker.ranked(candidates)]
    passages = [c.item for c in briefing.finder.ingested(focus) if _passage_bears(c, focus)]
    ingested = briefing.ingested.live_records(passages[:_MOST_PASSAGES])
    return records + [record for record in ingested if record not in records]


def _excerpts(finder: ExcerptFinder, focus: Focus, shown: list[Record]) -> list[Excerpt]:
    candidates = uncited(finder.candidates(focus), shown)
    passages = [c for c in candidates if c.source == DOCUMENT and _passage_bears(c, focus)]
    commits = [c for c in candidates if c.source == COMMIT]
    sessions = [c for c in candidates if c.source == SESSION]
    if focus.task:
        sessions = [c for c in sessions if c.features.get("words")]
    if focus.read[focus.files[0]]:
        commits = [c for c in commits if c.features["lines_read"] or _names_symbol(c)]
    # Asked why, the lines that a commit left count for more than how recent it is.
    commits.sort(key=lambda c: -(c.worth + 4 * c.features["lines_read"] + c.relevance / 4))
    distinct = list(finder.distinct(commits[:100]))
    reverts = [c for c in distinct if isinstance(c.item, Commit) and c.item.is_revert]
    changes = [c for c in distinct if isinstance(c.item, Commit) and not c.item.is_revert]
    return [
        *finder.best(passages, _MOST_PASSAGES, focus),
        *finder.best(sessions, _MOST_SESSIONS, focus),
        *finder.best(changes, _MOST_COMMITS, focus),
        *finder.best(reverts, _MOST_REVERTS, focus),
    ]


def _passage_bears(candidate: Candidate[Any], focus: Focus) -> bool:
    """One that names only the file's folder must name the symbol too."""
    if candidate.features.get("file") == 1:
        return candidate.worth >= 0 or not focus.task or _names_symbol(candidate)
    return candidate.worth >= 0 and _names_symbol(candidate)


def _names_symbol(candidate: Candidate[Any]) -> bool:
    features = candidate.features
    return bool(features.get("phrases") or features.get("title_words") == 1)


def _companions(context: Context, file: str) -> list[Companion]:
    with context.sources.tolerating_faults():
        if history := context.sources.history:
            return companions.frequent(history, file)[:_MOST_COMPANIONS]
    return []
