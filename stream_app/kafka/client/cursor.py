"""The one way to read topics outside the workers' group. A cursor commits nothing."""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from time import monotonic
from typing import Literal, NamedTuple

from aiokafka import ConsumerRecord, TopicPartition

from stream_app.kafka.client import clients
from stream_app.kafka.client.connection import Connection
from stream_app.kafka.client.topic_ids import TopicIds

STALL_SECONDS = 60

Fetched = dict[TopicPartition, list[ConsumerRecord]]

OffsetReset = Literal["earliest", "none"]
"""What a fetch does at an offset that the partition does not have.

With "earliest" it goes to the first record. With "none" it raises `OffsetOutOfRangeError`.
"""


class Extent(NamedTuple):
    """The offset of a partition's first record, and the offset after its last."""

    first: int
    end: int


class TopicCursor:
    """A position in each partition of some topics. A partition is read only after a `seek`.

    With `committed_only`, the records of open and aborted transactions are not seen. `wait_ms` is
    how long a broker holds a fetch that finds nothing; other requests to it wait that long too.

    Methods raise aiokafka's errors and `TimeoutError`. `open_cursor` makes those a `BrokerError`.
    """

    def __init__(
        self,
        connection: Connection,
        topics: Collection[str],
        offset_reset: OffsetReset = "none",
        committed_only: bool = False,
        wait_ms: int = 100,
    ) -> None:
        self._topics = topics
        self._committed_only = committed_only
        self._consumer = clients.consumer(
            connection,
            auto_offset_reset=offset_reset,
            isolation_level="read_committed" if committed_only else "read_uncommitted",
            fetch_max_wait_ms=wait_ms,
        )
        self._topic_ids = TopicIds(connection, self._consumer)
        self._reading: set[TopicPartition] = set()
        self.partitions: list[TopicPartition] = []
        self.missing: list[str] = []  # topics that do not exist, or that the user may not see

    async def start(self) -> None:
        """Connect, and fill in `partitions` and `missing`."""
        await self._consumer.start()
        counts = await clients.partition_counts(self._consumer, self._topics)
        self.missing = [topic for topic, count in counts.items() if count == 0]
        for topic, count in counts.items():
            self.partitions += [TopicPartition(topic, number) for number in range(count)]
        if self.partitions:
            self._consumer.assign(self.partitions)
        for partition in self.partitions:
            self.stop(partition)

    async def close(self) -> None:
        self._topic_ids.close()
        await self._consumer.stop()

    def partitions_of(self, topic: str) -> list[TopicPartition]:
        return [partition for partition in self.partitions if partition.topic == topic]

    # Moving.

    def seek(self, partition: TopicPartition, offset: int) -> None:
        """Read a partition from an offset on."""
        self._consumer.seek(partition, offset)
        self._consumer.resume(partition)
        self._reading.add(partition)

    def stop(self, partition: TopicPartition) -> None:
        """Stop reading a partition, and forget its position."""
        self._reading.discard(partition)
        self._consumer.pause(partition)
        # This drops what was fetched ahead. And aiokafka wants a position even when paused.
        self._consumer.seek(partition, 0)

    def position(self, partition: TopicPartition) -> int:
        """The next offset to read, or 0 while the cursor looks for the partition's first record.

        It also moves past offsets that hold no record, as after compaction or a transaction.
        """
        return clients.position(self._consumer, partition) or 0

    # Reading.

    async def fetch(
        self,
        partitions: Collection[TopicPartition] | None = None,
        max_records: int = 2000,
        seconds: float = 0.2,
    ) -> Fetched:
        """Return the next records of some partitions, by default all that are being read.

        If there are none, wait up to `seconds` for some. Other tasks always get a turn.
        """
        wanted = self._reading if partitions is None else partitions
        clients.tend(self._consumer)
        if not wanted:
            await asyncio.sleep(seconds)
            return {}
        # aiokafka does not yield to the event loop while it has records in its buffer.
        await asyncio.sleep(0)
        return await self._consumer.getmany(
            *wanted, timeout_ms=round(seconds * 1000), max_records=max_records
        )

    async def fetch_until(self, ends: Mapping[TopicPartition, int]) -> AsyncIterator[Fetched]:
        """Fetch until each partition has reached its end. Some fetches are empty.

        A partition's last fetch may go past its end. Raises `TimeoutError` if no position moves
        for `STALL_SECONDS`.
        """
        moved_at = monotonic()
        behind = self._behind(ends)
        while behind:
            yield await self.fetch(behind)
            before = behind
            behind = self._behind(ends)
            if behind != before:
                moved_at = monotonic()
            elif monotonic() - moved_at > STALL_SECONDS:
                raise TimeoutError

    async def between(
        self, partition: TopicPartition, start: int, end: int
    ) -> AsyncIterator[ConsumerRecord]:
        """Yield a partition's records from `start` up to `end`, and then stop reading it."""
        self.seek(partition, start)
        async for fetched in self.fetch_until({partition: end}):
            for record in fetched.get(partition, ()):
                if record.offset < end:
                    yield record
        self.stop(partition)

    def _behind(self, ends: Mapping[TopicPartition, int]) -> dict[TopicPartition, int]:
        """The positions that have yet to reach their ends."""
        return {
            partition: self.position(partition)
            for partition, end in ends.items()
            if self.position(partition) < end
        }

    # Asking the brokers.

    async def ends(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, int]:
        return await self._consumer.end_offsets(list(partitions))

    async def extents(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, Extent]:
        firsts = await self._consumer.beginning_offsets(list(partitions))
        ends = await self.ends(partitions)
        return {partition: Extent(firsts[partition], ends[partition]) for partition in partitions}

    async def extent(self, partition: TopicPartition) -> Extent:
        extents = await self.extents([partition])
        return extents[partition]

    async def topic_ids(
        self, partitions: Collection[TopicPartition]
    ) -> dict[TopicPartition, str | None]:
        """The id that each partition's leader has for its topic now."""
        return await self._topic_ids.of(partitions)

    # What the brokers have said already.

    def known_end(self, partition: TopicPartition) -> int | None:
        """A partition's end at its last fetch, if there has been one."""
        if self._committed_only:
            return self._consumer.last_stable_offset(partition)
        return self._consumer.highwater(partition)

    def fetched_at(self, partition: TopicPartition) -> float:
        """When a partition was last fetched, in seconds since 1970, or 0 if it never was."""
        milliseconds = self._consumer.last_poll_timestamp(partition) or 0
        return milliseconds / 1000

    def partitions_changed(self) -> bool:
        """Whether a topic has gained or lost partitions. Call it only after some request."""
        current = {
            TopicPartition(topic, number)
            for topic in self._topics
            for number in self._consumer.partitions_for_topic(topic) or ()
        }
        return current != set(self.partitions)


@asynccontextmanager
async def open_cursor(
    connection: Connection,
    topics: Collection[str],
    offset_reset: OffsetReset = "none",
    committed_only: bool = False,
    wait_ms: int = 100,
) -> AsyncIterator[TopicCursor]:
    """Connect. Whatever goes wrong with Kafka inside the block is raised as a `BrokerError`."""
    await connection.check()
    cursor = TopicCursor(connection, topics, offset_reset, committed_only, wait_ms)
    with connection.explained():
        try:
            await cursor.start()
            yield cursor
        finally:
            await cursor.close()
