"""Servers on PostgreSQL, beside one server on files: the sizing in docs/internals/figures.md.

The servers, the database and the clients all share this machine. It needs Linux and `make tools`.
"""

import os
import random
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from bench import kept, ledgers
from bench.common import STRATA, Project, Prose, table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.places import empty_folder
from support.postgres import Postgres, sql
from support.server import serving
from support.server_load import Cluster, Load

RECORDS = int(os.environ.get("STRATA_BENCH_RECORDS", 100_000))
SECONDS = 8
_LOCKED = (
    "SELECT active_time + idle_in_transaction_time FROM pg_stat_database"
    " WHERE datname = current_database()"
)


def cpu(servers: list) -> float:
    stats = (Path(f"/proc/{s.process.pid}/stat").read_text().split() for s in servers)
    return sum(int(stat[13]) + int(stat[14]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def _peak(server) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


def _bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _loaded(servers: list, tokens: list[str], work) -> tuple[int, str, str, str, str]:
    before, start = cpu(servers), time.perf_counter()
    with Load([server.url for server in servers], tokens, work).running() as load:
        time.sleep(SECONDS)
    times = sorted(seconds * 1000 for _, seconds in load.seconds)
    rate, each = len(times) / (time.perf_counter() - start), (cpu(servers) - before) / len(times)
    spread = (statistics.median(times), times[int(len(times) * 0.95)])
    return len(times), f"{rate:.0f}", *(f"{ms:,.0f} ms" for ms in (*spread, each * 1000))


def works() -> dict:
    """What a client does, for each kind of request."""
    prose = Prose(4)
    titles = [draft["title"] for draft in ledgers.drafts(1000, Prose())]
    return {
        "claim": lambda ask, _: ask("claim", kind="decision", title=prose(10), why=prose(25)),
        "brief": lambda ask, _: ask("brief", task=" ".join(random.choice(titles).split()[:6])),
        "hook": lambda ask, _: ask("hook", event="read", files=["README.md"]),
    }


def run(work: Path) -> None:
    # Not below `work`, where a server would take this repository for its checkout.
    with tempfile.TemporaryDirectory() as scratch:
        _run(Path(scratch), kept.ours(work.with_name("scale"), RECORDS))


def _run(work: Path, source: Project) -> None:
    prose, folder = Prose(5), empty_folder(work)
    jobs = works()
    rows = []

    def measure(name: str, servers: list, tokens: list[str]) -> None:
        for operation, job in jobs.items():
            for clients in (1, 64):
                figures = _loaded(servers, tokens[:clients], job)[1:]
                rows.append((name, f"`{operation}`", clients, *figures))

    source.environment["STRATA_HARNESS"] = "human"
    backup = work / "backup.json"
    backup.write_text(source.run(STRATA, "export", "--format", "json"))
    with serving(folder.at(source.path)) as server:
        measure("Files, 1 server", [server], [server.token(f"agent{n}") for n in range(64)])
    kept.restore(source)

    with closing(Postgres()) as postgres:
        url = postgres.database()
        base = folder.using(STRATA_DATABASE_URL=url)
        base("init")
        start = time.perf_counter()
        base.operator("import", backup)
        moved = time.perf_counter() - start
        size = "pg_total_relation_size('strata_events')"
        [(events, stored)] = sql(url, f"SELECT last, {size} FROM strata_base")
        start = time.perf_counter()
        with Cluster(base, 1) as cluster:
            caught_up, [server] = time.perf_counter() - start, cluster.servers
            index = _bytes(Path(server.place.env["STRATA_HOME"]))
            tokens = [server.token(f"agent{n}") for n in range(64)]
            [(before,)] = sql(url, _LOCKED)
            claims = _loaded([server], tokens[:1], jobs["claim"])[0]
            time.sleep(11)  # an idle connection reports its statistics within ten seconds
            locked = (sql(url, _LOCKED)[0][0] - before) / claims
            measure("PostgreSQL, 1 server", [server], tokens)
            peak, lead = _peak(server), server.client("lead", "--operator")
            doomed, start = lead.note(prose(10)), time.perf_counter()
            lead("redact", id=doomed)
            redacted = time.perf_counter() - start
        with Cluster(base, 3) as cluster:
            measure("PostgreSQL, 3 servers", cluster.servers, tokens)

    heading = ("Ledger", "Request", "Clients", "A second", "Median", "p95", "Servers' CPU for each")
    table(heading, *rows)
    print()
    table(
        (f"{RECORDS:,} records, {events:,} events", "Measured"),
        ("`import` into PostgreSQL", f"{events / moved:,.0f} events a second"),
        ("A new server catching up", f"{events / caught_up:,.0f} events a second"),
        ("PostgreSQL's table and its indexes", f"{stored / events:,.0f} bytes an event"),
        ("A server's index", f"{index / events:,.0f} bytes an event"),
        ("A server's peak memory, with no model", f"{peak:.0f} MB"),
        ("A redaction", f"{redacted:.1f} s"),
        ("Time in PostgreSQL for a claim, which bounds the lock", f"{locked:.1f} ms"),
    )
