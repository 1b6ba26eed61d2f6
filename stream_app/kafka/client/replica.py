"""Keep a copy of the workers' state: load each partition's checkpoint, then follow its journal.

A replica needs Read on the journal and the changelog. It writes nothing.
"""

import asyncio
import time
from collections.abc import Collection
from typing import NamedTuple, Protocol

from aiokafka import TopicPartition, errors

from stream_app.errors import SnapshotError
from stream_app.kafka.client.connection import BrokerError, Connection
from stream_app.kafka.client.cursor import TopicCursor
from stream_app.kafka.client.followed_topics import (
    FollowedTopics,
    Missing,
    Recreated,
    WorkerProbe,
    lacks_right,
)
from stream_app.kafka.client.journal_reader import open_journal
from stream_app.kafka.client.topics import Topics
from stream_app.kafka.protocol.journal import partition_of

_FETCH_RECORDS = 20  # few, since one may hold thousands of events
_RETRY_SECONDS = 1.0
_MAX_RETRY_SECONDS = 30.0

Stored = tuple[int, bytes | None, float]  # a journal record's offset, its value and its time


class ReplicaStore(Protocol):
    """Holds a replica's state. A method raises `SnapshotError` to have its partition reloaded."""

    async def load(self, number: int, partitions: int, table: dict[bytes, bytes], at: float) -> int:
        """Load a partition's checkpoint from its changelog records, none newer than the time `at`.

        Return the journal offset at which the partition goes on.
        """

    async def read(self, number: int, records: list[Stored]) -> None:
        """Apply the next records of a partition."""

    async def clear(self) -> None:
        """Drop every partition."""


class _Setback(NamedTuple):
    """Why a partition had to be loaded again. It is kept until the partition has caught up."""

    reason: str
    reload_at: float  # by the monotonic clock
    next_delay: float  # before the reload, if the partition fails again


class Replica:
    """Follows the journal partitions of some graphs, or all partitions if no graph is named.

    It is `ready` once each partition has either failed, or reached the end that it had when the
    replica connected. `settled` is set then, or at the first failure to reach Kafka.
    """

    def __init__(
        self, connection: Connection, graphs: Collection[str], store: ReplicaStore
    ) -> None:
        self._connection = connection
        self._graphs = graphs
        self._store = store
        self._workers = WorkerProbe(connection)
        self._unreachable: str | None = None
        self.settled = asyncio.Event()
        self.no_worker = False
        self._worker_seen_at: float | None = None
        self._reset()

    def _reset(self) -> None:
        self.ready = False
        journal = Topics(self._connection.prefix).journal
        self._journal = FollowedTopics(self._connection, [journal], "the journal and the changelog")
        self._offsets: dict[TopicPartition, int] = {}  # of the partitions that are loaded
        # All that a partition held at this time has been applied.
        self._caught_up_at: dict[TopicPartition, float] = {}
        self._setbacks: dict[TopicPartition, _Setback] = {}
        self._started_at = time.time()

    @property
    def trouble(self) -> str | None:
        """Why the copy is not being kept up to date, if it is not."""
        reasons = (setback.reason for setback in self._setbacks.values())
        return self._unreachable or next(reasons, None)

    def behind(self) -> float:
        """Seconds since every partition had last caught up with the journal."""
        oldest = min(self._caught_up_at.values(), default=self._started_at)
        return max(0.0, time.time() - oldest)

    def current_at(self) -> float | None:
        """When the copy was last up to date while a worker ran, if it has been."""
        if not self.ready or self._worker_seen_at is None:
            return None
        return min(self._worker_seen_at, time.time() - self.behind())

    async def run(self) -> None:
        """Go on until cancelled. Only a lack of rights at the start raises `BrokerError`."""
        while True:
            try:
                async with self._journal.connected("none") as cursor:
                    await self._follow(cursor)
            except Recreated:
                self._reset()
                await self._store.clear()
            except BrokerError as error:
                if lacks_right(error) and not self.ready:
                    raise
                advice = "; waiting for a worker" if isinstance(error, Missing) else ""
                self._unreachable = f"{error}{advice}"
                self.settled.set()
                await asyncio.sleep(_RETRY_SECONDS)

    async def _follow(self, cursor: TopicCursor) -> None:
        wanted = self._wanted(cursor.partitions)
        for partition, offset in self._offsets.items():
            cursor.seek(partition, offset)
        goals = await cursor.ends(wanted)
        self._unreachable = None
        await self._look_for_workers()
        while True:
            for partition in wanted:
                if self._is_due_to_load(partition):
                    await self._load(cursor, partition)
            await self._apply_next_records(cursor)
            self._note_progress(cursor, goals)
            if await self._journal.check_if_due(cursor):
                await self._look_for_workers()

    async def _look_for_workers(self) -> None:
        self.no_worker = await self._workers.finds_none()
        if not self.no_worker:
            self._worker_seen_at = time.time()

    def _wanted(self, partitions: list[TopicPartition]) -> list[TopicPartition]:
        if not self._graphs:
            return partitions
        numbers = {partition_of(graph, len(partitions)) for graph in self._graphs}
        return [partitions[number] for number in sorted(numbers)]

    def _is_due_to_load(self, partition: TopicPartition) -> bool:
        if partition in self._offsets:
            return False
        setback = self._setbacks.get(partition)
        return setback is None or time.monotonic() >= setback.reload_at

    async def _load(self, cursor: TopicCursor, partition: TopicPartition) -> None:
        number = partition.partition
        try:
            async with open_journal(self._connection) as reader:
                table = await reader.table(number)
            written_at = await _last_written(cursor, partition)
            offset = await self._store.load(number, len(cursor.partitions), table, written_at)
        except SnapshotError as error:
            self._set_back(cursor, partition, str(error))
            return
        self._offsets[partition] = offset
        self._caught_up_at.setdefault(partition, self._started_at)
        cursor.seek(partition, offset)

    async def _apply_next_records(self, cursor: TopicCursor) -> None:
        try:
            fetched = await cursor.fetch(max_records=_FETCH_RECORDS, seconds=0.1)
        except errors.OffsetOutOfRangeError as error:
            for partition, offset in error.args[0].items():
                reason = (
                    f"journal partition {partition.partition} has no offset {offset:,}; "
                    "waiting for a later checkpoint"
                )
                self._set_back(cursor, partition, reason)
            return
        for partition, records in fetched.items():
            stored = [(record.offset, record.value, record.timestamp / 1000) for record in records]
            try:
                await self._store.read(partition.partition, stored)
            except SnapshotError as error:
                self._set_back(cursor, partition, str(error))
                continue
            last_offset, _, written_at = stored[-1]
            self._offsets[partition] = last_offset + 1
            self._caught_up_at[partition] = max(self._caught_up_at[partition], written_at)

    def _note_progress(self, cursor: TopicCursor, goals: dict[TopicPartition, int]) -> None:
        """`goals` has the partitions' ends as they were when the cursor connected."""
        for partition, offset in self._offsets.items():
            end = cursor.known_end(partition)
            if end is None or offset < end:
                continue
            self._caught_up_at[partition] = cursor.fetched_at(partition)
            if offset >= goals[partition]:
                self._setbacks.pop(partition, None)
        if not self.ready and all(
            partition in self._setbacks or self._offsets[partition] >= goal
            for partition, goal in goals.items()
        ):
            self.ready = True
            self.settled.set()

    def _set_back(self, cursor: TopicCursor, partition: TopicPartition, reason: str) -> None:
        """Have a partition loaded again: the first time at once, then after ever longer delays."""
        cursor.stop(partition)
        self._offsets.pop(partition, None)
        previous = self._setbacks.get(partition)
        delay = previous.next_delay if previous else 0.0
        next_delay = min(_MAX_RETRY_SECONDS, max(_RETRY_SECONDS, 2 * delay))
        self._setbacks[partition] = _Setback(reason, time.monotonic() + delay, next_delay)


async def _last_written(cursor: TopicCursor, partition: TopicPartition) -> float:
    """The time of a partition's last record, or the present if that cannot be read."""
    first, end = await cursor.extent(partition)
    if first == end:
        return time.time()
    cursor.seek(partition, end - 1)
    try:
        fetched = await cursor.fetch([partition], max_records=1, seconds=2)
    except errors.OffsetOutOfRangeError:
        fetched = {}
    cursor.stop(partition)
    return fetched[partition][0].timestamp / 1000 if fetched else time.time()
