"""A sketch of what a project's tests assert.

Names and counts cannot tell a test from an empty one of the same name. When a receipt's tree is
lost, the sketch shows whether today's tests still ask what its tests asked.
"""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from strata.model.receipts import Receipt
from strata.store.git import Repository

_SAMPLE, _DIGITS = 1500, 6
_MOST_FILES, _MOST_BYTES = 3000, 1024 * 1024
# Suites change a little all the time, and a formatter may wrap some lines.
_MAY_BE_LOST = 0.1

_TEST_FILE = re.compile(
    r"(?i)(?:test|spec).*\.(?:py|[cm]?[jt]sx?|go|java|kt|scala|rb|php|cs|c|cc|cpp|sh)$|\.rs$"
)
_ASSERTION = re.compile(
    rb"(?im)^(?![ \t]*(?:#|//))[^\n]{0,200}?"
    rb"(?:assert|expect\b|raises\b|\.should\b|require\.|\bt\.(?:error|fatal|fail))[^\n]*"
)


def _hashes(repository: Repository, folder: str, names: Iterable[str]) -> set[str]:
    """Of the files that the tests' names point at, or else of all that look like tests."""
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    files = sorted({file for file in repository.paths(*listing) if _TEST_FILE.search(file)})
    named = {Path(name.partition("::")[0].strip()).name for name in names if "::" in name}
    chosen = [file for file in files if file.rpartition("/")[2] in named]
    chosen = chosen or [file for file in files if file.startswith(f"{folder}/")] or files
    found = set()
    for path in (repository.root / file for file in chosen[:_MOST_FILES]):
        with suppress(OSError):
            if path.is_file() and path.stat().st_size <= _MOST_BYTES:
                for line in _ASSERTION.findall(path.read_bytes()):
                    bare = re.sub(rb"[\s\"';,]", b"", line)
                    found.add(hashlib.sha256(bare).hexdigest()[:_DIGITS])
    return found


def sketch(repository: Repository, folder: str, names: Iterable[str]) -> str:
    return "".join(sorted(_hashes(repository, folder, names))[:_SAMPLE])


def intact(receipt: Receipt, repository: Repository, *, wholly: bool) -> bool:
    """A pass can verify only if the sample is `wholly` there: the rest may be what mattered."""
    earlier, names = receipt.assertions, [n for group in receipt.tests.values() for n in group]
    wanted = {earlier[start : start + _DIGITS] for start in range(0, len(earlier), _DIGITS)}
    lost = wanted - _hashes(repository, receipt.folder, names)
    return len(lost) <= (0 if wholly else _MAY_BE_LOST * len(wanted))
