"""`strata audit`: say how far memory can be trusted, and where its proof is thin."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Annotated

from msgspec import Struct

from strata.core.context import Context
from strata.core.filters import in_force
from strata.core.registry import Request, Topic, operation
from strata.evidence.verdicts import Verdict, reasons, verdicts
from strata.model import digests
from strata.model.errors import plural
from strata.model.events import Author, short
from strata.model.input import Count, about
from strata.model.records import TRUSTS, Record
from strata.model.reliability import author_of
from strata.model.values import Standing, Trust
from strata.model.verdicts import FAIL, LATER, MIXED, PASS, STAND_IN, independent, is_filer
from strata.store.index.query import Records
from strata.store.index.where import ALL, JUDGED, OLDEST, Where, among, equal, having
from strata.views import lines
from strata.views.record import clipped

_RESULTS = {PASS: "passed", FAIL: "failed", MIXED: "mixed", "review": "reviewed"}
_COLUMNS = (*_RESULTS.values(), "regressed")
_QUOTED = (FAIL, MIXED, "inconclusive")  # the results whose reasons a finding gives
_TITLE_CHARS = 100
_DETAIL_CHARS = 200
_LINKS_SHOWN = 6
_PAIRS_SHOWN = 12


class AuditSection(Struct, frozen=True):
    field: str
    heading: str
    advice: str
    wrong: bool = False  # as against only unproven


SECTIONS = (
    AuditSection("refuted", "Refuted, and not withdrawn", "Retract or supersede each", True),
    AuditSection("tainted", "Tainted", "Supersede each with what still holds, or retract it", True),
    AuditSection(
        "regressed", "Regressed", "Mend the code and `strata recheck`, or retire each", True
    ),
    AuditSection("flaky", "Flaky", "Steady the test; an operator can then `verify --lift`", True),
    AuditSection(
        "missing_receipts",
        "Citing a receipt that is missing, redacted or no support",
        "Merge the branch that has it, or run the command and supersede each",
        True,
    ),
    AuditSection("never_rerun", "Never run again", "Run `strata recheck`"),
    AuditSection(
        "same_lineage_only",
        "Passed only by their own lineage",
        "Have another vendor's agent or an operator `strata verify` each",
    ),
    AuditSection(
        "static_only",
        "Outcomes on static evidence only",
        "`strata run` the code, and supersede each with an outcome that cites the receipt",
    ),
    AuditSection(
        "self_verifications",
        "Refused self-verifications",
        "Have another session `strata verify` each",
    ),
)


class Audit(Request, kw_only=True):
    scope: Annotated[list[str], about("Only these scopes")] = []
    limit: Annotated[Count, about("The most to print of each finding", "-n", "--limit")] = 5
    strict: Annotated[bool, about("Exit with status 1 if anything is wrong")] = False


class AuditFinding(Struct, frozen=True):
    id: str
    name: str
    title: str
    detail: str
    chain: list[str] = []  # of a tainted record: from it to the refuted one

    def render(self) -> str:
        title = lines.quoted(self.title, _TITLE_CHARS)
        detail = f": {self.detail}" if self.detail else ""
        return f"- [{short(self.id)}] {title}{detail}"


class Pair(Struct):
    """How many of one lineage's records another checked, by result."""

    checker: str
    filer: str
    independent: bool
    passed: int = 0
    failed: int = 0
    mixed: int = 0
    reviewed: int = 0
    regressed: int = 0  # failed on later code, which does not say that the claim was wrong

    def render(self) -> str:
        counts = (f"{n:,} {name}" for name in _COLUMNS if (n := getattr(self, name)))
        names = f"{lines.word(self.checker)} checked {lines.word(self.filer)}"
        return f"- {names}{'' if self.independent else ' (not independent)'}: {', '.join(counts)}"


class Audited(Struct, kw_only=True):
    sound: bool
    records: int
    trust: dict[str, int]
    retracted: int
    refuted: list[AuditFinding]
    tainted: list[AuditFinding]
    regressed: list[AuditFinding]
    flaky: list[AuditFinding]
    missing_receipts: list[AuditFinding]
    never_rerun: list[AuditFinding]
    same_lineage_only: list[AuditFinding]
    static_only: list[AuditFinding]
    self_verifications: list[AuditFinding]
    matrix: list[Pair]
    shared_only: bool  # whether private and global records were left out, as a server does
    limit: int
    strict: bool

    @property
    def ok(self) -> bool:
        return self.sound or not self.strict

    def render(self) -> str:
        counts = ", ".join(f"{count:,} {trust}" for trust, count in self.trust.items() if count)
        head = plural(self.records, "live record")
        head += f": {counts}." if counts else "."
        if self.retracted:
            head += f" {self.retracted:,} retracted."
        if self.shared_only:
            head += " Private and global records are left out."
        rows = [head]
        if self.sound:
            rows.append("None is refuted, tainted, regressed, flaky or missing its receipt.")
        for section in SECTIONS:
            if findings := getattr(self, section.field):
                rows += ["", f"{section.heading} ({len(findings):,}). {section.advice}."]
                rows += _bounded(findings, self.limit)
        if self.matrix:
            if len(rows) != 2:  # straight after the summary, it needs no blank line
                rows.append("")
            rows.append("Who checked whom:")
            rows += _bounded(self.matrix, max(self.limit, _PAIRS_SHOWN))
        return "\n".join(rows)


def _bounded(rows: list[AuditFinding] | list[Pair], most: int) -> Iterator[str]:
    yield from (row.render() for row in rows[:most])
    if len(rows) > most:
        yield f"- and {len(rows) - most:,} more: raise `--limit`, or pass `--json`"


@operation(
    topic=Topic.PROOF, order=120, read_only=True, mcp=True, http=True, example="audit --strict"
)
def audit(context: Context, request: Audit) -> Audited:
    """Count trust, and list what is refuted, tainted, regressed, flaky or thinly proven.

    It also shows which lineage checked which. It runs no command.
    """
    reading = context.reading()
    scopes = [context.readable_scope(name, reading) for name in request.scope]
    within = among("scope", scopes) if scopes else ALL
    live = in_force(context, reading, scopes) & within
    checks = verdicts(reading, within)
    history: dict[str, list[Verdict]] = defaultdict(list)
    for verdict in checks:
        history[verdict.record].append(verdict)
    records = reading.records(_notable(reading, checks) & live, OLDEST)
    standing = {record.id for record in records if not record.refutation}
    found = reasons(reading, [v for v in checks if v.result in _QUOTED and v.record in standing])
    findings: dict[str, list[AuditFinding]] = {section.field: [] for section in SECTIONS}
    for record in records:
        for field, detail in _findings(record, history.get(record.id, []), found):
            findings[field].append(_finding(record, detail))
    findings["tainted"] = _tainted(
        reading, [record for record in records if record.trust == Trust.TAINTED]
    )
    trust = dict.fromkeys(TRUSTS, 0) | reading.tally("trust", live)
    return Audited(
        sound=not any(findings[section.field] for section in SECTIONS if section.wrong),
        records=sum(trust.values()),
        trust=trust,
        retracted=reading.count(JUDGED & equal("standing", Standing.RETRACTED) & within),
        matrix=_matrix(checks),
        shared_only=reading.reader.shared,
        limit=request.limit,
        strict=request.strict,
        **findings,
    )


def _notable(reading: Records, checks: list[Verdict]) -> Where:
    """Select the records that could have a finding. SQLite would scan for this union."""
    doubted = {
        verdict.record
        for verdict in checks
        if verdict.result in _QUOTED or is_filer(verdict.checker, verdict.filer)
    }
    parts = (
        JUDGED & ~among("trust", (Trust.VERIFIED, Trust.REVIEWED)),
        having("evidence"),
        equal("kind", "outcome"),
        among("id", doubted),
    )
    return among("n", [number for part in parts for (number,) in reading.values("r.n", part)])


def _finding(record: Record, detail: str, chain: list[str] | None = None) -> AuditFinding:
    return AuditFinding(record.id, record.name, record.content.title, detail, chain or [])


def _said(author: Author, reason: str | None) -> str:
    return lines.who(author) + (f" found {lines.quoted(reason, _DETAIL_CHARS)}" if reason else "")


def _findings(
    record: Record, history: list[Verdict], found: dict[str, str | None]
) -> Iterator[tuple[str, str]]:
    """Yield a section and a detail for each finding.

    `history` is its verdicts, newest first, and `found` has their reasons.
    """
    if record.refutation:
        yield "refuted", _said(record.refutation.author, record.refutation.reason)
        return
    own = [verdict for verdict in history if is_filer(verdict.checker, record.author)]
    counted = [verdict for verdict in history if not is_filer(verdict.checker, record.author)]
    for flag, results in (("regressed", (FAIL,)), ("flaky", (MIXED, FAIL))):
        if flag in record.flags:
            last = next((verdict for verdict in counted if verdict.result in results), None)
            yield flag, _said(last.checker, found.get(last.id)) if last else ""
    ran = ", ".join(map(lines.proof, record.proofs[:2]))
    if lacking := sorted(set(record.evidence) - {proof.id for proof in record.proofs}):
        yield "missing_receipts", clipped(" ".join(map(short, lacking)), _DETAIL_CHARS)
    elif record.proofs and not any(verdict.result in _RESULTS for verdict in counted):
        tried = next((verdict for verdict in counted if verdict.result == "inconclusive"), None)
        if not all(proof.rerun for proof in record.proofs):
            ran += ", which must not be run again; review it with `verify --note`"
        detail = f"ran {ran}"
        if tried:
            detail += f"; {_said(tried.checker, found.get(tried.id))}"
        yield "never_rerun", detail
    if record.trust == Trust.SELF_VERIFIED:
        yield "same_lineage_only", lines.word(record.author.lineage or "unknown")
    if record.kind == "outcome" and record.assurance == "static":
        yield "static_only", f"ran {ran}" if record.proofs else "cites a commit or a file's hash"
    if own and record.trust not in (Trust.VERIFIED, Trust.REVIEWED):
        yield "self_verifications", f"{plural(len(own), 'attempt')} by {lines.who(record.author)}"


def _tainted(reading: Records, records: list[Record]) -> list[AuditFinding]:
    """List each with a shortest chain to a refuted record, or to one that the reader cannot see."""
    known = {record.id: record for record in records}
    wanted = {key for record in records for key in record.tainted_by}
    while loaded := reading.by_id(wanted - known.keys()):
        known |= loaded
        wanted = {key for record in loaded.values() for key in record.tainted_by}
    below = {
        key: record.tainted_by for key, record in known.items() if record.trust == Trust.TAINTED
    }
    above: dict[str, list[str]] = defaultdict(list)
    for key in sorted(below):
        for cause in below[key]:
            above[cause].append(key)
    reached = sorted(above.keys() - below.keys())
    causes: dict[str, str] = {}
    for cause in reached:  # it grows, breadth first
        fresh = [key for key in above.get(cause, ()) if key not in causes]
        causes |= dict.fromkeys(fresh, cause)
        reached += fresh
    findings = []
    for record in records:
        chain = [record.id]
        while chain[-1] in causes:
            chain.append(causes[chain[-1]])
        findings.append(_finding(record, _chain(record, chain, known.get(chain[-1])), chain))
    return sorted(findings, key=lambda finding: (finding.chain[-1], len(finding.chain)))


def _chain(record: Record, chain: list[str], root: Record | None) -> str:
    links = [short(key) for key in chain[1:]]
    if len(links) > _LINKS_SHOWN:
        links[2:-2] = [f"{len(links) - 4:,} more"]
    end = "you cannot read"
    if root:
        end = "was retracted" if root.standing == Standing.RETRACTED else "was refuted"
    undo = f"; `strata compact --undo {short(record.id)}`" if digests.is_digest(record) else ""
    return f"rests on {' -> '.join(links)}, which {end}{undo}"


def _matrix(checks: list[Verdict]) -> list[Pair]:
    """Count who checked whom. A record counts once for each result, however often it was given."""
    pairs: dict[tuple[str, str, bool], set[tuple[str, str]]] = defaultdict(set)
    for verdict in checks:
        checker = verdict.checker
        filer = verdict.filer
        result = verdict.result or ""
        if result in _RESULTS and not is_filer(checker, filer):
            later = result == FAIL and verdict.on in (LATER, STAND_IN)
            pair = (author_of(checker)[0], author_of(filer)[0], independent(checker, filer))
            pairs[pair].add(("regressed" if later else _RESULTS[result], verdict.record))
    matrix = []
    for pair in sorted(pairs, key=lambda pair: (-len(pairs[pair]), pair)):
        counts = Counter(column for column, _ in pairs[pair])
        matrix.append(Pair(*pair, *(counts[column] for column in _COLUMNS)))
    return matrix
