"""Running a receipt's command again: on its own tree where that can be had, or on today's.

A refutation taints all that rests on a record, so every doubt about a failure is a reason to call
it inconclusive.
"""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from strata.evidence import assertions, commands, leaks, running, scratch, trees
from strata.evidence.matching import INCONCLUSIVE, compare
from strata.evidence.running import Ran
from strata.evidence.taking import anywhere
from strata.model.receipts import Receipt
from strata.model.verdicts import BOTH, FAIL, LATER, MIXED, OWN, PASS, STAND_IN
from strata.store.checkout import Checkout

# A failure is repeated before it is believed, and a quick one more often.
_FEWEST_TRIES, _MOST_TRIES, _PATIENCE = 3, 8, 10.0
_TAIL_CHARS = 1000


class Job(Struct, frozen=True):
    id: str
    receipt: Receipt
    command: Sequence[str]  # with any paths mapped
    ran_here: bool  # whether the receipt was taken in this checkout


class Rerun(Struct, frozen=True):
    receipt: str
    result: str  # pass, fail, mixed or inconclusive
    on: str
    why: str
    runs: int = 0
    output: str = ""

    def doubted(self, cause: str) -> "Rerun":
        return replace(self, result=INCONCLUSIVE, why=f"{self.why}, but {cause}")


class Rerunner:
    """It asks for no consent; its caller does."""

    def __init__(
        self,
        checkout: Checkout,
        default_tips: list[str],
        environment: Mapping[str, str],
        seconds: int | None,
    ) -> None:
        self._root, self._git, self._seconds = checkout.root, checkout.repository, seconds
        self._siblings = [sibling.root for sibling in checkout.siblings]
        self._finder = self._git and trees.Finder(self._git, default_tips)
        self._environment = environment
        # Many receipts may hold one command, and the same runs in this checkout answer them all.
        self._made: dict[tuple[object, ...], list[Ran]] = {}
        self._today: trees.Taken | None = None

    @property
    def today(self) -> trees.Taken:
        self._today = self._today or trees.take(self._git, keep=False)
        return self._today

    def where(self, receipt: Receipt) -> str:
        """The tree that verifying it would use."""
        if receipt.tree and receipt.tree == self.today.tree:
            return BOTH
        return OWN if self._source(receipt) else STAND_IN

    def _source(self, receipt: Receipt) -> str | None:
        return self._finder.find(receipt.tree) if self._finder else None

    def verify(self, job: Job) -> Rerun:
        if (on := self.where(job.receipt)) == OWN:
            return self._on_own_tree(job)
        before, found = self.today, self._in_place(job, on)
        if found.result == FAIL and self._was_edited(before):
            if self._source(job.receipt):
                return self._on_own_tree(job)
            return found.doubted("the code changed while it ran")
        return found

    def recheck(self, job: Job) -> Rerun:
        """On today's code, which is not the receipt's."""
        before, found = self.today, self._in_place(job, LATER)
        edited = found.result == FAIL and self._was_edited(before)
        return found.doubted("the code changed while it ran") if edited else found

    def _was_edited(self, before: trees.Taken) -> bool:
        """By a command, or by another agent. Files that were only added do not count."""
        now = trees.take(self._git, keep=False)
        if edited := not before.files <= now.files:
            self._today, self._made = now, {}
        return edited

    def _on_own_tree(self, job: Job) -> Rerun:
        found = self._in_scratch(job, self._source(job.receipt) or "", job.receipt.commit)
        if found.result != FAIL or self._in_place(job, LATER, once=True).result != PASS:
            return found
        # Today's code passes in place. If it fails in a scratch checkout, scratch is the cause.
        today = trees.take(self._git, keep=True)
        if self._in_scratch(job, today.tree or "", today.commit, once=True).result != PASS:
            return found.doubted("today's code passes only in place, so the checkout may be why")
        return found

    def _in_scratch(self, job: Job, source: str, commit: str | None, once: bool = False) -> Rerun:
        assert self._git
        with scratch.checkout(self._git, source, commit) as made:
            if not made:
                return Rerun(job.id, INCONCLUSIVE, OWN, "git could not check out its tree")
            return self._try(job, OWN, made.root, {}, made.excuse, once)

    def _in_place(self, job: Job, on: str, once: bool = False) -> Rerun:
        found = self._try(job, on, self._root, self._made, lambda _: self._odd_submodule(), once)
        doubt = None if on == BOTH or once else self._doubt(job.receipt, found.result, on)
        return replace(found, result=INCONCLUSIVE, why=doubt) if doubt else found

    def _odd_submodule(self) -> str | None:
        """A tree names a submodule's commit, whatever its folder holds."""
        if not (self._git and (self._root / ".gitmodules").exists()):
            return None
        absent = "\n-" in f"\n{self._git.text('submodule', 'status', '--recursive')}"
        dirty = self._git.text("submodule", "foreach", "-q", "git status --porcelain -uno")
        return "a submodule is not checked out, or has changes" if absent or dirty else None

    def _doubt(self, receipt: Receipt, result: str, on: str) -> str | None:
        """Why a result on later code says nothing of the receipt."""
        if result == FAIL and receipt.is_failure:
            return "it passes on today's code, which may have been mended"
        if result != PASS:
            return None
        names = [name for group in receipt.tests.values() for name in group]
        if self._git and not assertions.intact(receipt, self._git, wholly=on == STAND_IN):
            return "it passes, but the tests no longer assert what they did"
        if on == STAND_IN and not (names or receipt.assertions):
            return "it passes today, but its tree is not here and it names no tests to compare"
        return None

    def _try(
        self,
        job: Job,
        on: str,
        root: Path,
        made: dict[tuple[object, ...], list[Ran]],
        excuse: Callable[[str], str | None],
        once: bool,
    ) -> Rerun:
        receipt = job.receipt
        if not (folder := _folder(root, receipt.folder)):
            return Rerun(job.id, INCONCLUSIVE, on, f"there is no folder {receipt.folder}")
        words, junit = (commands.placed(given, root) for given in (job.command, receipt.junit))
        others = [other for other in (self._root, *self._siblings) if other != root]
        confined = leaks.confine(words, folder, root, others, self._environment)
        if confined.leak:
            why = f"it could import today's code, since {confined.leak}"
            return Rerun(job.id, INCONCLUSIVE, on, anywhere(why, self._root))
        runs = made.setdefault((folder, *words, *junit), [])
        started, found = time.monotonic(), Rerun(job.id, FAIL, on, "")
        while found.result == FAIL and _again(found.runs, once, time.monotonic() - started):
            if found.runs == len(runs):
                runs.append(self._run(receipt, words, folder, confined.variables, junit))
            ran = runs[found.runs]
            result, why = compare(receipt, ran, self._is_ours if on in (LATER, STAND_IN) else None)
            output = f"{ran.stdout}\n{ran.stderr}".strip()
            if found.runs and result == PASS:
                why = f"{found.why}, then run {found.runs + 1} did not"
                found = replace(found, result=MIXED, why=why, runs=found.runs + 1)
                continue
            tail = "" if result == PASS else anywhere(output, root)[-_TAIL_CHARS:]
            found = Rerun(job.id, result, on, anywhere(why, root), found.runs + 1, tail)
            if result == FAIL and found.runs == 1:
                cause = confined.risk or _lacking(job, root, output) or excuse(output)
                found = found.doubted(anywhere(cause, self._root)) if cause else found
        return found

    def _run(
        self,
        receipt: Receipt,
        words: Sequence[str],
        folder: Path,
        variables: Mapping[str, str],
        junit: Sequence[str],
    ) -> Ran:
        took = min(receipt.milliseconds, 10**8) / 1000
        usual = took if receipt.stopped == "timeout" else max(3 * took, took + 120)
        ran = running.run(words, folder, variables, seconds=self._seconds or usual, junit=junit)
        if ran.stopped == "interrupted":
            raise KeyboardInterrupt
        return ran

    def _is_ours(self, module: str, receipt: Receipt) -> bool:
        """Whether a module is missing from the project's code, rather than not installed."""
        if not self._git:
            return False
        top, dotted, _ = module.partition(".")
        paths = [f":(glob)**/{top}.py", f":(glob)**/{top}/**/*.py"]
        if any((self._root / p).exists() for p in self._git.paths("ls-files", "-z", "--", *paths)):
            return bool(dotted)
        source = self._source(receipt)
        return bool(source and self._git.text("diff-index", "--name-only", source, "--", *paths))


def _again(runs: int, once: bool, seconds: float) -> bool:
    if once:
        return not runs
    return runs < _FEWEST_TRIES or (runs < _MOST_TRIES and seconds < _PATIENCE)


def _lacking(job: Job, root: Path, output: str) -> str | None:
    """What it had, that no tree holds. In its own checkout, a lone file is part of the claim."""
    if Path(job.command[0]).name == "git":
        return "it asks about git's state, which no tree holds"
    for path in commands.outside(job.command):
        if path in output and not os.path.lexists(path):
            return f"there is no {path} here. Give its place with --map"
    for path in job.receipt.ignored:
        if not os.path.lexists(root / path) and (path.endswith("/") or not job.ran_here):
            return f"it may need {path}, which git ignores and which is not here"
    return None


def _folder(root: Path, name: str) -> Path | None:
    """The name comes from the ledger, and must not lead out of the project."""
    folder = Path(os.path.realpath(root / name)) if name.isprintable() else None
    return folder if folder and folder.is_relative_to(root) and os.path.isdir(folder) else None
