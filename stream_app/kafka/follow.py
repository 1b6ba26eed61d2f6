"""Read the output topics, whichever workers write them. A follower joins no group and commits nothing."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiokafka import AIOKafkaConsumer, TopicPartition

from stream_app.errors import EventError
from stream_app.events import Output, decode_output
from stream_app.kafka import clients
from stream_app.kafka.connection import BrokerError, Connection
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
        clients.tend(self._consumer)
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
async def follow(connection: Connection, alerts: bool) -> AsyncIterator[Follower]:
    """Start at the end of each partition. The topic of alerts is read only if it is wanted."""
    topics = Topics(connection.prefix)
    names = [*topics.outputs, *[topics.alerts] * alerts]
    if len(found := await survey(connection, names, create=False)) < len(names):
        raise BrokerError(
            f"the output topics of prefix {connection.prefix} are missing, or hidden from this user; "
            "`spinestream topics` lists the rights needed"
        )
    partitions = [TopicPartition(name, number) for name, topic in found.items() for number in range(topic.partitions)]
    consumer = clients.consumer(connection, auto_offset_reset="earliest", fetch_max_wait_ms=100)
    with connection.explained():
        try:
            await consumer.start()
            consumer.assign(partitions)
            for partition, end in (await consumer.end_offsets(partitions)).items():
                consumer.seek(partition, end)
            yield Follower(connection, consumer)
        finally:
            await consumer.stop()
