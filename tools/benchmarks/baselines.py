"""What a worker is measured against. Run as `python -m benchmarks.baselines KIND BROKER PREFIX`."""

import asyncio
import json
import sys

import faust
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer


async def bare(broker: str, prefix: str) -> None:
    """Echo every record, one batch for each fetch, with no state and no delivery guarantee."""
    consumer = AIOKafkaConsumer(
        f"{prefix}.events", bootstrap_servers=broker, auto_offset_reset="earliest"
    )
    producer = AIOKafkaProducer(bootstrap_servers=broker, max_batch_size=900_000)
    async with consumer, producer:
        while True:
            fetched = await consumer.getmany(timeout_ms=1000, max_records=2000)
            for (_, partition), records in fetched.items():
                batch = producer.create_batch()
                for record in records:
                    batch.append(key=record.key, value=record.value, timestamp=None)
                await producer.send_batch(batch, f"{prefix}.predictions", partition=partition)


async def plain_faust(broker: str, prefix: str) -> None:
    """An agent as Faust's manual would have it: one table write and one send for each event."""
    app = faust.App(
        prefix,
        broker=f"kafka://{broker}",
        web_enabled=False,
        topic_partitions=4,
        loop=asyncio.get_running_loop(),
    )
    seen = app.Table("seen", default=int)
    replies = app.topic(f"{prefix}.predictions", value_serializer="raw")

    @app.agent(app.topic(f"{prefix}.events", value_serializer="raw"))
    async def reply(records: faust.Stream) -> None:
        async for record in records:
            seen[json.loads(record).get("vertex", "")] += 1
            await replies.send(value=record)

    await app.start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    kind, *arguments = sys.argv[1:]
    baseline = {"bare": bare, "faust": plain_faust}[kind]
    asyncio.run(baseline(*arguments))
