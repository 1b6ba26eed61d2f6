"""Write records and wait until Kafka has them. Faust's producer only logs a failed send, and is not idempotent."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping

from aiokafka import AIOKafkaProducer

from stream_app.events import Mistakes, Output, Prediction, Rejected, SpineRecord, encode
from stream_app.kafka.checkpoints import Records as Records
from stream_app.kafka.connection import Connection
from stream_app.kafka.journal import partition_of as partition_of
from stream_app.kafka.topics import Topics

_PATIENCE_SECONDS = 300
_BATCH_BYTES = 512 * 1024


class Sender:
    """One producer. `partitions` gives each topic's count."""

    def __init__(self, connection: Connection, partitions: Mapping[str, int]) -> None:
        topics = Topics(connection.prefix)
        self._partitions = partitions
        self._topic_of: dict[type, str] = {
            Prediction: topics.predictions,
            Mistakes: topics.mistakes,
            SpineRecord: topics.spines,
            Rejected: topics.rejected,
        }
        self._producer = AIOKafkaProducer(
            **connection.client_options(),
            enable_idempotence=True,
            max_batch_size=_BATCH_BYTES,
            request_timeout_ms=_PATIENCE_SECONDS * 1000,
        )

    async def start(self) -> None:
        await self._producer.start()

    async def publish(self, outputs: Iterable[Output]) -> None:
        """Write output events, one a record, keyed by graph."""
        groups: defaultdict[tuple[type, str | None], list[Output]] = defaultdict(list)
        for output in outputs:
            groups[type(output), output.graph].append(output)
        records: defaultdict[tuple[str, int], Records] = defaultdict(list)
        for (kind, graph), group in groups.items():
            topic, key = self._topic_of[kind], None if graph is None else graph.encode()
            records[topic, partition_of(graph or "", self._partitions[topic])] += [(key, encode(o)) for o in group]
        await self.write_all(records)

    async def write_all(self, records: Mapping[tuple[str, int], Records]) -> None:
        """Write to several partitions at once."""
        writes = [self.write(topic, partition, some) for (topic, partition), some in records.items()]
        await (writes[0] if len(writes) == 1 else asyncio.gather(*writes))

    async def write(self, topic: str, partition: int, records: Records) -> None:
        """Write records in order. A batch goes only once the last is acknowledged, so none passes one that failed."""
        producer = self._producer
        batch = producer.create_batch()
        for key, value in records:
            while batch.append(key=key, value=value, timestamp=None) is None:
                await (await producer.send_batch(batch, topic, partition=partition))
                batch = producer.create_batch()
        if batch.record_count():
            await (await producer.send_batch(batch, topic, partition=partition))
