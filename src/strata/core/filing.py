"""Turns a draft into a record: checks the right to write, looks up what it cites, and admits it."""

from collections import defaultdict
from functools import cached_property

import msgspec
from msgspec.structs import replace

from strata.anchors import cited
from strata.core import rule_judge, stamps
from strata.core.batch import OVERRULE, Batch, require_citable, require_live
from strata.core.citations import Cited, cite
from strata.local import deliveries
from strata.model import drafts, rights
from strata.model.drafts import Draft
from strata.model.errors import StrataError
from strata.model.events import Terms, Told, digest, short
from strata.model.fold.fold import fold
from strata.model.links import Link, relation_named
from strata.model.records import GLOBAL, Content, Record, StoredEvent, sameness
from strata.model.values import Origin
from strata.project.config import UserConfig, load_user_config
from strata.store.index.where import equal
from strata.system import secrets

_MOST_TOLD = 64


class Prepared(msgspec.Struct):
    """A draft that has passed every check, with everything looked up."""

    kind: str
    base: str
    scope: str
    proposed: str
    standing: str
    content: Content
    links: list[Link]
    replaces: list[Record]
    evidence: list[Cited] = []
    not_secret: bool = False  # an operator has overruled the scanner

    @property
    def sameness(self) -> str:
        receipts = (receipt.id for receipt in self.evidence)
        return sameness(self.kind, self.proposed, self.content, self.links, receipts)


class Filing:
    """Files the records of one batch."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.context = batch.context
        self.reading = self.context.reading()
        # This write's own records, which the index does not have yet.
        self.named: dict[str, Record] = {}
        self.keyed: dict[str, Record] = {}
        self._same: dict[tuple[str, str, str], Record] = {}
        self._told_in: set[str] = set()
        self.unjudged: list[Record] = []

    def prepare(self, draft: Draft) -> Prepared:
        drafts.check_size(draft)
        # This comes before any error that could repeat the text.
        not_secret = self.screen(draft, overrule=draft.not_secret)
        kind, content = drafts.prose_of(draft)
        replaces = list({old.id: old for old in map(self._find, draft.supersedes)}.values())
        for old in replaces:
            require_live(old)
            self._batch.require_right(old)
        scope = self.scope(draft.scope or (replaces[0].scope if replaces else None))
        private = draft.private or any(old.base == "private" for old in replaces)
        if scope == GLOBAL:
            base = "user"
        elif private or self.context.checkout.trial:
            base = "private"
        else:
            base = "project"
        if base == "user" and (draft.anchors or draft.env or draft.file_hashes or draft.evidence):
            raise StrataError(
                "filing_rule",
                "A global record is read in every project, so it cannot point at this one's files. "
                "Name the file with --source, or use a scope of this project.",
            )
        if (draft.repo or draft.ref) and not draft.anchors:
            raise StrataError(
                "filing_rule", "`repo` and `ref` say where anchors are. Add an anchor."
            )
        context = self.context
        stamps.allow_fetching(context)
        addresses = (stamps.address_of(context, a, draft.repo, draft.ref) for a in draft.anchors)
        content = replace(
            content,
            anchors=tuple(map(context.tree.stamp, dict.fromkeys(addresses))),
            paths=tuple(map(self.glob, content.paths)),
            env=stamps.hashes(context, map(context.path, draft.env)),
            file_hashes=stamps.hashes(context, map(context.path, draft.file_hashes)),
            commits=tuple(dict.fromkeys(map(self._commit, draft.commits))),
        )
        has_files = base != "user" and context.checkout.has_code
        if has_files and self._batch.origin != Origin.INGEST and cited.may_cite(content):
            content = replace(content, cited=cited.stamp(content, context.tree.own))
        given = list(draft.links)
        if draft.contract:
            given.append(Link("satisfies", draft.contract))
        links = list(dict.fromkeys(self._link(link, base) for link in given))
        proposed = "directive" if draft.directive else "context"
        standing = drafts.first_standing(kind, draft)
        evidence = cite(self.reading, draft.evidence, kind.name, content.failed, base)
        return Prepared(
            kind=kind.name,
            base=base,
            scope=scope,
            proposed=proposed,
            standing=standing,
            content=content,
            links=links,
            replaces=replaces,
            evidence=evidence,
            not_secret=not_secret,
        )

    def screen(self, text: Draft | Content, *, overrule: bool) -> bool:
        """Refuse what looks like a secret. Returns whether an operator overruled a refusal."""
        if overrule:
            self.context.require_operator(OVERRULE)
        alarm = secrets.first_in(msgspec.to_builtins(text))
        if alarm and not overrule:
            raise secrets.refusal(*alarm, can_overrule=True)
        return alarm is not None

    def duplicate(self, new: Prepared) -> Record | None:
        same = new.sameness
        replaced = [old.id for old in new.replaces]
        earlier = self._same.get((new.base, new.scope, same))
        if earlier and earlier.id not in replaced:
            return earlier
        return rule_judge.duplicate(self.reading, same, new.base, new.scope, replaced)

    def file(
        self, new: Prepared, key: str | None = None, duplicate: Record | None = None
    ) -> Record:
        """Add the record to the batch. `key` identifies the source that it was taken from."""
        batch = self._batch
        author = self.context.author
        terms = Terms(new.kind, new.proposed, new.standing, origin=batch.origin, key=key)
        if not author.is_operator:
            above = self.context.fleet.above(author.scope)
            terms = replace(terms, approval=batch.approval(new.base, new.scope), above=above)
        body = msgspec.to_builtins(new.content)
        if key:
            body["salt"] = digest(key)[:32]
        refs: dict[str, list[str]] = defaultdict(list)
        for link in new.links:
            refs[link.rel].append(link.target)
        refs["evidence"] = [receipt.id for receipt in new.evidence]
        terms = replace(terms, told=self._told(new.base), not_secret=new.not_secret)
        filed = [batch.add(new.base, "record", new.scope, terms, body, refs)]
        waits = not (author.is_operator or duplicate) and self._goes_to_model(new)
        if not (author.is_operator or waits):
            ruling = Terms(authority="declined" if duplicate else new.proposed, judge="rule")
            why = {"reason": f"It is the same as {short(duplicate.id)}."} if duplicate else {}
            target = {"target": [filed[0].id]}
            filed.append(batch.add(new.base, "admission", new.scope, ruling, why, target))
        record = fold(StoredEvent(event, new.base) for event in filed)[filed[0].id]
        if waits:
            self.unjudged.append(record)
        if key:
            self.keyed[key] = record
        if not duplicate:
            self.named[record.name] = self._same[new.base, new.scope, new.sameness] = record
            for old in new.replaces:
                batch.supersede(old, record)
        return record

    def retry(self, same: Record) -> None:
        """Ask the judge again about a record that was filed twice, if it still waits for one."""
        if same.awaiting == "judge":
            self.unjudged.append(same)

    def _goes_to_model(self, new: Prepared) -> bool:
        scope = self.context.fleet.scopes.get(new.scope)
        if scope is None or new.base != "project":
            return False
        judge = scope.judge_of(new.kind, self._batch.origin)
        return self._has_model if judge is None else judge == "model"

    @cached_property
    def _has_model(self) -> bool:
        context = self.context
        try:
            config = load_user_config([])
        except StrataError as error:  # no reason to lose a write
            context.notices.append(error.message)
            config = UserConfig()
        return config.model("manager", context.caller.environment) is not None

    def scope(self, asked: str | None) -> str:
        context = self.context
        if not (scope := (asked or "").strip() or context.home):
            raise context.needs_scope()
        above = context.fleet.above(context.binding.scope)
        if refusal := rights.to_file(context.binding, context.fleet.open_scope(scope), above):
            raise StrataError("not_permitted", refusal)
        return scope

    def _find(self, name: str) -> Record:
        return self.named.get(name.strip().lower()) or self.reading.find(name)

    def _link(self, given: str | Link, base: str) -> Link:
        link = given if isinstance(given, Link) else parse_link(given)
        relation = relation_named(link.rel)
        target = self._find(link.target)
        require_citable(target, base)
        return Link(relation.name, target.id)

    def glob(self, pattern: str) -> str:
        """The glob from the project's root, if it is absolute or starts at the current folder."""
        placed = pattern.startswith(("./", "../", str(self.context.checkout.root)))
        return f"/{self.context.path(pattern)}" if placed else pattern

    def _commit(self, name: str) -> str:
        if (git := self.context.checkout.repository) and (commit := git.commit(name)):
            return commit
        raise StrataError("unknown_commit", f"There is no commit {name!r} here. See `git log`.")

    def _told(self, base: str) -> tuple[Told, ...]:
        """The session's deliveries since it last filed in this base."""
        session = self.context.author.session
        if not session or base in self._told_in:
            return ()
        self._told_in.add(base)
        last = self.reading.records(equal("session", session) & equal("base", base), limit=1)
        fresh = deliveries.of_session(self.context.checkout, session, last[0].at if last else "")
        return tuple(Told(delivery.id, delivery.hash) for delivery in fresh[-_MOST_TOLD:])


def parse_link(text: str) -> Link:
    rel, colon, target = text.partition(":")
    if not colon:
        raise StrataError("bad_input", f"{text!r} is not a link. Write it as depends_on:ID.")
    return Link(rel, target)
