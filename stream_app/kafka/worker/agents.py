"""The Faust app: its three agents, its table, and which partitions it holds."""

import asyncio
import logging
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from time import monotonic

from aiokafka import TopicPartition
from faust.types import TP
from msgspec.structs import replace

from stream_app.errors import SnapshotError
from stream_app.events import Defaults
from stream_app.inputs.records import mapping as sources
from stream_app.kafka.client import clients
from stream_app.kafka.client.connection import BrokerError, Connection
from stream_app.kafka.client.topic_ids import IDLE_CHECK_SECONDS
from stream_app.kafka.client.topics import Topics
from stream_app.kafka.client.writer import Writer
from stream_app.kafka.protocol.checkpoints import ChangelogTable, Checkpoints, partition_in
from stream_app.kafka.protocol.partition import PartitionState, gap
from stream_app.kafka.worker.applier import Applier, ApplierIO
from stream_app.kafka.worker.driver import App, Hooks
from stream_app.kafka.worker.inbox import Inbox
from stream_app.kafka.worker.ingress import Ingress
from stream_app.kafka.worker.metrics import Metrics
from stream_app.kafka.worker.sender import Sender
from stream_app.kafka.worker.source_ingress import SourceIngress
from stream_app.kafka.worker.sweeper import Sweeper

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WorkerOptions:
    """What the flags of `spinestream worker` choose."""

    defaults: Defaults
    checkpoint_seconds: float
    session_seconds: float  # how long a silent worker keeps its partitions
    stop_on_loss: bool = False
    memory_mb: int | None = None  # for all of the worker's graphs together
    mapping: sources.Mapping | None = None

    def partition_defaults(self, partitions: int) -> Defaults:
        """The defaults of each journal partition, with an equal share of the memory.

        The share does not depend on the assignment, since any worker may come to hold them all.
        """
        if self.memory_mb is None:
            return self.defaults
        limits = replace(self.defaults.limits, total_memory_mb=self.memory_mb // partitions)
        return replace(self.defaults, limits=limits)


class Agents:
    """The Faust app, and the objects that do its agents' work.

    `partitions` gives each topic's number of partitions. `on_failure` is called with any error,
    after which the process must end.
    """

    def __init__(
        self,
        connection: Connection,
        options: WorkerOptions,
        partitions: Mapping[str, int],
        on_failure: Callable[[BaseException], None],
    ) -> None:
        topics = Topics(connection.prefix)
        self._topics = topics
        self._options = options
        self._partitions = partitions[topics.journal]
        self._on_failure = on_failure
        self.appliers: dict[int, Applier] = {}  # by journal partition
        self._sweepers: dict[int, Sweeper] = {}
        self.metrics = Metrics(self._loaded_states)
        self._sender = Sender(connection, partitions, self.metrics.diverted)
        # A second producer, so that no answer queues behind a checkpoint's chunks.
        self._checkpoint_writer = Writer(connection)
        self.writers = self._sender, self._checkpoint_writer
        defaults = options.partition_defaults(self._partitions)
        self._ingress = Ingress(
            topics, self._partitions, defaults, self._sender, self.metrics, self._on_loss
        )
        self._inputs_checked = monotonic()
        self.sources = SourceIngress(
            connection,
            options.mapping,
            defaults,
            self._partitions,
            self._sender,
            self.metrics,
            self._on_loss,
            on_failure,
        )
        hooks = Hooks(self._on_assignment, self._on_gap, on_failure)
        app = App(connection, options.session_seconds, hooks)
        self.app = app
        self._table = app.Table(
            "state",
            key_type=bytes,
            value_type=bytes,
            changelog_topic=app.raw_topic(topics.changelog),
            recovery_buffer_size=8,
        )
        self._rebuilds = app.lasting_channel()
        # Each agent has an actor for each partition, so that none waits for another. The engine
        # has two, since an actor may still be at work on an inbox that a rebalance has closed.
        inputs = app.raw_topic(*topics.inputs)
        journal = app.raw_topic(topics.journal)
        input_partitions = sum(partitions[name] for name in topics.inputs)
        app.agent(inputs, name="ingress", concurrency=input_partitions)(self._ingress_agent)
        app.agent(journal, name="engine", concurrency=2 * self._partitions)(self._engine_agent)
        app.agent(self._rebuilds, name="spine", concurrency=self._partitions)(self._spine_agent)

    async def start(self) -> None:
        await self._sender.start()
        await self._checkpoint_writer.start()
        await self.app.start()

    async def stop(self) -> None:
        """Take no more records, and save every partition."""
        self.sources.follow({})
        await self.app.member.shut()
        await asyncio.gather(*(applier.close() for applier in self.appliers.values()))

    def tick(self) -> None:
        """Raise any error that has stopped a Kafka client, and wake the agents that have work."""
        clients.tend(self.app.member.kafka)
        for writer in self.writers:
            writer.check()
        check_inputs = monotonic() - self._inputs_checked > IDLE_CHECK_SECONDS
        if check_inputs:
            self._inputs_checked = monotonic()
        for (topic, number), inbox in self.app.member.current.items():
            if topic == self._topics.journal:
                due = self.appliers[number].has_work_due or self._sweepers[number].has_work_due
            else:
                due = check_inputs or not inbox.wants_records
            if due:
                inbox.wake()

    async def _ingress_agent(self, inboxes: AsyncIterable[Inbox]) -> None:
        """Validate input records, and append their events to the journal."""
        async for inbox in inboxes:
            await self._serve(partial(self._ingress.serve, self.app.member.inputs), inbox)

    async def _engine_agent(self, inboxes: AsyncIterable[Inbox]) -> None:
        """Apply the journal, publish predictions and counts, and keep the state in the table."""
        async for inbox in inboxes:
            if inbox.open:
                await self._serve(self._apply_and_sweep, inbox)

    async def _apply_and_sweep(self, inbox: Inbox) -> None:
        applier = self.appliers[inbox.partition.partition]
        sweeper = self._sweepers[inbox.partition.partition]
        await applier.serve(inbox)
        await sweeper.serve(inbox)

    async def _spine_agent(
        self, requests: AsyncIterable[tuple[Applier, asyncio.Future[None]]]
    ) -> None:
        """Recompute spines, while the partition that asked waits."""
        async for applier, done in requests:
            try:
                await applier.recompute()
            except Exception as error:
                done.set_exception(error)
            else:
                done.set_result(None)

    async def _serve(self, work: Callable[[Inbox], Awaitable[None]], inbox: Inbox) -> None:
        """Do an agent's work on an inbox, and end the worker if that fails.

        Faust would restart an agent that raises, and carry on without the records it had taken.
        """
        try:
            await work(inbox)
        except Exception as error:
            self._on_failure(error)
        else:
            inbox.release()

    def _loaded_states(self) -> list[PartitionState]:
        return [applier.state for applier in self.appliers.values() if applier.state]

    async def _rebuild(self, applier: Applier) -> None:
        """Hand an applier to the spine agent, and wait until that has finished with it."""
        done = asyncio.get_running_loop().create_future()
        await self._rebuilds.put((applier, done))
        await done

    def _on_assignment(self, inboxes: list[Inbox], continuous: bool) -> None:
        """Start on the partitions that a rebalance has given this worker.

        If it has been in the group continuously, it keeps the appliers of the partitions that it
        still has. Every other applier starts from the table.
        """
        partitions = [inbox.partition for inbox in inboxes]
        journal = [number for topic, number in partitions if topic == self._topics.journal]
        table: ChangelogTable = self._table.data
        for key in [key for key in table if partition_in(key) not in journal]:
            del table[key]
        kept = self.appliers if continuous else {}
        for number, applier in self.appliers.items():
            if number not in kept or number not in journal:
                applier.abandon()
        self.appliers = {
            number: kept.get(number) or self._applier(number, table) for number in journal
        }
        self._sweepers = {
            number: Sweeper(applier, partial(self._append, number))
            for number, applier in self.appliers.items()
        }
        for inbox in inboxes:
            inbox.wake()
            if inbox.partition.topic != self._topics.journal:
                # A counter must be seen at zero for its first rise to show.
                self.metrics.lost.labels(*inbox.partition)
        self.sources.follow(
            {number: applier.caught_up for number, applier in self.appliers.items()}
        )
        numbers = ", ".join(map(str, journal))
        log.info("this worker has journal partitions: %s", numbers or "none; it is a spare")

    def _on_gap(self, partition: TopicPartition, wanted: int, found: int) -> None:
        raise SnapshotError(gap(partition.partition, wanted, found))

    def _on_loss(self, topic: str, partition: int, count: int) -> None:
        loss = (
            f"{topic} partition {partition}: lost {count} records, "
            "which were deleted before a worker read them"
        )
        if self._options.stop_on_loss:
            raise BrokerError(
                f"{loss}. To go on without them, start a worker once without --stop-on-loss"
            )
        log.warning("%s; raise the topic's retention", loss)
        self.metrics.lost.labels(topic, partition).inc(count)

    async def _append(self, number: int, record: bytes) -> None:
        await self._sender.write(self._topics.journal, number, [(None, record)])

    def _applier(self, number: int, table: ChangelogTable) -> Applier:
        consumer = self.app.member
        partition = TP(self._topics.journal, number)

        async def extent() -> tuple[int, int]:
            first, end = await asyncio.gather(
                consumer.earliest_offsets(partition), consumer.highwaters(partition)
            )
            return first[partition], end[partition]

        append = partial(self._append, number)
        write = partial(self._checkpoint_writer.write, self._topics.changelog, number)
        checkpoints = Checkpoints(number, self._partitions, table, write)
        io = ApplierIO(checkpoints, self._sender.publish, append, extent, self._rebuild)
        return Applier(io, self._options.checkpoint_seconds, self.metrics)
