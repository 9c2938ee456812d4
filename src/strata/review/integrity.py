"""What a change may not do to a base: lose or damage events, or loosen the fleet's terms."""

import re
from collections import Counter
from collections.abc import Iterator

from strata.model import fold, rights
from strata.model.events import Event, short
from strata.model.fleet import Fleet
from strata.model.records import GLOBAL, TASK, Record
from strata.review.comparison import Comparison
from strata.review.findings import Cited, Finding
from strata.store import fleet_file, scaffold, secrets
from strata.store.checkout import LEDGER

_ID = re.compile(rb'"id"\s*:\s*"([0-9a-f]{64})"')
_ALTERED = "An event was altered. Restore the file, and supersede or retract the record instead."
_ERASED = "An event lost its text with no redaction. Restore the file."
_DAMAGED = "A ledger line is damaged. Restore the file, or delete the line."
_REMOVED = "An event was removed. Restore it or, for a revert, add `--allow-removals`."
_DROPPED = "git no longer tracks this file's events. Run `git add --force .strata/ledger`."
_IGNORED = "git ignores this file, so the change will not hold its events. Mend the ignore rule."
_LOOSE = (
    "An agent's event has looser terms than the target's fleet gives. Merge any change to "
    "fleet.yaml first; or delete the event, run `strata sync --discard` and file it again."
)
_RULINGS = ("ratify", "decline", "supersede", "retire", "retract", "status", "answer")


def _cited(change: Comparison, event: Event) -> Cited | None:
    record = change.after.get(event.record) or change.before.get(event.record)
    return Cited.of(record) if record else None


def ledger_faults(change: Comparison) -> Iterator[Finding]:
    own, start, removed = change.own, change.start, dict(change.removed)
    known = Counter(damage.data for damage in start.damage)
    for damage in own.damage:
        known[damage.data] -= 1
        if known[damage.data] >= 0:
            continue
        claimed = (key.decode() for key in _ID.findall(damage.data))
        if key := next((key for key in claimed if key in removed), None):
            record = _cited(change, removed.pop(key))
            yield Finding("altered", _ALTERED, damage.file, damage.line, record)
        else:
            yield Finding("damaged", _DAMAGED, damage.file, damage.line, detail=damage.cause)
    erased = fold.redacted((*own.events.values(), *change.merged.values()))
    for key, event in own.events.items():
        had_body = key not in start.events or start.events[key].body is not None
        if event.body is None and had_body and key not in erased:
            yield Finding("altered", _ERASED, *own.places[key], _cited(change, event))
    for key, event in removed.items():
        # A record's admission goes with it, and is not worth a finding of its own.
        if not (event.type == "admission" and event.record in removed):
            file, detail = start.places[key][0], f"{event.type} {short(key)}"
            yield Finding("removed", _REMOVED, file, None, _cited(change, event), detail)


def leaks(change: Comparison) -> Iterator[Finding]:
    """Writers refuse or mask secrets, but an event may come from one that knew fewer kinds."""
    erased = fold.redacted(change.merged.values())
    for key, event in change.added.items():
        if key not in erased and (found := secrets.first_in(event.body)):
            what = "A receipt" if event.type == "receipt" else "An event"
            message = (
                f"{what} holds a secret ({found[1]}). Run `strata redact {short(event.record)}`, "
                "and rotate it if it was pushed."
            )
            yield Finding("secret", message, *change.own.places[key])


def untracked(change: Comparison) -> tuple[list[Finding], int]:
    """What is on disk but will not reach the target, and how many files only wait to be added."""
    loose = {k: file for k, (file, _) in change.own.places.items() if file not in change.tracked}
    held = change.start.places
    dropped = {held[key][0] for key in loose if key in held} - change.tracked
    new = {file for key, file in loose.items() if key in change.added}
    listing = ("ls-files", "-z", "--others", "--exclude-standard", "--", LEDGER)
    waiting = new.intersection(change.git.paths(*listing) if new else ())
    found = [Finding("removed", _DROPPED, file) for file in sorted(dropped)]
    return found + [Finding("ignored", _IGNORED, f) for f in sorted(new - waiting)], len(waiting)


def settings_faults(change: Comparison) -> Iterator[Finding]:
    own, start = change.own_settings, change.base_settings
    for file, fault in own.faults.items():
        if own.files.get(file) != start.files.get(file) or file not in start.faults:
            message = "The change leaves a settings file unusable."
            yield Finding("bad_settings", message, file, detail=fault.message)
    if start.files and not own.files:
        message = "The base's settings were removed. Restore them, or add `--allow-removals`."
        yield Finding("removed", message, next(iter(start.files)))


def loose_terms(change: Comparison) -> Iterator[Finding]:
    """Readers believe the terms that an event records, so this is where they are checked."""
    if not (target := change.fleet):
        return
    # A first import brings its scopes. Under what `init` seeds, a merge approves anything anyway.
    unused = not change.before and target == fleet_file.parse(
        scaffold.template("minimal").decode(), "minimal"
    )
    brought = (unused and change.fleet_after) or target
    operators = [e for e in change.merged.values() if e.author.is_operator and e.type in _RULINGS]
    ratified = {event.record for event in operators if event.type == "ratify"}
    repeated = {(e.type, key) for e in operators for key in e.refs.get("prev", ())}
    for key, event in change.added.items():
        record = change.after.get(event.record)
        if event.author.is_operator or not fold.understood(event) or not record:
            continue
        adds = event.type in ("record", "admission", "ratify")
        if (adds and record.id in ratified) or (event.type, key) in repeated:
            continue
        fleet = target if record.scope in target.scopes else brought
        detail = _trespass(event, fleet) or _shortcut(change, event, record, fleet)
        if detail := detail or _unjudged(event, record, fleet):
            yield Finding("loose_terms", _LOOSE, *change.own.places[key], Cited.of(record), detail)


def _trespass(event: Event, fleet: Fleet) -> str | None:
    author, scope = event.author, event.scope
    if not fold.files_record(event) or scope in (TASK, GLOBAL):
        return None
    if rights.to_file(author, scope, event.terms.above):
        return None  # every reader declines it anyway
    if scope not in (open_scope.id for open_scope in fleet.active):
        return f"it writes to {scope}, which is not an active scope there"
    above = fleet.above(author.scope if author.scope in fleet.scopes else None)
    if rights.to_file(author, scope, above):
        return f"it writes to {scope}, which is not above {author.scope or 'its author'} there"
    return None


def _shortcut(change: Comparison, event: Event, record: Record, fleet: Fleet) -> str | None:
    states = (record, change.before.get(record.id, record))
    if not any("directive" in (state.proposed, state.authority) for state in states):
        return None
    if event.type == "admission" and record.id not in change.added:
        # An admission binds on the terms of its record, however long ago that was filed.
        event = change.merged[record.id]
    elif event.type not in ("record", *_RULINGS):
        return None
    recorded, required = event.terms.approval, fleet.approval(record.scope)
    if recorded in rights.APPROVALS[: rights.APPROVALS.index(required)]:
        return f"it records approval {recorded}, and {record.scope} asks for {required}"
    return None


def _unjudged(event: Event, record: Record, fleet: Fleet) -> str | None:
    """An operator's import carries the other tool's rulings, under their authors' names."""
    admits = event.type == "admission" and record.live and event.terms.origin != "import"
    if not admits or event.terms.judge == "model" or record.scope not in fleet.scopes:
        return None
    if fleet.scopes[record.scope].judge_of(record.kind, record.origin) != "model":
        return None
    return f"no model admitted it, and {record.scope} asks for a model judge"
