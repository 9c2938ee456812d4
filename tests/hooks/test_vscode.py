"""VS Code's agent, which runs Copilot's hooks. The payloads follow its documents and source."""

import pytest
from support.hook_client import Harness, mcp, rule

RULE = "No printing"


def fires(harness, event, name, **fields):
    return harness(event, hook_event_name=name, timestamp="2026-03-01T10:30:00.000Z", **fields)


@pytest.fixture
def vscode(repo):
    repo("register", "--harness", "vscode")
    repo.write("a.py", "print(0)\nx = 1\n")
    guards = ("--forbid", r"print\(", "--forbid-command", "pip install")
    rule(repo, RULE, *guards)
    repo.commit()
    return Harness(repo, "copilot")


def test_it_is_answered_in_its_own_dialect_and_once(vscode):
    answer = fires(vscode, "start", "SessionStart", source="new")["hookSpecificOutput"]
    assert answer["hookEventName"] == "SessionStart" and RULE in answer["additionalContext"]
    (row,) = [row for row in vscode.place("doctor")["wiring"] if row["name"] == "copilot"]
    assert row["last_brief"]
    assert fires(vscode.but(name="claude-code"), "start", "SessionStart") is None

    strict = vscode.using(STRATA_FRESHNESS_STRICT="1")
    answer = fires(strict, "stop", "Stop")["hookSpecificOutput"]
    assert (answer["hookEventName"], answer["decision"]) == ("Stop", "block")

    mcp(vscode.place, "Visual Studio Code", ("claim", {"kind": "note", "title": "By MCP"}))
    terminal = vscode.bare.using(COPILOT_AGENT="1")
    assert terminal("whoami")["harness"] == "vscode"
    (note,) = vscode.place("catalog", "--kind", "note")["records"]
    assert note["author"]["harness"] == "vscode"


def test_every_tool_reaches_the_guard_and_only_a_breach_is_stopped(vscode):
    def is_denied(tool, **given):
        answer = fires(vscode, "pre-edit", "PreToolUse", tool_name=tool, tool_input=given)
        return (answer or {}).get("hookSpecificOutput", {}).get("permissionDecision") == "deny"

    change = {"filePath": "a.py", "oldString": "x = 1", "newString": "print(1)"}
    assert is_denied("multi_replace_string_in_file", replacements=[change])
    assert is_denied("insert_edit_into_file", filePath="a.py", code="# ...\nprint(1)")
    assert is_denied("edit_notebook_file", filePath="a.ipynb", newCode=["y = 2", "print(y)"])
    assert is_denied("run_in_terminal", command="pip install httpx")
    assert not is_denied("insert_edit_into_file", filePath="a.py", code="print(0)\ny = 2")
    assert not is_denied("read_file", filePath="a.py")
    assert not is_denied("mcp_github_create_file", path="a.py", content="print(1)")


def test_the_two_hooks_that_follow_every_tool_say_a_thing_once(vscode):
    vscode.place.note("Quokkas count from one", "--anchor", "a.py")
    vscode.place.operator.note("`no such table: ledger_entries` means `make migrate` was not run")
    read = {"tool_name": "read_file", "tool_input": {"filePath": "a.py"}}
    failed = {
        "tool_name": "run_in_terminal",
        "tool_input": {"command": "python a.py"},
        "tool_response": "OperationalError: no such table: ledger_entries\n\n"
        "Command exited with code 1",
    }
    for call, known in ((read, "Quokkas"), (failed, "make migrate")):
        said = [str(fires(vscode, event, "PostToolUse", **call)) for event in ("read", "post-edit")]
        assert [known in text for text in said] == [True, False], said
