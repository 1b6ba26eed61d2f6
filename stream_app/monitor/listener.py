"""An HTTP listener that checks who is asking, caps what a client may hold, and gives its errors as JSON."""

import asyncio
import hmac
import logging
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from http import HTTPStatus
from ipaddress import ip_address
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from stream_app.errors import InputError, SpinestreamError, brief

MAX_BODY = 1 << 20
MAX_CONNECTIONS = 512
BODY_SECONDS = 10
IDLE_SECONDS = 15
_MAX_LINE = 1 << 17  # a graph and a vertex of the greatest length, with every character escaped

HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_JSON = {"Content-Type": "application/json", **HEADERS}

log = logging.getLogger(__name__)


class Refusal(SpinestreamError):
    """A request that gets an error, and its status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)
        self.status, self.message = status, message

    def __str__(self) -> str:
        return self.message


class Failure(msgspec.Struct):
    """Why a request was refused."""

    status: int
    error: str


@dataclass(frozen=True)
class Access:
    """Where to listen, and whom to answer: those who call it localhost, an address or one of `names`.

    With a `token`, a request must bear that too, unless its path is `public`.
    """

    host: str = "127.0.0.1"
    port: int = 0
    names: frozenset[str] = frozenset()
    token: str | None = field(default=None, repr=False)
    public: frozenset[str] = frozenset()

    def check(self, request: web.Request) -> None:
        headers = request.headers
        _check_site(headers.get("Host", ""), headers.get("Origin"), self.names)
        if not self.admits(request) and request.path not in self.public:
            raise Refusal(401, "this server needs its token, in the header `Authorization: Bearer TOKEN`")

    def admits(self, request: web.Request) -> bool:
        if self.token is None:
            return True
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        given = token.strip().encode(errors="replace")
        return scheme.lower() == "bearer" and hmac.compare_digest(given, self.token.encode())


def reply(body: bytes, status: int = 200) -> web.Response:
    """A response that holds JSON."""
    return web.Response(body=body, status=status, headers=_JSON)


async def body_of(request: web.Request) -> bytes:
    """A request's body, unless it is too large, too slow or compressed."""
    if request.headers.get("Content-Encoding", "identity") != "identity":
        raise Refusal(415, "send the body uncompressed")
    too_large = Refusal(413, f"the body is over {MAX_BODY:,} bytes; send the events in several requests")
    if (request.content_length or 0) > MAX_BODY:
        raise too_large
    try:
        async with asyncio.timeout(BODY_SECONDS):
            return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None
    except TimeoutError:
        raise Refusal(408, f"the body did not arrive within {BODY_SECONDS} s") from None
    except (web.RequestPayloadError, ConnectionError):
        raise Refusal(400, "the body is cut short") from None


@asynccontextmanager
async def listening(routes: Iterable[web.RouteDef], access: Access, flags: str) -> AsyncIterator[str]:
    """Serve some routes, and yield the address. Port 0 takes any free one. `flags` are those that chose the address."""

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        client: Any = request.protocol
        client.waiting_since = None
        try:
            access.check(request)
            return await handler(request)
        except Refusal as refusal:
            return _failure(refusal.status, refusal.message)
        except web.HTTPException as error:
            response = _failure(error.status, f"{error.reason.lower()}: {request.method} {brief(request.path)}")
            if "Allow" in error.headers:
                response.headers["Allow"] = error.headers["Allow"]
            return response
        finally:
            client.waiting_since = monotonic()

    app = web.Application(middlewares=[guard], client_max_size=MAX_BODY + 1)
    app.add_routes(routes)
    runner = web.AppRunner(app, shutdown_timeout=1)
    await runner.setup()
    server, loop, host = runner.server, asyncio.get_running_loop(), access.host
    assert server is not None
    sweeper = asyncio.create_task(_drop_idle_clients(server))
    try:
        try:
            listener = await loop.create_server(lambda: _Client(server), host, access.port)
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise InputError(f"cannot serve on {host}:{access.port}: {reason}; check {flags}") from error
        try:
            yield f"http://{f'[{host}]' if ':' in host else host}:{listener.sockets[0].getsockname()[1]}/"
        finally:
            listener.close()
    finally:
        sweeper.cancel()
        await runner.cleanup()


class _Client(web.RequestHandler):
    """One connection. `waiting_since` is when we began to wait for it to send or read, or None while it waits."""

    def __init__(self, server: web.Server) -> None:
        loop = asyncio.get_running_loop()
        super().__init__(server, loop=loop, access_log=None, max_line_size=_MAX_LINE, auto_decompress=False)  # type: ignore[arg-type]
        self.waiting_since: float | None = monotonic()
        self._others = server

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        clients: list[Any] = [client for client in self._others.connections if client.transport]
        if len(clients) > MAX_CONNECTIONS:  # the one that has kept us waiting longest makes room
            waiting = (client for client in clients if client.waiting_since is not None)
            min(waiting, key=lambda client: client.waiting_since).drop()

    def drop(self) -> None:
        if self.transport:
            self.transport.abort()
            self.force_close()

    def handle_error(
        self, request: web.BaseRequest, status: int = 500, exc: BaseException | None = None, message: str | None = None
    ) -> web.StreamResponse:
        if status >= 500:
            log.error("%s %s failed", request.method, brief(request.path), exc_info=exc)
        response = _failure(status, brief((message or HTTPStatus(status).phrase).partition("\n")[0], 100))
        response.force_close()
        return response


async def _drop_idle_clients(server: web.Server) -> None:
    while True:
        await asyncio.sleep(IDLE_SECONDS / 10)
        clients: list[Any] = server.connections
        for client in clients:
            if client.waiting_since is not None and monotonic() - client.waiting_since > IDLE_SECONDS:
                client.drop()


@lru_cache(maxsize=256)
def _check_site(host: str, origin: str | None, names: frozenset[str]) -> None:
    """Another site could point a name of its own at this machine, or have a browser send a request here."""
    name = _name_in(f"//{host}")
    if name != "localhost" and name not in names:
        try:
            ip_address(name)
        except ValueError:
            raise Refusal(403, f"this server is not {brief(host)}; call it localhost, or by its address") from None
    if origin is not None and origin.partition("://")[2] != host and _name_in(origin) not in names:
        raise Refusal(403, f"a page from {brief(origin)} may not use this server")


def _name_in(url: str) -> str:
    try:
        return "" if "@" in url else urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _failure(status: int, message: str) -> web.Response:
    response = reply(msgspec.json.encode(Failure(status, message)), status)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
