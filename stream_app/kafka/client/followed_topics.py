"""Follow topics across lost connections, and notice when they are deleted and created again."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from time import monotonic

from aiokafka import TopicPartition, errors

from stream_app.kafka.client.admin import has_worker
from stream_app.kafka.client.connection import BrokerError, Connection
from stream_app.kafka.client.cursor import OffsetReset, TopicCursor, open_cursor
from stream_app.kafka.client.topic_ids import differ

CHECK_SECONDS = 3
NO_WORKER = "no worker is running"


class Recreated(Exception):
    """The topics were deleted and created again, so what was read from them no longer holds."""


class Missing(BrokerError):
    """The topics do not exist, or the user may not see them."""


def lacks_right(error: BrokerError) -> bool:
    """Whether the user lacks a right, so that trying again is of no use."""
    refusals = errors.TopicAuthorizationFailedError, errors.GroupAuthorizationFailedError
    return isinstance(error.__cause__, refusals)


class FollowedTopics:
    """Opens one cursor after another on the same topics. `description` names them in a message."""

    def __init__(self, connection: Connection, names: Collection[str], description: str) -> None:
        self._connection = connection
        self._names = names
        self._description = description
        self._partitions: set[TopicPartition] = set()
        self._topic_ids: dict[TopicPartition, str | None] = {}
        self._vanished = False
        self._checked_at = 0.0

    @asynccontextmanager
    async def connected(self, offset_reset: OffsetReset) -> AsyncIterator[TopicCursor]:
        """Yield a new cursor. Raises `Recreated`, or `BrokerError` for any trouble with Kafka."""
        async with open_cursor(self._connection, self._names, offset_reset) as cursor:
            if cursor.missing:
                self._vanished = bool(self._partitions)
                raise Missing(
                    f"{self._description} of prefix {self._connection.prefix} are missing, "
                    "or hidden from this user"
                )
            # These two signs show a new topic even on a broker that has no topic ids.
            if self._vanished or not self._partitions.issubset(cursor.partitions):
                raise Recreated
            self._partitions = set(cursor.partitions)
            await self._compare_ids(cursor)
            yield cursor

    async def check_if_due(self, cursor: TopicCursor) -> bool:
        """Every few seconds, check that the broker answers and that the topics are the same.

        Return whether a check was made.
        """
        if monotonic() - self._checked_at < CHECK_SECONDS:
            return False
        await self._connection.check()
        await self._compare_ids(cursor)
        return True

    async def _compare_ids(self, cursor: TopicCursor) -> None:
        current = await cursor.topic_ids(cursor.partitions)
        if any(differ(known, current[partition]) for partition, known in self._topic_ids.items()):
            raise Recreated
        self._topic_ids = current
        self._checked_at = monotonic()


class WorkerProbe:
    """Finds out whether any worker runs. It stops asking if the user may not Describe the group."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._may_ask = True

    async def finds_none(self) -> bool:
        """Whether it is certain that no worker runs."""
        if not self._may_ask:
            return False
        try:
            return not await has_worker(self._connection)
        except BrokerError as error:
            self._may_ask = not lacks_right(error)
            return False
