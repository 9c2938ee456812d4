"""Wiring Strata into agent harnesses, and taking it out again."""

import os
import shutil
import stat
import sys
from pathlib import Path
from typing import Annotated

from msgspec import Struct

from strata.harnesses import parts, program, table
from strata.harnesses.edits import Edits, pieces_of
from strata.harnesses.pieces import Whole, described
from strata.model.errors import StrataError
from strata.model.input import about
from strata.ops.context import Context
from strata.ops.registry import Request, operation
from strata.ops.setup import obsidian
from strata.ops.setup.base import Init, Initialised, init
from strata.store import git
from strata.store.checkout import Checkout
from strata.store.config import load_config

_CHOICES = f"{', '.join(table.NAMES)} or all"


class Register(Request, kw_only=True):
    harness: Annotated[list[str], about(f"{_CHOICES}; by default, those found in use")] = []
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

    def render(self) -> str:
        kept = [f"Kept your own version of {piece}." for piece in self.kept]
        if self.diff is not None:
            return "\n".join((self.diff or "No file would change.", *kept))
        found, names = [self.base.render(), ""] if self.base else [], ", ".join(self.harnesses)
        if self.files:
            found += [f"Wired {names}:", *_listed(self.files)]
            found.append("Commit the wiring. It does nothing for a teammate without Strata.")
        else:
            found.append(f"Already wired: {names}. No file was changed.")
        found += kept
        if self.approvals:
            found += ["", "Trust is yours to give. If you have not yet:"]
            found += [f"  {name:12} {step}" for name, step in self.approvals.items()]
            found.append("Then `strata doctor` shows when a brief last reached each harness.")
        return "\n".join(found)


def _listed(files: dict[str, str]) -> list[str]:
    return [f"  {how:8} {name}" for name, how in files.items()]


def _project(context: Context) -> Checkout:
    checkout = context.checkout
    checkout.require_usable()
    if checkout.root == Path.home().resolve():
        raise StrataError(
            "home_folder",
            "This is your home folder, where harnesses keep their global settings. "
            "Run it in a project.",
        )
    return checkout


@operation(mcp=False, example="register --harness claude-code --harness codex")
def register(context: Context, request: Register) -> Registered | obsidian.Installed:
    """Wire Strata into agent harnesses: the MCP server, hooks, skills and a task sub-agent.

    It starts a base if there is none. It only adds, and only inside the project.
    """
    if request.obsidian is not None:
        others = request.harness or request.bootstrap_venv
        return obsidian.install(context, request.obsidian, diff=request.diff, others=others)
    checkout, environment = _project(context), context.caller.environment
    wirings = table.named(request.harness) or table.detected(checkout.root, environment)
    if not wirings:
        raise StrataError(
            "no_harness", f"No harness was found. Name one with --harness: {_CHOICES}."
        )
    if settings := checkout.settings("config.toml"):
        load_config(settings, checkout.shown(settings), context.notices)
    edits = Edits(checkout)
    _require_our_starter(edits, wirings)
    kept = described(edits.add(pieces_of(wirings)))
    needs_base = not (checkout.folder / "config.toml").exists()
    base = None
    if request.diff:
        context.notices += ["It would also start a base in .strata/."] * needs_base
    else:
        command = _program(context, bootstrap=request.bootstrap_venv)
        base = init(context, Init()) if needs_base else None
        edits.write()
        if not (command and checkout.repository and program.name(checkout, command)):
            context.notices.append(
                "Where Strata is installed could not be noted in git's config. "
                "Keep `strata` on the harness's PATH, and start the harness at the project's root."
            )
        shared = {piece.file for piece in pieces_of(wirings) if not piece.local}
        context.notices += _ignored(checkout, sorted(shared & edits.changes().keys()))
    return Registered(
        [wiring.name for wiring in wirings],
        edits.changes(),
        kept,
        {wiring.name: wiring.approval for wiring in wirings if wiring.approval},
        program.found(checkout, environment),
        base,
        edits.diff() if request.diff else None,
    )


def _require_our_starter(edits: Edits, wirings: list[parts.Wiring]) -> None:
    """A repository could otherwise have us wire in a script of its own, under our name."""
    starter = parts.STARTER[0]
    servers = (piece for piece in pieces_of(wirings) if piece.what == parts.THE_SERVER)
    if edits.state(starter) == "edited" and any(edits.state(p) == "absent" for p in servers):
        raise StrataError(
            "foreign_starter",
            f"{starter.file} is not as Strata wrote it, and each harness would run it. "
            "Read it, move it aside and try again.",
        )


def _program(context: Context, *, bootstrap: bool) -> Path | None:
    venv = program.venv(context.checkout)
    if bootstrap and not venv:
        raise StrataError("no_git", "The venv is kept inside .git. Run `git init` first.")
    if bootstrap and venv:
        program.bootstrap(venv)
    return program.inside(venv) if venv and program.inside(venv).exists() else program.running()


def _ignored(checkout: Checkout, names: list[str]) -> list[str]:
    given = os.fsencode("\0".join(names))
    said = checkout.repository and git.run(
        checkout.root, "check-ignore", "-z", "--stdin", stdin=given
    )
    if not said:
        return []
    ignored = ", ".join(filter(None, os.fsdecode(said).split("\0")))
    return [f"git ignores {ignored}. Use `git add -f`, or run `strata register` in each worktree."]


class Unregister(Request, kw_only=True):
    harness: Annotated[list[str], about(f"{_CHOICES}, which is the default")] = []
    dry_run: Annotated[bool, about("Show what would change, and write nothing")] = False
    purge_data: Annotated[
        bool, about("Also delete .strata/ and the clone's own memory; operators only")
    ] = False
    obsidian: Annotated[
        str | None, about("Take the Obsidian plugin out of this vault instead", metavar="VAULT")
    ] = None


class Unregistered(Struct):
    ok: bool
    files: dict[str, str]
    left: list[str]
    purged: list[str]
    dry_run: bool

    def render(self) -> str:
        found = _listed(self.files | dict.fromkeys(self.purged, "purged"))
        head = "A dry run. These would be:" if self.dry_run else "Took Strata out:"
        found = [head, *found] if found else ["There is no wiring to take out."] * self.ok
        found += [f"Left {piece}, which was edited. Remove it by hand." for piece in self.left]
        return "\n".join(found)


@operation(mcp=False, example="unregister --dry-run")
def unregister(context: Context, request: Unregister) -> Unregistered:
    """Take the wiring out, and put the files back as they were. Memory stays.

    What you have edited is left, and the exit status is then 1.
    """
    if request.obsidian is not None:
        others, dry = request.harness or request.purge_data, request.dry_run
        files, edited = obsidian.remove(context, request.obsidian, dry_run=dry, others=others)
        return Unregistered(not edited, files, edited, [], dry)
    checkout, edits = _project(context), Edits(context.checkout)
    going = table.named(request.harness or ["all"])
    staying = [w for w in table.WIRINGS if w not in going and edits.is_wired(w)]
    data = _data(context, staying) if request.purge_data else []
    left = edits.remove(pieces_of(going), keep=[*pieces_of(staying), *parts.STARTER])
    # An edited entry still runs, and needs what it ran before.
    in_use = bool(staying) or any(not isinstance(piece, Whole) for piece in left)
    if not in_use:
        left += edits.remove(parts.STARTER)
    if not request.dry_run:
        edits.write()
        starters = (other.root / parts.STARTER[0].file for other in checkout.siblings)
        if checkout.repository and not in_use and not any(path.exists() for path in starters):
            program.name(checkout, None)
            _delete(context, program.venv(checkout))
        for path in data:
            _delete(context, path)
        if data and (repository := checkout.repository):
            refs = repository.text("for-each-ref", "--format=delete %(refname)", "refs/strata/")
            git.run(checkout.root, "update-ref", "--stdin", stdin=f"{refs}\n".encode())
    purged = [checkout.shown(path) for path in data]
    return Unregistered(not left, edits.changes(), described(left), purged, request.dry_run)


def _data(context: Context, staying: list[parts.Wiring]) -> list[Path]:
    checkout = context.checkout
    context.require_operator("purge a project's memory")
    if staying:
        names = ", ".join(wiring.name for wiring in staying)
        raise StrataError(
            "still_wired", f"That would leave {names} with no memory. Drop --harness."
        )
    if not (settings := checkout.settings("config.toml")):
        return []
    load_config(settings, checkout.shown(settings), [])  # refuses a folder that is not ours
    return [path for path in (checkout.folder, checkout.clone) if path and path.exists()]


def _delete(context: Context, path: Path | None) -> None:
    own = Path(sys.prefix).resolve()
    if path == own:
        context.notices.append(f"This command is running from {path}. Delete that by hand.")
    elif path and path.is_dir() and not path.is_symlink():
        if path in own.parents:
            for child in path.iterdir():
                _delete(context, child)
        else:
            shutil.rmtree(path, onerror=_insist if os.name == "nt" else None)
    elif path:
        path.unlink(missing_ok=True)


def _insist(_function: object, path: str, _error: object) -> None:
    os.chmod(path, stat.S_IWRITE)  # Windows will not delete a read-only file
    os.unlink(path)
