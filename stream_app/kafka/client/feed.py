"""Write events to the ordered input topic: one a record, keyed by graph, once each and in order."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import asynccontextmanager
from typing import TypeVar

from stream_app.events import AbortUpdate, GraphEvent, GraphUpdate, encode
from stream_app.kafka.client.connection import BrokerError, Connection
from stream_app.kafka.client.topics import Topics
from stream_app.kafka.client.writer import Records, Writer
from stream_app.kafka.protocol.journal import partition_of
from stream_app.kafka.protocol.pieces import is_held

# Long enough for a broker to restart, or for another to take over its partitions.
ACKNOWLEDGE_SECONDS = 60

RecordPlace = tuple[int, int]  # a partition and an offset
T = TypeVar("T")


class Feed:
    """A producer on `PREFIX.events`, which must exist. Its methods raise `BrokerError`."""

    def __init__(self, connection: Connection, writer: Writer) -> None:
        self._connection = connection
        self._writer = writer
        self._topic = Topics(connection.prefix).events
        self._acknowledged = 0
        # The graphs that have been sent some pieces of an update, and not its last.
        self.open_updates: set[str] = set()

    async def start(self) -> None:
        await self._with_deadline(self._writer.start())

    async def write(self, events: Sequence[GraphEvent]) -> list[RecordPlace]:
        """Send events, and return where each is once Kafka has them all."""
        for event in events:
            if is_held(event):
                self.open_updates.add(event.graph)
            elif isinstance(event, GraphUpdate | AbortUpdate):
                self.open_updates.discard(event.graph)
        places = await self._with_deadline(self._write(events))
        self._acknowledged += len(places)
        return places

    async def _with_deadline(self, work: Awaitable[T]) -> T:
        """Limit the time of some work, since the producer by itself retries for ever."""
        try:
            with self._connection.explained():
                return await self._writer.within(ACKNOWLEDGE_SECONDS, work)
        except BrokerError as error:
            if not self._acknowledged:
                raise
            raise BrokerError(
                f"{error}\nThe first {self._acknowledged:,} records are in {self._topic}; "
                "some after them may be too"
            ) from error

    async def _write(self, events: Sequence[GraphEvent]) -> list[RecordPlace]:
        count = await self._writer.partitions(self._topic)
        partitions = [partition_of(event.graph, count) for event in events]
        records: defaultdict[int, Records] = defaultdict(list)
        for partition, event in zip(partitions, events, strict=True):
            records[partition].append((event.graph.encode(), encode(event)))
        writes = [self._writer.write(self._topic, number, records[number]) for number in records]
        written = await asyncio.gather(*writes)
        offsets = {number: iter(some) for number, some in zip(records, written, strict=True)}
        return [(partition, next(offsets[partition])) for partition in partitions]


@asynccontextmanager
async def open_feed(connection: Connection) -> AsyncIterator[Feed]:
    writer = Writer(connection)
    feed = Feed(connection, writer)
    try:
        await feed.start()
        yield feed
    finally:
        await writer.close()
