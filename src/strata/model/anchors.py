"""Where a record attaches. `Anchor` is part of the ledger format; the others are not stored."""

from msgspec import Struct

Lines = tuple[int, int]  # the first and the last, counted from 1

BROKEN_STATES = ("drifted", "gone")
FLAGGING_STATES = (*BROKEN_STATES, "unchecked")
# The only fingerprint of an anchor that another tool stamped, or never did. Its value is the tool.
IMPORTED = "imported"
# The forms of a path that a claim names: in full, or by the file's name alone.
PATH = "path"
NAME = "name"
# Where drifted code changed: in what the claim names, or only elsewhere.
NAMED = "named"
ELSEWHERE = "elsewhere"


class Address(Struct, frozen=True, forbid_unknown_fields=True):
    """What an author points at: a file, one of its symbols, or a span of its lines."""

    file: str
    symbol: str | None = None
    lines: Lines | None = None
    repo: str | None = None  # another repository's URL
    ref: str | None = None  # the branch or tag to follow there
    quote: str | None = None  # the text of `lines` in the author's copy, which may not be ours


class Anchor(Struct, frozen=True, omit_defaults=True):
    """An address, and what stood there when it was stamped."""

    file: str
    form: str  # file, lines, passage or symbol; among a record's `cited`, also PATH or NAME
    symbol: str | None = None
    lines: Lines | None = None
    commit: str | None = None
    # Scheme to value. A reader compares the schemes that it knows and ignores the rest.
    fingerprints: dict[str, str] = {}
    repo: str | None = None
    ref: str | None = None
    # What it was repointed from while that had drifted. It stays drifted until it is accepted.
    was: "Anchor | None" = None

    @property
    def address(self) -> str:
        """As a user would type it."""
        part = f"#{self.symbol}" if self.symbol else ""
        if self.lines and self.form in ("lines", "passage"):
            part = ":{}-{}".format(*self.lines)
        return self.file + part + (f" in {self.repo}" if self.repo else "")

    @classmethod
    def unstamped(cls, address: Address, by: str) -> "Anchor":
        """An anchor for code that cannot be read here. `by` names who gave the address."""
        if address.symbol:
            form = "symbol"
        elif address.lines:
            form = "lines"
        else:
            form = "file"
        return cls(
            file=address.file,
            form=form,
            symbol=address.symbol,
            lines=address.lines,
            fingerprints={IMPORTED: by},
            repo=address.repo,
            ref=address.ref,
        )


class Touch(Struct, frozen=True):
    """How a change stands to a claim."""

    change: str | None = None  # NAMED or ELSEWHERE; None if that cannot be told
    names: tuple[str, ...] = ()  # the claim's words that it touched, or that it left alone


class Placement(Struct, frozen=True):
    """Where an anchor is in the reader's working tree today."""

    file: str
    symbol: str | None
    lines: Lines | None
    state: str  # match, moved, renamed, drifted, gone or unchecked
    note: str | None = None
    repo: str | None = None
    # Of drift, as in `Touch`.
    change: str | None = None
    names: tuple[str, ...] = ()

    @property
    def casts_doubt(self) -> bool:
        """Whether it is gone, or has changed in a way that may bear on the claim."""
        return self.state in BROKEN_STATES and self.change != ELSEWHERE
