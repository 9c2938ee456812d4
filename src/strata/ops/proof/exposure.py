"""Who was told a record, and what they did afterwards."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated

from msgspec import Struct

from strata.briefs import lines
from strata.briefs.views import View
from strata.model.errors import StrataError, plural
from strata.model.events import Author, short
from strata.model.input import SESSION, about
from strata.model.records import Record
from strata.ops.context import Context
from strata.ops.detail import tainted_by
from strata.ops.registry import Request, operation
from strata.store import activity, deliveries
from strata.store.deliveries import Delivery
from strata.store.reading import Reading
from strata.store.where import OLDEST, Where, equal, twins_of

_SHOWN = 20


class Exposure(Request, kw_only=True):
    id: Annotated[str, about("A record, or session:ID for all that it was told", positional=True)]


class Given(Struct, frozen=True):
    id: str
    at: str
    via: str
    records: int


class Told(Struct):
    """One session on one branch."""

    session: str | None
    reader: Author
    branch: str | None
    at: str
    deliveries: list[Given]
    corrected: bool
    filed: list[View]
    edited: list[str]

    def render(self, withdrawn: bool) -> Iterator[str]:
        session = f"session {lines.word(self.session)}" if self.session else "no session id"
        branch = f", on {lines.word(self.branch)}" if self.branch else ""
        owed = "; corrected" if self.corrected else "; not yet corrected" * withdrawn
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


class Exposed(Struct):
    record: View | None
    withdrawn: bool
    sessions: list[Told]
    tainted: list[str]
    unseen: list[Unseen]

    def render(self) -> str:
        found = [lines.line(self.record, self.record.scope)] if self.record else []
        if self.record:
            count = plural(len(self.sessions), "session") if self.sessions else "nobody"
            found.append(f"This clone told it to {count}.")
        found += [line for told in self.sessions for line in told.render(self.withdrawn)]
        if self.tainted:
            found.append(f"\nTainted, as they rest on it: {' '.join(map(short, self.tainted))}")
        if self.unseen:
            found.append("\nOther clones keep their own deliveries. Run this in those of:")
        for other in self.unseen:
            names = ", ".join(map(lines.word, other.branches[:_SHOWN])) or "no branch"
            who = lines.word(other.user or "unknown")
            found.append(f"  {who}: {plural(len(other.sessions), 'session')} on {names}")
        if self.record and self.record.base == "project":
            found.append("A clone that only reads leaves no trace here.")
        return "\n".join(found).strip()


@operation(read_only=True, example="exposure fact.timeout")
def exposure(context: Context, request: Exposure) -> Exposed:
    """List the sessions that were told a record, and what they filed and edited afterwards.

    `strata show` prints any of their deliveries as it was given.
    """
    reading = context.reading()
    if request.id.startswith(SESSION):
        return _of_session(context, reading, request.id.removeprefix(SESSION))
    record = reading.find(request.id)
    given = deliveries.everything(context.checkout)
    sessions = sessions_told(context, reading, *tellings(reading, record, given))
    tainted = tainted_by(context, [record.id])
    view = context.viewer.view(record)
    unseen = _unseen(context, reading, record, given)
    return Exposed(view, record.withdrawn, sessions, tainted, unseen)


def tellings(
    reading: Reading, record: Record, given: list[Delivery]
) -> tuple[list[list[Delivery]], set[str | None]]:
    """The deliveries that held it, by session and branch; and the sessions since corrected."""
    twins = reading.records(twins_of(record)) if record.key else []
    ids = {record.id, *(twin.id for twin in twins)}
    mentions = deliveries.mentioning(given, ids)
    corrected = {past.reader.session for past in mentions if ids.intersection(past.corrected)}
    return _grouped([past for past in mentions if ids.intersection(past.included)]), corrected


def _of_session(context: Context, reading: Reading, session: str) -> Exposed:
    if not (given := deliveries.of_session(context.checkout, session)):
        raise StrataError(
            "not_found",
            "This clone told that session nothing. `strata log --json` has sessions' ids, "
            "and `strata catalog --session ID` lists what one filed.",
        )
    return Exposed(None, False, sessions_told(context, reading, _grouped(given), set()), [], [])


def _grouped(given: list[Delivery]) -> list[list[Delivery]]:
    groups: dict[tuple[str | None, ...], list[Delivery]] = defaultdict(list)
    for past in given:
        groups[past.reader.session, past.reader.harness, past.branch].append(past)
    return list(groups.values())


def sessions_told(
    context: Context, reading: Reading, groups: list[list[Delivery]], corrected: set[str | None]
) -> list[Told]:
    found = []
    for group in groups:
        first = group[0]
        session, branch = first.reader.session, first.branch
        edits = activity.edited(context.checkout, session) if session else []
        found.append(
            Told(
                *(session, first.reader, branch, first.at),
                deliveries=[Given(d.id, d.at, d.via, len(d.included)) for d in group],
                corrected=session is not None and session in corrected,
                filed=[context.viewer.view(record) for record in _filed_after(reading, first)],
                edited=list(dict.fromkeys(file for at, file in edits if at > first.at)),
            )
        )
    return found


def _filed_after(reading: Reading, past: Delivery) -> list[Record]:
    """Some harnesses give their hooks a session id, and their shell and MCP server none."""
    nameless = Where("r.session IS NULL OR r.session LIKE 'mcp-%'") & equal("branch", past.branch)
    nameless &= Where("r.human = ?", (past.reader.is_operator,))
    session = past.reader.session
    theirs = equal("session", session) | nameless if session else nameless
    found = reading.records(theirs & Where("r.at > ?", (past.at,)), OLDEST)
    return [
        record
        for record in found
        if (session and record.author.session == session)
        or (
            record.author.harness == past.reader.harness
            and not (session or "").startswith("mcp-")
            and record.author.user == past.reader.user
        )
    ]


def _unseen(
    context: Context, reading: Reading, record: Record, given: list[Delivery]
) -> list[Unseen]:
    if record.base != "project" or not context.checkout.clone:
        return []
    here = {past.id for past in given}
    branches: dict[str | None, set[str]] = defaultdict(set)
    sessions: dict[str | None, set[str]] = defaultdict(set)
    for held in reading.events(equal("base", "project") & Where("e.at >= ?", (record.at,))):
        event = held.event
        if not held.clone and not any(told.id in here for told in event.terms.told):
            branches[event.author.user].update(filter(None, [event.branch]))
            sessions[event.author.user].update(filter(None, [event.author.session]))
    users = sorted(branches, key=lambda user: user or "")
    return [Unseen(user, sorted(branches[user]), sorted(sessions[user])) for user in users]
