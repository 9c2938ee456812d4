"""`strata reassess`: show each drifted claim beside the change to its code, each change once."""

from collections import defaultdict
from typing import Annotated

from msgspec import Struct

from strata.anchors import diffs, drift
from strata.check import snapshots
from strata.core import stamps
from strata.core.batch import Batch, writing
from strata.core.changes import effects_of
from strata.core.context import Context
from strata.core.effects import Effect
from strata.core.moved_on import require_unchanged
from strata.core.registry import Request, Topic, operation
from strata.model import rights
from strata.model.anchors import BROKEN_STATES, Placement
from strata.model.errors import StrataError, UsageError, plural, suggest
from strata.model.events import short
from strata.model.input import Ids, about
from strata.model.kinds import kind_of
from strata.model.records import Record
from strata.model.seen import Seen
from strata.model.values import Origin
from strata.ops.reassess_groups import DriftGroup, DriftItem, grouped
from strata.search.by_link import impacted
from strata.system import secrets
from strata.views import lines


class Reassess(Request, kw_only=True):
    ids: Ids = []
    against: Annotated[str | None, about("Only the drift caused since leaving this ref")] = None
    accept: Annotated[list[str], about("A group whose claims still hold, or `all`")] = []
    retire: Annotated[list[str], about("A group whose claims are no longer needed")] = []
    reason: Annotated[str | None, about("Why", "--reason", "--why")] = None


class Reassessed(Struct):
    groups: list[DriftGroup]
    command: str
    scope: str | None
    effects: list[Effect] = []

    def render(self) -> str:
        left = [group for group in self.groups if not group.settled]
        if len(left) < len(self.groups):
            done = [f"Group {g.id}: {g.settled}." for g in self.groups if g.settled]
            done += [effect.render() for effect in self.effects if effect.waits]
            return "\n".join((*done, f"{plural(len(left), 'group')} left."))
        if not left:
            return "No drift to reassess."
        advice = (
            f"If a group's claims still hold: `{self.command} --accept GROUP --reason WHY`. "
            "If they are no longer needed: `--retire GROUP`. Supersede any that changed, "
            "and repoint what is gone with `strata anchor set`."
        )
        return "\n\n".join((*("\n".join(group.render(self.scope)) for group in left), advice))


@operation(
    topic=Topic.CODE, order=30, mcp=True, http=True, is_act=True, example="reassess --against main"
)
def reassess(context: Context, request: Reassess) -> Reassessed:
    """Show each drifted claim beside the diff of its code, and what it reaches.

    Drift is grouped by the change that caused it, and a group is settled in one write. A group's
    id changes with its code, so what is accepted is what was read. An agent must name the
    groups or records that it accepts, and give a reason.
    """
    records = {record.id: record for record in stamps.anchored(context, request.ids)}
    git = context.checkout.repository
    base = drift.merge_base(git, request.against) if request.against else None
    groups = grouped(
        context, _drifted(context, list(records.values()), request.against, base), base
    )
    if request.accept or request.retire:
        with writing(context) as batch:
            _accept_or_retire(batch, groups, records, request)
    effects = effects_of(context)
    waiting = {effect.id for effect in effects if effect.waits}
    for group in groups:
        if group.settled == "retired" and any(item.record.id in waiting for item in group.items):
            group.settled = "asked to retire"
    against = ["--against", request.against] if request.against else []
    command = " ".join(map(lines.word, ("strata", "reassess", *request.ids, *against)))
    return Reassessed(groups, command, context.home, effects)


def _drifted(
    context: Context, records: list[Record], against: str | None, base: str | None
) -> list[tuple[DriftItem, diffs.CodeDiff]]:
    git = context.checkout.repository
    reading = context.reading()
    before = drift.CommittedTree(git, base) if git and base else None
    target: dict[str, Record] = {}
    if git and against:
        events = snapshots.Snapshots().at(git, git.commit(against) or "").events
        target = snapshots.records(events, only={record.id for record in records})
    drifted = []
    for record in records:
        if context.viewer.stale(record):
            context.notices.append("Some lock files have changed. See `strata anchor resolve`.")
        for n, (anchor, place) in enumerate(context.viewer.watched(record, thorough=True)):
            if place.state not in BROKEN_STATES:
                continue
            if before and not drift.caused(anchor, place, before, target.get(record.id)):
                continue
            if place.state == "gone" and n >= len(record.content.anchors):
                context.notices.append(
                    "If a claim holds without a file that it cites, run "
                    "`strata anchor resolve ID --rebaseline --reason WHY`."
                )
            if record.origin == Origin.INGEST:
                context.notices.append("Some documents have changed. Run `strata ingest`.")
                continue
            tree = context.tree.of(anchor.repo, anchor.ref)
            change = (
                diffs.CodeDiff() if isinstance(tree, str) else diffs.change_at(tree, anchor, place)
            )
            may_fall = kind_of(record.kind).describes_code and place.casts_doubt
            presumed = "invalid" if may_fall else "may-hold"
            diff = change.diff and secrets.mask(change.diff)
            reached = [other.id for other in impacted(reading, record)]
            item = DriftItem(context.viewer.view(record), n, place, diff, reached, presumed)
            item.why_no_diff = change.why_none
            item.today = change.today and secrets.mask(change.today)
            drifted.append((item, change))
    return drifted


def _accept_or_retire(
    batch: Batch, groups: list[DriftGroup], records: dict[str, Record], request: Reassess
) -> None:
    by_id = {group.id: group for group in groups}
    for name in {*request.accept, *request.retire} - {"all", *by_id}:
        hint = suggest(name, by_id)
        raise StrataError(
            "not_found", f"There is no group {name!r}; its code may have changed. {hint}"
        )
    if "all" in request.retire or set(request.accept) & set(request.retire):
        raise UsageError("Name each group to retire, and do not also accept it.")
    retired = {item.record.id for name in request.retire for item in by_id[name].items}
    places: dict[str, dict[int, Placement]] = defaultdict(dict)
    for group in groups:
        gone = group.items[0].place.state == "gone"
        if group.id in request.retire:
            group.settled = "retired"
        elif gone and group.id in request.accept:
            raise StrataError(
                "gone", f"The code of group {group.id} is gone. Retire it, or use `anchor set`."
            )
        elif not gone and {"all", group.id} & set(request.accept):
            group.settled = "accepted"
            for item in group.items:
                places[item.record.id][item.position] = item.place
    if not any(group.settled for group in groups) and groups:
        raise StrataError("gone", "All that is left is gone. Use --retire, or `strata anchor set`.")
    context = batch.context
    reason = request.reason
    if request.accept and not context.author.is_operator:
        if "all" in request.accept and not request.ids:
            raise UsageError("Only an operator accepts all. Name each group, or the records.")
        if not (reason or "").strip():
            raise UsageError("Say why the claims still hold, with --reason.")
    settled = sorted({*retired, *places})
    # The drift was worked out before the lock was taken.
    require_unchanged(context.reading(), (Seen.of(records[key]) for key in settled))
    for key in settled:
        record = records[key]
        # One record that is someone else's does not hold up the rest of its group.
        if refusal := rights.to_change(context.author, context.checkout.branch, record):
            context.notices.append(f"{short(key)} is left as it is. {refusal}")
        elif key in retired:
            batch.change(record, "retire", reason or "Its code changed.")
        else:
            update = stamps.accepted(context, record, places[key])
            stamps.restamp(batch, record, update, "rebaseline", reason)
