"""Read the journal back as events that a file replay takes."""

import asyncio
from collections.abc import AsyncIterator, Callable

from aiokafka import AIOKafkaConsumer, TopicPartition

from stream_app.events import Event
from stream_app.kafka.connection import BrokerError, Connection
from stream_app.kafka.journal import Marks, Record, unpack
from stream_app.kafka.topics import Topics, survey

_READ_SECONDS = 60


async def events(connection: Connection, warn: Callable[[str], None]) -> AsyncIterator[Event]:
    """Yield what the journal holds now, a partition at a time, without repeats, and each change of the defaults."""
    marks: dict[int, Marks] = {}
    defaults = None
    async for partition, record in records(connection, warn):
        if fresh := marks.setdefault(partition, Marks()).fresh(record):
            if record.defaults != defaults:
                yield (defaults := record.defaults)
            for *_, event in fresh:
                yield event


async def records(connection: Connection, warn: Callable[[str], None]) -> AsyncIterator[tuple[int, Record]]:
    """Yield the journal's records as they stand, each with its partition."""
    topic = Topics(connection.prefix).journal
    if not (found := await survey(connection, [topic], create=False)):
        raise BrokerError(f"{topic} is missing, or hidden from this user; check --prefix")
    partitions = [TopicPartition(topic, number) for number in range(found[topic].partitions)]
    with connection.explained():
        async with AIOKafkaConsumer(
            **connection.client_options(), enable_auto_commit=False, auto_offset_reset="none", fetch_max_wait_ms=50
        ) as consumer:
            consumer.assign(partitions)
            consumer.pause(*partitions)
            firsts, ends = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
            for partition in partitions:
                if position := firsts[partition]:
                    warn(f"retention has removed the first {position:,} records of partition {partition.partition}")
                consumer.seek(partition, position)
                consumer.resume(partition)
                while position < ends[partition]:
                    async with asyncio.timeout(_READ_SECONDS):
                        stored = await consumer.getone(partition)
                    position = stored.offset + 1
                    yield partition.partition, unpack(stored.value, partition.partition, stored.offset)
                consumer.pause(partition)
