"""Leaves out the optional libraries that have no wheel for the machine that installs Strata.

A dependency's marker cannot tell musl from glibc, or one release of macOS from the next. But an
install from a git URL or a folder builds on the user's own machine, where this hook can look.
"""

from collections.abc import Collection
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.tags import platform_tags

# The newest Python with a wheel of onnxruntime, by the oldest system that the wheel runs on.
_ONNXRUNTIME = {
    "manylinux_2_28_x86_64": "3.14",
    "manylinux_2_28_aarch64": "3.14",
    "win_amd64": "3.14",
    "win_arm64": "3.14",
    "macosx_14_0_arm64": "3.14",
    "macosx_13_0_universal2": "3.13",
    "macosx_11_0_universal2": "3.12",
}
_NO_TREE_SITTER = "musllinux_1_1_aarch64"


def installable(requirements: list[str], platforms: Collection[str]) -> list[str]:
    """The requirements for a machine that takes wheels with these platform tags."""
    newest_python = max((_ONNXRUNTIME.get(tag, "") for tag in platforms), default="")
    kept = []
    for requirement in map(Requirement, requirements):
        if requirement.name.startswith("tree-sitter") and _NO_TREE_SITTER in platforms:
            continue
        if requirement.name == "onnxruntime":
            if not newest_python:
                continue
            # As a marker, since an installer may keep what it built for another Python.
            limit = f"python_version <= '{newest_python}'"
            requirement.marker = Marker(f"({requirement.marker}) and {limit}")
        kept.append(str(requirement))
    return kept


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        metadata["dependencies"] = installable(self.config["dependencies"], set(platform_tags()))
