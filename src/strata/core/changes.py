"""Helpers for the commands that change a record's standing. A record is never edited."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from strata.core.batch import Batch
from strata.core.context import Context
from strata.core.detail import Detail, after_write
from strata.core.effects import Effect
from strata.model import undo
from strata.model.errors import StrataError
from strata.model.input import about
from strata.model.records import Record
from strata.model.values import Standing
from strata.store.index.refold import families_of
from strata.store.index.where import equal
from strata.views import lines

Undo = Annotated[bool, about("Put it back (operators only)", mcp=False)]


class Acted(Detail, kw_only=True):
    """A record after an act, with all that the act did."""

    effects: list[Effect]

    def render(self) -> str:
        rows = [Detail.render(self)]
        for effect in self.effects:
            if effect.id == self.id:
                rows += effect.cautions
            elif not effect.inherited:
                rows.append(effect.render())
        return "\n".join(rows)


C = TypeVar("C", bound=Acted)


def effects_of(context: Context) -> list[Effect]:
    return context.act.effects() if context.act else []


def after_act(context: Context, record: Record, into: type[C], **more: Any) -> C:
    return after_write(context, record, into, effects=effects_of(context), **more)


def answers_to(context: Context, record: Record) -> list[str]:
    """The answers that nothing has overtaken. There are several if two clones each gave one."""
    if "disputed" not in record.flags:
        return [record.answer] if record.answer else []
    events = context.reading_already_known().events(equal("id", record.id))
    heads = (stored.event for stored in reversed(events) if stored.event.id in record.heads)
    return list(dict.fromkeys(e.reason for e in heads if e.type == "answer" and e.reason))


def set_standing(
    batch: Batch, record: Record, standing: str, reason: str | None, seen: Sequence[str] = ()
) -> None:
    """Set the standing. A question that stays current keeps its answer.

    `seen` are waiting changes, which this turns down.
    """
    refs = {"prev": [*record.heads, *seen]}
    answers = answers_to(batch.context, record) if standing == Standing.CURRENT else []
    if len(answers) > 1:
        listed = " and ".join(map(lines.quoted, answers))
        raise StrataError(
            "ambiguous", f"{record.name} has rival answers: {listed}. Answer it, to choose one."
        )
    if answers:
        batch.change(record, "answer", answers[0], refs=refs)
    else:
        batch.change(record, "status", reason, standing=standing, refs=refs)


def find_changeable(batch: Batch, name: str) -> Record:
    record = batch.context.reading().find(name)
    batch.require_right(record)
    return record


def reinstate(batch: Batch, record: Record, standing: str, reason: str | None) -> None:
    """Put the record back as it last stood, which may be ended in another way."""
    batch.context.require_operator("undo this")
    if record.standing != standing or record.redacted:
        raise StrataError("not_ended", f"{record.name} is not {standing}. See `strata show`.")
    _, family = families_of(batch.context.store.index.db, {record.id})
    earlier = undo.as_it_last_stood(record.id, family)
    if earlier.live and earlier.released_by:  # so that restoring its digest folds it again
        for digest in earlier.released_by:
            batch.change(record, "supersede", reason, refs={"by": [digest]})
        return
    if earlier.answer is not None:  # only an answer makes a question current with its answer
        batch.change(record, "answer", earlier.answer)
        return
    if not earlier.live and earlier.reason:
        # Readers are given the last act's reason, and need the one for which it had ended.
        reason = f"{earlier.reason} (Restored: {reason})" if reason else earlier.reason
    if earlier.standing == "superseded":
        for replacement in earlier.superseded_by:
            batch.change(record, "supersede", reason, refs={"by": [replacement]})
    elif earlier.standing == "retired":
        batch.change(record, "retire", reason)
    else:
        batch.change(record, "reinstate", reason, standing=earlier.standing)
