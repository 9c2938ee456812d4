"""The page that shows the brief an agent would get, section by section.

It is the real brief, and leaves no delivery.
"""

from collections import Counter
from contextlib import closing

from msgspec import Struct
from msgspec.structs import replace

from strata.briefs.compiler import SMALLEST_BUDGET, Compiled, tokens_in
from strata.core.context import Bearer, Context
from strata.model.errors import StrataError
from strata.model.events import Author, short
from strata.model.input import convert
from strata.model.visibility import ROLES
from strata.ops.brief import Brief, Briefed, brief_with_sections
from strata.server import replies
from strata.server.console.page_types import Page, PageRequest
from strata.server.restrictions import MOST

_FACES = {"tool": "MCP tool", "command": "Command"}


class BriefLine(Struct):
    text: str
    tokens: int
    id: str | None
    scope: str | None


class Layer(Struct):
    heading: str
    tokens: int
    lines: list[BriefLine]


def view_as(context: Context, ask: PageRequest) -> Page:
    records = context.reading()
    own_role = context.role(None)
    readable = records.reader.scopes
    scopes = [s for s in context.fleet.active if readable is None or s.id in readable]
    scope = ask.query.get("scope") or context.home or scopes[0].id
    form = {
        "scopes": scopes,
        "scope": scope,
        "roles": list(ROLES) if own_role == "worker" else [own_role],
        "faces": _FACES,
        "least": SMALLEST_BUDGET,
        "most": MOST["budget"],
        "usual": context.store.config.brief_budget,
    }
    try:
        told = _told(context, ask, scope)
    except StrataError as error:  # the form stays, to be corrected, and no brief stands under it
        return Page("view_as.html", replies.status_of(error), error=error, **form)
    return Page("view_as.html", error=None, **form, **told)


def _told(context: Context, ask: PageRequest, scope: str) -> dict[str, object]:
    records = context.reading()
    budget = min(ask.number("budget", context.store.config.brief_budget), MOST["budget"])
    # The command loads no model for a brief, so with a task the two can differ.
    context.caller = replace(context.caller, resident=ask.choice("face", *_FACES) == "tool")
    asked = {
        "task": ask.query.get("task"),
        "files": [name.strip() for name in ask.query.get("files", "").split(",") if name.strip()],
        "role": ask.query.get("role"),
        "budget": budget,
        "no_receipt": True,
    }
    told, compiled = _brief(context, context.readable_scope(scope, records), convert(asked, Brief))
    scope_of = {key: record.scope for key, record in records.by_id(told.included).items()}
    layers = _layers(compiled, scope_of)
    weights = Counter[str]()
    for layer in layers:
        for line in layer.lines:
            if line.scope:
                weights[line.scope] += line.tokens
    return {
        "told": told,
        "budget": budget,
        "layers": layers,
        "weights": sorted(weights.items(), key=lambda pair: context.fleet.breadth(pair[0])),
    }


def _brief(context: Context, scope: str, request: Brief) -> tuple[Briefed, Compiled]:
    """Compile the brief. An operator asks as a new session of the scope, an agent as itself."""
    if not (context.binding.is_operator and scope in context.fleet.scopes):
        request.scope = None if scope == context.home else scope
        return brief_with_sections(context, request)
    author = Author("agent", scope=context.fleet.open_scope(scope))
    operator = context.caller.bearer
    sources = operator is not None and operator.sources
    agent = Bearer(author, context.role(None), sources=sources, reads=None)
    with closing(Context(replace(context.caller, bearer=agent))) as theirs:
        told = brief_with_sections(theirs, request)
        context.notices += theirs.notices
    return told


def _layers(compiled: Compiled, scope_of: dict[str, str]) -> list[Layer]:
    """A layer for each section, and a last one for everything around them."""
    layers = []
    for section in compiled.sections:
        lines = [_line(text, record_id, scope_of) for record_id, text in section.rows]
        layers.append(Layer(section.title, section.tokens, lines))
    frame = [_line(text, None, scope_of) for text in compiled.frame]
    rest = compiled.tokens - sum(layer.tokens for layer in layers)
    return [*layers, Layer("Preamble and footer", rest, frame)]


def _line(text: str, record_id: str | None, scope_of: dict[str, str]) -> BriefLine:
    tokens = tokens_in(f"{text}\n")
    if record_id is None:
        return BriefLine(text, tokens, id=None, scope=None)
    return BriefLine(text, tokens, id=short(record_id), scope=scope_of.get(record_id))
