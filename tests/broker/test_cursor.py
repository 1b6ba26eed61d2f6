"""The cursor under every reader."""

import asyncio

import pytest
from aiokafka import TopicPartition
from confluent_kafka import Producer
from confluent_kafka.admin import NewTopic

from local_worker import until
from stream_app.kafka.client import cursor as cursor_module
from stream_app.kafka.client.connection import BrokerError, Connection
from stream_app.kafka.client.cursor import open_cursor


@pytest.fixture
def partitions(admin, prefix):
    """The two partitions of a new topic, which `other_client` knows as "numbers"."""
    name = f"{prefix}.numbers"
    admin.create_topics([NewTopic(name, 2)])[name].result()
    until(lambda: name in admin.list_topics(timeout=60).topics)
    return TopicPartition(name, 0), TopicPartition(name, 1)


async def values_between(cursor, partition, start, end):
    return [int(record.value) async for record in cursor.between(partition, start, end)]


async def test_it_reads_only_the_partition_and_the_offsets_asked_for(
    broker, prefix, partitions, other_client
):
    left, right = partitions
    other_client.write("numbers", range(10), partition=0)
    other_client.write("numbers", range(100, 105), partition=1)
    async with open_cursor(Connection(broker), [left.topic, f"{prefix}.absent"]) as cursor:
        assert cursor.partitions == [left, right]
        assert cursor.missing == [f"{prefix}.absent"]
        assert await cursor.extents(partitions) == {left: (0, 10), right: (0, 5)}
        assert await values_between(cursor, left, 3, 6) == [3, 4, 5]
        assert await values_between(cursor, right, 4, 5) == [104]
        assert await values_between(cursor, left, 0, 2) == [0, 1]
        assert await cursor.fetch() == {}


async def test_it_reaches_an_end_that_only_transactions_markers_lead_to(broker, prefix, partitions):
    partition, _ = partitions
    producer = Producer({"bootstrap.servers": broker, "transactional.id": prefix, "log_level": 0})
    producer.init_transactions()
    for value, finish in ((b"1", producer.commit_transaction), (b"2", producer.abort_transaction)):
        producer.begin_transaction()
        producer.produce(partition.topic, value, partition=0)
        producer.flush(60)
        finish()
    async with open_cursor(Connection(broker), [partition.topic], committed_only=True) as cursor:
        assert await values_between(cursor, partition, 0, 4) == [1]


async def test_removed_records_are_an_error_unless_it_may_skip_them(
    broker, partitions, other_client, trim
):
    partition, _ = partitions
    other_client.write("numbers", range(3), partition=0)
    trim("numbers")
    other_client.write("numbers", [3], partition=0)
    async with open_cursor(Connection(broker), [partition.topic], "earliest") as cursor:
        assert await values_between(cursor, partition, 0, 4) == [3]
    with pytest.raises(BrokerError, match="OffsetOutOfRange"):
        async with open_cursor(Connection(broker), [partition.topic]) as cursor:
            await values_between(cursor, partition, 0, 4)


async def test_an_end_that_never_comes_is_an_error(broker, partitions, monkeypatch):
    partition, _ = partitions
    monkeypatch.setattr(cursor_module, "STALL_SECONDS", 0)
    with pytest.raises(BrokerError, match="no answer"):
        async with open_cursor(Connection(broker), [partition.topic]) as cursor:
            await values_between(cursor, partition, 0, 1)


async def test_other_tasks_run_between_fetches_from_a_full_buffer(broker, partitions, other_client):
    partition, _ = partitions
    other_client.write("numbers", range(100), partition=0)
    async with open_cursor(Connection(broker), [partition.topic]) as cursor:
        cursor.seek(partition, 0)
        assert await cursor.fetch(max_records=1, seconds=60)
        other_task = asyncio.Event()
        asyncio.get_running_loop().call_soon(other_task.set)
        assert await cursor.fetch(max_records=1, seconds=60)
        assert other_task.is_set()
