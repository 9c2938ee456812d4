"""Commit messages, and parts of them, that tell a reader nothing."""

from support.histories import commit


def test_a_version_alone_is_dropped_however_it_is_spelt(repo):
    for subject in ("Bumped v2.0.0-alpha.1", "walrus-2.0.1", "walrus@2.0.2", "Feed walrus-2.0"):
        commit(repo, subject, {"walrus": subject})
    assert [excerpt["title"] for excerpt in repo("why", "walrus")["excerpts"]] == [
        "Feed walrus-2.0"
    ]


def test_a_body_that_only_repeats_its_subject_is_no_reason(repo):
    commit(repo, "Feed the walrus (#12)\n\nfeed the walrus", {"b": "1"})
    assert [excerpt["text"] for excerpt in repo("search", "walrus")["excerpts"]] == [""]
