"""Records as candidates for the ranker, with the same features as excerpts."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from strata.model import words
from strata.model.kinds import kinds_where
from strata.model.records import Record
from strata.model.values import Authority, Origin, Trust
from strata.search import keyword, ranker
from strata.search.focus import Focus
from strata.search.ranker import Candidate
from strata.search.task import Features, Matcher, Task
from strata.store.index.query import Records
from strata.store.index.where import Where

if TYPE_CHECKING:
    from strata.search.vectors import Vectors

RECORD = "record"

_BY_WORDS = 25
STANDING_KINDS = kinds_where(lambda kind: kind.states_wish)


def matching_records(reading: Records, task: Task, where: Where) -> list[Record]:
    if not task:
        return []
    query = words.query(task.text)
    ids = [match.id for match in keyword.matches(reading, query, where, _BY_WORDS)]
    records = reading.by_id(ids)
    return [records[key] for key in ids if key in records]


def matching_candidates(
    reading: Records, focus: Focus, where: Where, vectors: "Vectors | None" = None
) -> list[Candidate[Record]]:
    """The records that share most words with the task and, with `vectors`, the nearest too."""
    records = {record.id: record for record in matching_records(reading, focus.task, where)}
    near = {}
    if vectors and focus.task:
        from strata.search import meaning

        near = meaning.nearness(vectors, reading, focus.task.text, where, list(records))
        others = reading.by_id(key for key in near if key not in records)
        records |= {key: others[key] for key in near if key in others}
    return record_candidates(reading, records.values(), focus, near)


def record_candidates(
    reading: Records,
    records: Iterable[Record],
    focus: Focus,
    near: dict[str, Features] | None = None,
) -> list[Candidate[Record]]:
    """`near` has the features of meaning, for the records that have them."""
    topics = focus.task.topics
    holders = {stem: reading.holders(word) for stem, word in topics.items()}
    matcher = Matcher(focus.task, holders, reading.size)
    candidates = []
    for record in records:
        content = record.content
        title = " ".join(filter(None, [content.title, content.subject]))
        body = " ".join(filter(None, [*content.tags, content.why, *content.details, record.answer]))
        if near and record.id in near:
            # Beside meaning, the other features of words found fewer right records, not more.
            features = near[record.id] | {"title_named": matcher.features(title, "")["title_named"]}
        else:
            features = matcher.features(title, body)
        candidates.append(Candidate(record, RECORD, reading.size, features, worth(record)))
    return candidates


def worth(record: Record) -> float:
    if record.authority == Authority.DIRECTIVE:
        return ranker.BINDING
    if record.origin == Origin.INGEST and record.kind != "decision":
        return ranker.INGESTED
    if record.kind in STANDING_KINDS:
        return ranker.CONSTRAINT
    if record.trust in (Trust.VERIFIED, Trust.SELF_VERIFIED):
        return ranker.PROVEN
    return ranker.NOTE if record.kind == "note" else ranker.RECORD
