"""What a user types to one real harness is kept once, and reaches another vendor's."""

import json

import pytest
from real_harnesses.rig import CHOSEN, HARNESSES, each
from support.transcripts import kept

RULE = "No, we always use uv here, never pip."
REPLY = "Understood, uv from now on."


@pytest.fixture
def project(folder):
    folder.git("init")
    folder("register", "--harness", "all")
    folder.commit()
    folder("index", "--sessions")
    return folder


@each()
def test_a_turn_is_kept_as_it_ends_and_found_again_in_the_transcript(project, name):
    harness = HARNESSES[name](project)
    project.write("notes.txt", "Zebras\n")
    steps = (harness.read(project.path / "notes.txt"), {"text": REPLY})
    harness.run(project, *steps, words=[RULE])
    assert kept(project) == [(RULE, REPLY)]
    assert project("index")["turns"] == 1
    project("index", "--no-sessions")
    project("index", "--sessions")
    assert kept(project) == [(RULE, REPLY)]


@each("claude-code")
def test_words_typed_while_the_agent_works_are_kept(project, name):
    first, second = (
        json.dumps({"type": "user", "message": {"role": "user", "content": text}})
        for text in ("Add httpx", RULE)
    )
    typing = f"echo '{first}'; until [ -e began ]; do sleep 0.2; done; echo '{second}'; sleep 2"
    script = project.write("../type.sh", f'({typing}; touch typed) | claude "$@"\n').resolve()
    harness = HARNESSES[name](project)
    harness.run(
        project,
        harness.shell("touch began; until [ -e typed ]; do sleep 0.2; done"),
        {"text": REPLY},
        words=("--input-format", "stream-json", "--output-format", "stream-json", "--verbose"),
        through=("/bin/sh", str(script)),
    )
    assert kept(project) == [("Add httpx", ""), (RULE, REPLY)]


@pytest.mark.skipif(not {"claude-code", "codex"} <= set(CHOSEN), reason="It needs both.")
def test_a_rule_typed_to_claude_code_reaches_codex_and_once_filed_stops_the_command(project):
    claude = HARNESSES["claude-code"](project)
    codex = HARNESSES["codex"](project)
    claude.run(project, {"text": REPLY}, words=[RULE])
    assert project.titles() == []

    assert RULE not in codex.run(project, words=["Fix the typo in the heading"]).requests[0]
    install = codex.shell("touch tried && pip install --no-index httpx")
    task = ["Add httpx as a dependency and install it"]
    assert RULE in codex.run(project, install, words=task).requests[0]
    (project.path / "tried").unlink()

    guard = ("--directive", "--forbid-command", r"\bpip install\b")
    project.operator.note("Use uv, never pip", *guard, kind="constraint")
    first, second, *_ = codex.run(project, install, words=task).requests
    assert not (project.path / "tried").exists()
    assert second.count("Use uv, never pip") > first.count("Use uv, never pip")
