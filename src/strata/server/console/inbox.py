"""The inbox page: proposals, disputes and drift, each with the actions that resolve it."""

from msgspec import Struct

from strata.core.changes import answers_to
from strata.core.context import Context
from strata.core.detail import Detail, detail
from strata.core.effects import Effect
from strata.model.errors import StrataError
from strata.model.records import Record
from strata.model.seen import state_of
from strata.ops.reassess import Reassess, reassess
from strata.ops.reassess_groups import DriftGroup
from strata.search.inbox import disputes, drifted
from strata.server.console import available_actions, forms, paging
from strata.server.console.page_types import Page, PageRequest
from strata.store.index.listings import awaiting_ruling
from strata.store.index.query import Records

_SHOWN = 10
_APPROVING = ("ratify", "approve-removal", *forms.APPROVALS.values())
DRIFTED_SHOWN = 40
# How long a page may spend on anchors that have not been checked yet.
_SECONDS_IN_INBOX = 0.5
_SECONDS_ELSEWHERE = 0.02


class Drifted(Struct):
    ids: list[str]  # what `reassess` was asked about, and must be again for the same groups
    groups: list[DriftGroup]
    mine: set[str]  # the groups in which the caller may change a record
    states: dict[str, str]  # of each group's records


def count(context: Context, ask: PageRequest) -> int:
    """Count what the inbox holds, for the badge on every page."""
    records = context.reading()
    broken = ask.drift_cache.refresh(context, _SECONDS_ELSEWHERE).ids
    return (
        records.count(awaiting_ruling(records))
        + records.count(drifted(records, broken))
        + len(disputes(records))
    )


def drift(context: Context, records: Records, ids: list[str]) -> Drifted:
    """Group the drift of these records, as `reassess` does."""
    by_id = records.by_id(ids)
    groups = reassess(context, Reassess(ids=ids)).groups if ids else []
    changeable = {
        record.id for record in by_id.values() if available_actions.may(context, "anchor", record)
    }
    mine = {
        group.id for group in groups if any(item.record.id in changeable for item in group.items)
    }
    states = {g.id: state_of(by_id[item.record.id] for item in g.items) for g in groups}
    return Drifted(ids, groups, mine, states)


def _approvals(context: Context, record: Record, offered: list[str]) -> dict[str, list[Effect]]:
    """What each of a card's approving buttons would do. They act with no further question."""
    effects = {}
    for name in offered:
        if name in _APPROVING:
            try:
                tried = forms.try_out(context, name, {"id": [record.id]}, reach=False)
                effects[name] = tried.effects
            except StrataError as error:  # as when the caller would have to sign, and cannot
                context.notices.append(error.message)
    return effects


def inbox(context: Context, ask: PageRequest) -> Page:
    records = context.reading()
    known = ask.drift_cache.refresh(context, _SECONDS_IN_INBOX)
    pending = paging.of_records(records, awaiting_ruling(records), ask, "pending", _SHOWN)
    disputed = paging.of_list(disputes(records), ask, "disputes", _SHOWN)
    broken = paging.of_records(records, drifted(records, known.ids), ask, "drift", DRIFTED_SHOWN)
    grouped = drift(context, records, [record.id for record in broken.items])
    confirmed = {item.record.id for group in grouped.groups for item in group.items}
    ask.drift_cache.clear(set(grouped.ids) - confirmed)
    shown = list(pending.items)
    for dispute in disputed.items:
        shown += [dispute.record, *dispute.rivals]
    offered = {
        record.id: available_actions.offered(context, record) for record in shown + broken.items
    }
    return Page(
        "inbox.html",
        pending=pending,
        disputes=disputed,
        drifted=broken,
        drift=grouped,
        unchecked=known.unchecked,
        details={record.id: detail(context, records, record, Detail) for record in shown},
        offers=offered,
        approvals={r.id: _approvals(context, r, offered[r.id]) for r in pending.items},
        states={d.record.id: state_of([d.record, *d.rivals]) for d in disputed.items},
        answers={d.record.id: answers_to(context, d.record) for d in disputed.items},
        yielding={key for key, names in offered.items() if "retire" in names},
    )
