"""Guards hold without the index, and a hook that cannot tell says so."""

import shutil
import time
from contextlib import contextmanager

import pytest
from support.hook_client import Harness, rule, writing

from strata.system import files


@pytest.fixture
def agent(repo):
    rule(repo, "Log, never print", "--why", "Output is parsed", "--forbid", r"print\(")
    repo.commit()
    return Harness(repo)


@contextmanager
def index_being_built(agent):
    """Gives an agent whose hooks find no index, and another process at work on one."""
    cache = agent.place.path / ".strata/cache"
    shutil.rmtree(cache, ignore_errors=True)
    with files.locked(cache / "lock"):
        yield agent.using(STRATA_HOOK_SECONDS="0.1")
    for _ in range(1200):  # the process that builds the index ends by itself
        if not (cache / "warming").exists():
            break
        time.sleep(0.1)


def test_while_the_index_is_built_just_the_binding_guards_hold(agent):
    place = agent.place
    merged = ("--directive", "--forbid", "merged_word")
    place.note("Bound by a merge", *merged, kind="constraint")
    place.operator("retire", rule(place, "Retired", "--forbid", "retired_word"), "Not needed")
    replaced = rule(place, "Replaced", "--forbid", "replaced_word")
    rule(place, "Replacement", "--forbid", "replacing_word", "--supersedes", replaced)
    rule(place, "Elsewhere", "--paths", "lib", "--forbid", "lib_word")
    rule(place, "The user's own", "--scope", "global", "--forbid", "global_word")
    place.commit()
    clone = place.clone("fresh")
    clone.git("checkout", "-b", "feature")
    clone.note("Proposed", "--directive", "--forbid", "proposed_word", kind="constraint")
    rule(clone, "Private", "--private", "--forbid", "private_word")
    words = ("merged", "retired", "replaced", "replacing", "lib", "global", "proposed", "private")

    def denied(harness):
        return {word for word in words if harness.writes("a.py", f"{word}_word\n")}

    expected = denied(Harness(clone))
    assert expected == {"merged", "replacing", "global", "private"}
    with index_being_built(Harness(clone)) as hurried:
        assert denied(hurried) == expected
        reason = hurried.writes("a.py", "print(1)\n")
        assert "Log, never print" in reason and "Output is parsed" in reason
        clone.write("b.py", "print(2)\n")
        assert "b.py:1" in hurried.says("read", tool_name="Bash", tool_input={"command": "make"})


@pytest.mark.parametrize("name", ["config.toml", "fleet.yaml"])
def test_guards_hold_while_a_setting_is_broken_and_it_can_be_mended(agent, name):
    clone = agent.place.clone("fresh")
    agent, file = Harness(clone), f".strata/{name}"
    sound = (clone.path / file).read_text()
    assert "operator's matter" in agent.writes(file, sound)
    clone.write(file, "<<<<<<< HEAD\n[")
    assert "never print" in agent.writes("a.py", "print(1)")
    assert not agent.writes("a.py", "log(1)")
    mending = agent.payload(**writing(file, sound))
    assert (
        agent.bare.using(STRATA_DEBUG=None).run("hook", "ci", "pre-edit", stdin=mending).stdout
        == ""
    )


def test_guards_hold_for_an_agent_whose_scope_is_unknown(agent):
    lost = agent.using(STRATA_AGENT_SCOPE="nowhere")
    assert "never print" in lost.writes("a.py", "print(1)")
    assert not lost.writes("a.py", "log(1)")


def test_keys_and_the_clones_own_data_are_an_operators_matter(agent):
    home = agent.place.env["STRATA_HOME"]
    for file in (".strata/signers/me.json", ".git/strata/fleet.yaml", f"{home}/keys/me.pem"):
        assert "operator's matter" in agent.writes(file, "")
    assert not agent.writes("examples/.strata/fleet.yaml", "")


def test_an_edit_that_cannot_be_judged_is_stopped_once_and_then_warned_of(agent):
    agent.place.write(".strata/config.toml", "version = 99\n")
    agent.place.commit()
    agent = Harness(agent.place.clone("too-new"))
    assert "Upgrade Strata" in agent.writes("a.py", "print(1)")
    assert "cannot check" in agent("pre-edit", **writing("a.py", "print(1)"))["context"]
    assert agent.writes("b.py", "x = 1")
    gemini = agent.but(name="gemini", session="g")
    assert gemini("pre-edit", **writing("a.py", ""))["decision"] == "deny"
    assert list(gemini("pre-edit", **writing("a.py", ""))) == ["systemMessage"]


def test_a_base_that_is_not_checked_out_lets_no_edit_pass_in_silence(agent):
    clone = agent.place.clone("sparse")
    clone.git("sparse-checkout", "set", "lib")
    bare = Harness(clone).bare.using(STRATA_DEBUG=None)
    done = bare.run("hook", "ci", "pre-edit", stdin=Harness(clone).payload(**writing("a.py", "")))
    assert "deny" in done.stdout and "sparse-checkout add" in done.stdout


def test_a_ledger_of_lfs_pointers_lets_no_edit_pass_in_silence(agent):
    clone = agent.place.clone("pointers")
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 9\n"
    for file in clone.ledger():
        file.write_text(pointer)
    assert "git lfs" in Harness(clone).writes("a.py", "print(1)")
    with index_being_built(Harness(clone)) as hurried:
        assert "git lfs" in hurried.writes("b.py", "print(1)")


def test_a_reverted_guard_does_not_hold_while_the_index_is_built(agent):
    rule(agent.place, "No eval", "--forbid", "eval")
    agent.place.commit()
    agent.place.git("revert", "--no-edit", "HEAD")
    with index_being_built(agent) as hurried:
        assert not hurried.writes("a.py", "eval(x)")
        assert hurried.writes("a.py", "print(x)")


def test_an_edit_to_a_merged_file_is_not_taken_for_merged(agent):
    place = agent.place
    [merged] = place.ledger()
    place.git("switch", "-c", "feature")
    place.note("No eval", "--directive", "--forbid", "eval", kind="constraint")
    [proposed] = set(place.ledger()) - {merged}
    merged.write_bytes(merged.read_bytes() + proposed.read_bytes())
    with index_being_built(agent) as hurried:
        assert not hurried.writes("a.py", "eval(x)")


def test_a_file_whose_name_has_a_control_character_is_guarded(agent):
    assert "never print" in agent.writes("a\tb.py", "print(1)")


FLEET = """\
strata: [{id: top, name: Top, ordinal: 0}, {id: teams, name: Teams, ordinal: 1}]
scopes:
  - {id: project, name: Project, stratum_id: top}
  - {id: pay, name: Pay, stratum_id: teams, paths: [pay]}
edges: [{from: pay, to: project}]
"""
LOOSENINGS = {
    "renamed": ("fleet.yaml", FLEET.replace("id: pay", "id: cash").replace("m: pay", "m: cash")),
    "archived": ("fleet.yaml", FLEET.replace("paths: [pay]", "status: archived")),
    "moved": ("fleet.yaml", FLEET.replace("[pay]", "[nowhere]")),
    "no fleet": ("fleet.yaml", None),
    "another default branch": ("config.toml", 'version = 1\ndefault_branch = "empty"\n'),
    "an unknown version": ("config.toml", "version = 99\n"),
    "no settings": ("config.toml", None),
}


@pytest.mark.parametrize(("name", "text"), LOOSENINGS.values(), ids=LOOSENINGS)
def test_a_guard_holds_after_a_shell_command_has_changed_the_settings(repo, name, text):
    repo.git("branch", "empty")
    repo.write(".strata/fleet.yaml", FLEET)
    repo.commit()
    guard = ("--directive", "--paths", "pay", "--forbid", "eval")
    repo.using(STRATA_AGENT_SCOPE="pay").note("No eval", *guard, kind="constraint")
    repo.commit()
    clone = repo.clone("fresh")
    clone.git("branch", "empty", "origin/empty")
    clone.git("checkout", "-b", "feature")
    agent = Harness(clone)
    agent("start")
    assert "No eval" in agent.writes("pay/a.py", "eval(x)")
    (clone.path / ".strata" / name).unlink()
    if text:
        clone.write(f".strata/{name}", text)
    assert "No eval" in agent.writes("pay/a.py", "eval(x)")
    assert not agent.writes("pay/a.py", "x = 1")
    clone.write("pay/b.py", "eval(x)\n")
    assert "No eval" in agent.says("read", tool_name="Bash", tool_input={"command": "make"})
    with index_being_built(agent) as hurried:
        assert "No eval" in hurried.writes("pay/a.py", "eval(x)")
