"""One real broker for all these tests, and the ways to use it. Each test has its own prefix."""

import json
import random
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from functools import partial

import pytest
from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    Consumer,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient

from local_kafka import Broker, Unavailable
from local_worker import Worker, until
from stream_app.events import Query, encode


@pytest.fixture(scope="session")
def kafka(tmp_path_factory, unavailable):
    """One real broker for the whole run, with its TLS and SASL listeners."""
    try:
        started = Broker(tmp_path_factory.mktemp("kafka"), secure=True).start()
    except Unavailable as reason:
        unavailable(f"no Kafka broker: {reason}")
    yield started
    started.kill()


@pytest.fixture(scope="session")
def broker(kafka):
    """HOST:PORT of the plain listener, which has every right."""
    return kafka.address


@pytest.fixture
def prefix():
    return f"test-{uuid.uuid4().hex[:10]}"


@pytest.fixture
def cluster_flags(broker, prefix):
    """The flags that name this test's broker and prefix."""
    return "--broker", broker, "--prefix", prefix


@pytest.fixture
def start_worker(broker, prefix, tmp_path_factory):
    """Call with further flags.

    Returns a `Worker` on an empty disk, healthy unless `wait` is false.
    """
    workers = []

    def start(*flags, wait=True, **options):
        folder = tmp_path_factory.mktemp("worker")
        worker = Worker(folder, "--broker", broker, "--prefix", prefix, *flags, **options)
        workers.append(worker)
        return worker.ready() if wait else worker

    yield start
    for worker in workers:
        worker.kill()
        worker.wait()


@pytest.fixture
def spawn(cluster_flags):
    """Call with a command and its flags.

    Returns the process, with text pipes, on this test's broker and prefix.
    """
    processes = []

    def start(command, *flags, **options):
        words = [sys.executable, "-m", "stream_app", command, *cluster_flags, *flags]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(list(map(str, words)), text=True, **(pipes | options))
        processes.append(process)
        return process

    yield start
    for process in processes:
        with process:
            process.kill()


def watermarks(consumer, partition):
    """None while the partition has no leader, as just after its broker was frozen."""
    with suppress(KafkaException):
        return consumer.get_watermark_offsets(partition, timeout=60)
    consumer.list_topics(partition.topic, timeout=60)  # or it may go on believing there is none
    return None


class OtherClient:
    """confluent-kafka, which shares no code with the product's client.

    Topics are named without their prefix.
    """

    def __init__(self, broker, prefix):
        self._settings = {"bootstrap.servers": broker, "log_level": 0}
        self._prefix = prefix

    def write(self, topic, values, key=b"key", partition=-1):
        failures = []
        producer = Producer(self._settings | {"enable.idempotence": True})
        for value in values:
            record = value if isinstance(value, bytes | None) else json.dumps(value)
            producer.produce(
                f"{self._prefix}.{topic}",
                record,
                key,
                partition,
                on_delivery=lambda error, _: failures.append(error),
            )
        assert producer.flush(60) == 0
        assert not any(failures)

    def records(self, topic):
        """All that the topic holds now."""
        name = f"{self._prefix}.{topic}"
        consumer = Consumer(
            self._settings
            | {"group.id": "unused", "enable.auto.commit": False, "fetch.wait.max.ms": 20}
        )
        try:
            known = consumer.list_topics(timeout=60).topics
            numbers = known[name].partitions if name in known else ()
            partitions = [TopicPartition(name, number, OFFSET_BEGINNING) for number in numbers]
            unread_ends = {}
            for partition in partitions:
                first, end = until(partial(watermarks, consumer, partition))
                if end > first:
                    unread_ends[partition.partition] = end
            consumer.assign(partitions)
            records = []
            deadline = time.monotonic() + 120
            while unread_ends:
                assert time.monotonic() < deadline, f"cannot read {name}"
                for record in consumer.consume(10_000, 0.05):
                    assert not record.error()
                    records.append(record)
                    if record.offset() + 1 == unread_ends.get(record.partition()):
                        del unread_ends[record.partition()]
            return records
        finally:
            consumer.close()

    def read(self, topic):
        return [json.loads(record.value()) for record in self.records(topic)]


@pytest.fixture
def other_client(broker, prefix):
    return OtherClient(broker, prefix)


@pytest.fixture
def on_kafka(cli, cluster_flags):
    """Run a command in this process, on this test's broker and prefix.

    Later flags override earlier ones.
    """
    return lambda command, *flags: cli(command, *cluster_flags, *flags)


@pytest.fixture
def ask(other_client):
    """Send a query through the ordered topic, and return its answer."""

    def answer(vertex, graph="default", **fields):
        token = f"{random.random()}"
        other_client.write("events", [encode(Query(vertex, token, graph=graph, **fields))])

        def answers():
            return [row for row in other_client.read("predictions") if row["id"] == token]

        return until(answers)[0]

    return answer


@pytest.fixture
def admin(broker):
    return AdminClient({"bootstrap.servers": broker, "log_level": 0})


@pytest.fixture
def trim(admin, prefix):
    """Call with a topic's name, without its prefix, to delete its records as retention would."""

    def delete(topic):
        name = f"{prefix}.{topic}"
        numbers = admin.list_topics(timeout=60).topics[name].partitions
        ends = [TopicPartition(name, number, OFFSET_END) for number in numbers]
        for done in admin.delete_records(ends).values():
            done.result()

    return delete
