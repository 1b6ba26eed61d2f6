"""A steady stream of good and bad records on all four input topics, from another Kafka client."""

import itertools
import json
import random
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from confluent_kafka import KafkaError, Message, Producer

from stream_app.events import Configure, DeleteGraph, GraphEvent, GraphUpdate, Label, Query, encode
from stream_app.kafka.journal import where
from stream_app.kafka.topics import Topics
from stream_app.learners import NAMES
from stream_app.replay.random_events import random_events

_ODD_KEYS = (None, b"", b"\xff\x00", b"key")
_BAD_VALUES = (None, b"", b"{", b"\xff", b"[" * 5000, b'{"type": "label", "vertex": []}', b'{"type": "defaults"}')


def _lifetimes(name: str, seed: int) -> Iterator[GraphEvent]:
    """Graphs that come and go, and so begin under whatever --learner flags a worker then has."""
    for life in itertools.count():
        yield from random_events(seed + life, 2000, 60, f"{name}{life}")
        if life % 2:
            yield DeleteGraph(graph=f"{name}{life}")


class Traffic(threading.Thread):
    """Graphs named "ordered…" go to the ordered topic under one key. The others go by type, under any key.

    `sent` lists each graph's events, `bad` the places of bad records, and `failures` the records that Kafka refused.
    """

    def __init__(self, broker: str, topics: Topics, seed: int, rate: int) -> None:
        super().__init__(daemon=True)
        self.sent: defaultdict[str, list[bytes]] = defaultdict(list)
        self.bad: set[str] = set()
        self.failures: Counter[str] = Counter()
        self.count, self.rate = 0, rate
        self.avoiding: str | None = None
        self.lock = threading.RLock()  # hold it to pause the stream
        self._settings = {"bootstrap.servers": broker, "enable.idempotence": True, "log_level": 0}
        self._producer, self._topics, self._draw = Producer(self._settings), topics, random.Random(seed)
        self._typed = {Query: topics.queries, Label: topics.labels, GraphUpdate: topics.graph_updates}
        streams = {
            name: random_events(1000 * seed + number, 10**9, vertices, name)
            for number, (name, vertices) in enumerate(
                (
                    ("ordered-all", 30),
                    ("loose-all", 30),
                    ("ordered-large", 5000),
                    ("ordered-small", 200),
                    ("loose", 500),
                )
            )
        }
        self._streams = [*streams.values(), _lifetimes("ordered-brief", seed), _lifetimes("loose-brief", seed)]
        for name in ("ordered-all", "loose-all"):
            self.put(topics.events, [Configure(list(NAMES), graph=name)], name.encode())

    def run(self) -> None:
        while self.rate:
            with self.lock:
                due, start = self.count + self.rate // 50, time.monotonic()
                while self.count < due:
                    self._put_one()
                self._producer.poll(0)
            time.sleep(max(0.001, start + 0.02 - time.monotonic()))

    def put(self, topic: str, events: list[GraphEvent], key: bytes | None = None, partition: int = -1) -> None:
        """Send one record."""
        with self.lock:
            objects = [json.loads(encode(event)) for event in events]
            if topic == self._typed.get(type(events[0])) and self._draw.random() < 0.5:
                del objects[0]["type"]
            value = json.dumps(objects if len(objects) > 1 else objects[0])
            self._producer.produce(topic, value, key, partition, on_delivery=partial(self._delivered, False))
            self.count += len(events)
            for event in events:
                self.sent[event.graph].append(encode(event))

    def flush(self) -> None:
        """Wait until Kafka has everything so far, and connect afresh."""
        with self.lock:
            if self._producer.flush(120):
                raise TimeoutError("Kafka did not take the traffic")
            self._producer = Producer(self._settings)

    def _put_one(self) -> None:
        draw = self._draw
        if draw.random() < 0.002:
            topic = draw.choice([topic for topic in self._topics.inputs if topic != self.avoiding])
            record = draw.choice(_BAD_VALUES), draw.choice(_ODD_KEYS)
            self._producer.produce(topic, *record, on_delivery=partial(self._delivered, True))
        [stream] = draw.choices(self._streams, (1, 1, 8, 4, 4, 3, 3))
        events = [next(stream) for _ in range(draw.choice((1, 1, 1, 3)))]
        if events[0].graph.startswith("ordered"):
            for graph, run in itertools.groupby(events, lambda event: event.graph):
                self.put(self._topics.events, list(run), graph.encode())
        else:
            topic = self._typed.get(type(events[0]), self._topics.events)
            self.put(self._topics.events if topic == self.avoiding else topic, events, draw.choice(_ODD_KEYS))

    def _delivered(self, bad: bool, error: KafkaError | None, message: Message) -> None:
        if error:
            self.failures[error.str()] += 1
        elif bad:
            self.bad.add(where(message.topic(), message.partition(), message.offset(), 0))
