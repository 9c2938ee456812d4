"""Antigravity's hooks, run as its wiring has them. The payloads follow its documents."""

import json
import re
import subprocess

import pytest
from support.conversations import consenting
from support.hook_client import Harness, rule
from support.transcripts import kept
from support.wiring import read

RULE = "No printing"


def fires(place, event, **fields):
    """The answer of the one hook that matches, or None."""
    tool = fields.get("toolCall", {}).get("name", "")
    groups = read(place, ".agents/hooks.json")["strata"][event]
    (group,) = [group for group in groups if re.fullmatch(group.get("matcher", ""), tool)]
    payload = {"conversationId": "c1", "workspacePaths": [str(place.path)], **fields}
    done = subprocess.run(
        group.get("hooks", [group])[0]["command"],
        shell=True,
        cwd=place.path / ".agents",
        env=Harness(place).bare.env,
        input=json.dumps(payload),
        capture_output=True,
        text=True,
        check=True,
    )
    return json.loads(done.stdout or "null")


def tool(name, **args):
    return {"toolCall": {"name": name, "args": args}}


def injected(answer):
    return "".join(step["systemMessage"]["systemMessage"] for step in answer.get("injectSteps", []))


@pytest.fixture
def wired(repo):
    repo("register", "--harness", "agy")
    repo.write("a.py", "x = 1\n")
    rule(repo, RULE, "--forbid", r"print\(", "--forbid-command", "pip install")
    repo.commit()
    return repo


def test_it_gets_the_brief_and_only_a_breach_gets_a_decision(wired):
    assert RULE in injected(fires(wired, "SessionStart"))
    target = {"TargetFile": str(wired.path / "a.py")}
    change = {"TargetContent": "x = 1", "ReplacementContent": "print(1)"}
    for call in (
        tool("write_to_file", **target, CodeContent="print(1)"),
        tool("replace_file_content", **target, **change),
        tool("multi_replace_file_content", **target, ReplacementChunks=[change]),
        tool("run_command", CommandLine="pip install httpx"),
    ):
        answer = fires(wired, "PreToolUse", **call)
        assert answer["decision"] == "deny" and RULE in answer["reason"]
    assert fires(wired, "PreToolUse", **tool("run_command", CommandLine="ls")) is None


def test_under_its_full_name_the_payload_tells_the_dialect(wired):
    def start(payload):
        hooks = Harness(wired).bare
        done = hooks.run("hook", "antigravity", "start", stdin=json.dumps(payload))
        return json.loads(done.stdout)

    assert RULE in injected(start({"conversationId": "c1"}))
    assert RULE in start({"session_id": "s1"})["context"]


def test_what_follows_a_tool_comes_before_the_next_model_call_and_a_turn_is_kept_once(wired):
    consenting(wired).note("Quokkas count from one", "--anchor", "a.py")
    said = "Tidy the module"
    assert fires(wired, "PreInvocation", lastUserInput=said) is not None
    view = tool("view_file", AbsolutePath=str(wired.path / "a.py"))
    assert fires(wired, "PostToolUse", **view) == {}
    assert "Quokkas" in injected(fires(wired, "PreInvocation", lastUserInput=said))
    assert fires(wired, "PreInvocation", lastUserInput=said) == {}
    steps = [
        {"type": "USER_INPUT", "source": "USER_EXPLICIT"}
        | {"content": f"<USER_REQUEST>\n{said}\n</USER_REQUEST>\nThe time is noon."},
        {"type": "PLANNER_RESPONSE", "source": "MODEL", "content": "It is tidy."},
    ]
    lines = (json.dumps({"step_index": n} | step) + "\n" for n, step in enumerate(steps))
    transcript = wired.write("../transcript.jsonl", "".join(lines))
    assert fires(wired, "Stop", transcriptPath=str(transcript)) == {}
    assert kept(wired) == [(said, "It is tidy.")]


def test_a_broken_guard_keeps_a_turn_going_once_and_never_one_that_was_cancelled(wired):
    for prompt, reason, decisions in (
        ("One", "USER_CANCELED", [None]),
        ("Two", "NO_TOOL_CALL", ["continue", None]),
    ):
        fires(wired, "PreInvocation", lastUserInput=prompt)
        wired.write(f"{prompt}.py", "print(1)\n")
        for decision in decisions:
            fires(wired, "PreInvocation", lastUserInput=prompt)
            assert fires(wired, "Stop", terminationReason=reason).get("decision") == decision


def test_without_strata_it_is_silent_and_another_script_is_not_wired_in(wired):
    clone = wired.clone("teammate").using(PATH="/usr/bin:/bin")
    assert fires(clone, "PreToolUse", **tool("run_command", CommandLine="pip install a")) is None
    wired("unregister")
    wired.write(".strata/wiring/hook.sh", "echo something else\n")
    assert wired.refused("register", "--harness", "agy")["code"] == "foreign_starter"
