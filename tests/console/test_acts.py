"""An act in the console does what was shown, once, or nothing."""

import re

import pytest
from playwright.sync_api import expect
from support.console import case, confirm, let_go, live, press, propose, state

pytestmark = pytest.mark.xdist_group("console")


def own_rule(demo, title, **more):
    """A binding directive that the agent may ask to end."""
    key = demo.lead.note(title, "constraint", directive=True, **more)
    demo.operator("ratify", id=key)
    return key


def centre(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def toast(page):
    return page.locator(".toast").last


def filed(demo, title):
    return [r for r in demo.operator("catalog", limit=999)["records"] if r["title"] == title]


def test_nothing_in_the_inbox_moves_under_the_pointer(page, demo):
    below = propose(demo, "Unread, and below")
    aimed = propose(demo, "Read, and aimed at")
    live(page, "/inbox")
    button = page.locator(f"#p-{aimed}").get_by_role("button", name="Ratify")
    spot = centre(button)
    arrived = propose(demo, "Arrived meanwhile")
    expect(page.locator("#release")).to_have_text("Show 1 new")
    page.mouse.click(*spot)
    expect(toast(page)).to_contain_text('"Read, and aimed at" is ratified, and binds engineering')
    expect(page.locator("#release")).to_have_text("Show 1 new, and clear 1")
    assert centre(button) == spot
    page.mouse.click(*spot)
    let_go(page, "Show 1 new")
    expect(case(page, "Arrived meanwhile")).to_be_visible()
    expect(case(page, "Read, and aimed at")).to_have_count(0)
    assert state(demo, aimed, "authority") == ("directive",)
    for key in (below, arrived):
        assert state(demo, key, "authority") == ("pending",)
        demo.operator("decline", id=key)


def test_a_double_click_does_not_reach_into_the_confirmation_that_it_opens(page, demo):
    key = demo.operator.note("Clicked at twice")
    live(page, f"/records/{key}")
    # Time stands still, so that the second click is in time however slow the machine is.
    page.evaluate("window.setTimeout = () => 0; 0")
    button = confirm(page, "Retire").get_by_role("button", name="Retire")
    page.evaluate("addEventListener('submit', () => (window.wasSent = true))")
    page.mouse.click(*centre(button))
    assert not page.evaluate("window.wasSent")


def test_a_confirmation_that_was_overtaken_is_refused_with_what_changed(page, demo):
    key = demo.lead.note("Banners are blue", "constraint", directive=True)
    live(page, f"/records/{key}")
    sheet = confirm(page, "Ratify")
    sheet.get_by_role("textbox").fill("Agreed")
    demo.operator("ratify", id=key)
    demo.lead("retire", id=key, reason="They are red now")
    press(sheet, "Ratify")
    page.refusals += [409, 403]
    expect(sheet.get_by_role("alert")).to_contain_text(
        'ratified it; then agent codex asked to retire it ("They are red now")'
    )
    expect(sheet.get_by_role("button", name="Ratify")).to_be_disabled()
    press(sheet, "Look again")
    expect(sheet.get_by_role("alert")).to_contain_text("You may: Approve removal")
    assert state(demo, key, "standing") == ("current",)

    sheet.get_by_role("link", name="Cancel").click()
    confirm(page, "Retract").get_by_role("textbox").fill("Never agreed")
    demo.operator("decline", id=key)
    press(sheet, "Retract")
    press(sheet, "Look again")
    expect(sheet.get_by_role("alert")).to_be_hidden()
    expect(sheet.get_by_role("textbox")).to_have_value("Never agreed")
    press(sheet, "Retract")
    expect(toast(page)).to_contain_text('"Banners are blue" is retracted, and stops binding')


def test_a_card_that_a_colleague_settled_says_so_and_overrules_nobody(page, demo):
    key = propose(demo, "Standups are at dawn")
    live(page, "/inbox")
    card = page.locator(f"#p-{key}")
    card.get_by_role("textbox").fill("Half typed")
    form = card.locator("form").evaluate("form => Object.fromEntries(new FormData(form))")
    demo.operator("decline", id=key, reason="Too early")
    expect(card.locator(".outcome")).to_contain_text('declined it ("Too early")')
    expect(card.get_by_role("button", name="Ratify")).to_be_disabled()
    expect(card.get_by_role("textbox")).to_have_value("Half typed")
    # As a page that had not yet heard would send it.
    assert page.request.post("/acts/ratify", form=form).status == 409
    assert state(demo, key, "authority") == ("declined",)


def test_a_form_that_is_sent_again_after_a_lost_reply_files_once(page, demo):
    live(page, "/records")
    sheet = confirm(page, "New record", "main")
    sheet.get_by_label("The claim").fill("Sent twice, filed once")

    def lose_the_reply(route):
        route.fetch()
        route.fulfill(status=502, body="Bad gateway")

    page.route("**/acts/file", lose_the_reply, times=1)
    page.refusals.append(502)
    press(sheet, "File")
    expect(sheet.get_by_role("alert")).to_contain_text("did not answer")
    page.keyboard.press("Escape")
    expect(toast(page)).to_contain_text("Your text is kept")
    confirm(page, "New record", "main")
    expect(sheet.get_by_label("The claim")).to_have_value("Sent twice, filed once")
    press(sheet, "File")
    expect(toast(page)).to_contain_text("done when it was first sent")
    assert len(filed(demo, "Sent twice, filed once")) == 1

    confirm(page, "New record", "main")
    expect(sheet.get_by_label("The claim")).to_have_value("")
    sheet.get_by_label("The claim").fill("Clicked twice, filed once")
    sheet.get_by_role("button", name="File").dblclick(delay=100)
    expect(toast(page)).to_contain_text('"Clicked twice, filed once" is filed in')
    toast(page).get_by_role("link", name="Open the record").click()
    expect(page.locator("main h1")).to_have_text("Clicked twice, filed once")
    assert len(filed(demo, "Clicked twice, filed once")) == 1


def test_each_of_two_removals_has_its_own_button(page, demo):
    key = own_rule(demo, "Carousels never autoplay")
    demo.lead("retract", id=key, reason="Nobody said so")
    demo.lead("retire", id=key)
    live(page, "/inbox")
    card = page.locator(f"#p-{key}")
    expect(card).to_contain_text(re.compile("Approve retraction:.*It is retracted", re.S))
    press(card, "Approve retirement")
    expect(card.locator(".outcome")).to_contain_text("is retired, and stops binding engineering")
    assert state(demo, key, "standing") == ("retired",)
    demo.operator("retract", id=key, reason="So")


def test_confirmations_name_the_main_consequence(page, demo):
    old = own_rule(demo, "Icons are filled")
    new = demo.lead.note("Icons are outlined", "constraint", directive=True, supersedes=[old])
    ends = 'Icons are filled is superseded by "Icons are outlined", and stops binding engineering'
    live(page, "/inbox")
    expect(page.locator(f"#p-{new}")).to_contain_text(ends)
    page.goto(f"/records/{new}")
    sheet = confirm(page, "Ratify")
    expect(sheet).to_contain_text(ends)
    press(sheet, "Ratify")
    expect(toast(page)).to_contain_text('"Icons are filled" is superseded')

    page.goto(f"/records/{old}")
    expect(confirm(page, "Restore")).to_contain_text('"Icons are outlined", stays. Both then bind')
    page.keyboard.press("Escape")
    confirm(page, "Retract").get_by_role("textbox").fill("It was never so")
    expect(sheet.locator("#stakes li")).to_have_text(["It is retracted."])
    press(sheet, "Retract")
    confirm(page, "Restore").get_by_role("textbox").fill("It was")
    expect(sheet).to_contain_text('It is superseded by "Icons are outlined"')
    press(sheet, "Restore")
    expect(toast(page)).to_contain_text('"Icons are filled" is superseded')
    assert state(demo, old, "standing", "superseded_by") == ("superseded", [new])


def test_a_rejected_record_is_restored_as_rejected(page, demo):
    key = demo.operator.note("Use tables for layout", "decision", why="Old", standing="rejected")
    demo.operator("retire", id=key)
    page.goto(f"/records/{key}")
    sheet = confirm(page, "Restore")
    sheet.get_by_role("textbox").fill("Worth remembering")
    press(sheet, "Restore")
    expect(toast(page)).to_contain_text('"Use tables for layout" is rejected.')


def test_drift_says_that_a_directive_ends_and_that_an_anchor_is_dropped(page, demo):
    code = demo.place.write("shop/badge.py", "def badge(count):\n    return min(count, 99)\n")
    given = {"directive": True, "scope": "storefront", "anchors": ["shop/badge.py#badge"]}
    key = demo.operator.note("Badges stop at 99", "constraint", **given)
    code.unlink()
    page.goto("/inbox")
    card = "article:has-text('Badges stop at 99')"
    while not page.locator(card).count():  # a page checks anchors for only so long
        page.reload()
    expect(confirm(page, "Retire", card)).to_contain_text(
        "is retired, and stops binding storefront"
    )
    page.keyboard.press("Escape")
    sheet = confirm(page, "Replace", card)
    expect(sheet).to_contain_text(re.compile("drops the anchor at shop/badge.py.*code is gone"))
    sheet.get_by_label("It describes today's code").uncheck()
    expect(sheet).not_to_contain_text("drops the anchor")
    sheet.get_by_label("It describes today's code").check()
    press(sheet, "Replace")
    expect(toast(page)).to_contain_text("drops the anchor")
    [new] = state(demo, key, "superseded_by")[0]
    assert state(demo, new, "anchors", "authority") == ([], "directive")


def test_a_records_page_does_not_swap_the_diff_that_is_being_accepted(page, demo):
    code = "def ship(cents):\n    return cents > {}\n"
    demo.place.write("shop/ship.py", code.format(5000))
    demo.place.git("add", "shop/ship.py")
    demo.place.git("commit", "-m", "Ship large orders free", "shop/ship.py")
    key = demo.operator.note("Large orders ship free", "fact", anchors=["shop/ship.py#ship"])
    demo.place.write("shop/ship.py", code.format(6000))
    live(page, f"/records/{key}")
    demo.place.write("shop/ship.py", code.format(1))
    demo.operator.note("Any write brings pages up to date")
    expect(page.locator("#code .outcome")).to_contain_text("no longer as it is shown")
    expect(page.locator("#code tr.in")).to_contain_text("6000")
    let_go(page, "Show 1 new")
    expect(page.locator("#code tr.in")).to_contain_text("cents > 1")
    press(page, "Still holds")
    expect(toast(page)).to_contain_text('"Large orders ship free" is anchored anew')
    expect(page.locator("#axes")).not_to_contain_text("drifted")


def test_an_agents_request_is_not_called_done(page, demo):
    key = own_rule(demo, "Fonts are self-hosted")
    answer = demo.lead.post(
        "/acts/retire", data={"id": key}, headers={"Accept": "application/json"}
    )
    assert answer.json()["message"].startswith(
        '"Fonts are self-hosted" goes on binding engineering, platform, payments, storefront, '
        "and is not retired until"
    )
    demo.operator("decline", id=key)


def test_replacing_the_words_leaves_all_else_as_it_was(page, demo):
    text = " ".join(f"Step {n} of a rollback is rehearsed." for n in range(20))
    demo.place.write("ROLLBACK.md", f"# Rollbacks\n\n{text}\n")
    demo.place("ingest", "ROLLBACK.md")
    [passage] = filed(demo, "Rollbacks")
    guards = {"forbid": "\tvar ", "check": "make lint\nmake test", "paths": ["shop/*.{js,ts}"]}
    rule = demo.operator.note("No var", "constraint", directive=True, why="A\rB  \n C", **guards)
    question = demo.operator.note("How wide is a cart?", "open-question")
    demo.operator("answer", id=question, text="Forty")
    rejected = demo.operator.note("Use frames", "decision", why="Old", standing="rejected")
    binding = own_rule(demo, "Prices end in 99")
    typo = demo.lead.note("Prcies are round", "constraint", directive=True, supersedes=[binding])
    same = (*guards, "why", "passage", "answer", "standing", "kind")
    for old in (passage["id"], rule, question, rejected, typo):
        before = state(demo, old, *same)
        page.goto(f"/records/{old}/replace")
        page.get_by_label("The claim").fill(f"Reworded {old[:6]}")
        press(page, "Replace")
        expect(page.locator("main h1")).to_have_text(f"Reworded {old[:6]}")
        assert state(demo, page.url.rpartition("/")[2], *same) == before
    assert state(demo, binding, "standing") == ("superseded",)


def test_a_reason_typed_in_a_card_that_came_live_survives_a_refresh(page, demo):
    live(page, "/inbox")
    key = propose(demo, "Lunch is at eleven")
    let_go(page, "Show 1 new")
    card = page.locator(f"#p-{key}")
    card.get_by_role("textbox").fill("Nobody is hungry")
    other = propose(demo, "Tea is at three")
    let_go(page, "Show 1 new")
    expect(card.locator("form")).to_have_count(1)
    press(card, "Decline")
    expect(card.locator(".outcome")).to_have_text('"Lunch is at eleven" is declined.')
    assert state(demo, key, "reason") == ("Nobody is hungry",)
    demo.operator("decline", id=other)
