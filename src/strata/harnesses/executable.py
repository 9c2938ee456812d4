"""Which `strata` the wiring runs: the one that the clone's git config names, else PATH's."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Mapping
from pathlib import Path

from strata.model.errors import StrataError
from strata.project.checkout import Checkout
from strata.system import executables, git

SETTING = "strata.command"
_DISTRIBUTION = "strata-ledger"
_NAME = "strata.exe" if os.name == "nt" else "strata"


def running() -> Path | None:
    # The path as typed is preferred, since an installer's link outlives an upgrade.
    options = (Path(os.path.abspath(sys.argv[0])), Path(sysconfig.get_path("scripts"), _NAME))
    return next((path for path in options if path.name == _NAME and path.is_file()), None)


def named(checkout: Checkout, *, this_clone_only: bool = False) -> str | None:
    if not checkout.repository:
        return None
    where = ["--local"] if this_clone_only else []
    return checkout.repository.text("config", *where, "--get", SETTING)


def found(checkout: Checkout, environment: Mapping[str, str]) -> str | None:
    """What a hook would run."""
    names = filter(None, (named(checkout), "strata"))
    return next(filter(None, (executables.find(name, environment) for name in names)), None)


def name(checkout: Checkout, program: Path | None) -> bool:
    """Set the clone's setting, or clear it. False if git refused."""
    change = (SETTING, program.as_posix()) if program else ("--unset", SETTING)
    return git.run(checkout.root, "config", "--local", *change) is not None


def venv(checkout: Checkout) -> Path | None:
    """Where the venv goes: with the clone, for all worktrees, safe from `git clean`."""
    return checkout.clone / "venv" if checkout.clone else None


def inside(folder: Path) -> Path:
    return folder / ("Scripts" if os.name == "nt" else "bin") / _NAME


def bootstrap(folder: Path) -> None:
    """Install this very copy of Strata in a venv. Only its dependencies come from an index."""
    if Path(sys.prefix).resolve() == folder.resolve():
        return
    existed = folder.exists()
    python = inside(folder).with_stem("python")
    with tempfile.TemporaryDirectory() as scratch:
        install = (python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
        wheel = _wheel(Path(scratch))
        steps = [(sys.executable, "-m", "venv", folder), (*install, wheel)]
        if existed:  # pip takes an equal version for the same code
            steps.append((*install, "--force-reinstall", "--no-deps", wheel))
        for step in steps:
            done = subprocess.run(step, cwd=scratch, capture_output=True, stdin=subprocess.DEVNULL)
            if done.returncode:
                if not existed:
                    shutil.rmtree(folder, ignore_errors=True)
                said = (done.stderr or done.stdout).decode(errors="replace").strip()
                raise StrataError(
                    "bootstrap",
                    f"The venv could not be made: {' '.join(said.splitlines()[-2:])} "
                    "Check that Python has venv and that pip reaches an index, or drop the option.",
                )


def _wheel(folder: Path) -> Path:
    """Pack the running code as a wheel, since the place it was installed from may be gone."""
    import zipfile
    from importlib import metadata

    try:
        ours = metadata.distribution(_DISTRIBUTION)
    except metadata.PackageNotFoundError:
        raise StrataError(
            "bootstrap", "This copy of Strata is not installed. Run `pip install .` in its folder."
        ) from None
    package = Path(__file__).parents[1]
    stem = f"{_DISTRIBUTION.replace('-', '_')}-{ours.version}"
    path = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for file in package.rglob("*"):
            if file.is_file() and "__pycache__" not in file.parts:
                wheel.writestr(file.relative_to(package.parent).as_posix(), file.read_bytes())
        for each in ("METADATA", "WHEEL", "entry_points.txt"):
            wheel.writestr(f"{stem}.dist-info/{each}", ours.read_text(each) or "")
        record = f"{stem}.dist-info/RECORD"
        wheel.writestr(record, "".join(f"{each},,\n" for each in (*wheel.namelist(), record)))
    return path
