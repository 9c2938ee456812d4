"""`strata check`: check a change. The rules come from the target branch, never the change."""

from contextlib import closing, suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta
from msgspec.structs import replace

from strata.check.findings import CheckFinding
from strata.check.report import Checked
from strata.core.context import Context
from strata.core.registry import Request, Topic, operation
from strata.model.anchors import BROKEN_STATES
from strata.model.errors import StrataError, UsageError, plural, suggest
from strata.model.input import about
from strata.system.git import Repository, refusal

if TYPE_CHECKING:
    from strata.check.comparison import Comparison

_FORMATS = ("text", "json", "markdown", "github")
# Warnings that `--strict` makes errors.
_LENIENT = (*BROKEN_STATES, "stale", "new_guard", "ignored")


class Check(Request, kw_only=True):
    against: Annotated[str | None, about("The target; the default branch unless given")] = None
    format: Annotated[str, about("text, json, markdown or github")] = "text"
    strict: Annotated[bool, about("Also fail on drift and staleness")] = False
    committed: Annotated[bool, about("Also fail on a breach in HEAD, as before a push")] = False
    allow_removals: Annotated[bool, about("Let events be removed, as in a revert")] = False
    allow: Annotated[list[str], about("A guard's command that may run, exactly as filed")] = []
    timeout: Annotated[Annotated[int, Meta(ge=1, le=86_400)], about("Seconds for each command")] = (
        600
    )


@operation(
    topic=Topic.CODE,
    order=40,
    upkeep=False,
    read_only=True,
    mcp=True,
    files_only=True,
    example="check --against origin/main --allow 'make lint'",
)
def check(context: Context, request: Check) -> Checked:
    """Check a change against the target branch's guards and ledger, and list the memory in it.

    The change is all that the working tree has done since it left the target, committed or not.
    A broken guard, a guard's command that nobody allowed, an altered ledger, a missing signature or
    a rule that cannot be read gives exit status 1. Drift only warns.
    """
    from strata.check import pushed

    git = context.checkout.repository
    if not (git and request.committed):
        return _check(context, request)
    commit = pushed.other_commit(git, context.caller.environment)
    if not commit:
        return _check(context, request)
    context.notices.append(f"This checks {commit[:12]}, which is being pushed.")
    with (
        pushed.checked_out(git, commit) as tree,
        closing(Context(replace(context.caller, cwd=tree))) as there,
    ):
        there.notices = context.notices
        return _check(there, request)


def _comparison(context: Context, git: Repository, request: Check) -> "Comparison":
    from strata.check.comparison import Comparison

    cache = context.checkout.cache
    try:
        return Comparison(git, cache, context.tree.own, request.against, for_push=request.committed)
    except StrataError as error:
        if error.code == "no_base" and context.checkout.trial:
            raise StrataError(
                "trial",
                "This checks a change against committed rules, and a trial commits none. "
                "Hooks enforce your own. To share memory, run `strata register`.",
            ) from None
        raise


def _check(context: Context, request: Check) -> Checked:
    from strata.check import (
        anchors,
        approval,
        integrity,
        memory_changes,
        settings,
        signatures,
        snapshots,
    )
    from strata.check import pins as pinned
    from strata.check.target_rules import losses, stranded, unreadable

    if request.format not in _FORMATS:
        raise UsageError(f"{request.format!r} is not a format. {suggest(request.format, _FORMATS)}")
    served = context.caller.resident or not context.caller.in_shell
    if served and request.allow:  # a server runs outside the harness's sandbox
        raise StrataError(
            "not_permitted", "A server runs no commands. Run `strata check --allow` in a shell."
        )
    git = context.checkout.repository
    refused = refusal(context.checkout.root)
    if refused:
        raise refused
    context.checkout.require_usable(may_be_sparse=True)
    if not git:
        raise StrataError("no_git", "There is no git history here to compare. Run it in a clone.")
    change = _comparison(context, git, request)
    context.notices += [
        f"On {change.ref}, {file} is unusable."
        for file in change.settings.faults
        if file != settings.PINS
    ]
    # What the change restores of a damaged target was the target's rule all along.
    known = change.after | change.before if losses(change.target) else change.before
    rules = [
        rule
        for rule in sorted(known.values(), key=lambda rule: (rule.name, rule.id))
        if snapshots.binds(rule, change.settings.fleet) and rule.content.has_guard
    ]
    rules += pinned.guards(change, context.checkout, context.notices)
    commands = [rule.content.check for rule in rules if rule.content.check]
    for given in request.allow:
        if given.strip() not in commands:
            advice = suggest(given, commands) if commands else "Drop that --allow."
            context.notices.append(f"No guard on {change.ref} has the command {given!r}. {advice}")
    context.notices += integrity.old_damage(change)
    untracked, waiting = integrity.untracked(change)
    if waiting:
        context.notices.append(
            f"Not yet tracked by git: {plural(waiting, 'ledger file')}. Run `git add .strata`."
        )
    signed, unsigned = signatures.review(change)
    findings = [
        *unreadable(change),
        *stranded(change),
        *integrity.ledger_faults(change),
        *integrity.leaks(change),
        *integrity.unerased(change),
        *unsigned,
        *untracked,
        *integrity.settings_faults(change),
        *approval.loose_terms(change),
        *anchors.findings(change, context.tree),
    ]
    change.reach.remember(change.own)
    will_bind, will_stop = memory_changes.binding(change)
    pins, pins_bind, pins_stop = pinned.changes(change)
    new_guards = [change.after[rule.id] for rule in will_bind if rule.forbid]
    passed: list[str] = []
    if rules or new_guards:  # commands run last, since they may change the files
        from strata.check import guard_runner
        from strata.evidence.environment import environment_for

        allowed = partial(_is_allowed, context, request, served)
        breaches, passed = guard_runner.review(
            change, rules, new_guards, allowed, environment_for(context), request.timeout
        )
        findings = breaches + findings
    # Removing an anchor is as much a writer's right as accepting its drift, so it never fails.
    mild = {"unanchored"}
    if not request.strict:
        mild.update(_LENIENT)
    if not request.committed:
        mild.add("committed")
    errors = []
    warnings = []
    for finding in findings:
        if finding.code == "removed" and request.allow_removals:
            warnings.append(replace(finding, message="This was removed, as allowed."))
        elif finding.code in mild:
            warnings.append(finding)
        else:
            errors.append(finding)
    result = Checked(
        ok=not errors,
        against=change.ref,
        commit=change.tip,
        merge_base=change.base,
        guards=len(rules),
        errors=[_encodable(finding) for finding in errors],
        warnings=[_encodable(finding) for finding in warnings],
        commands_passed=passed,
        acts=memory_changes.acts(change, signed),
        receipts=memory_changes.receipts(change),
        will_bind=pins_bind + will_bind,
        will_stop_binding=pins_stop + will_stop,
        settings=[
            *settings.changes(change.base_settings, change.own_settings),
            *signatures.key_changes(change),
            *pins,
        ],
        format=request.format,
    )
    summary = context.caller.environment.get("GITHUB_STEP_SUMMARY")
    if summary and request.format == "github" and not served:
        try:
            with open(summary, "a", encoding="utf-8") as file:
                file.write(result.markdown() + "\n")
        except OSError as error:
            context.notices.append(f"$GITHUB_STEP_SUMMARY cannot be written: {error.strerror}.")
    return result


def _encodable(finding: CheckFinding) -> CheckFinding:
    """Escape the file's name, which need not be UTF-8 as JSON must."""
    if not finding.file:
        return finding
    return replace(finding, file=finding.file.encode(errors="backslashreplace").decode())


def _is_allowed(context: Context, request: Check, served: bool, command: str) -> bool:
    """Whether a guard's command may run.

    An earlier `strata run` is no consent, as the change under review may be a stranger's.
    """
    from strata.evidence import commands
    from strata.evidence.consent import Consent

    if command in map(str.strip, request.allow):
        return True
    with suppress(UsageError):
        words = commands.portable(commands.split(command), context.checkout.root)
        return not served and Consent(context.checkout).is_allowed(words, ".")
    return False
