"""Graphs from files, in one engine, with any writes kept in a `Store`."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from stream_app.engine import Engine, snapshot
from stream_app.errors import EventError, SnapshotError
from stream_app.events import ClientEvent, Event, Invalid, Output, Rejected, decode, encode
from stream_app.monitor.listener import Refusal
from stream_app.serving import store
from stream_app.serving.held import Held
from stream_app.serving.process import EngineProcess
from stream_app.serving.replies import Health, Receipt
from stream_app.serving.store import Store
from stream_app.serving.turns import Turns

# The state is saved when the log would be slow to read back, and seldom enough to take a small share of the time.
LOG_BYTES = 4 << 20
_LOG_SECONDS = 10.0
_WORK_PER_SAVE = 10

log = logging.getLogger(__name__)

Begin = Callable[[Engine, bool, bool, Callable[[Output], None]], None]
"""Sets up an engine, told whether it came from a state file, and whether that is this server's own."""


class Files(NamedTuple):
    """The state to start from, and the state to keep writes in. If the second exists, the first is not read."""

    start: Path | None = None
    kept: Path | None = None


class HeldLocally(Held):
    """The engine's side."""

    def __init__(self, turns: Turns, begin: Begin) -> None:
        super().__init__(turns)
        self._engine, self._begin = Engine(), begin

    def engines(self) -> Iterable[Engine]:
        return [self._engine]

    def engine_for(self, graph: str) -> Engine:
        return self._engine

    def restore(self, path: Path, state: bytes, writes: list[bytes], at: float) -> None:
        """Go on from a state file, and the writes that follow it."""
        with self.turns.covered():
            try:
                self._engine = snapshot.load(state)
            except SnapshotError as error:
                raise SnapshotError(f"{path}: {error}") from error
            self.board.clear()
            self.adopt(self._engine, at)
            for events in writes:
                for index, event in enumerate(decode(events)):
                    if isinstance(event, Invalid):
                        raise SnapshotError(f"the log beside {path} holds a bad event: {event.reason}")
                    self._apply(event, index, at)

    def begin(self, restored: bool, resumed: bool) -> None:
        self._begin(self._engine, restored, resumed, lambda output: self.board.add(output, time.time()))
        self.adopt(self._engine, time.time())

    def write(self, graph: str, events: list[ClientEvent]) -> tuple[int, bytes, float]:
        outputs = [output for index, event in enumerate(events) for output in self._apply(event, index, time.time())]
        rejected = [output for output in outputs if isinstance(output, Rejected)]
        others: list[Output] = [output for output in outputs if not isinstance(output, Rejected)]
        applied, at = self.position(graph)
        error = f"{rejected[0].where}: {rejected[0].reason}" if rejected else None
        self.show(self._engine.counts(graph), at)
        receipt = Receipt(graph, len(events) - len(rejected), rejected, others, applied, error)
        return 422 if rejected else 200, encode(receipt), at

    def dump(self) -> bytes:
        return snapshot.dump(self._engine)

    def _apply(self, event: Event, index: int, at: float) -> list[Output]:
        return self.take(self._engine, event, partial(self._outputs, event, index), at)

    def _outputs(self, event: Event, index: int) -> list[Output]:
        try:
            return self._engine.apply(event)
        except EventError as error:
            return [Rejected(str(error), f"index {index}", getattr(event, "graph", None))]


class Local:
    """The server's side. A write is in the log before the engine sees it, and one write is made at a time."""

    def __init__(self, engine: EngineProcess, name: str, files: Files) -> None:
        self.name, self.ready, self.writable = name, False, files.kept is not None
        self._engine, self._files = engine, files
        self._store: Store | None = None
        self._turn = asyncio.Lock()
        self._due = asyncio.Event()
        self._worked = self._saving_took = 0.0

    async def open(self) -> None:
        start, kept = self._files
        state = None
        if kept is not None:
            self._store = Store(kept)
            state, writes = self._store.recover()
        path = kept if state is not None else start
        if state is None and path is not None:
            state, writes = store.read(path)
        await self._engine.change("prepare")
        if path is not None:
            await self._engine.change("restore", path, state, writes, _last_written(path))
        del state
        await self._engine.change("begin", path is not None, path is not None and path != start)
        if self._store:
            await self._save(self._store)
        self.ready = True

    async def settled(self) -> None:
        pass

    async def run(self) -> None:
        while await self._due.wait() and self._store:
            await asyncio.shield(self._compact(self._store))

    async def close(self) -> None:
        if self._store:
            if self.ready:
                await self._compact(self._store)
            self._store.close()

    def behind(self) -> float:
        return 0.0

    def health(self) -> Health:
        return Health("ok", 0.0, None)

    async def write(self, graph: str, events: list[ClientEvent]) -> tuple[int, bytes, float]:
        assert self._store
        return await asyncio.shield(self._write(self._store, graph, events))

    async def _write(self, kept: Store, graph: str, events: list[ClientEvent]) -> tuple[int, bytes, float]:
        async with self._turn:
            try:
                await asyncio.to_thread(kept.append, encode(events))
            except OSError as error:
                raise Refusal(507, f"the write could not be logged, and was not made: {error.strerror}") from error
            start = time.monotonic()
            try:
                receipt = await self._engine.change("write", graph, events)
            except Refusal:  # the engine failed part of the way, and would do so again at every start
                kept.undo()
                await self._engine.change("restore", kept.path, *await asyncio.to_thread(kept.recover), time.time())
                raise
            self._worked += time.monotonic() - start
            slow = self._worked > max(_LOG_SECONDS, _WORK_PER_SAVE * self._saving_took)
            if slow or kept.log_bytes > max(LOG_BYTES, kept.state_bytes):
                self._due.set()
            return receipt

    async def _compact(self, kept: Store) -> None:
        async with self._turn:
            try:
                if self._worked:
                    await self._save(kept)
            except (OSError, Refusal) as error:
                log.warning("cannot save %s (%s); its log still holds every write", kept.path, error)
            self._due.clear()

    async def _save(self, kept: Store) -> None:
        start = time.monotonic()
        await asyncio.to_thread(kept.replace, await self._engine.aside("dump"))
        self._worked, self._saving_took = 0.0, time.monotonic() - start


def _last_written(state: Path) -> float:
    return max(path.stat().st_mtime for path in (state, store.log_of(state)) if path.exists())
