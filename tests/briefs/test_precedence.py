"""Reference edges, precedence, and what follows when a directive or the fleet changes."""

import json
import subprocess

import pytest
from support.forged_events import agent, forge
from support.mcp_client import call, text
from support.places import STRATA
from support.publications import FLEET


@pytest.fixture
def fleet(repo):
    """`ads` refers to `web`, which refers to `api`."""
    repo.write(".strata/fleet.yaml", FLEET)
    repo.commit()
    return [repo.agent(scope) for scope in ("company", "api", "web", "ads")]


def test_context_from_below_is_ratified_into_a_directive_that_cites_it(fleet):
    company, api, web, _ = fleet
    notes = [
        team.note(f"Retries hurt {n}", "--scope", "company") for n, team in enumerate((api, web))
    ]
    assert "--as" in company.refused("ratify", notes[0])["message"]
    ratify = ("ratify", notes[0], "--cite", notes[1], "--as", "Cap retries at five")
    assert api.refused(*ratify)["code"] == "not_permitted"
    rule = company(*ratify)
    assert (rule["authority"], rule["scope"]) == ("directive", "company")
    assert sorted(link["target"] for link in rule["links"]) == sorted(notes)
    api("retract", notes[0], "It was the network")
    assert web("show", rule["id"])["trust"] == "tainted"


def test_the_broader_directive_wins_on_a_shared_subject(fleet):
    company, api, web, _ = fleet
    child = api.note("Retry ten times", "--directive", "--subject", "Retries")
    api.note("Log in JSON", "--directive", "--subject", "logs")
    web.note("Never retry", "--directive", "--subject", "retries")
    parent = company.note("Retry at most five times", "--directive", "--subject", "retries")
    (marked,) = (line for line in api("brief")["text"].splitlines() if "where they differ" in line)
    assert marked.startswith(f"- [{child[:12]}]")
    assert f"the broader {parent[:12]} wins" in marked
    company("retire", parent)
    assert "where they differ" not in api("brief")["text"]


@pytest.mark.parametrize("change", ["retire", "supersede"])
def test_records_below_that_lean_on_a_changed_directive_are_flagged(fleet, change):
    company, api, *_ = fleet
    upward = api.note("Constrained", "--scope", "company")
    about = ("--directive", "--subject", "retries")
    rule = company.note("Retry five times", *about, "--link", f"constrains:{upward}")
    resting = api.note("Rests on it", "--link", f"depends_on:{rule}")
    api.note("Rests on that", "--link", f"depends_on:{resting}")
    api.note("Satisfies it", "--link", f"satisfies:{rule}")
    api.note("Tightens it", *about)
    api.note("Unrelated", "--link", f"related_to:{rule}")
    if change == "retire":
        company("retire", rule)
    else:
        company.note("Retry twice", *about, "--supersedes", rule)
    api.note("Filed since", "--subject", "retries")
    flagged = sorted(r["title"] for r in api("catalog")["records"] if "basis-changed" in r["flags"])
    assert flagged == ["Constrained", "Rests on it", "Rests on that", "Satisfies it", "Tightens it"]


def test_a_running_server_reloads_the_fleet_and_keeps_the_last_good_one(fleet):
    _, api, web, _ = fleet
    api("publish", api.note("Orders are paged"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([STRATA, "mcp"], cwd=web.path, env=web.env, text=True, **pipes) as server:

        def catalog():
            print(json.dumps(call("catalog")), file=server.stdin, flush=True)
            return text(json.loads(server.stdout.readline()))

        assert "Orders are paged" in catalog()
        web.write(".strata/fleet.yaml", "scopes: [")
        assert all(part in catalog() for part in ("Orders are paged", "last good", "fleet.yaml"))
        web.write(".strata/fleet.yaml", FLEET.replace("from: web, to: api", "from: ads, to: api"))
        assert catalog() == "No records."
    web.write(".strata/fleet.yaml", "scopes: [")
    assert "fleet.yaml" in web.refused("catalog")["message"]


def test_check_says_what_a_change_publishes(fleet):
    _, api, _, _ = fleet
    first, second = api.note("First"), api.note("Second")
    api("publish", first)
    api.commit()
    api("withdraw", first)
    api("publish", second)
    forge(api, "publish", by=agent("web"), scope="api", target=first)
    assert [(act["action"], act["caveat"]) for act in api("check")["acts"]] == [
        ("publishes", "not in effect"),
        ("withdraws", None),
        ("publishes", None),
    ]


def test_a_proposal_shows_the_rules_that_ratifying_it_would_end(repo):
    rule = repo.note("All changes are reviewed", "--directive")
    repo.operator("ratify", rule)
    harmless = repo.note("Use tabs", "--directive")
    repo("supersede", rule, harmless)
    assert f"It then supersedes {rule[:12]}." in repo.operator.run("show", harmless).stdout
    told = repo.operator.run("ratify", harmless).stdout
    assert '"All changes are reviewed" is superseded by "Use tabs"' in told
    ratified = repo("show", harmless)
    assert (ratified["supersedes"], ratified["would_supersede"]) == ([rule], [])
