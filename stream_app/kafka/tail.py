"""Stay with some topics for good: through a broker's absence, and noticing when they are deleted and made again."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from time import monotonic

from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from stream_app.kafka import clients
from stream_app.kafka.connection import BrokerError, Connection
from stream_app.kafka.topics import has_worker, survey

CHECK_SECONDS = 3
NO_WORKER = "no worker is running"
_ANSWER_SECONDS = 10


class Recreated(Exception):
    """The topics are not those that were read before, so what came from them is void."""


class Missing(BrokerError):
    """The topics do not exist, or not for this user."""


def is_refusal(error: BrokerError) -> bool:
    """Whether the user lacks a right, so that trying again is of no use."""
    return isinstance(error.__cause__, errors.TopicAuthorizationFailedError | errors.GroupAuthorizationFailedError)


class Tail:
    """Some topics, and how to know them again. A reader of them joins no group and commits nothing.

    `what` names them in a message. `partitions` are all of theirs, once connected.
    """

    def __init__(self, connection: Connection, names: Collection[str], what: str) -> None:
        self._connection, self._names, self._what = connection, names, what
        self.partitions: list[TopicPartition] = []
        self._firsts: dict[TopicPartition, tuple[int, int]] = {}  # the offset and the timestamp of the oldest record
        self._vanished = False
        self._checked = 0.0

    @asynccontextmanager
    async def connected(self, out_of_range: str) -> AsyncIterator[AIOKafkaConsumer]:
        """Yield a consumer of every partition. Raises `Recreated`, or `BrokerError` for any trouble with Kafka."""
        found = await survey(self._connection, self._names, create=False)
        if len(found) < len(self._names):
            self._vanished = bool(self.partitions)
            raise Missing(f"{self._what} of prefix {self._connection.prefix} are missing, or hidden from this user")
        partitions = [TopicPartition(name, k) for name, topic in found.items() for k in range(topic.partitions)]
        if self._vanished or not set(self.partitions) <= set(partitions):
            raise Recreated
        self.partitions = partitions
        consumer = clients.consumer(self._connection, auto_offset_reset=out_of_range, fetch_max_wait_ms=100)
        with self._connection.explained():
            try:
                await consumer.start()
                consumer.assign(partitions)
                # Asking about a deleted topic by name could make the broker create it, with the wrong settings.
                await consumer._client.set_topics([])
                await self._recognise(consumer)
                yield consumer
            finally:
                await consumer.stop()

    async def check(self, consumer: AIOKafkaConsumer) -> bool:
        """If it is time, see that the broker answers and the topics are the same. Return whether it was time."""
        if due := monotonic() - self._checked >= CHECK_SECONDS:
            await self._connection.check()
            await self._recognise(consumer)
        return due

    async def _recognise(self, consumer: AIOKafkaConsumer) -> None:
        """Retention only moves a partition's oldest record on. Any other change of it means another topic."""
        async with asyncio.timeout(_ANSWER_SECONDS):
            oldest = await consumer.offsets_for_times(dict.fromkeys(self.partitions, 0))
            ends = await consumer.end_offsets(self.partitions)
        for partition, now in oldest.items():
            then = self._firsts.get(partition)
            if then and (ends[partition] <= then[0] or (now and now.offset <= then[0] and tuple(now) != then)):
                raise Recreated
            if now:
                self._firsts[partition] = now.offset, now.timestamp
        self._checked = monotonic()


class Workers:
    """Finds out whether any worker runs, if the user may Describe their group."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._may_ask = True

    async def absent(self) -> bool:
        try:
            return self._may_ask and not await has_worker(self._connection)
        except BrokerError as error:
            self._may_ask = not is_refusal(error)
            return False
