"""Everything that appears on the output topics, as another Kafka client reads it."""

import json
import threading

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from stream_app.kafka.client.topics import Topics

Key = tuple[object, ...]

# Beside its type, graph and `applied`, this field tells an output from others of the same event.
_DISTINGUISHING_FIELD = {"mistakes": "learner", "alert": "vertex"}


def key_of(output: dict) -> Key:
    """What identifies an output. Two with the same key are copies of one output."""
    if output["type"] == "rejected":
        # A recreated topic uses its offsets again, so the place alone is not enough.
        return "rejected", output["where"], output["reason"]
    field = _DISTINGUISHING_FIELD.get(output["type"])
    return output["type"], output["graph"], output["applied"], output.get(field)


def is_valid_repeat(earlier: bytes, repeat: bytes) -> bool:
    """A repeat must be identical to the copy before it, unless it has a higher `revision`."""
    if repeat == earlier:
        return True
    return json.loads(repeat).get("revision", 0) > json.loads(earlier).get("revision", 0)


class OutputCollector(threading.Thread):
    """Reads the output topics until `running` is false and nothing more comes."""

    def __init__(
        self, broker: str, topics: Topics, partitions: int, start: int = OFFSET_BEGINNING
    ) -> None:
        super().__init__(daemon=True)
        self.running = True
        self.latest: dict[Key, bytes] = {}  # the last copy of each output
        self.answered: set[str | None] = set()  # the ids of queries and reports
        self.repeats = 0
        self.revised_repeats = 0  # those that differ, with a higher revision
        self.invalid_repeats: list[tuple[bytes, bytes]] = []
        self._consumer = Consumer(
            {
                "bootstrap.servers": broker,
                "group.id": "unused",
                "enable.auto.commit": False,
                "fetch.wait.max.ms": 50,
                "reconnect.backoff.max.ms": 500,
                "log_level": 0,
            }
        )
        assignment = [
            TopicPartition(topic, number, start)
            for topic in (*topics.outputs, topics.alerts)
            for number in range(partitions)
        ]
        self._consumer.assign(assignment)

    def run(self) -> None:
        while True:
            is_last_look = not self.running
            messages = self._consumer.consume(1000, 2 if is_last_look else 0.1)
            if is_last_look and not messages:
                break
            for message in messages:
                if not message.error():
                    self._note(message.value())
        self._consumer.close()

    def _note(self, value: bytes) -> None:
        output = json.loads(value)
        key = key_of(output)
        earlier = self.latest.get(key)
        if earlier is not None:
            self.repeats += 1
            if not is_valid_repeat(earlier, value):
                self.invalid_repeats.append((earlier, value))
            elif value != earlier:
                self.revised_repeats += 1
        self.latest[key] = value
        self.answered.add(output.get("id"))
