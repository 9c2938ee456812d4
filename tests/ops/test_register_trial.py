"""`register --local`: nothing to commit, nothing lost, and no trace afterwards."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest
from support.wiring import ALL, THEIRS, fill, read

LOCAL = ("--local", *ALL)
IGNORED = {".gitignore": ".claude/\n.codex/\n.mcp.json\n.strata/\n"}
SHOWN = {".gitignore": "*\n!*/\n!.gitignore\n!*.md\n!*.py\n!/.mcp.json\n"}


@pytest.fixture
def theirs(folder):
    """Someone else's repository, which has never met Strata."""
    folder.git("init")
    folder.write("auth.py", "def renew():\n    return 1\n")
    folder.write("CONTRIBUTING.md", "# Sessions\n\nRenew sessions by compare-and-swap, always.\n")
    folder.commit()
    return folder


def everything(place):
    """Every worktree, all of .git and the home folder."""
    top = Path(place.env["HOME"]).parent
    # Git's index also holds the times of the files, and a `status` may write it.
    paths = (path for path in top.rglob("*") if path.name != "index")
    return {str(path.relative_to(top)): path.is_file() and path.read_bytes() for path in paths}


def status(place):
    return place.git("status", "--porcelain", "-uall")


def start(place):
    payload = json.dumps({"session_id": "s", "cwd": str(place.path), "source": "startup"})
    hooks = place.using(STRATA_AGENT_SESSION_ID=None, STRATA_HOOK_SECONDS="120")
    return hooks.run("hook", "codex", "start", stdin=payload).stdout


@pytest.mark.parametrize("files", [THEIRS, IGNORED, SHOWN], ids=["tracked", "ignored", "shown"])
def test_git_shows_nothing_and_unregister_leaves_no_trace(theirs, files):
    fill(theirs, files)
    theirs.commit()
    feature = theirs.worktree("feature")
    if files is IGNORED:
        theirs.write(".claude/settings.local.json", '{"permissions": {"allow": []}}')
        shutil.rmtree(theirs.path / ".git/info")
    before = everything(theirs)
    assert "strata hook" in theirs("register", "--diff", *LOCAL)["diff"]
    assert everything(theirs) == before

    theirs("register", *LOCAL)
    assert theirs("register", *LOCAL)["files"] == {}
    assert "SessionStart" in read(feature, ".claude/settings.local.json")["hooks"]
    assert "compare-and-swap" in feature.run("brief", "--task", "renew sessions").stdout
    start(theirs)
    theirs("run", "--", "git", "version")
    theirs.operator("allow", "--", "git", "version")
    assert (status(theirs), status(feature)) == ("", "")

    assert feature("unregister")["kept"] is None
    assert everything(theirs) == before


def test_what_is_filed_is_private_outlasts_a_clean_and_is_never_dropped_unasked(theirs):
    before = everything(theirs)
    theirs("register", "--local", "--harness", "codex")
    receipt = theirs("run", "--", "git", "version")["id"]
    theirs.note("Quokkas renew", "--anchor", "auth.py#renew", "--evidence", receipt)
    theirs.operator.note("Never print", "--directive", kind="constraint")
    theirs.load([{"kind": "note", "title": "Imported"}])
    Path(theirs.env["HOME"], "drafts.jsonl").unlink()
    theirs("ingest", "CONTRIBUTING.md")
    assert {record["base"] for record in theirs("catalog")["records"]} == {"private"}
    assert status(theirs) == ""
    titles = theirs.titles()

    theirs.git("clean", "-fdx")
    assert theirs.titles() == titles
    assert "Never print" in start(theirs)
    assert ".codex/hooks.json" in theirs("register", "--local", "--harness", "codex")["files"]

    assert "Kept your records, in .git/strata" in theirs.run("unregister").stdout
    assert theirs.git("status", "--porcelain", "--ignored") == ""
    assert theirs.titles() == titles
    assert theirs.refused("unregister", "--purge-data")["code"] == "operators_only"
    theirs.operator("unregister", "--purge-data")
    assert everything(theirs) == before


def test_a_plain_register_keeps_what_was_learnt_and_publishes_none_of_it(theirs):
    fill(theirs, THEIRS)
    theirs.commit()
    feature = theirs.worktree("feature")
    exclude = (theirs.path / ".git/info/exclude").read_text()
    theirs("register", *LOCAL)
    theirs.write(".git/info/exclude", (theirs.path / ".git/info/exclude").read_text() + "mine\n")
    theirs.write(".git/strata/trial/.strata/config.toml", "version = 1\nbrief_budget = 900\n")
    note = theirs.note("Quokkas renew")
    theirs("register", "--diff", *ALL)
    assert status(theirs) == ""

    registered = theirs.run("register", *ALL)
    assert "1 private record" in registered.stderr
    assert "Made .strata/" in registered.stdout and "To wire in" not in registered.stdout
    assert not (theirs.path / ".git/hooks/post-checkout").exists()
    assert (theirs.path / ".git/info/exclude").read_text() == f"{exclude}\nmine\n"
    assert "900" in (theirs.path / ".strata/config.toml").read_text()
    assert "strata-trial" not in status(theirs) and status(feature) == ""
    assert (theirs.titles(), theirs.ledger()) == (["Quokkas renew"], [])
    theirs.note("For the team")
    theirs.operator("promote", note, "--to", "project")
    theirs.commit()
    assert theirs.clone("teammate").titles() == ["For the team", "Quokkas renew"]
    theirs("unregister")
    assert {name: (theirs.path / name).read_bytes().decode() for name in THEIRS} == THEIRS
    assert not (theirs.path / ".claude/settings.local.json").exists()


def test_a_committed_base_and_its_wiring_are_read_and_never_changed(repo):
    repo("register", "--harness", "claude-code")
    shared = repo.note("The team's", kind="constraint")
    repo("pin", ".")
    repo.note("The team's too")
    (today,) = (repo.path / ".strata/ledger").iterdir()
    today.rename(today.with_name("2020-01-01"))  # so that there is something to pack
    repo.commit()
    mine = repo.clone("mine")
    before = everything(mine)
    assert mine("register", *LOCAL)["unwired"] == {}
    mine.note("Mine")
    assert mine.titles() == ["Mine", "The team's", "The team's too"]
    refused = (["retract", shared, "No"], ["keygen"], ["init"], ["eject", "--apply"])
    for command in (*refused, ["unpin", "."], ["redact", shared]):
        assert mine.operator.refused(*command)["code"] == "trial"
    assert not list(Path(mine.env["STRATA_HOME"]).glob("keys/*"))
    assert mine("gc")["files"] == 0
    mine("migrate")
    mine("sync")
    backup = repo.operator("export")
    backup["files"]["signers/new.json"] = "{}"
    imported = mine.operator("import", repo.write("backup.json", json.dumps(backup)))
    assert "Its signers/new.json, since this clone is in a trial." in imported["left_out"]
    assert status(mine) == ""
    mine.operator("unregister", "--purge-data")
    after = everything(mine)
    assert {name: data for name, data in after.items() if name.startswith("mine")} == {
        name: data for name, data in before.items() if name.startswith("mine")
    }


def test_a_new_worktree_is_wired_and_a_pull_over_the_wiring_is_mended(theirs):
    mine = theirs.clone("mine")
    mine("register", "--local", "--harness", "claude-code,codex")
    mine("unregister", "--harness", "codex")
    feature = mine.worktree("feature")
    assert "strata" in read(feature, ".mcp.json")["mcpServers"]
    assert not (feature.path / ".codex").exists()

    theirs.write(".mcp.json", '{"mcpServers": {}}')
    theirs.commit()
    mine.git("pull")
    assert "strata" in read(mine, ".claude/skills/strata-trial/.mcp.json")["mcpServers"]
    assert (status(mine), status(feature)) == ("", "")
    mine("unregister")
    for place in (mine, feature):
        assert place.git("status", "--porcelain", "--ignored") == ""
    assert not (mine.path / ".git/hooks/post-merge").exists()


def test_anothers_git_hook_and_another_worktrees_new_file_are_left_alone(theirs):
    hook = theirs.write(".git/hooks/post-checkout", "#!/bin/sh\n")
    feature = theirs.worktree("feature")
    feature.write("opencode.json", "{}")
    said = theirs.run("register", "--local", "--harness", "opencode").stderr
    assert "again in each new worktree" in said
    assert (status(theirs), status(feature)) == ("", "?? opencode.json")
    theirs("unregister")
    assert hook.read_text() == "#!/bin/sh\n"


def test_its_records_outlast_the_arrival_of_the_teams_base(theirs):
    mine = theirs.clone("mine")
    mine("register", "--local", "--harness", "codex")
    mine.note("Quokkas renew")
    theirs("init", "--template", "research-group")
    theirs("register", "--harness", "codex")
    theirs.agent("group").note("The team's")
    theirs.commit()
    mine.git("pull")
    assert mine.agent("writing").titles() == ["Quokkas renew", "The team's"]
    assert mine.agent("writing").hits("quokkas") == ["Quokkas renew"]
    mine("unregister")
    assert status(mine) == "" and (mine.path / ".codex/hooks.json").exists()


def test_it_says_which_harness_cannot_be_wired_and_why(theirs):
    fill(theirs, THEIRS)
    theirs.commit()
    theirs.write(".cursor/mcp.json", "{}")
    registered = theirs("register", *LOCAL)
    unwired = registered["unwired"]
    assert "no MCP server or hooks, as git tracks .gemini/settings.json" in unwired["gemini"]
    assert "no MCP server, as git tracks .codex/config.toml" in unwired["codex"]
    assert ".cursor/mcp.json is waiting to be committed" in unwired["cursor"]
    assert not {"claude-code", "opencode"} & unwired.keys()
    assert "gemini" not in registered["harnesses"]
    assert theirs.refused("register", "--local", "--harness", "gemini")["code"] == "no_room"


def test_a_repositorys_own_script_is_not_run_as_the_server(theirs):
    theirs.write(".strata/wiring/mcp.sh", "echo theirs\n")
    theirs.commit()
    registered = theirs("register", "--local", "--harness", "claude-code")
    assert "git tracks .strata/wiring/mcp.sh" in registered["unwired"]["claude-code"]
    assert not (theirs.path / ".mcp.json").exists()


def test_one_harness_can_go_and_an_approval_goes_with_it(theirs):
    theirs("register", "--local", "--harness", "claude-code,codex")
    name = ".claude/settings.local.json"
    theirs.write(name, json.dumps(read(theirs, name) | {"enabledMcpjsonServers": ["strata"]}))
    theirs("unregister", "--harness", "claude-code")
    assert not (theirs.path / ".claude").exists()
    assert (theirs.path / ".strata/wiring/mcp.sh").exists() and status(theirs) == ""


def test_codex_takes_hooks_in_its_config_where_git_tracks_their_own_file(theirs):
    theirs.write(".codex/hooks.json", "{}")
    theirs.write(".gitignore", "config.toml\n")
    theirs.commit()
    config = theirs.write(".codex/config.toml", 'model = "mine"')
    register = ("register", "--local", "--harness", "codex")
    assert theirs(*register)["unwired"] == {}
    wired = config.read_text()
    assert (
        "strata hook codex stop" in tomllib.loads(wired)["hooks"]["Stop"][0]["hooks"][0]["command"]
    )
    config.write_text(wired.replace("|Bash", ""))  # as an earlier version had it
    theirs(*register)
    assert config.read_text() == wired
    theirs("unregister")
    assert config.read_text() == 'model = "mine"'


def test_a_trial_needs_git(folder):
    assert folder.refused("register", *LOCAL)["code"] == "no_git"
    assert list(folder.path.iterdir()) == []
