"""A draft, which is a record as its author gives it, and the filing rules that need no I/O."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Annotated

import msgspec
from msgspec import Struct

from strata.model import limits
from strata.model.anchors import Address
from strata.model.errors import StrataError, suggest
from strata.model.input import about, comma_separated
from strata.model.kinds import KINDS, Kind, kind_named, kind_of, section_named
from strata.model.links import RELATIONS, Link
from strata.model.records import SETTABLE, Content, Record, slug_of
from strata.model.values import Standing

NOT_SECRET = "Operators only: file it although it looks like a secret"
# A model chooses better among few. The default tool takes the other kinds all the same.
_USUAL_KINDS = "decision, constraint, preference, fact, outcome, open-question or note"


class Draft(Struct, kw_only=True):
    kind: Annotated[str, about(", ".join(KINDS), positional=True, for_models=_USUAL_KINDS)]
    title: Annotated[str, about("The claim, in one sentence", positional=True, metavar="TEXT")]
    why: Annotated[str | None, about("The reason; a decision needs one")] = None
    slug: Annotated[str | None, about("Names it KIND.SLUG", mcp=False)] = None
    sections: Annotated[
        dict[str, str], about("Text under the kind's headings", "--section", mcp=False)
    ] = {}
    scope: Annotated[
        str | None, about("Yours by default; or an ancestor, `task` (this branch) or `global`")
    ] = None
    directive: Annotated[bool, about("Propose it as a binding rule")] = False
    user_said: Annotated[bool, about("The title is the user's own words")] = False
    private: Annotated[bool, about("Keep it in this clone, never committed")] = False
    standing: Annotated[str | None, about("current, unsettled, open or rejected", mcp=False)] = None
    subject: Annotated[str | None, about("The topic that rival claims would share", mcp=False)] = (
        None
    )
    tags: Annotated[list[str], about("Labels to filter by", "--tag", mcp=False)] = []
    sources: Annotated[list[str], about("URLs or other citations", "--source")] = []
    stale_after: Annotated[
        str | None, about("YYYY-MM-DD after which it has expired", mcp=False)
    ] = None
    anchors: Annotated[
        list[str | Address], about("FILE, FILE#SYMBOL or FILE:FIRST-LAST", "--anchor")
    ] = []
    repo: Annotated[str | None, about("The anchors' repository URL, if another", mcp=False)] = None
    ref: Annotated[str | None, about("The branch or tag to follow there", mcp=False)] = None
    env: Annotated[list[str], about("Lock files; it is stale once one changes", mcp=False)] = []
    links: Annotated[
        list[str | Link], about(f"REL:ID ({', '.join(RELATIONS)})", "--link", mcp=False)
    ] = []
    contract: Annotated[str | None, about("The contract that it satisfies")] = None
    supersedes: Annotated[list[str], about("Records that this replaces")] = []
    evidence: Annotated[
        list[str], about("Receipts from `run`", "-e", "--evidence", metavar="RECEIPT")
    ] = []
    commits: Annotated[
        list[str], about("Commits that are its evidence", "--commit", alone="HEAD", mcp=False)
    ] = []
    file_hashes: Annotated[
        list[str], about("Files that are its evidence", "--file-hash", mcp=False)
    ] = []
    failed: Annotated[bool, about("This outcome or exemplar is a failure")] = False
    paths: Annotated[list[str], about("Globs of the files that it governs")] = []
    forbid: Annotated[
        str | None, about("A directive's guard: a regex banned in `paths`, or anywhere")
    ] = None
    forbid_command: Annotated[
        str | None,
        about("A directive's guard: a regex for how banned shell commands start", metavar="REGEX"),
    ] = None
    check: Annotated[
        str | None, about("A directive's guard: a command that must pass", mcp=False)
    ] = None
    not_secret: Annotated[bool, about(NOT_SECRET, mcp=False)] = False


def _refused(message: str) -> StrataError:
    return StrataError("filing_rule", message)


def check_size(draft: Draft) -> None:
    if len(draft.title) > limits.TITLE_CHARS:
        raise StrataError(
            "too_large",
            f"The title is over the limit of {limits.TITLE_CHARS:,} characters. "
            "Keep it to the claim, and move the rest to `why` or a section.",
        )
    for name in draft.__struct_fields__:
        value = getattr(draft, name)
        if isinstance(value, list) and len(value) > limits.LIST_ITEMS:
            raise StrataError(
                "too_large",
                f"`{name}` is over the limit of {limits.LIST_ITEMS} items. Split the record.",
            )
    if len(msgspec.json.encode(draft)) > limits.RECORD_BYTES:
        raise StrataError(
            "too_large",
            f"The record is over the limit of {limits.RECORD_BYTES:,} bytes. "
            "Put the text in a document and run `strata ingest` on it.",
        )


def prose_of(draft: Draft) -> tuple[Kind, Content]:
    """The kind that the draft is filed as, and its content less what must be looked up."""
    kind = kind_named(draft.kind)
    content = content_of(kind, draft)
    has_evidence = bool(draft.evidence or draft.commits or draft.file_hashes)
    for rule in _broken_rules(kind, content, directive=draft.directive, has_evidence=has_evidence):
        raise _refused(rule)
    if kind.name == "fact" and not (
        content.sources or draft.anchors or draft.links or has_evidence
    ):
        kind = KINDS["assumption"]
    return kind, content


def kind_after_edit(old: Record, content: Content, links: list[Link], evidence: list[str]) -> str:
    """The kind that an edited record is filed as. Raises if the edit breaks a filing rule.

    A rule that the record already broke, as an imported one may, is not held against the edit.
    """
    kind = kind_of(old.kind)
    had_evidence = bool(old.evidence or old.content.commits or old.content.file_hashes)
    has_evidence = bool(evidence or content.commits or content.file_hashes)
    allowed = set(
        _broken_rules(kind, old.content, directive=old.is_rule, has_evidence=had_evidence)
    )
    for rule in _broken_rules(kind, content, directive=old.is_rule, has_evidence=has_evidence):
        if rule not in allowed:
            raise _refused(rule)
    cited = had_evidence or old.links or old.content.sources or old.content.anchors
    cites = has_evidence or links or content.sources or content.anchors
    return "assumption" if old.kind == "fact" and cited and not cites else old.kind


def content_of(kind: Kind, draft: Draft) -> Content:
    """The draft's words, tidied."""
    given = {section_named(kind, name): tidy(text) for name, text in draft.sections.items()}
    if len(given) < len(draft.sections):
        raise _refused("A section is given twice, in two spellings. Join them.")
    return Content(
        title=tidy(draft.title) or "",
        why=tidy(draft.why),
        slug=_slug(draft.slug),
        sections={name: text for name in kind.sections if (text := given.get(name))},
        subject=_label(draft.subject or "", "subject") or None,
        tags=tuple(sorted({_label(tag, "tag").lower() for tag in comma_separated(draft.tags)})),
        sources=tuple(dict.fromkeys(filter(None, map(str.strip, draft.sources)))),
        stale_after=_date(draft.stale_after),
        failed=draft.failed,
        paths=tuple(comma_separated(draft.paths)),
        forbid=draft.forbid or None,
        forbid_command=tidy(draft.forbid_command),
        check=tidy(draft.check),
        user_said=draft.user_said,
    )


def _broken_rules(
    kind: Kind, content: Content, *, directive: bool, has_evidence: bool
) -> Iterator[str]:
    if max(len(content.tags), len(content.paths)) > limits.LIST_ITEMS:
        yield f"A record has at most {limits.LIST_ITEMS} tags, and as many paths."
    if not content.title:
        yield "The title is empty. Say what you claim in one sentence."
    has_reason = content.why or content.passage or content.sections.get("Rationale")
    if kind.needs_reason and not has_reason:
        yield f"A {kind.name} says why. Add `why` (--why)."
    if kind.name == "outcome" and not has_evidence:
        yield (
            "An outcome cites evidence. Get a receipt with `strata run -- COMMAND` and add it "
            "with -e; or add a commit (--commit) or a file (--file-hash); or file it as a note."
        )
    if content.failed and not kind.may_fail:
        yield "Only an outcome or an exemplar can be `failed`. Change the kind."
    if content.has_guard and not directive:
        yield "Only a directive carries a guard. Add --directive, or drop the guard."
    for name, source in (("forbid", content.forbid), ("forbid_command", content.forbid_command)):
        if not source:
            continue
        try:
            pattern = re.compile(source)
        except (re.error, RecursionError, OverflowError) as error:
            yield f"`{name}` is not a regular expression: {error}. Fix it."
            continue
        if name == "forbid_command" and pattern.match(""):
            yield "`forbid_command` matches every command. Name one, as in 'pip install'."


def first_standing(kind: Kind, draft: Draft) -> str:
    if draft.standing:
        return settable(draft.standing)
    if draft.directive and kind.starts == Standing.UNSETTLED:
        return Standing.CURRENT
    return kind.starts


_STANDING_SPELLINGS = {
    "accepted": Standing.CURRENT,
    "resolved": Standing.CURRENT,
    "settled": Standing.CURRENT,
    "draft": Standing.UNSETTLED,
    "proposed": Standing.UNSETTLED,
}


def settable(word: str) -> str:
    """A standing that `status` may set."""
    standing = _STANDING_SPELLINGS.get(word.strip().lower(), word.strip().lower())
    if standing not in SETTABLE:
        raise StrataError(
            "bad_standing",
            f"A status cannot be {word!r}. {suggest(word, SETTABLE)} "
            "To end a record, supersede, retire or retract it.",
        )
    return standing


def tidy(text: str | None) -> str | None:
    return (text or "").replace("\r\n", "\n").strip() or None


def _label(text: str, what: str) -> str:
    if len(text) > limits.LABEL_CHARS:
        raise StrataError(
            "too_large", f"A {what} is over the limit of {limits.LABEL_CHARS} characters."
        )
    return " ".join(text.split())


def _slug(text: str | None) -> str | None:
    slug = _label(text or "", "slug").lower()
    if slug and not re.fullmatch(r"\w[\w.-]*", slug):
        example = slug_of(slug) or "cas-not-lock"
        raise _refused(f"A slug holds letters, digits and dashes, such as {example!r}.")
    return slug or None


def _date(text: str | None) -> str | None:
    if not (text := (text or "").strip()):
        return None
    # Only year-first dates are taken, since 01/02/2027 means two different days.
    match = re.fullmatch(
        r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ][\d:.]+ ?(?:Z|UTC|[+-][\d:]+)?)?",
        re.sub("[\u2010-\u2013]", "-", " ".join(text.upper().split())),
    )
    try:
        if match:
            return date(*map(int, match.groups())).isoformat()
    except ValueError:
        pass
    raise _refused(f"`stale_after` is {text[:40]!r}, which is not a date. Write it as 2027-03-31.")
