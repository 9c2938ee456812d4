"""Starting a base in a database, and giving it a checkout's settings."""

from msgspec import Struct

from strata.model.errors import StrataError, UsageError
from strata.ops.context import Context
from strata.ops.registry import Request, operation
from strata.store import scaffold
from strata.store.checkout import Checkout


def start(context: Context, url: str, template: str | None = None) -> list[str]:
    """With the settings of the base here, if there is one. Returns those that it stored."""
    from strata.store.database import tables
    from strata.store.database.checkout import settings_in

    here = Checkout.around(context.caller.cwd)
    settings = {"config.toml": scaffold.config(here), "fleet.yaml": scaffold.template("minimal")}
    settings |= settings_in(here)
    if template:
        settings["fleet.yaml"] = scaffold.template(template)
    return sorted(settings) if tables.create(url, settings) else []


def outdated(context: Context) -> list[str]:
    """The settings here that the database does not have."""
    from strata.store.database.checkout import settings_in

    held = context.checkout.folder
    return [
        name
        for name, content in settings_in(Checkout.around(context.caller.cwd)).items()
        if not (held / name).is_file() or (held / name).read_bytes() != content
    ]


class Configured(Struct):
    changed: list[str]

    def render(self) -> str:
        if not self.changed:
            return "The database already has these settings."
        return f"Every server now uses this checkout's {', '.join(self.changed)}."


@operation(operators_only=True, mcp=False, example="configure --database-url postgresql:///strata")
def configure(context: Context, request: Request) -> Configured:
    """Give a database this checkout's fleet.yaml, config.toml and signers, in place of its own.

    Its servers follow from their next request.
    """
    if not (database := context.checkout.database):
        raise UsageError("This is for a ledger in a database. Add --database-url URL.")
    from strata.store.database import tables
    from strata.store.database.checkout import settings_in
    from strata.store.database.connections import connection

    settings = settings_in(Checkout.around(context.caller.cwd))
    if missing := [name for name in ("config.toml", "fleet.yaml") if name not in settings]:
        raise StrataError(
            "no_base", f"There is no .strata/{missing[0]} here. Run it where the fleet is kept."
        )
    held = tables.settings(database.url)[1]
    with connection(database.url) as db, db.transaction():
        tables.put_settings(db, settings)
    return Configured(sorted(n for n in settings | held if settings.get(n) != held.get(n)))
