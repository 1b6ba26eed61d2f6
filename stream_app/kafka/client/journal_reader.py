"""Read the journal and the checkpoints from outside a worker, and rebuild a partition's state."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiokafka import ConsumerRecord, TopicPartition, errors

from stream_app.errors import SnapshotError
from stream_app.events import Output
from stream_app.kafka.client.connection import BrokerError, Connection
from stream_app.kafka.client.cursor import Extent, TopicCursor, open_cursor
from stream_app.kafka.client.topics import Topics
from stream_app.kafka.protocol import checkpoints
from stream_app.kafka.protocol.partition import EngineFailure, PartitionState

_ATTEMPTS = 5
_RETRY_SECONDS = 1
_WAIT_MS = 50  # short, since each request for an extent may wait behind an empty fetch


class JournalReader:
    """Reads one partition at a time. `partitions` is the journal's partition count."""

    def __init__(self, topics: Topics, cursor: TopicCursor) -> None:
        self._topics = topics
        self._cursor = cursor
        self.partitions = len(cursor.partitions_of(topics.journal))

    async def extent(self, number: int) -> Extent:
        """The first offset of a journal partition, and its end."""
        return await self._cursor.extent(TopicPartition(self._topics.journal, number))

    def journal(self, number: int, start: int, end: int) -> AsyncIterator[ConsumerRecord]:
        """The records of a journal partition between two offsets."""
        return self._cursor.between(TopicPartition(self._topics.journal, number), start, end)

    async def table(self, number: int) -> dict[bytes, bytes]:
        """The latest value of each key in a changelog partition."""
        partition = TopicPartition(self._topics.changelog, number)
        if partition.topic in self._cursor.missing:
            raise BrokerError(
                f"{partition.topic} is missing, or hidden from this user; see `spinestream topics`"
            )
        table: dict[bytes, bytes] = {}
        if partition not in self._cursor.partitions:
            return table
        start, end = await self._cursor.extent(partition)
        # Compaction may remove a record that one past `end` replaces. So read until the end stays.
        while start < end:
            async for record in self._cursor.between(partition, start, end):
                checkpoints.partition_in(record.key)  # raises if the key is not a checkpoint's
                if record.value is None:
                    table.pop(record.key, None)
                else:
                    table[record.key] = record.value
            start = end
            _, end = await self._cursor.extent(partition)
        return table

    async def current(self, number: int) -> PartitionState:
        """A partition's state after all that its journal holds now. Raises `SnapshotError`."""
        for _ in range(_ATTEMPTS):
            table = await self.table(number)
            # The partition count is not checked, so that graphs can be rescued from a journal that
            # was given more partitions.
            state = await asyncio.to_thread(checkpoints.load, number, None, table)
            try:
                with suppress(errors.OffsetOutOfRangeError):  # retention overtook the reading
                    await self.catch_up(state)
                    if not state.overruled:
                        return state
                trouble = "its checkpoint does not agree with its journal"
            except EngineFailure as failure:
                trouble = f"the engine fails on {failure} ({failure.__cause__!r})"
            await asyncio.sleep(_RETRY_SECONDS)
        raise SnapshotError(
            f"journal partition {number}: {trouble}; let a worker pass that point, and try again"
        )

    async def catch_up(self, state: PartitionState, until: int | None = None) -> list[Output]:
        """Apply the journal up to an offset, by default its end.

        Return the outputs of the last record.
        """
        first, end = await self.extent(state.number)
        start = state.progress.offset
        if start < first:
            raise SnapshotError(state.gap(first))
        if start > end:
            raise SnapshotError(state.gap(end))
        outputs: list[Output] = []
        async for record in self.journal(state.number, start, end if until is None else until):
            state.read(record.offset, record.value)
            outputs = []
            while state.pending:
                outputs += state.advance()
                await asyncio.sleep(0)
        return outputs


@asynccontextmanager
async def open_journal(connection: Connection) -> AsyncIterator[JournalReader]:
    """Connect. Whatever goes wrong with Kafka inside the block is raised as a `BrokerError`."""
    topics = Topics(connection.prefix)
    async with open_cursor(connection, topics.internal, wait_ms=_WAIT_MS) as cursor:
        if topics.journal in cursor.missing:
            raise BrokerError(
                f"{topics.journal} is missing, or hidden from this user; check --prefix"
            )
        yield JournalReader(topics, cursor)
