"""Filing a write once, when it is sent again with the same Idempotency-Key."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace
from starlette.requests import HTTPConnection

from strata.core import registry
from strata.core.context import Context
from strata.core.registry import Operation
from strata.local import receipts
from strata.model.errors import StrataError, UsageError
from strata.model.events import Event, digest, short
from strata.model.receipts import receipt_of
from strata.model.values import Authority
from strata.model.verdicts import FAIL, MIXED
from strata.project.server_client import RETRY_HEADER
from strata.store.idempotency import Key, Repeated

_FAILURES = (FAIL, MIXED, "inconclusive", "refused")


class Replayed(dict[str, Any]):
    """What `show` now gives. No answer is kept, since a redaction would have to reach it."""

    text = ""
    ok = True

    def render(self) -> str:
        return (
            f"This was filed when it was first sent, as {short(self['id'])}.\n{self.text}".strip()
        )


def key_of(
    operation: Operation, connection: HTTPConnection, arguments: Mapping[str, object]
) -> Key | None:
    # A form cannot send a header, so the console's carry theirs in a field.
    key = getattr(connection.state, "retry_key", None) or connection.headers.get(RETRY_HEADER)
    if key is None or operation.read_only or operation.resumable:
        return None
    if not re.fullmatch(r"[ -~]{1,255}", key):
        raise UsageError(f"{RETRY_HEADER} is 1 to 255 ASCII characters. Send a new UUID.")
    # With the arguments, one key may serve a batch of tool calls, or be used again by mistake.
    named = digest([connection.state.holder.id, key, operation.name, arguments])
    return Key(named, after_receipts=not operation.creates_receipt)


def once(operation: Operation, key: Key | None) -> Operation:
    if key is None:
        return operation

    def function(context: Context, request: Any) -> Any:
        context.store.key = key
        try:
            context.store.refuse_repeat()
            return operation.function(context, request)
        except Repeated as repeated:
            if event := repeated.held_in(context.store.index):
                return _replayed(context, event)
            [uncited] = receipts.find(context.checkout, repeated.event)
            return _replayed(context, uncited.event)

    return replace(operation, function=function)


def _replayed(context: Context, event: Event) -> Replayed:
    show = registry.load("show")
    replayed = Replayed(id=event.record, replayed=True)
    try:
        shown = show.function(context, show.request(id=event.record))
        replayed.update(msgspec.to_builtins(shown))
        replayed.text = shown.render()
    except StrataError as error:
        if error.code != "not_found":  # one may file what one's role may not read
            raise
        for own in context.reading_already_known().by_id([event.record]).values():
            replayed.update(authority=own.authority, standing=own.standing)
    receipt = receipt_of(event) if event.type == "receipt" else None
    declined = event.type == "record" and replayed.get("authority") == Authority.DECLINED
    replayed.ok = not (declined or (receipt and receipt.exit) or event.terms.result in _FAILURES)
    return replayed
