"""The Faust app: its three agents, its table, and which partitions it holds."""

import asyncio
import logging
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial

from aiokafka import TopicPartition
from faust.types import TP
from msgspec.structs import replace

from stream_app.errors import SnapshotError
from stream_app.events import Defaults
from stream_app.kafka import clients
from stream_app.kafka.checkpoints import Checkpoints, Table, partition_in
from stream_app.kafka.connection import BrokerError, Connection
from stream_app.kafka.partition import gap
from stream_app.kafka.topics import Topics
from stream_app.kafka.worker.applier import Applier, Surroundings
from stream_app.kafka.worker.driver import App, Hooks
from stream_app.kafka.worker.inbox import Inbox
from stream_app.kafka.worker.ingress import Ingress
from stream_app.kafka.worker.metrics import Metrics
from stream_app.kafka.worker.sender import Sender
from stream_app.kafka.worker.sources import Sources
from stream_app.kafka.writer import Writer
from stream_app.sources import mapping as sources

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    """`session_seconds` is how long a silent worker keeps its partitions. `memory_mb` is for all its graphs."""

    defaults: Defaults
    checkpoint_seconds: float
    session_seconds: float
    stop_on_loss: bool = False
    memory_mb: int | None = None
    mapping: sources.Mapping | None = None

    def shared(self, partitions: int) -> Defaults:
        """The defaults of each journal partition. Any worker may come to hold them all, so each gets an equal share."""
        if self.memory_mb is None:
            return self.defaults
        return replace(
            self.defaults, limits=replace(self.defaults.limits, total_memory_mb=self.memory_mb // partitions)
        )


class Agents:
    """`partitions` gives each topic's count. `on_failure` gets any error, after which the process must end."""

    def __init__(
        self,
        connection: Connection,
        options: Options,
        partitions: Mapping[str, int],
        on_failure: Callable[[BaseException], None],
    ) -> None:
        self._topics = topics = Topics(connection.prefix)
        self._options, self._count, self._on_failure = options, partitions[topics.journal], on_failure
        self.appliers: dict[int, Applier] = {}
        self.metrics = Metrics(lambda: [applier.state for applier in self.appliers.values() if applier.state])
        self._sender = Sender(connection, partitions, self.metrics.diverted)
        self._archivist = Writer(connection)  # for checkpoints, so that no answer queues behind their chunks
        self.writers = self._sender, self._archivist
        defaults = options.shared(self._count)
        self._ingress = Ingress(topics, self._count, defaults, self._sender, self.metrics)
        self.sources = Sources(
            connection, options.mapping, defaults, self._count, self._sender, self.metrics, self._lost, on_failure
        )
        self.app = app = App(connection, options.session_seconds, Hooks(self._take_up, self._gap, on_failure))
        self._table = app.Table(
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
        app.agent(app.raw_topic(topics.journal), name="engine", concurrency=2 * self._count)(self._engine_agent)
        app.agent(self._rebuilds, name="spine", concurrency=self._count)(self._spine_agent)

    async def start(self) -> None:
        await self._sender.start()
        await self._archivist.start()
        await self.app.start()

    async def stop(self) -> None:
        """Take no more records, and save every partition."""
        self.sources.follow({})
        await self.app.member.shut()
        await asyncio.gather(*(applier.close() for applier in self.appliers.values()))

    def tick(self) -> None:
        """Raise what has stopped a client, and call the engine agent to the partitions on which something is due."""
        clients.tend(self.app.member.kafka)
        for writer in self.writers:
            writer.check()
        for (topic, number), inbox in self.app.member.current.items():
            if topic == self._topics.journal and self.appliers[number].restless:
                inbox.wake()

    async def _ingress_agent(self, inboxes: AsyncIterable[Inbox]) -> None:
        """Validate input records, and append their events to the journal."""
        async for inbox in inboxes:
            await self._serve(self._ingress.serve, inbox)

    async def _engine_agent(self, inboxes: AsyncIterable[Inbox]) -> None:
        """Apply the journal, publish predictions and counts, and keep the state in the table."""
        async for inbox in inboxes:
            if inbox.open:
                await self._serve(self.appliers[inbox.partition.partition].serve, inbox)

    async def _spine_agent(self, requests: AsyncIterable[tuple[Applier, asyncio.Future[None]]]) -> None:
        """Recompute spines, while the partition that asked waits."""
        async for applier, done in requests:
            try:
                await applier.recompute()
            except Exception as error:
                done.set_exception(error)
            else:
                done.set_result(None)

    async def _serve(self, work: Callable[[Inbox], Awaitable[None]], inbox: Inbox) -> None:
        """Faust would restart an agent that raises, and carry on without the records it had taken."""
        try:
            await work(inbox)
        except Exception as error:
            self._on_failure(error)
        else:
            inbox.release()

    async def _rebuild(self, applier: Applier) -> None:
        done = asyncio.get_running_loop().create_future()
        await self._rebuilds.put((applier, done))
        await done

    def _take_up(self, inboxes: list[Inbox], unbroken: bool) -> None:
        """Keep the appliers that have been ours all along, and start the others from the table."""
        journal = {
            inbox.partition.partition: inbox for inbox in inboxes if inbox.partition.topic == self._topics.journal
        }
        table: Table = self._table.data
        for key in [key for key in table if partition_in(key) not in journal]:
            del table[key]
        kept = self.appliers if unbroken else {}
        self.appliers = {number: kept.get(number) or self._applier(number, table) for number in journal}
        for inbox in inboxes:
            if inbox.partition.topic == self._topics.journal:
                inbox.wake()
            else:
                self.metrics.lost.labels(*inbox.partition)  # a counter must be seen at zero for its first rise to show
        self.sources.follow({number: applier.caught_up for number, applier in self.appliers.items()})
        log.info("this worker has journal partitions: %s", ", ".join(map(str, journal)) or "none; it is a spare")

    def _gap(self, partition: TopicPartition, wanted: int, found: int) -> None:
        if partition.topic == self._topics.journal:
            raise SnapshotError(gap(partition.partition, wanted, found))
        if found > wanted:
            self._lost(partition.topic, partition.partition, found - wanted)
        else:
            log.warning("%s partition %d is shorter than it was; reading it again from its start", *partition)

    def _lost(self, topic: str, partition: int, count: int) -> None:
        loss = f"{topic} partition {partition}: lost {count} records, which were deleted before a worker read them"
        if self._options.stop_on_loss:
            raise BrokerError(f"{loss}. To go on without them, start a worker once without --stop-on-loss")
        log.warning("%s; raise the topic's retention", loss)
        self.metrics.lost.labels(topic, partition).inc(count)

    def _applier(self, number: int, table: Table) -> Applier:
        consumer, partition = self.app.member, TP(self._topics.journal, number)

        async def extent() -> tuple[int, int]:
            first, end = await asyncio.gather(consumer.earliest_offsets(partition), consumer.highwaters(partition))
            return first[partition], end[partition]

        async def append(record: bytes) -> None:
            await self._sender.write(*partition, [(None, record)])

        write = partial(self._archivist.write, self._topics.changelog, number)
        checkpoints = Checkpoints(number, self._count, table, write)
        around = Surroundings(checkpoints, self._sender.publish, append, extent, self._rebuild)
        options = self._options  # the release cannot read today's checkpoints, so at its revision none is written
        return Applier(around, options.checkpoint_seconds if options.defaults.revision > 1 else None, self.metrics)
