"""Apply one journal partition: its events, then their outputs, and now and then a checkpoint."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial

from aiokafka import ConsumerRecord

from stream_app.errors import SnapshotError, brief
from stream_app.events import Mistakes, Output, Rejected
from stream_app.kafka.protocol import journal
from stream_app.kafka.protocol.checkpoints import Checkpoints, RunSerialiser, in_thread
from stream_app.kafka.protocol.journal import EventOrigin, EventsRecord, RefusalRecord
from stream_app.kafka.protocol.partition import EngineFailure, EventTest, PartitionState
from stream_app.kafka.protocol.progress import Progress
from stream_app.kafka.worker import forking
from stream_app.kafka.worker.inbox import Inbox
from stream_app.kafka.worker.metrics import Metrics
from stream_app.kafka.worker.ordering_warning import OrderingWarning

# Graphs that are priced at this much together are saved in the background. A fork costs more than
# saving less.
BACKGROUND_FROM_BYTES = 16 << 20
_COUNTS_SECONDS = 0.25  # between two publications of the counts
_POLL_SECONDS = 0.05
# A checkpoint is due early after this share of the interval in work, to keep recovery short.
_EARLY_CHECKPOINT_SHARE = 0.1
# Checkpoints are at least this many times as far apart as the last one took.
_CHECKPOINT_SPACING = 5
# After a failure, events are applied singly for this many records past the one that was reached,
# since the journal may be fetched in other batches the second time.
_SINGLY_FOR_RECORDS = 1000
_WARNINGS_REMEMBERED = 100_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ApplierIO:
    """All that an applier asks of Kafka and of the other agents. Each call waits until it is done.

    The simulation puts logs in memory behind these.
    """

    checkpoints: Checkpoints
    publish: Callable[[list[Output]], Awaitable[None]]
    append: Callable[[bytes], Awaitable[None]]  # writes a record to this journal partition
    extent: Callable[[], Awaitable[tuple[int, int]]]  # this partition's first and end offsets
    rebuild: Callable[["Applier"], Awaitable[None]]  # has the spine agent call `recompute`
    in_child: Callable[..., Awaitable[dict[bytes, bytes]]] = forking.in_child


@dataclass(frozen=True)
class JournalProgress:
    """What a source reader needs of the journal. `progress` may change at any `await`."""

    progress: Progress
    imported: asyncio.Event  # set when the next import has been applied


class Applier:
    """The engine agent's work on one journal partition.

    Events that may be slow are applied in a thread, so that other partitions carry on. A large
    state's checkpoint is made from a copy, so that this partition does too.
    """

    def __init__(self, io: ApplierIO, checkpoint_seconds: float, metrics: Metrics) -> None:
        self._io = io
        self._checkpoint_seconds = checkpoint_seconds
        self._metrics = metrics
        self._now = asyncio.get_running_loop().time
        self.state: PartitionState | None = None  # None while it is being loaded
        # When the work that is now in a thread began, by the loop's clock.
        self.in_thread_since: float | None = None
        # Whether it has applied all that the journal held when the state was loaded.
        self.backlog_applied = False
        self._backlog_end = 0
        self._imported = asyncio.Event()
        self._inbox: Inbox | None = None
        # After a rebalance, the agent with the old inbox may still be at work when the next comes.
        self._lock = asyncio.Lock()
        self._failures: Counter[EventOrigin] = Counter()
        self._journalled_refusals: set[EventOrigin] = set()
        self._ordering = OrderingWarning()
        self._warned: set[int] = set()  # hashes of the warnings that have been logged
        self._batch_timestamp: int | None = None  # of the first record that is being applied
        self._counts_published_at = self._now()
        self._checkpoint_at = self._now()
        self._checkpoint_offset = 0
        self._checkpoint_duration = 0.0
        self._work_since_checkpoint = 0.0  # seconds
        self._background: asyncio.Task[None] | None = None  # a checkpoint beside the work

    async def serve(self, inbox: Inbox) -> None:
        """Apply the waiting records, and publish the counts or a checkpoint when they are due."""
        async with self._lock:
            state = self.state or await self._load()
            if inbox is not self._inbox:
                self._inbox = inbox
                inbox.seek(state.progress.offset)
            while inbox.open:
                records = inbox.take()
                try:
                    await self._apply_records(state, iter(records))
                except EngineFailure as failure:
                    state = await self._roll_back(failure)
                    inbox.seek(state.progress.offset)
                inbox.done = state.progress.offset
                self._batch_timestamp = None
                self.backlog_applied = state.progress.offset >= self._backlog_end
                await self._checkpoint_if_due(state)
                if state.uncounted:
                    await self._publish_counts_if_due(state)
                if not records:
                    break

    async def recompute(self) -> None:
        """For the spine agent: apply the one event that needs a new spine, and publish outputs."""
        assert self.state
        with self._metrics.rebuild_seconds.time():
            outputs = await self._advance_in_thread(self.state, seconds=0)
        await self._publish(outputs)

    async def close(self) -> None:
        """Finish the current work, and write a last checkpoint."""
        async with self._lock:
            await self._finish_background()
            state = self.state
            if state and not state.pending and state.progress.offset != self._checkpoint_offset:
                await self._checkpoint(state)

    def abandon(self) -> None:
        """The partition is lost, so give up any checkpoint in the background, as a crash would."""
        if self._background:
            self._background.cancel()

    async def caught_up(self) -> JournalProgress:
        """Wait until all that the journal holds now has been read."""
        _, end = await self._io.extent()
        while True:
            state = self.state
            if state and state.progress.offset >= end and not state.progress.unsettled:
                return JournalProgress(state.progress, self._imported)
            await asyncio.sleep(_POLL_SECONDS)

    @property
    def has_work_due(self) -> bool:
        """Whether `serve` has something to do, even if no record arrives."""
        if self.state is None:
            return False
        if self.state.uncounted:
            return True
        return self._background.done() if self._background else self._checkpoint_is_due(self.state)

    @property
    def oldest_timestamp(self) -> int | None:
        """The timestamp, in milliseconds, of the oldest record that is fetched and not applied."""
        if self._batch_timestamp:
            return self._batch_timestamp
        return self._inbox.oldest_timestamp if self._inbox else None

    @property
    def _is_assigned(self) -> bool:
        return self._inbox is not None and self._inbox.open

    async def _load(self) -> PartitionState:
        """Take the state from the last checkpoint, and check that the journal goes on from it."""
        self.state = None
        await self._finish_background()
        state = await asyncio.to_thread(self._io.checkpoints.load)
        offset = state.progress.offset
        self._checkpoint_offset = offset
        first, end = await self._io.extent()
        if not first <= offset <= end:
            raise SnapshotError(state.gap(first if offset < first else end))
        if self._io.checkpoints.has_older_format():
            # The learners were just fitted again. Commit them before any answer depends on them,
            # or an old worker's later checkpoint could give the next owner other fits.
            await self._checkpoint(state)
        await self._journal_refusals(state)
        self._backlog_end = end
        self.state = state
        return state

    async def _apply_records(
        self, state: PartitionState, records: Iterator[ConsumerRecord]
    ) -> None:
        """Read and apply records.

        An import is applied before any later record is read, since its outcome decides which of
        those are repeats.
        """
        self._read(state, records)
        while state.progress.unsettled:
            await self._apply_pending(state)
            await self._announce_import(state)
            self._read(state, records)
        await self._apply_pending(state)

    async def _announce_import(self, state: PartitionState) -> None:
        """Wake the source readers, and journal a refusal if the import was rejected.

        `spinestream journal` runs no engine, so it could not find that out for itself.
        """
        self._imported.set()
        self._imported = asyncio.Event()
        while state.declined:
            origin = state.declined.pop()
            await self._append_refusal(state, origin, since=origin.offset)

    def _read(self, state: PartitionState, records: Iterator[ConsumerRecord]) -> None:
        """Queue the events of some records, up to any import that moves source positions."""
        for stored in records:
            self._batch_timestamp = self._batch_timestamp or stored.timestamp
            record, fresh = state.read(stored.offset, stored.value)
            self._metrics.events.inc(len(fresh))
            if type(record) is EventsRecord:
                repeats = len(record.entries) - len(fresh)
                if repeats:
                    self._metrics.repeats.inc(repeats)
                if fresh and record.position is None:
                    graphs = {event.graph for _, _, _, event in fresh}
                    self._ordering.note(record.topic, record.partition, graphs)
            if state.progress.unsettled:
                break
        if state.overruled:
            state.overruled = False
            log.warning(
                "an evicted worker refused an event of journal partition %d that this one had "
                "applied; an export of the journal will lack it",
                state.number,
            )

    async def _apply_pending(self, state: PartitionState) -> None:
        """Apply quick events here, slow ones in a thread, and rebuilds through the spine agent."""
        engine = state.engine
        start = self._now()
        while state.pending:
            if not state.next_is(engine.is_slow):
                outputs = state.advance(stop_before=engine.is_slow)
                await self._publish(outputs)
            elif not state.next_is(engine.may_rebuild):
                outputs = await self._advance_in_thread(state, stop_before=engine.may_rebuild)
                await self._publish(outputs)
            else:
                await self._io.rebuild(self)
            if state.pending:
                await self._publish_counts_if_due(state)
        self._work_since_checkpoint += self._now() - start

    async def _advance_in_thread(
        self,
        state: PartitionState,
        stop_before: EventTest | None = None,
        seconds: float | None = None,
    ) -> list[Output]:
        self.in_thread_since = self._now()
        try:
            return await asyncio.to_thread(state.advance, stop_before, seconds)
        finally:
            self.in_thread_since = None

    def _checkpoint_is_due(self, state: PartitionState) -> bool:
        if state.progress.offset == self._checkpoint_offset:
            return False
        spacing = _CHECKPOINT_SPACING * self._checkpoint_duration
        enough_time = max(self._checkpoint_seconds, spacing)
        enough_work = max(_EARLY_CHECKPOINT_SHARE * self._checkpoint_seconds, spacing)
        waited = self._now() - self._checkpoint_at
        return waited >= enough_time or self._work_since_checkpoint >= enough_work

    async def _checkpoint_if_due(self, state: PartitionState) -> None:
        """Write a small state's checkpoint, or begin a large one's."""
        if self._background and not self._background.done():
            return
        if not await self._finish_background():
            await self._checkpoint(state)
        elif not self._checkpoint_is_due(state):
            return
        elif not forking.CAN_FORK or state.engine.memory() < BACKGROUND_FROM_BYTES:
            await self._checkpoint(state)
        elif self._is_assigned and not forking.is_compiling():
            await self._begin_background(state)

    async def _begin_background(self, state: PartitionState) -> None:
        """Begin a checkpoint, and wait only until a child process has its copy of the state."""
        may_go_on = asyncio.Event()
        in_child = partial(self._io.in_child, on_forked=may_go_on.set)
        self._background = asyncio.create_task(self._checkpoint(state, in_child))
        self._background.add_done_callback(lambda _: may_go_on.set())
        await may_go_on.wait()

    async def _finish_background(self) -> bool:
        """Wait for any checkpoint in the background. Return false if its child failed.

        Any other error is raised, as that of a checkpoint in the foreground is.
        """
        task = self._background
        if task is None:
            return True
        await asyncio.wait([task])
        self._background = None
        try:
            if not task.cancelled():
                task.result()
        except forking.ChildFailure as failure:
            log.warning(
                "a checkpoint's process failed, so events wait while it is written again: %s",
                failure,
            )
            return False
        return True

    async def _checkpoint(self, state: PartitionState, run: RunSerialiser = in_thread) -> None:
        """Commit the state, and measure that to decide when the next checkpoint is due."""
        for graph in state.changed & state.engine.graphs.keys():
            self._warn(graph, state.engine.warnings(graph))
        start = self._now()
        offset = state.progress.offset
        self._counts_published_at = start
        self._work_since_checkpoint = 0.0
        await self._io.checkpoints.commit(state, self._publish, run)
        self._checkpoint_at = self._now()
        self._checkpoint_offset = offset
        self._checkpoint_duration = self._checkpoint_at - start
        self._metrics.checkpoint_seconds.observe(self._checkpoint_duration)

    async def _roll_back(self, failure: EngineFailure) -> PartitionState:
        """Go back to the last checkpoint. An event that fails twice is refused for good."""
        log.error(
            "applying %s failed; going back to the last checkpoint",
            failure,
            exc_info=failure.__cause__,
        )
        self._failures[failure.origin] += 1
        reached = self.state.progress.offset if self.state else 0
        state = await self._load()
        state.singly_until = reached + _SINGLY_FOR_RECORDS
        if self._failures[failure.origin] > 1 and self._is_assigned:
            del self._failures[failure.origin]
            state.progress.refused.append(failure.origin)
            # The checkpoint comes first, so that the next owner knows before it meets the event.
            await self._checkpoint(state)
            await self._journal_refusals(state)
        return state

    async def _journal_refusals(self, state: PartitionState) -> None:
        """Write the refused events to the journal, which must have them before they are skipped."""
        for origin in state.progress.refused:
            if origin not in self._journalled_refusals:
                await self._append_refusal(state, origin, since=state.progress.offset)
        self._journalled_refusals = set(state.progress.refused)

    async def _append_refusal(self, state: PartitionState, origin: EventOrigin, since: int) -> None:
        refusal = RefusalRecord(state.progress.partitions or 0, origin, since)
        await self._io.append(journal.seal(refusal))

    async def _publish_counts_if_due(self, state: PartitionState) -> None:
        if self._now() - self._counts_published_at >= _COUNTS_SECONDS:
            self._counts_published_at = self._now()
            await self._publish(state.counts())

    async def _publish(self, outputs: list[Output]) -> None:
        if not outputs:
            await asyncio.sleep(0)  # the other partitions still get their turn
            return
        for output in outputs:
            if type(output) is Rejected:
                self._metrics.rejected.inc()
            elif type(output) is Mistakes:
                self._warn(output.graph, output.warnings)
        await self._io.publish(outputs)

    def _warn(self, graph: str, warnings: list[str]) -> None:
        """Log each of a graph's warnings once."""
        for warning in warnings:
            key = hash((graph, warning))
            if key not in self._warned and len(self._warned) < _WARNINGS_REMEMBERED:
                self._warned.add(key)
                log.warning("graph %s: %s", brief(graph), brief(warning, 1000))
