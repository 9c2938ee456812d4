"""A record's state as someone saw it, in a form that an act can name.

It is written `ID.AUTHORITY.STANDING.TRUST`, then the start of each event that nothing has yet
built on. The events say what has happened since; the labels can also move without one, as on a
merge. Several states are joined by commas.
"""

import re
from collections.abc import Iterable

from msgspec import Struct

from strata.model.errors import UsageError
from strata.model.events import short
from strata.model.records import Record

EVENT_CHARS = 6
_STATE = re.compile(r"[0-9a-f]{12}(?:\.[a-z-]+){3}(?:\.[0-9a-f]{6})*")


class Seen(Struct, frozen=True):
    id: str  # the short one
    labels: tuple[str, ...]
    heads: tuple[str, ...]

    @classmethod
    def of(cls, record: Record) -> "Seen":
        standing = "redacted" if record.redacted else record.standing
        heads = {*record.heads, *(change.id for change in record.waiting)}
        return cls(
            id=short(record.id),
            labels=(record.authority, standing, record.trust),
            heads=tuple(sorted(key[:EVENT_CHARS] for key in heads)),
        )

    def __str__(self) -> str:
        return ".".join((self.id, *self.labels, *self.heads))


def state_of(records: Iterable[Record]) -> str:
    return ",".join(dict.fromkeys(str(Seen.of(record)) for record in records))


def parse_state(text: str) -> list[Seen]:
    states = []
    for part in text.split(","):
        if not _STATE.fullmatch(part.strip()):
            raise UsageError(
                f"{part[:80]!r} is not a record's state. "
                "Give the `state` from a dry run, or from `show --json`."
            )
        key, authority, standing, trust, *heads = part.strip().split(".")
        states.append(Seen(key, (authority, standing, trust), tuple(heads)))
    return states
