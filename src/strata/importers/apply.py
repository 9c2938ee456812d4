"""Files another tool's items as records, with the events that bring those up to date."""

from collections import defaultdict
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from strata.core.batch import Batch
from strata.core.filing import Filing
from strata.importers.content import ContentBuilder, masked
from strata.importers.events import EventWriter, body_of, credit
from strata.importers.items import UNKNOWN, ImportItem, ImportSource, ItemEvent
from strata.importers.order import in_order
from strata.importers.origins import StoreMatcher
from strata.importers.parse import within
from strata.importers.report import Imported
from strata.importers.revisions import Revisions, absent, base_of, fingerprint_of, time_of
from strata.model import rights
from strata.model.errors import StrataError, plural
from strata.model.events import Event, Terms, digest, short
from strata.model.fold.fold import fold
from strata.model.records import AUTHORITIES, BASES, SETTABLE, Record, StoredEvent
from strata.model.values import Authority, Base, Origin, Standing, Trust
from strata.store.index import families
from strata.system import secrets

_NAMESAKES_SHOWN = 10


class Importer:
    """One import of one source, written to one batch."""

    def __init__(
        self, batch: Batch, source: ImportSource, scope: str | None, result: Imported
    ) -> None:
        self._batch = batch
        self._context = batch.context
        self._source = source
        self._result = result
        self.filing = Filing(batch)
        self._events = EventWriter(batch, source.tool, result)
        self._me = self._events.me
        self._tell = self._events.tell
        self._contents = ContentBuilder(batch.context, source.tool, self._tell)
        self._revisions = Revisions(self.filing.reading, source.tool, scope)
        self._records: dict[str, Record] = {}  # by item, as they stand with this write's events
        self._filed: set[str] = set()
        self._beside: list[str] = []  # items filed beside another store's of the same id
        for sentence in source.left_out:
            self._tell(sentence)
        self._items = self._placed(scope)
        self._fingerprints = {key: fingerprint_of(item) for key, item in self._items.items()}
        self.stores = StoreMatcher(self._context, source, self._items, self._is_revision)
        self.stores.recognise(self._revisions.of_any_store, self._fingerprints)
        self._revisions.keep_to(self.stores.same)

    def _is_revision(self, item: ImportItem, record: Record) -> bool:
        return self._revisions.says(item, self._fingerprints[item.id], record)

    def run(self, step: Callable[[int], None], *, prune: bool) -> None:
        """File what is new, update what is known, and retire what the source has dropped."""
        items = self._items
        self._tell_of_privacy()
        for key, item in items.items():
            known = self._revisions.known(item, self._fingerprints[key]) or self._not_mine(item)
            if known:
                self._records[key] = known
                self._catch_up(item, known)
                step(1)
        for item in in_order([i for i in items.values() if i.id not in self._records], self._tell):
            with within(f"{self._source.tool}'s {item.id}"):
                self._file(item, self._fingerprints[item.id])
            step(1)
        for key, item in items.items():
            record = self._records[key]
            # What happened to an item in this store did not happen to another store's record.
            if record.id in self._filed or self._revisions.is_own(item, record):
                self._replay(item)
        self._tell_of_namesakes()
        self._retire_absent(items, prune=prune)
        self._result.unchecked = self._contents.unchecked
        if self._filed and not self._events.keeps_authors:
            why = "operators sign here" if self._me.is_operator else "only an operator's import can"
            self._tell(f"Authorship, since {why}. These are yours, and cite their authors.")

    def _placed(self, asked: str | None) -> dict[str, ImportItem]:
        """Return the items that have a place here, each with its scope and no dangling link."""
        items: dict[str, ImportItem] = {}
        kept_private = 0
        for given in self._source.items:
            item = masked(given)
            if secrets.MASK in repr(item):
                self._result.masked.append(item.id)
            if item.scope is None:
                item.scope = self.filing.scope(asked)
            elif not self._me.is_operator:
                self.filing.scope(item.scope)
            if self._context.checkout.trial:
                item.private = True
            # A forgotten --private must not commit what it had kept back.
            if base_of(item) == Base.PROJECT and self._revisions.is_private(item):
                item.private = True
                kept_private += 1
            if not item.title.strip():
                self._tell(f"{item.id}, which has no text.")
            elif base_of(item) == Base.PRIVATE and not self._context.checkout.repository:
                self._tell(f"{item.id}, which is private. Run `git init`, and import again.")
            elif items.setdefault(item.id, item) != item:
                raise StrataError("bad_input", f"Two items have the id {item.id!r}. Remove one.")
        if kept_private:
            self._context.notices.append(
                f"Kept private, as an earlier import had it: {plural(kept_private, 'item')}. "
                "An operator can share them with `strata promote`."
            )
        for item in items.values():
            links = [link for link in dict.fromkeys(item.links) if link.target != item.id]
            item.links = []
            for link in links:
                if _may_cite(item, items.get(link.target)):
                    item.links.append(link)
                else:
                    why = "is more private" if link.target in items else "is not imported"
                    self._tell(f"{item.id}: its link {link.rel} {link.target}, which {why}.")
        return items

    def _tell_of_privacy(self) -> None:
        for item in self._items.values():
            shared = self._revisions.shared(item) if item.private else []
            if item.doubt and any(r.live and self._is_revision(item, r) for r in shared):
                item.private = False  # these very words are shared already
            elif item.doubt:
                self._context.notices.append(
                    f"{item.id} is kept private, since {item.doubt}. "
                    "An operator can share it with `strata promote`."
                )
            if item.private and shared:
                ids = " and ".join(short(record.id) for record in shared)
                self._context.notices.append(
                    f"{item.id} is private, and an earlier import put it in the project's ledger "
                    f"as {ids}. To erase that, use `strata redact`."
                )

    def _not_mine(self, item: ImportItem) -> Record | None:
        """Find an earlier revision that the caller may not replace, and would only stand beside."""
        for record in self._revisions.latest(item):
            if refusal := rights.to_change(self._me, self._context.checkout.branch, record):
                self._tell(f"{item.id}: that it has changed. {refusal}")
                return record
        return None

    def _catch_up(self, item: ImportItem, record: Record) -> None:
        self._result.known += 1
        if not (record.here or record.merged):  # a sibling worktree imported it
            for line, _ in families.of(self._context.store.index, record.id):
                self._batch.restore(record.base, line)
        if record.awaiting == "judge" and item.ruling != "unjudged" and self._events.keeps_authors:
            self._result.changes += 1
            filed = [
                stored.event for _, stored in families.of(self._context.store.index, record.id)
            ]
            self._records[item.id] = self._admit(item, record, filed)
        elif self._vouches(item, record):
            self._ratify(record)
            self._result.changes += 1
        was = record.content.reported.trust if record.content.reported else None
        if (
            was != item.trust
            and record.live
            and item.trust not in (Trust.REFUTED, "withdrawn", Trust.TAINTED)
        ):
            self._tell(f"{item.id}: that it has since become {item.trust or 'unverified'} there.")
        elif (
            record.standing == Standing.RETRACTED
            and was == "refuted"
            and item.trust != Trust.REFUTED
        ):
            self._tell(f"{item.id}: that it is no longer refuted there. See `retract --undo`.")

    def _vouches(self, item: ImportItem, record: Record) -> bool:
        """Whether an operator is importing a rule that an agent's import left waiting."""
        waits = record.live and record.awaiting in ("merge", "operator") and item.directive
        same = record.content.title.split() == item.title.split()
        return self._me.is_operator and waits and same and item.ruling == "admitted"

    def _ratify(self, record: Record) -> Event:
        body = body_of(f"It was binding in {self._source.tool}.")
        refs = {"target": [record.id], "prev": record.heads}
        return self._batch.add(
            record.base, "ratify", record.scope, Terms(origin=Origin.IMPORT), body, refs
        )

    def _file(self, item: ImportItem, fingerprint: str) -> None:
        base = base_of(item)
        scope = item.scope or ""
        result = self._result
        author = self._events.author(item.author, scope) if self._events.keeps_authors else self._me
        citations = [self._revisions.citation(item)]
        if not self._events.keeps_authors and item.author != UNKNOWN:
            citations.insert(0, f"{credit(item.author)}, in {self._revisions.citation(item)}")
        content = self._contents.of(item, scope, citations, self.stores.label)
        key = self._revisions.next_key(item, fingerprint)
        proposed = Authority.DIRECTIVE if item.directive else Authority.CONTEXT
        terms = Terms(item.kind, proposed, item.standing, origin=Origin.IMPORT, key=key)
        if not author.is_operator:
            above = self._context.fleet.above(author.scope)
            terms = replace(terms, approval=self._events.approval(author, base, scope), above=above)
        refs = defaultdict(list)
        for link in item.links:
            target = self._records[link.target]
            if not rights.to_cite(target, base):
                refs[link.rel].append(target.id)
        body = msgspec.to_builtins(content) | {"salt": digest(key)[:32]}
        other = None if author == self._me else author
        event = self._batch.add(
            base, "record", scope, terms, body, refs, author=other, at=time_of(item.at)
        )
        record = self._records[item.id] = self._admit(item, _folded([event], base), [event])
        self._filed.add(record.id)
        result.filed += 1
        result.pending += record.authority == Authority.PENDING
        result.private += base == Base.PRIVATE
        result.user += base == Base.USER
        latest = self._revisions.latest(item)
        if latest:
            result.revised += 1
            for old in latest:
                self._supersede(item, old, record)
            return
        namesakes = self._revisions.of_any_store.get(item.id, ())
        if namesake := next((r for r in namesakes if r.live and r.base == base), None):
            self._beside.append(f"{item.id} beside {short(namesake.id)}")

    def _tell_of_namesakes(self) -> None:
        if not self._beside:
            return
        pairs = ", ".join(self._beside[:_NAMESAKES_SHOWN])
        if len(self._beside) > _NAMESAKES_SHOWN:
            pairs += f" and {len(self._beside) - _NAMESAKES_SHOWN:,} more"
        self._context.notices.append(
            f"This seems to be another store than the one imported before, so it replaces nothing: "
            f"filed {pairs}. Where one does replace the other, use `strata supersede`."
        )

    def _admit(self, item: ImportItem, record: Record, events: list[Event]) -> Record:
        """File the source's ruling. An operator's import also approves a directive that waits."""
        base = record.base
        scope = record.scope
        author = record.author
        if author.is_operator or item.ruling == "unjudged":
            return record
        judge = getattr(self._context.fleet.scopes.get(scope), "judge", None)
        if author == self._me and judge == "model" and base == Base.PROJECT:
            self.filing.unjudged.append(record)
            return record
        authority = item.ruling if item.ruling in AUTHORITIES else record.proposed
        terms = Terms(authority=authority, judge=self._source.tool, origin=Origin.IMPORT)
        body = body_of(item.ruling_reason) | {"salt": digest([record.id, authority])[:32]}
        refs = {"target": [record.id]}
        other = None if author == self._me else author
        add = self._batch.add
        events.append(add(base, "admission", scope, terms, body, refs, author=other, at=record.at))
        record = _folded(events, base)
        if record.authority == Authority.PENDING and item.ruling != "held" and self._me.is_operator:
            events.append(self._ratify(record))
        return _folded(events, base)

    def _supersede(self, item: ImportItem, old: Record, new: Record) -> None:
        if old.standing in SETTABLE and old.authority != Authority.DECLINED:
            reason = f"It changed in {self._source.tool}."
            self._events.apply(
                item.id, old, ItemEvent(type="supersede", reason=reason), new, mine=True
            )
        elif not item.acts:
            self._tell(f"{item.id}: that an earlier wording, {short(old.id)}, had ended here.")

    def _replay(self, item: ImportItem) -> None:
        """File what has happened to the item in its source, unless an earlier import did."""
        record = self._records[item.id]
        done: set[str | None] = set()
        if item.acts and record.id not in self._filed:
            done = {h.event.terms.key for _, h in families.of(self._context.store.index, record.id)}
        for act in item.acts:
            at = act.at if act.type in ("status", "answer", "contract") else None
            key = digest([record.key, act.type, act.standing, act.kind, act.by, at])
            if key in done or record.redacted or record.authority == Authority.DECLINED:
                continue
            new = self._records.get(act.by or "")
            # What has ended stays ended, unless the source found it to be wrong.
            applies_if_ended = act.type == "retract" or (
                act.type == "supersede" and record.id in self._filed
            )
            if record.standing in SETTABLE or (
                applies_if_ended and record.standing != Standing.RETRACTED
            ):
                self._events.apply(item.id, record, act, new, key)

    def _retire_absent(self, items: dict[str, ImportItem], *, prune: bool) -> None:
        """Retire what the source has dropped.

        Absence alone ends a record only on request, and only if the source would have held it.
        """
        source = self._source
        stores = self.stores
        present = {*items, *source.groups}
        removed = set(source.removed)
        bases = set(map(base_of, items.values())) or {"project"}
        # Only a store with ids that no other has can erase, so its word holds for any record.
        erased = {name: self._revisions.of_any_store.get(name, []) for name in source.erased}
        prunable = uncovered = 0
        for name, records in (self._revisions.of | erased).items():
            for record in (r for r in records if r.live and name not in present):
                covered = record.base in bases and stores.covers(record)
                lost = covered and record.id in stores.whole and not source.partial
                if name in removed or (lost and prune):
                    act = ItemEvent(type="retire", reason=absent(record.content.sources[-1]))
                    self._events.apply(name, record, act, mine=True)
                    self._result.changes += record.standing == Standing.RETIRED
                elif lost:
                    prunable += 1
                elif covered:
                    uncovered += 1
        for name, records in erased.items():
            for record in records:
                self._tell(f"{name}: its redaction. Run `strata redact {short(record.id)}`.")
        if prunable:
            self._tell(
                f"The absence of {plural(prunable, 'record')} that an earlier import of "
                "this store filed. To retire them, add --prune."
            )
        if prune and (source.partial or uncovered):
            what = source.partial or "only a small part of what was imported before"
            self._context.notices.append(f"What it lacks is not pruned, since it is {what}.")


def _may_cite(item: ImportItem, target: ImportItem | None) -> bool:
    return target is not None and BASES.index(base_of(target)) <= BASES.index(base_of(item))


def _folded(events: list[Event], base: str) -> Record:
    return next(iter(fold(StoredEvent(event, base) for event in events).values()))
