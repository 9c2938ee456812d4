"""What `publish` and `withdraw` share: the right to do either, and their result."""

from strata.core.batch import require_unpinned
from strata.core.changes import Acted
from strata.core.context import Context
from strata.model import rights
from strata.model.errors import StrataError
from strata.model.records import Record


class Publication(Acted, kw_only=True):
    readers: list[str]  # the scopes that refer to its own

    @property
    def ok(self) -> bool:
        return self.authority != "declined"

    def render(self) -> str:
        if not self.published:
            outcome = "Not published."
        elif self.readers:
            outcome = f"Published to {', '.join(self.readers)}."
        else:
            outcome = "Published. No scope refers to it yet."
        return f"{outcome}\n{Acted.render(self)}"


def find_publishable(context: Context, name: str) -> Record:
    record = context.reading().find(name)
    require_unpinned(record)
    if refusal := rights.to_publish(context.author, context.checkout.branch, record):
        raise StrataError("not_permitted", refusal)
    return record
