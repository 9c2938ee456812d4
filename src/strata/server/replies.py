"""Turning results and refusals into HTTP responses."""

from collections.abc import Mapping

import msgspec
from starlette.responses import Response

from strata.model.errors import StrataError

MEANINGS = {
    400: "The request is malformed",
    401: "The token is missing, unknown, expired or revoked",
    403: "The token's holder may not do that",
    404: "There is no such thing that the holder may read",
    409: "A name is ambiguous, or the record's state does not allow it",
    413: "The request is too large",
    421: "The server does not answer to that Host",
    422: "The request breaks a rule",
    429: "Too many requests; see Retry-After",
    503: "The server cannot read or write its base, or is stopping",
}
_STATUSES = {
    400: "usage bad_json",
    401: "unauthenticated",
    403: "not_permitted operators_only skill_not_permitted foreign_origin csrf no_consent "
    "not_served outside_project nowhere_private privacy no_key pinned own_record",
    404: "not_found",
    405: "bad_method",
    409: "ambiguous changed ended conflict duplicate name_taken not_pending not_ended not_open "
    "not_published not_refuted no_model",
    413: "too_large",
    421: "foreign_host",
    429: "rate_limited",
    500: "bug",
    503: "storage unwritable no_base no_fleet bad_fleet bad_config no_folder stopped "
    "unreachable database unknown_version",
}
_STATUS = {code: status for status, codes in _STATUSES.items() for code in codes.split()}


def status_of(error: StrataError) -> int:
    """Give an error's HTTP status. One that is not listed broke a rule, which is 422."""
    return _STATUS.get(error.code, 422)


def json(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


def refusal(error: StrataError, headers: Mapping[str, str] | None = None) -> Response:
    message = error.message.encode(errors="backslashreplace").decode()
    return json({"error": {"code": error.code, "message": message}}, status_of(error), headers)
