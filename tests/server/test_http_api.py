"""The HTTP API, through a real `strata serve`."""

import hashlib
import json
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.places import TEAMS, unavailable
from support.server import csrf_of, serving, shared_repo

from strata.server import listening

pytestmark = pytest.mark.xdist_group("server")  # one worker, so one server

SECRET = "DB_PASS=swordfish\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    files = {".gitignore": ".env\n", ".env": SECRET, "app.py": "def main():\n    return 1\n"}
    place = shared_repo(tmp_path_factory, files | {".strata/fleet.yaml": TEAMS})
    # None of this may reach a caller's identity.
    with serving(place.using(STRATA_MODEL="gemini-3", STRATA_AGENT_ROLE="researcher")) as running:
        running.place = place
        yield running


@pytest.fixture(scope="module")
def api(server):
    return server.client("cloud-api", "--scope", "api", "--harness", "codex")


@pytest.fixture(scope="module")
def peer(server):
    return server.client("cloud-peer", "--scope", "api", "--model", "claude-opus-5")


@pytest.fixture(scope="module")
def operator(server):
    return server.client("lead", "--operator")


def test_a_token_fixes_the_author_and_its_writes_are_in_the_ledger(server, api):
    response = api.post(
        "/api/v1/claim",
        json={"kind": "note", "title": "Filed from afar"},
        headers={"Strata-Session": "run-7"},
    )
    assert response.status_code == 201
    assert api.get(response.headers["Location"]).json()["title"] == "Filed from afar"
    author = server.place.operator("show", response.json()["id"])["author"]
    token = api("whoami")["session"]
    assert author == {
        "type": "agent",
        "user": "cloud-api",
        "harness": "codex",
        "model": None,
        "lineage": "openai",
        "skill": None,
        "session": f"{token}:run-7",
        "scope": "api",
    }
    assert api.refused("claim", 400, kind="note", title="x", author={"type": "human"})


def test_a_role_holds_whatever_a_request_asks_for(server, api):
    hidden = api.note("The submitter's own thinking")
    verifier = server.client("checker", "--scope", "api", "--role", "verifier")
    assert verifier.refused("show", 404, id=hidden)
    assert verifier.refused("catalog", 403, role="worker")


def test_a_session_cannot_pass_for_another_holders(server, api, peer):
    api("journal", text="Mine alone")
    server.place.agent("api", session="local")("journal", "Kept in the clone")
    theirs = api("whoami")["session"]
    for name in (theirs, "local"):
        assert peer("journal", session=name)["notes"] == []
        read = peer.post("/api/v1/journal", headers={"Strata-Session": name})
        assert read.json()["notes"] == []
    assert [note["text"] for note in api("journal")["notes"]] == ["Mine alone"]
    assert api.get("/api/v1/whoami", headers={"Strata-Session": "a b"}).status_code == 400


def test_a_delivery_is_its_readers_and_the_operators(api, peer, operator):
    api.note("Delivered to one reader")
    delivery = api("brief", task="one reader")["delivery"]
    assert api("show", id=delivery)["text"] == operator("show", id=delivery)["text"]
    assert peer.refused("show", 403, id=delivery)


def test_a_command_line_write_is_there_at_the_next_request(server, api):
    filed = server.place.agent("api").note("Written beside the server")
    assert api("show", id=filed)["title"] == "Written beside the server"


@pytest.mark.parametrize(
    ("name", "arguments", "status", "code"),
    [
        ("show", {}, 400, "usage"),
        ("show", {"id": "note.none"}, 404, "not_found"),
        ("serch", {}, 404, "not_found"),
        ("claim", {"kind": "decision", "title": "No reason given"}, 422, "filing_rule"),
        ("claim", {"kind": "note", "title": "Sideways", "scope": "web"}, 403, "not_permitted"),
        ("claim", {"kind": "note", "title": "Mine", "private": True}, 403, "nowhere_private"),
        ("claim", {"kind": "note", "title": "All", "scope": "global"}, 403, "nowhere_private"),
        ("claim", {"kind": "note", "title": "x" * 20_000}, 413, "too_large"),
        ("catalog", {"limit": 1001}, 400, "usage"),
        ("catalog", {"after": "page 2"}, 400, "usage"),
        ("load", {"all": True}, 400, "usage"),
        ("run", {"command": ["true"], "junit": ["../r.xml"]}, 403, "not_permitted"),
    ],
)
def test_a_refusal_has_its_status(api, name, arguments, status, code):
    assert api.refused(name, status, **arguments)["code"] == code


def test_other_statuses(api):
    filed = api.note("Retired twice")
    assert api("claim", 200, kind="note", title="Retired twice")["ok"] is False
    api("retire", id=filed)
    assert api.refused("retire", 409, id=filed)["code"] == "ended"
    wrong = api.get("/api/v1/claim")
    assert (wrong.status_code, wrong.headers["Allow"]) == (405, "POST")
    for body in (b"{", b"[]", b"\xff"):
        assert api.post("/api/v1/claim", content=body).status_code == 400


@pytest.mark.parametrize(("name", "items"), [("catalog", "records"), ("log", "events")])
def test_pages_hold_everything_once_while_more_is_filed(server, api, name, items):
    server.place.agent("api").load({"kind": "note", "title": f"{name} {n}"} for n in range(12))
    whole = [item["id"] for item in api(name, limit=1000)[items]]
    paged, url = [], f"/api/v1/{name}?limit=5"
    while url:
        response = api.get(url)
        paged += [item["id"] for item in response.json()[items]]
        url = response.links.get("next", {}).get("url")
        api.note(f"Filed after {len(paged)} of {name}")
    assert paged == whole


def test_nothing_private_is_served_even_to_an_operator(server, operator):
    local = server.place.operator
    ids = [
        local.note("Zanzibar is private", "--private", "--scope", "api"),
        local.note("Zanzibar is my own", "--scope", "global"),
    ]
    delivery = server.place.agent("api")("brief", "--task", "zanzibar")["delivery"]
    for key in ids:
        assert operator.refused("show", 404, id=key)
    assert operator.refused("show", 403, id=delivery)
    answers = [
        operator("search", query="zanzibar", standing="all"),
        operator("load", private=True),
        operator.get("/api/v1/canvas").json(),
        *map(operator, ("catalog", "log", "brief", "summary", "report", "doctor", "audit")),
        *map(operator, ("context", "reassess", "reliability", "scopes")),
    ]
    assert "Zanzibar" not in json.dumps(answers)


@pytest.mark.parametrize("field", ["anchors", "env", "file_hashes"])
def test_a_file_that_git_ignores_is_out_of_reach(server, api, field):
    draft = {"kind": "note", "title": f"By {field}"}
    names = [".env", "./app.py/../.env", ".git/config", ".strata/cache/.gitignore"]
    if sys.platform != "win32":
        (server.place.path / f"{field}.txt").symlink_to(".env")
        names.append(f"{field}.txt")
    for name in names:
        assert api.refused("claim", 403, **draft, **{field: name})["code"] == "not_served"
    assert api.refused("write", 403, kind="note", record={"title": "x", field: ".env"})
    assert api.refused("claim", 403, **draft, **{field: "../home"})["code"] == "outside_project"
    server.place.write(f"new-{field}.py", "x = 1\n")
    api("claim", 201, **draft, **{field: ["app.py", f"new-{field}.py"]})


def test_a_local_anchor_in_an_ignored_file_shows_none_of_it(server, operator):
    filed = server.place.agent("api").note("The settings", "--anchor", ".env")
    server.place.write(".env", f"{SECRET}OTHER=1\n")
    assert operator("show", id=filed)["anchors"][0]["state"] == "unchecked"
    assert "swordfish" not in json.dumps(operator("reassess", ids=filed))


def test_a_contract_does_not_give_an_ignored_files_hash(server, api, operator):
    digest = hashlib.sha256((server.place.path / ".env").read_bytes()).hexdigest()
    made = server.place.agent("api")("contract-create", "Keep it", "--file", f".env={'0' * 64}")
    api.note("It is kept", "outcome", commits="HEAD", contract=made["id"])
    api("contract-submit", id=made["id"])
    answer = operator.post("/api/v1/contract-accept", json={"id": made["id"]})
    assert digest not in answer.text
    assert answer.status_code == 403


def test_a_rebaseline_does_not_give_an_ignored_files_hash(server, api):
    filed = server.place.agent("api").note("It follows the settings", "--env", ".env")
    digest = hashlib.sha256(server.place.write(".env", "PIN=1234\n").read_bytes()).hexdigest()
    answer = api.post("/api/v1/anchor-resolve", json={"ids": [filed], "rebaseline": True})
    assert "files that git shares" in answer.text
    assert digest not in answer.text + json.dumps([api("show", id=filed), api("log", id=filed)])


def test_no_other_repository_is_read_and_no_place_is_named(server, api):
    other = {"kind": "note", "title": "There", "anchors": "app.py", "repo": str(server.place.path)}
    assert "no other project" in api.refused("claim", 422, **other)["message"]
    said = [api("whoami"), api.refused("brief", 403, files="/elsewhere")]
    assert str(server.place.path) not in json.dumps(said)


def test_what_needs_the_callers_own_machine_is_not_offered(operator):
    for name in ("check", "ingest", "sign", "validate", "export", "allow", "pin", "token-create"):
        assert operator.refused(name, 404)


def test_commands_need_the_flag_and_then_allow(server, api):
    command, place = [sys.executable, "-c", "open('ran', 'w')"], server.place
    place.operator("allow", "--", *command)
    assert "--run-commands" in api.refused("run", 403, command=command)["message"]
    assert not (place.path / "ran").exists()
    with serving(place, "--run-commands") as willing:
        agent = willing.connect(api.token)
        assert agent.refused("run", 403, command=[*command, "more"])["code"] == "no_consent"
        assert agent("run", command=command)["exit"] == 0
    assert (place.path / "ran").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="It has no signal that asks a process to end.")
def test_a_request_that_outlasts_a_stopping_server_is_told_so(server, api):
    with socket.create_server(("127.0.0.1", 0)) as ours, ThreadPoolExecutor(1) as pool:
        ours.settimeout(60)
        script = f"import socket; socket.create_connection({ours.getsockname()}).recv(1)"
        command = [sys.executable, "-c", script]
        server.place.operator("allow", "--", *command)
        with serving(server.place, "--run-commands") as stopping:
            asked = pool.submit(stopping.connect(api.token).refused, "run", 503, command=command)
            with ours.accept()[0] as running:
                stopping.process.send_signal(signal.SIGINT)
                assert asked.result()["code"] == "stopped"
                running.settimeout(60)
                assert running.recv(1) == b""  # the command does not outlive the server
                assert stopping.process.wait(60) == 0


def test_the_server_users_key_signs_for_nobody_else(repo):
    repo.operator("keygen")
    config = repo.path / ".strata/config.toml"
    config.write_text(f"require_signed_operators = true\n{config.read_text()}")
    with serving(repo) as server:
        namesake = server.client("test@example.com", "--operator")
        assert namesake.refused("claim", 403, kind="note", title="Forged")["code"] == "no_key"
        browser = server.browser()
        browser.headers["X-CSRF-Token"] = csrf_of(browser)
        filed = browser.note("The owner's")
        assert browser("show", id=filed)["signed"]


def test_many_clients_at_once_lose_nothing(server, api, peer):
    def work(n):
        client = (api, peer)[n % 2]
        client("brief", task="parallel")
        return client.note(f"Parallel {n}", tags="parallel")

    with ThreadPoolExecutor(16) as pool:
        filed = set(pool.map(work, range(48)))
    assert {
        r["id"] for r in server.place.operator("catalog", "--tag", "parallel")["records"]
    } == filed


def test_a_killed_server_loses_nothing(repo):
    with serving(repo) as server:
        token, cookies = server.token("cloud"), server.browser().cookies
        filed = server.connect(token).note("Acknowledged")
        server.process.kill()
    shutil.rmtree(repo.path / ".strata/cache")
    with serving(repo) as again:
        assert again.connect(token)("show", id=filed)["title"] == "Acknowledged"
        browser = again.connect()
        browser.cookies = cookies
        assert browser.get("/api/v1/whoami").json()["type"] == "human"
        assert browser.get(server.link.replace(server.url, "")).status_code == 401


def test_strata_mems_example(server, api):
    body = {
        "scope_id": "api",
        "content": "all services use gRPC, not REST",
        "proposed_classification": "directive",
        "subject": "rpc-protocol",
        "supersedes": None,
        "contributor": {"scope_id": "company", "skill": "architect", "session_id": "sess_demo"},
    }
    answer = api.post("/contribute", json=body).json()
    assert answer["judgment"]["decision"] == "accept_as_directive"
    assert answer["judgment"]["summary_updated"] is True
    record = api("show", id=answer["contribution_id"])
    assert (record["subject"], record["author"]["scope"]) == ("rpc-protocol", "api")
    assert api.post("/contribute", json=body).json()["judgment"]["decision"] == "decline"
    upward = api.post("/contribute", json=body | {"scope_id": "company"}).json()
    assert upward["judgment"]["decision"] == "pending"


def test_the_go_stratas_routes(api):
    def found(namespace="vault"):
        asked = {"query": "quokka", "user_id": namespace}
        return api.post("/api/memory/search", json=asked).json()["results"]

    pointer = {"refs": [{"file": "notes/a.md", "lines": "42-49"}]}
    body = {"content": "The quokka cache is warm", "user_id": "vault", "metadata": pointer}
    first = api.post("/api/memory", json=body).json()["id"]
    assert api("show", id=first)["sources"] == ["notes/a.md:42-49"]
    assert found() == [{"id": first, "content": body["content"], "user_id": "vault"}]
    assert found("another") == []
    second = api.put("/api/memory", json={"id": first, "content": "The quokka cache is cold"})
    assert [hit["id"] for hit in found()] == [second.json()["id"]]
    assert api.delete("/api/memory", params={"id": second.json()["id"]}).status_code == 200
    assert found() == []


def test_a_memorys_metadata_is_kept(api):
    body = {"content": "The cache is warm", "metadata": {"team": "infra", "tries": [1, 2]}}
    key = api.post("/api/memory", json=body).json()["id"]
    assert api("show", id=key)["sections"] == {"Note": "team: infra\ntries: [1,2]"}


def test_a_journal_note_that_is_sent_again_is_added_once(server):
    api = server.client("retrying", "--scope", "api")  # with a journal of its own
    for key in ("one", "one", "two"):
        sent = api.post("/api/v1/journal", json={"text": "Seen"}, headers={"Idempotency-Key": key})
        assert sent.status_code == 200, sent.text
    assert [note["text"] for note in api("journal")["notes"]] == ["Seen", "Seen"]


def test_the_go_stratas_routes_take_a_clients_id_and_flatten_nothing(api):
    mine = {"id": "3f2b8c1e-1111-4222-8333-444455556666", "content": "It has an id already"}
    assert api.put("/api/memory", json=mine).status_code == 404
    assert api("show", id=api.post("/api/memory", json=mine).json()["id"])
    decision = api.note("Use queues", "decision", why="They absorb bursts")
    assert api.put("/api/memory", json={"id": decision, "content": "Do not"}).status_code == 409
    assert api("show", id=decision)["standing"] == "current"


def test_an_answers_body_does_not_wait_for_its_head_to_be_acknowledged():
    with (
        listening.bind("127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_the_canvas_is_a_value(api):
    filed = api.note("Drawn on the canvas")
    assert filed in [node["id"] for node in api.get("/api/v1/canvas?scope=api").json()["nodes"]]


def test_health_and_metrics(server, api):
    assert server.connect().get("/health").json() == {"status": "ok"}

    def samples():
        rows = (row.rpartition(" ") for row in api.get("/metrics").text.splitlines())
        return {name: float(value) for name, _, value in rows if name[0] != "#"}

    before = samples()
    api.note("Counted")
    api.get("/made-up/label")
    after, route = samples(), 'route="/api/v1/claim"'
    for name in (
        f'strata_requests_total{{{route},status="201"}}',
        f'strata_request_seconds_bucket{{{route},le="+Inf"}}',
        'strata_records{authority="context"}',
    ):
        assert after[name] == before.get(name, 0) + 1
    assert not any("made-up" in name for name in after)


def test_serve_says_what_is_wrong(server, folder):
    port = server.url.rpartition(":")[2]
    assert server.place.refused("serve", "--port", port)["code"] == "cannot_listen"
    assert folder.refused("serve")["code"] == "no_base"
    assert "git push -u" in server.place.refused("serve", "--sync", "1m")["message"]
    for words in (("--recheck", "soon"), ("--url", "memory"), ("--port", "70000")):
        assert server.place.refused("serve", *words, status=2)


def test_a_seeded_schemathesis_run_finds_no_500_and_no_undescribed_answer(teams, tmp_path):
    if not (program := shutil.which("schemathesis", path=Path(sys.executable).parent)):
        unavailable("schemathesis is not installed.")
    teams.agent("api").note("Something to find", "--slug", "found")
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    with serving(teams) as server:
        done = subprocess.run(
            [
                *(program, "run", f"{server.url}/api/v1/openapi.json", "--checks", checks),
                *("--header", f"Authorization: Bearer {server.token('fuzz', '--operator')}"),
                *("--seed", "7", "--max-examples", "3", "--phases", "fuzzing", "--mode", "all"),
                *("--exclude-path", "/api/v1/events", "--suppress-health-check", "all"),
            ],
            cwd=tmp_path,
            env=teams.env | {"PYTHONUTF8": "1"},
            capture_output=True,
            encoding="utf-8",
        )
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-2000:]
