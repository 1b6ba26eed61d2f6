"""aiokafka's clients, made to last. Most uses of its private names are here and in `frozen`."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Collection
from typing import Any

from aiokafka import AIOKafkaClient, AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.client import ConnectionGroup
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.structs import RecordMetadata

from stream_app.kafka import frozen
from stream_app.kafka.connection import Connection

REQUEST_SECONDS = 10  # after this a broker counts as gone, and the request goes to whichever leads by then
REQUEST_BYTES = 1_000_000  # Event Hubs takes no more than 1,046,528
_PARTITION_BYTES = 300  # in a request, beside its batch
_SEQUENCES = 2**31
_FOR_EVER = 1e9  # seconds


class _Consumer(AIOKafkaConsumer):
    async def stop(self) -> None:
        """aiokafka's ends halfway with the `CancelledError` of one of its own tasks, if that was waiting to retry.

        The caller would take it for its own cancellation, and end without a word.
        """
        try:
            await asyncio.gather(super().stop(), return_exceptions=True)
        finally:
            left = [self._fetcher._fetch_task, *self._fetcher._pending_tasks] if self._fetcher else []
            for task in left:
                task.cancel()
            await asyncio.gather(self._client.close(), *left, return_exceptions=True)


def consumer(connection: Connection, **options: Any) -> AIOKafkaConsumer:
    """A consumer that commits nothing by itself. It is yet to be started."""
    usual = {"enable_auto_commit": False, "request_timeout_ms": REQUEST_SECONDS * 1000, "metadata_max_age_ms": 5000}
    made = _Consumer(**connection.client_options() | usual | options)
    frozen.go_around(made._client)
    if session := options.get("session_timeout_ms"):
        _wait_for_coordinator(made._client, session / 1000 + 30)
    return made


def producer(connection: Connection, batch_bytes: int) -> AIOKafkaProducer:
    """An idempotent producer, yet to be started. It retries for ever, so its user must set a deadline."""
    made = AIOKafkaProducer(
        **connection.client_options(),
        enable_idempotence=True,
        max_batch_size=batch_bytes,
        request_timeout_ms=REQUEST_SECONDS * 1000,
    )
    frozen.go_around(made.client)
    made._message_accumulator._batch_ttl = _FOR_EVER  # or a partition that lacks a leader for a moment fails its batch
    _wrap_sequences(made._txn_manager)
    _cap_requests(made._message_accumulator)
    return made


def enqueue(
    user: AIOKafkaProducer, batch: BatchBuilder, topic: str, partition: int
) -> Awaitable[Awaitable[RecordMetadata]]:
    """`send_batch`, without its time limits on finding the topic and on waiting behind another batch."""
    return user._message_accumulator.add_batch(batch, TopicPartition(topic, partition), _FOR_EVER)


def tend(user: AIOKafkaConsumer | AIOKafkaProducer) -> None:
    """Raise what has ended a client's background work, and hang up on brokers that have left the cluster.

    Call it often. The client would otherwise go on with stale metadata, or wait out a request to a frozen broker.
    """
    if isinstance(user, AIOKafkaProducer):
        client, tasks = user.client, [user._sender.sender_task]
    else:
        client, tasks = user._client, [user._fetcher and user._fetcher.error_future]
        if user._coordinator is not None:
            user._coordinator.check_errors()
    for task in (*tasks, client._sync_task):
        if task and task.done() and not task.cancelled():
            task.result()
    frozen.hang_up_on_the_departed(client)


def position(user: AIOKafkaConsumer, partition: TopicPartition) -> int | None:
    """The offset that a consumer will give next, if it knows that without asking."""
    subscription = user._subscription.subscription
    state = subscription and subscription.assignment and subscription.assignment.state_value(partition)
    return state.position if state and state.has_valid_position else None


def _wait_for_coordinator(client: AIOKafkaClient, seconds: float) -> None:
    """Joining a group rightly takes as long as its slowest member, so that one connection gets more patience."""
    connect = client._get_conn

    async def patiently(node: int, *, group: int = ConnectionGroup.DEFAULT, no_hint: bool = False) -> Any:
        link = await connect(node, group=group, no_hint=no_hint)
        if link is not None and group == ConnectionGroup.COORDINATION:
            link._request_timeout = seconds
        return link

    client._get_conn = patiently


def _wrap_sequences(manager: Any) -> None:
    """Kafka's sequence numbers go from 2³¹ - 1 to 0. aiokafka's go negative, which the broker refuses."""

    def increment(partition: TopicPartition, records: int) -> None:
        manager._sequence_numbers[partition] = (manager._sequence_numbers[partition] + records) % _SEQUENCES

    manager.increment_sequence_number = increment


def _cap_requests(accumulator: Any) -> None:
    """aiokafka puts a batch of each partition into one request. Those that do not fit now wait for the next."""
    drain = accumulator.drain_by_nodes

    def within_cap(ignore_nodes: Collection[int], muted_partitions: Collection[TopicPartition] = ()) -> Any:
        if len(accumulator._batches) < 2:
            return drain(ignore_nodes, muted_partitions)
        muted, sizes = set(muted_partitions), Counter[int]()
        for partition, batches in accumulator._batches.items():
            if partition not in muted:
                node = accumulator._cluster.leader_for_partition(partition)
                size = batches[0]._builder.size() + _PARTITION_BYTES
                if sizes[node] and sizes[node] + size > REQUEST_BYTES:
                    muted.add(partition)
                else:
                    sizes[node] += size
        return drain(ignore_nodes, muted)

    accumulator.drain_by_nodes = within_cap
