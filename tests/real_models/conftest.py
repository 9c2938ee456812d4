"""Real llama.cpp servers on loopback. `make test-models` fetches them and sets LLAMA_FOLDER."""

import os
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

FOLDER = os.environ.get("LLAMA_FOLDER")
KEY = "dummy-key-for-llama-server"
if not FOLDER:
    collect_ignore_glob = ["test_*.py"]


@contextmanager
def serving(model, log, *options):
    """Give a server's base URL, once it has loaded the model."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [Path(FOLDER, "bin/llama-server"), "--model", Path(FOLDER, model), *options]
    command += ["--host", "127.0.0.1", "--port", str(port), "--api-key", KEY, "--threads", "1"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with (
        log.open("wb") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as server,
    ):
        try:
            while True:
                assert server.poll() is None, log.read_text(errors="replace")
                with suppress(OSError), direct.open(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.fixture(scope="session")
def chat(tmp_path_factory):
    """Variables that point the OpenAI API at a chat model."""
    log = tmp_path_factory.mktemp("chat") / "log"
    # A model this small repeats itself without end, unless it is penalised for that.
    sampling = ("--seed", "1", "--temp", "0", "--repeat-penalty", "1.3")
    with serving("chat.gguf", log, "--ctx-size", "4096", "--parallel", "1", *sampling) as url:
        yield {
            "STRATA_OPENAI_BASE_URL": f"{url}/v1",
            "STRATA_OPENAI_API_KEY": KEY,
        }


@pytest.fixture(scope="session")
def embeddings(tmp_path_factory):
    """Variables that have vectors come from a server with its default limits."""
    log = tmp_path_factory.mktemp("embeddings") / "log"
    with serving("embedding.gguf", log, "--embeddings") as url:
        yield {
            "STRATA_EMBEDDING_MODEL": "openai:all-MiniLM-L6-v2",
            "STRATA_EMBEDDING_BASE_URL": f"{url}/v1",
            "STRATA_EMBEDDING_API_KEY": KEY,
        }
