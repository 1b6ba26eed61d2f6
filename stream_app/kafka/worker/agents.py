"""The Faust app: its three agents, its table, and which partitions it holds."""

import asyncio
import logging
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial

from faust.types import TP

from stream_app.events import Defaults
from stream_app.kafka.checkpoints import Checkpoints, Table, partition_in
from stream_app.kafka.connection import Connection
from stream_app.kafka.topics import Topics
from stream_app.kafka.worker.applier import Applier
from stream_app.kafka.worker.driver import App
from stream_app.kafka.worker.inbox import Inbox
from stream_app.kafka.worker.ingress import Ingress
from stream_app.kafka.worker.metrics import Metrics
from stream_app.kafka.worker.sender import Sender

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    """`session_seconds` is how long a silent worker keeps its partitions."""

    defaults: Defaults
    checkpoint_seconds: float
    session_seconds: float


class Agents:
    """`partitions` gives each topic's count. `on_failure` gets any error, after which the process must end."""

    def __init__(
        self,
        connection: Connection,
        settings: Options,
        partitions: Mapping[str, int],
        on_failure: Callable[[BaseException], None],
    ) -> None:
        self._topics = topics = Topics(connection.prefix)
        self._settings, self._journal_partitions, self._on_failure = settings, partitions[topics.journal], on_failure
        self.appliers: dict[int, Applier] = {}
        self.metrics = Metrics(lambda: [applier.state.engine for applier in self.appliers.values() if applier.state])
        # Chunks have a producer of their own, so that no answer queues behind them.
        self._sender, self._archivist = Sender(connection, partitions), Sender(connection, partitions)
        self._ingress = Ingress(topics, self._journal_partitions, settings.defaults, self._sender, self.metrics)
        session = round(settings.session_seconds * 1000)
        timing = {
            "session_timeout_ms": session,
            "heartbeat_interval_ms": min(1000, session // 4),
            "request_timeout_ms": session + 30_000,
        }
        self.app = app = App(topics.group, connection.client_options() | timing, self._take_up, on_failure)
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
        app.agent(app.raw_topic(topics.journal), name="engine", concurrency=2 * self._journal_partitions)(
            self._engine_agent
        )
        app.agent(self._rebuilds, name="spine", concurrency=self._journal_partitions)(self._spine_agent)

    async def start(self) -> None:
        await self._sender.start()
        await self._archivist.start()
        await self.app.start()

    async def stop(self) -> None:
        """Take no more records, and save every partition."""
        await self.app.member.shut()
        await asyncio.gather(*(applier.close() for applier in self.appliers.values()))

    def nudge(self) -> None:
        """Call the engine agent to the partitions on which something is due."""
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
        for inbox in journal.values():
            inbox.wake()
        log.info("this worker has journal partitions: %s", ", ".join(map(str, journal)) or "none; it is a spare")

    def _applier(self, number: int, table: Table) -> Applier:
        consumer, partition = self.app.member, TP(self._topics.journal, number)

        async def extent() -> tuple[int, int]:
            first, end = await asyncio.gather(consumer.earliest_offsets(partition), consumer.highwaters(partition))
            return first[partition], end[partition]

        write = partial(self._archivist.write, self._topics.changelog, number)
        checkpoints = Checkpoints(number, self._journal_partitions, table, write)
        return Applier(
            checkpoints, self._settings.checkpoint_seconds, self._sender, self.metrics, self._rebuild, extent
        )
