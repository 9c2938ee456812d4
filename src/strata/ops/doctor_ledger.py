"""Part of `doctor`: finds what the ledger holds that has lost its effect or its readers."""

from strata.core.context import Context
from strata.core.detail import LogEntry
from strata.model.errors import plural
from strata.model.records import GLOBAL, REVERTED, TASK, UNSIGNED
from strata.ops.doctor_wiring import Health
from strata.store.index.query import FROM_A_TRIAL
from strata.store.index.where import LIVE, among
from strata.views import lines

_SHOWN = 5
_VOIDS = {
    REVERTED: (
        "reverted, reset away or left on a deleted branch",
        "`strata sync --dry-run` lists them. Add `--restore ID` or `--discard` to settle them.",
    ),
    UNSIGNED: (
        "made by an operator, with no good signature by a key that the default branch lists",
        "Their authors merge their keys, and run `strata sign --all`.",
    ),
}


def of_ledger(context: Context) -> list[Health]:
    """Return warnings only, so a sound base adds no line."""
    warnings = []
    reading = context.reading()
    for why, (cause, fix) in _VOIDS.items():
        acts = [
            stored.event for stored in reading.void_events(why) if stored.event.type != "admission"
        ]
        if acts:
            named = "; ".join(LogEntry.of(act).render() for act in acts[:_SHOWN])
            detail = f"No effect, as {cause}: {plural(len(acts), 'ledger event')}. {named}"
            warnings.append(Health(why, "warning", detail, fix))
    unknown = ~among("scope", (*context.known_scopes, GLOBAL, TASK)) & ~FROM_A_TRIAL
    if stranded := context.reading_for_upkeep().tally("scope", unknown & LIVE & reading.available):
        names = ", ".join(map(lines.word, stranded))
        detail = (
            f"The fleet lacks the scope of {plural(sum(stranded.values()), 'record')}: {names}. "
            "Their directives bind every agent, and the rest reach none."
        )
        fix = "Put the scope back in fleet.yaml, or replace or retire its records."
        warnings.append(Health("scopes", "warning", detail, fix))
    return warnings
