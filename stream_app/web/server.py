"""The one HTTP server. Every command that shows the page builds it and listens through here."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from time import monotonic
from typing import cast

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from stream_app.errors import InputError, brief
from stream_app.web.access import Access
from stream_app.web.connections import ClientConnection, drop_idle_clients
from stream_app.web.errors import HttpError
from stream_app.web.page_files import page_routes
from stream_app.web.responses import error_response, json_response

MAX_BODY_BYTES = 1 << 20
HEALTH_PATH = "/healthz"

PageState = Callable[[str | None], Awaitable[bytes]]
"""Gives the JSON that the page draws for a graph, or with None for the most recently active."""


@asynccontextmanager
async def listening(
    access: Access, page_state: PageState, api_routes: Iterable[web.RouteDef] = ()
) -> AsyncIterator[str]:
    """Serve the page, its `/state` and any further routes. Yield the server's URL.

    Raises `InputError` if the address cannot be listened on.
    """
    runner = web.AppRunner(_application(access, page_state, api_routes), shutdown_timeout=1)
    async with AsyncExitStack() as cleanup:
        await runner.setup()
        cleanup.push_async_callback(runner.cleanup)
        assert runner.server is not None

        sweeper = asyncio.create_task(drop_idle_clients(runner.server))
        cleanup.callback(sweeper.cancel)

        listener = await _listen(runner.server, access)
        cleanup.callback(listener.close)
        yield _url(access.host, port=listener.sockets[0].getsockname()[1])


def _application(
    access: Access, page_state: PageState, api_routes: Iterable[web.RouteDef]
) -> web.Application:
    async def state(request: web.Request) -> web.Response:
        for name in request.query:
            if name != "graph":
                raise HttpError(400, f"there is no parameter {brief(name)}; this route takes graph")
        return json_response(await page_state(request.query.get("graph")))

    file_routes = page_routes()
    # These hold no data, so they need no token.
    public_paths = frozenset({HEALTH_PATH, *(route.path for route in file_routes)})
    application = web.Application(
        middlewares=[_guard(access, public_paths)], client_max_size=MAX_BODY_BYTES + 1
    )
    application.add_routes([*api_routes, web.get("/state", state), *file_routes])
    return application


def _guard(access: Access, public_paths: frozenset[str]) -> Middleware:
    """A middleware that checks who is asking, and turns every error into JSON."""

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        client = cast(ClientConnection, request.protocol)
        client.idle_since = None
        try:
            if request.path != HEALTH_PATH:  # a probe may call the server anything, or nothing
                access.check_site(request)
            if request.path not in public_paths:
                access.check_token(request)
            return await handler(request)
        except HttpError as error:
            return error_response(error.status, error.message)
        except web.HTTPException as error:
            return _routing_error_response(error, request)
        finally:
            client.idle_since = monotonic()

    return guard


def _routing_error_response(error: web.HTTPException, request: web.Request) -> web.Response:
    """aiohttp's own 404 or 405, as JSON."""
    message = f"{error.reason.lower()}: {request.method} {brief(request.path)}"
    response = error_response(error.status, message)
    if "Allow" in error.headers:
        response.headers["Allow"] = error.headers["Allow"]
    return response


async def _listen(server: web.Server, access: Access) -> asyncio.Server:
    loop = asyncio.get_running_loop()
    try:
        return await loop.create_server(lambda: ClientConnection(server), access.host, access.port)
    except OSError as error:
        # asyncio rewrites the text of a failed bind. A failed name look-up has a negative number.
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InputError(
            f"cannot serve on {access.host}:{access.port}: {reason}; "
            f"check {access.host_flag} and {access.port_flag}"
        ) from error


def _url(host: str, port: int) -> str:
    is_ipv6 = ":" in host
    return f"http://[{host}]:{port}/" if is_ipv6 else f"http://{host}:{port}/"
