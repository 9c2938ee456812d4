"""One server and one browser for all the console's tests.

Each test changes only records of its own, or ones of the example that no other test looks at, so
they run in any order.
"""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from support.console import WIDE, visiting
from support.places import STRATA, Place, empty_folder, unavailable
from support.server import Server

QUIET = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update"


@pytest.fixture(scope="package")
def browser():
    if not (program := shutil.which("chromium")):
        unavailable("There is no `chromium` on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET.split())


@pytest.fixture(scope="package")
def demo(browser, tmp_path_factory):
    place = empty_folder(tmp_path_factory.mktemp("console"))
    log, command = place.path.parent / "log", [STRATA, "demo", "--serve", "--json"]
    env = place.env | {"TMPDIR": str(place.path)}
    with (
        log.open("wb") as errors,
        subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=errors) as process,
    ):
        try:
            started = json.loads(process.stdout.readline() or "{}")
            assert "link" in started, (started, log.read_text())
            root = Path(re.search("The example is in (.+), until", log.read_text())[1])
            shop = Place(root, place.env | {"STRATA_HOME": str(root.parent / "home")}).operator
            server = Server(shop, process, started["url"], started["link"], log)
            server.operator = server.client("ops", "--operator")
            server.agent = server.client("bot", "--scope", "storefront", "--harness", "codex")
            # In a scope where an agent's directive, and its removal, wait for approval.
            server.lead = server.client("lead", "--scope", "engineering", "--harness", "codex")
            yield server
            for client in server.clients:
                client.close()
        finally:
            process.terminate()
    assert "Traceback" not in log.read_text(), log.read_text()
    assert not list(place.path.iterdir()), "the demo leaves nothing behind"


@pytest.fixture(scope="package")
def operator_page(browser, demo):
    """One for all, since a new one costs a process."""
    with visiting(browser, demo) as page:
        yield page


@pytest.fixture
def page(operator_page):
    operator_page.set_viewport_size(WIDE)
    yield operator_page
    operator_page.check()
