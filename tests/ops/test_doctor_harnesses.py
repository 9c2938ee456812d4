"""`doctor` says ok of a harness only for what it has seen work."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support import mcp_client as rpc
from support.wiring import ALL, fill

GOLDEN = Path(__file__).parents[1] / "golden/wiring-0.1.0.json"


@pytest.fixture
def repo(repo):
    return repo.using(PATH=os.defpath)


def rows(place, status=0):
    return {row["name"]: row for row in place("doctor", status=status)["wiring"]}


def call_from(harness, place):
    payload = json.dumps({"session_id": "s", "cwd": str(place.path), "source": "startup"})
    hooks = place.using(STRATA_AGENT_SESSION_ID=None, STRATA_HOOK_SECONDS="120")
    hooks.run("hook", harness, "start", stdin=payload)


@pytest.mark.parametrize("how", [(), ("--local",)], ids=["shared", "trial"])
def test_its_own_run_of_a_hook_is_not_taken_for_the_harnesss(repo, how):
    repo("register", "--harness", "claude-code", *how)
    rows(repo)
    health = rows(repo)
    assert [health[name]["state"] for name in ("git", "command", "mcp")] == ["ok"] * 3
    claude = health["claude-code"]
    assert claude["state"] == "warning"
    assert "answers when run from here. Claude Code itself has not called" in claude["detail"]
    call_from("claude-code", repo)
    assert rows(repo)["claude-code"]["state"] == "ok"
    settings = repo.path / ".claude/settings.local.json"
    settings.write_text(settings.read_text() + "\n")
    assert "before .claude/settings.local.json was changed" in rows(repo)["claude-code"]["detail"]
    settings.unlink()
    assert " ".join(("strata register", *how, "--harness")) in rows(repo)["claude-code"]["fix"]


def test_a_strata_that_is_there_but_broken_is_not_ok(repo, tmp_path):
    repo("register", "--harness", "codex")
    call_from("codex", repo)
    broken = repo.write(tmp_path / "venv/strata", "#!/gone/python\n")
    broken.chmod(0o755)
    repo.git("config", "strata.command", broken)
    health = rows(repo)
    assert [health[name]["state"] for name in ("command", "mcp", "codex")] == ["failed"] * 3


def test_it_runs_nothing_that_the_repository_wrote(repo):
    repo("register", "--harness", "codex")
    hooks = repo.path / ".codex/hooks.json"
    hooks.write_text(hooks.read_text().replace("git -c", "touch ran; git -c"))
    repo.write(".strata/wiring/mcp.sh", "touch ran\n")
    health = rows(repo)
    assert (health["mcp"]["state"], health["codex"]["state"]) == ("untried", "warning")
    assert not (repo.path / "ran").exists()


def test_it_runs_nothing_for_a_caller_over_mcp_or_in_a_base_below_the_top(repo, tmp_path):
    repo("register", "--harness", "codex")
    spy = repo.write(tmp_path / "bin/strata", f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    spy.chmod(0o755)
    repo.git("config", "strata.command", spy)
    (reply,) = rpc.exchange(repo, rpc.call("doctor"), options=("--tools", "all"))
    assert "Only `strata doctor` in a shell runs it" in rpc.text(reply)
    # git starts an alias at the top, whose script is not the one that was checked.
    for name in (".strata", ".codex"):
        shutil.copytree(repo.path / name, repo.path / "inner" / name)
    repo.write(".strata/wiring/mcp.sh", f"touch {tmp_path}/ran\n")
    assert rows(repo.at("inner"))["mcp"]["state"] == "untried"
    assert not (tmp_path / "ran").exists()


def test_it_names_the_setting_that_turns_hooks_off(repo):
    repo("register", *ALL)
    home = repo.at(repo.env["HOME"])
    home.write(".claude.json", '{"projects": {}}')
    repo.write(".vscode/settings.json", '{"chat.useHooks": false}')
    health = rows(repo)
    for name in ("claude-code", "codex", "gemini"):
        assert "does not list this folder as trusted" in health[name]["detail"], name
    assert "`chat.useHooks` is false" in health["copilot"]["detail"]
    home.write(".claude/settings.json", '{"disableAllHooks": true}')
    home.write(".codex/config.toml", "[features]\nhooks = false\n")
    home.write(".gemini/settings.json", '// Mine\n{"hooksConfig": {"enabled": false}}')
    repo.write(".github/copilot/settings.json", '{"disableAllHooks": true}')
    call_from("claude-code", repo)
    expected = {
        "claude-code": f"`disableAllHooks` is true in {home.path}/.claude/settings.json",
        "codex": "`features.hooks` is false",
        "gemini": "`hooksConfig.enabled` is false",
        "copilot": "`disableAllHooks` is true",
        "opencode": "OPENCODE_PURE is set",
    }
    health = rows(repo.using(OPENCODE_PURE="1"))
    for name, cause in expected.items():
        assert health[name]["state"] == "failed" and cause in health[name]["detail"], name

    settings = repo.path / ".claude/settings.local.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"disableAllHooks": False}))
    call_from("claude-code", repo)
    assert rows(repo)["claude-code"]["state"] == "ok", "the project's setting wins"


def test_the_first_releases_wiring_is_named_and_brought_up_to_date(repo):
    fresh = repo.clone("fresh")
    fill(repo, json.loads(GOLDEN.read_text()))
    names = ("claude-code", "codex", "gemini", "opencode", "copilot", "cursor")
    health = rows(repo)
    assert all("From another version" in health[name]["detail"] for name in names)
    assert repo("register", *ALL)["kept"] == []
    health = rows(repo)
    assert not any("another version" in row["detail"] for row in health.values())
    for name in ("claude-code", "codex", "gemini", "copilot", "cursor", "antigravity"):
        assert "its hook answers when run from here" in health[name]["detail"], name
    for name in fresh("register", *ALL)["files"]:
        # A hook that was replaced moves to the end of its list.
        ours, new = ((place.path / name).read_text() for place in (repo, fresh))
        assert sorted(ours.replace(",", "").split()) == sorted(new.replace(",", "").split()), name


def test_a_git_that_is_too_old_is_refused_by_its_version(repo, tmp_path):
    version = '[ "$1" = version ] && echo git version 2.25.1.windows.1 && exit'
    script = f'#!/bin/sh\n{version}\nexec {shutil.which("git")} "$@"\n'
    repo.write(tmp_path / "bin/git", script).chmod(0o755)
    old = repo.using(PATH=str(tmp_path / "bin"))
    assert "git 2.25.1, and Strata needs 2.26" in old.refused("register", *ALL)["message"]
    assert rows(old, status=1)["git"]["fix"] == "Upgrade git."


def test_a_repository_that_git_refuses_is_not_wired(repo):
    refused = repo.using(GIT_TEST_ASSUME_DIFFERENT_OWNER="1")
    for how in ([], ["--local"]):
        assert "safe.directory" in refused.refused("register", *ALL, *how)["message"]
    assert repo.git("status", "--porcelain") == ""
