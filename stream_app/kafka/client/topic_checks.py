"""Whether a worker can run on the topics as a cluster has them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from stream_app.kafka.client.admin import TopicDescription
from stream_app.kafka.client.topics import POLICY, Topics

BATCH_BYTES = 1_000_000  # no batch of ours is larger

# The least values that some settings should have.
_MIN_SIZES = {"max.message.bytes": BATCH_BYTES, "segment.bytes": BATCH_BYTES}
_MIN_JOURNAL_RETENTION = {"retention.ms": 600_000, "retention.bytes": 64 << 20}
_MIN_RECORD_AGES = {  # twice as long as a write is retried
    "message.timestamp.before.max.ms": 600_000,
    "message.timestamp.difference.max.ms": 600_000,
}


@dataclass
class TopicFindings:
    """Sentences for the user, by how serious they are.

    A worker does not start with `errors`. With `warnings` it starts but may fail later, and
    `topics --check` does not pass. `notes` are only shown.
    """

    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check_topics(topics: Topics, found: Mapping[str, TopicDescription]) -> TopicFindings:
    findings = TopicFindings()
    _check_presence(topics, found, findings)
    _check_journal(topics, found, findings)
    for name, topic in found.items():
        _check_policy(topics, name, topic, findings)
        if name == topics.events:  # a worker only reads it, but `send` writes
            findings.notes += _too_small(name, topic)
        elif name not in topics.inputs:
            findings.errors += _too_small(name, topic)
            findings.warnings += _unwritable(name, topic)
        if topic.left_out:
            findings.notes.append(
                f"{name} was created without {', '.join(topic.left_out)}, which the cluster refuses"
            )
    return findings


def _check_presence(
    topics: Topics, found: Mapping[str, TopicDescription], findings: TopicFindings
) -> None:
    missing = [name for name in topics.settings if name not in found and name != topics.alerts]
    if missing:
        findings.errors.append(
            f"missing, or hidden from this user: {', '.join(missing)}. "
            "Create them with `spinestream topics --create`"
        )
    unchecked = [name for name, topic in found.items() if topic.policy is None]
    if unchecked:
        sentences = findings.notes if unchecked == [topics.alerts] else findings.warnings
        sentences.append(
            f"cannot check the settings of {', '.join(unchecked)}; grant this user DescribeConfigs"
        )


def _check_journal(
    topics: Topics, found: Mapping[str, TopicDescription], findings: TopicFindings
) -> None:
    journal = found.get(topics.journal)
    if journal is None:
        return
    changelog = found.get(topics.changelog)
    if changelog and changelog.partitions != journal.partitions:
        findings.errors.append(
            f"{topics.changelog} has {changelog.partitions} partitions and {topics.journal} has "
            f"{journal.partitions}, but each journal partition keeps its state in the changelog "
            "partition of the same number. If they are still empty, create them again with equal "
            "counts; otherwise use a new --prefix"
        )
    for key, value, least in _too_low(journal, _MIN_JOURNAL_RETENTION):
        findings.warnings.append(
            f"{topics.journal} has {key}={value}, so it may lose what no checkpoint covers; "
            f"set at least {least}"
        )


def _check_policy(
    topics: Topics, name: str, topic: TopicDescription, findings: TopicFindings
) -> None:
    if topic.policy is None:
        return

    def sentence(consequence: str, right_policy: str) -> str:
        return f"{name} has {POLICY}={topic.policy}, so {consequence}; set {POLICY}={right_policy}"

    if name == topics.changelog:
        if "delete" in topic.policy:
            findings.errors.append(sentence("retention would delete saved state", "compact"))
        elif topic.policy != "compact":
            findings.errors.append(sentence("it would grow without end", "compact"))
    elif "compact" in topic.policy:
        if name == topics.rejected:
            findings.errors.append(sentence("it refuses a rejection that names no graph", "delete"))
        elif name in (*topics.outputs, topics.alerts):
            findings.notes.append(sentence("it keeps only each graph's last output", "delete"))
        else:
            findings.errors.append(sentence("compaction would drop events", "delete"))


def _too_small(name: str, topic: TopicDescription) -> Iterator[str]:
    for key, value, least in _too_low(topic, _MIN_SIZES):
        yield f"{name} has {key}={value}, so it refuses a large batch; set it to at least {least}"


def _unwritable(name: str, topic: TopicDescription) -> Iterator[str]:
    in_sync = _number(topic, "min.insync.replicas")
    if in_sync is not None and in_sync > topic.replicas:
        yield (
            f"{name} has min.insync.replicas={in_sync}, "
            f"above its replication factor of {topic.replicas}; lower it"
        )
    if topic.settings.get("message.timestamp.type") != "LogAppendTime":
        for key, value, least in _too_low(topic, _MIN_RECORD_AGES):
            yield (
                f"{name} has {key}={value}, so it refuses a write that was held up; "
                f"set at least {least}"
            )


def _too_low(topic: TopicDescription, minima: Mapping[str, int]) -> Iterator[tuple[str, int, int]]:
    """The key, the value and the minimum of each setting that is below its minimum."""
    for key, least in minima.items():
        value = _number(topic, key)
        if value is not None and value < least:
            yield key, value, least


def _number(topic: TopicDescription, key: str) -> int | None:
    """A setting, or None if it is unknown or is -1, which means no limit."""
    value = topic.settings.get(key) or ""
    return int(value) if value.isdecimal() else None
