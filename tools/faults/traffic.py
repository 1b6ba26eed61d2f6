"""A steady stream of good and bad records on all four input topics and a user's own, from another Kafka client."""

import itertools
import json
import random
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from confluent_kafka import KafkaError, Message, Producer

from faults.verdict import IMPORTED
from rich_events import SETTINGS, rich_events
from stream_app.events import Configure, DeleteGraph, Edge, Features, GraphEvent, GraphUpdate, Label, Query, encode
from stream_app.kafka.journal import where
from stream_app.kafka.topics import Topics
from stream_app.learners import NAMES
from stream_app.replay.random_events import random_events

SOURCE = "payments"
MAPPING = f"""
[[source]]
topic = "{SOURCE}"
graph = "mapped"
time = "at"
where = "amount > `0`"
edge = {{ source = "payer", target = "payee", weight = "amount" }}
features = {{ vertex = "payer", features = "{{last: amount}}" }}
query = {{ vertex = "payee", id = "id" }}
label = {{ vertex = "payee", label = "verdict" }}
"""

_RELEASED_LEARNERS = ["auto", "spine", "pounce", "pounce-no-tree", "harmonic", "neighbours", "majority"]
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
    Until `enrich`, all of it is what the release takes.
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
        self._odds, self._seed, self._mapped = [1, 1, 8, 4, 4, 3, 3], seed, False
        self._configure(_RELEASED_LEARNERS)

    def enrich(self) -> None:
        """Add today's learners, features, time, alerts, rankings, and records in the user's own topic."""
        with self.lock:
            self._configure(list(NAMES))
            self._streams += [rich_events(kind, self._seed, 10**9, 60, f"ordered-{kind}") for kind in SETTINGS]
            self._odds += [1] * len(SETTINGS)
            self._mapped = True

    def follow_import(self, graph: str) -> None:
        """Use a graph that has just been imported."""
        with self.lock:
            self.sent[graph].append(IMPORTED)
            self.put(self._topics.events, list(random_events(self._seed, 200, 40, graph))[1:], graph.encode())

    def pay(self) -> str:
        """Send a record to the user's own topic, and return the id of its query."""
        with self.lock:
            draw, at, token = self._draw, 1.7e9 + self.count, f"payment {self.count}"
            payer, payee, amount = f"v{draw.randrange(300)}", f"v{draw.randrange(300)}", draw.choice((0.5, 2.0, 7.0))
            record = {"id": token, "at": at, "payer": payer, "payee": payee, "verdict": draw.choice("xy")}
            for value in (-amount, amount):  # `where` passes over the first
                self._produce(SOURCE, json.dumps(record | {"amount": value}), payer.encode())
            self.note(
                GraphUpdate([Edge(payer, payee, amount)], time=at, graph="mapped"),
                Features(payer, {"last": amount}, at, graph="mapped"),
                Query(payee, token, time=at, graph="mapped"),
                Label(payee, record["verdict"], time=at, graph="mapped"),
            )
            return token

    def run(self) -> None:
        while self.rate:
            with self.lock:
                due, start = self.count + self.rate // 10, time.monotonic()
                while self.count < due:
                    self._put_one()
                self._producer.poll(0)
            time.sleep(max(0.001, start + 0.1 - time.monotonic()))

    def put(self, topic: str, events: list[GraphEvent], key: bytes | None = None, partition: int = -1) -> None:
        """Send one record."""
        with self.lock:
            objects = [json.loads(encode(event)) for event in events]
            if topic == self._typed.get(type(events[0])) and self._draw.random() < 0.5:
                del objects[0]["type"]
            value = json.dumps(objects if len(objects) > 1 else objects[0])
            self._produce(topic, value, key, partition)
            self.note(*events)

    def note(self, *events: GraphEvent) -> None:
        """Expect these in the journal."""
        with self.lock:
            self.count += len(events)
            for event in events:
                self.sent[event.graph].append(encode(event))

    def flush(self) -> None:
        """Wait until Kafka has everything so far, and connect afresh."""
        with self.lock:
            if self._producer.flush(120):
                raise TimeoutError("Kafka did not take the traffic")
            self._producer = Producer(self._settings)

    def _configure(self, learners: list[str]) -> None:
        for name in ("ordered-all", "loose-all"):
            self.put(self._topics.events, [Configure(learners, graph=name)], name.encode())

    def _produce(self, topic: str, value: str, key: bytes | None, partition: int = -1) -> None:
        self._producer.produce(topic, value, key, partition, on_delivery=partial(self._delivered, False))

    def _put_one(self) -> None:
        draw = self._draw
        if self._mapped and draw.random() < 0.02:
            self.pay()
        if draw.random() < 0.002:
            topic = draw.choice([topic for topic in self._topics.inputs if topic != self.avoiding])
            record = draw.choice(_BAD_VALUES), draw.choice(_ODD_KEYS)
            self._producer.produce(topic, *record, on_delivery=partial(self._delivered, True))
        [stream] = draw.choices(self._streams, self._odds)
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
