"""Collects the events of one write. Every event is made, scanned and signed here."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from strata.core import signer
from strata.core.context import Context
from strata.local import receipts
from strata.model import events, limits, rights
from strata.model.errors import StrataError
from strata.model.events import Author, Event, Terms, short
from strata.model.receipts import receipt_of
from strata.model.records import BASES, TASK, Record, StoredEvent
from strata.project import attributes
from strata.project.checkout import Checkout
from strata.store.index import families
from strata.store.index.where import duplicates_of
from strata.store.ledger import multi_base
from strata.system import git, secrets

if TYPE_CHECKING:
    from strata.core.signing import Signer

OVERRULE = "file what looks like a secret"


class Batch:
    def __init__(self, context: Context, origin: str | None = None) -> None:
        self.context = context
        self.origin = origin
        self._lines: dict[str, list[bytes]] = defaultdict(list)
        self._added = 0
        self._labels: dict[str, str] = {}
        self._not_ours: set[bytes] = set()  # lines that others made, so we do not sign them
        self._unmerged: set[bytes] = set()
        self._cited_trees: set[str] = set()
        self._who = {
            "author": msgspec.to_builtins(context.author),
            "branch": context.checkout.branch,
        }
        secrets.refuse(self._who)

    def add(
        self,
        base: str,
        type_: str,
        scope: str,
        terms: Terms,
        body: Mapping[str, object],
        refs: Mapping[str, Sequence[str]],
        *,
        must_understand: bool = False,
        author: Author | None = None,
        at: str | None = None,
    ) -> Event:
        """Add an event. `author` and `at` are for an imported one, which is never signed."""
        if terms.not_secret:
            self.context.require_operator(OVERRULE)
        else:
            secrets.refuse(body)
        if terms.approval == "merge" and self.context.checkout.database:
            terms = replace(terms, approval="operator")  # whichever fleet an import brought
        other = {"author": msgspec.to_builtins(author)} if author else {}
        secrets.refuse(other)
        envelope = {
            "type": type_,
            **self._who,
            **other,
            "at": at or self.context.time(later=self._added),
            "scope": scope,
            "refs": {name: sorted(set(ids)) for name, ids in refs.items() if ids},
            "terms": terms,
        }
        if must_understand:
            envelope["must_understand"] = True
        line = events.seal(envelope, {**body, "salt": body.get("salt") or os.urandom(16).hex()})
        if len(line) > limits.LINE_BYTES:
            raise StrataError(
                "too_large",
                f"The event is over the limit of {limits.LINE_BYTES:,} bytes. Split it.",
            )
        if scope == TASK and type_ == "record" and self.context.checkout.database:
            self.context.notices.append(
                "In a database all counts as merged, so a task's records are in no brief."
            )
        self._added += 1
        self._lines[base].append(line)
        self._labels.setdefault(base, terms.kind or type_)
        if author:
            self._not_ours.add(line)
        for receipt in refs.get("evidence", ()):
            self.bring_receipt(base, receipt)
        return events.load(line)

    def restore(self, base: str, line: bytes, *, unmerged: bool = False) -> None:
        """Hold an event from an export, exactly as it was. `unmerged` is for a database."""
        if unmerged:
            self._unmerged.add(line)
        self._lines[base].append(line)
        self._not_ours.add(line)
        self._labels.setdefault(base, "restore")

    def bring_receipt(self, base: str, key: str) -> None:
        """Copy in a receipt that this base lacks, with its signatures.

        It may be waiting in the clone, or be in another checkout's ledger.
        """
        family = families.of(self.context.store.index, key)
        filed = next(((line, held) for line, held in family if held.event.id == key), None)
        if filed:
            line, held = filed
            signatures = (copy for copy, each in family if key in each.event.refs.get("signs", ()))
            lines = [line, *signatures]
            is_held = held.here and held.base in (base, "project")
        elif kept := receipts.find(self.context.checkout, key):
            lines = kept[0].lines
            is_held = False
        else:
            return
        event = events.load(lines[0])
        if event.type == "receipt" and (receipt := receipt_of(event)) and receipt.tree:
            self._cited_trees.add(receipt.tree)
        if is_held:
            return
        for copy in lines:
            if copy not in self._lines[base]:
                self._lines[base].append(copy)
                self._not_ours.add(copy)
                self._labels.setdefault(base, "receipt")

    def withdraw(self, base: str) -> list[bytes]:
        """Take this base's events out of the write, to be kept elsewhere."""
        return self._lines.pop(base, [])

    def sign(self, key: "Signer", base: str, signed: Iterable[Event]) -> None:
        """Add one signature for each record or receipt, so that it is found with them."""
        groups: dict[str, list[Event]] = defaultdict(list)
        for event in signed:
            if event.type != "signature":
                groups[event.record].append(event)
        for target, group in groups.items():
            for start in range(0, len(group), limits.LIST_ITEMS):
                ids = [event.id for event in group[start : start + limits.LIST_ITEMS]]
                terms = Terms(key=key.id, signature=key.sign(ids))
                refs = {"target": [target], "signs": ids}
                self.add(base, "signature", group[0].scope, terms, {}, refs)

    def approval(self, base: str, scope: str) -> str | None:
        if self.context.author.is_operator:
            return None
        mode = self.context.fleet.approval(scope)
        can_merge = base == "project" and self.context.checkout.repository
        return "operator" if mode == "merge" and not can_merge else mode

    def change(
        self,
        record: Record,
        type_: str,
        reason: str | None = None,
        *,
        standing: str | None = None,
        kind: str | None = None,
        refs: Mapping[str, Sequence[str]] | None = None,
        body: Mapping[str, object] | None = None,
    ) -> None:
        """Add an event on a record, naming the heads that its author saw."""
        require_unpinned(record)
        if len(reason or "") > limits.TITLE_CHARS:
            raise StrataError(
                "too_large", f"The text is over the limit of {limits.TITLE_CHARS:,} characters."
            )
        approval = self.approval(record.base, record.scope)
        terms = Terms(kind=kind, standing=standing, approval=approval, origin=self.origin)
        body = body or {}
        if reason and reason.strip():
            body = {"reason": reason.strip(), **body}
        named = {"target": [record.id], "prev": record.heads, **(refs or {})}
        self.add(record.base, type_, record.scope, terms, body, named)
        # Duplicates are shown as one record, so a change to one is a change to all.
        if record.key and self.origin is None and type_ != "redact":
            for same in self.context.reading_for_checks().records(duplicates_of(record)):
                if not rights.to_change(self.context.author, self.context.checkout.branch, same):
                    again = {**named, "target": [same.id], "prev": same.heads}
                    self.add(same.base, type_, same.scope, terms, body, again)

    def require_right(self, record: Record) -> None:
        require_unpinned(record)
        author = self.context.author
        branch = self.context.checkout.branch
        if refusal := rights.to_change(author, branch, record, self.origin):
            raise StrataError("not_permitted", refusal)

    def supersede(self, old: Record, new: Record, reason: str | None = None) -> None:
        self.require_right(old)
        require_citable(new, old.base)
        if refusal := rights.to_replace(old, new):
            raise StrataError("not_permitted", refusal)
        self.change(old, "supersede", reason, refs={"by": [new.id]})

    def as_stored(self) -> list[StoredEvent]:
        """The events so far, as this checkout will hold them once they are written."""
        merged = bool(self.context.checkout.database)
        return [
            StoredEvent(events.load(line), base, clone=True, merged=merged)
            for base, lines in self._lines.items()
            for line in lines
        ]

    def mark(self) -> dict[str, int]:
        return {base: len(lines) for base, lines in self._lines.items()}

    def size(self, base: str) -> int:
        """The bytes that this write adds to a base so far, less any signatures."""
        return sum(len(line) + 1 for line in self._lines.get(base, ()))

    def discard(self, mark: dict[str, int] | None = None) -> None:
        """Forget the events added since `mark`, or all of them."""
        for base, lines in self._lines.items():
            del lines[(mark or {}).get(base, 0) :]

    def seal(self, key: "Signer | None") -> list[multi_base.Part]:
        """Sign the events, and hand them over by base, in the order in which they are filed."""
        if key:
            for base, made in self._lines.items():
                self.sign(key, base, [events.load(x) for x in made if x not in self._not_ours])
        parts = []
        for base in reversed(BASES):
            if lines := self._lines.pop(base, []):
                parts.append((base, self._labels[base], lines))
        return parts

    def write(self, key: "Signer | None" = None) -> None:
        store = self.context.store
        written: list[Path] = []
        day = self.context.today
        parts = self.seal(key)
        try:
            with multi_base.all_or_nothing(store.checkout, day, parts):
                for base, label, lines in parts:
                    written += store.file(base, label, day, lines, unmerged=self._unmerged)
        except StrataError:
            for path in written:  # a write to several bases is all or nothing too
                path.unlink()
            raise
        if parts and self._cited_trees and (repository := self.context.checkout.repository):
            from strata.local import snapshots

            for tree in self._cited_trees:
                snapshots.mark_cited(repository, tree)


@contextmanager
def writing(context: Context, origin: str | None = None) -> Iterator[Batch]:
    """All the events added in here are written together, or none if it raises."""
    batch = Batch(context, origin)
    key = signer.for_write(context)
    act = context.act
    with nullcontext() if context.is_dry_run else context.store.writing():
        if act:
            act.check_state()
        yield batch
        if act:
            act.before_write(batch.as_stored())
        consult_git(context.checkout, context.notices, for_project=bool(batch.size("project")))
        batch.write(key)


def consult_git(checkout: Checkout, notices: list[str], *, for_project: bool) -> None:
    """Tell the writer if git cannot share the write, which itself needs nothing of git."""
    if checkout.database:
        return
    if refused := git.refusal(checkout.root):
        if not any(refused.message in notice for notice in notices):
            notices.append(refused.message)
    elif for_project and (notice := attributes.keep_encryption(checkout)):
        notices.append(notice)


def require_unpinned(record: Record) -> None:
    if record.base == "pinned":
        raise StrataError(
            "pinned", f"{record.name} is in a pinned base. Change it in its own project."
        )


def require_citable(record: Record, base: str) -> None:
    if refusal := rights.to_cite(record, base):
        raise StrataError("privacy", refusal)


def require_live(record: Record) -> None:
    """Refuse a record that has ended, unless it is disputed: acting on it settles the dispute."""
    if record.authority == "declined" or record.redacted:
        state = "redacted" if record.redacted else "declined"
        raise StrataError("ended", f"{record.name} was {state}. File a new record instead.")
    if not (record.live or record.standing == "rejected" or "disputed" in record.flags):
        advice = "File a new record instead."
        if record.superseded_by:
            advice = f"See its replacement, {short(record.superseded_by[0])}, or file a new record."
        raise StrataError("ended", f"{record.name} is already {record.standing}. {advice}")
