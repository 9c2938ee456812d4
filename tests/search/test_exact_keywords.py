"""Keyword search leaves records unscored only where that cannot change its answer."""

import os
import random
import shutil
from contextlib import closing
from datetime import UTC, datetime
from unittest import mock

import pytest
from support.histories import commit
from support.searches import notes

import strata
from strata.core.context import Caller, Context
from strata.core.warm import Warm
from strata.model import words
from strata.search import keyword, keyword_lookup
from strata.sources import terms
from strata.store.index import postings
from strata.store.index.query import Records
from strata.store.index.where import ALL, Where


def test_the_best_hits_are_those_of_scoring_everything(repo, monkeypatch):
    rng = random.Random(1)
    vocabulary = [f"w{a}{b}" for a in "bcdfghklmn" for b in "bcdfghklmn"]

    def some(most):
        return rng.choices(vocabulary, [1 / n for n in range(1, 101)], k=rng.randint(1, most))

    titles = {" ".join(some(rng.choice((3, 20))) * rng.choice((1, 1, 2))) for _ in range(700)}
    repo.load(notes(sorted(titles)))
    asked = []
    ranked = Records.ranked
    monkeypatch.setattr(Records, "ranked", lambda *given: asked.append(given[1]) or ranked(*given))
    pruned = 0
    with closing(Context(Caller(repo.path, repo.env, datetime.now(UTC)))) as context:
        reading = context.reading()
        for _ in range(300):
            query = " ".join([*some(8), "/".join(some(2))])
            where = rng.choice((ALL, ALL, Where("r.n % 7 = 0")))
            limit = rng.choice((1, 5, 30))
            monkeypatch.setattr(keyword_lookup, "_SCORED_FIRST", rng.choice((1, 20, 100)))
            matches = keyword.matches(reading, query, where, limit)
            pruned += any(" AND " in each for each in asked[-2:])

            sought = [*words.terms(query), *words.compounds(query)]
            sought.sort(key=reading.holders)
            expected = ranked(reading, words.any_of(sought), where, limit)
            assert [m.id for m in matches] == [row.id for row in expected], query
            assert [m.score for m in matches] == pytest.approx([row.score for row in expected])
            assert all(match.terms for match in matches)
    assert pruned > 100


def _hits(repo, queries, warm):
    """All that is known of each query's matches."""
    with closing(Context(Caller(repo.path, repo.env, datetime.now(UTC), warm=warm))) as context:
        reading = context.reading()
        assert bool(reading.index.postings()) == bool(warm)
        return [
            [
                (m.id, pytest.approx(m.score), m.terms, m.coverage, m.headline, m.named)
                for m in keyword.matches(reading, *query)
            ]
            for query in queries
        ]


def test_a_long_lived_process_finds_what_a_new_one_does_after_every_change(repo, monkeypatch):
    rng = random.Random(2)
    vocabulary = [f"w{a}{b}" for a in "bcdfg" for b in "bcdfghklmn"]
    vocabulary[2:2] = [
        "edits",
        "editing",
        "wbb_wbc",
        "wbb/wbc",
        "Caf\u00e9",
        "cafe",
        "\u6771\u4eac",
        "_",
    ]

    def some(most):
        weights = [1 / n for n in range(1, len(vocabulary) + 1)]
        return " ".join(rng.choices(vocabulary, weights, k=rng.randint(1, most)))

    def draft():
        why = some(rng.choice((5, 5, 300)))  # a length over 127 takes FTS5 two bytes
        return {"kind": "note", "title": some(8), "why": why}

    wheres = (ALL, ALL, Where("r.id < '1'"))
    queries = [(some(6), rng.choice(wheres), rng.choice((1, 5, 30))) for _ in range(40)]
    with closing(Warm()) as warm, mock.patch.dict(os.environ, repo.operator.env, clear=True):
        memory = strata.open(repo.path)

        def best():
            """The best hit, once the two agree on all."""
            hits = _hits(repo, queries, warm)
            assert hits == _hits(repo, queries, None)
            return next((found[0][0] for found in hits if found), None)

        assert best() is None
        repo.load([draft() for _ in range(200)])
        best()
        newest = memory.claim(**draft()).id
        with mock.patch.object(postings, "_holders_in", wraps=postings._holders_in) as read:
            best()
        assert read.called and all(after for _, after, _ in (c.args for c in read.call_args_list))
        memory.redact(id=newest)
        memory.claim(**draft())  # so that there are as many rows as before
        redacted = best()
        memory.redact(id=redacted)
        assert best() != redacted
        shutil.rmtree(repo.path / ".strata/cache")  # the same records get other numbers
        best()
        monkeypatch.setattr(postings, "_MOST_BYTES", 3000)
        memory.claim(**draft())
        best()


def test_search_finds_the_best_excerpts_though_they_lack_the_rarest_words(repo, monkeypatch):
    filler = "stands among many other words that say little of it"
    counts = {"europe": 3, "invoice": 4, "refund": 5, "credit": 5, "other": 100}
    files = {
        f"docs/{count}{word[0]}.md": "".join(
            f"## Part {n}\n\nThe {word} {filler} {n}.\n\n" for n in range(count)
        )
        for word, count in counts.items()
    }
    files["docs/policy.md"] = "# Refund as credit\n\nEvery refund is paid as credit, never cash.\n"
    commit(repo, "Write it all down", files)
    repo("index")
    monkeypatch.setattr(terms, "_MOST_SCORED", 3)
    with mock.patch.dict(os.environ, repo.env, clear=True):
        best = strata.open(repo.path).search("europe invoice refund credit").excerpts
    assert best[0].file == "docs/policy.md"
