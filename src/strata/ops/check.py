"""The pull-request check. The rules come from the target branch, and never from the change."""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta
from msgspec.structs import replace

from strata.model.errors import StrataError, UsageError, suggest
from strata.model.input import about
from strata.model.records import Record
from strata.ops.check_report import Checked
from strata.ops.context import Context
from strata.ops.registry import Request, operation
from strata.review.findings import Cited, Finding
from strata.store import secrets

if TYPE_CHECKING:
    from strata.review.comparison import Comparison
    from strata.review.guards import Breach

_FORMATS = ("text", "json", "markdown", "github")
_WARNINGS = ("drifted", "gone", "not_run")


class Check(Request, kw_only=True):
    against: Annotated[str | None, about("The target; the default branch unless given")] = None
    format: Annotated[str, about("text, json, markdown or github")] = "text"
    strict: Annotated[bool, about("Also fail on drift, and on a command that was not run")] = False
    allow_removals: Annotated[bool, about("Let events be removed, as in a revert")] = False
    allow: Annotated[list[str], about("A guard's command that may run, exactly as filed")] = []
    timeout: Annotated[Annotated[int, Meta(ge=1, le=86_400)], about("Seconds for each command")] = (
        600
    )


@operation(read_only=True, example="check --against origin/main --allow 'make lint'")
def check(context: Context, request: Check) -> Checked:
    """Check a change against the target branch's guards and ledger, and list the memory in it.

    The change is all that the working tree has done since it left the target, committed or not.
    A broken guard or an altered ledger gives exit status 1. Drift is a warning.
    """
    from strata.review import integrity, memory, snapshots
    from strata.review.comparison import Comparison

    if request.format not in _FORMATS:
        raise UsageError(f"{request.format!r} is not a format. {suggest(request.format, _FORMATS)}")
    served = context.caller.resident or context.caller.client is not None
    if served and request.allow:  # a server runs outside the harness's sandbox
        raise StrataError(
            "not_permitted", "A server runs no commands. Run `strata check --allow` in a shell."
        )
    context.checkout.require_usable()
    if not (git := context.checkout.repository):
        raise StrataError("no_git", "There is no git history here to compare. Run it in a clone.")
    change = Comparison(git, request.against)
    context.notices += [
        f"On {change.ref}, {file} is unusable, so the change's own is used."
        for file in change.settings.faults
    ]
    rules = [
        rule
        for rule in sorted(change.before.values(), key=lambda rule: (rule.name, rule.id))
        if snapshots.binds(rule, change.fleet) and (rule.content.forbid or rule.content.check)
    ]
    findings = [
        *integrity.ledger_faults(change),
        *integrity.settings_faults(change),
        *integrity.loose_terms(change),
        *sorted(memory.drifted(change, context.tree), key=lambda f: (f.file, f.line or 0)),
    ]
    passed: list[str] = []
    # Commands run last, since they may change the files.
    findings[:0] = _guarded(context, request, change, rules, passed) if rules else ()
    errors, warnings = list[Finding](), list[Finding]()
    for found in findings:
        if found.code == "removed" and request.allow_removals:
            warnings.append(replace(found, message="This was removed, as allowed."))
        else:
            (warnings if found.code in _WARNINGS and not request.strict else errors).append(found)
    will_bind, will_stop = memory.binding(change)
    result = Checked(
        ok=not errors,
        against=change.ref,
        commit=change.tip,
        merge_base=change.base,
        guards=len(rules),
        errors=[_encodable(found) for found in errors],
        warnings=[_encodable(found) for found in warnings],
        commands_passed=passed,
        acts=memory.acts(change),
        will_bind=will_bind,
        will_stop_binding=will_stop,
        settings=memory.settings_changes(change),
        format=request.format,
    )
    summary = context.caller.environment.get("GITHUB_STEP_SUMMARY")
    if summary and request.format == "github" and not served:
        with open(summary, "a", encoding="utf-8") as file:
            file.write(result.markdown() + "\n")
    return result


def _encodable(found: Finding) -> Finding:
    """A file's name need not be UTF-8, and JSON must be."""
    return replace(found, file=found.file and found.file.encode(errors="backslashreplace").decode())


def _guarded(
    context: Context, request: Check, change: "Comparison", rules: list[Record], passed: list[str]
) -> Iterator[Finding]:
    from strata.review import commands, edits, guards

    changes = edits.since(change.git, change.base)
    yield from map(_breach, guards.breaches(rules, changes.edits))
    allowed, outcomes = {command.strip() for command in request.allow}, {}
    for rule in rules:
        command, cited = rule.content.check, Cited.of(rule)
        if not command or not any(guards.covers(rule, file) for file in changes.touched):
            continue
        if command not in allowed:
            message = "A guard's command was not run, since nobody allowed it."
            yield Finding(
                "not_run", message, record=cited, detail=f"--allow {shlex.quote(command)}"
            )
            continue
        if command not in outcomes:
            environment = context.caller.environment
            outcomes[command] = commands.run(command, change.git, environment, request.timeout)
            passed += [command] * (outcomes[command].status == 0)
        if (outcome := outcomes[command]).status != 0:
            what = outcome.trouble or f"failed with status {outcome.status}"
            message = f"A guard's command {what}."
            yield Finding("command", message, record=cited, detail=command, output=outcome.output)


def _breach(breach: "Breach") -> Finding:
    rule = Cited.of(breach.rule)
    if breach.text is None:
        message = (
            "A guard could not be evaluated: its pattern is too slow or invalid, or the file is "
            "too large or unreadable. Replace the rule in a change of its own."
        )
        return Finding("unevaluated", message, breach.file, record=rule)
    # A guard against credentials must not print the one that it found.
    text = secrets.mask(breach.text.strip()[:10_000])[:400]
    return Finding("guard", "This line breaks a guard.", breach.file, breach.line, rule, text)
