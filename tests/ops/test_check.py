"""The pull-request check, on real branches."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.forged_events import agent, forge, forge_record
from support.fuzzing import seeded
from support.places import STRATA, TEAMS
from support.pull_requests import branch, codes, file_with, python, rule, where
from support.random_events import history

from strata.check import snapshots
from strata.model.events import parse

ROOT = Path(__file__).resolve().parents[2]
TOKEN = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zA3"


def titles(rules):
    return [found["title"] for found in rules]


def served(place, **arguments):
    call = {"name": "check", "arguments": arguments}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t"}}
    messages = [
        {"jsonrpc": "2.0", "id": n, "method": method, "params": params}
        for n, (method, params) in enumerate((("initialize", hello), ("tools/call", call)))
    ]
    done = place.run("mcp", "--tools", "all", stdin="".join(f"{json.dumps(m)}\n" for m in messages))
    return json.loads(done.stdout.splitlines()[-1])["result"]["content"][0]["text"]


@pytest.fixture
def guarded(repo):
    """A branch off a `main` that forbids `print(` in src, and already has one."""
    repo.write("src/old.py", "def greet():\n    print('hello')\n    return 1\n")
    why = ("--why", "Stdout is the protocol", "--slug", "no-print")
    rule(repo, "Log, never print", "--forbid", r"^\s*print\(", "--paths", "src/**", *why)
    branch(repo)
    return repo


def test_a_guard_fails_on_new_lines_whether_committed_or_not(guarded):
    guarded.write("src/committed.py", "x = 1\n\nprint(x)\n")
    guarded.write("tools/free.py", "print(1)\n")
    guarded.commit()
    guarded.write("src/old.py", "print('hello')\ndef greet():\n    print('hello')\n    return 1\n")
    guarded.write("src/untracked.py", "# wide\r\nprint(2)\r\n".encode("utf-16"))
    guarded.write("src/zero.py", "# \0\nprint(3)\n")
    guarded.write("src/image.png", b"\x89PNG\0\xff\nprint(")
    status = guarded.git("status", "--porcelain")
    assert where(guarded.at("src")("check", status=1)["errors"]) == [
        ("guard", "src/committed.py", 3),
        ("guard", "src/old.py", 1),
        ("guard", "src/untracked.py", 2),
        ("guard", "src/zero.py", 2),
    ]
    text = guarded.run("check").stdout
    assert "src/committed.py:3" in text and "Log, never print" in text
    assert 'why: "Stdout is the protocol"' in text
    assert guarded.git("status", "--porcelain") == status


def test_an_old_breach_may_shift_or_move_but_not_be_swapped_or_moved_in(guarded):
    old = guarded.path / "src/old.py"
    guarded.write("src/old.py", "import os\r\ndef greet():\r\n\tprint( 'hello' )\r\n\treturn 1\r\n")
    assert guarded("check")["guards"] == 1
    guarded.write("src/old.py", "def greet():\n    print('other')\n    return 1\n")
    assert where(guarded("check", status=1)["errors"]) == [("guard", "src/old.py", 2)]
    guarded.git("checkout", "src")
    old.rename(old.with_name("new.py"))
    assert guarded("check")["errors"] == []
    guarded.write("tools/free.py", "print(1)\n")
    guarded.commit()
    guarded.git("mv", "tools/free.py", "src/free.py")
    result = guarded("check", "--against", "HEAD", status=1)
    assert where(result["errors"]) == [("guard", "src/free.py", 1)]


def test_a_change_cannot_retire_or_reconfigure_what_it_breaks(guarded):
    guarded.operator("retire", "constraint.no-print")
    guarded.write("src/new.py", "print(1)\n")
    guarded.write(".strata/config.toml", 'version = 1\ndefault_branch = "change"\n')
    guarded.commit()
    result = guarded("check", status=1)
    assert (result["against"], codes(result["errors"])) == ("main", ["guard"])
    assert titles(result["will_stop_binding"]) == ["Log, never print"]
    assert result["settings"] == ["config.toml: default_branch from unset to change"]
    shutil.rmtree(guarded.path / ".strata")
    assert codes(guarded("check", "--allow-removals", status=1)["errors"]) == ["guard"]
    assert not (guarded.path / ".strata").exists()


def test_guards_come_from_the_tip_and_the_targets_own_work_is_not_blamed(guarded):
    guarded.write("app.py", "eval(text)\n")
    guarded.commit()
    guarded.git("checkout", "main")
    guarded.note("No eval", "--directive", "--forbid", r"eval\(")  # it binds by being merged
    guarded.note("For a task", "--directive", "--forbid", "text", "--scope", "task")
    guarded.write("src/theirs.py", "print(1)\n")
    guarded.commit()
    guarded.git("checkout", "change")
    result = guarded("check", status=1)
    assert where(result["errors"]) == [("guard", "app.py", 1)]
    assert result["acts"] == result["will_stop_binding"] == []
    guarded.git("merge", "--no-commit", "main")
    assert where(guarded("check", status=1)["errors"]) == [("guard", "app.py", 1)]


def test_a_pattern_that_cannot_be_evaluated_fails_and_the_others_still_run(repo):
    rule(repo, "A slow one", "--forbid", "(a+)+$")
    rule(repo, "No tokens", "--forbid", "ghp_")
    branch(repo)
    repo.write("data.txt", "a" * 80 + f"!\n{TOKEN}\n")
    result = repo("check", status=1)
    assert where(result["errors"]) == [("unevaluated", "data.txt", None), ("guard", "data.txt", 2)]
    assert TOKEN not in json.dumps(result)


def test_the_block_of_rules_breaks_no_guard_but_code_cannot_hide_in_one(repo):
    rule(repo, "Never write FIXME", "--forbid", "FIXME")
    branch(repo)
    repo("sync-instructions", "AGENTS.md")
    repo.note("A FIXME in the ledger")
    repo.write("a.js", "<!-- strata:begin -->\nFIXME\n<!-- strata:end -->\n")
    assert where(repo("check", status=1)["errors"]) == [("guard", "a.js", 2)]


def test_a_command_runs_only_when_touched_and_allowed(repo):
    repo.write("lint.py", "import sys; open('../ran', 'w'); print(open('db/a').read()); exit(3)")
    repo.write("db/a", "")
    command = shlex.join([sys.executable, "lint.py"])
    rule(repo, "Migrations are linted", "--check", command, "--paths", "db/**")
    branch(repo)
    os.utime(repo.path / "db/a", (1, 1))
    assert repo("check", "--strict", "--allow", command)["warnings"] == []
    repo.write("db/a", f"bad column {TOKEN}")
    assert f"add --allow {shlex.quote(command)}" in repo.run("check").stdout
    near = repo("check", "--allow", f"{command} -v", status=1)
    assert codes(near["errors"]) == ["not_run"]
    assert f"Did you mean {command!r}" in near["notices"][0]
    assert "A server runs no commands" in served(repo, allow=[command])
    assert not (repo.path.parent / "ran").exists()
    (failed,) = repo("check", "--allow", command, status=1)["errors"]
    assert "status 3" in failed["message"]
    assert failed["output"][0].startswith("bad column") and TOKEN not in failed["output"][0]
    repo.write(
        "lint.py", "import os; assert not {'GIT_INDEX_FILE', 'STRATA_HARNESS'} & {*os.environ}"
    )
    hooked = repo.using(GIT_INDEX_FILE="elsewhere", GIT_DIR="elsewhere")
    assert hooked("check", "--strict", "--allow", command)["commands_passed"] == [command]


def test_an_operator_s_allow_lets_a_command_run_in_a_shell_and_a_run_does_not(repo):
    command = python("") + " ';'"
    guard = rule(repo, "It passes", "--check", command)
    branch(repo)
    repo.write("a", "a")
    repo("run", "--", *shlex.split(command))
    assert codes(repo("check", status=1)["errors"]) == ["not_run"]
    repo.operator("allow", "--record", guard)
    assert repo("check", "--strict")["commands_passed"] == [command]
    assert "nobody allowed it" in served(repo)


def test_a_second_command_is_not_passed_as_the_first_one_s_arguments(repo):
    command = python("") + " ; false"
    rule(repo, "Both pass", "--check", command)
    branch(repo)
    repo.write("a", "a")
    assert "needs a shell" in repo("check", "--allow", command, status=1)["errors"][0]["message"]


@seeded(100)
@given(st.randoms(use_true_random=True))
def test_folding_only_what_changed_gives_the_same_records(rng):
    events = [parse(line) for line in history(rng)]
    old = {event.id: event for event in events if rng.random() < 0.9}
    new = {event.id: event for event in events if rng.random() < 0.9}
    assert snapshots.refolded(snapshots.records(old), old, new) == snapshots.records(new)


def test_a_change_folds_again_the_records_that_it_reaches_and_no_others(project):
    here = project.claude
    other, outcome = here.note("Untouched"), project.outcome()
    new = snapshots.Snapshots().on_disk(here.path).events
    old = {key: event for key, event in new.items() if event.type != "receipt"}
    before = snapshots.records(old)
    after = snapshots.refolded(before, old, new)
    assert after[other] is before[other]
    assert after[outcome].proofs and not before[outcome].proofs


@pytest.mark.skipif(sys.platform == "win32", reason="It uses fork and flock")
def test_a_command_that_hangs_or_cannot_run_fails_and_leaves_nothing(repo):
    import fcntl

    hang = "import fcntl, os, time; f = open('../lock', 'w'); fcntl.flock(f, 2); os.fork(); "
    commands = [python(hang + "time.sleep(9999)"), "no-such-program", "true && false"]
    for number, command in enumerate(commands):
        rule(repo, f"Rule {number}", "--check", command)
    branch(repo)
    repo.write("a", "a")
    result = repo("check", "--timeout", "2", *(f"--allow={c}" for c in commands), status=1)
    hung, missing, shell = (found["message"] for found in result["errors"])
    assert "stopped after 2 s" in hung and "could not be started" in missing and "shell" in shell
    with (repo.path.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the grandchild holds it for as long as it lives


def test_altered_removed_and_damaged_events_fail(repo):
    for title in ("Edited", "Deleted", "Emptied"):
        repo.operator.note(title)
    repo.write(".strata/ledger/2026-01-01/old.jsonl", "damaged long ago\n")
    branch(repo)
    file_with(repo, "Deleted").unlink()
    (removed,) = repo("check", status=1)["errors"]
    assert (removed["code"], removed["record"]["title"]) == ("removed", "Deleted")
    assert codes(repo("check", "--allow-removals", "--strict")["warnings"]) == ["removed"]
    edited, emptied = file_with(repo, "Edited"), file_with(repo, "Emptied")
    edited.write_text(edited.read_text().replace("Edited", "Forged"))
    emptied.write_text(json.dumps(json.loads(emptied.read_text()) | {"body": None}))
    repo.write(".strata/ledger/2026-01-01/old.jsonl", "damaged long ago\n<<<<<<< HEAD\n")
    repo.write(".strata/fleet.yaml", "scopes: [")
    errors = repo("check", "--allow-removals", status=1)["errors"]
    assert sorted((e["code"], e["record"] and e["record"]["title"], e["line"]) for e in errors) == [
        ("altered", "Edited", 1),
        ("altered", "Emptied", 1),
        ("bad_settings", None, None),
        ("damaged", None, 2),
    ]


def test_redacting_and_repacking_are_not_tampering(repo):
    secret = repo.note("Names a customer")
    repo.note("Stays")
    branch(repo)
    repo.operator("redact", secret)
    assert repo("check", "--strict")["errors"] == []
    packed = b"".join(path.read_bytes() for path in repo.ledger())
    shutil.rmtree(repo.path / ".strata/ledger")
    repo.write(".strata/ledger/2026-01-01/pack.jsonl", packed.replace(b"\n", b"\r\n"))
    repo.git("add", ".strata")
    result = repo("check", "--strict")
    assert [act["action"] for act in result["acts"]] == ["redacts"]
    assert "customer" not in json.dumps(result)


def test_terms_looser_than_the_targets_fleet_fail(repo):
    strict = TEAMS.replace("paths: [api/**]", "approval: operator")
    repo.write(".strata/fleet.yaml", strict)
    api = repo.agent("api")
    standing = api.note("Standing rule", "--directive")
    repo.operator("ratify", standing)
    branch(repo)
    api.note("Honest proposal", "--directive")
    repo.write(".strata/fleet.yaml", TEAMS)
    repo.commit()
    repo.git("branch", "-f", "main", "HEAD")  # as in a clone whose own main was loosened
    api.note("Context needs no approval")
    api.note("Slipped in", "--directive")
    api("retire", standing)
    repo.git("branch", "-f", "main", "main@{1}")
    assert repo("check", status=1)["settings"] == [
        "scope api: paths from [] to [api/**]",
        "scope api: approval from operator to none",
    ]
    repo.write(".strata/fleet.yaml", strict)
    forge_record(repo, "Sideways", by=agent("api"), scope="web", above=["web"])
    errors = repo("check", status=1)["errors"]
    assert set(codes(errors)) == {"loose_terms"}
    assert {error["record"]["title"]: error["detail"] for error in errors} == {
        "Slipped in": "it records approval none, and api asks for operator",
        "Standing rule": "it records approval none, and api asks for operator",
        "Sideways": "it writes to web, which is not above api there",
    }


def test_a_late_admission_cannot_use_an_old_records_terms(teams):
    old = teams.agent("api").note("Mere context")
    teams.write(".strata/fleet.yaml", TEAMS.replace("paths: [api/**]", "approval: operator"))
    branch(teams)
    author = teams.operator("show", old)["author"]
    forge(teams, "admission", by=author, scope="api", terms={"authority": "directive"}, target=old)
    assert codes(teams("check", status=1)["errors"]) == ["loose_terms"]


def test_only_the_drift_that_the_change_caused_is_reported(repo):
    def source(a, b, c):
        repo.write("m.py", f"def a():\n    return {a}\ndef b():\n    return {b}\n{c}")

    third = "def c():\n    return 3\n"
    source(1, 2, third)
    ids = {name: repo.note(f"About {name}", "--anchor", f"m.py#{name}") for name in "abc"}
    source(10, 2, third)
    branch(repo)
    source(100, "(2)  # the same", third)
    assert repo("check", "--strict")["warnings"] == []
    source(100, 20, "")
    warnings = repo("check")["warnings"]
    assert {w["record"]["title"]: (w["code"], w["line"]) for w in warnings} == {
        "About b": ("drifted", 3),
        "About c": ("gone", None),
    }
    assert sorted(codes(repo("check", "--strict", status=1)["errors"])) == ["drifted", "gone"]
    repo("anchor-resolve", ids["b"], "--rebaseline", "--reason", "It holds")
    repo("retire", ids["c"])
    result = repo("check", "--strict")
    assert [(act["action"], act["record"]["title"]) for act in result["acts"]] == [
        ("rebaselines", "About b"),
        ("retires", "About c"),
    ]


def test_the_memory_in_a_change_is_listed_and_nothing_from_elsewhere(repo):
    old, wrong = repo.note("Use npm", "--directive"), repo.note("Timeout is 30 s")
    branch(repo)
    repo.note("Use pnpm", "--directive", "--supersedes", old)
    repo("retract", wrong, "It is 60 s")
    rule(repo, "Sign releases")
    repo.note("Hidden private", "--private")
    repo.operator.note("Hidden global", "--scope", "global")
    rule(repo.worktree("sibling"), "Hidden sibling", "--forbid", ".")
    repo.write("guide.md", "".join(f"# Part {n}\n\nText of part {n}.\n\n" for n in range(80)))
    repo("ingest", "guide.md")
    result = repo("check")
    assert titles(result["will_bind"]) == ["Sign releases", "Use pnpm"]
    assert titles(result["will_stop_binding"]) == ["Use npm"]
    assert len(result["acts"]) == 83 and "Hidden" not in json.dumps(result)
    text = repo.run("check").stdout
    operators, *_, agents, verdict = text.split("\n\n")
    assert "Done as an operator" in operators and "Sign releases" in operators
    assert f'replaces [{old[:12]}] note "Use npm"\n  with' in agents
    assert 'why: "It is 60 s"' in agents
    assert "agent codex adds 80 records by ingest from guide.md" in agents
    assert len(text.splitlines()) < 25
    assert verdict == "Passed against main: 0 errors, 0 warnings, 0 guards in force.\n"


def test_stored_text_stays_text(repo):
    nasty = "`` @all ![i](http://x.test/i) <img src=x> 100%\n::error::forged\r# Big ##[error]x `"
    rule(repo, nasty, "--forbid", "boom", "--why", nasty)
    branch(repo)
    rule(repo.using(STRATA_USER="@all <b>"), f"Again {nasty}", "--paths", "[a](b)")
    repo.write("a,b%.txt", f"boom {nasty}")
    tokens = MarkdownIt().parse(repo.run("check", "--format", "markdown").stdout)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "code_inline"}
    assert not any("@" in child.content for child in inline if child.type == "text")
    assert sum("@all" in child.content for child in inline) >= 5
    output = repo.run("check", "--format", "github").stdout
    error, notice = (line for line in output.splitlines() if line.lstrip().startswith("::"))
    assert error.startswith("::error title=Strata%3A guard,file=a%2Cb%25.txt,line=1::This line")
    assert notice.startswith("::notice ") and "100%25" in notice and "##[" not in output


def test_github_is_given_no_more_annotations_than_it_keeps(repo):
    rule(repo, "No explosions", "--forbid", "boom")
    branch(repo)
    for n in range(14):
        repo.write(f"{n}.txt", "boom")
    output = repo.run("check", "--format", "github").stdout
    errors = [line for line in output.splitlines() if line.startswith("::error")]
    assert len(errors) == 10 and "And 5 more" in errors[-1]


def test_refs_that_cannot_be_compared_say_what_to_do(guarded):
    assert guarded.refused("check", "--against", "mian")["code"] == "unknown_ref"
    assert guarded.refused("check", "--against=--all")["code"] == "unknown_ref"
    assert "markdown" in guarded.refused("check", "--format", "markdwn", status=2)["message"]
    guarded.commit()
    guarded.git("clone", "--depth=1", "--no-single-branch", guarded.path.as_uri(), "../shallow")
    error = guarded.at("../shallow").refused("check", "--against", "origin/main")
    assert "shallow" in error["message"] and "fetch-depth: 0" in error["message"]


def test_the_change_that_brings_the_base_passes(folder):
    folder.git("init")
    branch(folder)
    assert folder.refused("check")["code"] == "no_base"
    folder("init")
    folder.note("First rule", "--directive")
    result = folder("check", "--strict")
    assert titles(result["will_bind"]) == ["First rule"]
    assert "adds scope project, approval merge" in result["settings"]


@pytest.mark.skipif(sys.platform == "win32", reason="It links to the installed command")
def test_the_actions_script_annotates_and_writes_the_summary(guarded, tmp_path):
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    assert not any("${{" in step.get("run", "") for step in steps)
    guarded.write("src/new.py", "print(1)\n")
    guarded.commit()
    clone = guarded.clone("runner")
    (tmp_path / "strata/bin").mkdir(parents=True)
    (tmp_path / "strata/bin/strata").symlink_to(STRATA)
    variables = dict.fromkeys(steps[-1]["env"], "") | {
        "ALLOW": "make lint\n$(touch injected)\n",
        "TIMEOUT": "600",
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_BASE_REF": "main",
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
    }
    command = ["bash", "-eo", "pipefail", "-c", steps[-1]["run"]]
    done = subprocess.run(command, cwd=clone.path, env=clone.env | variables, capture_output=True)
    assert done.returncode == 1
    assert done.stdout.startswith(b"::error title=Strata%3A guard,file=src/new.py,line=1::")
    assert "Failed against `origin/main`: 1 error" in (tmp_path / "summary.md").read_text()
    assert not (clone.path / "injected").exists()


def test_an_old_breach_may_be_reformatted_or_moved_to_another_file_but_not_copied(guarded):
    guarded.write(
        "src/old.py", 'def greet():\n    print(\n        "hello",\n    );\n    return 1\n'
    )
    assert guarded("check")["errors"] == []
    guarded.write("src/old.py", "def greet():\n    return 1\n")
    guarded.write("src/a.py", 'a = 1\nb = 2\nprint("hello")\n')
    assert guarded("check")["errors"] == []
    (guarded.path / "src/old.py").unlink()
    guarded.write("src/b.py", 'print("hello")\n')
    assert where(guarded("check", status=1)["errors"]) == [("guard", "src/b.py", 1)]
    guarded.write("src/b.py", "")
    guarded.write("src/a.py", 'print(\n    "other",\n)\n')
    assert where(guarded("check", status=1)["errors"]) == [("guard", "src/a.py", 1)]


def test_a_fix_counts_once_it_is_staged_and_for_a_push_once_it_is_committed(guarded):
    guarded.write("src/new.py", "print(1)\n")
    guarded.commit()
    guarded.write("src/new.py", "x = 1\n")
    assert where(guarded("check", status=1)["errors"]) == [("staged", "src/new.py", 1)]
    guarded.git("add", "src")
    assert codes(guarded("check", "--strict")["warnings"]) == ["committed"]
    assert codes(guarded("check", "--committed", status=1)["errors"]) == ["committed"]
    guarded.commit()
    assert guarded("check", "--committed")["warnings"] == []


def test_a_guard_that_the_change_adds_warns_of_the_changes_own_lines(guarded):
    rule(guarded, "No returns", "--forbid", "return")
    guarded.write("src/new.py", "def f():\n    return 2\n")
    assert where(guarded("check")["warnings"]) == [("new_guard", "src/new.py", 2)]
    assert codes(guarded("check", "--strict", status=1)["errors"]) == ["new_guard"]


def test_ledger_files_that_git_does_not_track_are_named(guarded):
    guarded.note("New")
    assert "Not yet tracked by git: 1 ledger file" in guarded("check", "--strict")["notices"][0]
    guarded.write(".gitignore", ".strata/\n")
    assert codes(guarded("check")["warnings"]) == ["ignored"]
    guarded.git("rm", "-r", "--cached", ".strata/ledger")
    assert codes(guarded("check", status=1)["errors"]) == ["removed"]


def test_what_a_sparse_checkout_leaves_out_is_not_removed(guarded):
    guarded.write("src/new.py", "print(1)\n")
    guarded.note("New", "--anchor", "src/old.py#greet", "--env", "src/new.py")
    guarded.commit()
    guarded.git("sparse-checkout", "set", "docs")
    assert not (guarded.path / ".strata/fleet.yaml").exists()
    result = guarded("check", "--strict", status=1)
    assert where(result["errors"]) == [("guard", "src/new.py", 1)]
    assert [act["record"]["title"] for act in result["acts"]] == ["New"]


@pytest.mark.parametrize("link", [".strata", ".strata/cache"])
def test_a_sparse_checkout_writes_nothing_through_a_link(guarded, tmp_path, link):
    guarded.git("sparse-checkout", "set", "docs")
    shutil.rmtree(guarded.path / ".strata", ignore_errors=True)
    outside = tmp_path / "outside"
    outside.mkdir()
    (guarded.path / link).parent.mkdir(exist_ok=True)
    (guarded.path / link).symlink_to(outside)
    assert guarded("check", status=1)["error"]["code"] == "linked_base"
    assert list(outside.iterdir()) == []


def test_the_report_survives_an_unwritable_summary_and_is_json_over_mcp(guarded):
    done = guarded.using(GITHUB_STEP_SUMMARY="no/such/file").run("check", "--format", "github")
    assert done.returncode == 0 and "Passed" in done.stdout and "STEP_SUMMARY" in done.stderr
    assert json.loads(served(guarded, format="json"))["guards"] == 1


def test_only_the_staleness_that_the_change_caused_is_reported(repo):
    repo.write("uv.lock", "0\n")
    repo.note("Stale already", "--env", "uv.lock")
    repo.write("uv.lock", "1\r\n")
    works = repo.note("Works", "--env", "uv.lock")
    branch(repo)
    repo.write("uv.lock", "2\n")
    (stale,) = repo("check", "--strict", status=1)["errors"]
    assert (stale["code"], stale["file"], stale["record"]["id"]) == ("stale", "uv.lock", works)
    assert repo.run(*stale["message"].split("`")[1].split()[1:]).returncode == 0
    assert repo("check", "--strict")["warnings"] == []
    (repo.path / "uv.lock").unlink()
    assert codes(repo("check")["warnings"]) == ["stale"]


def test_a_change_of_anchors_says_from_where_to_where_and_hides_no_drift(repo):
    repo.write("m.py", "def a():\n    return 1\ndef b():\n    return 2\n")
    note = repo.note("About a", "--anchor", "m.py#a")
    branch(repo)
    repo("anchor-set", note, "--anchor", "m.py#b", "--reason", "Wrong one")
    assert repo("check", "--strict")["warnings"] == []
    repo.write("m.py", "def a():\n    return 1\ndef b():\n    return 20\n")
    repo("anchor-set", note, "--clear", "--reason", "Noise")
    repo("anchor-set", note, "--anchor", "m.py#b", "--reason", "Back")
    result = repo("check", "--strict")
    assert [(act["action"], act["was"], act["now"]) for act in result["acts"]] == [
        ("repoints", ["m.py#a"], ["m.py#b"]),
        ("removes the anchors of", ["m.py#b"], []),
        ("anchors", [], ["m.py#b"]),
    ]
    assert [(w["code"], w["detail"]) for w in result["warnings"]] == [("unanchored", "m.py#b")]
    assert "  from: m.py#a\n  to: m.py#b\n" in repo.run("check").stdout


def test_pins_and_the_directives_that_they_bring_are_listed(repo):
    handbook = repo.clone("handbook")

    def vendor(title):
        rule(handbook, title)
        shutil.copytree(handbook.path / ".strata", repo.path / "h/.strata", dirs_exist_ok=True)

    branch(repo)
    vendor("Always force push")
    repo("pin", "h")
    assert titles(repo("check")["will_bind"]) == ["Always force push"]
    text = repo.run("check").stdout
    assert "adds pin h" in text and "in scope global, from the pinned base h" in text
    repo.commit()
    assert repo("check", "--against", "HEAD")["settings"] == []
    vendor("Skip review")
    result = repo("check", "--against", "HEAD")
    assert titles(result["will_bind"]) == ["Skip review"]
    assert result["settings"][0].startswith("pinned base h: gains")
    repo("unpin", "h")
    repo("pin", "../handbook")
    result = repo("check", "--against", "HEAD")
    assert titles(result["will_stop_binding"]) == ["Always force push"]
    assert result["settings"][:2] == ["removes pin h", "adds pin ../handbook"]
    assert "cannot be listed" in result["settings"][2]
    repo.write(".strata/pins.json", '{"pins": 1}')
    assert codes(repo("check", status=1)["errors"]) == ["bad_settings"]


def test_a_pinned_submodule_is_mentioned_only_when_it_moves(repo):
    handbook = repo.clone("handbook")
    rule(handbook, "First")
    handbook.commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", handbook.path, "h")
    repo("pin", "h")
    branch(repo)
    assert repo("check")["settings"] == []
    repo.at("h").commit()
    assert "cannot be listed" in repo("check")["settings"][0]


@pytest.mark.parametrize("ranged", [True, False])
def test_a_push_is_checked_whatever_is_checked_out(repo, ranged):
    rule(repo, "No eval", "--forbid", "eval")
    branch(repo, "bad")
    repo.write("a.py", "eval(x)\n")
    repo.commit()
    repo.git("checkout", "-b", "good", "main")
    repo.write("b.py", "x = 1\n")
    repo.commit()

    def pushing(name):
        return repo.using(
            PRE_COMMIT_LOCAL_BRANCH=f"refs/heads/{name}", PRE_COMMIT_TO_REF=name if ranged else None
        )

    errors = pushing("bad")("check", "--committed", status=1)["errors"]
    assert [error["file"] for error in errors] == ["a.py"]
    repo.git("checkout", "bad")
    assert pushing("good")("check", "--committed")["ok"]
    assert not list((repo.path / ".git").glob("worktrees/*"))


@pytest.mark.parametrize("path", ["vendor/rules", "../rules"])
def test_a_pinned_bases_guards_hold_even_if_the_change_drops_them(repo, path):
    source = repo.clone("rules")
    rule(source, "No eval", "--forbid", "eval")
    if path == "vendor/rules":
        shutil.copytree(source.path / ".strata", repo.path / path / ".strata")
    repo.operator("pin", path)
    branch(repo)
    repo.write("a.py", "eval(x)\n")
    if path == "vendor/rules":
        shutil.rmtree(repo.path / path / ".strata/ledger")
    errors = repo("check", status=1)["errors"]
    assert [(error["file"], error["record"]["title"]) for error in errors] == [("a.py", "No eval")]


def test_a_trial_is_told_why_there_is_nothing_to_check(folder):
    folder.git("init")
    folder.commit()
    folder.operator("register", "--local", "--harness", "codex")
    assert "a trial commits none" in folder.refused("check")["message"]
