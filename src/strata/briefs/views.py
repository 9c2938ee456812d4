"""A record as a reader sees it: the ledger's word, checked against today's date and files."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from strata.anchors.tree import WorkingTree
from strata.model.anchors import FLAGGING_STATES, Placement
from strata.model.errors import StrataError
from strata.model.events import Author
from strata.model.links import Link
from strata.model.records import Record
from strata.store.hashes import file_hash

EXCERPT_CHARS, RULE_CHARS = 240, 2000


class View(Struct, kw_only=True):
    """The RECORD of every result."""

    id: str
    name: str
    kind: str
    title: str
    why: str | None
    excerpt: str | None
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
    failed: bool
    links: list[Link]
    superseded_by: list[str]
    answer: str | None
    awaiting: str | None
    origin: str | None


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
    def __init__(self, root: Path, tree: WorkingTree, today: str) -> None:
        self._root, self._tree, self._today = root, tree, today
        self._hashes: dict[str, str | None] = {}

    def _hash(self, file: str) -> str | None:
        if file not in self._hashes:
            self._hashes[file] = None
            with suppress(StrataError):
                self._hashes[file] = file_hash(self._root, file)
        return self._hashes[file]

    def view(self, record: Record) -> View:
        content = record.content
        placements = [self._tree.locate(anchor) for anchor in content.anchors]
        flags = {*record.flags, *(p.state for p in placements if p.state in FLAGGING_STATES)}
        if content.stale_after and content.stale_after < self._today:
            flags.add("expired")
        if any(self._hash(bound.file) != bound.sha256 for bound in content.env):
            flags.add("stale")
        return View(
            id=record.id,
            name=record.name,
            kind=record.kind,
            title=content.title,
            why=content.why,
            excerpt=_excerpt(record),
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
            failed=content.failed,
            links=record.links,
            superseded_by=record.superseded_by,
            answer=record.answer,
            awaiting=record.awaiting,
            origin=record.origin,
        )
