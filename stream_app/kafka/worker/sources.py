"""Journal the user's own topics. The worker that has a graph reads all of that graph's sources."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

import prometheus_client
from aiokafka import TopicPartition
from msgspec.structs import replace

from stream_app.errors import brief
from stream_app.events import Defaults
from stream_app.kafka.connection import Connection
from stream_app.kafka.journal import pack, partition_of
from stream_app.kafka.positions import Position, Positions
from stream_app.kafka.source_reader import SourceReader
from stream_app.kafka.topics import Topics
from stream_app.kafka.tracks import Track, take
from stream_app.kafka.worker.metrics import Metrics
from stream_app.kafka.worker.sender import Sender
from stream_app.sources.mapping import Mapping

_AHEAD = 20_000  # records that a graph may journal before it waits for the engine, so that a backlog stays in its topic

log = logging.getLogger(__name__)

CaughtUp = Callable[[], Awaitable[Positions]]  # returns once a journal partition has been read to its present end


class Sources:
    """`lost` gets a topic, a partition and a count of records that retention took. `on_failure` gets any error."""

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
        self._connection, self._mapping, self._partitions = connection, mapping or Mapping(()), partitions
        self._sender, self._metrics, self.lost, self._on_failure = sender, metrics, lost, on_failure
        self._journal = Topics(connection.prefix).journal
        self._defaults = [replace(defaults, scope=number) for number in range(partitions)]
        self._registry_thread = ThreadPoolExecutor(1)  # so that a silent registry takes none of the engine's
        self._readers: dict[str, SourceReader] = {}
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
        works = [self._read(graph, reader) for graph, reader in self._readers.items()]
        self._tasks = [asyncio.create_task(work) for work in (*works, *map(self._notice_unread, partitions.values()))]
        for task in self._tasks:
            task.add_done_callback(self._ended)

    def lag(self) -> dict[TopicPartition, int]:
        """The records not yet journalled in each partition, by the graph that is furthest behind."""
        lags: dict[TopicPartition, int] = {}
        for reader in self._readers.values():
            lags |= {partition: max(lag, lags.get(partition, 0)) for partition, lag in reader.lag().items()}
        return lags

    def trouble(self) -> str | None:
        return next((reader.trouble for reader in self._readers.values() if reader.trouble), None)

    async def journal(self, graph: str, tracks: list[Track]) -> dict[TopicPartition, Position]:
        """Rejections go first: once the journal has a position, no one reads the records before it again."""
        number = partition_of(graph, self._partitions)
        records, rejected, outcomes = take(tracks, self._partitions, self._defaults[number])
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
        return {TopicPartition(r.topic, r.partition): r.position for r in records if r.position}

    async def fetch_schema(self, number: int) -> None:
        assert self._mapping.registry
        await asyncio.get_running_loop().run_in_executor(self._registry_thread, self._mapping.registry.fetch, number)

    async def _read(self, graph: str, reader: SourceReader) -> None:
        positions = await self._caught_up[partition_of(graph, self._partitions)]()
        log.info("graph %s reads %s", brief(graph), ", ".join(self._mapping.by_graph()[graph]))
        await reader.run(positions)

    async def _notice_unread(self, caught_up: CaughtUp) -> None:
        mapped = {(source.graph, source.topic) for source in self._mapping.sources}
        for graph, topic in sorted((await caught_up()).read() - mapped):
            log.warning("graph %s has read %s before, but this worker's --sources does not say so", brief(graph), topic)

    def _ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            self._on_failure(error)
