"""Driving the console in a browser."""

from contextlib import contextmanager

from playwright.sync_api import expect

expect.set_options(timeout=30_000)

WIDE = {"width": 1280, "height": 800}


@contextmanager
def visiting(browser, server, token=None, **options):
    """A signed-in page. It must log no error, and ask nothing of another host."""
    options = {"viewport": WIDE, "reduced_motion": "reduce"} | options
    with browser.new_context(base_url=server.url, **options) as context:
        context.request.get(f"/sign-in?token={token}" if token else server.link, max_redirects=0)
        page, faults, asked = context.new_page(), [], []
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda request: asked.append(request.url))

        def check():
            # The browser logs the status of each refusal, so a test names those that it expects.
            found = [f for f in faults if not any(f"status of {n}" in f for n in page.refusals)]
            found += [url for url in asked if not url.startswith(f"{server.url}/")]
            faults[:], asked[:], page.refusals = [], [], []
            assert found == [], found

        page.refusals, page.check = [], check
        yield page
        check()


def live(page, path):
    page.goto(path)
    expect(page.locator("#pulse")).to_have_text("Live")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def confirm(page, act, within="#acts"):
    page.locator(within).get_by_role("link", name=act, exact=True).click()
    expect(page.locator("#sheet")).to_be_visible()
    return page.locator("#sheet")


def let_go(page, saying):
    """Let the inbox's cards move, once its button says this."""
    expect(page.locator("#release")).to_contain_text(saying)
    page.locator("#release").click()
    expect(page.locator("#release")).to_be_hidden()


def case(page, text):
    return page.locator("article").filter(has_text=text)


def state(demo, key, *fields):
    record = demo.operator("show", id=key)
    return tuple(record[field] for field in fields)


def propose(demo, title):
    return demo.agent.note(title, "constraint", directive=True, scope="engineering")
