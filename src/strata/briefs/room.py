"""A brief's room, and loading no more records than could be shown in it."""

from strata.model.kinds import kinds_where
from strata.model.records import Record
from strata.model.values import Origin, Standing, Trust
from strata.search.footing import MOST_WEIGHED
from strata.store.index.query import Records
from strata.store.index.where import QUESTIONS, among, equal
from strata.views.record import EXCERPT_CHARS, clipped

BYTES_PER_TOKEN = 4
MISFITS_TRIED = 5  # after so many lines have not fitted, a section is full

_LEAST_LABELS = len('- [0123456789ab] note (by agent x): ""')
_MOST_TITLE_CHARS = 200
_MOST_RECKONED = _LEAST_LABELS + _MOST_TITLE_CHARS + EXCERPT_CHARS
# These may go in another section than the context, or have lines of another form.
APART = (
    among("kind", kinds_where(lambda kind: kind.may_fail))
    | QUESTIONS
    | equal("standing", Standing.REJECTED)
    | equal("trust", Trust.REFUTED)
    | among("origin", (Origin.INGEST, Origin.COMPACT))
)


class ContextRoom:
    """The room for a brief's context, which takes records in turn until it is full."""

    def __init__(self, budget: int) -> None:
        self._bytes_left = budget * BYTES_PER_TOKEN + MISFITS_TRIED * _MOST_RECKONED

    def load(self, reading: Records, ids: dict[str, bool]) -> list[Record]:
        """These records in their order, less those that are sure to come too late.

        `ids` says of each whether it is `APART`, and so is loaded in any case.
        """
        records = reading.by_id(key for key, is_apart in ids.items() if is_apart)
        waiting = [key for key in ids if key not in records]
        sizes: dict[str, int] = {}  # by title, since copies are shown once
        # Any of the first may be moved up for its footing, so they are loaded together.
        while waiting and (sum(sizes.values()) < self._bytes_left or 0 < len(sizes) < MOST_WEIGHED):
            batch = reading.by_id(waiting[:MOST_WEIGHED])
            del waiting[:MOST_WEIGHED]
            records |= batch
            for record in batch.values():
                title = clipped(record.content.title, _MOST_TITLE_CHARS)
                why = clipped(record.content.why or "", EXCERPT_CHARS)
                sizes[title] = _LEAST_LABELS + len(title) + len(why)
        self._bytes_left -= sum(sizes.values())
        return [records[key] for key in ids if key in records]
