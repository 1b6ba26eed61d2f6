"""A benchmark's own broker and topics, a client for them, and the processes that serve them."""

import asyncio
import json
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from local_kafka import Broker
from local_worker import Worker, until
from stream_app.events import DEFAULT_GRAPH, GraphEvent, Query, encode
from stream_app.graph.edges import Load
from stream_app.kafka.client.admin import survey
from stream_app.kafka.client.connection import Connection
from stream_app.kafka.client.topics import DEFAULT_PARTITIONS, Topics
from stream_app.kafka.protocol.pieces import pieces


@contextmanager
def own_broker() -> Iterator[Broker]:
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder, "kafka")) as broker:
        yield broker


class Deployment(ExitStack):
    """A fresh prefix. Its processes end with the block."""

    def __init__(self, broker: Broker) -> None:
        super().__init__()
        self.broker = broker
        self.prefix = uuid.uuid4().hex[:8]
        self.topics = Topics(self.prefix)
        asyncio.run(
            survey(Connection(broker.address, self.prefix), self.topics.settings, create=True)
        )
        self._settings = {
            "bootstrap.servers": broker.address,
            "socket.nagle.disable": True,
            "log_level": 0,
        }
        self._producer = Producer({"linger.ms": 0, "partitioner": "murmur2", **self._settings})
        self._offsets = self._consumer()

    def worker(self, *flags: object, env: dict[str, str] | None = None) -> Worker:
        folder = self.broker.directory.parent / uuid.uuid4().hex
        return self.enter_context(
            Worker(
                folder, "--broker", self.broker.address, "--prefix", self.prefix, *flags, env=env
            )
        )

    def baseline(self, kind: str) -> None:
        command = [
            sys.executable,
            "-m",
            "benchmarks.baselines",
            kind,
            self.broker.address,
            self.prefix,
        ]
        process = self.enter_context(
            subprocess.Popen(command, cwd=self.broker.directory, stderr=subprocess.DEVNULL)
        )
        self.callback(process.kill)

    def send(self, steps: Iterable[GraphEvent | Load]) -> None:
        """Write to the ordered topic, one event a record."""
        events = (event for step in steps for event in pieces(step))
        self._write(self.topics.events, ((event.graph, event) for event in events))

    def fill_source(
        self, topic: str, records: Iterable[tuple[str, object]], partitions: int
    ) -> None:
        """Create a topic such as a team has of its own, and write keys and values to it."""
        admin = AdminClient(self._settings)
        admin.create_topics([NewTopic(topic, partitions)])[topic].result()
        until(lambda: topic in admin.list_topics(timeout=30).topics)
        self._write(topic, records)

    def records(self, topic: str) -> int:
        """How many records a topic has taken."""
        parts = (TopicPartition(topic, number) for number in range(DEFAULT_PARTITIONS))
        return sum(self._offsets.get_watermark_offsets(part, timeout=30)[1] for part in parts)

    def wait_for(self, answers: int) -> tuple[int, float]:
        """Wait until there are so many answers. Return how many there are, and the time."""

        def count_if_enough() -> int:
            count = self.records(self.topics.predictions)
            return count if count >= answers else 0

        count = until(count_if_enough, 900)
        return count, time.perf_counter()

    def answers_a_second(self, answers: int) -> float:
        """The rate at which a backlog is answered, leaving out its first tenth."""
        first, start = self.wait_for(answers // 10)
        last, end = self.wait_for(answers)
        return (last - first) / (end - start)

    def latencies(self, graph: str, rate: int, seconds: float) -> list[float]:
        """Send queries at a steady rate, and return the milliseconds until each is answered.

        A query's id is the time at which it was sent.
        """
        consumer = self._consumer_at_end(self.topics.predictions)
        count = round(rate * seconds)

        def ask() -> None:
            start = time.perf_counter() + 0.5
            for number in range(count):
                time.sleep(max(0, start + number / rate - time.perf_counter()))
                query = Query(str(number % 1000), repr(time.perf_counter()), graph=graph)
                self._producer.produce(self.topics.events, encode(query), graph)

        threading.Thread(target=ask).start()
        waits: dict[str, float] = {}
        while len(waits) < count:
            answer = json.loads(consumer.poll(120).value())
            if answer.get("graph", DEFAULT_GRAPH) == graph and answer.get("id"):
                sent_at = float(answer["id"])
                waits.setdefault(answer["id"], (time.perf_counter() - sent_at) * 1000)
        return list(waits.values())

    def _write(self, topic: str, records: Iterable[tuple[str, object]]) -> None:
        producer = Producer(
            {
                "linger.ms": 20,
                "partitioner": "murmur2",
                "enable.idempotence": True,
                **self._settings,
            }
        )
        for number, (key, value) in enumerate(records):
            producer.produce(topic, encode(value), key)
            if number % 20_000 == 0:
                producer.flush()
        producer.flush()

    def _consumer_at_end(self, topic: str) -> Consumer:
        consumer = self._consumer()
        ends = []
        for number in range(DEFAULT_PARTITIONS):
            _, end = consumer.get_watermark_offsets(TopicPartition(topic, number))
            ends.append(TopicPartition(topic, number, end))
        consumer.assign(ends)
        return consumer

    def _consumer(self) -> Consumer:
        consumer = Consumer({"group.id": "bench", "enable.auto.commit": False, **self._settings})
        self.callback(consumer.close)
        return consumer
