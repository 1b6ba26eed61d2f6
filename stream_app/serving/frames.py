"""Messages between the server's own processes: a length, and a pickle."""

import asyncio
import pickle
import socket
import struct
from typing import Any

_LENGTH = struct.Struct("=Q")


def framed(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(body)) + body


def receive(link: socket.socket) -> Any:
    """The next message, and not a byte more, since another process may read the one after. Raises `EOFError`."""
    return pickle.loads(_exactly(link, _LENGTH.unpack(_exactly(link, _LENGTH.size))[0]))


async def arrival(reader: asyncio.StreamReader) -> Any:
    """The next message. Raises `EOFError`."""
    return pickle.loads(await reader.readexactly(_LENGTH.unpack(await reader.readexactly(_LENGTH.size))[0]))


def _exactly(link: socket.socket, size: int) -> bytes:
    data = link.recv(size, socket.MSG_WAITALL)
    while len(data) < size:
        if not (more := link.recv(size - len(data), socket.MSG_WAITALL)):
            raise EOFError
        data += more
    return data
