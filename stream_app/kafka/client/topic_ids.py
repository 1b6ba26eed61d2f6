"""Kafka's topic ids, which tell a topic from an earlier one of the same name.

aiokafka fetches by name, and knows no request that gives an id. So a reader notes the id before it
fetches, and trusts what it has fetched only once the partition's leader has given the same id
again.
"""

import asyncio
import base64
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from io import BytesIO

from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.conn import AIOKafkaConnection
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Schema,
    TaggedFields,
)

from stream_app.kafka.client import clients
from stream_app.kafka.client.connection import CHECK_SECONDS, Connection

# A new topic may end just where the old one did, and then no fetch shows the change.
IDLE_CHECK_SECONDS = 5
_RETRY_SECONDS = 0.1
_ID_BYTES = 16
_TEXT = CompactString("utf-8")

Address = tuple[str, int]


def differ(one: str | None, other: str | None) -> bool:
    """Whether two ids are known to be those of different topics. Before 2.8, Kafka has none."""
    return one is not None and other is not None and one != other


class TopicIds:
    """Asks for the topic ids of a consumer's partitions.

    It has connections of its own, so that no request waits behind a fetch.
    """

    def __init__(self, connection: Connection, consumer: AIOKafkaConsumer) -> None:
        self._connection = connection
        self._consumer = consumer
        self._links: dict[Address, AIOKafkaConnection] = {}
        self._connecting: defaultdict[Address, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def of(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, str | None]:
        """The id that each partition's leader has for its topic now.

        Raises `KafkaError` or `TimeoutError`.
        """
        async with asyncio.timeout(clients.request_seconds(self._connection)):
            while True:
                with suppress(errors.KafkaConnectionError, errors.LeaderNotAvailableError, OSError):
                    return await self._ask_leaders(partitions)
                await asyncio.sleep(_RETRY_SECONDS)

    def close(self) -> None:
        for link in self._links.values():
            link.close()

    async def _ask_leaders(
        self, partitions: Collection[TopicPartition]
    ) -> dict[TopicPartition, str | None]:
        by_leader: defaultdict[Address, list[TopicPartition]] = defaultdict(list)
        for partition in partitions:
            leader = await clients.leader(self._consumer, partition)
            by_leader[leader].append(partition)
        ids: dict[TopicPartition, str | None] = {}
        for leader, its_partitions in by_leader.items():
            by_topic = await self._ask(leader, {partition.topic for partition in its_partitions})
            ids |= {partition: by_topic[partition.topic] for partition in its_partitions}
        return ids

    async def _ask(self, address: Address, topics: set[str]) -> dict[str, str | None]:
        link = await self._link(address)
        try:
            response = await link.send(_TopicIdsRequest(topics))
        except NotImplementedError:  # the broker is too old for this request
            return dict.fromkeys(topics)
        except TimeoutError:
            link.close()
            raise
        ids = {}
        for topic in response.to_object()["topics"]:
            if topic["error_code"]:
                raise errors.for_code(topic["error_code"])(topic["name"])
            ids[topic["name"]] = topic["topic_id"]
        return ids

    async def _link(self, address: Address) -> AIOKafkaConnection:
        async with self._connecting[address]:
            if address not in self._links or not self._links[address].connected():
                self._links[address] = await self._connection.open(*address, CHECK_SECONDS)
            return self._links[address]


# Kafka's Metadata request, in a version that aiokafka lacks.


class _Id:
    """Sixteen bytes, which are all zero for no id.

    They are read into the text that Kafka's own tools show.
    """

    @staticmethod
    def encode(_: None) -> bytes:
        return bytes(_ID_BYTES)

    @staticmethod
    def decode(data: BytesIO) -> str | None:
        raw = data.read(_ID_BYTES)
        return base64.urlsafe_b64encode(raw).decode().rstrip("=") if any(raw) else None


class _MetadataResponse(Response):
    API_KEY = 3
    API_VERSION = 10
    _BROKERS = CompactArray(
        ("node_id", Int32),
        ("host", _TEXT),
        ("port", Int32),
        ("rack", _TEXT),
        ("tags", TaggedFields),
    )
    _PARTITIONS = CompactArray(
        ("error_code", Int16),
        ("partition", Int32),
        ("leader", Int32),
        ("leader_epoch", Int32),
        ("replicas", CompactArray(Int32)),
        ("in_sync_replicas", CompactArray(Int32)),
        ("offline_replicas", CompactArray(Int32)),
        ("tags", TaggedFields),
    )
    _TOPICS = CompactArray(
        ("error_code", Int16),
        ("name", _TEXT),
        ("topic_id", _Id),
        ("is_internal", Boolean),
        ("partitions", _PARTITIONS),
        ("authorized_operations", Int32),
        ("tags", TaggedFields),
    )
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", _BROKERS),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        ("topics", _TOPICS),
        ("authorized_operations", Int32),
        ("tags", TaggedFields),
    )


class _MetadataRequest(RequestStruct):
    """Version 10 is the first whose answer has ids."""

    API_KEY = 3
    API_VERSION = 10
    FLEXIBLE_VERSION = True
    RESPONSE_TYPE = _MetadataResponse
    SCHEMA = Schema(
        ("topics", CompactArray(("topic_id", _Id), ("name", _TEXT), ("tags", TaggedFields))),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_authorized_operations", Boolean),
        ("include_topic_authorized_operations", Boolean),
        ("tags", TaggedFields),
    )


class _TopicIdsRequest(Request[_MetadataRequest]):
    """What aiokafka's connection takes. It calls `build` if the broker offers the version."""

    API_KEY = 3

    def __init__(self, topics: Collection[str]) -> None:
        self._topics = topics

    def build(self, request_struct_class: type[_MetadataRequest]) -> _MetadataRequest:
        return request_struct_class(
            topics=[(None, name, {}) for name in self._topics],
            allow_auto_topic_creation=False,
            include_cluster_authorized_operations=False,
            include_topic_authorized_operations=False,
            tags={},
        )
