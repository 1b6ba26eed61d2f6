"""The Faust app: its three agents, its table, and which partitions it holds."""

import asyncio
import logging
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial

from faust.types import TP

from stream_app.events import Defaults
from stream_app.kafka.connection import Connection
from stream_app.kafka.topics import Topics
from stream_app.kafka.worker.checkpoints import Checkpoints, Table, partition_in
from stream_app.kafka.worker.driver import App
from stream_app.kafka.worker.ingress import Ingress
from stream_app.kafka.worker.lane import Lane
from stream_app.kafka.worker.metrics import Metrics
from stream_app.kafka.worker.sender import Sender
from stream_app.kafka.worker.tap import Tap

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    """`session_seconds` is how long a silent worker keeps its partitions."""

    defaults: Defaults
    checkpoint_seconds: float
    session_seconds: float


class Agents:
    """`partitions` gives each topic's count. `on_failure` gets any error, after which the process must end."""

    def __init__(
        self,
        connection: Connection,
        settings: Settings,
        partitions: Mapping[str, int],
        on_failure: Callable[[BaseException], None],
    ) -> None:
        self._topics = topics = Topics(connection.prefix)
        self._settings, self._lane_count, self._on_failure = settings, partitions[topics.journal], on_failure
        self.lanes: dict[int, Lane] = {}
        self.metrics = Metrics(lambda: [lane.ledger.engine for lane in self.lanes.values() if lane.ledger])
        # Chunks have a producer of their own, so that no answer queues behind them.
        self._sender, self._archivist = Sender(connection, partitions), Sender(connection, partitions)
        self._ingress = Ingress(topics, self._lane_count, settings.defaults, self._sender, self.metrics)
        session = round(settings.session_seconds * 1000)
        timing = {
            "session_timeout_ms": session,
            "heartbeat_interval_ms": min(1000, session // 4),
            "request_timeout_ms": session + 30_000,
        }
        self.app = app = App(topics.group, connection.client_options() | timing, self._take_up, on_failure)
        self._state = app.Table(
            "state",
            key_type=bytes,
            value_type=bytes,
            changelog_topic=app.raw_topic(topics.changelog),
            recovery_buffer_size=8,
        )
        self._rebuilds = app.lasting_channel()
        # With an actor for each partition, none waits for another.
        inputs = sum(partitions[name] for name in topics.inputs)
        app.agent(app.raw_topic(*topics.inputs), name="ingress", concurrency=inputs)(self._ingress_agent)
        app.agent(app.raw_topic(topics.journal), name="engine", concurrency=2 * self._lane_count)(self._engine_agent)
        app.agent(self._rebuilds, name="spine", concurrency=self._lane_count)(self._spine_agent)

    async def start(self) -> None:
        await self._sender.start()
        await self._archivist.start()
        await self.app.start()

    async def stop(self) -> None:
        """Take no more records, and save every partition."""
        await self.app.taps.shut()
        await asyncio.gather(*(lane.close() for lane in self.lanes.values()))

    def nudge(self) -> None:
        """Call the engine agent to the partitions on which something is due."""
        for (topic, number), tap in self.app.taps.current.items():
            if topic == self._topics.journal and self.lanes[number].restless:
                tap.wake()

    async def _ingress_agent(self, taps: AsyncIterable[Tap]) -> None:
        """Validate input records, and append their events to the journal."""
        async for tap in taps:
            await self._serve(self._ingress.serve, tap)

    async def _engine_agent(self, taps: AsyncIterable[Tap]) -> None:
        """Apply the journal, publish predictions and counts, and keep the state in the table."""
        async for tap in taps:
            if tap.open:
                await self._serve(self.lanes[tap.partition.partition].serve, tap)

    async def _spine_agent(self, requests: AsyncIterable[tuple[Lane, asyncio.Future[None]]]) -> None:
        """Recompute spines, while the partition that asked waits."""
        async for lane, done in requests:
            try:
                await lane.recompute()
            except Exception as error:
                done.set_exception(error)
            else:
                done.set_result(None)

    async def _serve(self, work: Callable[[Tap], Awaitable[None]], tap: Tap) -> None:
        """Faust would restart an agent that raises, and carry on without the records it had taken."""
        try:
            await work(tap)
        except Exception as error:
            self._on_failure(error)
        else:
            tap.release()

    async def _rebuild(self, lane: Lane) -> None:
        done = asyncio.get_running_loop().create_future()
        await self._rebuilds.put((lane, done))
        await done

    def _take_up(self, taps: list[Tap], unbroken: bool) -> None:
        """Keep the lanes that have been ours all along, and start the others from the table."""
        journal = {tap.partition.partition: tap for tap in taps if tap.partition.topic == self._topics.journal}
        table: Table = self._state.data
        for key in [key for key in table if partition_in(key) not in journal]:
            del table[key]
        kept = self.lanes if unbroken else {}
        self.lanes = {number: kept.get(number) or self._lane(number, table) for number in journal}
        for tap in journal.values():
            tap.wake()
        log.info("this worker has journal partitions: %s", ", ".join(map(str, journal)) or "none; it is a spare")

    def _lane(self, number: int, table: Table) -> Lane:
        consumer, partition = self.app.taps, TP(self._topics.journal, number)

        async def extent() -> tuple[int, int]:
            first, end = await asyncio.gather(consumer.earliest_offsets(partition), consumer.highwaters(partition))
            return first[partition], end[partition]

        write = partial(self._archivist.write, self._topics.changelog, number)
        checkpoints = Checkpoints(number, self._lane_count, table, write)
        return Lane(checkpoints, self._settings.checkpoint_seconds, self._sender, self.metrics, self._rebuild, extent)
