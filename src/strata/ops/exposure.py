"""`strata exposure`: list who was told a record, and what they did afterwards."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated

from msgspec import Struct

from strata.briefs.select import corrections
from strata.core.context import Context
from strata.core.detail import tainted_by
from strata.core.registry import Request, Topic, operation
from strata.harnesses.identity import is_nameless
from strata.local import activity, deliveries
from strata.local.deliveries import Delivery
from strata.model.errors import StrataError, plural
from strata.model.events import Author, Event, short
from strata.model.input import SESSION, about
from strata.model.records import Record
from strata.model.values import Base
from strata.project.checkout import LEDGER
from strata.store.index.listings import events_among, latest_of_others
from strata.store.index.query import Records
from strata.store.index.where import OLDEST, Where, among, duplicates_of, equal
from strata.store.ledger import ledger_files
from strata.system.git import Repository
from strata.views import lines
from strata.views.record import View

_SHOWN = 20


class Exposure(Request, kw_only=True):
    id: Annotated[str, about("A record, or session:ID for all that it was told", positional=True)]


class Given(Struct, frozen=True):
    id: str
    at: str
    via: str
    records: int


class ExposedSession(Struct):
    """One session on one branch."""

    session: str | None
    reader: Author
    branch: str | None
    at: str
    deliveries: list[Given]
    corrected: bool
    warned: bool  # it was only ever told that the record had been withdrawn
    owed: bool  # its next brief will take the record back
    filed: list[View]
    edited: list[str]

    def render(self) -> Iterator[str]:
        session = f"session {lines.word(self.session)}" if self.session else "no session id"
        branch = f", on {lines.word(self.branch)}" if self.branch else ""
        if self.corrected:
            owed = "; corrected"
        elif self.warned:
            owed = "; told only as withdrawn"
        elif self.owed:
            owed = "; not yet corrected"
        else:
            owed = ""
        yield f"\n{lines.who(self.reader)} ({session}{branch}){owed}"
        for given in self.deliveries[-_SHOWN:]:
            size = plural(given.records, "record")
            when = f"{given.at[:10]} {given.at[11:19]}"
            yield f"  Told {when} by {lines.word(given.via)}, {size}: delivery {short(given.id)}"
        if (more := len(self.deliveries) - _SHOWN) > 0:
            yield f"  And {more:,} times before; --json lists all."
        yield "  Filed afterwards:" if self.filed else "  Filed nothing afterwards."
        yield from (f"  {lines.line(view, self.reader.scope)}" for view in self.filed)
        if self.edited:
            yield f"  Edited afterwards: {', '.join(map(lines.word, self.edited))}"


class Unseen(Struct):
    """Someone who has since written in another clone, where their deliveries are."""

    user: str | None
    branches: list[str]
    sessions: list[str]


class Tellings(Struct):
    """What this clone told of one record."""

    groups: list[list[Delivery]] = []  # the deliveries that held it, by session and branch
    ids: set[str] = set()  # its own, and those of its copies
    corrected: set[str | None] = set()  # the sessions
    is_taken_back: bool = False  # whether a brief corrects those who believe it


class Exposed(Struct):
    record: View | None
    withdrawn: bool
    sessions: list[ExposedSession]
    tainted: list[str]
    unseen: list[Unseen]

    def render(self) -> str:
        rows = [lines.line(self.record, self.record.scope)] if self.record else []
        if self.record:
            count = plural(len(self.sessions), "session") if self.sessions else "nobody"
            rows.append(f"This clone told it to {count}.")
        rows += [line for told in self.sessions for line in told.render()]
        if self.tainted:
            rows.append(f"\nTainted, as they rest on it: {' '.join(map(short, self.tainted))}")
        if self.unseen:
            rows.append("\nOther clones keep their own deliveries. Run this in those of:")
        for other in self.unseen:
            names = ", ".join(map(lines.word, other.branches[:_SHOWN])) or "no branch"
            who = lines.word(other.user or "unknown")
            rows.append(f"  {who}: {plural(len(other.sessions), 'session')} on {names}")
        if self.record and self.record.base == Base.PROJECT:
            rows.append("A clone that only reads leaves no trace here.")
        return "\n".join(rows).strip()


@operation(
    topic=Topic.PROOF,
    order=140,
    read_only=True,
    mcp=True,
    http=True,
    http_operators_only=True,
    example="exposure fact.timeout",
)
def exposure(context: Context, request: Exposure) -> Exposed:
    """List the sessions that were told a record, and what they filed and edited afterwards.

    `strata show` prints any of their deliveries as it was given.
    """
    reading = context.reading()
    if request.id.startswith(SESSION):
        return _of_session(context, reading, request.id.removeprefix(SESSION))
    record = reading.find(request.id)
    given = deliveries.everything(context.checkout)
    told = tellings(reading, record, given)
    sessions = sessions_told(context, reading, told.groups, told)
    tainted = tainted_by(context, [record.id])
    view = context.viewer.view(record)
    unseen = _unseen(context, reading, record, given)
    return Exposed(view, record.withdrawn, sessions, tainted, unseen)


def tellings(reading: Records, record: Record, given: list[Delivery]) -> Tellings:
    copies = reading.records(duplicates_of(record)) if record.key else []
    ids = {record.id, *(copy.id for copy in copies)}
    mentions = deliveries.mentioning(given, ids)
    corrected = {past.reader.session for past in mentions if ids.intersection(past.corrected)}
    return Tellings(
        groups=_grouped([past for past in mentions if ids.intersection(past.included)]),
        ids=ids,
        corrected=corrected,
        is_taken_back=bool(corrections(reading, [record.id], ())),
    )


def _of_session(context: Context, reading: Records, session: str) -> Exposed:
    given = deliveries.of_session(context.checkout, session)
    if not given:
        raise StrataError(
            "not_found",
            "This clone told that session nothing. `strata log --json` has sessions' ids, "
            "and `strata catalog --session ID` lists what one filed.",
        )
    return Exposed(
        None, False, sessions_told(context, reading, _grouped(given), Tellings()), [], []
    )


def _grouped(given: list[Delivery]) -> list[list[Delivery]]:
    groups: dict[tuple[str | None, ...], list[Delivery]] = defaultdict(list)
    for past in given:
        groups[past.reader.session, past.reader.harness, past.branch].append(past)
    return list(groups.values())


def sessions_told(
    context: Context, reading: Records, groups: list[list[Delivery]], told: Tellings
) -> list[ExposedSession]:
    sessions = []
    for group in groups:
        first = group[0]
        session = first.reader.session
        edits = activity.edited(context.checkout, session) if session else []
        corrected = session is not None and session in told.corrected
        warned = all(told.ids.intersection(past.warned) for past in group)
        sessions.append(
            ExposedSession(
                session=session,
                reader=first.reader,
                branch=first.branch,
                at=first.at,
                deliveries=[Given(d.id, d.at, d.via, len(d.included)) for d in group],
                corrected=corrected,
                warned=warned,
                owed=told.is_taken_back and not (warned or corrected),
                filed=[context.viewer.view(record) for record in _filed_after(reading, first)],
                edited=list(dict.fromkeys(file for at, file in edits if at > first.at)),
            )
        )
    return sessions


def _filed_after(reading: Records, past: Delivery) -> list[Record]:
    """Return what the session filed after a delivery.

    That is under its id; or under none, by the same user and harness on the same branch.
    """
    reader = past.reader
    later = Where("r.at > ?", (past.at,))
    session = reader.session
    token = (session or "").partition(":")[0]
    theirs = equal("session", session) if session else Where("0")
    if not (session and is_nameless(session)):
        named = (row[0] for row in reading.values("DISTINCT r.session", later) if row[0])
        made_up = [name for name in named if is_nameless(name) or is_nameless(name, token)]
        nameless = equal("session", None) | among("session", made_up)
        theirs |= nameless & equal("branch", past.branch)
    return [
        record
        for record in reading.records(theirs & later, OLDEST)
        if (session and record.author.session == session) or _who(record.author) == _who(reader)
    ]


def _who(author: Author) -> tuple[str | None, ...]:
    return author.type, author.user, author.harness


def _unseen(
    context: Context, reading: Records, record: Record, given: list[Delivery]
) -> list[Unseen]:
    git = context.checkout.repository
    if record.base != Base.PROJECT or not git:
        return []
    # Where .git is read-only the clone keeps no copy of a write, so other signs have to do.
    untracked = _untracked(git, record.at)
    shared = equal("base", Base.PROJECT) & ~events_among(event.id for event in untracked)
    others = latest_of_others(reading, record.at, shared)
    told = {past.id for past in given}
    here = {event.id for event in others if any(t.id in told for t in event.terms.told)}
    own = {past.reader.session for past in given}
    own |= {event.author.session for event in untracked}
    own |= {event.author.session for event in others if event.id in here}
    branches: dict[str | None, set[str]] = defaultdict(set)
    sessions: dict[str | None, set[str]] = defaultdict(set)
    for event in others:
        user, session = event.author.user, event.author.session
        if event.id not in here and not (session and session in own):
            branches[user].update(filter(None, [event.branch]))
            sessions[user].update(filter(None, [session]))
    users = sorted(branches, key=lambda user: user or "")
    return [Unseen(user, sorted(branches[user]), sorted(sessions[user])) for user in users]


def _untracked(git: Repository, since: str) -> list[Event]:
    """The events from a time on that cannot have come through git."""
    events = []
    for file in filter(ledger_files.is_read, git.paths("ls-files", "-z", "--others", "--", LEDGER)):
        lines = ledger_files.sound(ledger_files.contents(git.root / file))
        events += [event for _, event in lines if event.at >= since]
    return events
