"""`strata mcp`: reads the options, and starts the stdio server or the relay."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from strata.mcp import loop
from strata.mcp.residence import Residence
from strata.mcp.stdio import Server
from strata.model.errors import UsageError

_USAGE = """\
usage: strata mcp [--tools default|all] [--url URL] [-C FOLDER]

Serve memory to an agent over MCP, on standard input and output.

  --tools all   Offer every operation that an agent may use
  --url URL     Use a `strata serve`, with the token in STRATA_TOKEN (default: STRATA_URL)
  -C FOLDER     Run as if started there"""


def start(arguments: Sequence[str], show: Callable[[str], None]) -> int:
    """Serve until the input ends.

    The options are read by hand, since importing argparse would slow the first answer.
    """
    words: list[str] = []
    for argument in arguments:
        words += argument.split("=", 1) if argument.startswith("--") else [argument]
    if "--help" in words or "-h" in words:
        show(_USAGE)
        return 0
    options = dict(zip(words[::2], words[1::2], strict=False))
    tools = options.pop("--tools", "default")
    home = Path(options.pop("-C", ".")).absolute()
    url = options.pop("--url", None)
    if options or len(words) % 2 or tools not in ("default", "all"):
        raise UsageError(
            "The options are `--tools all`, `--url` and `-C`. See `strata mcp --help`."
        )
    if url is not None or os.environ.get("STRATA_URL", "").strip():
        from strata.mcp.relay import Relay

        loop.serve(Relay(home, tools == "all", url).answer)
    else:
        server = Server(home, tools == "all")
        with closing(server), closing(Residence(home, server.answer)) as residence:
            loop.serve(residence.answer)
    return 0
