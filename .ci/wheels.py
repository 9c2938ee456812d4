"""Checks that Strata installs with no compiler on each system and Python that it supports.

uv resolves for many systems at once, with constraints.txt and without, and lists every wheel of
what it chose. An installer takes the newest release even if it must compile it, and so does this.
"""

import runpy
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from packaging import tags
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

ROOT = Path(__file__).resolve().parents[1]
HOOK = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["hatch"]["metadata"]
DECLARED = HOOK["hooks"]["custom"]["dependencies"]
installable = runpy.run_path(str(ROOT / "src/build_hook.py"))["installable"]


class System(NamedTuple):
    sys_platform: str
    machine: str
    tags: list[str]  # the platforms whose wheels it takes
    minors: range = range(11, 16)  # of Python 3


def glibc(machine: str) -> list[str]:
    return [f"manylinux_2_{n}_{machine}" for n in range(5, 29)] + [f"manylinux2014_{machine}"]


def musl(machine: str) -> list[str]:
    return [f"musllinux_1_{n}_{machine}" for n in (1, 2)]


SYSTEMS = {
    "macOS 14 on ARM": System("darwin", "arm64", list(tags.mac_platforms((14, 0), "arm64"))),
    "macOS 13 on Intel": System("darwin", "x86_64", list(tags.mac_platforms((13, 0), "x86_64"))),
    "Windows on Intel": System("win32", "AMD64", ["win_amd64"]),
    "Windows on ARM": System("win32", "ARM64", ["win_arm64"], range(12, 16)),
    "glibc 2.28 on Intel": System("linux", "x86_64", glibc("x86_64")),
    "glibc 2.28 on ARM": System("linux", "aarch64", glibc("aarch64")),
    "musl on Intel": System("linux", "x86_64", musl("x86_64")),
    "musl on ARM": System("linux", "aarch64", musl("aarch64")),
}
FILES = {"pyproject.toml": [], "constraints.txt": ["--constraint=constraints.txt"]}


def environment_of(system: System, minor: int) -> dict[str, str]:
    return {
        "sys_platform": system.sys_platform,
        "os_name": "nt" if system.sys_platform == "win32" else "posix",
        "platform_machine": system.machine,
        "python_version": f"3.{minor}",
        "python_full_version": f"3.{minor}.0",
    }


def applying(requirements: list[str], environment: dict[str, str]) -> list[Requirement]:
    parsed = map(Requirement, requirements)
    return [each for each in parsed if not each.marker or each.marker.evaluate(environment)]


@cache
def resolve(requirements: str, file: str) -> list[dict]:
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--quiet", "--system-certs"]
    command += ["--universal", "--python-version=3.11", "--format=pylock.toml", *FILES[file]]
    lock = subprocess.check_output(command, input=requirements, text=True, cwd=ROOT)
    return tomllib.loads(lock)["packages"]


def without_wheels(file: str, system: System, minor: int) -> Iterator[str]:
    # uv prefers one release for all systems, so each is given only the limits that apply to it.
    declared = applying(DECLARED, environment_of(system, 11))
    packages = resolve("\n".join(map(str, declared)), file)
    environment = environment_of(system, minor)
    installed = {each.name for each in applying(installable(DECLARED, system.tags), environment)}
    left_out = {canonicalize_name(each.name) for each in declared if each.name not in installed}
    python = f"cp3{minor}"
    usable = {
        *tags.cpython_tags((3, minor), [python], system.tags),
        *tags.compatible_tags((3, minor), python, system.tags),
    }
    for package in packages:
        marker = package.get("marker")
        if package["name"] in left_out or (marker and not Marker(marker).evaluate(environment)):
            continue
        wheels = (wheel["url"].rpartition("/")[2] for wheel in package.get("wheels", ()))
        if not any(parse_wheel_filename(wheel)[3] & usable for wheel in wheels):
            yield f"{package['name']} {package['version']}"


def main() -> int:
    faults = []
    for file, (name, system) in product(FILES, SYSTEMS.items()):
        for minor in system.minors:
            if lacking := ", ".join(without_wheels(file, system, minor)):
                faults.append(f"{file}: {name}, Python 3.{minor}, has no wheel of {lacking}")
    print("\n".join(faults) or f"Every dependency has a wheel on {len(SYSTEMS)} systems.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
