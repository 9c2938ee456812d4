"""Fits a harness's wiring to a trial, which may write only what git will not show."""

import os
from pathlib import PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from strata.harnesses import common
from strata.harnesses.common import Wiring
from strata.harnesses.config_edits import ConfigEdit, State
from strata.harnesses.plan import Edits
from strata.harnesses.registry import WIRINGS
from strata.model.errors import StrataError
from strata.system import git

_SERVER = "MCP server"
_HOOKS = "hooks"


class Fitted(Struct, frozen=True):
    wiring: Wiring  # with the pieces that are there, or can be put there
    gaps: dict[str, str]  # what the harness has to go without, and why

    @property
    def is_useless(self) -> bool:
        return _SERVER in self.gaps and _HOOKS in self.gaps

    def shortfall(self) -> str | None:
        """A sentence on what cannot be wired."""
        by_cause: dict[str, list[str]] = {}
        for part, cause in self.gaps.items():
            by_cause.setdefault(cause, []).append(part)
        clauses = [f"no {' or '.join(parts)}, as {cause}" for cause, parts in by_cause.items()]
        if not clauses:
            return None
        sentence = f"In a trial here, {self.wiring.title} gets {'; and '.join(clauses)}."
        if _SERVER in self.gaps and self.wiring.trial.server_advice:
            sentence += f" {self.wiring.trial.server_advice}"
        return sentence


def _part(piece: ConfigEdit) -> str | None:
    """Which of the two things that matter it belongs to. A skill or a sub-agent is neither."""
    if piece.what == common.THE_SERVER:
        return _SERVER
    return _HOOKS if piece.is_hook else None


class Room:
    """Where a trial can put wiring in one worktree."""

    def __init__(self, edits: Edits) -> None:
        repository = edits.checkout.repository
        assert repository
        self._edits = edits
        self._other_roots = [other.root for other in repository.worktrees[1:]]
        pieces = (piece for wiring in WIRINGS for piece in wiring.possible_pieces)
        names = sorted({name for piece in pieces if (name := edits.name_of(piece))})
        tops = sorted({name.partition("/")[0] for name in names})
        self._tracked = set(repository.paths("--literal-pathspecs", "ls-files", "-z", "--", *tops))
        options = ("check-ignore", "--no-index", "-v", "-z", "--stdin")
        said = git.run(repository.root, *options, stdin=os.fsencode("\0".join(names)))
        fields = os.fsdecode(said or b"").split("\0")
        # Each answer is four fields: a file of rules, a line in it, the rule, and our file.
        self._rules = dict(zip(fields[3::4], fields[2::4], strict=False))

    def _tracks(self, name: str) -> str | None:
        """The file if git tracks it, or a file or a submodule that is in its folder's place."""
        paths = (name, *map(str, PurePosixPath(name).parents))
        return next((path for path in paths if path in self._tracked), None)

    def obstacle(self, piece: ConfigEdit) -> str | None:
        """Why the piece's file may not be written."""
        name = self._edits.name_of(piece)
        if not name or name.lower().startswith(".git/"):
            return f"{piece.file} leads out of the working tree"
        if tracked := self._tracks(name):
            return f"git tracks {tracked}"
        rule = self._rules.get(name)
        if rule and rule.startswith("!"):
            return f"the project's ignore rules insist on showing {name}"
        if not rule and not piece.local and (waiting := self._waiting(name)):
            return f"{waiting} is waiting to be committed"
        return None

    def _waiting(self, name: str) -> str | None:
        """An untracked file of this name in any worktree, since one rule would hide them all."""
        checkout = self._edits.checkout
        if os.path.lexists(checkout.root / name):
            return name
        untracked = ("--literal-pathspecs", "ls-files", "--others", "--exclude-standard", "--")
        for root in self._other_roots:
            if os.path.lexists(root / name) and git.run(root, *untracked, name):
                return checkout.shown(root / name)
        return None

    def _state(self, piece: ConfigEdit) -> State:
        try:
            return self._edits.state(piece)
        except StrataError:  # not ours to mend
            return "absent"

    def _is_blocked(self, piece: ConfigEdit) -> bool:
        return bool(self.obstacle(piece)) and self._state(piece) == "absent"

    def fit(self, wiring: Wiring) -> Fitted:
        wanted = [piece for piece in wiring.pieces if piece.file not in wiring.trial.needless]
        for file, stand_ins in wiring.trial.stand_ins.items():
            usual = [piece for piece in wanted if piece.file == file and piece.telling]
            # Once there, they stay in use.
            is_in_use = any(_part(p) and self._state(p) != "absent" for p in stand_ins)
            # Beside any of the usual hooks, they would answer a call twice.
            is_needed = is_in_use or all(
                self.obstacle(piece) and not self._is_done_already(wiring, piece) for piece in usual
            )
            if is_needed and not any(self._is_blocked(p) for p in stand_ins if _part(p)):
                replaced = {(piece.file, piece.what) for piece in stand_ins}
                wanted = [p for p in wanted if p.file != file and (p.file, p.what) not in replaced]
                wanted += stand_ins
        pieces = []
        gaps = {}
        for piece in wanted:
            state = self._state(piece)
            obstacle = self.obstacle(piece)
            # The repository's own script is never run under our name.
            for script in wiring.scripts_of(piece):
                if self._state(script) != "present":
                    obstacle = obstacle or self.obstacle(script)
            if not obstacle or state == "present":
                pieces.append(piece)
            elif (part := _part(piece)) and not self._is_done_already(wiring, piece):
                gaps[part] = obstacle
        return Fitted(replace(wiring, pieces=tuple(pieces)), gaps)

    def _is_done_already(self, wiring: Wiring, piece: ConfigEdit) -> bool:
        """Whether wiring that is there, such as the team's own, does this piece's job."""
        twins = (other for other in wiring.pieces if other.what == piece.what)
        return any(self._state(twin) != "absent" for twin in twins)

    def written(self, wiring: Wiring, files: list[str]) -> Wiring:
        """The wiring, with only the pieces that the trial may have put in these files."""
        ours = [name for name in files if not self._tracks(name)]
        pieces = (p for p in wiring.possible_pieces if self._edits.name_of(p) in ours)
        return replace(wiring, pieces=tuple(pieces))
