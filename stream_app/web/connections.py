"""Client connections: how many there may be, and how long one may stay silent."""

import asyncio
import logging
from http import HTTPStatus
from time import monotonic
from typing import cast

from aiohttp import web

from stream_app.errors import brief
from stream_app.web.responses import error_response

MAX_CONNECTIONS = 512
IDLE_SECONDS = 15
# Room for a graph and a vertex of the greatest length, with every character escaped.
_MAX_REQUEST_LINE = 1 << 17

log = logging.getLogger(__name__)


class ClientConnection(web.RequestHandler):
    """One connection.

    `idle_since` is when the server began to wait for the client to send or read. It is None while
    the server works on the client's request.
    """

    def __init__(self, server: web.Server) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            access_log=None,  # type: ignore[arg-type]
            max_line_size=_MAX_REQUEST_LINE,
            auto_decompress=False,
        )
        self.idle_since: float | None = monotonic()
        self._server = server

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        """Past `MAX_CONNECTIONS`, drop the one that has been idle longest, which may be this."""
        super().connection_made(transport)
        clients = [client for client in _clients_of(self._server) if client.transport]
        if len(clients) > MAX_CONNECTIONS:
            idle = {
                client: client.idle_since for client in clients if client.idle_since is not None
            }
            min(idle, key=idle.__getitem__).drop()

    def drop(self) -> None:
        """Close the connection at once, without sending what is buffered."""
        if self.transport:
            self.transport.abort()
            self.force_close()

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        """Reply in JSON when aiohttp cannot parse a request, or a handler crashes."""
        if status >= 500:
            log.error("%s %s failed", request.method, brief(request.path), exc_info=exc)
        first_line = (message or HTTPStatus(status).phrase).partition("\n")[0]
        response = error_response(status, brief(first_line, 100))
        response.force_close()
        return response


async def drop_idle_clients(server: web.Server) -> None:
    """Drop each connection that has been idle for `IDLE_SECONDS`, until cancelled."""
    while True:
        await asyncio.sleep(IDLE_SECONDS / 10)
        now = monotonic()
        for client in _clients_of(server):
            if client.idle_since is not None and now - client.idle_since > IDLE_SECONDS:
                client.drop()


def _clients_of(server: web.Server) -> list[ClientConnection]:
    return cast(list[ClientConnection], server.connections)
