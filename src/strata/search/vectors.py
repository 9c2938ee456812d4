"""Search by meaning: embedding what is waiting, and finding the records nearest to a query."""

from collections.abc import Callable, Iterable

import numpy as np

from strata.model.visibility import Reader
from strata.search.embedder import Embedder, Unavailable
from strata.search.pieces import PIECE_CHARS, VERSION, pieces
from strata.search.vector_file import ID_BYTES, VectorFile
from strata.store import secrets
from strata.store.reading import Reading
from strata.store.store import Store
from strata.store.where import ALL, Where, after, among

_BATCH = 64


class Vectors:
    def __init__(self, store: Store, embedder: Embedder) -> None:
        key = embedder.key if VERSION == 1 else f"{embedder.key}-p{VERSION}"
        if not (file := VectorFile.of(store.checkout, key, embedder.width)):
            raise Unavailable("there is nowhere to keep vectors; make .strata/cache writable")
        self._store, self._embedder, self._file = store, embedder, file
        self.remote = embedder.remote
        self._may_embed = among("base", ("project", "pinned")) if self.remote else ALL
        # Embedding reveals nothing, so it serves every reader whoever does it.
        self._everything = Reading(store, Reader(None, None))
        # `start` overlaps `id`: numpy compares integers far faster than bytes.
        self._row = np.dtype(
            {
                "names": ["id", "start", "vector"],
                "formats": [f"V{ID_BYTES}", "u8", f"({embedder.width},)<f4"],
                "offsets": [0, 0, ID_BYTES],
            }
        )

    def gave_up(self, why: Unavailable) -> None:
        self._store.notices.append(f"Searched by keyword only: {why}.")

    def _table(self) -> "np.ndarray[tuple[int], np.dtype[np.void]]":
        if not (rows := self._file.rows):
            return np.zeros(0, self._row)
        return np.memmap(self._file.path, self._row, "r", shape=(rows,))

    def waiting(self) -> list[str]:
        """The records that have no vector, newest first."""
        # The mark says that all records up to a number had vectors in the file's first so many
        # rows. It lapses if the file was replaced.
        index, table, key = self._store.index, self._table(), f"embedded {self._file.path.name}"
        number, rows, last = (index.get(key) or "0 0 -").split()
        if int(rows) > len(table) or (
            int(rows) and bytes(table["id"][int(rows) - 1]).hex() != last
        ):
            number = "0"
        since = after(int(number)) & self._may_embed
        recent = sorted(self._everything.values("n, id, redacted", since), reverse=True)
        if not recent:
            return []
        stored = set(table["id"].tolist())
        missing = [id_ for _, id_, gone in recent if not gone and bytes.fromhex(id_) not in stored]
        if not missing and len(table):
            index.put(key, f"{recent[0][0]} {len(table)} {bytes(table['id'][-1]).hex()}")
        return missing

    def embed(self, ids: list[str], advance: Callable[[int], None] | None = None) -> None:
        """Raises `Unavailable` if an endpoint fails. What was embedded before that is kept."""
        for start in range(0, len(ids), _BATCH):
            where = among("id", ids[start : start + _BATCH]) & self._may_embed
            records = self._everything.records(where)
            texts = [(r.id, piece) for r in records for piece in pieces(r, self.remote)]
            vectors = self._embedder.embed_all([piece for _, piece in texts])
            rows = (
                bytes.fromhex(key) + vector.astype("<f4").tobytes()
                for (key, _), vector in zip(texts, vectors, strict=True)
            )
            self._file.append(b"".join(rows))
            if advance:
                advance(len(records))

    def nearest(
        self, reading: Reading, query: str, where: Where, limit: int, also: Iterable[str]
    ) -> dict[str, float]:
        """The cosine of each of the nearest records, and of those named by `also`, best first.

        They are on the default model's scale. Raises `Unavailable` if an endpoint fails.
        """
        table = self._table()
        query = secrets.mask(query)[:PIECE_CHARS] if self.remote else query
        [wanted_vector] = self._embedder.embed_all([query])
        cosines = self._embedder.scale(np.nan_to_num(table["vector"] @ wanted_vector))
        found: dict[str, float] = {}
        order, done, step = np.argsort(-cosines, kind="stable"), 0, limit * 3
        while len(found) < limit and done < len(order):
            best: dict[str, float] = {}
            for row in order[done : done + step][::-1]:
                best[bytes(table["id"][row]).hex()] = float(cosines[row])
            allowed = {row[0] for row in reading.values("id", among("id", best) & where)}
            found = {key: best[key] for key in allowed} | found
            done, step = done + step, step * 4
        found = dict(sorted(found.items(), key=lambda item: (-item[1], item[0]))[:limit])
        wanted = b"".join(bytes.fromhex(key)[:8] for key in also if key not in found)
        rows = np.flatnonzero(np.isin(table["start"], np.frombuffer(wanted, "u8")))
        for row in sorted(rows, key=lambda row: -cosines[row]):
            found.setdefault(bytes(table["id"][row]).hex(), float(cosines[row]))
        return found
