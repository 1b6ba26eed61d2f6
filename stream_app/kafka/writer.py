"""Write records and wait until Kafka has them. Faust's producer only logs a failed send, and is not idempotent."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from time import monotonic

from aiokafka.producer.message_accumulator import BatchBuilder

from stream_app.kafka import clients
from stream_app.kafka.connection import BrokerError, Connection

PATIENCE_SECONDS = 300
_BATCH_BYTES = 512 * 1024
_CLOSE_SECONDS = 3

Records = list[tuple[bytes | None, bytes | None]]  # keys and values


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

    async def write(self, topic: str, partition: int, records: Records) -> None:
        """Write records in order. A batch goes only once the last is acknowledged, so none passes one that failed."""
        batch = self._producer.create_batch()
        for key, value in records:
            while batch.append(key=key, value=value, timestamp=None) is None:
                await self._send(batch, topic, partition)
                batch = self._producer.create_batch()
        if batch.record_count():
            await self._send(batch, topic, partition)

    async def _send(self, batch: BatchBuilder, topic: str, partition: int) -> None:
        self._awaited[batch] = monotonic(), topic, partition
        try:
            await (await clients.enqueue(self._producer, batch, topic, partition))
        finally:
            del self._awaited[batch]
