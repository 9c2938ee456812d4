"""Telling who is calling, from what the harness puts in the environment."""

import re
from collections.abc import Mapping

from strata.harnesses.harness import Harness, by_client, known
from strata.harnesses.hook_protocol import SPELLINGS
from strata.model import limits
from strata.model.errors import StrataError
from strata.model.events import Author

# Those that we know only by name, when STRATA_HARNESS gives it.
_NAMED_ONLY = (
    Harness("grok", lineage="xai"),
    Harness("ollama"),
    Harness("ci", lineage="ci"),
)
HARNESSES = (*known(), *_NAMED_ONLY)

# Derived models come before the families whose names they carry.
_LINEAGES = {
    "deepseek": "deepseek",
    "anthropic": "claude|opus|sonnet|haiku",
    "openai": "gpt|chatgpt|codex|o[1-9]",
    "google": "gemini|gemma|codegemma",
    "xai": "grok",
    "alibaba": "qwen|qwq",
    "meta": "llama|codellama",
    "mistral": "mistral|mixtral|codestral|devstral",
    "microsoft": "phi",
    "moonshot": "kimi",
    "zhipu": "glm",
}


def _lineage(model: str | None, harness: Harness | None) -> str:
    if harness and harness.name == "ci":
        return "ci"
    for lineage, names in _LINEAGES.items():
        if model and re.search(rf"(?<![a-z])(?:{names})(?![a-z])", model.lower()):
            return lineage
    if harness and harness.lineage:
        return harness.lineage
    return "unknown"


def variable(environment: Mapping[str, str], name: str) -> str | None:
    value = environment.get(name, "").strip()
    if len(value) > limits.LABEL_CHARS or not value.isprintable():
        raise StrataError(
            "bad_identity",
            f"{name} must be one line of at most {limits.LABEL_CHARS} characters. Set it again.",
        )
    return value or None


def identify(environment: Mapping[str, str], *, terminal: bool, client: str | None) -> Author:
    """The caller, less their user name. `client` is an MCP client's name, or None without one."""
    declared = (variable(environment, "STRATA_HARNESS") or "").lower()
    declared = SPELLINGS.get(declared, declared)
    harness = detected = _detect(environment, client)
    if declared not in ("", "human"):
        harness = next((row for row in HARNESSES if row.name == declared), Harness(declared))
    session = variable(environment, "STRATA_AGENT_SESSION_ID")
    scope = variable(environment, "STRATA_AGENT_SCOPE")
    if not harness and client is None and (terminal or declared == "human"):
        return Author("human", harness="human", lineage="human", session=session, scope=scope)
    # Taking another harness's name does not make a session another session.
    names = (name for row in (harness, detected) if row for name in row.sessions)
    sessions = (variable(environment, name) for name in names)
    model = variable(environment, "STRATA_MODEL")
    return Author(
        "agent",
        harness=harness.name if harness else None,
        model=model,
        lineage=_lineage(model, harness),
        skill=variable(environment, "STRATA_AGENT_SKILL"),
        session=session or next(filter(None, sessions), None),
        scope=scope,
    )


def _detect(environment: Mapping[str, str], client: str | None) -> Harness | None:
    # The client's own word comes first: variables are inherited when one harness starts another.
    if client and (named := by_client(client)):
        return named
    for harness in sorted(HARNESSES, key=lambda harness: harness.detected_last):
        if any(environment.get(name) for name in (*harness.markers, *harness.sessions)):
            return harness
    return None


def is_nameless(session: str | None, token: str | None = None) -> bool:
    """Whether an act under this id named no session, so that it may be any of its harness's.

    Some harnesses give their hooks a session's id, and their shell and MCP server none.
    An MCP server makes up an id where it is given none. A server puts a token's name in front.
    """
    if token is not None:
        return session == token or (session or "").startswith(f"{token}:mcp-")
    return session is None or session.startswith("mcp-")
