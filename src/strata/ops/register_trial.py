"""Part of `register` and `unregister`: the wiring of a trial, in every worktree of the clone."""

from strata.core.context import Context
from strata.harnesses import common, executable, git_hooks, registry
from strata.harnesses.common import Wiring
from strata.harnesses.config_edits import ConfigEdit, Whole
from strata.harnesses.plan import Edits, pieces_of, require_our_scripts
from strata.harnesses.trial_wiring import Fitted, Room
from strata.model.errors import StrataError, plural
from strata.model.values import Base
from strata.project import trial
from strata.project.checkout import Checkout
from strata.store.index.where import LIVE, equal


class TrialEdits:
    """Changes to a trial's wiring. All are worked out before any is written."""

    def __init__(self, checkout: Checkout) -> None:
        if not checkout.repository:
            raise StrataError(
                "no_git", "A trial is kept inside .git, and this folder has none. Drop --local."
            )
        self._checkout = checkout
        self.notes = trial.notes_of(checkout, executable.named(checkout, this_clone_only=True))
        self.worktrees = [Edits(each) for each in (checkout, *checkout.siblings)]
        self.here = self.worktrees[0]
        self.left: list[ConfigEdit] = []  # the user's own versions of pieces
        self.staying: list[Wiring] = []

    def add(self, wirings: list[Wiring]) -> list[Fitted]:
        """Wire them in. Returns how each fits this worktree."""
        fits = self._add(self.here, wirings)
        for edits in self.worktrees[1:]:
            # Until git has filled a worktree, nothing tells which of its files are tracked.
            if (git := edits.checkout.repository) and (git.own / "index").exists():
                self._add(edits, wirings)
        names = (fit.wiring.name for fit in fits if not fit.is_useless)
        self.notes.harnesses = sorted({*self.notes.harnesses, *names})
        return fits

    def _add(self, edits: Edits, wirings: list[Wiring]) -> list[Fitted]:
        fits = list(map(Room(edits).fit, wirings))
        usable = [fit.wiring for fit in fits if not fit.is_useless]
        require_our_scripts(edits, usable)
        self.left += edits.add(pieces_of(usable))
        wired = self.notes.wired_in(edits.checkout)
        for name, how in edits.changes().items():
            if name not in wired:
                wired.append(name)
            if how == "created" and name not in self.notes.hidden:
                self.notes.hidden.append(name)
        return fits

    def remove(self, going: list[Wiring]) -> None:
        """Take out what the trial put in for these harnesses, and no committed wiring."""
        self.notes.harnesses = sorted(set(self.notes.harnesses) - {each.name for each in going})
        for edits in self.worktrees:
            room = Room(edits)
            files = self.notes.wired_in(edits.checkout)
            written = {wiring.name: room.written(wiring, files) for wiring in registry.WIRINGS}
            leaving = pieces_of([written.pop(wiring.name) for wiring in going])
            staying = [wiring for wiring in written.values() if edits.is_wired(wiring)]
            keep = pieces_of(staying)
            # An edited entry still runs, and needs what it ran before.
            if any(not isinstance(p, Whole) and edits.state(p) == "edited" for p in leaving):
                keep += common.STARTER
            self.left += edits.remove(leaving, keep=keep)
            self.staying += [wiring for wiring in staying if wiring not in self.staying]

    def changes(self) -> dict[str, str]:
        """As `Edits.changes`, with the whole path of another worktree's file."""
        return {
            self._checkout.shown(edits.root / name): how
            for edits in self.worktrees
            for name, how in edits.changes().items()
        }

    def write(self) -> bool:
        """Returns False if a new worktree will not be wired unasked."""
        for edits in self.worktrees:
            edits.write()
        wirings = [wiring for wiring in registry.WIRINGS if wiring.name in self.notes.harnesses]
        if wirings:
            return git_hooks.install(self._checkout, wirings)
        git_hooks.remove(self._checkout)
        return False

    def leftovers(self) -> list[str]:
        """The files that the trial made, and that outlast its wiring since others wrote in them."""
        return [
            self._checkout.shown(edits.root / name)
            for edits in self.worktrees
            for name, how in edits.changes().items()
            if how == "changed" and name in self.notes.hidden
        ]


def end_for_sharing(context: Context) -> list[str]:
    """Take a trial's wiring out and keep all else. Returns the files that now make the base."""
    checkout = context.checkout
    private = context.reading_for_upkeep().count(LIVE & equal("base", Base.PRIVATE))
    context.close()
    edits = TrialEdits(checkout)
    edits.remove(list(registry.WIRINGS))
    edits.write()
    trial.stop_hiding(checkout, edits.notes)
    written = trial.share(checkout)
    notice = "The trial is over, and new records go in .strata/, to be committed."
    if private:
        notice += (
            f" You keep {plural(private, 'private record')}, in this clone alone. "
            "To share one, run `strata promote ID --to SCOPE`."
        )
    context.notices.append(notice)
    return written
