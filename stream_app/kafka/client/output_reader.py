"""Read the outputs that the workers publish."""

import time
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager

from aiokafka import ConsumerRecord, TopicPartition

from stream_app.errors import EventError
from stream_app.events import Output, decode_output
from stream_app.kafka.client.connection import BrokerError, Connection
from stream_app.kafka.client.cursor import Fetched, TopicCursor, open_cursor
from stream_app.kafka.client.topics import Topics

Heard = list[tuple[Output, float]]  # outputs, each with the time at which it was written


class OutputReader:
    """A cursor over the output topics that gives output events."""

    def __init__(self, connection: Connection, cursor: TopicCursor) -> None:
        self._connection = connection
        self._cursor = cursor

    async def poll(self) -> list[Output]:
        """Return what arrives within a moment."""
        return _outputs(await self._cursor.fetch())

    async def backlog(self) -> AsyncIterator[list[Output]]:
        """Yield batches until everything that the topics hold now has been read."""
        ends = await self._cursor.ends(self._cursor.partitions)
        async for fetched in self._cursor.fetch_until(ends):
            if not fetched:
                await self._connection.check()
            yield _outputs(fetched)


@asynccontextmanager
async def open_outputs(connection: Connection, alerts: bool) -> AsyncIterator[OutputReader]:
    """Start at the end of each partition. The topic of alerts is read only with `alerts`."""
    topics = Topics(connection.prefix)
    names = (*topics.outputs, topics.alerts) if alerts else topics.outputs
    async with open_cursor(connection, names, "earliest") as cursor:
        if cursor.missing:
            raise BrokerError(
                f"the output topics of prefix {connection.prefix} are missing, or hidden from "
                "this user; `spinestream topics` lists the rights needed"
            )
        ends = await cursor.ends(cursor.partitions)
        for partition, end in ends.items():
            cursor.seek(partition, end)
        yield OutputReader(connection, cursor)


def timed_outputs(records: Iterable[ConsumerRecord]) -> Iterator[tuple[Output, float]]:
    """Each output event with its record's time in seconds. Any other record is skipped."""
    for record in records:
        try:
            output = decode_output(record.value or b"")
        except EventError:
            continue
        yield output, record.timestamp / 1000


async def read_from(cursor: TopicCursor, partition: TopicPartition, start: int, end: int) -> float:
    """The time from which a reading that begins at `start` misses nothing, or 0 if that is always.

    The cursor needs a `seek` afterwards.
    """
    if start == 0:
        return 0.0
    first = cursor.between(partition, start, min(start + 1, end))
    times = [record.timestamp / 1000 async for record in first]
    return times[0] if times else time.time()


def _outputs(fetched: Fetched) -> list[Output]:
    return [output for records in fetched.values() for output, _ in timed_outputs(records)]
