"""Retrieval sets with passages and links, made from Python's PEPs and labelled by their authors.

A query is a sentence that cites a PEP, less the citation, or the subject of a commit that changed
a passage. No citing sentence is in the memory that it is put to.
"""

import re
import subprocess
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import strata
from bench.common import STRATA, Project
from bench.replay_cases import CLONES
from bench.sets import Row, begun
from strata.model.words import topics
from strata.system import secrets

CLONE = CLONES / "python/peps"
_COMMIT = "ba4deeb7969588d937da609008d05bb83a47b1ab"
_INGESTED = range(640, 700)
_CITATION = re.compile(r":pep:`(?:[^`<]*<)?(\d+)[^`]*`")
_FEWEST_TOPICS = 6
_FEWEST_IN_A_SUBJECT = 3
_MOST_QUERIES = 300
_TELLING_CHARS = 40
_NEAR_LINES = 40


class Memory(NamedTuple):
    project: Project
    queries: dict[str, list[Row]]  # by the name of their set
    answers: Callable[[str, Row], bool]  # whether a record is right for a query


def _git(*words: str) -> str:
    return subprocess.check_output(["git", "-C", CLONE, *words], text=True, errors="replace")


def _file(number: int) -> str:
    return f"peps/pep-{number:04}.rst"


def document(number: int) -> str:
    return f"docs/topic{number}.rst"


@cache
def _texts() -> dict[int, str]:
    listed = _git("ls-tree", "--name-only", _COMMIT, "peps/")
    numbers = map(int, re.findall(r"(?m)^peps/pep-(\d+)\.rst$", listed))
    return {number: _git("show", f"{_COMMIT}:{_file(number)}") for number in numbers}


def _title(text: str) -> str:
    return re.findall(r"(?m)^Title: (.*)", text)[0]


def _without_header(text: str) -> str:
    """With its header a PEP is a decision, and so one record. Its lines keep their numbers."""
    header, _, body = text.partition("\n\n")
    title = _title(header)
    return f"{title}\n{'#' * len(title)}" + "\n" * (header.count("\n") + 1) + body


def _citing_sentences(held: set[int]) -> list[Row]:
    """Sentences of the other PEPs that cite just one PEP, which is among those `held`."""
    rows = []
    for number, text in _texts().items():
        if number in held:
            continue
        for place, sentence in enumerate(re.split(r"(?<=[.?!])\s+|\n\n", text)):
            cited = set(map(int, _CITATION.findall(sentence)))
            query = " ".join(_CITATION.sub("", sentence).split())
            if len(cited) == 1 and cited <= held and len(topics(query)) >= _FEWEST_TOPICS:
                rows.append({"id": f"{number}/{place}", "text": query[:400], "pep": min(cited)})
    return rows[:: len(rows) // _MOST_QUERIES + 1]


def _commit_subjects() -> Iterator[Row]:
    """Subjects of commits whose surviving lines are all in one part of one PEP."""
    log = _git("log", "-p", "-U0", "--format=%x00%H %s", _COMMIT, "--", *_names_in_history())
    for entry in log.split("\0")[1:]:
        sha, _, subject = entry.partition("\n")[0].partition(" ")
        changed = re.findall(r"(?m)^\+\+\+ b/\S*pep-(\d+)", entry)
        subject = re.sub(r"(?i)\bpep[ -]?\d+:?|\((?:#|gh-)\d+\)", "", subject).strip()
        if len(changed) != 1 or len(topics(subject)) < _FEWEST_IN_A_SUBJECT:
            continue
        number = int(changed[0])
        added = {line for line in re.findall(r"(?m)^\+(.*)", entry) if len(line) >= _TELLING_CHARS}
        today = enumerate(_texts()[number].split("\n"), 1)
        lines = [place for place, line in today if line in added]
        if lines and lines[-1] - lines[0] <= _NEAR_LINES:
            yield {"id": sha, "text": subject, "pep": number, "lines": lines}


def _names_in_history() -> list[str]:
    files = [_file(number) for number in _INGESTED]
    return [*files, *(file.removeprefix("peps/") for file in files)]


def passages(work: Path) -> Memory:
    """Sixty PEPs, ingested as plain documents."""
    project = begun(work / "pep-passages", fresh=False)
    held = {number for number in _texts() if number in _INGESTED}
    project.write({document(number): _without_header(_texts()[number]) for number in held})
    project.run(STRATA, "ingest", "docs")
    project.run(STRATA, "index")
    memory = strata.open(project.path, harness="codex")
    anchor_of = cache(lambda key: memory.show(key).anchors[0])

    def answers(key: str, query: Row) -> bool:
        anchor = anchor_of(key)
        first, last = anchor.lines
        is_there = "lines" not in query or any(first <= line <= last for line in query["lines"])
        return anchor.file == document(query["pep"]) and is_there

    subjects = list(_commit_subjects())
    queries = {
        "cited PEP": _citing_sentences(held),
        "changed passage": subjects,
        "changed passage, file named": [
            row | {"text": f"{document(row['pep'])}: {row['text']}"} for row in subjects
        ],
    }
    return Memory(project, queries, answers)


def abstracts(work: Path) -> Memory:
    """A note for two PEPs in three, linked to the notes of those that it cites or that cite it."""
    project = begun(work / "pep-abstracts")
    texts = {number: text for number, text in _texts().items() if number % 3}
    cites = {number: set(map(int, _CITATION.findall(text))) for number, text in texts.items()}
    memory = strata.open(project.path, harness="codex")
    numbers: dict[str, int] = {}
    for number, text in texts.items():
        body = text.partition("\n\n")[2]
        paragraphs = [part for part in body.split("\n\n") if re.match(r"\w.*\n\w", part)]
        abstract = " ".join(_CITATION.sub("", " ".join(paragraphs[:2])).split())
        claimed = memory.claim(
            kind="note",
            title=_title(text),
            why=secrets.mask(abstract)[:800] or None,
            links=[
                f"related_to:{key}"
                for key, other in numbers.items()
                if other in cites[number] or number in cites[other]
            ],
        )
        numbers[claimed.id] = number
    project.run(STRATA, "index")
    queries = {"cited abstract": _citing_sentences(set(texts))}
    return Memory(project, queries, lambda key, query: numbers[key] == query["pep"])
