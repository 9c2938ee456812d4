"""Results and refusals as HTTP responses."""

from collections.abc import Mapping

import msgspec
from starlette.responses import Response

from strata.model.errors import StrataError

_STATUSES = {
    400: "usage bad_json",
    401: "unauthenticated",
    403: "not_permitted operators_only skill_not_permitted foreign_origin csrf not_allowed "
    "commands_off outside_project nowhere_private privacy no_key pinned same_session",
    404: "not_found",
    405: "bad_method",
    409: "ambiguous ended conflict",
    413: "too_large",
    415: "bad_media_type",
    421: "foreign_host",
    429: "rate_limited",
    500: "bug",
    503: "storage unwritable no_base no_fleet bad_fleet bad_config no_folder",
}
_STATUS = {code: status for status, codes in _STATUSES.items() for code in codes.split()}


def status_of(error: StrataError) -> int:
    """Any other refusal is of a request that was understood and breaks a rule."""
    return _STATUS.get(error.code, 422)


def json(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


def refusal(error: StrataError, headers: Mapping[str, str] | None = None) -> Response:
    message = error.message.encode(errors="backslashreplace").decode()
    return json({"error": {"code": error.code, "message": message}}, status_of(error), headers)
