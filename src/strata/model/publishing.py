"""Whether a scope has published a record, for the scopes that refer to it."""

from strata.model import rights
from strata.model.history import History
from strata.model.records import Held, Record

PUBLISHING = ("publish", "withdraw")


def settle_publication(record: Record, changes: list[Held], history: History) -> None:
    """Of rival heads, a withdrawal wins. It takes an operator to undo an operator's."""
    acts = [
        held.event
        for held in changes
        if held.event.type in PUBLISHING
        and not rights.to_publish(held.event.author, held.event.branch, record)
    ]
    heads = history.heads(acts, lambda e: e.type == "withdraw" and e.author.is_operator)
    record.heads += [head.id for head in heads]
    record.published = bool(heads) and all(head.type == "publish" for head in heads)
