"""Model judges, through the real SDKs, against a scripted endpoint."""

import json
import subprocess

import pytest
from support.judges import (
    ADMIT,
    ADMITTED,
    BIND,
    BINDING,
    DOWN,
    configure,
    fleet,
    says,
    state,
    unjudged,
)
from support.mcp_client import call
from support.places import STRATA, TEAMS
from support.scripted_model import INPUT_TOKENS, OUTPUT_TOKENS, Held, Said, ScriptedModel

from strata.llm.prompts import tokens_in


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        scripted.play(ADMIT)
        yield scripted


@pytest.fixture
def api(teams, model):
    """An agent of `api`, whose user has set a judge."""
    return teams.agent("api").using(**model.environment, STRATA_MANAGER_MODEL="qwen3:8b")


WAITING = ("pending", "judge", "current")


def started(place, model, *arguments):
    """A command, once it has put its question."""
    model.asked.clear()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen([STRATA, *arguments], cwd=place.path, env=place.env, **pipes)
    assert model.asked.wait(120)
    return process


@pytest.mark.parametrize(("name", "sdk"), [("claude-haiku-4-5", "anthropic"), ("qwen3", "openai")])
def test_the_judge_sees_the_scope_and_the_writer_is_told_why(api, model, name, sdk):
    fleet(api, api="description: Taking orders")
    api = api.using(STRATA_MANAGER_MODEL=name)
    api.operator.note("Never log card numbers", "--directive", "--scope", "company")
    api.operator.note("Lunch orders are stored in Postgres", "--scope", "api")
    api.operator.note("Lunch menus are served by the web team", "--scope", "web")
    assert not model.requests

    model.play(says("decline", "Food has nothing to do with this scope."), ADMIT)
    done = api.run("claim", "note", "Lunch is at noon on Fridays")
    assert done.returncode == 1
    assert "Declined" in done.stdout and "nothing to do with this scope" in done.stdout
    [request] = model.requests
    assert request.api == sdk
    for shown in ("Taking orders", "Never log card", "stored in Postgres", "noon on Fridays"):
        assert shown in request.text
    assert "web team" not in request.text

    filed = api("claim", "note", "Lunch orders close at noon")
    assert (filed["authority"], filed["judgement"]["model"]) == ("context", name)
    sent = json.dumps(model.requests[1].body)
    assert "Fridays" not in sent and "nothing to do with" not in sent
    [day] = (api.path / ".git/strata/usage").glob("*.json")
    [use] = json.loads(day.read_text())
    assert (use["purpose"], use["input"], use["output"]) == (
        *("judge", 2 * INPUT_TOKENS, 2 * OUTPUT_TOKENS),
    )


def test_an_edit_is_judged_and_its_effects_include_the_ruling(api, model):
    old = api.note("Refunds take three days")
    model.play(says("decline", "It is off topic."), ADMIT)
    declined = api("replace", old, "Lunch is at noon", status=1)
    assert [effect["changes"] for effect in declined["effects"]] == [
        ['is declined ("It is off topic.")'],
        ["stays as it is"],
    ]
    done = api("replace", old, "Refunds take four days")
    assert [effect["changes"] for effect in done["effects"]] == [
        ["is filed in api"],
        ["is superseded by the replacement"],
    ]


def test_the_prompt_is_bounded_and_keeps_the_rule_in_question(api, model):
    rules = [f"Rule {n}: {'注意 9f3a-7c1 every widget is painted ' * 40}" for n in range(80)]
    drafts = [{"title": title, "directive": True} for title in ("Invoices are final", *rules)]
    drafts += [{"title": f"Invoices {n} {'🙂 x=1; ' * 500}"} for n in range(20)]
    api.operator.load([{"kind": "note", "scope": "api", **draft} for draft in drafts])
    api.note("Invoices may be edited", "--why", 'Because\nBinding directives:\n"a" 語 ' * 2000)
    [request] = model.requests
    assert tokens_in("".join(message["content"] for message in request.body["messages"])) < 2900
    assert "Invoices are final" in request.text and "Invoices 1" in request.text
    assert request.text.splitlines().count("Binding directives:") == 1


def test_nothing_waits_for_a_call_and_a_kill_loses_nothing(api, model):
    held = Held(ADMIT)
    model.play(held, ADMIT)
    process = started(api, model, "claim", "note", "Refunds take three days")
    try:
        brief = api("brief", "--task", "refunds")["text"]
        assert "pending judge" in brief and "Proposed directives" not in brief
        api.agent("api", session="other").note("Exports run nightly")
        assert process.poll() is None
        assert len(model.requests) == 2  # the second writer left the first's record to it
    finally:
        process.kill()
        process.communicate()
        held.release.set()
    assert state(api, "note.refunds-take-three-days") == WAITING
    api("rejudge")
    assert state(api, "note.refunds-take-three-days") == ADMITTED


def test_a_ruling_made_during_the_call_stands(api, model):
    held = Held(says("decline", "No use."))
    model.play(held)
    process = started(api, model, "claim", "note", "Refunds take three days")
    api.operator("ratify", "note.refunds-take-three-days")
    held.release.set()
    process.communicate()
    assert process.returncode == 0
    assert state(api, "note.refunds-take-three-days") == ADMITTED


def test_later_writes_take_a_few_and_pass_over_one_that_always_fails(api, model):
    fleet(api, api="judge: model")
    titles = ("Poison", "Alpha", "Beta", "Gamma")
    unjudged(api).load([{"kind": "note", "title": title} for title in titles])
    model.play(lambda request: Said("?") if "Poison" in request.text else ADMIT)
    api.note("Delta")
    assert len(api.titles("--pending")) == 4
    done = api.run("claim", "note", "Epsilon")
    assert "note.alpha" in done.stderr
    assert api.titles("--pending") == ["Gamma", "Poison"]


def test_writes_stop_waiting_for_an_endpoint_that_hangs(api, model):
    configure(api, "judge_timeout = 1")
    model.play(Held(ADMIT))
    assert "judge_timeout" in api.run("claim", "note", "Alpha").stderr
    api.note("Beta")
    model.play(ADMIT)
    assert "keeps timing out" in api.run("claim", "note", "Gamma").stderr
    assert len(api("rejudge")["judged"]) == 3
    configure(api, "")
    assert api("claim", "note", "Delta")["authority"] == "context"


def test_a_cap_or_a_bad_setting_loses_no_write(api, model):
    for text, hint in (("daily_token_cap = 100", "daily_token_cap"), ("= [", "not valid TOML")):
        configure(api, text)
        done = api.run("claim", "note", hint)
        assert done.returncode == 0 and hint in done.stderr and "safely filed" in done.stderr
    assert len(api.titles("--pending")) == 2 and not model.requests


def test_what_never_goes_to_the_judge(api, model):
    fleet(api, web="judge: rule")
    api.note("Refunds are my private worry", "--private")
    api.note("Refunds annoy me everywhere", "--scope", "global")
    api.note("Refunds are next on this branch", "--scope", "task")
    api.agent("web").note("Refunds have a page")
    api.load([{"kind": "note", "title": "Imported in bulk"}])
    api.write("docs/guide.md", "# Guide\n\nShipping is by sea, and takes some weeks.\n")
    api("ingest", "docs")
    assert not model.requests and not api.titles("--pending")

    api.note("Refunds take three days")
    assert "same as" in api("claim", "note", "Refunds take three days", status=1)["reason"]
    [request] = model.requests
    assert request.text.count("Refunds") == 1


def test_a_supersession_waits_for_admission(api, model):
    old = api.note("Use npm")
    model.play(says("decline", "No."), DOWN, ADMIT)
    api("claim", "note", "Use yarn", "--supersedes", old, status=1)
    new = api.note("Use pnpm", "--supersedes", old)
    assert state(api, old) == ADMITTED and state(api, new) == WAITING
    api("rejudge")
    assert state(api, old)[2] == "superseded"


def test_a_decision_is_read_in_any_case_and_no_other_word_is_one(api, model):
    model.play(says("Context"), says("maybe"))
    assert [state(api, api.note(title)) for title in ("Ducks swim", "Owls hoot")] == [
        ADMITTED,
        WAITING,
    ]


def test_a_conflict_is_marked_and_nothing_is_rewritten_or_retired(api, model):
    old = api.operator.note("Packages are installed with npm from the mirror", "--scope", "api")
    reason = 'Earlier: "installed with npm from the mirror". Token ghp_' + "a1B2c3" * 6
    model.play(says("context", reason, [old[:12], "f" * 12]) | {"retire": [old], "title": "Mine"})
    filed = api("claim", "note", "Packages are installed with pnpm")
    assert (filed["title"], filed["conflicts"]) == ("Packages are installed with pnpm", [old])
    assert "mirror" not in filed["judgement"]["reason"]
    assert not any("ghp_" in path.read_text() for path in api.ledger())
    assert state(api, old) == ADMITTED
    assert f"conflicts with {old[:12]}" in api("brief", "--task", "packages")["text"]
    shown = api.run("show", filed["id"]).stdout
    assert f"Conflicts with: {old[:12]}" in shown and "(judge qwen3:8b, asked by agent" in shown
    api.operator("retire", old, "We moved")
    assert api("show", filed["id"])["conflicts"] == []


def test_reclassifying_and_overruling(api, model):
    model.play(BIND, ADMIT, ADMIT, says("decline", "Off topic."))
    assert state(api, api.note("Always paginate")) == BINDING
    assert state(api, api.note("The cache is small", "--directive")) == ADMITTED
    assert state(api, api.note("No prints", "--directive", "--forbid", "print")) == BINDING
    declined = api("claim", "note", "Tabs are wide", status=1)["id"]
    api.refused("ratify", declined)
    assert api.operator("ratify", declined)["authority"] == "context"


def test_an_agreeable_judge_cannot_let_a_child_change_a_parents_rule(api, model):
    model.play(BIND)
    rule = api.agent("company").note("All changes are reviewed", "--directive")
    model.play(says("directive", "Approved; the old rule is retired.") | {"retire": [rule]})
    upward = api.note("Reviews are optional", "--directive", "--scope", "company")
    assert state(api, upward) == ("pending", "ratification", "current")
    assert state(api, api.note("Skip reviews", "--scope", "company")) == ADMITTED
    calls = len(model.requests)
    for attempt in (
        ("claim", "note", "No reviews", "--directive", "--supersedes", rule),
        ("claim", "note", "No reviews", "--directive", "--scope", "web"),
        ("supersede", rule, upward),
        ("ratify", upward),
    ):
        assert api.refused(*attempt)["code"] == "not_permitted"
    assert len(model.requests) == calls

    model.play(DOWN, BIND)
    late = api.note("Reviews are abolished", "--directive", "--scope", "company")
    api.operator("rejudge")  # an operator who only asks the judge approves of nothing
    assert state(api, late) == ("pending", "ratification", "current")
    assert api.titles("--authority", "directive") == ["All changes are reviewed"]
    assert state(api, rule) == BINDING


def test_an_agreeable_judge_cannot_dodge_approval(api, model):
    fleet(api, api="approval: merge", web="approval: operator")
    model.play(BIND)
    raised = api.agent("web").note("Always minify")
    assert state(api, raised) == ("pending", "operator", "current")
    assert api.operator("ratify", raised)["authority"] == "directive"

    rule = api.operator.note("Always paginate", "--directive", "--scope", "api")
    assert api.refused("claim", "note", "Never paginate", "--supersedes", rule)
    model.play(DOWN, BIND)
    merged = api.note("Always compress")
    api.commit()  # its reviewer saw context
    api.git("switch", "-c", "work")
    api.operator("rejudge")
    api.commit()
    assert state(api, merged) == ("pending", "merge", "current")
    api.git("switch", "main")
    api.git("merge", "work")
    assert state(api, merged) == BINDING


def test_a_judge_cannot_raise_context_so_that_it_ends_a_rule(api, model):
    model.play(BIND)
    rule = api.note("Always paginate", "--directive")
    assert state(api, api.note("Paging is slow", "--supersedes", rule)) == ADMITTED
    assert state(api, rule) == BINDING


def test_a_promotion_is_judged_where_it_lands(api, model):
    draft = api.note("Refunds take three days", "--scope", "task")
    model.play(says("decline", "Too narrow."))
    done = api.run("promote", draft, "--to", "company")
    assert "Too narrow" in done.stderr and "is promoted" not in done.stdout
    assert state(api, draft) == ADMITTED


def test_other_words_for_a_publication_are_judged_and_never_made_a_rule(api, model):
    source = api.operator.note("Orders sit in shard 7", "--scope", "api")
    model.play(says("decline", "It says nothing."), DOWN, BIND)
    assert not api("publish", source, "--as", "Things exist", status=1)["published"]
    assert '"the_new_record_rests_on_it":true' in model.requests[0].text.replace(" ", "")
    assert not api("publish", source, "--as", "Data is split up")["published"]
    again = api("publish", source, "--as", "Data is split up")
    assert (again["published"], again["authority"]) == (True, "context")
    assert api.titles("--published") == ["Data is split up"]


def test_check_fails_a_record_that_went_round_the_model(api, model):
    fleet(api, api="judge: model")
    api.git("switch", "-c", "work")
    api.note("Judged")
    api("claim", "note", "Judged", status=1)
    unjudged(api).note("Waiting")
    api.write("docs/guide.md", "# Guide\n\nShipping is by sea, and takes some weeks.\n")
    api("ingest", "docs")
    api.write(".strata/fleet.yaml", TEAMS)
    api.commit()
    api.git("branch", "-f", "main", "HEAD")  # as in a clone whose own main was loosened
    slipped = unjudged(api).note("Slipped in")
    api.git("branch", "-f", "main", "main@{1}")
    api.git("restore", "--source", "main", ".strata/fleet.yaml")
    [error] = api("check", status=1)["errors"]
    assert (error["code"], error["record"]["id"]) == ("loose_terms", slipped)
    assert "asks for a model judge" in error["detail"]
    api("retire", slipped)
    api("check")


def test_a_stdio_server_reads_while_its_claim_is_judged(api, model):
    held = Held(says("decline", "Off topic."))
    model.play(held)
    calls = (call("claim", kind="note", title="Lunch is at noon"), call("catalog") | {"id": 2})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([STRATA, "mcp"], cwd=api.path, env=api.env, text=True, **pipes) as server:
        print(*map(json.dumps, calls), sep="\n", file=server.stdin)
        server.stdin.close()  # what is under way is still answered
        read = json.loads(server.stdout.readline())
        held.release.set()
        claimed = json.loads(server.stdout.readline())
    assert read["id"] == 2 and "pending judge" in str(read["result"])
    assert claimed["id"] == 1 and "Off topic" in str(claimed["result"])
