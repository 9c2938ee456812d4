"""Real git repositories and real `strata` processes, cut off from the developer's own settings."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from support import fast_start

STRATA = fast_start.STRATA
SHARED = Path(__file__).resolve().parents[3] / "shared"

TEAMS = """\
strata:
  - {id: company, name: Company, ordinal: 0}
  - {id: team, name: Team, ordinal: 1}
scopes:
  - {id: company, name: Company, stratum_id: company}
  - {id: api, name: API, stratum_id: team, paths: [api/**]}
  - {id: web, name: Web, stratum_id: team}
edges:
  - {from: api, to: company}
  - {from: web, to: company}
"""


def unavailable(why):
    """On a user's machine a missing tool skips the test. In CI it fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(why)


def installed(program):
    """The path of a program of `make tools`, or else of the machine's."""
    path = os.pathsep.join(
        (os.path.join(os.environ.get("PROGRAMS", ""), "bin"), os.environ["PATH"])
    )
    return shutil.which(program, path=path) or unavailable(f"{program} is not installed.")


def shared_data(name):
    """A file or folder in `../shared`. The test is skipped only where all of that is absent."""
    if not SHARED.is_dir():
        pytest.skip(f"It reads {name}, and there is no ../shared beside the checkout.")
    path = SHARED / name
    if not path.exists():
        pytest.fail(f"{SHARED} is there, but has no {name}.")
    return path


def environment(home):
    kept = {name: os.environ[name] for name in ("PATH",) if name in os.environ}
    if os.name == "nt":
        kept |= {name: os.environ[name] for name in ("SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP")}
        kept["USERPROFILE"] = str(home)
    return kept | {
        "HOME": str(home),
        "STRATA_HOME": str(home / "strata"),
        "STRATA_EMBEDDING_MODEL": "none",
        "HF_HUB_OFFLINE": "1",
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CONFIG_COUNT": "4",
        **{
            f"GIT_CONFIG_{part}_{n}": text
            for n, setting in enumerate(
                (
                    ("user.name", "Test"),
                    ("user.email", "test@example.com"),
                    ("init.defaultBranch", "main"),
                    ("pull.rebase", "false"),
                )
            )
            for part, text in zip(("KEY", "VALUE"), setting, strict=True)
        },
    }


@dataclass(frozen=True)
class Place:
    """A folder, and who is working in it. Calling it runs a command and returns its JSON."""

    path: Path
    env: dict = field(repr=False)

    def run(self, *arguments, stdin=b""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        done = fast_start.run(list(map(str, arguments)), self.path, self.env, data)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        # A command that `run` starts may print a traceback of its own.
        assert not re.search(r'File ".*strata[/\\]cli[/\\]', done.stderr), done.stderr
        assert "run" in arguments[:2] or "Traceback" not in done.stderr, done.stderr
        return done

    def __call__(self, command, *arguments, status=0, stdin=b""):
        done = self.run(command, "--json", *arguments, stdin=stdin)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout)

    def refused(self, *arguments, status=1, stdin=b""):
        return self(*arguments, status=status, stdin=stdin)["error"]

    def note(self, title, *arguments, kind="note"):
        return self("claim", kind, title, *arguments)["id"]

    def titles(self, *arguments):
        return sorted(record["title"] for record in self("catalog", *arguments)["records"])

    def hits(self, *arguments):
        return [hit["title"] for hit in self("search", *arguments)["hits"]]

    def load(self, drafts):
        file = Path(self.env["HOME"]) / "drafts.jsonl"
        file.write_text("".join(json.dumps(draft) + "\n" for draft in drafts))
        return self("import", file)

    def using(self, **variables):
        merged = self.env | variables
        return replace(self, env={k: v for k, v in merged.items() if v is not None})

    def agent(self, scope=None, harness="codex", session=None):
        return self.using(
            STRATA_HARNESS=harness,
            STRATA_AGENT_SCOPE=scope,
            STRATA_AGENT_SESSION_ID=session or f"{harness}-{scope}",
        )

    @property
    def operator(self):
        return self.using(
            STRATA_HARNESS="human", STRATA_AGENT_SCOPE=None, STRATA_AGENT_SESSION_ID=None
        )

    def at(self, path):
        return replace(self, path=(self.path / path).resolve())

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def git(self, *arguments):
        command = ["git", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.path, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "Work")

    def worktree(self, branch):
        self.git("worktree", "add", "-b", branch, self.path.parent / branch)
        return self.at(f"../{branch}")

    def clone(self, name):
        self.git("clone", self.path, self.path.parent / name)
        return self.at(f"../{name}")

    def ledger(self):
        return sorted((self.path / ".strata" / "ledger").rglob("*.jsonl"))


def empty_folder(tmp_path, name="project"):
    for folder in (tmp_path / "home", tmp_path / name):
        folder.mkdir(parents=True, exist_ok=True)
    return Place((tmp_path / name).resolve(), environment(tmp_path / "home")).agent()
