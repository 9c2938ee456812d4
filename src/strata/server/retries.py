"""A write that is sent again with the same Idempotency-Key is filed once."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace
from starlette.requests import HTTPConnection

from strata.model.errors import StrataError, UsageError
from strata.model.events import digest, short
from strata.ops import registry
from strata.ops.context import Context
from strata.ops.registry import Operation
from strata.store.remote import RETRY_HEADER
from strata.store.retries import Repeated


class Replayed(dict[str, Any]):
    """What `show` now gives. No answer is kept, since a redaction would have to reach it."""

    text = ""

    @property
    def ok(self) -> bool:
        return self.get("authority") != "declined"

    def render(self) -> str:
        return (
            f"This was filed when it was first sent, as {short(self['id'])}.\n{self.text}".strip()
        )


def once(operation: Operation, asked: HTTPConnection, arguments: Mapping[str, object]) -> Operation:
    if operation.read_only or (key := asked.headers.get(RETRY_HEADER)) is None:
        return operation
    if not re.fullmatch(r"[ -~]{1,255}", key):
        raise UsageError(f"{RETRY_HEADER} is 1 to 255 ASCII characters. Send a new UUID.")

    def function(context: Context, request: Any) -> Any:
        # With the arguments, one key may serve a batch of tool calls, or be used again by mistake.
        context.store.request = digest([asked.state.holder.id, key, operation.name, arguments])
        try:
            context.store.refuse_repeat()
            return operation.function(context, request)
        except Repeated as repeated:
            return _replayed(context, repeated.record)

    return replace(operation, function=function)


def _replayed(context: Context, record: str) -> Replayed:
    show, found = registry.load("show"), Replayed(id=record, replayed=True)
    try:
        shown = show.function(context, show.request(id=record))
    except StrataError as error:
        if error.code != "not_found":  # one may file what one's role may not read
            raise
        return found
    found.update(msgspec.to_builtins(shown))
    found.text = shown.render()
    return found
