"""What is particular to a ledger in PostgreSQL. test_ledgers.py has what it shares with files."""

import json
import threading

import psycopg
import pytest
from postgres import PASSWORD, free_port, sql
from serving import eventually, following, serving, until
from world import TEAMS


@pytest.fixture
def base(repo, database_url):
    """`repo`, with commands that use a new base in a database."""
    repo("init", "--database-url", database_url)
    return repo.using(STRATA_DATABASE_URL=database_url)


def elsewhere(place, name):
    """Another machine: its own home, and no checkout."""
    home = place.path.parent / name
    home.mkdir()
    return place.using(HOME=str(home), STRATA_HOME=str(home / "strata")).at(home)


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
    base.operator("ratify", rule["id"])
    assert base("show", rule["id"])["authority"] == "directive"
    base("retire", rule["id"], "Not needed")
    assert base("show", rule["id"])["standing"] == "current"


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
    assert (
        base.operator("catalog", "--as-of", "2999-01-01")["records"]
        == base.operator("catalog")["records"]
    )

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


def test_configure_gives_every_server_the_fleet(base):
    with serving(elsewhere(base, "server")) as server:
        lead = server.client("lead", "--operator")
        base.write(".strata/fleet.yaml", "scopes: [")
        assert base.operator.refused("configure")["code"] == "bad_fleet"
        base.write(".strata/fleet.yaml", TEAMS)
        assert base.refused("configure")["code"] == "operators_only"
        assert lead.refused("claim", 422, kind="note", title="Early", scope="web")
        assert base.operator("configure")["changed"] == ["fleet.yaml"]
        assert lead("claim", kind="note", title="Late", scope="web")["scope"] == "web"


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
    with serving(elsewhere(base, "server")) as server, psycopg.connect(database_url) as gate:
        agent = server.client("cloud")
        gate.execute("SELECT pg_advisory_xact_lock(1)")
        writers = [threading.Thread(target=agent.note, args=(t,)) for t in ("Slow", "Quick")]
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
        (f"mysql://a:{PASSWORD}@127.0.0.1/b", "usage", "postgresql://"),
    ):
        done = repo.using(STRATA_DATABASE_URL=url).run("catalog", "--json")
        error = json.loads(done.stdout)["error"]
        assert (error["code"], cause in error["message"]) == (code, True), error
        assert PASSWORD not in done.stdout + done.stderr


def test_newer_tables_are_refused(base, database_url):
    sql(database_url, "UPDATE strata_base SET version = 2")
    assert "Upgrade Strata" in base.refused("claim", "note", "Anything")["message"]
