"""Listing every verdict that a reader can see, for `audit` and `reliability`.

Verdicts pile up, and reading one means checking its hashes. So the index keeps what is needed of
each. That is all from envelopes, which never change, and which no redaction erases.
"""

import sqlite3
from contextlib import suppress

import msgspec
from msgspec import Struct

from strata.model.events import Author
from strata.model.fold.fold import understood
from strata.store.index.listings import events_among
from strata.store.index.query import Records
from strata.store.index.schema import base_of
from strata.store.index.soundness import with_checksum
from strata.store.index.where import ALL, Where

_KEY = "verdicts 1"
# Fewer than this are read again faster than they could be kept.
_WORTH_KEEPING = 200
_VERDICT = Where("e.type = 'verdict'")


class Verdict(Struct, frozen=True, array_like=True):
    id: str
    record: str
    checker: Author
    filer: Author
    result: str | None
    on: str | None


_decode = msgspec.json.Decoder(list[Verdict]).decode


def verdicts(reading: Records, where: Where = ALL) -> list[Verdict]:
    """The verdicts on these records, newest first."""
    rows = reading.event_values(
        "e.id, e.held, r.base", where & _VERDICT, "ORDER BY e.at DESC, e.id"
    )
    ids = [key for key, held, base in rows if base_of(held) == base]
    known = {verdict.id: verdict for verdict in _decode(reading.index.recall(_KEY) or b"[]")}
    new = _read(reading, [key for key in ids if key not in known])
    known |= {verdict.id: verdict for verdict in new}
    if len(new) >= _WORTH_KEEPING:
        with suppress(OSError, sqlite3.OperationalError):
            reading.index.put(_KEY, with_checksum(msgspec.json.encode(list(known.values()))))
    return [known[key] for key in ids if key in known]


def _read(reading: Records, ids: list[str]) -> list[Verdict]:
    events = [stored.event for stored in reading.events(events_among(ids))]
    records = reading.by_id(event.record for event in events)
    return [
        Verdict(
            id=event.id,
            record=event.record,
            checker=event.author,
            filer=records[event.record].author,
            result=event.terms.result,
            on=event.terms.on,
        )
        for event in events
        if understood(event) and event.record in records
    ]


def reasons(reading: Records, given: list[Verdict]) -> dict[str, str | None]:
    """What each of these found, by its id."""
    stored = reading.events(events_among(verdict.id for verdict in given))
    return {held.event.id: held.event.reason for held in stored}
