"""The rule judge. It declines exact duplicates and admits the rest as proposed.

It never decides that two different claims conflict. It shows the writer what is similar, and the
writer supersedes one or does not.
"""

from collections.abc import Collection

from strata.model import words
from strata.model.records import TASK, Record, sameness_of
from strata.search import keyword
from strata.store.index.query import Records
from strata.store.index.where import LIVE, PASSAGES, among, equal, labelled, saying

_MOST_SIMILAR = 5
_MOST_SCORED = 2000


def duplicate(
    reading: Records, sameness: str, base: str, scope: str, replaced: Collection[str]
) -> Record | None:
    """A live record in the same place that says exactly the same."""
    where = saying(sameness) & equal("base", base) & equal("scope", scope)
    where &= reading.live_and_available if scope == TASK else LIVE & ~reading.abandoned
    same = reading.records(where & ~among("id", replaced), limit=1)
    return same[0] if same else None


def turned_down(reading: Records, record: Record) -> list[Record]:
    """Earlier records that said the same, and that someone found wrong or would not have."""
    refused = among("standing", ("retracted", "rejected"))
    if record.proposed == "directive":
        refused |= equal("authority", "declined")
    same = saying(sameness_of(record)) & ~equal("id", record.id)
    return reading.records(same & refused, limit=1)


def similar(reading: Records, record: Record) -> list[Record]:
    """Live records on the same subject, or whose titles share most of their topics with its."""
    title = record.content.title
    subject = record.content.subject
    others = LIVE & ~PASSAGES & ~among("id", [record.id])
    alike: dict[str, Record] = {}
    if subject:
        same = reading.records(
            others & labelled(["subject"], [subject.lower()]), limit=_MOST_SIMILAR
        )
        alike = {other.id: other for other in same}
    topics = words.topics(title)[:16]
    sought = _rarer(reading, topics)
    matches = keyword.matches(reading, " ".join(sought), others, 4 * _MOST_SIMILAR)
    titles = reading.titles(match.id for match in matches)
    ours = _stems(topics)
    sharing = []
    for match in matches:
        theirs = _stems(words.topics(titles.get(match.id) or ""))
        shared = len(ours & theirs)
        if shared and (
            2 * shared >= min(len(ours), len(theirs))
            or (match.headline and match.coverage * len(sought) >= 0.25 * len(topics))
        ):
            sharing.append(match.id)
    if sharing:
        records = reading.by_id(sharing[: _MOST_SIMILAR + len(alike)])
        alike |= {key: records[key] for key in sharing if key in records}
    return list(alike.values())[:_MOST_SIMILAR]


def _rarer(reading: Records, topics: list[str]) -> list[str]:
    """The topics to search for. In a large base, the commonest are left out.

    Over half are kept, so a title that shares half of all the topics still has one of these.
    """
    holders = {topic: reading.holders(topic) for topic in topics}
    kept = sorted(topics, key=holders.__getitem__)
    while len(kept) > len(topics) // 2 + 1 and sum(map(holders.__getitem__, kept)) > _MOST_SCORED:
        kept.pop()
    return [topic for topic in topics if topic in kept]


def _stems(topics: list[str]) -> set[str]:
    return {topic.removesuffix("s")[:5] for topic in topics}
