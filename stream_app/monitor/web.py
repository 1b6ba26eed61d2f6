"""The board as one read-only page, which loads nothing from elsewhere."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.resources import files
from ipaddress import ip_address
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from stream_app.errors import InputError
from stream_app.monitor.board import Board, Panel, Rejections

_FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@asynccontextmanager
async def serve(board: Board, host: str, port: int) -> AsyncIterator[str]:
    """Serve the page, and yield its address. Port 0 takes any free one."""

    async def state(request: web.Request) -> web.Response:
        return _reply(msgspec.json.encode(_state(board, request.query.get("graph"))), "application/json")

    async def asset(request: web.Request) -> web.Response:
        name, content_type = _FILES[request.path]
        return _reply(files(__package__).joinpath(name).read_bytes(), content_type)

    app = web.Application(middlewares=[_check_host])
    app.add_routes([web.get("/state", state), *(web.get(path, asset) for path in _FILES)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise InputError(f"cannot serve on {host}:{port}: {reason}; check --web and --web-host") from error
        yield f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}/"
    finally:
        await runner.cleanup()


@web.middleware
async def _check_host(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Answer only to localhost or a numeric address: another site could point a name of its own at this machine."""
    try:
        if request.url.host != "localhost":
            ip_address(request.url.host or "")
    except ValueError:
        raise web.HTTPForbidden(text="Open this page as localhost, or by its numeric address.\n") from None
    return await handler(request)


def _reply(body: bytes, content_type: str) -> web.Response:
    return web.Response(body=body, content_type=content_type, charset="utf-8", headers=_HEADERS)


def _state(board: Board, key: str | None) -> dict[str, Any]:
    """List the graphs, and describe one: that with `key`, or else the one heard from last."""
    panels = list(board.panels.values())
    chosen = next((panel for panel in panels if str(panel.key) == key), panels[-1] if panels else None)
    return {
        "source": board.source,
        "trouble": board.trouble,
        "graphs": [{"key": panel.key, "name": panel.name} for panel in sorted(panels, key=lambda panel: panel.name)],
        "graph": chosen and _describe(chosen),
        "rejections": _listed(board.rejections),
    }


def _describe(panel: Panel) -> dict[str, Any]:
    return {
        "key": panel.key,
        "name": panel.name,
        "applied": panel.applied,
        "size": panel.size,
        "served": panel.served,
        "curves": list(panel.curves.values()),
        "answers": list(panel.answers),
        "spines": list(panel.spines),
        "updates": panel.updates,
        "rejections": _listed(panel.rejections),
    }


def _listed(rejections: Rejections) -> dict[str, Any]:
    return {"count": rejections.count, "latest": list(rejections.latest)}
