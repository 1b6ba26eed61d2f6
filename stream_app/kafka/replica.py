"""Keep a copy of the workers' state: load each partition's checkpoint, and follow the journal from there.

It needs Read on the journal and the changelog. It joins no group and writes nothing, so the workers cannot notice it.
"""

import asyncio
import time
from collections.abc import Collection
from typing import Protocol

from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from stream_app.errors import SnapshotError
from stream_app.kafka.connection import BrokerError, Connection
from stream_app.kafka.journal import partition_of
from stream_app.kafka.reader import open_reader
from stream_app.kafka.tail import Missing, Recreated, Tail, Workers, is_refusal
from stream_app.kafka.topics import Topics

_RECORDS = 20  # at a time; one may hold thousands of events
_LONGEST_PAUSE = 30.0

Stored = tuple[int, bytes | None, float]  # a journal record's offset, its value and its time


class Copy(Protocol):
    """Where the state is held. A method raises `SnapshotError` if the partition must be loaded again."""

    async def load(self, number: int, partitions: int, table: dict[bytes, bytes], at: float) -> int:
        """Take a partition's records of the changelog, and return the journal offset at which it goes on."""

    async def read(self, number: int, records: list[Stored]) -> None:
        """Apply the next records of a partition."""

    async def clear(self) -> None:
        """Drop every partition."""


class Replica:
    """Follows the partitions of some graphs, or with none named, all.

    It is `ready` once it has caught up with the journal as that was at the start, wherever it can. `settled` is set
    then, or at the first trouble.
    """

    def __init__(self, connection: Connection, graphs: Collection[str], copy: Copy) -> None:
        self._connection, self._graphs, self._copy = connection, graphs, copy
        self._topics = Topics(connection.prefix)
        self._workers = Workers(connection)
        self.settled = asyncio.Event()
        self.no_worker = False
        self._unreachable: str | None = None
        self._begin()

    def _begin(self) -> None:
        self.ready = False
        self._tail = Tail(self._connection, [self._topics.journal], "the journal and the changelog")
        self._offsets: dict[int, int] = {}  # of the partitions that are being followed
        self._level_at: dict[int, float] = {}  # all that the journal held by then has been applied
        self._faults: dict[int, str] = {}
        self._pauses: dict[int, tuple[float, float]] = {}  # how long to wait before loading again, and until when
        self._started = time.time()

    @property
    def trouble(self) -> str | None:
        return self._unreachable or next(iter(self._faults.values()), None)

    def behind(self) -> float:
        """Seconds since every partition was last level with the journal."""
        return max(0.0, time.time() - min(self._level_at.values(), default=self._started))

    async def run(self) -> None:
        """Go on until cancelled. Only the lack of a right at the start ends it, with a `BrokerError`."""
        while True:
            try:
                async with self._tail.connected("none") as consumer:
                    await self._follow(consumer)
            except Recreated:
                self._begin()
                await self._copy.clear()
            except BrokerError as error:
                if is_refusal(error) and not self.ready:
                    raise
                self._unreachable = f"{error}; waiting for a worker" if isinstance(error, Missing) else str(error)
                self.settled.set()
                await asyncio.sleep(1)

    async def _follow(self, consumer: AIOKafkaConsumer) -> None:
        count = len(self._tail.partitions)
        numbers = {partition_of(graph, count) for graph in self._graphs} or set(range(count))
        wanted = {number: TopicPartition(self._topics.journal, number) for number in sorted(numbers)}
        consumer.pause(*self._tail.partitions)
        for partition in self._tail.partitions:  # even a paused one fails for want of a position
            consumer.seek(partition, self._offsets.get(partition.partition, 0))
        consumer.resume(*(wanted[number] for number in self._offsets))
        goals = await consumer.end_offsets(list(wanted.values()))
        self._unreachable = None
        while True:
            for number, partition in wanted.items():
                if number not in self._offsets and time.monotonic() >= self._pauses.get(number, (0, 0))[1]:
                    await self._load(consumer, partition, count)
            await self._read(consumer)
            for number, offset in self._offsets.items():
                end = consumer.highwater(wanted[number])
                if end is not None and offset >= end:
                    self._level_at[number] = (consumer.last_poll_timestamp(wanted[number]) or 0) / 1000
                if end is not None and offset >= max(end, goals[wanted[number]]):
                    self._faults.pop(number, None)
                    self._pauses.pop(number, None)
            if not self.ready and all(n in self._faults or self._offsets[n] >= goals[p] for n, p in wanted.items()):
                self.ready = True
                self.settled.set()
            if await self._tail.check(consumer):
                self.no_worker = await self._workers.absent()

    async def _load(self, consumer: AIOKafkaConsumer, partition: TopicPartition, count: int) -> None:
        number = partition.partition
        try:
            async with open_reader(self._connection) as reader:
                table = await reader.table(number)
                offset = await self._copy.load(number, count, table, await self._last_written(consumer, partition))
        except SnapshotError as error:
            self._stop(consumer, partition, str(error))
            return
        self._offsets[number] = offset
        self._level_at.setdefault(number, self._started)
        consumer.seek(partition, offset)
        consumer.resume(partition)

    async def _last_written(self, consumer: AIOKafkaConsumer, partition: TopicPartition) -> float:
        """The time of a partition's last record, which no graph in its checkpoint is later than; or else now."""
        first, end = [(await ask([partition]))[partition] for ask in (consumer.beginning_offsets, consumer.end_offsets)]
        if end == first:
            return time.time()
        consumer.seek(partition, end - 1)
        consumer.resume(partition)
        try:
            records = (await consumer.getmany(partition, timeout_ms=2000, max_records=1)).get(partition)
        except errors.OffsetOutOfRangeError:
            records = None
        consumer.pause(partition)
        return records[0].timestamp / 1000 if records else time.time()

    async def _read(self, consumer: AIOKafkaConsumer) -> None:
        try:
            batches = await consumer.getmany(timeout_ms=100, max_records=_RECORDS)
        except errors.OffsetOutOfRangeError as error:
            for partition, offset in error.args[0].items():
                gap = (
                    f"journal partition {partition.partition} has no offset {offset:,}; waiting for a later checkpoint"
                )
                self._stop(consumer, partition, gap)
            return
        for partition, records in batches.items():
            number = partition.partition
            try:
                await self._copy.read(number, [(r.offset, r.value, r.timestamp / 1000) for r in records])
            except SnapshotError as error:
                self._stop(consumer, partition, str(error))
                continue
            self._offsets[number] = records[-1].offset + 1
            self._level_at[number] = max(self._level_at[number], records[-1].timestamp / 1000)

    def _stop(self, consumer: AIOKafkaConsumer, partition: TopicPartition, why: str) -> None:
        """Leave a partition until its checkpoint is loaded again: at once, and then after ever longer pauses."""
        number = partition.partition
        consumer.pause(partition)
        self._offsets.pop(number, None)
        pause = self._pauses.get(number, (0.0, 0.0))[0]
        self._pauses[number] = min(_LONGEST_PAUSE, 2 * pause or 1), time.monotonic() + pause
        self._faults[number] = why
