"""A client that sends events at a steady rate, however late their answers are."""

import json
import time
from collections.abc import Iterable

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from msgspec.structs import replace

from benchmarks.deployment import Deployment
from local_worker import Worker
from stream_app.events import GraphEvent, Query, encode
from stream_app.kafka.client.topics import DEFAULT_PARTITIONS

_PATIENCE_SECONDS = 900

Step = tuple[list[GraphEvent], Query]  # some events, and a query that follows them in one record


class PacedClient:
    """It reads every prediction of a deployment, and passes over those that it has had."""

    def __init__(self, deployment: Deployment) -> None:
        settings = {
            "bootstrap.servers": deployment.broker.address,
            "socket.nagle.disable": True,
            "log_level": 0,
        }
        self._topics = deployment.topics
        self._producer = Producer({"linger.ms": 0, "enable.idempotence": True, **settings})
        self._consumer = Consumer({"group.id": "paced", "enable.auto.commit": False, **settings})
        deployment.callback(self._consumer.close)
        self._consumer.assign(
            [
                TopicPartition(self._topics.predictions, number, OFFSET_BEGINNING)
                for number in range(DEFAULT_PARTITIONS)
            ]
        )
        self._due_at: dict[str, float] = {}  # of each query that has no answer yet, by id

    def waits(self, worker: Worker, steps: Iterable[Step], rate: float) -> list[float]:
        """The milliseconds from the time at which each step was due until its answer came."""
        waits: list[float] = []
        start = time.perf_counter()
        for number, (events, query) in enumerate(steps):
            due_at = start + number / rate
            while time.perf_counter() < due_at:
                waits += self._receive(due_at - time.perf_counter())
            query_id = repr(due_at)
            self._due_at[query_id] = due_at
            record = encode([*events, replace(query, id=query_id)])
            self._producer.produce(self._topics.events, record, query.graph)
        deadline = time.perf_counter() + _PATIENCE_SECONDS
        while self._due_at:
            if time.perf_counter() > deadline:
                raise TimeoutError(f"{len(self._due_at):,} queries have no answer")
            if worker.poll() is not None:
                raise RuntimeError(f"the worker ended:\n{worker.log.read_text()[-3000:]}")
            waits += self._receive(1)
        return waits

    def _receive(self, seconds: float) -> list[float]:
        """The wait of the next answer, if a new one comes in time."""
        record = self._consumer.poll(max(seconds, 0.001))
        if record is None or record.error():
            return []
        due_at = self._due_at.pop(json.loads(record.value())["id"], None)
        return [] if due_at is None else [(time.perf_counter() - due_at) * 1000]
