"""The local vector store: for each model, one file of rows that are only ever added or blanked.

A row is a record's id followed by a vector, and a long record has several. The file is a cache,
shared by the clone's worktrees.
"""

import os
from collections.abc import Collection
from pathlib import Path

from strata.store import files
from strata.store.checkout import Checkout

ID_BYTES = 32


class VectorFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.width = int(path.stem.rpartition("-")[2])
        self.row_bytes = ID_BYTES + 4 * self.width

    @classmethod
    def of(cls, checkout: Checkout, model: str, width: int) -> "VectorFile | None":
        """None if there is nowhere to keep it."""
        for folder in checkout.own("vectors"):
            path = folder / f"{model}-{width}.f32"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                with path.open("ab"):
                    return cls(path)
            except OSError:
                continue
        return None

    @property
    def rows(self) -> int:
        return self.path.stat().st_size // self.row_bytes

    def append(self, rows: bytes) -> None:
        with files.locked(self.path.with_suffix(".lock")), self.path.open("r+b") as file:
            file.seek(self.rows * self.row_bytes)  # over half a row, if a writer was killed
            file.write(rows)

    def blank(self, ids: Collection[bytes]) -> None:
        with files.locked(self.path.with_suffix(".lock")), self.path.open("r+b") as file:
            while row := file.read(self.row_bytes):
                if row[:ID_BYTES] in ids:
                    file.seek(-len(row), os.SEEK_CUR)
                    file.write(bytes(len(row)))


def erase(checkout: Checkout, record_ids: Collection[str]) -> None:
    ids = {bytes.fromhex(record_id) for record_id in record_ids}
    for folder in checkout.own("vectors"):
        for path in folder.glob("*-*.f32"):
            VectorFile(path).blank(ids)
