"""What the front page says of `strata report`: what agents were told, and what came of it."""

import time

from msgspec import Struct

from strata.briefs.excerpts import finder_for
from strata.core.context import Context
from strata.local.deliveries import Delivery
from strata.model.records import Record
from strata.ops.report import Report
from strata.ops.report_benefit import Benefit, benefit
from strata.ops.report_sessions import readership, tokens_of
from strata.ops.show import may_read
from strata.sources.excerpts import Excerpt

_LATEST = 5
# Counting reads every delivery, so a count of many is kept for a while.
_MANY = 500
_KEPT_SECONDS = 60


class Usage(Struct):
    deliveries: int
    tokens_by_source: dict[str, int]
    benefit: Benefit
    latest: list[Delivery]  # newest first


class Told(Struct):
    """One delivery, with those of its records and excerpts that the caller may read."""

    delivery: Delivery
    tokens: int
    records: list[Record]
    excerpts: list[Excerpt]
    may_open: bool


class UsageCache:
    """It is for operators, who all get the same counts. No page shows a kept delivery's text."""

    def __init__(self) -> None:
        self._kept: tuple[float, Usage] | None = None  # until when, and what

    def usage(self, context: Context) -> Usage:
        if self._kept and time.monotonic() < self._kept[0]:
            return self._kept[1]
        read = readership(context, Report().since)
        usage = Usage(
            deliveries=len(read.given),
            tokens_by_source=dict(read.tokens_by_source().most_common()),
            benefit=benefit(context, read, read.catches()),
            latest=[past for past in reversed(read.given) if past.via != "show"][:_LATEST],
        )
        if usage.deliveries > _MANY:
            self._kept = (time.monotonic() + _KEPT_SECONDS, usage)
        return usage


def lately_told(context: Context, latest: list[Delivery]) -> list[Told]:
    reading = context.reading()
    records = reading.by_id(key for past in latest for key in past.included)
    # A server's caller is given no sessions, so their excerpts are not found.
    named = finder_for(context, reading).find(*{key for past in latest for key in past.excerpts})
    excerpts = {excerpt.id: excerpt for excerpt in named}
    return [
        Told(
            delivery=past,
            tokens=tokens_of(past),
            records=[records[key] for key in past.included if key in records],
            excerpts=[excerpts[key] for key in past.excerpts if key in excerpts],
            may_open=may_read(context, past, is_own=False),
        )
        for past in latest
    ]
