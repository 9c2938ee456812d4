"""What every act shares: it can be tried first, and held to the state that its caller saw.

An act is an operation that changes how records stand. `writing` shows each of its writes to the
context's `act`, which folds the new events over the old. So a dry run is the operation itself,
stopped just before it writes, and no act has code of its own for either.
"""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from strata.core.context import Context
from strata.core.effects import Difference, Effect
from strata.core.moved_on import require_unchanged
from strata.local import deliveries
from strata.model.errors import StrataError, plural
from strata.model.events import short
from strata.model.fold import taint
from strata.model.fold.fold import fold
from strata.model.links import BASIS
from strata.model.records import Record, StoredEvent
from strata.model.seen import Seen, parse_state, state_of
from strata.store.index.query import Records
from strata.store.index.refold import families_of
from strata.store.index.where import labelled
from strata.views import lines

ActFunction = Callable[[Context, Any], Any]


class Linked(Struct):
    id: str
    kind: str
    title: str
    scope: str


class DryRun(Struct):
    """What an act would do."""

    effects: list[Effect]
    state: str  # for `seen`, so that the act does this or nothing
    linked: list[Linked] = []  # other live records that may need another look
    sessions: int | None = None  # those of this clone that were told what it ends, if it ends any
    dry_run: bool = True

    def render(self) -> str:
        if not self.effects:
            return "Dry run: no record would change."
        rows = ["Dry run: nothing was written.", *(effect.render() for effect in self.effects)]
        if self.linked:
            ids = " ".join(short(other.id) for other in self.linked)
            rows.append(f"Linked, and may need another look: {ids}")
        if self.sessions:
            rows.append(f"{plural(self.sessions, 'session')} had been told what it ends.")
        if self.state:
            rows.append(f"To do it only if these records stay as they are: --seen {self.state}")
        return "\n".join(rows)


class _Stopped(Exception):
    """A dry run has come to its write."""


class _Follower:
    """Follows the writes of one call of an act. A judge's ruling is a second write."""

    def __init__(self, context: Context, *, dry_run: bool, seen: list[Seen] | None) -> None:
        self.dry_run = dry_run
        self._context = context
        self._seen = seen
        self._targets: dict[str, None] = {}  # the records that its events file or change, in order
        self._family: set[str] = set()
        self._before: dict[str, Record] = {}
        self._after: dict[str, Record] = {}

    def check_state(self) -> None:
        """Refuse if anything that the caller saw has moved on. Hold the lock."""
        if self._seen:
            require_unchanged(self._context.reading(), self._seen)

    def before_write(self, events: list[StoredEvent]) -> None:
        """Work out what these events would do. A dry run ends here."""
        everything = self._context.reading_for_checks()
        targets = dict.fromkeys(stored.event.record for stored in events)
        if self._seen:
            self._require_seen(everything.by_id(targets))
            self._seen = None
        replacements = {key for stored in events for key in stored.event.refs.get("by", ())}
        _, family = families_of(everything.index.db, {*targets, *replacements})
        after = fold([*family, *events])
        self._family |= after.keys()
        _spread_taint(everything, after)
        self._before |= everything.by_id(after.keys() - self._after.keys())
        self._after |= after
        self._targets |= targets
        if self.dry_run:
            raise _Stopped

    def _require_seen(self, changing: dict[str, Record]) -> None:
        named = {seen.id for seen in self._seen or ()}
        # Duplicates are shown as one record.
        keys = {record.key for record in changing.values() if short(record.id) in named} - {None}
        for record in changing.values():
            if short(record.id) not in named and record.key not in keys:
                raise StrataError(
                    "changed",
                    f"It would also change {lines.short_title(record.content.title)}, which is not "
                    "among what you saw. Nothing was done. Look at it again.",
                )

    def effects(self) -> list[Effect]:
        """What it did, or would do, to the records that its caller may read. Its own come first."""
        after = self._after
        if not self.dry_run:  # the ledger has the last word, as on whether a signature counts
            after = after | self._context.reading_already_known().by_id(after)
        readable = {*self._targets, *self._context.reading().by_id(after)}
        shown = {key: after[key] for key in (*self._targets, *after) if key in after}
        shown = {key: record for key, record in shown.items() if key in readable}
        difference = Difference(self._context.fleet, self._context.viewer, self._before, shown)
        effects = (
            difference.effect(
                key, is_target=key in self._targets, inherited=key not in self._family
            )
            for key in shown
        )
        return [effect for effect in effects if effect]

    def state(self) -> str:
        return state_of(self._before[key] for key in self._targets if key in self._before)

    def ended(self) -> list[Record]:
        """The records that it ends, as they were."""
        changed = (self._before[key] for key in self._targets if key in self._before)
        return [record for record in changed if record.live and not self._after[record.id].live]


def _spread_taint(everything: Records, after: dict[str, Record]) -> None:
    """Add to `after` whatever inherits a change from those records, as the index would."""
    passed_on = {key: taint.passes_on(old) for key, old in everything.by_id(after).items()}
    heirs = list(after.values())
    while heirs:
        wanted = {key for record in heirs for key in taint.basis_of(record)}
        known = everything.by_id(wanted - after.keys()) | after
        moved = []
        for record in heirs:
            earlier = passed_on.get(record.id)
            if basis := taint.basis_of(record):
                taint.inherit(record, [known[key] for key in basis if key in known])
            passed_on[record.id] = taint.passes_on(record)
            if passed_on[record.id] != earlier:
                moved.append(record.id)
        heirs = []
        for record in everything.records(labelled(BASIS, moved)) if moved else ():
            passed_on.setdefault(record.id, taint.passes_on(record))
            heirs.append(after.setdefault(record.id, record))


def perform(context: Context, function: ActFunction, request: Any) -> Any:
    """Run an act, or with `dry_run` say what it would do."""
    if request.dry_run:
        return dry_run(context, function, request)
    context.act = _Follower(context, dry_run=False, seen=_seen(request))
    return function(context, request)


def dry_run(context: Context, function: ActFunction, request: Any, *, reach: bool = True) -> DryRun:
    """Run an act up to its write. Only with `reach` are linked records and sessions found."""
    act = context.act = _Follower(context, dry_run=True, seen=_seen(request))
    try:
        function(context, request)
    except _Stopped:
        pass
    finally:
        context.act = None
    result = DryRun(act.effects(), act.state())
    if not (reach and (ended := act.ended())):
        return result
    affected = {effect.id for effect in result.effects}
    return replace(
        result, linked=_linked(context, ended, affected), sessions=_sessions_told(context, ended)
    )


def _seen(request: Any) -> list[Seen] | None:
    return None if request.seen is None else parse_state(request.seen)


def _linked(context: Context, ended: list[Record], affected: set[str]) -> list[Linked]:
    from strata.search.by_link import impacted

    reading = context.reading()
    reached = {other.id: other for record in ended for other in impacted(reading, record)}
    return [
        Linked(other.id, other.kind, other.content.title, other.scope)
        for other in reached.values()
        if other.id not in affected
    ]


def _sessions_told(context: Context, ended: Iterable[Record]) -> int:
    ids = {record.id for record in ended}
    given = deliveries.everything(context.checkout)
    believing = (past for past in given if ids.intersection(past.included).difference(past.warned))
    return len({past.reader.session for past in believing})
