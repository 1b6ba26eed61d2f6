"""Whether a worker can run on the topics as a cluster has them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from stream_app.kafka.topics import POLICY, Found, Topics

BATCH_BYTES = 1_000_000  # no batch of ours is larger
_LEAST_KEPT = {"retention.ms": 600_000, "retention.bytes": 64 << 20}  # of the journal
_LEAST_AGE_MS = 600_000  # a write is tried again for half as long
_AGE_LIMITS = ("message.timestamp.before.max.ms", "message.timestamp.difference.max.ms")


class Fitness(NamedTuple):
    """A worker does not start with `faults`. With `doubts` it may fail later, so it warns, and a check does not pass.

    `remarks` are only said.
    """

    faults: list[str]
    doubts: list[str]
    remarks: list[str]


def judge(topics: Topics, found: Mapping[str, Found]) -> Fitness:
    faults, doubts, remarks = fitness = Fitness([], [], [])
    if missing := [name for name in topics.settings if name not in (*found, topics.alerts)]:
        faults.append(
            f"missing, or hidden from this user: {', '.join(missing)}. Create them with `spinestream topics --create`"
        )
    if hidden := [name for name, topic in found.items() if topic.policy is None]:
        said = doubts if hidden != [topics.alerts] else remarks
        said.append(f"cannot check the settings of {', '.join(hidden)}; grant this user DescribeConfigs")
    journal, changelog = found.get(topics.journal), found.get(topics.changelog)
    if journal and changelog and journal.partitions != changelog.partitions:
        faults.append(
            f"{topics.changelog} has {changelog.partitions} partitions and {topics.journal} has {journal.partitions}, "
            "but each journal partition keeps its state in the changelog partition of the same number. "
            "If they are still empty, create them again with equal counts; otherwise use a new --prefix"
        )
    if journal:
        doubts += _short_retention(topics.journal, journal)
    for name, topic in found.items():
        _judge_policy(topics, name, topic, fitness)
        if name == topics.events:  # a worker only reads it, but `send` writes
            remarks += _too_small(name, topic)
        elif name not in topics.inputs:
            faults += _too_small(name, topic)
            doubts += _unwritable(name, topic)
        if topic.left_out:
            remarks.append(f"{name} was created without {', '.join(topic.left_out)}, which the cluster refuses")
    return fitness


def _judge_policy(topics: Topics, name: str, topic: Found, fitness: Fitness) -> None:
    if topic.policy is None:
        return
    has = f"{name} has {POLICY}={topic.policy}"
    if name == topics.changelog:
        if topic.policy != "compact":
            loss = "retention would delete saved state" if "delete" in topic.policy else "it would grow without end"
            fitness.faults.append(f"{has}, so {loss}; set {POLICY}=compact")
    elif "compact" in topic.policy:
        if name == topics.rejected:
            fitness.faults.append(f"{has}, so it refuses a rejection that names no graph; set {POLICY}=delete")
        elif name in (*topics.outputs, topics.alerts):
            fitness.remarks.append(f"{has}, so it keeps only each graph's last output; set {POLICY}=delete")
        else:
            fitness.faults.append(f"{has}, so compaction would drop events; set {POLICY}=delete")


def _too_small(name: str, topic: Found) -> Iterator[str]:
    for key, value in _below(topic, dict.fromkeys(("max.message.bytes", "segment.bytes"), BATCH_BYTES)):
        yield f"{name} has {key}={value}, so it refuses a large batch; set it to at least {BATCH_BYTES}"


def _short_retention(name: str, topic: Found) -> Iterator[str]:
    for key, value in _below(topic, _LEAST_KEPT):
        yield f"{name} has {key}={value}, so it may lose what no checkpoint covers; set at least {_LEAST_KEPT[key]}"


def _unwritable(name: str, topic: Found) -> Iterator[str]:
    if (least := _number(topic, "min.insync.replicas")) > topic.replicas:
        yield f"{name} has min.insync.replicas={least}, above its replication factor of {topic.replicas}; lower it"
    if topic.settings.get("message.timestamp.type") != "LogAppendTime":
        for key, value in _below(topic, dict.fromkeys(_AGE_LIMITS, _LEAST_AGE_MS)):
            yield f"{name} has {key}={value}, so it refuses a write that was held up; set at least {_LEAST_AGE_MS}"


def _below(topic: Found, least: Mapping[str, int]) -> list[tuple[str, int]]:
    return [(key, value) for key in least if 0 <= (value := _number(topic, key)) < least[key]]


def _number(topic: Found, key: str) -> int:
    """A setting, or -1 if it is unknown or has no limit."""
    value = topic.settings.get(key) or ""
    return int(value) if value.isdecimal() else -1
