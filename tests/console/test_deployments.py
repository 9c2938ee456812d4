"""An operator's main jobs, on each way of running a server that the demo is not."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect
from support.console import case, confirm, live, press, state, visiting
from support.judges import ADMIT, BIND, DOWN, fleet, says
from support.postgres import free_port
from support.scripted_model import ScriptedModel
from support.server import serving
from support.tls_proxy import tls_proxy

pytestmark = pytest.mark.xdist_group("console")

OFF_TOPIC = says("decline", "Food is off topic.")


@pytest.fixture(params=["postgresql", "tls", "judge"])
def server(request, repo, tmp_path):
    fleet(repo, api="approval: operator")
    with ExitStack() as stack:
        options = ()
        if request.param == "postgresql":
            database = request.getfixturevalue("database_url")
            repo("init", "--database-url", database)
            repo = repo.using(STRATA_DATABASE_URL=database)
        elif request.param == "judge":
            model = stack.enter_context(ScriptedModel())
            model.play(BIND, OFF_TOPIC, ADMIT, OFF_TOPIC, DOWN)  # in the order of the jobs
            repo = repo.using(**model.environment, STRATA_MANAGER_MODEL="qwen3:8b")
        else:
            port, outer = free_port(), free_port()
            options = ("--port", port, "--url", f"https://localhost:{outer}")
        server = stack.enter_context(serving(repo, *options))
        server.way = request.param
        server.operator = server.client("ops", "--operator")
        server.agent = server.client("bot", "--scope", "api", "--harness", "codex")
        if server.way == "tls":  # only the browser goes through it
            stack.enter_context(tls_proxy(tmp_path / "caddy", outer, port))
            server.url = f"https://localhost:{outer}"
        yield server


def toast(page):
    return page.locator(".toast").last


def sign_in(page, server, token):
    page.goto("/")
    page.refusals.append(401)
    press(page, "Sign out")
    page.get_by_label("Token").fill(token)
    press(page, "Sign in")
    expect(page.locator("#pulse")).to_have_text("Live")
    [cookie] = page.context.cookies()
    assert cookie["secure"] == (server.way == "tls")


def file(page, title):
    page.goto("/records")
    sheet = confirm(page, "New record", "main")
    sheet.get_by_label("The claim").fill(title)
    sheet.locator("[name=scope]").select_option("api")
    press(sheet, "File")


def replace(page, title):
    sheet = confirm(page, "Replace")
    sheet.get_by_label("The claim").fill(title)
    press(sheet, "Replace")


def test_the_main_jobs(browser, server):
    with visiting(browser, server, ignore_https_errors=True) as page:
        sign_in(page, server, server.operator.token)
        file(page, "Refunds take three days")
        expect(toast(page)).to_contain_text('"Refunds take three days" is filed in api')
        toast(page).get_by_role("link", name="Open the record").click()
        replace(page, "Refunds take four days")
        expect(page.locator("main h1")).to_have_text("Refunds take four days")
        edited = page.url.rpartition("/")[2]

        sheet = confirm(page, "Retire")
        server.operator("status", id=edited, standing="unsettled", reason="Ask the bank")
        page.refusals.append(409)
        press(sheet, "Retire")
        expect(sheet.get_by_role("alert")).to_contain_text('made it unsettled ("Ask the bank")')
        assert state(server, edited, "standing") == ("unsettled",)

        page.goto("/")
        page.locator(".find input").fill("refund")
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text("Refunds take four days")
        expect(page.locator("main")).not_to_contain_text("Refunds take three days")

        live(page, "/inbox")
        rule = server.agent.note("Money is never a float", "constraint", directive=True)
        # Sooner than the page's own timer, so it came by the stream.
        card = case(page, "Money is never a float")
        expect(card).to_be_visible(timeout=20_000)
        page.reload()  # it may have come before its judge had ruled, and so be out of date
        press(card, "Ratify")
        expect(toast(page)).to_contain_text('"Money is never a float" is ratified, and binds api')
        assert state(server, rule, "authority") == ("directive",)

        if server.way == "judge":
            judged_jobs(page, server)


def judged_jobs(page, server):
    """What an agent files goes to the judge, and the page says what the judge said."""
    sign_in(page, server, server.agent.token)
    file(page, "Lunch is at noon")
    expect(toast(page)).to_contain_text('"Lunch is at noon" is declined. Food is off topic.')
    file(page, "Orders are kept for a year")
    expect(toast(page)).to_contain_text('"Orders are kept for a year" is filed in api')
    toast(page).get_by_role("link", name="Open the record").click()
    expect(page.locator("main h1")).to_have_text("Orders are kept for a year")
    kept = page.url.rpartition("/")[2]
    replace(page, "Lunch is at noon, daily")
    expect(toast(page)).to_contain_text('is declined ("Food is off topic.")')
    assert state(server, kept, "authority", "standing") == ("context", "current")
    file(page, "Nobody judged this")
    expect(toast(page)).to_contain_text("It waits for its judge")

    sign_in(page, server, server.operator.token)
    live(page, "/inbox")
    card = case(page, "Nobody judged this")
    expect(card).to_contain_text("Waiting for its judge")
    press(card, "Ratify")
    expect(toast(page)).to_contain_text('"Nobody judged this" enters memory as context')
