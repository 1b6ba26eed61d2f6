"""Building JSON responses, with the headers that every response has."""

import msgspec
from aiohttp import web

from stream_app.web.errors import Failure

SECURITY_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_JSON_HEADERS = {"Content-Type": "application/json", **SECURITY_HEADERS}


def json_response(body: bytes, status: int = 200) -> web.Response:
    """A response whose body is already encoded as JSON."""
    return web.Response(body=body, status=status, headers=_JSON_HEADERS)


def error_response(status: int, message: str) -> web.Response:
    """A response whose body is a `Failure`."""
    response = json_response(msgspec.json.encode(Failure(status, message)), status)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
