import json

CODE = "def fee(cents):\n    return cents // {}\n"


def body(place, key):
    """A record's body, as the ledger has it."""
    lines = (line for file in place.ledger() for line in file.read_text().split("\n"))
    [event] = (e for e in map(json.loads, filter(str.strip, lines)) if e["id"] == key)
    return {name: value for name, value in event["body"].items() if name != "salt"}


def test_all_that_is_not_edited_is_carried_byte_for_byte(repo):
    operator = repo.operator
    repo.write("fee.py", CODE.format(100))
    repo.write("lock.txt", "1")
    repo.commit()
    basis = operator.note("Browsers are recent")
    old = operator.note(
        "Never use var",
        *("--directive", "--why", "It leaks\n\n  out of blocks", "--section", "Impact=Two\nlines"),
        *("--forbid", "\tvar ", "--check", "make a\nmake b", "--paths", "*.{js,py}"),
        *("--tag", "style", "--subject", "Style", "--source", "The guide", "--slug", "no-var"),
        *(
            "--anchor",
            "fee.py#fee",
            "--env",
            "lock.txt",
            "--file-hash",
            "fee.py",
            "--commit",
            "HEAD",
        ),
        *("--link", f"depends_on:{basis}", "--stale-after", "2099-01-01"),
        kind="decision",
    )
    repo.write("fee.py", CODE.format(50))
    new = operator("replace", old, "Do not use var")
    assert body(repo, new["id"]) == body(repo, old) | {"title": "Do not use var"}
    assert new["links"] == [{"rel": "depends_on", "target": basis}]
    assert (new["authority"], new["supersedes"]) == ("directive", [old])
    assert "drifted" in new["flags"], "fixing a word accepts no change to the code"

    edits = ("--forbid", "let ", "--subject", "", "--drop", "tags", "--drop", "links", "--restamp")
    last = operator("replace", "decision.no-var", *edits)
    assert (last["forbid"], last["check"]) == ("let ", "make a\nmake b")
    assert (last["subject"], last["tags"], last["links"], last["flags"]) == (None, [], [], [])


def test_dropping_one_link_keeps_another_to_the_same_record(repo):
    basis = repo.note("Browsers are recent")
    old = repo.note("Use let", "--link", f"depends_on:{basis}", "--link", f"related_to:{basis}")
    new = repo("replace", old, "--drop", f"links:related_to:{basis[:12]}")
    assert new["links"] == [{"rel": "depends_on", "target": basis}]


def test_the_standing_and_the_answer_are_carried(repo):
    operator = repo.operator
    for kind, act, expected in (
        ("decision", ("status", "rejected", "--reason", "Slow"), ("rejected", "Slow", None)),
        ("decision", ("status", "unsettled"), ("unsettled", None, None)),
        ("risk", ("status", "current"), ("current", None, None)),
        ("open-question", ("answer", "Five"), ("current", None, "Five")),
    ):
        old = repo.note(f"A {kind} to {act[1]}", "--why", "So", kind=kind)
        operator(act[0], old, *act[1:])
        new = repo("replace", old, f"The {kind} to {act[1]}")
        assert (new["standing"], new["reason"], new["answer"]) == expected
        assert operator("show", old)["superseded_by"] == [new["id"]]


def test_an_ingested_record_keeps_its_whole_passage(repo):
    text = " ".join(f"Step {n} of a release is checked by hand." for n in range(20))
    repo.write("GUIDE.md", f"# Releases\n\n{text}\n")
    repo.commit()
    repo("ingest", "GUIDE.md")
    [old] = repo("catalog")["records"]
    new = repo.operator("replace", old["id"], "How to release")
    assert text in new["passage"]
    assert body(repo, new["id"]) == body(repo, old["id"]) | {"title": "How to release"}
    assert (
        "`passage`"
        in repo.operator.refused("replace", new["id"], "--why", "x", status=2)["message"]
    )
    last = repo.operator("replace", new["id"], "--passage", "A robot releases.")
    assert (last["passage"], last["excerpt"]) == ("A robot releases.", "A robot releases.")
    repo("ingest", "GUIDE.md")
    assert repo.titles("--standing", "live") == ["How to release"]


def test_a_corrected_proposal_still_supersedes_what_it_was_to(repo):
    old = repo.note("Use npm", "--directive", kind="constraint")
    repo.operator("ratify", old)
    typo = repo.note("Use pnmp", "--directive", "--supersedes", old, kind="constraint")
    again = repo("replace", typo, "Use pnpn")
    assert (again["authority"], again["would_supersede"]) == ("pending", [old])
    repo.operator("replace", again["id"], "Use pnpm")
    assert repo.titles("--standing", "live") == ["Use pnpm"]


def test_a_gone_anchor_is_dropped_only_when_asked_and_that_is_said(repo):
    repo.write("fee.py", CODE.format(100))
    old = repo.note("The fee is 1%", "--anchor", "fee.py#fee", kind="fact")
    (repo.path / "fee.py").unlink()
    assert repo("replace", old, "It is 1%", "--dry-run")["effects"][0]["cautions"] == []
    done = repo.run("replace", old, "It is 1%", "--restamp")
    assert "It drops the anchor at fee.py" in done.stdout and "whose code is gone" in done.stdout
    assert repo("show", "assumption.it-is-1")["anchors"] == []


def test_bad_edits_are_refused_and_nothing_is_filed(repo):
    old = repo.note("Use CAS", "--why", "Locks deadlock", kind="decision")
    other = repo.note("Use a queue", "--why", "Locks deadlock", kind="decision")
    files = repo.ledger()
    for arguments, status, why in (
        (("Use a queue",), 1, f"the same as {other[:12]}"),
        ((), 2, "Nothing was edited"),
        (("Use CAS",), 2, "Nothing was edited"),
        (("",), 1, "title is empty"),
        (("--why", ""), 1, "says why"),
        (("--forbid", "lock"), 1, "Only a directive"),
        (("--drop", "tag"), 2, "Did you mean 'tags'"),
        (("--passage", "x"), 2, "was not ingested"),
        (("--section", "Nope=x"), 1, "not a section"),
    ):
        assert why in repo.refused("replace", old, *arguments, status=status)["message"], arguments
    assert repo.ledger() == files
