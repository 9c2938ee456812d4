"""The real SDKs retry what their vendors advise, and only while someone is waiting."""

import time

import pytest
from msgspec import Struct
from support.scripted_model import Raw, ScriptedModel, embedding

from strata.llm.client import Client, ModelFailure
from strata.llm.endpoints import endpoint
from strata.project.checkout import Checkout
from strata.project.config import UserConfig

SOON = {"retry-after-ms": "20"}


class Answer(Struct):
    word: str


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture(params=["anthropic", "openai"])
def client(request, model, folder, monkeypatch):
    monkeypatch.setenv("STRATA_HOME", folder.env["STRATA_HOME"])
    monkeypatch.setenv("NO_PROXY", "*")
    chosen = endpoint(f"{request.param}:scripted", UserConfig(), model.environment)
    return Client(chosen, Checkout.around(folder.path), "2026-01-01")


def ask(client):
    return client.ask(Answer, "Say a word.", "Any will do.", purpose="judge")


def cause_of_failure(client):
    with pytest.raises(ModelFailure) as failure:
        ask(client)
    return failure.value.cause


def test_a_passing_fault_is_retried_and_a_wrong_key_is_not(client, model):
    model.play(Raw(429, headers=SOON), Raw(529, headers=SOON), {"word": "yes"})
    assert ask(client) == Answer("yes")
    model.play(Raw(401, headers=SOON))
    assert cause_of_failure(client) == "unauthorized"
    assert len(model.requests) == 4


def test_a_wait_longer_than_the_timeout_is_reported_at_once(client, model):
    model.play(Raw(429, headers={"retry-after": "50"}))
    assert cause_of_failure(client.within(30, "judge_timeout")) == "rate_limited"
    assert len(model.requests) == 1


def test_nothing_is_sent_after_the_timeout(client, model):
    model.play({"word": "warm"}, lambda _: time.sleep(1))
    ask(client)
    assert cause_of_failure(client.within(0.3, "judge_timeout")) == "timeout"
    time.sleep(0.9)  # past the SDK's first retry
    assert len(model.requests) <= 2


def test_index_outlasts_a_rate_limit(repo, model):
    repo.note("Invoices are rendered overnight")
    model.play(Raw(429, headers=SOON), embedding(lambda text: [1, len(text), text.count("e")]))
    user = repo.using(**model.environment, STRATA_EMBEDDING_MODEL="openai:scripted")
    assert user("index")["embedded"] == 1
