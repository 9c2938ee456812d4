"""Keeping a command to the checkout that it runs in, when what is installed points at another."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from strata.evidence import commands
from strata.store import executables

_PLACES = (
    *("PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH"),
    *("CLASSPATH", "RUBYLIB", "PERL5LIB", "GOPATH"),
)
_PYTHON = re.compile(r"(?:python[\d.]*|pytest|py\.test)(?:\.exe)?")
# Prints the interpreter's search path, and the folders that editable installs map by name.
_PROBE = (
    "import sys;m=[m for n,m in list(sys.modules.items()) if 'editable' in n];"
    "print(*sys.path[1:],*('='+str(p) for x in m for p in getattr(x,'MAPPING',{}).values()),"
    "sep='\\n')"
)


class Confined(Struct, frozen=True):
    variables: dict[str, str]
    leak: str | None = None  # a way to other code that it will take
    risk: str | None = None  # one that it takes only if something drops our variables


def confine(
    command: Sequence[str], folder: Path, root: Path, others: list[Path], given: Mapping[str, str]
) -> Confined:
    """`others` are the checkouts of the project, other than `root`, that it must not import."""
    variables = dict(given)
    if not others:
        return Confined(variables)
    roots = sorted((root, *others), key=lambda path: -len(str(path)))  # one may lie in another

    def ours(entry: str) -> Path | None:
        path = Path(os.path.realpath(entry))
        holder = next((each for each in roots if path.is_relative_to(each)), root)
        same = root / path.relative_to(holder) if holder != root else None
        return same if same and (same.exists() or same.with_suffix(".py").exists()) else None

    for name in variables.keys() & _PLACES:
        entries = variables[name].split(os.pathsep)
        moved = (str(ours(entry) or entry) if os.path.isabs(entry) else entry for entry in entries)
        variables[name] = os.pathsep.join(moved)
    found = {
        path.parent if entry[0] == "=" else path: entry.removeprefix("=")
        for entry in _python_path(command[0], folder, variables)
        if "site-packages" not in entry and (path := ours(entry.removeprefix("=")))
    }
    if not found:
        return Confined(variables)
    # PYTHONPATH is searched before whatever an editable install adds.
    paths = (variables.get("PYTHONPATH"), *map(str, found))
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    installed = commands.moved(next(iter(found.values())), os.path.expanduser("~"), "~")
    why = f"another checkout's code is installed in editable mode, from {installed}"
    if {"-I", "-E"}.intersection(command):
        return Confined(variables, leak=why)
    return Confined(variables, risk=None if _PYTHON.fullmatch(Path(command[0]).name) else why)


def _python_path(program: str, folder: Path, variables: Mapping[str, str]) -> list[str]:
    """Any command may start Python, so ask the interpreter that it would most likely get."""
    found = folder / program if os.sep in program else executables.find(program, variables)
    python = executables.find("python3", variables) or executables.find("python", variables)
    if found and Path(found).name.startswith("python"):
        python = str(found)
    elif found and (beside := Path(found).with_name("python")).exists():
        python = str(beside)
    if not python:
        return []
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(
            [python, "-c", _PROBE],
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
        )
        return [line for line in os.fsdecode(done.stdout).splitlines() if line]
    return []
