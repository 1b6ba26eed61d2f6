"""Describe and create topics, and find out whether a worker runs."""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from itertools import combinations

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from stream_app.kafka.client import clients
from stream_app.kafka.client.connection import BrokerError, Connection
from stream_app.kafka.client.topics import DEFAULT_PARTITIONS, POLICY, Topics

_SETTLE_SECONDS = 20  # for a new topic to show in the metadata
_DEFAULT_REPLICATION = -1  # asks for the broker's own factor
_SETTING_REFUSALS = (
    errors.PolicyViolationError,
    errors.InvalidConfigurationError,
    errors.InvalidRequestError,
)


@dataclass(frozen=True)
class TopicDescription:
    """A topic as the cluster has it. `settings` is empty without the right to read them.

    If the topic has just been created, `left_out` has the settings that the cluster refused.
    """

    partitions: int
    replicas: int
    settings: Mapping[str, str | None]
    left_out: tuple[str, ...] = ()

    @property
    def policy(self) -> str | None:
        return self.settings.get(POLICY)


async def survey(
    connection: Connection,
    names: Collection[str],
    create: bool,
    partitions: int = DEFAULT_PARTITIONS,
) -> dict[str, TopicDescription]:
    """Describe those of `names` that exist. With `create`, first create the others.

    It is no error if the topic of alerts cannot be created.
    """
    async with _open_admin(connection) as admin:
        found = await _describe(admin, names)
        missing = [name for name in names if name not in found]
        if not (create and missing):
            return found
        created = await _create(admin, Topics(connection.prefix), missing, found, partitions)
        expected = {*found, *created}
        async with asyncio.timeout(_SETTLE_SECONDS):
            found = await _describe(admin, names)
            while not expected.issubset(found):
                await asyncio.sleep(0.05)
                found = await _describe(admin, names)
    for name, left_out in created.items():
        found[name] = replace(found[name], left_out=left_out)
    return found


async def topic_exists(connection: Connection, name: str) -> bool:
    return name in await survey(connection, [name], create=False)


async def has_worker(connection: Connection) -> bool:
    """Whether any worker is a member of the prefix's group."""
    async with _open_admin(connection) as admin:
        try:
            [response] = await admin.describe_consumer_groups([Topics(connection.prefix).group])
        except errors.GroupCoordinatorNotAvailableError:
            return False  # the cluster has never had a group, or is starting
    [group] = response.to_object()["groups"]
    return bool(group["members"])


@asynccontextmanager
async def _open_admin(connection: Connection) -> AsyncIterator[AIOKafkaAdminClient]:
    await connection.check()
    admin = clients.admin_client(connection)
    try:
        with connection.explained():
            await admin.start()
            yield admin
    finally:
        await admin.close()


async def _describe(
    admin: AIOKafkaAdminClient, names: Collection[str]
) -> dict[str, TopicDescription]:
    # All topics are listed. Asking for one by name could make the broker create it.
    partitions = {topic["topic"]: topic["partitions"] for topic in await admin.describe_topics()}
    existing = [name for name in names if partitions.get(name)]
    found = {}
    for name, settings in (await _read_settings(admin, existing)).items():
        replicas = min(len(partition["replicas"]) for partition in partitions[name])
        found[name] = TopicDescription(len(partitions[name]), replicas, settings)
    return found


async def _read_settings(
    admin: AIOKafkaAdminClient, names: list[str]
) -> dict[str, dict[str, str | None]]:
    """Each topic's settings. A topic is left out if the broker asked has yet to hear of it."""
    settings: dict[str, dict[str, str | None]] = {name: {} for name in names}
    resources = [ConfigResource(ConfigResourceType.TOPIC, name) for name in names]
    try:
        responses = await admin.describe_configs(resources)
    except errors.IncompatibleBrokerVersion:  # a hosted service may not offer this request
        return settings
    for response in responses:
        for code, _, _, name, entries in response.resources:
            if errors.for_code(code) is errors.UnknownTopicOrPartitionError:
                del settings[name]
            else:
                settings[name] = {key: value for key, value, *_ in entries}
    return settings


async def _create(
    admin: AIOKafkaAdminClient,
    topics: Topics,
    missing: list[str],
    found: Mapping[str, TopicDescription],
    partitions: int,
) -> dict[str, tuple[str, ...]]:
    """Create topics with as many of their settings as the cluster allows.

    Return, for each topic that now exists, the settings that it was created without.
    """
    # The journal and the changelog need equal partition counts.
    internal_counts = [found[name].partitions for name in topics.internal if name in found]
    internal_count = internal_counts[0] if internal_counts else partitions
    untried = {name: _fallbacks(topics.settings[name]) for name in missing}
    created = {}
    forbidden = []
    while untried:
        tried = {name: fallbacks.pop(0) for name, fallbacks in untried.items()}
        requests = []
        for name, settings in tried.items():
            count = internal_count if name in topics.internal else partitions
            requests.append(NewTopic(name, count, _DEFAULT_REPLICATION, {}, settings))
        response = await admin.create_topics(requests)
        for name, code, message in response.topic_errors:
            error = errors.for_code(code)
            if error in _SETTING_REFUSALS and untried[name]:
                continue
            del untried[name]
            if error is errors.NoError:
                created[name] = tuple(
                    f"{key}={value}"
                    for key, value in topics.settings[name].items()
                    if key not in tried[name]
                )
            elif error is errors.TopicAlreadyExistsError:
                created[name] = ()
            elif name == topics.alerts:
                continue
            elif error is errors.TopicAuthorizationFailedError:
                forbidden.append(name)
            else:
                raise BrokerError(f"cannot create {name}: {message}")
    if forbidden:
        raise BrokerError(
            "missing, or hidden from this user, who may not create topics: "
            f"{', '.join(forbidden)}. Have an administrator run `spinestream topics --create` "
            "and grant the rights that it lists"
        )
    return created


def _fallbacks(settings: dict[str, str]) -> list[dict[str, str]]:
    """The settings, and then ever fewer of them. Only compaction is never left out.

    >>> _fallbacks({"cleanup.policy": "compact", "segment.ms": "1"})
    [{'cleanup.policy': 'compact', 'segment.ms': '1'}, {'cleanup.policy': 'compact'}]
    """
    optional = [key for key, value in settings.items() if (key, value) != (POLICY, "compact")]
    fallbacks = []
    for count in range(len(optional) + 1):
        for dropped in combinations(optional, count):
            fallbacks.append({key: value for key, value in settings.items() if key not in dropped})
    return fallbacks
