"""The pieces of wiring. Each can tell whether a file's text holds it, and go in or out.

A missing file's text is empty. Text that cannot be parsed raises ValueError.
"""

import hashlib
import json
import re
import tomllib
from typing import Any, Literal

from msgspec import Struct

from strata.system import jsonc

# `edited`: something of Strata's is there, but not as Strata wrote it. It is never touched.
State = Literal["absent", "present", "outdated", "edited"]

_SEAL = re.compile(r"(?m)^.*Written by `strata register` \(([0-9a-f]{8})\).*\n")
_COMMENTS = {"md": "<!-- {} -->", "js": "// {}", "css": "/* {} */"}


class ConfigEdit(Struct, frozen=True):
    file: str  # from the project's root
    what: str

    def state(self, text: str) -> State:
        raise NotImplementedError

    def add(self, text: str) -> str:
        raise NotImplementedError

    def remove(self, text: str) -> str:
        raise NotImplementedError

    @property
    def telling(self) -> bool:
        """Whether only Strata would have written it."""
        return True

    @property
    def is_hook(self) -> bool:
        return "hook" in self.what

    @property
    def local(self) -> bool:
        """Whether its file is each clone's own, and so is never committed."""
        return ".local." in self.file


class Whole(ConfigEdit, frozen=True):
    """A file of our own. One line holds its hash, so any version can tell if it was edited."""

    body: str

    @property
    def text(self) -> str:
        suffix = self.file.rpartition(".")[2]
        seal = f"Written by `strata register` ({_digest(self.body)}). Once edited, it is yours."
        if suffix == "json":  # it has no comments, so the seal is its first member
            return self.body.replace("\n", f'\n  "note": "{seal}",\n', 1)
        return f"{self.body}{_COMMENTS.get(suffix, '# {}').format(seal)}\n"

    def state(self, text: str) -> State:
        text = text.replace("\r\n", "\n")  # as git may check it out
        if text in ("", self.text):
            return "present" if text else "absent"
        seal = _SEAL.search(text)
        return "outdated" if seal and seal[1] == _digest(text.replace(seal[0], "")) else "edited"

    def add(self, text: str) -> str:
        return self.text

    def remove(self, text: str) -> str:
        return ""


def _digest(body: str) -> str:
    return hashlib.sha256(body.encode(errors="surrogateescape")).hexdigest()[:8]


class Lines(ConfigEdit, frozen=True):
    """Lines at the end of a file."""

    lines: str

    def state(self, text: str) -> State:
        return "present" if self.lines in text.replace("\r\n", "\n") else "absent"

    def add(self, text: str) -> str:
        added = f"\n{self.lines}" if text else self.lines
        return text + added.replace("\n", jsonc.newline(text))

    def remove(self, text: str) -> str:
        match = re.search(r"\r?\n".join(map(re.escape, self.lines.split("\n"))), text)
        if not match:
            return text
        before, after = text[: match.start()], text[match.end() :]
        if not after or before.endswith(("\n\n", "\n\r\n")):
            before = re.sub(r"\r?\n\Z", "", before)
        return before + after


class Section(Lines, frozen=True):
    """Lines whose first and last never change, so that any version can replace those between."""

    def _held(self, text: str) -> Lines | None:
        first, *_, last = self.lines.splitlines()
        held = re.search(
            f"(?s){re.escape(first)}.*?{re.escape(last)}\n", text.replace("\r\n", "\n")
        )
        return Lines(self.file, self.what, held[0]) if held else None

    def state(self, text: str) -> State:
        if not (held := self._held(text)):
            return "absent"
        return "present" if held.lines == self.lines else "outdated"

    def add(self, text: str) -> str:
        added = Lines.add(self, self.remove(text))
        if self.file.endswith(".toml"):
            tomllib.loads(added.removeprefix("\ufeff"))  # to see that it parses
        return added

    def remove(self, text: str) -> str:
        held = self._held(text)
        return held.remove(text) if held else text


class TomlTable(Lines, frozen=True):
    """A TOML table, `[parent.name]`."""

    parent: str
    name: str

    def _held(self, text: str) -> Any:
        tables = tomllib.loads(text.removeprefix("\ufeff")).get(self.parent, {})
        if not isinstance(tables, dict):
            raise ValueError(f"expected `{self.parent}` to be a table")
        return tables.get(self.name)

    def state(self, text: str) -> State:
        if (held := self._held(text)) is None:
            return "absent"
        return "present" if held == self._held(self.lines) else "edited"

    def add(self, text: str) -> str:
        try:
            added = Lines.add(self, text)
            self._held(added)  # to see that it parses
        except ValueError:  # the parent is an inline table, which no later line may extend
            import tomlkit

            document: Any = tomlkit.parse(text)
            document[self.parent][self.name] = self._held(self.lines)
            added = tomlkit.dumps(document)
            self._held(added)
        return added

    def remove(self, text: str) -> str:
        if Lines.state(self, text) == "present":
            return Lines.remove(self, text)
        import tomlkit

        document: Any = tomlkit.parse(text)
        del document[self.parent][self.name]
        return tomlkit.dumps(document)


class JsonMember(ConfigEdit, frozen=True):
    """In JSON, the member `key` of the object at `path`; or, with no key, an item of a list."""

    path: tuple[str, ...]
    key: str | None
    value: object
    mark: str | None = None  # a pattern that tells an item for ours even after an edit
    seed: str = "{}\n"  # a new file
    former: tuple[object, ...] = ()  # the values that earlier versions of Strata wrote

    @property
    def telling(self) -> bool:
        return bool(self.key or self.mark)

    def _nodes(self, text: str) -> list[jsonc.JsonNode]:
        return jsonc.descend(text, self.path, dict if self.key else list)

    def _ours(self, text: str) -> list[jsonc.JsonNode]:
        if jsonc.is_blank(text):
            return []
        nodes = self._nodes(text)
        if len(nodes) <= len(self.path):
            return []
        if self.key:
            return list(filter(None, [nodes[-1].member(self.key)]))
        return [
            item
            for item in nodes[-1].children
            if item.value == self.value
            or (self.mark and re.search(self.mark, json.dumps(item.value)))
        ]

    def state(self, text: str) -> State:
        if not (ours := self._ours(text)):
            return "absent"
        if any(node.value in self.former for node in ours):
            return "outdated"
        return "present" if any(node.value == self.value for node in ours) else "edited"

    def add(self, text: str) -> str:
        while self.state(text) == "outdated":
            text = self.remove(text)
        if self.state(text) == "present":  # a merge had brought both
            return text
        if jsonc.is_blank(text):
            if text.strip():  # it holds only comments
                text += "\n"
            text += self.seed
        nodes = self._nodes(text)
        key = self.key
        value = self.value
        for name in self.path[len(nodes) - 1 :][::-1]:
            value = {key: value} if key else [value]
            key = name
        return jsonc.append(text, nodes[0], nodes[-1], key, value)

    def remove(self, text: str) -> str:
        ours = self._ours(text)
        child = next(n for value in (*self.former, self.value) for n in ours if n.value == value)
        text = jsonc.remove(text, self._nodes(text)[-1], child)
        while len(nodes := self._nodes(text)) > 1 and jsonc.is_hollow(text, nodes[-1]):
            text = jsonc.remove(text, nodes[-2], nodes[-1])
        return "" if "".join(text.split()) in ("{}", "".join(self.seed.split())) else text


def described(pieces: list[ConfigEdit]) -> list[str]:
    return [f"{piece.what} in {piece.file}" for piece in pieces]
