"""`strata scopes`: list the fleet's scopes."""

from collections import Counter, defaultdict

from msgspec import Struct

from strata.core.context import Context
from strata.core.filters import in_force
from strata.core.registry import Request, Topic, operation
from strata.model.errors import plural
from strata.model.fleet import Scope, Stratum
from strata.model.records import GLOBAL, TASK
from strata.model.values import Authority
from strata.views import lines


class ScopeRow(Scope, frozen=True, kw_only=True):
    # Live records by authority; None where the caller may not read.
    counts: dict[str, int] | None


class Scopes(Struct):
    strata: list[Stratum]
    scopes: list[ScopeRow]
    own: str | None
    in_force: dict[str, int]  # by authority: all that `catalog --standing in-force` lists

    def render(self) -> str:
        tiers = [row for row in self.scopes if row.id in (GLOBAL, TASK)]
        text = [self._line(tiers[0], 0)]
        stack = [(row, 1) for row in self.scopes[::-1] if row not in tiers and self._is_top(row)]
        while stack:
            row, depth = stack.pop()
            text.append(self._line(row, depth))
            stack += [(child, depth + 1) for child in self.scopes[::-1] if child.parent == row.id]
        return "\n".join((*text, self._line(tiers[1], 0)))

    def _is_top(self, row: ScopeRow) -> bool:
        return all(other.id != row.parent for other in self.scopes)

    def _line(self, row: ScopeRow, depth: int) -> str:
        facts = [f"approval {row.approval}"]
        for authority, count in (row.counts or {}).items():
            facts.append(
                plural(count, authority)
                if authority == Authority.DIRECTIVE
                else f"{count:,} {authority}"
            )
        if row.judge:
            facts.append(f"judge {row.judge}")
        if row.paths:
            facts.append(f"paths {' '.join(map(lines.word, row.paths))}")
        if row.references:
            facts.append(f"refers to {' '.join(row.references)}")
        you = " <- you" if row.id == self.own else ""
        return f"{'  ' * depth}{row.id} {lines.quoted(row.name)}: {', '.join(facts)}{you}"


@operation(topic=Topic.FLEET, order=10, read_only=True, mcp=True, http=True)
def scopes(context: Context, request: Request) -> Scopes:
    """Show the scopes, broadest first, and how much each holds."""
    fleet = context.fleet
    unbound = context.home is None and not context.binding.is_operator
    reading = None if unbound else context.reading()
    tiers = (
        Scope(GLOBAL, "Your own base", GLOBAL, approval=fleet.approval(GLOBAL)),
        *fleet.active,
        Scope(TASK, f"Branch {context.checkout.branch or '(none)'}", TASK),
    )
    tallies: dict[str, dict[str, int]] = defaultdict(dict)
    both = "r.authority || ' ' || r.scope"  # one pass over the records, however many scopes
    totals = Counter[str]()
    if reading:
        for key, count in reading.tally(both, in_force(context, reading)).items():
            authority, _, name = key.partition(" ")
            tallies[name][authority] = count
            totals[authority] += count
    rows = []
    for scope in tiers:
        counts = None
        if reading and (scope.id == TASK or scope.id in (reading.reader.scopes or [scope.id])):
            counts = tallies[scope.id]
        fields = {name: getattr(scope, name) for name in scope.__struct_fields__}
        fields["references"] = tuple(
            n for n in scope.references if fleet.scopes[n].status == "active"
        )
        rows.append(ScopeRow(**fields, counts=counts))
    return Scopes(list(fleet.strata), rows, context.binding.scope, dict(totals))
