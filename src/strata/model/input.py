"""Turning JSON from people and agents into typed values, with errors that they can act on."""

import re
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from strata.model import limits
from strata.model.errors import StrataError, suggest

T = TypeVar("T", bound=Struct)

# Other spellings of fields, used where the type has the second name and not the first.
_SPELLINGS = {
    "rationale": "why",
    "text": "title",
    "tag": "tags",
    "source": "sources",
    "anchor": "anchors",
    "link": "links",
    "file": "files",
    "commit": "commits",
    "file_hash": "file_hashes",
    "receipt": "evidence",
    "receipts": "evidence",
    "n": "limit",
}


_TYPE_NAMES = {
    "str": "text",
    "int": "a whole number",
    "float": "a fraction",
    "bool": "true or false",
    "array": "a list",
    "object": "an object",
}


def about(description: str, *flags: str, **command_line: object) -> Meta:
    """Describes a request's field to every face.

    `flags` replace the one made from the field's name. The keywords are `positional`, `metavar`,
    `stdin`, `command`, `alone` and `mcp`.
    """
    return Meta(description=description, extra={"flags": flags, **command_line})


Id = Annotated[str, about("A record's name or id prefix", positional=True)]
Ids = Annotated[list[str], about("Records; all by default", positional=True, metavar="ID")]
Count = Annotated[int, Meta(ge=1, le=10**9)]
Days = Annotated[int, Meta(ge=0, le=36_500)]
# Before a session's id, where a record could be named instead.
SESSION = "session:"


def parse_json(text: str | bytes) -> Any:
    too_deep = StrataError(
        "too_large", f"The JSON is nested more than {limits.NESTING} deep. Flatten it."
    )
    try:
        value = msgspec.json.decode(text)
    except RecursionError:
        raise too_deep from None
    except (msgspec.DecodeError, UnicodeError) as error:
        cause = str(error).removeprefix("JSON is malformed: ")
        if isinstance(text, str) and "\n" in text and (at := re.search(r"byte (\d+)", cause)):
            line = text.encode(errors="replace")[: int(at[1])].count(b"\n") + 1
            cause = cause.replace(at[0], f"line {line}")
        raise StrataError("bad_json", f"This is not valid JSON: {cause}. Fix it.") from None
    level = [value]
    for _ in range(limits.NESTING + 1):
        nested = (
            v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)
        )
        if not (level := [item for items in nested for item in items]):
            return value
    raise too_deep


def convert(given: object, into: type[T]) -> T:
    """A JSON object as a struct. Nulls count as absent, and an unknown field is an error.

    Some clients send an array or an object as a string of JSON, and a lone item for a list. Both
    are taken, but only for fields of those types: text that looks like JSON stays text.
    """
    if not isinstance(given, dict):
        raise StrataError("bad_input", 'Expected a JSON object, such as {"title": "..."}.')
    empty = dict(zip(into.__struct_fields__[::-1], into.__struct_defaults__[::-1], strict=False))
    fields: dict[str, Any] = {}
    for key, value in given.items():
        name = key.strip().lower().replace("-", "_")
        if name not in into.__struct_fields__:
            name = _SPELLINGS.get(name, name)
        if name not in into.__struct_fields__:
            hint = suggest(key, into.__struct_fields__)
            raise StrataError("bad_input", f"{key[:80]!r} is not a field here. {hint}")
        if name in fields:
            raise StrataError("bad_input", f"`{name}` is given twice. Give it once.")
        if value is not None:
            fields[name] = _as_container(value, getattr(empty.get(name), "factory", None))
    try:
        msgspec.json.encode(fields)  # half a surrogate pair cannot be stored
        return msgspec.convert(fields, into, strict=False)
    except UnicodeError:
        raise StrataError("bad_input", "The text is not valid UTF-8. Convert it first.") from None
    except (msgspec.ValidationError, TypeError) as error:
        message = re.sub(r" - at `\$\.?", " for `", str(error)).replace("Object missing", "Missing")
        for theirs, ours in _TYPE_NAMES.items():
            message = message.replace(f"`{theirs}`", ours).replace(f"`{theirs} | null`", ours)
        raise StrataError("bad_input", f"{message}. Correct it and try again.") from None


def _as_container(value: Any, container: object) -> Any:
    if container not in (list, dict):
        return value
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            value = parse_json(value)
        except StrataError as error:
            # `[id].tsx` is a path, but `["a", ` is an array that was cut short.
            if error.code != "bad_json" or re.match(r"\s*[\[{]\s*[\"']", value):
                raise
    return [value] if container is list and not isinstance(value, list | tuple) else value
