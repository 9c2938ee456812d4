"""An embedding model's files: finding them in a folder or the Hub's cache, or fetching them."""

import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from strata.project.checkout import user_folder
from strata.project.config import UserConfig
from strata.system import files

# The thresholds of search were fitted to the default model as it was at this commit.
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_RETRY_SECONDS = 3600


class NoModelFiles(Exception):
    """The message gives the cause and, after a semicolon, the next step."""


class ModelFiles(NamedTuple):
    weights: Path
    tokenizer: Path


def is_default(name: str) -> bool:
    return name == UserConfig().embedding_model


def in_folder(folder: Path) -> ModelFiles | None:
    for weights in _WEIGHTS:
        if (folder / weights).is_file() and (folder / _TOKENIZER).is_file():
            return ModelFiles(folder / weights, folder / _TOKENIZER)
    return None


def cached(name: str) -> ModelFiles | None:
    # The hub's documented cache layout is read directly, which spares importing its client.
    from huggingface_hub import constants

    model = Path(constants.HF_HUB_CACHE, "--".join(("models", *name.split("/"))))
    with suppress(OSError):
        revision = DEFAULT_REVISION
        if not is_default(name):
            revision = (model / "refs" / "main").read_text(encoding="utf-8").strip()
        return in_folder(model / "snapshots" / revision)
    return None


def download(name: str, *, insist: bool) -> ModelFiles:
    """Fetch a model into the Hub's cache. Unless `insist`, a failure stands for an hour."""
    marker = user_folder() / f"download-failed-{zlib.crc32(name.encode()):08x}"
    with suppress(OSError):
        is_recent = time.time() - marker.stat().st_mtime < _RETRY_SECONDS
        if is_recent and not insist and (earlier := marker.read_bytes()):
            raise NoModelFiles(earlier.decode(errors="replace"))
    from huggingface_hub import constants

    if constants.HF_HUB_OFFLINE:
        raise NoModelFiles(
            f"{name} is not downloaded, and HF_HUB_OFFLINE is set; unset it and run `strata index`"
        )
    try:
        return _fetch(name)
    except Exception as error:  # the client's errors share no narrower base
        message = f"{name} could not be downloaded: {_cause_and_step(error)}"
    with suppress(OSError):
        files.write_atomically(marker, message.encode(errors="replace"), durable=False)
    raise NoModelFiles(message)


def _fetch(name: str) -> ModelFiles:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import RemoteEntryNotFoundError

    revision = DEFAULT_REVISION if is_default(name) else None

    def fetch(file: str) -> Path:
        # A download retries for half a minute and then hides the cause. This fails at once.
        get_hf_file_metadata(hf_hub_url(name, file, revision=revision))
        return Path(hf_hub_download(name, file, revision=revision))

    tokenizer = fetch(_TOKENIZER)
    for weights in _WEIGHTS[:-1]:
        with suppress(RemoteEntryNotFoundError):
            return ModelFiles(fetch(weights), tokenizer)
    return ModelFiles(fetch(_WEIGHTS[-1]), tokenizer)


def _cause_and_step(error: Exception) -> str:
    """Explain a failed download. No URL is quoted, since a proxy's may hold a password."""
    from urllib.request import getproxies

    from huggingface_hub import errors

    correct = "correct `embedding_model`"
    again = "and run `strata index`"
    if isinstance(error, errors.GatedRepoError):
        return f"it is gated; accept its terms on the Hub, set HF_TOKEN {again}"
    if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
        return f"the Hub has no public model of that name; {correct}, or set HF_TOKEN"
    if isinstance(error, errors.RevisionNotFoundError):
        return f"the Hub or its mirror lacks the revision; check HF_ENDPOINT {again}"
    if isinstance(error, errors.RemoteEntryNotFoundError):
        return f"it lacks an ONNX file or {_TOKENIZER}; {correct}"
    if isinstance(error, errors.HfHubHTTPError):
        status = error.response.status_code
        step = "wait a while" if status == 429 or status >= 500 else "check HF_TOKEN and any proxy,"
        return f"the Hub or a proxy answered HTTP {status}; {step} {again}"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return f"the certificate is not trusted; name your proxy's in SSL_CERT_FILE {again}"
    if isinstance(error, OSError) and error.strerror:
        return f"it cannot be saved ({error.strerror}); check HF_HOME {again}"
    kind = type(error).__name__
    if {"http", "https", "all"} & getproxies().keys():
        return f"the Hub was not reached through the proxy ({kind}); check HTTPS_PROXY {again}"
    return f"the Hub was not reached ({kind}); run `strata index` when online"
