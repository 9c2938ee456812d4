"""`strata reliability`: how claims, lineages and judgments fared, and how long proofs last."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Annotated

from msgspec import Struct

from strata.briefs.track_record import Track, labels
from strata.core.context import Context
from strata.core.registry import Request, Topic, operation
from strata.evidence.verdicts import verdicts
from strata.model import reliability as rules
from strata.model.errors import UsageError, plural, suggest
from strata.model.events import short
from strata.model.input import about
from strata.model.records import Record
from strata.model.reliability import ENOUGH, HELD, Alike, Cell, Labels, Rate, Staleness
from strata.model.statistics import INTERVALS
from strata.model.values import Authority, Origin
from strata.model.verdicts import BOTH, FAIL, MIXED, OWN, PASS, STAND_IN, independent
from strata.store.index.query import Records
from strata.store.index.where import equal, having
from strata.views import lines

_ROWS_SHOWN = 12


class Reliability(Request, kw_only=True):
    id: Annotated[str | None, about("A record, to see how its like fared", positional=True)] = None
    interval: Annotated[str, about("jeffreys or wilson")] = "jeffreys"


class Row(Struct, frozen=True):
    """The claims that share these values, and how many were refuted or retracted."""

    shared: dict[str, str | None]
    refuted: Rate
    retracted: int
    enough: bool

    @classmethod
    def of(cls, alike: Alike, interval: str) -> "Row":
        return cls(alike.shared, alike.rate(interval), alike.retracted, alike.n >= ENOUGH)

    def render(self) -> str:
        absent = {
            "lineage": "unknown lineage",
            "model": "unknown model",
            "assurance": "no evidence",
        }
        names = (lines.word(v) if v else absent.get(k, k) for k, v in self.shared.items())
        more = f", {self.retracted:,} by retraction" if self.retracted else ""
        if self.refuted.n and not self.enough:
            more += ", too few to go by"
        return f"- {', '.join(names) or 'all claims'}: {self.refuted}{more}"


class Agreement(Struct, frozen=True):
    same_lineage: Rate  # of the claims that their own lineage ran again, those that passed
    independent: Rate
    confirmed: Rate  # of those that their own lineage passed and that have a label, those that held


class Judge(Struct, frozen=True):
    lineage: str
    name: str | None  # the model, or the operator
    borne_out: Rate


class Likeness(Struct, frozen=True):
    id: str
    name: str
    trust: str
    refuted: Rate
    enough: bool
    cells: list[Row]  # from the narrowest; the last gives the answer
    age_days: int | None
    boundary_days: int | None


class Reliabilities(Struct):
    interval: str
    overall: Row
    cells: list[Row]
    agreement: Agreement
    judgments: list[Judge]
    staleness: list[Staleness]
    record: Likeness | None

    def render(self) -> str:
        rows = list(self._about(self.record) if self.record else self._all())
        if not rows:
            return "Nothing has been checked or retracted yet. Run `strata recheck`."
        method = f"Ranges are 95% {self.interval.capitalize()} intervals."
        return "\n".join((*rows, f"{method} None of this changes a record's trust."))

    def _about(self, like: Likeness) -> Iterator[str]:
        yield f"[{short(like.id)}] {lines.word(like.name)} is {like.trust}."
        yield "Of other claims like it that were checked or retracted, these were refuted:"
        yield from (row.render() for row in like.cells)
        if like.age_days is not None:
            last = "It is not known how long such proofs last."
            if like.boundary_days is not None:
                last = f"Such proofs last {plural(like.boundary_days, 'day')}."
            yield f"Its proof last passed {plural(like.age_days, 'day')} ago. {last}"

    def _all(self) -> Iterator[str]:
        if self.cells:
            yield "Refuted, of the claims that were independently checked or retracted:"
            rows = [self.overall, *self.cells] if len(self.cells) > 1 else self.cells
            yield from _bounded([row.render() for row in rows])
        agreement = self.agreement
        if agreement.same_lineage.n or agreement.independent.n:
            yield "Passed when run again:"
            yield f"- by the filer's own lineage: {agreement.same_lineage}"
            yield f"- independently: {agreement.independent}"
            yield f"- held up, after its own lineage passed it: {agreement.confirmed}"
        if self.judgments:
            yield "Decisions and directions borne out by the outcomes that rest on them:"
            names = (filter(None, (each.lineage, each.name)) for each in self.judgments)
            pairs = zip(names, self.judgments, strict=True)
            yield from _bounded(
                [f"- {' '.join(map(lines.word, who))}: {each.borne_out}" for who, each in pairs]
            )
        if self.staleness:
            yield f"How long proofs last, until under {rules.SURVIVAL:.0%} pass on later code:"
        for fit in self.staleness:
            days = "no boundary yet"
            if fit.boundary_days is not None:
                days = plural(fit.boundary_days, "day")
            yield f"- {lines.word(fit.assurance)}: {days} ({fit.failed:,} of {fit.n:,} failed)"


def _bounded(rows: list[str]) -> list[str]:
    more = len(rows) - _ROWS_SHOWN
    if more > 0:
        return [*rows[:_ROWS_SHOWN], f"- and {more:,} more, which `--json` lists"]
    return rows


@operation(
    topic=Topic.PROOF,
    order=130,
    read_only=True,
    mcp=True,
    http=True,
    example="reliability outcome.auth-tests-pass",
)
def reliability(context: Context, request: Reliability) -> Reliabilities:
    """Show how often claims like one were refuted, or every track record.

    It also gives same-lineage agreement, how each author's judgments were borne out, and how long
    proofs last. These annotate briefs, and never move trust.
    """
    interval = request.interval.strip().lower()
    if interval not in INTERVALS:
        raise UsageError(f"{request.interval!r} is not an interval. {suggest(interval, INTERVALS)}")
    reading = context.reading()
    record = None if request.id is None else reading.find(request.id)
    labelled = labels(reading)
    track = Track(reading, context.today)
    narrowest = {cell for cell, _ in labelled}
    cells = [Row.of(rules.alike(labelled, c.at(rules.LEVELS[0])), interval) for c in narrowest]
    return Reliabilities(
        interval=interval,
        overall=Row.of(rules.alike(labelled, {}), interval),
        cells=sorted(cells, key=lambda row: (-row.refuted.n, str(row.shared))),
        agreement=_agreement(reading, interval),
        judgments=_judgments(reading, interval),
        staleness=track.staleness,
        record=_likeness(record, labelled, track, interval) if record else None,
    )


def _likeness(record: Record, labelled: Labels, track: Track, interval: str) -> Likeness:
    cell = Cell.of(record)
    label = rules.label_of(record)
    others = Counter(labelled) - Counter([(cell, label)] if label else [])
    rows = [Row.of(alike, interval) for alike in rules.back_off(others, cell)]
    return Likeness(
        id=record.id,
        name=record.name,
        trust=record.trust,
        refuted=rows[-1].refuted,
        enough=rows[-1].enough,
        cells=rows,
        age_days=track.age(record),
        boundary_days=track.boundary(record),
    )


def _agreement(reading: Records, interval: str) -> Agreement:
    passed: dict[bool, dict[str, bool]] = {True: {}, False: {}}
    for verdict in verdicts(reading):
        result = verdict.result
        on_own_tree = result in (PASS, FAIL, MIXED) and verdict.on in (OWN, BOTH)
        # A failure on later code says nothing of whether the claim was true.
        passed_on_stand_in = result == PASS and verdict.on == STAND_IN
        if on_own_tree or passed_on_stand_in:
            claims = passed[independent(verdict.checker, verdict.filer)]
            claims[verdict.record] = claims.get(verdict.record, True) and result == PASS
    by_own_lineage = reading.by_id(key for key, good in passed[False].items() if good)
    tested = [label == HELD for label in map(rules.label_of, by_own_lineage.values()) if label]
    groups = (passed[False].values(), passed[True].values(), tested)
    return Agreement(*(Rate.of(sum(group), len(group), interval) for group in groups))


def _judgments(reading: Records, interval: str) -> list[Judge]:
    records: dict[str, Record] = {}
    admitted = ~equal("authority", Authority.DECLINED)
    frontier = reading.records(equal("kind", "outcome") & having(*rules.RESTS_ON) & admitted)
    while frontier:
        records |= {record.id: record for record in frontier}
        links = (link for record in frontier for link in record.links if link.rel in rules.RESTS_ON)
        frontier = list(reading.by_id({link.target for link in links} - records.keys()).values())
    results: dict[tuple[str, str | None], list[bool]] = defaultdict(list)
    for key, good in rules.borne_out(records).items():
        if records[key].origin not in (
            Origin.INGEST,
            Origin.COMPACT,
        ):  # their filer did not make them
            results[rules.author_of(records[key].author)].append(good)
    judges = [Judge(*who, Rate.of(sum(r), len(r), interval)) for who, r in results.items()]
    return sorted(judges, key=lambda judge: (-judge.borne_out.n, judge.lineage, judge.name or ""))
