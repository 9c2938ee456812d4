"""`strata unregister`: take Strata's wiring out of agent harnesses."""

import os
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from msgspec import Struct

from strata.core.context import Context
from strata.core.registry import Request, Topic, operation
from strata.harnesses import common, executable, registry
from strata.harnesses.config_edits import Whole, described
from strata.harnesses.plan import Edits, pieces_of
from strata.model.errors import StrataError
from strata.model.input import about
from strata.ops import register_obsidian as obsidian
from strata.ops.register import CHOICES, listed, project
from strata.ops.register_trial import TrialEdits
from strata.project import trial
from strata.project.checkout import FOLDER
from strata.project.config import load_config
from strata.project.consent_folder import ConsentFolder
from strata.sources import background
from strata.sources.sessions import consent
from strata.store.ledger import ledger_files
from strata.system import git


class Unregister(Request, kw_only=True):
    harness: Annotated[list[str], about(f"{CHOICES}, which is the default")] = []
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
    kept: str | None = None  # what is left of a trial, and where

    def render(self) -> str:
        rows = listed(self.files | dict.fromkeys(self.purged, "purged"))
        if rows:
            rows.insert(0, "A dry run. These would be:" if self.dry_run else "Took Strata out:")
        elif self.ok:
            rows.append("There is no wiring to take out.")
        rows += [f"Left {piece}, which was edited. Remove it by hand." for piece in self.left]
        if self.kept:
            rows.append(self.kept)
        return "\n".join(rows)


@operation(
    topic=Topic.SET_UP, order=30, upkeep=False, files_only=True, example="unregister --dry-run"
)
def unregister(context: Context, request: Unregister) -> Unregistered:
    """Take the wiring out, and put the files back as they were. Memory stays.

    What you have edited is left, and the exit status is then 1. A trial leaves no trace,
    unless something was filed in it or its conversations were kept.
    """
    if request.obsidian is not None:
        others = request.harness or request.purge_data
        dry = request.dry_run
        files, edited = obsidian.remove(context, request.obsidian, dry_run=dry, others=others)
        return Unregistered(not edited, files, edited, [], dry)
    checkout = project(context)
    going = registry.named(request.harness or ["all"])
    if checkout.trial:
        return _from_trial(context, request, going)
    edits = Edits(checkout)
    staying = [w for w in registry.WIRINGS if w not in going and edits.is_wired(w)]
    data = _data(context, staying) if request.purge_data else []
    left = edits.remove(pieces_of(going), keep=[*pieces_of(staying), *common.STARTER])
    # An edited entry still runs, and needs what it ran before.
    in_use = bool(staying) or any(not isinstance(piece, Whole) for piece in left)
    if not in_use:
        left += edits.remove(common.STARTER)
    if not request.dry_run:
        edits.write()
        starters = (other.root / common.STARTER[0].file for other in checkout.siblings)
        if checkout.repository and not in_use and not any(path.exists() for path in starters):
            executable.name(checkout, None)
            _delete(context, executable.venv(checkout))
        for path in data:
            _delete(context, path)
        if data and (repository := checkout.repository):
            refs = repository.text("for-each-ref", "--format=delete %(refname)", "refs/strata/")
            git.run(checkout.root, "update-ref", "--stdin", stdin=f"{refs}\n".encode())
    purged = [checkout.shown(path) for path in data]
    return Unregistered(not left, edits.changes(), described(left), purged, request.dry_run)


def _from_trial(context: Context, request: Unregister, going: list[common.Wiring]) -> Unregistered:
    checkout = context.checkout
    assert checkout.clone
    edits = TrialEdits(checkout)
    edits.remove(going)
    purged = []
    if request.purge_data:
        _require_may_purge(context, edits.staying)
        purged.append(checkout.shown(checkout.clone))
    in_use = bool(edits.staying) or any(not isinstance(piece, Whole) for piece in edits.left)
    learnt = [] if request.purge_data else _learnt(edits)
    kept = None
    if learnt and not in_use:
        kept = f"Kept your {' and '.join(learnt)}, in {checkout.shown(checkout.clone)}."
        if not edits.notes.had_base:  # or else that would delete the team's base too
            kept += " `strata unregister --purge-data` deletes them."
    if not request.dry_run:
        edits.write()
        trial.save(checkout, edits.notes)
        if request.purge_data or not in_use:
            _clear_trial(context, edits, keep_data=bool(learnt), purge=request.purge_data)
            if leftovers := ", ".join(edits.leftovers()):
                context.notices.append(f"Left {leftovers}, for the settings that are not Strata's.")
    left = described(edits.left)
    return Unregistered(not left, edits.changes(), left, purged, request.dry_run, kept)


def _learnt(edits: TrialEdits) -> list[str]:
    """Which of the things that cannot be made again the clone holds."""
    checkout = edits.here.checkout
    ledgers = (checkout.ledgers[name] for name in ("private", "clone"))
    journals = (path for each in edits.worktrees for path in each.checkout.own("journals"))
    conversations = consent.kept_folder(checkout)
    is_held = {
        "records": any(any(ledger_files.paths(ledger)) for ledger in ledgers),
        "journals": any(any(folder.glob("*/*.jsonl")) for folder in journals),
        "conversations": bool(conversations and any(conversations.iterdir())),
    }
    return [name for name, held in is_held.items() if held]


def _clear_trial(context: Context, edits: TrialEdits, *, keep_data: bool, purge: bool) -> None:
    """Remove all of a trial but its wiring, which has gone. A committed base is never touched."""
    checkout = context.checkout
    notes = edits.notes
    assert checkout.clone and checkout.trial
    trial.stop_hiding(checkout, notes)
    executable.name(checkout, Path(notes.command) if notes.command else None)
    if notes.had_base and not purge:
        _delete(context, checkout.trial)
        return
    background.stop(checkout.clone / "sources")
    for each in edits.worktrees:
        each.forget()
        folder = each.root / FOLDER
        # A sandbox that may not write in .git keeps its journal in the cache.
        has_journal = keep_data and (each.checkout.cache / "journals").is_dir()
        if not (has_journal or folder.is_symlink()):
            _delete(context, each.checkout.cache)
            with suppress(OSError):
                folder.rmdir()
    if not keep_data:
        _delete(context, ConsentFolder(checkout).path)
        _delete(context, checkout.clone)
        trial.tidy_user_folder(notes)
        return
    _delete(context, checkout.clone / "sources")
    _delete(context, executable.venv(checkout))
    # The trial goes on unwired, so that its records can be read and any new ones stay private.
    trial.forget_wiring(checkout, notes)


def _require_may_purge(context: Context, staying: list[common.Wiring]) -> None:
    context.require_operator("purge a project's memory")
    if staying:
        names = ", ".join(wiring.name for wiring in staying)
        raise StrataError(
            "still_wired", f"That would leave {names} with no memory. Drop --harness."
        )


def _data(context: Context, staying: list[common.Wiring]) -> list[Path]:
    checkout = context.checkout
    _require_may_purge(context, staying)
    settings = checkout.settings("config.toml")
    if not settings:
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
