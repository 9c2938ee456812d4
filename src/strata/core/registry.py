"""The registry of operations. Every face finds, describes and calls them through this module."""

import errno
import importlib
import keyword
from collections.abc import Callable, Mapping
from enum import Enum
from types import UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Protocol,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from strata.model.errors import StrataError, UsageError
from strata.model.input import about, convert

if TYPE_CHECKING:
    from strata.core.context import Caller

_PACKAGE = "strata.ops"


class Topic(Enum):
    """The headings of `strata --help` and of the reference page, in their order."""

    SET_UP = "Set up"
    WRITE = "Write"
    READ = "Read"
    FLEET = "Fleet"
    PROOF = "Proof"
    CODE = "Code"
    UPKEEP = "Upkeep"
    SERVE = "Serve"


class Request(Struct, kw_only=True):
    """An operation's arguments."""


class Result(Protocol):
    """An operation's answer: a struct whose fields are its JSON.

    One that can be a decline, or hold findings, also has a property `ok`. One that passes on a
    command's exit status has `exit_status`.
    """

    def render(self) -> str:
        """The compact text, for people and for agents."""


class Field(Struct, frozen=True):
    name: str
    type: type  # str, int, bool, list or dict
    description: str
    required: bool
    default: object
    flags: tuple[str, ...]
    positional: bool = False
    metavar: str | None = None
    stdin: bool = False
    command: bool = False  # takes the rest of the command line, options and all
    alone: str | None = None  # its value when the flag is given none
    mcp: bool = True  # false for what an agent seldom needs, since a tool's schema costs tokens
    for_models: str | None = None  # a shorter description, for the default tools


class Policy(Struct, frozen=True, kw_only=True):
    """What an operation says of itself. By default it is a command and a Python method only."""

    topic: Topic
    order: int = 1000  # its place within the topic; equals go by name
    group: str | None = None  # the first word, for a command that is typed as two
    example: str | None = None
    read_only: bool = False
    operators_only: bool = False
    is_act: bool = False  # it changes how records stand, and so also takes `dry_run` and `seen`
    upkeep: bool = True  # false if it must work when the store cannot open, or opens it itself

    # MCP and HTTP run outside the caller's sandbox. Neither is for an operation that reaches any
    # folder it is given, and HTTP is not for one about the caller's own working tree or key.
    mcp: bool = False
    default_tool: int | None = None  # its place among the tools offered without `--tools all`
    full_description: bool = False  # as a default tool, it needs more than its summary
    http: bool = False
    http_operators_only: bool = False  # it tells of the machine or every session, or takes long

    files_only: bool = False  # it is about ledger files or wiring, which a database has not
    needs_code: bool = False  # with a database and no checkout, it would work on an empty folder
    takes_database_url: bool = False  # as an option; the others read only the environment
    runs_commands: bool = False
    creates_record: bool = False  # HTTP answers 201, with the record's address
    resumable: bool = False  # a retry carries on from where it stopped, so it is never replayed
    creates_receipt: bool = False  # a receipt is its result, so a retry is answered with that
    takes_session: bool = False  # its `session` is, through a server, one of the token's own
    writes_formats: bool = False  # its `format` is that of what it writes, and implies no --json


class Operation(Policy, frozen=True, kw_only=True):
    name: str
    function: Callable[[Any, Any], Any]
    request: type[Struct]

    @property
    def command(self) -> str:
        """How it is typed. `anchor set` is also taken as `anchor-set`."""
        return self.name.replace("-", " ", 1) if self.group else self.name

    @property
    def description(self) -> str:
        paragraphs = (self.function.__doc__ or "").strip().split("\n\n")
        return "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)

    @property
    def summary(self) -> str:
        return self.description.partition("\n")[0]

    @property
    def results(self) -> tuple[type, ...]:
        """The types that it may answer with, unless it is an act's dry run."""
        hint = get_type_hints(self.function)["return"]
        return get_args(hint) if get_origin(hint) in (UnionType, Union) else (hint,)

    @property
    def fields(self) -> list[Field]:
        hints = get_type_hints(self.request, include_extras=True)
        names = self.request.__struct_fields__
        # The defaults are those of the last fields.
        defaults = dict(zip(names[::-1], self.request.__struct_defaults__[::-1], strict=False))
        fields = []
        for name in names:
            hint, *_, meta = get_args(hints[name])
            while get_origin(hint) in (UnionType, Union, Annotated):
                hint = get_args(hint)[0]
            default = defaults.get(name, msgspec.NODEFAULT)
            required = default is msgspec.NODEFAULT
            plain = default if isinstance(default, str | int) else None
            shape = get_origin(hint) or hint
            fields.append(Field(name, shape, meta.description, required, plain, **meta.extra))
        return fields


class Reply(Struct, frozen=True):
    result: Result
    notices: list[str]

    @property
    def ok(self) -> bool:
        return getattr(self.result, "ok", True)

    @property
    def status(self) -> int:
        return getattr(self.result, "exit_status", 0 if self.ok else 1)


_operations: dict[str, Operation] = {}
F = TypeVar("F", bound=Callable[[Any, Any], Result])


class operation(Policy, frozen=True, kw_only=True):
    """Declare `function(context, request) -> result` as an operation. Its docstring is its help."""

    def __call__(self, function: F) -> F:
        name = function.__name__.strip("_").replace("_", "-")
        request = function.__annotations__["request"]
        if self.is_act:
            request = _with_act_fields(request, name)
        _operations[name] = Operation(name=name, function=function, request=request, **asdict(self))
        return function


def _with_act_fields(request: type[Struct], name: str) -> type[Struct]:
    """The request, followed by the fields that `core.acts` gives every act."""
    dry_run = about("Say what it would do to each record, and write nothing", mcp=False)
    seen = about(
        "Refuse if a record has moved on from this `state`, of a dry run or of `show`",
        metavar="STATE",
        mcp=False,
    )
    fields: list[tuple[str, Any, object]] = [
        ("dry_run", Annotated[bool, dry_run], False),
        ("seen", Annotated[str | None, seen], None),
    ]
    title = name.title().replace("-", "")
    return msgspec.defstruct(title, fields, bases=(request,), module=__name__, kw_only=True)


def python_name(name: str) -> str:
    """An operation's name as that of a module or a method, such as `no_decision` or `import_`."""
    return f"{name}_" if keyword.iskeyword(name) else name.replace("-", "_")


def find(name: str) -> Operation | None:
    """The operation of that name, if any. Only its own module, or its group's, is imported."""
    if not all(word.isalnum() for word in name.split("-")):
        return None
    for module in (python_name(name), name.partition("-")[0]):
        if name in _operations:
            break
        try:
            importlib.import_module(f"{_PACKAGE}.{module}")
        except ModuleNotFoundError as error:
            if error.name != f"{_PACKAGE}.{module}":
                raise
    return _operations.get(name)


def load(name: str) -> Operation:
    """The operation of that name. Raises KeyError if there is none."""
    if chosen := find(name):
        return chosen
    raise KeyError(name)


def load_all() -> dict[str, Operation]:
    """Every operation by name, in the order of `--help`. It imports them all, which is slow."""
    import pkgutil

    for module in pkgutil.iter_modules(importlib.import_module(_PACKAGE).__path__):
        importlib.import_module(f"{_PACKAGE}.{module.name}")
    topics = list(Topic)
    ordered = sorted(
        _operations.values(), key=lambda each: (topics.index(each.topic), each.order, each.name)
    )
    return {each.name: each for each in ordered}


def call(chosen: Operation, arguments: Mapping[str, object], caller: "Caller") -> Reply:
    """Run an operation. Raises StrataError for anything that the caller can put right."""
    import sqlite3

    from strata.core import upkeep
    from strata.core.context import Context
    from strata.store.index.index import CORRUPTION

    try:
        request = convert(dict(arguments), chosen.request)
    except StrataError as error:
        raise UsageError(error.message) from None
    if caller.database and chosen.files_only:
        raise UsageError(
            f"`{chosen.name}` is for a ledger in git, not one in a database. "
            "Run it in a checkout, without STRATA_DATABASE_URL."
        )
    anew = False
    while True:
        context = Context(caller, anew=anew)
        try:
            if chosen.operators_only:
                context.require_operator(chosen.name)
            if caller.database and chosen.needs_code:
                context.require_code(f"`{chosen.command}`")
            if chosen.upkeep:
                upkeep.before(context)
            if chosen.is_act:
                from strata.core import acts

                result = acts.perform(context, chosen.function, request)
            else:
                result = chosen.function(context, request)
            dry_run = getattr(request, "dry_run", False)
            upkeep.after(context, mention_damage=chosen.upkeep, dry_run=dry_run)
            return Reply(result, list(dict.fromkeys(context.notices)))
        except MemoryError:
            advice = "The write was filed." if context.wrote else "Split the input, or free some."
            raise StrataError("too_large", f"There is not enough memory. {advice}") from None
        except (OSError, *CORRUPTION) as error:
            if isinstance(error, sqlite3.ProgrammingError | sqlite3.IntegrityError) and anew:
                raise
            if anew or context.wrote or isinstance(error, OSError):
                raise _storage_fault(error, caller, wrote=context.wrote) from None
            anew = True  # the index is disposable, so try once more with a new one
        finally:
            context.close()


def _storage_fault(error: Exception, caller: "Caller", *, wrote: bool) -> StrataError:
    advice = "Check the disk's space and permissions, or delete .strata/cache."
    if isinstance(error, OSError) and error.errno == errno.ENAMETOOLONG:
        advice = "Check the path."
    elif caller.database:
        advice = "Check the space and permissions of STRATA_HOME."
    done = "The write was filed, but then: " if wrote else ""
    return StrataError("storage", f"{done}{error}. {advice}")
