"""The kinds of record, their sections and their filing rules. A new kind is a new row."""

from collections.abc import Callable

from msgspec import Struct

from strata.model.errors import StrataError, suggest
from strata.model.values import Standing


class Kind(Struct, frozen=True):
    """One kind of record. Whatever treats kinds differently reads a column of this."""

    name: str
    purpose: str
    sections: tuple[str, ...]
    starts: str = Standing.CURRENT
    rule: str | None = None  # its filing rule, as `types` words it
    # Filing.
    needs_reason: bool = False
    needs_command: bool = False  # it takes a receipt or acceptance checks, which no form can give
    may_fail: bool = False  # it can be filed as `failed`
    drafted_by_model: bool = False  # a model may draft one from a transcript
    # Reading.
    is_reasoning: bool = False  # an author's thinking, which a verifier must not be handed
    for_researchers: bool = False
    states_wish: bool = False  # it says what is wanted, so a start brief gives it
    pack_rank: int = 3  # a pack lists the lower ranks first
    # Later life.
    is_judgment: bool = False  # the outcomes that rest on it show whether it was right
    describes_code: bool = False  # it is presumed to fall when its code drifts
    outlasts_branch: bool = False  # `promote` offers it when a branch ends
    summarised: bool = True  # false if it is acted on or counted by its own fields
    exempt_from_digests: str | None = None  # what `compact` calls it, as its reason to keep it


_CLAIM = ("Claim", "Evidence", "Implication")

_ROWS = (
    Kind(
        "fact",
        "Something true of the system",
        _CLAIM,
        rule="Cites a source, an anchor, evidence or a record, or is filed as an assumption.",
        drafted_by_model=True,
        for_researchers=True,
        describes_code=True,
    ),
    Kind(
        "decision",
        "A choice that was made, and what was turned down",
        ("Decision", "Rationale", "Rejected", "Impact"),
        rule="Says why.",
        needs_reason=True,
        drafted_by_model=True,
        is_reasoning=True,
        pack_rank=0,
        is_judgment=True,
        outlasts_branch=True,
    ),
    Kind(
        "constraint",
        "A limit that work must stay within",
        _CLAIM,
        drafted_by_model=True,
        for_researchers=True,
        states_wish=True,
        pack_rank=1,
        describes_code=True,
        outlasts_branch=True,
        exempt_from_digests="a constraint",
    ),
    Kind(
        "requirement",
        "Something the system has to do",
        _CLAIM,
        starts=Standing.UNSETTLED,
        drafted_by_model=True,
        states_wish=True,
        pack_rank=2,
        outlasts_branch=True,
    ),
    Kind(
        "assumption",
        "Something believed and not yet shown",
        ("Claim", "Why we think so", "What would falsify it"),
        starts=Standing.UNSETTLED,
        drafted_by_model=True,
    ),
    Kind(
        "open-question",
        "Something nobody has settled",
        ("Question", "Why it matters", "Default assumption"),
        starts=Standing.OPEN,
        drafted_by_model=True,
        summarised=False,
        exempt_from_digests="a question",
    ),
    Kind(
        "risk",
        "Something that may go wrong",
        ("Risk", "Why it matters", "Mitigation", "Verification"),
        starts=Standing.OPEN,
        drafted_by_model=True,
        outlasts_branch=True,
    ),
    Kind(
        "interface",
        "What one part promises another",
        ("Contract", "Producer", "Consumer", "Compatibility"),
        starts=Standing.UNSETTLED,
        drafted_by_model=True,
        describes_code=True,
        outlasts_branch=True,
    ),
    Kind(
        "flow",
        "How something happens",
        ("Flow", "Trigger", "Steps", "Failure modes"),
        describes_code=True,
    ),
    Kind(
        "affected-system",
        "A system that a change reaches",
        ("System", "How it is affected", "Blast radius"),
    ),
    Kind(
        "test-obligation",
        "Something that a test has to show",
        ("Obligation", "Why it matters", "How to verify"),
        starts=Standing.OPEN,
    ),
    Kind("source-note", "What a document says", ("Note", "Where it came from")),
    Kind(
        "outcome",
        "What came of some work; `failed` files a failure",
        ("Outcome", "Approach"),
        rule="Cites a receipt that supports it, a commit or a file hash.",
        needs_command=True,
        may_fail=True,
        drafted_by_model=True,
        summarised=False,
    ),
    Kind(
        "direction",
        "A line of work worth following",
        ("Direction", "Next steps"),
        drafted_by_model=True,
        is_reasoning=True,
        is_judgment=True,
    ),
    Kind(
        "preference",
        "How someone likes things done",
        ("Preference", "Applies to"),
        drafted_by_model=True,
        states_wish=True,
    ),
    Kind(
        "exemplar",
        "An example to copy, or with `failed` to avoid",
        ("Example", "Outcome"),
        may_fail=True,
    ),
    Kind(
        "note",
        "Anything else worth keeping",
        ("Note",),
        drafted_by_model=True,
        is_reasoning=True,
    ),
    Kind(
        "contract",
        "Work that someone takes on",
        ("Task", "Acceptance"),
        starts=Standing.OPEN,
        needs_command=True,
        summarised=False,
        exempt_from_digests="a contract",
    ),
)
KINDS = {kind.name: kind for kind in _ROWS}


def kinds_where(test: Callable[[Kind], object]) -> tuple[str, ...]:
    """The names of the kinds that pass a test, in the table's order."""
    return tuple(kind.name for kind in _ROWS if test(kind))


def kind_of(name: str) -> Kind:
    """A stored record's kind. One that a newer Strata filed has every column's default."""
    return KINDS.get(name) or Kind(name, purpose="", sections=())


def _normalised(name: str) -> str:
    return "-".join(name.lower().replace("_", " ").replace("-", " ").split())


def kind_named(name: str) -> Kind:
    if kind := KINDS.get(_normalised(name)):
        return kind
    raise StrataError(
        "unknown_kind", f"{name!r} is not a kind. {suggest(name, KINDS)} See `strata types`."
    )


def section_named(kind: Kind, name: str) -> str:
    for section in kind.sections:
        if _normalised(section) == _normalised(name):
            return section
    raise StrataError(
        "unknown_section",
        f"{name!r} is not a section of {kind.name}. {suggest(name, kind.sections)}",
    )


WISH_KINDS = kinds_where(lambda kind: kind.states_wish)
