"""The page, which loads nothing from elsewhere, and a server of a board alone."""

from contextlib import AbstractAsyncContextManager
from importlib.resources import files

import msgspec
from aiohttp import web

from stream_app.monitor.board import Board
from stream_app.monitor.listener import HEADERS, Access, listening, reply
from stream_app.monitor.state import describe

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_POLICY = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    )
}


def page_routes() -> list[web.RouteDef]:
    """The routes of the page's own files, which hold no data."""
    assets = {
        "/" if asset.name == "page.html" else f"/{asset.name}": (asset.read_bytes(), _TYPES[ending])
        for asset in files(__package__).joinpath("page").iterdir()
        if (ending := asset.name.rpartition(".")[2]) in _TYPES
    }

    async def send(request: web.Request) -> web.Response:
        body, content_type = assets[request.path]
        return web.Response(body=body, content_type=content_type, charset="utf-8", headers=HEADERS | _POLICY)

    return [web.get(path, send) for path in assets]


def serve(board: Board, host: str, port: int) -> AbstractAsyncContextManager[str]:
    """Serve the page of a board, read-only, and yield its address. Port 0 takes any free one."""

    async def state(request: web.Request) -> web.Response:
        return reply(msgspec.json.encode(describe(board, request.query.get("graph"))))

    return listening([web.get("/state", state), *page_routes()], Access(host, port), "--web and --web-host")
