"""The one model client: a struct's type in, a checked value out.

Secrets are masked here. Keeping private records out of the text is the caller's job, for which
see `search.paraphrase.Withheld`. Hold no lock while asking.
"""

import importlib
import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from strata.llm import vendors
from strata.llm.endpoints import Endpoint
from strata.llm.vendors import APIS, REPLY_TOKENS, Completion, ModelQuestion, TokenCounts
from strata.local import model_usage
from strata.model.errors import StrataError
from strata.project.checkout import Checkout
from strata.system import secrets
from strata.system.installer import how_to_add

T = TypeVar("T", bound=Struct)
R = TypeVar("R")

# Fewer than in any ordinary text, so that a reservation is seldom too small.
_BYTES_PER_TOKEN = 3
_FEWEST_CHARS = 100  # a text is cut no further, since any model takes this much
# All that both vendors' strict modes take. Other constraints are checked when the reply is decoded.
_KEYWORDS = ("type", "description", "enum", "items", "anyOf", "properties")
_ADVICE = {
    "sdk_missing": "{install}",
    "capped": "Raise `daily_token_cap` in your config.toml, or wait for the next day (UTC).",
    "timeout": "Try again, or raise `{timeout}` in your config.toml.",
    "unreachable": "Check that it is running, and its base URL.",
    "unauthorized": "Check the key.",
    "unpaid": "Check the account's billing.",
    "rate_limited": "Try again later.",
    "server_error": "Try again later.",
    "bad_request": "Check the model's name, the base URL, and that it has {feature}.",
    "too_long": "Give the server a larger context, or use a model that has one.",
    "refused": "Try another model.",
    "malformed": "Try again, or use a model with {feature}.",
}
_STATUSES = {402: "unpaid", 408: "server_error", 429: "rate_limited"}


class ModelFailure(StrataError):
    """There is no answer, which says nothing about the question. `cause` is a key of `_ADVICE`."""

    def __init__(self, endpoint: Endpoint, cause: str, what: str) -> None:
        advice = _ADVICE[cause].format(
            install=how_to_add(endpoint.api),
            timeout=endpoint.timeout_setting,
            feature=endpoint.feature,
        )
        super().__init__("model_failed", f"{endpoint!r} {what}. {advice}")
        self.cause = cause


class Client(Struct, frozen=True):
    endpoint: Endpoint
    checkout: Checkout
    day: str

    def within(self, seconds: float, setting: str) -> "Client":
        """Give a client with a shorter timeout. `setting` is how the user can raise it."""
        if seconds >= self.endpoint.timeout:
            return self
        hurried = replace(self.endpoint, timeout=seconds, timeout_setting=setting)
        return replace(self, endpoint=hurried)

    def ask(self, into: type[T], system: str, text: str, *, purpose: str) -> T:
        """Ask the model, within the user's timeout and cap. Raises `ModelFailure`."""
        endpoint = self.endpoint
        system = self._masked(instructions(system, into))
        question = ModelQuestion(system, self._masked(text), schema_of(into))
        with self._counted(purpose, system + question.text, REPLY_TOKENS) as used:
            completion = self._in_time(lambda: APIS[endpoint.api](endpoint, question))
            used(completion.tokens)
            return self._decoded(completion, into)

    def embed(self, texts: list[str]) -> list[list[float]]:
        """A vector for each text, all of one width. Raises `ModelFailure`.

        Some servers refuse a whole batch for one text of too many tokens. That text is cut to fit.
        """
        texts = list(map(self._masked, texts))
        try:
            return self._embed(texts)
        except ModelFailure as failure:
            if failure.cause != "too_long":
                raise
        vectors = list(map(self._embed_start_of, texts))
        if len(set(map(len, vectors))) != 1:
            raise ModelFailure(self.endpoint, "malformed", "sent vectors of several widths")
        return vectors

    def _embed_start_of(self, text: str) -> list[float]:
        try:
            return self._embed([text])[0]
        except ModelFailure as failure:
            if failure.cause != "too_long" or len(text) < _FEWEST_CHARS:
                raise
        return self._embed_start_of(text[: len(text) // 2])

    def _embed(self, texts: list[str]) -> list[list[float]]:
        with self._counted("embedding", "".join(texts), 0) as used:
            vectors, tokens = self._in_time(lambda: vendors.embeddings(self.endpoint, texts))
            used(tokens)
        return vectors

    @contextmanager
    def _counted(
        self, purpose: str, sent: str, most_tokens: int
    ) -> Iterator[Callable[[TokenCounts | None], None]]:
        """Reserves tokens for a call, and gives a function that takes the endpoint's own count."""
        endpoint = self.endpoint
        try:
            importlib.import_module(endpoint.api)
        except ImportError:
            raise ModelFailure(
                endpoint, "sdk_missing", f"needs the {endpoint.api} package"
            ) from None
        held = len(sent.encode()) // _BYTES_PER_TOKEN + most_tokens
        self._reserve(model_usage.Use(self.day, endpoint.model, purpose, calls=1, reserved=held))
        use = model_usage.Use(self.day, endpoint.model, purpose, failures=1)

        def used(tokens: TokenCounts | None) -> None:
            if tokens:
                use.input = tokens.input
                use.output = tokens.output
                use.reserved = -held

        try:
            yield used
            use.failures = 0
        except ModelFailure as failure:
            if failure.cause not in ("timeout", "refused", "malformed"):  # those may be billed
                use.reserved = -held
            raise
        finally:
            model_usage.add(self.checkout, use)

    def _masked(self, text: str) -> str:
        key = self.endpoint.key or ""
        # A local server's key may be a plain word, such as `ollama`.
        text = text.replace(key, secrets.MASK) if len(key) >= 12 else text
        return secrets.mask(text).encode(errors="replace").decode()

    def _reserve(self, use: model_usage.Use) -> None:
        cap = self.endpoint.cap
        try:
            if model_usage.add(self.checkout, use, cap) or cap is None:
                return
            why = "there is nowhere to count its tokens against the cap"
        except model_usage.OverCap as over:
            why = f"it may take {use.total:,} tokens, and {over.used:,} of {cap:,} are used today"
        raise ModelFailure(self.endpoint, "capped", f"was not asked: {why}")

    def _in_time(self, request: Callable[[], R]) -> R:
        endpoint = self.endpoint
        done: Future[R] = Future()

        def call() -> None:
            try:
                done.set_result(request())
            except Exception as error:
                done.set_exception(error)

        # An SDK's timeout is for each read, so a server that trickles would never meet it.
        threading.Thread(target=call, daemon=True).start()
        try:
            return done.result(endpoint.timeout)
        except Exception as error:
            raise ModelFailure(endpoint, *self._cause(error)) from None

    def _cause(self, error: Exception) -> tuple[str, str]:
        sdk = importlib.import_module(self.endpoint.api)
        if isinstance(error, TimeoutError | sdk.APITimeoutError):
            return "timeout", f"did not answer in {self.endpoint.timeout:g} s"
        if isinstance(error, sdk.APIStatusError):
            status = error.status_code
            if status in (401, 403):  # the body of these often holds part of the key
                return "unauthorized", f"answered HTTP {status}"
            cause = _STATUSES.get(status, "server_error" if status >= 500 else "bad_request")
            if status in (400, 413, 500) and vendors.says_too_long(str(error.body)):
                cause = "too_long"
            return cause, f"answered HTTP {status}{self._detail(error.body)}"
        if isinstance(error, ValueError | RecursionError):
            return "malformed", f"sent something other than a reply of the {self.endpoint.api} API"
        return "unreachable", f"could not be reached ({type(error.__cause__ or error).__name__})"

    def _detail(self, body: object) -> str:
        while isinstance(body, dict):
            body = body.get("error") or body.get("message")
        if not isinstance(body, str) or not body.strip():
            return ""
        if self.endpoint.key:
            body = body.replace(self.endpoint.key, secrets.MASK)
        return f": {' '.join(secrets.mask(body).split())[:200]!r}"

    def _decoded(self, completion: Completion, into: type[T]) -> T:
        if completion.fault == "refused":
            raise ModelFailure(self.endpoint, "refused", "refused to answer")
        if completion.fault == "cut_short":
            what = f"was cut short (it may write {REPLY_TOKENS:,} tokens)"
            raise ModelFailure(self.endpoint, "malformed", what)
        if not completion.fault:
            # Where a server ignores the schema, models think aloud first and fence their JSON. The
            # tag that opens their thinking may be in the prompt's template.
            for text in (completion.text, completion.text.partition("</think>")[2]):
                with suppress(ValueError, RecursionError):
                    bare = re.sub(r"(?i)\A```(?:json)?|```\Z", "", text.strip())
                    return msgspec.json.decode(bare, type=into)
        raise ModelFailure(self.endpoint, "malformed", "replied in another form than was asked for")


def instructions(system: str, into: type[Struct]) -> str:
    """Add the schema to a system prompt. Local servers enforce it without showing it."""
    schema = msgspec.json.encode(schema_of(into)).decode()
    return f"{system}\n\nReply with JSON in this schema: {schema}"


def schema_of(struct: type[Struct]) -> dict[str, Any]:
    """Give a struct's JSON Schema in the strict form: no references, every field required.

    The struct cannot be recursive, or hold a dict.
    """
    whole = msgspec.json.schema(struct)

    def strict(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            node = whole["$defs"][node["$ref"].rpartition("/")[2]] | node
        schema = {word: node[word] for word in _KEYWORDS if word in node}
        if "enum" in schema and all(isinstance(value, str) for value in schema["enum"]):
            schema["type"] = "string"
        if "items" in schema:
            schema["items"] = strict(schema["items"])
        if "anyOf" in schema:
            schema["anyOf"] = list(map(strict, schema["anyOf"]))
        if "properties" in schema:
            fields = {name: strict(field) for name, field in schema["properties"].items()}
            schema |= {
                "properties": fields,
                "required": list(fields),
                "additionalProperties": False,
            }
        return schema

    return strict(whole)
