"""Getting the embedding model, and saying truly why it cannot be had. The Hub is scripted."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from strata.search.model_files import DEFAULT_REVISION

TITLE = "Passwords are hashed with bcrypt"


class _Refusal(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_HEAD(self):
        self.server.paths.append(self.path)
        status, code = self.server.answer
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_HEAD


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Refusal) as server:
        server.paths = []
        server.answer = (404, "RepoNotFound")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def user(repo, hub):
    repo.note(TITLE)
    address = f"http://127.0.0.1:{hub.server_port}"
    return repo.using(STRATA_EMBEDDING_MODEL=None, HF_HUB_OFFLINE=None, HF_ENDPOINT=address)


def why_by_keyword(user):
    done = user.run("search", "bcrypt", "--json")
    found = json.loads(done.stdout)
    assert (found["mode"], found["hits"][0]["title"]) == ("keyword", TITLE)
    return done.stderr


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((401, "RepoNotFound"), "no public model of that name"),
        ((401, "GatedRepo"), "it is gated"),
        ((404, "EntryNotFound"), "lacks an ONNX file"),
        ((407, ""), "HTTP 407"),
    ],
)
def test_a_refusal_is_told_from_being_offline(user, hub, answer, cause):
    hub.answer = answer
    said = why_by_keyword(user)
    assert cause in said and "online" not in said
    assert any(f"/resolve/{DEFAULT_REVISION}/" in path for path in hub.paths)
    hub.paths.clear()
    assert why_by_keyword(user) == said and not hub.paths


def test_a_dead_proxy_is_told_from_being_offline(user):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert "when online" in why_by_keyword(user.using(HF_ENDPOINT=f"http://{address}"))
        done = user.using(HTTP_PROXY=f"http://me:hunter2@{address}").run("index")
    said = done.stdout + done.stderr
    assert "through the proxy" in said and "hunter2" not in said


def test_another_revision_in_the_cache_is_not_taken_for_the_default(user, tmp_path):
    model = tmp_path / "cache/models--Xenova--all-MiniLM-L6-v2"
    for name in ("refs/main", "snapshots/later/model.onnx", "snapshots/later/tokenizer.json"):
        user.write(model / name, "later")
    offline = user.using(HF_HUB_CACHE=str(model.parent), HF_HUB_OFFLINE="1")
    assert "is not downloaded" in why_by_keyword(offline)


def test_without_onnxruntime_nothing_is_downloaded_and_the_cause_is_named(user, hub):
    hider = user.write("../site/sitecustomize.py", "import sys; sys.modules['onnxruntime'] = None")
    user = user.using(PYTHONPATH=str(hider.parent))
    assert "onnxruntime, which runs the model, is not installed" in why_by_keyword(user)
    assert "Install it beside Strata" in user.run("doctor").stdout
    assert not hub.paths
