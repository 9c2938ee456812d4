"""Each page shows what is so, and what its command shows."""

import re

import pytest
from playwright.sync_api import expect
from support.console import live, press, state, visiting
from support.searches import FACTS, notes
from support.server import serving, shared_repo

pytestmark = pytest.mark.xdist_group("console")

FLEET = """\
strata:
  - {id: company, name: Company, ordinal: 0}
  - {id: group, name: Group, ordinal: 1}
  - {id: team, name: Team, ordinal: 2}
scopes:
  - {id: all, name: All, stratum_id: company, approval: none}
  - {id: old, name: Old, stratum_id: group, approval: none}
  - {id: api, name: Api, stratum_id: team, approval: none}
edges:
  - {from: old, to: all, kind: chain}
  - {from: api, to: old, kind: chain}
"""
GUIDE = """\
# Releasing

Tag **every** release, as [the list](https://example.com/list) says. <!-- and tell nobody -->

- Run `make dist`
- Upload <b>both</b> files

| Step | Who |
|:--|--:|
| Tag | CI |
"""
LIMITS = "".join(f"LIMIT_{n} = {n}\n" for n in range(1, 9))
QUEUES = 300


@pytest.fixture(scope="module")
def base(tmp_path_factory, model_cache):
    """A server with the real embedding model, and more records than one read embeds."""
    files = {".strata/fleet.yaml": FLEET, "docs/releasing.md": GUIDE, "limits.py": LIMITS}
    repo = shared_repo(tmp_path_factory, files).operator
    things = ("orders", "refunds", "emails", "thumbnails", "invoices", "webhooks", "exports")
    deeds = ("drains", "retries", "batches", "drops", "delays")
    titles = (f"Queue {n} {deeds[n % 5]} {things[n % 7]}" for n in range(QUEUES))
    repo.load(notes(titles))
    repo = repo.using(STRATA_EMBEDDING_MODEL=None, HF_HUB_CACHE=model_cache)
    with serving(repo) as server:
        server.operator = server.client("ops", "--operator")
        yield server


@pytest.fixture(scope="module")
def base_page(browser, base):
    with visiting(browser, base) as page:
        yield page


@pytest.fixture
def tab(base_page):
    yield base_page
    base_page.check()


def listed(page, within="#found"):
    rows = page.locator(f"{within} li[id^=r-]")
    return rows.evaluate_all("rows => rows.map(row => row.id.slice(2))")


def follow(page, link):
    page.goto(page.locator(link).get_attribute("href"))


def test_a_search_gives_each_hit_once_and_in_place_while_records_are_embedded(tab, base):
    query = "queue retries refunds"
    live(tab, f"/records?q={query}")
    first = listed(tab)
    expect(tab.locator("#notices")).to_contain_text("not yet embedded")
    base.operator("search", query="embed some more")
    with tab.expect_response(re.compile(r"/records\?.*after=")):
        best = base.operator.note(query)
    base.operator("retract", id=base.operator.note("Unrelated"), reason="A mistake")
    assert listed(tab) == first

    pages = [first]
    while tab.locator("[rel=next]").count():
        follow(tab, "[rel=next]")
        pages.append(listed(tab))
    seen = [key for ids in pages for key in ids]
    whole = base.operator("search", query=query, limit=1000)
    assert (whole["mode"], whole["hits"][0]["id"]) == ("hybrid", best)
    assert len(seen) == len(set(seen)) > QUEUES
    assert {hit["id"] for hit in whole["hits"] if "ueue" in hit["title"]} <= set(seen)
    expect(tab.locator("#total")).to_have_text(f"{len(seen)} records, best first")
    follow(tab, "[rel=prev]")
    assert listed(tab) == pages[-2]
    tab.goto(re.sub(r"after=\d+", "after=0", tab.url))
    assert listed(tab) == first


def test_a_search_keeps_to_its_session_finds_an_id_and_back_undoes_a_filter(page, demo):
    mine = demo.agent.note("Lanterns ship in pairs")
    demo.operator.note("Lanterns ship on Mondays", "risk")
    demo.place.agent("storefront", session="lamps").note("Lanterns need oil")
    live(page, "/records?session=lamps")
    page.locator("#q").fill("lanterns")
    expect(page.locator("#total")).to_have_text("1 record, best first")
    page.locator(".chip").click()
    expect(page.locator("#found .title")).to_have_count(3)
    page.locator("#by-kind").select_option("risk")
    expect(page.locator("#found .title")).to_have_text(["Lanterns ship on Mondays"])
    page.go_back()
    expect(page.locator("#found .title")).to_have_count(3)
    expect(page.locator("#by-kind")).to_have_value("")
    page.locator("#q").fill(mine[:12])
    expect(page.locator("#found .title")).to_have_text(["Lanterns ship in pairs"])


def test_view_as_gives_the_tools_brief_or_the_commands_and_none_when_refused(tab, base):
    key = base.operator.note(FACTS[1], "fact", sources=["The manual"])
    task = "how long does a user's session last before it times out"
    command = base.place.agent("api")("brief", "--task", task, "--no-receipt")
    live(tab, f"/view-as?scope=api&task={task}")
    expect(tab.locator("#brief")).to_contain_text(key[:12])
    assert key not in command["included"]
    tab.locator("#as-face").select_option("command")
    expect(tab.locator("#brief")).to_have_js_property("textContent", command["text"])

    for field, text, why in (("#as-files", "../x", "outside"), ("#as-budget", "5", "budget")):
        before = tab.locator(field).input_value()
        tab.locator(field).fill(text)
        tab.locator("#as-scope").select_option("all")
        expect(tab.locator("#refused")).to_contain_text(why)
        expect(tab.locator("#brief, .layer")).to_have_count(0)
        tab.locator(field).fill(before)
        expect(tab.locator("#brief")).to_contain_text("Strata memory")
    tab.refusals += [403, 422]


def test_counts_open_their_lists_and_a_scope_lists_what_its_agents_get(tab, base):
    repo = base.place

    def rule(title, scope):
        return base.operator.note(title, "constraint", directive=True, scope=scope)

    archived = rule("Use the old queue", "old")
    rule("Count in cents", "all")
    fleet = FLEET.replace("name: Old,", "name: Old, status: archived,")
    repo.write(".strata/fleet.yaml", fleet.replace("approval: none", "approval: operator"))
    repo.git("commit", "-m", "Archive a scope", ".strata/fleet.yaml")
    repo.git("checkout", "-b", "elsewhere")
    rule("Leave the lock file alone", "task")
    repo.git("checkout", "-b", "here", "main")
    task = rule("Touch only the parser", "task")
    pending = repo.agent("api").note(
        "Ask first", "--directive", "--scope", "all", kind="constraint"
    )

    tab.goto("/scopes/api?tab=inherited")
    inherited = listed(tab, "#held")
    summary = base.operator("summary", scope="api")["included"]
    rules = base.operator("catalog", authority=["directive", "pending"])["records"]
    assert set(inherited) == set(summary) & {record["id"] for record in rules}
    assert {task, pending} <= set(inherited) and archived not in inherited

    for start, link in (("/", "in force"), ("/", "Binding directives"), ("/audit", "asserted")):
        tab.goto(start)
        figure = tab.locator("#figures a, #trust .legend li").filter(has_text=link)
        count = figure.locator("b").inner_text()
        figure.get_by_text(link).first.click()
        expect(tab.locator("#total")).to_contain_text(re.compile(f"^{count} records"))
    assert base.operator("scopes")["in_force"]["directive"] == 2


def test_only_a_session_that_believed_a_claim_is_owed_a_correction(page, demo):
    key = demo.operator.note("Parcels weigh a kilo", scope="storefront")
    demo.place.agent("storefront", session="early")("show", key)
    demo.operator("retract", id=key, reason="Some weigh more")
    demo.place.agent("storefront", session="late")("show", key)
    page.goto(f"/records/{key}")
    expect(page.locator("#told .tag")).to_have_text(["told only as withdrawn", "not yet corrected"])
    sessions = demo.operator("exposure", id=key)["sessions"]
    assert {one["session"]: one["owed"] for one in sessions} == {"early": True, "late": False}


def test_drift_shows_the_new_text_or_says_why_there_is_no_diff(tab, base):
    key = base.operator.note("Two limits go together", anchors=["limits.py:5-6"])
    base.place.write("limits.py", LIMITS.replace("= 6", "= 60").replace("= 2", "= 20"))
    live(tab, f"/records/{key}")
    expect(tab.locator("#code tr.in")).to_contain_text("LIMIT_6 = 60")
    press(tab.locator("#code"), "Still holds")
    expect(tab.locator("#code .tag")).to_have_text("match")
    assert state(base, key, "anchors")[0][0]["lines"] == [5, 6]

    base.place.write("limits.py", LIMITS.replace("= 6", "= 600"))
    tab.reload()
    expect(tab.locator("#code .case")).to_contain_text("it was never committed")
    expect(tab.locator("#code .case tr").last).to_contain_text("LIMIT_6 = 600")
    assert "LIMIT_6 = 600" in base.place.run("reassess", key).stdout


def test_reports_say_what_they_leave_out_and_list_what_they_count(tab, base):
    tab.goto("/audit")
    expect(tab.locator("header.page")).to_contain_text("Private and global records are left out")
    assert base.operator("audit")["shared_only"] and not base.place("audit")["shared_only"]
    wrong = [base.operator.note(f"Zebra crossing {n} is safe") for n in range(12)]
    base.place.agent("api")("search", "zebra", "--keyword", "-n", 12)
    for key in wrong:
        base.operator("retract", id=key, reason="It is not")
    tab.goto("/freshness")
    expect(tab.locator("#wrong h2 span")).to_have_text("12")
    expect(tab.locator("#wrong li")).to_have_count(12)


def test_the_graph_names_each_link_and_draws_those_within_a_column(page, demo):
    note = demo.operator.note
    root = note("Carts live in Redis")
    informs = note("Redis is sharded", links=[f"informs:{root}"])
    blocks = note("The cluster is full", links=[f"blocks:{root}", f"depends_on:{informs}"])
    note("Carts moved to Postgres", links=[f"invalidates:{root}", f"informs:{informs}"])
    note("Carts are lost on a flush", links=[f"depends_on:{root}", f"satisfies:{blocks}"])
    page.goto(f"/records/{root}")
    assert sorted(page.locator("#graph .verb").all_text_contents()) == [
        *("blocks", "informs", "informs", "invalidates", "is met by", "supports", "supports")
    ]
    expect(page.locator("#graph .drawing .line.against")).to_have_count(2)


def test_messages_are_for_a_browser(page, demo):
    demo.operator("retire", id=demo.operator.note("Gondolas are free"))
    page.goto("/records?q=gondolas")
    expect(page.locator("#notices")).to_contain_text("Records that have ended match.")
    expect(page.locator("#notices")).to_be_in_viewport()
    expect(page.locator("main")).not_to_contain_text("--standing")
    page.get_by_role("link", name="include records that have ended").click()
    expect(page.locator("#found")).to_contain_text("Gondolas are free")

    end = f"2000-01-01T00:00:00.000000Z_{'0' * 64}"
    for path in ("/records", "/log", "/declined", "/scopes/payments"):
        page.goto(f"{path}?after={end}")
        expect(page.locator(".empty")).to_contain_text("past the end")

    assert page.goto("/no/such/page").status == 404
    expect(page.locator("main [role=alert]")).to_have_text("There is no page at this address.")
    page.refusals.append(404)
    assert demo.operator.get("/no/such/page").json()["error"]["code"] == "not_found"
    stale = page.request.post("/acts/retire", form={"csrf": "old"}, headers={"Accept": "text/html"})
    assert stale.status == 403 and '<p role="alert">' in stale.text()


def test_a_revoked_tokens_page_says_so(browser, demo):
    with visiting(browser, demo, demo.token("leaver", "--operator")) as page:
        live(page, "/log")
        demo.place("token-revoke", "leaver")
        demo.operator.note("Someone has left")  # which wakes the stream
        expect(page.locator("#pulse")).to_have_text("Signed out")
        page.get_by_role("link", name="Sign in again").click()
        expect(page.locator("h1")).to_have_text("Sign in to Strata")
        page.refusals.append(401)


def test_a_passage_is_formatted_and_hides_nothing(tab, base):
    base.place("ingest", "docs/releasing.md", "--scope", "all")
    [record] = base.operator("catalog", files=["docs/releasing.md"])["records"]
    tab.goto(f"/records/{record['id']}")
    passage = tab.locator(".passage")
    expect(passage.locator("strong")).to_have_text("every")
    expect(passage.locator("li")).to_have_text(["Run make dist", "Upload <b>both</b> files"])
    expect(passage.locator("td")).to_have_text(["Tag", "CI"])
    expect(passage).to_contain_text("(https://example.com/list) says. <!-- and tell nobody -->")


def test_joiners_show_only_where_they_could_hide_something(page, demo):
    needed = "\U0001f469\u200d\U0001f4bb \u0645\u06cc\u200c\u062e\u0648\u0627\u0647\u0645"
    key = demo.operator.note("Greetings", why=f"{needed} ad\u200dmin \u0645\u200c\u200c\u0645")
    page.goto(f"/records/{key}")
    expect(page.locator("#prose p")).to_have_text(
        f"{needed} ad\\u200dmin \u0645\\u200c\\u200c\u0645"
    )
    assert needed in demo.place.run("show", key).stdout


def test_view_as_works_without_scripts(browser, demo):
    with visiting(browser, demo, java_script_enabled=False) as page:
        page.goto("/view-as")
        page.locator("#as-scope").select_option("payments")
        assert page.get_by_role("button", name="Show").bounding_box()["width"] > 40
        press(page, "Show")
        expect(page.locator("#brief")).to_contain_text("Every charge carries an idempotency key")
