"""`strata serve`: the console, the HTTP API and remote MCP over this checkout."""

import argparse
import gc
import ipaddress
import os
import re
import sys
from contextlib import closing, suppress
from urllib.parse import urlsplit

from msgspec.structs import replace

from strata.cli.arguments import Parser
from strata.cli.output import Output
from strata.cli.overview import SERVICES
from strata.core import upkeep
from strata.core.context import Context
from strata.store.token_stores import tokens_of

_PORT = 7411
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def _interval(text: str) -> int:
    if not (match := re.fullmatch(r"([1-9]\d{0,5})([smhd])", text)):
        raise argparse.ArgumentTypeError("give a time such as 30s, 10m, 6h or 1d")
    return int(match[1]) * _SECONDS[match[2]]


def _origin(text: str) -> str:
    with suppress(ValueError):
        url = urlsplit(text.lower())
        usual = {"http": 80, "https": 443}.get(url.scheme)
        if usual and url.hostname and url.path in ("", "/") and "@" not in url.netloc:
            host = url.netloc.rpartition(":")[0] if url.port == usual else url.netloc
            return f"{url.scheme}://{host}"
    raise argparse.ArgumentTypeError("give one with no path, such as https://memory.example.com")


def make_parser() -> Parser:
    about = f"{SERVICES['serve'][1]} It prints a link that signs you in."
    parser = Parser("serve", about, "serve --recheck 6h --sync 1m")
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="The address to listen on (default: 127.0.0.1)")
    add("--port", type=int, default=_PORT, help=f"0 takes any free one (default: {_PORT})")
    add("--url", type=_origin, action="append", help="Where users reach it, as behind a proxy")
    add("--rate", type=int, default=1200, metavar="N", help="Each token's requests a minute (1200)")
    add("--run-commands", action="store_true", help="Let callers run what `strata allow` lists")
    add("--sources", action="store_true", help="Give callers the documents and git history too")
    add("--recheck", type=_interval, metavar="EVERY", help="Re-run allowed proofs this often")
    add("--sync", type=_interval, metavar="EVERY", help="Exchange events with git's remote")
    parser.add_database_url()
    add("--vector-store", metavar="STORE", help="file, pgvector, or the URL of one or of Qdrant")
    add("-C", metavar="FOLDER", default=".", help="Run as if started there")
    return parser


def _is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback


def _prepare(context: Context, url: str) -> None:
    from strata.ops import configure

    if configure.start(context, url):
        context.notices.append(
            "The database had no base, so one was started. `strata import` brings a ledger in."
        )
    elif notice := configure.mismatch(context):
        context.notices.append(notice)
    if context.checkout.has_code:
        context.notices.append(f"Anchors are checked against {context.checkout.root}.")
    else:
        context.notices.append("There is no checkout here, so anchors are unchecked.")


def main(words: list[str], output: Output) -> int:
    parser = make_parser()
    options = parser.parse_args(words)
    if not 0 <= options.port <= 65_535 or options.rate < 0:
        parser.error("--port is from 0 to 65535, and --rate is 0 or more")
    if options.vector_store is not None:
        os.environ["STRATA_VECTOR_STORE"] = options.vector_store
    caller = output.caller(options.C, database=options.database_url)
    if caller.database and options.sync:
        parser.error("--sync exchanges ledger files, and a database has none")
    with closing(Context(caller)) as context:
        if caller.database:
            _prepare(context, caller.database)
        upkeep.before(context)
        checkout = context.checkout
        author = context.author
        notices = context.notices
    if not checkout.has_code and (options.run_commands or options.recheck):
        parser.error("--run-commands and --recheck need a checkout to run commands in")
    root = checkout.root if checkout.has_code else caller.cwd.resolve()
    # The link gives an operator's rights, so only an operator gets it.
    owner = replace(author, session=None) if author.is_operator else None
    if not owner:
        notices.append(
            "No operator started it, so there is no link. Sign in with a token from "
            "`strata token create NAME --operator`."
        )

    from strata.server import git_sync, listening, login
    from strata.server.site import ServerSettings, Site

    if options.sync:
        git_sync.upstream(root)
    gc.set_threshold(2000)  # this process lives long, unlike other commands
    settings = ServerSettings(
        root=root,
        name=root.name if checkout.has_code else str(checkout.database).rpartition("/")[2],
        owner=owner,
        origins=tuple(options.url or ()),
        rate=options.rate,
        run_commands=options.run_commands,
        sources=options.sources,
        recheck_every=options.recheck,
        sync_every=options.sync,
        database=caller.database,
    )
    with listening.bind(options.host, options.port) as listener:
        site = Site(settings, tokens_of(checkout))
        address, port = listener.getsockname()[:2]
        if not (_is_loopback(address) or any(o.startswith("https:") for o in settings.origins)):
            notices.append("Tokens will cross the network in clear. Put a TLS proxy in front.")
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        origin = settings.origins[0] if settings.origins else url
        link = f"{origin}{login.PATH}?token={site.holders.link}" if owner else None

        def ready() -> None:
            if output.json:
                output.value({"url": url, "link": link, "notices": notices})
            else:
                lines = [f"Serving {checkout.database or root} at {url}", *notices]
                if link:
                    lines.append(f"Sign in: {link}")
                output.text("\n".join(lines))
            sys.stdout.flush()

        with suppress(KeyboardInterrupt):
            listening.serve(site, listener, ready)
    return 0
