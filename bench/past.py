"""Give the project in this folder a fleet's past: `verdicts COUNT`, or `deliveries COUNT`."""

import os
import random
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

import strata
from bench.common import Prose
from strata.core.batch import writing
from strata.core.context import Caller, Context
from strata.local import deliveries
from strata.model.events import Terms
from strata.model.verdicts import FAIL, OWN, PASS
from strata.store.index.where import LIVE, equal

BRIEFS, A_SESSION = 100, 10


def add_verdicts(context: Context, count: int) -> None:
    """Each on a record of its own. One in twenty refutes it."""
    reading = context.reading()
    ids = sorted(row[0] for row in reading.values("r.id", LIVE & equal("authority", "context")))
    checked = reading.by_id(random.Random(1).sample(ids, count))
    with writing(context) as batch:
        for number, record in enumerate(checked.values()):
            terms = Terms(result=PASS if number % 20 else FAIL, on=OWN)
            body = {"reason": "It was run again."}
            batch.add(record.base, "verdict", record.scope, terms, body, {"target": [record.id]})


def add_deliveries(context: Context, count: int) -> None:
    """Some real briefs, each for a task of its own, and copies of them in other sessions."""
    prose = Prose(seed=2)
    memory = strata.open()
    for _ in range(BRIEFS):
        memory.brief(task=prose(4))
    real = deliveries.everything(context.checkout)
    for number in range(count - len(real)):
        past = real[number % len(real)]
        reader = replace(past.reader, session=f"reader-{number // A_SESSION}")
        deliveries.save(context.checkout, replace(past, id=os.urandom(32).hex(), reader=reader))


if __name__ == "__main__":
    add = {"verdicts": add_verdicts, "deliveries": add_deliveries}[sys.argv[1]]
    with closing(Context(Caller(Path.cwd(), os.environ, datetime.now(UTC)))) as context:
        add(context, int(sys.argv[2]))
