"""A model's endpoint on loopback, which speaks Anthropic's API and OpenAI's and plays a script."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "dummy-key-for-the-scripted-model"
INPUT_TOKENS, OUTPUT_TOKENS = 120, 30
_PATHS = {
    "/v1/messages": "anthropic",
    "/v1/chat/completions": "openai",
    "/v1/embeddings": "embeddings",
}


@dataclass
class Raw:
    """A reply as it is, in place of a model's. Only one with `headers` may be retried."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


@dataclass
class Said:
    """A model's text. `stop` is `done`, `refusal` or `length`."""

    text: str
    stop: str = "done"
    usage: bool = True


@dataclass
class Held:
    """Sends its headers, then a space now and then until `release` is set, and then `step`."""

    step: object = None
    release: threading.Event = field(default_factory=threading.Event)


@dataclass
class Request:
    api: str | None
    headers: dict
    body: dict

    @property
    def text(self):
        """What the model was asked about."""
        return self.body["messages"][-1]["content"]


def embedding(vector_of):
    """A step that answers with a vector for each text, last first, as the API allows."""

    def step(request):
        texts = list(enumerate(request.body["input"]))[::-1]
        data = [{"object": "embedding", "index": n, "embedding": vector_of(t)} for n, t in texts]
        usage = {"prompt_tokens": INPUT_TOKENS, "total_tokens": INPUT_TOKENS}
        return Raw(200, {"object": "list", "data": data, "usage": usage})

    return step


def _body(request, said):
    if request.api == "anthropic":
        stop = {"done": "end_turn", "refusal": "refusal", "length": "max_tokens"}[said.stop]
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        content = [{"type": "text", "text": said.text}]
        body = {"type": "message", "role": "assistant", "content": content, "stop_reason": stop}
    else:
        usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
        message = {"role": "assistant", "content": None}
        message["refusal" if said.stop == "refusal" else "content"] = said.text
        stop = "length" if said.stop == "length" else "stop"
        choice = {"index": 0, "message": message, "finish_reason": stop}
        body = {"object": "chat.completion", "created": 0, "choices": [choice]}
    body |= {"id": "scripted", "model": request.body["model"]}
    return body | {"usage": usage} if said.usage else body


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(_PATHS.get(self.path), headers, body)
        step = self.server.model.next(request)
        held, step = (step, step.step) if isinstance(step, Held) else (None, step)
        if not isinstance(step, Raw):
            said = step if isinstance(step, Said) else Said(json.dumps(step))
            step = Raw(200, _body(request, said))
        with suppress(OSError):  # the client may have given up
            self.send_response(step.status)
            extra = step.headers or {"x-should-retry": "false"}
            for name, value in ({"Content-Type": "application/json"} | extra).items():
                self.send_header(name, value)
            self.end_headers()
            while held and not held.release.wait(0.05):
                self.wfile.write(b" ")
            text = step.body if isinstance(step.body, str) else json.dumps(step.body)
            self.wfile.write(text.encode())


class ScriptedModel:
    """Use it in a `with`. `requests` holds what it was sent, and the first sets `asked`."""

    def __init__(self):
        self.requests, self.asked, self._steps = [], threading.Event(), [Raw(500, "No script")]
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def play(self, *steps):
        """A step for each request, with the last repeated.

        Each is a JSON value for the model to say, a `Said`, `Raw` or `Held`, or a function from
        the request to one of those.
        """
        self._steps = list(steps)

    def next(self, request):
        with self._lock:
            self.requests.append(request)
            step = self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]
        self.asked.set()
        if request.api is None:
            return Raw(404, {"error": {"message": "No such path"}})
        return step(request) if callable(step) else step

    @property
    def environment(self):
        """Points both APIs here, so that no default endpoint is reached. It names no model."""
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
            "NO_PROXY": "*",
        }
