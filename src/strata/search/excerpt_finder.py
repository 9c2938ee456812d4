"""Finding the excerpts for a focus, and making them fit to be shown."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import TYPE_CHECKING, Union

from msgspec.structs import replace

from strata.search import ranker
from strata.search.commit_candidates import commit_candidates
from strata.search.focus import Focus
from strata.search.gist import gist
from strata.search.passage_candidates import passage_candidates
from strata.search.ranker import Candidate
from strata.sources import terms
from strata.sources.documents.query import Passage
from strata.sources.excerpts import (
    COMMIT,
    DOCUMENT,
    MEMORY_NOTE,
    REVERT,
    SESSION,
    Excerpt,
    text_key,
)
from strata.sources.history import reverts
from strata.sources.history.query import Commit, History
from strata.sources.reader import Sources
from strata.system import secrets

if TYPE_CHECKING:
    from strata.sources.sessions.discussions import Recollection

# An excerpt as its source holds it.
Item = Union[Commit, Passage, "Recollection"]

_FILES_SHOWN = 3
_CODE_WEIGHT = 0.4
_MOST_CHECKED = 40
_REVERT_LINE = (
    r"(?im)^this reverts commit [0-9a-f]{7,64}(?:, reversing\schanges made to \w+)?\.?\s*$"
)
_CONFLICT = r"(?m)^(?:<{7}|>{7}) "
_NOT_CODE = r"(?i)test|spec|^docs?/|^\.|\.(?:md|rst|txt|lock|snap)$"
_BADGE = r"\[?!\[[^\]\n]*\]\([^)\n]*\)(?:\]\([^)\n]*\))?"
_LINK_TARGET = r"<a (?:id|name)=[^<>\n]*>\s*</a>"
_ID = r"[0-9a-f]{7,64}"


def id_of(item: Item) -> str:
    return item.sha if isinstance(item, Commit) else item.key


def text_key_of(item: Item) -> str:
    if isinstance(item, Commit):
        return text_key(item.subject, item.body)
    return text_key(item.title, item.text)


class ExcerptFinder:
    def __init__(
        self,
        sources: Sources,
        is_ingested: Callable[[Passage], bool],
        is_in_context: Callable[["Recollection"], bool] = lambda _said: False,
    ) -> None:
        """A passage that `is_ingested` is given as its record instead."""
        self._is_in_context = is_in_context
        self.sources = sources
        self._is_ingested = is_ingested

    def candidates(self, focus: Focus, *, only_documents: bool = False) -> list[Candidate[Item]]:
        """Best first."""
        candidates: list[Candidate[Item]] = []
        if not (focus.task or focus.files):
            return candidates
        with self.sources.tolerating_faults():
            if passages := self.sources.passages:
                for passage in passage_candidates(passages, focus):
                    if self._may_give(passage.item):
                        candidates.append(passage)
            if not only_documents and (history := self.sources.history):
                candidates += commit_candidates(history, focus)
            if not only_documents and (said := self.sources.recollections):
                from strata.search.session_candidates import session_candidates

                root = self.sources.checkout.root
                candidates += session_candidates(said, focus, root, self._is_news)
        return ranker.ranked(candidates)

    def _is_news(self, said: "Recollection") -> bool:
        return said.key not in self.sources.hidden and not self._is_in_context(said)

    def instructions(self) -> list[Passage]:
        """The passages of the rule files that are for the whole project."""
        with self.sources.tolerating_faults():
            if passages := self.sources.passages:
                general = (passage for passage in passages.instructions() if not passage.paths)
                return list(filter(self._may_give, general))
        return []

    def ingested(self, focus: Focus) -> list[Candidate[Passage]]:
        """The passages that `candidates` leaves to their records. Best first."""
        with self.sources.tolerating_faults():
            if passages := self.sources.passages:
                candidates = passage_candidates(passages, focus)
                return ranker.ranked([c for c in candidates if self._is_ingested(c.item)])
        return []

    def _may_give(self, passage: Passage) -> bool:
        """A passage with a merge's conflict in it says two things, and neither holds yet."""
        has_conflict = re.search(_CONFLICT, f"{passage.title}\n{passage.text}")
        return not (has_conflict or self._is_ingested(passage))

    def distinct(self, candidates: Iterable[Candidate[Item]]) -> Iterator[Candidate[Item]]:
        """Less copies and what was retired here, and with a revert in place of what it undid."""
        seen: set[str] = set()
        with self.sources.tolerating_faults():
            for candidate in islice(candidates, _MOST_CHECKED * 25):
                item = candidate.item
                if isinstance(item, Commit) and (history := self.sources.history):
                    item = reverts.to_give(history, item)
                text = text_key_of(item)
                if text not in seen and id_of(item) not in self.sources.hidden:
                    seen.add(text)
                    yield replace(candidate, item=item)

    def best(self, candidates: Iterable[Candidate[Item]], most: int, focus: Focus) -> list[Excerpt]:
        """The first few distinct ones, fit to be shown."""
        chosen = islice(self.distinct(candidates), most)
        return self.excerpts([candidate.item for candidate in chosen], focus)

    def find(self, *names: str) -> list[Excerpt]:
        """Those whose ids start with the digits of any of these names."""
        return self.excerpts([item for name in names for item in self._named(name)], None)

    def _named(self, name: str) -> list[Item]:
        prefix = name.strip().strip("[]").lower()
        items: list[Item] = []
        if not re.fullmatch(_ID, prefix):
            return []
        with self.sources.tolerating_faults():
            if passages := self.sources.passages:
                items += passages.starting_with(prefix)
            if history := self.sources.history:
                items += history.starting_with(prefix)
            if said := self.sources.recollections:
                items += said.starting_with(prefix)
        return items

    def excerpts(self, items: list[Item], focus: Focus | None) -> list[Excerpt]:
        """Masked and labelled. With a focus, a long one has its gist."""
        excerpts = []
        with self.sources.tolerating_faults():
            commits = [item for item in items if isinstance(item, Commit) and not item.is_revert]
            gone: set[str] = set()
            if commits and (history := self.sources.history):
                from strata.sources.history import diffs

                gone = diffs.with_lines_gone(history, commits[:_MOST_CHECKED])
            for item in items:
                if isinstance(item, Passage):
                    excerpts.append(self._of_passage(item))
                elif not isinstance(item, Commit):
                    excerpts.append(self._of_session(item))
                elif history := self.sources.history:  # its index may have been found damaged
                    excerpts.append(_of_commit(history, item, lines_gone=item.sha in gone))
        if focus:
            names = " ".join(file.rpartition("/")[2] for file in focus.files)
            wanted = dict.fromkeys(terms.stems(f"{names} {focus.code}"), _CODE_WEIGHT)
            wanted |= dict.fromkeys(focus.task.topics, 1.0)
            for excerpt in excerpts:
                if excerpt.source == SESSION and excerpt.kind != MEMORY_NOTE:
                    continue  # it is a selection already
                prose = re.sub(f"{_BADGE}|{_LINK_TARGET}", "", excerpt.text).strip()
                excerpt.gist = gist(prose, wanted) or (prose if prose != excerpt.text else None)
        return excerpts

    def _of_session(self, said: "Recollection") -> Excerpt:
        excerpt = Excerpt(
            id=said.key,
            source=SESSION,
            title=said.title,
            text=said.text,
            at=f"{said.at[:19]}Z",
            session=said.session,
            harness=said.harness,
            kind=said.kind,
        )
        recollections = self.sources.recollections
        laters = recollections.later_than(said) if recollections else []
        if later := next((each for each in laters if each.key not in self.sources.hidden), None):
            excerpt.standing = "revisited"
            excerpt.replaced_by = later.key
            excerpt.replaced_at = f"{later.at[:19]}Z"
        return excerpt

    def _of_passage(self, passage: Passage) -> Excerpt:
        history = self.sources.history
        changed = history.last_changed(passage.file) if history else None
        return Excerpt(
            id=passage.key,
            source=DOCUMENT,
            title=passage.title,
            text=passage.text,
            at=_time(changed or (self.sources.checkout.root / passage.file).stat().st_mtime),
            file=passage.file,
            lines=(passage.first, passage.last),
            kind=passage.kind,
            standing=passage.standing,
            replaced_by=self._if_tracked(passage.successor),
            paths=passage.paths,
        )

    def _if_tracked(self, file: str | None) -> str | None:
        """A decision's successor may be a file that only this checkout has."""
        repository = self.sources.checkout.repository
        if file and repository and repository.paths("ls-files", "-z", "--", f":(literal){file}"):
            return file
        return None


def _of_commit(history: History, commit: Commit, *, lines_gone: bool) -> Excerpt:
    body = re.sub(_REVERT_LINE, "", commit.body).strip() if commit.is_revert else commit.body
    code_first = sorted(commit.files, key=lambda file: bool(re.search(_NOT_CODE, file)))
    files = [history.name_today(file, commit.back) for file in code_first[:_FILES_SHOWN]]
    excerpt = Excerpt(
        id=commit.sha,
        source=COMMIT,
        title=secrets.mask(commit.subject),
        text=secrets.mask(body),
        at=_time(commit.time),
        commit=commit.sha,
        kind=REVERT if commit.is_revert else None,
        files=[secrets.mask(file) for file in files],
        lines_gone=lines_gone,
    )
    last = reverts.to_give(history, commit)
    if last.is_revert != commit.is_revert:
        excerpt.standing = "reverted" if last.is_revert else "undone"
        excerpt.replaced_by = last.sha
    return excerpt


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
