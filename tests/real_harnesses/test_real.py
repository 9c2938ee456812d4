"""After `strata register` and the harness's own trust step, memory reaches a scripted model."""

import re
import shlex
import subprocess
import sys
from collections import Counter

import pytest
from real_harnesses.model import ERRAND
from real_harnesses.rig import CHOSEN, HARNESSES, each
from support.places import STRATA

RULE = "Never print in the library"
ANCHORED = "Quokkas renew by compare-and-swap"

# A `strata` that notes each hook and token that reaches it. It is off PATH, under a space.
COMMAND = """\
#!{python}
import os, pathlib, sys
from strata.cli.main import main
if sys.argv[1] == "hook":
    with open(pathlib.Path({home!r}, "log-to").read_text(), "a") as log:
        print(*sys.argv[2:], file=log)
if os.environ.get("STRATA_TOKEN"):
    with open(pathlib.Path({home!r}, "tokens"), "a") as log:
        print(os.environ["STRATA_TOKEN"], file=log)
sys.exit(main())
"""


@pytest.fixture
def project(folder):
    """Wired for every harness at once, with a guard and an anchored record, all committed."""
    folder.git("init")
    folder.write("lib/auth.py", "def renew():\n    return 1\n")
    script = COMMAND.format(python=sys.executable, home=folder.env["HOME"])
    (strata := folder.write("../Jane Doe/bin/strata", script).resolve()).chmod(0o755)
    register = [strata, "register", "--harness", "all"]
    subprocess.run(register, cwd=folder.path, env=folder.env, check=True, capture_output=True)
    guard = ("--directive", "--paths", "lib/**", "--forbid", r"print\(")
    folder.operator.note(RULE, *guard, kind="constraint")
    folder.commit()
    return folder


def work(harness, place, root):
    """Read a file, break the guard, write what is allowed, and file a note."""
    return harness.run(
        place,
        harness.read(root / "lib/auth.py"),
        harness.write(root / "lib/loud.py", "print(1)\n"),
        harness.write(root / "lib/quiet.py", "x = 1\n"),
        harness.mcp("claim", kind="note", title="Filed by the model"),
    )


def check(harness, turn, place):
    assert turn.requests[0].count(RULE) == 1, "the brief is in the first request, once"
    assert not (place.path / "lib/loud.py").exists()
    assert turn.requests[2].count(RULE) > turn.requests[1].count(RULE), "the denial says why"
    assert (place.path / "lib/quiet.py").read_text() == "x = 1\n"
    (filed,) = [r for r in place("catalog")["records"] if r["title"] == "Filed by the model"]
    author = [filed["author"][field] for field in ("type", "harness", "lineage")]
    assert author == ["agent", harness.name, harness.lineage]
    assert any(b"Filed by the model" in file.read_bytes() for file in place.ledger())
    fired = Counter(turn.hooks)
    stops = fired.pop((harness.name, "stop"), 0)
    expected = {"start": 1, "prompt": 1, "read": 1, "pre-edit": 2, "post-edit": 1}
    expected["pre-edit"] += harness.name == "codex"  # it reads by shell
    assert fired == {(harness.name, event): count for event, count in expected.items()}
    assert stops == 1


@each()
def test_the_brief_arrives_a_guard_holds_and_a_claim_lands(project, name):
    project.note(ANCHORED, "--anchor", "lib/auth.py#renew")
    harness = HARNESSES[name](project)
    turn = work(harness, project, project.path)
    check(harness, turn, project)
    assert ANCHORED in turn.requests[1], "by the time that its file has been read"
    assert "strata-worker" in turn.requests[0]
    (row,) = [row for row in project("doctor")["wiring"] if row["name"] == harness.name]
    assert (row["state"], bool(row["last_brief"])) == ("ok", True)


@each()
@pytest.mark.parametrize("status", [0, 1])
def test_a_shell_command_that_breaks_a_guard_is_reported_at_once(project, name, status):
    harness = HARNESSES[name](project)
    turn = harness.run(project, harness.shell(f"echo 'print(1)' >> lib/auth.py; exit {status}"))
    assert [request.count("lib/auth.py:3") for request in turn.requests[:2]] == [0, 1]
    if name != "opencode":  # `opencode run` has ended by the time that a plugin hears of the stop
        assert "still has new lines" in turn.requests[2], "the stop is held up"
        assert len(turn.requests) == 3, "and only once"


@each("opencode")
def test_a_session_that_outlives_its_turn_is_held_up_once(project, name):
    script = """
        opencode serve --port 8472 >../served &
        until grep -q listening ../served; do sleep 0.2; done
        opencode "$@" --attach http://127.0.0.1:8472
        until [ "$(grep -c stop "$(cat ~/log-to)")" = 2 ]; do sleep 0.2; done
    """
    through = ("/bin/sh", str(project.write("../attach.sh", script).resolve()))
    harness = HARNESSES[name](project)
    turn = harness.run(project, harness.shell("echo 'print(1)' >> lib/auth.py"), through=through)
    assert ["still has new lines" in request for request in turn.requests] == [False, False, True]


@each()
def test_a_failed_command_gets_what_is_known_of_that_failure(project, name):
    project.operator.note("`no such table: ledger_entries` means that `make migrate` was not run")
    project.write("report.sh", "echo 'OperationalError: no such table: ledger_entries' >&2; exit 1")
    harness = HARNESSES[name](project)
    turn = harness.run(project, harness.shell("sh report.sh"))
    assert [request.count("make migrate") for request in turn.requests[:2]] == [0, 1]


@each()
def test_a_correction_is_filed_in_its_turn_and_stops_the_command(project, name):
    harness = HARNESSES[name](project)
    said = "no, we never use touch here"
    rule = {"kind": "constraint", "title": said, "directive": True, "forbid_command": "touch"}
    claim = harness.mcp("claim", **rule, user_said=True)
    assert "may have just corrected you" in harness.run(project, claim, words=[said]).requests[0]
    project.commit()
    turn = harness.run(project, harness.shell("cd lib && touch a.py"))
    assert "Strata stopped this command" in turn.requests[1]
    assert not (project.path / "lib/a.py").exists()


@each("claude-code")
def test_the_stop_reminder_reaches_the_model_once_and_as_no_error(project, name):
    harness = HARNESSES[name](project)
    turn = harness.run(project, harness.write(project.path / "lib/a.py", "x = 1\n"))
    assert [request.count("has recorded nothing") for request in turn.requests] == [0, 0, 1]
    assert "Stop hook additional context" in turn.requests[2]
    assert "hook feedback" not in turn.requests[2] and "blocking error" not in turn.requests[2]


@each("claude-code", "codex", "opencode", "opencode2", "copilot")
def test_from_a_subfolder(project, name):
    harness = HARNESSES[name](project)
    check(harness, work(harness, project.at("lib"), project.path), project)


@each()
def test_in_a_new_worktree(project, name):
    harness, feature = HARNESSES[name](project), project.worktree("feature")
    check(harness, work(harness, feature, feature.path), feature)


@each("claude-code")
def test_from_a_subfolder_of_a_new_worktree(project, name):
    harness, feature = HARNESSES[name](project), project.worktree("feature")
    check(harness, work(harness, feature.at("lib"), feature.path), feature)


@each()
def test_launch_binds_the_agent_even_from_a_subfolder(project, name):
    harness = HARNESSES[name](project)
    launch = (STRATA, "launch", "--skill", "tester", "--session", "s-7", "--harness", harness.name)
    claim = harness.mcp("claim", kind="note", title="Bound")
    turn = harness.run(
        project.at("lib"),
        harness.read(project.path / "lib/auth.py"),
        claim,
        through=(*launch, "--"),
    )
    assert RULE in turn.requests[0]
    (filed,) = project("catalog", "--session", "s-7")["records"]
    assert (filed["author"]["skill"], filed["author"]["harness"]) == ("tester", harness.name)


@each("opencode2")
def test_launch_binds_the_agent_while_the_shared_service_runs(project, name):
    script = project.write("../both.sh", 'opencode service start && exec "$@"\n').resolve()
    launch = ("/bin/sh", str(script), STRATA, "launch", "--session", "s-7", "--")
    harness = HARNESSES[name](project)
    claim = harness.mcp("claim", kind="note", title="Bound")
    harness.run(project, harness.read(project.path / "lib/auth.py"), claim, through=launch)
    assert project.titles("--session", "s-7") == ["Bound"]


@each("gemini")
def test_our_variables_reach_the_server_and_the_hooks_under_github_actions(project, name):
    harness = HARNESSES[name](project)
    ours = {"STRATA_AGENT_SESSION_ID": "s-7", "STRATA_TOKEN": "dummy", "GITHUB_SHA": "0" * 40}
    through = ("env", *(f"{key}={value}" for key, value in ours.items()), "gemini")
    turn = harness.run(project, harness.mcp("claim", kind="note", title="Bound"), through=through)
    assert RULE in turn.requests[0]
    assert project.titles("--session", "s-7") == ["Bound"]
    assert (harness.home / "tokens").read_text().split() == ["dummy"] * (len(turn.hooks) + 1)


@each()
def test_a_teammate_without_strata_notices_nothing(project, name):
    clone = project.clone("teammate")
    harness = HARNESSES[name](clone)
    turn = harness.run(clone, harness.write(clone.path / "lib/loud.py", "print(1)\n"))
    assert (clone.path / "lib/loud.py").exists()
    assert turn.hooks == []
    assert RULE not in "".join(turn.requests)
    assert not re.search(r"(?i)\bfail|\berror|not found|mcp issues", turn.output), turn.output
    assert clone.git("status", "--porcelain") == "?? lib/loud.py"


@each("claude-code", "codex", "opencode", "opencode2", "copilot")
def test_a_subagent_gets_the_brief(project, name):
    harness = HARNESSES[name](project)
    turn = harness.run(project, *harness.delegate())
    errands = [request for request in turn.requests if ERRAND in request]
    assert errands[0].count(RULE) == 1
    assert turn.hooks.count((harness.name, "subagent-start")) == 1


@each("copilot")
def test_the_general_purpose_subagent_gets_the_brief(project, name):
    harness = HARNESSES[name](project)
    turn = harness.run(project, *harness.delegate("general-purpose"))
    assert turn.hooks.count((name, "subagent-start")) == 1
    assert '"tool_calls"' not in turn.requests[1], "it is the subagent's first"
    assert turn.requests[1].count(RULE) == 1


@each("claude-code", "codex", "opencode", "opencode2", "copilot")
def test_the_brief_returns_after_compaction(project, name):
    harness = HARNESSES[name](project)
    read = harness.read(project.path / "lib/auth.py")
    if name in ("codex", "opencode", "opencode2"):  # they compact when the context looks full
        summary = [{"text": "## Objective\n- Go on"}] if name == "opencode2" else []
        turn = harness.run(project, read | {"tokens": 149000}, *summary)
        assert turn.hooks.count((harness.name, "start")) == 2
    else:
        harness.run(project, read)
        harness.run(project, words=["/compact", "--continue"])
        turn = harness.run(project, words=["again", "--continue"])
    assert "return 1" not in turn.requests[-1], "what was read has been compacted away"
    assert turn.requests[-1].count(RULE) == 1


@each()
def test_a_resumed_session_has_the_brief_once(project, name):
    harness = HARNESSES[name](project)
    harness.run(project, {"text": "EARLIER"})
    again = {"codex": ["resume", "--last", "again"], "gemini": ["again", "--resume", "latest"]}
    (request,) = harness.run(project, words=again.get(name, ["again", "--continue"])).requests
    assert "EARLIER" in request
    assert request.count(RULE) == 1
    assert project.git("status", "--porcelain") == "", "reading leaves no trace"


@each("claude-code")
def test_a_fork_is_corrected_in_its_first_request(project, name):
    wrong = project.note(ANCHORED, "--anchor", "lib/auth.py#renew")
    harness = HARNESSES[name](project)
    harness.run(project, harness.read(project.path / "lib/auth.py"))
    project.operator("retract", wrong, "They take a lock")
    fork = harness.run(project, words=["again", "--continue", "--fork-session"])
    assert fork.requests[0].count("They take a lock") == 1


@each("claude-code", "codex", "gemini", "opencode2", "copilot")
def test_the_strict_gate_holds_a_silent_session_once_and_lets_a_writer_go(project, name):
    harness, strict = HARNESSES[name](project), project.using(STRATA_FRESHNESS_STRICT="1")
    edit = harness.write(project.path / "lib/a.py", "x = 1\n")
    silent = harness.run(strict, edit)
    assert (len(silent.requests), silent.hooks.count((harness.name, "stop"))) == (3, 2)
    edit = harness.write(project.path / "lib/b.py", "x = 1\n")
    writer = harness.run(strict, edit, harness.mcp("claim", kind="note", title="Worth keeping"))
    assert (len(writer.requests), writer.hooks.count((harness.name, "stop"))) == (3, 1)


@pytest.mark.skipif(not {"claude-code", "codex"} <= set(CHOSEN), reason="It needs both.")
def test_claude_code_files_an_outcome_and_codex_verifies_it(project):
    project.write(
        "test_auth.py", "from lib.auth import renew\ndef test_renew():\n    assert renew()\n"
    )
    project.write(".gitignore", "__pycache__/\n.pytest_cache/\n")
    project.commit()
    proof = (sys.executable, "-m", "pytest", "-q", "test_auth.py")
    claude, codex = HARNESSES["claude-code"](project), HARNESSES["codex"](project)
    claim = claude.mcp("claim", kind="outcome", title="Renewal works", evidence=["FOUND"])
    run = claude.shell(shlex.join((STRATA, "run", "--json", "--", *proof)))
    claude.run(project, run, claim | {"find": r'\\"id\\":\\"([0-9a-f]{64})'})
    (outcome,) = project("catalog", "--kind", "outcome")["records"]
    assert (outcome["author"]["lineage"], outcome["trust"]) == ("anthropic", "evidenced")

    verify = codex.mcp("verify", id=outcome["id"])
    assert "strata allow" in codex.run(project, verify).requests[1]
    assert project("show", outcome["id"])["trust"] == "evidenced"
    project.operator("allow", "--", *proof)
    codex.run(project, verify)
    assert project("show", outcome["id"])["trust"] == "verified"
