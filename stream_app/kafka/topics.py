"""The topics under a prefix: their names and settings, and making sure that a cluster has them."""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import NamedTuple

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from stream_app.kafka.connection import BrokerError, Connection

DEFAULT_PARTITIONS = 4
POLICY = "cleanup.policy"

# The internal topics, by the end of their names, and the settings that they are created with.
JOURNAL, CHANGELOG = "journal", "state-changelog"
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

_SETTLE_SECONDS = 20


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
        self.alerts = f"{prefix}.alerts"  # an output that a cluster may lack until a graph has `alert_above`
        self.journal = f"{prefix}.{JOURNAL}"
        self.changelog = f"{prefix}.{CHANGELOG}"
        self.internal = (self.journal, self.changelog)
        self.group = f"{prefix}.workers"
        # Every topic's settings. Events are keyed by graph, so compaction would drop all but each graph's last.
        self.settings = {name: {POLICY: "delete"} for name in (*self.inputs, *self.outputs, self.alerts)}
        self.settings |= {f"{prefix}.{name}": settings for name, settings in INTERNAL.items()}


@dataclass(frozen=True)
class Found:
    """A topic as the cluster has it. `policy` is None without the right to read its settings."""

    partitions: int
    policy: str | None


class Right(NamedTuple):
    """The ACL operations that a kind of user needs on some topics, or on the workers' group."""

    who: str
    operations: tuple[str, ...]
    on: tuple[str, ...]


def rights(topics: Topics) -> list[Right]:
    """List what a cluster with ACLs must allow. Read and Write each imply Describe."""
    every, group = tuple(topics.settings), (topics.group,)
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
        Right("serve, for writing", ("Write",), (topics.events,)),
        Right("state list, state export", ("Read",), topics.internal),
        Right("state import", ("Read",), topics.internal),
        Right("state import", ("Write",), (topics.journal,)),
    ]


async def survey(
    connection: Connection, names: Collection[str], create: bool, partitions: int = DEFAULT_PARTITIONS
) -> dict[str, Found]:
    """Describe those of `names` that exist, after creating the others if `create`. Alerts are left out if refused."""
    async with _admin(connection) as admin:
        counts = await _partition_counts(admin, names)
        if create and (missing := [name for name in names if name not in counts]):
            wanted = {*counts, *await _create(admin, Topics(connection.prefix), missing, counts, partitions)}
            async with asyncio.timeout(_SETTLE_SECONDS):
                while wanted - (counts := await _partition_counts(admin, names)).keys():
                    await asyncio.sleep(0.05)
        policies = await _policies(admin, counts)
    return {name: Found(count, policies.get(name)) for name, count in counts.items()}


async def has_worker(connection: Connection) -> bool:
    """Whether any worker is a member of the prefix's group."""
    async with _admin(connection) as admin:
        try:
            (response,) = await admin.describe_consumer_groups([Topics(connection.prefix).group])
        except errors.GroupCoordinatorNotAvailableError:  # the cluster has never had a group, or is starting
            return False
    return bool(response.to_object()["groups"][0]["members"])


def unchecked(found: Mapping[str, Found]) -> list[str]:
    """Say which topics' settings this user may not read."""
    names = ", ".join(name for name, topic in found.items() if topic.policy is None)
    return [f"cannot check the {POLICY} of {names}; grant this user DescribeConfigs"] if names else []


def faults(topics: Topics, found: Mapping[str, Found]) -> list[str]:
    """Say what keeps a worker from running on these topics."""
    wrong = []
    if missing := [name for name in topics.settings if name not in (*found, topics.alerts)]:
        wrong.append(
            f"missing, or hidden from this user: {', '.join(missing)}. Create them with `spinestream topics --create`"
        )
    journal = found.get(topics.journal)
    for name, topic in found.items():
        wanted = topics.settings[name][POLICY]
        if topic.policy not in (wanted, None) and name not in (*topics.outputs, topics.alerts):
            loss = "retention would delete saved state" if wanted == "compact" else "compaction would drop events"
            wrong.append(f"{name} has {POLICY}={topic.policy}, so {loss}; set {POLICY}={wanted}")
        if name == topics.changelog and journal and topic.partitions != journal.partitions:
            wrong.append(
                f"{name} has {topic.partitions} partitions and {topics.journal} has {journal.partitions}, but each "
                "journal partition keeps its state in the changelog partition of the same number. "
                "If they are still empty, create them again with equal counts; otherwise use a new --prefix"
            )
    return wrong


@asynccontextmanager
async def _admin(connection: Connection) -> AsyncIterator[AIOKafkaAdminClient]:
    await connection.check()
    admin = AIOKafkaAdminClient(**connection.client_options())
    try:
        with connection.explained():
            await admin.start()
            yield admin
    finally:
        await admin.close()


async def _partition_counts(admin: AIOKafkaAdminClient, names: Collection[str]) -> dict[str, int]:
    # Asking about a topic by name could make the broker create it, with the wrong settings.
    listed = {topic["topic"]: len(topic["partitions"]) for topic in await admin.describe_topics()}
    return {name: listed[name] for name in names if listed.get(name)}


async def _policies(admin: AIOKafkaAdminClient, names: Collection[str]) -> dict[str, str]:
    resources = [ConfigResource(ConfigResourceType.TOPIC, name, {POLICY: None}) for name in names]
    return {
        name: entries[0][1]
        for response in await admin.describe_configs(resources)
        for code, _, _, name, entries in response.resources
        if not code
    }


async def _create(
    admin: AIOKafkaAdminClient, topics: Topics, missing: list[str], counts: Mapping[str, int], partitions: int
) -> list[str]:
    internal = topics.internal
    shared = next((counts[name] for name in internal if name in counts), partitions)
    # A replication factor of -1, with no assignments, asks for the broker's default.
    wanted = [
        NewTopic(name, shared if name in internal else partitions, -1, {}, topics.settings[name]) for name in missing
    ]
    response = await admin.create_topics(wanted)
    made, refused = [], []
    for name, code, message in response.topic_errors:
        if errors.for_code(code) in (errors.NoError, errors.TopicAlreadyExistsError):
            made.append(name)
        elif name == topics.alerts:
            continue
        elif errors.for_code(code) is errors.TopicAuthorizationFailedError:
            refused.append(name)
        else:
            raise BrokerError(f"cannot create {name}: {message}")
    if refused:
        raise BrokerError(
            f"missing, or hidden from this user, who may not create topics: {', '.join(refused)}. "
            "Have an administrator run `spinestream topics --create` and grant the rights that it lists"
        )
    return made
