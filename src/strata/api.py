"""The Python API: every operation is a method of `Memory`."""

import logging
import os
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from strata.core import registry
from strata.core.context import Caller
from strata.model.errors import UsageError

if TYPE_CHECKING:
    from strata.api_methods import Methods
else:
    Methods = object

_IDENTITY = {
    "harness": "STRATA_HARNESS",
    "model": "STRATA_MODEL",
    "scope": "STRATA_AGENT_SCOPE",
    "skill": "STRATA_AGENT_SKILL",
    "session": "STRATA_AGENT_SESSION_ID",
    "role": "STRATA_AGENT_ROLE",
    "user": "STRATA_USER",
}


class Memory(Methods):
    """The memory around a folder. It holds nothing open between calls, so threads may share it.

    Methods take the fields in docs/reference/commands.md, and return a struct like the
    command's JSON. They raise `StrataError` on a refusal. Notices go to the logger `strata`.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, database_url: str | None = None, **identity: str
    ) -> None:
        if unknown := identity.keys() - _IDENTITY.keys():
            raise TypeError(f"Expected any of {', '.join(_IDENTITY)}, not {', '.join(unknown)}.")
        self._path = Path(path).absolute()
        self._database = database_url
        self._identity = {_IDENTITY[name]: value for name, value in identity.items()}

    def __dir__(self) -> list[str]:
        return [registry.python_name(name) for name in registry.load_all()]

    def _method(self, attribute: str) -> Callable[..., Any]:
        operation = registry.find(attribute.rstrip("_").replace("_", "-"))
        if operation is None or attribute != registry.python_name(operation.name):
            raise AttributeError(
                f"Strata has no operation {attribute!r}.", name=attribute, obj=self
            )
        positional = [field.name for field in operation.fields if field.positional or field.stdin]

        def method(*values: object, **named: object) -> Any:
            given = dict(zip(positional, values, strict=False))
            if len(values) > len(positional) or given.keys() & named.keys():
                raise UsageError(
                    f"{attribute} takes by position: {', '.join(positional) or 'nothing'}."
                )
            environment = os.environ | self._identity
            database = self._database or environment.get("STRATA_DATABASE_URL", "").strip() or None
            caller = Caller(self._path, environment, datetime.now(UTC), database=database)
            arguments = {name: _plain(value) for name, value in (given | named).items()}
            reply = registry.call(operation, arguments, caller)
            for notice in reply.notices:
                logging.getLogger("strata").warning("%s", notice)
            return reply.result

        method.__name__ = attribute
        method.__doc__ = operation.description
        return method

    if not TYPE_CHECKING:  # or a type checker would accept any name as a method
        __getattr__ = _method


def _plain(value: object) -> object:
    """The value as JSON would hold it: paths become text, and tuples become lists."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
