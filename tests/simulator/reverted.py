"""Which of a clone's writes git has taken back, from docs/reference/storage.md and git alone."""

import re
import subprocess

from simulator import oracle
from simulator.team import LEDGER

_DEFAULT = ("refs/heads/main", "refs/remotes/origin/main")
_NEVER = ("redact", "signature", "receipt")


def _at(tree, commit):
    return oracle.parsed(tree.ask("grep", "-h", "-e", "", commit, "--", LEDGER)).keys()


def _ever_at(tree, ref):
    commits = {ref, *tree.ask("rev-list", "-g", ref, "--")}
    patches = tree.ask("log", "-p", "-m", "--full-history", "--no-renames", *commits, "--", LEDGER)
    return oracle.parsed(line[1:] for line in patches if re.match(r"\+\s*\{", line)).keys()


def _is_behind(tree, ref):
    [other] = set(_DEFAULT) - {ref}
    if tree.ask("rev-parse", ref) == tree.ask("rev-parse", other):
        return False
    return tree.run("merge-base", "--is-ancestor", ref, other).returncode == 0


def bounds(tree):
    """The events that must be reverted in this checkout, and those that may be.

    They differ where git has a write's file, and no branch or reflog is left to say how it came.
    """
    copies = oracle.parsed(tree.clone.copies())
    writes = {key for key, event in copies.items() if event["type"] not in _NEVER}
    writes -= oracle.parsed(tree.lines()).keys()
    if not writes:
        return set(), set()
    refs = tree.ask("for-each-ref", "--format=%(refname)", "refs/heads", _DEFAULT[1])
    holds = {ref: _at(tree, ref) for ref in refs}
    merged = {key for ref in _DEFAULT for key in holds[ref]}
    must = set()
    for ref in refs:
        lost = (_ever_at(tree, ref) - holds[ref]) & writes
        must |= lost if ref in _DEFAULT and lost and not _is_behind(tree, ref) else lost - merged
    unheld = writes.difference(must, *holds.values())
    for other in tree.clone.trees:
        on_disk = oracle.parsed(other.lines()).keys()
        unheld -= on_disk
        must -= on_disk - _at(other, "HEAD")
    if not unheld:
        return must, must
    for other in tree.clone.trees:
        must |= unheld & _ever_at(other, "HEAD")
    everything = ["git", "cat-file", "--batch", "--batch-all-objects"]
    objects = subprocess.run(everything, cwd=tree.path, capture_output=True, check=True).stdout
    return must, must | {key for key in unheld if f'"id":"{key}"'.encode() in objects}
