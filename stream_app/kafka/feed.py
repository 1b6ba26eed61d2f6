"""Write events to the ordered topic: one a record, keyed by graph, each exactly once and in order."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from queue import Full, Queue
from typing import TypeVar

from stream_app.events import AbortUpdate, GraphEvent, GraphUpdate, encode
from stream_app.kafka.connection import BrokerError, Connection
from stream_app.kafka.journal import partition_of
from stream_app.kafka.pieces import is_held
from stream_app.kafka.topics import Topics
from stream_app.kafka.writer import Records, Writer

# Long enough for a broker to restart, or for another to take over its partitions.
ACKNOWLEDGE_SECONDS = 60
_WAITING = 2000

Receipt = tuple[int, int]  # a record's partition and offset
T = TypeVar("T")


class Feed:
    """A producer on `PREFIX.events`."""

    def __init__(self, connection: Connection, writer: Writer) -> None:
        self._connection = connection
        self._writer = writer
        self._topic = Topics(connection.prefix).events
        self._acknowledged = 0
        self.unfinished: set[str] = set()  # graphs that have been sent some pieces of an update, and not its last

    async def write(self, events: Sequence[GraphEvent]) -> list[Receipt]:
        """Send events, and return where they are once Kafka has them all."""
        for event in events:
            if isinstance(event, GraphUpdate | AbortUpdate):
                (self.unfinished.add if is_held(event) else self.unfinished.discard)(event.graph)
        receipts = await self.in_time(self._write(events))
        self._acknowledged += len(receipts)
        return receipts

    async def in_time(self, work: Awaitable[T]) -> T:
        """Put an end to the producer's patience, which by itself retries for ever."""
        try:
            with self._connection.explained():
                return await self._writer.within(ACKNOWLEDGE_SECONDS, work)
        except BrokerError as error:
            if not self._acknowledged:
                raise
            raise BrokerError(
                f"{error}\nThe first {self._acknowledged:,} records are in {self._topic}; some after them may be too"
            ) from error

    async def _write(self, events: Sequence[GraphEvent]) -> list[Receipt]:
        count = await self._writer.partitions(self._topic)
        homes = [partition_of(event.graph, count) for event in events]
        records: defaultdict[int, Records] = defaultdict(list)
        for home, event in zip(homes, events, strict=True):
            records[home].append((event.graph.encode(), encode(event)))
        written = await asyncio.gather(*(self._writer.write(self._topic, home, records[home]) for home in records))
        offsets = dict(zip(records, map(iter, written), strict=True))
        return [(home, next(offsets[home])) for home in homes]


@asynccontextmanager
async def open_feed(connection: Connection) -> AsyncIterator[Feed]:
    """Connect. The topic must exist, or the broker may create it with settings of its own."""
    feed = Feed(connection, writer := Writer(connection))
    try:
        await feed.in_time(writer.start())
        yield feed
    finally:
        await writer.close()


def send(connection: Connection, events: Iterable[GraphEvent]) -> None:
    """Send events as they come, and return once Kafka has them all.

    The producer has a thread of its own, so nothing waits in a buffer while `events` waits for a pipe. If `events`
    raises, what came before is sent, and any update that it left half sent is called off.
    """
    waiting: Queue[GraphEvent | bool] = Queue(_WAITING)
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(asyncio.run, _drain(connection, waiting))

        def put(item: GraphEvent | bool) -> None:
            while not writer.done():
                with suppress(Full):
                    return waiting.put(item, timeout=0.2)
            return writer.result()

        complete = False
        try:
            for event in events:
                put(event)
            complete = True
        finally:
            put(complete)
        writer.result()


async def _drain(connection: Connection, waiting: "Queue[GraphEvent | bool]") -> None:
    """Write what is waiting, up to a bool that says whether the input came to its proper end."""
    async with open_feed(connection) as feed:
        while True:
            items = [await asyncio.to_thread(waiting.get)]
            items += [waiting.get() for _ in range(waiting.qsize())]
            await feed.write([item for item in items if not isinstance(item, bool)])
            if items[-1] is False:
                await feed.write([AbortUpdate(graph=graph) for graph in feed.unfinished])
            if isinstance(items[-1], bool):
                return
