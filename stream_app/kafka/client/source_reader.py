"""Read one graph's source topics for a worker, from the positions that the journal has."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from aiokafka import ConsumerRecord, TopicPartition, errors
from msgspec.structs import replace

from stream_app.errors import brief
from stream_app.inputs.records.mapper import Mapper
from stream_app.inputs.records.mapping import Mapping
from stream_app.inputs.records.registry import RegistryDown, SchemaRequest, SchemaWanted
from stream_app.kafka.client.connection import REFUSALS, Connection
from stream_app.kafka.client.cursor import Extent, TopicCursor
from stream_app.kafka.client.topic_ids import IDLE_CHECK_SECONDS, differ
from stream_app.kafka.protocol.loss import Loss
from stream_app.kafka.protocol.positions import Position, Positions
from stream_app.kafka.protocol.source_cursor import Rewritten, SourceCursor

_FETCH_RECORDS = 500
_MAPPING_SECONDS = 0.02  # at a stretch; then the heartbeat and the other tasks get a turn
_RETRY_SECONDS = 1
_STALL_SECONDS = 30
_WARN_AFTER_RECORDS = 200  # of a topic; then what looks wrong with its mapping is logged

log = logging.getLogger(__name__)


class SourceSink(Protocol):
    """What a reader needs of the worker."""

    lost: Callable[[str, int, int], None]
    """Count the records that retention removed unread: the topic, the partition and how many."""

    def journal(
        self, graph: str, cursors: list[SourceCursor], /
    ) -> Awaitable[dict[TopicPartition, Position]]:
        """Write what can be merged, and return the positions that Kafka has acknowledged."""

    def fetch_schema(self, request: SchemaRequest) -> Awaitable[None]:
        """Get a schema from the registry. Raises `RegistryDown`."""


class _Reconnect(Exception):
    """Reading must start again from the journal's positions. Any message is shown to the user."""


class SourceReader:
    """Fetches records, maps them to events, and hands those to the sink.

    Each partition has a `SourceCursor`, which holds what is mapped and not yet journalled.
    `trouble` says why the reader cannot read now, if it cannot.
    """

    def __init__(
        self, connection: Connection, mapping: Mapping, graph: str, sink: SourceSink
    ) -> None:
        self._connection = connection
        self._graph = graph
        self._sink = sink
        self._mappers: dict[str, Mapper] = {}
        self._start_at_end: set[str] = set()
        for topic, sources in mapping.by_graph()[graph].items():
            self._mappers[topic] = Mapper(sources, mapping.registry)
            if sources[0].start == "end":
                self._start_at_end.add(topic)
        self._journalled: dict[TopicPartition, Position] = {}
        self._sources: list[SourceCursor] = []
        self._rewritten: set[TopicPartition] = set()
        self._ids_checked_at = 0.0
        self._unjudged = dict(self._mappers)  # those whose warnings are yet to be logged
        self.trouble: str | None = None
        if self._start_at_end:
            self.trouble = f"graph {brief(graph)} has yet to find the end of its sources"

    def lag(self) -> dict[TopicPartition, int]:
        """How many of each partition's records are not yet journalled."""
        lags = {}
        for source in self._sources:
            unread = max(0, source.end - source.position.until)
            lags[source.partition] = unread + len(source.waiting)
        return lags

    async def run(self, positions: Positions) -> None:
        """Read until cancelled. Only a refusal of access, or an error of the sink, is raised."""
        self._journalled = {
            TopicPartition(*place): position
            for place, position in positions.of(self._graph).items()
        }
        while True:
            cursor = TopicCursor(self._connection, list(self._mappers), committed_only=True)
            try:
                with _reconnect_on_failure():
                    await self._connect(cursor)
                await self._read(cursor)
            except _Reconnect as error:
                if error.args:
                    self._report(f"cannot read the sources of graph {brief(self._graph)}: {error}")
                await asyncio.sleep(_RETRY_SECONDS)
            finally:
                with suppress(Exception):
                    await asyncio.wait_for(cursor.close(), _RETRY_SECONDS)

    # Finding the place.

    async def _connect(self, cursor: TopicCursor) -> None:
        """Start the cursor, and move it to where the graph is in each partition."""
        await cursor.start()
        if cursor.missing:
            names = ", ".join(sorted(cursor.missing))
            raise _Reconnect(f"missing, or hidden from this user: {names}")
        # The ids come first, so that a topic which is replaced after this is seen to differ.
        topic_ids = await cursor.topic_ids(cursor.partitions)
        extents = await cursor.extents(cursor.partitions)
        self._sources = []
        for partition, extent in extents.items():
            position = self._starting_position(partition, topic_ids[partition], extent)
            is_new = position != self._journalled.get(partition)
            mapper = self._mappers[partition.topic]
            source = SourceCursor(partition, mapper, position, extent.end, is_new)
            if position.until < extent.first:
                loss = Loss(partition.topic, partition.partition, position.until, extent.first)
                self._sink.lost(loss.topic, loss.partition, loss.records)
                source.skip_to(extent.first, loss)
            self._sources.append(source)
            # The last record taken is read again, to see that its timestamp is still the same.
            offset = position.until if position.stamp is None else position.until - 1
            cursor.seek(partition, max(extent.first, offset))

    def _starting_position(
        self, partition: TopicPartition, topic_id: str | None, extent: Extent
    ) -> Position:
        position = self._journalled.get(partition)
        if position is None:
            # A partition that is added to a topic already being read is taken from its beginning.
            is_begun = any(known.topic == partition.topic for known in self._journalled)
            if partition.topic in self._start_at_end and not is_begun:
                now = round(time.time() * 1000)
                return Position(self._graph, extent.end, latest=now, topic_id=topic_id)
            return Position(self._graph, extent.first, topic_id=topic_id)
        if differ(position.topic_id, topic_id):
            log.warning("%s was created again; reading partition %d from its beginning", *partition)
            return position.in_new_topic(topic_id)
        position = replace(position, topic_id=position.topic_id or topic_id)
        if position.until > extent.end or partition in self._rewritten:
            log.warning(
                "%s partition %d has lost records that were read; reading it from its beginning",
                *partition,
            )
            return position.afresh(extent.first)
        return position

    # Reading.

    async def _read(self, cursor: TopicCursor) -> None:
        moved_at = time.monotonic()
        while True:
            written = await self._sink.journal(self._graph, self._sources)
            if written:
                self._journalled |= written
                self._rewritten -= written.keys()
            drained = [source for source in self._sources if not source.waiting]
            with _reconnect_on_failure():
                got_records = await self._fetch(cursor, drained)
            if got_records or not any(source.behind for source in drained):
                moved_at = time.monotonic()
                self.trouble = None
            elif time.monotonic() - moved_at > _STALL_SECONDS:
                raise _Reconnect(
                    f"nothing has come in {_STALL_SECONDS} s, though records are waiting"
                )

    async def _fetch(self, cursor: TopicCursor, drained: list[SourceCursor]) -> bool:
        """Fetch and map more records for the `drained` sources. Return whether any came."""
        if cursor.partitions_changed():
            raise _Reconnect
        fetched = await cursor.fetch([source.partition for source in drained], _FETCH_RECORDS)
        await _check_ids(cursor, [source for source in drained if source.partition in fetched])
        yielded_at = time.monotonic()
        for source in self._sources:
            source.end = max(source.end, cursor.known_end(source.partition) or 0)
            for record in fetched.get(source.partition, ()):
                await self._map(source, record)
                if time.monotonic() - yielded_at >= _MAPPING_SECONDS:
                    await asyncio.sleep(0)
                    yielded_at = time.monotonic()
            source.skip_to(cursor.position(source.partition))
        if time.monotonic() - self._ids_checked_at > IDLE_CHECK_SECONDS:
            # One silent leader must not stop the other partitions.
            with suppress(errors.KafkaError, TimeoutError):
                await _check_ids(cursor, self._sources)
            self._ids_checked_at = time.monotonic()
        self._warn_of_mapping()
        return bool(fetched)

    def _warn_of_mapping(self) -> None:
        for topic, mapper in list(self._unjudged.items()):
            if mapper.warnings.records >= _WARN_AFTER_RECORDS:
                del self._unjudged[topic]
                for message in mapper.warnings.messages():
                    log.warning("%s", message)

    async def _map(self, source: SourceCursor, record: ConsumerRecord) -> None:
        """Add a record to its source, waiting as long as it takes for any schema that it needs."""
        while True:
            try:
                source.add(record)
                return
            except Rewritten:
                self._rewritten.add(source.partition)
                raise _Reconnect from None
            except SchemaWanted as wanted:
                try:
                    await self._sink.fetch_schema(wanted.request)
                except RegistryDown as error:
                    self._report(str(error))
                    await asyncio.sleep(_RETRY_SECONDS)

    def _report(self, trouble: str) -> None:
        if trouble != self.trouble:
            log.warning("%s; waiting", trouble)
        self.trouble = trouble


async def _check_ids(cursor: TopicCursor, sources: list[SourceCursor]) -> None:
    """Reconnect if the topic of any of these sources has been created again."""
    current = await cursor.topic_ids([source.partition for source in sources])
    if any(differ(source.position.topic_id, current[source.partition]) for source in sources):
        raise _Reconnect


@contextmanager
def _reconnect_on_failure() -> Iterator[None]:
    """Turn any failure of Kafka, other than a refusal of access, into `_Reconnect`."""
    try:
        yield
    except REFUSALS:
        raise
    except errors.OffsetOutOfRangeError as error:
        raise _Reconnect from error
    except (errors.KafkaError, TimeoutError) as error:
        raise _Reconnect(brief(str(error) or "no answer", 200)) from error
