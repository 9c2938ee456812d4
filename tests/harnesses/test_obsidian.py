"""The Obsidian plugin: installed by the command, then run in Node against a real server."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.places import TEAMS, empty_folder, unavailable
from support.server import serving

from strata.system.files import locked

ROOT = Path(__file__).resolve().parents[2]
RIG = ROOT / "tests" / "harnesses" / "obsidian"
PLUGIN = ".obsidian/plugins/strata-ledger"
NOTE = "# Retries\n\nWe retry five times.\nThe delay doubles.\n\nNothing else.\n"
MARKUP = '<img src=x onerror="alert(1)"> & <b>bold</b>'


def contents(folder):
    found = (path for path in folder.rglob("*") if ".git" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in found}


def vault_at(path):
    (path / ".obsidian").mkdir(parents=True)
    (path / ".obsidian" / "app.json").write_text("{}")
    return path


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """In a folder of its own, which may be a vault too."""
    place = empty_folder(tmp_path_factory.mktemp("obsidian"), "around/shop").operator
    place.git("init")
    place("init")
    place.write(".strata/fleet.yaml", TEAMS)
    place.write(".gitignore", "drafts/\n")
    place.write("api/cart.py", "def total():\n    return 1\n")
    place.commit()
    return place


@pytest.mark.parametrize("enabled", [None, "[]", '["calendar",\r\n "dataview"]\r\n'])
def test_installing_adds_only_the_plugin_and_is_undone(project, tmp_path, enabled):
    vault = vault_at(tmp_path / "my vault")
    listing = vault / ".obsidian" / "community-plugins.json"
    if enabled:
        listing.write_bytes(enabled.encode())
    before, own = contents(vault), contents(project.path)

    assert len(project("register", "--obsidian", vault)["files"]) == 5
    assert json.loads(listing.read_text()) == [*json.loads(enabled or "[]"), "strata-ledger"]
    assert json.loads((vault / PLUGIN / "manifest.json").read_text())["id"] == "strata-ledger"
    assert contents(project.path) == own  # no harness is wired
    project("unregister", "--obsidian", vault)
    assert contents(vault) == before


def test_a_preview_writes_nothing_and_a_second_run_keeps_what_is_the_users(project, tmp_path):
    vault = vault_at(tmp_path / "vault")
    before = contents(vault)
    assert f"+++ b/{PLUGIN}/main.js" in project("register", "--obsidian", vault, "--diff")["diff"]
    assert contents(vault) == before

    assert "filed as a copy" in project.run("register", "--obsidian", vault).stdout
    (vault / PLUGIN / "data.json").write_text('{"mine": 1}')
    styles = vault / PLUGIN / "styles.css"
    styles.write_text(styles.read_text() + ".strata-title { color: red }\n")
    installed = contents(vault)
    again = project("register", "--obsidian", vault)
    assert (again["files"], len(again["kept"])) == ({}, 1)
    project("unregister", "--obsidian", vault, "--dry-run", status=1)
    assert contents(vault) == installed

    assert "styles.css" in project("unregister", "--obsidian", vault, status=1)["left"][0]
    assert sorted(path.name for path in (vault / PLUGIN).iterdir()) == ["data.json", "styles.css"]


def test_a_vault_that_has_moved_is_told_its_new_place(project, tmp_path):
    project("register", "--obsidian", vault_at(tmp_path / "vault"))
    moved = Path(shutil.move(tmp_path / "vault", project.path / "moved"))
    assert project("register", "--obsidian", "moved")["files"] == {
        f"{PLUGIN}/place.json": "changed"
    }
    assert json.loads((moved / PLUGIN / "place.json").read_text())["in_project"] == "moved/"


def test_what_cannot_be_installed_is_refused_whole(project, tmp_path):
    assert project.refused("register", "--obsidian", tmp_path)["code"] == "no_vault"
    vault = vault_at(tmp_path / "vault")
    (vault / ".obsidian" / "community-plugins.json").write_text('["calendar"')
    before = contents(vault)
    assert "cannot be parsed" in project.refused("register", "--obsidian", vault)["message"]
    assert project.at(vault).refused("register", "--obsidian", ".")["code"] == "no_base"
    project.refused("register", "--obsidian", vault, "--harness", "codex", status=2)
    assert contents(vault) == before


@pytest.fixture(scope="module")
def modules():
    """The pinned packages, which are installed once for a checkout."""
    if not (shutil.which("node") and (npm := shutil.which("npm"))):
        unavailable("Node and npm are not installed.")
    folder, wanted = ROOT / ".obsidian_cache", (RIG / "package.json").read_text()
    done = folder / "installed.json"
    with locked(folder / "lock"):
        if not (done.exists() and done.read_text() == wanted):
            (folder / "package.json").write_text(wanted)
            flags = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
            ran = subprocess.run([npm, "install", *flags], cwd=folder, capture_output=True)
            if ran.returncode:
                unavailable(f"npm could not install: {ran.stderr.decode()[-300:]}")
            done.write_text(wanted)
    return folder / "node_modules"


def test_the_plugin_and_the_stand_in_fit_obsidians_typings(modules):
    folder = modules.parent / "checked"  # where the packages are found
    folder.mkdir(exist_ok=True)
    shutil.copy(ROOT / "src/strata/harnesses/obsidian/main.js", folder)
    shutil.copy(RIG / "runtime.js", folder)
    # Were the typings not found, everything would pass. So this must not.
    (folder / "wrong.js").write_text('require("obsidian").requestUrl({ address: "" });')
    flags = "--noEmit --checkJs --strict --noUnusedLocals --skipLibCheck --module node16"
    command = ["node", modules / "typescript/bin/tsc", *flags.split(), "--lib", "es2022,dom"]
    ran = subprocess.run(
        [*command, "main.js", "runtime.js", "wrong.js"], cwd=folder, capture_output=True, text=True
    )
    assert [line.partition("(")[0] for line in ran.stdout.splitlines()] == ["wrong.js"], ran.stdout


@contextmanager
def driving(modules, environment):
    """Gives `user(action, ...)`, which does one of driver.js's actions and returns the screen."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    env = environment | {"NODE_PATH": str(modules)}
    with subprocess.Popen(["node", RIG / "driver.js"], env=env, **pipes) as node:

        def user(*action):
            print(json.dumps(action, default=str), file=node.stdin, flush=True)
            screen = SimpleNamespace(**json.loads(node.stdout.readline()))
            assert not screen.faults, (screen.faults, screen.modal, screen.notices)
            screen.titles = [record["title"] for record in screen.records]
            return screen

        yield user


@pytest.fixture(scope="module")
def rig(project, modules):
    with serving(project) as server, driving(modules, project.env) as user:
        api = server.client("ada", "--operator")

        def open_(vault=project.path, token=api.token):
            if not (vault / PLUGIN).exists():
                project("register", "--obsidian", vault_at(vault))
            user("start", vault)
            user("click", "Open Strata")
            if token:
                user("settings")
                user("fill", {"Server": server.link, "Token": f" {token}\n"})
                return user("click", "Save and connect")
            return user("tick")

        yield SimpleNamespace(server=server, api=api, user=user, open=open_)


def newest(api):
    return api("show", id=api("catalog", limit=1)["records"][0]["id"])


def test_it_says_how_to_connect_and_keeps_the_token_out_of_the_vault(project, rig):
    user, server = rig.user, rig.server
    screen = rig.open(token=None)
    assert "strata token create" in screen.status and not screen.requests
    user("click", "Connect…")
    for address, token, said in (
        ("localhost:7411", rig.api.token, "must look like"),
        (server.url, "strata_wrong", "unknown, expired or revoked"),
    ):
        user("fill", {"Server": address, "Token": token})
        assert said in user("click", "Save and connect").status

    user("fill", {"Server": server.link, "Token": rig.api.token})
    screen = user("click", "Save and connect")
    assert "Connected to shop as ada, an operator." in screen.modal
    assert all(url.startswith(f"{server.url}/api/v1/") for url in screen.requests)
    assert screen.storage["strata-url"] == server.url  # without the link's secret
    secret = rig.api.token.encode()
    assert not [path for path, data in contents(project.path).items() if data and secret in data]


def test_a_server_that_stops_is_said_to_be_out_of_reach(project, rig):
    rig.open()
    with serving(project) as other:
        rig.user("fill", {"Server": other.url})
        assert "Connected" in rig.user("click", "Save and connect").html
    screen = rig.user("tick")
    assert "Cannot reach" in screen.status and screen.pager == ["Try again", "Connect…"]


def test_it_browses_searches_and_pages_by_scope_and_follows_writes(project, rig):
    user = rig.user
    rig.open()
    assert "Nothing is filed in web yet" in user("fill", {"Scope": "web"}).status
    project.load({"kind": "note", "title": f"Widget {n}", "scope": "web"} for n in range(30))
    rig.api.note("Widget of another scope", scope="api")
    first = user("tick")
    assert first.status.startswith("1–25 of 30 records") and "web (30)" in first.scopes
    assert first.records[0]["axes"] == ["context", "current", "asserted"]
    second = user("click", "Next")
    assert second.pager == ["Previous"]
    assert sorted(first.titles + second.titles) == sorted(f"Widget {n}" for n in range(30))

    first, second = user("fill", {"Search": "widget"}), user("click", "Next")
    assert len({*first.titles, *second.titles}) == 30 and second.pager == ["Previous"]
    assert user("click", "Previous").titles == first.titles
    assert "Nothing in web matches" in user("fill", {"Search": "zebra"}).status
    rig.api.note("A zebra crossed", scope="web")
    assert user("tick").titles == ["A zebra crossed"]


def test_adding_keeps_a_refused_form_and_shows_markup_as_text(rig):
    user = rig.user
    rig.open()
    user("click", "Add a record")
    user("fill", {"The claim": MARKUP, "Kind": "decision", "Scope": "api", "Make it": True})
    assert "A decision says why" in user("click", "File").problem
    user("fill", {"Why": MARKUP})
    screen = user("twice", "File")
    assert screen.modal is None and screen.titles.count(MARKUP) == 1
    assert screen.records[0]["axes"][0] == "directive"
    filed = newest(rig.api)
    assert (filed["why"], filed["scope"], filed["author"]["user"]) == (MARKUP, "api", "ada")
    screen = user("click", "Retire", MARKUP)
    assert "stops binding the agents of api" in screen.modal
    assert "<img" not in screen.html and "<b>" not in screen.html


def test_replacing_and_retiring_show_their_impact_first(project, rig):
    api, user = rig.api, rig.user
    carried = {"slug": "cart", "tags": ["money"], "paths": ["api/**"], "forbid": "float"}
    carried |= {"sections": {"Implication": "Round last"}, "scope": "api", "kind": "constraint"}
    anchors = ["api/cart.py", "api/cart.py#total"]
    old = api.note("Totals are in cents", directive=True, anchors=anchors, **carried)
    api.note(resting := "Invoices add totals", links=[f"depends_on:{old}"], scope="api")
    project.write("api/cart.py", "def total():\n    return 2\n")
    assert rig.open().records[1]["axes"] == ["directive", "current", "asserted", "drifted"]

    assert "reaches 1 record:Invoices add" in user("click", "Replace", "Totals are in cents").modal
    user("fill", {"The claim": "Totals are in pence", "It describes": True})
    assert "Totals are in cents" not in user("click", "Replace").titles
    new = newest(api)
    assert {name: new[name] for name in carried} == carried
    assert (new["supersedes"], new["authority"], new["flags"]) == ([old], "directive", [])
    assert [(a["symbol"], a["lines"]) for a in new["addresses"]] == [(None, None), ("total", None)]

    assert "depends_on “Totals are in cents” (superseded" in user("click", "Replace", resting).modal
    user("click", "Cancel")
    user("click", "Retire", "Totals are in pence")
    assert "Totals are in pence" in user("click", "Cancel").titles
    user("click", "Retire", "Totals are in pence")
    user("fill", {"Why": "No carts"})
    assert user("click", "Retire").notices == ["Retired constraint.cart."]
    assert api("show", id=new["id"])["reason"] == "No carts"
    ended = user("fill", {"Standing": "all"}).records[0]
    assert (ended["axes"][1], ended["buttons"]) == ("retired", [])


def test_an_edit_keeps_the_standing_and_is_refused_once_overtaken(rig):
    api, user = rig.api, rig.user
    api.note("Bill by the secnod", "decision", why="Fair", standing="unsettled", scope="api")
    rig.open()
    user("click", "Replace", "Bill by the secnod")
    user("fill", {"The claim": "Bill by the second"})
    user("click", "Replace")
    new = newest(api)
    assert (new["title"], new["standing"]) == ("Bill by the second", "unsettled")

    user("click", "Retire", "Bill by the second")
    api("status", id=new["id"], standing="current")
    assert "has changed since you saw it" in user("click", "Retire").problem
    assert api("show", id=new["id"])["standing"] == "current"


def test_an_agents_token_gets_only_an_agents_rights(rig):
    rig.api.note("Only people decide this", scope="api")
    screen = rig.open(token=rig.server.token("bot", "--scope", "api"))
    assert [name.split()[0] for name in screen.scopes] == ["All", "company", "api", "task"]
    rig.user("click", "Retire", "Only people decide this")
    screen = rig.user("click", "Retire")
    assert "operator" in screen.problem and "Only people decide this" in screen.titles


@pytest.mark.parametrize(
    ("vault", "note", "file"),
    [
        (".", "docs/C# root.md", "docs/C# root.md"),
        ("docs", "inner.md", "docs/inner.md"),
        ("..", "shop/docs/outer.md", "docs/outer.md"),
    ],
)
def test_a_selection_points_at_its_lines_and_the_canvas_at_its_note(
    project, rig, vault, note, file
):
    user, vault = rig.user, (project.path / vault).resolve()
    project.write(file, "Not saved yet.\n")
    rig.open(vault)
    assert user("select", note, NOTE, "").offered == []
    assert f"{file}:3-4" in user("select", note, NOTE, "five times.\nThe delay doubles.\n").modal
    user("fill", {"The claim": file, "Scope": "company"})
    assert user("click", "File").records[0]["anchors"] == [f"{file}:3-4"]

    project.write(file, f"Above.\n\n{NOTE}")
    user("click", "Refresh")
    assert user("click", f"{file}:5-6", file).opened == [{"path": note, "line": 4}]

    rig.api.note(f"Code beside {file}", anchors=["api/cart.py"], scope="company")
    user("fill", {"Scope": "company"})
    assert user("click", "Draw the canvas").opened == [{"path": "Strata (company).canvas"}]
    canvas = json.loads((vault / "Strata (company).canvas").read_text())
    files = [node["file"] for node in canvas["nodes"] if node["type"] == "file"]
    assert note in files and all((vault / each).is_file() for each in files)
    assert ("`api/cart.py`\\n\\nNot in this vault" in json.dumps(canvas)) == (note == "inner.md")
    ends = {edge[end] for edge in canvas["edges"] for end in ("fromNode", "toNode")}
    assert ends and ends <= {node["id"] for node in canvas["nodes"]}


def test_a_note_elsewhere_is_filed_as_a_copy(rig, tmp_path):
    vault = tmp_path / "my notes"
    rig.open(vault)
    (vault / "a&b.md").write_text("")
    assert "a copy" in rig.user("select", "a&b.md", NOTE, "The delay doubles.", "command").modal
    rig.user("click", "File")
    filed = newest(rig.api)
    assert (filed["anchors"], filed["sections"]) == ([], {"Note": "The delay doubles."})
    assert filed["sources"] == ["obsidian://open?vault=my%20notes&file=a%26b.md"]


@pytest.mark.parametrize(
    ("note", "said"), [("behind.md", "does not have that text"), ("drafts/a.md", "git shares")]
)
def test_lines_that_the_server_does_not_have_are_never_pointed_at(project, rig, note, said):
    rig.open()
    project.write(note, "")
    rig.user("select", note, NOTE, "We retry five times.")
    project.write(note, NOTE.replace("five", "two"))  # as in a server's own checkout
    assert said in rig.user("click", "File").problem
    rig.user("fill", {"Point at": False, "The claim": note})
    assert rig.user("click", "File").records[0]["anchors"] == []
    assert newest(rig.api)["sections"] == {"Note": "We retry five times."}


def test_only_a_canvas_that_is_ours_and_unchanged_is_drawn_over(project, rig):
    def draw():
        return project.path / rig.user("command", "Draw the canvas").opened[0]["path"]

    rig.api.note("First card")
    rig.open()
    theirs = project.write("Strata.canvas", '{"nodes": [], "edges": []}')
    ours = draw()
    assert ours.name == "Strata 2.canvas" and theirs.read_text() == '{"nodes": [], "edges": []}'

    saved = json.loads(ours.read_text())  # saving may reorder, and fill in defaults
    saved["nodes"].reverse()
    saved["edges"] = [edge | {"fromSide": "top"} for edge in saved["edges"]]
    ours.write_text(json.dumps(saved, sort_keys=True))
    rig.api.note("Second card")
    assert draw() == ours and "Second card" in ours.read_text()

    ours.write_text(edited := ours.read_text().replace("Second card", "My words"))
    assert draw().name == "Strata 3.canvas" and ours.read_text() == edited

    rig.api.note("Third card", links=[f"depends_on:{newest(rig.api)['id']}"])
    saved = json.loads((third := draw()).read_text())
    saved["edges"][0]["color"] = "#123456"
    third.write_text(json.dumps(saved))
    assert draw().name == "Strata 4.canvas"
