"""Several callers' writes, made under one hold of the ledger's lock and committed together.

Each is prepared by `registry.call`, as its own caller, against the ledger as it was before any of
them. One that is refused, fails, or could be affected by another is left out with nothing written.
Its caller then makes it alone, and so gets an answer or an error that is all its own.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import closing, suppress
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from strata.core import registry, signer, upkeep
from strata.core.batch import Batch, consult_git
from strata.core.context import Caller, Context
from strata.core.registry import Operation
from strata.model import events
from strata.model.errors import StrataError
from strata.model.values import Base
from strata.store.store import Write

T = TypeVar("T")


class Prepared(Struct, Generic[T]):
    """A write that has been checked and sealed, and not yet filed."""

    result: T
    write: Write
    needs: set[Hashable]  # what no other write of its group may share with it

    def render(self) -> str:
        return ""


class GoesAlone(Exception):
    """The write cannot be part of a group."""


class Member(Generic[T]):
    """One caller's call, and then what became of it."""

    def __init__(
        self, operation: Operation, arguments: Mapping[str, object], caller: Caller
    ) -> None:
        """The operation writes nothing, and returns what `prepare` gives."""
        self.operation = operation
        self.arguments = arguments
        self.caller = caller
        self.filed: T | None = None  # the result, once the write is durable
        self.notices: list[str] = []
        self.doubt: StrataError | None = None  # why nobody can tell whether it was filed


def commit(members: Sequence[Member[T]]) -> None:
    """File all that can go together. They must be callers of one base, in one folder."""
    results: dict[Member[T], T] = {}
    is_sent = False
    with closing(Context(members[0].caller)) as shared:
        try:
            upkeep.before(shared)
            with shared.store.writing():
                with suppress(StrataError):
                    shared.store.fleet  # noqa: B018 (read once, for every member)
                writes = []
                taken: set[Hashable] = set()
                for member in members:
                    with suppress(Exception):  # it will be met again by its own caller
                        prepared = _call(member, shared)
                        if not prepared.needs & taken:
                            taken |= prepared.needs
                            results[member] = prepared.result
                            writes.append(prepared.write)
                if not writes:
                    return
                of_git: list[str] = []
                consult_git(shared.checkout, of_git, for_project=True)
                for member in results:
                    member.notices += of_git
                shared.store.file_together(writes)
                is_sent = True
        except Exception as error:
            if not shared.wrote:
                if is_sent:  # the database's commit failed, or its answer was lost
                    if not isinstance(error, StrataError):
                        raise
                    for member in results:
                        member.doubt = error
                return
    for member, result in results.items():
        member.filed = result


def _call(member: Member[T], shared: Context) -> Prepared[T]:
    operation = replace(member.operation, upkeep=False)  # that was done for them all
    reply = registry.call(operation, member.arguments, replace(member.caller, host=shared))
    if not isinstance(reply.result, Prepared):  # such as the answer to a repeated request
        raise GoesAlone
    member.notices = reply.notices
    return reply.result


def prepare(context: Context, stage: Callable[[Batch], tuple[T, Hashable]]) -> Prepared[T]:
    """Make a member's events. `stage` adds them, and gives a result and the write's subject."""
    batch = Batch(context)
    signing_key = signer.for_write(context)
    result, subject = stage(batch)
    parts = batch.seal(signing_key)
    if [base for base, _, _ in parts] != [Base.PROJECT]:
        raise GoesAlone
    [(_, label, lines)] = parts
    first = events.load(lines[0])
    needs: set[Hashable] = {("subject", subject)}
    if key := context.store.key:
        needs.add(key)
    if first.terms.told:  # only a session's next record lists what it has been told
        needs.add(("told", first.author.session))
    keyed = (key.hash, first.id) if key else None
    return Prepared(result, Write(label, context.today, lines, keyed), needs)
