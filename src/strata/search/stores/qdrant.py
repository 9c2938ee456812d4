"""Vectors in Qdrant: a collection for each base and model, and one of the base's erased ids.

Qdrant has no transactions. Erasing notes the ids and then deletes; adding writes and then looks at
the notes again. However the two interleave, one of them removes the vector.
"""

import uuid
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from strata.model.errors import StrataError
from strata.search.stores import checkpoints
from strata.search.stores.protocol import Cosines, VectorEntry
from strata.system import files
from strata.system.installer import how_to_add

try:
    from qdrant_client import QdrantClient, models
    from qdrant_client.http.exceptions import UnexpectedResponse
except ImportError:
    raise StrataError(
        "missing_extra",
        f"Qdrant needs the `qdrant` extra. {how_to_add('qdrant-client')}",
    ) from None

if TYPE_CHECKING:
    from strata.search.embedder import Vector

T = TypeVar("T")

_VECTOR = "meaning"  # named, so that a mark can be a point without one
_FIELDS = ("record", "scope", "sources")
_SECONDS = 10
# A request may be 32 MB. So many vectors of 4,096 numbers are 11 MB of JSON.
_POINTS_AT_ONCE = 128
_IDS_AT_ONCE = 1000


def _point(record_id: str, piece: int = 0) -> str:
    """Give the id of a piece's point, which Qdrant requires to be a number or a UUID."""
    return str(uuid.UUID(f"{record_id[:30]}{piece:02x}"))


def _batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _any(field: str, values: Sequence[str]) -> models.FieldCondition:
    return models.FieldCondition(key=field, match=models.MatchAny(any=list(values)))


@cache
def _remote(url: str, key: str | None) -> QdrantClient:
    with warnings.catch_warnings(action="ignore"):  # of a key over plain HTTP, on every command
        # Without `port=None`, a URL that names no port would be given 6333.
        return QdrantClient(
            url, port=None, api_key=key, timeout=_SECONDS, check_compatibility=False
        )


class Qdrant:
    def __init__(self, place: str | Path, key: str | None, base: str) -> None:
        """`place` is a server's URL, or a folder for the client's local mode."""
        self._place = place
        self._key = key
        self.name = f"Qdrant at {place}"
        self.is_server = isinstance(place, str)
        self._prefix = f"strata_vectors_{base}_"
        self.erased = f"{self._prefix}erased"
        self._open: QdrantClient | None = None

    @contextmanager
    def opened(self) -> Iterator[QdrantClient]:
        if self._open:
            yield self._open
            return
        with ExitStack() as stack:
            with self._explained():
                if isinstance(self._place, str):
                    client = _remote(self._place, self._key)
                else:  # local mode refuses a second process, so we take turns
                    stack.enter_context(files.locked(self._place / "strata.lock"))
                    client = stack.enter_context(closing(QdrantClient(path=str(self._place))))
            self._open = client
            try:
                yield client
            finally:
                self._open = None

    @contextmanager
    def client(self) -> Iterator[QdrantClient]:
        with self.opened() as client, self._explained():
            yield client

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except StrataError:
            raise
        except UnexpectedResponse as error:
            if error.status_code in (401, 403):
                step = "check the key in STRATA_VECTOR_STORE_KEY or `vector_store_key_variable`"
            else:
                step = "check its log and the URL"
            said = self._line(error.content.decode(errors="replace"))
            message = f"{self.name} answered {error.status_code} ({said}); {step}."
            raise StrataError("vector_store", message) from None
        except Exception as error:  # the client's errors, and local mode's, share no narrower base
            cause = self._line(str(error)) or type(error).__name__
            message = f"{self.name} is out of reach ({cause}); check it, and try again."
            raise StrataError("unreachable", message) from None

    def _line(self, text: str) -> str:
        text = text.replace(self._key, "[key]") if self._key else text
        return "".join(filter(str.isprintable, " ".join(text.split())))[:200]

    def store(self, model: str, width: int) -> "Collection":
        return Collection(self, f"{self._prefix}{model}", width)

    def create(self, name: str, vectors: dict[str, models.VectorParams]) -> None:
        with self.client() as client:
            if client.collection_exists(name):
                return
            try:
                client.create_collection(name, vectors_config=vectors)
            except UnexpectedResponse:
                if not client.collection_exists(name):  # else another server was first
                    raise

    def erase(self, ids: Sequence[str]) -> None:
        with self.client() as client:
            self.create(self.erased, {})
            for batch in _batches(ids, _POINTS_AT_ONCE):
                notes = [models.PointStruct(id=_point(key), vector={}) for key in batch]
                client.upsert(self.erased, notes, wait=True)
            for collection in client.get_collections().collections:
                if collection.name.startswith(self._prefix) and collection.name != self.erased:
                    self.delete(collection.name, ids)

    def delete(self, collection: str, ids: Sequence[str]) -> None:
        with self.client() as client:
            for batch in _batches(ids, _IDS_AT_ONCE):
                theirs = models.Filter(should=[_any("record", batch), _any("sources", batch)])
                client.delete(collection, models.FilterSelector(filter=theirs), wait=True)

    def among(self, collection: str, ids: Sequence[str]) -> set[str]:
        """Those of these records that have a first point there."""
        records = {_point(key): key for key in ids}
        present: set[str] = set()
        with self.client() as client:
            for batch in _batches(list(records), _IDS_AT_ONCE):
                points = client.retrieve(collection, batch, with_payload=False)
                present.update(records[str(point.id)] for point in points)
        return present


class Collection:
    def __init__(self, qdrant: Qdrant, collection: str, width: int) -> None:
        self._qdrant = qdrant
        self._collection = collection
        self._width = width
        self.name = f"{qdrant.name} {collection}"

    def opened(self) -> AbstractContextManager[object]:
        return self._qdrant.opened()

    def prepare(self) -> None:
        vectors = models.VectorParams(size=self._width, distance=models.Distance.DOT)
        with self._qdrant.client() as client:
            self._qdrant.create(self._qdrant.erased, {})
            self._qdrant.create(self._collection, {_VECTOR: vectors})
            if not self._qdrant.is_server:  # local mode has no indexes, and warns of them
                return
            # Before any point: the graph gets edges for each scope only if its index is there
            # first. Strict mode refuses to filter by a field that has none.
            indexed = client.get_collection(self._collection).payload_schema
            for field in _FIELDS:
                if field not in indexed:
                    keyword = models.PayloadSchemaType.KEYWORD
                    client.create_payload_index(self._collection, field, keyword, wait=True)

    def mark(self, previous: str | None) -> str:
        mark = checkpoints.following(previous)
        holder, count = checkpoints.parts(mark)
        point = models.PointStruct(id=_point(holder), vector={}, payload={"count": count})
        with self._qdrant.client() as client:
            client.upsert(self._collection, [point], wait=True)
        return mark

    def holds(self, mark: str) -> bool:
        holder, count = checkpoints.parts(mark)
        with self._qdrant.client() as client:
            if not all(map(client.collection_exists, (self._collection, self._qdrant.erased))):
                return False
            points = client.retrieve(self._collection, [_point(holder)])
        return any((point.payload or {}).get("count", 0) >= count for point in points)

    def missing(self, ids: Sequence[str]) -> list[str]:
        with self.opened():
            held = self._qdrant.among(self._collection, ids)
            absent = [key for key in ids if key not in held]
            erased = self._qdrant.among(self._qdrant.erased, absent)
        return [key for key in absent if key not in erased]

    def add(self, entries: Sequence[VectorEntry]) -> None:
        ids = [key for entry in entries for key in (entry.id, *entry.sources)]
        with self._qdrant.client() as client:
            erased = self._qdrant.among(self._qdrant.erased, ids)
            points = [
                models.PointStruct(
                    id=_point(entry.id, piece),
                    vector={_VECTOR: vector.tolist()},
                    payload={"record": entry.id, "scope": entry.scope, "sources": entry.sources},
                )
                for entry in entries
                if erased.isdisjoint((entry.id, *entry.sources))
                for piece, vector in enumerate(entry.vectors)
            ]
            # A record counts as there once its first piece is, so that goes last.
            for batch in _batches(points[::-1], _POINTS_AT_ONCE):
                client.upsert(self._collection, batch, wait=True)
            meanwhile = self._qdrant.among(self._qdrant.erased, ids) - erased
            self._qdrant.delete(self._collection, sorted(meanwhile))

    def nearest(self, vector: "Vector", scopes: Sequence[str] | None, limit: int) -> Cosines:
        return self._query(vector, None if scopes is None else _any("scope", scopes), limit)

    def cosines(self, vector: "Vector", ids: Sequence[str]) -> Cosines:
        cosines: Cosines = []
        for batch in _batches(ids, _IDS_AT_ONCE):
            limit = 2 * len(batch)  # how many pieces they have is not known
            while True:
                pieces = self._query(vector, _any("record", batch), limit)
                if len(pieces) < limit:
                    break
                limit *= 4
            cosines += pieces
        return cosines

    def _query(self, vector: "Vector", only: models.FieldCondition | None, limit: int) -> Cosines:
        with self._qdrant.client() as client:
            answer = client.query_points(
                self._collection,
                vector.tolist(),
                using=_VECTOR,
                query_filter=models.Filter(must=[only]) if only else None,
                limit=limit,
                with_payload=["record"],
            )
        return [(p.payload["record"], p.score) for p in answer.points if p.payload]
