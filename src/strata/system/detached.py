"""Starting one of our modules as a process that outlives its starter."""

import sys
from collections.abc import Mapping
from pathlib import Path


def start_module(
    module: str,
    *arguments: str | Path,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> None:
    """Run `python -m MODULE` with no streams, and do not wait for it. Raises OSError."""
    import subprocess

    flags = 0
    if sys.platform == "win32":
        # With no console at all, each git that it starts would open a window.
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    subprocess.Popen(
        # -P keeps the project's own modules from standing in for ours.
        [sys.executable, "-P", "-m", module, *arguments],
        cwd=folder,
        env=environment,
        # A harness waits until all that hold its hook's pipes have closed them.
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=flags,
    )
