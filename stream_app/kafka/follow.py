"""Read the output topics, whichever workers write them. A follower joins no group and commits nothing."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from aiokafka import AIOKafkaConsumer, TopicPartition

from stream_app.errors import EventError
from stream_app.events import Output, decode_output
from stream_app.kafka.connection import Connection
from stream_app.kafka.topics import Topics, survey

_READ_SECONDS = 60


class Follower:
    """A position in every partition of the output topics."""

    def __init__(self, connection: Connection, consumer: AIOKafkaConsumer) -> None:
        self._connection = connection
        self._consumer = consumer

    async def poll(self) -> list[Output]:
        """Return what arrives within a moment, skipping any record that is not an output event."""
        outputs = []
        for records in (await self._consumer.getmany(timeout_ms=200, max_records=2000)).values():
            for record in records:
                with suppress(EventError):
                    outputs.append(decode_output(record.value or b""))
        return outputs

    async def backlog(self) -> AsyncIterator[list[Output]]:
        """Yield batches until everything that the topics hold now has been read."""
        async with asyncio.timeout(_READ_SECONDS):
            ends = await self._consumer.end_offsets(self._consumer.assignment())
        for partition, end in ends.items():
            while True:
                async with asyncio.timeout(_READ_SECONDS):
                    if await self._consumer.position(partition) >= end:
                        break
                if not (outputs := await self.poll()):
                    await self._connection.check()
                yield outputs


@asynccontextmanager
async def follow(connection: Connection, back: int | None, on_missing: Callable[[], None]) -> AsyncIterator[Follower]:
    """Start `back` records before the end of each partition, or with None at its beginning.

    While the topics do not exist, wait for a worker to create them, and call `on_missing` about once a second.
    """
    names = Topics(connection.prefix).outputs
    while len(found := await survey(connection, names, create=False)) < len(names):
        on_missing()
        await asyncio.sleep(1)
    partitions = [TopicPartition(name, number) for name, topic in found.items() for number in range(topic.partitions)]
    consumer = AIOKafkaConsumer(
        **connection.client_options(), enable_auto_commit=False, auto_offset_reset="earliest", fetch_max_wait_ms=100
    )
    with connection.explained():
        try:
            await consumer.start()
            consumer.assign(partitions)
            if back is not None:
                firsts = await consumer.beginning_offsets(partitions)
                for partition, end in (await consumer.end_offsets(partitions)).items():
                    consumer.seek(partition, max(firsts[partition], end - back))
            yield Follower(connection, consumer)
        finally:
            await consumer.stop()
