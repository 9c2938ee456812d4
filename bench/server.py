"""One server and 64 clients, beside another revision's: `make bench ONLY=server AGAINST=main`.

Each revision has its own copy of a project, in files and in PostgreSQL. Those and their indexes are
kept, and are put back as they were before each run. It needs what `fleet` does.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from bench import clients, cold, fleet, kept
from bench.common import STRATA, Project, table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.places import empty_folder
from support.postgres import Postgres, sql
from support.server import serving

CLIENTS = 64
SECONDS = float(os.environ.get("STRATA_BENCH_SECONDS", 2))
TARGET = 5
_MAKE_TOKENS = """
import logging, sys, strata
logging.disable()
for n in range(int(sys.argv[1])):
    print(strata.open().token_create(f"agent{n}").token)
"""

# For each kind of request: how many a second, and the server's processor time for each.
Figures = dict[str, tuple[float, float]]


def _measure(server, tokens: list[str]) -> Figures:
    figures = {}
    # Claims come last, so that both revisions' reads are of the same records.
    for name, work in reversed(fleet.works().items()):
        clients.load(server.url, tokens, work, 1)  # imports, and each session's first call
        before = fleet.cpu([server])
        start = time.perf_counter()
        count = clients.load(server.url, tokens, work, SECONDS)
        seconds = time.perf_counter() - start
        figures[name] = count / seconds, (fleet.cpu([server]) - before) / count
    return figures


def _as_operator(place, *command: object) -> str:
    """Run a command with no limit on its time, as moving a large ledger takes minutes."""
    return subprocess.check_output(command, cwd=place.path, env=place.operator.env, text=True)


def _tokens(place) -> list[str]:
    """Made by the revision that will take them, since ours would build its index again."""
    return _as_operator(place, sys.executable, "-c", _MAKE_TOKENS, str(CLIENTS)).split()


def _on_files(outside: Path, project: Project, code: Path) -> Figures:
    place = empty_folder(outside).at(project.path).using(PYTHONPATH=str(code))
    tokens = _tokens(place)
    try:
        with serving(place) as server:
            return _measure(server, tokens)
    finally:
        kept.restore(project)


def _fill(postgres: Postgres, work: Path, source: Project, outside: Path) -> str:
    """Make a database that holds the project and the clients' tokens, and give its name."""
    url = postgres.database()
    dump = work / "database.dump"
    if dump.exists():
        postgres.tool("pg_restore", "--dbname", url, dump)
    else:
        base = empty_folder(outside / "importing")
        backup = outside / "backup.json"
        backup.write_text(_as_operator(base.at(source.path), STRATA, "export", "--format", "json"))
        base = base.using(STRATA_DATABASE_URL=url)
        base("init")
        _as_operator(base, STRATA, "import", backup)
        (work / "tokens.json").write_text(json.dumps(_tokens(base)))
        postgres.tool("pg_dump", "--format=custom", "--compress=0", "--file", outside / "dump", url)
        shutil.move(outside / "dump", dump)
    name = url.rpartition("/")[2]
    others = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
    sql(postgres.url("postgres"), others, name)  # one that is in use cannot be copied
    return name


def _copy_index(source: Path, target: Path) -> None:
    """Copy into the same file, since an index that has moved is built again."""
    with closing(sqlite3.connect(source)) as origin, closing(sqlite3.connect(target)) as copy:
        origin.backup(copy)


def _on_postgres(home: Path, outside: Path, url: str, code: Path, tokens: list[str]) -> Figures:
    place = empty_folder(outside).using(
        STRATA_DATABASE_URL=url, STRATA_HOME=str(home), PYTHONPATH=str(code)
    )
    indexes = "databases/*/cache/index.sqlite"
    before_claims = home / "before-claims.sqlite"
    if before_claims.exists():
        _copy_index(before_claims, next(home.glob(indexes)))
    with serving(place) as server:
        _copy_index(next(home.glob(indexes)), before_claims)
        return _measure(server, tokens)


def _rows(ledger: str, new: Figures, old: Figures) -> list[tuple[str, ...]]:
    rows = []
    for name, (rate, cpu) in new.items():
        old_rate, old_cpu = old[name]
        verdict = f"{rate / old_rate:.1f}" + ("" if rate >= TARGET * old_rate else ", missed")
        times = (f"{cpu * 1000:.1f} ms", f"{old_cpu * 1000:.1f} ms", f"{old_cpu / cpu:.1f}")
        rows.append((ledger, f"`{name}`", f"{rate:.0f}", f"{old_rate:.0f}", verdict, *times))
    return rows


def compare(work: Path, size: int, codes: dict[str, Path]) -> list[tuple[str, ...]]:
    source = kept.ours(work.with_name("scale"), size)
    projects = {"ours": source, "theirs": cold.others_project(work.parent, size, source)}
    work /= str(size)
    work.mkdir(exist_ok=True)
    on_postgres = []
    # Not below `work`, where a server would take this repository for its checkout.
    with tempfile.TemporaryDirectory() as scratch, closing(Postgres()) as postgres:
        on_files = [_on_files(Path(scratch), projects[name], codes[name]) for name in codes]
        filled = _fill(postgres, work, source, Path(scratch))
        tokens = json.loads((work / "tokens.json").read_text())
        for name, code in codes.items():
            sql(postgres.url("postgres"), f"CREATE DATABASE {name} TEMPLATE {filled}")
            sql(postgres.url("postgres"), "CHECKPOINT")  # now, and not while it is measured
            home = work / f"postgres-{name}"
            on_postgres.append(_on_postgres(home, Path(scratch), postgres.url(name), code, tokens))
    return _rows("Files", *on_files) + _rows("PostgreSQL", *on_postgres)


def run(work: Path) -> None:
    shutil.rmtree(work / "against", ignore_errors=True)
    cold.unpack(cold.AGAINST, work / "against")
    codes = {"ours": cold.ROOT / "src", "theirs": work / "against/src"}
    for size in cold.SIZES:
        rows = compare(work, size, codes)
        rates = ("A second", cold.AGAINST, f"Ratio (target: {TARGET})")
        times = ("Processor time for each", cold.AGAINST, "Ratio")
        table((f"{size:,} records", "Request", *rates, *times), *rows)
        print()
