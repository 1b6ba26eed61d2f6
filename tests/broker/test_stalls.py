"""A stall is reported, and a broker's odd states cause none.

Frozen leaders are in tools/chaos.
"""

import asyncio
import signal
import socket

import pytest
from aiokafka import TopicPartition, errors
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from local_kafka import Broker
from local_worker import freeze, until
from stream_app.kafka.client import clients, writer
from stream_app.kafka.client.connection import BrokerError, Connection
from stream_app.kafka.client.followed_topics import FollowedTopics
from stream_app.kafka.client.writer import Writer


async def writer_of_a_new_topic(broker, topic):
    """A writer that has put one record in it."""
    admin = AdminClient({"bootstrap.servers": broker, "log_level": 0})
    admin.create_topics([NewTopic(topic, 1)])[topic].result()
    made = Writer(Connection(broker, topic))
    await made.start()
    await made.partitions(topic)
    await made.write(topic, 0, [(None, b"first")])
    return made


@pytest.fixture
async def producer(broker, prefix):
    made = await writer_of_a_new_topic(broker, prefix)
    yield made
    await made.close()


@pytest.fixture
def doomed(kafka, tmp_path):
    """A broker to kill. The shared one would take long to recover every earlier test's topics."""
    with Broker(tmp_path) as started:
        yield started


def test_healthz_is_not_ok_while_the_broker_is_frozen(start_worker, kafka, ask):
    worker = start_worker()
    freeze(kafka.process)
    try:
        until(lambda: worker.get("/healthz")[0] == 503)
    finally:
        kafka.process.send_signal(signal.SIGCONT)
    assert ask("a")["seq"] == 1
    worker.ready()


async def test_a_write_that_is_never_acknowledged_ends_in_an_error(
    producer, kafka, prefix, monkeypatch
):
    monkeypatch.setattr(writer, "PATIENCE_SECONDS", 1)
    freeze(kafka.process)
    try:
        with pytest.raises(BrokerError, match="too few in-sync replicas"):
            await producer.within(60, producer.write(prefix, 0, [(None, b"held up")]))
    finally:
        kafka.process.send_signal(signal.SIGCONT)


async def test_a_client_starts_though_one_of_its_addresses_never_answers(
    broker, prefix, monkeypatch
):
    monkeypatch.setattr(clients, "REQUEST_SECONDS", 3600)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        connection = Connection(
            f"127.0.0.1:{silent.getsockname()[1]},{broker},{broker},{broker}", prefix
        )
        # Each draws the order of the addresses.
        consumers = [clients.consumer(connection) for _ in range(20)]
        await asyncio.wait_for(asyncio.gather(*(consumer.start() for consumer in consumers)), 60)
        assert all(consumer._client.cluster.brokers() for consumer in consumers)
        await asyncio.gather(*(consumer.stop() for consumer in consumers))


async def test_readers_that_lose_the_broker_say_so_and_leave_nothing_running(doomed, prefix):
    async def read(tail):
        async with tail.connected("earliest") as cursor:
            cursor.seek(TopicPartition(prefix, 0), 0)
            assert await cursor.fetch(seconds=60)
            reading.append(tail)
            await lost.wait()
            # Each stops at another point of its retries.
            await asyncio.sleep(0.05 * reading.index(tail))
            raise errors.KafkaConnectionError

    broker = doomed.address
    producer = await writer_of_a_new_topic(broker, prefix)
    await producer.close()
    loop = asyncio.get_running_loop()
    before = asyncio.all_tasks()
    reading = []
    lost = asyncio.Event()
    readers = [
        asyncio.create_task(read(FollowedTopics(Connection(broker, prefix), [prefix], "topics")))
        for _ in range(12)
    ]
    await asyncio.to_thread(until, lambda: len(reading) == len(readers))
    doomed.kill()
    lost.set()
    ends = await asyncio.gather(*readers, return_exceptions=True)
    assert {type(end) for end in ends} == {BrokerError}
    await asyncio.to_thread(until, lambda: asyncio.all_tasks(loop) <= before, 20)


async def test_a_failure_of_the_metadata_task_is_raised(producer):
    async def fail():
        raise RuntimeError("no metadata")

    client = producer._producer.client
    running = client._sync_task
    client._sync_task = asyncio.create_task(fail())
    await asyncio.wait([client._sync_task])
    with pytest.raises(RuntimeError, match="no metadata"):
        producer.check()
    client._sync_task = running


async def test_sequence_numbers_wrap_as_kafkas_do(producer, broker, prefix):
    old = Writer(Connection(broker, prefix))
    await old.start()
    await old.partitions(prefix)
    old._producer._txn_manager._sequence_numbers[TopicPartition(prefix, 0)] = clients._SEQUENCES - 3
    offsets = [await old.within(60, old.write(prefix, 0, [(None, b"x")] * 2)) for _ in range(3)]
    assert offsets == [
        [1, 2],
        [3, 4],
        [5, 6],
    ]
    await old.close()


def test_recovery_ends_though_the_changelogs_last_offset_has_no_record(
    start_worker, on_kafka, broker, prefix, ask
):
    on_kafka("topics", "--create")
    marking = Producer({"bootstrap.servers": broker, "transactional.id": prefix, "log_level": 0})
    marking.init_transactions()
    marking.begin_transaction()
    for partition in range(4):
        marking.produce(f"{prefix}.state-changelog", None, b"%d/ab/0" % partition, partition)
    # Its marker takes an offset, as a deletion does that compaction has removed.
    marking.commit_transaction()
    start_worker()
    assert ask("a")["seq"] == 1
