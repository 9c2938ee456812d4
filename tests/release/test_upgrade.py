"""What the first release wrote opens whole. That release itself is run to write it."""

import json
import subprocess

import pytest
from support.hook_client import Harness, reading, rule, writing
from support.places import TEAMS, empty_folder
from support.records import missing_from
from support.server import serving
from support.tested_project import CODE, TESTS, UNITTEST, claude, codex

pytestmark = pytest.mark.xdist_group("upgrade")

EVERY_RECORD = ("--standing", "all", "--authority", "directive,context,pending,declined")


def as_released(place, release):
    """The same `strata` command, as it was before the package was upgraded."""
    old = place.using(PYTHONPATH=str(release / "src"))
    assert old.run("--version").stdout == "strata 0.1.0\n"
    assert old.run("why", "--help").returncode == 2, "today's code answered"
    return old


def start_project(place):
    place.git("init")
    place.write("calc.py", CODE)
    place.write("test_calc.py", TESTS)
    place.write("docs/money.md", "# Money\n\nAmounts are whole cents, and never floats.\n")
    place.write(".gitignore", "__pycache__/\n")
    place.write("../world", ".")
    place.operator("init")
    place.write(".strata/fleet.yaml", TEAMS.replace("company", "project"))
    place.commit()


def file_records(old):
    """Records with every sort of history. Gives their ids by what each is for."""
    operator, agent = old.operator, claude(old)
    ids = {"guard": rule(old, "Log, never print", "--forbid", r"print\(", "--paths", "*.py")}
    anchored = ("--why", "Floats drift", "--anchor", "calc.py#add")
    ids["anchored"] = agent.note("Sums stay whole", *anchored, kind="decision")
    agent.note("Sums are rounded late", "--supersedes", agent.note("Sums are rounded early"))
    agent.note("Never round twice", "--directive", kind="constraint")
    operator("retract", agent.note("The till is in francs"), "It is in euros")
    operator("redact", agent.note("The safe is behind the clock"), "Not for here")
    operator("publish", operator.note("Totals are cents", "--scope", "api", kind="interface"))
    operator("ingest", "docs/money.md")
    receipt = agent("run", "--", *UNITTEST)["id"]
    ids["proven"] = agent.note("Addition works", "-e", receipt, kind="outcome")
    assert codex(old)("verify", ids["proven"])["verdict"] == "verified"
    return ids


def everything(place):
    records = place.operator("catalog", *EVERY_RECORD)["records"]
    shown = [place.operator("show", record["id"]) for record in records]
    return {"records": records, "shown": shown, "events": place.operator("log")["events"]}


class Upgraded:
    """A clone that the first release set up and worked in. Its index is that release's too."""

    def __init__(self, place, release):
        self.place = place.using(WORLD=str(place.path.parent / "world"))
        old = as_released(self.place, release)
        start_project(old)
        old.operator("register", "--harness", "all")
        old.operator("keygen")
        self.ids = file_records(old)
        old.operator("sign", self.ids["guard"])
        old.operator.note("My staging box is on floor two", "--private")
        old.operator.note("I like short answers", "--scope", "global", kind="preference")
        self.token = old.operator("token-create", "cloud", "--scope", "api")["token"]
        old.commit()
        self.told = old.agent(session="told")
        assert self.ids["anchored"] in self.told("brief", "--file", "calc.py")["included"]
        self.told("journal", "Half goes to even", "--topic", "rounding")
        self.before = everything(old)
        self.after = everything(self.place)
        self.changed = self.place.git("status", "--porcelain")


@pytest.fixture(scope="module")
def upgraded(release, tmp_path_factory):
    return Upgraded(empty_folder(tmp_path_factory.mktemp("upgraded")), release)


def test_the_project_private_and_user_bases_open_whole(upgraded):
    assert len({record["base"] for record in upgraded.before["records"]}) == 3
    assert missing_from(upgraded.after, upgraded.before) == []
    assert upgraded.place.operator("validate")["errors"] == []
    assert upgraded.changed == ""


def test_its_wiring_still_briefs_and_guards(upgraded):
    place = upgraded.place
    hooks = json.loads((place.path / ".claude/settings.json").read_text())["hooks"]
    harness = Harness(place, "claude", "wired")

    def answer(event, **fields):
        command = hooks[event][0]["hooks"][0]["command"]
        return subprocess.run(
            ["sh", "-c", command],
            input=harness.payload(hook_event_name=event, **fields),
            cwd=place.path,
            env=harness.bare.env | {"CLAUDE_PROJECT_DIR": str(place.path)},
            capture_output=True,
            text=True,
        ).stdout

    assert "Log, never print" in answer("SessionStart", source="startup")
    assert "Sums stay whole" in answer("PostToolUse", **reading(place.path / "calc.py"))
    assert '"deny"' in answer("PreToolUse", **writing(place.path / "new.py", "print(1)\n"))


def test_its_journals_deliveries_and_tokens_are_kept(upgraded):
    place = upgraded.place
    assert "Half goes to even" in place.agent(session="told").run("journal").stdout
    assert "told" in place.operator.run("exposure", upgraded.ids["anchored"]).stdout
    with serving(place) as server:
        assert server.connect(upgraded.token)("show", id=upgraded.ids["guard"])["forbid"]


def test_its_receipt_can_be_verified_again(upgraded):
    verifier = upgraded.place.agent(harness="gemini")
    allowed = ("--allow", " ".join(UNITTEST))
    assert verifier("verify", upgraded.ids["proven"], *allowed)["verdict"] == "verified"


def test_its_database_opens_whole_and_takes_writes(release, folder, database_url):
    folder = folder.using(WORLD=str(folder.path.parent / "world"))
    start_project(as_released(folder, release))
    place = folder.using(STRATA_DATABASE_URL=database_url)
    old = as_released(place, release)
    old.operator("init")
    ids = file_records(old)
    token = old.operator("token-create", "cloud", "--scope", "api")["token"]
    before = everything(old)
    assert missing_from(everything(place), before) == []
    with serving(place) as server:
        agent = server.connect(token)
        assert ids["guard"] in agent("brief", files=["calc.py"])["included"]
        filed = agent.note("Tills close at six")
    assert old.operator("show", filed)["title"] == "Tills close at six"
