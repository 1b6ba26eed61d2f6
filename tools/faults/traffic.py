"""A steady stream of good and bad records, on all four input topics and two mapped ones."""

import itertools
import json
import random
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from confluent_kafka import KafkaError, Message, Producer

from faults import payments
from faults.analysts import review, with_verdicts
from faults.payments import Chargeback, Payment
from faults.verdict import IMPORTED
from payment_events import with_payments
from rich_events import SETTINGS, rich_events
from stream_app.evaluation.random_events import random_events
from stream_app.events import (
    Configure,
    DeleteGraph,
    Features,
    GraphEvent,
    GraphUpdate,
    Interaction,
    Label,
    Query,
    encode,
)
from stream_app.kafka.client.topics import Topics
from stream_app.kafka.protocol.journal import where
from stream_app.learners import NAMES

SOURCE = "payments"
MAPPING = f"""
[[source]]
topic = "{SOURCE}"
graph = "mapped"
time = "at"
where = "settled"
features = {{ vertex = "payer", features = "{{last: amount}}" }}
query = {{ vertex = "payee", id = "id" }}
label = {{ vertex = "payee", label = "verdict" }}
[[source.edge]]
source = "payer"
target = "payee"
relation = "type"
weight = "amount"
features = "{{amount: amount}}"
[[source.edge]]
source = "payer"
target = "device"
target_kind = "'device'"
"""

# Each lasting graph's number of vertices, and its weight in the draw of the next event.
_GRAPHS = {
    "ordered-all": (30, 1),
    "loose-all": (30, 1),
    "ordered-large": (5000, 8),
    "ordered-small": (200, 4),
    "loose": (500, 4),
}
_BURST_CHANCE = 0.012  # at each draw, which makes payments about a quarter of the events
_LONGEST_BURST = 30  # records
_BURSTS_REVIEWED = 0.2
_ODD_KEYS = (None, b"", b"\xff\x00", b"key")
_BAD_VALUES = (
    None,
    b"",
    b"{",
    b"\xff",
    b"[" * 5000,
    b'{"type": "label", "vertex": []}',
    b'{"type": "defaults"}',
)


def _brief_graphs(name: str, seed: int) -> Iterator[GraphEvent]:
    """Graphs that come and go, and so begin under whatever --learner flags a worker then has."""
    for life in itertools.count():
        yield from random_events(seed + life, 2000, 60, f"{name}{life}")
        if life % 2:
            yield DeleteGraph(graph=f"{name}{life}")


class Traffic(threading.Thread):
    """Writes about `rate` events a second, until that is set to 0.

    A graph named "ordered…" goes to the `events` topic under one key, so its order is known. The
    others' events go to the topic of their type, under any key.
    """

    def __init__(self, broker: str, topics: Topics, seed: int, rate: int) -> None:
        super().__init__(daemon=True)
        self.sent: defaultdict[str, list[bytes]] = defaultdict(list)  # each graph's events
        self.bad: set[str] = set()  # the places of the bad records
        self.failures: Counter[str] = Counter()  # the records that Kafka refused, by reason
        self.count = 0
        self.count_at_upgrade = 0
        self.rate = rate
        self.avoiding: str | None = None  # a topic that is about to be deleted
        # Every record has this timestamp, so that only its id tells a new topic from the old.
        self._stamp = round(time.time() * 1000)
        self.lock = threading.RLock()  # hold it to pause the stream
        self._settings = {"bootstrap.servers": broker, "enable.idempotence": True, "log_level": 0}
        self._producer = Producer(self._settings)
        self._topics = topics
        self._draw = random.Random(seed)
        self._typed = {
            Query: topics.queries,
            Label: topics.labels,
            GraphUpdate: topics.graph_updates,
        }
        self._seed = seed
        self._enriched = False
        self._payments: Iterator[Payment | Chargeback] | None = None
        self._payments_sent: list[Payment | Chargeback] = []
        self._weights: dict[Iterator[GraphEvent], int] = {}  # of each stream of events
        for number, (name, (vertices, weight)) in enumerate(_GRAPHS.items()):
            self._weights[random_events(1000 * seed + number, 10**9, vertices, name)] = weight
        for name in ("ordered-brief", "loose-brief"):
            self._weights[_brief_graphs(name, seed)] = 3
        for name in ("ordered-all", "loose-all"):
            self.put(topics.events, [Configure(list(NAMES), graph=name)], name.encode())

    def begin_payments(self) -> None:
        """Add the dense stream of payments, which the last release can read too."""
        with self.lock:
            if self._payments is None:
                self.put(self._topics.events, [payments.CONFIGURE], payments.GRAPH.encode())
                self._payments = payments.records(self._seed)

    def enrich(self) -> None:
        """Add graphs with interactions, features, time, alerts and rankings, and mapped records.

        The graphs that the last release began get interactions and verdicts too.
        """
        with self.lock:
            for kind in SETTINGS:
                self._weights[rich_events(kind, self._seed, 10**9, 60, f"ordered-{kind}")] = 1
            self._weights = {
                with_verdicts(with_payments(stream, seed), seed): weight
                for seed, (stream, weight) in enumerate(self._weights.items(), self._seed)
            }
            self.begin_payments()
            self._enriched = True
            self.count_at_upgrade = self.count

    def follow_import(self, graph: str) -> None:
        """Use a graph that has just been imported."""
        with self.lock:
            self.sent[graph].append(IMPORTED)
            _, *events = random_events(self._seed, 200, 40, graph)  # the first builds the graph
            self.put(self._topics.events, events, graph.encode())

    def probe_sources(self) -> list[str]:
        """Send a query through each mapped topic that is in use, and return their ids."""
        with self.lock:
            ids = [self._pay()] if self._enriched else []
            if self._payments is not None:
                ids.append(self._send_payments(1).id)
            return ids

    def expect_payments(self, read_by_release: int) -> None:
        """At the end, expect the payments' events. The last release read the first so many."""
        for number, record in enumerate(self._payments_sent):
            events = payments.events_of(record, by_release=number < read_by_release)
            self.sent[payments.GRAPH] += map(encode, events)

    def _pay(self) -> str:
        """Send a record to the user's own topic, and return the id of its query."""
        with self.lock:
            draw = self._draw
            at = 1.7e9 + self.count
            token = f"payment {self.count}"
            payer = f"v{draw.randrange(300)}"
            payee = f"v{draw.randrange(300)}"
            amount = draw.choice((-2.0, 0.0, 0.5, 2.0, 7.0))
            relation = "refund" if amount < 0 else "pays"
            device = draw.choice((None, f"d{draw.randrange(20)}"))
            record = {
                "id": token,
                "at": at,
                "payer": payer,
                "payee": payee,
                "type": relation,
                "amount": amount,
                "device": device,
                "verdict": draw.choice("xy"),
            }
            for settled in (False, True):  # `where` passes over the first
                self._produce(SOURCE, json.dumps(record | {"settled": settled}), payer.encode())
            first = {"time": at, "graph": "mapped", "record_continues": True}
            later = first | {"same_record": True}
            last = later | {"record_continues": False}
            self.note(Interaction(payer, payee, relation, {"amount": amount}, amount, **first))
            if device:
                self.note(Interaction(payer, device, target_kind="device", **later))
            self.note(
                Features(payer, {"last": amount}, **later),
                Query(payee, token, **later),
                Label(payee, record["verdict"], **last),
            )
            return token

    def run(self) -> None:
        while rate := self.rate:
            with self.lock:
                before = self.count
                start = time.monotonic()
                while self.count < before + rate // 10:
                    self._put_one()
                self._producer.poll(0)
                seconds = (self.count - before) / rate  # a burst earns a longer pause
            time.sleep(max(0.001, start + seconds - time.monotonic()))

    def put(
        self, topic: str, events: list[GraphEvent], key: bytes | None = None, partition: int = -1
    ) -> None:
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

    def _produce(
        self,
        topic: str,
        value: str | bytes | None,
        key: bytes | None,
        partition: int = -1,
        bad: bool = False,
    ) -> None:
        self._producer.produce(
            topic,
            value,
            key,
            partition,
            timestamp=self._stamp,
            on_delivery=partial(self._delivered, bad),
        )

    def _put_one(self) -> None:
        draw = self._draw
        if self._enriched and draw.random() < 0.02:
            self._pay()
        if self._payments is not None and draw.random() < _BURST_CHANCE:
            payment = self._send_payments(draw.randint(1, _LONGEST_BURST))
            if self._enriched and draw.random() < _BURSTS_REVIEWED:
                self._review(payment.payer)
        if draw.random() < 0.002:
            topic = draw.choice([topic for topic in self._topics.inputs if topic != self.avoiding])
            self._produce(topic, draw.choice(_BAD_VALUES), draw.choice(_ODD_KEYS), bad=True)
        [stream] = draw.choices(list(self._weights), list(self._weights.values()))
        events = [next(stream) for _ in range(draw.choice((1, 1, 1, 3)))]
        if events[0].graph.startswith("ordered"):
            for graph, run in itertools.groupby(events, lambda event: event.graph):
                self.put(self._topics.events, list(run), graph.encode())
        else:
            topic = self._typed.get(type(events[0]), self._topics.events)
            if topic == self.avoiding:
                topic = self._topics.events
            self.put(topic, events, draw.choice(_ODD_KEYS))

    def _send_payments(self, count: int) -> Payment:
        """Send so many payments and the chargebacks among them, and return the last.

        They share a key, so the workers read them in this order.
        """
        for record in self._payments:
            self._produce(payments.TOPIC, json.dumps(record._asdict()), payments.GRAPH.encode())
            self._payments_sent.append(record)
            self.count += len(payments.events_of(record))
            if isinstance(record, Payment):
                count -= 1
                if not count:
                    return record
        raise AssertionError("the payments have no end")

    def _review(self, account: str) -> None:
        """Confirm or clear an account. The verdict may overtake the payment that adds it."""
        label = Label(account, self._draw.choice((payments.CASE, "ok")), graph=payments.GRAPH)
        for verdict in review(label, None, self._draw):
            self.put(self._topics.events, [verdict], payments.GRAPH.encode())

    def _delivered(self, bad: bool, error: KafkaError | None, message: Message) -> None:
        if error:
            self.failures[error.str()] += 1
        elif bad:
            self.bad.add(where(message.topic(), message.partition(), message.offset(), 0))
