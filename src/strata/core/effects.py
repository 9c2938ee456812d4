"""What a write does to records, in words: the difference between two folds, and nothing else."""

from collections.abc import Iterator, Mapping

from msgspec import Struct

from strata.model.events import short
from strata.model.fleet import Fleet
from strata.model.records import GLOBAL, LIVE, TASK, PendingChange, Record
from strata.model.values import Authority, Standing, Trust
from strata.views import lines
from strata.views.record import Viewer

# What has to happen before something that waits takes effect.
AWAITED = {
    "judge": "its judge admits it",
    "merge": "it reaches the default branch, or an operator ratifies it",
    "operator": "an operator ratifies it",
    "ratification": "its scope or an operator ratifies it",
    "replacement": "its replacement is admitted with at least the same authority",
    "signature": "its author signs it with a key that the base lists, or an operator ratifies it",
    "restore": "an operator restores it with `strata sync --restore`",
}


class Effect(Struct, kw_only=True):
    """What an act does to one record. Each phrase goes on from the record's name."""

    id: str
    name: str
    kind: str
    title: str
    scope: str
    changes: list[str]
    cautions: list[str]  # what whoever acts may not expect
    waits: bool  # what was asked has yet to take effect
    new: bool  # the act files it
    inherited: bool  # it is reached only through what it rests on

    @property
    def summary(self) -> str:
        *first, last = self.changes
        return f"{', '.join(first)}, and {last}" if first else last

    def render(self) -> str:
        subject = f"[{short(self.id)}] {lines.short_title(self.title)}"
        return " ".join((f"{subject} {self.summary}.", *self.cautions))


def _binds(record: Record) -> bool:
    return record.live and record.authority == Authority.DIRECTIVE


def _watched(record: Record) -> tuple[object, ...]:
    return record.content.anchors, record.content.cited, record.content.env


class Difference:
    """Records before and after a write. One that the write files has no `before`."""

    def __init__(
        self,
        fleet: Fleet,
        viewer: Viewer,
        before: Mapping[str, Record],
        after: Mapping[str, Record],
    ) -> None:
        self._fleet = fleet
        self._viewer = viewer
        self._before = before
        self._after = after

    def effect(self, key: str, *, is_target: bool, inherited: bool) -> Effect | None:
        """The effect on one record. None if nothing happens to it, and the act did not name it."""
        old = self._before.get(key)
        new = self._after[key]
        if old:
            changes = [*self._ruling(old, new), *self._standing(old, new), *self._rest(old, new)]
            if is_target and _watched(new) != _watched(old):
                changes.append("is anchored anew")
            cautions = list(self._beside_replacement(old, new))
        else:
            changes = list(self._filing(new))
            cautions = list(self._not_carried(new))
        if not (changes or is_target):
            return None
        return Effect(
            id=new.id,
            name=new.name,
            kind=new.kind,
            title=new.content.title,
            scope=new.scope,
            changes=changes or ["stays as it is"],
            cautions=cautions,
            waits=is_target and self._waits(old, new),
            new=old is None,
            inherited=inherited,
        )

    def _filing(self, new: Record) -> Iterator[str]:
        if new.authority == Authority.DECLINED:
            yield f"is declined ({lines.quoted(new.reason or 'no reason was given')})"
            return
        standing = "" if new.standing == Standing.CURRENT else f" as {new.standing}"
        yield f"is filed in {new.scope}{standing}"
        if _binds(new):
            yield f"binds {self._bound(new)}"
        elif new.awaiting:
            yield f"waits until {AWAITED[new.awaiting]}"
        if new.answer:
            yield "keeps the answer"
        if new.publication_in_effect:
            yield self._published(new)
        if new.trust == Trust.TAINTED:
            yield "is tainted by what it rests on"

    def _ruling(self, old: Record, new: Record) -> Iterator[str]:
        if new.authority == old.authority:
            if new.awaiting and new.heads != old.heads and new.live:
                yield f"still waits until {AWAITED[new.awaiting]}"
        elif new.authority == Authority.DECLINED:
            yield "is declined"
        elif new.awaiting:
            yield f"waits until {AWAITED[new.awaiting]}"
        elif new.authority == Authority.CONTEXT:
            yield "enters memory as context"
        elif old.authority == Authority.DECLINED:
            yield "is ratified although it was declined"
        else:
            yield "is ratified"

    def _standing(self, old: Record, new: Record) -> Iterator[str]:
        if (new.standing, new.superseded_by) != (old.standing, old.superseded_by):
            again = " again" if old.standing not in LIVE and new.standing in LIVE else ""
            if new.superseded_by:
                yield f"is superseded by {' and '.join(map(self._named, new.superseded_by))}"
            else:
                yield f"is {new.standing}{again}"
        if new.answer and new.answer != old.answer:
            yield "is answered"
        elif old.answer and not new.answer and new.live:
            yield "loses its answer"
        if _binds(new) and not _binds(old):
            yield f"binds {self._bound(new)}"
        elif _binds(old) and not _binds(new):
            yield f"stops binding {self._bound(old)}"
        asked = [change for change in self._waiting(new) if change not in old.waiting]
        refused = [change for change in old.waiting if change not in new.waiting]
        if (asked or refused) and _binds(old) and _binds(new):
            yield f"goes on binding {self._bound(new)}"
        for change in asked:
            yield f"is not {change.standing} until {AWAITED[change.awaiting]}"
        if refused and new.standing == old.standing:
            standings = " or ".join(dict.fromkeys(change.standing for change in refused))
            yield f"no longer waits to be {standings}"

    def _waiting(self, record: Record) -> list[PendingChange]:
        """The changes to it that wait, less those whose replacement was declined."""
        replacements = (self._after.get(change.by or "") for change in record.waiting)
        declined = {r.id for r in replacements if r and r.authority == Authority.DECLINED}
        return [change for change in record.waiting if change.by not in declined]

    def _waits(self, old: Record | None, new: Record) -> bool:
        if new.live and new.awaiting:
            return True
        return any(not old or change not in old.waiting for change in self._waiting(new))

    def _rest(self, old: Record, new: Record) -> Iterator[str]:
        if "disputed" in old.flags and "disputed" not in new.flags:
            yield "is no longer disputed"
        elif "disputed" in new.flags and "disputed" not in old.flags:
            yield "is disputed"
        if new.publication_in_effect and not old.publication_in_effect:
            yield self._published(new)
        elif old.publication_in_effect and not new.publication_in_effect:
            readers = ", ".join(readers_of(self._fleet, new))
            yield f"is no longer published to {readers}" if readers else "is no longer published"
        if not new.live:
            return
        if new.trust == Trust.TAINTED and old.trust != Trust.TAINTED:
            yield "is tainted"
        elif old.trust == Trust.TAINTED and new.trust != Trust.TAINTED:
            yield "is no longer tainted"
        if "basis-changed" in new.flags and "basis-changed" not in old.flags:
            yield "is flagged basis-changed"
        elif "basis-changed" in old.flags and "basis-changed" not in new.flags:
            yield "is no longer flagged basis-changed"

    def _beside_replacement(self, old: Record, new: Record) -> Iterator[str]:
        if old.live or not new.live:
            return
        later = list(old.superseded_by)
        for key in later:  # it grows, to the end of each chain
            if not (replacement := self._after.get(key)):
                continue
            later += [each for each in replacement.superseded_by if each not in later]
            if replacement.live:
                both = "bind" if _binds(new) and _binds(replacement) else "stand"
                yield f"Its replacement, {self._named(key)}, stays. Both then {both}."

    def _not_carried(self, new: Record) -> Iterator[str]:
        """What the records that a new one is to replace had, and it lacks."""
        replaced = [
            record
            for record in self._after.values()
            if new.id in (*record.superseded_by, *(change.by for change in record.waiting))
        ]
        # The others are only what the first was to supersede.
        for old in replaced[:1]:
            places = self._viewer.places(old)
            kept = {(anchor.file, anchor.symbol) for anchor in new.content.anchors}
            for anchor, place in zip(old.content.anchors, places, strict=True):
                if kept.isdisjoint({(anchor.file, anchor.symbol), (place.file, place.symbol)}):
                    gone = ", whose code is gone" if place.state == "gone" else ""
                    yield f"It drops the anchor at {lines.pointer(place)}{gone}."
            if old.verification or old.refutation:
                verdict = "refuted" if old.refutation else old.trust
                yield f"The old record was {verdict}, and a verdict is not carried over."

    def _bound(self, rule: Record) -> str:
        if rule.scope == GLOBAL:
            return "every scope"
        if rule.scope == TASK:
            return "its task"
        fleet = self._fleet
        below = [scope.id for scope in fleet.active if rule.scope in fleet.chain(scope.id)]
        return ", ".join(below) or rule.scope

    def _published(self, record: Record) -> str:
        if readers := readers_of(self._fleet, record):
            return f"is published to {', '.join(readers)}"
        return f"is published, though no scope refers to {record.scope} yet"

    def _named(self, key: str) -> str:
        if key not in self._after:
            return "a record that you cannot read"
        if key not in self._before:
            return "the replacement"
        return lines.short_title(self._after[key].content.title)


def readers_of(fleet: Fleet, record: Record) -> list[str]:
    """The scopes that refer to the record's own."""
    return [scope.id for scope in fleet.active if record.scope in scope.references]
