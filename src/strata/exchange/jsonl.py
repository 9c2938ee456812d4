"""Drafts from JSON Lines: one object on each line, with the fields of `claim`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from strata.model import limits
from strata.model.drafts import Draft
from strata.model.errors import StrataError
from strata.model.input import convert, parse_json
from strata.store import text


@contextmanager
def at_line(name: str, number: int) -> Iterator[None]:
    try:
        yield
    except StrataError as error:
        message = f"{name}, line {number}: {error.message} Nothing was imported."
        raise StrataError(error.code, message) from None


def read(path: Path, name: str) -> list[tuple[int, Draft]]:
    source = text.decode(text.read_bytes(path, limits.IMPORT_BYTES, name), name)
    drafts = []
    # Not splitlines(), which also splits at characters that JSON allows inside a string.
    for number, line in enumerate(source.split("\n"), 1):
        if not (line := line.strip().lstrip("\ufeff")):
            continue
        with at_line(name, number):
            if len(line) > limits.LINE_BYTES:
                raise StrataError(
                    "too_large", f"It is over the limit of {limits.LINE_BYTES:,} bytes. Shorten it."
                )
            if line.startswith("[") or line == "{":
                raise StrataError("bad_input", "Put each record on one line, as one JSON object.")
            drafts.append((number, convert(parse_json(line), Draft)))
    return drafts
