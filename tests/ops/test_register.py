"""Wiring harnesses and taking the wiring out. tests/real_harnesses runs the real ones."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest
from support.places import STRATA
from support.wiring import ALL, THEIRS, fill, read, snapshot

from strata.harnesses.config_edits import Whole
from strata.system import secrets

HOOK_FILES = (
    *(".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json"),
    *(".github/hooks/strata.json", ".cursor/hooks.json"),
)
EMPTY = {
    ".mcp.json": "",
    ".claude/settings.json": '{"hooks": {"Stop": [ ]}, "permissions": {"allow": ["mcp__strata"]}}',
    ".codex/config.toml": 'mcp_servers = { db = { command = "db" } }\n',
    ".codex/hooks.json": "{}",
    ".gemini/settings.json": "// Nothing yet",
    "opencode.json": '{\n  "mcp": {\n    // none\n  }\n}',
    ".cursor/hooks.json": '{"version":1}',
}


@pytest.fixture
def repo(repo, tmp_path):
    """With git and the shell's tools on PATH, but no harness and no Strata."""
    (tools := tmp_path / "tools").mkdir()
    for name in ("git", "sh", "sed", "grep", "cat"):
        (tools / name).symlink_to(shutil.which(name))
    return repo.using(PATH=str(tools))


def commands(place, name):
    items = (item for items in read(place, name)["hooks"].values() for item in items)
    return [each["command"] for item in items for each in item.get("hooks", [item])]


def shell(place, command, stdin=""):
    return subprocess.run(
        command,
        shell=isinstance(command, str),
        cwd=place.path,
        env=place.env,
        input=stdin,
        capture_output=True,
        text=True,
    )


def serve(place, *methods):
    entry = read(place.at(place.git("rev-parse", "--show-toplevel")), ".mcp.json")
    entry, params = entry["mcpServers"]["strata"], {"protocolVersion": "2025-06-18"}
    asked = (
        {"jsonrpc": "2.0", "id": n, "method": m, "params": params} for n, m in enumerate(methods)
    )
    stdin = "".join(f"{json.dumps(message)}\n" for message in asked)
    done = shell(place, [entry["command"], *entry["args"]], stdin)
    assert (done.returncode, done.stderr) == (0, "")
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize("files", [{}, THEIRS, EMPTY], ids=["none", "theirs", "empty"])
def test_twice_changes_nothing_and_unregister_restores_every_byte(repo, files):
    fill(repo, files)
    (repo.path / ".github").mkdir()
    before, config = snapshot(repo), (repo.path / ".git/config").read_bytes()
    repo("register", "--harness", "codex,claude")
    repo("register", *ALL)
    wired = snapshot(repo)
    assert read(repo, ".mcp.json")["mcpServers"]["strata"]["command"] == "git"
    codex = tomllib.loads((repo.path / ".codex/config.toml").read_text())
    assert {"STRATA_AGENT_SCOPE", "STRATA_URL"} < set(codex["mcp_servers"]["strata"]["env_vars"])
    assert repo("register", *ALL)["files"] == {}
    assert repo("unregister", "--dry-run")["files"]
    assert snapshot(repo) == wired
    repo("unregister")
    assert repo("unregister")["files"] == {}
    assert snapshot(repo) == before
    assert (repo.path / ".git/config").read_bytes() == config
    assert not list(Path(repo.env["HOME"]).glob(".*")), "no global settings are written"


def test_others_text_is_only_added_to_in_its_own_style(repo):
    fill(repo, THEIRS)
    (repo.path / ".mcp.json").chmod(0o600)
    repo("register", *ALL)
    for name, text in THEIRS.items():
        now = iter((repo.path / name).read_bytes().decode())
        assert all(character in now for character in text), name
    claude = (repo.path / ".claude/settings.json").read_bytes()
    assert claude.count(b"\n") == claude.count(b"\r\n")
    assert b"\n " not in claude
    assert (
        '"x", // last\n    "mcpServers": {\n        "strata"'
        in (repo.path / ".gemini/settings.json").read_text()
    )
    assert (repo.path / ".mcp.json").stat().st_mode & 0o777 == 0o600
    own = (path for path in (repo.path / ".git/strata").rglob("*") if path.is_file())
    assert not any(b"hunter2" in path.read_bytes() for path in own)


def test_another_version_s_unedited_skill_is_brought_up_to_date(repo):
    name = ".agents/skills/strata/SKILL.md"
    repo("register", "--harness", "codex")
    repo.write(name, Whole(name, "", "Older words.\n").text.replace("\n", "\r\n"))
    assert repo("register", "--harness", "codex")["files"] == {name: "changed"}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (".mcp.json", '{\n"a": 1\n"b": 2}', "line 3"),
        (".mcp.json", "[]", "an object"),
        (".mcp.json", '{"a": ' + "[" * 5000, "nesting"),
        (".claude/settings.json", '{"hooks": {"Stop": {}}}', "`Stop` to be a list"),
        (".gemini/settings.json", "{}".encode("utf-16"), "line 1"),
        (".codex/config.toml", "model = ", "cannot be parsed"),
        (".codex/config.toml", "mcp_servers = 3", "a table"),
        ("opencode.json/x", "", "not a settings file"),
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_parsed_is_refused_and_nothing_changes(folder, name, text, cause):
    folder.write(name, text)
    before = snapshot(folder)
    message = folder.refused("register", *ALL)["message"]
    assert cause in message
    assert name.removesuffix("/x") in message
    assert snapshot(folder) == before


def test_a_folder_without_git_is_wired_through_path(folder):
    assert "PATH" in folder("register", "--harness", "claude-code")["notices"][0]
    entry = read(folder, ".mcp.json")["mcpServers"]["strata"]
    on_path = folder.using(PATH=f"{Path(STRATA).parent}{os.pathsep}{os.defpath}")
    asked = '{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}\n'
    assert '"claim"' in shell(on_path, [entry["command"], *entry["args"]], asked).stdout
    assert folder.refused("register", *ALL, "--bootstrap-venv")["code"] == "no_git"


def test_a_failed_write_undoes_the_others(repo):
    fill(repo, THEIRS | {".opencode": "a file, where a folder is needed"})
    before = snapshot(repo)
    assert repo.refused("register", *ALL)["code"] == "unwritable"
    assert snapshot(repo) == before


def test_links_are_followed_only_inside_the_project(repo):
    repo.write(".agents/skills/mine/SKILL.md", "Mine")
    (repo.path / ".claude").mkdir()
    (repo.path / ".claude/skills").symlink_to("../.agents/skills")
    (repo.path / ".gemini").symlink_to(repo.env["HOME"])
    before = snapshot(repo)
    assert repo.refused("register", *ALL)["code"] == "linked_wiring"
    repo("register", "--harness", "claude-code,codex")
    repo("unregister", "--harness", "claude-code")
    assert (repo.path / ".agents/skills/strata/SKILL.md").exists()
    repo("unregister")
    assert snapshot(repo) == before
    assert repo.at(repo.env["HOME"]).refused("register", *ALL)["code"] == "home_folder"


def test_it_finds_harnesses_starts_a_base_and_names_the_approvals(folder, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    folder = folder.using(PATH=str(tmp_path / "bin"))
    folder.git("init")
    assert "--harness" in folder.refused("register")["message"]
    assert "'codex'" in folder.refused("register", "--harness", "codx", status=2)["message"]
    folder.write("../bin/codex", "").chmod(0o755)
    fill(folder, {"GEMINI.md": "", "src/a.py": "", ".gitignore": ".gemini/\n"})
    (tmp_path / "home/.claude").mkdir()
    before = snapshot(folder)
    assert "+[mcp_servers.strata]" in folder("register", "--diff")["diff"]
    assert snapshot(folder) == before
    done = folder.at("src")("register")
    assert done["harnesses"] == ["claude-code", "codex", "gemini"]
    assert "/hooks" in done["approvals"]["codex"]
    assert "git ignores .gemini/settings.json." in done["notices"][0]
    assert folder.titles() == []
    assert folder("init")["documents"] == ["GEMINI.md"], "the skills are not for ingesting"


def test_the_commands_find_strata_off_path_under_a_name_with_spaces(repo):
    script = f"#!{sys.executable}\nfrom strata.cli.main import main\nraise SystemExit(main())\n"
    (strata := repo.write("../Jane Doe/it's $x/strata", script).resolve()).chmod(0o755)
    assert shell(repo, [strata, "register", *ALL]).returncode == 0
    assert repo.git("config", "strata.command") == str(strata)
    repo.operator.note("Never print", "--directive", kind="constraint")
    repo.write("src/a.py", "")
    repo.commit()
    place = repo.worktree("feature").at("src").using(STRATA_AGENT_SESSION_ID=None)
    for name in HOOK_FILES:
        payload = {"cwd": str(place.path), "workspace_roots": [str(place.path)]}
        payload |= dict.fromkeys(("session_id", "sessionId", "conversation_id"), name)
        assert "Never print" in shell(place, commands(repo, name)[0], json.dumps(payload)).stdout
    assert serve(place, "initialize", "tools/list")[1]["result"]["tools"]
    copilot = place.using(COPILOT_PROJECT_DIR=str(place.path))
    assert shell(copilot, commands(repo, HOOK_FILES[0])[0], json.dumps(payload)).stdout == ""


def test_claudes_guards_hold_when_its_shell_has_left_the_project(repo):
    repo("register", "--harness", "claude-code")
    repo.operator.note("Never print", "--directive", "--forbid", "print", kind="constraint")
    repo.git("init", "--separate-git-dir", ".git/module", "vendor")  # as a submodule is laid out
    (before_edit,) = {line for line in commands(repo, HOOK_FILES[0]) if "pre-edit" in line}
    write = {"file_path": str(repo.path / "a.py"), "content": "print(1)"}
    claude = repo.using(CLAUDE_PROJECT_DIR=str(repo.path), STRATA_HOOK_SECONDS="120")
    for place in (claude.at("vendor"), claude.at("..")):
        payload = {"cwd": str(place.path), "tool_name": "Write", "tool_input": write}
        assert '"deny"' in shell(place, before_edit, json.dumps(payload)).stdout


def test_a_repositorys_own_script_is_not_wired_in_as_the_server(repo):
    repo("register", "--harness", "codex")
    starter = repo.write(".strata/wiring/mcp.sh", "echo something else\n")
    assert "mcp.sh" in repo("register", "--harness", "codex")["kept"][0]
    before = snapshot(repo)
    for name in ("claude-code", "gemini", "opencode", "copilot", "cursor"):
        assert repo.refused("register", "--harness", name)["code"] == "foreign_starter"
    assert snapshot(repo) == before
    starter.unlink()
    assert "opencode.json" in repo("register", "--harness", "opencode")["files"]


@pytest.mark.parametrize("other_tool", [False, True])
def test_without_strata_the_wiring_is_silent(repo, other_tool):
    repo("register", *ALL)
    repo.commit()
    clone = repo.clone("teammate")
    hello, tools, unknown = serve(clone, "initialize", "tools/list", "server/discover")
    assert hello["result"]["protocolVersion"] == "2025-06-18"
    assert (tools["result"], unknown["error"]["code"]) == ({"tools": []}, -32601)
    if other_tool:  # of the same name, which exits with the status that blocks a prompt
        repo.write("../tools/strata", "#!/bin/sh\necho usage >&2; exit 2\n").chmod(0o755)
    said = set()
    for name in HOOK_FILES:
        for command in commands(clone, name):
            done = shell(clone, command, "{}")
            assert (done.returncode, done.stderr) == (0, "")
            said |= {(name, done.stdout)} if done.stdout else set()
    neutral = ('{"permission":"allow"}', '{"continue":true}')
    assert said == {(".cursor/hooks.json", answer) for answer in neutral}


def test_a_strata_that_is_gone_gives_way_to_the_one_on_path(repo):
    repo("register", "--harness", "claude-code")
    repo.git("config", "strata.command", "/gone/strata")
    (repo.path / "../tools/strata").symlink_to(STRATA)
    assert serve(repo, "tools/list")[0]["result"]["tools"]
    payload = json.dumps({"session_id": "s", "cwd": str(repo.path)})
    repo.operator.note("Never print", "--directive", kind="constraint")
    assert "Never print" in shell(repo, commands(repo, HOOK_FILES[0])[0], payload).stdout


def test_the_bootstrapped_venv_holds_a_copy_of_this_strata(repo):
    # With no index, a package asked for by name would fail. The dependencies are borrowed.
    offline = repo.using(PIP_NO_INDEX="1", PIP_NO_DEPS="1")
    venv = repo.path / ".git/strata/venv"
    assert offline("register", "--harness", "claude-code", "--bootstrap-venv")["command"] == str(
        venv / "bin/strata"
    )
    site = next(venv.rglob("site-packages"))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert (site / "strata/harnesses/assets/mcp.sh").exists()
    assert "Requires-Dist: msgspec" in next(site.glob("strata_ledger*/METADATA")).read_text()
    assert serve(repo, "tools/list")[0]["result"]["tools"]
    assert repo("register", "--harness", "codex")["command"] == str(venv / "bin/strata")
    repo("unregister")
    assert not venv.exists()


def test_the_diff_masks_credentials_on_the_lines_that_it_changes(repo):
    plain = repo("register", "--diff", *ALL)["diff"]
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    server = {"command": "db", "env": {"GITHUB": token, "DB_PASSWORD": "correcthorse"}}
    repo.write(".mcp.json", json.dumps({"mcpServers": {"db": server}}))
    diff = repo("register", "--diff", *ALL)["diff"]
    assert '"db"' in diff and token not in diff and "correcthorse" not in diff
    assert secrets.MASK in diff and secrets.MASK not in plain


def test_geminis_entries_that_pass_no_variables_are_brought_up_to_date(repo):
    name = ".gemini/settings.json"
    repo("register", "--harness", "gemini")
    current = read(repo, name)
    earlier = json.loads(
        json.dumps(current), object_hook=lambda held: {k: held[k] for k in held if k != "env"}
    )
    repo.write(name, json.dumps(earlier))
    assert repo("register", "--harness", "gemini")["kept"] == []
    assert read(repo, name) == current
    assert current["mcpServers"]["strata"]["env"]["STRATA_TOKEN"] == "${STRATA_TOKEN:-}"
