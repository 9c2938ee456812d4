"""The `strata` command: find the operation, parse, call, print. Every error ends here."""

import gc
import os
import sys

from strata import startup
from strata.model.errors import StrataError, UsageError, suggest

TYPE_CHECKING = False  # importing typing would slow every hook
if TYPE_CHECKING:
    from collections.abc import Sequence

    from strata.cli.output import Output
    from strata.core.registry import Operation

_BUG = 3  # the exit status


def main(arguments: "Sequence[str] | None" = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    # Under a locale that is not UTF-8, Python has escaped the bytes of UTF-8 arguments.
    words = [w.encode(errors="surrogateescape").decode(errors="surrogateescape") for w in words]
    gc.set_threshold(100_000)  # nearly all that a command allocates lives until it ends
    if words[:1] == ["hook"]:  # it follows every tool call, so it imports nothing that it can spare
        _hook(words[1:])
    startup.import_lightly("pathlib", "msgspec", "zstandard")
    if words == ["mcp"]:  # a client is waiting, so the parser is not even imported
        from strata.mcp.main import start

        return start([], print)
    startup.import_lightly("argparse")
    from strata.cli.output import HelpWanted, Output

    options = words[: words.index("--")] if "--" in words else words
    output = Output(json="--json" in options)
    try:
        try:
            status = _dispatch(words, output)
        except HelpWanted as wanted:
            output.text(str(wanted).rstrip())
            status = 0
        sys.stdout.flush()
    except StrataError as error:
        output.error(error.code, error.message)
        return error.exit_status
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `strata catalog | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:
        if os.environ.get("STRATA_DEBUG"):
            raise
        advice = "This is a bug in Strata. Set STRATA_DEBUG=1 for the traceback, and report it."
        output.error("bug", f"{type(error).__name__}: {error}. {advice}")
        return _BUG
    finally:
        gc.freeze()  # spares the interpreter a last collection on its way out
    return status


def _hook(words: list[str]) -> None:
    """Have the resident process answer, or else do the work here. Either way the process ends."""
    from strata.hooks import handover

    attempt = handover.attempt(words)
    startup.import_lightly("pathlib")
    from strata.hooks import main as hooks

    hooks.main(words, attempt)


def run() -> int:
    """The `strata` command. Tearing the interpreter down takes 5 ms, and is seldom needed."""
    status = main()
    threading = sys.modules.get("threading")
    if "atexit" in sys.modules or (threading and threading.active_count() > 1):
        return status
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except (OSError, AttributeError):
            return status
    os._exit(status)


def mcp() -> int:
    """The `strata-mcp` command."""
    return main(["mcp", *sys.argv[1:]])


def _dispatch(words: list[str], output: "Output") -> int:
    from strata.cli import arguments
    from strata.core import aliases, registry

    shared: list[str] = []
    while words and words[0] in ("--json", "-C"):
        count = 2 if words[0] == "-C" else 1
        if len(words) < count:
            raise UsageError("-C takes a folder. See `strata --help`.")
        shared += words[:count]
        words = words[count:]
    if words[:1] == ["help"] and len(words) > 1:
        words = [words[1], "--help"]
    if not words or words[0] in ("-h", "--help", "help", "--version"):
        from strata.cli import overview

        output.text(overview.text(words[0] if words else None))
        return 0
    name, *rest = aliases.ours(words)
    if name == "mcp":
        from strata.mcp.main import start

        return start([word for word in (*shared, *rest) if word != "--json"], output.text)
    if name == "hook":
        _hook([*rest, *shared])
    if name == "demo":
        from strata.cli.demo import main as demo

        return demo.main([*shared, *rest], output)
    if name == "serve":
        from strata.cli import serve

        return serve.main([*shared, *rest], output)
    if name == "launch":
        from strata.cli import launch

        return launch.main([*shared, *rest], output)
    if name == "completion":
        from strata.cli import completion

        return completion.main(rest, output)
    operation, rest = _find_operation(name, rest)
    given, options = arguments.parse(operation, [*shared, *rest])
    output.json = options.json or (given.get("format") == "json" and not operation.writes_formats)
    caller = output.caller(options.folder, sign=options.sign, database=options.database)
    reply = registry.call(operation, given, caller)
    reply.notices.extend(aliases.unread(os.environ))
    output.reply(reply)
    return reply.status


def _find_operation(name: str, rest: list[str]) -> tuple["Operation", list[str]]:
    """The operation that the first one or two words name, and the words that follow them."""
    from strata.cli.output import HelpWanted
    from strata.core import aliases, registry

    if operation := registry.find(name):
        return operation, rest
    second = rest[0] if rest else ""
    operation = registry.find(f"{name}-{second}")
    if operation and operation.group == name:
        return operation, rest[1:]
    operations = registry.load_all()
    steps = [each.name.partition("-")[2] for each in operations.values() if each.group == name]
    if steps:
        usage = f"usage: strata {name} {{{','.join(steps)}}} ... Each takes --help."
        raise HelpWanted(usage) if second in ("--help", "-h") else UsageError(usage)
    from strata.cli import overview

    hint = suggest(name, (*operations, *overview.SERVICES))
    if not hint.endswith("?"):
        hint = "See `strata --help`."
    raise UsageError(f"{name!r} is not a command. {aliases.instead(name) or hint}")
