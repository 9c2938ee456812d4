"""An excerpt as it is shown. Like a record's line, our labels come first and its text is quoted."""

from strata.model.events import short
from strata.sources.excerpts import (
    COMMIT,
    DECISION,
    INSTRUCTIONS,
    MEMORY_NOTE,
    REVERT,
    SESSION,
    Excerpt,
)
from strata.views import lines

_TITLE_CHARS = 200
_TEXT_CHARS = 1000
# A discussion has been cut down already, and half of a decision would mislead.
_SESSION_CHARS = 3000


def origin(excerpt: Excerpt) -> str:
    """What it is, where it is from and when, and whether it holds."""
    labels = []
    if excerpt.file and excerpt.lines:
        labels.append(f"{lines.word(excerpt.file)}:{excerpt.lines[0]}-{excerpt.lines[1]}")
    if excerpt.harness:
        labels.append(lines.word(excerpt.harness))
    if excerpt.kind == MEMORY_NOTE:
        labels.append("its own note")
    labels.append(excerpt.at[:10])
    if excerpt.standing:
        labels.append(_standing(excerpt))
    elif excerpt.lines_gone:
        labels.append("its lines have since been replaced")
    if excerpt.paths:
        labels.append(f"for {' '.join(map(lines.word, excerpt.paths[:4]))}")
    return f"{noun(excerpt)} ({', '.join(labels)})"


def noun(excerpt: Excerpt) -> str:
    nouns = {REVERT: "revert", DECISION: "decision record", INSTRUCTIONS: "instructions"}
    return nouns.get(excerpt.kind or "", excerpt.source)


def _standing(excerpt: Excerpt) -> str:
    if excerpt.standing == "unclear":
        return "status unclear"
    if not excerpt.replaced_by:
        return str(excerpt.standing)
    if excerpt.replaced_at:
        later = short(excerpt.replaced_by)
        return f"{excerpt.standing} on {excerpt.replaced_at[:10]} in {later}, which prevails"
    if excerpt.source == COMMIT:
        return f"{excerpt.standing} by {short(excerpt.replaced_by)}"
    return f"{excerpt.standing} by {lines.word(excerpt.replaced_by)}"


def _label(excerpt: Excerpt) -> str:
    return f"- [{short(excerpt.id)}] {origin(excerpt)}"


def line(excerpt: Excerpt) -> str:
    start = f"{_label(excerpt)}: {lines.quoted(excerpt.title, _TITLE_CHARS)}"
    text = excerpt.gist or excerpt.text
    if excerpt.source == SESSION:
        if text.startswith(excerpt.title.removesuffix("…")):
            return f"{_label(excerpt)}: {lines.quoted(text, _SESSION_CHARS)}"
        return f"{start} then: {lines.quoted(text, _SESSION_CHARS)}" if text else start
    if text:
        return f"{start} says: {lines.quoted(text, _TEXT_CHARS)}"
    return f"{start} in {', '.join(map(lines.word, excerpt.files))}" if excerpt.files else start


def full_text(excerpt: Excerpt) -> str:
    rows = [f"[{short(excerpt.id)}] {origin(excerpt)}: {lines.quoted(excerpt.title)}"]
    if excerpt.files:
        rows.append(f"Changed {', '.join(map(lines.word, excerpt.files))}")
    if excerpt.text:
        rows.append(lines.block(excerpt.text))
    rows.append(
        "Nobody has vouched for this. If it should be remembered, run "
        f"`strata claim KIND TITLE --from {short(excerpt.id)}`."
    )
    return "\n".join(rows)
