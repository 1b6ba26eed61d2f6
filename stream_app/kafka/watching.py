"""Follow the output topics for a viewer, whatever becomes of the broker, the workers or the topics."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from stream_app.errors import EventError
from stream_app.events import Output, decode_output
from stream_app.events.inputs import MAX_LEARNERS
from stream_app.kafka.connection import BrokerError, Connection
from stream_app.kafka.tail import CHECK_SECONDS, NO_WORKER, Missing, Recreated, Tail, Workers, is_refusal
from stream_app.kafka.topics import Topics

_READ_SECONDS = 60
_STRETCH = 5000  # records, in the search for earlier counts
_MOST_QUIET_GRAPHS = 100_000

Heard = list[tuple[Output, float]]  # outputs, each with the time at which it was written


class Viewer(NamedTuple):
    """`hear` gets batches, some empty. `trouble` is told why news may be missing, or None, again and again.

    `reset` is called when the topics have been made again. With `earlier_counts`, `hear` also gets the last counts of
    each graph from before the point at which the reading begins.
    """

    hear: Callable[[Heard], None]
    trouble: Callable[[str | None], None]
    reset: Callable[[], None]
    earlier_counts: bool


async def watch_once(connection: Connection, back: int | None, viewer: Viewer) -> None:
    """Give what the topics hold now, from `back` records before the end of each partition, or with None all."""
    outputs, alerts = _readings(connection, back, viewer)
    await outputs.read(once=True)
    if viewer.earlier_counts:
        await outputs.earlier_counts()
    try:
        await alerts.read(once=True)
    except BrokerError as error:
        if not (isinstance(error, Missing) or is_refusal(error)):
            raise


async def watch_forever(connection: Connection, back: int | None, viewer: Viewer) -> None:
    """Begin as `watch_once` does, and go on. Only the lack of a right to read ends it, with a `BrokerError`."""
    while True:
        outputs, alerts = _readings(connection, back, viewer)
        tasks = [asyncio.create_task(outputs.keep_reading()), asyncio.create_task(alerts.keep_reading())]
        if viewer.earlier_counts:
            tasks.append(asyncio.create_task(outputs.keep_seeking_counts()))
        try:
            with suppress(Recreated):
                await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        viewer.reset()
        back = None


def _readings(connection: Connection, back: int | None, viewer: Viewer) -> tuple["_Reading", "_Reading"]:
    topics = Topics(connection.prefix)
    return (
        _Reading(connection, topics.outputs, back, viewer, optional=False),
        _Reading(connection, [topics.alerts], back, viewer._replace(trouble=lambda _: None), optional=True),
    )


class _Reading:
    """A position in every partition of some topics, which outlasts a connection."""

    def __init__(
        self, connection: Connection, names: Iterable[str], back: int | None, viewer: Viewer, optional: bool
    ) -> None:
        self._connection, self._back, self._viewer, self._optional = connection, back, viewer, optional
        self._tail = Tail(connection, list(names), "the output topics")
        self._workers = Workers(connection)
        self._starts: dict[TopicPartition, int] = {}
        self._positions: dict[TopicPartition, int] = {}
        self._begun = asyncio.Event()

    async def keep_reading(self) -> None:
        while True:
            try:
                await self.read(once=False)
            except Missing as error:
                self._back = None  # whatever they come to hold is news
                self._viewer.trouble(f"{error}; waiting for a worker to create them")
            except BrokerError as error:
                if is_refusal(error):
                    if self._optional:
                        return
                    raise
                self._viewer.trouble(str(error))
            self._viewer.hear([])
            await asyncio.sleep(CHECK_SECONDS if self._optional else 1)

    async def read(self, once: bool) -> None:
        async with self._tail.connected("earliest") as consumer:
            partitions = self._tail.partitions
            async with asyncio.timeout(_READ_SECONDS):
                firsts, ends = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
            for partition in partitions:
                start = (
                    firsts[partition] if self._back is None else max(firsts[partition], ends[partition] - self._back)
                )
                consumer.seek(partition, self._positions.setdefault(partition, start))
                self._starts.setdefault(partition, start)
            self._begun.set()
            if not once:
                await self._report()
            while not once or any([await consumer.position(partition) < end for partition, end in ends.items()]):
                for partition, records in (await consumer.getmany(timeout_ms=200, max_records=2000)).items():
                    self._positions[partition] = records[-1].offset + 1
                    self._viewer.hear(_decoded(records))
                self._viewer.hear([])
                if await self._tail.check(consumer) and not once:
                    await self._report()

    async def keep_seeking_counts(self) -> None:
        await self._begun.wait()
        while True:
            with suppress(BrokerError):  # the reading itself reports it
                return await self.earlier_counts()
            await asyncio.sleep(CHECK_SECONDS)

    async def earlier_counts(self) -> None:
        """Search the counts backwards from where the reading began, so that a quiet graph is shown too."""
        topic = Topics(self._connection.prefix).mistakes
        starts = {partition: start for partition, start in self._starts.items() if partition.topic == topic and start}
        if not starts:
            return
        seen: set[int] = set()
        async with Tail(self._connection, [topic], "the counts").connected("earliest") as consumer:
            consumer.pause(*consumer.assignment())
            firsts = await consumer.beginning_offsets(list(starts))
            while starts and len(seen) < _MOST_QUIET_GRAPHS:
                for partition, end in list(starts.items()):
                    start = starts[partition] = max(firsts[partition], end - _STRETCH)
                    # A graph's counts are one record a learner, and may lie across the start of a stretch.
                    latest = await _latest_by_key(
                        consumer, partition, max(firsts[partition], start - MAX_LEARNERS), end
                    )
                    for key, records in latest.items():
                        if hash(key) not in seen:
                            seen.add(hash(key))
                            self._viewer.hear(_decoded(records))
                    if start == firsts[partition]:
                        del starts[partition]

    async def _report(self) -> None:
        if not self._optional:
            self._viewer.trouble(NO_WORKER if await self._workers.absent() else None)


async def _latest_by_key(
    consumer: AIOKafkaConsumer, partition: TopicPartition, start: int, end: int
) -> dict[bytes | None, deque[ConsumerRecord]]:
    latest: dict[bytes | None, deque[ConsumerRecord]] = defaultdict(lambda: deque(maxlen=MAX_LEARNERS))
    consumer.seek(partition, start)
    consumer.resume(partition)
    async with asyncio.timeout(_READ_SECONDS):
        while await consumer.position(partition) < end:
            for record in (await consumer.getmany(partition, timeout_ms=200)).get(partition, ()):
                if record.offset < end:
                    latest[record.key].append(record)
    consumer.pause(partition)
    return latest


def _decoded(records: Iterable[ConsumerRecord]) -> Heard:
    """The records that are output events."""
    heard = []
    for record in records:
        with suppress(EventError):
            heard.append((decode_output(record.value or b""), record.timestamp / 1000))
    return heard
