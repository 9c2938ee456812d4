"""What is served matches the ledger, whatever has happened to the index or to an old file."""

import os
import re
import sqlite3
import time
from contextlib import closing

import pytest
from support.hook_client import Harness
from support.server import serving

from strata.store.index.packing import Packer

RULE = ("Timeout is 30 seconds", "--why", "The gateway drops slower calls", "--directive")
GUARD = ("--forbid", "sleep_forever", "--paths", "src/**")


def index_of(place):
    return place.path / ".strata/cache/index.sqlite"


def packed_with(place, text):
    """The compressed form of each event and state that holds this text."""
    query = (
        "SELECT packed, line FROM event_rows JOIN events USING (n)"
        " UNION ALL SELECT packed, state FROM state_rows JOIN states USING (n)"
    )
    with closing(sqlite3.connect(index_of(place))) as db:
        db.create_function("unpacked", 4, Packer().unpacked)
        return [packed for packed, plain in db.execute(query) if text in plain]


def places_of(place, text):
    """Where the index holds this text: as it is, or within something compressed."""
    packed = packed_with(place, text)
    data = index_of(place).read_bytes()
    places = [match.end() - 1 for match in re.finditer(re.escape(text), data)]
    return places + [data.index(each) + len(each) // 3 for each in packed]


def each_flip(place, text):
    """Damage the index at each place in turn where it holds this text."""
    index = index_of(place)
    count = len(places_of(place, text))
    assert count
    for n in range(count):
        index.unlink()
        place("catalog")
        places = places_of(place, text)
        data = bytearray(index.read_bytes())
        data[places[n % len(places)]] ^= 1
        with index.open("r+b") as file:
            file.write(data)
        yield


@pytest.fixture
def rule(repo):
    return repo.operator.note(*RULE, *GUARD, kind="constraint")


@pytest.mark.parametrize(
    "text", [b"is 30", b"gateway", b"sleep_forever", b"directive", b"current", b"src/**"]
)
def test_a_flipped_byte_changes_no_answer(repo, rule, text):
    def answers():
        return [repo.run(*read).stdout for read in (("brief",), ("show", rule), ("export",))]

    wanted = answers()
    assert "Timeout is 30 seconds" in wanted[0]
    for _ in each_flip(repo, text):
        assert answers() == wanted


@pytest.mark.parametrize("text", [b"sleep_forever", b"directive"])
def test_a_guard_holds_through_a_flipped_byte(repo, rule, text):
    for _ in each_flip(repo, text):
        for watchlist in (repo.path / ".git/strata/activity").glob("*.watchlist"):
            watchlist.write_bytes(watchlist.read_bytes().replace(b"forever", b"forevex"))
        assert "Timeout" in Harness(repo).writes("src/a.py", "sleep_forever()\n")


def test_a_server_gives_the_right_answer(repo, rule):
    with serving(repo) as server:
        agent = server.client("cloud")
        for _ in each_flip(repo, b"is 30"):
            assert agent("show", id=rule)["title"] == "Timeout is 30 seconds"


def test_damage_is_not_folded_into_a_later_write(repo):
    note = repo.note("The limit is 30")
    for n, _ in enumerate(each_flip(repo, b"is 30")):
        repo("status", note, "current" if n % 2 else "open")
        assert repo.titles() == ["The limit is 30"]


@pytest.mark.parametrize("change", ["live = 0", "authority = 'context'", "scope = 'other'"])
def test_an_old_rule_is_not_hidden_by_its_row(repo, rule, change):
    repo.load([{"kind": "note", "title": f"Note {n}"} for n in range(300)])
    with closing(sqlite3.connect(index_of(repo), isolation_level=None)) as db:
        db.execute(f"UPDATE records SET {change} WHERE id = ?", (rule,))
    assert "Timeout is 30 seconds" in repo.run("brief").stdout


def test_a_redaction_leaves_no_compressed_copy_and_no_keyword(repo):
    repo.load([{"kind": "note", "title": f"Depot {n} opens at dawn"} for n in range(50)])
    note = repo.note("The code word is xylophon")
    packed = packed_with(repo, b"xylophon")
    assert len(packed) == 2 and all(each in index_of(repo).read_bytes() for each in packed)
    repo.operator("redact", note)
    left = b"".join(file.read_bytes() for file in index_of(repo).parent.glob("index.*"))
    assert not any(trace in left for trace in (b"ylophon", *(each[:48] for each in packed)))
    assert "Depot 7 opens" in repo.run("search", "--keyword", "depot 7").stdout


@pytest.fixture
def old_file(repo):
    """A committed file that is older than all those which every command looks at."""
    note = repo.note("Builds use pnpm")
    (path,) = repo.ledger()
    old = path.parent.with_name("2001-01-01") / path.name
    old.parent.mkdir()
    path.rename(old)
    repo.note("Something newer")
    (newer,) = set(repo.ledger()) - {old}
    for n in range(310):
        newer.with_name(f"copy-{n}.jsonl").write_bytes(newer.read_bytes())
    repo.commit()
    repo("catalog")
    times = old.stat()
    # git compares whole seconds, and would neither restore nor commit a change within the same one.
    time.sleep(max(0, int(times.st_ctime) + 1.05 - time.time()))
    with old.open("r+b") as file:
        data = file.read()
        file.seek(data.index(b"pnpm"))
        file.write(b"yarn")
    os.utime(old, ns=(times.st_atime_ns, times.st_mtime_ns))
    return note, old.relative_to(repo.path).as_posix()


@pytest.mark.parametrize("command", ["doctor", "check", "show"])
def test_an_old_file_damaged_in_place_is_named_with_its_cure(repo, old_file, command):
    note, file = old_file
    done = repo.run(command, *([note] if command == "show" else []))
    said = done.stdout + done.stderr
    assert file in said and "restore" in said.lower() and "yarn" not in said
    repo.git("restore", file)
    assert "damaged" not in repo.run("catalog").stderr


def test_check_names_damage_that_was_already_committed(repo, old_file):
    repo.commit()
    done = repo.run("check")
    assert done.returncode == 1 and f"{old_file[1]} was damaged before" in done.stderr
