"""`strata demo`: real commands, run as real processes in a scratch repository."""

import os
import signal
import subprocess
import sys
import tempfile
import textwrap
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from strata.cli.arguments import Parser
from strata.cli.demo import history
from strata.cli.output import Output
from strata.cli.overview import SERVICES
from strata.harnesses.hook_protocol import CLOSE, OPEN
from strata.model.errors import StrataError
from strata.system import git

_CODE = """\
RENEW_MINUTES = 10


def renew_session(store, session):
    while not store.compare_and_swap(session.id, session.version, session.renewed()):
        session = store.get(session.id)
"""
_TEST = """\
import unittest

import auth


class Renewal(unittest.TestCase):
    def test_the_period(self):
        self.assertEqual(auth.RENEW_MINUTES, 10)
"""
_KEPT_VARIABLES = ("PATH", "PYTHONPATH", "SYSTEMROOT", "LANG", "TMPDIR", "TEMP", "LD_LIBRARY_PATH")


class _Stage:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.story: list[str] = []
        # A clean one, so that the demo's agents are not taken for whoever runs it.
        self.environment = {
            name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ
        } | {
            "HOME": str(Path.home()),
            "STRATA_HOME": str(folder / "home"),
            "STRATA_USER": "demo",
            "STRATA_HOOK_SECONDS": "60",  # a busy machine must not cut the story short
        }

    def git(self, place: str, *arguments: str, at: datetime | None = None) -> None:
        settings = ("user.name=Demo", "user.email=demo@example.com", "commit.gpgsign=false")
        options = [
            part for each in (*settings, f"core.hooksPath={os.devnull}") for part in ("-c", each)
        ]
        variables = {}
        if at:
            variables = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{at:%FT%T%z}")
        if git.run(self.folder / place, *options, *arguments, variables=variables) is None:
            raise StrataError("demo", f"`git {' '.join(arguments)}` failed. Check that git works.")

    def commit(self, place: str, message: str = "Work") -> None:
        self.git(place, "add", "-A")
        self.git(place, "commit", "-m", message)

    def strata(self, harness: str, place: str, *arguments: str) -> Any:
        return self._run(harness, place, ("--json", *arguments), b"")

    def _run(self, harness: str, place: str, arguments: tuple[str, ...], given: bytes) -> Any:
        environment = self.environment | {
            "STRATA_HARNESS": harness,
            "STRATA_AGENT_SESSION_ID": f"{harness}-{place}",
        }
        done = subprocess.run(
            (sys.executable, "-m", "strata", *arguments),
            cwd=self.folder / place,
            env=environment,
            input=given,
            capture_output=True,
        )
        if done.returncode:
            cause = (done.stdout or done.stderr).decode(errors="replace").strip()
            raise StrataError("demo", f"`strata {' '.join(arguments[:2])}` failed: {cause}")
        return msgspec.json.decode(done.stdout or b"{}")

    def hook(self, event: str, **payload: object) -> None:
        """Tell the first two lines of the last paragraph of a real hook's answer."""
        answer = self._run("agent", "shop", ("hook", "agent", event), msgspec.json.encode(payload))
        text = answer.get("context") or answer.get("block", "")
        last_paragraph = text.removeprefix(OPEN).removesuffix(CLOSE).strip().split("\n\n")[-1]
        self._quote(last_paragraph.split("\n")[:2])

    def brief(self, harness: str, place: str, *sections: str) -> None:
        """Tell the lines under these headings of a real brief."""
        text = self.strata(harness, place, "brief", "--task", "change how sessions renew")["text"]
        for part in text.split("\n\n## ")[1:]:
            if part.startswith(sections):
                self._quote(f"## {part}".split("\n\n")[0].split("\n"))

    def _quote(self, lines: list[str]) -> None:
        for line in lines:
            self.story += textwrap.wrap(line, 79, initial_indent="  ", subsequent_indent="    ")

    def say(self, text: str) -> None:
        self.story.append(text)


def _make_shop(stage: _Stage) -> None:
    shop = stage.folder / "shop"
    shop.mkdir()
    (shop / "auth.py").write_text(_CODE)
    (shop / "test_auth.py").write_text(_TEST)
    (shop / ".gitignore").write_text("__pycache__/\n")
    stage.git("shop", "init")
    stage.git("shop", "symbolic-ref", "HEAD", "refs/heads/main")
    stage.commit("shop", "Start the shop")
    code = ""
    changelog = ""
    for change in history.CHANGES:
        code = code.replace(change.old, change.new)
        changelog += f"- {change.subject}\n"
        (shop / history.FILE).write_text(code)
        (shop / "CHANGELOG.md").write_text(changelog)
        stage.commit("shop", f"{change.subject}\n\n{change.body}")
    stage.strata("human", "shop", "init")


def _play_first_minute(stage: _Stage) -> None:
    stage.say("Nothing is filed yet. Hooks tell an agent what git already knows.")
    stage.say('1. It is asked to "charge the orders in parallel":')
    stage.hook("prompt", prompt="charge the orders in parallel")
    stage.say("2. It cuts an odd timeout from 31 seconds to 5, and learns why it was 31:")
    file = stage.folder / "shop" / history.FILE
    old = "WAIT_SECONDS = 31"
    new = "WAIT_SECONDS = 5"
    file.write_text(file.read_text().replace(old, new))
    edit = {"file_path": str(file), "old_string": old, "new_string": new}
    stage.hook("post-edit", tool_name="Edit", tool_input=edit)
    stage.say("3. It is about to stop:")
    stage.hook("stop")
    stage.git("shop", "restore", history.FILE)


def _play_two_agents(stage: _Stage) -> None:
    stage.say("\nWhat git does not know, agents file and check.")
    stage.commit("shop")
    for branch in ("renewal", "logout"):
        stage.git("shop", "worktree", "add", "-b", branch, f"../{branch}")

    def claude(*arguments: str) -> Any:
        return stage.strata("claude-code", "renewal", *arguments)

    def codex(*arguments: str) -> Any:
        return stage.strata("codex", "logout", *arguments)

    stage.say("4. In one worktree, Claude Code files a decision, a fact and a proposed rule.")
    why = ("--why", "Locks deadlocked", "--anchor", "auth.py#renew_session")
    claude("claim", "decision", "Sessions renew by compare-and-swap", *why)
    fact = claude("claim", "fact", "Sessions renew every 30 minutes", "--source", "the old wiki")
    claude("claim", "constraint", "Never log a session id", "--directive")
    stage.say("5. In another, with nothing committed, Codex gets a brief on session renewal:")
    stage.brief("codex", "logout", "Proposed", "Context")
    rests = ("--why", "Half a period", "--link", f"depends_on:{fact['id']}")
    codex("claim", "decision", "Logout waits 15 minutes for a renewal", *rests)
    stage.say("6. Claude runs the tests and cites the receipt. Codex runs them again:")
    receipt = claude("run", "--", sys.executable, "-m", "unittest", "-v")
    proved = claude("claim", "outcome", "Sessions renew every 10 minutes", "-e", receipt["id"])
    record = codex("verify", proved["id"])["record"]
    passed = record["proofs"][0]["passed"]
    stage.say(f'  "{record["title"]}" is {record["trust"]} ({passed} test passed).')
    stage.say("7. So the fact was wrong, and Claude retracts it. Strata names the damage:")
    claude("retract", fact["id"], "It is 10 minutes")
    exposure = claude("exposure", fact["id"])
    for key in exposure["tainted"]:
        stage.say(f'  Tainted: "{claude("show", key)["title"]}"')
    for told in exposure["sessions"]:
        stage.say(f"  Was told: {told['reader']['harness']}, on the branch {told['branch']}")
    stage.say("   Codex's next brief corrects it:")
    stage.brief("codex", "logout", "Corrections")
    stage.say("8. Claude's branch is reviewed and merged, so its rule now binds every agent:")
    stage.commit("renewal")
    stage.git("shop", "merge", "renewal")
    stage.brief("codex", "logout", "Directives")


def _serve(stage: _Stage, port: str, output: Output) -> int:
    from strata.cli import serve
    from strata.cli.demo.fleet import Shop

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the folder is removed
    print("Playing two months of a small fleet's work...", file=sys.stderr)
    # This process now runs the operations itself, so it takes the stage's environment.
    model = os.environ.get("STRATA_EMBEDDING_MODEL", "none")
    os.environ.clear()
    os.environ.update(stage.environment, STRATA_EMBEDDING_MODEL=model)
    Shop(stage.folder, os.environ, stage.git).play()
    root = stage.folder / "shop"
    print(f"The example is in {root}, until you stop this with Ctrl-C.", file=sys.stderr)
    os.environ["STRATA_HARNESS"] = "human"
    return serve.main(["-C", str(root), "--port", port, "--sources"], output)


def main(words: list[str], output: Output) -> int:
    parser = Parser("demo", SERVICES["demo"][1])
    parser.add_argument("--serve", action="store_true", help="Open the console on a richer example")
    parser.add_argument("--port", default="0", help="With --serve; any free one by default")
    options = parser.parse_args(words)
    with tempfile.TemporaryDirectory(prefix="strata-demo-", ignore_cleanup_errors=True) as folder:
        stage = _Stage(Path(folder).resolve())
        if options.serve:
            return _serve(stage, options.port, output)
        _make_shop(stage)
        _play_first_minute(stage)
        _play_two_agents(stage)
    stage.say("No key or service was used. Try `strata register` in your own repository.")
    output.text("\n".join(stage.story))
    return 0
