"""`strata replace`: file an edited copy of a record, which supersedes it."""

from typing import Annotated, Any

from msgspec import structs

from strata.anchors import cited
from strata.core import stamps
from strata.core.batch import Batch, require_live, writing
from strata.core.changes import Acted, after_act, answers_to, find_changeable
from strata.core.citations import cite
from strata.core.context import Context
from strata.core.filing import Filing, Prepared
from strata.core.registry import Request, Topic, operation
from strata.llm.after_write import ask_judge
from strata.model import drafts, rights
from strata.model.drafts import NOT_SECRET, Draft
from strata.model.errors import StrataError, UsageError, suggest
from strata.model.events import short
from strata.model.input import Id, about
from strata.model.kinds import kind_of, section_named
from strata.model.links import Link
from strata.model.records import SETTABLE, Content, Record
from strata.model.values import Authority, Base
from strata.store.index.where import LIVE, OLDEST, equal, replaced_by
from strata.views import lines

TEXTS = ("title", "why", "slug", "subject", "stale_after", "forbid", "forbid_command", "check")
LISTS = ("tags", "sources", "paths")


class Replace(Request, kw_only=True):
    id: Id
    title: Annotated[str | None, about("The new claim", positional=True, metavar="TEXT")] = None
    why: Annotated[str | None, about("The new reason. Any empty text removes its field")] = None
    passage: Annotated[str | None, about("The new text, of a record that was ingested")] = None
    sections: Annotated[dict[str, str], about("New text under these headings", "--section")] = {}
    slug: Annotated[str | None, about("Names it KIND.SLUG")] = None
    subject: Annotated[str | None, about("The topic that rival claims would share")] = None
    stale_after: Annotated[str | None, about("YYYY-MM-DD after which it has expired")] = None
    tags: Annotated[list[str], about("All its tags", "--tag")] = []
    sources: Annotated[list[str], about("All its citations", "--source")] = []
    paths: Annotated[list[str], about("All the globs of the files that it governs")] = []
    forbid: Annotated[str | None, about("The regex that it bans in files")] = None
    forbid_command: Annotated[
        str | None, about("The regex for how banned commands start", metavar="REGEX")
    ] = None
    check: Annotated[str | None, about("The command that must pass")] = None
    drop: Annotated[
        list[str],
        about(
            "Leave out a list, such as `tags`, or one item: anchors:FILE#SYMBOL, links:REL:ID, "
            "evidence:ID, commits:ID, env:FILE or file_hashes:FILE",
            metavar="PART",
        ),
    ] = []
    restamp: Annotated[
        bool, about("It describes today's code: stamp its anchors again, and drop those now gone")
    ] = False
    not_secret: Annotated[bool, about(NOT_SECRET, mcp=False)] = False


class Replaced(Acted, kw_only=True):
    """The replacement."""

    @property
    def ok(self) -> bool:
        return self.authority != Authority.DECLINED

    def render(self) -> str:
        if self.ok:
            return Acted.render(self)
        return f"Declined, so the old record stands. {lines.defused(self.reason or '')}"


@operation(
    topic=Topic.WRITE,
    order=35,
    mcp=True,
    http=True,
    is_act=True,
    creates_record=True,
    example='replace constraint.no-raw-sql "Queries go through the ORM, except in reports"',
)
def replace(context: Context, request: Replace) -> Replaced:
    """Edit a record: file a copy with these changes, which supersedes it.

    All else is carried over exactly, with its standing, its answer, its publication and what it
    was to supersede. Verdicts stay with the old words.
    """
    with writing(context) as batch:
        old = find_changeable(batch, request.id)
        _require_replaceable(context, old)
        filing = Filing(batch)
        edited = _edited(filing, old, request)
        if not context.author.is_operator and (same := filing.duplicate(edited)):
            raise StrataError(
                "duplicate",
                f"That is the same as {short(same.id)}. "
                f"Run `strata supersede {short(old.id)} {short(same.id)}`.",
            )
        new = filing.file(edited)
        _carry_state(batch, old, new)
    ask_judge(filing)
    return after_act(context, new, Replaced)


def _require_replaceable(context: Context, old: Record) -> None:
    require_live(old)
    if old.kind == "contract":
        raise StrataError("filing_rule", "A contract cannot be edited. Make a new one.")
    if old.standing not in SETTABLE or len(answers_to(context, old)) > 1:
        raise StrataError("conflict", f"Two clones disagree about {old.name}. Settle that first.")


def _edited(filing: Filing, old: Record, request: Replace) -> Prepared:
    context = filing.context
    content = _reworded(filing, old, request)
    kept = _kept_parts(old, request.drop)
    links: list[Link] = kept.pop("links")
    evidence: list[str] = kept.pop("evidence")
    emptied = {name: () for name in LISTS if name in request.drop}
    content = structs.replace(content, **{name: tuple(kept[name]) for name in kept}, **emptied)
    if request.restamp:
        content = _restamped(context, old, content)
    content = _with_citations(context, old, content, restamp=request.restamp)
    is_same = (content, links, evidence) == (old.content, old.links, old.evidence)
    if is_same and not context.is_dry_run:
        raise UsageError("Nothing was edited. Give the new words, or another part to change.")
    kind = drafts.kind_after_edit(old, content, links, evidence)
    is_rule = old.is_rule or old.proposed == Authority.DIRECTIVE
    # A receipt that is missing here, or was redacted, proves nothing and cannot be cited.
    proofs = [proof.id for proof in old.proofs if proof.id in evidence]
    return Prepared(
        kind=kind,
        base=old.base,
        scope=filing.scope(old.scope),
        proposed=Authority.DIRECTIVE if is_rule else Authority.CONTEXT,
        standing=old.standing,
        content=content,
        links=links,
        replaces=[old, *_was_to_supersede(filing, old)],
        evidence=cite(filing.reading, proofs, kind, content.failed, old.base),
        not_secret=filing.screen(content, overrule=request.not_secret or _was_let_in(filing, old)),
    )


def _reworded(filing: Filing, old: Record, request: Replace) -> Content:
    """The old content with the request's edits. Only those are tidied as a new claim's are."""
    content = old.content
    kind = kind_of(old.kind)
    edits: dict[str, Any] = {
        name: value
        for name in (*TEXTS, *LISTS)
        if (value := getattr(request, name)) not in (None, [])
    }
    draft = Draft(**{"kind": old.kind, "title": "", **edits})
    drafts.check_size(draft)
    # This comes before any error that could repeat the text.
    filing.screen(draft, overrule=request.not_secret)
    tidied = drafts.content_of(kind, draft)
    changes = {name: getattr(tidied, name) for name in edits}
    if "paths" in changes:
        changes["paths"] = tuple(map(filing.glob, tidied.paths))
    if changes.get("title", content.title) != content.title:
        changes["user_said"] = False
    sections = dict(content.sections)
    if request.passage is not None:
        if content.passage is None:
            raise UsageError(f"{old.name} was not ingested, so it has no passage. Edit its `why`.")
        if (passage := drafts.tidy(request.passage)) != content.passage:
            # The reason and the sections were cut from the old text.
            changes = {"why": None, **changes, "passage": passage}
            sections = {}
    elif content.passage is not None and ("why" in edits or request.sections):
        raise UsageError(f"Agents are given the passage of {old.name}. Edit its `passage`.")
    for name, text in request.sections.items():
        heading = name if name in content.sections else section_named(kind, name)
        sections[heading] = drafts.tidy(text) or ""
        if not sections[heading]:
            del sections[heading]
    return structs.replace(content, **changes, sections=sections)


def parts_of(record: Record) -> dict[str, list[tuple[str, Any]]]:
    """What can be left out item by item: each list, with each item's name for `drop`."""
    content = record.content
    return {
        "anchors": [(anchor.address, anchor) for anchor in content.anchors],
        "links": [(f"{link.rel}:{short(link.target)}", link) for link in record.links],
        "evidence": [(short(key), key) for key in record.evidence],
        "commits": [(short(commit), commit) for commit in content.commits],
        "env": [(bound.file, bound) for bound in content.env],
        "file_hashes": [(hashed.file, hashed) for hashed in content.file_hashes],
    }


def _kept_parts(old: Record, drop: list[str]) -> dict[str, list[Any]]:
    parts = parts_of(old)
    items = [f"{part}:{name}" for part in parts for name, _ in parts[part]]
    for name in drop:
        if name not in (*LISTS, *parts, *items):
            hint = suggest(name, (*items, *LISTS, *parts))
            raise UsageError(f"{old.name} has no {name[:100]!r} to drop. {hint}")
    return {
        part: [item for name, item in named if part not in drop and f"{part}:{name}" not in drop]
        for part, named in parts.items()
    }


def _restamped(context: Context, old: Record, content: Content) -> Content:
    stamps.allow_fetching(context)
    places = context.viewer.places(old, thorough=True)
    anchors = [
        context.tree.stamp(stamps.address_at(anchor, place))
        for anchor, place in zip(old.content.anchors, places, strict=True)
        if anchor in content.anchors and place.state != "gone"
    ]
    return structs.replace(
        content,
        anchors=tuple(anchors),
        env=stamps.hashes(context, (bound.file for bound in content.env)),
        file_hashes=stamps.hashes(context, (hashed.file for hashed in content.file_hashes)),
    )


def _with_citations(context: Context, old: Record, content: Content, *, restamp: bool) -> Content:
    """Watch the files that the new words name. A file that the old ones named keeps its stamp."""
    earlier = old.content
    same_words = all(
        getattr(content, n) == getattr(earlier, n) for n in ("title", "why", "sources")
    )
    has_files = old.base != Base.USER and context.checkout.has_code
    if not has_files or (same_words and not restamp):
        return content
    if not cited.may_cite(content):
        return structs.replace(content, cited=None)
    watched = {(a.file, a.symbol): a for a in cited.stamp(content, context.tree.own)}
    if not restamp:
        words = "\n".join((content.title, content.why or "", *content.sources))
        for anchor in earlier.cited or ():
            # A file that has gone cannot be stamped, and is still worth a warning.
            if (anchor.file, anchor.symbol) in watched or anchor.file in words:
                watched[anchor.file, anchor.symbol] = anchor
    return structs.replace(content, cited=tuple(watched.values()))


def _was_to_supersede(filing: Filing, old: Record) -> list[Record]:
    others = filing.reading.records(replaced_by(old.id) & LIVE, OLDEST)
    return [other for other in others if any(change.by == old.id for change in other.waiting)]


def _was_let_in(filing: Filing, old: Record) -> bool:
    """Whether the caller is an operator, and one has said that the old words hold no secret."""
    if not filing.context.author.is_operator:
        return False
    events = filing.reading.events(equal("id", old.id))
    return any(stored.event.id == old.id and stored.event.terms.not_secret for stored in events)


def _carry_state(batch: Batch, old: Record, new: Record) -> None:
    context = batch.context
    if old.answer is not None:
        batch.change(new, "answer", old.answer)
    elif old.reason and old.authority != Authority.PENDING:
        batch.change(new, "status", old.reason, standing=old.standing)
    if old.published and not rights.to_publish(context.author, context.checkout.branch, new):
        batch.change(new, "publish")
