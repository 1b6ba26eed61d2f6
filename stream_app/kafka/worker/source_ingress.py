"""Journal the user's own topics. The worker that has a graph reads all of that graph's sources."""

import asyncio
import copy
import dataclasses
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

import prometheus_client
from aiokafka import TopicPartition
from msgspec.structs import replace

from stream_app.errors import brief
from stream_app.events import Defaults
from stream_app.inputs.records.mapping import Mapping
from stream_app.inputs.records.registry import SchemaRequest
from stream_app.kafka.client.connection import Connection
from stream_app.kafka.client.source_reader import SourceReader
from stream_app.kafka.client.topics import Topics
from stream_app.kafka.protocol.journal import pack, partition_of
from stream_app.kafka.protocol.positions import Position
from stream_app.kafka.protocol.resumption import NO_FENCE, Fence, Start
from stream_app.kafka.protocol.source_cursor import SourceCursor, take
from stream_app.kafka.worker.applier import JournalProgress
from stream_app.kafka.worker.metrics import Metrics
from stream_app.kafka.worker.sender import Sender

# A graph journals this many records and then waits for the engine, so a backlog stays in its topic.
_AHEAD = 20_000

log = logging.getLogger(__name__)

# Returns once a journal partition has been read to its present end.
CaughtUp = Callable[[], Awaitable[JournalProgress]]


class SourceIngress:
    """Runs a `SourceReader` for each mapped graph of this worker, and journals what they read.

    `lost` is called with a topic, a partition and the number of records that retention deleted
    before they were read. `on_failure` is called with any error.
    """

    def __init__(
        self,
        connection: Connection,
        mapping: Mapping | None,
        defaults: Defaults,
        partitions: int,
        sender: Sender,
        metrics: Metrics,
        lost: Callable[[str, int, int], None],
        on_failure: Callable[[BaseException], None],
    ) -> None:
        self._connection = connection
        self._mapping = mapping or Mapping(())
        self._partitions = partitions
        self._sender = sender
        self._metrics = metrics
        self.lost = lost
        self._on_failure = on_failure
        self._journal = Topics(connection.prefix).journal
        self._defaults = [replace(defaults, scope=number) for number in range(partitions)]
        # A thread of its own, so that a registry that does not answer holds up no engine.
        self._registry_thread = ThreadPoolExecutor(1)
        self._readers: dict[str, SourceReader] = {}
        self._fences: dict[str, Fence] = {}  # as each graph's reader found it when it began
        self._caught_up: dict[int, CaughtUp] = {}
        self._tasks: list[asyncio.Task[None]] = []
        self._ahead: Counter[str] = Counter()
        self._records = prometheus_client.Counter(
            "spinestream_source_records",
            "Records read from source topics",
            ["topic", "outcome"],
            registry=metrics.registry,
        )

    def follow(self, partitions: dict[int, CaughtUp]) -> None:
        """Read the sources of these journal partitions' graphs, and no others."""
        for task in self._tasks:
            task.cancel()
        self._caught_up = partitions
        self._readers = {
            graph: SourceReader(self._connection, self._mapping, graph, self)
            for graph in self._mapping.by_graph()
            if partition_of(graph, self._partitions) in partitions
        }
        self._tasks = [asyncio.create_task(self._read(graph)) for graph in self._readers]
        for caught_up in partitions.values():
            self._tasks.append(asyncio.create_task(self._warn_of_unmapped_topics(caught_up)))
        for task in self._tasks:
            task.add_done_callback(self._ended)

    def lag(self) -> dict[TopicPartition, int]:
        """The records not yet journalled in each partition, for the graph furthest behind."""
        lags: dict[TopicPartition, int] = {}
        for reader in self._readers.values():
            for partition, lag in reader.lag().items():
                lags[partition] = max(lag, lags.get(partition, 0))
        return lags

    def trouble(self) -> str | None:
        return next((reader.trouble for reader in self._readers.values() if reader.trouble), None)

    async def journal(
        self, graph: str, cursors: list[SourceCursor]
    ) -> dict[TopicPartition, Position]:
        """Journal what the cursors have ready, and return the positions that were written.

        Rejections are published first. Once the journal has a position, the records before it are
        never read again.
        """
        number = partition_of(graph, self._partitions)
        records, rejected, outcomes = take(cursors, self._partitions, self._defaults[number])
        for record in records:
            assert record.position
            record.position = self._fences[graph].lifted(record.position)
        if rejected:
            await self._sender.publish(rejected)
            self._metrics.rejected.inc(len(rejected))
        values = [value for record in records for value in pack(record) if isinstance(value, bytes)]
        assert len(values) == len(records), "a run of whole records fits one journal record"
        await self._sender.write(self._journal, number, [(None, value) for value in values])
        for labels, count in outcomes.items():
            self._records.labels(*labels).inc(count)
        self._ahead[graph] += outcomes.total()
        if self._ahead[graph] > _AHEAD:
            await self._caught_up[number]()
            del self._ahead[graph]
        return {
            TopicPartition(record.topic, record.partition): record.position
            for record in records
            if record.position
        }

    async def fetch_schema(self, request: SchemaRequest) -> None:
        assert self._mapping.registry
        await asyncio.get_running_loop().run_in_executor(
            self._registry_thread, self._mapping.registry.fetch, request
        )

    async def _read(self, graph: str) -> None:
        """Read a graph's sources, and begin again whenever an import moves its positions."""
        caught_up = self._caught_up[partition_of(graph, self._partitions)]
        while True:
            journalled = await caught_up()
            fence = journalled.progress.fences.get(graph, NO_FENCE)
            positions = copy.copy(journalled.progress.marks.positions)  # safe from a further import
            mapping = _starting_at(self._mapping, fence.start)
            reader = SourceReader(self._connection, mapping, graph, self)
            self._fences[graph] = fence
            self._readers[graph] = reader
            log.info("graph %s reads %s", brief(graph), ", ".join(self._mapping.by_graph()[graph]))
            reading = asyncio.create_task(reader.run(positions))
            reading.add_done_callback(self._ended)
            try:
                while journalled.progress.fences.get(graph, NO_FENCE).epoch == fence.epoch:
                    await journalled.imported.wait()
                    journalled = await caught_up()
            finally:
                reading.cancel()
            await asyncio.wait([reading])
            log.info("an import has moved the source positions of graph %s", brief(graph))

    async def _warn_of_unmapped_topics(self, caught_up: CaughtUp) -> None:
        mapped = {(source.graph, source.topic) for source in self._mapping.sources}
        journalled = await caught_up()
        read_before = journalled.progress.marks.positions.read()
        for graph, topic in sorted(read_before - mapped):
            log.warning(
                "graph %s has read %s before, but this worker's --sources does not say so",
                brief(graph),
                topic,
            )

    def _ended(self, task: asyncio.Task[None]) -> None:
        error = None if task.cancelled() else task.exception()
        if error:
            self._on_failure(error)


def _starting_at(mapping: Mapping, start: Start | None) -> Mapping:
    """The mapping with an import's choice of `start`, if it made one."""
    if start is None:
        return mapping
    sources = tuple(dataclasses.replace(source, start=start) for source in mapping.sources)
    return dataclasses.replace(mapping, sources=sources)
