"""`strata unregister`."""

import json
import os
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from support.places import STRATA
from support.read_only import read_only
from support.wiring import ALL, THEIRS, fill, read, snapshot


@pytest.fixture
def repo(repo, tmp_path):
    """With git and the shell's tools on PATH, but no harness and no Strata."""
    (tools := tmp_path / "tools").mkdir()
    for name in ("git", "sh", "sed", "grep", "cat"):
        (tools / name).symlink_to(shutil.which(name))
    return repo.using(PATH=str(tools))


def test_another_clone_can_take_the_committed_wiring_out(repo):
    fill(repo, THEIRS)
    before = snapshot(repo)
    repo("register", *ALL)
    repo.commit()
    assert repo.git("grep", "-c", "strata", "--", ".mcp.json")
    assert "settings.local.json" not in repo.git("ls-files")
    for path in (repo.path.parent, Path(sys.prefix)):
        assert not any(data and os.fsencode(path) in data for data in snapshot(repo).values())
    clone = repo.clone("other")
    clone("unregister")
    assert snapshot(clone) == before


def test_what_the_user_edited_is_left(repo):
    repo("register", "--harness", "claude-code")
    skill = repo.path / ".claude/skills/strata/SKILL.md"
    skill.write_text(f"{skill.read_text()}Ask Ops first.\n")
    mine = read(repo, ".claude/settings.json") | {"model": "opus"}
    mine["hooks"]["Stop"][0]["hooks"][0]["timeout"] = 99
    repo.write(".claude/settings.json", json.dumps(mine, indent=4))
    again = repo("register", "--harness", "claude-code")
    assert (again["files"], len(again["kept"])) == ({}, 2)
    assert repo("unregister", status=1)["left"] == again["kept"]
    left = {"hooks": {"Stop": mine["hooks"]["Stop"]}, "model": "opus"}
    assert read(repo, ".claude/settings.json") == left
    assert "Ask Ops first." in skill.read_text()
    assert not (repo.path / ".mcp.json").exists()
    assert repo.git("config", "strata.command") == STRATA, "the hook that is left still needs it"


def test_a_key_added_to_the_codex_table_counts_as_an_edit(repo):
    repo("register", "--harness", "codex")
    text = (repo.path / ".codex/config.toml").read_text()
    repo.write(".codex/config.toml", f"{text}required = true\n")
    assert repo("unregister", status=1)["left"] == ["the MCP server in .codex/config.toml"]
    repo.write(".codex/config.toml", text.replace(" = ", "=") + "\n[tui]\nx = 1\n")
    repo("unregister")
    assert tomllib.loads((repo.path / ".codex/config.toml").read_text()) == {"tui": {"x": 1}}


def test_one_harness_goes_and_what_another_shares_stays(repo):
    repo("register", "--harness", "copilot")
    alone = snapshot(repo)
    repo("register", *ALL)
    repo("unregister", "--harness", "claude-code,codex,gemini,opencode,cursor,antigravity")
    assert snapshot(repo) == alone
    assert repo.git("config", "strata.command") == STRATA


def test_a_broken_file_stops_unregister_only_if_it_holds_wiring(repo):
    repo("register", "--harness", "copilot")
    fill(repo, {"opencode.json": "{", ".cursor/mcp.json": '{"mcpServers": {"strata"'})
    before = snapshot(repo)
    assert ".cursor/mcp.json" in repo.refused("unregister")["message"]
    assert snapshot(repo) == before
    (repo.path / ".cursor/mcp.json").unlink()
    assert repo("unregister")["files"][".mcp.json"] == "deleted"


def test_only_an_operator_purges(repo):
    repo("register", *ALL)
    repo.note("Gone soon", "--private")
    repo.git("update-ref", "refs/strata/kept", "HEAD")
    before = snapshot(repo)
    assert repo.refused("unregister", "--purge-data")["code"] == "operators_only"
    partly = repo.operator.refused("unregister", "--purge-data", "--harness", "codex")
    assert partly["code"] == "still_wired"
    assert repo.operator("unregister", "--purge-data", "--dry-run")["purged"]
    assert snapshot(repo) == before
    repo.operator("unregister", "--purge-data")
    assert snapshot(repo) == {}
    assert not (repo.path / ".git/strata").exists()
    assert repo.git("for-each-ref", "refs/strata") == ""


def test_a_venv_that_cannot_be_deleted_does_not_cost_the_python_that_it_links_to(repo):
    repo("register", "--harness", "codex")
    (python := repo.write("../python", "")).chmod(0o755)
    (folder := repo.path / ".git/strata/venv/bin").mkdir(parents=True)
    (folder / "python").symlink_to(python.resolve())
    with read_only(repo.using(PATH=os.environ["PATH"]), folder) as confined:
        assert confined.refused("unregister")["code"] == "storage"
    assert python.stat().st_mode & 0o777 == 0o755
