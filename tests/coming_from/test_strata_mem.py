"""What strata-mem's users do, in its spellings, with the fleet of an observatory."""

import json
import os
import subprocess

import httpx2
import pytest
from support.places import STRATA
from support.scripted_model import ScriptedModel
from support.server import serving

FLEET = """\
strata:
  - {id: site, name: Site, ordinal: 0}
  - {id: crew, name: Crew, ordinal: 1}
scopes:
  - {id: g_site, name: Observatory, stratum_id: site, default_skill: planner,
     permitted_skills: [planner, reviewer]}
  - {id: g_dome, name: Dome, stratum_id: crew}
  - {id: g_data, name: Pipeline, stratum_id: crew}
edges:
  - {from: g_dome, to: g_site}
  - {from: g_data, to: g_site}
  - {from: g_data, to: g_dome, kind: reference}
"""


@pytest.fixture
def site(repo):
    repo.write(".strata/fleet.yaml", FLEET)
    repo.commit()
    return repo.agent("g_site")


def contribution(text):
    who = {
        "scope_id": "g_site",
        "skill": "planner",
        "session_id": "s",
        "ts": "2026-01-01T00:00:00Z",
    }
    return {
        "scope_id": "g_site",
        "content": text,
        "proposed_classification": "directive",
        "subject": "clocks",
        "supersedes": None,
        "contributor": who,
    }


def test_a_contribution_over_http_is_judged_and_shows_everywhere(site):
    with ScriptedModel() as model:
        model.play(
            {"decision": "directive", "reason": "It holds for all.", "conflicts": []},
            {"decision": "decline", "reason": "It is about lunch.", "conflicts": []},
        )
        judged = site.using(**model.environment, STRATA_MANAGER_MODEL="qwen3:8b")
        with serving(judged) as server:
            planner = server.client("planner", "--scope", "g_site")
            replies = [
                planner.post("/contribute", json=contribution(text)).json()
                for text in ("Exposures are timed in UTC", "Soup is served at noon")
            ]
            decisions = [reply["judgment"]["decision"] for reply in replies]
            assert decisions == ["accept_as_directive", "decline"]
            browser = server.browser()
            for page, shown in (
                ("/", "Pipeline"),
                ("/scopes/g_site", "timed in UTC"),
                ("/declined", "It is about lunch."),
                ("/log", "timed in UTC"),
                ("/view-as?scope=g_dome", "timed in UTC"),
                ("/freshness", "g_site"),
            ):
                assert shown in browser.get(page).text, page
    summary = site("summary", "g_site")["text"]
    assert "timed in UTC" in summary and "Soup" not in summary
    assert "Soup is served" in site.run("record", "g_site").stdout


def test_start_serves_the_console(site):
    command = [STRATA, "start", "--json", "--port", "0"]
    env = site.operator.env
    with subprocess.Popen(command, cwd=site.path, env=env, stdout=subprocess.PIPE) as server:
        try:
            link = json.loads(server.stdout.readline())["link"]
            with httpx2.Client(trust_env=False, follow_redirects=True, timeout=120) as browser:
                assert "Observatory" in browser.get(link).text
        finally:
            server.terminate()


def test_context_from_below_becomes_a_rule_and_a_reference_never_binds(site, tool):
    dome, data = site.agent("g_dome"), site.agent("g_data")
    seen = {"title": "Dew forms above 85% humidity", "slug": "dew", "scope": "g_site"}
    tool(dome, "claim", kind="note", **seen)
    tool(site, "ratify", id="note.dew", text="Close the dome above 80% humidity")
    own = {"title": "Flats are taken at dusk", "slug": "flats", "directive": True}
    tool(dome, "claim", kind="constraint", **own)
    assert "Flats" not in tool(data, "brief", task="when are flats taken")
    tool(dome, "publish", id="constraint.flats")
    brief = tool(data, "brief", task="when are flats taken")
    assert brief.index("Close the dome") < brief.index("## Context") < brief.index("Flats")
    assert data.refused("claim", "note", "Sideways", "--scope", "g_dome")["code"] == "not_permitted"
    published = data("show", "constraint.flats")["id"]
    assert {event["record"] for event in data("record", "g_dome")["events"]} == {published}
    assert "refers to g_dome" in tool(data, "scopes")
    assert "Use `brief`" in tool(data, "strata_read_perspective")

    tool(dome, "withdraw", id="constraint.flats")
    [rule] = site("catalog", "--authority", "directive", "--scope", "g_site")["records"]
    site.operator("retire", rule["id"], "The new dome is heated")
    assert "Close the dome" not in site("summary", "g_site")["text"]
    assert data.hits("flats") == []


def test_register_only_adds_and_unregister_keeps_what_was_edited(folder):
    folder.git("init")
    mine = folder.write(".claude/settings.json", '{"model": "opus"}\n')
    wired = ("--harness", "claude-code", "--harness", "codex")
    folder("register", "--diff", *wired)
    assert not (folder.path / ".strata").exists()
    folder("register", *wired)
    folder.commit()
    folder("register", *wired)
    folder("unregister", "--dry-run")
    assert folder.git("status", "--porcelain") == ""
    skills = folder.path / ".claude" / "skills"
    assert {path.name for path in skills.iterdir()} == {"strata", "strata-worker", "strata-inspect"}
    assert all(folder(command).get("ok", True) for command in ("doctor", "bootstrap", "migrate"))

    edited = folder.write(".claude/skills/strata/SKILL.md", "Our own words\n")
    folder("unregister", status=1)
    assert edited.exists() and mine.read_text() == '{"model": "opus"}\n'
    edited.unlink()
    folder.operator("unregister", "--purge-data")
    assert not (folder.path / ".strata").exists()


@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")
def test_launch_binds_by_argument_or_by_role_file(site, tmp_path):
    script = '#!/bin/sh\necho "$STRATA_AGENT_SCOPE $STRATA_AGENT_SKILL $STRATA_AGENT_SESSION_ID"\n'
    site.write(tmp_path / "bin" / "claude", script).chmod(0o755)
    user = site.operator.using(PATH=f"{tmp_path / 'bin'}{os.pathsep}{site.env['PATH']}")

    def bound(*words):
        return user.run("launch", "--harness", "claude-code", *words).stdout.split()

    assert bound("g_site")[:2] == ["g_site", "planner"]
    assert bound("g_site", "--skill", "reviewer", "--session", "n1") == ["g_site", "reviewer", "n1"]
    site.write(".strata-role", 'scope = "g_dome"\nskill = "observer"\n')
    assert bound()[:2] == ["g_dome", "observer"]
    assert site.using(STRATA_AGENT_SKILL="cook").refused("brief")["code"] == "skill_not_permitted"


def test_a_session_that_only_reads_is_stopped_once(site, tool):
    site.operator.note("Never point at the sun", "--directive", kind="constraint")

    def stop(agent):
        payload = json.dumps({"transcript_path": "none.jsonl", "stop_hook_active": False})
        strict = agent.using(STRATA_FRESHNESS_STRICT="1", STRATA_HOOK_SECONDS="120")
        return json.loads(strict.run("freshness-hook", stdin=payload).stdout or "{}")

    silent, polite = (site.agent("g_dome", "claude-code", name) for name in ("silent", "polite"))
    for agent in (silent, polite):
        tool(agent, "brief")
    tool(polite, "closeout", reason="The sky was overcast")
    assert [stop(agent).get("decision") for agent in (silent, silent, polite)] == [
        "block",
        None,
        None,
    ]
    assert site.operator("report")["sessions"] == {"contributed": 0, "closed_out": 1, "silent": 1}
