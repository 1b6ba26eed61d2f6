"""Work that stops is seen to, and what used to stop it does not. Frozen leaders are in tools/chaos."""

import asyncio
import signal
import socket

import pytest
from aiokafka import TopicPartition, errors
from confluent_kafka import Producer

from local_worker import until
from stream_app.kafka import clients, writer
from stream_app.kafka.connection import BrokerError, Connection
from stream_app.kafka.tail import Tail
from stream_app.kafka.writer import Writer


@pytest.fixture
async def producer(broker, prefix):
    await (made := Writer(Connection(broker, prefix))).start()
    await made.partitions(prefix)
    await made.write(prefix, 0, [(None, b"first")])
    yield made
    await made.close()


def test_healthz_is_not_ok_while_the_broker_is_frozen(start_worker, kafka, ask):
    worker = start_worker()
    kafka.process.send_signal(signal.SIGSTOP)
    try:
        until(lambda: worker.get("/healthz")[0] == 503)
    finally:
        kafka.process.send_signal(signal.SIGCONT)
    assert ask("a")["seq"] == 1
    worker.ready()


async def test_a_write_that_is_never_acknowledged_ends_in_an_error(producer, kafka, prefix, monkeypatch):
    monkeypatch.setattr(writer, "PATIENCE_SECONDS", 1)
    kafka.process.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(BrokerError, match="too few in-sync replicas"):
            await producer.within(60, producer.write(prefix, 0, [(None, b"held up")]))
    finally:
        kafka.process.send_signal(signal.SIGCONT)


async def test_a_client_starts_though_one_of_its_addresses_never_answers(broker, prefix, monkeypatch):
    monkeypatch.setattr(clients, "REQUEST_SECONDS", 3600)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        connection = Connection(f"127.0.0.1:{silent.getsockname()[1]},{broker},{broker},{broker}", prefix)
        consumers = [clients.consumer(connection) for _ in range(20)]  # each draws the order of the addresses
        await asyncio.wait_for(asyncio.gather(*(consumer.start() for consumer in consumers)), 60)
        assert all(consumer._client.cluster.brokers() for consumer in consumers)
        await asyncio.gather(*(consumer.stop() for consumer in consumers))


async def test_readers_that_lose_the_broker_say_so_and_leave_nothing_running(producer, kafka, broker, prefix):
    async def read(tail):
        async with tail.connected("earliest") as consumer:
            assert await consumer.getmany(timeout_ms=60_000)
            reading.append(tail)
            await lost.wait()
            await asyncio.sleep(0.05 * reading.index(tail))  # each stops at another point of its retries
            raise errors.KafkaConnectionError

    await producer.close()
    loop, before, reading, lost = asyncio.get_running_loop(), asyncio.all_tasks(), [], asyncio.Event()
    readers = [asyncio.create_task(read(Tail(Connection(broker, prefix), [prefix], "topics"))) for _ in range(12)]
    await asyncio.to_thread(until, lambda: len(reading) == len(readers))
    kafka.kill()
    try:
        lost.set()
        ends = await asyncio.gather(*readers, return_exceptions=True)
        assert {type(end) for end in ends} == {BrokerError}
        await asyncio.to_thread(until, lambda: asyncio.all_tasks(loop) <= before, 20)
    finally:
        kafka.start()


async def test_a_failure_of_the_metadata_task_is_raised(producer):
    async def fail():
        raise RuntimeError("no metadata")

    client = producer._producer.client
    running, client._sync_task = client._sync_task, asyncio.create_task(fail())
    await asyncio.wait([client._sync_task])
    with pytest.raises(RuntimeError, match="no metadata"):
        producer.check()
    client._sync_task = running


async def test_sequence_numbers_wrap_as_kafkas_do(producer, broker, prefix):
    await (old := Writer(Connection(broker, prefix))).start()
    await old.partitions(prefix)
    old._producer._txn_manager._sequence_numbers[TopicPartition(prefix, 0)] = clients._SEQUENCES - 3
    offsets = [await old.within(60, old.write(prefix, 0, [(None, b"x")] * 2)) for _ in range(3)]
    assert offsets == [
        [1, 2],
        [3, 4],
        [5, 6],
    ]
    await old.close()


def test_recovery_ends_though_the_changelogs_last_offset_has_no_record(start_worker, on_kafka, broker, prefix, ask):
    on_kafka("topics", "--create")
    marking = Producer({"bootstrap.servers": broker, "transactional.id": prefix, "log_level": 0})
    marking.init_transactions()
    marking.begin_transaction()
    for partition in range(4):
        marking.produce(f"{prefix}.state-changelog", None, b"%d/ab/0" % partition, partition)
    marking.commit_transaction()  # its marker takes an offset, as a deletion does that compaction has removed
    start_worker()
    assert ask("a")["seq"] == 1
