"""Write records and wait until Kafka has them.

Faust's producer only logs a failed send, and is not idempotent.
"""

import asyncio
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from time import monotonic
from typing import NamedTuple, TypeVar

from aiokafka.producer.message_accumulator import BatchBuilder

from stream_app.kafka.client import clients
from stream_app.kafka.client.connection import BrokerError, Connection

PATIENCE_SECONDS = 300
_BATCH_BYTES = 512 * 1024
_CLOSE_SECONDS = 3

Records = list[tuple[bytes | None, bytes | None]]  # keys and values
T = TypeVar("T")


class _PendingWrite(NamedTuple):
    sent_at: float
    topic: str
    partition: int


class Writer:
    """One producer. A write is retried until `check` finds that it has taken too long."""

    def __init__(self, connection: Connection) -> None:
        self._producer = clients.producer(connection, _BATCH_BYTES)
        self._unacknowledged: dict[BatchBuilder, _PendingWrite] = {}  # oldest first

    async def start(self) -> None:
        await self._producer.start()

    async def close(self) -> None:
        """Disconnect, whether or not all that was written has arrived."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._producer.stop(), _CLOSE_SECONDS)
        await self._producer.client.close()

    async def partitions(self, topic: str) -> int:
        return len(await self._producer.partitions_for(topic))

    async def within(self, seconds: float, work: Awaitable[T]) -> T:
        """Await a start or a write, calling `check` each second. Raises `TimeoutError`."""
        task = asyncio.ensure_future(work)
        try:
            async with asyncio.timeout(seconds):
                while True:
                    await asyncio.wait([task], timeout=1)
                    if task.done():
                        return task.result()
                    self.check()
        finally:
            task.cancel()

    def longest_wait(self) -> tuple[float, str]:
        """The seconds that the oldest unacknowledged write has waited, and a message about it."""
        oldest = next(iter(self._unacknowledged.values()), None)
        if oldest is None:
            return 0, ""
        seconds = monotonic() - oldest.sent_at
        message = (
            f"Kafka has not acknowledged a write to {oldest.topic} partition {oldest.partition} "
            f"for {seconds:.0f} s; "
            "it may have no leader or too few in-sync replicas, or have been deleted"
        )
        return seconds, message

    def check(self) -> None:
        """Raise if the producer has failed, or a write has waited too long. Call it often."""
        clients.tend(self._producer)
        seconds, message = self.longest_wait()
        if seconds > PATIENCE_SECONDS:
            raise BrokerError(message)

    async def write_all(self, records: Mapping[tuple[str, int], Records]) -> None:
        """Write to several partitions at once."""
        writes = [
            self.write(topic, partition, some) for (topic, partition), some in records.items()
        ]
        if len(writes) == 1:
            await writes[0]  # which saves making a task
        else:
            await asyncio.gather(*writes)

    async def write(self, topic: str, partition: int, records: Records) -> list[int]:
        """Write records in order, and return their offsets.

        A batch goes only once the last is acknowledged, so none passes one that failed.
        """
        batch = self._producer.create_batch()
        offsets = list[int]()
        for key, value in records:
            while batch.append(key=key, value=value, timestamp=None) is None:
                offsets += await self._send(batch, topic, partition)
                batch = self._producer.create_batch()
        if batch.record_count():
            offsets += await self._send(batch, topic, partition)
        return offsets

    async def _send(self, batch: BatchBuilder, topic: str, partition: int) -> range:
        self._unacknowledged[batch] = _PendingWrite(monotonic(), topic, partition)
        try:
            acknowledgement = await clients.enqueue(self._producer, batch, topic, partition)
            stored = await acknowledgement
        finally:
            del self._unacknowledged[batch]
        return range(stored.offset, stored.offset + batch.record_count())
