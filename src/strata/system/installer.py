"""How to add a package to this copy of Strata. A plain `pip` would not reach a tool's own venv."""

import sys
from pathlib import Path


def how_to_add(package: str) -> str:
    """A sentence that gives the command. `package` is as it is typed in a shell."""
    venv = Path(sys.prefix)
    if (venv / "uv-receipt.toml").exists():
        return f"Run `uv tool install` for Strata again, with `--with {package}`."
    if (venv / "pipx_metadata.json").exists():
        return f"Run `pipx inject strata-ledger {package}`."
    return f"Run `pip install {package}` where Strata is installed."
