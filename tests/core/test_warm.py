"""A process that keeps its index open answers as a new one would, whatever changed meanwhile."""

import os
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from unittest import mock

import pytest
from msgspec.structs import replace

from strata.core import group_commit, registry
from strata.core.context import Caller, Context
from strata.core.warm import Warm
from strata.server import claim_groups

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Nothing is kept open there.")


class Resident:
    def __init__(self, place):
        self.place, self.warm = place, Warm()

    def caller(self, arrived=None):
        place, now = self.place, datetime.now(UTC)
        return Caller(place.path, place.env, now, warm=self.warm, arrived=arrived)

    def __call__(self, name, arrived=None, **arguments):
        caller = self.caller(arrived or time.monotonic_ns())
        return registry.call(registry.load(name), arguments, caller)

    def titles(self, arrived=None, **arguments):
        return sorted(r.title for r in self("catalog", arrived, **arguments).result.records)

    def opened(self, arrived=None):
        with closing(Context(self.caller(arrived))) as context:
            return context.store


@pytest.fixture
def resident(repo):
    repo.note("First")
    with mock.patch.dict(os.environ, repo.env, clear=True):
        resident = Resident(repo)
        assert resident.titles() == ["First"]
        yield resident
        resident.warm.close()


def test_the_connection_is_kept_and_a_look_is_shared_only_by_reads_that_were_waiting(resident):
    waiting = time.monotonic_ns()
    first, second = resident.opened(waiting), resident.opened(waiting)
    later, writer = resident.opened(time.monotonic_ns()), resident.opened()
    assert first.index.db is later.index.db is writer.index.db
    assert first.index is second.index
    assert len({first.index, later.index, writer.index}) == 3


def test_a_query_left_half_read_hides_no_later_write(resident, repo):
    with closing(Context(resident.caller())) as context:
        unfinished = context.store.index.db.execute("SELECT id FROM events, folders")
        next(unfinished)
    repo.note("Second")
    assert resident.titles() == ["First", "Second"]


@pytest.mark.parametrize("removed", ["", "index.sqlite", "index.sqlite-wal", "index.sqlite-shm"])
def test_an_index_that_is_removed_is_let_go(resident, repo, removed):
    old = resident.opened().index.db
    path = repo.path / ".strata/cache" / removed
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    repo.note("Second")
    assert resident.titles() == sorted(repo.titles()) == ["First", "Second"]
    assert resident.opened().index.db is not old


def test_a_row_that_was_changed_under_it_is_noticed(resident, repo):
    with closing(sqlite3.connect(repo.path / ".strata/cache/index.sqlite")) as db, db:
        db.execute("UPDATE records SET live = 0")
    assert resident.titles(standing="live") == ["First"]


def test_the_past_and_a_callers_notices_stay_with_who_asked(resident):
    waiting = time.monotonic_ns()
    assert resident("brief", waiting, files=["absent.py"]).notices
    assert not resident("brief", waiting).notices
    assert not resident("brief", waiting, as_of="2001-01-01").result.included
    assert resident.titles(waiting) == ["First"]


def test_a_member_of_a_group_is_held_to_its_operations_policy(resident):
    open_to_all = replace(registry.load("claim"), function=claim_groups.prepare)
    members = [
        group_commit.Member(operation, {"kind": "note", "title": title}, resident.caller())
        for operation, title in (
            (replace(open_to_all, operators_only=True), "Refused"),
            (open_to_all, "Second"),
        )
    ]
    group_commit.commit(members)
    assert [bool(member.filed) for member in members] == [False, True]
    assert resident.titles() == ["First", "Second"]


def test_the_sources_stay_open_and_follow_a_commit_an_edit_and_their_removal(resident, repo):
    def found():
        excerpts = resident("search", query="quokka", keyword=True).result.excerpts
        return sorted(excerpt.source for excerpt in excerpts)

    def connection():
        with closing(Context(resident.caller())) as context:
            return context.sources.history._connection

    repo.write("docs/design.md", "# Design\n\nNothing is decided yet, as there is much to learn.\n")
    repo.commit()
    repo("index")
    assert found() == []
    kept = connection()
    assert connection() is kept
    repo.write("docs/design.md", "# Design\n\nThe quokka queue is drained before each deploy.\n")
    assert found() == ["document"]
    repo.git("commit", "-am", "Drain the quokka queue first\n\nA deploy lost jobs that were in it.")
    assert "commit" in found()
    shutil.rmtree(repo.path / ".git/strata/sources")
    repo.git("reset", "--hard", "HEAD~")
    repo("index")
    assert found() == []
    assert connection() is not kept
