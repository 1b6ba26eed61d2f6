"""Routes for the files in `page/`. They hold no data, and may load nothing from other sites."""

from importlib.resources import files

from aiohttp import web
from aiohttp.typedefs import Handler

from stream_app.web.responses import SECURITY_HEADERS

_CONTENT_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_HEADERS = SECURITY_HEADERS | {"Content-Security-Policy": _CONTENT_SECURITY_POLICY}


def page_routes() -> list[web.RouteDef]:
    """One route for each file. `page.html` is at `/`."""
    routes = []
    for file in files(__package__).joinpath("page").iterdir():
        extension = file.name.rpartition(".")[2]
        if extension in _CONTENT_TYPES:
            path = "/" if file.name == "page.html" else f"/{file.name}"
            routes.append(web.get(path, _sender(file.read_bytes(), _CONTENT_TYPES[extension])))
    return routes


def _sender(body: bytes, content_type: str) -> Handler:
    async def send(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=content_type, charset="utf-8", headers=_HEADERS)

    return send
