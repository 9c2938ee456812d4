"""`strata show`."""

import hashlib

from support.tested_project import claude


def test_show_prints_a_delivery_as_it_was_given_to_those_who_may_read_it(repo):
    key = repo.note("Use tabs", "--why", "Habit", kind="decision")
    brief = repo("brief")
    repo("retract", key, "No")
    assert repo.operator.run("show", brief["delivery"][:12]).stdout == brief["text"] + "\n"
    shown = claude(repo)("show", brief["delivery"])
    assert shown["hash"] == hashlib.sha256(brief["text"].encode()).hexdigest()
    verifier = claude(repo).using(STRATA_AGENT_ROLE="verifier")
    assert verifier.refused("show", brief["delivery"])["code"] == "not_permitted"


def test_a_record_is_found_by_its_name_or_the_start_of_its_id(repo):
    record = repo.note("Apples keep", "--slug", "apples")
    assert repo("show", "note.apples")["id"] == record
    assert repo("show", record[:12])["title"] == "Apples keep"
    assert "note.pears" in repo.refused("show", "note.pears")["message"]


def test_a_guard_is_shown_with_its_spaces(repo):
    rule = ("--directive", "--forbid", "^\tvar  ")
    key = repo.operator.note("Declare with const", *rule, kind="constraint")
    for command in (("show", key), ("brief",), ("load",)):
        assert r'"^\tvar  "' in repo.run(*command).stdout
