"""The embedding model: opening it and running it."""

import os
import sys
import zlib
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from platform import machine
from typing import Protocol

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from strata.search import calibration, model_files
from strata.search.calibration import Scale
from strata.system import files

Vector = NDArray[np.float32]

TURNED_OFF = "the embedding model is set to `none`"
_ALTERNATIVES = "or set `embedding_model` to `none` or to an endpoint's model"
_NO_RUNTIME = (
    "onnxruntime, which runs the model, is not installed, as on systems that it has no wheel for; "
    f"install it beside Strata, {_ALTERNATIVES}"
)


class Unavailable(Exception):
    """There is no model to use. The message says why, and what to do."""

    code = "no_model"


class Embedder(Protocol):
    key: str  # vectors are filed under this, so those of two models can never be compared
    width: int
    scale: Scale
    remote: bool  # whether texts leave this process

    def embed_all(self, texts: list[str]) -> list[Vector]:
        """A unit vector for each. Raises `Unavailable`."""


class _Facts(Struct, frozen=True):
    key: str
    width: int
    scale: Scale


class LocalEmbedder:
    remote = False

    def __init__(
        self, weights: Path, tokenizer: Path, cache_folder: Path | None, *, default: bool
    ) -> None:
        """What is slow to work out about a model is left in `cache_folder` for next time."""
        import onnxruntime

        from strata.search.tokenizer import Tokenizer

        vocabulary = tokenizer.read_bytes()
        self._tokens = Tokenizer(vocabulary)
        status = weights.stat()
        runtime = (onnxruntime.__version__, sys.platform, machine())
        stamp = (*runtime, str(weights), status.st_size, status.st_mtime_ns, default)
        stem = None
        facts = None
        if cache_folder:
            stem = cache_folder / f"{zlib.crc32(ascii(stamp).encode(), zlib.crc32(vocabulary)):08x}"
            facts = self._resume(stem)
        if not facts:
            self._start_anew(weights, stem)
            key = f"{_checksum(weights):08x}{zlib.crc32(vocabulary):08x}"
            scale = Scale() if default else Scale.of(np.array(self.embed_all(calibration.TEXTS)))
            _ = self._tokens.whole  # if it is damaged, that shows here
            facts = _Facts(key, len(self.embed("width")), scale)
            if stem:
                with suppress(OSError):
                    files.write_atomically(
                        stem.with_suffix(".json"), msgspec.json.encode(facts), private=False
                    )
        self.key = facts.key
        self.width = facts.width
        self.scale = facts.scale

    def _start(self, model: Path, *, optimised: bool = False, copy: Path | None = None) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # texts are short; `index` runs one on each core instead
        options.log_severity_level = 4
        if optimised:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            # The weights are used where they lie. An older runtime ignores these, and copies them.
            options.add_session_config_entry("session.use_memory_mapped_ort_model", "1")
            options.add_session_config_entry("session.use_ort_model_bytes_for_initializers", "1")
        if copy:
            options.optimized_model_filepath = str(copy)
            options.add_session_config_entry("session.save_model_format", "ORT")
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._inputs = [node.name for node in self._session.get_inputs()]

    def _resume(self, stem: Path) -> _Facts | None:
        with suppress(Exception):  # absent or damaged, it is made again
            facts = msgspec.json.decode(stem.with_suffix(".json").read_bytes(), type=_Facts)
            self._start(stem.with_suffix(".ort"), optimised=True)
            return facts
        return None

    def _start_anew(self, weights: Path, stem: Path | None) -> None:
        if stem:
            copy = stem.with_suffix(f".{os.urandom(8).hex()}.tmp")
            try:
                with suppress(Exception):  # the folder may be read-only, or the disk full
                    stem.parent.mkdir(exist_ok=True)
                    self._start(weights, copy=copy)
                    with copy.open("r+b") as file:  # half of it would still load, after a power cut
                        os.fsync(file.fileno())
                    copy.replace(stem.with_suffix(".ort"))
                    return
            finally:
                with suppress(OSError):
                    copy.unlink()
        self._start(weights)

    def embed_all(self, texts: list[str]) -> list[Vector]:
        if len(texts) < 2:
            return list(map(self.embed, texts))
        from concurrent.futures import ThreadPoolExecutor

        _ = self._tokens.whole  # once, and not in each thread
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            return list(pool.map(self.embed, texts))

    def embed(self, text: str) -> Vector:
        """A unit vector. Texts go one at a time, as in int8 a batch's members alter each other."""
        ids = np.array([self._tokens.of(text)], dtype=np.int64)
        inputs = {
            name: ids if name == "input_ids" else np.full_like(ids, name == "attention_mask")
            for name in self._inputs
        }
        output = self._session.run(None, inputs)[0][0]
        vector: Vector = (output.mean(axis=0) if output.ndim == 2 else output).astype(np.float32)
        return vector / np.float32(np.linalg.norm(vector) or 1)


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def load(name: str, *, download: bool, insist: bool = False) -> LocalEmbedder:
    """The model in a folder or on the Hugging Face Hub.

    A failed download is not tried again for an hour, unless `insist`.
    """
    if name.lower() == "none":
        raise Unavailable(TURNED_OFF)
    if not find_spec("onnxruntime"):
        raise Unavailable(_NO_RUNTIME)
    folder = Path(os.path.expanduser(name))
    if folder.is_absolute() or name.startswith("~"):
        if not (model := model_files.in_folder(folder)):
            raise Unavailable(f"{folder} must hold model.onnx and tokenizer.json")
        return _open(model.weights, model.tokenizer, None, model.weights.stat().st_mtime_ns, False)
    if not (model := model_files.cached(name)):
        if not download:
            raise Unavailable(f"{name} is not downloaded; run `strata index`")
        try:
            model = model_files.download(name, insist=insist)
        except model_files.NoModelFiles as why:
            raise Unavailable(str(why)) from None
    # Beside the Hub's snapshots, so that it goes when the model is deleted.
    cache_folder = model.tokenizer.parents[2] / "strata"
    return _open(model.weights, model.tokenizer, cache_folder, 0, model_files.is_default(name))


@cache
def _open(
    weights: Path, tokenizer: Path, cache_folder: Path | None, _version: int, default: bool
) -> LocalEmbedder:
    try:
        return LocalEmbedder(weights, tokenizer, cache_folder, default=default)
    except ImportError as error:  # on Windows, for want of the Visual C++ runtime
        cause = str(error).partition("\n")[0][:200]
        raise Unavailable(
            f"a library that runs the model does not load ({cause}); repair it, {_ALTERNATIVES}"
        ) from None
    except Exception as error:  # onnxruntime's errors share no narrower base
        cause = str(error).partition("\n")[0][:200]
        raise Unavailable(f"{weights} cannot be run ({cause}); delete or replace it") from None
