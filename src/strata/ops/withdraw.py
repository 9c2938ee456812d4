"""`strata withdraw`: stop publishing a record."""

from typing import Annotated

from strata.core.batch import writing
from strata.core.changes import after_act
from strata.core.context import Context
from strata.core.effects import readers_of
from strata.core.publishing import Publication, find_publishable
from strata.core.registry import Request, Topic, operation
from strata.model.errors import StrataError
from strata.model.input import Id, about


class Withdraw(Request, kw_only=True):
    id: Id
    reason: Annotated[str | None, about("Why", positional=True)] = None


@operation(
    topic=Topic.FLEET,
    order=50,
    mcp=True,
    http=True,
    is_act=True,
    example='withdraw interface.orders-v2 "Not stable yet"',
)
def withdraw(context: Context, request: Withdraw) -> Publication:
    """Stop publishing a record. It stays in its own scope."""
    with writing(context) as batch:
        record = find_publishable(context, request.id)
        if not record.published:
            raise StrataError(
                "not_published",
                f"{record.name} is not published. See `strata catalog --published`.",
            )
        batch.change(record, "withdraw", request.reason)
    return after_act(context, record, Publication, readers=readers_of(context.fleet, record))
