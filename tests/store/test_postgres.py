"""What is particular to a ledger in PostgreSQL. test_ledger_contract.py has the rest."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psycopg
import pytest
from support.mcp_client import call, exchange, text
from support.places import TEAMS
from support.postgres import PASSWORD, free_port, sql
from support.postgres_base import elsewhere
from support.scripted_model import ScriptedModel
from support.server import eventually, following, serving, until


@pytest.fixture
def base(repo, database_url):
    """`repo`, with commands that use a new base in a database."""
    repo("init", "--database-url", database_url)
    return repo.using(STRATA_DATABASE_URL=database_url)


def state(place):
    kept = ("id", "name", "authority", "standing", "trust", "author")
    return [{key: r[key] for key in kept} for r in place.operator("catalog")["records"]]


def event_ids(place):
    return sorted(e["event"]["id"] for e in place.operator("export", "--format", "json")["events"])


def move(source, target):
    file = source.path.parent / "backup.json"
    file.write_text(source.operator.run("export", "--format", "json").stdout)
    return target.operator("import", file)


def test_it_leaves_the_checkout_alone(base, repo):
    key = base.note("In the database")
    assert key in base("brief", "--task", "the database")["included"]
    assert repo.git("status", "--porcelain") == ""
    assert repo.titles() == []
    assert base.refused("sync", status=2)["message"].startswith("`sync` is for a ledger in git")


def test_approval_by_merge_means_an_operator(base):
    rule = base("claim", "constraint", "No floats for money", "--directive")
    assert rule["authority"] == "pending"
    assert "merge" not in base.run("scopes").stdout
    base.operator("ratify", rule["id"])
    assert base("show", rule["id"])["authority"] == "directive"
    base("retire", rule["id"], "Not needed")
    assert base("show", rule["id"])["standing"] == "current"


def test_of_acts_that_saw_the_same_state_one_is_done(base):
    rule = base.note("No floats for money", "--directive", kind="constraint")
    tried = base.operator("ratify", rule, "--dry-run")
    assert base("show", rule)["authority"] == "pending"
    with serving(base) as server:
        operator = server.client("ops", "--operator")

        def send(act):
            return operator.post(f"/api/v1/{act}", json={"id": rule, "seen": tried["state"]})

        with ThreadPoolExecutor() as pool:
            answers = list(pool.map(send, ("ratify", "decline", "retire", "ratify")))
    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]
    assert [a.json()["error"]["code"] for a in answers if a.is_error] == ["changed"] * 3


def test_a_senior_agent_does_not_stand_in_for_the_merge(base):
    base.write(".strata/fleet.yaml", TEAMS.replace("Company, st", "Company, approval: merge, st"))
    base.operator("configure")
    proposed = base.agent("api").note("No doubles", "--directive", "--scope", "company")
    senior = base.agent("company", harness="claude-code")
    assert senior.refused("ratify", proposed)["code"] == "operators_only"


def test_a_judge_that_raises_a_record_does_not_approve_it(base):
    with ScriptedModel() as model:
        model.play({"reason": "It fits.", "decision": "directive", "conflicts": []})
        judged = base.using(**model.environment, STRATA_MANAGER_MODEL="qwen3:8b")
        raised = judged("claim", "note", "Always paginate")
    assert (raised["authority"], raised["awaiting"]) == ("pending", "operator")


def test_a_base_moves_from_git_and_back_with_the_same_ids(repo, database_url):
    repo.write(".strata/fleet.yaml", TEAMS.replace("API,", "API, approval: merge,"))
    agent = repo.agent("api")
    merged = agent.note("Merged rule", "--directive", kind="constraint")
    old = agent.note("Old word")
    agent.note("New word", "--supersedes", old)
    repo.operator("redact", agent.note("A name that must go"))
    repo.commit()
    waiting = agent.note("Unmerged rule", "--directive", kind="constraint")
    before = state(repo)

    base = elsewhere(repo, "server").using(STRATA_DATABASE_URL=database_url)
    base("init")
    move(repo, base)
    assert state(base) == before
    assert event_ids(base) == event_ids(repo)
    authorities = [base.agent("api")("show", key)["authority"] for key in (merged, waiting)]
    assert authorities == ["directive", "pending"]
    assert move(repo, base)["filed"] == 0
    later = base.operator("catalog", "--as-of", "2999-01-01")["records"]
    today = base.operator("catalog")["records"]
    ageless = {"unchecked_days": None}
    assert [record | ageless for record in later] == [record | ageless for record in today]

    repo.commit()
    move(repo, base)
    assert base.agent("api")("show", waiting)["authority"] == "directive"

    base.agent("web").note("Filed in the database")
    back = elsewhere(repo, "back").using(STRATA_DATABASE_URL=None)
    back.git("init")
    move(base, back)
    assert state(back) == state(base)
    assert set(event_ids(back)) >= set(event_ids(base))
    assert "approval: merge" in (back.path / ".strata/fleet.yaml").read_text()


def test_private_records_are_not_moved(base, repo):
    repo.note("Mine alone", "--private")
    file = repo.path.parent / "all.json"
    file.write_text(repo.operator.run("export", "--format", "json", "--private").stdout)
    assert "private base" in base.operator("import", file)["left_out"][0]
    assert base.operator.titles() == []


def test_anchors_are_unchecked_unless_the_server_has_a_checkout(base):
    base.write("cart.py", "def total():\n    return 1\n")
    base.commit()
    stamped = base.note("Totals are whole", "--anchor", "cart.py#total")
    bare = elsewhere(base, "server")
    bare.write("cart.py", "def total():\n    return 'not the project'\n")
    with serving(bare) as server:
        agent = server.client("cloud")
        assert agent("show", id=stamped)["anchors"][0]["state"] == "unchecked"
        given = agent.note("Totals include tax", anchors=["cart.py#total"])
        assert set(agent("brief", files=["cart.py"])["included"]) == {stamped, given}
        hashed = {"kind": "note", "title": "Hashed", "env": ["cart.py"]}
        assert agent.post("/api/v1/claim", json=hashed).is_client_error
    assert base("show", stamped)["anchors"][0]["state"] == "match"
    base.operator("anchor-resolve", given, "--rebaseline")
    assert base("show", given)["anchors"][0]["state"] == "match"


def test_a_transaction_that_commits_late_is_not_skipped(base, database_url):
    """The first writer is held between its insert and its commit, while a second one writes."""
    sql(
        database_url,
        "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
        " IF position('Slow' IN encode(NEW.line, 'escape')) > 0 THEN"
        " PERFORM pg_advisory_xact_lock(1); END IF; RETURN NULL; END $$;"
        "CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON strata_events INITIALLY DEFERRED"
        " FOR EACH ROW EXECUTE FUNCTION hold()",
    )
    waiters = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with (
        serving(elsewhere(base, "server")) as server,
        serving(elsewhere(base, "other")) as other,
        psycopg.connect(database_url) as gate,
    ):
        agent = server.client("cloud")
        gate.execute("SELECT pg_advisory_xact_lock(1)")
        writers = [
            threading.Thread(target=agent.note, args=("Slow",)),
            threading.Thread(target=other.connect(agent.token).note, args=("Quick",)),
        ]
        with following(agent) as stream:
            next(stream)
            for count, writer in enumerate(writers, 1):
                writer.start()
                eventually(lambda count=count: sql(database_url, waiters) == [(count,)])
            assert agent("catalog")["records"] == []
            gate.commit()
            assert until(stream, "Quick")[0] == ["Slow", "Quick"]
        for writer in writers:
            writer.join()
    assert base.titles() == ["Quick", "Slow"]


def test_an_index_follows_a_database_that_was_restored(base, postgres, database_url, tmp_path):
    base.note("In the backup")
    postgres.tool("pg_dump", "-Fc", "-f", tmp_path / "dump", database_url)
    base.note("Lost with the disk")
    postgres.tool("pg_restore", "--clean", "-d", database_url, tmp_path / "dump")
    other = elsewhere(base, "other")
    other.note("After the restore")
    other.note("And one more")
    assert base.titles() == other.titles() == ["After the restore", "And one more", "In the backup"]


def test_a_damaged_row_is_skipped_and_named(base, database_url):
    base.note("Edited by hand")
    base.note("Sound")
    sql(
        database_url,
        "UPDATE strata_events SET line = overlay(line PLACING 'x' FROM 40) WHERE n = 1",
    )
    found = elsewhere(base, "other")("catalog")
    assert [record["title"] for record in found["records"]] == ["Sound"]
    assert found["notices"][0].startswith("Row 1 of strata_events is skipped")


def test_errors_name_the_cause_and_never_the_password(repo, database_url):
    for url, code, cause in (
        (database_url, "no_base", "strata init"),
        (database_url.replace(PASSWORD, f"{PASSWORD}x"), "unreachable", "password authentication"),
        (f"postgresql://a:{PASSWORD}@127.0.0.1:{free_port()}/b", "unreachable", "refused"),
        (f"postgresql://a:x@{PASSWORD}@127.0.0.1/b", "usage", "percent-encoded"),
        (f"postgresql://localhost:{PASSWORD}/b", "usage", "USER:PASSWORD@HOST"),
        (f"mysql://a:{PASSWORD}@127.0.0.1/b", "usage", "postgresql://"),
    ):
        done = repo.using(STRATA_DATABASE_URL=url).run("catalog", "--json")
        error = json.loads(done.stdout)["error"]
        assert (error["code"], cause in error["message"]) == (code, True), error
        assert PASSWORD not in done.stdout + done.stderr


def test_a_stream_is_reset_when_the_database_goes_back(base, postgres, database_url, tmp_path):
    with serving(elsewhere(base, "server")) as server:
        agent = server.client("cloud")
        agent.note("In the backup")
        postgres.tool("pg_dump", "-Fc", "-f", tmp_path / "dump", database_url)
        with following(agent) as stream:
            next(stream)
            agent.note("Lost with the disk")
            _, lost = until(stream, "Lost with the disk")
            postgres.tool("pg_restore", "-1", "--clean", "-d", database_url, tmp_path / "dump")
            next(message for message in stream if message.get("event") == "reset")
            agent.note("Under the same number")
            assert until(stream, "Under the same number")[0] == ["Under the same number"]
        with following(agent, lost) as stream:
            assert next(stream)["event"] == "reset"


def test_with_no_checkout_nothing_is_run_or_judged_by_files(base):
    base.write("cart.py", "def total():\n    return 1\n")
    base.operator("keygen")
    base.operator("configure")
    bound = ("--anchor", "cart.py#total", "--env", "cart.py", "--sign")
    key = base.operator.note("Totals are whole", *bound)
    check = f"{sys.executable} cart.py"
    contract = base.operator("contract-create", "Totals", "--check", check)["id"]
    bare = elsewhere(base, "server").operator
    shown = bare("show", key)
    assert shown["flags"] == ["unchecked"]
    assert shown["signed"] == base("show", key)["signed"]
    assert bare("brief", "--file", "cart.py")["notices"] == []
    for command in (
        ("anchor-resolve", key, "--rebaseline"),
        ("contract-accept", contract, "--allow", check),
        ("run", "--", "true"),
    ):
        assert bare.refused(*command)["code"] == "no_checkout"
    assert "need a checkout" in bare.refused("serve", "--run-commands", status=2)["message"]


@pytest.fixture
def commanding(base):
    """A server that runs `check.py`, with the password where the manual says to keep it."""
    url = base.env["STRATA_DATABASE_URL"].replace(f":{PASSWORD}", "")
    place = base.using(STRATA_DATABASE_URL=url, PGPASSWORD=PASSWORD)
    place.operator("allow", "--", sys.executable, "check.py")
    with serving(place, "--run-commands") as server:
        yield server


def test_a_command_gets_no_way_into_the_database(base, commanding):
    base.write("check.py", "import os; exit(any('DATABASE' in n or 'PG' in n for n in os.environ))")
    assert commanding.client("cloud")("run", command=[sys.executable, "check.py"])["exit"] == 0
    assert base("run", "--", sys.executable, "check.py")["exit"] == 0


def test_a_retry_finishes_an_acceptance_and_repeats_its_failure(base, database_url, commanding):
    base.write("check.py", "exit(1)")
    contract = base.operator("contract-create", "Totals", "--check", f"{sys.executable} check.py")
    lead = commanding.client("lead", "--operator")

    def send(operation, **body):
        return lead.post(f"/api/v1/{operation}", json=body, headers={"Idempotency-Key": "k"})

    no_steps = """CHECK (position('"type":"contract"' IN encode(line, 'escape')) = 0) NOT VALID"""
    sql(database_url, f"ALTER TABLE strata_events ADD CONSTRAINT broken {no_steps}")
    assert send("contract-accept", id=contract["id"]).status_code == 503  # after its receipt
    sql(database_url, "ALTER TABLE strata_events DROP CONSTRAINT broken")
    for operation, body in (
        ("contract-accept", {"id": contract["id"]}),
        ("run", {"command": [sys.executable, "check.py"]}),
    ):
        answers = [send(operation, **body).json() for _ in range(2)]
        assert [(a["ok"], "replayed" in a) for a in answers] == [(False, False), (False, True)]


def test_strata_mcp_tries_again_when_the_server_loses_its_database(base, database_url):
    sql(
        database_url,
        "CREATE SEQUENCE tries; CREATE FUNCTION cut() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
        " IF nextval('tries') = 1 THEN PERFORM pg_terminate_backend(pg_backend_pid()); END IF;"
        " RETURN NULL; END $$;"
        "CREATE TRIGGER cut AFTER INSERT ON strata_events EXECUTE FUNCTION cut()",
    )
    with serving(elsewhere(base, "server")) as server:
        cloud = elsewhere(base, "cloud").using(
            STRATA_DATABASE_URL=None, STRATA_URL=server.url, STRATA_TOKEN=server.token("cloud")
        )
        [reply] = exchange(cloud, call("claim", kind="note", title="Cut off"))
    assert text(reply).startswith("Filed")
    assert sql(database_url, "SELECT last_value FROM tries") == [(2,)]
    assert base.titles() == ["Cut off"]


def test_a_receipts_redaction_reaches_other_servers_deliveries(base):
    receipt = base("run", "--", sys.executable, "-c", "'quillfeather'")["id"]
    key = base.note("Invoices add up", "-e", receipt, kind="outcome")
    other = elsewhere(base, "other")
    assert "quillfeather" in other("brief", "--task", "invoices")["text"]
    base.operator("redact", receipt)
    other("show", key)
    kept = [path for path in other.path.rglob("*") if path.is_file()]
    assert not [path for path in kept if b"quillfeather" in path.read_bytes()]


def test_writers_that_wait_hold_up_no_reader(base, database_url):
    waiters = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with serving(elsewhere(base, "server")) as server, psycopg.connect(database_url) as importing:
        agent = server.client("cloud")
        olds = [agent.note(f"Old {n}") for n in range(12)]
        importing.execute("SELECT FROM strata_base FOR UPDATE")
        # Plain claims would wait as one group. Each of these takes a writer's thread.
        replacing = [
            partial(agent.note, f"Note {n}", supersedes=[old]) for n, old in enumerate(olds)
        ]
        writers = [threading.Thread(target=replace) for replace in replacing]
        for writer in writers:
            writer.start()
        eventually(lambda: sql(database_url, waiters) == [(8,)])
        assert {record["id"] for record in agent("catalog")["records"]} == set(olds)
        importing.commit()
        for writer in writers:
            writer.join()
        assert len(agent("catalog")["records"]) == 24


def test_a_plain_role_in_its_own_schema_of_a_latin_database(folder, postgres):
    admin = postgres.url("latin")
    sql(postgres.url("postgres"), "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    sql(admin, f"CREATE ROLE plain LOGIN PASSWORD '{PASSWORD}'")
    sql(admin, "ALTER ROLE plain SET default_transaction_isolation = 'serializable'")
    url = admin.replace("//strata:", "//plain:")
    assert "permission denied" in folder.refused("init", "--database-url", url)["message"]
    sql(admin, "CREATE SCHEMA memory AUTHORIZATION plain")
    place = folder.using(STRATA_DATABASE_URL=f"{url}?options=-csearch_path%3Dmemory").at("/")
    with serving(place) as server:
        agent = server.client("\u674e")
        assert agent("show", id=agent.note("\u8ba2\u5355"))["title"] == "\u8ba2\u5355"
        assert "a/b" in agent.refused("catalog", 422, scope="a/b")["message"]  # it started in /

        ending = (
            "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'plain'"
        )
        sql(admin, ending)
        assert agent("whoami")["root"] == "latin"

        sql(admin, "ALTER ROLE plain NOLOGIN")
        sql(admin, ending)
        assert "plain" not in server.connect("guess").refused("whoami", 503)["message"]
        eventually(lambda: "not permitted to log in" in server.log.read_text())


def test_newer_tables_are_refused(base, database_url):
    sql(database_url, "UPDATE strata_base SET version = 2")
    assert "Upgrade Strata" in base.refused("claim", "note", "Anything")["message"]
