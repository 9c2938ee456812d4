"""The judge, `memorize` and embeddings against llama.cpp. This proves the protocol, not quality."""

from pathlib import Path

import pytest

NOTES = (
    "Passwords are hashed with bcrypt",
    "Invoices are rendered to PDF overnight",
    "The mobile app is written in Kotlin",
)
TALK = "We went with polling because the proxy drops idle websockets."


@pytest.fixture
def patient(repo):
    timeouts = (f"{use}_timeout = 200\n" for use in ("model", "judge", "embedding"))
    repo.write(Path(repo.env["STRATA_HOME"], "config.toml"), "".join(timeouts))
    return repo


def test_the_judge_gives_a_ruling(patient, chat):
    done = patient.using(**chat, STRATA_MANAGER_MODEL="openai:smollm2").run("claim", "note", TALK)
    assert "smollm2" in done.stdout and not done.stderr, done.stdout + done.stderr


def test_memorize_gets_drafts_in_the_form_asked_for(patient, chat):
    talk = patient.write("../talk.md", TALK)
    preview = patient.using(**chat, STRATA_MEMORIZE_MODEL="openai:smollm2")("memorize", talk)
    assert (preview["model"], preview["calls"]) == ("smollm2", 1)


def test_a_transcript_too_long_for_the_server_says_so(patient, chat):
    talk = patient.write("../talk.md", "\n\n".join(f"Order {n * 7919} failed." for n in range(900)))
    user = patient.using(**chat, STRATA_MEMORIZE_MODEL="openai:smollm2")
    assert "larger context" in user.refused("memorize", talk)["message"]


def test_a_wrong_key_is_named(patient, embeddings):
    patient.note(NOTES[0])
    user = patient.using(**embeddings).using(STRATA_EMBEDDING_API_KEY="another-key")
    assert "Check the key" in user.run("search", "bcrypt").stderr


def test_search_finds_by_meaning(patient, embeddings):
    patient.load([{"kind": "note", "title": title} for title in NOTES])
    user = patient.using(**embeddings)
    assert user("index")["embedded"] == 3
    assert user.hits("how do we protect login credentials") == [NOTES[0]]


def test_text_of_more_tokens_than_the_model_takes_stops_no_other(patient, embeddings):
    dense = {"kind": "note", "title": "Tariff codes", "why": "日本語の文章です。" * 200}
    patient.load([dense, *({"kind": "note", "title": title} for title in NOTES)])
    user = patient.using(**embeddings)
    assert user("index")["embedded"] == 4
    assert user("search", "login credentials " + "a,b," * 240)["mode"] == "hybrid"
