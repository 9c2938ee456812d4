"""What every act shares: a dry run, effects that are true, and refusal if its state moved on."""


def rule(place, title, *arguments):
    return place.note(title, "--directive", *arguments, kind="constraint")


def binding(repo, title):
    """An agent's directive, so that agents may ask for its removal."""
    key = rule(repo, title)
    repo.operator("ratify", key)
    return key


def said(result):
    return {effect["title"]: effect["changes"] for effect in result["effects"]}


def test_a_dry_run_writes_nothing_and_says_what_the_act_then_does(repo):
    operator = repo.operator
    old = binding(repo, "Use npm")
    resting = operator.note("CI caches npm", "--link", f"depends_on:{old}")
    operator.note("Builds take a minute", "--link", f"depends_on:{resting}")
    new = rule(repo, "Use pnpm", "--supersedes", old)
    flagged = ["is flagged basis-changed"]
    for arguments, expected in (
        (
            ("ratify", new),
            {
                "Use pnpm": ["is ratified", "binds project"],
                "Use npm": ['is superseded by "Use pnpm"', "stops binding project"],
                "CI caches npm": flagged,
                "Builds take a minute": flagged,
            },
        ),
        (
            ("retract", resting, "It never did"),
            {"CI caches npm": ["is retracted"], "Builds take a minute": ["is tainted"]},
        ),
        # It had already stopped binding.
        (("retract", old, "It was never agreed"), {"Use npm": ["is retracted"]}),
        (("retract", old, "It was", "--undo"), {"Use npm": ['is superseded by "Use pnpm"']}),
    ):
        files = repo.ledger()
        tried = operator(*arguments, "--dry-run")
        assert repo.ledger() == files
        assert said(tried).items() >= expected.items(), arguments
        done = operator(*arguments, "--seen", tried["state"])
        assert done["effects"] == tried["effects"]

    text = operator.run("supersede", old, new, "--undo", "--dry-run").stdout
    assert 'Its replacement, "Use pnpm", stays. Both then bind.' in text
    assert "Both then bind" in operator.run("supersede", old, new, "--undo").stdout


def test_an_act_is_refused_with_what_changed(repo):
    operator = repo.operator
    key = rule(repo, "Flags expire")
    seen = operator("show", key)["state"]
    operator.using(STRATA_USER="kim")("ratify", key)
    asked = repo("retire", key, "Flags are gone")
    assert asked["effects"][0]["waits"]
    assert said(asked)["Flags expire"] == [
        "goes on binding project",
        "is not retired until it reaches the default branch, or an operator ratifies it",
    ]
    error = operator.refused("ratify", key, "--seen", seen)
    assert error["code"] == "changed"
    assert (
        'Operator kim ratified it; then agent codex asked to retire it ("Flags are gone"). '
        "It was pending, and is now directive."
    ) in error["message"]
    assert operator("show", key)["standing"] == "current"
    assert (
        "not a record's state"
        in operator.refused("retire", key, "--seen", "x", status=2)["message"]
    )


def test_an_act_is_refused_if_it_would_reach_a_record_that_was_not_seen(repo):
    operator = repo.operator
    old = binding(repo, "Review every change")
    new = rule(repo, "Tabs are four wide")
    seen = operator("show", new)["state"]
    repo("supersede", old, new)
    error = operator.refused("ratify", new, "--seen", seen)
    assert 'It would also change "Review every change"' in error["message"]
    operator("ratify", new, "--seen", operator("show", new)["state"])
    assert operator("show", old)["standing"] == "superseded"


def test_of_two_removals_the_operator_chooses(repo):
    key = binding(repo, "No Friday releases")
    repo("retract", key, "It was never agreed")
    repo("retire", key)
    error = repo.operator.refused("ratify", key)
    assert "retired" in error["message"] and "retracted" in error["message"]
    assert repo.operator("ratify", key, "--removal", "retire")["standing"] == "retired"


def test_keeping_a_question_current_never_drops_an_answer(repo):
    operator = repo.operator
    rivals = operator.note("How many items?", kind="open-question")
    ended = operator.note("Which region?", kind="open-question")
    repo.commit()
    other = operator.clone("other")
    other("answer", rivals, "Fifty")
    other("retire", ended)
    operator("answer", rivals, "A hundred")
    operator("answer", ended, "Frankfurt")
    for file in other.ledger():
        operator.write(file.relative_to(other.path), file.read_bytes())
    error = operator.refused("status", rivals, "current")
    assert '"Fifty"' in error["message"] and '"A hundred"' in error["message"]
    assert "Settle that first" in operator.refused("replace", rivals, "How many?")["message"]
    kept = operator("status", ended, "current")
    assert (kept["standing"], kept["answer"], kept["flags"]) == ("current", "Frankfurt", [])
