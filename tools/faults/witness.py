"""Everything that appears on the output topics, as another Kafka client reads it."""

import json
import threading

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from stream_app.kafka.topics import Topics

Key = tuple[object, ...]


def key_of(output: dict) -> Key:
    """Outputs with the same key must say the same. A recreated topic uses its places again, for other reasons."""
    if output["type"] == "rejected":
        return "rejected", output["where"], output["reason"]
    own = {"mistakes": "learner", "alert": "vertex"}.get(output["type"])
    return output["type"], output["graph"], output["applied"], output.get(own)


def keeps(first: bytes, repeat: bytes) -> bool:
    """Whether a repeat has every field of the first, with its value."""
    return json.loads(first).items() <= json.loads(repeat).items()


class Witness(threading.Thread):
    """`outputs` holds the first copy of each output, and `answered` the ids of queries and reports.

    `released` has the keys of the outputs that came while `upgrading` held, whose repeats may gain fields.
    """

    def __init__(self, broker: str, topics: Topics, partitions: int, start: int = OFFSET_BEGINNING) -> None:
        super().__init__(daemon=True)
        self.outputs: dict[Key, bytes] = {}
        self.answered: set[str | None] = set()
        self.repeats = self.differing = 0
        self.running = self.upgrading = True
        self.released: set[Key] = set()
        settings = {"group.id": "witness", "enable.auto.commit": False, "fetch.wait.max.ms": 50, "log_level": 0}
        self._consumer = Consumer({"bootstrap.servers": broker, "reconnect.backoff.max.ms": 500, **settings})
        self._consumer.assign(
            [TopicPartition(t, k, start) for t in (*topics.outputs, topics.alerts) for k in range(partitions)]
        )

    def run(self) -> None:
        while (messages := self._consumer.consume(1000, 0.1 if self.running else 2)) or self.running:
            for message in messages:
                if not message.error():
                    self._note(message.value())
        self._consumer.close()

    def _note(self, value: bytes) -> None:
        output = json.loads(value)
        if (key := key_of(output)) in self.outputs:
            self.repeats += 1
            first = self.outputs[key]
            self.differing += first != value and not (key in self.released and keeps(first, value))
        elif self.upgrading:
            self.released.add(key)
        self.outputs.setdefault(key, value)
        self.answered.add(output.get("id"))
