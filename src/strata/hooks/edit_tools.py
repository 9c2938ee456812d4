"""What an editing tool is about to do to which files, told from the shape of its arguments."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from strata.harnesses.hook_protocol import Json
from strata.hooks.call import as_object, first_text
from strata.model.errors import StrataError
from strata.system import text

PATHS = ("file_path", "filePath", "path", "notebook_path", "absolute_path", "target_file")
_WHOLE = ("content", "file_text", "contents")
_OLD = ("old_string", "oldString", "old_str")
_NEW = ("new_string", "newString", "new_str")
_VERBS = ("edit", "write", "replace", "create", "patch", "delete")
_TEXT_BYTES = 16_000_000
_MOVE = "*** Move to:"
_HEADER = r"(?m)^\*\*\* (Add|Update|Delete) File: (.+)\n?"


class Replacement:
    """A replacement. One with no `old` adds `new` at the end."""

    def __init__(self, old: str, new: str, *, everywhere: bool = False) -> None:
        self.old, self.new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
        self.everywhere = everywhere


class FileChange:
    """Either a file's `whole` new text, or `steps` from its present one."""

    def __init__(
        self,
        path: str,
        whole: str | None = None,
        steps: Sequence[Replacement] = (),
        was: str | None = None,
        *,
        apart: bool = False,  # the steps' texts are not in the file as they stand
    ) -> None:
        self.path = path
        self.was = was or path
        self._whole = whole
        self._steps = steps
        self._apart = apart

    def step_texts(self) -> list[str]:
        """What each step takes out and puts in. Empty for a file that is written whole."""
        return [text for step in self._steps for text in (step.old, step.new) if text.strip()]

    def texts(self, present: Path) -> tuple[str, str]:
        """Before and after. Tools match loosely, so where a step does not fit, just the steps'."""
        old = new = "" if self._apart else read_text(present)
        if self._whole is not None:
            return old, self._whole.replace("\r\n", "\n")
        for step in self._steps:
            if step.old not in new:
                old, new = f"{old}\n{step.old}", f"{new}\n{step.new}"
            elif step.old:
                new = new.replace(step.old, step.new, -1 if step.everywhere else 1)
            else:
                if new and not new.endswith("\n"):
                    new += "\n"
                new += step.new
        return old, new


def read_text(path: Path) -> str:
    with suppress(StrataError):
        return text.decode_code(text.read_bytes(path, _TEXT_BYTES, ""))
    return ""


def changes(tool: str, arguments: Json, cwd: Path) -> list[FileChange]:
    """What a tool would change: often nothing, as some harnesses call a hook for every tool."""
    path = first_text(arguments, *PATHS)
    if not path and isinstance(replacements := arguments.get("replacements"), list):
        steps_of: dict[str, list[Replacement]] = {}
        for edit in map(as_object, replacements):
            if (file := first_text(edit, *PATHS)) and (step := _step(edit)):
                steps_of.setdefault(file, []).append(step)
        return [FileChange(file, steps=steps) for file, steps in steps_of.items()]
    if not path:
        given = (arguments.get(name) for name in ("command", "cmd", "input", "patch", "patchText"))
        parts = (part for one in given for part in (one if isinstance(one, list) else [one]))
        patch = next((p for p in parts if isinstance(p, str) and "*** Begin Patch" in p), "")
        return _patched(patch) if patch else []
    if (whole := first_text(arguments, *_WHOLE)) is not None and tool:
        return [FileChange(path, whole)]
    if (source := first_text(arguments, "new_source")) is not None:
        if arguments.get("edit_mode") == "delete":
            steps = []
        elif arguments.get("edit_mode") == "insert":
            steps = [Replacement("", source)]
        else:
            steps = [Replacement(_cell(cwd / path, arguments.get("cell_id")), source)]
        return [FileChange(path, steps=steps, apart=True)]
    # VS Code's give the new code with as much of the old as places it, and leave out the rest.
    if "edit" in tool and (code := arguments.get("code", arguments.get("newCode"))):
        return [FileChange(path, "\n".join(map(str, code if isinstance(code, list) else [code])))]
    several = arguments.get("edits")
    edits = list(map(as_object, several)) if isinstance(several, list) else [arguments]
    steps = [step for edit in edits if (step := _step(edit))]
    if steps or whole is not None:
        return [FileChange(path, whole, steps)]
    if arguments.get("command") == "view" or not any(verb in tool.lower() for verb in _VERBS):
        return []
    return [FileChange(path, "" if "delete" in tool.lower() else None)]


def _step(edit: Json) -> Replacement | None:
    if (new := first_text(edit, *_NEW, "newText", "insert_text")) is None:
        return None
    many = any(edit.get(name) for name in ("replace_all", "replaceAll", "allow_multiple"))
    many |= edit.get("expected_replacements") not in (None, 1)
    return Replacement(first_text(edit, *_OLD, "oldText") or "", new, everywhere=many)


def _cell(notebook: Path, wanted: object) -> str:
    cells = as_object(read_text(notebook)).get("cells")
    for number, cell in enumerate(map(as_object, cells if isinstance(cells, list) else ())):
        if wanted in (cell.get("id", number), f"cell-{number}"):
            source = cell.get("source", "")
            return "".join(map(str, source)) if isinstance(source, list) else str(source)
    return ""


def _patched(patch: str) -> list[FileChange]:
    """The files of an `apply_patch` envelope."""
    patch = patch.replace("\r\n", "\n").partition("*** Begin Patch")[2]
    parts = re.split(_HEADER, patch.split("\n*** End Patch")[0])
    files = []
    for verb, name, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        name = name.strip()
        rows = body.removesuffix("\n").split("\n")
        if verb != "Update":
            files.append(FileChange(name, "".join(f"{r[1:]}\n" for r in rows if r.startswith("+"))))
            continue
        target = name
        if rows[0].startswith(_MOVE):
            target = rows.pop(0).removeprefix(_MOVE).strip()
        files.append(FileChange(target, steps=_hunks(rows), was=name))
    return files


def _hunks(rows: list[str]) -> list[Replacement]:
    hunks: list[list[str]] = [[]]
    for row in rows:
        if row.startswith("@@"):
            hunks.append([])
        elif not row.startswith("***"):
            hunks[-1].append(row)
    steps = []
    for hunk in filter(any, hunks):
        old = "".join(f"{row[1:]}\n" for row in hunk if not row.startswith("+"))
        new = "".join(f"{row[1:]}\n" for row in hunk if not row.startswith("-"))
        steps.append(Replacement(old, new))
    return steps
