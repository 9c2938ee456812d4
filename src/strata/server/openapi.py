"""Building the API's OpenAPI description from the operations' own types."""

from typing import Any

import msgspec
from msgspec import Struct

from strata.core.acts import DryRun
from strata.core.filters import Filters
from strata.core.registry import Operation
from strata.hooks.conversation import HookAnswer
from strata.project.server_client import RETRY_HEADER, SESSION_HEADER
from strata.server import api, events, hooks, legacy_routes, replies, restrictions
from strata.version import __version__

PATH = f"{api.PREFIX}/openapi.json"

Json = dict[str, Any]
_RETRY = {
    "name": RETRY_HEADER,
    "in": "header",
    "description": "Sent again with the same key and arguments, a write is filed once",
    "schema": {"type": "string", "pattern": "^[ -~]{1,255}$"},
}
_REPLAYED = {
    "type": "object",
    "description": "The answer to a repeat, with what `show` gives for what was filed",
    "properties": {"replayed": {"const": True}, "id": {"type": "string"}},
    "required": ["replayed", "id"],
}


class Refusal(Struct):
    code: str
    message: str


class Refused(Struct):
    error: Refusal


class Outcome(Struct):
    """What every result has. `ok` is false for a decline, a failed verification or findings."""

    ok: bool
    notices: list[str]


def _results(operation: Operation) -> tuple[type, ...]:
    return (*operation.results, DryRun) if operation.is_act else operation.results


def _content(schema: Json, about: str = "The result") -> Json:
    return {"description": about, "content": {"application/json": {"schema": schema}}}


class _Describer:
    def __init__(self, types: list[type]) -> None:
        types = list(dict.fromkeys(types))
        template = "#/components/schemas/{name}"
        refs, self.schemas = msgspec.json.schema_components(types, ref_template=template)
        self.refs = dict(zip(types, refs, strict=True))

    def fields(self, request: type) -> Json:
        """The request's schema, with a server's bounds."""
        schema = self.schemas[self.refs[request]["$ref"].rpartition("/")[2]]
        properties = dict(schema["properties"])
        for name, most in restrictions.MOST.items():
            if name in properties:
                properties[name] = properties[name] | {"maximum": most}
        return {**schema, "properties": properties}

    def method(self, name: str, about: str, result: Json, status: int = 200) -> Json:
        refusals = {str(s): {"$ref": f"#/components/responses/{s}"} for s in replies.MEANINGS}
        return {
            "operationId": name,
            "summary": about.partition("\n")[0],
            "description": about,
            "parameters": [{"$ref": "#/components/parameters/session"}],
            "responses": {"200": _content(result), str(status): _content(result), **refusals},
        }

    def with_body(self, method: Json, request: type) -> Json:
        schema = self.fields(request)
        body = _content(schema, "The arguments") | {"required": bool(schema.get("required"))}
        return method | {"requestBody": body}

    def with_query(self, method: Json, request: type) -> Json:
        schema = self.fields(request)
        parameters = [
            {
                "name": name,
                "in": "query",
                "required": name in schema.get("required", ()),
                "description": field.get("description", ""),
                "schema": _not_null(field),
            }
            for name, field in schema["properties"].items()
        ]
        return method | {"parameters": [*parameters, *method["parameters"]]}

    def operation(self, operation: Operation) -> Json:
        name = operation.name
        request = operation.request
        results = {"anyOf": [self.refs[result] for result in _results(operation)]}
        if not operation.read_only:
            results["anyOf"].append(_REPLAYED)
        about = operation.description
        if operation.operators_only:
            about += "\n\nOperators only."
        status = 201 if operation.creates_record else 200
        method = self.method(name, about, {"allOf": [results, self.refs[Outcome]]}, status)
        method["tags"] = [operation.topic.value]
        if not operation.read_only:
            method["parameters"].append(_RETRY)
        methods = {"post": self.with_body(method, request)}
        if operation.read_only:
            methods["get"] = self.with_query(method, request) | {"operationId": f"get-{name}"}
        return methods


def _not_null(field: Json) -> Json:
    """Take null out of a field's schema, since a query cannot spell it."""
    choices = [choice for choice in field.get("anyOf", ()) if choice != {"type": "null"}]
    rest = {k: v for k, v in field.items() if k != "anyOf" and v is not None}
    return (choices[0] if choices else {}) | rest


def _other_paths(describer: _Describer) -> Json:
    anything = {"type": "object"}

    def post(name: str, about: str, request: type) -> Json:
        return describer.with_body(describer.method(name, about, anything), request)

    stream = describer.method("events", "Follow the events that you may read.", anything)
    stream["responses"]["200"] = {"description": "A stream", "content": {"text/event-stream": {}}}
    stream["parameters"] += [
        {"name": name, "in": place, "schema": {"type": "string"}, "description": "An id, or 0"}
        for name, place in (("after", "query"), ("Last-Event-ID", "header"))
    ]
    canvas = describer.method("canvas", "Draw records as a JSON Canvas.", anything)
    hook = describer.method("hook", "Answer a harness's hook.", describer.refs[HookAnswer])
    retire = describer.method(
        "delete-memory", "Retire a record, as the Go strata's clients do.", anything
    )
    return {
        events.PATH: {"get": stream},
        api.CANVAS: {"get": describer.with_query(canvas, Filters)},
        hooks.PATH: {"post": describer.with_body(hook, hooks.HookQuestion)},
        hooks.GUARDS_PATH: {
            "post": post("hook-guards", "List the patterns that guard some files.", hooks.Changed)
        },
        "/contribute": {
            "post": post(
                "contribute", "File as strata-mem's clients do.", legacy_routes.Contribution
            )
        },
        "/api/memory": {
            "post": post(
                "add-memory", "File as the Go strata's clients do.", legacy_routes.LegacyMemory
            ),
            "put": post("replace-memory", "Replace a record likewise.", legacy_routes.LegacyMemory),
            "delete": describer.with_query(retire, legacy_routes.Named),
        },
        "/api/memory/search": {
            "post": post("search-memory", "Search likewise.", legacy_routes.Query)
        },
    }


def document(operations: list[Operation]) -> Json:
    types = [
        Outcome,
        Refused,
        Filters,
        HookAnswer,
        hooks.HookQuestion,
        hooks.Changed,
        *legacy_routes.REQUESTS,
    ]
    describer = _Describer(types + [t for one in operations for t in (one.request, *_results(one))])
    session = {"type": "string", "pattern": r"^[A-Za-z0-9_.:/@+=-]{1,150}$"}
    about = "Names your session, among those of your token"
    return {
        "openapi": "3.1.0",
        "info": {"title": "Strata", "version": __version__},
        "security": [{"token": []}],
        "paths": {f"{api.PREFIX}/{one.name}": describer.operation(one) for one in operations}
        | _other_paths(describer),
        "components": {
            "schemas": describer.schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "parameters": {
                "session": {
                    "name": SESSION_HEADER,
                    "in": "header",
                    "description": about,
                    "schema": session,
                }
            },
            "responses": {
                str(status): _content(describer.refs[Refused], meaning)
                for status, meaning in replies.MEANINGS.items()
            },
        },
    }
