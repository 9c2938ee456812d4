"""Whose a write is, when it has no session's id or the clone has no copy of it."""

import os

from support.briefs import section
from support.read_only import read_only
from support.server import serving
from support.tested_project import claude, codex


def test_sessions_under_a_read_only_git_are_this_clone_s_own(repo):
    with read_only(repo, repo.path / ".git") as confined:
        fact = claude(confined).note("The timeout is 30 s")
        reader = codex(confined)
        reader("brief", "--task", "timeout")
        reader.note("Retry after 31 s")
        found = confined("exposure", fact)
    assert [told["session"] for told in found["sessions"]] == ["codex-1"]
    assert found["unseen"] == []
    repo.commit()  # the reader is still known by its delivery
    assert all("codex-1" not in other["sessions"] for other in repo("exposure", fact)["unseen"])


def test_a_session_is_given_the_nameless_writes_of_its_harness_and_its_token(repo):
    fact = claude(repo).note("The timeout is 30 s")
    codex(repo, "token:one")("brief", "--task", "timeout")
    ours = [codex(repo, name).note(name) for name in ("token:one", "token:mcp-1", "token", "mcp-2")]
    for other in (codex(repo, "token:two"), codex(repo, "else:mcp-3"), claude(repo, "mcp-4")):
        other.note(f"By {other.env['STRATA_AGENT_SESSION_ID']}")
    (told,) = repo("exposure", fact)["sessions"]
    assert [record["id"] for record in told["filed"]] == ours


def test_exposure_names_who_was_told_and_what_they_filed_afterwards(repo):
    author, reader = claude(repo), codex(repo.worktree("retry"))
    fact = author.note("The timeout is 30 s", "--source", "wiki", kind="fact")
    reader.note("Before")
    brief = reader("brief", "--task", "tune the timeout")
    after = reader.note("Retry after 31 s", "--link", f"depends_on:{fact}")
    codex(repo, "searcher")("search", "timeout")
    codex(repo, "bystander")("brief", "--task", "paint the logo")
    assert author("retract", fact, "It is 60 s")["readers"] == ["codex-1", "searcher"]
    found = repo.operator("exposure", fact)
    first, second = found["sessions"]
    assert (first["session"], first["branch"], second["session"]) == (
        "codex-1",
        "retry",
        "searcher",
    )
    assert [record["id"] for record in first["filed"]] == found["tainted"] == [after]
    assert ([given["id"] for given in first["deliveries"]], found["unseen"]) == (
        [brief["delivery"]],
        [],
    )
    assert "It is 60 s" in section(reader("brief"), "Corrections")
    assert [s["corrected"] for s in repo.operator("exposure", fact)["sessions"]] == [True, False]
    assert len(repo("exposure", "session:codex-1")["sessions"][0]["deliveries"]) == 2
    assert "Retry after 31 s" in repo.run("exposure", fact).stdout


def test_exposure_says_which_clones_it_cannot_see(repo):
    fact = claude(repo).note("The timeout is 30 s")
    repo.commit()
    other = codex(repo.clone("other"), "far").using(STRATA_USER="far@example.com")
    other("brief")
    other.note("Retry after 31 s")
    other.commit()
    repo.git("pull", other.path, "main")
    found = repo("exposure", fact)
    assert found["sessions"] == []
    assert found["unseen"] == [
        {"user": "far@example.com", "branches": ["main"], "sessions": ["far"]}
    ]


def test_a_server_notices_each_change_to_the_deliveries_that_it_has_read(repo):
    fact = claude(repo).note("The timeout is 30 s")
    codex(repo)("brief", "--task", "timeout")
    [folder] = (repo.path / ".git/strata/deliveries").iterdir()
    with serving(repo) as server:
        operator = server.client("ops", "--operator")

        def told():
            return [len(each["deliveries"]) for each in operator("exposure", id=fact)["sessions"]]

        os.utime(folder, (1, 1))
        assert told() == told() == [1]
        codex(repo)("brief", "--task", "timeout")
        os.utime(folder, (2, 2))
        assert told() == [2]
        next(folder.iterdir()).unlink()
        assert told() == [1]
