"""Follow the output topics for a live view, through outages and topics that are created again."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import NamedTuple

from aiokafka import ConsumerRecord, TopicPartition

from stream_app.events.inputs import MAX_LEARNERS
from stream_app.kafka.client.connection import BrokerError, Connection
from stream_app.kafka.client.cursor import Fetched, TopicCursor, open_cursor
from stream_app.kafka.client.followed_topics import (
    CHECK_SECONDS,
    NO_WORKER,
    FollowedTopics,
    Missing,
    Recreated,
    WorkerProbe,
    lacks_right,
)
from stream_app.kafka.client.output_reader import Heard, read_from, timed_outputs
from stream_app.kafka.client.topics import Topics

_RETRY_SECONDS = 1
_SEARCH_STEP = 5000  # records at a time, in the search for earlier counts
_MAX_SEARCHED_GRAPHS = 100_000


class Viewer(NamedTuple):
    """The callbacks of a live view.

    `hear` gets batches of outputs, some of them empty. `trouble` is told every few seconds why
    outputs may be missing, or None. `reset` is called when the topics have been created again.
    With `earlier_counts`, `hear` also gets each graph's last counts from before the reading began.
    `skipped` is told of a topic whose records before some time may not have been read.
    """

    hear: Callable[[Heard], None]
    trouble: Callable[[str | None], None]
    reset: Callable[[], None]
    skipped: Callable[[str, float], None]
    earlier_counts: bool


async def watch_once(connection: Connection, back: int | None, viewer: Viewer) -> None:
    """Give the viewer what the topics hold now.

    Reading starts `back` records before the end of each partition, or with None at the beginning.
    """
    topics = Topics(connection.prefix)
    outputs = _TopicWatcher(connection, topics.outputs, back, viewer)
    await outputs.read_to_end()
    if viewer.earlier_counts:
        await _find_earlier_counts(connection, outputs.starts, viewer)
    try:
        await _TopicWatcher(connection, [topics.alerts], back, viewer).read_to_end()
    except BrokerError as error:
        if not (isinstance(error, Missing) or lacks_right(error)):
            raise


async def watch_forever(connection: Connection, back: int | None, viewer: Viewer) -> None:
    """Begin as `watch_once` does, and go on.

    Only the lack of a right to read ends it, with a `BrokerError`.
    """
    topics = Topics(connection.prefix)
    while True:
        outputs = _TopicWatcher(connection, topics.outputs, back, viewer)
        alerts = _TopicWatcher(connection, [topics.alerts], back, viewer, optional=True)
        tasks = [asyncio.create_task(watcher.keep_reading()) for watcher in (outputs, alerts)]
        if viewer.earlier_counts:
            tasks.append(asyncio.create_task(_retry_earlier_counts(connection, outputs, viewer)))
        try:
            with suppress(Recreated):
                await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        viewer.reset()
        back = None


class _TopicWatcher:
    """Passes some topics' records to a viewer, and keeps its positions across connections.

    The viewer is told of no trouble with topics that are `optional`. `starts` has the offsets at
    which the reading began, once `started` is set.
    """

    def __init__(
        self,
        connection: Connection,
        names: Collection[str],
        back: int | None,
        viewer: Viewer,
        optional: bool = False,
    ) -> None:
        self._back = back
        self._counts_topic = Topics(connection.prefix).mistakes
        self._viewer = viewer
        self._optional = optional
        self._topics = FollowedTopics(connection, names, "the output topics")
        self._workers = WorkerProbe(connection)
        self._positions: dict[TopicPartition, int] = {}
        self.starts: dict[TopicPartition, int] = {}
        self.started = asyncio.Event()

    async def read_to_end(self) -> None:
        async with self._topics.connected("earliest") as cursor:
            ends = await self._seek(cursor)
            await self._read_counts(cursor, ends)
            async for fetched in cursor.fetch_until(ends):
                self._deliver(fetched)
                await self._topics.check_if_due(cursor)

    async def keep_reading(self) -> None:
        while True:
            try:
                await self._read_until_failure()
            except Missing as error:
                self._back = None  # all that the topics come to hold is new
                self._report(f"{error}; waiting for a worker to create them")
            except BrokerError as error:
                if lacks_right(error):
                    if self._optional:
                        return
                    raise
                self._report(str(error))
            self._viewer.hear([])
            await asyncio.sleep(CHECK_SECONDS if self._optional else _RETRY_SECONDS)

    async def _read_until_failure(self) -> None:
        async with self._topics.connected("earliest") as cursor:
            ends = await self._seek(cursor)
            await self._report_workers()
            await self._read_counts(cursor, ends)
            while True:
                self._deliver(await cursor.fetch())
                if await self._topics.check_if_due(cursor):
                    await self._report_workers()

    async def _seek(self, cursor: TopicCursor) -> dict[TopicPartition, int]:
        """Go to where the last cursor was, or else to the start. Return the partitions' ends."""
        extents = await cursor.extents(cursor.partitions)
        for partition, (first, end) in extents.items():
            if partition not in self.starts:
                start = first if self._back is None else max(first, end - self._back)
                since = await read_from(cursor, partition, start, end)
                self._viewer.skipped(partition.topic, since)
                self.starts[partition] = start
                self._positions[partition] = start
            cursor.seek(partition, self._positions[partition])
        self.started.set()
        return {partition: extent.end for partition, extent in extents.items()}

    async def _read_counts(self, cursor: TopicCursor, ends: dict[TopicPartition, int]) -> None:
        """The counts come first, since they say which other outputs were of a deleted graph."""
        partitions = cursor.partitions_of(self._counts_topic)
        async for fetched in cursor.fetch_until({each: ends[each] for each in partitions}):
            self._deliver(fetched)

    def _deliver(self, fetched: Fetched) -> None:
        for partition, records in fetched.items():
            self._positions[partition] = records[-1].offset + 1
            self._viewer.hear(list(timed_outputs(records)))
        self._viewer.hear([])

    async def _report_workers(self) -> None:
        if not self._optional:
            self._report(NO_WORKER if await self._workers.finds_none() else None)

    def _report(self, trouble: str | None) -> None:
        if not self._optional:
            self._viewer.trouble(trouble)


async def _retry_earlier_counts(
    connection: Connection, outputs: _TopicWatcher, viewer: Viewer
) -> None:
    await outputs.started.wait()
    while True:
        with suppress(BrokerError):  # the watcher of the outputs reports the trouble
            await _find_earlier_counts(connection, outputs.starts, viewer)
            return
        await asyncio.sleep(CHECK_SECONDS)


async def _find_earlier_counts(
    connection: Connection, starts: dict[TopicPartition, int], viewer: Viewer
) -> None:
    """Search the counts backwards from `starts`, so that a graph with no new output is shown."""
    topic = Topics(connection.prefix).mistakes
    unsearched_ends = {
        partition: start
        for partition, start in starts.items()
        if partition.topic == topic and start > 0
    }
    if not unsearched_ends:
        return
    seen_keys: set[int] = set()  # hashes, which take less memory than graphs' names
    async with open_cursor(connection, [topic], "earliest") as cursor:
        if not unsearched_ends.keys() <= set(cursor.partitions):
            raise Missing(f"{topic} was deleted")
        extents = await cursor.extents(unsearched_ends)
        while unsearched_ends and len(seen_keys) < _MAX_SEARCHED_GRAPHS:
            for partition, end in list(unsearched_ends.items()):
                first = extents[partition].first
                start = max(first, end - _SEARCH_STEP)
                # A graph's counts are one record for each learner, and may begin before `start`.
                overlap_start = max(first, start - MAX_LEARNERS)
                latest = await _latest_by_key(cursor, partition, overlap_start, end)
                for key, records in latest.items():
                    if hash(key) not in seen_keys:
                        seen_keys.add(hash(key))
                        viewer.hear(list(timed_outputs(records)))
                if start == first:
                    del unsearched_ends[partition]
                else:
                    unsearched_ends[partition] = start


async def _latest_by_key(
    cursor: TopicCursor, partition: TopicPartition, start: int, end: int
) -> dict[bytes | None, deque[ConsumerRecord]]:
    """Each key's last records between two offsets, as many as a graph can have learners."""
    latest: dict[bytes | None, deque[ConsumerRecord]]
    latest = defaultdict(lambda: deque(maxlen=MAX_LEARNERS))
    async for record in cursor.between(partition, start, end):
        latest[record.key].append(record)
    return latest
