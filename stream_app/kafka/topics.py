"""The topics under a prefix: their names and settings, and making sure that a cluster has them."""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from stream_app.kafka import frozen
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
_SETTING_REFUSALS = (errors.PolicyViolationError, errors.InvalidConfigurationError, errors.InvalidRequestError)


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
    """A topic as the cluster has it. `settings` is empty without the right to read them.

    `left_out` has the settings that the cluster has just refused to create it with.
    """

    partitions: int
    replicas: int
    settings: Mapping[str, str | None]
    left_out: tuple[str, ...] = ()

    @property
    def policy(self) -> str | None:
        return self.settings.get(POLICY)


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
        Right("any writer, before Kafka 2.8", ("IdempotentWrite",), ("the cluster",)),
    ]


async def survey(
    connection: Connection, names: Collection[str], create: bool, partitions: int = DEFAULT_PARTITIONS
) -> dict[str, Found]:
    """Describe those of `names` that exist, after creating the others if `create`. Alerts are left out if refused."""
    async with _admin(connection) as admin:
        found = await _described(admin, names)
        if create and (missing := [name for name in names if name not in found]):
            made = await _create(admin, Topics(connection.prefix), missing, found, partitions)
            wanted = {*found, *made}
            async with asyncio.timeout(_SETTLE_SECONDS):
                while wanted - (found := await _described(admin, names)).keys():
                    await asyncio.sleep(0.05)
            found |= {name: replace(found[name], left_out=left_out) for name, left_out in made.items()}
    return found


async def has_worker(connection: Connection) -> bool:
    """Whether any worker is a member of the prefix's group."""
    async with _admin(connection) as admin:
        try:
            (response,) = await admin.describe_consumer_groups([Topics(connection.prefix).group])
        except errors.GroupCoordinatorNotAvailableError:  # the cluster has never had a group, or is starting
            return False
    return bool(response.to_object()["groups"][0]["members"])


@asynccontextmanager
async def _admin(connection: Connection) -> AsyncIterator[AIOKafkaAdminClient]:
    await connection.check()
    admin = AIOKafkaAdminClient(**connection.client_options())
    frozen.go_around(admin._client)
    try:
        with connection.explained():
            await admin.start()
            yield admin
    finally:
        await admin.close()


async def _described(admin: AIOKafkaAdminClient, names: Collection[str]) -> dict[str, Found]:
    # Asking about a topic by name could make the broker create it, with the wrong settings.
    listed = {topic["topic"]: topic["partitions"] for topic in await admin.describe_topics()}
    there = [name for name in names if listed.get(name)]
    answers: dict[str, tuple[int, Any]] = {}
    with suppress(errors.IncompatibleBrokerVersion):  # a service need not tell of settings at all
        for response in await admin.describe_configs(
            [ConfigResource(ConfigResourceType.TOPIC, name) for name in there]
        ):
            answers |= {name: (code, entries) for code, _, _, name, entries in response.resources}
    found = {}
    for name in there:
        code, entries = answers.get(name, (0, ()))
        if errors.for_code(code) is not errors.UnknownTopicOrPartitionError:  # another node has yet to hear of it
            replicas = min(len(partition["replicas"]) for partition in listed[name])
            found[name] = Found(len(listed[name]), replicas, {entry[0]: entry[1] for entry in entries})
    return found


async def _create(
    admin: AIOKafkaAdminClient, topics: Topics, missing: list[str], found: Mapping[str, Found], partitions: int
) -> dict[str, tuple[str, ...]]:
    """Create topics with as many of their settings as the cluster allows. Return what each was made without."""
    internal = topics.internal
    shared = next((found[name].partitions for name in internal if name in found), partitions)
    choices = {name: _choices(topics.settings[name]) for name in missing}
    made, forbidden = {}, []
    while choices:
        tried = {name: left.pop(0) for name, left in choices.items()}
        # A replication factor of -1, with no assignments, asks for the broker's default.
        wanted = [NewTopic(name, shared if name in internal else partitions, -1, {}, tried[name]) for name in tried]
        for name, code, message in (await admin.create_topics(wanted)).topic_errors:
            error = errors.for_code(code)
            if error in _SETTING_REFUSALS and choices[name]:
                continue
            del choices[name]
            if error is errors.NoError:
                made[name] = tuple(f"{k}={v}" for k, v in topics.settings[name].items() if k not in tried[name])
            elif error is errors.TopicAlreadyExistsError:
                made[name] = ()
            elif name == topics.alerts:
                continue
            elif error is errors.TopicAuthorizationFailedError:
                forbidden.append(name)
            else:
                raise BrokerError(f"cannot create {name}: {message}")
    if forbidden:
        raise BrokerError(
            f"missing, or hidden from this user, who may not create topics: {', '.join(forbidden)}. "
            "Have an administrator run `spinestream topics --create` and grant the rights that it lists"
        )
    return made


def _choices(settings: dict[str, str]) -> list[dict[str, str]]:
    """The settings, and then ever fewer of them. Only compaction cannot be done without."""
    spare = [key for key in settings if (key, settings[key]) != (POLICY, "compact")]
    dropped = (keys for count in range(len(spare) + 1) for keys in combinations(spare, count))
    return [{key: value for key, value in settings.items() if key not in keys} for keys in dropped]
