"""Read the journal and the checkpoints from outside. A reader joins no group, and commits and writes nothing."""

import asyncio
from collections.abc import AsyncIterator, Container, Mapping
from contextlib import asynccontextmanager, suppress
from time import monotonic

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition, errors

from stream_app.errors import SnapshotError
from stream_app.events import Output
from stream_app.kafka import checkpoints, clients
from stream_app.kafka.connection import BrokerError, Connection
from stream_app.kafka.partition import EngineFailure, PartitionState
from stream_app.kafka.topics import Found, Topics, survey

_READ_SECONDS = 60
_ATTEMPTS = 5


class Reader:
    """Reads one partition at a time. `partitions` is the journal's count."""

    def __init__(self, topics: Topics, found: Mapping[str, Found], consumer: AIOKafkaConsumer) -> None:
        self._topics, self._found, self._consumer = topics, found, consumer
        self.partitions = found[topics.journal].partitions

    async def extent(self, number: int) -> tuple[int, int]:
        """The first offset of a journal partition, and its end."""
        return await self._extent(TopicPartition(self._topics.journal, number))

    def journal(self, number: int, start: int, end: int) -> AsyncIterator[ConsumerRecord]:
        """The records of a journal partition between two offsets."""
        return self._between(TopicPartition(self._topics.journal, number), start, end)

    async def checkpoint(self, number: int, only: Container[str] | None = None) -> PartitionState:
        """A partition's latest checkpoint, or its empty state. Raises `SnapshotError`."""
        return await asyncio.to_thread(checkpoints.load, number, self.partitions, await self.table(number), only)

    async def table(self, number: int) -> dict[bytes, bytes]:
        """The live records of a changelog partition."""
        partition, table = TopicPartition(self._topics.changelog, number), dict[bytes, bytes]()
        if partition.topic not in self._found:
            raise BrokerError(f"{partition.topic} is missing, or hidden from this user; see `spinestream topics`")
        if number >= self._found[partition.topic].partitions:
            return table
        start, end = await self._extent(partition)
        while start < end:  # compaction removes a record as soon as a later one replaces it, so only the end is whole
            async for record in self._between(partition, start, end):
                checkpoints.partition_in(record.key)
                if record.value is None:
                    table.pop(record.key, None)
                else:
                    table[record.key] = record.value
            start, end = end, (await self._extent(partition))[1]
        return table

    async def current(self, number: int) -> PartitionState:
        """A partition's state after all that its journal holds now. Raises `SnapshotError`."""
        for _ in range(_ATTEMPTS):
            # With no count to hold it to, so that graphs can be had from a journal that was given more partitions.
            state = await asyncio.to_thread(checkpoints.load, number, None, await self.table(number))
            try:
                with suppress(errors.OffsetOutOfRangeError):  # retention overtook the reading
                    await self.catch_up(state)
                    if not state.overruled:
                        return state
                trouble = "its checkpoint does not agree with its journal"
            except EngineFailure as failure:
                trouble = f"the engine fails on {failure} ({failure.__cause__!r})"
            await asyncio.sleep(1)
        raise SnapshotError(f"journal partition {number}: {trouble}; let a worker pass that point, and try again")

    async def catch_up(self, state: PartitionState, until: int | None = None) -> list[Output]:
        """Apply the journal up to an offset, or to its present end, and return the last record's outputs."""
        first, end = await self.extent(state.number)
        if not first <= state.progress.offset <= end:
            raise SnapshotError(state.gap(first if state.progress.offset < first else end))
        outputs: list[Output] = []
        async for record in self.journal(state.number, state.progress.offset, end if until is None else until):
            state.read(record.offset, record.value)
            outputs = []
            while state.pending:
                outputs += state.advance()
                await asyncio.sleep(0)
        return outputs

    async def _extent(self, partition: TopicPartition) -> tuple[int, int]:
        self._consumer.assign([partition])
        self._consumer.pause(partition)
        self._consumer.seek(partition, 0)  # even a paused one fails for want of a position
        firsts, ends = (
            await self._consumer.beginning_offsets([partition]),
            await self._consumer.end_offsets([partition]),
        )
        return firsts[partition], ends[partition]

    async def _between(self, partition: TopicPartition, start: int, end: int) -> AsyncIterator[ConsumerRecord]:
        consumer, moved = self._consumer, monotonic()
        consumer.assign([partition])
        consumer.seek(partition, start)
        while start < end:
            clients.tend(consumer)
            for record in (await consumer.getmany(timeout_ms=100)).get(partition, ()):
                if record.offset < end:
                    yield record
            if (position := await consumer.position(partition)) > start:  # also past records that compaction removed
                start, moved = position, monotonic()
            elif monotonic() - moved > _READ_SECONDS:
                raise TimeoutError


@asynccontextmanager
async def open_reader(connection: Connection) -> AsyncIterator[Reader]:
    """Connect. Whatever goes wrong with Kafka meanwhile is raised as a `BrokerError`."""
    topics = Topics(connection.prefix)
    if topics.journal not in (found := await survey(connection, topics.internal, create=False)):
        raise BrokerError(f"{topics.journal} is missing, or hidden from this user; check --prefix")
    with connection.explained():
        async with clients.consumer(connection, auto_offset_reset="none", fetch_max_wait_ms=50) as consumer:
            yield Reader(topics, found, consumer)
