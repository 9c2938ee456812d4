"""What a change does to memory, told as it will stand once merged."""

from collections.abc import Iterator

from msgspec.structs import asdict

from strata.anchors import drift
from strata.anchors.trees import Trees
from strata.model import fold
from strata.model.events import Event
from strata.model.records import TASK, Record
from strata.review.comparison import Comparison
from strata.review.findings import Act, Cited, Finding
from strata.review.snapshots import binds, redacted

# An event's type, its action, and the standing that shows that it took effect.
_ACTIONS = {
    "record": ("adds", None),
    "supersede": ("replaces", "superseded"),
    "retire": ("retires", "retired"),
    "retract": ("retracts", "retracted"),
    "ratify": ("ratifies", None),
    "decline": ("declines", None),
    "admission": ("judges", None),
    "status": ("sets the status of", None),
    "answer": ("answers", None),
    "reinstate": ("reinstates", None),
    "redact": ("redacts", None),
    "anchor": ("rebaselines", None),
    "promote": ("promotes", None),
}
_AWAITED = {
    "operator": "waits for an operator",
    "ratification": "waits to be ratified",
    "judge": "waits to be judged",
    "replacement": "waits for its replacement",
}


def acts(change: Comparison) -> list[Act]:
    found, added = [], change.added
    replacing = {(e.ref("by"), e.author) for e in added.values() if e.type == "supersede"}
    erased = redacted(change.merged.values())
    for event in sorted(added.values(), key=lambda event: (event.at, event.id)):
        record = change.after.get(event.record)
        if not record or (event.type == "admission" and record.id in added):
            continue
        caveat = _caveat(event, record)
        if (event.id, event.author) in replacing and not caveat:
            continue  # told with the record that it replaces
        known = fold.understood(event) and event.type in _ACTIONS
        action = _ACTIONS[event.type][0] if known else "makes an unknown change to"
        if event.type == "anchor" and any(anchor.was for anchor in record.content.anchors):
            action = "repoints"
        by = change.after.get(event.ref("by") or "")
        reason = None if event.id in erased else event.reason
        what = (action, Cited.of(record), event.author, event.terms.origin, reason)
        where = change.own.places[event.id]
        found.append(Act(event.id, *what, Cited.of(by) if by else None, caveat, *where))
    return found


def _caveat(event: Event, record: Record) -> str | None:
    if event.type == "record":
        return "declined" if record.authority == "declined" else _AWAITED.get(record.awaiting or "")
    if act := next((act for act in record.waiting if act.id == event.id), None):
        return _AWAITED.get(act.awaiting)
    if event.type == "anchor":
        return None if event.id in record.heads else "not in effect"
    standing = _ACTIONS.get(event.type, ("", None))[1] or event.terms.standing
    if standing and standing != record.standing:
        return "not in effect"
    return f"now {record.standing}" if event.type == "status" else None


def binding(change: Comparison) -> tuple[list[Cited], list[Cited]]:
    """The directives that will start to bind, and those that will stop."""
    before = {key for key, record in change.before.items() if binds(record, change.fleet)}
    after = {key for key, record in change.after.items() if binds(record, change.fleet_after)}

    def cited(keys: set[str]) -> list[Cited]:
        found = (Cited.of(change.after.get(key) or change.before[key]) for key in keys)
        return sorted(found, key=lambda rule: (rule.document or "", rule.name, rule.id))

    return cited(after - before), cited(before - after)


def drifted(change: Comparison, trees: Trees) -> Iterator[Finding]:
    start = drift.CommittedTree(change.git, change.base)
    for record in change.after.values():
        if not record.live or record.scope == TASK:
            continue
        earlier = change.before.get(record.id)
        for anchor in record.content.anchors:
            new = earlier is None or anchor not in earlier.content.anchors
            if anchor.repo or not drift.caused(anchor, trees.locate(anchor), start, new=new):
                continue
            place = trees.locate(anchor, thorough=True)  # dear, so only to confirm
            if drift.caused(anchor, place, start, new=new):
                what = "is gone" if place.state == "gone" else "has changed"
                fix = "ingest" if record.origin == "ingest" else "reassess"
                message = f"What a record is anchored to {what}. Run `strata {fix}`."
                line = place.lines[0] if place.lines else None
                detail = "; ".join(filter(None, (place.symbol, place.note))) or None
                yield Finding(place.state, message, place.file, line, Cited.of(record), detail)


def settings_changes(change: Comparison) -> list[str]:
    """What the change's own edits to fleet.yaml and config.toml mean."""
    old, new = change.base_settings, change.own_settings
    found = []
    if new.fleet and change.edits_fleet:
        was = (old.fleet.strata, old.fleet.scopes.values()) if old.fleet else ((), ())
        now = (new.fleet.strata, new.fleet.scopes.values())
        for noun, olds, news in zip(("stratum", "scope"), was, now, strict=True):
            before, after = ({row["id"]: row for row in map(asdict, side)} for side in (olds, news))
            found += [f"removes {noun} {name}" for name in before if name not in after]
            for name, fields in after.items():
                if name in before:
                    found += _differences(f"{noun} {name}", before[name], fields)
                else:
                    told = (key for key in ("parent", "approval", "paths") if fields.get(key))
                    facts = "".join(f", {key} {_shown(fields[key])}" for key in told)
                    found.append(f"adds {noun} {name}{facts}")
    if old.config and new.config:
        found += _differences("config.toml", asdict(old.config), asdict(new.config))
    return found


def _differences(name: str, old: dict[str, object], new: dict[str, object]) -> list[str]:
    changed = (key for key in new if old[key] != new[key])
    return [f"{name}: {key} from {_shown(old[key])} to {_shown(new[key])}" for key in changed]


def _shown(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(str, value))}]"
    return "unset" if value is None else str(value)
