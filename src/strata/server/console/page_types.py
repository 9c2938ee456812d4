"""The request that a console view is given, and the page that it returns."""

from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlencode

from msgspec import Struct

from strata.core.context import Context
from strata.model.errors import StrataError, UsageError, suggest
from strata.server.console.drift_cache import DriftCache
from strata.server.console.usage import UsageCache
from strata.server.served_files import Served

PAGE = 30


class PageRequest(Struct, frozen=True):
    path: str
    parts: Mapping[str, str]  # of the path
    query: Mapping[str, str]  # without the empty ones
    drift_cache: DriftCache
    usage_cache: UsageCache
    served: Served
    withheld: frozenset[str]  # the operations that the server does not offer this caller

    def require(self, operation: str, what: str) -> None:
        if operation in self.withheld:
            raise StrataError("operators_only", f"Only an operator may see {what}. Ask one.")

    def choice(self, name: str, *choices: str) -> str:
        """Read a query parameter that must be one of `choices`. The first is the default."""
        given = self.query.get(name, choices[0])
        if given not in choices:
            raise UsageError(f"`{name}` cannot be {given!r}. {suggest(given, choices)}")
        return given

    def number(self, name: str, default: int) -> int:
        given = self.query.get(name, str(default))
        if not (given.isdecimal() and len(given) < 8 and int(given)):
            raise UsageError(f"`{name}` cannot be {given!r}. Give a number from 1 up.")
        return int(given)

    def but(self, **changes: object) -> str:
        """This page's address with some of its query changed, or with None left out."""
        query = {k: v for k, v in {**self.query, **changes}.items() if v is not None}
        return f"{self.path}?{urlencode(query)}" if query else self.path


class Page:
    def __init__(self, template: str, status: int = 200, /, **values: Any) -> None:
        self.template = template
        self.status = status
        self.values = values


ViewFunction = Callable[[Context, PageRequest], Page]
