"""`strata doctor`: look for decay, which no single record shows, and for broken wiring."""

from datetime import UTC
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict

from strata.core import upkeep
from strata.core.context import Context
from strata.core.registry import Request, Topic, operation
from strata.model.errors import plural
from strata.model.events import short
from strata.model.input import Days, about
from strata.ops import doctor_harnesses, doctor_ledger, doctor_sessions, doctor_wiring
from strata.ops.doctor_checks import CHECKS, DecayCheck, DecaySurvey, Thresholds
from strata.views import lines


class Doctor(Request, kw_only=True):
    strict: Annotated[bool, about("Exit with status 1 if a record has expired")] = False
    expiring_days: Annotated[Days, about("Warn this long before a stale_after day")] = 30
    unverified_days: Annotated[Days, about("How long a record may go unverified")] = 90
    aging_days: Annotated[Days, about("How long one may stay open, unsettled or pending")] = 90
    limit: Annotated[
        Annotated[int, Meta(ge=0, le=10**9)],
        about("The most findings of a check to print; JSON has all", "-n", "--limit"),
    ] = 10


class DoctorFinding(Struct, frozen=True):
    id: str
    name: str
    title: str
    detail: str

    def render(self) -> str:
        head = f"- [{short(self.id)}] {lines.word(self.name)} {lines.short_title(self.title)}"
        return f"{head}: {self.detail}" if self.detail else head


class Examined(Struct):
    ok: bool
    records: int
    thresholds: Thresholds
    counts: dict[str, int]
    findings: dict[str, list[DoctorFinding]]
    limit: int
    wiring: list[doctor_wiring.Health]

    def render(self) -> str:
        wiring = "\n".join(("## wiring", *(part.render() for part in self.wiring)))
        if not self.counts:
            return f"{wiring}\n\nThe records cannot be examined until that is fixed."
        days = {name: plural(count, "day") for name, count in asdict(self.thresholds).items()}
        rows = [
            f"{check.name:<21}{self.counts[check.name]:>6,}  {check.meaning.format(**days)}"
            for check in CHECKS
        ]
        failing = [check for check in CHECKS if self.counts[check.name]] if self.limit else []
        for check in failing:
            findings = self.findings[check.name]
            rows += [f"\n## {check.name} ({len(findings):,})", check.advice]
            rows += [finding.render() for finding in findings[: self.limit]]
            if (more := len(findings) - self.limit) > 0:
                rows.append(f"{more:,} more not listed. Raise `limit`, or use --json.")
        total = (
            f"{plural(sum(self.counts.values()), 'finding')} in {plural(self.records, 'record')}"
        )
        verdict = "" if self.ok else " `strict` fails on what has expired."
        return "\n".join((*rows, f"\n{wiring}", f"\n{total}.{verdict}"))


def _findings(survey: DecaySurvey, check: DecayCheck) -> list[DoctorFinding]:
    findings = []
    for record in survey.records:
        if not (record.live or check.ended_too):
            continue
        if details := list(check.find(survey, record)):
            detail = "; ".join(details)
            findings.append(DoctorFinding(record.id, record.name, record.content.title, detail))
    return findings


@operation(
    topic=Topic.SET_UP,
    order=40,
    upkeep=False,
    read_only=True,
    mcp=True,
    http=True,
    http_operators_only=True,
    files_only=True,
    example="doctor --strict --aging-days 45",
)
def doctor(context: Context, request: Doctor) -> Examined:
    """Look for decay: records that expired, drifted, were never settled or cite what has ended.

    It also checks the settings, the index, the model and each harness's wiring, and names the fix
    for each fault. It changes nothing, and runs the wired commands only for a caller in a shell.
    The exit status is 1 if memory cannot be read, or if
    `strict` is given and a record has expired.
    """
    days = Thresholds(request.expiring_days, request.unverified_days, request.aging_days)
    wiring = doctor_wiring.of_base(context)
    readable = all(part.state != "failed" for part in wiring)
    if readable:
        upkeep.before(context)
        wiring += doctor_wiring.of_sources(context)
        wiring += doctor_sessions.of_sessions(context)
        wiring += doctor_wiring.of_models(context)
    if not any(part.name == "git" and part.state == "failed" for part in wiring):
        wiring += doctor_harnesses.of_harnesses(context)
    if not readable:
        return Examined(
            ok=False,
            records=0,
            thresholds=days,
            counts={},
            findings={},
            limit=request.limit,
            wiring=wiring,
        )
    wiring += doctor_ledger.of_ledger(context)
    survey = DecaySurvey(
        context.reading(), context.viewer, context.caller.now.astimezone(UTC), days
    )
    findings = {check.name: _findings(survey, check) for check in CHECKS}
    counts = {name: len(listed) for name, listed in findings.items()}
    ok = not (request.strict and counts["expired"])
    return Examined(ok, len(survey.records), days, counts, findings, request.limit, wiring)
