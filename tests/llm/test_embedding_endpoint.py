"""Vectors from an OpenAI-compatible endpoint, through the real SDK."""

import json
import operator
import zlib
from pathlib import Path

import numpy as np
import pytest
from support.scripted_model import KEY, Held, Raw, ScriptedModel, embedding

from strata.project.config import UserConfig
from strata.search import calibration, embedder

NOTES = (
    "Passwords are hashed with bcrypt",
    "Invoices are rendered to PDF overnight",
    "The mobile app is written in Kotlin",
)


def hashing(width, salt=""):
    def vector_of(text):
        vector = [0.0] * width
        for word in text.lower().split():
            vector[zlib.crc32((salt + word).encode()) % width] += 1
        return vector

    return embedding(vector_of)


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        scripted.play(hashing(64))
        yield scripted


@pytest.fixture
def user(repo, model):
    repo.load([{"kind": "note", "title": title} for title in NOTES])
    return repo.using(**model.environment, STRATA_EMBEDDING_MODEL="openai:nomic-embed-text")


@pytest.fixture
def default(model_cache):
    return embedder.load(UserConfig().embedding_model, download=False)


def sent(model):
    return [text for request in model.requests for text in request.body["input"]]


def test_the_scale_is_the_default_models(default):
    found = calibration.Scale.of(np.array(default.embed_all(calibration.TEXTS)))
    assert found.unrelated == pytest.approx(calibration.UNRELATED, abs=0.02)
    assert found.related == pytest.approx(calibration.RELATED, abs=0.02)


def test_a_model_that_scores_everything_high_still_tells_near_from_far(user, model, default):
    # The added member lifts every cosine to 0.75 or more, as some families of model have it.
    model.play(embedding(lambda text: [*default.embed(text).tolist(), 3**0.5]))
    found = user("search", "how do we protect login credentials")
    assert found["mode"] == "hybrid" and [hit["title"] for hit in found["hits"]] == [NOTES[0]]
    assert user.hits("medieval falconry") == []


def test_it_sends_batches_and_nothing_private(user, model):
    user.load([{"kind": "note", "title": f"Widget {n}"} for n in range(70)])
    user.note("My zebra is lame", "--private")
    user.note("My zebra is old", "--scope", "global")
    user("brief", "--task", "passwords")
    user("doctor", status=user.run("doctor").returncode)
    assert not model.requests

    assert user("index")["embedded"] == 73
    assert len(model.requests) == 5 and max(len(r.body["input"]) for r in model.requests) == 32
    assert not any("zebra" in text for text in sent(model))
    model.requests.clear()
    user("brief", "--task", "passwords")
    prompt = {"session_id": "s", "cwd": str(user.path), "prompt": "When are invoices rendered?"}
    assert "PDF" in user.run("hook", "codex", "prompt", stdin=json.dumps(prompt)).stdout
    assert not model.requests

    token = "ghp_" + "a1B2c3" * 6
    assert sorted(user.hits(f"zebra {token}"))[:2] == ["My zebra is lame", "My zebra is old"]
    assert len(model.requests) == 1 and not any(token in text for text in sent(model))


def test_a_failure_falls_back_to_keyword_and_says_so(user, model):
    def falls_back(cause):
        done = user.run("search", "bcrypt", "--json")
        found = json.loads(done.stdout)
        assert (found["mode"], found["hits"][0]["title"]) == ("keyword", NOTES[0])
        assert "keyword only" in done.stderr and cause in done.stderr

    model.play(Raw(429))
    falls_back("HTTP 429")
    model.play(hashing(64), Raw(200, {"data": [{"embedding": [1.0]}]}))
    assert "Embedded 0 of 3" in user.refused("index")["message"]
    falls_back("something other than")
    Path(user.env["STRATA_HOME"]).mkdir(exist_ok=True)
    Path(user.env["STRATA_HOME"], "config.toml").write_text("embedding_timeout = 0.5")
    model.play(Held(Raw(500)))
    for cause in ("embedding_timeout", "embedding_timeout", "keeps timing out"):
        falls_back(cause)
    model.play(hashing(64))
    assert user("index")["embedded"] == 3


def test_a_text_of_too_many_tokens_is_cut_and_stops_no_other(user, model):
    refusal = {"error": {"message": "input (900 tokens) is too large to process."}}

    def limited(request):
        if max(map(len, request.body["input"])) > 600:
            return Raw(500, refusal, {"server": "llama.cpp"})
        return hashing(64)(request)

    model.play(limited)
    user.note("Tariff codes", "--why", "日本語の文章です。" * 100)
    assert user("index")["embedded"] == 4
    bodies = [request.body for request in model.requests]
    assert all(map(operator.ne, bodies, bodies[1:])), "such a refusal is not retried"


def test_vectors_of_two_models_never_meet(user, model):
    user("index")
    for swapped in (hashing(48), hashing(48, "another")):
        model.play(swapped)
        assert "model has changed" in user.run("search", "bcrypt").stderr
        assert user("index")["embedded"] == 3
    assert user.using(STRATA_EMBEDDING_MODEL="openai:other")("index")["embedded"] == 3
    files = (user.path / ".git/strata/vectors").glob("*.i8")
    assert sorted(file.stat().st_size // 3 - 36 for file in files) == [48, 48, 48, 64]


def test_its_own_endpoint_gets_only_its_own_key_and_a_repository_sets_none(user, model):
    with ScriptedModel() as other:
        other.play(hashing(64))
        config = f'embedding_model = "openai:x"\nembedding_base_url = "{other.url}/v1"\n'
        user.write(".strata/config.toml", f"version = 1\n{config}")
        user("index")
        assert not other.requests and KEY in model.requests[0].headers["authorization"]
        own = user.using(STRATA_EMBEDDING_BASE_URL=f"{other.url}/v1", STRATA_OPENAI_API_KEY=KEY)
        own("index")
        assert KEY not in other.requests[-1].headers["authorization"]
        own.using(STRATA_EMBEDDING_API_KEY="its-own")("search", "bcrypt")
        assert other.requests[-1].headers["authorization"] == "Bearer its-own"
