"""Any text may be a query or a task: it gets an answer, or an error that states a limit."""

import cProfile
import os
import pstats
from unittest import mock

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from support.places import empty_folder

import strata
from strata.model import limits
from strata.model.errors import StrataError
from strata.search import keyword_lookup

SETTINGS = settings(
    max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
NEEDLE = "Zanzibar invoices are rounded half to even"
TITLES = (
    NEEDLE,
    "Call renewSession in a/b.py",
    "The engine is C++",
    "用户身份验证 🎉",
    "head AND rest",
)
# FTS5's and SQL's syntax, what splits or joins words, and what changes when it is normalised.
AWKWARD = (
    *"\"'*^:(){}+-,.%_\\/#\0\n\t \u2019\u0301\u200d\u202e\ufeff\ufdfaßİǅ²Ⅷ用ｾ🎉",
    *(
        "AND",
        "OR",
        "NOT",
        "NEAR(",
        "head :",
        "C++",
        "n't",
        "the",
        "queue",
        "a/b.py",
        "renewSession",
    ),
)
TEXTS = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=12), max_size=24).map("".join)


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    place = empty_folder(tmp_path_factory.mktemp("fuzz"))
    place("init")
    filler = [{"title": f"queue worker {n}", "why": "retry " * n * 4} for n in range(30)]
    place.load({"kind": "note"} | draft for draft in (*({"title": t} for t in TITLES), *filler))
    return place


@pytest.fixture
def memory(place):
    with mock.patch.dict(os.environ, place.env, clear=True):
        yield strata.open(place.path)


def answers(memory, text):
    return memory.search(text), memory.brief(task=text, budget=300, no_receipt=True)


@SETTINGS
@given(TEXTS)
@example("")
def test_any_text_is_answered(memory, text):
    found, brief = answers(memory, text)
    scores = [hit.score for hit in found.hits]
    assert scores == sorted(scores, reverse=True) and all(0 <= score <= 1 for score in scores)
    assert brief.tokens <= 300


@SETTINGS
@given(TEXTS, TEXTS, st.booleans())
def test_no_text_hides_the_words_beside_it(memory, before, after, large):
    with mock.patch.object(keyword_lookup, "_SCORED_FIRST", 1 if large else 4000):
        hits = memory.search(f"{before} zanzibar queue {after}", limit=50).hits
    assert NEEDLE in [hit.title for hit in hits]


@settings(SETTINGS, max_examples=15)
@given(TEXTS)
def test_any_text_is_answered_by_meaning_too(memory, model_cache, text):
    from huggingface_hub import constants

    del os.environ["STRATA_EMBEDDING_MODEL"]
    try:
        with mock.patch.object(constants, "HF_HUB_CACHE", model_cache):
            found = memory.search(f"{text} zanzibar", limit=50)
    finally:
        os.environ["STRATA_EMBEDDING_MODEL"] = "none"
    assert found.mode == "hybrid" and NEEDLE in [hit.title for hit in found.hits]


def test_only_the_stated_limit_is_refused(place):
    most = "x" * limits.QUERY_CHARS
    for command in (("search",), ("brief", "--task")):
        place(*command, most)
        assert "20,000 characters" in place.refused(*command, most + "x")["message"]


def test_half_a_character_is_answered_or_refused_cleanly(memory):
    for call in (memory.search, lambda text: memory.brief(task=text)):
        for text in ("\ud800", "zanzibar \udcff"):
            try:
                call(text)
            except StrataError as error:
                assert error.code in ("bad_input", "usage")


@pytest.mark.parametrize(
    "unit", ["w{} ", "a{}/b.", "fooBar{}", "queue {} ", "\ufdfa", "用{}户", "'"]
)
def test_work_grows_no_faster_than_the_text(memory, unit):
    """Work is counted in calls, which include each query of the index."""

    def calls(length):
        text = "".join(map(unit.format, range(length)))[:length]
        with cProfile.Profile() as profile:
            answers(memory, text)
        return pstats.Stats(profile).total_calls

    calls(10)
    assert calls(4000) <= 4.5 * calls(1000)
