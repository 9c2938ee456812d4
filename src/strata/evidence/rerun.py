"""Running a receipt's command again: on its own tree where that can be had, or on today's."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from strata.evidence import assertions, commands, running, scratch, trees
from strata.evidence.matching import INCONCLUSIVE, compare
from strata.evidence.running import Ran
from strata.evidence.taking import anywhere
from strata.model.receipts import Receipt
from strata.model.verdicts import BOTH, FAIL, LATER, MIXED, OWN, PASS, STAND_IN
from strata.store.checkout import Checkout

# A failure is repeated before it is believed, and a quick one more often.
_FEWEST_TRIES, _MOST_TRIES, _PATIENCE = 3, 8, 10.0
_TAIL_CHARS = 1000


class Rerun(Struct, frozen=True):
    receipt: str
    result: str  # pass, fail, mixed or inconclusive
    on: str
    why: str
    runs: int = 0
    output: str = ""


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
        self._finder = self._git and trees.Finder(self._git, default_tips)
        self._environment = environment
        self._made: dict[tuple[object, ...], list[Ran]] = {}

    @cached_property
    def today(self) -> trees.Taken:
        return trees.take(self._git, keep=False)

    def where(self, receipt: Receipt) -> str:
        """The tree that verifying it would use."""
        if receipt.tree and receipt.tree == self.today.tree:
            return BOTH
        return OWN if self._finder and self._finder.find(receipt.tree) else STAND_IN

    def verify(self, key: str, receipt: Receipt, command: Sequence[str]) -> Rerun:
        if (on := self.where(receipt)) != OWN:
            return self._in_place(key, receipt, command, on)
        assert self._git and self._finder
        source = self._finder.find(receipt.tree) or ""
        with scratch.checkout(self._git, source, receipt.commit) as made:
            if not made:
                return Rerun(key, INCONCLUSIVE, on, "git could not check out its tree")
            if not (folder := _folder(made.root, receipt.folder)):
                return Rerun(key, INCONCLUSIVE, on, f"its tree has no folder {receipt.folder}")
            words = commands.placed(command, made.root)
            variables, leak = made.environment(words, receipt.folder, self._environment)
            if leak:
                why = f"a scratch run could import today's code, since {leak}"
                return Rerun(key, INCONCLUSIVE, on, why)
            junit = commands.placed(receipt.junit, made.root)

            def once(_: int) -> Ran:
                return self._run(receipt, words, folder, variables, junit)

            return self._try(key, receipt, on, once, made.root, made.excuse)

    def recheck(self, key: str, receipt: Receipt, command: Sequence[str]) -> Rerun:
        """On today's code, which is not the receipt's."""
        return self._in_place(key, receipt, command, LATER)

    def _in_place(self, key: str, receipt: Receipt, command: Sequence[str], on: str) -> Rerun:
        if not (folder := _folder(self._root, receipt.folder)):
            return Rerun(key, INCONCLUSIVE, on, f"there is no folder {receipt.folder} now")
        words, junit = (commands.placed(given, self._root) for given in (command, receipt.junit))
        # Many receipts may hold one command, and the same runs answer them all.
        made = self._made.setdefault((folder, *words, *junit), [])

        def once(number: int) -> Ran:
            if number == len(made):
                made.append(self._run(receipt, words, folder, self._environment, junit))
            return made[number]

        found = self._try(key, receipt, on, once, self._root, lambda _: None)
        if on != BOTH and (doubt := self._doubt(receipt, found.result, on)):
            return Rerun(key, INCONCLUSIVE, on, doubt, found.runs, found.output)
        return found

    def _doubt(self, receipt: Receipt, result: str, on: str) -> str | None:
        """Why a result on later code says nothing of the receipt."""
        if result == FAIL and receipt.is_failure:
            return "it passes on today's code, which may have been mended"
        if result != PASS:
            return None
        names = [name for group in receipt.tests.values() for name in group]
        if self._git and not assertions.intact(
            receipt.assertions, self._git, receipt.folder, names
        ):
            return "it passes, but the tests no longer assert what they did"
        if on == STAND_IN and not (names or receipt.assertions):
            return "it passes today, but its tree is not here and it names no tests to compare"
        return None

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

    def _try(
        self,
        key: str,
        receipt: Receipt,
        on: str,
        once: Callable[[int], Ran],
        root: Path,
        excuse: Callable[[str], str | None],
    ) -> Rerun:
        started, runs, first = time.monotonic(), 0, ("", "")
        while True:
            ran, runs = once(runs), runs + 1
            output = f"{ran.stdout}\n{ran.stderr}".strip()
            result, why = compare(receipt, ran, self._modules(receipt) if ran.exit else set())
            if result == FAIL and runs == 1 and (cause := excuse(output)):
                result, why = INCONCLUSIVE, f"{why} in a scratch checkout, but {cause}"
            if result == PASS and runs > 1:
                result, why, output = MIXED, f"{first[0]}, then run {runs} did not", first[1]
            patient = runs < _MOST_TRIES and time.monotonic() - started < _PATIENCE
            if result != FAIL or not (runs < _FEWEST_TRIES or patient):
                tail = "" if result == PASS else anywhere(output, root)[-_TAIL_CHARS:]
                return Rerun(key, result, on, anywhere(why, root), runs, tail)
            first = (why, output) if runs == 1 else first

    def _modules(self, receipt: Receipt) -> set[str]:
        """Names that only the receipt's tree has. Such a module was removed, not uninstalled."""
        source = self._finder and self._finder.find(receipt.tree)
        if not (self._git and source):
            return set()
        gone = self._git.paths(
            "diff", "-z", "--name-only", "--no-renames", "--diff-filter=D", source
        )
        gone = [path for path in gone if not (self._root / path).exists()]
        return {part for path in gone for part in path.removesuffix(".py").split("/")}


def _folder(root: Path, name: str) -> Path | None:
    """The name comes from the ledger, and must not lead out of the project."""
    folder = (root / name).resolve() if name.isprintable() else None
    return folder if folder and folder.is_relative_to(root) and folder.is_dir() else None
