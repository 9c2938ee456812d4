"""How long each of the console's views takes on a large ledger."""

import json
import re
import statistics
import subprocess
import time
import urllib.request
from pathlib import Path

from bench import ledgers
from bench.common import ROUNDS, STRATA, Project, Prose, table

RECORDS, IMPORTS = 100_000, 10


def build(path: Path) -> Project:
    project, files = Project(path), ledgers.code(RECORDS)
    project.write(files)
    project.run(STRATA, "init")
    project.commit()
    found, each = ledgers.drafts(RECORDS, Prose()), RECORDS // IMPORTS
    for start in range(0, RECORDS, each):
        project.load(found[start : start + each])
    project.commit()
    project.write({file: files[file].replace(" * ", " ** ") for file in list(files)[:10]})
    return project


def measure(project: Project) -> None:
    environment = project.environment | {
        "STRATA_HARNESS": "human",
        "STRATA_EMBEDDING_MODEL": "none",
    }
    command = (STRATA, "serve", "--json", "--port", "0")
    with subprocess.Popen(
        command, cwd=project.path, env=environment, stdout=subprocess.PIPE
    ) as server:
        try:
            _views(json.loads(server.stdout.readline()))
        finally:
            server.terminate()


def _views(started: dict[str, str]) -> None:
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
    browser = urllib.request.build_opener(*handlers)
    browser.open(started["link"]).read()

    def get(path: str) -> tuple[float, str]:
        start = time.perf_counter()
        text = browser.open(started["url"] + path).read().decode()
        return time.perf_counter() - start, text

    start = time.perf_counter()
    while "Still checking" in (inbox := get("/inbox")[1]):
        pass
    print(f"The first pass over the anchors took {time.perf_counter() - start:.0f} s.\n")
    record, task = re.findall(r"/records/\w{64}", inbox)[-1], Prose()(4).replace(" ", "+")
    views = {
        "Fleet": "/",
        "A scope's context": "/scopes/project?tab=context",
        "Records": "/records",
        "Search, by keyword": f"/records?q={task}",
        "A drifted record": record,
        "Its confirmation": f"{record}/retract",
        "Inbox": "/inbox",
        "View as, with a task": f"/view-as?task={task}",
        "Log": "/log",
        "Turned down": "/declined",
        "Freshness": "/freshness",
        "Audit": "/audit",
        "Reliability": "/reliability",
    }
    times = {name: [get(path)[0] for _ in range(ROUNDS)] for name, path in views.items()}
    table(
        (f"Median of {ROUNDS}, {RECORDS:,} records", "Time"),
        *((name, f"{1000 * statistics.median(took):.0f} ms") for name, took in times.items()),
    )


def run(work: Path) -> None:
    measure(build(work / "project"))
