"""A scratch checkout of a receipt's tree, and the ways in which today's code could leak into it."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from strata.evidence import commands
from strata.evidence.trees import is_object_id
from strata.store import git
from strata.store.checkout import FOLDER
from strata.store.git import Repository

# Ignored folders that hold what was installed, not what was built from the code.
_DEPENDENCIES = re.compile(r"(?:^|/)(?:node_modules|vendor|\.?venv[\w.-]*|\.?env)/$")
_CACHES = re.compile(r"(?:^|/)(?:__pycache__|\.\w*cache|\.hypothesis|\.DS_Store|\.coverage)/?$")
_MANIFESTS = re.compile(
    r"(?:^|/)(?:package(?:-lock)?\.json|[\w-]+\.lock|pnpm-lock\.yaml|pyproject\.toml|setup\.cfg"
    r"|setup\.py|(?:requirements|constraints)[\w.-]*\.txt)$"
)
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH", "CLASSPATH", "RUBYLIB", "PERL5LIB", "GOPATH")
_PYTHON = re.compile(r"(?:python[\d.]*|pytest|py\.test)(?:\.exe)?")
# Prints the interpreter's search path, and the folders that editable installs map by name.
_PROBE = (
    "import sys;m=[m for n,m in list(sys.modules.items()) if 'editable' in n];"
    "print(*sys.path[1:],*('='+str(p) for x in m for p in getattr(x,'MAPPING',{}).values()),"
    "sep='\\n')"
)


class Scratch:
    def __init__(self, origin: Repository, root: Path, source: str) -> None:
        self._origin, self.root, self._source = origin, root, source

    @cached_property
    def _ignored(self) -> list[str]:
        listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        found = self._origin.paths(*listing)
        return [path for path in found if not path.startswith(FOLDER) and not _CACHES.search(path)]

    @cached_property
    def _changed(self) -> list[str]:
        """The files in which today's checkout differs from this one."""
        changed = self._origin.paths("diff", "-z", "--name-only", "--no-renames", self._source)
        changed += self._origin.paths("ls-files", "-z", "--others", "--exclude-standard")
        return [path for path in changed if not path.startswith(FOLDER) and not self._same(path)]

    def _same(self, path: str) -> bool:
        with suppress(OSError):
            return (self.root / path).read_bytes() == (self._origin.root / path).read_bytes()
        return False

    def borrow_dependencies(self) -> None:
        for path in filter(_DEPENDENCIES.search, self._ignored):
            with suppress(OSError):
                if (self.root / path).parent.resolve().is_relative_to(self.root):
                    (self.root / path).symlink_to(self._origin.root / path, True)

    def environment(
        self, command: Sequence[str], folder: str, given: Mapping[str, str]
    ) -> tuple[dict[str, str], str | None]:
        """Variables that lead here rather than to today's code, and any way there that is left."""
        today, found = self._origin.root, dict(given)
        for name in found.keys() & _SEARCH_PATHS:
            found[name] = commands.moved(found[name], today, str(self.root))
        direct = bool(_PYTHON.fullmatch(Path(command[0]).name)) and not {"-I", "-E"} & {*command}
        for entry in self._python_path(command[0], self.root / folder, found):
            path = Path(entry.removeprefix("="))
            if not (stale := self._differs_below(path)):
                continue
            if not direct:
                return found, f"{stale} is installed in editable mode"
            # PYTHONPATH is searched before whatever an editable install adds.
            ours = self.root / path.resolve().relative_to(today)
            paths = (found.get("PYTHONPATH"), str(ours.parent if entry[0] == "=" else ours))
            found["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        for modules in (today / path for path in self._ignored if path.endswith("node_modules/")):
            for link in (*modules.glob("*"), *modules.glob("@*/*")):
                if link.is_symlink() and (stale := self._differs_below(link)):
                    return found, f"node_modules links to {stale}"
        return found, None

    def _python_path(self, program: str, folder: Path, variables: Mapping[str, str]) -> list[str]:
        """Any command may start Python, so ask the interpreter that it would most likely get."""
        import subprocess

        if not any(path.endswith(".py") for path in self._changed):
            return []
        search = variables.get("PATH", os.defpath)
        found = folder / program if os.sep in program else shutil.which(program, path=search)
        python = shutil.which("python3", path=search) or shutil.which("python", path=search)
        if found and Path(found).name.startswith("python"):
            python = str(found)
        elif found and (beside := Path(found).with_name("python")).exists():
            python = str(beside)
        with suppress(OSError, subprocess.SubprocessError):
            done = subprocess.run(
                [python or "python3", "-c", _PROBE],
                cwd=folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=30,
            )
            return [line for line in os.fsdecode(done.stdout).splitlines() if line]
        return []

    def _differs_below(self, path: Path) -> str | None:
        today, path = self._origin.root, path.resolve()
        if not path.is_relative_to(today):
            return None
        name = path.relative_to(today).as_posix()
        below = ("",) if name == "." else (f"{name}/", f"{name}.py")
        differs = any(file.startswith(below) for file in self._changed)
        return ("the project" if name == "." else name) if differs else None

    def excuse(self, output: str) -> str | None:
        """Why a failure here may be this checkout's doing, and not the tree's."""
        for path in re.findall(rf"{re.escape(str(self._origin.root))}[/\\]([^\s:'\"]+)", output):
            if not any(path.startswith(ignored) for ignored in self._ignored):
                return f"it reached today's {path}"
        if manifest := next(filter(_MANIFESTS.search, self._changed), None):
            return f"{manifest} has changed, so today's dependencies may not be its own"
        if (self.root / ".gitmodules").exists():
            return "a scratch checkout has no submodules"
        lacking = [path for path in self._ignored if not os.path.lexists(self.root / path)]
        if needed := [path for path in lacking if self._mentioned(Path(path).name, output)]:
            return f"it may need {needed[0]}, which git ignores"
        return None

    def _mentioned(self, name: str, output: str) -> bool:
        search = ("grep", "-q", "-I", "-F", "-w", "-e", name, "--", ":!*.gitignore", ":!*.md")
        return name in output or git.run(self.root, *search) is not None


@contextmanager
def checkout(origin: Repository, source: str, commit: str | None) -> Iterator[Scratch | None]:
    """`source` is a tree or a commit of the origin. None if it cannot be checked out."""
    with tempfile.TemporaryDirectory(prefix="strata-", ignore_cleanup_errors=True) as folder:
        root = Path(folder).resolve() / origin.root.name
        clone = ("clone", "-q", "--shared", "--no-checkout", str(origin.common), str(root))
        made = git.run(Path(folder), *clone) is not None
        if made and commit and is_object_id(commit):  # for whatever asks git for a version
            git.run(root, "update-ref", "--no-deref", "HEAD", commit)
        if not made or git.run(root, "read-tree", "--reset", "-u", source) is None:
            yield None
            return
        shutil.rmtree(root / FOLDER, ignore_errors=True)
        scratch = Scratch(origin, root, source)
        scratch.borrow_dependencies()
        yield scratch
