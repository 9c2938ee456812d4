"""Who is reading. `store.index.query` turns this into the one filter that every read passes."""

from msgspec import Struct

from strata.model.errors import StrataError, suggest
from strata.model.kinds import kinds_where
from strata.model.values import Base, Role

# The bases that a server gives out.
SHARED_BASES = (Base.PROJECT, Base.PINNED)
# The one scope of the minimal fleet, which a trial has until the team's own arrives.
TRIAL_SCOPE = "project"


class RoleLimits(Struct, frozen=True):
    """What a role sees besides the directives that bind it."""

    only: tuple[str, ...] = ()
    # Kinds that would hand it another's reasoning.
    isolated_from: tuple[str, ...] = ()


ROLES = {
    Role.WORKER: RoleLimits(),
    Role.VERIFIER: RoleLimits(isolated_from=kinds_where(lambda kind: kind.is_reasoning)),
    Role.RESEARCHER: RoleLimits(only=kinds_where(lambda kind: kind.for_researchers)),
}


class Reader(Struct, frozen=True):
    # The scopes it may read besides its task, or None for all of them.
    scopes: tuple[str, ...] | None
    branch: str | None
    role: str = Role.WORKER
    referenced: tuple[str, ...] = ()  # other scopes, of which it reads what they have published
    shared: bool = False  # through a server, which gives out nothing private
    # The scopes that the fleet has. A directive of any other is stranded, and binds every reader.
    known: tuple[str, ...] | None = None

    def reads_base(self, base: str) -> bool:
        return not self.shared or base in SHARED_BASES

    def reads_scope(self, scope: str) -> bool:
        return self.scopes is None or scope in self.scopes


def role_named(name: str) -> str:
    if name.strip().lower() in ROLES:
        return name.strip().lower()
    raise StrataError("unknown_role", f"{name!r} is not a role. {suggest(name, ROLES)}")
