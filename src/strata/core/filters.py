"""The filters that every listing of records shares."""

from collections.abc import Sequence
from typing import Annotated

from strata.core.context import Context
from strata.core.registry import Request
from strata.model.errors import StrataError, suggest
from strata.model.input import about
from strata.model.kinds import kind_named
from strata.model.records import AUTHORITIES, STANDINGS, TRUSTS
from strata.store.index.listings import NOT_CONTEXT
from strata.store.index.query import Records
from strata.store.index.where import DUPLICATE, LIVE, Where, among, equal, labelled

IN_FORCE = "in-force"
_ROLES = "worker, verifier or researcher"
ROLE = about(_ROLES)
AsOf = Annotated[
    str | None, about("As memory stood at a time or a commit", mcp=False, metavar="TIME|COMMIT")
]


class Filters(Request, kw_only=True):
    kind: Annotated[list[str], about("Only these kinds")] = []
    scope: Annotated[list[str], about("Only these scopes", mcp=False)] = []
    tags: Annotated[list[str], about("Only with all these tags", "--tag", mcp=False)] = []
    standing: Annotated[
        list[str], about("Only these standings, or `live`, `in-force` or `all`")
    ] = []
    authority: Annotated[list[str], about("directive, context, pending or declined")] = []
    trust: Annotated[list[str], about("Only these levels of trust", mcp=False)] = []
    files: Annotated[list[str], about("Only what is about these files", "--file")] = []
    session: Annotated[str | None, about("Only what this session filed", mcp=False)] = None
    role: Annotated[str | None, about(_ROLES, mcp=False)] = None
    as_of: AsOf = None


def listed(given: list[str]) -> list[str]:
    """A list's items, which may also be given with commas between them."""
    return [word.strip() for words in given for word in words.split(",") if word.strip()]


def chosen(given: list[str], choices: tuple[str, ...], what: str) -> list[str]:
    """The words given, each of which must be one of the choices."""
    words = [word.lower() for word in listed(given)]
    for word in words:
        if word not in choices:
            raise StrataError("bad_input", f"{word!r} is not {what}. {suggest(word, choices)}")
    return words


def in_force(context: Context, reading: Records, named: Sequence[str] = ()) -> Where:
    """The live records that can reach an agent here.

    That leaves out another branch's task, what git took back, and archived scopes not `named`.
    """
    # A scope's rules go on binding until it is archived on the default branch too.
    trusted = context.store.trusted_fleet
    active = {scope.id for scope in (*context.fleet.active, *(trusted.active if trusted else ()))}
    archived = context.fleet.scopes.keys() - active - set(named)
    if not archived:
        return reading.live_and_available
    return reading.live_and_available & ~among("scope", sorted(archived))


def listable_scope(context: Context, name: str, reading: Records) -> str:
    """Check that the caller reads this scope, or at least what it publishes."""
    return name if name in reading.reader.referenced else context.readable_scope(name, reading)


def narrowed(
    context: Context, filters: Filters, standing: str, *, by_file: bool = True, strict: bool = False
) -> tuple[Records, Where]:
    """What the caller may read, and the condition that the filters put on it.

    `standing` is the default. With `strict`, even an unused tag is taken for a typo.
    """
    files = context.files(filters.files)
    reading = context.reading(filters.role, files)
    authorities = chosen(filters.authority, AUTHORITIES, "an authority")
    where = among("authority", authorities) if authorities else ~equal("authority", "declined")
    where &= ~DUPLICATE
    if authorities and "context" not in authorities:
        where &= NOT_CONTEXT
    if "declined" in authorities:
        standing = "all"
    scopes = [listable_scope(context, name, reading) for name in listed(filters.scope)]
    choices = (*STANDINGS, "live", IN_FORCE, "all")
    standings = chosen(filters.standing, choices, "a standing") or [standing]
    if "all" not in standings:
        wanted = among("standing", standings)
        if "live" in standings:
            wanted |= LIVE
        elif IN_FORCE in standings:
            wanted |= in_force(context, reading, scopes)
        where &= wanted
    if filters.session:
        where &= equal("session", filters.session)
    if filters.trust:
        where &= among("trust", chosen(filters.trust, TRUSTS, "a level of trust"))
    if filters.kind:
        where &= among("kind", [kind_named(name).name for name in listed(filters.kind)])
    if filters.scope:
        where &= among("scope", scopes)
    for tag in filters.tags:
        tagged = labelled(["tag"], [" ".join(tag.lower().split())])
        if not reading.count(tagged):
            known = [
                t for t in reading.labels("tag")[:500] if reading.count(labelled(["tag"], [t]))
            ]
            missing = f"No record has the tag {tag!r}. {suggest(tag, known)}"
            if strict:
                raise StrataError("not_found", missing)
            context.notices.append(missing)
        where &= tagged
    if files and by_file:
        near = context.nearby(reading, files)
        where &= near.anchored | near.governed
    return reading, where
