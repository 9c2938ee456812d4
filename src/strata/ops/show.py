"""Showing one record, receipt or delivery."""

import re
from collections.abc import Iterator

from msgspec.structs import asdict, replace

from strata.briefs.deliver import note_reading
from strata.core.context import Context
from strata.core.detail import Detail, detail
from strata.core.lookup import Start, start
from strata.core.registry import Topic, operation
from strata.core.stamps import address_at
from strata.evidence.receipts import Receipted
from strata.evidence.signatures import Signed, signed_by
from strata.local import deliveries
from strata.local.deliveries import Delivery
from strata.model.anchors import Address
from strata.model.errors import StrataError
from strata.model.events import short
from strata.model.values import Role
from strata.sources.excerpts import Excerpt
from strata.store.index.where import labelled
from strata.views import excerpt_lines, lines


class Shown(Detail, kw_only=True):
    signed: list[Signed]
    progress: list[str]  # a contract's
    # What `claim` takes to give a replacement the same name and anchors.
    slug: str | None = None
    addresses: list[Address] = []

    def render(self) -> str:
        prose = {"Why": None if self.passage else self.why, **self.sections}
        if self.passage:
            prose = {"Text when ingested": self.passage, "Rejected": self.sections.get("Rejected")}
        prose |= {"Answer": self.answer, "Reason": self.reason}
        rows = [f"{lines.word(self.name)} [{short(self.id)}]", lines.block(self.title), ""]
        rows += [f"{name}: {value}" for name, value in self._facts() if value]
        rows += [f"Signed: {signed.render()}" for signed in self.signed]
        rows += [*self.progress, *dict.fromkeys(self.pending())]
        for name, text in prose.items():
            if text:
                rows += [
                    "",
                    f"{name if name.replace(' ', '').isalpha() else 'Section'}:",
                    lines.block(text),
                ]
        return "\n".join((*rows, "", "History:", *(entry.render() for entry in self.history)))

    def _facts(self) -> Iterator[tuple[str, str | None]]:
        author, word = self.author, lines.word
        about_author = (author.model, author.user, author.skill, author.session)
        more = "" if author.is_operator else ", ".join(map(word, filter(None, about_author)))
        yield "State", ", ".join((self.authority, self.standing, self.trust, *self.flags))
        if reported := self.reported:
            yield "Reported", f"{word(reported.trust)} according to {word(reported.tool)}"
        published = ", published" * self.published
        yield "Scope", f"{word(self.scope)}, in the {self.base} base{published}"
        yield "By", lines.who(author) + (f" ({more})" if more else "")
        yield "Quotes", "the user" if self.user_said else None
        yield "Branch", self.branch and word(self.branch)
        yield "Subject", self.subject and word(self.subject)
        yield "Failed", "yes" if self.failed else None
        yield "Forbids", self.forbid and lines.pattern(self.forbid)
        yield "Forbids the command", self.forbid_command and lines.pattern(self.forbid_command)
        yield "Checked by", self.check and lines.quoted(self.check)
        yield "Stale after", self.stale_after and word(self.stale_after)
        for name, items in (
            ("Tags", self.tags),
            ("Paths", self.paths),
            ("Sources", self.sources),
            ("Environment", [bound.file for bound in self.env]),
            ("Evidence", [*map(short, self.commits), *(cited.file for cited in self.file_hashes)]),
            ("Links", [f"{link.rel}:{short(link.target)}" for link in self.links]),
            ("Conflicts with", map(short, self.conflicts)),
            ("Supersedes", map(short, self.supersedes)),
            ("Superseded by", map(short, self.superseded_by)),
            ("Tainted by", map(short, self.tainted_by)),
        ):
            yield name, ", ".join(map(word, items))
        for cited in self.proofs:
            yield "Receipt", f"[{short(cited.id)}] {lines.proof(cited)}"
        lacking = set(self.evidence) - {cited.id for cited in self.proofs}
        yield "Receipts missing, redacted or at odds with it", " ".join(map(short, sorted(lacking)))
        for verdict in filter(None, (self.refutation, self.verification)):
            by = f"{lines.who(verdict.author)} {lines.later_commit(verdict)}"
            yield f"{verdict.trust.capitalize()} by", by.strip()
        yield "Assignee", self.assignee and word(self.assignee)
        yield "Accepted by", ", ".join(map(lines.quoted, self.acceptance))
        for name, places in (("Anchor", self.anchors), ("Cites", self.cited)):
            for place in places:
                note = f" {lines.quoted(place.note)}" if place.note else ""
                yield name, lines.pointer(place) + note


class ShownReceipt(Receipted, frozen=True, kw_only=True):
    cited_by: list[str]
    signed: list[Signed]

    def render(self) -> str:
        commit = f"commit {lines.word(short(self.commit))}" if self.commit else "no commit"
        tree = f"tree {lines.word(short(self.tree))}" if self.tree else "no git tree"
        rows = [
            self.headline(),
            f"By: {lines.who(self.author)}, {self.at[:10]} {self.at[11:19]}",
            f"Ran on: {tree}; {commit}{' with uncommitted changes' * self.dirty}",
            f"Took: {self.milliseconds / 1000:,.1f} s",
            f"Cited by: {' '.join(map(short, self.cited_by)) or 'nothing'}",
        ]
        rows += [f"Signed: {signed.render()}" for signed in self.signed]
        return "\n".join((*rows, *self.output()))


class ShownDelivery(Delivery):
    def render(self) -> str:
        return self.text


class ShownExcerpt(Excerpt, kw_only=True):
    def render(self) -> str:
        return excerpt_lines.full_text(self)


@operation(
    topic=Topic.READ,
    order=30,
    read_only=True,
    mcp=True,
    default_tool=30,
    http=True,
    example="show decision.cas-not-lock",
)
def show(context: Context, request: Start) -> Shown | ShownReceipt | ShownDelivery | ShownExcerpt:
    """Show one record in full, with its history; or an excerpt, a receipt or a past delivery."""
    try:
        reading, record = start(context, request)
    except StrataError as error:
        if error.code != "not_found":
            raise
        name = request.id
        other = _receipt(context, name) or _delivery(context, name) or _excerpt(context, name)
        if other is None:
            raise
        return other
    progress = []
    if record.kind == "contract":
        from strata.contracts.state import standing_of

        standing = standing_of(context, record)
        progress = [f"Contract: {standing.state}", *standing.details()]
    signed = signed_by(context, record.id)
    shown = detail(context, reading, record, Shown, signed=signed, progress=progress)
    places = zip(record.content.anchors, shown.anchors, strict=True)
    shown.addresses = [address_at(a, place) for a, place in places if place.state != "gone"]
    shown.slug = record.content.slug
    note_reading(context, "show", shown.render(), [record])
    return shown


def _receipt(context: Context, name: str) -> ShownReceipt | None:
    from strata.core.citations import find_receipt, receipts_named

    reading = context.reading()
    if not receipts_named(reading, name):
        return None
    cited = find_receipt(reading, name)
    citing = [record.id for record in reading.records(labelled(["evidence"], [cited.id]))]
    return ShownReceipt.of(
        cited.held.event,
        cited.held.base,
        replace(cited.receipt, tests=cited.tests),
        cited_by=citing,
        signed=signed_by(context, cited.id),
    )


def _delivery(context: Context, name: str) -> ShownDelivery | None:
    prefix = name.strip().lower()
    if not re.fullmatch(r"[0-9a-f]{4,64}", prefix):
        return None
    matching = deliveries.everything(context.checkout, prefix)
    if not matching:
        return None
    if len(matching) > 1:
        listed = ", ".join(short(past.id) for past in matching[:20])
        raise StrataError(
            "ambiguous", f"{name!r} fits {len(matching)} deliveries. Use one: {listed}"
        )
    past = matching[0]
    session = context.binding.session
    is_own = session is not None and past.reader.session == session
    if context.caller.bearer or not (is_own or context.binding.is_operator):
        # Another's task, and whatever the reader may not read, would come with it.
        if not may_read(context, past, is_own=is_own):
            raise StrataError(
                "not_permitted", "That delivery holds what you may not read. Ask an operator."
            )
        past = replace(past, task=None, excluded={})
    return ShownDelivery(**asdict(past))


def may_read(context: Context, past: Delivery, *, is_own: bool) -> bool:
    """Whether the caller may be given all that a delivery holds."""
    reading = context.reading()
    bearer = context.caller.bearer
    if reading.reader.role != Role.WORKER and not is_own:
        return False
    may_name_companions = past.via in ("why", "stop") and not is_own
    if (past.excerpts or may_name_companions) and bearer and not bearer.sources:
        return False
    told = {*past.included, *past.corrected}
    return len(reading.by_id(told)) == len(told)


def _excerpt(context: Context, name: str) -> ShownExcerpt | None:
    from strata.briefs.excerpts import excerpt_named

    excerpt = excerpt_named(context, context.reading(), name)
    if excerpt is None:
        return None
    shown = ShownExcerpt(**asdict(excerpt))
    note_reading(context, "show", shown.render(), [], [excerpt])
    return shown
