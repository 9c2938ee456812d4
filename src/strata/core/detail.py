"""One record in full: the result of `show`, and of every operation that changes a record."""

from collections.abc import Iterator
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import asdict

from strata.core.context import Context
from strata.core.effects import AWAITED
from strata.model import digests
from strata.model.errors import plural
from strata.model.events import Author, Event, short
from strata.model.links import BASIS
from strata.model.records import REVERTED, UNSIGNED, FileHash, PendingChange, Record
from strata.model.seen import state_of
from strata.store.index.query import Records
from strata.store.index.where import LIVE, OLDEST, equal, labelled, replaced_by
from strata.views import lines
from strata.views.record import View

_WHY_VOID = {
    REVERTED: "it was committed, and then reverted, reset away or left on a deleted branch",
    UNSIGNED: "this base requires operators to sign, and it has no good signature by a key that "
    "the default branch lists",
}


class LogEntry(Struct, frozen=True):
    """An event, as `log` and a record's history show it."""

    id: str
    type: str
    at: str
    author: Author
    scope: str
    branch: str | None
    record: str
    value: str | None
    text: str | None
    judge: str | None = None  # the model that gave an admission
    void: str | None = None  # why it has no effect here: reverted or unsigned

    @classmethod
    def of(cls, event: Event, void: str | None = None) -> "LogEntry":
        terms = event.terms
        title = (event.body or {}).get("title")
        value = terms.kind or terms.authority or terms.standing or terms.result or event.ref("by")
        text = title if isinstance(title, str) else event.reason
        model = (event.body or {}).get("model") if event.type == "admission" else None
        judge = model if isinstance(model, str) else None
        return cls(
            id=event.id,
            type=event.type,
            at=event.at,
            author=event.author,
            scope=event.scope,
            branch=event.branch,
            record=event.record,
            value=value,
            text=text,
            judge=judge,
            void=void,
        )

    def render(self) -> str:
        if self.type == "supersede":
            value = f"by {short(self.value or '')}"
        else:
            value = lines.word(self.value) if self.value else ""
        judge = f"judge {lines.word(self.judge)}, asked by " if self.judge else ""
        parts = (
            f"{self.at[:10]} {self.at[11:19]} [{short(self.record)}] {lines.word(self.type)}",
            value,
            f"({judge}{lines.who(self.author)})",
            self.text and lines.quoted(self.text, 160),
            self.void and f"({self.void})",
        )
        return " ".join(filter(None, parts))


class Detail(View, kw_only=True):
    sections: dict[str, str]
    passage: str | None
    sources: list[str]
    stale_after: str | None
    env: list[FileHash]
    commits: list[str]
    file_hashes: list[FileHash]
    evidence: list[str]
    reason: str | None
    supersedes: list[str]
    would_supersede: list[str]  # what ends once it is no longer pending
    tainted_by: list[str]
    waiting: list[PendingChange]
    history: list[LogEntry]
    state: str  # for an act's `seen`. It covers what the record would supersede

    def render(self) -> str:
        """As one line, with whatever has yet to take effect."""
        return "\n".join((lines.line(self, self.scope), *dict.fromkeys(self.pending())))

    def pending(self) -> Iterator[str]:
        if self.awaiting == "judge":
            yield "It waits for its judge. `strata rejudge` asks again, or an operator may rule."
        elif self.awaiting:
            yield f"It does not bind until {AWAITED[self.awaiting]}."
        if self.would_supersede:
            yield f"It then supersedes {' and '.join(map(short, self.would_supersede))}."
        for act in self.waiting:
            yield f"Its change to {act.standing} waits until {AWAITED[act.awaiting]}."
        for entry in self.history:
            if entry.void and entry.id == self.id:
                yield f"It is {entry.void}: {_WHY_VOID[entry.void]}."
            elif entry.void and entry.void not in self.flags:
                act_by = f"{lines.word(entry.type)} by {lines.who(entry.author)}"
                yield f"The {act_by} has no effect: {_WHY_VOID[entry.void]}."


D = TypeVar("D", bound=Detail)


def detail(context: Context, reading: Records, record: Record, into: type[D], **more: Any) -> D:
    content = record.content
    # Ratifying it approves these too, and they may have been added after it was filed.
    proposal = record.live and record.authority == "pending" and record.proposed == "directive"
    replaced = reading.records(replaced_by(record.id) & LIVE, OLDEST) if proposal else []
    replaced = [old for old in replaced if any(act.by == record.id for act in old.waiting)]
    events = reading.events(equal("id", record.id), with_void=True)
    return into(
        **asdict(context.viewer.view(record)),
        sections=content.sections,
        passage=content.passage,
        sources=list(content.sources),
        stale_after=content.stale_after,
        env=list(content.env),
        commits=list(content.commits),
        file_hashes=list(content.file_hashes),
        evidence=record.evidence,
        reason=record.reason,
        supersedes=list(reading.by_id(record.supersedes)),
        would_supersede=[old.id for old in replaced],
        tainted_by=record.tainted_by,
        waiting=record.waiting,
        history=[LogEntry.of(held.event, held.void) for held in reversed(events)],
        state=state_of([record, *replaced]),
        **more,
    )


def after_write(context: Context, record: Record, into: type[D], **more: Any) -> D:
    """The record as it now stands. Its writer sees it, whatever their role hides."""
    reading = context.reading_already_known()
    now = reading.find(record.id)
    if record.live and not now.live and digests.is_digest(now):
        sources = reading.by_id(link.target for link in now.links).values()
        if released := [source for source in sources if source.live]:
            context.notices.append(
                f"It stood for {plural(len(released), 'record')}, which will be given again: "
                + " ".join(short(source.id) for source in released)
            )
    return detail(context, reading, now, into, **more)


def tainted_by(context: Context, ids: list[str]) -> list[str]:
    """Everything that is tainted through these records, the nearest first."""
    reading = context.reading()
    tainted: dict[str, None] = {}
    while ids:
        dependents = reading.records(labelled(BASIS, ids))
        ids = [r.id for r in dependents if r.trust == "tainted" and r.id not in tainted]
        tainted |= dict.fromkeys(ids)
    return list(tainted)
