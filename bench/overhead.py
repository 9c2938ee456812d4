"""What anchors add to a brief: the same 10,000 records with and without them, no code changed."""

import random
from pathlib import Path

from bench.common import RECORDS, STRATA, Project, Prose, medians, table, timed

PER_FILE, ROUNDS = 20, 31


def code_and_records() -> tuple[dict[str, str], list[dict], list[dict]]:
    """Files of functions, a draft for each function, and the anchor that would join them."""
    prose, files, drafts, anchors = Prose(), {}, [], []
    for number in range(RECORDS):
        file, name = (
            f"src/part{number // 500}/module{number // PER_FILE}.py",
            f"{prose(1)}_{number}",
        )
        body = "".join(f"    {prose(1)} = {prose(1)}({prose(1)})\n" for _ in range(8))
        files[file] = f"{files.get(file, '')}def {name}():\n{body}\n\n"
        drafts.append({"kind": "decision", "title": prose(10), "why": prose(25)})
        anchors.append({"anchors": [f"{file}#{name}"]})
    return files, drafts, anchors


def run(work: Path) -> None:
    files, drafts, anchors = code_and_records()
    plain, anchored = Project(work / "plain"), Project(work / "anchored")
    for project in (plain, anchored):
        project.write(files)
        project.run(STRATA, "init")
        project.commit()
        project.load(
            drafts if project is plain else [a | b for a, b in zip(drafts, anchors, strict=True)]
        )
        project.commit()
    chosen = random.Random(1)
    task, file = " ".join(chosen.choice(drafts)["title"].split()[:4]), chosen.choice(list(files))
    rows = []
    for options in ((), ("--task", task), ("--task", task, "--file", file)):
        a, b = medians(
            lambda options=options: timed(anchored, STRATA, "brief", *options),
            lambda options=options: timed(plain, STRATA, "brief", *options),
            ROUNDS,
        )
        name = " ".join(("brief", *options[::2]))
        rows.append((f"`{name}`", f"{a * 1000:.0f} ms", f"{b * 1000:.0f} ms", f"{a / b:.2f}"))
    table((f"Median of {ROUNDS}, {RECORDS:,} records", "Anchored", "Not anchored", "Ratio"), *rows)
