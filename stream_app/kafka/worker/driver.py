"""A replacement for Faust's Kafka consumer. Every use of a private Faust name is in this module.

Faust's own consumer drops events after a recovery, reads aborted transactions, and commits offsets
whose outputs are not yet written. This one leaves Faust the group's assignment, the agents and the
recovery of tables. It fetches on the event loop, hands records over in inboxes, and commits only
what an agent says is done.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from typing import Any, NamedTuple

import faust
from aiokafka import ConsumerRebalanceListener, ConsumerRecord, TopicPartition, errors
from aiokafka.structs import OffsetAndMetadata
from faust.app import BootStrategy
from faust.transport.consumer import Consumer
from faust.types import TP, ConsumerMessage
from mode.utils.queues import FlowControlEvent, ThrowableQueue

from stream_app.kafka.client import clients
from stream_app.kafka.client.connection import Connection
from stream_app.kafka.client.topics import Topics
from stream_app.kafka.worker.inbox import Inbox
from stream_app.kafka.worker.input_metadata import InputMetadata

_NO_GENERATION = -1
_NEVER = 7 * 24 * 3600  # seconds
_FETCH_RECORDS = 2000
_COMMIT_TIMEOUT_SECONDS = 5
_CHUNKS_AHEAD = 8  # changelog records that may wait for Faust's recovery; each can be nearly 1 MB
_NO_KEY = b"none"  # a key that no table has, so deleting it changes nothing

log = logging.getLogger(__name__)


class _Boot(BootStrategy):
    enable_kafka_producer = False


class Hooks(NamedTuple):
    """The callbacks through which the app reports to its owner."""

    # Called after a rebalance, once the table is recovered, with the new inboxes. The flag is true
    # if this worker missed no generation of the group, so that no other had its partitions.
    ready: Callable[[list[Inbox], bool], None]
    # Called when a journal partition lacks an offset, with that offset and the first that it has.
    gap: Callable[[TopicPartition, int, int], None]
    # Called with any error that would stop a part of the app.
    failure: Callable[[BaseException], None]


class App(faust.App):
    """A Faust app with an `InboxConsumer`, and with no producer, web server or disk.

    `session_seconds` is how long a silent worker keeps its partitions.
    """

    BootStrategy = _Boot
    logger = logging.getLogger("faust.app")

    def __init__(self, connection: Connection, session_seconds: float, hooks: Hooks) -> None:
        self.names = Topics(connection.prefix)
        super().__init__(
            self.names.group,
            broker="kafka://unused",
            store="memory://",
            web_enabled=False,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_recovery_delay=0,
            stream_wait_empty=False,
            # A step of recovery that times out would be taken as done.
            broker_request_timeout=_NEVER,
            loop=asyncio.get_running_loop(),
        )
        self.connection = connection
        self.session_seconds = session_seconds
        self.hooks = hooks
        self.transport.Consumer = InboxConsumer  # type: ignore[misc]

    @property
    def member(self) -> "InboxConsumer":
        assert isinstance(self.consumer, InboxConsumer)
        return self.consumer

    def raw_topic(self, *names: str) -> faust.TopicT:
        """Topics that Faust neither decodes nor commits."""
        return self.topic(
            *names, key_serializer="raw", value_serializer="raw", acks=False, allow_empty=True
        )

    def lasting_channel(self) -> Any:
        """A channel inside this process that a rebalance does not empty."""
        queue: Any = ThrowableQueue(flow_control=FlowControlEvent(initially_suspended=False))
        return _LastingChannel(self, queue=queue, is_iterator=True)

    def on_rebalance_end(self) -> None:
        super().on_rebalance_end()
        self.member.open()

    async def on_first_start(self) -> None:
        """Make no data directory: nothing is kept on disk."""

    async def crash(self, reason: BaseException) -> None:
        self.hooks.failure(reason)


class _LastingChannel(faust.Channel[Any]):
    def clone(self, **_: Any) -> "_LastingChannel":
        return self

    async def put(self, value: Any) -> None:
        await self.queue.put(value)


class _Listener(ConsumerRebalanceListener):
    """Passes aiokafka's rebalance callbacks on to Faust."""

    def __init__(self, consumer: "InboxConsumer") -> None:
        self._consumer = consumer

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        consumer = self._consumer
        consumer.app.consumer_generation_id = _NO_GENERATION
        consumer.app.on_rebalance_start()
        await consumer.shut()
        await consumer.on_partitions_revoked({TP(*partition) for partition in revoked})

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        consumer = self._consumer
        consumer.kafka.pause(*assigned)
        generation = consumer.kafka._coordinator.generation
        consumer.app.consumer_generation_id = generation
        await consumer.on_partitions_assigned(consumer.assignment(), generation)


class InboxConsumer(Consumer):
    """The worker's member of the consumer group."""

    app: App
    logger = logging.getLogger("faust.consumer")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        session = round(self.app.session_seconds * 1000)
        self.kafka = clients.consumer(
            self.app.connection,
            group_id=self.app.conf.id,
            partition_assignment_strategy=[self.app.assignor],
            session_timeout_ms=session,
            heartbeat_interval_ms=min(1000, session // 4),
            auto_offset_reset="none",  # any other would skip deleted records without a word
            isolation_level="read_committed",
            fetch_max_wait_ms=100,
            max_poll_interval_ms=_NEVER * 1000,  # while every inbox is full, nothing is fetched
        )
        self.inputs = InputMetadata(self.app.connection, self.kafka)
        self.current: dict[TopicPartition, Inbox] = {}  # the inboxes of this assignment
        self.flowing = False  # whether they are open
        self._committed: dict[TopicPartition, OffsetAndMetadata] = {}
        self._fetching: asyncio.Task[None] | None = None
        self._background: set[asyncio.Task[None]] = set()
        # The last generations of the group in which the table was recovered, and inboxes opened.
        self._recovered = _NO_GENERATION
        self._opened = _NO_GENERATION

    def open(self) -> None:
        """Start on the inputs and the journal, unless another rebalance has begun."""
        generation = self.app.consumer_generation_id
        if generation == _NO_GENERATION or generation != self._recovered or self.flowing:
            return
        changelogs = self.app.tables.changelog_topics
        partitions = sorted(
            partition for partition in self.kafka.assignment() if partition.topic not in changelogs
        )
        self.current = {
            partition: Inbox(partition, self._announce, self.kafka.seek) for partition in partitions
        }
        self.flowing = True
        self._committed = {}
        continuous = generation == self._opened + 1
        self.app.hooks.ready(list(self.current.values()), continuous)
        self._opened = generation
        self._fetch(partitions, self._fill_inboxes)

    async def shut(self) -> None:
        """Stop fetching, close the inboxes, and commit."""
        self._fetch([], None)
        self.flowing = False
        for inbox in self.current.values():
            inbox.open = False
        await self.commit_done()
        self.current = {}

    async def commit_done(self) -> None:
        """Commit what the agents have finished.

        A commit that fails costs only repeats, which are dropped. An input's offset is committed
        with its topic's id, since a commit can outlive the topic.
        """
        done = {}
        for partition, inbox in self.current.items():
            if inbox.positioned and inbox.idle and partition.topic != self.app.names.journal:
                # The consumer's position also lies past any transaction markers.
                inbox.done = clients.position(self.kafka, partition) or inbox.done
            if inbox.done is not None:
                commit = OffsetAndMetadata(inbox.done, inbox.topic_id or "")
                if commit != self._committed.get(partition):
                    done[partition] = commit
        try:
            if done:
                await asyncio.wait_for(self.kafka.commit(done), _COMMIT_TIMEOUT_SECONDS)
                self._committed |= done
        except (errors.KafkaError, TimeoutError) as error:
            log.debug("offsets were not committed: %r", error)

    # What Faust asks of a consumer.

    async def on_start(self) -> None:
        await self.kafka.start()

    async def subscribe(self, topics: Iterable[str]) -> None:
        self.kafka.subscribe(list(topics), listener=_Listener(self))

    def assignment(self) -> set[TP]:
        return {TP(*partition) for partition in self.kafka.assignment()}

    async def earliest_offsets(self, *partitions: TP) -> Mapping[TP, int]:
        return await self._offsets(self.kafka.beginning_offsets, partitions)

    async def highwaters(self, *partitions: TP) -> Mapping[TP, int]:
        return await self._offsets(self.kafka.end_offsets, partitions)

    async def seek_wait(self, partitions: Mapping[TP, int]) -> None:
        for partition, offset in partitions.items():
            self.kafka.seek(TopicPartition(*partition), offset)

    def resume_flow(self) -> None:
        super().resume_flow()
        changelogs = [
            TopicPartition(*tp) for tp in self._active_partitions if self._is_changelog_tp(tp)
        ]
        if changelogs and self.app.consumer_generation_id != _NO_GENERATION:
            self._fetch(changelogs, self._restore_tables)

    async def seek_to_committed(self) -> Mapping[TP, int]:
        """Faust's last request of a recovery. Each partition is where it should be already."""
        self._recovered = self.app.consumer_generation_id
        return {}

    async def _drain_messages(self, fetcher: Any) -> None:
        await fetcher.wait_until_stopped()

    def _unused(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(
            "only the parts of Faust that this consumer replaces would call this"
        )

    _commit = _getmany = _new_topicpartition = _seek = _to_message = _unused
    create_topic = highwater = key_partition = position = topic_partitions = _unused

    # Fetching.

    def _fetch(
        self,
        partitions: list[TopicPartition],
        work: Callable[[list[TopicPartition]], Coroutine[Any, Any, None]] | None,
    ) -> None:
        """Fetch from these partitions alone, in place of whatever was being fetched."""
        if self._fetching:
            self._fetching.cancel()
        self.kafka.pause(*self.kafka.assignment())
        self.kafka.resume(*partitions)
        self._fetching = self._spawn(work(partitions)) if work and partitions else None

    async def _fill_inboxes(self, partitions: list[TopicPartition]) -> None:
        inboxes = self.current
        while True:
            wanted = [partition for partition in partitions if inboxes[partition].wants_records]
            if not wanted:
                await asyncio.sleep(0.005)
                continue
            # Wait only briefly while some inbox is left out, since it may soon want records.
            milliseconds = 1000 if len(wanted) == len(partitions) else 5
            fetched = await self._get(wanted, milliseconds, _FETCH_RECORDS)
            for partition, records in fetched.items():
                inboxes[partition].add(records)

    async def _restore_tables(self, partitions: list[TopicPartition]) -> None:
        """Feed the changelog to Faust's recovery. `given` is the offset that each has reached."""
        given = {
            partition: clients.position(self.kafka, partition) or 0 for partition in partitions
        }
        while True:
            fetched = await self._get(partitions, 100, _CHUNKS_AHEAD)
            for partition, records in fetched.items():
                for record in records:
                    message = self._message(partition, record.offset, record.key, record.value)
                    await self.callback(message)
                given[partition] = records[-1].offset + 1
            for partition in partitions:
                # Faust waits to be given the last offset, even if compaction has left no record
                # there.
                position = clients.position(self.kafka, partition) or 0
                if position > given[partition]:
                    await self.callback(self._message(partition, position - 1, _NO_KEY, None))
                    given[partition] = position
            while self.app.tables.changelog_queue.qsize() > _CHUNKS_AHEAD:  # type: ignore[attr-defined]
                await asyncio.sleep(0)

    async def _get(
        self, partitions: list[TopicPartition], milliseconds: int, most: int
    ) -> dict[TopicPartition, list[ConsumerRecord]]:
        try:
            return await self.kafka.getmany(*partitions, timeout_ms=milliseconds, max_records=most)
        except errors.NoOffsetForPartitionError as error:
            await self._find_start(error.args[0], None)
        except errors.OffsetOutOfRangeError as error:
            for partition, wanted in error.args[0].items():
                if partition.topic in self.app.names.inputs:
                    self.current[partition].missing_offset = wanted
                    self.current[partition].wake()
                else:
                    await self._find_start(partition, wanted)
        return {}

    async def _find_start(self, partition: TopicPartition, wanted: int | None) -> None:
        """Seek to the first record, in a partition with no position or without the one wanted."""
        named = TP(*partition)
        first = (await self.earliest_offsets(named))[named]
        end = (await self.highwaters(named))[named]
        if wanted is not None and first <= wanted <= end:
            return  # the offset is there after all; a new leader had not caught up
        if first != (wanted or 0) and not self._is_changelog_tp(named):
            self.app.hooks.gap(partition, wanted or 0, first)
        self.kafka.seek(partition, first)

    def _announce(self, inbox: Inbox) -> None:
        """Send an inbox through Faust to an agent, as the value of one message."""
        self._spawn(self._hand_over(inbox))

    async def _hand_over(self, inbox: Inbox) -> None:
        if inbox.open:
            await self.callback(self._message(inbox.partition, 0, None, inbox))

    def _message(
        self, partition: TopicPartition, offset: int, key: bytes | None, value: Any
    ) -> ConsumerMessage:
        named = TP(*partition)
        generation = self.app.consumer_generation_id
        return ConsumerMessage(
            *named, offset, 0, 0, [], key, value, None, 0, 0, named, generation_id=generation
        )

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._background.remove(task)
        error = None if task.cancelled() else task.exception()
        if error:
            self.app.hooks.failure(error)

    async def _offsets(
        self,
        ask: Callable[[list[TopicPartition]], Awaitable[dict[TopicPartition, int]]],
        partitions: Iterable[TP],
    ) -> dict[TP, int]:
        """Look up offsets, and try again for as long as the broker is away."""
        while True:
            try:
                found = await ask([TopicPartition(*partition) for partition in partitions])
                return {TP(*partition): offset for partition, offset in found.items()}
            except (
                errors.KafkaTimeoutError,
                errors.KafkaConnectionError,
                errors.NodeNotReadyError,
            ):
                await asyncio.sleep(0.5)
