"""`strata gc`: pack old ledger files, and drop what the clone no longer needs."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from msgspec import Struct

from strata.core.context import Context
from strata.core.registry import Request, Topic, operation
from strata.local import deliveries
from strata.model.errors import StrataError, plural
from strata.model.input import Days, about
from strata.model.receipts import files_receipt, receipt_of
from strata.store import pack
from strata.store.index.where import LIVE, having


class Gc(Request, kw_only=True):
    days: Annotated[Days, about("Leave alone what is newer than this")] = 14
    deliveries: Annotated[
        Days | None, about("Also delete deliveries older than so many days (operators only)")
    ] = None
    dry_run: Annotated[bool, about("Say what it would do, and change nothing")] = False


class Collected(Struct):
    dry_run: bool
    files: int = 0  # of the project's ledger
    packs: int = 0
    own_files: int = 0  # of the clone's copy and its private base
    trees: int = 0
    deliveries: int = 0

    def render(self) -> str:
        packed, dropped = ("Would pack", "Would drop") if self.dry_run else ("Packed", "Dropped")
        rows = []
        if self.files:
            advice = "" if self.dry_run else " Commit .strata/ledger."
            rows.append(f"{packed} {self.files:,} ledger files into {self.packs:,}.{advice}")
        if self.own_files:
            rows.append(f"{packed} {self.own_files:,} of this clone's own files.")
        if self.trees:
            rows.append(
                f"{dropped} {plural(self.trees, 'tree')} that no live record's proof ran on."
            )
        if self.deliveries:
            rows.append(f"{dropped} {self.deliveries:,} of the deliveries.")
        return "\n".join(rows) or "There is nothing to pack."


@operation(topic=Topic.UPKEEP, order=40, example="gc --dry-run")
def gc(context: Context, request: Gc) -> Collected:
    """Pack each old day's ledger files into one. No event is lost or changed.

    It runs on the default branch only, so that branches do not each pack the same files.
    """
    checkout = context.checkout
    result = Collected(request.dry_run)
    if request.deliveries is not None:
        context.require_operator("delete deliveries")
    before = _day(context, request.days)
    if not checkout.database:
        _pack(context, before, result)
    since = context.caller.now - timedelta(days=request.days)
    result.trees = _drop_trees(context, since, request.dry_run)
    if request.deliveries is not None:
        older = _day(context, request.deliveries)
        result.deliveries = deliveries.drop(checkout, older, dry_run=request.dry_run)
    return result


def _pack(context: Context, before: str, result: Collected) -> None:
    store = context.store
    git = context.checkout.repository
    ledgers = context.checkout.ledgers
    packs_project = not context.checkout.trial  # a trial leaves nothing to commit
    if packs_project and git and f"refs/heads/{git.branch}" not in store.index.tips:
        raise StrataError(
            "not_default_branch", "`gc` runs on the default branch. Switch to it, and try again."
        )
    with store.writing():
        if packs_project:
            counts = pack.pack(ledgers["here"], before, store.index, git, dry_run=result.dry_run)
            result.packs = len(counts)
            result.files = sum(counts)
        if git:
            for place in ("clone", "private"):
                own = pack.pack(ledgers[place], before, store.index, None, dry_run=result.dry_run)
                result.own_files += sum(own)
        store.index.refresh()


def _day(context: Context, ago: int) -> str:
    return (context.caller.now - timedelta(days=ago)).astimezone(UTC).date().isoformat()


def _drop_trees(context: Context, since: datetime, dry_run: bool) -> int:
    """Drop the snapshots that nothing has run on since then, and no live record's proof needs."""
    from strata.core import old_refs
    from strata.local import snapshots

    git = context.checkout.repository
    if not git:
        return 0
    if not dry_run:
        old_refs.move_out(context.store)
    citing = context.reading_for_upkeep().records(LIVE & having("evidence"))
    cited = {key for record in citing for key in record.evidence}
    needed = {
        receipt.tree
        for event in filter(files_receipt, context.store.index.events_of_type("receipt"))
        if event.id in cited and (receipt := receipt_of(event))
    }
    unneeded = [tree for tree in snapshots.older(git, since.timestamp()) if tree not in needed]
    if not dry_run:
        snapshots.release(git, unneeded)
    return len(unneeded)
