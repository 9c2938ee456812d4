"""The Python API, as a user's type checker sees it."""

import re
import subprocess
import sys

SCRIPT = """\
from pathlib import Path

import strata

memory = strata.open(".", harness="ci")
filed = memory.claim("fact", "The build takes 9 minutes", sources=["CI run 4411"])
text: str = memory.brief(task="speed up the build", files=[Path("Makefile")]).text
memory.retract(filed.id, "That run had a cold cache")
memory.import_("backup.json", dry_run=True)
memory.search("build", limit="ten")  # wrong: arg-type
memory.claim("fact", "A title", sourcs=["x"])  # wrong: call-arg
memory.retract(filed.id)  # wrong: call-overload
memory.clam("fact", "A title")  # wrong: attr-defined
filed.idd  # wrong: attr-defined
strata.open(".", harnes="ci")  # wrong: call-arg
"""


def test_mypy_rejects_each_wrong_call_and_no_right_one(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "-m", "mypy", "--strict", "script.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    reported = re.findall(r"(?m)^script\.py:(\d+): error: .*\[([\w-]+)\]$", done.stdout)
    wanted = [
        (str(number), line.partition("# wrong: ")[2])
        for number, line in enumerate(SCRIPT.splitlines(), 1)
        if "# wrong: " in line
    ]
    assert reported == wanted, done.stdout + done.stderr
