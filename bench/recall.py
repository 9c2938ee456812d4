"""Recall@10 and MRR@10 of the shipped `search` on public retrieval sets, beside plain BM25."""

import json
import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import strata
from bench.common import STRATA, Project, table
from strata.model.words import STOP_WORDS
from strata.store import secrets

DATA = Path(os.environ.get("STRATA_BENCH_DATA", "../shared/data"))
Row = dict[str, Any]
Search = Callable[[str], list[str]]


def _groups(file: Path) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in map(json.loads, file.read_bytes().splitlines()):
        groups[row.get("group", "all")].append(row)
    return groups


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
    project = Project(path)
    project.run(STRATA, "init")
    # Two bug reports hold real credentials, which `import` would refuse.
    texts = [secrets.mask(row["text"]).partition("\n") for row in corpus]
    # A date far ahead tells each record from its twins, and adds no word to search by.
    days = {
        (date(3000, 1, 1) + timedelta(n)).isoformat(): row["id"] for n, row in enumerate(corpus)
    }
    pairs = zip(days, texts, strict=True)
    project.load(
        [{"kind": "note", "title": a, "why": b, "stale_after": day} for day, (a, _, b) in pairs]
    )
    project.run(STRATA, "index")
    os.environ["STRATA_HOME"] = project.environment["STRATA_HOME"]
    memory = strata.open(path, harness="codex")

    def search(query: str, keyword: bool) -> list[str]:
        hits = memory.search(query, keyword=keyword).hits
        return [days[memory.show(hit.id).stale_after] for hit in hits]

    return {
        "`search --keyword`": lambda query: search(query, True),
        "`search`": lambda query: search(query, False),
    }


def _scores(name: str, work: Path) -> dict[str, str]:
    corpora, ranks = _groups(DATA / name / "corpus.jsonl"), defaultdict(list)
    for group, queries in _groups(DATA / name / "queries.jsonl").items():
        corpus = corpora[group]
        methods = {"Plain BM25": _bm25(corpus)} | _strata(corpus, work / f"{name}-{group}")
        for method, search in methods.items():
            for query in queries:
                found = [key in query["relevant"] for key in search(query["text"])]
                rank = 1 / (found.index(True) + 1) if any(found) else 0
                ranks[method].append((sum(found) / len(query["relevant"]), rank))
    return {
        method: " / ".join(f"{sum(column) / len(rows):.3f}" for column in zip(*rows, strict=True))
        for method, rows in ranks.items()
    }


def run(work: Path) -> None:
    names = [name for name in ("gitbugs", "cosqa") if (DATA / name).is_dir()]
    if not names:
        print(f"Skipped: there is no retrieval set in {DATA}. See docs/benchmarks.md.")
        return
    scores = [_scores(name, work) for name in names]
    rows = [(method, *(each[method] for each in scores)) for method in scores[0]]
    table(("Recall@10 / MRR@10", *names), *rows)
