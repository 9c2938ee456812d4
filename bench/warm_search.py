"""A search by a running MCP server, beside a numpy scan of its vectors and another revision's.

It is in processor time, of all the server's threads, and needs Linux.
"""

import json
import os
import random
import shutil
import statistics
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from bench import cold, kept, ledgers
from bench.clients import mcp_server
from bench.common import STRATA, Project, Prose, table
from bench.stand_ins import EMBEDDED

ROUNDS = 41
TARGET = 3
# The same vectors as a matrix of floats in memory, times one vector, and then the best ten.
_SCAN = """
import statistics, sys, time
from pathlib import Path
import numpy as np
from strata.search.stores.local import LocalVectorStore
stored = LocalVectorStore(Path(sys.argv[1])).table()
vectors, times = stored["vector"] * stored["step"][:, None], []
for wanted in vectors[: int(sys.argv[2])]:
    start = time.process_time()
    np.argpartition(vectors @ wanted, -10)
    times.append(time.process_time() - start)
print(statistics.median(times))
"""


def _processor_time(pid: int) -> float:
    return time.clock_gettime((~pid << 3) | 2)  # the id that `clock_getcpuclockid` gives


def _peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


def _queries(size: int) -> list[str]:
    """Words from the titles of live records that the model has embedded. Each is asked once."""
    replaced = set(ledgers.replaced(size))
    drafts = [d for d in ledgers.drafts(size, Prose())[:EMBEDDED] if d["slug"] not in replaced]
    return [" ".join(d["title"].split()[:6]) for d in random.Random(3).sample(drafts, ROUNDS + 1)]


def _searches(projects: list[Project], queries: list[str]) -> list[tuple[float, float]]:
    """Each one's median time, of searches that take turns, and its peak memory."""
    with ExitStack() as stack:
        servers = [stack.enter_context(mcp_server(p, (STRATA, "mcp"))) for p in projects]
        times: dict[int, list[float]] = {pid: [] for pid, _ in servers}
        for query in queries:
            for pid, ask in servers:
                start = _processor_time(pid)
                answer = json.dumps(ask("tools/call", name="search", arguments={"query": query}))
                times[pid].append(_processor_time(pid) - start)
                assert query in answer and "keyword" not in answer, answer
        return [(statistics.median(times[pid][1:]), _peak_megabytes(pid)) for pid in times]


def _row(work: Path, size: int) -> tuple[str, ...]:
    ours = kept.ours(work.with_name("scale"), size)
    theirs = cold.others_project(work.parent, size, ours)
    theirs.environment["PYTHONPATH"] = str(work / "against/src")
    vectors = max(ours.path.glob(".git/strata/vectors/*.i8"), key=os.path.getmtime)
    copied = theirs.path / vectors.relative_to(ours.path)
    if not copied.exists():
        copied.parent.mkdir(exist_ok=True)
        shutil.copy(vectors, copied)
    (now, peak), (then, _) = _searches([ours, theirs], _queries(size))
    ours.environment["OPENBLAS_NUM_THREADS"] = "1"  # or those that wait would count too
    scan = float(ours.run(sys.executable, "-c", _SCAN, vectors, ROUNDS))
    times = (f"{seconds * 1000:.1f} ms" for seconds in (now, then, scan))
    return f"{size:,}", *times, f"{now / scan:.1f}", f"{then / scan:.1f}", f"{peak:.0f} MB"


def run(work: Path) -> None:
    shutil.rmtree(work / "against", ignore_errors=True)
    cold.unpack(cold.AGAINST, work / "against")
    times = (f"Warm `search`, median of {ROUNDS}", cold.AGAINST, "A numpy scan")
    ratios = (f"Over the scan (target at 100,000: {TARGET})", cold.AGAINST)
    table(("Records", *times, *ratios, "Peak memory"), *(_row(work, n) for n in cold.SIZES))
