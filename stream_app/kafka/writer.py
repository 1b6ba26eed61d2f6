"""Write records and wait until Kafka has them. Faust's producer only logs a failed send, and is not idempotent."""

import asyncio
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from time import monotonic
from typing import TypeVar

from aiokafka.producer.message_accumulator import BatchBuilder

from stream_app.kafka import clients
from stream_app.kafka.connection import BrokerError, Connection

PATIENCE_SECONDS = 300
_BATCH_BYTES = 512 * 1024
_CLOSE_SECONDS = 3

Records = list[tuple[bytes | None, bytes | None]]  # keys and values
T = TypeVar("T")


class Writer:
    """One producer. A write is retried until `check` finds that it has taken too long."""

    def __init__(self, connection: Connection) -> None:
        self._producer = clients.producer(connection, _BATCH_BYTES)
        self._awaited: dict[BatchBuilder, tuple[float, str, int]] = {}  # since when, and where to; oldest first

    async def start(self) -> None:
        await self._producer.start()

    async def close(self) -> None:
        """Hang up, whether or not all that was written has arrived."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._producer.stop(), _CLOSE_SECONDS)
        await self._producer.client.close()

    async def partitions(self, topic: str) -> int:
        return len(await self._producer.partitions_for(topic))

    async def within(self, seconds: float, work: Awaitable[T]) -> T:
        """Some of this writer's work, for a user with no other call to `check`. Raises `TimeoutError`."""
        task = asyncio.ensure_future(work)
        try:
            async with asyncio.timeout(seconds):
                while not (await asyncio.wait([task], timeout=1))[0]:
                    self.check()
            return task.result()
        finally:
            task.cancel()

    def longest_wait(self) -> tuple[float, str]:
        """For how many seconds the oldest write has gone unacknowledged, and a sentence that says so."""
        for since, topic, partition in self._awaited.values():
            seconds = monotonic() - since
            return seconds, (
                f"Kafka has not acknowledged a write to {topic} partition {partition} for {seconds:.0f} s; "
                "it may have no leader, or too few in-sync replicas"
            )
        return 0, ""

    def check(self) -> None:
        """Raise whatever means that some write will never end. Call it often."""
        clients.tend(self._producer)
        seconds, sentence = self.longest_wait()
        if seconds > PATIENCE_SECONDS:
            raise BrokerError(sentence)

    async def write_all(self, records: Mapping[tuple[str, int], Records]) -> None:
        """Write to several partitions at once."""
        writes = [self.write(topic, partition, some) for (topic, partition), some in records.items()]
        await (writes[0] if len(writes) == 1 else asyncio.gather(*writes))

    async def write(self, topic: str, partition: int, records: Records) -> list[int]:
        """Write records in order, and return their offsets.

        A batch goes only once the last is acknowledged, so none passes one that failed.
        """
        batch, offsets = self._producer.create_batch(), list[int]()
        for key, value in records:
            while batch.append(key=key, value=value, timestamp=None) is None:
                offsets += await self._send(batch, topic, partition)
                batch = self._producer.create_batch()
        if batch.record_count():
            offsets += await self._send(batch, topic, partition)
        return offsets

    async def _send(self, batch: BatchBuilder, topic: str, partition: int) -> range:
        self._awaited[batch] = monotonic(), topic, partition
        try:
            stored = await (await clients.enqueue(self._producer, batch, topic, partition))
        finally:
            del self._awaited[batch]
        return range(stored.offset, stored.offset + batch.record_count())
