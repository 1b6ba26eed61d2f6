"""Check a mapping against a cluster, and try it on the latest records of its source topics."""

from collections.abc import Callable

from aiokafka import ConsumerRecord

from stream_app.errors import InputError
from stream_app.inputs.records.mapper import Mapped, Mapper
from stream_app.inputs.records.mapping import Mapping
from stream_app.kafka.client.admin import survey
from stream_app.kafka.client.connection import BrokerError, Connection
from stream_app.kafka.client.cursor import TopicCursor, open_cursor
from stream_app.kafka.client.topics import Topics
from stream_app.kafka.protocol.source_cursor import as_record


async def check_sources(connection: Connection, mapping: Mapping | None) -> None:
    """Raise `InputError` or `BrokerError` if a mapping cannot work on this cluster."""
    if mapping is None:
        return
    for source in mapping.sources:
        if source.topic in Topics(connection.prefix).settings:
            raise InputError(f"{source.place}: {source.topic} is one of the worker's own topics")
        if "avro" in (source.format, source.key_format) and mapping.registry is None:
            raise InputError(
                f"{source.place}: {source.topic} is Avro, which needs --schema-registry URL"
            )
    found = await survey(connection, {source.topic for source in mapping.sources}, create=False)
    for source in mapping.sources:
        if source.topic not in found:
            raise BrokerError(
                f"{source.place}: {source.topic} is missing, or hidden from this user, "
                "who needs Read on it"
            )


async def sample(
    connection: Connection, mapping: Mapping, count: int, say: Callable[[str], None]
) -> list[tuple[str, str, Mapped]]:
    """Map each topic's last `count` records. Return the graph, the place and the result of each."""
    await check_sources(connection, mapping)
    names = {source.topic for source in mapping.sources}
    async with open_cursor(connection, names, committed_only=True) as cursor:
        records = {topic: await _latest_records(cursor, topic, count) for topic in names}
    results = []
    for graph, sources_by_topic in mapping.by_graph().items():
        for topic, sources in sources_by_topic.items():
            mapper = Mapper(sources, mapping.registry)
            for record in records[topic]:
                where = f"{topic} partition {record.partition} offset {record.offset}"
                results.append((graph, where, mapper.fetch_and_map(as_record(record))))
            for message in mapper.warnings.messages():
                say(f"warning: {message}")
    return results


async def _latest_records(cursor: TopicCursor, topic: str, count: int) -> list[ConsumerRecord]:
    records: list[ConsumerRecord] = []
    extents = await cursor.extents(cursor.partitions_of(topic))
    for partition, (first, end) in extents.items():
        # Twice as many offsets, since a transaction's marker takes one too.
        cursor.seek(partition, max(first, end - 2 * count))
    ends = {partition: extent.end for partition, extent in extents.items()}
    async for fetched in cursor.fetch_until(ends):
        for batch in fetched.values():
            records += batch
    for partition in extents:
        cursor.stop(partition)
    records.sort(key=lambda record: (record.timestamp, record.offset))
    return records[-count:]
