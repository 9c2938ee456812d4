"""Making one request for structured output or for vectors, through each vendor's SDK.

The SDKs do not check what comes back, and a compatible server may send anything, so the body is
decoded here.
"""

import math
import os
import re
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from strata.llm.endpoints import Endpoint

if TYPE_CHECKING:
    from openai import OpenAI

# Given no key at all, an SDK would look for one in the environment and on disk.
_NO_KEY = "none"
REPLY_TOKENS = 4096  # thinking counts towards it, and many models think unasked
_LONGEST_BACKOFF = 1.0  # seconds that an SDK waits before its last retry, if it is not told
# OpenAI's reasoning models refuse `max_tokens`, and Ollama knows no other name for it.
_REASONING = r"(?:ft:)?(?:gpt-[5-9]|o\d)"
_TOO_LONG = r"(?i)context[ _](?:size|length)|too large to process|(?:prompt|input) is too long"


class ModelQuestion(Struct, frozen=True):
    system: str
    text: str
    schema: dict[str, Any]


class TokenCounts(Struct, frozen=True):
    input: int
    output: int


class Completion(Struct, frozen=True):
    text: str
    fault: str | None  # refused, cut_short or malformed; its text is then no answer
    tokens: TokenCounts | None


# By each API's reason for stopping.
_FAULTS = {
    **dict.fromkeys(("refusal", "content_filter"), "refused"),
    **dict.fromkeys(("max_tokens", "model_context_window_exceeded", "length"), "cut_short"),
    "schema_enforcement_failed": "malformed",
}


class _Block(Struct):
    type: str
    text: str = ""


class _Message(Struct):
    content: list[_Block]
    stop_reason: str | None = None
    usage: dict[str, Any] | None = None


class _ChatMessage(Struct):
    content: str | list[_Block] | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _ChatMessage
    finish_reason: str | None = None


class _Chat(Struct):
    choices: list[_Choice]
    usage: dict[str, Any] | None = None


class _Embedding(Struct):
    embedding: list[float]
    index: int = 0


class _Embeddings(Struct):
    data: list[_Embedding]
    usage: dict[str, Any] | None = None


def _text(blocks: str | list[_Block] | None) -> str:
    if isinstance(blocks, list):
        return "".join(block.text for block in blocks if block.type == "text")
    return blocks or ""


def _tokens(usage: dict[str, Any] | None, output: str, *inputs: str) -> TokenCounts | None:
    counts = {name: n for name, n in (usage or {}).items() if type(n) is int and 0 < n < 1e9}
    tokens = TokenCounts(sum(counts.get(name, 0) for name in inputs), counts.get(output, 0))
    return tokens if tokens.input or tokens.output else None


def _http(endpoint: Endpoint, key_header: str, prefix: str) -> dict[str, Any]:
    """Settings for an SDK's HTTP client.

    Nothing goes to a host that it is not meant for. A redirect would take the key and the text
    along, and each SDK adds headers from the vendor's variables, often a gateway's credentials.

    The SDK retries as it sees fit, but only within the endpoint's timeout. After that nobody is
    waiting, and a reply would be billed but not counted.
    """
    deadline = time.monotonic() + endpoint.timeout

    def refuse_when_late(request: Any) -> None:
        if time.monotonic() >= deadline:
            raise TimeoutError

    def forbid_vain_retry(response: Any) -> None:
        # The user then hears of this reply at once, and not of a timeout later.
        is_late = time.monotonic() + _seconds_to_retry(response.headers) >= deadline
        if is_late or (response.status_code == 500 and says_too_long(str(response.read()))):
            response.headers["x-should-retry"] = "false"

    def strip(request: Any) -> None:
        added = os.environ.get(f"{endpoint.api.upper()}_CUSTOM_HEADERS", "").split("\n")
        for line in (*added, "OpenAI-Organization", "OpenAI-Project"):
            request.headers.pop(line.partition(":")[0].strip(), None)
        request.headers[key_header] = prefix + (endpoint.key or _NO_KEY)

    before = [refuse_when_late, strip] if endpoint.apart else [refuse_when_late]
    hooks = {"request": before, "response": [forbid_vain_retry]}
    return {"follow_redirects": False, "event_hooks": hooks}


def says_too_long(error: str) -> bool:
    """Whether an error says that a text has too many tokens. No status does: llama.cpp's is 500."""
    return bool(re.search(_TOO_LONG, error))


def _seconds_to_retry(headers: Mapping[str, str]) -> float:
    """The wait that a reply asks for. One given as a date is taken to be too long."""
    try:
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        return float(headers.get("retry-after", _LONGEST_BACKOFF))
    except ValueError:
        return math.inf


def anthropic(endpoint: Endpoint, question: ModelQuestion) -> Completion:
    import anthropic

    with anthropic.Anthropic(
        api_key=None if endpoint.bearer else endpoint.key or _NO_KEY,
        auth_token=endpoint.key if endpoint.bearer else None,
        base_url=endpoint.url,
        timeout=endpoint.timeout,
        http_client=anthropic.DefaultHttpxClient(**_http(endpoint, "X-Api-Key", "")),
    ) as client:
        response = client.messages.with_raw_response.create(
            model=endpoint.model,
            max_tokens=REPLY_TOKENS,
            system=question.system,
            messages=[{"role": "user", "content": question.text}],
            output_config={"format": {"type": "json_schema", "schema": question.schema}},
        )
        reply = msgspec.json.decode(response.http_response.read(), type=_Message)
    inputs = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    tokens = _tokens(reply.usage, "output_tokens", *inputs)
    return Completion(_text(reply.content), _FAULTS.get(reply.stop_reason or ""), tokens)


def _openai_client(endpoint: Endpoint) -> "OpenAI":
    import openai

    return openai.OpenAI(
        api_key=endpoint.key or _NO_KEY,
        base_url=endpoint.url,
        timeout=endpoint.timeout,
        http_client=openai.DefaultHttpxClient(**_http(endpoint, "Authorization", "Bearer ")),
    )


def openai(endpoint: Endpoint, question: ModelQuestion) -> Completion:
    newer = endpoint.hosted or re.match(_REASONING, endpoint.model)
    limit: dict[str, Any] = {"max_completion_tokens" if newer else "max_tokens": REPLY_TOKENS}
    with _openai_client(endpoint) as client:
        response = client.chat.completions.with_raw_response.create(
            model=endpoint.model,
            messages=[
                {"role": "system", "content": question.system},
                {"role": "user", "content": question.text},
            ],
            response_format={
                "type": "json_schema",
                "json_schema": {"name": "reply", "strict": True, "schema": question.schema},
            },
            **limit,
        )
        reply = msgspec.json.decode(response.http_response.read(), type=_Chat)
    choice = reply.choices[0] if reply.choices else _Choice(_ChatMessage())
    fault = "refused" if choice.message.refusal else _FAULTS.get(choice.finish_reason or "")
    tokens = _tokens(reply.usage, "completion_tokens", "prompt_tokens")
    return Completion(_text(choice.message.content), fault, tokens)


def embeddings(
    endpoint: Endpoint, texts: list[str]
) -> tuple[list[list[float]], TokenCounts | None]:
    texts = [text or " " for text in texts]  # one that is empty would fail them all
    with _openai_client(endpoint) as client:
        # The SDK would ask for base64, which some compatible servers refuse.
        response = client.embeddings.with_raw_response.create(
            model=endpoint.model, input=texts, encoding_format="float"
        )
        reply = msgspec.json.decode(response.http_response.read(), type=_Embeddings)
    vectors = [item.embedding for item in sorted(reply.data, key=lambda item: item.index)]
    if len(vectors) != len(texts) or len(set(map(len, vectors))) != 1 or not all(map(any, vectors)):
        raise ValueError("not one vector for each text")
    return vectors, _tokens(reply.usage, "completion_tokens", "prompt_tokens")


APIS = {"anthropic": anthropic, "openai": openai}
