"""Finding the receipts that a record cites."""

from collections.abc import Iterable

from msgspec import Struct

from strata.model.errors import StrataError
from strata.model.events import short
from strata.model.receipts import Receipt, objection, receipt_of
from strata.model.records import Held
from strata.store.reading import Reading


class Cited(Struct, frozen=True):
    id: str
    receipt: Receipt
    held: Held
    line: bytes


def find_receipt(reading: Reading, name: str) -> Cited:
    found = reading.receipts(name)
    if len(found) > 1:
        listed = ", ".join(short(held.event.id) for _, held in found[:20])
        raise StrataError("ambiguous", f"{name!r} fits {len(found)} receipts. Use one: {listed}")
    if not found:
        raise StrataError(
            "not_found",
            f"There is no receipt {name[:200]!r}. `strata run -- COMMAND` files one, with its id.",
        )
    line, held = found[0]
    if not (receipt := receipt_of(held.event)):
        raise StrataError("ended", f"Receipt {short(held.event.id)} was redacted. Run it again.")
    return Cited(held.event.id, receipt, held, line)


def cite(reading: Reading, names: Iterable[str], kind: str, failed: bool, base: str) -> list[Cited]:
    """The receipts, if they support such a record and it may refer to them."""
    found = {cited.id: cited for cited in (find_receipt(reading, name) for name in names)}
    for cited in found.values():
        if cited.held.base not in ("project", base):
            raise StrataError(
                "privacy",
                f"Receipt {short(cited.id)} is in the {cited.held.base} base, so this record "
                "cannot cite it. Run the command again, or keep both in the same base.",
            )
    if why := objection(kind, failed, [cited.receipt for cited in found.values()]):
        raise StrataError("filing_rule", f"The evidence does not support it. {why}")
    return list(found.values())
