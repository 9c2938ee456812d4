"""What orders the records of `search` and `brief`, beside their words and meaning."""

import pytest


def briefed(repo, task, titles):
    text = repo.run("brief", "--task", task).stdout
    return sorted(titles, key=text.index)


@pytest.mark.parametrize("is_source", [True, False])
def test_a_match_gains_from_a_linked_match_and_not_from_any_link(repo, is_source):
    linked, lone = "Refunds wait for Oslo", "Refunds wait for Lima"
    first, second = linked, "Refunds over the limit need two approvals from finance staff"
    if is_source:
        first, second = second, first
    repo.note(second, "--link", f"related_to:{repo.note(first)}")
    repo.note(lone, "--link", f"related_to:{repo.note('Backups run at night')}")

    hits = repo.hits("refunds")
    assert hits[0] == linked and len(hits) == 3
    assert briefed(repo, "refunds", [lone, linked]) == [linked, lone]


def test_a_record_about_a_file_that_the_query_names_comes_first(repo):
    titles = ["Retry twice", "Retry thrice"]
    # The paths have the same words.
    for title, file in zip(titles, ("api/web.py", "web/api.py"), strict=True):
        repo.write(file, "LIMIT = 1\n")
        repo.note(title, "--anchor", file)

    assert repo.hits("retry in ./api/web.py.") == titles
    assert repo.hits("retry in api.py and web") == titles[::-1]
    assert briefed(repo, "retry in api/web.py", titles) == titles


def test_worth_orders_equal_matches_and_lifts_no_poor_one(repo):
    rule, note = "Invoices round upwards", "Invoices round downwards"
    poor = "Every new office keeps its paper invoices in the cellar for ten years"
    repo.note(rule, kind="constraint")
    repo.note(note)
    repo.note(poor, kind="constraint")

    assert repo.hits("invoices round") == [rule, note, poor]
    assert briefed(repo, "invoices round", [note, rule]) == [rule, note]


def test_a_short_page_is_the_start_of_a_long_one(repo):
    """Only the hits that could reach the page have their footing looked up."""
    repo.write("cache.py", "SIZE = 1\n")
    repo.load(
        {
            "kind": ("note", "risk", "constraint")[n % 3],
            "title": f"Cache {n}" + " entry" * (n // 4),
            "anchors": ["cache.py"] if n % 5 == 0 else [],
        }
        for n in range(70)
    )
    hits = repo("search", "cache", "-n", "70")["hits"]
    scores = [hit["score"] for hit in hits]
    assert scores == sorted(scores, reverse=True) and scores[0] == 1 and len(scores) == 70
    for limit in (1, 7):
        assert repo("search", "cache", "-n", str(limit))["hits"] == hits[:limit]
