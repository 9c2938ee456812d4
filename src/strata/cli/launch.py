"""`strata launch`: start a harness with its scope, skill and session already set."""

import os
import signal
import subprocess
import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from strata.cli.arguments import Parser
from strata.cli.output import Output, print_notice
from strata.cli.overview import SERVICES
from strata.core import upkeep
from strata.core.context import Context
from strata.harnesses import executable, identity, registry
from strata.harnesses.common import Wiring
from strata.harnesses.plan import Edits
from strata.model import limits
from strata.model.errors import StrataError, UsageError, suggest
from strata.system import executables, text
from strata.views.lines import printable

_ROLE = ".strata-role"
_ROLE_KEYS = ("scope", "skill", "harness")
# They say who is at this terminal, and would be taken for the new agent's.
_INHERITED = (
    "STRATA_HARNESS",
    "STRATA_AGENT_SKILL",
    *(name for row in identity.HARNESSES for name in (*row.markers, *row.sessions)),
)


def make_parser() -> Parser:
    about = f"{SERVICES['launch'][1]} Words after `--` go to the harness."
    parser = Parser("launch", about, "launch backend --harness codex -- --model gpt-5.5")
    parser.add_argument("scope", nargs="?", metavar="SCOPE", help=f"By default, {_ROLE}'s")
    parser.add_argument("--skill", help=f"By default, {_ROLE}'s, else the scope's default")
    parser.add_argument("--session", help="The session's id; by default, a new one")
    parser.add_argument("--harness", help=", ".join(registry.NAMES))
    parser.add_argument("--dry-run", action="store_true", help="Show what it would start")
    parser.add_argument("-C", metavar="FOLDER", default=".", help="Run as if started there")
    return parser


def _role(context: Context) -> dict[str, str]:
    """The nearest role file, so that each part of a repository may have its own."""
    start = context.caller.cwd.resolve()
    checkout = context.checkout
    paths = (folder / _ROLE for folder in (start, *start.parents) if checkout.holds(folder))
    path = next((path for path in paths if path.exists()), None)
    if path is None:
        return {}
    name = checkout.shown(path)
    source = text.decode(text.read_bytes(path, limits.SETTINGS_BYTES, name), name)
    try:
        role = tomllib.loads(source)
    except (ValueError, RecursionError) as error:
        raise StrataError("bad_role", f"{name} is not valid TOML: {error}. Fix it.") from None
    for key, value in role.items():
        if key not in _ROLE_KEYS:
            raise StrataError("bad_role", f"{name}: {key!r} is no key. {suggest(key, _ROLE_KEYS)}")
        if not isinstance(value, str):
            raise StrataError("bad_role", f"{name}: `{key}` must be text. Put it in quotes.")
    return role


def _pick(what: str, choices: Mapping[str, str], how: str) -> str:
    names = list(choices)
    if len(names) == 1:
        return names[0]
    unchosen = UsageError(f"Choose a {what} with {how}: {', '.join(names)}.")
    if not (sys.stdin and sys.stdin.isatty()):
        raise unchosen
    for number, name in enumerate(names, 1):
        print(printable(f"{number:3}. {name:16} {choices[name]}".rstrip()), file=sys.stderr)
    by_answer = {str(number): name for number, name in enumerate(names, 1)} | {n: n for n in names}
    while True:
        print(f"Which {what} (1-{len(names)}, or its name)? ", end="", file=sys.stderr, flush=True)
        if not (answer := sys.stdin.readline()):
            raise unchosen
        if answer.strip() in by_answer:
            return by_answer[answer.strip()]


def _binding(context: Context, scope: str | None, skill: str | None) -> tuple[str, str | None]:
    fleet = context.fleet
    scope = scope or _pick("scope", {s.id: s.description or s.name for s in fleet.active}, "SCOPE")
    if fleet.open_scope(scope) not in fleet.scopes:
        raise UsageError(f"An agent cannot be bound to {scope!r}. See `strata scopes`.")
    permitted = fleet.scopes[scope].permitted_skills
    skill = skill or fleet.scopes[scope].default_skill
    if not skill and permitted:
        skill = _pick("skill", dict.fromkeys(permitted, ""), "--skill")
    if skill and permitted is not None and skill not in permitted:
        raise StrataError(
            "skill_not_permitted",
            f"Scope {scope!r} does not permit the skill {skill!r}. {suggest(skill, permitted)}",
        )
    return scope, skill


def _harness(context: Context, edits: Edits, name: str | None) -> tuple[Wiring, str]:
    options = registry.named([name]) if name else registry.WIRINGS
    paths = {w.name: registry.installed(w, context.caller.environment) for w in options}
    if not (present := [wiring for wiring in options if paths[wiring.name]]):
        programs = ", ".join(f"`{wiring.programs[0]}`" for wiring in options)
        raise StrataError("no_harness", f"PATH has no {programs}. Install a harness, or fix PATH.")
    present = [wiring for wiring in present if edits.is_wired(wiring)] or present
    chosen = _pick("harness", {wiring.name: wiring.title for wiring in present}, "--harness")
    return registry.named([chosen])[0], paths[chosen] or ""


def main(words: list[str], output: Output) -> int:
    cut = words.index("--") if "--" in words else len(words)
    given = make_parser().parse_args(words[:cut])
    passed = words[cut + 1 :]
    environment = {name: value for name, value in os.environ.items() if name not in _INHERITED}
    context = Context(replace(output.caller(given.C), environment=environment))
    try:
        role = _role(context)
        upkeep.before(context)
        edits = Edits(context.checkout)
        scope = given.scope or role.get("scope") or environment.get("STRATA_AGENT_SCOPE")
        its_skill = role.get("skill") if role.get("scope", scope) == scope else None
        scope, skill = _binding(context, scope, given.skill or its_skill)
        wiring, path = _harness(context, edits, given.harness or role.get("harness"))
    finally:
        context.close()
    session = given.session or f"{scope[:40]}-{context.today}-{os.urandom(4).hex()}"
    bound = {"STRATA_AGENT_SCOPE": scope, "STRATA_AGENT_SESSION_ID": session}
    if skill:
        bound["STRATA_AGENT_SKILL"] = skill
    identity.identify(bound, terminal=False, client=None)  # refuses what every call would refuse

    folder = context.caller.cwd.resolve()
    root = context.checkout.root
    if not edits.is_wired(wiring):
        advice = f"Run `strata register --harness {wiring.name}`."
        context.notices.append(f"{wiring.title} is not wired, so it gets no brief. {advice}")
    elif folder != root and (wiring.root_only or not edits.has_local_pieces(wiring)):
        context.notices.append(f"Starting in {root}, where {wiring.title} finds its hooks.")
        folder = root
    # For the agent's shell.
    if not executables.find("strata", environment) and (ours := executable.running()):
        bound["PATH"] = os.pathsep.join((environment.get("PATH", os.defpath), str(ours.parent)))

    for notice in context.notices:
        print_notice(notice)
    own = wiring.launch_arguments(path) if wiring.launch_arguments else []
    command = [path, *(word for word in own if word not in passed), *passed]
    if not given.dry_run:
        return _start(command, folder, environment | bound | {"PWD": str(folder)})
    if output.json:
        output.value({"command": command, "folder": str(folder), "environment": bound})
    else:
        settings = (f"{name}={value}" for name, value in bound.items())
        output.text("\n".join((f"In {folder}: {' '.join(command)}", *settings)))
    return 0


def _start(command: list[str], folder: Path, environment: dict[str, str]) -> int:
    try:
        if (
            sys.platform == "win32"
        ):  # it has no real exec, and Ctrl-C is meant for the harness alone
            signal.signal(signal.SIGINT, lambda *_: None)
            return subprocess.call(command, cwd=folder, env=environment)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that
        os.chdir(folder)
        os.execve(command[0], command, environment)
    except OSError as error:
        raise StrataError(
            "no_harness", f"{command[0]} cannot be started: {error.strerror}. Install it again."
        ) from None
