"""Part of `reassess`: groups drift, so that one change to the code is read once."""

from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace

from strata.anchors import diffs
from strata.core.context import Context
from strata.model.anchors import Placement
from strata.model.errors import plural
from strata.model.events import digest, short
from strata.system import secrets
from strata.views import lines
from strata.views.record import View

_DIFF_LINES = 40
_EDITS_SHOWN = 3


class DriftItem(Struct):
    record: View
    position: int  # which of its anchors
    place: Placement
    diff: str | None
    dependents: list[str]
    presumed: str  # invalid, or may-hold
    why_no_diff: str | None = None
    today: str | None = None  # the code as it is now, if there is no diff


class DriftGroup(Struct):
    id: str
    change: str
    repeated: bool  # whether it is one edit made in several places
    items: list[DriftItem]
    settled: str | None = None

    def render(self, home: str | None) -> list[str]:
        claims = plural(len({item.record.id for item in self.items}), "claim")
        rows = [f"## Group {self.id}: {self.change} ({claims})"]
        places: dict[tuple[Placement, str | None], list[DriftItem]] = defaultdict(list)
        for item in self.items:
            places[replace(item.place, change=None, names=()), item.diff].append(item)
        for n, ((place, diff), items) in enumerate(places.items()):
            if not (self.repeated and n):
                note = f" {lines.quoted(place.note)}" if place.note else ""
                rows.append(lines.pointer(place) + note)
                if diff and not any(item.place.casts_doubt for item in items):
                    rows.append("    (no claim names what changed; for the diff, see --json)")
                elif diff != "" and (diff or place.state != "gone"):
                    rows += _shown(items[0])
            for item in items:
                rows.append(lines.line(item.record, home))
                if item.dependents:
                    rows.append(f"  It reaches: {' '.join(map(short, item.dependents))}")
        return rows


def _shown(item: DriftItem) -> list[str]:
    rows = []
    if item.diff is None:
        instead = " This is the code now." if item.today else ""
        rows.append(
            f"    (No diff. {item.why_no_diff or 'Its repository is not at hand.'}{instead})"
        )
    if code := item.diff or item.today:
        rows += [f"    {row[:200]}" for row in lines.defused(code).split("\n")]
    more = len(rows) - _DIFF_LINES
    if more > 0:
        return [*rows[:_DIFF_LINES], f"    ({plural(more, 'more line')}; see --json)"]
    return rows


def grouped(
    context: Context, drifted: list[tuple[DriftItem, diffs.CodeDiff]], base: str | None
) -> list[DriftGroup]:
    """Group the drift. The same edit in several places is one group, and the rest go by file."""
    spots: dict[object, set[object]] = defaultdict(set)
    for item, change in drifted:
        spots[change.edits].add((item.place.file, item.place.lines))
    members: dict[tuple[bool, str, object], list[DriftItem]] = defaultdict(list)
    causes: dict[str, str] = {}
    for item, change in drifted:
        file = item.place.file
        if change.edits and not item.place.note and len(spots[change.edits]) > 1:
            label = f"{_described(change)} in {len(spots[change.edits])} places"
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
        groups.append(DriftGroup(digest(seen)[:6], label, repeated, items))

    def urgency(group: DriftGroup) -> tuple[bool, int, str]:
        is_doubted = any(item.place.casts_doubt for item in group.items)
        return not is_doubted, -len({item.record.id for item in group.items}), group.change

    return sorted(groups, key=urgency)


def _text(context: Context, place: Placement) -> str | None:
    source = context.tree.own.source(place.file) if place.lines and not place.repo else None
    return source.excerpt(place.lines) if source and place.lines else None


def _described(change: diffs.CodeDiff) -> str:
    parts = [_edit(diffs.spelt(old), diffs.spelt(new)) for old, new in change.edits[:_EDITS_SHOWN]]
    if len(change.edits) > _EDITS_SHOWN:
        parts.append(f"{len(change.edits) - _EDITS_SHOWN} more")
    return ", ".join(parts)


def _edit(old: str, new: str) -> str:
    old, new = (lines.quoted(secrets.mask(text), 60) if text else "" for text in (old, new))
    if old and new:
        return f"{old} to {new}"
    return f"{new} added" if new else f"{old} removed"


def _cause(context: Context, file: str, base: str | None) -> str:
    git = context.checkout.repository
    if not (base and git):
        return ""
    log = ("log", "-1", "--no-show-signature", "--format=%h %s")
    last = git.text(*log, f"{base}..HEAD", "--", f":(literal){file}")
    return f", last in {lines.quoted(last, 80)}" if last else ", not committed"
