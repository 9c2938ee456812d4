"""The console's acts: for each, its label and the operation that its form calls."""

import re
import secrets
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from strata.core import registry
from strata.core.acts import DryRun, dry_run
from strata.core.context import Context
from strata.model.events import digest
from strata.model.input import convert
from strata.model.values import Standing
from strata.ops.replace import LISTS, TEXTS

SECTION = "section:"
# Before a field's name, for the hash of the text that the page gave it.
_WAS = "was:"
# The operation whose `undo` restores a record of each standing.
UNDO_OPERATIONS = {
    Standing.RETIRED: "retire",
    Standing.RETRACTED: "retract",
    Standing.SUPERSEDED: "supersede",
}
# The acts that approve one of several removals, by the type of event that asked for it.
APPROVALS = {
    "retire": "approve-retirement",
    "retract": "approve-retraction",
    "supersede": "approve-replacement",
    "status": "approve-rejection",
}


def as_sent(text: str) -> str:
    """A hash of a text that survives the trip through a page and a form."""
    return digest(re.sub(r"\r\n?", "\n", text).replace("\0", "\ufffd"))[:16]


class Form(Struct):
    values: dict[str, list[str]]

    def one(self, name: str) -> str | None:
        return self.values.get(name, [""])[0].strip() or None

    def lines(self, name: str) -> list[str]:
        lines = (line.strip() for text in self.all(name) for line in text.split("\n"))
        return list(filter(None, lines))

    def all(self, name: str) -> list[str]:
        return self.values.get(name, [])

    def edited(self) -> dict[str, str]:
        """The fields that no longer hold what the page gave them, exactly as they were typed."""
        return {
            name: texts[0].replace("\r\n", "\n")
            for name, texts in self.values.items()
            if self.one(_WAS + name) not in (None, as_sent(texts[0]))
        }


# An operation's name, and its arguments.
Call = tuple[str, dict[str, Any]]


class Action(Struct, frozen=True):
    label: str
    call: Callable[[Form], Call]
    tone: str = ""
    reason: str | None = "Reason (optional)"  # the label of the text that it takes
    needs_reason: bool = False

    def new_key(self) -> str:
        """The idempotency key for one showing of its form."""
        return secrets.token_hex(16)


def _on_record(
    operation: str, text_as: str | None = "reason", **fixed: object
) -> Callable[[Form], Call]:
    """Call an operation on the form's record. `text_as` is the argument that takes its text."""

    def call(form: Form) -> Call:
        arguments: dict[str, Any] = {"id": form.one("id"), **fixed}
        if text_as:
            arguments[text_as] = form.one("reason")
        return operation, arguments

    return call


def _restore(form: Form) -> Call:
    operation = UNDO_OPERATIONS.get(form.one("standing") or "", "retire")
    key = form.one("id")
    named = {"old": key, "new": key} if operation == "supersede" else {"id": key}
    return operation, {**named, "reason": form.one("reason"), "undo": True}


def _prefer(form: Form) -> Call:
    return "supersede", {
        "old": form.one("rival"),
        "also": form.all("rival")[1:],
        "new": form.one("id"),
        "reason": form.one("reason"),
    }


def _reassess(how: str) -> Callable[[Form], Call]:
    return lambda form: (
        "reassess",
        {"ids": form.all("ids"), how: form.all("group"), "reason": form.one("reason")},
    )


def _file(form: Form) -> Call:
    return "claim", {
        **{name: form.one(name) for name in ("kind", "why", "scope", "from_excerpt")},
        "title": form.one("title") or "",
        "sources": form.lines("sources"),
        "anchors": form.lines("anchors"),
        "directive": bool(form.one("directive")),
    }


def _replace(form: Form) -> Call:
    """Send only what was edited. The operation carries over the rest."""
    edited = form.edited()
    lists = {name: form.lines(name) for name in LISTS if name in edited}
    return "replace", {
        "id": form.one("id"),
        **{name: edited[name] for name in (*TEXTS, "passage") if name in edited},
        **lists,
        "sections": {
            name.removeprefix(SECTION): text
            for name, text in edited.items()
            if name.startswith(SECTION)
        },
        "drop": [*form.lines("drop"), *(name for name in lists if not lists[name])],
        "restamp": bool(form.one("restamp")),
    }


ACTIONS = {
    "ratify": Action("Ratify", _on_record("ratify"), "primary"),
    "decline": Action("Decline", _on_record("decline")),
    "approve-removal": Action("Approve removal", _on_record("ratify"), "primary"),
    **{
        name: Action(name.replace("-", " ").capitalize(), _on_record("ratify", removal=event_type))
        for event_type, name in APPROVALS.items()
    },
    "decline-removal": Action("Keep it binding", _on_record("decline")),
    "answer": Action(
        "Answer", _on_record("answer", "text"), "primary", reason="Answer", needs_reason=True
    ),
    "prefer-answer": Action("Keep this answer", _on_record("answer", "text")),
    "keep": Action("Keep as current", _on_record("status", standing="current")),
    "publish": Action("Publish", _on_record("publish", None), reason=None),
    "withdraw": Action("Withdraw", _on_record("withdraw")),
    "replace": Action("Replace", _replace),
    "retire": Action("Retire", _on_record("retire")),
    "retract": Action(
        "Retract", _on_record("retract"), "danger", reason="What was wrong?", needs_reason=True
    ),
    "restore": Action("Restore", _restore, reason="Why does it hold after all?", needs_reason=True),
    "prefer": Action("Keep this one", _prefer),
    "accept-drift": Action("Still holds", _reassess("accept")),
    "retire-drift": Action("Retire", _reassess("retire")),
    "file": Action("File", _file),
}


def try_out(
    context: Context, name: str, fields: dict[str, list[str]], *, reach: bool = True
) -> DryRun:
    """The dry run of what a form with these fields would call."""
    action = ACTIONS[name]
    if action.needs_reason:
        fields = {"reason": ["(not yet given)"], **fields}
    operation_name, arguments = action.call(Form(fields))
    operation = registry.load(operation_name)
    request = convert(arguments, operation.request)
    return dry_run(context, operation.function, request, reach=reach)
