"""`strata brief`: give the few things that an agent must know for a task."""

from typing import Annotated

from msgspec import Meta, Struct

from strata.briefs.briefing import Briefing
from strata.briefs.compiler import SMALLEST_BUDGET, Compiled
from strata.briefs.review import LENSES
from strata.core.context import Context
from strata.core.filters import ROLE, AsOf
from strata.core.registry import Request, Topic, operation
from strata.model.errors import UsageError, suggest
from strata.model.input import Count, about
from strata.sources.excerpts import Excerpt
from strata.views import lines

_FORMATS = ("markdown", "system", "json")
Budget = Annotated[int, Meta(ge=SMALLEST_BUDGET, le=10**7)]


class Brief(Request, kw_only=True):
    task: Annotated[str | None, about("What you are about to do")] = None
    files: Annotated[list[str], about("Files that you will work on", "--file")] = []
    role: Annotated[str | None, ROLE] = None
    budget: Annotated[Budget | None, about("The most tokens; 2000 unless configured")] = None
    scope: Annotated[str | None, about("As an agent of this scope would get it", mcp=False)] = None
    format: Annotated[str, about("markdown, system (a system prompt) or json", mcp=False)] = (
        "markdown"
    )
    contract: Annotated[str | None, about("The contract that you work on or review")] = None
    round: Annotated[Count | None, about("Of a review: 1 read, 2 judge, 3 settle")] = None
    lens: Annotated[list[str], about(f"{', '.join(LENSES)} or your own words")] = []
    as_of: AsOf = None
    no_receipt: Annotated[bool, about("Leave no delivery", mcp=False)] = False


class Briefed(Struct):
    text: str
    included: list[str]
    excerpts: list[Excerpt]
    tokens: int
    cut: int
    gaps: list[str]
    scope: str | None
    role: str
    delivery: str | None

    def render(self) -> str:
        return self.text


@operation(
    topic=Topic.READ,
    order=10,
    read_only=True,
    mcp=True,
    default_tool=10,
    full_description=True,
    http=True,
    example='brief --task "rotate session keys" --file auth/session.py',
)
def brief(context: Context, request: Brief) -> Briefed:
    """Get the few things you must know: binding directives, then what bears on your task.

    Call it before you start, with the task and the files.
    """
    briefed, _ = brief_with_sections(context, request)
    return briefed


def brief_with_sections(context: Context, request: Brief) -> tuple[Briefed, Compiled]:
    """The brief, and what the compiler made it of."""
    if request.format not in _FORMATS:
        hint = suggest(request.format, _FORMATS)
        raise UsageError(f"{request.format!r} is not a format. {hint}")
    context.rewind(request.as_of)
    briefing = Briefing(context, request.task, request.files, request.role, request.scope)
    choice = briefing.choose(request.budget, request.contract, request.round, request.lens)
    compiled = briefing.compile(
        choice, request.budget, system=request.format == "system", command=_again(request)
    )
    context.notices += briefing.missing_rules()
    if briefing.task or briefing.files:  # only then are the sources read
        from strata.briefs.excerpts import note_if_behind

        note_if_behind(context)
    delivery = None if request.no_receipt else briefing.deliver(compiled, "brief")
    briefed = Briefed(
        text=compiled.text,
        included=compiled.included,
        excerpts=compiled.excerpts,
        tokens=compiled.tokens,
        cut=compiled.cut,
        gaps=choice.gaps,
        scope=briefing.home,
        role=briefing.reading.reader.role,
        delivery=delivery,
    )
    return briefed, compiled


def _again(request: Brief) -> str:
    """How to see what was cut."""
    if request.task:
        return "`strata search` the task, or ask again with `--budget {budget}`"
    if request.files:
        return "`strata catalog --file FILE`, or ask again with `--budget {budget}`"
    scope = f" --scope {lines.word(request.scope)}" if request.scope else ""
    return f"`strata catalog --standing live{scope}`"
