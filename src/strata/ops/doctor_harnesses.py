"""Part of `doctor`: whether each harness is wired, whether that works, and whether it is used.

Running a hook here shows that the wiring reaches Strata. Only a call that the harness itself has
made shows that the harness runs it, so nothing less is `ok`.
"""

import os
from collections import defaultdict

from strata import version
from strata.core.context import Context
from strata.harnesses import common, executable, probe, registry
from strata.harnesses.common import Wiring
from strata.harnesses.config_edits import ConfigEdit, JsonMember
from strata.harnesses.hook_protocol import STARTS
from strata.harnesses.plan import Edits
from strata.harnesses.switches import Place, Switch
from strata.harnesses.trial_wiring import Fitted, Room
from strata.local import activity, deliveries
from strata.model.errors import StrataError, plural
from strata.ops.doctor_wiring import Health, failure
from strata.project import pins

_ANSWERED = ("quiet", "spoke")


def of_harnesses(context: Context) -> list[Health]:
    return _Survey(context).results()


def _why_not_run(context: Context) -> str | None:
    """Why the wiring's commands may not be run, if they may not."""
    if not context.caller.in_shell:
        # It would be outside the caller's sandbox, and a script can change once it is checked.
        return "Only `strata doctor` in a shell runs it."
    if not context.checkout.repository:
        # git would take its settings and our scripts from some other folder, unchecked.
        return "It is run only at the top of a git repository."
    return None


def _some(pieces: list[ConfigEdit]) -> str:
    more = f", and {len(pieces) - 1} more" if pieces[1:] else ""
    return f"{pieces[0].what} in {pieces[0].file}{more}"


def _on(at: str) -> str:
    return f"on {at[:10]} at {at[11:16]} UTC"


class _Survey:
    def __init__(self, context: Context) -> None:
        self._checkout = checkout = context.checkout
        self._environment = context.caller.environment
        self._edits = Edits(checkout)
        self._why_not_run = _why_not_run(context)
        self._register = "strata register --local" if checkout.trial else "strata register"
        # Each by the name of a wiring, which may serve more than one harness.
        self._timings: dict[str, list[activity.Timing]] = defaultdict(list)
        for timing in activity.timings(checkout):
            self._timings[registry.wiring_name(timing.harness)].append(timing)
        starts = (d for d in deliveries.everything(checkout) if d.via in STARTS)
        self._briefed = {registry.wiring_name(d.reader.harness or ""): d.at for d in starts}

    def results(self) -> list[Health]:
        fits = [Fitted(wiring, {}) for wiring in registry.WIRINGS]
        if self._checkout.trial:
            fits = list(map(Room(self._edits).fit, registry.WIRINGS))
        in_use = [w.name for w in registry.detected(self._checkout.root, self._environment)]
        wired = [fit.wiring.name for fit in fits if self._edits.is_wired(fit.wiring)]
        results = [self._command(), self._server()] if wired else []
        for fit in fits:
            if fit.wiring.name in (*wired, *in_use):
                try:
                    results.append(self._harness(fit))
                except StrataError as error:
                    results.append(failure(fit.wiring.name, error))
        fix = f"Run `{self._register}`."
        return results or [Health("harnesses", "warning", "None is wired.", fix)]

    def _answer_to(self, line: str) -> str | None:
        return probe.hook(line, self._checkout.root, self._environment)

    def _command(self) -> Health:
        fix = f"Run `{self._register}`."
        path = executable.found(self._checkout, self._environment)
        if not path:
            named = executable.named(self._checkout)
            cause = f"{named} is gone" if named else "`strata` is not on PATH"
            return Health("command", "failed", f"{cause}, so hooks do nothing.", fix)
        if self._why_not_run:
            return Health("command", "untried", f"Hooks run {path}. {self._why_not_run}")
        answer = self._answer_to(common.command("unknown", probe.EVENT))
        if not answer:
            detail = f"Hooks run {path}, which is broken, slow or older, as it gave no answer."
            return Health("command", "failed", detail, fix)
        if answer != version.__version__:
            detail = f"Hooks run {path}, which is Strata {answer}. This is {version.__version__}."
            return Health("command", "warning", detail, fix)
        return Health("command", "ok", f"hooks run {path}, which answers")

    def _server(self) -> Health:
        fix = f"Run `{self._register}`."
        starter = common.STARTER[0]
        try:
            state = self._edits.state(starter)
        except StrataError as error:
            return failure("mcp", error)
        if state == "absent":
            return Health("mcp", "failed", f"{starter.file} is missing, so it cannot start.", fix)
        if state != "present":
            detail = f"{starter.file} is not as this Strata writes it, so it was not run."
            return Health("mcp", "untried", detail, f"Move it aside, and run `{self._register}`.")
        if self._why_not_run:
            return Health("mcp", "untried", f"Its starter is in place. {self._why_not_run}")
        if tools := probe.server(self._checkout.root, self._environment):
            return Health("mcp", "ok", f"the server starts, and offers {plural(tools, 'tool')}")
        return Health("mcp", "failed", "The server offers no tools.", fix)

    def _harness(self, fit: Fitted) -> Health:
        wiring = fit.wiring
        name = wiring.name
        last = self._briefed.get(name)
        register = f"Run `{self._register} --harness {name}`."
        states = [(piece, self._edits.state(piece)) for piece in wiring.pieces]
        absent, outdated, edited, present = (
            [piece for piece, state in states if state == wanted]
            for wanted in ("absent", "outdated", "edited", "present")
        )
        shortfall = fit.shortfall()
        share = "Run `strata register`, and commit the wiring."
        if fit.is_useless:
            return Health(name, "warning", shortfall or "", share, last)
        if not self._edits.is_wired(wiring):
            return Health(name, "warning", "In use here, and not wired.", register, last)
        when = self._when(name)
        if edited:
            when += f" Edited: {_some(edited)}."
        switches = self._switches(wiring)
        if off := [switch for switch in switches if switch.is_certain]:
            return Health(name, "failed", f"{off[0].cause} {when}", off[0].fix, last)
        missing = [piece for piece in absent if piece.telling and not piece.local]
        # Hooks that an earlier version wrote still work, though there were fewer of them.
        if missing and not any(isinstance(piece, JsonMember) for piece in outdated):
            return Health(name, "failed", f"Missing: {_some(missing)}. {when}", register, last)
        if outdated:
            detail = f"From another version of Strata: {_some(outdated)}. {when}"
            return Health(name, "warning", detail, register, last)
        if not self._edits.has_local_pieces(wiring):
            if self._checkout.trial:
                return Health(name, "failed", f"Missing: {_some(absent)}. {when}", register, last)
            detail = f"Its hooks run only when it is started at the root. {when}"
            return Health(name, "warning", detail, register, last)
        line = self._hook_to_run(wiring, present)
        if line and not self._answer_to(line):
            detail = f"Its hook does not reach Strata when run from here. {when}"
            return Health(name, "failed", detail, register, last)
        wired = "Wired, and its hook answers when run from here." if line else "Wired."
        if shortfall:
            return Health(name, "warning", f"{shortfall} {when}", share, last)
        if unseen := self._unseen(wiring):
            if switches:
                detail = f"{wired} {unseen} {switches[0].cause}"
                return Health(name, "warning", detail, switches[0].fix, last)
            step = wiring.approval or f"Start `{wiring.programs[0]}` here."
            return Health(name, "warning", f"{wired} {unseen}", step, last)
        start = self._last_start(name)
        if start and start.outcome not in _ANSWERED:
            detail = f"{wired} Its last start hook, {_on(start.at)}, gave no brief in time."
            return Health(name, "warning", detail, "Run `strata brief` to see why.", last)
        return Health(name, "ok", f"{wired} {when}", None, last)

    def _hook_to_run(self, wiring: Wiring, present: list[ConfigEdit]) -> str | None:
        """A hook's command line that is as we write it, and runs only scripts that are too."""
        if self._why_not_run:
            return None
        ours = (p for p in present if all(script in present for script in wiring.scripts_of(p)))
        return next(filter(None, map(probe.command_in, ours)), None)

    def _switches(self, wiring: Wiring) -> list[Switch]:
        place = Place(self._checkout.root, pins.home_of(self._checkout), self._environment)
        return list(wiring.switches(place)) if wiring.switches else []

    def _last_start(self, name: str) -> activity.Timing | None:
        starts = [timing for timing in self._timings[name] if timing.event in STARTS]
        return starts[-1] if starts else None

    def _when(self, name: str) -> str:
        if last := self._briefed.get(name):
            return f"A brief last reached it {_on(last)}."
        # With no record to give, as in a new base, a hook leaves no delivery.
        start = self._last_start(name)
        if start and start.outcome in _ANSWERED:
            return f"Its start hook last ran {_on(start.at)}, and had no record to give."
        return "No brief has reached it yet."

    def _unseen(self, wiring: Wiring) -> str | None:
        """Says so, unless the harness has called Strata since its hooks were last changed."""
        calls = [timing.at for timing in self._timings[wiring.name]]
        called = max([*calls, self._briefed.get(wiring.name, "")])
        if not called:
            return f"{wiring.title} itself has not called it yet."
        for file in sorted({piece.file for piece in wiring.pieces if piece.is_hook}):
            path = self._checkout.root / file
            if os.path.exists(path) and activity.now(path.stat().st_mtime_ns) > called:
                return f"{wiring.title} last called it {_on(called)}, before {file} was changed."
        return None
