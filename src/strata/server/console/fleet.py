"""The console's front page, which shows the fleet, and the page of one scope."""

from msgspec import Struct

from strata.briefs.briefing import Briefing
from strata.core.context import Context
from strata.core.detail import LogEntry
from strata.core.filters import in_force, listable_scope
from strata.core.registry import Request
from strata.model.records import GLOBAL, TASK
from strata.ops.scopes import scopes
from strata.server.console import available_actions, browse, code, layout, paging, usage
from strata.server.console.page_types import Page, PageRequest
from strata.store.index.listings import BY_TIME, events_of_type
from strata.store.index.where import JUDGED, PUBLISHED, RULES, equal
from strata.system import git

_RECENT = 8
# Nearly every record has an admission, which says nothing new.
_NEWS = BY_TIME & ~events_of_type(("admission", "signature"))


class SourcesRead(Struct):
    """How much has been read of the project's documents and history. None is not yet any."""

    documents: int | None = None
    passages: int = 0
    instructions: int = 0  # the rule files among the documents
    commits: int | None = None
    telling_commits: int = 0
    is_behind: bool = False


def _sources_read(context: Context) -> SourcesRead:
    sources = context.sources
    read = SourcesRead()
    with sources.tolerating_faults():
        if passages := sources.passages:
            read.documents = passages.count_files()
            read.passages = passages.size
            read.instructions = len({passage.file for passage in passages.instructions()})
        if history := sources.history:
            read.commits = history.size
            read.telling_commits = history.count_kept()
    if sources.is_behind and (refused := git.refusal(context.checkout.root)):
        context.notices.append(refused.message)  # waiting would not help
    else:
        read.is_behind = sources.is_behind
    return read


def fleet(context: Context, ask: PageRequest) -> Page:
    listing = scopes(context, Request())
    records = context.reading()
    own = [row for row in listing.scopes if row.id not in (GLOBAL, TASK)]
    trust = records.tally("trust", JUDGED & in_force(context, records))
    used = None if "report" in ask.withheld else ask.usage_cache.usage(context)
    return Page(
        "fleet.html",
        view=ask.choice("view", "map", "list"),
        fleet=listing,
        strata={stratum.id: stratum.name for stratum in listing.strata},
        map=layout.fleet_map(listing.strata, own),
        tiers=[row for row in listing.scopes if row not in own and row.counts],
        trust=trust,
        read=_sources_read(context),
        usage=used,
        busiest=code.busiest(context, ask) if used and not used.deliveries else [],
        told=usage.lately_told(context, used.latest) if used else [],
        recent=browse.log_rows(
            records, [LogEntry.of(e.event) for e in records.events(_NEWS, _RECENT)]
        ),
    )


def scope(context: Context, ask: PageRequest) -> Page:
    fleet = context.fleet
    records = context.reading()
    name = listable_scope(context, ask.parts["id"], records)
    shown = fleet.scopes.get(name)
    viewable = shown in fleet.active and name not in records.reader.referenced
    if viewable:  # read what its agents do, as `strata summary` does
        records = Briefing(context, scope=name).reading
    held = records.live_and_available
    here = equal("scope", name)
    tabs = {
        "directives": RULES & here & held,
        "inherited": RULES & ~here & held,
        "context": ~RULES & here & held,
        "publications": PUBLISHED & here & held,
        "received": records.publications & held,
    }
    if not viewable:  # it has no agents, or what reaches them is not the caller's to see
        del tabs["inherited"], tabs["received"]
    tab = ask.choice("tab", *tabs)
    paged = paging.of_views(context, records, tabs[tab], ask)
    return Page(
        "scope.html",
        name=name,
        scope=shown,
        stratum=next((s for s in fleet.strata if shown and s.id == shown.stratum_id), None),
        above=fleet.above(name) if shown else (),
        below=[other.id for other in fleet.active if other.parent == name],
        readers=[other.id for other in fleet.active if name in other.references],
        tab=tab,
        counts={key: paged.total if key == tab else records.count(tabs[key]) for key in tabs},
        paged=paged,
        offers=browse.offers_for(context, records, paged.items),
        viewable=viewable,
        writable=name in available_actions.writable_scopes(context),
    )
