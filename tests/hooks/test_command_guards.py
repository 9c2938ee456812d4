"""A directive's `--forbid-command` stops a shell command before it runs, and no mention of it."""

import json
import re

import pytest
from support.hook_client import Harness, rule

from strata.check.command_patterns import first_match
from strata.hooks.shell_commands import lines_of

RUNS = [
    "pip install x",
    "pip3.12   install x",
    ".venv/bin/pip install x",
    "python3 -I -m pip install x",
    "cd a && pip install x",
    "false || pip install x; ls",
    "ls\npip \\\n  install x &",
    "yes | pip install x 2>&1 | tail -1",
    ">log pip install x",
    "(cd a; (pip install x))",
    "{ pip install x; }",
    "if ! pip install x; then exit; fi",
    "for p in a b; do pip install $p; done",
    "x=$(case $a in b) pip install x;; esac)",
    'echo "got $(pip install x)"',
    "echo `pip install x`",
    "diff <(pip install x) y",
    "bash -lc 'cd a && pip install x'",
    "sudo sh -c \"bash -c 'pip install x'\"",
    "sudo -H -u app env -i A='b c' timeout -s KILL 5 nice -n 3 pip install x",
    "PIP_NO_CACHE=1 \\pip 'install' x",
    "cat list | xargs -n 1 pip install",
    "find . -name '*.txt' -exec pip install -r {} ';'",
    "eval 'pip install x'",
    "watch -n 5 'pip install x'",
    "uv run --with y pip install x",
    "strata run -- pip install x",
    "bash <<'EOF'\npip install x\nEOF",
    "cat <<EOF | sh\npip install x\nEOF",
    "echo 'pip install x' | sudo bash",
    "sh <<< 'pip install x'",
    "cat <<EOF\n$(pip install x)\nEOF",
    "cat > a <<-EOF\n\tit's text\n\tEOF\npip install x",
    "echo $((1 << 2))\npip install x",
    "ls # it's a comment\npip install x",
    "echo a#b; pip install x",
    "cmd /c pip.exe install x",
]
MENTIONS = [
    "uv pip install x",
    "pip list",
    "git commit -m 'pip install x'",
    'git commit -am "Docs; pip install x is gone"',
    "git commit -m \"$(cat <<'EOF'\nDon't (ever)\n\npip install `pip install x`\nEOF\n)\"",
    "echo pip install x",
    "echo '$(pip install x)' \\; pip install",
    'echo "\\$(pip install x)"',
    "printf 'a\\npip install x' > README.md",
    "cat > README.md <<EOF\npip install x\nEOF",
    "bash setup.sh <<EOF\npip install x\nEOF",
    "grep -rn 'pip install' docs | head",
    "sed -i 's/pip install/uv add/' README.md",
    "ls # pip install x",
    "command -v pip install",
    "words=(pip install x)",
    "python -c 'print(1)' -m pip install",
    "bash -c 'echo pip install x'",
    "strata claim constraint 'No pip' --directive --forbid-command 'pip install'",
    "echo 'open; pip install x",
]


@pytest.mark.parametrize("pattern", ["pip install", r"^pip3?\s+install\b", r"\bpip install"])
def test_a_command_is_told_from_a_mention_of_it(pattern):
    assert [script for script in RUNS if not first_match(pattern, lines_of(script))] == []
    assert [script for script in MENTIONS if first_match(pattern, lines_of(script))] == []


@pytest.mark.parametrize(
    ("pattern", "stopped", "allowed"),
    [
        ("pip", "pip3 list", "pipx list"),
        ("pip|pipx", "pipx list", "cat pip"),
        ("git push.*--force", "git -C a push origin --force", "git push; ls --force"),
        ("--no-verify", "git commit --no-verify", "git commit -m --no-verify"),
        ("--no-verify", "git push --no-verify", "grep -- --no-verify notes"),
        ("rm -r", "rm -rf a", "git rm -r a"),
        (r"curl.*\| (ba)?sh", "curl -s x | sudo bash", "curl x | jq ."),
        ("(?i)psql.*drop table", "psql -c 'DROP TABLE a'", "echo psql drop table"),
        ("HUSKY=0", "HUSKY=0 git commit", "echo HUSKY=0"),
    ],
)
def test_a_pattern_starts_at_the_program_or_an_option(pattern, stopped, allowed):
    assert first_match(pattern, lines_of(stopped))
    assert not first_match(pattern, lines_of(allowed))


def test_powershell_has_its_own_escapes():
    def is_stopped(script):
        return first_match("pip install", lines_of(script, powershell=True))

    assert is_stopped(r'cd "C:\a\"; & C:\Python\Scripts\pip.exe install x')
    assert not is_stopped("git commit -m @'\nIt's gone;\npip install x\n'@")


@pytest.mark.parametrize("piece", ["$(", "`", '"$(', "(", "<<a\n$(", "eval ", "\\", "|", "$'"])
def test_no_script_is_too_deep_to_read(piece):
    assert "pip install x" in lines_of(f"pip install x; {piece * 1000}")


@pytest.fixture
def agent(repo):
    rule(repo, "We always use uv, never pip", "--forbid-command", "pip install")
    repo.commit()
    return Harness(repo)


def shell(command, tool="Bash"):
    return {"tool_name": tool, "tool_input": {"command": command}}


@pytest.mark.parametrize(
    ("name", "tool", "file"),
    [
        ("claude-code", "Bash", ".claude/settings.json"),
        ("codex", "Bash", ".codex/hooks.json"),
        ("gemini", "run_shell_command", ".gemini/settings.json"),
        ("copilot", "bash", ".github/hooks/strata.json"),
        ("cursor", "Shell", ".cursor/hooks.json"),
    ],
)
def test_each_harness_is_wired_to_ask_and_is_denied(agent, name, tool, file):
    agent.place.operator("register", "--harness", name)
    hooks = json.loads((agent.place.path / file).read_text())["hooks"].values()
    [wired] = [hook for group in hooks for hook in group if "pre-edit" in json.dumps(hook)]
    assert re.fullmatch(wired["matcher"], tool)
    answer = json.dumps(agent.but(name=name)("pre-edit", **shell("ls && pip install x", tool)))
    assert '"deny"' in answer and "always use uv" in answer


@pytest.mark.parametrize(
    ("name", "file", "matcher"),
    [
        ("claude-code", ".claude/settings.json", "Edit|MultiEdit|NotebookEdit|Write"),
        ("codex", ".codex/hooks.json", "Edit|Write"),
        ("gemini", ".gemini/settings.json", "^(write_file|replace)$"),
        ("copilot", ".github/hooks/strata.json", "create|edit|apply_patch|str_replace_editor"),
        ("cursor", ".cursor/hooks.json", "Write"),
    ],
)
def test_register_updates_wiring_that_asked_only_about_edits(repo, name, file, matcher):
    repo.operator("register", "--harness", name)
    current = json.loads((repo.path / file).read_text())
    old = json.loads((repo.path / file).read_text())
    [wired] = [h for group in old["hooks"].values() for h in group if "pre-edit" in json.dumps(h)]
    wired["matcher"] = matcher
    for handler in wired.get("hooks", ()):
        handler.pop("env", None)  # which such wiring did not have
    repo.write(file, json.dumps(old, indent=2))
    repo.operator("register", "--harness", name)
    assert json.loads((repo.path / file).read_text()) == current


def test_a_mention_in_a_file_or_a_patch_goes_through(agent):
    patch = "*** Begin Patch\n*** Add File: a.md\n+x; pip install x\n*** End Patch"
    assert not agent.writes("README.md", "pip install x\n")
    assert not agent("pre-edit", **shell(patch, "apply_patch"))
    assert not agent("pre-edit", **shell(f"apply_patch <<'EOF'\n{patch}\nEOF"))


def test_it_is_denied_each_time_until_the_rule_ends(agent):
    listed = shell(["bash", "-lc", "pip install x"])
    assert "deny" in agent("pre-edit", **listed) and "deny" in agent("pre-edit", **listed)
    [record] = agent.place.operator("catalog")["records"]
    assert record["forbid_command"] == "pip install"
    agent.place.operator("retire", record["id"], "Back to pip")
    agent.place.commit()
    assert "deny" not in (agent("pre-edit", **listed) or {})


def test_an_allowed_command_opens_no_index(agent):
    agent("start")
    agent("prompt", prompt="go")
    said, modules = agent.imports("pre-edit", **shell("uv add x"))
    assert not said and not modules & {"sqlite3", "msgspec"}


def test_it_holds_without_the_index(agent):
    agent.place.write(".strata/fleet.yaml", "[broken")
    assert "always use uv" in agent("pre-edit", **shell("pip install x"))["deny"]
    assert not agent("pre-edit", **shell("ls"))


def test_a_slow_pattern_stops_one_command_and_spoils_no_other_guard(agent):
    rule(agent.place, "Slow", "--forbid-command", "(a+)+b")
    slow = "a" * 60
    assert "cannot tell" in agent("pre-edit", **shell(slow))["deny"]
    assert "always use uv" in agent("pre-edit", **shell(f"{slow}; pip install x"))["deny"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--forbid-command", "pip"], "Only a directive"),
        (["--directive", "--forbid-command", "("], "not a regular expression"),
        (["--directive", "--forbid-command", "pip|"], "matches every command"),
    ],
)
def test_a_bad_guard_is_refused(repo, arguments, message):
    done = repo.run("claim", "constraint", "No pip", *arguments)
    assert done.returncode and message in done.stderr


def test_check_shows_the_reviewer_a_new_guard(repo):
    repo.commit()
    repo.git("switch", "-c", "work")
    rule(repo, "Never pip", "--forbid-command", "pip install")
    repo.commit()
    assert "forbids the command" in repo.run("check").stdout
