"""Which of a project's files are documents that `ingest` can read."""

import os
import re
from pathlib import PurePosixPath

from strata.store.checkout import FOLDER, Checkout

_SUFFIXES = (".md", ".markdown", ".mdx", ".mdc")
_INSTRUCTIONS = (
    *("agents.md", "claude.md", "claude.local.md", "gemini.md"),
    *("copilot-instructions.md", ".cursorrules"),
)
# What `register` writes says how to use memory, and nothing of the project.
_WIRING = re.compile(
    r"(?:^|/)\.\w+/(?:skills/strata(?:-worker|-inspect)?/SKILL|agents/strata-task(?:\.agent)?)\.md$"
)
_NOT_OURS = frozenset((FOLDER, ".git", "node_modules", "vendor", "third_party", "site-packages"))


def is_instructions(file: str) -> bool:
    return PurePosixPath(file).name.lower() in _INSTRUCTIONS or ".cursor/rules/" in file


def is_document(file: str) -> bool:
    return file.lower().endswith(_SUFFIXES) or is_instructions(file)


def documents_under(checkout: Checkout, folder: str) -> list[str]:
    """Less what git ignores, what others wrote, and links, whose targets are found anyway."""
    root = checkout.root
    if git := checkout.repository:
        listed = git.paths("ls-files", "-zco", "--exclude-standard", "--", f":(literal){folder}")
    else:
        listed = []
        for parent, folders, names in os.walk(root / folder):
            folders[:] = [name for name in folders if name not in _NOT_OURS]
            inside = PurePosixPath(os.path.relpath(parent, root).replace(os.sep, "/"))
            listed += [str(inside / name) for name in names]
    depth = len(PurePosixPath(folder).parts)
    return sorted(
        file
        for file in set(listed)
        if not _WIRING.search(file)
        if is_document(file)
        and file.isprintable()
        and _NOT_OURS.isdisjoint(PurePosixPath(file).parts[depth:])
        and (root / file).is_file()
        and not (root / file).is_symlink()
    )
