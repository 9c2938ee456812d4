"""Claude Code's auto memory: MEMORY.md, which may be only an index, and a file for each topic.

A file with front matter is one memory. Any other file holds one for each of its sections.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from strata.exchange import front_matter, markdown
from strata.exchange.importers.items import Item, Source
from strata.exchange.importers.reading import damaged, filled, listed, moment, text_of, within
from strata.model.events import Author
from strata.model.links import Link
from strata.model.records import slug_of
from strata.store import secrets

_INDEX = "MEMORY.md"
_KINDS = {"user": "preference", "feedback": "preference", "reference": "source-note"}
_LINK = re.compile(
    r"\[\[([^\[\]|\n]{1,200})[^\[\]\n]{0,200}\]\]|\]\((?:\./)?([^()\s:]{1,200}\.md)\)"
)
_ENTRY = re.compile(r"\s*[-*]\s+\[[^\]\n]*\]\((?:\./)?([^()\n]+\.md)\)")
_WHY = re.compile(r"(?ms)^\*\*Why:?\*\*:?\s*(.+?)(?=\n\s*\n|\n\*\*|\Z)")


def read(path: Path) -> Source:
    source, named = Source("claude-memory"), dict[str, str]()
    folder = path if path.is_dir() else path.parent
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    files = {file.relative_to(folder).as_posix(): file for file in found if not file.is_dir()}
    for name, file in files.items():
        if any(part.startswith(".") for part in name.split("/")):
            continue
        if file.suffix.lower() != ".md" or (file.is_symlink() and file != path):
            source.left_out.append(f"{name}, which is not a Markdown file of this folder.")
            continue
        # Masked before it is cut up, since a key has several lines.
        front, body = front_matter.split(secrets.mask(text_of(file, legacy=True)))
        with within(file):
            if front is not None and name != _INDEX:
                items = list(_memory(name, front, body))
            else:
                items = list(_sections(name, _unindexed(body, files) if name == _INDEX else body))
        for item in items:
            item.at = item.at or moment(file.stat().st_mtime)
            named |= dict.fromkeys((name, file.stem, item.slug or name), items[0].id)
        source.items += items
    if not any(name.lower().endswith(".md") for name in files):
        raise damaged(f"{path} holds no Markdown. Name the folder that has {_INDEX} in it.")
    for item in source.items:
        cited = (a or b for text in item.sections.values() for a, b in _LINK.findall(text))
        item.links = [Link("related_to", named[name]) for name in cited if name in named]
    return source


def _author(session: str | None = None) -> Author:
    return Author("agent", harness="claude-code", session=session)


def _memory(file: str, front: str, body: str) -> Iterator[Item]:
    fields = {key: ", ".join(texts) for key, texts in front_matter.loosely(front).items()}
    name, about = fields.pop("name", ""), fields.pop("description", "")
    sort, session = fields.pop("type", "").lower(), fields.pop("originsessionid", "") or None
    at, why = moment(fields.pop("modified", None)), _WHY.search(body)
    fields.pop("node_type", None)
    if about or body.strip():
        yield Item(
            id=file,
            kind=(kind := _KINDS.get(sort, "note")),
            title=about or name or body,
            slug=slug_of(name or Path(file).stem) or None,
            why=why[1] if why else None,
            sections=filled(
                {"Preference" if kind == "preference" else "Note": body, "Metadata": listed(fields)}
            ),
            tags=[sort],
            private=sort == "user",  # it is about the person, not the project
            author=_author(session),
            at=at,
        )


def _unindexed(index: str, files: dict[str, Path]) -> str:
    """The index, less the lines that only point at a file which is read anyway."""
    lines = index.split("\n")
    return "\n".join(x for x in lines if not ((entry := _ENTRY.match(x)) and entry[1] in files))


def _sections(file: str, body: str) -> Iterator[Item]:
    seen = Counter[str]()
    for section in markdown.parse(body).sections:
        if not section.blocks:
            continue
        seen[slug := slug_of(section.heading)] += 1
        opening = markdown.plain(section.text.partition("\n")[0]).lstrip("-*> ")[:160]
        yield Item(
            id=f"{file}#{slug}" + f"-{seen[slug]}" * (seen[slug] > 1),
            title=section.heading or opening or file,
            sections={"Note": section.text},
            author=_author(),
        )
