"""`strata anchor`: repoint anchors, check them, and accept what they now cover."""

from collections import Counter
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from strata.core import stamps
from strata.core.batch import Batch, require_live, writing
from strata.core.changes import Acted, after_act
from strata.core.context import Context
from strata.core.registry import Request, Topic, operation
from strata.model import limits
from strata.model.anchors import (
    BROKEN_STATES,
    FLAGGING_STATES,
    IMPORTED,
    Address,
    Anchor,
    Placement,
)
from strata.model.errors import StrataError, UsageError, plural
from strata.model.events import short
from strata.model.input import Id, Ids, about
from strata.model.records import AnchorUpdate, Record
from strata.views import lines


class AnchorSet(Request, kw_only=True):
    id: Id
    anchors: Annotated[
        list[str | Address], about("FILE, FILE#SYMBOL or FILE:FIRST-LAST", "--anchor")
    ] = []
    reason: Annotated[str | None, about("Why they changed; required", "--reason", "--why")] = None
    repo: Annotated[str | None, about("The URL of another repository that they are in")] = None
    ref: Annotated[str | None, about("The branch or tag to follow there")] = None
    env: Annotated[list[str], about("Replace its lock files with these")] = []
    clear: Annotated[bool, about("Leave it with no anchors or lock files")] = False


@operation(
    topic=Topic.CODE,
    order=10,
    group="anchor",
    mcp=True,
    http=True,
    is_act=True,
    example='anchor set decision.cas --anchor auth/renew.py#renew --reason "Split up"',
)
def anchor_set(context: Context, request: AnchorSet) -> Acted:
    """Replace a record's anchors with these.

    Repointing accepts nothing: an anchor that takes the place of a drifted one is drifted too,
    until `anchor resolve --rebaseline`.
    """
    if not (request.reason or "").strip():
        raise UsageError("Say why the anchors change, with --reason.")
    if (
        bool(request.anchors or request.env) == request.clear
        or len(request.anchors + request.env) > limits.LIST_ITEMS
    ):
        raise UsageError(
            f"Give each --anchor that it is to have (1 to {limits.LIST_ITEMS}), or --clear."
        )
    stamps.allow_fetching(context)
    given = (stamps.address_of(context, a, request.repo, request.ref) for a in request.anchors)
    fresh = [context.tree.stamp(address) for address in dict.fromkeys(given)]
    with writing(context) as batch:
        record = context.reading().find(request.id)
        require_live(record)
        kept = AnchorUpdate() if request.clear else record.content
        env = stamps.hashes(context, map(context.path, request.env))
        anchors = _with_inherited_drift(context, record, fresh)
        update = AnchorUpdate(anchors or kept.anchors, env or kept.env)
        stamps.restamp(batch, record, update, "set", request.reason)
    return after_act(context, record, Acted)


def _with_inherited_drift(
    context: Context, record: Record, fresh: list[Anchor]
) -> tuple[Anchor, ...]:
    """Return the new anchors, each with the drift of the old one whose place it takes."""

    def position(anchor: Anchor, place: Placement) -> object:
        return anchor.repo, anchor.form, place.file, place.lines

    old = [(a, context.tree.locate(a, thorough=True)) for a in record.content.anchors]
    positions = [position(anchor, context.tree.locate(anchor)) for anchor in fresh]
    stayed = {position(anchor, place): (anchor, place) for anchor, place in old}
    dropped = [
        a
        for a, place in old
        if place.state in BROKEN_STATES and position(a, place) not in positions
    ]
    anchors = []
    for anchor, here in zip(fresh, positions, strict=True):
        if here in stayed:
            old_anchor, old_place = stayed[here]
            earlier = old_anchor if old_place.state in BROKEN_STATES else None
        else:
            earlier = dropped.pop(0) if dropped else None
        anchors.append(replace(anchor, was=earlier.was or earlier) if earlier else anchor)
    return tuple(anchors)


class AnchorResolve(Request, kw_only=True):
    ids: Ids = []
    rebaseline: Annotated[bool, about("Accept today's code and environment, and record moves")] = (
        False
    )
    check: Annotated[bool, about("List only what is drifted, gone or stale", mcp=False)] = False
    fetch: Annotated[
        list[str],
        about("Fetch this repository, which anchors name, from now on", metavar="URL", mcp=False),
    ] = []
    offline: Annotated[bool, about("Fetch no other repository", mcp=False)] = False
    reason: Annotated[
        str | None, about("Why the claims still hold; an agent must say", "--reason", "--why")
    ] = None


class Resolved(Struct):
    id: str
    name: str
    anchors: list[Placement]  # then the files that it cites
    stale: list[str]
    rebaselined: bool = False
    refusal: str | None = None

    @property
    def needs_attention(self) -> bool:
        states = {place.state for place in self.anchors}
        lapsed = "drifted" in states or bool(self.stale)
        return "gone" in states or bool(self.refusal) or (lapsed and not self.rebaselined)


class Resolution(Struct):
    ok: bool
    counts: dict[str, int]
    records: list[Resolved]  # those with anything to say

    def render(self) -> str:
        rows = []
        for record in self.records:
            outcome = " is accepted. It was:" if record.rebaselined else ""
            rows.append(f"[{short(record.id)}] {lines.word(record.name)}{outcome}")
            for place in record.anchors:
                if place.state != "match":
                    note = f" {lines.quoted(place.note)}" if place.note else ""
                    rows.append(f"  {lines.pointer(place)}{note}")
            rows += [f"  {lines.word(file)} (stale)" for file in record.stale]
            if record.refusal:
                rows.append(f"  Not accepted. {lines.printable(record.refusal)}")
        counts = ", ".join(f"{count:,} {state}" for state, count in self.counts.items())
        total = plural(sum(self.counts.values()), "anchor")
        rows.append(f"{total}: {counts}." if counts else f"{total}.")
        if accepted := sum(record.rebaselined for record in self.records):
            rows.append(f"Rebaselined {plural(accepted, 'record')}.")
        if any(record.stale and not record.rebaselined for record in self.records):
            rows.append(
                "Accept a changed lock file with --rebaseline, or `strata anchor set --env`."
            )
        places = (place for r in self.records if r.needs_attention for place in r.anchors)
        if any(place.state in BROKEN_STATES for place in places):
            rows.append(
                "Review with `strata reassess`. Repoint what is gone with `strata anchor set`."
            )
        return "\n".join(rows)


@operation(
    topic=Topic.CODE,
    order=20,
    group="anchor",
    mcp=True,
    default_tool=85,
    http=True,
    example='anchor resolve decision.cas --rebaseline --reason "A rename"',
)
def anchor_resolve(context: Context, request: AnchorResolve) -> Resolution:
    """Check anchors, or with `rebaseline` settle drifted records that still hold.

    It searches the whole repository, and exits 1 while any is drifted, gone or stale.
    It writes nothing without --rebaseline, and nothing for a record whose anchors all match. An
    agent accepts drift only for the records that it names, and with a reason.
    """
    if request.check and request.rebaseline:
        raise UsageError("--check never writes, so it cannot go with --rebaseline. Drop one.")
    if request.rebaseline:
        context.require_code("Accepting today's code")
    if not request.offline:
        stamps.allow_fetching(context)
        context.tree.named.update(request.fetch)
    # Searching and fetching are slow, so they are done before the lock is taken.
    records = stamps.anchored(context, request.ids)
    results = [
        Resolved(
            record.id,
            record.name,
            [place for _, place in context.viewer.watched(record, thorough=True)],
            context.viewer.stale(record),
        )
        for record in records
    ]
    if request.rebaseline:
        with writing(context) as batch:
            for record, resolved in zip(records, results, strict=True):
                _accept(batch, record, resolved, request)
    counts = Counter[str]()
    for record, resolved in zip(records, results, strict=True):
        own = len(record.content.anchors)
        counts.update(place.state for place in resolved.anchors[:own])
        counts.update(place.state for place in resolved.anchors[own:] if place.state != "match")
    listed = [
        resolved
        for resolved in results
        if resolved.needs_attention
        or resolved.rebaselined
        or (not request.check and any(place.state != "match" for place in resolved.anchors))
    ]
    ok = not any(resolved.needs_attention for resolved in results)
    return Resolution(ok, dict(counts.most_common()), listed)


def _accept(batch: Batch, record: Record, resolved: Resolved, request: AnchorResolve) -> None:
    context = batch.context
    changed = ("drifted", "moved", "renamed")
    own = record.content.anchors
    places = {}
    for n, place in enumerate(resolved.anchors):
        is_imported = n < len(own) and IMPORTED in own[n].fingerprints
        # A claim may hold without a file that it cited. An anchor that is gone must be repointed.
        is_let_go = n >= len(own) and place.state == "gone" and bool(request.ids)
        if place.state in changed or is_let_go or (place.state == "unchecked" and is_imported):
            places[n] = place
    if not (places or resolved.stale or record.rival_anchors):
        return
    has_only_moved = not (resolved.stale or record.rival_anchors) and all(
        place.state not in FLAGGING_STATES for place in places.values()
    )
    is_explained = request.ids and (request.reason or "").strip()
    try:
        update = stamps.accepted(context, record, places)
        env = stamps.hashes(context, (bound.file for bound in record.content.env))
        stamps.require_restampable(batch, record)
        if not (has_only_moved or is_explained or context.author.is_operator):
            resolved.refusal = (
                "Read the change with `strata reassess`. If the claim still holds, name it and say "
                f"why: `strata anchor resolve {short(record.id)} --rebaseline --reason WHY`."
            )
            return
        stamps.restamp(batch, record, replace(update, env=env), "rebaseline", request.reason)
        resolved.rebaselined = True
        resolved.anchors = [
            place
            for n, place in enumerate(resolved.anchors)
            if not (n in places and place.state == "gone")
        ]
    except StrataError as error:
        if error.code == "secret":
            raise
        # A move that could not be recorded is still followed, so it needs no attention.
        if resolved.stale or any(place.state in FLAGGING_STATES for place in places.values()):
            resolved.refusal = error.message
