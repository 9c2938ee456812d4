"""`register --local` in someone else's repository, and `doctor` on hooks that are off."""

import json

import pytest
from real_harnesses.rig import HARNESSES, call, each
from support.wiring import read

RULE = "Never print in the library"
PASSAGE = "Quokka sessions are renewed by compare-and-swap, since locks deadlocked under load."
TRACKED = {
    "claude-code": (".mcp.json", ".claude/settings.json"),
    "codex": (".codex/hooks.json",),
    "opencode": ("opencode.json",),
}


@pytest.fixture
def theirs(folder):
    folder.git("init")
    folder.write("lib/auth.py", "def renew():\n    return 1\n")
    folder.write("CONTRIBUTING.md", f"# Renewing quokka sessions\n\n{PASSAGE}\n")
    folder.write(".gitignore", ".claude/\n.codex/\n")
    folder.commit()
    return folder


def try_it(harness, place, claim):
    assert place("register", "--local", "--harness", harness.name)["unwired"] == {}
    guard = ("--directive", "--paths", "lib/**", "--forbid", r"print\(")
    place.operator.note(RULE, *guard, kind="constraint")
    loud = harness.write(place.path / "lib/loud.py", "print(1)\n")
    turn = harness.run(place, loud, claim, words=["How are quokka sessions renewed?"])
    assert turn.requests[0].count(RULE) == 1
    assert PASSAGE in turn.requests[0]
    (filed,) = place("catalog", "--kind", "note")["records"]
    assert (filed["base"], filed["author"]["harness"]) == ("private", harness.name)
    assert place.git("status", "--porcelain", "-uall") == ""
    (row,) = [row for row in place("doctor")["wiring"] if row["name"] == harness.name]
    assert row["state"] == "ok", row
    place("unregister")
    assert place.git("status", "--porcelain", "-uall") == ""


@each()
def test_a_trial_briefs_guards_and_files_with_nothing_to_commit(theirs, name):
    harness = HARNESSES[name](theirs)
    try_it(harness, theirs, harness.mcp("claim", kind="note", title="Filed by the model"))


@each("claude-code", "codex", "opencode", "opencode2")
def test_in_a_worktree_where_git_tracks_the_usual_files(theirs, name):
    harness = HARNESSES[name](theirs)
    for file in TRACKED[harness.name]:
        is_opencodes = file == "opencode.json"  # which would write this line itself
        settings = {"$schema": "https://opencode.ai/config.json"} if is_opencodes else {}
        theirs.write(file, json.dumps({"mcpServers": {}} if file == ".mcp.json" else settings))
        theirs.git("add", "-f", file)
    theirs.commit()
    claim = harness.mcp("claim", kind="note", title="Filed by the model")
    if name == "claude-code":
        claim = call("mcp__plugin_strata_strata__claim", claim["input"])
    try_it(harness, theirs.worktree("feature"), claim)


@each("claude-code")
def test_where_git_tracks_even_the_local_settings(theirs, name):
    harness = HARNESSES[name](theirs)
    approved = {"permissions": {"allow": ["mcp__strata"]}, "enabledMcpjsonServers": ["strata"]}
    theirs.write(".claude/settings.local.json", json.dumps(approved))
    trust = {"projects": {str(theirs.path): {"hasTrustDialogAccepted": True}}}
    theirs.write(harness.home / ".claude.json", json.dumps(trust))
    theirs.git("add", "-f", ".claude")
    theirs.commit()
    try_it(harness, theirs, harness.mcp("claim", kind="note", title="Filed by the model"))


@each("claude-code", "codex", "gemini", "copilot", "opencode")
def test_a_setting_that_doctor_names_does_turn_the_hooks_off(theirs, name):
    harness = HARNESSES[name](theirs)
    theirs("register", "--local", "--harness", name)
    theirs.operator.note(RULE, "--directive", kind="constraint")
    if name == "claude-code":
        file = ".claude/settings.local.json"
        theirs.write(file, json.dumps(read(theirs, file) | {"disableAllHooks": True}))
    elif name == "codex":
        settings = theirs.path / ".codex/config.toml"
        settings.write_text(f"{settings.read_text()}\n[features]\nhooks = false\n")
    elif name == "gemini":
        file = ".gemini/settings.json"
        theirs.write(file, json.dumps(read(theirs, file) | {"hooksConfig": {"enabled": False}}))
    elif name == "copilot":
        theirs.write(".github/copilot/settings.json", '{"disableAllHooks": true}')
    else:
        theirs = theirs.using(OPENCODE_PURE="1")
    assert RULE not in harness.run(theirs).requests[0]
    (row,) = [row for row in theirs("doctor")["wiring"] if row["name"] == name]
    assert row["state"] == "failed" and "turns its hooks off" in row["detail"]
