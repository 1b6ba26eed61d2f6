"""Records that must neither stop a worker or a reader, nor be lost."""

import asyncio
import json

import pytest
from aiokafka import TopicPartition
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy
from confluent_kafka.admin import NewTopic

from local_registry import LocalRegistry
from local_worker import until
from mappings import PAYMENT_SCHEMA, PAYMENTS, avro_writer, payment
from stream_app.kafka.client.connection import Connection
from stream_app.kafka.client.cursor import open_cursor

PROFILES = """
[[source]]
topic = "profiles"
graph = "accounts"
features = { vertex = "'v'", features = "merge(x, y)" }
"""
CODECS = {"none": 0, "gzip": 1, "snappy": 2, "lz4": 3, "zstd": 4}
NO_TIMESTAMP = -1


class NotUtf8(str):
    """A header name that is written as bytes which are not UTF-8."""

    def encode(self, *_):
        return b"caf\xe9"


ODD_HEADERS = [(NotUtf8(), b"odd"), ("plain", b"usual")]


@pytest.fixture
def create_topics(admin, prefix):
    """Call with topics' names, without their prefix. Each gets one partition."""

    def create(*names):
        topics = [NewTopic(f"{prefix}.{name}", 1) for name in names]
        for created in admin.create_topics(topics).values():
            created.result()

    return create


@pytest.fixture
def write_batch(broker, prefix):
    """Call with a topic and pairs of a value and its headers, to write one batch to partition 0.

    The batch is built by hand, since the Python clients refuse to write such header names.
    """

    async def produce(topic, batch):
        host, port = broker.split(":")
        link = await Connection(broker).open(host, int(port), 60)
        try:
            response = await link.send(ProduceRequest(None, -1, 60_000, [(topic, [(0, batch)])]))
        finally:
            link.close()
        [answer] = response.to_object()["topics"][0]["partitions"]
        return answer["error_code"] == 0

    def write(topic, records, timestamp=None, codec="none"):
        builder = _DefaultRecordBatchBuilderPy(2, CODECS[codec], False, -1, -1, -1, 1 << 20)
        for offset, (value, headers) in enumerate(records):
            builder.append(offset, timestamp, None, json.dumps(value).encode(), headers)
        batch = bytes(builder.build())
        until(lambda: asyncio.run(produce(f"{prefix}.{topic}", batch)))

    return write


def test_junk_is_rejected_and_good_records_wait_for_the_right_to_their_schema(
    create_topics, prefix, tmp_path, start_worker, other_client
):
    create_topics("payments", "profiles")
    sources = tmp_path / "sources.toml"
    mapping = PAYMENTS + 'format = "avro"\n' + PROFILES
    sources.write_text(mapping.replace('topic = "', f'topic = "{prefix}.'))
    unframed = bytes.fromhex("00c08fef86956706616e6e06626f62")
    unknown_id = b"\0" + (9999).to_bytes(4)
    with LocalRegistry() as registry:
        write = avro_writer({"url": registry.url}, PAYMENT_SCHEMA)
        other_client.write("payments", [unframed, write(payment(0)), unknown_id, write(payment(1))])
        other_client.write("profiles", [b'{"x": {}, "y": [[1, 2]]}'])
        registry.hidden = set(registry.subjects)
        worker = start_worker("--sources", sources, "--schema-registry", registry.url)
        until(lambda: "does not give schema 1" in worker.get("/healthz")[1])
        registry.hidden = set()
        until(lambda: {row["id"] for row in other_client.read("predictions")} == {"p0", "p1"})
        until(lambda: len(other_client.read("rejected")) >= 3)
    assert {row["where"] for row in other_client.read("rejected")} == {
        f"{prefix}.payments partition 0 offset 0 index 0",
        f"{prefix}.payments partition 0 offset 2 index 0",
        f"{prefix}.profiles partition 0 offset 0 index 0",
    }


@pytest.mark.parametrize("codec", CODECS)
def test_a_cursor_gives_each_record_once_around_header_names_that_are_not_utf8(
    create_topics, write_batch, broker, prefix, codec
):
    create_topics("odd")
    padding = " " * 500  # so that compression pays, and is used
    for headers in ([], ODD_HEADERS, ODD_HEADERS, []):
        write_batch("odd", [(padding, []), (padding, headers), (padding, [])], codec=codec)
    partition = TopicPartition(f"{prefix}.odd", 0)

    async def read():
        async with open_cursor(Connection(broker), [partition.topic]) as cursor:
            return [record async for record in cursor.between(partition, 0, 12)]

    records = asyncio.run(read())
    assert [record.offset for record in records] == list(range(12))
    assert {json.loads(record.value) for record in records} == {padding}
    replaced = (("caf\N{REPLACEMENT CHARACTER}", b"odd"), ("plain", b"usual"))
    assert {record.offset: record.headers for record in records if record.headers} == {
        4: replaced,
        7: replaced,
    }


@pytest.mark.parametrize(
    ("headers", "timestamp"),
    [(ODD_HEADERS, None), ([], NO_TIMESTAMP)],
    ids=["a header name is not UTF-8", "there is no timestamp"],
)
def test_a_worker_and_the_readers_take_a_record_though(
    create_topics,
    write_batch,
    start_worker,
    other_client,
    on_kafka,
    prefix,
    tmp_path,
    headers,
    timestamp,
):
    create_topics("mapped", "queries", "spines")
    sources = tmp_path / "sources.toml"
    sources.write_text(
        f'[[source]]\ntopic = "{prefix}.mapped"\nquery = {{ vertex = "vertex", id = "id" }}'
    )
    for topic in ("mapped", "queries"):
        write_batch(topic, [({"vertex": "a", "id": f"{topic} odd"}, headers)], timestamp)
        write_batch(topic, [({"vertex": "a", "id": f"{topic} next"}, [])])
    write_batch(
        "spines", [({"type": "rejected", "reason": "odd", "where": ""}, headers)], timestamp
    )

    worker = start_worker("--sources", sources, "--learner", "spine")
    until(lambda: worker.poll() is not None or len(other_client.read("predictions")) >= 4)
    answered = sorted(row["id"] for row in other_client.read("predictions"))
    assert answered == ["mapped next", "mapped odd", "queries next", "queries odd"]
    assert '"mapped odd"' in on_kafka("sources", "--sources", sources).out
    assert '"reason":"odd"' in on_kafka("watch", "--once").out
