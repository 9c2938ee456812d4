"""The vector store that needs no service: every search scans a file."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from strata.search.embedder import Vector
from strata.search.stores.protocol import Cosines, VectorEntry
from strata.search.vector_file import ID_BYTES, VectorFile

Table = NDArray[np.void]

_MOST_STEPS = 127
_BLOCK_ROWS = 512


class _Scan(NamedTuple):
    vector: Vector
    table: Table
    cosines: Vector
    starts: NDArray[np.uint16]


def _row(width: int) -> "np.dtype[np.void]":
    return np.dtype([("id", f"V{ID_BYTES}"), ("step", "<f4"), ("vector", "i1", (width,))])


@lru_cache(maxsize=2)
def _mapped(path: Path, width: int, rows: int, _inode: int) -> Table:
    """Map the file. It is cached, or a server would fault every page in for each search."""
    if not rows:
        return np.zeros(0, _row(width))
    return np.asarray(np.memmap(path, _row(width), "r", shape=(rows,)))


class LocalVectorStore:
    def __init__(self, path: Path) -> None:
        self._file = VectorFile(path)
        self.name = path.name
        self._scanned: _Scan | None = None

    def table(self) -> Table:
        file = self._file
        return _mapped(file.path, file.width, file.rows, file.path.stat().st_ino)

    def opened(self) -> AbstractContextManager[object]:
        return nullcontext()

    def prepare(self) -> None:
        pass

    def mark(self, previous: str | None) -> str:
        return self._mark(self._file.rows)

    def holds(self, mark: str) -> bool:
        return mark == self._mark(int(mark.split()[0]))

    def _mark(self, rows: int) -> str:
        last = self.table()["id"][max(rows - 1, 0) : rows].tobytes().hex()
        return f"{rows} {last} {self._file.blankings}"

    def missing(self, ids: Sequence[str]) -> list[str]:
        table = self.table()
        held = set(_ids(table, _rows_of(_starts(table), ids)))
        return [key for key in ids if key not in held]

    def add(self, entries: Sequence[VectorEntry]) -> None:
        ids = [bytes.fromhex(entry.id) for entry in entries for _ in entry.vectors]
        if not ids:
            return
        vectors = np.array([vector for entry in entries for vector in entry.vectors], np.float32)
        steps = np.maximum(np.abs(vectors).max(axis=1), 1e-9) / _MOST_STEPS
        rows = np.zeros(len(ids), _row(self._file.width))
        rows["id"] = ids
        rows["step"] = steps
        rows["vector"] = np.rint(vectors / steps[:, None])
        self._file.append(rows.tobytes())
        self._scanned = None

    def nearest(self, vector: Vector, scopes: Sequence[str] | None, limit: int) -> Cosines:
        """Find the nearest pieces of any scope. The index, which is at hand, narrows them."""
        _, table, cosines, _ = self.scan(vector)
        least = np.partition(cosines, -limit)[-limit] if limit < len(table) else -np.inf
        rows = np.flatnonzero(cosines >= least)
        return list(zip(_ids(table, rows), cosines[rows].tolist(), strict=True))

    def cosines(self, vector: Vector, ids: Sequence[str]) -> Cosines:
        _, table, cosines, starts = self.scan(vector)
        rows = _rows_of(starts, ids)
        wanted = set(ids)
        scored = zip(_ids(table, rows), cosines[rows].tolist(), strict=True)
        return [(key, cosine) for key, cosine in scored if key in wanted]

    def scan(self, vector: Vector) -> _Scan:
        """Every row, and its cosine. The last answer is kept."""
        if not self._scanned or self._scanned.vector is not vector:
            self._scanned = _scan(self.table(), vector)
        return self._scanned


def _scan(table: Table, vector: Vector) -> _Scan:
    """Go a block at a time, so that each row is fetched once and its floats stay in the cache."""
    cosines = np.empty(len(table), np.float32)
    starts = np.empty(len(table), np.uint16)
    floats = np.empty((_BLOCK_ROWS, len(vector)), np.float32)
    vectors = table["vector"]
    steps = table["step"]
    all_starts = _starts(table)
    with np.errstate(all="ignore"):  # a damaged row may hold any number
        for first in range(0, len(table), _BLOCK_ROWS):
            rows = slice(first, first + _BLOCK_ROWS)
            block = floats[: len(table) - first]
            block[:] = vectors[rows]
            cosines[rows] = (block @ vector) * steps[rows]
            starts[rows] = all_starts[rows]
        cosines[~(np.abs(cosines) < 1.1)] = 0
    return _Scan(vector, table, cosines, starts)


def _starts(table: Table) -> NDArray[np.uint16]:
    """The first two bytes of each row's id."""
    start = np.dtype({"names": ["start"], "formats": [">u2"], "itemsize": table.itemsize})
    return table.view(start)["start"]


def _rows_of(starts: NDArray[np.uint16], ids: Sequence[str]) -> NDArray[np.intp]:
    """The rows of these records, and a few whose ids only start the same."""
    wanted = np.zeros(1 << 16, bool)
    wanted[[int(key[:4], 16) for key in ids]] = True
    return np.flatnonzero(wanted[starts])


def _ids(table: Table, rows: NDArray[np.intp]) -> list[str]:
    return [key.hex() for key in table["id"][rows].tolist()]
