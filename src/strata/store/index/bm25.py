"""What a keyword match scores: FTS5's BM25, over the table `words`.

FTS5 works it out for a process that ends soon, and `postings` for one that lives long.
"""

import math

# These three are FTS5's, and cannot be set.
K1 = 1.2
B = 0.75
_LEAST_IDF = 1e-6

# A word in a record's title, subject or tags counts for more than one in the rest.
HEAD_WEIGHT = 1.5
SQL = f"-bm25(words, {HEAD_WEIGHT}, 1.0)"
# Beyond these, a sum depends on the order of its terms, which must not decide between equals.
DIGITS = 12


def idf(holders: int, records: int) -> float:
    """The weight of a term that so many of the records hold."""
    odds = max(records - holders + 0.5, 0.5) / (holders + 0.5)
    return math.log(odds) if odds > 1 else _LEAST_IDF
