"""`strata init`: start a base."""

from typing import Annotated

from msgspec import Struct

from strata.core.context import Context
from strata.core.registry import Request, Topic, operation
from strata.model.errors import StrataError, plural
from strata.model.input import about
from strata.project import scaffold
from strata.project.config import load_config
from strata.sources.documents import discover


class Init(Request, kw_only=True):
    template: Annotated[str | None, about(f"The fleet: {', '.join(scaffold.TEMPLATES)}")] = None


class Initialised(Struct):
    root: str
    created: list[str]
    scopes: list[str]
    documents: list[str]

    def render(self) -> str:
        if self.root.startswith("postgresql:"):
            return self.what_was_made()
        return f"{self.what_was_made()}\nTo wire in your agents, run `strata register`."

    def what_was_made(self) -> str:
        if self.root.startswith("postgresql:") and self.created:
            rows = [f"Made a base in {self.root}, with scopes: {', '.join(self.scopes)}."]
        elif self.created:
            rows = [f"Made .strata/ in {self.root}, with scopes: {', '.join(self.scopes)}."]
            rows.append("Commit it, and the ledger files that appear in it, as you do code.")
        else:
            rows = [f"{self.root} already has a base. Nothing was changed."]
        if self.documents:
            rows.append(
                f"Found {plural(len(self.documents), 'document')}. Documents and git history are "
                "read in place, and need no filing."
            )
        return "\n".join(rows)


@operation(
    topic=Topic.SET_UP,
    order=10,
    upkeep=False,
    takes_database_url=True,
    example="init --template dev-team",
)
def init(context: Context, request: Init) -> Initialised:
    """Start a base at the top of this repository. What is there already is kept.

    With a database, the base is started there, with this repository's settings if it has any.
    """
    if url := context.caller.database:
        from strata.ops import configure

        stored = configure.start(context, url, request.template)
        scopes = [scope.id for scope in context.fleet.active]
        return Initialised(repr(context.checkout.database), stored, scopes, [])
    checkout = context.checkout
    fleet = scaffold.template(request.template or "minimal")
    checkout.require_usable()
    checkout.require_no_trial()
    if settings := checkout.settings("config.toml"):
        load_config(settings, checkout.shown(settings), [])
        shared = settings.with_name("fleet.yaml")
        if not request.template and shared.is_file():
            fleet = shared.read_bytes()
    own = checkout.folder / "fleet.yaml"
    if request.template and own.exists() and own.read_bytes() != fleet:
        raise StrataError(
            "fleet_exists", ".strata/fleet.yaml exists. Edit it, or delete it to use the template."
        )
    created = scaffold.create(checkout, fleet)
    if rule := scaffold.ignored_by_git(checkout):
        context.notices.append(f"{rule} keeps the ledger out of git. Remove it to share memory.")
    scopes = [scope.id for scope in context.fleet.active]
    return Initialised(str(checkout.root), created, scopes, discover.documents_under(checkout, "."))
