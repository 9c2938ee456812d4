"""One run: random steps with checks between them, then an exchange after which all must agree."""

import os
import random
import re
import shutil
import subprocess
from unittest import mock

from support.forged_events import files_holding
from support.places import environment

from simulator import agreement, oracle, reverted, steps
from simulator.team import Team


def simulate(folder, seed, length):
    """A seed gives the same events and commits each time, since it also makes the salts."""
    chance, salts = random.Random(seed), random.Random(f"salts {seed}")
    bare = environment(folder)
    with mock.patch.dict(os.environ, bare, clear=True), mock.patch("os.urandom", salts.randbytes):
        team = Team(folder, chance.randint(2, 3), chance.choice(("sha1", "sha1", "sha256")))
        # Each seed has habits of its own, so that rare steps meet.
        weights = [weight * chance.choice((0.2, 1, 1, 3)) for weight in steps.STEPS.values()]
        try:
            _share_a_past(team, chance)
            for step in chance.choices(list(steps.STEPS), weights, k=length):
                clone = chance.choice(team.clones)
                step(chance.choice(clone.trees), chance)
                if step is steps.pull_and_push:  # some acts count as soon as they are fetched
                    steps.fetch(teammate := chance.choice(team.clones).main, chance)
                    check(teammate, rebuild=False)
                # An index that is left alone has several changes to take in at once.
                if chance.random() < 0.5:
                    check(chance.choice(clone.trees), rebuild=chance.random() < 0.2)
            _converge(team, chance)
            reviewer = team.clone("reviewer").main
            agreement.act_freely(reviewer, chance, times=30)
            agreement.check(reviewer)
        except Exception as error:
            error.add_note("\n".join(("Steps:", *team.log)))
            error.add_note(f"Replay: STRATA_SOAK_SEEDS={seed} pytest tests/simulator")
            raise
    return team


def _share_a_past(team, chance):
    """Old files that every clone has, for packs and redactions to collide on."""
    first = team.clones[0].main
    for step in (steps.import_several, steps.claim, steps.claim, steps.wait, steps.commit):
        step(first, chance)
    first.must("push", "-q", "origin", "main")
    for clone in team.clones[1:]:
        clone.main.must("pull", "-q")


def check(tree, *, rebuild):
    tree.note("check", "and rebuild" * rebuild)
    clone, status = tree.clone, tree.status()
    assert clone.written <= steps.kept(clone), "an acknowledged write is lost"
    merged = tree.committed("refs/heads/main", "refs/remotes/origin/main")
    must, may = reverted.bounds(tree)
    log = tree.strata("log", limit=1000)["events"]
    void = {event["id"] for event in log if event["void"]}
    assert must & {event["id"] for event in log} <= void <= may
    wanted = oracle.expected(tree.lines() + clone.secrets(), clone.copies(), merged, void)
    assert oracle.shown(tree.catalog()) == wanted
    if rebuild:
        _compare_with_a_new_index(tree)
    assert tree.status() == status, "reading changed the working tree"


def answers(tree):
    return (
        tree.catalog(),
        tree.strata("log", limit=1000),
        tree.strata("search", query="cache queue retry", keyword=True, limit=100),
        tree.strata("brief", "codex", task="cache queue retry", no_receipt=True),
    )


def _compare_with_a_new_index(tree):
    kept, cache, aside = answers(tree), tree.path / ".strata/cache", tree.path.with_name("aside")
    cache.rename(aside)
    errors = tree.strata("validate")["errors"]
    # A merge or a switch can bring redacted text back. Nothing else may be wrong.
    assert [error for error in errors if error["code"] != "unerased"] == []
    assert answers(tree) == kept
    shutil.rmtree(cache)
    aside.rename(cache)


def _converge(team, chance):
    """All merge or drop their branches and push, then sync and push, and then pull."""
    for clone in team.clones:
        _wind_up(clone, chance)
        clone.main.must("pull", "-q", "origin", "main")
        clone.main.must("push", "-q", "origin", "main")
    for clone in team.clones:
        tree = clone.main
        tree.must("pull", "-q", "origin", "main")
        tree.must("fetch", "-q", "--prune")
        steps.restore_everything(tree, chance)
        tree.commit()
        tree.must("push", "-q", "origin", "main")
    for error in tree.strata("validate")["errors"]:
        assert error["code"] == "unerased", error
        tree.strata("redact", id=re.search(r"strata redact (\w+)", error["message"])[1])
    tree.commit()
    tree.must("push", "-q", "origin", "main")
    newcomer = team.clone("newcomer").main
    assert newcomer.strata("validate")["errors"] == []
    shared, agreed = oracle.parsed(newcomer.lines()), newcomer.catalog()
    # Not what `sync --discard` dropped, whose words the index may keep for a while.
    erased = {
        word
        for record in agreed
        if "redacted" in record["flags"]
        for word in re.findall(r"x[0-9a-f]{10}x", team.titles.get(record["id"], ""))
    }
    for clone in team.clones:
        tree = clone.main
        tree.must("pull", "-q", "origin", "main")
        check(tree, rebuild=True)
        assert clone.written <= shared.keys() | oracle.parsed(clone.secrets()).keys()
        assert [record for record in tree.catalog() if record["base"] == "project"] == agreed
        for word in sorted(erased):
            assert files_holding(word, tree.path / ".strata") == []
            assert files_holding(word, tree.path / ".git/strata") == []
    everything = ["git", "cat-file", "--batch", "--batch-all-objects"]
    for path in (team.remote, *(clone.path for clone in team.clones)):
        objects = subprocess.run(everything, cwd=path, capture_output=True, check=True).stdout
        assert b'"record"' in objects and steps.PRIVATE.encode() not in objects


def _wind_up(clone, chance):
    tree = clone.main
    while len(clone.trees) > 1:
        if chance.random() < 0.5:
            clone.trees[-1].commit()
        steps.remove_worktree(tree, chance)
    tree.commit()
    tree.must("switch", "-q", "main")
    tree.must("fetch", "-q", "--prune")
    for name in steps.branches(tree, "refs/heads/topic-*", "refs/remotes/origin/topic-*"):
        if chance.random() < 0.5:
            tree.must("merge", "-q", name)
        if name.startswith("origin/"):
            tree.must("push", "-q", "origin", "--delete", name.removeprefix("origin/"))
        else:
            tree.must("branch", "-q", "-D", name)
