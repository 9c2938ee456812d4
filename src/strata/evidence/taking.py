"""Running a command for a receipt."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from strata.evidence import assertions, commands, running, trees
from strata.evidence.assurance import assurance, is_test_command
from strata.evidence.running import Ran
from strata.model.receipts import ROOT, Receipt
from strata.store import secrets
from strata.store.checkout import Checkout

# A receipt is committed, so a large suite's names are sampled.
_NAME_BYTES = 24_000


def take(
    checkout: Checkout,
    command: Sequence[str],
    folder: str,
    environment: Mapping[str, str],
    *,
    seconds: int | None = None,
    streams: tuple[BinaryIO, BinaryIO] | None = None,
    junit: Sequence[str] = (),
) -> tuple[Receipt, Ran]:
    root, git = checkout.root, checkout.repository
    before = trees.take(git, keep=True)
    outside = trees.mentioned(root, trees.ignored(git)) if git else []
    ran = running.run(
        *(command, root / folder, environment),
        seconds=seconds,
        streams=streams,
        stdin=streams is not None,
        junit=junit,
    )
    words = commands.portable(command, root)
    masked = _masked(words, environment)
    report, names = ran.report, _names(ran.report.tests if ran.report else {})
    listed = [name for group in names.values() for name in group]
    return Receipt(
        command=masked,
        folder=folder,
        exit=ran.exit,
        assurance=assurance(command, report),
        milliseconds=ran.milliseconds,
        stopped=ran.stopped,
        runner=report.runner if report else None,
        # A test runner that reported nothing has passed nothing.
        passed=report.passed if report else 0 if is_test_command(command) else None,
        failed=report.failed if report else None,
        skipped=report.skipped if report else None,
        tests=names,
        assertions=assertions.sketch(git, folder, listed) if git and report else "",
        stdout=anywhere(ran.stdout, root),
        stderr=anywhere(ran.stderr, root),
        tree=before.tree,
        commit=before.commit,
        dirty=before.dirty,
        ignored=tuple(map(secrets.mask, outside)),
        junit=commands.portable(junit, root),
        rerun=masked == words,
    ), ran


def anywhere(text: str, root: Path) -> str:
    """Output without this machine's paths."""
    return secrets.mask(
        commands.moved(commands.moved(text, root, ROOT), os.path.expanduser("~"), "~")
    )


def _masked(command: Sequence[str], environment: Mapping[str, str]) -> tuple[str, ...]:
    """A secret may be the word after its option, so each word is read with the one before."""
    # A password of `postgres` is no reason to give up on `psql -U postgres`.
    telling = {k: v for k, v in environment.items() if not (v.isalpha() and len(v) < 10)}
    found, mask = [], secrets.Masker(telling)
    for option, word in zip(("", *command), command, strict=False):
        if option in ("-u", "--user") and re.fullmatch(r"[^:\s]+:(?!:|\d+$)\S{6,}", word):
            word = f"{word.partition(':')[0]}:{secrets.MASK}"
        pair = f"{option}={word}"
        is_value = option.startswith("-") and "=" not in option and not word.startswith("-")
        hidden = is_value and mask(word) == word and mask(pair) != pair
        found.append(secrets.MASK if hidden else mask(word))
    return tuple(found)


def _names(tests: Mapping[str, str]) -> dict[str, list[str]]:
    def rank(name: str) -> tuple[bool, bytes]:
        return tests[name] != "failed", hashlib.sha256(name.encode(errors="replace")).digest()

    found: dict[str, list[str]] = defaultdict(list)
    room = _NAME_BYTES
    for name in sorted(tests, key=rank):
        if (room := room - len(name) - 3) < 0:
            break
        found[tests[name]].append(name)
    return {result: sorted(names) for result, names in sorted(found.items())}
