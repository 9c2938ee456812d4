"""Noting what a reader was told, so that it can be corrected and traced."""

import hashlib
import os
from collections.abc import Iterable, Sequence

from strata.briefs.compiler import Compiled, tokens_in
from strata.core.context import Context
from strata.local import deliveries
from strata.local.deliveries import Delivery
from strata.model.events import digest, short
from strata.model.records import Record
from strata.sources.excerpts import SESSION, Excerpt, text_key
from strata.system import secrets
from strata.views import excerpt_lines


def deliver(
    context: Context,
    compiled: Compiled,
    via: str,
    role: str,
    task: str | None = None,
    files: Sequence[str] = (),
) -> str | None:
    """Note who got this text. None if there is nowhere to keep the note."""
    if context.rewound:  # nobody is told the past as if it were so
        return None
    secrets.refuse(context.author.session)
    delivery = delivery_of(context, compiled, via, role, task, files)
    return delivery.id if deliveries.save(context.checkout, delivery) else None


def delivery_of(
    context: Context,
    compiled: Compiled,
    via: str,
    role: str,
    task: str | None,
    files: Sequence[str],
) -> Delivery:
    text = _without_sessions(compiled, via)
    return Delivery(
        id=digest(os.urandom(32).hex()),
        at=context.time(),
        reader=context.author,
        branch=context.checkout.branch,
        role=role,
        task=None if via == "prompt" else task,  # the user's words are kept only with consent
        files=[secrets.mask(file) for file in files],
        included=compiled.included,
        warned=compiled.warned,
        excluded=compiled.excluded,
        text=text,
        hash=hashlib.sha256(compiled.text.encode()).hexdigest(),
        via=via,
        corrected=compiled.corrected,
        excerpts=[excerpt.id for excerpt in compiled.excerpts],
        excerpt_texts=[text_key(excerpt.title, excerpt.text) for excerpt in compiled.excerpts],
        excerpt_tokens=sum(tokens_in(excerpt_lines.line(excerpt)) for excerpt in compiled.excerpts),
        unkept_tokens=max(0, tokens_in(compiled.text) - tokens_in(text)),
    )


def _without_sessions(compiled: Compiled, via: str) -> str:
    """A delivery can be shown to others and outlives consent, so it only names what was said."""
    marks = [f"[{short(e.id)}]" for e in compiled.excerpts if e.source == SESSION]
    rows = compiled.text.split("\n")
    if marks and via == "show":
        rows = rows[:1]
    for number, row in enumerate(rows):
        for mark in marks:
            if row.removeprefix("- ").startswith(mark):
                rows[number] = f"- {mark} session (its words are not kept here)"
    return "\n".join(rows)


def note_reading(
    context: Context,
    via: str,
    text: str,
    records: Iterable[Record],
    excerpts: Sequence[Excerpt] = (),
) -> None:
    """Note what an agent looked up. It has been told that, as surely as by a brief."""
    shown = list(records)
    if (shown or excerpts) and context.binding.session and not context.binding.is_operator:
        told = Compiled(
            text=text,
            tokens=0,
            included=[record.id for record in shown],
            excluded={},
            cut=0,
            warned=[record.id for record in shown if record.withdrawn],
            excerpts=list(excerpts),
        )
        deliver(context, told, via, context.role(None))
