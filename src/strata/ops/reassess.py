"""Reviewing drift: each claim beside the change to its code, with each change shown once."""

from collections import defaultdict
from typing import Annotated

from msgspec import Struct

from strata.anchors import diffs, drift
from strata.briefs import lines
from strata.briefs.views import View
from strata.briefs.walks import impacted
from strata.model.anchors import Placement
from strata.model.errors import StrataError, UsageError, plural, suggest
from strata.model.events import digest, short
from strata.model.input import about
from strata.model.records import Moorings, Record
from strata.ops import stamping
from strata.ops.anchor import Ids, anchored
from strata.ops.batch import Batch, writing
from strata.ops.context import Context
from strata.ops.registry import Request, operation
from strata.store import secrets
from strata.store.where import having

_DIFF_LINES = 40
_EDITS_SHOWN = 3
# Claims about what the code is fall with it. Choices and worries often outlive an edit.
_DESCRIBES_CODE = ("fact", "constraint", "interface", "flow")


class Reassess(Request, kw_only=True):
    ids: Ids = []
    against: Annotated[str | None, about("Only the drift caused since leaving this ref")] = None
    accept: Annotated[list[str], about("A group whose claims still hold, or `all`")] = []
    retire: Annotated[list[str], about("A group whose claims are no longer needed")] = []
    reason: Annotated[str | None, about("Why", "--reason", "--why")] = None


class Item(Struct):
    record: View
    position: int  # which of its anchors
    place: Placement
    diff: str | None
    dependents: list[str]
    presumed: str  # invalid, or may-hold


class Group(Struct):
    id: str
    change: str
    repeated: bool  # whether it is one edit made in several places
    items: list[Item]
    settled: str | None = None

    def render(self, home: str | None) -> list[str]:
        claims = plural(len({item.record.id for item in self.items}), "claim")
        found = [f"## Group {self.id}: {self.change} ({claims})"]
        places: dict[tuple[Placement, str | None], list[Item]] = defaultdict(list)
        for item in self.items:
            places[item.place, item.diff].append(item)
        for n, ((place, diff), items) in enumerate(places.items()):
            if not (self.repeated and n):
                found += [lines.pointer(place), *_shown(diff)]
            for item in items:
                found.append(lines.line(item.record, home))
                if item.dependents:
                    found.append(f"  It reaches: {' '.join(map(short, item.dependents))}")
        return found


def _shown(diff: str | None) -> list[str]:
    if diff is None:
        return ["    (git does not have the code as it was stamped, or it is too long to compare)"]
    rows = [f"    {row[:200]}" for row in lines.defused(diff).split("\n")]
    more = len(rows) - _DIFF_LINES
    return rows[:_DIFF_LINES] + [f"    ({plural(more, 'more line')}; see --json)"] * (more > 0)


class Reassessed(Struct):
    groups: list[Group]
    command: str
    scope: str | None

    def render(self) -> str:
        left = [group for group in self.groups if not group.settled]
        if len(left) < len(self.groups):
            done = [f"Group {g.id}: {g.settled}." for g in self.groups if g.settled]
            return "\n".join((*done, f"{plural(len(left), 'group')} left."))
        if not left:
            return "No drift to reassess."
        advice = (
            f"If a group's claims still hold: `{self.command} --accept GROUP`. "
            "If they are no longer needed: `--retire GROUP`. Supersede any that changed."
        )
        return "\n\n".join((*("\n".join(group.render(self.scope)) for group in left), advice))


@operation(example="reassess --against main")
def reassess(context: Context, request: Reassess) -> Reassessed:
    """Show each drifted claim beside the diff of its code, and what it reaches.

    Drift is grouped by the change that caused it, and a group is settled in one write. A group's
    id changes with its code, so what is accepted is what was read.
    """
    records = {record.id: record for record in anchored(context, request.ids)}
    git = context.checkout.repository
    base = drift.merge_base(git, request.against) if request.against else None
    groups = _grouped(context, _drifted(context, list(records.values()), base), base)
    if request.accept or request.retire:
        with writing(context) as batch:
            _settle(batch, groups, records, request)
    against = ["--against", request.against] if request.against else []
    command = " ".join(map(lines.word, ("strata", "reassess", *request.ids, *against)))
    return Reassessed(groups, command, context.home)


def _drifted(
    context: Context, records: list[Record], base: str | None
) -> list[tuple[Item, diffs.Change]]:
    git, reading = context.checkout.repository, context.reading()
    before = drift.CommittedTree(git, base) if git and base else None
    recent, restamped = set[str](), set[str]()
    if git and base:
        recent = {base, *(git.text("rev-list", f"{base}..HEAD") or "").split()}
        unmerged = (h.event for h in reading.events(having("file")) if h.here and not h.merged)
        restamped = {event.record for event in unmerged if event.type == "anchor"}
    found = []
    for record in records:
        places = context.viewer.places(record, thorough=True)
        if context.viewer.stale(record):
            context.notices.append("Some records are stale. See `strata anchor resolve`.")
        for n, (anchor, place) in enumerate(zip(record.content.anchors, places, strict=True)):
            if place.state not in ("drifted", "gone"):
                continue
            new = anchor.commit in recent or record.id in restamped
            if before and not drift.caused(anchor, place, before, new=new):
                continue
            if record.origin == "ingest":
                context.notices.append("Some documents have changed. Run `strata ingest`.")
                continue
            tree = context.tree.of(anchor.repo, anchor.ref)
            change = (
                diffs.Change(None)
                if isinstance(tree, str)
                else diffs.change_at(tree, anchor, place)
            )
            presumed = "invalid" if record.kind in _DESCRIBES_CODE else "may-hold"
            diff = change.diff and secrets.mask(change.diff)
            reached = [other.id for other in impacted(reading, record)]
            found.append(
                (Item(context.viewer.view(record), n, place, diff, reached, presumed), change)
            )
    return found


def _grouped(
    context: Context, found: list[tuple[Item, diffs.Change]], base: str | None
) -> list[Group]:
    """The same edit in several places is one group. The rest go by file."""
    spots: dict[object, set[object]] = defaultdict(set)
    for item, change in found:
        spots[change.edits].add((item.place.file, item.place.lines))
    members: dict[tuple[bool, str, object], list[Item]] = defaultdict(list)
    causes: dict[str, str] = {}
    for item, change in found:
        file = item.place.file
        if change.edits and len(spots[change.edits]) > 1:
            label = f"{_described(change.edits)} in {len(spots[change.edits])} places"
            members[True, label, change.edits].append(item)
        else:
            causes[file] = causes.get(file) or _cause(context, file, base)
            what = "gone from" if item.place.state == "gone" else "edits to"
            members[False, f"{what} {lines.word(file)}{causes[file]}", item.place.repo].append(item)
    groups = []
    for (repeated, label, _), items in members.items():
        items.sort(key=lambda item: (item.place.file, item.place.lines or (0, 0), item.record.id))
        seen = [
            (item.record.id, item.position, item.diff, _text(context, item.place)) for item in items
        ]
        groups.append(Group(digest(seen)[:6], label, repeated, items))
    return sorted(groups, key=lambda group: (-len(group.items), group.change))


def _text(context: Context, place: Placement) -> str | None:
    source = context.tree.own.source(place.file) if place.lines and not place.repo else None
    return source.excerpt(place.lines) if source and place.lines else None


def _described(edits: tuple[tuple[str, str], ...]) -> str:
    def one(old: str, new: str) -> str:
        old, new = (text and lines.quoted(secrets.mask(text), 60) for text in (old, new))
        return f"{old} to {new}" if old and new else f"{new} added" if new else f"{old} removed"

    more = len(edits) - _EDITS_SHOWN
    return ", ".join([one(*edit) for edit in edits[:_EDITS_SHOWN]] + [f"{more} more"] * (more > 0))


def _cause(context: Context, file: str, base: str | None) -> str:
    if not (base and (git := context.checkout.repository)):
        return ""
    last = git.text("log", "-1", "--format=%h %s", f"{base}..HEAD", "--", f":(literal){file}")
    return f", last in {lines.quoted(last, 80)}" if last else ", not committed"


def _settle(
    batch: Batch, groups: list[Group], records: dict[str, Record], request: Reassess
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
    for key in sorted(retired):
        batch.require_right(records[key])
        batch.change(records[key], "retire", request.reason or "Its code changed.")
    for key in sorted(places.keys() - retired):
        anchors = stamping.accepted(batch.context, records[key], places[key])
        moorings = Moorings(anchors, records[key].content.env)
        stamping.restamp(batch, records[key], moorings, "rebaseline", request.reason)
