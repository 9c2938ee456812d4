"""A scratch checkout of a receipt's tree, with copies of what is installed in today's."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from strata.evidence import commands, trees
from strata.store import git
from strata.store.checkout import FOLDER
from strata.store.git import Repository

# Ignored folders that hold what was installed, not what was built from the code.
_DEPENDENCIES = re.compile(r"(?:^|/)(?:node_modules|vendor|\.?venv[\w.-]*|\.?env)/$")
# A virtual environment's files that say where it and the project are.
_SIGNPOSTS = re.compile(
    r"[/\\](?:(?:bin|Scripts)[/\\][^/\\]+|[^/\\]+\.(?:pth|egg-link)|__editable__[^/\\]+\.py"
    r"|direct_url\.json|pyvenv\.cfg)$"
)
_SIGNPOST_BYTES = 256 * 1024
_MANIFESTS = re.compile(
    r"(?:^|/)(?:package(?:-lock)?\.json|[\w-]+\.lock|pnpm-lock\.yaml|pyproject\.toml|setup\.cfg"
    r"|setup\.py|(?:requirements|constraints)[\w.-]*\.txt)$"
)


class Scratch:
    def __init__(self, origin: Repository, root: Path, source: str) -> None:
        self._origin, self.root, self._source = origin, root, source

    @cached_property
    def _ignored(self) -> list[str]:
        return trees.ignored(self._origin)

    def borrow_dependencies(self) -> None:
        for path in filter(_DEPENDENCIES.search, self._ignored):
            target = self.root / path
            inside = Path(os.path.realpath(target.parent)).is_relative_to(self.root)
            if inside and not os.path.lexists(target):
                with suppress(OSError):
                    self._mirror(str(self._origin.root / path), str(target))

    def _mirror(self, source: str, target: str) -> None:
        """New folders over the same files, so that an installer here takes nothing from there."""
        os.makedirs(target)
        today, here = self._origin.root, str(self.root)
        with os.scandir(source) as entries:
            for entry in entries:
                copy = os.path.join(target, entry.name)
                if entry.is_symlink():
                    os.symlink(commands.moved(os.readlink(entry), today, here), copy)
                elif entry.is_dir():
                    self._mirror(entry.path, copy)
                elif _SIGNPOSTS.search(entry.path) and entry.stat().st_size <= _SIGNPOST_BYTES:
                    data = Path(entry).read_bytes()
                    moved = os.fsencode(commands.moved(os.fsdecode(data), today, here))
                    Path(copy).write_bytes(data if b"\0" in data else moved)
                    shutil.copymode(entry, copy)
                else:
                    try:
                        os.link(entry, copy)
                    except OSError:  # another file system
                        os.symlink(entry.path, copy)

    def _changed_manifest(self) -> str | None:
        changed = self._origin.paths("diff-index", "-z", "--name-only", self._source, "--")
        changed += self._origin.paths("ls-files", "-z", "--others", "--exclude-standard")
        return next((p for p in changed if _MANIFESTS.search(p) and not self._same(p)), None)

    def _same(self, path: str) -> bool:
        with suppress(OSError):
            return (self.root / path).read_bytes() == (self._origin.root / path).read_bytes()
        return False

    def excuse(self, output: str) -> str | None:
        """Why a failure here may be this checkout's doing, and not the tree's."""
        for path in re.findall(rf"{re.escape(str(self._origin.root))}[/\\]([^\s:'\"]+)", output):
            if not any(path.startswith(ignored) for ignored in self._ignored):
                return f"it reached today's {path}"
        if manifest := self._changed_manifest():
            return f"{manifest} has changed, so today's dependencies may not be its own"
        if (self.root / ".gitmodules").exists():
            return "a scratch checkout has no submodules"
        lacking = [path for path in self._ignored if not os.path.lexists(self.root / path)]
        if needed := trees.mentioned(self.root, lacking):
            return f"it may need {needed[0]}, which git ignores"
        return None


@contextmanager
def checkout(origin: Repository, source: str, commit: str | None) -> Iterator[Scratch | None]:
    """`source` is a tree or a commit of the origin. None if it cannot be checked out."""
    with tempfile.TemporaryDirectory(prefix="strata-", ignore_cleanup_errors=True) as folder:
        root = Path(folder).resolve() / origin.root.name
        clone = ("clone", "-q", "--shared", "--no-checkout", str(origin.common), str(root))
        made = git.run(Path(folder), "-c", "clone.rejectShallow=false", *clone) is not None
        if made:  # git ignores `--shared` for a shallow origin, and fetches only its branches
            alternates = root / ".git/objects/info/alternates"
            alternates.write_bytes(os.fsencode(origin.common / "objects") + b"\n")
        if made and commit and trees.is_object_id(commit):  # for whatever asks git for a version
            git.run(root, "update-ref", "--no-deref", "HEAD", commit)
        if not made or git.run(root, "read-tree", "--reset", "-u", source) is None:
            yield None
            return
        shutil.rmtree(root / FOLDER, ignore_errors=True)
        scratch = Scratch(origin, root, source)
        scratch.borrow_dependencies()
        yield scratch
