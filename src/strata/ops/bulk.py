"""Importing many records in one write."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated

from msgspec import Struct

from strata.exchange import jsonl
from strata.model.drafts import Draft
from strata.model.errors import StrataError, plural
from strata.model.events import digest
from strata.model.input import about
from strata.model.records import TASK
from strata.ops.batch import writing
from strata.ops.context import Context
from strata.ops.filing import Filing
from strata.ops.registry import Request, operation
from strata.store.where import equal


class Import(Request, kw_only=True):
    file: Annotated[str, about("JSON Lines, with `claim`'s fields on each line", positional=True)]
    dry_run: Annotated[bool, about("Check every line and file nothing")] = False


class Imported(Struct):
    filed: int = 0
    known: int = 0  # imported before, or the same as a live record
    assumptions: int = 0  # facts that cite nothing
    pending: int = 0
    dry_run: bool = False

    def render(self) -> str:
        found = [f"{'Would file' if self.dry_run else 'Filed'} {plural(self.filed, 'record')}."]
        if self.known:
            found.append(f"{self.known:,} already in memory.")
        if self.assumptions:
            found.append(f"{plural(self.assumptions, 'fact')} citing nothing became assumptions.")
        if self.pending:
            found.append(f"{plural(self.pending, 'directive')} pending.")
        return " ".join(found)


# It reads any file on the machine, so it is not offered outside a harness's sandbox.
@operation(mcp=False, example="import records.jsonl")
def import_(context: Context, request: Import) -> Imported:
    """File every record in a JSON Lines file, or none if any line is bad.

    Importing the same file again adds nothing. Lines may refer to each other as KIND.SLUG.
    """
    name, result = request.file, Imported(dry_run=request.dry_run)
    drafts = jsonl.read(context.caller.cwd / Path(name).expanduser(), name)
    with (
        writing(context, "import") as batch,
        context.caller.progress("Filing", len(drafts)) as step,
    ):
        filing = Filing(batch)
        for number, draft in _in_order(drafts, name):
            with jsonl.at_line(name, number):
                _file(context, filing, draft, result)
            step(1)
        if request.dry_run:
            batch.discard()
    return result


def _file(context: Context, filing: Filing, draft: Draft, result: Imported) -> None:
    scope = draft.scope or context.home
    source = {name: getattr(draft, name) for name in draft.__struct_fields__}
    # Empty fields are left out, so that adding a field to drafts changes no key.
    given = {name: value for name, value in source.items() if value}
    key = digest([scope, scope == TASK and context.checkout.branch, given])
    earlier = filing.reading.records(equal("key", key) & ~filing.reading.abandoned, limit=1)
    record = earlier[0] if earlier else filing.keyed.get(key)
    if record is None:
        new = filing.prepare(draft)
        record = None if context.author.is_operator else filing.duplicate(new)
    if record is None:
        record = filing.file(new, key)
        result.filed += 1
        result.assumptions += record.kind == "assumption" != draft.kind.strip().lower()
        result.pending += record.authority == "pending"
    else:
        result.known += 1
    if draft.slug:
        filing.named[_name(draft)] = record


def _name(draft: Draft) -> str:
    return f"{draft.kind.strip()}.{(draft.slug or '').strip()}".lower()


def _in_order(drafts: list[tuple[int, Draft]], name: str) -> Iterator[tuple[int, Draft]]:
    """In the file's order, except that a line waits for later ones that it refers to."""
    first = {_name(draft): number for number, draft in reversed(drafts) if draft.slug}
    needs: dict[int, list[int]] = {}
    for number, draft in drafts:
        links = (link if isinstance(link, str) else f":{link.target}" for link in draft.links)
        targets = (*draft.supersedes, *(link.partition(":")[2] for link in links))
        found = (first.get(target.strip().lower(), number) for target in targets)
        needs[number] = [other for other in found if other != number]
    if all(other < number for number, others in needs.items() for other in others):
        return iter(drafts)
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        circle = ", ".join(map(str, sorted(set(error.args[1]))[:10]))
        raise StrataError(
            "bad_input", f"{name}, lines {circle}: these refer to each other. Drop one link."
        ) from None
    by_number = dict(drafts)
    return ((number, by_number[number]) for number in order)
