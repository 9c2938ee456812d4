"""Errors meant for the user. Each message names its cause and the next step."""

TYPE_CHECKING = False  # every hook imports this, and `collections` takes 3 ms
if TYPE_CHECKING:
    from collections.abc import Iterable


def _shortened(line: str) -> str:
    return line if len(line) <= 1500 else f"{line[:120]} ... {line[-320:]}"


class StrataError(Exception):
    """A refusal. Nothing was written."""

    exit_status = 1

    def __init__(self, code: str, message: str) -> None:
        # A message may repeat what it refuses, and that may be huge. The advice is at the end.
        message = "\n".join(map(_shortened, message.split("\n")))
        super().__init__(message)
        self.code = code
        self.message = message

    def __reduce__(self) -> tuple[object, ...]:
        return StrataError, (self.code, self.message), {"exit_status": self.exit_status}


class UsageError(StrataError):
    """The request itself is malformed."""

    exit_status = 2

    def __init__(self, message: str) -> None:
        super().__init__("usage", message)


def suggest(word: str, choices: "Iterable[str]") -> str:
    """A sentence that offers the nearest choice, or lists them when none is near."""
    import difflib

    known = {choice.lower(): choice for choice in choices}
    if near := difflib.get_close_matches(word[:200].lower(), known, n=1):
        return f"Did you mean {known[near[0]]!r}?"
    listed = list(known.values())
    if not listed:
        return "There are none."
    return f"Choose from: {', '.join(listed[:20])}{', ...' if len(listed) > 20 else ''}."


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
