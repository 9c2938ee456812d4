"""Checking a whole base. Every file is read again; nothing cached is believed."""

from collections.abc import Iterator

from msgspec import Struct

from strata.briefs import lines
from strata.model import fold, rights
from strata.model.errors import StrataError, plural
from strata.model.events import Event, short
from strata.model.records import GLOBAL, TASK, Record
from strata.ops.context import Context
from strata.ops.registry import Request, operation
from strata.store import scaffold, secrets


class Finding(Struct, frozen=True):
    code: str
    message: str


class Validated(Struct):
    ok: bool
    events: int
    records: int
    errors: list[Finding]
    warnings: list[Finding]

    def render(self) -> str:
        found = [
            f"{level}: {lines.printable(finding.message)}"
            for level, findings in (("error", self.errors), ("warning", self.warnings))
            for finding in findings
        ]
        counts = (plural(self.events, "event"), plural(self.records, "record"))
        return "\n".join((*found, f"{', '.join(counts)}, {plural(len(self.errors), 'error')}."))


_WARNINGS = (
    "waiting",
    "disputed",
    "unknown_event",
    "unknown_scope",
    "not_permitted",
    "no_default_branch",
)


@operation(read_only=True)
def validate(context: Context, request: Request) -> Validated:
    """Check the fleet and every ledger file, and rebuild the index.

    Errors give exit status 1. Warnings do not.
    """
    context.anew = True
    store = context.store
    damage = store.damage()
    context.notices[:] = [n for n in context.notices if n not in damage and "damaged line" not in n]
    findings = [
        Finding("damaged", f"{line} Restore the file from git, or delete it.") for line in damage
    ]
    records = {record.id: record for record in context.unfiltered().records()}
    try:
        scopes = {record.scope for record in records.values()} - {
            *context.fleet.scopes,
            GLOBAL,
            TASK,
        }
    except StrataError as error:
        findings.append(Finding(error.code, error.message))
    else:
        findings += [
            Finding("unknown_scope", f"Scope {name!r} has records but is not in fleet.yaml.")
            for name in sorted(scopes)
        ]
    git, branch = context.checkout.repository, store.config.default_branch
    if git and git.tip("HEAD") and not store.index.tips:
        which = (
            f"The default branch {branch!r} does not exist"
            if branch
            else "No branch is the default"
        )
        message = f"{which}, so nothing counts as merged. Set `default_branch` in config.toml."
        findings.append(Finding("no_default_branch", message))
    if rule := scaffold.ignored_by_git(context.checkout):
        findings.append(Finding("ignored", f"{rule} keeps the ledger out of git. Remove it."))
    events = {event.id: event for event in store.index.events_held()}
    redacted = fold.redacted(events.values())
    findings += [
        Finding(
            "erased", f"Event {short(key)} lost its body with no redaction. Restore it from git."
        )
        for key in sorted(store.index.bodiless() - redacted)
    ]
    for event in events.values():
        findings += _check(context, event, events, records, redacted)
    findings += [
        Finding("disputed", f"{short(record.id)} is disputed. Settle it; see `strata show`.")
        for record in records.values()
        if "disputed" in record.flags
    ]
    findings = list(dict.fromkeys(findings))
    errors = [finding for finding in findings if finding.code not in _WARNINGS]
    warnings = [finding for finding in findings if finding.code in _WARNINGS]
    return Validated(not errors, len(events), len(records), errors, warnings)


def _check(
    context: Context,
    event: Event,
    events: dict[str, Event],
    records: dict[str, Record],
    redacted: set[str],
) -> Iterator[Finding]:
    name, target = f"Event {short(event.id)} ({lines.word(event.type)})", short(event.record)
    if not fold.understood(event):
        yield Finding("unknown_event", f"{name} is from a newer Strata. It is kept; upgrade.")
        return
    cited = (key for ref, keys in event.refs.items() if ref != "erases" for key in keys)
    absent = [short(key) for key in cited if key not in events]
    if absent and event.scope != GLOBAL:  # those may cite records of the user's other projects
        yield Finding("waiting", f"{name} names {', '.join(absent)}, which is not here yet.")
    if event.id in redacted:
        for _, path in context.store.index.files_holding(event.id):
            shown = context.checkout.shown(path)
            yield Finding("unerased", f"{shown} holds redacted text. Run `strata redact {target}`.")
    elif found := secrets.first_in(event.body):
        yield Finding(
            "secret", f"{name} holds a secret ({found[1]}). Run `strata redact {target}`."
        )
    if (record := records.get(event.record)) and (refusal := _refusal(event, record)):
        yield Finding("not_permitted", f"{name} has no effect. {refusal}")


def _refusal(event: Event, record: Record) -> str | None:
    if event.type == "record":
        return rights.to_file(event.author, event.scope, event.terms.above)
    if event.type in ("ratify", "decline"):
        return rights.to_ratify(event.author, event.branch, record)
    if event.type == "answer":
        return rights.to_answer(event.author, event.branch, record)
    if event.type in ("promote", "verdict", "signature"):
        return None
    if event.type in ("redact", "reinstate"):
        return None if event.author.is_operator else "Only an operator may do that."
    if event.type == "admission" and event.author == record.author:
        return None
    return rights.to_change(event.author, event.branch, record, event.terms.origin)
