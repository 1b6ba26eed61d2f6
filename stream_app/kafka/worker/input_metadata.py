"""What ingress asks Kafka about an input partition."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from stream_app.errors import brief
from stream_app.kafka.client import clients
from stream_app.kafka.client.connection import REFUSALS, Connection
from stream_app.kafka.client.topic_ids import TopicIds


class Unanswered(Exception):
    """Kafka cannot say just now, as while a topic is deleted or a partition has no leader."""


class InputMetadata:
    """Looks up topic ids and offsets. Each call returns within seconds, or raises `Unanswered`."""

    def __init__(self, connection: Connection, consumer: AIOKafkaConsumer) -> None:
        self._consumer = consumer
        self._ids = TopicIds(connection, consumer)
        self._seconds = clients.request_seconds(connection)

    async def topic_id(self, partition: TopicPartition) -> str | None:
        async with _in_time(self._seconds):
            return (await self._ids.of([partition]))[partition]

    async def committed(self, partition: TopicPartition) -> tuple[int, str | None]:
        """The group's committed offset, or else 0, and the topic id that was committed with it."""
        async with _in_time(self._seconds):
            commit = await clients.committed(self._consumer, partition)
        return (commit.offset, commit.metadata or None) if commit else (0, None)

    async def extent(self, partition: TopicPartition) -> tuple[int, int]:
        """The first offset, and the end."""
        async with _in_time(self._seconds):
            firsts = await self._consumer.beginning_offsets([partition])
            ends = await self._consumer.end_offsets([partition])
        return firsts[partition], ends[partition]


@asynccontextmanager
async def _in_time(seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except REFUSALS:
        raise
    except (errors.KafkaError, TimeoutError) as error:
        raise Unanswered(brief(str(error) or "no answer", 200)) from error
