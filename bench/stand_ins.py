"""Give every record of the project in this folder a vector, most without running the model.

Embedding 100,000 records takes half an hour, and a scan's time does not depend on the values. So
the oldest records are embedded, and each of the others gets a blend of their vectors.
"""

import os
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from strata.core.context import Caller, Context
from strata.project.config import UserConfig
from strata.search import embedder
from strata.search.vectors import Vectors

EMBEDDED = 300


class Blending:
    def __init__(self, model: embedder.Embedder) -> None:
        self._model, self._real, self._chance = model, [], np.random.default_rng(1)

    def __getattr__(self, name: str) -> object:
        return getattr(self._model, name)

    def embed_all(self, texts: list[str]) -> list[embedder.Vector]:
        if len(self._real) < EMBEDDED:
            self._real += (found := self._model.embed_all(texts))
            return found
        picks = self._chance.integers(EMBEDDED, size=(len(texts), 3))
        blends = (self._real[a] + self._real[b] - self._real[c] for a, b, c in picks)
        return [blend / np.linalg.norm(blend) for blend in blends]


if __name__ == "__main__":
    with closing(Context(Caller(Path.cwd(), os.environ, datetime.now(UTC)))) as context:
        model = embedder.load(UserConfig().embedding_model, download=True)
        vectors = Vectors(context.store, Blending(model), anew=True)
        vectors.embed(vectors.waiting()[::-1])
