"""The instruction files that a harness puts in the model's context by itself."""

import os
import re
from contextlib import suppress
from pathlib import Path

from strata.model.errors import StrataError
from strata.store import text

# Of each group it loads the first that exists, in every folder from the root to the agent's.
_FILES = {
    "claude-code": (("CLAUDE.md", "AGENTS.md"), (".claude/CLAUDE.md",), ("CLAUDE.local.md",)),
    "codex": (("AGENTS.override.md", "AGENTS.md"),),
    "gemini": (("GEMINI.md",),),
    "opencode": (("AGENTS.md", "CLAUDE.md"),),
    "copilot": (
        *(("AGENTS.md",), ("CLAUDE.md",), ("GEMINI.md",)),
        (".github/copilot-instructions.md",),
    ),
    "cursor": (("AGENTS.md",), (".cursor/rules/strata.mdc",), (".cursorrules",)),
}
_FOLLOW_IMPORTS = ("claude-code", "gemini")
_IMPORT = r"(?m)^@(\S+\.md)[ \t]*$"
# Codex cuts a longer file short. Saying a rule twice is better than not at all.
_BYTES, _MOST_FILES = 32 * 1024, 20


def instructions(harness: str | None, root: Path, folder: Path) -> dict[str, str]:
    """Each file's text, by its real path from the root."""
    folders = [f for f in (folder, *folder.parents) if f.is_relative_to(root)] or [root]
    groups = (
        [f / name for name in group] for f in folders for group in _FILES.get(harness or "", ())
    )
    todo = [path for group in groups if (path := next(filter(os.path.isfile, group), None))]
    found: dict[str, str] = {}
    while todo and len(found) < _MOST_FILES:
        with suppress(StrataError, ValueError):
            path = Path(os.path.realpath(todo.pop()))
            if (name := path.relative_to(root).as_posix()) not in found:
                found[name] = text.decode(text.read_bytes(path, _BYTES, name), name, legacy=True)
                imports = re.findall(_IMPORT, found[name]) if harness in _FOLLOW_IMPORTS else []
                todo += [path.parent / other for other in imports]
    return found
