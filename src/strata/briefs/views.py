"""A record as a reader sees it: the ledger's word, checked against today's date and files."""

from pathlib import Path

from msgspec import Struct

from strata.anchors.trees import Trees
from strata.model.anchors import FLAGGING_STATES, Placement
from strata.model.events import Author
from strata.model.links import Link
from strata.model.receipts import Proof
from strata.model.records import Record, Verification
from strata.store.hashes import hash_today
from strata.store.index import Index

EXCERPT_CHARS, RULE_CHARS = 240, 2000


class View(Struct, kw_only=True):
    """The RECORD of every result."""

    id: str
    name: str
    kind: str
    title: str
    why: str | None
    excerpt: str | None
    rejected: str | None  # the start of a decision's Rejected section
    base: str
    scope: str
    authority: str
    standing: str
    trust: str
    flags: list[str]
    author: Author
    anchors: list[Placement]
    at: str
    branch: str | None
    subject: str | None
    tags: list[str]
    paths: list[str]
    forbid: str | None
    check: str | None
    failed: bool
    links: list[Link]
    superseded_by: list[str]
    answer: str | None
    awaiting: str | None
    origin: str | None
    pinned_scope: str | None
    assurance: str | None
    proofs: list[Proof]
    verification: Verification | None
    refutation: Verification | None
    hop: tuple[str, str, str] | None  # the edge of the code graph that brought it in


def clipped(text: str, most: int) -> str:
    flat = " ".join(text[: most * 8].split())
    return flat if len(flat) <= most and len(text) <= most * 8 else flat[: most - 1].rstrip() + "…"


def _excerpt(record: Record) -> str | None:
    """A little of the text below the title; or, of a rule, enough to follow it."""
    content = record.content
    if record.authority in ("directive", "pending") and content.passage:
        return clipped(content.sections.get("Decision") or content.passage, RULE_CHARS)
    text = content.why or next(iter(content.details), None)
    return text and clipped(text, EXCERPT_CHARS)


class Viewer:
    def __init__(self, root: Path, tree: Trees, today: str, index: Index) -> None:
        self._root, self._tree, self._today, self._index = root, tree, today, index
        self._hashes: dict[tuple[Path, str], str | None] = {}

    def _pinned_root(self, record: Record) -> Path | None:
        return self._index.pinned_root(record.id) if record.base == "pinned" else None

    def _hash(self, root: Path, file: str) -> str | None:
        if (root, file) not in self._hashes:
            self._hashes[root, file] = hash_today(root, file)
        return self._hashes[root, file]

    def places(self, record: Record, *, thorough: bool = False) -> list[Placement]:
        anchors, root = record.content.anchors, self._pinned_root(record)
        return [self._tree.locate(anchor, thorough=thorough, root=root) for anchor in anchors]

    def stale(self, record: Record) -> list[str]:
        """The files of its environment that have changed."""
        root = self._pinned_root(record) or self._root
        return [b.file for b in record.content.env if self._hash(root, b.file) != b.sha256]

    def view(self, record: Record, hop: tuple[str, str, str] | None = None) -> View:
        content, placements = record.content, self.places(record)
        flags = {*record.flags, *(p.state for p in placements if p.state in FLAGGING_STATES)}
        if content.stale_after and content.stale_after < self._today:
            flags.add("expired")
        if content.env and self.stale(record):
            flags.add("stale")
        return View(
            id=record.id,
            name=record.name,
            kind=record.kind,
            title=content.title,
            why=content.why,
            excerpt=_excerpt(record),
            rejected=clipped(content.sections.get("Rejected", ""), EXCERPT_CHARS) or None,
            base=record.base,
            scope=record.scope,
            authority=record.authority,
            standing=record.standing,
            trust=record.trust,
            flags=sorted(flags),
            author=record.author,
            anchors=placements,
            at=record.at,
            branch=record.branch,
            subject=content.subject,
            tags=list(content.tags),
            paths=list(content.paths),
            forbid=content.forbid,
            check=content.check,
            failed=content.failed,
            links=record.links,
            superseded_by=record.superseded_by,
            answer=record.answer,
            awaiting=record.awaiting,
            origin=record.origin,
            pinned_scope=record.pinned_scope,
            assurance=record.assurance,
            proofs=record.proofs,
            verification=record.verification,
            refutation=record.refutation,
            hop=hop,
        )
