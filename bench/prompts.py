"""How often the prompt hook speaks: when memory holds nothing relevant, and when it does."""

import hashlib
import itertools
import os
import re
import shutil
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import strata
from bench.common import STRATA, Project, table
from bench.sets import DATA, HALVES, Row, begun, filled, groups, half, share
from strata.core.warm import Warm
from strata.hooks import main
from strata.hooks.call import Call

_WRITTEN = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_MOST_OF_A_KIND = 120
_sessions = itertools.count()
_warm = Warm()
# The hook's output is read for ids, so it must have given up on nothing.
_PATIENCE = {"STRATA_HOOK_SECONDS": "600"}


def _some(rows: list[Row], start: int = 0) -> list[Row]:
    ordered = sorted(rows, key=lambda row: hashlib.sha256(row["id"].encode()).digest()[1:])
    return ordered[start : start + _MOST_OF_A_KIND]


def wordy(row: Row) -> Row:
    frames = _WRITTEN["wordy"]
    frame = frames[hashlib.sha256(row["id"].encode()).digest()[-1] % len(frames)]
    return row | {"text": frame.format(row["text"].rstrip(".?") + ".")}


def corpora() -> dict[str, list[Row]]:
    return groups("gitbugs", "corpus") | {"cosqa": groups("cosqa", "corpus")["all"]}


def related() -> dict[str, list[Row]]:
    tasks = [{"id": key, "text": text, "relevant": [key]} for key, text in _WRITTEN["adr"].items()]
    return {
        "adr": tasks,
        **groups("gitbugs", "queries"),
        "cosqa": groups("cosqa", "queries")["all"],
    }


def unrelated(memory: str) -> Iterator[tuple[str, Row]]:
    """Prompts that were written about something else, each with its kind."""
    for kind in ("chat", "everyday"):
        yield from ((kind, {"id": text, "text": text}) for text in _WRITTEN[kind])
    yield from (("everyday, wordy", wordy({"id": t, "text": t})) for t in _WRITTEN["everyday"])
    for group, reports in groups("gitbugs", "corpus").items():
        if group != memory:
            for row in _some(reports):
                yield "bug titles", row | {"text": row["text"].partition("\n")[0]}
            yield from (("whole bug reports", row) for row in _some(reports, _MOST_OF_A_KIND)[:60])
    for other, kind in (("cosqa", "web queries"), ("adr", "ADR tasks")):
        if other != memory:
            yield from ((kind, row) for row in _some(related()[other]))


def memory_of(name: str, work: Path, *, fresh: bool = True) -> tuple[Project, Callable[[str], str]]:
    if name != "adr":
        return filled(work / name, corpora()[name], fresh=fresh)
    project = begun(work / name, fresh=fresh)
    shutil.copytree(DATA / "adr", project.path / "adr", dirs_exist_ok=True)
    project.run(STRATA, "ingest", "adr")
    memory = strata.open(project.path, harness="codex")

    def source_of(key: str) -> str:
        file = Path(memory.show(key).anchors[0].file)
        return f"{file.parent.name}/{file.name.partition('-')[0]}"

    return project, source_of


def embedded_memory_of(name: str, work: Path) -> tuple[Project, Callable[[str], str]]:
    """Embedding takes minutes, so the base of an earlier run is used again."""
    project, source_of = memory_of(name, work, fresh=False)
    project.run(STRATA, "index")
    shutil.rmtree(project.path / ".git/strata/deliveries", ignore_errors=True)
    shutil.rmtree(project.path / ".git/strata/activity", ignore_errors=True)
    return project, source_of


def offered(project: Project, prompt: str, *, resident: bool = False) -> list[str]:
    """The ids that the hook gives a new session. This is `strata hook`, less the process."""
    payload = {"session_id": f"s{next(_sessions)}", "cwd": str(project.path), "prompt": prompt}
    call = Call("plain", "prompt", payload, os.environ)
    call.warm = _warm if resident else None
    home = main._home(call)
    assert home
    answer, outcome = main._answer(call, home)
    assert outcome in ("spoke", "quiet")
    return re.findall(r"^- \[([0-9a-f]+)\]", str(answer["context"]), re.M) if answer else []


def run(work: Path) -> None:
    if not all((DATA / name).is_dir() for name in ("adr", "gitbugs", "cosqa")):
        print(f"Skipped: the sets are not in {DATA}. See docs/internals/figures.md.")
        return
    for resident in (False, True):
        print("With a resident process:\n" if resident else "Cold:\n")
        measure(work, HALVES, resident=resident)


def measure(work: Path, halves: Sequence[str], *, resident: bool) -> None:
    os.environ.update(_PATIENCE)
    seen: dict[tuple[str, str, str], list[bool]] = defaultdict(list)
    tasks, kinds = related(), {}
    for name, prompts in tasks.items():
        project, source_of = embedded_memory_of(name, work)
        for kind, row in unrelated(name):
            if half(row["id"]) not in halves:
                continue
            spoke = bool(offered(project, row["text"], resident=resident))
            for group in (name, kinds.setdefault(kind, kind), "all"):
                seen[half(row["id"]), group, "unrelated"].append(spoke)
        for row in (row for row in prompts if half(row["id"]) in halves):
            for column, text in (("right", row["text"]), ("wordy", wordy(row)["text"])):
                found = set(map(source_of, offered(project, text, resident=resident)))
                for group in (name, "all"):
                    seen[half(row["id"]), group, column].append(bool(found & {*row["relevant"]}))
                    if column == "right":
                        seen[half(row["id"]), group, "related"].append(bool(found))
    for name in _PATIENCE:
        del os.environ[name]

    def cell(*key: str) -> str:
        return f"{share(seen[key])} of {len(seen[key])}"

    for part in halves:
        head = ("Unrelated: speaks", "Related: speaks", "With the right record", "Said at length")
        columns = ("unrelated", "related", "right", "wordy")
        rows = ((name, *(cell(part, name, c) for c in columns)) for name in (*tasks, "all"))
        table((f"Memory, {part} prompts", *head), *rows)
        print()
        table(("Unrelated prompts", "Speaks"), *((k, cell(part, k, "unrelated")) for k in kinds))
        print()
