"""aiokafka's consumer and producer, patched for long runs.

Uses of aiokafka's private names belong here, in `frozen_brokers` and in `record_decoding`.
"""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Collection
from functools import partial
from typing import Any

from aiokafka import AIOKafkaClient, AIOKafkaConsumer, AIOKafkaProducer, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.client import ConnectionGroup
from aiokafka.conn import AIOKafkaConnection
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.structs import OffsetAndMetadata, RecordMetadata

from stream_app.kafka.client import frozen_brokers, record_decoding
from stream_app.kafka.client.connection import Connection

# After this a broker counts as gone, and the request goes to whichever leads by then.
REQUEST_SECONDS = 10
_EVENT_HUBS_SECONDS = 30  # it may take 20 to answer
REQUEST_BYTES = 1_000_000  # Event Hubs takes no more than 1,046,528
_PARTITION_BYTES = 300  # in a request, beside its batch
_SEQUENCES = 2**31
_FOR_EVER = 1e9  # seconds
_JOIN_MARGIN_SECONDS = 30  # beyond the session timeout
# Between requests about a topic that is gone; aiokafka would ask without a pause.
_MISSING_TOPIC_SECONDS = 0.1


def request_seconds(connection: Connection) -> int:
    """How long a request may take. Event Hubs is at NAME.servicebus.DOMAIN in each Azure cloud."""
    is_event_hubs = ".servicebus." in connection.broker.lower()
    return _EVENT_HUBS_SECONDS if is_event_hubs else REQUEST_SECONDS


# Making clients. Each is yet to be started.


def consumer(connection: Connection, **options: Any) -> AIOKafkaConsumer:
    """A consumer that commits nothing by itself. `options` are aiokafka's."""
    defaults = {
        "enable_auto_commit": False,
        "request_timeout_ms": request_seconds(connection) * 1000,
        "metadata_max_age_ms": 5000,
    }
    record_decoding.tolerate_header_names()
    patched = _Consumer(**connection.client_options() | defaults | options)
    frozen_brokers.go_around(patched._client)
    _create_no_topics(patched._client)
    session_ms = options.get("session_timeout_ms")
    if session_ms:
        _extend_coordinator_timeout(patched._client, session_ms / 1000 + _JOIN_MARGIN_SECONDS)
    return patched


def producer(connection: Connection, batch_bytes: int) -> AIOKafkaProducer:
    """An idempotent producer. It retries for ever, so its user must set a deadline."""
    patched = AIOKafkaProducer(
        **connection.client_options(),
        enable_idempotence=True,
        max_batch_size=batch_bytes,
        request_timeout_ms=request_seconds(connection) * 1000,
    )
    frozen_brokers.go_around(patched.client)
    _create_no_topics(patched.client)
    # Otherwise a partition that lacks a leader for a moment fails its batch.
    patched._message_accumulator._batch_ttl = _FOR_EVER
    _wrap_sequences(patched._txn_manager)
    _cap_requests(patched._message_accumulator)
    return patched


def admin_client(connection: Connection) -> AIOKafkaAdminClient:
    patched = AIOKafkaAdminClient(**connection.client_options())
    frozen_brokers.go_around(patched._client)
    return patched


# What aiokafka has no public method for.


def enqueue(
    producer: AIOKafkaProducer, batch: BatchBuilder, topic: str, partition: int
) -> Awaitable[Awaitable[RecordMetadata]]:
    """`send_batch` with no time limit. Await once to queue the batch, and again for its offset."""
    destination = TopicPartition(topic, partition)
    return producer._message_accumulator.add_batch(batch, destination, _FOR_EVER)


def tend(owner: AIOKafkaConsumer | AIOKafkaProducer) -> None:
    """Raise the error of any failed background task, and disconnect from brokers that have left.

    Call it often. The client would otherwise go on with stale metadata, or wait out a request to a
    frozen broker.
    """
    if isinstance(owner, AIOKafkaProducer):
        client = owner.client
        main_task = owner._sender.sender_task
    else:
        client = owner._client
        main_task = owner._fetcher.error_future if owner._fetcher else None
        if owner._coordinator is not None:
            owner._coordinator.check_errors()
    for task in (main_task, client._sync_task):
        if task and task.done() and not task.cancelled():
            task.result()
    frozen_brokers.disconnect_departed(client)


def position(consumer: AIOKafkaConsumer, partition: TopicPartition) -> int | None:
    """The offset that a consumer will give next, if it knows that without asking."""
    subscription = consumer._subscription.subscription
    if subscription is None or subscription.assignment is None:
        return None
    state = subscription.assignment.state_value(partition)
    return state.position if state and state.has_valid_position else None


async def partition_counts(consumer: AIOKafkaConsumer, topics: Collection[str]) -> dict[str, int]:
    """Ask for each topic's partition count, which is 0 if it is missing or hidden from the user."""
    cluster = await consumer._client.fetch_all_metadata()
    return {topic: len(cluster.partitions_for_topic(topic) or ()) for topic in topics}


async def committed(
    consumer: AIOKafkaConsumer, partition: TopicPartition
) -> OffsetAndMetadata | None:
    """The group's commit, with the text that `AIOKafkaConsumer.committed` leaves out."""
    commits = await consumer._coordinator.fetch_committed_offsets([partition])
    return commits.get(partition)


async def leader(consumer: AIOKafkaConsumer, partition: TopicPartition) -> tuple[str, int]:
    """The host and the port of a partition's leader. Raises `KafkaError` if it has none."""
    cluster = consumer._client.cluster
    if cluster.broker_metadata(cluster.leader_for_partition(partition)) is None:
        await consumer._client.force_metadata_update()
    if partition.topic in cluster.unauthorized_topics:
        raise errors.TopicAuthorizationFailedError(partition.topic)
    node = cluster.leader_for_partition(partition)
    if node is None:
        raise errors.UnknownTopicOrPartitionError(partition.topic)
    broker = cluster.broker_metadata(node)
    if broker is None:
        raise errors.LeaderNotAvailableError(partition.topic)
    return broker.host, broker.port


# The patches.


class _Consumer(AIOKafkaConsumer):
    async def stop(self) -> None:
        """Stop completely, even if one of the consumer's tasks is waiting to retry.

        aiokafka's `stop` then ends halfway with that task's `CancelledError`. The caller would
        take it for its own cancellation, and end silently.
        """
        try:
            await asyncio.gather(super().stop(), return_exceptions=True)
        finally:
            tasks = []
            if self._fetcher:
                tasks = [self._fetcher._fetch_task, *self._fetcher._pending_tasks]
            for task in tasks:
                task.cancel()
            await asyncio.gather(self._client.close(), *tasks, return_exceptions=True)


def _create_no_topics(client: AIOKafkaClient) -> None:
    """aiokafka lets the broker create any topic that it asks about, with the broker's defaults."""
    connect = client._get_conn

    async def connect_without_creating(node: int, **options: Any) -> Any:
        link = await connect(node, **options)
        if link is not None:
            link.send = partial(_send_without_creating, link)
        return link

    client._get_conn = connect_without_creating


def _send_without_creating(
    link: AIOKafkaConnection, request: Any, expect_response: bool = True
) -> Awaitable[Any]:
    if not isinstance(request, MetadataRequest):
        return AIOKafkaConnection.send(link, request, expect_response)
    harmless = MetadataRequest(request._topics, allow_auto_topic_creation=False)
    return _delay_if_topic_missing(AIOKafkaConnection.send(link, harmless))


async def _delay_if_topic_missing(response: Awaitable[Any]) -> Any:
    metadata = await response
    if any(code == errors.UnknownTopicOrPartitionError.errno for code, *_ in metadata.topics):
        await asyncio.sleep(_MISSING_TOPIC_SECONDS)
    return metadata


def _extend_coordinator_timeout(client: AIOKafkaClient, seconds: float) -> None:
    """Joining a group takes as long as its slowest member, which is longer than other requests."""
    connect = client._get_conn

    async def connect_with_timeout(
        node: int, *, group: int = ConnectionGroup.DEFAULT, no_hint: bool = False
    ) -> Any:
        link = await connect(node, group=group, no_hint=no_hint)
        if link is not None and group == ConnectionGroup.COORDINATION:
            link._request_timeout = seconds
        return link

    client._get_conn = connect_with_timeout


def _wrap_sequences(transactions: Any) -> None:
    """Kafka's sequence numbers go from 2³¹ - 1 to 0. aiokafka's go negative, and are refused."""

    def increment(partition: TopicPartition, records: int) -> None:
        sequences = transactions._sequence_numbers
        sequences[partition] = (sequences[partition] + records) % _SEQUENCES

    transactions.increment_sequence_number = increment


def _cap_requests(accumulator: Any) -> None:
    """Keep a request within `REQUEST_BYTES`. The batches that do not fit wait for the next one.

    aiokafka puts one batch of every partition into a request, whatever their total size.
    """
    drain = accumulator.drain_by_nodes

    def drain_within_cap(
        ignore_nodes: Collection[int], muted_partitions: Collection[TopicPartition] = ()
    ) -> Any:
        if len(accumulator._batches) < 2:
            return drain(ignore_nodes, muted_partitions)
        muted = set(muted_partitions)
        request_bytes = Counter[int]()  # by broker
        for partition, batches in accumulator._batches.items():
            if partition in muted:
                continue
            node = accumulator._cluster.leader_for_partition(partition)
            size = batches[0]._builder.size() + _PARTITION_BYTES
            if request_bytes[node] and request_bytes[node] + size > REQUEST_BYTES:
                muted.add(partition)
            else:
                request_bytes[node] += size
        return drain(ignore_nodes, muted)

    accumulator.drain_by_nodes = drain_within_cap
