"""Starting the engine process, and calling it from the server. `scheduler` is the other end."""

import asyncio
import os
import signal
import socket
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

from stream_app.errors import SpinestreamError
from stream_app.web.errors import HttpError
from stream_app.web.host import messages
from stream_app.web.host.scheduler import EngineSockets, Scheduler, run_and_exit

MAX_LONG_READS_RUNNING = 2
MAX_LONG_READS_WAITING = 16
# Calls in one message: enough to save system calls, and few enough to keep both processes busy.
_BATCH_SIZE = 4
_NO_ANSWER = "the engine did not answer; it may be short of memory"

_Futures = list[asyncio.Future[Any]]


class _CallChannel:
    """Sends calls over one socket in numbered batches, which are answered in order."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self._loop = asyncio.get_running_loop()
        self._unsent_calls: list[messages.Call] = []
        self._unsent_futures: _Futures = []
        self._in_flight: deque[tuple[int, _Futures]] = deque()
        self._batch_number = 0
        self._closed = False

    def call(self, method: str, *arguments: object) -> asyncio.Future[Any]:
        """Queue a call. It is sent when its batch is full, or on the event loop's next pass."""
        if self._closed:
            raise HttpError(503, _NO_ANSWER)
        future = self._loop.create_future()
        self._unsent_calls.append((method, arguments))
        self._unsent_futures.append(future)
        if len(self._unsent_calls) == _BATCH_SIZE:
            self._send_batch()
        elif len(self._unsent_calls) == 1:
            self._loop.call_soon(self._send_batch)
        return future

    async def receive_results(self) -> None:
        """Resolve the calls' futures until the socket closes, and then fail those that are left."""
        try:
            with suppress(EOFError, ConnectionError):
                while True:
                    number, results = await messages.receive_async(self._reader)
                    self._resolve_batch(number, results)
        finally:
            self._closed = True
            self._unsent_calls = []
            _fail(self._unsent_futures)
            for _, futures in self._in_flight:
                _fail(futures)
            self._writer.close()

    def _send_batch(self) -> None:
        if not self._unsent_calls:
            return
        self._batch_number += 1
        self._in_flight.append((self._batch_number, self._unsent_futures))
        self._writer.write(messages.pack((self._batch_number, self._unsent_calls)))
        self._unsent_calls = []
        self._unsent_futures = []

    def _resolve_batch(self, number: int, results: list[object]) -> None:
        oldest_number, futures = self._in_flight.popleft()
        # An earlier batch gets no reply if the fork that had read it was killed.
        while oldest_number != number:
            _fail(futures)
            oldest_number, futures = self._in_flight.popleft()
        _resolve(futures, results)


def _resolve(futures: _Futures, results: list[object]) -> None:
    for future, result in zip(futures, results, strict=True):
        if future.done():  # its request was cancelled
            continue
        if isinstance(result, Exception):
            future.set_exception(result)
        else:
            future.set_result(result)


def _fail(futures: _Futures) -> None:
    _resolve(futures, [HttpError(503, _NO_ANSWER) for _ in futures])


class EngineProcess:
    """Calls methods of the `EngineHost` in the engine process, by name.

    A call that fails raises `HttpError`, or the `OSError` that the method raised.
    """

    def __init__(self, sockets: EngineSockets) -> None:
        self._sockets = sockets
        self._long_read_slots = asyncio.Semaphore(MAX_LONG_READS_RUNNING)
        self._long_reads = 0  # running or waiting

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        """Attach the sockets to the running event loop. Calls can be made inside the block."""
        self._changes = await _open_channel(self._sockets.changes)
        self._look_ups = await _open_channel(self._sockets.look_ups)
        self._receivers = [
            asyncio.create_task(self._changes.receive_results()),
            asyncio.create_task(self._look_ups.receive_results()),
        ]
        try:
            yield
        finally:
            for receiver in self._receivers:
                receiver.cancel()
            await asyncio.gather(*self._receivers, return_exceptions=True)

    async def raise_when_ended(self) -> None:
        """Wait, and raise `SpinestreamError` if the engine process ends."""
        await asyncio.wait(self._receivers, return_when=asyncio.FIRST_COMPLETED)
        raise SpinestreamError(
            "the engine's process has ended; if memory ran out, lower --limit memory_mb"
        )

    def change(self, method: str, *arguments: object) -> asyncio.Future[Any]:
        """Call a method that changes the state. Changes run one at a time, in order."""
        return self._changes.call(method, *arguments)

    def look_up(self, method: str, *arguments: object) -> asyncio.Future[Any]:
        """Call a quick method that only reads. It does not wait for a slow change."""
        return self._look_ups.call(method, *arguments)

    async def read_in_fork(self, method: str, *arguments: object) -> Any:
        """Call a slow method that only reads, in a fork of the engine process."""
        if self._long_reads >= MAX_LONG_READS_RUNNING + MAX_LONG_READS_WAITING:
            raise HttpError(429, "too many rankings are waiting; ask again in a moment")
        self._long_reads += 1
        try:
            async with self._long_read_slots:
                return await self._call_on_new_socket((method, arguments))
        finally:
            self._long_reads -= 1

    async def _call_on_new_socket(self, call: messages.Call) -> Any:
        server_end, engine_end = socket.socketpair()
        with engine_end:
            reader, writer = await asyncio.open_connection(sock=server_end)
            with suppress(ConnectionError):  # the read below then fails, and reports it
                socket.send_fds(self._sockets.long_reads, [b"."], [engine_end.fileno()])
        try:
            writer.write(messages.pack((0, [call])))
            _, (result,) = await messages.receive_async(reader)
        except (EOFError, ConnectionError):
            raise HttpError(503, _NO_ANSWER) from None
        finally:
            writer.close()
        if isinstance(result, Exception):
            raise result
        return result


async def _open_channel(end: socket.socket) -> _CallChannel:
    reader, writer = await asyncio.open_connection(sock=end)
    return _CallChannel(reader, writer)


@contextmanager
def engine_process(make_host: Callable[[Scheduler], object]) -> Iterator[EngineProcess]:
    """Fork the engine process, which calls `make_host`. It is killed at the end of the block.

    Do this before starting an event loop or a thread, or opening a file: a fork inherits those.
    """
    pairs = [socket.socketpair() for _ in EngineSockets._fields]
    server_ends = EngineSockets(*(pair[0] for pair in pairs))
    engine_ends = EngineSockets(*(pair[1] for pair in pairs))

    def run_engine() -> None:
        # On these signals the server stops, and it may need the engine to save the state first.
        for stop_signal in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop_signal, signal.SIG_IGN)
        server_ends.close()
        scheduler = Scheduler(engine_ends)
        scheduler.run(make_host(scheduler))

    pid = os.fork()
    if pid == 0:
        run_and_exit(run_engine)
    try:
        engine_ends.close()
        yield EngineProcess(server_ends)
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        server_ends.close()
