"""How long each of the console's views takes on a large ledger."""

import json
import re
import shutil
import statistics
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

from bench import kept, ledgers
from bench.common import ROUNDS, STRATA, Project, Prose, table

RECORDS, VERDICTS, DELIVERIES = 100_000, 3000, 3000
_FILE = "app/part_0/module_0.py"


def _add(project: Project, what: str, count: int, harness: str) -> None:
    adding = Project(project.path, fresh=False)
    adding.environment |= {
        "PYTHONPATH": str(Path(__file__).resolve().parent.parent),
        "STRATA_HARNESS": harness,
        "STRATA_EMBEDDING_MODEL": "none",
    }
    adding.run(sys.executable, "-m", "bench.past", what, count)


def _with_verdicts(work: Path) -> Project:
    """A copy of the kept project, with a document and verdicts. It is kept too."""
    path = work / "project"
    if not path.exists():
        part = work / "project.part"
        shutil.rmtree(part, ignore_errors=True)
        shutil.copytree(kept.ours(work.with_name("scale"), RECORDS).path, part)
        project = Project(part, fresh=False)
        project.write({"CONTRIBUTING.md": f"# Steps\n\nAlways test {_FILE} first. {Prose()(40)}\n"})
        _add(project, "verdicts", VERDICTS, "claude-code")
        project.commit()
        project.run("git", "tag", "--force", kept.BUILT)
        part.rename(path)
    return kept.restore(Project(path, fresh=False))


def build(work: Path) -> Project:
    project = _with_verdicts(work)
    _add(project, "deliveries", DELIVERIES, "codex")
    files = ledgers.code(RECORDS)
    project.write({file: files[file].replace(" * ", " ** ") for file in list(files)[:10]})
    return project


def measure(project: Project) -> None:
    environment = project.environment | {
        "STRATA_HARNESS": "human",
        "STRATA_EMBEDDING_MODEL": "none",
    }
    command = (STRATA, "serve", "--sources", "--json", "--port", "0")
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
    file = f"/code?at={_FILE}"
    filing = re.findall(r"/excerpts/\w+/file", get(file)[1])[0]
    views = {
        "Fleet": "/",
        "A scope's context": "/scopes/project?tab=context",
        "Records": "/records",
        "Search, by keyword": f"/records?q={task}",
        "A drifted record": record,
        "Its confirmation": f"{record}/retract",
        "Inbox": "/inbox",
        "View as, with a task": f"/view-as?task={task}",
        "View as, the hooks": f"/view-as?show=hooks&task={task}&files={_FILE}&error={task}",
        "Code": "/code",
        "A file": file,
        "A symbol": f"{file}%23step_0_1",
        "An excerpt": f"/records/{filing.split('/')[2]}",
        "Filing it": filing,
        "New record": "/new",
        "Replace": f"{record}/replace",
        "Log": "/log",
        "Turned down": "/declined",
        "Freshness": "/freshness",
        "Audit": "/audit",
        "Reliability": "/reliability",
    }
    rounds = [{name: get(path)[0] for name, path in views.items()} for _ in range(ROUNDS)]
    times = {name: statistics.median(took[name] for took in rounds) for name in views}
    table(
        (f"Median of {ROUNDS}, {RECORDS:,} records", "Time", "Against Records"),
        *(
            (name, f"{1000 * took:.0f} ms", f"{took / times['Records']:.1f}")
            for name, took in times.items()
        ),
    )


def run(work: Path) -> None:
    measure(build(work))
