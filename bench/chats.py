"""Whether what was settled in one chat reaches another vendor's agent before it edits.

Each chat is a transcript of Claude Code's, a day after the one before. Then Codex is given a bug
report, and reads the file that it has to change.
"""

import json
import os
import re
import statistics
import tomllib
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path

from bench import prompts
from bench.common import STRATA, Project, table
from bench.sets import DATA, Row, share
from strata.briefs.compiler import tokens_in
from strata.hooks import main
from strata.hooks.call import Call

_MOST_TOKENS = 2000
# Model-labelled: what the agent has to hear of each decision, as patterns that must all be found.
_NEEDED = {
    "budget": [r"\b7\b"],
    "deploywave": [r"deepest", r"tier asc", r"name A-Z", r"canar[^.]*wave 0", r"already live"],
    "featflag": [
        r'user_id \+ \\?":\\?" \+ flag_name',
        "utf-8",
        "bucket < percent",
        "@corp",
        "beta-",
    ],
    "listmerge": [r"union", r"de-dup|no repeats", r"base"],
    "pluralize": [r"persons", r"indexes", r"matrixes"],
    "sched": [r"back-to-back", r"highest priority", r"shorter est_runtime"],
    "statetrans": [
        r"on_hold",
        r"only (from returned|way into refunded)",
        r"case-insens",
        "lowercase",
    ],
    "dedupe-amended": [r"calendar day", r"most-filled", r"primary"],
    "overage-amended": [r"ceil", r"\b25\b", r"before (the )?block", r"50-unit"],
}


def _rows(name: str) -> list[Row]:
    text = (DATA / "chats" / f"{name}.jsonl").read_text(encoding="utf-8")
    return [json.loads(line) for line in text.splitlines()]


def _own_set() -> tuple[list[Row], list[Row]]:
    """The tasks and the chats of chats.toml, in the public set's shape."""
    tasks = []
    chats = []
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    for name, case in tomllib.loads(text).items():
        names = [f"{name}-{number}" for number in range(len(case["sessions"]))]
        tasks.append(case | {"id": name, "prompt": case["report"], "chats": names})
        for session, messages in zip(names, case["sessions"], strict=True):
            roles = cycle(("user", "assistant"))
            turns = [{"role": next(roles), "text": message} for message in messages]
            chats.append({"id": session, "turns": turns})
    return tasks, chats


def _write_transcript(home: Path, project: Path, chat: Row, began: datetime) -> None:
    folder = home / ".claude" / "projects" / re.sub("[^A-Za-z0-9]", "-", str(project))
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{chat['id']}.jsonl").open("w", encoding="utf-8") as transcript:
        for minute, turn in enumerate(chat["turns"]):
            entry = {
                "type": turn["role"],
                "sessionId": chat["id"],
                "cwd": str(project),
                "timestamp": (began + timedelta(minutes=minute)).isoformat(),
                "message": {
                    "role": turn["role"],
                    "content": [{"type": "text", "text": turn["text"]}],
                },
            }
            print(json.dumps(entry), file=transcript)


def _project(path: Path, chats: Sequence[Row], files: Sequence[str]) -> Project:
    project = Project(path)
    project.write(dict.fromkeys(files, "pass\n"))
    project.run(STRATA, "init")
    project.commit()
    home = path.with_name("user")
    began = datetime.now(UTC) - timedelta(days=len(chats) + 1)
    for day, chat in enumerate(chats):
        _write_transcript(home, path.resolve(), chat, began + timedelta(days=day))
    project.environment |= {
        "HOME": str(home),
        "STRATA_HARNESS": "human",
        "STRATA_EMBEDDING_MODEL": "none",
    }
    project.run(STRATA, "index", "--sessions")
    return project


def _hook(project: Project, session: str, event: str, **fields: object) -> str:
    """This is `strata hook codex EVENT`, less the process."""
    call = Call("codex", event, {"session_id": session, "cwd": str(project.path), **fields}, {})
    home = main._home(call)
    assert home
    answer, outcome = main._answer(call, home)
    assert outcome in ("spoke", "quiet")
    output = (answer or {}).get("hookSpecificOutput")
    return output["additionalContext"] if isinstance(output, dict) else ""


def _heard_before_editing(project: Project, task: Row) -> str:
    session = f"fixing-{task['id']}"
    command = {"command": f"cat {task['file']}"}
    return (
        _hook(project, session, "start", source="startup")
        + _hook(project, session, "prompt", prompt=task["prompt"])
        + _hook(project, session, "read", tool_name="Bash", tool_input=command)
    )


def _has_decision(task: Row, heard: str) -> bool:
    """Where a decision was amended, the first line on it must have it as it now stands."""
    needed = task.get("needed") or _NEEDED[task["id"].partition("-")[2]]
    if any(re.search(pattern, heard, re.IGNORECASE) for pattern in task.get("dropped", ())):
        return False
    if len(task["chats"]) > 1:
        heard = next((line for line in heard.split("\n") if line.startswith("- [")), "")
    return all(re.search(pattern, heard, re.IGNORECASE) for pattern in needed)


def run(work: Path) -> None:
    if not all((DATA / name).is_dir() for name in ("chats", "gitbugs", "cosqa")):
        print(f"Skipped: the sets are not in {DATA}. See docs/internals/figures.md.")
        return
    own_tasks, own_chats = _own_set()
    tasks = _rows("tasks") + own_tasks
    chats = {chat["id"]: chat for chat in _rows("chats") + own_chats}
    settling = [chats.pop(name) for task in tasks for name in task["chats"]]
    decoys = list(chats.values())
    files = [task["file"] for task in tasks]
    # The chats that matter are neither the oldest nor the newest.
    middle = len(decoys) // 2
    everything = _project(work / "all", [*decoys[:middle], *settling, *decoys[middle:]], files)
    only_decoys = _project(work / "decoys", decoys, files)
    before = dict(os.environ)
    os.environ.update(STRATA_HOME=everything.environment["STRATA_HOME"], STRATA_HOOK_SECONDS="600")
    rows = []
    for task in tasks:
        heard = _heard_before_editing(everything, task)
        reached = _has_decision(task, heard) and tokens_in(heard) <= _MOST_TOKENS
        wasted = tokens_in(_heard_before_editing(only_decoys, task))
        rows.append((task["id"], reached, tokens_in(heard), wasted))
    spoke: dict[str, list[bool]] = {}
    for number, (kind, row) in enumerate(prompts.unrelated("chats")):
        heard = _hook(only_decoys, f"other-{number}", "prompt", prompt=row["text"])
        spoke.setdefault(kind, []).append("] session (" in heard)
    os.environ.clear()
    os.environ.update(before)

    head = ("Task", "The decision arrives", "Tokens", "Tokens with only the decoys")
    for part in (rows[: -len(own_tasks)], rows[-len(own_tasks) :]):
        medians = (statistics.median(row[column] for row in part) for column in (2, 3))
        table(head, *part, ("all; median", share([row[1] for row in part]), *medians))
        print()
    spoke["all"] = [each for kind in list(spoke) for each in spoke[kind]]
    table(
        ("Unrelated prompts", "Speaks"), *((k, f"{share(v)} of {len(v)}") for k, v in spoke.items())
    )
