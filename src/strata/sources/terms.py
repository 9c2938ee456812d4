"""Word stems, and finding a source's texts by them.

Each source has a full-text table named `terms`, which is given stems only, never anyone's text.
"""

import sqlite3
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

from strata.model import words
from strata.model.words import any_of

SCHEMA = """
CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(title, body, paths, {options} tokenize = ascii);
CREATE VIRTUAL TABLE IF NOT EXISTS term_counts USING fts5vocab(terms, row);
"""
# A word in a title counts for more than one in the body or in a path.
BM25 = "bm25(terms, 3.0, 1.0, 1.5)"
# Scoring is the cost of a search, so what must be quick scores about this many texts.
_MOST_SCORED = 2500


def stem_all(plain: list[str]) -> list[str]:
    if not plain:  # as for a brief with no task
        return []
    import snowballstemmer

    stemmer = snowballstemmer.stemmer("english")  # one each time, as threads cannot share it
    stemmer.maxCacheSize = 0  # PyStemmer's cache costs more than it saves
    stems: list[str] = stemmer.stemWords(plain)
    return stems


def stems(text: str) -> list[str]:
    """The stems of a text's words in their order, less the stop words."""
    return list(chain.from_iterable(map(_chunk_stems, text.split())))


@lru_cache(maxsize=50_000)
def _chunk_stems(chunk: str) -> list[str]:
    return stem_all([word for word in words.words(chunk) if word not in words.STOP_WORDS])


def indexed(text: str) -> str:
    return " ".join(stems(text))


def holders(connection: sqlite3.Connection, wanted: Iterable[str]) -> dict[str, int]:
    """How many texts hold each stem."""
    counts = {}
    for stem in wanted:
        row = connection.execute("SELECT doc FROM term_counts WHERE term = ?", (stem,)).fetchone()
        counts[stem] = row[0] if row else 0
    return counts


def query_for(counts: dict[str, int], *, exhaustive: bool) -> str:
    """A query for the texts that hold one of these stems: all of them, or a bounded pool."""
    return any_of(filter(counts.get, counts)) if exhaustive else _bounded_query(counts)


def _bounded_query(counts: dict[str, int]) -> str:
    """A query for the texts that hold one of the rarer stems, or failing those, several stems."""
    held = sorted(filter(counts.get, counts), key=counts.__getitem__)
    rare = []
    scored = 0
    for stem in held:
        scored += counts[stem]
        if scored > _MOST_SCORED:
            break
        rare.append(stem)
    common = held[len(rare) :]
    alternatives = [any_of(rare)] if rare else []
    if len(common) > 1:
        alternatives.append(f'("{common[0]}" AND ({any_of([*common[1:4], *rare[-2:]])}))')
    elif common and rare:
        alternatives.append(f'("{common[0]}" AND ({any_of(rare)}))')
    elif common:
        alternatives.append(any_of(common))
    return " OR ".join(alternatives)
