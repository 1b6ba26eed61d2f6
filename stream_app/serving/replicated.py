"""Graphs that are a read-only copy of a cluster's, with any writes sent through Kafka."""

import asyncio
from collections.abc import Collection, Iterable
from contextlib import AsyncExitStack
from typing import Any

from stream_app.engine import Engine
from stream_app.errors import SnapshotError, brief
from stream_app.events import ClientEvent, Defaults, Limits, encode
from stream_app.events.settings import SHARED_LIMITS
from stream_app.kafka import checkpoints
from stream_app.kafka.connection import BrokerError, Connection
from stream_app.kafka.feed import Feed, open_feed
from stream_app.kafka.journal import partition_of
from stream_app.kafka.partition import EngineFailure, PartitionState
from stream_app.kafka.pieces import pieces
from stream_app.kafka.replica import Replica, Stored
from stream_app.kafka.tail import NO_WORKER
from stream_app.monitor.listener import Refusal
from stream_app.serving.held import Held
from stream_app.serving.process import EngineProcess
from stream_app.serving.replies import Health, Receipt
from stream_app.serving.turns import Turns

STALE_SECONDS = 30


class HeldAsReplica(Held):
    """The engine's side: an engine for each journal partition."""

    def __init__(self, turns: Turns, graphs: Collection[str]) -> None:
        super().__init__(turns)
        self._wanted = frozenset(graphs)
        self.board.wanted = tuple(graphs)
        self._partitions = 1
        self._states: dict[int, PartitionState] = {}
        self._whole: set[int] = set()  # partitions in which what one graph may do depends on the others

    def engines(self) -> Iterable[Engine]:
        return [state.engine for state in self._states.values()]

    def engine_for(self, graph: str) -> Engine:
        if not self.serves(graph):
            raise Refusal(404, f"this replica does not hold {brief(graph)}; its --graph flags name others")
        if (state := self._states.get(partition_of(graph, self._partitions))) is None:
            raise Refusal(503, f"the partition of {brief(graph)} is not loaded; /healthz says why")
        return state.engine

    def serves(self, graph: str) -> bool:
        return not self._wanted or graph in self._wanted

    def load(self, number: int, partitions: int, table: dict[bytes, bytes], at: float) -> int:
        with self.turns.covered():
            self._partitions = partitions
            state = checkpoints.load(number, partitions, table, self._only(number))
            if self._needs_all(number, state.engine.defaults):
                state = checkpoints.load(number, partitions, table, None)
            self._drop(number)
            self._states[number] = state
            self.adopt(state.engine, at)
        return state.progress.offset

    def read(self, number: int, records: list[Stored]) -> None:
        state = self._states[number]
        for offset, value, at in records:
            state.read(offset, value)
            if state.overruled:
                raise SnapshotError(f"journal partition {number}: a worker left out an event that was applied here")
            while state.pending:
                event = state.pending[0][0]
                if isinstance(event, Defaults) and self._needs_all(number, event):
                    raise SnapshotError(f"journal partition {number} now has a shared limit; loading all its graphs")
                try:
                    self.take(state.engine, event, state.step, at)
                except EngineFailure as failure:
                    self._drop(number)
                    raise SnapshotError(f"the engine failed on {failure}; waiting for a worker to pass it") from failure
            state.changed.clear()
        self.show(state.counts(), records[-1][2])

    def clear(self) -> None:
        self._states.clear()
        self.changed_at.clear()
        self.board.clear()

    def _only(self, number: int) -> frozenset[str] | None:
        return self._wanted if self._wanted and number not in self._whole else None

    def _needs_all(self, number: int, defaults: Defaults) -> bool:
        """Whether a partition, held in part, turns out to be under a limit that its graphs share."""
        shared = any(getattr(defaults.limits, name) != getattr(Limits(), name) for name in SHARED_LIMITS)
        if needs := shared and self._only(number) is not None:
            self._whole.add(number)
        return needs

    def _drop(self, number: int) -> None:
        if state := self._states.pop(number, None):
            for graph in state.engine.graphs:
                self.board.drop(graph)
                self.changed_at.pop(graph, None)


class _Copy:
    """Passes what the replica reads to the engine's process."""

    def __init__(self, engine: EngineProcess) -> None:
        self._engine = engine

    async def load(self, number: int, partitions: int, table: dict[bytes, bytes], at: float) -> int:
        return await self._call("load", number, partitions, table, at)

    async def read(self, number: int, records: list[Stored]) -> None:
        await self._call("read", number, records)

    async def clear(self) -> None:
        await self._call("clear")

    async def _call(self, method: str, *arguments: object) -> Any:
        try:
            return await self._engine.change(method, *arguments)
        except Refusal as refusal:
            raise SnapshotError(refusal.message) from refusal


class Replicated:
    """The server's side."""

    def __init__(self, engine: EngineProcess, connection: Connection, graphs: Collection[str], writable: bool) -> None:
        self.name, self.writable = f"{connection.prefix} on {connection.broker}", writable
        self._engine, self._connection = engine, connection
        self._replica = Replica(connection, graphs, _Copy(engine))
        self._turn = asyncio.Lock()
        self._feed: Feed | None = None
        self._feeding = AsyncExitStack()

    @property
    def ready(self) -> bool:
        return self._replica.ready

    async def open(self) -> None:
        await self._connection.check()
        await self._engine.change("prepare")

    async def settled(self) -> None:
        await self._replica.settled.wait()

    async def run(self) -> None:
        await self._replica.run()

    async def close(self) -> None:
        await self._feeding.aclose()

    def behind(self) -> float:
        return round(self._replica.behind(), 3)

    def health(self) -> Health:
        replica, behind = self._replica, self.behind()
        if not replica.ready:
            return Health("loading", behind, replica.trouble or "reading the checkpoints and the journal")
        if replica.trouble or behind > STALE_SECONDS:
            return Health("stale", behind, replica.trouble or f"this replica is over {STALE_SECONDS} s behind")
        return Health("ok", behind, NO_WORKER if replica.no_worker else None)

    async def write(self, graph: str, events: list[ClientEvent]) -> tuple[int, bytes, float]:
        applied, at = await self._engine.look_up("position", graph)
        async with self._turn:  # so that the pieces of two updates do not mix
            try:
                self._feed = self._feed or await self._feeding.enter_async_context(open_feed(self._connection))
                await self._feed.write([piece for event in events for piece in pieces(event)])
            except BrokerError as error:
                self._feed = None
                await self._feeding.aclose()
                why = str(error).partition("\n")[0]
                raise Refusal(503, f"{why}. Some of these events may have been written") from error
        return 202, encode(Receipt(graph, len(events), [], [], applied)), at
