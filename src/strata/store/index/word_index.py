"""Writing the table `words`, by which records are found by keyword.

It keeps no copy of the text. So removing a row takes the words that it was made from, and these are
worked out again from the record as it then was.
"""

import sqlite3
from collections.abc import Iterable

from strata.model import digests
from strata.model.records import Record
from strata.model.words import STOP_WORDS, WEAK_WORDS, words
from strata.store.index.soundness import load_record

_BATCH = 500
_UNTELLING = STOP_WORDS | WEAK_WORDS


def _words(record: Record) -> tuple[str, str]:
    content = digests.searchable(record) if digests.is_digest(record) else record.content
    head = [content.title, content.slug, content.subject, *content.tags]
    rest = [*content.details, record.answer, *content.sources, *content.paths]
    for anchor in content.anchors:
        rest += (anchor.file, anchor.symbol)
    return (
        " ".join(words("\n".join(filter(None, head)), letters=True)),
        " ".join(words("\n".join(filter(None, rest)), letters=True)),
    )


def _topics_in(head: str) -> int:
    telling = set(head.split()) - _UNTELLING
    if head.isascii():
        return len(telling) or 1
    # Unspaced scripts are indexed by letter as well as by pair, and a query has only the pairs.
    return sum(len(word) > 1 or word.isascii() for word in telling) or 1


def add(db: sqlite3.Connection, records: Iterable[tuple[int, Record]]) -> None:
    """Give them all at once: FTS5 writes a segment when another table's statement comes between."""
    rows = [(number, *_words(record)) for number, record in records]
    counts = [(number, _topics_in(head), len(rest)) for number, head, rest in rows]
    db.executemany("INSERT INTO word_counts VALUES (?, ?, ?)", counts)
    db.executemany("INSERT INTO words (rowid, head, rest) VALUES (?, ?, ?)", rows)


def rows_after(db: sqlite3.Connection, number: int) -> list[tuple[int, str, str]]:
    """The number, head and rest that each later row was made from."""
    query = "SELECT n, state FROM word_counts JOIN states USING (n) WHERE n > ?"
    return [(n, *_words(load_record(state))) for n, state in db.execute(query, (number,))]


def remove(db: sqlite3.Connection, number: int, record: Record) -> None:
    if db.execute("DELETE FROM word_counts WHERE n = ?", (number,)).rowcount:
        query = "INSERT INTO words (words, rowid, head, rest) VALUES ('delete', ?, ?, ?)"
        db.execute(query, (number, *_words(record)))


def clear(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM word_counts")
    db.execute("INSERT INTO words (words) VALUES ('delete-all')")


def has_held_any(db: sqlite3.Connection) -> bool:
    """FTS5 starts with two rows of its own, and keeps the words in the others."""
    return bool(db.execute("SELECT 1 FROM words_data LIMIT 1 OFFSET 2").fetchall())


def make_again(db: sqlite3.Connection) -> None:
    """Be rid of the words of removed rows, which FTS5 otherwise keeps."""
    clear(db)
    query = (
        "SELECT n, state FROM records JOIN states USING (n)"
        " WHERE n > ? AND NOT redacted ORDER BY n LIMIT ?"
    )
    after = 0
    while rows := db.execute(query, (after, _BATCH)).fetchall():
        after = rows[-1][0]
        add(db, [(number, load_record(state)) for number, state in rows])
