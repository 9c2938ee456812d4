"""Recall@10 and MRR@10 of the shipped `search` on public retrieval sets, beside plain BM25."""

import json
import re
import sqlite3
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import strata
from bench import peps
from bench.common import STRATA, table
from bench.sets import DATA, HALVES, Row, filled, groups, half, share
from strata.model.words import STOP_WORDS

Search = Callable[[str], list[str]]
Scores = dict[tuple[str, str], list[tuple[float, float]]]  # by half and method


def _bm25(corpus: list[Row]) -> Search:
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE t USING fts5 (id UNINDEXED, text, tokenize = 'porter')")
    db.executemany("INSERT INTO t VALUES (:id, :text)", corpus)

    def search(query: str) -> list[str]:
        words = (w for w in re.findall(r"[^\W_]+", query.lower()) if w not in STOP_WORDS)
        match = " OR ".join(f'"{word}"' for word in words) or '""'
        rows = db.execute("SELECT id FROM t WHERE t MATCH ? ORDER BY rank LIMIT 10", (match,))
        return [row[0] for row in rows]

    return search


def _strata(corpus: list[Row], path: Path) -> dict[str, Search]:
    # Embedding is the cost, so a project is kept. Importing the same rows again adds nothing.
    project, source_of = filled(path, corpus, fresh=False)
    if json.loads(project.run(STRATA, "index", "--json"))["records"] > len(corpus):
        sys.exit(f"{path} holds another set's records. Delete it.")
    memory = strata.open(path, harness="codex")

    def search(query: str, keyword: bool) -> list[str]:
        return [source_of(hit.id) for hit in memory.search(query, keyword=keyword).hits]

    return {
        "`search --keyword`": lambda query: search(query, True),
        "`search`": lambda query: search(query, False),
    }


def _scores(name: str, work: Path) -> Scores:
    corpora = groups(name, "corpus")
    scores: Scores = defaultdict(list)
    for group, queries in groups(name, "queries").items():
        corpus = corpora[group]
        methods = {"Plain BM25": _bm25(corpus)} | _strata(corpus, work / f"{name}-{group}")
        for method, search in methods.items():
            for query in queries:
                found = [key in query["relevant"] for key in search(query["text"])]
                rank = 1 / (found.index(True) + 1) if any(found) else 0
                scores[half(query["id"]), method].append(
                    (sum(found) / len(query["relevant"]), rank)
                )
    return scores


def _cell(rows: list[tuple[float, float]]) -> str:
    recalls, ranks = zip(*rows, strict=True)
    return f"{share(recalls)} / {statistics.mean(ranks):.3f}"


def _of_peps(memory: peps.Memory, queries: list[Row], keyword: bool) -> str:
    search = strata.open(memory.project.path, harness="codex").search
    rows = []
    for query in queries:
        hits = search(query["text"], keyword=keyword).hits
        right = [memory.answers(hit.id, query) for hit in hits]
        rows.append((float(any(right)), 1 / (right.index(True) + 1) if any(right) else 0))
    return _cell(rows)


def passages_and_links(work: Path) -> None:
    if not peps.CLONE.exists():
        print(f"Skipped the sets with passages and links: clone python/peps as {peps.CLONE}.")
        return
    rows = []
    for memory in (peps.passages(work), peps.abstracts(work)):
        for name, queries in memory.queries.items():
            kept = [query for query in queries if half(query["id"]) == HALVES[1]]
            cells = (_of_peps(memory, kept, keyword) for keyword in (True, False))
            rows.append((f"{name}, {len(kept)}", *cells))
    head = "A right record in the first 10 / MRR@10, reporting queries"
    table((head, "`search --keyword`", "`search`"), *rows)
    print()


def run(work: Path) -> None:
    passages_and_links(work)
    names = [name for name in ("gitbugs", "cosqa") if (DATA / name).is_dir()]
    if not names:
        print(f"Skipped: there is no retrieval set in {DATA}. See docs/internals/figures.md.")
        return
    sets = [_scores(name, work) for name in names]
    methods = list(dict.fromkeys(method for _, method in sets[0]))
    for halves in (HALVES[:1], HALVES[1:], HALVES):
        kept = {m: [[row for h in halves for row in s[h, m]] for s in sets] for m in methods}
        counts = (f"{n}, {len(rows)}" for n, rows in zip(names, kept[methods[0]], strict=True))
        head = f"Recall@10 (95% interval) / MRR@10, {' and '.join(halves)} queries"
        table((head, *counts), *((method, *map(_cell, kept[method])) for method in methods))
        print()
