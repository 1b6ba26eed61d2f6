"""The latest few records of the source topics, for a dry run. Nothing is written, and no group is joined."""

import asyncio

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from stream_app.errors import InputError
from stream_app.kafka.connection import BrokerError, Connection
from stream_app.kafka.source_reader import new_consumer
from stream_app.kafka.topics import Topics, survey
from stream_app.kafka.tracks import as_record
from stream_app.sources.mapper import Mapped, Mapper
from stream_app.sources.mapping import Mapping
from stream_app.sources.registry import Registry, SchemaWanted

_READ_SECONDS = 60


async def check_sources(connection: Connection, mapping: Mapping | None) -> dict[str, int]:
    """Refuse a mapping that cannot work on this cluster. Return each source topic's partition count."""
    if mapping is None:
        return {}
    for source in mapping.sources:
        if source.topic in Topics(connection.prefix).settings:
            raise InputError(f"{source.place}: {source.topic} is one of the worker's own topics")
        if source.format == "avro" and mapping.registry is None:
            raise InputError(f"{source.place}: {source.topic} is Avro, which needs --schema-registry URL")
    found = await survey(connection, {source.topic for source in mapping.sources}, create=False)
    for source in mapping.sources:
        if source.topic not in found:
            raise BrokerError(
                f"{source.place}: {source.topic} is missing, or hidden from this user, who needs Read on it"
            )
    return {name: topic.partitions for name, topic in found.items()}


async def sample(connection: Connection, mapping: Mapping, most: int) -> list[tuple[str, str, Mapped]]:
    """The graph, the place and the outcome of each topic's last `most` records."""
    counts = await check_sources(connection, mapping)
    with connection.explained():
        async with new_consumer(connection) as consumer:
            records = {topic: await _latest(consumer, topic, count, most) for topic, count in counts.items()}
    outcomes = []
    for graph, topics in mapping.by_graph().items():
        for topic, sources in topics.items():
            registry = mapping.registry if sources[0].format == "avro" else None
            mapper = Mapper(sources, registry)
            for record in records[topic]:
                where = f"{topic} partition {record.partition} offset {record.offset}"
                outcomes.append((graph, where, _mapped(mapper, record, registry)))
    return outcomes


def _mapped(mapper: Mapper, record: ConsumerRecord, registry: Registry | None) -> Mapped:
    while True:
        try:
            return mapper.map(as_record(record))
        except SchemaWanted as wanted:
            assert registry
            registry.fetch(wanted.number)


async def _latest(consumer: AIOKafkaConsumer, topic: str, count: int, most: int) -> list[ConsumerRecord]:
    partitions = [TopicPartition(topic, number) for number in range(count)]
    consumer.assign(partitions)
    consumer.pause(*partitions)
    firsts, ends = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
    for partition in partitions:
        consumer.seek(partition, max(firsts[partition], ends[partition] - 2 * most))  # markers take offsets too
    consumer.resume(*partitions)
    records: list[ConsumerRecord] = []
    async with asyncio.timeout(_READ_SECONDS):
        while left := [partition for partition in partitions if await consumer.position(partition) < ends[partition]]:
            for some in (await consumer.getmany(*left, timeout_ms=200)).values():
                records += some
    return sorted(records, key=lambda record: (record.timestamp, record.offset))[-most:]
