"""A writer that is killed at any step leaves its write whole or absent, and nothing to repair.

A step is a call into the file system, SQLite or git. Steps that follow no change on disk leave
what an earlier one did, so they are tried only with STRATA_SOAK=1. So are the index's steps, but
for one build.
"""

import itertools
import json
import os
import shutil
import signal
import sys
import traceback
from datetime import timedelta
from unittest import mock

import pytest
from msgspec.structs import replace
from simulator import oracle
from simulator.team import Team
from support.forged_events import files_holding

from strata.core import group_commit, registry
from strata.core.context import Caller
from strata.server import claim_groups

pytestmark = [
    pytest.mark.skipif(os.name == "nt", reason="It forks."),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]
MODULES = ("posix", "io", "_io", "fcntl", "sqlite3", "_sqlite3", "_posixsubprocess")
LOOKS = ("fspath", "stat", "lstat", "listdir", "scandir", "is_dir", "read", "urandom", "fileno")
LEAK = "zanzibarquux"


def on_disk(folder, index):
    """Every file with its size and time, less git's own and SQLite's shared memory."""
    found, skipped = set(), {"objects", "refs", "logs", "remote.git", *["cache"] * (not index)}
    for parent, folders, names in os.walk(folder):
        folders[:] = set(folders) - skipped
        found.add(parent)
        for name in names:
            if not name.endswith(("-shm", ".lock")) and os.path.exists(f"{parent}/{name}"):
                status = os.stat(f"{parent}/{name}")
                found.add((parent, name, status.st_size, status.st_mtime_ns))
    return found


def killed(folder, at, act, index):
    """Whether a process that did `act` lived to take this many steps, and was killed there."""
    if process := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    steps, last = itertools.count(1), on_disk(folder, index)

    def watch(_frame, event, function):
        nonlocal last
        if event != "c_return" or function.__name__ in LOOKS:
            return
        if (function.__module__ or type(function.__self__).__module__) in MODULES:
            changed = os.environ.get("STRATA_SOAK") or last != (last := on_disk(folder, index))
            if changed and next(steps) == at:
                os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.setprofile(watch)
        act()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


@pytest.fixture
def tree(tmp_path):
    """Two committed days of two files each, and a private note."""
    (tmp_path / "team").mkdir()
    with mock.patch.dict(os.environ):
        team = Team(tmp_path.resolve() / "team", 1, "sha1")
        tree = team.clones[0].main
        for title in (LEAK, "Old", "Older", "Oldest"):
            tree.strata("claim", kind="note", title=title)
            team.now += timedelta(hours=10)
        tree.strata("claim", kind="note", title="Mine", private=True)
        tree.commit()
        team.now += timedelta(days=30)
        yield tree


def each_kill(tree, act, *, index=False):
    """Yields what the catalog shows after each kill, and last after a run to the end."""
    folder = tree.clone.team.folder
    start = shutil.copytree(folder, folder.with_name("start"))
    for at in itertools.count(1):
        tree.catalog()  # a copy's index is not believed
        was_killed = killed(folder, at, act, index)
        print(f"Killed at step {at}." if was_killed else "Not killed.")
        shown = tree.catalog()
        assert all(row.endswith(".jsonl") for row in tree.status()), tree.status()
        yield {record["title"]: record["standing"] for record in shown}, was_killed
        before = tree.catalog()
        report = tree.strata("validate")
        assert (report["errors"], report["warnings"]) == ([], [])
        assert tree.catalog() == before
        tree.strata("claim", kind="note", title="Next")
        if not was_killed:
            assert at > 5
            return
        shutil.rmtree(folder)
        shutil.copytree(start, folder)


BEFORE = dict.fromkeys((LEAK, "Old", "Older", "Oldest", "Mine"), "current")


def test_a_claim_that_supersedes(tree):
    def act():
        tree.strata("claim", kind="note", title="New", supersedes=["note.old"])

    after = BEFORE | {"New": "current", "Old": "superseded"}
    for shown, was_killed in each_kill(tree, act):
        assert shown == after or (was_killed and shown == BEFORE)
        # If only the clone's copy was written, this completes the write.
        tree.strata("sync")
        assert ("New" in shown) == any('"New"' in line for line in tree.lines())


def test_a_group_of_claims(tree):
    def member(title):
        env = tree.clone.env | {"STRATA_HARNESS": "codex"}
        caller = Caller(tree.path, env, tree.clone.team.now)
        operation = replace(registry.load("claim"), function=claim_groups.prepare)
        return group_commit.Member(operation, {"kind": "note", "title": title}, caller)

    def act():
        group_commit.commit([member("One"), member("Two")])

    for shown, was_killed in each_kill(tree, act):
        filed = dict.fromkeys(shown.keys() & {"One", "Two"}, "current")
        assert shown == BEFORE | filed
        assert was_killed or len(filed) == 2


def test_an_import_into_three_bases(tree):
    drafts = [
        {"kind": "note", "title": "Ours", "slug": "ours"},
        {"kind": "note", "title": "Also ours"},
        {"kind": "note", "title": "Everywhere", "scope": "global"},
        {"kind": "note", "title": "Aside", "private": True, "links": ["depends_on:note.ours"]},
    ]
    file = tree.clone.team.folder / "drafts.jsonl"
    file.write_text("\n".join(map(json.dumps, drafts)))
    after = BEFORE | {draft["title"]: "current" for draft in drafts}
    for shown, was_killed in each_kill(tree, lambda: tree.strata("import", file=str(file))):
        assert shown == after or (was_killed and shown == BEFORE)
        tree.strata("import", file=str(file))
        assert sorted(record["title"] for record in tree.catalog()) == sorted(after)


def test_a_redaction(tree):
    key = tree.strata("show", id=f"note.{LEAK}")["id"]
    tree.strata("brief", task=LEAK)
    after = {title.replace(LEAK, "[redacted]"): "current" for title in BEFORE}
    for shown, was_killed in each_kill(tree, lambda: tree.strata("redact", id=key)):
        assert shown == after or (was_killed and shown == BEFORE)
        left = files_holding(LEAK, tree.clone.team.folder)
        if shown == after:
            # A read finishes the erasing, except in git's files, which `validate` then names.
            assert [file for file in left if not file.startswith("a/.strata/ledger/")] == []
        if was_killed:
            tree.strata("redact", id=key)
        assert files_holding(LEAK, tree.clone.team.folder) == []


def test_packing(tree):
    events = oracle.parsed(tree.lines())
    for shown, _ in each_kill(tree, lambda: tree.strata("gc")):
        assert shown == BEFORE
        assert oracle.parsed(tree.clone.copies()) == events
        tree.must("clean", "-qfd")
        assert oracle.parsed(tree.lines()) == events


def test_restoring(tree):
    events = oracle.parsed(tree.lines())
    tree.must("rm", "-qr", ".strata/ledger/2026-03-01")
    tree.commit()
    for shown, was_killed in each_kill(tree, lambda: tree.strata("sync")):
        assert shown == BEFORE
        if was_killed:
            tree.strata("sync")
        assert oracle.parsed(tree.lines()) == events


def test_building_the_index(tree):
    def act():
        shutil.rmtree(tree.path / ".strata/cache")
        tree.catalog()

    for shown, _ in each_kill(tree, act, index=True):
        assert shown == BEFORE
