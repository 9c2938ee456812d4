"""Showing what changed at an anchor. The ledger holds no source, so the old code is git's."""

from collections.abc import Iterator

from msgspec import Struct

from strata.anchors.alignment import Matcher
from strata.anchors.as_stamped import as_stamped
from strata.anchors.sources import Source
from strata.anchors.working_tree import WorkingTree
from strata.model.anchors import Anchor, Lines, Placement
from strata.model.errors import StrataError

_MOST_LINES, _MOST_UNITS = 10_000, 8000
_MOST_TODAY = 400
_NOT_IN_GIT = (
    "Git does not have the code as it was stamped: it was never committed, or its commit is not "
    "in this clone."
)
Unit = tuple[str, bool]  # and whether it is a token, rather than a mark of the tree's shape


class CodeDiff(Struct, frozen=True):
    diff: str | None = None
    # What was taken out and put in, wherever it stood. Equal for the same edit in two places, and
    # empty for a change that is more than that, such as a statement moved into a block.
    edits: tuple[tuple[tuple[Unit, ...], tuple[Unit, ...]], ...] = ()
    why_none: str | None = None  # why there is no diff
    today: str | None = None  # the code as it is now, if there is no diff


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    """A unified diff. `difflib.unified_diff` cannot be given a matcher."""

    def span(start: int, end: int) -> str:
        if end - start == 1:
            return str(end)
        first = start + 1 if end > start else start
        return f"{first},{end - start}"

    for steps in Matcher(old, new, autojunk=True).get_grouped_opcodes(2):
        yield f"@@ -{span(steps[0][1], steps[-1][2])} +{span(steps[0][3], steps[-1][4])} @@"
        for step, old_start, old_end, new_start, new_end in steps:
            if step == "equal":
                yield from (f" {line}" for line in old[old_start:old_end])
            else:
                yield from (f"-{line}" for line in old[old_start:old_end])
                yield from (f"+{line}" for line in new[new_start:new_end])


def spelt(units: tuple[Unit, ...]) -> str:
    return " ".join(unit for unit, is_token in units if is_token)


def _units(source: Source, form: str, lines: Lines) -> list[Unit]:
    stream = source.parsed(form).stream
    if not (leaves := stream.within(lines)):
        return []
    places = range(stream.leaves[leaves[0]], stream.leaves[leaves[-1]] + 1)
    return [(stream.units[n], stream.lines[n] is not None) for n in places]


def _starts_in_a_key(source: Source, lines: Lines) -> bool:
    """Whether a private key begins above these lines, so that masking them alone would miss it."""
    if "PRIVATE KEY" not in (source.text or ""):
        return False
    from strata.system.secret_places import private_keys

    text = "\n".join(source.lines)
    first = sum(len(line) + 1 for line in source.lines[: lines[0] - 1])
    return any(start <= first < end for start, end in private_keys(text))


def change_at(tree: WorkingTree, anchor: Anchor, place: Placement) -> CodeDiff:
    try:
        stamped = as_stamped(tree.history, anchor.was or anchor)
        source = tree.source(place.file) if place.lines else None
    except StrataError as error:
        return CodeDiff(why_none=error.message)
    is_in_key = source and place.lines and _starts_in_a_key(source, place.lines)
    if is_in_key or (stamped and _starts_in_a_key(*stamped)):
        return CodeDiff(why_none="The lines are part of a private key.")
    old = stamped[0].excerpt(stamped[1]).split("\n") if stamped else []
    new = source.excerpt(place.lines).split("\n") if source and place.lines else []
    if stamped is None or len(old) + len(new) > _MOST_LINES:
        why_none = "The code is too long to compare." if stamped else _NOT_IN_GIT
        return CodeDiff(why_none=why_none, today="\n".join(new[:_MOST_TODAY]) or None)
    diff = "\n".join(_hunks(old, new))
    if not (source and place.lines):
        return CodeDiff(diff)
    before = _units(stamped[0], anchor.form, stamped[1])
    after = _units(source, anchor.form, place.lines)
    if len(before) + len(after) > _MOST_UNITS:
        return CodeDiff(diff)
    matcher = Matcher(before, after, autojunk=False)
    edits = {
        (tuple(before[old_start:old_end]), tuple(after[new_start:new_end]))
        for step, old_start, old_end, new_start, new_end in matcher.get_opcodes()
        if step != "equal"
    }
    plain = matcher.effort >= 0 and all(spelt(out) != spelt(into) for out, into in edits)
    return CodeDiff(diff, tuple(sorted(edits)) if plain else ())
