"""Topics that are deleted or created again, on a broker that creates topics automatically."""

import asyncio
import base64
import json
import signal
import struct

import pytest
from aiokafka import TopicPartition as Partition
from aiokafka import errors
from confluent_kafka import Consumer, Producer, TopicCollection, TopicPartition
from confluent_kafka.admin import NewTopic

import local_release
from local_worker import freeze, until
from stream_app.kafka.client import clients, topic_ids
from stream_app.kafka.client.connection import Connection
from stream_app.kafka.client.followed_topics import FollowedTopics, Recreated
from stream_app.kafka.client.topic_ids import TopicIds

LONG_AGO = 1_600_000_000_000


@pytest.fixture
def exists(admin, prefix):
    return lambda topic: f"{prefix}.{topic}" in admin.list_topics(timeout=60).topics


@pytest.fixture
def create(admin, prefix, exists):
    def make(topic):
        [done] = admin.create_topics([NewTopic(f"{prefix}.{topic}", 1)]).values()
        done.result()  # it fails if the broker has made the topic by itself
        until(lambda: exists(topic))

    return make


@pytest.fixture
def delete(admin, prefix, exists):
    def remove(topic):
        [done] = admin.delete_topics([f"{prefix}.{topic}"]).values()
        done.result()
        until(lambda: not exists(topic))

    return remove


@pytest.fixture
def both(broker, prefix, create, delete, other_client, tmp_path):
    """An event topic and a mapped one, which get the same queries, all with one old timestamp."""

    class Both:
        topics = ("queries", "mapped")
        mapping = tmp_path / "sources.toml"
        flags = ("--sources", mapping, "--session-seconds", 2, "--partitions", 1)

        def __init__(self):
            self.sent = []

        def send(self, name, count):
            producer = Producer(
                {"bootstrap.servers": broker, "log_level": 0, "enable.idempotence": True}
            )
            for topic in self.topics:
                for number in range(count):
                    self.sent.append(f"{topic} {name} {number}")
                    value = json.dumps({"vertex": "a", "id": self.sent[-1]})
                    producer.produce(f"{prefix}.{topic}", value, timestamp=LONG_AGO)
            assert producer.flush(60) == 0

        def make_again(self):
            for topic in self.topics:
                delete(topic)
                create(topic)

        def assert_each_applied_once(self):
            def answered():
                rows = {row["applied"]: row for row in other_client.read("predictions")}
                return sorted(row["id"] for row in rows.values())

            until(lambda: set(answered()) >= set(self.sent))
            assert answered() == sorted(self.sent)

    for topic in Both.topics:
        create(topic)
    Both.mapping.write_text(
        f'[[source]]\ntopic = "{prefix}.mapped"\nquery = {{ vertex = "vertex", id = "id" }}'
    )
    return Both()


def commit(broker, prefix, offset, metadata):
    consumer = Consumer(
        {"bootstrap.servers": broker, "group.id": f"{prefix}.workers", "log_level": 0}
    )
    consumer.commit(
        offsets=[TopicPartition(f"{prefix}.queries", 0, offset, metadata)], asynchronous=False
    )
    consumer.close()


def id_by_another_client(admin, name):
    found = admin.describe_topics(TopicCollection([name]))[name].result().topic_id
    raw = struct.pack(">qq", found.get_most_significant_bits(), found.get_least_significant_bits())
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


def stop(worker):
    worker.terminate()
    assert worker.wait(30) == 0


async def test_no_client_has_the_broker_create_a_topic(broker, prefix, exists):
    consumer = clients.consumer(Connection(broker))
    producer = clients.producer(Connection(broker), 1000)
    async with consumer, producer:
        consumer.assign([Partition(f"{prefix}.read", 0)])
        with pytest.raises(errors.UnknownTopicOrPartitionError):
            await TopicIds(Connection(broker), consumer).of(consumer.assignment())
        await producer.client.add_topic(f"{prefix}.written")
    Producer({"bootstrap.servers": broker}).list_topics(f"{prefix}.allowed", timeout=60)
    until(lambda: exists("allowed"))
    assert not exists("read")
    assert not exists("written")


async def test_an_id_is_kafkas_own_and_a_broker_without_any_gives_none(
    broker, prefix, create, admin, monkeypatch
):
    create("some")
    partition = Partition(f"{prefix}.some", 0)
    async with clients.consumer(Connection(broker)) as consumer:
        ids = TopicIds(Connection(broker), consumer)
        assert await ids.of([partition]) == {
            partition: id_by_another_client(admin, partition.topic)
        }
        monkeypatch.setattr(topic_ids._MetadataRequest, "API_VERSION", 99)
        assert await ids.of([partition]) == {partition: None}
        ids.close()


async def test_a_tail_knows_a_new_topic_even_if_both_are_empty(broker, prefix, create, delete):
    create("journal")
    tail = FollowedTopics(Connection(broker, prefix), [f"{prefix}.journal"], "the topics")
    for _ in range(2):
        async with tail.connected("earliest"):
            pass
    await asyncio.to_thread(delete, "journal")
    await asyncio.to_thread(create, "journal")
    with pytest.raises(Recreated):
        async with tail.connected("earliest"):
            pass


def test_a_replica_leaves_a_deleted_journal_deleted(
    on_kafka, serve, broker, prefix, delete, exists
):
    assert on_kafka("topics", "--create").status == 0
    server = serve("--broker", broker, "--prefix", prefix)
    delete("journal")
    until(lambda: "missing" in str(server.request("/healthz")))
    assert not exists("journal")


def test_a_running_worker_leaves_topics_deleted_and_takes_a_backfill_whole(
    both, start_worker, create, delete, exists
):
    worker = start_worker(*both.flags)
    both.send("first", 5)
    both.assert_each_applied_once()

    rebalances = worker.log.read_text().count("journal partitions:")
    for topic in both.topics:
        delete(topic)
    until(lambda: worker.log.read_text().count("journal partitions:") > rebalances)
    until(lambda: "missing" in worker.get("/healthz")[1])
    for topic in both.topics:
        assert not exists(topic)
        create(topic)
    both.send("second", 5)
    both.assert_each_applied_once()

    # So that it never sees the topics missing, or shorter than they were.
    freeze(worker)
    both.make_again()
    both.send("third", 8)
    worker.send_signal(signal.SIGCONT)
    both.assert_each_applied_once()


def test_topics_made_again_while_no_worker_ran_are_taken_whole_despite_a_stale_commit(
    both, start_worker, admin, broker, prefix
):
    worker = start_worker(*both.flags)
    both.send("first", 5)
    both.assert_each_applied_once()
    stop(worker)
    old_id = id_by_another_client(admin, f"{prefix}.queries")
    both.make_again()
    both.send("second", 8)
    commit(broker, prefix, 5, old_id)
    start_worker(*both.flags)
    both.assert_each_applied_once()


def test_what_was_read_without_an_id_is_not_repeated_or_held_against_a_later_topic(
    both, start_worker, other_client
):
    both.topics = ("queries",)
    # Release 0.2.0 stores no id.
    worker = start_worker("--partitions", 1, env=local_release.environment("0.2.0"))
    both.send("first", 5)
    both.assert_each_applied_once()
    stop(worker)
    journalled = len(other_client.records("journal"))
    worker = start_worker()
    until(lambda: len(other_client.records("journal")) > journalled)
    stop(worker)
    both.make_again()
    both.send("second", 5)
    start_worker()
    both.assert_each_applied_once()


def test_a_gap_that_retention_left_is_published(both, start_worker, other_client, trim, prefix):
    worker = start_worker(*both.flags)
    both.send("first", 2)
    both.assert_each_applied_once()
    stop(worker)
    kept = list(both.sent)
    both.send("lost", 7)
    both.sent = kept
    for topic in both.topics:
        trim(topic)
    both.send("last", 1)
    start_worker(*both.flags)
    both.assert_each_applied_once()
    rejected = other_client.read("rejected")
    assert sorted((row["where"], row.get("graph")) for row in rejected) == [
        (f"{prefix}.mapped partition 0 offsets 2 to 8", "default"),
        (f"{prefix}.queries partition 0 offsets 2 to 8", None),
    ]
    assert all(row["reason"].startswith("lost 7 records") for row in rejected)
