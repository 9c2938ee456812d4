"""Claims that wait together are committed together, and each caller gets what it would alone."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest
from support.postgres import sql
from support.server import serving

from strata.system import files


@pytest.fixture(params=["files", "database"])
def server(request, teams):
    if request.param == "database":
        url = request.getfixturevalue("database_url")
        teams("init", "--database-url", url)
        teams = teams.using(STRATA_DATABASE_URL=url)
    with serving(teams) as started:
        yield started


@contextmanager
def ledger_held(server):
    if url := server.place.env.get("STRATA_DATABASE_URL"):
        with psycopg.connect(url) as db:
            db.execute("SELECT FROM strata_base FOR UPDATE")
            yield
    else:
        with files.locked(server.place.path / ".strata/cache/lock"):
            yield


def together(server, *claims):
    """The responses to claims, each a client and its arguments, sent while the ledger is held."""
    sent = threading.Semaphore(0)

    def trace(event, _):
        if event.endswith("send_request_body.complete"):
            sent.release()

    def send(client, arguments):
        body = {"kind": "note"} | arguments
        return client.post("/api/v1/claim", json=body, extensions={"trace": trace})

    probe = server.client("probe", "--operator")
    with ThreadPoolExecutor(len(claims) + 1) as threads:
        with ledger_held(server):
            responses = []
            # The first is a group of its own, behind which the others gather.
            for claim in ((probe, {"title": "Ahead"}), *claims):
                responses.append(threads.submit(send, *claim))
                assert sent.acquire(timeout=60)
                assert probe.get("/api/v1/openapi.json").status_code
            assert not responses[0].done()
        return [response.result() for response in responses[1:]]


def test_each_is_filed_as_its_own_caller_and_a_refusal_touches_no_other(server):
    api, web = server.client("ann", "--scope", "api"), server.client("bob", "--scope", "web")
    responses = together(
        server,
        (api, {"title": "Of the API"}),
        (api, {"title": "Out of its scope", "scope": "web"}),
        (web, {"title": "Cites nothing", "kind": "fact"}),
        (web, {"title": "Kept to myself", "private": True}),
        (web, {"title": "Links to nothing", "links": ["depends_on:abcdef"]}),
        (web, {"title": "Of the web"}),
    )
    assert [response.is_success for response in responses] == [1, 0, 1, 0, 0, 1]
    first, outside, fact, private, link, last = (response.json() for response in responses)
    codes = [refused["error"]["code"] for refused in (outside, private, link)]
    assert codes == ["not_permitted", "nowhere_private", "not_found"]
    assert [(r["author"]["user"], r["scope"]) for r in (first, last)] == [
        ("ann", "api"),
        ("bob", "web"),
    ]
    assert fact["notices"] and not first["notices"] and not last["notices"]
    assert "Of the API" not in responses[-1].text
    filed = {"Ahead", "Of the API", "Cites nothing", "Of the web"}
    assert set(server.place.operator.titles()) == filed
    if url := server.place.env.get("STRATA_DATABASE_URL"):
        assert sql(url, "SELECT count(DISTINCT xmin::text) FROM strata_events")[0][0] < len(filed)
    else:
        assert len(server.place.ledger()) == len(filed)

    server.place.operator("token-revoke", "bob")  # waiting requests' tokens are read together
    with ThreadPoolExecutor(8) as threads:
        asked = threads.map(lambda client: client.get("/api/v1/whoami"), [api, web] * 8)
        assert [response.status_code for response in asked] == [200, 401] * 8


def test_a_duplicate_a_retry_and_a_rival_replacement_are_each_noticed(server):
    api = server.client("ann", "--scope", "api")
    retrying = server.connect(server.token("lead", "--operator"), **{"Idempotency-Key": "1"})
    old = api.note("Old")
    responses = together(
        server,
        *[(api, {"title": "Said twice"})] * 2,
        *[(retrying, {"title": "Sent twice"})] * 2,
        *[(api, {"title": title, "supersedes": [old]}) for title in ("One way", "Another")],
    )
    answers = [response.json() for response in responses]
    assert sorted(answer["authority"] for answer in answers[:2]) == ["context", "declined"]
    assert answers[2]["id"] == answers[3]["id"]
    assert sorted(response.status_code for response in responses[2:4]) == [200, 201]
    assert sorted(response.is_success for response in responses[4:]) == [False, True]
    assert retrying("claim", kind="note", title="Sent twice")["replayed"]


def test_a_delivery_is_listed_by_one_record_of_its_session(server):
    api = server.client("ann", "--scope", "api")
    delivery = api("brief")["delivery"]
    together(server, (api, {"title": "One"}), (api, {"title": "Two"}))
    assert server.place.operator.run("export", "--format", "json").stdout.count(delivery) == 1


@pytest.mark.skipif(os.name == "nt", reason="It makes a symbolic link.")
def test_a_group_that_cannot_be_written_files_nothing_and_tells_each_caller(repo, tmp_path):
    with serving(repo) as server:
        agent = server.client("ann")
        agent.note("First")
        [day] = {path.parent for path in repo.ledger()}
        day.rename(tmp_path / "moved")
        day.symlink_to(tmp_path / "moved")
        agent("catalog")
        responses = together(server, (agent, {"title": "One"}), (agent, {"title": "Two"}))
        assert [response.json()["error"]["code"] for response in responses] == ["unwritable"] * 2
        assert len(list((repo.path / ".git/strata/ledger").glob("*/*"))) == 1
