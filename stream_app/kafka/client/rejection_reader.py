"""Follow what the workers reject. Much of it, such as malformed input, never enters the journal."""

import asyncio
from collections.abc import Awaitable, Callable

from aiokafka import TopicPartition

from stream_app.events import Mistakes, Output, Rejected
from stream_app.kafka.client.connection import BrokerError, Connection
from stream_app.kafka.client.cursor import Fetched, TopicCursor
from stream_app.kafka.client.followed_topics import CHECK_SECONDS, FollowedTopics, Recreated
from stream_app.kafka.client.output_reader import Heard, read_from, timed_outputs
from stream_app.kafka.client.topics import Topics

_REJECTIONS_BACK = 10_000  # records in each partition
_COUNTS_BACK = 1000
_FETCH_RECORDS = 200


class RejectionReader:
    """Reads the recent and the new rejections, and the counts that tell of a graph's deletion.

    `begin` is called each time that the reading starts afresh, with the time from which it misses
    nothing, or 0. Then `hear` gets the outputs. `trouble` says why the topics cannot be read now.
    """

    def __init__(
        self,
        connection: Connection,
        begin: Callable[[float], Awaitable[object]],
        hear: Callable[[Heard], Awaitable[object]],
    ) -> None:
        self._connection = connection
        self._topics = Topics(connection.prefix)
        self._begin = begin
        self._hear = hear
        self.trouble: str | None = None
        self._reset()

    def _reset(self) -> None:
        names = [self._topics.rejected, self._topics.mistakes]
        self._followed = FollowedTopics(self._connection, names, "the rejected and mistakes topics")
        self._positions: dict[TopicPartition, int] = {}

    async def run(self) -> None:
        """Go on until cancelled. A right that is granted later takes effect."""
        while True:
            try:
                async with self._followed.connected("earliest") as cursor:
                    await self._follow(cursor)
            except Recreated:
                self._reset()
            except BrokerError as error:
                self.trouble = str(error).partition("\n")[0]
                await asyncio.sleep(CHECK_SECONDS)

    async def _follow(self, cursor: TopicCursor) -> None:
        if not self._positions:
            await self._start(cursor)
        for partition, offset in self._positions.items():
            cursor.seek(partition, offset)
        # The deletions come first, since they say which rejections were of an earlier graph.
        ends = await cursor.ends(cursor.partitions_of(self._topics.mistakes))
        async for fetched in cursor.fetch_until(ends):
            await self._deliver(fetched)
        while True:
            await self._deliver(await cursor.fetch(max_records=_FETCH_RECORDS))
            self.trouble = None
            await self._followed.check_if_due(cursor)

    async def _start(self, cursor: TopicCursor) -> None:
        starts = {}
        since = 0.0
        for partition, (first, end) in (await cursor.extents(cursor.partitions)).items():
            if partition.topic == self._topics.mistakes:
                starts[partition] = max(first, end - _COUNTS_BACK)
            else:
                starts[partition] = max(first, end - _REJECTIONS_BACK)
                since = max(since, await read_from(cursor, partition, starts[partition], end))
        await self._begin(since)
        self._positions = starts

    async def _deliver(self, fetched: Fetched) -> None:
        for partition, records in fetched.items():
            heard = [(output, at) for output, at in timed_outputs(records) if _is_wanted(output)]
            if heard:
                await self._hear(heard)
            self._positions[partition] = records[-1].offset + 1


def _is_wanted(output: Output) -> bool:
    if isinstance(output, Mistakes):
        return output.deleted or output.since > 0
    return isinstance(output, Rejected)
