"""The project in which the docs' commands run, and what else each page takes for granted."""

import json
import re
from pathlib import Path

from support import trackers
from support.foreign_stores import AgentMemory
from support.scripted_model import ScriptedModel

# These install software, reach a hosted model, or need Docker or a real harness.
NOT_RUN = re.compile(r"pip |uv tool |make |docker |cd deploy")
FILES = {
    "auth.py": "def renew_session():\n    return 1\n",
    "test_auth.py": (
        "import unittest\n\nimport auth\n\n\nclass Auth(unittest.TestCase):\n"
        "    def test_renew(self):\n        self.assertTrue(auth.renew_session())\n"
    ),
    "AGENTS.md": "# Tests\n\nRun them with `python -m unittest`.\n",
    ".claude/settings.json": "{}\n",
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
}
PAGES = {}


def example(folder):
    """With a base and a remote, and a person at the keyboard."""
    place = folder.operator.using(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    place.git("init")
    for name, text in FILES.items():
        place.write(name, text)
    place.git("add", "-A")
    reason = "Locks deadlocked under load, so renewal now compares and swaps."
    place.git("commit", "-m", "Renew sessions without a lock", "-m", reason)
    place("init")
    place.commit()
    place.git("init", "--bare", "../origin")
    place.git("remote", "add", "origin", "../origin")
    place.git("push", "-u", "origin", "main")
    return place


def page(*names):
    """Declares `prepare(place, script, request) -> place, script`."""

    def declare(prepare):
        PAGES.update(dict.fromkeys(names, prepare))
        return prepare

    return declare


@page("guide/server")
def _database(place, script, request):
    url, postgres = request.getfixturevalue("database_url"), request.getfixturevalue("postgres")
    script = script.replace("postgresql://strata@db.example.com/strata", url)
    return place, re.sub(r"(?m)^pg_", f"{postgres.programs}/pg_", script)


@page("guide/why")
def _sources(place, script, request):
    subject = "md5/md4: enable unaligned access fast path on powerpc64"
    place.write("lib/md5.c", "#if defined(__i386__) || defined(__powerpc64__)\n#endif\n")
    place.git("add", "-A")
    place.git("commit", "-m", subject)
    place.write("lib/md5.c", "#if defined(__i386__)\n#endif\n")
    reason = "That was not properly thought through. PowerPC can run in either endian."
    place.git("commit", "-a", "-m", f'Revert "{subject}"', "-m", reason)
    return place, script.replace("e9eddedf3807", "$(git rev-parse HEAD)")


@page("guide/console")
def _obsidian(place, script, request):
    Path(place.env["HOME"], "notes", ".obsidian").mkdir(parents=True)
    return place, script


@page("guide/drift")
def _drift(place, script, request):
    for n in range(60):
        place.write(f"views{n}.py", f"def view{n}(key):\n    return cache.get(key, {n})\n")
    fact = {"kind": "fact", "title": "Views read through the cache"}
    place.agent().load([fact | {"anchors": [f"views{n}.py#view{n}"]} for n in range(60)])
    how = ("--slug", "cas", "--why", "No locks", "--anchor", "auth.py#renew_session")
    place.note("Sessions renew by compare-and-swap", *how, kind="decision")
    place.commit()
    place.git("switch", "-c", "rename")
    place.write("auth.py", "def renew_session():\n    return 2\n")
    group = "$(strata reassess --against main | sed -n 's/^## Group \\([0-9a-f]*\\).*/\\1/p')"
    return place, script.replace("91c2e0", group)


@page("guide/proof")
def _proof(place, script, request):
    tracking = trackers.github(place, title="Page the list", body="")
    place, _ = tracking.__enter__()
    request.addfinalizer(lambda: tracking.__exit__(None, None, None))
    return place, script


@page("guide/pull-requests")
def _pull_requests(place, script, request):
    place.note("Log, never print", "--directive", "--forbid", r"print\(", kind="constraint")
    place.commit()
    return place, script


@page("guide/teams")
def _teams(place, script, request):
    place.write("../handbook/README.md", "# Handbook\n")
    handbook = place.at("../handbook")
    handbook.git("init")
    handbook("init")
    place.write("../bin/codex", "#!/bin/sh\necho A stand-in for Codex\n").chmod(0o755)
    return place.using(PATH=f"{place.path.parent / 'bin'}:{place.env['PATH']}"), script


@page("guide/upkeep")
def _upkeep(place, script, request):
    place.agent().load([{"kind": "note", "title": f"Step {n} is done"} for n in range(4)])
    place.note("Acme pays late", "--slug", "customer", "--anchor", "auth.py")
    place.agent()("brief", "--file", "auth.py")
    script = script.replace("--older-than 60", "--older-than 0")
    return place, script.replace("3f9a1c", "$(strata catalog | grep -m1 -i digest | cut -c1-12)")


@page("guide/moving")
def _moving(place, script, request):
    AgentMemory(place, ".agent-memory").claim("Staging is reset on Mondays")
    return place, script


@page("reference/models")
def _models(place, script, request):
    said = ("Exports deadlock on a shared cursor.", "The proxy drops sockets.", "Tax rounds up.")
    turn = {"type": "assistant", "message": {"role": "assistant", "content": "\n\n".join(said)}}
    place.write("session.jsonl", json.dumps(turn) + "\n")
    drafts = [{"kind": "note", "title": t, "why": None, "quote": t, "files": []} for t in said]
    script = script.replace("claude-haiku-4-5\n", "claude-haiku-4-5 | tee preview\n", 1)
    script = script.replace("5d41402abc4b", "$(grep -o 'accept [0-9a-f]*' preview | cut -c8-)")
    model = ScriptedModel().__enter__()
    request.addfinalizer(model.__exit__)
    model.play({"records": drafts})
    return place.using(**model.environment), script
