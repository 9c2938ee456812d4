"""Records as candidates for the ranker, with the same features as excerpts."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from strata.model import words
from strata.model.kinds import WISH_KINDS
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


def matching_records(reading: Records, task: Task, where: Where) -> list[Record]:
    return _in_order(reading, list(_keyword_scores(reading, task, where)))


def _keyword_scores(reading: Records, task: Task, where: Where) -> dict[str, float]:
    if not task:
        return {}
    matches = keyword.matches(reading, words.query(task.text), where, _BY_WORDS)
    return {match.id: match.score for match in matches}


def _in_order(reading: Records, ids: list[str]) -> list[Record]:
    records = reading.by_id(ids) if ids else {}
    return [records[key] for key in ids if key in records]


def matching_candidates(
    reading: Records, focus: Focus, where: Where, vectors: "Vectors | None" = None
) -> list[Candidate[Record]]:
    """The records that share most words with the task and, with `vectors`, the nearest too."""
    scores = _keyword_scores(reading, focus.task, where)
    if not (vectors and focus.task):
        return record_candidates(reading, _in_order(reading, list(scores)), focus)
    from strata.search import fusion, meaning

    near = meaning.nearness(vectors, reading, focus.task.text, where, list(scores))
    records = _in_order(reading, list({**scores, **near}))
    candidates = record_candidates(reading, records, focus, near)
    if near:
        by_word = fusion.scaled(scores, _BY_WORDS)
        for candidate in candidates:
            candidate.merits = {ranker.KEYWORD_SCORE: by_word.get(candidate.item.id, 0)}
    return candidates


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
    if record.kind in WISH_KINDS:
        return ranker.CONSTRAINT
    if record.trust in (Trust.VERIFIED, Trust.SELF_VERIFIED):
        return ranker.PROVEN
    return ranker.NOTE if record.kind == "note" else ranker.RECORD
