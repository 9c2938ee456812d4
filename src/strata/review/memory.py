"""What a change does to memory, told as it will stand once merged."""

from strata.model import fold
from strata.model.events import Event
from strata.model.fold import redacted
from strata.model.records import Record, moorings_of
from strata.review import moorings
from strata.review.comparison import Comparison
from strata.review.findings import Act, Cited
from strata.review.snapshots import binds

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
        was, now = list[str](), list[str]()
        if known and event.type == "anchor" and event.body is not None:
            earlier, stamp = moorings.replaced_by(change, event), moorings_of(event)
            if event.id not in erased and not record.redacted:
                was, now = moorings.spelt(earlier), moorings.spelt(stamp)
            if event.terms.kind != "rebaseline":
                cleared = earlier.anchors and not stamp.anchors
                action = "removes the anchors of" if cleared else "repoints" if was else "anchors"
        by = change.after.get(event.ref("by") or "")
        reason = None if event.id in erased else event.reason
        what = (action, Cited.of(record), event.author, event.terms.origin, reason)
        where = (*change.own.places[event.id], was, now)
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
