"""What changed at an anchor. The ledger holds no source text, so the old code comes from git."""

import difflib
import re

from msgspec import Struct

from strata.anchors.findings import find
from strata.anchors.tree import WorkingTree
from strata.model.anchors import Anchor, Placement
from strata.model.errors import StrataError

_TOKEN = re.compile(r"\w+|[^\w\s,;()'\"]")  # less what formatters add and remove
_MOST_LINES, _MOST_TOKENS = 5000, 4000


class Change(Struct, frozen=True):
    diff: str | None  # None if git does not have the code as it was stamped
    # The words taken out and put in, wherever they stood. Equal for the same edit in two places.
    edits: tuple[tuple[str, str], ...] = ()


def _stamped(tree: WorkingTree, anchor: Anchor) -> list[str] | None:
    for source in tree.history.versions(anchor.commit, anchor.file):
        if source.text is None or anchor.lines is None:
            return None
        if source.state == anchor.fingerprints.get("file1"):
            return source.excerpt(anchor.lines).split("\n")
        found = find(anchor, source, tree.history)
        if found and found.state == "match" and found.lines:
            return source.excerpt(found.lines).split("\n")
    return None


def change_at(tree: WorkingTree, anchor: Anchor, place: Placement) -> Change:
    try:
        old = _stamped(tree, anchor.was or anchor)
        source = tree.source(place.file) if place.lines else None
    except StrataError:
        return Change(None)
    new = source.excerpt(place.lines).split("\n") if source and place.lines else []
    if old is None or len(old) + len(new) > 2 * _MOST_LINES:
        return Change(None)
    diff = "\n".join(list(difflib.unified_diff(old, new, n=2, lineterm=""))[2:])
    before, after = _TOKEN.findall("\n".join(old)), _TOKEN.findall("\n".join(new))
    if not new or len(before) + len(after) > 2 * _MOST_TOKENS:
        return Change(diff)
    steps = difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    edits = {
        (" ".join(before[a:b]), " ".join(after[c:d]))
        for step, a, b, c, d in steps
        if step != "equal"
    }
    return Change(diff, tuple(sorted(edits)))
