"""The page that shows what an agent would be told: its brief, or what each hook would say.

Both come from the real code, and leave no delivery.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager

from msgspec import Struct
from msgspec.structs import replace

from strata.anchors.address import parse_address
from strata.briefs.compiler import SMALLEST_BUDGET, Compiled, tokens_in
from strata.briefs.excerpts import note_if_behind
from strata.core.context import Bearer, Context
from strata.hooks.rehearsal import rehearse
from strata.model.anchors import Lines
from strata.model.errors import StrataError
from strata.model.events import Author, short
from strata.model.input import convert
from strata.model.visibility import ROLES
from strata.ops.brief import Brief, brief_with_sections
from strata.server import replies
from strata.server.console.page_types import Page, PageRequest
from strata.server.restrictions import MOST
from strata.sources.excerpts import Excerpt
from strata.views import excerpt_lines

_FACES = {"tool": "MCP tool", "command": "Command"}
_EVENTS = ("start", "prompt", "read", "post-edit", "failure", "stop")
_MOST_FILES = 5


class BriefLine(Struct):
    text: str
    tokens: int
    id: str | None = None
    scope: str | None = None
    excerpt: Excerpt | None = None


class Layer(Struct):
    heading: str
    tokens: int
    lines: list[BriefLine]


class Said(Struct):
    """What one hook says. Its text is None if the form lacks what that moment needs."""

    event: str
    text: str | None = None
    tokens: int = 0
    layers: list[Layer] = []


def view_as(context: Context, ask: PageRequest) -> Page:
    records = context.reading()
    own_role = context.role(None)
    readable = records.reader.scopes
    scopes = [s for s in context.fleet.active if readable is None or s.id in readable]
    scope = ask.query.get("scope") or context.home or scopes[0].id
    show = ask.choice("show", "brief", "hooks")
    form = {
        "show": show,
        "scopes": scopes,
        "scope": scope,
        "roles": list(ROLES) if own_role == "worker" else [own_role],
        "faces": _FACES,
        "least": SMALLEST_BUDGET,
        "most": MOST["budget"],
        "usual": context.store.config.brief_budget,
    }
    try:
        # The command loads no model for a brief, so with a task the two can differ.
        context.caller = replace(context.caller, resident=ask.choice("face", *_FACES) == "tool")
        scope = context.readable_scope(scope, records)
        told = _brief(context, ask, scope) if show == "brief" else _hooks(context, ask, scope)
    except StrataError as error:  # the form stays, to be corrected, and no brief stands under it
        return Page("view_as.html", replies.status_of(error), error=error, **form)
    return Page("view_as.html", error=None, **form, **told)


def _files(ask: PageRequest) -> list[str]:
    return [name.strip() for name in ask.query.get("files", "").split(",") if name.strip()]


@contextmanager
def _as_agent(context: Context, scope: str, role: str | None) -> Iterator[Context]:
    """An operator asks as a new session of the scope, and an agent as itself."""
    bearer = context.caller.bearer
    assert bearer
    bearer = replace(bearer, role=context.role(role))
    if context.binding.is_operator and scope in context.fleet.scopes:
        author = Author("agent", scope=context.fleet.open_scope(scope))
        bearer = Bearer(author, bearer.role, sources=bearer.sources, reads=None)
    with closing(Context(replace(context.caller, bearer=bearer))) as theirs:
        yield theirs
        context.notices += theirs.notices


def _brief(context: Context, ask: PageRequest, scope: str) -> dict[str, object]:
    budget = min(ask.number("budget", context.store.config.brief_budget), MOST["budget"])
    asked = {
        "task": ask.query.get("task"),
        "files": _files(ask),
        "role": ask.query.get("role"),
        "budget": budget,
        "no_receipt": True,
    }
    request = convert(asked, Brief)
    with _as_agent(context, scope, None) as theirs:
        request.scope = None if scope == theirs.home else scope
        told, compiled = brief_with_sections(theirs, request)
    layers = _layers(context, compiled)
    weights = Counter[str]()
    for layer in layers:
        for line in layer.lines:
            if line.scope:
                weights[line.scope] += line.tokens
    rest = compiled.tokens - sum(layer.tokens for layer in layers)
    return {
        "told": told,
        "budget": budget,
        "layers": [*layers, Layer("Preamble and footer", rest, list(map(_line, compiled.frame)))],
        "weights": sorted(weights.items(), key=lambda pair: context.fleet.breadth(pair[0])),
    }


def _hooks(context: Context, ask: PageRequest, scope: str) -> dict[str, object]:
    with _as_agent(context, scope, ask.query.get("role")) as theirs:
        if scope != theirs.home:
            raise StrataError(
                "not_permitted", f"Your hooks are those of {theirs.home}. Choose that scope."
            )
        places = _places(theirs, ask)
        moments = rehearse(theirs, ask.query.get("task", ""), places, ask.query.get("error", ""))
        note_if_behind(theirs)
    said = {event: Said(event) for event in _EVENTS}
    for moment in moments:
        layers = _layers(context, moment.told) if moment.told else []
        if asides := list(map(_line, moment.asides)):
            layers.append(Layer("In Strata's own words", sum(a.tokens for a in asides), asides))
        said[moment.event] = Said(moment.event, moment.text, tokens_in(moment.text), layers)
    return {"moments": list(said.values())}


def _places(context: Context, ask: PageRequest) -> dict[str, list[Lines]]:
    """The lines of each file that the form names, or none for all of it."""
    names = _files(ask)
    if len(names) > _MOST_FILES:
        raise StrataError("bad_input", f"Name at most {_MOST_FILES} files.")
    places: dict[str, list[Lines]] = {}
    for name in names:
        context.require_code("Reading a file")
        address = parse_address(name)
        file = context.path(address.file)
        ranges = places.setdefault(file, [])
        if address.symbol or address.lines:
            ranges += filter(None, [context.tree.stamp(replace(address, file=file)).lines])
    return places


def _layers(context: Context, compiled: Compiled) -> list[Layer]:
    """A layer for each section."""
    records = context.reading_already_known().by_id(compiled.included)
    excerpts = {excerpt_lines.line(excerpt): excerpt for excerpt in compiled.excerpts}
    layers = []
    for section in compiled.sections:
        lines = []
        for record_id, text in section.rows:
            line = _line(text)
            if record_id:
                line.id = short(record_id)
                line.scope = records[record_id].scope if record_id in records else None
            elif excerpt := excerpts.get(text):
                line.id = short(excerpt.id)
                line.excerpt = excerpt
            lines.append(line)
        layers.append(Layer(section.title, section.tokens, lines))
    return layers


def _line(text: str) -> BriefLine:
    return BriefLine(text, tokens_in(f"{text}\n"))
