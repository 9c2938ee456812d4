"""The kinds of record, their sections and their filing rules. A new kind is a new row."""

from msgspec import Struct

from strata.model.errors import StrataError, suggest


class Kind(Struct, frozen=True):
    name: str
    purpose: str
    sections: tuple[str, ...]
    starts: str = "current"
    rule: str | None = None


_CLAIM = ("Claim", "Evidence", "Implication")

KINDS = {
    kind.name: kind
    for kind in (
        Kind(
            "fact",
            "Something true of the system",
            _CLAIM,
            rule="Cites a source, an anchor, evidence or a record, or is filed as an assumption.",
        ),
        Kind(
            "decision",
            "A choice that was made, and what was turned down",
            ("Decision", "Rationale", "Rejected", "Impact"),
            rule="Says why.",
        ),
        Kind("constraint", "A limit that work must stay within", _CLAIM),
        Kind("requirement", "Something the system has to do", _CLAIM, "unsettled"),
        Kind(
            "assumption",
            "Something believed and not yet shown",
            ("Claim", "Why we think so", "What would falsify it"),
            "unsettled",
        ),
        Kind(
            "open-question",
            "Something nobody has settled",
            ("Question", "Why it matters", "Default assumption"),
            "open",
        ),
        Kind(
            "risk",
            "Something that may go wrong",
            ("Risk", "Why it matters", "Mitigation", "Verification"),
            "open",
        ),
        Kind(
            "interface",
            "What one part promises another",
            ("Contract", "Producer", "Consumer", "Compatibility"),
            "unsettled",
        ),
        Kind("flow", "How something happens", ("Flow", "Trigger", "Steps", "Failure modes")),
        Kind(
            "affected-system",
            "A system that a change reaches",
            ("System", "How it is affected", "Blast radius"),
        ),
        Kind(
            "test-obligation",
            "Something that a test has to show",
            ("Obligation", "Why it matters", "How to verify"),
            "open",
        ),
        Kind("source-note", "What a document says", ("Note", "Where it came from")),
        Kind(
            "outcome",
            "What came of some work; `failed` files a failure",
            ("Outcome", "Approach"),
            rule="Cites a receipt that supports it, a commit or a file hash.",
        ),
        Kind("direction", "A line of work worth following", ("Direction", "Next steps")),
        Kind("preference", "How someone likes things done", ("Preference", "Applies to")),
        Kind("exemplar", "An example to copy, or with `failed` to avoid", ("Example", "Outcome")),
        Kind("note", "Anything else worth keeping", ("Note",)),
        Kind("contract", "Work that someone takes on", ("Task", "Acceptance"), "open"),
    )
}


def _folded(name: str) -> str:
    return "-".join(name.lower().replace("_", " ").replace("-", " ").split())


def kind_named(name: str) -> Kind:
    if kind := KINDS.get(_folded(name)):
        return kind
    raise StrataError(
        "unknown_kind", f"{name!r} is not a kind. {suggest(name, KINDS)} See `strata types`."
    )


def section_named(kind: Kind, name: str) -> str:
    for section in kind.sections:
        if _folded(section) == _folded(name):
            return section
    raise StrataError(
        "unknown_section",
        f"{name!r} is not a section of {kind.name}. {suggest(name, kind.sections)}",
    )
