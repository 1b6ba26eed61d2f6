"""The topics under a prefix: their names and settings, and the rights that their users need."""

from typing import NamedTuple

DEFAULT_PARTITIONS = 4
POLICY = "cleanup.policy"

# The internal topics, by the end of their names, and the settings that they are created with.
JOURNAL = "journal"
CHANGELOG = "state-changelog"
INTERNAL: dict[str, dict[str, str]] = {
    JOURNAL: {POLICY: "delete"},
    CHANGELOG: {
        POLICY: "compact",
        # A cold start reads all that compaction has not yet removed.
        "segment.bytes": str(32 << 20),
        "segment.ms": "600000",
        "delete.retention.ms": "3600000",
    },
}


class Topics:
    """The names that one deployment uses."""

    def __init__(self, prefix: str) -> None:
        self.queries = f"{prefix}.queries"
        self.labels = f"{prefix}.labels"
        self.graph_updates = f"{prefix}.graph-updates"
        self.events = f"{prefix}.events"
        self.inputs = (self.queries, self.labels, self.graph_updates, self.events)
        self.predictions = f"{prefix}.predictions"
        self.mistakes = f"{prefix}.mistakes"
        self.spines = f"{prefix}.spines"
        self.rejected = f"{prefix}.rejected"
        self.outputs = (self.predictions, self.mistakes, self.spines, self.rejected)
        # An output that a cluster may lack until a graph has `alert_above`.
        self.alerts = f"{prefix}.alerts"
        self.journal = f"{prefix}.{JOURNAL}"
        self.changelog = f"{prefix}.{CHANGELOG}"
        self.internal = (self.journal, self.changelog)
        self.group = f"{prefix}.workers"
        # Every topic's settings. Events are keyed by graph, so compaction would drop all but each
        # graph's last.
        self.settings = {
            name: {POLICY: "delete"} for name in (*self.inputs, *self.outputs, self.alerts)
        }
        self.settings |= {f"{prefix}.{name}": settings for name, settings in INTERNAL.items()}

    def role(self, name: str) -> str:
        if name in self.inputs:
            return "input"
        if name in self.outputs:
            return "output"
        return "output, optional" if name == self.alerts else "internal"

    def in_words(self, resources: tuple[str, ...]) -> str:
        """What a `Right` is on, for a user to read."""
        phrases = {
            tuple(self.settings): "every topic",
            self.inputs: "the input topics",
            self.outputs: "the output topics",
            self.internal: "the internal topics",
            (self.group,): f"group {self.group}",
        }
        return phrases.get(resources) or ", ".join(resources)


class Right(NamedTuple):
    """The ACL operations that a kind of user needs on some topics, or on the workers' group."""

    who: str
    operations: tuple[str, ...]
    on: tuple[str, ...]


def rights(topics: Topics) -> list[Right]:
    """List what a cluster with ACLs must allow. Read and Write each imply Describe."""
    every = tuple(topics.settings)
    group = (topics.group,)
    return [
        Right("topics --create", ("Create", "Describe", "DescribeConfigs"), every),
        Right("topics --check", ("Describe", "DescribeConfigs"), every),
        Right("worker", ("DescribeConfigs",), every),
        Right("worker", ("Read",), topics.inputs),
        Right("worker", ("Write",), topics.outputs),
        Right("worker", ("Read", "Write"), topics.internal),
        Right("worker", ("Read",), group),
        Right("worker, for alerts", ("Write",), (topics.alerts,)),
        Right("send", ("Write",), (topics.events,)),
        Right("watch", ("Read",), topics.outputs),
        Right("watch, for alerts", ("Read",), (topics.alerts,)),
        Right("watch and serve, to see workers", ("Describe",), group),
        Right("replay --broker", ("Write",), (topics.events,)),
        Right("replay --broker", ("Read",), topics.outputs),
        Right("replay --broker", ("Describe",), group),
        Right("journal", ("Read",), (topics.journal,)),
        Right("serve", ("Read",), topics.internal),
        Right("serve, for rejections", ("Read",), (topics.rejected, topics.mistakes)),
        Right("serve, for writing", ("Write",), (topics.events,)),
        Right("state list, state export", ("Read",), topics.internal),
        Right("state import", ("Read",), topics.internal),
        Right("state import", ("Write",), (topics.journal,)),
        Right("any writer, before Kafka 2.8", ("IdempotentWrite",), ("the cluster",)),
    ]
