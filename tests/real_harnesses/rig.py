"""The real harnesses, each run with a scratch home, dummy keys and no network but loopback."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from real_harnesses.model import PORT
from support.places import unavailable

HERE = Path(__file__).parent
URL = f"http://127.0.0.1:{PORT}"
FOLDER = Path(os.environ.get("HARNESS_FOLDER", "")).absolute()

# The system's settings folder is replaced too, so that no machine-wide settings apply.
_SANDBOX = 'ip link set lo up && mount --bind "$1" /etc && shift && exec "$@"'
_SYSTEM_FILES = ("passwd", "group", "ld.so.cache", "ssl/certs/ca-certificates.crt")


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def call(tool, given, **more):
    return {"tool": tool, "input": given, **more}


@dataclass
class Turn:
    requests: list  # those that offer tools, each as JSON text
    output: str
    hooks: list  # each (harness, event) that reached Strata


class Harness:
    """How to start one, and what it calls its tools."""

    model = None  # for STRATA_MODEL, where the harness does not say which model it runs
    package = None  # its name in versions.txt, where that is not its name to Strata

    def __init__(self, place):
        self.home = Path(place.env["HOME"])
        self.root = place.path
        package = self.package or self.name
        found = (FOLDER / package / "node_modules").glob(self.program)
        self.path = min(found, default=None, key=lambda path: len(str(path)))
        if not self.path:
            unavailable(f"{package} is not installed. Run `make test-harnesses`.")

    def run(self, place, *steps, words=("hi",), through=()):
        """One turn, in which the model takes these steps."""
        scratch = Path(tempfile.mkdtemp(prefix="turn-", dir=self.home.parent))
        for name in _SYSTEM_FILES:
            if (source := Path("/etc", name)).exists():
                (scratch / "etc" / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, scratch / "etc" / name)
        put(scratch / "etc" / "hosts", "127.0.0.1 localhost\n")
        (scratch / "tmp").mkdir()
        # Only this copy of the harness is on PATH, under its usual name, and Strata is not.
        (scratch / "bin").mkdir()
        for name, target in ((self.command, self.path), ("node", shutil.which("node"))):
            (scratch / "bin" / name).symlink_to(target)
        log = scratch / "hooks.log"
        log.touch()
        env = {k: v for k, v in place.env.items() if v and k != "STRATA_HARNESS"}
        env.pop("STRATA_AGENT_SESSION_ID", None)
        env |= {"PATH": f"{scratch / 'bin'}:/usr/bin:/bin", "TMPDIR": str(scratch / "tmp")}
        env |= {"LANG": "C.UTF-8", "SHELL": "/bin/bash", "PWD": str(place.path), **self.set_up()}
        env |= {"STRATA_HOOK_SECONDS": "60"}  # a busy machine must not make a hook give up
        env |= {"STRATA_MODEL": self.model} if self.model else {}
        put(self.home / "log-to", str(log))
        command = [*(through or [str(scratch / "bin" / self.command)]), *self.arguments(words)]
        put(scratch / "job.json", {"command": command, "env": env, "steps": steps})
        spaces = ("-n", "-p", "-f", "-m", "--mount-proc", "--kill-child")
        unshare = ("unshare", *(("--map-root-user",) if os.geteuid() else ()), *spaces)
        inside = (sys.executable, "-I", HERE / "model.py", scratch / "job.json")
        done = subprocess.run(
            [*unshare, "sh", "-c", _SANDBOX, "sh", scratch / "etc", *inside],
            cwd=place.path,
            env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if not (scratch / "output.txt").exists():
            unavailable(f"The sandbox needs Linux, unshare and ip: {done.stderr}")
        output = (scratch / "output.txt").read_text()
        assert done.returncode == 0, output + done.stderr
        bodies = json.loads((scratch / "requests.json").read_text())
        requests = [json.dumps(body) for body in bodies if body.get("tools")]
        return Turn(requests, output, [tuple(x.split()) for x in log.read_text().splitlines()])


class ClaudeCode(Harness):
    name, command, lineage = "claude-code", "claude", "anthropic"
    program = "@anthropic-ai/claude-code-linux-*/claude"

    def set_up(self):
        trust = {"hasTrustDialogAccepted": True, "enabledMcpjsonServers": ["strata"]}
        if not (self.home / ".claude.json").exists():
            put(self.home / ".claude.json", {"projects": {str(self.root): trust}})
        off = ("TELEMETRY", "AUTOUPDATER", "ERROR_REPORTING")
        return {
            "ANTHROPIC_BASE_URL": URL,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            **{f"DISABLE_{name}": "1" for name in off},
        }

    def arguments(self, words):
        return ["-p", *words, "--allowedTools", "Write,Edit,Bash"]

    def mcp(self, tool, **given):
        return call(f"mcp__strata__{tool}", given)

    def read(self, path):
        return call("Read", {"file_path": str(path)})

    def write(self, path, text):
        return call("Write", {"file_path": str(path), "content": text})

    def shell(self, command):
        return call("Bash", {"command": command})

    def delegate(self):
        task = {"description": "Look", "prompt": "ERRAND", "subagent_type": "strata-task"}
        return [call("Agent", task | {"run_in_background": False})]


class Codex(Harness):
    name, command, lineage, program = "codex", "codex", "openai", ".bin/codex"

    def set_up(self):
        settings = f"""
            model = "gpt-5.5"
            model_provider = "fake"
            model_auto_compact_token_limit = 100000
            check_for_update_on_startup = false
            analytics.enabled = false
            features = {{plugins = false, apps = false}}
            [model_providers.fake]
            name = "fake"
            base_url = "{URL}/v1"
            wire_api = "responses"
            env_key = "DUMMY_KEY"
            [projects."{self.root}"]
            trust_level = "trusted"
        """
        put(self.home / ".codex" / "config.toml", settings)
        return {"DUMMY_KEY": "dummy"}

    def arguments(self, words):
        # The flag stands in for the approval that a user gives in `/hooks`.
        return ["exec", "--dangerously-bypass-hook-trust", "-s", "workspace-write", *words]

    def mcp(self, tool, **given):
        return call(f"mcp__strata.{tool}", given)

    def read(self, path):
        return self.shell(f"cat '{path}'")

    def write(self, path, text):
        return call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}*** End Patch\n")

    def shell(self, command):
        return call("exec_command", {"cmd": command, "login": False})

    def delegate(self):
        task = {"message": "ERRAND", "agent_type": "strata-task"}
        return [call("multi_agent_v1.spawn_agent", task), {"text": "Done.", "after_errand": True}]


class Gemini(Harness):
    name, command, lineage, program = "gemini", "gemini", "google", ".bin/gemini"

    def set_up(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        put(self.home / ".gemini" / "settings.json", settings)
        return {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": URL,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }

    def arguments(self, words):
        return ["-p", *words, "-m", "gemini-2.5-flash", "--approval-mode", "yolo"]

    def mcp(self, tool, **given):
        return call(f"mcp_strata_{tool}", given)

    def read(self, path):
        return call("read_file", {"file_path": str(path)})

    def write(self, path, text):
        return call("write_file", {"file_path": str(path), "content": text})

    def shell(self, command):
        return call("run_shell_command", {"command": command})


class OpenCode(Harness):
    name, command, program = "opencode", "opencode", "opencode-linux-*/bin/opencode"
    lineage = "alibaba"

    def set_up(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"},
            "models": {"qwen3-coder": {"limit": {"context": 150000, "output": 4000}}},
        }
        settings = {
            "model": "fake/qwen3-coder",
            "share": "disabled",
            "provider": {"fake": provider},
        }
        put(self.home / ".config" / "opencode" / "opencode.json", settings)
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        return {f"OPENCODE_DISABLE_{name}": "1" for name in off} | {"npm_config_offline": "true"}

    def arguments(self, words):
        return ["run", *words]

    def mcp(self, tool, **given):
        return call(f"strata_{tool}", given)

    def read(self, path):
        return call("read", {"filePath": str(path)})

    def write(self, path, text):
        return call("write", {"filePath": str(path), "content": text})

    def shell(self, command):
        return call("bash", {"command": command, "description": "Run"})

    def delegate(self):
        task = {"description": "Look", "prompt": "ERRAND", "subagent_type": "strata-task"}
        return [call("task", task)]


class OpenCode2(OpenCode):
    package, program = "opencode2", "@opencode/cli-linux-*/bin/opencode"

    def mcp(self, tool, **given):
        return call("execute", {"code": f"return await tools.strata.{tool}({json.dumps(given)})"})

    def read(self, path):
        return call("read", {"path": str(path)})

    def write(self, path, text):
        return call("write", {"path": str(path), "content": text})

    def shell(self, command):
        return call("shell", {"command": command})

    def delegate(self):
        task = {"description": "Look", "prompt": "ERRAND", "agent": "strata-task"}
        return [call("subagent", task)]


class Copilot(Harness):
    name, command, program = "copilot", "copilot", "@github/copilot-linux-*/copilot"
    model, lineage = "devstral", "mistral"

    def set_up(self):
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "devstral",
            "COPILOT_ALLOW_ALL": "true",
        }

    def arguments(self, words):
        return ["-p", *words]

    def mcp(self, tool, **given):
        return call(f"strata-{tool}", given)

    def read(self, path):
        return call("view", {"path": str(path)})

    def write(self, path, text):
        return call("create", {"path": str(path), "file_text": text})

    def shell(self, command):
        return call("bash", {"command": command, "description": "Run"})

    def delegate(self, agent="strata-task"):
        task = {"name": "look", "description": "Look", "prompt": "ERRAND", "mode": "sync"}
        return [call("task", task | {"agent_type": agent})]


HARNESSES = {
    row.package or row.name: row
    for row in (ClaudeCode, Codex, Gemini, OpenCode, OpenCode2, Copilot)
}
CHOSEN = os.environ.get("HARNESSES", "").split() or list(HARNESSES)


def each(*names):
    return pytest.mark.parametrize("name", [name for name in names or HARNESSES if name in CHOSEN])
