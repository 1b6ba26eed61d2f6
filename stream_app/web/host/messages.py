"""Messages between the server process and the engine process: a length, and then a pickle.

The server sends a numbered batch of calls. The engine replies with the same number and one result
for each call. A result that is an exception is raised in the server.
"""

import asyncio
import pickle
import socket
import struct
from typing import Any

Call = tuple[str, tuple[Any, ...]]
"""The name of a method of the engine host, and its arguments."""

_LENGTH = struct.Struct("=Q")


def pack(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(body)) + body


def receive(connection: socket.socket) -> Any:
    """Wait for the next message. Raises `EOFError`.

    Nothing beyond the message is read, since a fork may be the one to read the next.
    """
    (length,) = _LENGTH.unpack(_receive_exactly(connection, _LENGTH.size))
    return pickle.loads(_receive_exactly(connection, length))


async def receive_async(reader: asyncio.StreamReader) -> Any:
    """Wait for the next message. Raises `EOFError`."""
    (length,) = _LENGTH.unpack(await reader.readexactly(_LENGTH.size))
    return pickle.loads(await reader.readexactly(length))


def _receive_exactly(connection: socket.socket, size: int) -> bytes:
    data = connection.recv(size, socket.MSG_WAITALL)
    while len(data) < size:
        more = connection.recv(size - len(data), socket.MSG_WAITALL)
        if not more:
            raise EOFError
        data += more
    return data
