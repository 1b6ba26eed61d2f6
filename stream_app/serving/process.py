"""The server's hold on the engine's process. `turns` says what happens at the other end."""

import asyncio
import os
import signal
import socket
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

from stream_app.errors import SpinestreamError
from stream_app.monitor.listener import Refusal
from stream_app.serving.frames import arrival, framed
from stream_app.serving.turns import Call, Links, Turns, run_and_exit

MAX_ASIDES = 2
MAX_ASIDES_WAITING = 16
_BATCH = 4  # look-ups to a message: enough to spare system calls, and few enough that both processes have work
_LOST = "the engine did not answer; it may be short of memory"


class _Channel:
    """Calls over one link, which are answered in order."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._loop = asyncio.get_running_loop()
        self._calls: list[Call] = []
        self._futures: list[asyncio.Future[Any]] = []
        self._sent: deque[tuple[int, list[asyncio.Future[Any]]]] = deque()
        self._number = 0
        self._ended = False

    def call(self, method: str, *arguments: object) -> "asyncio.Future[Any]":
        if self._ended:
            raise Refusal(503, _LOST)
        self._calls.append((method, arguments))
        self._futures.append(future := self._loop.create_future())
        if len(self._calls) == _BATCH:
            self._flush()
        elif len(self._calls) == 1:
            self._loop.call_soon(self._flush)
        return future

    async def listen(self) -> None:
        """Hand out the results, until the link ends."""
        try:
            with suppress(EOFError, ConnectionError):
                while True:
                    number, results = await arrival(self._reader)
                    while (oldest := self._sent.popleft())[0] != number:  # a stand-in was killed with it in hand
                        _fail(oldest[1])
                    _settle(oldest[1], results)
        finally:
            self._ended, self._calls = True, []
            _fail([*self._futures, *(future for _, futures in self._sent for future in futures)])
            self._writer.close()

    def _flush(self) -> None:
        if self._calls:
            self._number += 1
            self._sent.append((self._number, self._futures))
            self._writer.write(framed((self._number, self._calls)))
            self._calls, self._futures = [], []


def _settle(futures: "list[asyncio.Future[Any]]", results: list[object]) -> None:
    for future, result in zip(futures, results, strict=True):
        if not future.done():
            future.set_exception(result) if isinstance(result, Exception) else future.set_result(result)


def _fail(futures: "list[asyncio.Future[Any]]") -> None:
    _settle(futures, [Refusal(503, _LOST) for _ in futures])


class EngineProcess:
    """Calls methods of the object in the engine's process. A call that fails raises a `Refusal`.

    `change` is for what alters the state, `look_up` for quick reading, and `aside` for long reading.
    """

    def __init__(self, links: Links) -> None:
        self._links = links
        self._room = asyncio.Semaphore(MAX_ASIDES)
        self._asides = 0

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        changes = _Channel(*await asyncio.open_connection(sock=self._links.changes))
        look_ups = _Channel(*await asyncio.open_connection(sock=self._links.look_ups))
        self.change, self.look_up = changes.call, look_ups.call
        self._listeners = [asyncio.create_task(channel.listen()) for channel in (changes, look_ups)]
        try:
            yield
        finally:
            for listener in self._listeners:
                listener.cancel()
            await asyncio.gather(*self._listeners, return_exceptions=True)

    async def outlive(self) -> None:
        """Wait, and raise `SpinestreamError` if the engine's process ends."""
        await asyncio.wait(self._listeners, return_when=asyncio.FIRST_COMPLETED)
        raise SpinestreamError("the engine's process has ended; if memory ran out, lower --limit memory_mb")

    async def aside(self, method: str, *arguments: object) -> Any:
        if self._asides >= MAX_ASIDES + MAX_ASIDES_WAITING:
            raise Refusal(429, "too many rankings are waiting; ask again in a moment")
        self._asides += 1
        try:
            async with self._room:
                return await self._in_a_fork(method, arguments)
        finally:
            self._asides -= 1

    async def _in_a_fork(self, method: str, arguments: tuple[object, ...]) -> Any:
        ours, theirs = socket.socketpair()
        with theirs:
            reader, writer = await asyncio.open_connection(sock=ours)
            with suppress(ConnectionError):  # which the reading will tell
                socket.send_fds(self._links.asides, [b"."], [theirs.fileno()])
        try:
            writer.write(framed((0, [(method, arguments)])))
            _, (result,) = await arrival(reader)
        except (EOFError, ConnectionError):
            raise Refusal(503, _LOST) from None
        finally:
            writer.close()
        if isinstance(result, Exception):
            raise result
        return result


@contextmanager
def engine_process(make: Callable[[Turns], object]) -> Iterator[EngineProcess]:
    """Fork the process, which calls `make`. Do this before starting an event loop or a thread, or opening a file."""
    ours, theirs = (Links(*ends) for ends in zip(*(socket.socketpair() for _ in Links._fields), strict=True))

    def work() -> None:
        for stop in (signal.SIGINT, signal.SIGTERM):  # the server may need it to save the state first
            signal.signal(stop, signal.SIG_IGN)
        for link in ours:
            link.close()
        turns = Turns(theirs)
        turns.run(make(turns))

    if (child := os.fork()) == 0:
        run_and_exit(work)
    try:
        for link in theirs:
            link.close()
        yield EngineProcess(ours)
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        for link in ours:
            link.close()
