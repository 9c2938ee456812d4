"""One ranking from keywords and vectors: each list's scores are scaled to 0..1, then added."""

from typing import TYPE_CHECKING

from msgspec import Struct

from strata.search import keyword
from strata.search.keyword import CANDIDATES, Match
from strata.store.index.query import Records
from strata.store.index.where import Where

if TYPE_CHECKING:
    from strata.search.vectors import Vectors

# A read embeds this many waiting records, which takes a second or two. `index` does them all.
EMBEDDED_PER_READ = 128
SENT_PER_READ = 30  # to an endpoint, where that is about one request


class RankedHit(Struct, frozen=True):
    id: str
    score: float
    match: Match | None
    cosine: float | None  # None if it has no vector


class Ranking(Struct, frozen=True):
    hits: list[RankedHit]
    waiting: int = 0  # records that only keywords could have found
    by_meaning: bool = False


def scaled(scores: dict[str, float], depth: int) -> dict[str, float]:
    """The scores of a list that was cut at `depth`, from 0 to 1."""
    # The last of a full list is about what any record scores. A short list ends on a real match.
    top = max(scores.values(), default=0)
    floor = min(scores.values()) if len(scores) >= depth else 0
    if top <= floor:
        return dict.fromkeys(scores, 1.0 if top > 0 else 0.0)
    return {key: max(score - floor, 0) / (top - floor) for key, score in scores.items()}


def rank(
    reading: Records,
    query: str,
    where: Where,
    vectors: "Vectors | None",
    depth: int = CANDIDATES,
    *,
    embed: bool = True,
) -> Ranking:
    """Rank the best `depth` of each list. With `embed`, some waiting records get vectors first."""
    matches = {match.id: match for match in keyword.matches(reading, query, where, depth)}
    by_word = scaled({key: match.score for key, match in matches.items()}, depth)
    plain = Ranking([RankedHit(key, by_word[key], match, None) for key, match in matches.items()])
    if vectors is None:
        return plain
    from strata.search.embedder import Unavailable

    waiting = sorted(vectors.waiting(), key=lambda key: -by_word.get(key, -1))
    most = SENT_PER_READ if vectors.remote else EMBEDDED_PER_READ
    if not embed:
        most = 0
    try:
        vectors.embed(waiting[:most])
        cosines = vectors.nearest(reading, query, where, depth, matches)
    except Unavailable as why:
        vectors.gave_up(why)
        return plain
    by_meaning = scaled(dict(list(cosines.items())[:depth]), depth)
    hits = []
    for key in {**matches, **by_meaning}:
        word = by_word.get(key, 0.0)
        meaning = by_meaning.get(key, 0.0) if key in cosines else word
        hits.append(RankedHit(key, (word + meaning) / 2, matches.get(key), cosines.get(key)))
    hits.sort(key=lambda hit: -hit.score)
    return Ranking(hits, len(waiting[most:]), True)
