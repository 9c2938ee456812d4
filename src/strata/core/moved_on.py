"""Telling whether a record has moved on from the state that someone saw, and how."""

from collections.abc import Iterable

from strata.model.errors import StrataError
from strata.model.events import Event, short
from strata.model.heads import EventHeads
from strata.model.records import Record
from strata.model.seen import EVENT_CHARS, Seen
from strata.store.index.query import Records
from strata.store.index.where import equal
from strata.views import lines

_MOST_NAMED = 3
# What an event's author did, and what they asked for if it still waits.
_DEEDS = {
    "admission": ("had it judged", ""),
    "ratify": ("ratified it", ""),
    "decline": ("declined it", ""),
    "supersede": ("replaced it", "asked to replace it"),
    "retire": ("retired it", "asked to retire it"),
    "retract": ("retracted it", "asked to retract it"),
    "status": ("made it {standing}", "asked to make it {standing}"),
    "answer": ("answered it", "offered an answer"),
    "reinstate": ("restored it", ""),
    "anchor": ("changed its anchors", ""),
    "publish": ("published it", ""),
    "withdraw": ("withdrew it", ""),
}


def require_unchanged(reading: Records, states: Iterable[Seen]) -> None:
    for seen in states:
        record = reading.find(seen.id)
        if news := what_changed(reading, record, seen):
            raise StrataError(
                "changed",
                f"{lines.short_title(record.content.title)} has changed since you saw it. {news} "
                "Nothing was done. Look at it again.",
            )


def what_changed(reading: Records, record: Record, seen: Seen) -> str | None:
    """Say what has happened to the record since, or return None if it is as it was seen."""
    now = Seen.of(record)
    if now == seen:
        return None
    sentences = []
    if deeds := [_deed(event, record) for event in _events_since(reading, record, seen)]:
        text = "; then ".join(deeds[-_MOST_NAMED:])
        sentences.append(f"{text[0].upper()}{text[1:]}.")
    moves = [(old, new) for old, new in zip(seen.labels, now.labels, strict=True) if old != new]
    if moves:
        was, has_become = (" and ".join(labels) for labels in zip(*moves, strict=True))
        sentences.append(f"It was {was}, and is now {has_become}.")
    return " ".join(sentences) or f"A change to it was taken back. See {short(record.id)}."


def _events_since(reading: Records, record: Record, seen: Seen) -> list[Event]:
    """The changes to the record that its state does not follow from, oldest first."""
    events = [stored.event for stored in reversed(reading.events(equal("id", record.id)))]
    heads = [event for event in events if event.id[:EVENT_CHARS] in seen.heads]
    known = EventHeads(events).before(heads) | {head.id for head in heads} | set(record.ignored)
    # A ruling takes the place of the admission, whether or not it names it.
    was_admitted = bool(heads)
    return [
        event
        for event in events
        if event.id not in known and event.type in _DEEDS
        if not (event.type == "admission" and was_admitted)
    ]


def _deed(event: Event, record: Record) -> str:
    done, asked = _DEEDS[event.type]
    waits = any(change.id == event.id for change in record.waiting)
    text = (asked if waits else done).format(standing=lines.word(event.terms.standing or ""))
    reason = f" ({lines.quoted(event.reason, 80)})" if event.reason else ""
    return f"{lines.who(event.author)} {text}{reason}"
