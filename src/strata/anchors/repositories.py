"""Choosing the tree that an anchor points into: this checkout, a pinned base or a remote."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from strata.anchors import cited
from strata.anchors.address import refusal
from strata.anchors.working_tree import WorkingTree
from strata.model.anchors import Address, Anchor, Placement
from strata.model.errors import StrataError
from strata.model.records import Record
from strata.model.values import Base, Origin
from strata.project.checkout import Checkout
from strata.system.git import Repository

if TYPE_CHECKING:
    from strata.anchors.cited_earlier import EarlierCitations

# What these say is a document's, or other records'.
_CITE_NOTHING = (Origin.INGEST, Origin.COMPACT, Origin.CONDENSE)


class Trees:
    """The trees that one operation reads. Nothing is fetched unless `fetch` is set.

    A ledger is other people's data, so a repository is first fetched only if the user names it.
    """

    def __init__(self, checkout: Checkout, own: WorkingTree | None = None) -> None:
        self.own = own or WorkingTree(checkout.root, checkout.cache, checkout.repository)
        self._checkout = checkout
        self.fetch = False
        self.named: set[str] = set()
        self._others: dict[object, WorkingTree | str] = {}

    def close(self) -> None:
        for tree in (self.own, *self._others.values()):
            if isinstance(tree, WorkingTree):
                tree.close()

    def of(self, repo: str | None, ref: str | None, root: Path | None = None) -> WorkingTree | str:
        """The tree, or why it cannot be had. `root` is that of a pinned base."""
        if repo is None and root is None:
            return self.own
        key = (repo, ref) if repo else root
        if key not in self._others and repo:
            self._others[key] = self._remote(repo, ref)
        elif key not in self._others and root:
            self._others[key] = WorkingTree(root, None, Repository.at(root))
        return self._others[key]

    def _remote(self, repo: str, ref: str | None) -> WorkingTree | str:
        from strata.anchors.remote import Mirror

        try:
            mirror = Mirror(repo, ref)
        except StrataError as error:
            return error.message
        if self.fetch and (repo in self.named or mirror.repository) and not mirror.fetch():
            return f"{repo} is out of reach. Check its address, the ref and your access."
        if repository := mirror.repository:
            return WorkingTree(mirror.root, mirror.cache, repository)
        return f"{repo} has not been fetched. If you trust it, see `anchor resolve --fetch`."

    def stamp(self, address: Address) -> Anchor:
        if address.ref and not address.repo:
            raise refusal("`ref` goes with `repo`. Name the repository too.")
        if address.repo:
            self.named.add(address.repo)
        if isinstance(tree := self.of(address.repo, address.ref), str):
            raise refusal(tree)
        return replace(tree.stamp(address), repo=address.repo, ref=address.ref)

    def cited_by(self, record: Record, *, thorough: bool = False) -> tuple[Anchor, ...]:
        """Anchors for the project's files that the record's sources and claim name."""
        content = record.content
        if record.base == Base.USER or record.origin in _CITE_NOTHING:
            return ()
        if not self._checkout.has_code:
            return ()
        if content.cited is not None:
            return content.cited
        if record.base == Base.PINNED or not cited.may_cite(content):
            return ()
        return self._earlier.of(record, thorough=thorough)

    @cached_property
    def _earlier(self) -> "EarlierCitations":
        from strata.anchors.cited_earlier import EarlierCitations

        return EarlierCitations(self._checkout)

    def locate_for(
        self, record: Record, anchor: Anchor, *, thorough: bool = False, root: Path | None = None
    ) -> Placement:
        """Like `locate`, and if it has drifted, whether in what the record's claim names."""
        place = self.locate(anchor, thorough=thorough, root=root)
        tree = self.of(anchor.repo, anchor.ref, root)
        # A passage claims all that it says.
        if place.state != "drifted" or isinstance(tree, str) or record.origin == Origin.INGEST:
            return place
        touch = tree.touch(anchor, place, record.content.title)
        return replace(place, change=touch.change, names=touch.names)

    def locate(
        self, anchor: Anchor, *, thorough: bool = False, root: Path | None = None
    ) -> Placement:
        if isinstance(tree := self.of(anchor.repo, anchor.ref, root), str):
            return Placement(anchor.file, anchor.symbol, None, "unchecked", tree, anchor.repo)
        if self.fetch and anchor.repo:
            from strata.anchors.remote import Mirror

            Mirror(anchor.repo, anchor.ref).recover(anchor.commit)
        place = tree.locate(anchor, thorough=thorough)
        if anchor.was and place.state in ("match", "moved", "renamed"):
            place = replace(place, state="drifted", note="repointed, and not yet accepted")
        return replace(place, repo=anchor.repo) if anchor.repo else place
