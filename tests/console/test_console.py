"""The console in real Chromium, on the example that `strata demo --serve` makes."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect
from support.console import case, confirm, let_go, live, press, propose, state, visiting
from support.server import serving

pytestmark = pytest.mark.xdist_group("console")


RETRIES = "/records/decision.charge-retries"
VIEWS = {
    "/": "Fleet",
    "/?view=list": "Fleet",
    "/scopes/payments": "Payments",
    "/records": "Records",
    "/inbox": "Inbox",
    "/view-as": "View as",
    "/log": "Log",
    "/declined": "Turned down",
    "/freshness": "Freshness",
    "/audit": "Audit",
    "/reliability": "Reliability",
}
KNOWLEDGE = {
    "/code": "Code",
    "/code?at=shop/billing.py": "shop/billing.py",
    "/records?q=declined+card": "Records",
    "/view-as?show=hooks&files=shop/billing.py": "View as",
}


def deliveries(demo):
    return sorted(demo.place.path.glob(".git/strata/deliveries/*/*"))


def test_the_fleet_is_a_map_and_a_list_and_a_scope_opens(page):
    page.goto("/")
    expect(page.locator(".lane-name")).to_have_text(["Company", "Function", "Team"])
    expect(page.locator("path.chain")).to_have_count(6)
    assert sorted(page.locator(".drawing path.reference title").all_text_contents()) == [
        "payments publishes to storefront",
        "platform publishes to storefront",
        "product publishes to engineering",
    ]
    page.get_by_role("link", name="List", exact=True).click()
    expect(page.locator("#scope-storefront")).to_contain_text("payments, platform")
    page.get_by_role("link", name="Payments", exact=True).click()
    for tab, text in (
        ("Directives", "Every charge carries an idempotency key"),
        ("Inherited", "Money is counted in whole cents"),
        ("Context", "Tax rounds half up"),
        ("Publications", "A charge answers within eight seconds"),
        ("Received", "Nothing is published to it"),
    ):
        page.locator("#tabs").get_by_role("link", name=tab).click()
        expect(page.locator("#held")).to_contain_text(text)


def test_search_follows_the_typing_and_the_filters(page):
    live(page, "/records")
    page.locator("#q").fill("webhook")
    titles = page.locator("#found .title")
    expect(titles).to_have_count(2)
    expect(page.locator("#q")).to_be_focused()
    page.locator("#by-trust").select_option("tainted")
    expect(titles).to_have_text(["The last webhook sets an order's state"])
    assert page.url.endswith("/records?q=webhook&trust=tainted")
    page.locator("#by-kind").select_option("flow")
    expect(page.locator("#found")).to_contain_text("No record matches")


@pytest.mark.parametrize("view", ["records", "log"])
def test_paging_gives_everything_once_while_more_is_filed(page, demo, view):
    if view == "records":
        wanted = [
            r["id"] for r in demo.operator("catalog", standing=["live"], limit=999)["records"]
        ]
    else:
        wanted = [event["id"] for event in demo.operator("log", limit=999)["events"]]
    page.goto(f"/{view}")
    seen, rows = [], page.locator("main li[id]")
    while True:
        seen += rows.evaluate_all("rows => rows.map(row => row.id.slice(2))")
        if not page.locator("[rel=next]").count():
            break
        demo.operator.note(f"Filed after {len(seen)} of the {view} were read")
        page.goto(page.locator("[rel=next]").get_attribute("href"))
    assert len(seen) > 30
    assert seen == wanted


def test_a_record_shows_its_axes_code_proof_links_and_readers(page):
    page.goto(RETRIES)
    expect(page.locator("#axes .tag")).to_have_text(["context", "current", "verified", "drifted"])
    expect(page.locator("#axes")).to_contain_text("The code that it describes has changed.")
    expect(page.locator("#code tr.out").first).to_contain_text("attempts=3")
    expect(page.locator("#code tr.in").last).to_contain_text(re.compile(r"^7\+.*min\("))
    expect(page.locator("#history")).to_contain_text("claude-code ran and passed it")
    expect(page.locator("#graph .node").first).to_contain_text("keeps an idempotency key")
    expect(page.locator("#graph .node").last).to_contain_text("shows a spinner")
    page.locator("#receipts a").click()
    expect(page.locator("main")).to_contain_text("1 passed, 0 failed")
    page.go_back()
    page.locator("#told").get_by_role("link", name="Told by brief").first.click()
    expect(page.locator("pre")).to_contain_text("A charge is tried three times")

    page.goto("/records/decision.sessions-renew-by-compare-and-swap")
    expect(page.locator("#code tr").first).to_contain_text("4def renew_session(store, session):")
    page.goto("/records/fact.redis-evicts-keys-after-30-minutes")
    expect(page.locator("#warnings")).to_contain_text("Eviction is by memory pressure")
    expect(page.locator("#told .tag")).to_have_text(["corrected"])


def test_turned_down_freshness_and_the_log(page, demo):
    page.goto("/declined?scope=storefront")
    expect(page.locator("#found")).to_contain_text("The rule judge: It is the same as")
    page.goto("/declined?scope=engineering")
    expect(page.locator("#found")).to_contain_text("demo: Checkout has to work without JavaScript")
    page.goto("/freshness")
    report = demo.operator("report")
    expect(page.locator(".legend b")).to_have_text(list(map(str, report["sessions"].values())))
    expect(page.locator("#scopes tbody th").first).to_have_text(report["scopes"][0]["scope"])
    expect(page.locator("#due")).to_contain_text("The gateway's fee is 1.4%")
    page.goto("/log?deed=checked&scope=payments")
    expect(page.locator("main")).to_contain_text("claude-code ran and failed Webhooks arrive")
    expect(page.locator("main .events")).not_to_contain_text(["filed"])


def test_audit_and_reliability_chart_the_operations_figures(page, demo):
    page.goto("/audit")
    audit = demo.operator("audit")
    expect(page.locator("#trust .legend b")).to_have_text(list(map(str, audit["trust"].values())))
    share = f"{100 * audit['trust']['verified'] / audit['records']:.2f}%"
    expect(page.locator("#trust rect").first).to_have_attribute("width", share)
    for finding in ("refuted", "tainted", "regressed", "flaky"):
        expect(page.locator(f"#{finding}")).to_contain_text(audit[finding][0]["title"])
    expect(page.locator("#matrix tbody tr")).to_have_count(len(audit["matrix"]))
    page.goto("/reliability")
    found = demo.operator("reliability")
    rate, days = found["overall"]["refuted"], found["staleness"][0]["boundary_days"]
    expect(page.locator("#refuted .span").first).to_have_attribute("x2", f"{rate['high']:.2%}")
    expect(page.locator("#survival-dynamic")).to_contain_text(f"After {days} days, under 80%")


@pytest.mark.parametrize(
    ("role", "task", "budget"), [("worker", "", 300), ("verifier", "retry a charge", 2000)]
)
def test_view_as_is_the_real_brief_and_leaves_no_delivery(page, demo, role, task, budget):
    asked = ("--role", role, "--task", task, "--budget", budget, "--no-receipt")
    real = demo.place.agent("storefront")("brief", *asked)
    kept = deliveries(demo)
    page.goto(f"/view-as?{urlencode({'role': role, 'task': task, 'budget': budget})}")
    page.locator("#as-scope").select_option("storefront")
    expect(page.locator("#brief")).to_have_js_property("textContent", real["text"])
    assert sum(map(int, page.locator("#weight .legend b").all_text_contents())) == real["tokens"]
    expect(page.locator(".layer h2").first).to_contain_text("Directives")
    assert kept and deliveries(demo) == kept


def test_the_inbox_rules_on_proposals_and_removals(page, demo):
    good, bad = propose(demo, "Flags expire in a month"), propose(demo, "Nobody takes holidays")
    live(page, "/inbox")
    before = int(page.locator("#nav .count").inner_text())
    case(page, "Nobody takes holidays").get_by_role("textbox").fill("We need them")
    page.keyboard.press("Enter")  # which must not choose between the buttons
    press(case(page, "Flags expire"), "Ratify")
    press(case(page, "Nobody takes holidays"), "Decline")
    press(case(page, "No billing releases on Fridays"), "Approve removal")
    expect(page.locator("#nav .count")).to_have_text(str(before - 3))
    let_go(page, "Clear 3 settled")
    expect(case(page, "Flags expire")).to_have_count(0)
    assert state(demo, good, "authority") == ("directive",)
    assert state(demo, bad, "authority", "reason") == ("declined", "We need them")
    assert state(demo, "constraint.no-billing-releases-on-fridays", "standing") == ("retired",)

    page.goto("/declined")
    sheet = confirm(page, "Overrule", f"#r-{bad}")
    expect(sheet).to_contain_text("binds engineering, platform, payments, storefront")
    press(sheet, "Ratify")
    expect(page.locator(f"#r-{bad}")).to_have_count(0)
    assert state(demo, bad, "authority") == ("directive",)


def test_the_inbox_settles_disputes(page, demo):
    shop = demo.place
    question = demo.operator.note("How many items fit in a cart?", "open-question")
    risk = demo.operator.note("Carts may grow without bound", "risk")
    other = shop.clone("other")
    for file in shop.ledger():  # as a pull would bring them, without committing the example's
        other.write(file.relative_to(shop.path), file.read_bytes())
    other("answer", question, "Fifty")
    other("retire", risk)
    demo.operator("status", id=risk, standing="unsettled")
    demo.operator("answer", id=question, text="A hundred")
    for file in other.ledger():
        if not (shop.path / file.relative_to(other.path)).exists():
            shop.write(file.relative_to(other.path), file.read_bytes())

    live(page, "/inbox")
    press(page.locator(".rivals > div").filter(has_text="for 30 days"), "Keep this one")
    expect(page.locator(".outcome")).to_contain_text(
        "is superseded by \"A guest's cart is kept for 30"
    )
    kept = "decision.a-guests-cart-is-kept-for-30-days"
    assert state(demo, kept, "standing", "flags") == ("current", [])
    assert state(demo, kept.replace("30", "3"), "standing") == ("superseded",)
    expect(case(page, "How many items")).to_contain_text("Fifty")
    expect(case(page, "How many items")).to_contain_text("A hundred")
    expect(case(page, "How many items")).not_to_contain_text("Keep as current")
    press(page.locator(".rivals > div").filter(has_text="Fifty"), "Keep this answer")
    press(confirm(page, "Keep as current", f"#d-{risk}"), "Keep as current")
    let_go(page, "Clear 3 settled")
    expect(page.locator("#disputes article")).to_have_count(0)
    assert state(demo, question, "answer", "flags") == ("Fifty", [])
    assert state(demo, risk, "standing", "flags") == ("current", [])


def test_the_inbox_settles_drift_and_accepts_only_what_was_read(page, demo):
    code = "def fee(cents):\n    return cents // {}\n"
    demo.place.write("shop/fee.py", code.format(100))
    key = demo.operator.note("The fee is 1%", "fact", anchors=["shop/fee.py#fee"])
    demo.place.write("shop/fee.py", code.format(50))
    live(page, "/inbox")
    expect(case(page, '"get" to "fetch" in 2 places').locator("tr.in")).to_contain_text("fetch")
    press(case(page, '"get" to "fetch"'), "Still holds")
    let_go(page, "Clear 1 settled")
    expect(case(page, '"get" to "fetch"')).to_have_count(0)
    assert state(demo, "flow.prices-are-read-through-the-cache", "flags") == ([],)

    sheet = confirm(page, "Retire", "article:has-text('The fee is 1%')")
    demo.place.write("shop/fee.py", code.format(25))
    press(sheet, "Retire")
    expect(sheet.get_by_role("alert")).to_contain_text("its code may have changed")
    page.refusals.append(404)
    page.reload()
    press(confirm(page, "Retire", "article:has-text('The fee is 1%')"), "Retire")
    expect(case(page, "The fee is 1%").locator(".outcome")).to_contain_text("retired it")
    assert state(demo, key, "standing") == ("retired",)


def test_retracting_taints_what_the_confirmation_named_and_can_be_undone(page, demo):
    root = demo.operator.note("Queues hold a day", "fact", sources=["The manual"])
    middle = demo.operator.note("Replays reach a day back", links=[f"depends_on:{root}"])
    leaf = demo.operator.note("Outages under a day lose nothing", links=[f"depends_on:{middle}"])
    demo.agent("show", id=root)
    live(page, f"/records/{root}")
    sheet = confirm(page, "Retract")
    expect(sheet).to_contain_text("Each of 2 records that rest on it is tainted")
    expect(sheet).to_contain_text("Outages under a day lose nothing")
    expect(sheet).to_contain_text("1 session of this clone had been told what ends")
    sheet.get_by_role("link", name="Cancel").click()
    assert state(demo, root, "standing") == ("current",)
    confirm(page, "Retract").get_by_label("What was wrong?").fill("It is an hour")
    press(sheet, "Retract")
    expect(page.locator("#warnings")).to_contain_text("Retracted: It is an hour")
    expect(page.locator("#told")).to_contain_text("not yet corrected")
    assert state(demo, middle, "trust") == state(demo, leaf, "trust") == ("tainted",)
    confirm(page, "Restore").get_by_role("textbox").fill("It was a day after all")
    press(sheet, "Restore")
    expect(page.locator("#axes")).to_contain_text("current")
    assert state(demo, leaf, "trust") == ("asserted",)


def test_a_replacement_carries_the_guard_and_a_refusal_keeps_the_text(page, demo):
    basis = demo.operator.note("Print blocks the loop")
    given = {"scope": "platform", "forbid": r"print\(", "paths": ["shop/**"], "tags": ["logs"]}
    old = demo.operator.note(
        "Never print",
        "decision",
        **given,
        why="It blocks",
        directive=True,
        sections={"Impact": "Two\nlines"},
        anchors=["shop/auth.py#renew_session"],
        links=[f"depends_on:{basis}"],
    )
    live(page, f"/records/{old}")
    sheet = confirm(page, "Replace")
    expect(sheet).to_contain_text("stops binding platform")
    sheet.get_by_label("The claim").fill("Log, and never print")
    sheet.get_by_label("Why").fill("")
    press(sheet, "Replace")
    expect(sheet.get_by_role("alert")).to_contain_text("A decision says why")
    page.refusals.append(422)
    sheet.get_by_label("Why").fill("Logs can be searched")
    press(sheet, "Replace")
    expect(page.locator("main h1")).to_have_text("Log, and never print")
    expect(page.locator(".toast")).to_contain_text('"Log, and never print" is filed in platform')
    new = page.url.rpartition("/")[2]
    assert state(demo, old, "superseded_by") == ([new],)
    same = (*given, "kind", "authority", "sections", "anchors", "links")
    assert state(demo, new, *same) == state(demo, old, *same)

    page.goto(f"/records/{old}")
    confirm(page, "Restore").get_by_role("textbox").fill("It was right")
    press(sheet, "Restore")
    expect(page.locator("#axes")).to_contain_text("current")


def test_filing_publishing_and_retiring_from_a_scope(page, demo):
    live(page, "/scopes/platform?tab=context")
    sheet = confirm(page, "New record", "main")
    sheet.get_by_label("The claim").fill("Workers restart nightly")
    page.keyboard.press("Control+Enter")
    page.locator("#held").get_by_role("link", name="Workers restart nightly").click()
    name = "note.workers-restart-nightly"
    expect(confirm(page, "Publish")).to_contain_text("It is published to storefront")
    press(sheet, "Publish")
    press(confirm(page, "Withdraw"), "Withdraw")
    expect(page.locator("#history")).to_contain_text("stopped publishing")
    page.goto("/scopes/platform?tab=context")
    confirm(page, "Retire", "li:has-text('Workers restart')").get_by_role("textbox").fill("No more")
    press(sheet, "Retire")
    expect(page.locator("#held")).not_to_contain_text("Workers restart")
    assert state(demo, name, "scope", "standing", "reason") == ("platform", "retired", "No more")


def test_a_correction_works_without_scripts(browser, demo):
    key = demo.operator.note("Kiosks block scripts")
    with visiting(browser, demo, java_script_enabled=False) as page:
        page.goto(f"/records/{key}")
        page.get_by_role("link", name="Retire").click()
        press(page, "Retire")
        expect(page.locator("#axes")).to_contain_text("retired")


def test_live_updates_keep_the_place_the_focus_and_the_typing(page, demo):
    mine = propose(demo, "Builds are reproducible")
    propose(demo, "Images are pinned")
    page.set_viewport_size({"width": 1280, "height": 420})
    live(page, "/inbox")
    field = page.locator(f"#p-{mine}").get_by_role("textbox")
    field.fill("Half a thou")
    page.keyboard.press("ArrowLeft")
    top = field.bounding_box()["y"]
    assert page.evaluate("scrollY") > 0
    asked = ("--directive", "--scope", "engineering")
    demo.place.agent("payments").note("Filed from a shell", *asked, kind="constraint")
    expect(page.locator("#release")).to_have_text("Show 1 new")
    page.keyboard.type("!")
    expect(field).to_have_value("Half a tho!u")
    assert field.bounding_box()["y"] == pytest.approx(top, abs=1)

    demo.operator("ratify", id=mine)
    expect(page.locator(f"#p-{mine}")).to_have_class(re.compile("outdated"))
    expect(field).to_be_focused()
    expect(field).to_have_value("Half a tho!u")


def test_the_keyboard_reaches_a_correction(page, demo):
    key = demo.operator.note("Zeppelins are out of stock")
    live(page, "/log")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    page.keyboard.press("?")
    expect(page.locator("#keys")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.type("gr")
    page.wait_for_url("**/records")
    page.keyboard.type("jjk")
    expect(page.locator("[data-row]").first).to_be_focused()
    page.keyboard.type("/zeppelins")
    expect(page.locator("[data-row]")).to_have_count(1)
    for stroke in ("Escape", "j", "Enter"):
        page.keyboard.press(stroke)
    page.wait_for_url(f"**/records/{key}")
    retire = page.locator("#acts").get_by_role("link", name="Retire")
    for closing in ("Escape", "Control+Enter"):
        retire.press("Enter")
        expect(page.locator("#sheet textarea")).to_be_focused()
        page.keyboard.press(closing)
        if closing == "Escape":
            expect(retire).to_be_focused()
    expect(page.locator("#axes")).to_contain_text("retired")


def test_every_view_fits_a_phone_and_the_theme_is_kept(browser, demo):
    phone = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
    with visiting(browser, demo, **phone) as page:
        for path, heading in (
            VIEWS | {RETRIES: "A charge", f"{RETRIES}/replace": "Replace"} | KNOWLEDGE
        ).items():
            page.goto(path)
            expect(page.locator("main h1")).to_contain_text(heading)
            assert page.evaluate("document.documentElement.scrollWidth") == 360, path
        expect(page.locator("body")).to_have_css("background-color", "rgb(19, 21, 23)")
        press(page, "Switch between light and dark")
        page.goto("/")
        expect(page.locator("body")).to_have_css("background-color", "rgb(250, 249, 247)")


def test_text_stays_text(page, demo):
    text = '</textarea></title>"><script>alert(1)</script> `<img src=x>` {{ 7 * 7 }}'
    sources = ["javascript:alert(1)", "//example.com/a", "https://example.com/a?b=<i>"]
    given = {"why": f"{text}\u202e", "tags": [text], "subject": text, "sources": sources}
    key = demo.agent.note(text, "constraint", directive=True, scope="engineering", **given)
    demo.operator.note(f"Rests on {text}", links=[f"depends_on:{key}"])
    search = f"/records?{urlencode({'q': text})}"
    own = f"/records/{key}"
    for path in ("/", "/inbox", "/log", "/view-as?scope=storefront", search, f"{own}/retract", own):
        page.goto(path)
        expect(page.locator("main")).to_contain_text("<script>alert(1)<")
        expect(page.locator("main :is(script, img)")).to_have_count(0)
    expect(page.locator("#prose p")).to_have_text(rf"{text}\u202e")
    expect(page.locator(".facts a:not([href^='/records'])")).to_have_text(sources[2:])
    expect(confirm(page, "Replace").get_by_label("The claim")).to_have_value(text)


def test_an_agent_sees_and_is_offered_only_its_own(browser, demo):
    hidden = "Most gateway errors clear|Tax rounds half up|Webhooks arrive|three times|over 500"
    own, proposed = demo.agent.note("Buttons are green"), propose(demo, "Deploys are announced")
    delivered = deliveries(demo)
    with visiting(browser, demo, demo.agent.token) as page:
        readable = {*VIEWS} - {"/freshness"} | {"/records?q=gateway+tax&standing=all"}
        for path in (*readable, "/scopes/payments?tab=context"):
            answer = page.request.get(path)
            assert answer.ok and not re.search(hidden, answer.text()), path
        rule = "/records/constraint.checkout-works-without-javascript"
        for path, status in (
            (RETRIES, 404),
            (f"{RETRIES}/retract", 404),
            (f"{rule}/retire", 403),
            ("/scopes/insights", 403),
            ("/log?scope=insights", 403),
            ("/view-as?scope=payments", 403),
            ("/freshness", 403),
        ):
            assert page.request.get(path).status == status, path
        page.goto("/records/interface.a-charge-answers-within-eight-seconds-or-raises")
        expect(page.locator("#graph .node")).to_have_count(2)  # not what it rests on
        expect(page.locator("#acts a, #told")).to_have_count(0)
        page.goto("/inbox")
        expect(page.locator(f"#p-{proposed}")).to_be_visible()
        expect(page.locator("#pending form")).to_have_count(0)
        page.goto(f"/records/{own}")
        expect(page.locator("#acts a")).to_have_text(["Publish", "Replace", "Retire", "Retract"])
        form = {"id": proposed, "csrf": page.locator("[name=csrf]").first.input_value()}
        assert page.request.post("/acts/ratify", form=form).status == 403
    assert state(demo, proposed, "authority") == ("pending",)
    assert deliveries(demo) == delivered


def test_bad_addresses_and_forms_get_a_page_that_says_why(demo):
    for path, status, why in (
        ("/records/nothing.here", 404, "You can read no record"),
        ("/scopes/paymnts", 422, "Did you mean"),
        ("/scopes/payments?tab=x", 400, "cannot be"),
        ("/records?after=x", 400, "not a cursor"),
        ("/records?q=a&after=2", 400, "not a cursor"),
        ("/reliability?page=0", 400, "a number from 1"),
        ("/records?trust=total", 422, "a level of trust"),
        ("/view-as?budget=5", 422, "budget"),
        ("/view-as?files=../x", 403, "outside"),
        ("/inbox/drift/abc", 404, "Look again"),
    ):
        answer = demo.operator.get(path)
        assert answer.status_code == status and why in answer.text, (path, answer.text[-900:])
    for act, form in (
        ("retract", {}),
        ("prefer", {}),
        ("retire", {"id": "abcd", "seen": "{"}),
        ("x", {}),
    ):
        assert demo.operator.post(f"/acts/{act}", data=form).status_code in (400, 404), act


def test_an_empty_base_says_what_to_do_until_something_is_filed(browser, repo):
    with serving(repo) as server, visiting(browser, server) as page:
        for path in {*VIEWS, "/scopes/project"} - {"/scopes/payments", "/view-as"}:
            assert 'class="empty"' in page.request.get(path).text(), path
        assert "Nothing to tell" in page.request.get("/view-as").text()
        live(page, "/")
        expect(page.locator(".empty")).to_contain_text("strata register")
        repo.note("The first thing")
        expect(page.locator("#recent")).to_contain_text("codex filed note The first thing")
        press(page, "Sign out")
        expect(page.locator("h1")).to_have_text("Sign in to Strata")
        page.refusals.append(401)
