"""What an operation works with: who is calling, when, and the memory around them."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Protocol

from msgspec import Struct
from msgspec.structs import replace

from strata.anchors.repositories import Trees
from strata.core import redaction
from strata.harnesses.identity import identify, variable
from strata.model.errors import StrataError
from strata.model.events import Author
from strata.model.fleet import Fleet
from strata.model.records import GLOBAL, TASK, StoredEvent
from strata.model.stricter import has_place_for, stricter
from strata.model.values import Role
from strata.model.visibility import Reader, role_named
from strata.project.checkout import Checkout
from strata.store.index.email import user_email
from strata.store.index.query import Records
from strata.store.store import Store
from strata.system.progress import Progress, no_progress
from strata.views.precedence import Precedence
from strata.views.record import Viewer

if TYPE_CHECKING:
    from strata.core.effects import Effect
    from strata.core.warm import Opened, Warm
    from strata.search.by_file import Nearby
    from strata.sources.reader import Sources

_PLACE = re.compile(r"(?::[\d-]+|#[^/]+)$")


def _active_chains(fleet: Fleet, starts: Iterable[str | None]) -> list[str]:
    chains = (name for start in starts for name in fleet.chain(start))
    return [name for name in chains if fleet.scopes[name].status == "active"]


class Bearer(Struct, frozen=True):
    """Who a server's token says is calling. Neither the request nor the environment has a say."""

    author: Author
    role: str = "worker"
    owner: bool = False  # the person who started the server
    commands: bool = False  # whether the server runs what `allow` lists
    sources: bool = False  # whether the server gives the project's documents and history
    # The other scopes that a file may bring in. None is any, as for an agent with a clone.
    reads: tuple[str, ...] | None = ()


class FileAccess:
    """Which files a caller may reach. This one allows all; a server gives a narrower one."""

    def trees(self, checkout: Checkout) -> Trees:
        """The working trees in which anchors are read."""
        return Trees(checkout)

    def require(self, file: str) -> None:
        """Raise StrataError if the caller may not name this file, given from the project's root."""


class Caller(Struct, frozen=True):
    """What a face supplies."""

    cwd: Path
    environment: Mapping[str, str]
    now: datetime
    terminal: bool = False
    client: str | None = None  # an MCP client's name
    session: str | None = None  # used if the environment names none
    resident: bool = False  # a process that lives long enough to load a model for briefs
    progress: Progress = no_progress
    streams: tuple[BinaryIO, BinaryIO] | None = None  # where a command's output is shown
    confirm: Callable[[str], bool] | None = None  # asks a person, where one can answer
    sign: bool = False
    bearer: Bearer | None = None
    database: str | None = None  # the URL of the ledger, if it is not the checkout's
    file_access: FileAccess = FileAccess()
    served_as: str | None = None  # the project's name, which a server gives in place of its path
    warm: "Warm | None" = None  # what the process keeps open between calls
    arrived: int | None = None  # when a read came, by `time.monotonic_ns`, if it may have waited
    host: "Context | None" = None  # whose open store it uses, under any lock that that holds

    @property
    def in_shell(self) -> bool:
        """Whether the caller started this process, which then has only the caller's own rights.

        An MCP server, an HTTP server and a hook run outside an agent's sandbox, on its behalf.
        """
        return self.client is None


class Act(Protocol):
    """What follows the writes of an act. `core.acts` makes one for each call."""

    dry_run: bool

    def check_state(self) -> None: ...
    def before_write(self, events: list[StoredEvent]) -> None: ...
    def effects(self) -> list["Effect"]: ...


class Context:
    def __init__(self, caller: Caller, *, anew: bool = False) -> None:
        self.caller = caller
        self.notices: list[str] = []
        self.today = self.time()[:10]
        self.anew = anew
        self.rewound = False
        self.act: Act | None = None
        self._lent: Opened | None = None

    def time(self, later: int = 0) -> str:
        """`later` adds microseconds, so that the events of one write are shown in their order."""
        now = self.caller.now.astimezone(UTC) + timedelta(microseconds=later)
        return now.strftime("%Y-%m-%dT%H:%M:%S.%fZ")

    def close(self) -> None:
        if self.caller.host:
            self.__dict__.pop("store", None)  # it is the host's to close
        for opened in ("sources", "tree", "store"):
            if opened in self.__dict__:
                self.__dict__.pop(opened).close()
        if self._lent and self.caller.warm:
            self.caller.warm.take_back(self._lent)
        self._lent = None

    @property
    def store_is_open(self) -> bool:
        return "store" in self.__dict__

    @property
    def is_dry_run(self) -> bool:
        return self.act is not None and self.act.dry_run

    @property
    def wrote(self) -> bool:
        return self.store_is_open and self.store.wrote

    @cached_property
    def checkout(self) -> Checkout:
        caller = self.caller
        if caller.host:
            return caller.host.checkout
        if caller.warm:
            arrived = None if self.anew else caller.arrived
            self._lent = caller.warm.lend((caller.cwd, caller.database), arrived)
            if self._lent.store:
                return self._lent.store.checkout
        around = Checkout.around(caller.cwd)
        if url := caller.database:
            from strata.store.postgres.checkout import DatabaseCheckout
            from strata.store.postgres.tables import Database

            return DatabaseCheckout(around, Database.at(url))
        return around

    @cached_property
    def store(self) -> Store:
        """The ledger and its index. A face calls `upkeep.before` first."""
        checkout = self.checkout
        lent = self._lent
        if host := self.caller.host:
            store = host.store.for_another(self.notices)
        elif lent and lent.store:
            self.notices += lent.notices
            store = lent.store.for_another(self.notices)
        else:
            earlier = len(self.notices)
            store = self._open_store(checkout)
            if lent and self.caller.arrived is not None:
                lent.store = store
                lent.notices = self.notices[earlier:]
        store.shared = self.caller.bearer is not None
        return store

    def _open_store(self, checkout: Checkout) -> Store:
        opening = Store
        if checkout.database:
            from strata.store.postgres.store import DatabaseStore

            opening = DatabaseStore
        erase = partial(redaction.from_prose, checkout)
        kept = self._lent.connection if self._lent else None
        return opening(checkout, self.notices, anew=self.anew, before_erasing=erase, kept=kept)

    @cached_property
    def sources(self) -> "Sources":
        """The project's documents, history and sessions, as of today. They need no base."""
        from strata.sources.documents.choice import DocumentChoice
        from strata.sources.reader import Sources

        bearer = self.caller.bearer
        is_withheld = bearer is not None and not bearer.sources
        choice = DocumentChoice()
        if self.checkout.settings("config.toml"):
            documents = self.store.config.documents
            choice = DocumentChoice(documents.include, documents.exclude)
        shut = is_withheld or self.rewound or not self.checkout.has_code
        with_sessions = bearer is None and self.role(None) != Role.VERIFIER
        kept = self._lent.connection.sources if self._lent else None
        return Sources(self.checkout, choice, shut=shut, with_sessions=with_sessions, kept=kept)

    def rewind(self, when: str | None) -> None:
        """From here on, read memory as it stood at a time or a commit."""
        if when is not None:
            from strata.store import as_of

            at = as_of.rewind(self.store, when, self.caller.now)
            self.today, self.rewound = at[:10], True
            self.notices.append(
                f"This is memory as of {at[:10]} {at[11:19]} UTC, checked against today's files."
            )

    @cached_property
    def fleet(self) -> Fleet:
        """The fleet. An agent is held to the default branch's wherever that is stricter.

        A server or a hook goes on with the last good one while the file is broken.
        """
        try:
            fleet = self.store.fleet
        except StrataError as error:
            kept = self.store.trusted_fleet or self.store.last_good_fleet()
            if self.caller.in_shell or not kept:
                raise
            self.notices.append(f"The last good fleet is in use. {error.message}")
            fleet = kept
        if (trusted := self.store.trusted_fleet) and not self.identity.is_operator:
            return self._held_to(trusted, fleet)
        if not self.checkout.database:
            return fleet
        merging = (scope for scope in fleet.scopes.values() if scope.approval == "merge")
        instead = {scope.id: replace(scope, approval="operator") for scope in merging}
        return replace(fleet, scopes=fleet.scopes | instead)  # a database has no merges

    def _held_to(self, trusted: Fleet, edited: Fleet) -> Fleet:
        place = (self.identity.scope, self.identity.skill)
        fleet = stricter(edited, trusted)
        if has_place_for(trusted, *place) and not has_place_for(edited, *place):
            fleet = trusted
        if fleet != edited:
            self.notices.append(
                "This checkout's fleet.yaml is looser than the default branch's, or has no place "
                "for you. Its changes count once they are committed there."
            )
        return fleet

    @property
    def known_scopes(self) -> tuple[str, ...]:
        """The scopes of this checkout's fleet and of the default branch's."""
        trusted = self.store.trusted_fleet
        return (*self.fleet.scopes, *(trusted.scopes if trusted else ()))

    @cached_property
    def tree(self) -> Trees:
        if not self.checkout.has_code:
            from strata.anchors.no_checkout import Absent

            return Absent(self.checkout)
        return self.caller.file_access.trees(self.checkout)

    @cached_property
    def viewer(self) -> Viewer:
        precedence = Precedence(self.reading_for_checks(), lambda: self.fleet)
        return Viewer(self.tree, self.today, self.store.index, precedence)

    def path(self, given: str) -> str:
        """A file that the caller named, as a path from the project's root."""
        file = self.checkout.relative(given, self.caller.cwd.resolve())
        if self.checkout.has_code:
            self.caller.file_access.require(file)
        return file

    def files(self, given: Sequence[str]) -> list[str]:
        """The files in play. A symbol or lines after one make no difference."""
        paths = (self.path(name) for name in given if name.strip())
        root = self.checkout.root
        without_places = (p if os.path.lexists(root / p) else _PLACE.sub("", p) for p in paths)
        files = [path for path in dict.fromkeys(without_places) if path != "."]
        missing = (f for f in files if self.checkout.has_code and not os.path.lexists(root / f))
        self.notices += [f"There is no {file} yet." for file in missing]
        return files

    @cached_property
    def identity(self) -> Author:
        """The caller, as far as can be told without a base."""
        caller = self.caller
        author = (
            caller.bearer.author
            if caller.bearer
            else identify(caller.environment, terminal=caller.terminal, client=caller.client)
        )
        return replace(author, session=author.session or caller.session)

    @cached_property
    def binding(self) -> Author:
        """The caller, bound to a scope and a skill of the fleet."""
        identity = self.identity
        fleet = self.fleet
        name = identity.scope
        if name in (GLOBAL, TASK):
            raise StrataError(
                "unknown_scope",
                f"STRATA_AGENT_SCOPE must name a scope of the fleet. Use --scope {name} instead.",
            )
        if name is None and len(fleet.active) == 1:
            name = fleet.active[0].id
            trusted = self.store.trusted_fleet
            if trusted and name in trusted.scopes and len(trusted.active) > 1:
                name = None  # removing the other scopes does not make one a member
        if name is None:
            return identity
        try:
            scope = fleet.scopes[fleet.open_scope(name)]
        except StrataError as error:
            raise StrataError(error.code, f"STRATA_AGENT_SCOPE: {error.message}") from None
        if identity.is_operator:
            return replace(identity, scope=name)
        skill = identity.skill or scope.default_skill
        permitted = scope.permitted_skills
        if skill and permitted is not None and skill not in permitted:
            raise StrataError(
                "skill_not_permitted",
                f"Scope {name!r} does not permit the skill {skill!r}. "
                f"Set STRATA_AGENT_SKILL to one of: {', '.join(permitted)}.",
            )
        return replace(identity, scope=name, skill=skill)

    @cached_property
    def author(self) -> Author:
        """The binding and the user's name."""
        if self.caller.bearer:
            return self.binding
        environment = self.caller.environment
        user = variable(environment, "STRATA_USER")
        if not user and self.checkout.repository:
            user = user_email(self.checkout.repository, self.store.index)
        user = user or variable(environment, "USERNAME" if os.name == "nt" else "USER")
        return replace(self.binding, user=user)

    @property
    def home(self) -> str | None:
        """The scope that goes without saying."""
        return self.binding.scope or self.fleet.root

    def require_operator(self, what: str) -> None:
        if not self.identity.is_operator:
            raise StrataError(
                "operators_only", f"Only an operator may {what}. Ask one to run it in a terminal."
            )

    def require_code(self, what: str) -> None:
        if not self.checkout.has_code:
            raise StrataError(
                "no_checkout",
                f"{what} needs a checkout, and there is none here. Do it in one.",
            )

    def role(self, asked: str | None) -> str:
        """The caller's role. One given to the process holds, whatever a request asks for."""
        bearer = self.caller.bearer
        environment = self.caller.environment
        given = role_named(
            (bearer.role if bearer else variable(environment, "STRATA_AGENT_ROLE")) or "worker"
        )
        wanted = role_named(asked) if asked else given
        if given not in ("worker", wanted):
            raise StrataError("not_permitted", f"You were started as a {given}. Drop `role`.")
        return wanted

    def owners(self, files: Sequence[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(owner for file in files for owner in self.fleet.owners(file)))

    def nearby(self, reading: Records, files: list[str]) -> "Nearby":
        from strata.search.by_file import nearby

        return nearby(reading, self.tree, self.checkout.root, files, self.notices)

    @property
    def granted(self) -> set[str] | None:
        """The only scopes that an agent's token may read. None for any other caller."""
        bearer = self.caller.bearer
        if bearer is None or bearer.reads is None or bearer.author.is_operator:
            return None
        others = [scope.id for scope in self.fleet.active if scope.id in bearer.reads]
        return {GLOBAL, *_active_chains(self.fleet, (self.binding.scope, *others))}

    def scopes_around(self, scope: str | None, files: Sequence[str] = ()) -> tuple[str, ...]:
        """The scopes that apply to these files, less those that the caller's token may not read."""
        granted = self.granted
        applying = self._scopes_applying(scope, files)
        return tuple(name for name in applying if granted is None or name in granted)

    def _scopes_applying(self, scope: str | None, files: Sequence[str]) -> tuple[str, ...]:
        """The scopes whose rules bind an agent in `scope`, with those that these files bring in.

        Editing fleet.yaml takes away nothing that the default branch's fleet gives.
        """
        fleet = self.fleet
        names = _active_chains(fleet, (scope, *self.owners(files)))
        if trusted := self.store.trusted_fleet:
            starts = [scope if scope in trusted.scopes else None]
            if scope and scope not in trusted.scopes:
                # It may be any of those that the edit took out.
                starts += [name for name in trusted.scopes if name not in fleet.scopes]
            starts += [owner for file in files for owner in trusted.owners(file)]
            names += _active_chains(trusted, starts)
        return (GLOBAL, *dict.fromkeys(names))

    def reading(self, role: str | None = None, files: Sequence[str] = ()) -> Records:
        """Everything that the caller may read."""
        binding = self.binding
        if not binding.is_operator and self.home is None:
            raise self.needs_scope()
        if binding.is_operator:
            return self.reading_of(None, self.role(role))
        return self.reading_in(binding.scope, self.role(role), files)

    def reading_in(self, scope: str | None, role: str, files: Sequence[str] = ()) -> Records:
        """What an agent of this scope may read."""
        fleet = self.fleet
        scopes = self.scopes_around(scope, files)
        active = [other.id for other in fleet.active if other.id not in scopes]
        referenced = tuple(
            n for n in (fleet.scopes[scope].references if scope else ()) if n in active
        )
        reader = self.reading_of(scopes, role, referenced).reader
        if self.granted is None:
            return Records(self.store, replace(reader, known=self.known_scopes))
        # With no `known`, a scope's directives do not reach every token when it is renamed.
        for owner in self.owners(files):
            if owner not in scopes:
                self.notices.append(
                    f"Scope {owner} owns a file that you named, and your token does not read it. "
                    f"Its guards still hold. An operator can make a token with `--reads {owner}`."
                )
        return Records(self.store, reader)

    def guarding(self, files: Sequence[str] = ()) -> Records:
        """For applying the rules on these files, which bind a token that may not read them too.

        Never for listing.
        """
        scopes = self._scopes_applying(self.binding.scope, files)
        reader = self.reading_of(scopes, "worker").reader
        return Records(self.store, replace(reader, known=self.known_scopes))

    def reading_of(
        self, scopes: tuple[str, ...] | None, role: str, referenced: tuple[str, ...] = ()
    ) -> Records:
        shared = self.caller.bearer is not None
        return Records(self.store, Reader(scopes, self.checkout.branch, role, referenced, shared))

    def reading_for_checks(self) -> Records:
        """Every scope, for a decision that must not depend on who asks. Never for listing."""
        return self._reading_all_scopes()

    def reading_for_upkeep(self) -> Records:
        """Every scope, for erasing, caching and counting, which must miss no record."""
        return self._reading_all_scopes()

    def reading_already_known(self) -> Records:
        """Every scope, for looking up by id what the caller has just written, named or been told.

        Their role or scope may hide it from any other reading.
        """
        return self._reading_all_scopes()

    def _reading_all_scopes(self) -> Records:
        return self.reading_of(None, "worker")

    def readable_scope(self, name: str, reading: Records) -> str:
        scopes = reading.reader.scopes
        if self.fleet.named(name) != TASK and scopes is not None and name not in scopes:
            raise StrataError(
                "not_permitted",
                f"You read {', '.join(scopes)} and your task, and not {name!r}. Ask an operator.",
            )
        return name

    def needs_scope(self) -> StrataError:
        names = ", ".join(scope.id for scope in self.fleet.active)
        return StrataError(
            "no_scope", f"This fleet has no single root. Set STRATA_AGENT_SCOPE to one of: {names}."
        )
