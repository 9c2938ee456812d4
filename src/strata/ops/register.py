"""`strata register`: wire Strata into agent harnesses."""

import os
from pathlib import Path
from typing import Annotated

from msgspec import Struct

from strata.core.context import Context
from strata.core.registry import Request, Topic, operation
from strata.harnesses import common, executable, registry
from strata.harnesses.config_edits import described
from strata.harnesses.plan import Edits, pieces_of, require_our_scripts
from strata.model.errors import StrataError
from strata.model.input import about
from strata.ops import index_sessions
from strata.ops import register_obsidian as obsidian
from strata.ops.init import Init, Initialised, init
from strata.ops.register_trial import TrialEdits, end_for_sharing
from strata.project import trial
from strata.project.checkout import FOLDER, Checkout
from strata.project.config import load_config
from strata.system import git

CHOICES = f"{', '.join(registry.NAMES)} or all"
# The longest that it waits, so that a prompt which follows at once has something to draw on.
_FIRST_READING_SECONDS = 10.0
_TO_COMMIT = "Commit the wiring. It does nothing for a teammate without Strata."
_IN_TRIAL = (
    "This is a trial: git shows none of it, and records stay private to this clone.\n"
    "`strata register` makes it the team's, and `strata unregister` takes it out."
)


class Register(Request, kw_only=True):
    harness: Annotated[list[str], about(f"{CHOICES}; by default, those found in use")] = []
    local: Annotated[bool, about("A trial for you alone, which leaves nothing to commit")] = False
    diff: Annotated[bool, about("Show what would change, and write nothing")] = False
    bootstrap_venv: Annotated[
        bool, about("Copy this Strata into a venv of the clone's own, and wire that")
    ] = False
    obsidian: Annotated[
        str | None, about("Install the Obsidian plugin in this vault instead", metavar="VAULT")
    ] = None


class Registered(Struct):
    harnesses: list[str]
    files: dict[str, str]
    kept: list[str]  # the user's own versions of pieces
    approvals: dict[str, str]
    command: str | None
    base: Initialised | None
    diff: str | None
    local: bool = False
    unwired: dict[str, str] = {}  # by harness, what a trial cannot give it, and why

    def render(self) -> str:
        kept = [f"Kept your own version of {piece}." for piece in self.kept]
        kept += self.unwired.values()
        if self.diff is not None:
            return "\n".join((self.diff or "No file would change.", *kept))
        rows = [self.base.what_was_made(), ""] if self.base else []
        names = ", ".join(self.harnesses)
        if self.files:
            rows += [f"Wired {names}:", *listed(self.files)]
            rows.append(_IN_TRIAL if self.local else _TO_COMMIT)
        else:
            rows.append(f"Already wired: {names}. No file was changed.")
        rows += kept
        rows.append("Agents now get the project's documents and history. Try `strata why FILE`.")
        if self.approvals:
            rows += ["", "Trust is yours to give. If you have not yet:"]
            rows += [f"  {name:12} {step}" for name, step in self.approvals.items()]
            rows.append("Then `strata doctor` shows when a brief last reached each harness.")
        return "\n".join(rows)


def listed(files: dict[str, str]) -> list[str]:
    return [f"  {how:8} {name}" for name, how in files.items()]


def project(context: Context) -> Checkout:
    checkout = context.checkout
    checkout.require_usable()
    if checkout.repository and (refused := git.refusal(checkout.root)):
        raise refused
    if checkout.root == Path.home().resolve():
        raise StrataError(
            "home_folder",
            "This is your home folder, where harnesses keep their global settings. "
            "Run it in a project.",
        )
    return checkout


@operation(
    topic=Topic.SET_UP,
    order=20,
    upkeep=False,
    files_only=True,
    example="register --harness claude-code --harness codex",
)
def register(context: Context, request: Register) -> Registered | obsidian.Installed:
    """Wire Strata into agent harnesses: the MCP server, hooks, skills and a task sub-agent.

    It starts a base if there is none. It only adds, and only inside the project.
    With --local it touches no tracked file, and wires every worktree of the clone.
    """
    if request.obsidian is not None:
        others = request.harness or request.bootstrap_venv or request.local
        return obsidian.install(context, request.obsidian, diff=request.diff, others=others)
    checkout = project(context)
    environment = context.caller.environment
    wirings = registry.named(request.harness) or registry.detected(checkout.root, environment)
    if not wirings:
        raise StrataError(
            "no_harness", f"No harness was found. Name one with --harness: {CHOICES}."
        )
    if settings := checkout.settings("config.toml"):
        load_config(settings, checkout.shown(settings), context.notices)
    if checkout.repository:
        git.require_recent(checkout.root)
    if request.local:
        return _for_a_trial(context, request, wirings)
    return _for_the_team(context, request, wirings)


def _for_the_team(context: Context, request: Register, wirings: list[common.Wiring]) -> Registered:
    checkout = context.checkout
    edits = Edits(checkout)
    if checkout.trial:
        ending = TrialEdits(checkout)
        ending.remove(list(registry.WIRINGS))
        edits = ending.here
    require_our_scripts(edits, wirings)
    kept = described(edits.add(pieces_of(wirings)))
    needs_base = not (checkout.root / FOLDER / "config.toml").exists()
    base = None
    if request.diff:
        if needs_base:
            context.notices.append("It would also start a base in .strata/.")
    else:
        command = _program(context, bootstrap=request.bootstrap_venv)
        from_trial = []
        if checkout.trial:
            from_trial = end_for_sharing(context)
            # Planned anew, so that `unregister` puts back the files as they were before the trial.
            edits = Edits(checkout)
            edits.add(pieces_of(wirings))
        if needs_base:
            base = init(context, Init())
            base.created += from_trial
        edits.write()
        shared = {piece.file for piece in pieces_of(wirings) if not piece.local}
        context.notices += _ignored(checkout, sorted(shared & edits.changes().keys()))
        _start_up(context, command)
    return Registered(
        harnesses=[wiring.name for wiring in wirings],
        files=edits.changes(),
        kept=kept,
        approvals=_approvals(wirings),
        command=executable.found(checkout, context.caller.environment),
        base=base,
        diff=edits.diff() if request.diff else None,
    )


def _for_a_trial(context: Context, request: Register, wirings: list[common.Wiring]) -> Registered:
    checkout = context.checkout
    command = None
    with trial.locked(checkout):
        edits = TrialEdits(checkout)
        fits = edits.add(wirings)
        unwired = {fit.wiring.name: why for fit in fits if (why := fit.shortfall())}
        wired = [fit.wiring for fit in fits if not fit.is_useless]
        if not wired:
            causes = " ".join(unwired.values())
            raise StrataError("no_room", f"{causes} Name another with --harness, or drop --local.")
        if not request.diff:
            command = _program(context, bootstrap=request.bootstrap_venv)
            trial.keep(checkout, edits.notes)
            if not edits.write():
                context.notices.append(
                    "git's hooks here are another's, so run this again in each new worktree."
                )
    if not request.diff:
        _start_up(context, command)
    return Registered(
        harnesses=[wiring.name for wiring in wired],
        files=edits.changes(),
        kept=list(dict.fromkeys(described(edits.left))),
        approvals=_approvals(wired),
        command=executable.found(checkout, context.caller.environment),
        base=None,
        diff=edits.here.diff() if request.diff else None,
        local=True,
        unwired=unwired,
    )


def _approvals(wirings: list[common.Wiring]) -> dict[str, str]:
    return {wiring.name: wiring.approval for wiring in wirings if wiring.approval}


def _start_up(context: Context, command: Path | None) -> None:
    """Tell the wiring which `strata` to run, and begin reading the sources."""
    checkout = context.checkout
    if not (command and checkout.repository and executable.name(checkout, command)):
        context.notices.append(
            "Where Strata is installed could not be noted in git's config. "
            "Keep `strata` on the harness's PATH, and start the harness at the project's root."
        )
    context.sources.prepare()
    context.sources.wait_for_newest(_FIRST_READING_SECONDS)
    index_sessions.offer(context)


def _program(context: Context, *, bootstrap: bool) -> Path | None:
    venv = executable.venv(context.checkout)
    if bootstrap and not venv:
        raise StrataError("no_git", "The venv is kept inside .git. Run `git init` first.")
    if bootstrap and venv:
        executable.bootstrap(venv)
    if venv and executable.inside(venv).exists():
        return executable.inside(venv)
    return executable.running()


def _ignored(checkout: Checkout, names: list[str]) -> list[str]:
    if not checkout.repository:
        return []
    given = os.fsencode("\0".join(names))
    said = git.run(checkout.root, "check-ignore", "-z", "--stdin", stdin=given)
    if not said:
        return []
    ignored = ", ".join(filter(None, os.fsdecode(said).split("\0")))
    advice = "Use `git add -f`, or `strata register --local` to keep Strata to yourself."
    return [f"git ignores {ignored}. {advice}"]
