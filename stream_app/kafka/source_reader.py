"""Read one graph's source topics, outside any consumer group, from where the journal says that it has got to."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Protocol

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition, errors
from msgspec.structs import replace

from stream_app.errors import brief
from stream_app.kafka import clients
from stream_app.kafka.connection import REFUSALS, Connection
from stream_app.kafka.positions import Position, Positions
from stream_app.kafka.tracks import CreatedAgain, Track
from stream_app.sources.mapper import Mapper
from stream_app.sources.mapping import Mapping
from stream_app.sources.registry import RegistryDown, SchemaWanted

_FETCHED = 500  # records at a time; mapping them holds up the event loop
_RETRY_SECONDS = 1
_STUCK_SECONDS = 30

log = logging.getLogger(__name__)


class Outlet(Protocol):
    """What a reader needs of the worker."""

    def journal(self, graph: str, tracks: list[Track]) -> Awaitable[dict[TopicPartition, Position]]:
        """Write what can be merged, and return the positions that Kafka has acknowledged."""

    def fetch_schema(self, number: int) -> Awaitable[None]: ...

    lost: Callable[[str, int, int], None]


class _Unreadable(Exception):
    """Reading must start again, with a new consumer."""


class SourceReader:
    """`trouble` says why it cannot read now, if it cannot."""

    def __init__(self, connection: Connection, mapping: Mapping, graph: str, outlet: Outlet) -> None:
        self._connection, self._graph, self._outlet = connection, graph, outlet
        sources = mapping.by_graph()[graph]
        self._mappers = {
            topic: Mapper(some, mapping.registry if some[0].format == "avro" else None)
            for topic, some in sources.items()
        }
        self._from_the_end = {topic for topic, some in sources.items() if some[0].start == "end"}
        self._journalled: dict[TopicPartition, Position] = {}
        self._tracks: list[Track] = []
        self._replaced: set[TopicPartition] = set()
        self.trouble = f"graph {brief(graph)} has yet to find the end of its sources" if self._from_the_end else None

    def lag(self) -> dict[TopicPartition, int]:
        return {t.partition: max(0, t.end - t.position.until) + len(t.waiting) for t in self._tracks}

    async def run(self, positions: Positions) -> None:
        """Read for good. Only a refusal of access, or an error of the outlet, ends this."""
        self._journalled = {TopicPartition(*place): position for place, position in positions.of(self._graph).items()}
        while True:
            consumer = new_consumer(self._connection)
            try:
                await self._kafka(self._place(consumer))
                await self._read(consumer)
            except _Unreadable as error:
                if error.args:
                    self._report(f"cannot read the sources of graph {brief(self._graph)}: {error}")
                await asyncio.sleep(_RETRY_SECONDS)
            finally:
                with suppress(Exception):
                    await asyncio.wait_for(consumer.stop(), _RETRY_SECONDS)

    async def _read(self, consumer: AIOKafkaConsumer) -> None:
        moved = time.monotonic()
        while True:
            if written := await self._outlet.journal(self._graph, self._tracks):
                self._journalled |= written
                self._replaced -= written.keys()
            hungry = [track for track in self._tracks if not track.waiting]
            if await self._kafka(self._fetch(consumer, hungry)) or not any(track.behind for track in hungry):
                moved, self.trouble = time.monotonic(), None
            elif time.monotonic() - moved > _STUCK_SECONDS:
                raise _Unreadable(f"nothing has come in {_STUCK_SECONDS} s, though records are waiting")

    async def _fetch(self, consumer: AIOKafkaConsumer, hungry: list[Track]) -> bool:
        if self._partitions(consumer) != [track.partition for track in self._tracks]:
            raise _Unreadable
        fetched = await consumer.getmany(*(track.partition for track in hungry), timeout_ms=200, max_records=_FETCHED)
        for track in self._tracks:
            track.end = max(track.end, consumer.last_stable_offset(track.partition) or 0)
            for record in fetched.get(track.partition, ()):
                await self._add(track, record)
            track.skip_to(await consumer.position(track.partition))
        await asyncio.sleep(0)
        return bool(fetched)

    async def _add(self, track: Track, record: ConsumerRecord) -> None:
        while True:
            try:
                return track.add(record)
            except CreatedAgain:
                self._replaced.add(track.partition)
                raise _Unreadable from None
            except SchemaWanted as wanted:
                try:
                    await self._outlet.fetch_schema(wanted.number)
                except RegistryDown as error:
                    self._report(str(error))
                    await asyncio.sleep(_RETRY_SECONDS)

    async def _place(self, consumer: AIOKafkaConsumer) -> None:
        """Take every partition of the topics, and go to where the graph is in each."""
        await consumer.start()
        if missing := self._mappers.keys() - await consumer.topics():
            raise _Unreadable(f"missing, or hidden from this user: {', '.join(sorted(missing))}")
        consumer.assign([TopicPartition(topic, 0) for topic in self._mappers])  # so that it learns of the others
        consumer.pause(*consumer.assignment())
        await consumer.end_offsets(list(consumer.assignment()))
        partitions = self._partitions(consumer)
        firsts, ends = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
        consumer.assign(partitions)
        begun = {partition.topic for partition in self._journalled}
        self._tracks = []
        for partition in partitions:
            first, end = firsts[partition], ends[partition]
            position = self._start(partition, first, end, partition.topic in self._from_the_end - begun)
            new = position != self._journalled.get(partition)
            self._tracks.append(Track(partition, self._mappers[partition.topic], position, end, new))
            consumer.seek(partition, max(first, position.until - (position.stamp is not None)))

    def _start(self, partition: TopicPartition, first: int, end: int, from_the_end: bool) -> Position:
        if (position := self._journalled.get(partition)) is None:
            return (
                Position(self._graph, end, latest=round(time.time() * 1000))
                if from_the_end
                else Position(self._graph, first)
            )
        if position.until > end or partition in self._replaced:
            log.warning("%s partition %d was created again; reading it from its beginning", *partition)
            return position.afresh(first)
        if position.until < first:
            self._outlet.lost(partition.topic, partition.partition, first - position.until)
            return replace(position, until=first, stamp=None)
        return position

    def _partitions(self, consumer: AIOKafkaConsumer) -> list[TopicPartition]:
        return [TopicPartition(t, k) for t in self._mappers for k in sorted(consumer.partitions_for_topic(t) or ())]

    async def _kafka(self, reading: Awaitable[bool | None]) -> bool | None:
        try:
            return await reading
        except REFUSALS:
            raise
        except errors.OffsetOutOfRangeError as error:
            raise _Unreadable from error
        except (errors.KafkaError, TimeoutError) as error:
            raise _Unreadable(brief(str(error) or "no answer", 200)) from error

    def _report(self, trouble: str) -> None:
        if trouble != self.trouble:
            log.warning("%s; waiting", trouble)
        self.trouble = trouble


def new_consumer(connection: Connection) -> AIOKafkaConsumer:
    return clients.consumer(
        connection, auto_offset_reset="none", isolation_level="read_committed", fetch_max_wait_ms=100
    )
