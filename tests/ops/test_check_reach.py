"""`check` reads only what a change can reach, and finds all that reading everything would."""

import os
import random
import shutil
import time
from unittest import mock

import pytest
from support.anchored_code import CART, edit
from support.pull_requests import branch, codes, file_with, rule
from support.random_events import history

import strata
from strata.check import reach
from strata.model import events


def check(place):
    """The report, and how many lines were parsed for it."""
    time.sleep(0.06)  # only files that have stopped changing are passed over
    with (
        mock.patch.dict(os.environ, place.env, clear=True),
        mock.patch.object(events, "parse", wraps=events.parse) as parse,
    ):
        return strata.open(place.path).check(strict=True), parse.call_count


def found(place):
    """The findings' codes, which must be those of a check that reads everything."""
    report = check(place)[0]
    with mock.patch.object(reach, "_stamp", return_value=None):
        assert check(place)[0] == report
    return sorted(finding.code for finding in report.errors)


@pytest.fixture
def known(repo):
    """A branch that has been checked before."""
    repo.write("cart.py", CART)
    repo.write("versions.txt", "1\n")
    repo.load({"kind": "note", "title": f"Depot {n} opens at dawn"} for n in range(100))
    repo.note("Totals are rounded", "--anchor", "cart.py#total")
    repo.note("It builds", "--env", "versions.txt")
    rule(repo, "Log, never print", "--forbid", r"print\(", "--paths", "**")
    branch(repo)
    assert found(repo) == []
    return repo


def test_a_small_change_reads_few_events(known):
    known.note("Another depot")
    report, parsed = check(known)
    assert [act.record.title for act in report.acts] == ["Another depot"]
    assert parsed < 10


def test_a_first_check_follows_only_the_files_that_are_out_of_place(known):
    known.git("checkout", "main")
    known.write("depot.py", CART)
    anchored = {"kind": "note", "anchors": ["depot.py#total"]}
    known.load(anchored | {"title": f"Till {n} rounds up"} for n in range(50))
    branch(known, "later")
    edit(known, "def total(items):\n", "def total(items):\n    items = items[1:]\n")
    (known.path / ".strata/cache/catalogue").unlink()
    report, parsed = check(known)
    assert [finding.code for finding in report.errors] == ["drifted"]
    lines = sum(len(file.read_bytes().splitlines()) for file in known.ledger())
    assert parsed < lines + 20


def test_rules_anchors_and_environments_are_still_watched(known):
    known.git("update-index", "--assume-unchanged", "cart.py", "versions.txt")
    edit(known, "def total(items):\n", "def total(items):\n    items = items[1:]\n")
    known.write("versions.txt", "2\n")
    known.write("new.py", "print(1)\n")
    assert found(known) == found(known) == ["drifted", "guard", "stale"]


def test_an_anchor_that_moved_earlier_is_watched_in_its_new_file(known):
    known.git("checkout", "main")
    known.write("cart.py", "LIMIT = 3\n")
    known.write("basket.py", CART)
    branch(known, "later")
    assert found(known) == []
    edit(known, "def total(items):\n", "def total(items):\n    items = items[1:]\n", "basket.py")
    assert found(known) == ["drifted"]


def test_an_edit_that_keeps_a_ledger_files_size_and_time_is_found(known):
    path = file_with(known, "Depot 50 ")
    before = path.stat()
    with path.open("r+b") as file:
        altered = file.read().replace(b"Depot 50 ", b"Depot 05 ")
        file.seek(0)
        file.write(altered)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert found(known) == ["altered"]


def test_a_damaged_or_copied_catalogue_hides_nothing(known):
    known.write("new.py", "print(1)\n")
    clone = known.at("../copy")
    shutil.copytree(known.path, clone.path)
    clone.write("versions.txt", "2\n")
    assert found(clone) == ["guard", "stale"]

    kept = known.path / ".strata/cache/catalogue"
    data = kept.read_bytes()
    assert b"cart.py" not in data
    middle = len(data) // 4
    kept.write_bytes(data[:middle] + bytes(2 * middle) + data[3 * middle :])
    assert codes(known("check", status=1)["errors"]) == ["guard"]


@pytest.mark.parametrize("seed", range(8))
def test_any_history_gives_the_report_of_reading_everything(repo, seed):
    rng = random.Random(seed)
    lines = [line for _ in range(4) for line in history(rng)]
    files = {f".strata/ledger/2020-01-01/{n}.jsonl": line + b"\n" for n, line in enumerate(lines)}

    def write(share):
        for name in rng.sample(sorted(files), int(len(files) * share)):
            repo.write(name, files[name])

    write(0.9)
    branch(repo)
    found(repo)
    repo.git("checkout", "main")
    write(0.2)
    repo.commit()
    repo.git("checkout", "change")
    for name in files:
        if not (repo.path / name).exists() and rng.random() < 0.7:
            repo.write(name, files[name])
    rng.choice(repo.ledger()).unlink()
    found(repo)
    assert check(repo)[0].acts
