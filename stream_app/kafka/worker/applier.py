"""Apply one journal partition: events, then their outputs, then now and again a checkpoint."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from aiokafka import ConsumerRecord

from stream_app.errors import SnapshotError, brief
from stream_app.events import Mistakes, Output, Rejected
from stream_app.kafka import journal
from stream_app.kafka.checkpoints import Checkpoints
from stream_app.kafka.journal import Origin, Record, Refusal
from stream_app.kafka.partition import EngineFailure, PartitionState, Test
from stream_app.kafka.positions import Positions
from stream_app.kafka.scatter import Scatter
from stream_app.kafka.worker.inbox import Inbox
from stream_app.kafka.worker.metrics import Metrics

_COUNTS_SECONDS = 0.25
_WORK_SHARE = 0.1  # of the interval: so much work calls for a checkpoint early, which keeps a recovery short
_WORK_PER_CHECKPOINT = 5  # but a large state is saved less often, so that saving takes a small share of the time
_RECORDS_AHEAD = 1000  # after a failure, the journal may be read in other portions than before
_WARNINGS_REMEMBERED = 100_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Surroundings:
    """All that an applier asks of Kafka and of the other agents. Each call ends when the work is done."""

    checkpoints: Checkpoints
    publish: Callable[[list[Output]], Awaitable[None]]
    append: Callable[[bytes], Awaitable[None]]  # a record, to this partition of the journal
    extent: Callable[[], Awaitable[tuple[int, int]]]  # this partition's first offset, and its end
    rebuild: Callable[["Applier"], Awaitable[None]]  # has the spine agent call `recompute`


class Applier:
    """What the engine agent does with an inbox. Work that may be slow runs in a thread, so other partitions carry on.

    `interval` is the seconds between checkpoints. With None, it writes one only to refuse an event.
    """

    def __init__(self, around: Surroundings, interval: float | None, metrics: Metrics) -> None:
        self._around, self._interval, self._metrics = around, interval, metrics
        self._now = asyncio.get_running_loop().time
        self.state: PartitionState | None = None
        self.stepping_since: float | None = None  # when the work that is now in a thread began, by the loop's clock
        self._inbox: Inbox | None = None
        self._turn = asyncio.Lock()  # the agent with a closed inbox may still be at work when the next one arrives
        self._failures: Counter[Origin] = Counter()
        self._journalled: set[Origin] = set()  # the refusals that this applier has written
        self._scatter = Scatter()
        self._warned: set[int] = set()
        self._in_hand: int | None = None  # the timestamp of the first of the records being applied
        self._counted_at = self._saved_at = self._now()
        self._saved_offset = 0
        self._worked = self._saving_took = 0.0

    async def serve(self, inbox: Inbox) -> None:
        """Apply what is waiting, and publish the counts or save the state if that is due."""
        async with self._turn:
            state = self.state or await self._load()
            if inbox is not self._inbox:
                self._inbox = inbox
                inbox.seek(state.progress.offset)
            while inbox.open:
                self._read(state, records := inbox.take())
                try:
                    await self._apply(state)
                except EngineFailure as failure:
                    state = await self._roll_back(failure)
                    inbox.seek(state.progress.offset)
                inbox.done, self._in_hand = state.progress.offset, None
                await self._keep_up(state)
                if not records:
                    break

    async def recompute(self) -> None:
        """The spine agent's part: apply the event that calls for a new spine, and publish the record of it."""
        assert self.state
        with self._metrics.rebuild_seconds.time():
            outputs = await self._in_thread(self.state, None, 0)
        await self._publish(outputs)

    async def close(self) -> None:
        """Save the state, once the work in hand is done."""
        async with self._turn:
            state = self.state
            if self._interval and state and not state.pending and state.progress.offset != self._saved_offset:
                await self._save(state)

    async def caught_up(self) -> Positions:
        """Wait until all that the journal holds now has been read, and return how far that takes the sources."""
        _, end = await self._around.extent()
        while self.state is None or self.state.progress.offset < end:
            await asyncio.sleep(0.05)
        return self.state.progress.marks.positions

    @property
    def restless(self) -> bool:
        """Whether counts or a checkpoint are due, even if no record arrives."""
        return self.state is not None and (bool(self.state.uncounted) or self._saving_is_due(self.state))

    @property
    def oldest(self) -> int | None:
        """When the oldest record that is fetched and not yet applied entered the journal, in milliseconds."""
        return self._in_hand or (self._inbox.oldest if self._inbox else None)

    async def _load(self) -> PartitionState:
        self.state, start = None, self._now()
        state = await asyncio.to_thread(self._around.checkpoints.load)
        self._saving_took, self._saved_offset = self._now() - start, state.progress.offset
        first, end = await self._around.extent()
        if not first <= state.progress.offset <= end:
            raise SnapshotError(state.gap(first if state.progress.offset < first else end))
        await self._journal_refusals(state)
        self.state = state
        return state

    def _read(self, state: PartitionState, records: list[ConsumerRecord]) -> None:
        for stored in records:
            self._in_hand = self._in_hand or stored.timestamp
            record, fresh = state.read(stored.offset, stored.value)
            self._metrics.events.inc(len(fresh))
            if type(record) is Record:
                if repeats := len(record.entries) - len(fresh):
                    self._metrics.repeats.inc(repeats)
                if fresh and record.position is None:
                    self._scatter.note(record.topic, record.partition, {entry[3].graph for entry in fresh})
        if state.overruled:
            state.overruled = False
            log.warning(
                "an evicted worker refused an event of journal partition %d that this one had applied; "
                "an export of the journal will lack it",
                state.number,
            )

    async def _apply(self, state: PartitionState) -> None:
        engine, start = state.engine, self._now()
        while state.pending:
            if not state.next_is(engine.is_slow):
                await self._publish(state.advance(engine.is_slow))
            elif not state.next_is(engine.may_rebuild):
                await self._publish(await self._in_thread(state, engine.may_rebuild, None))
            else:
                await self._around.rebuild(self)
            if state.pending and self._now() - self._counted_at >= _COUNTS_SECONDS:
                await self._publish_counts(state)
        self._worked += self._now() - start

    async def _in_thread(self, state: PartitionState, leave: Test | None, seconds: float | None) -> list[Output]:
        self.stepping_since = self._now()
        try:
            return await asyncio.to_thread(state.advance, leave, seconds)
        finally:
            self.stepping_since = None

    async def _keep_up(self, state: PartitionState) -> None:
        if self._saving_is_due(state):
            await self._save(state)
        elif state.uncounted and self._now() - self._counted_at >= _COUNTS_SECONDS:
            await self._publish_counts(state)

    def _saving_is_due(self, state: PartitionState) -> bool:
        if self._interval is None or state.progress.offset == self._saved_offset:
            return False
        least = _WORK_PER_CHECKPOINT * self._saving_took
        waited = self._now() - self._saved_at >= max(self._interval, least)
        return waited or self._worked >= max(_WORK_SHARE * self._interval, least)

    async def _save(self, state: PartitionState) -> None:
        await self._publish_counts(state)  # no replay would give them again
        for graph in state.changed & state.engine.graphs.keys():
            self._warn(graph, state.engine.warnings(graph))
        start = self._now()
        await self._around.checkpoints.save(state)
        self._saved_at, self._saved_offset, self._worked = self._now(), state.progress.offset, 0.0
        self._saving_took = self._saved_at - start
        self._metrics.checkpoint_seconds.observe(self._saving_took)

    async def _roll_back(self, failure: EngineFailure) -> PartitionState:
        """Go back to the checkpoint. An event that fails a second time is left out, by every worker from now on."""
        log.error("applying %s failed; going back to the last checkpoint", failure, exc_info=failure.__cause__)
        self._failures[failure.origin] += 1
        reached = self.state.progress.offset if self.state else 0
        state = await self._load()
        state.singly_until = reached + _RECORDS_AHEAD
        if self._failures[failure.origin] > 1 and self._inbox and self._inbox.open:
            del self._failures[failure.origin]
            state.progress.refused.append(failure.origin)
            await self._save(state)
            await self._journal_refusals(state)
        return state

    async def _journal_refusals(self, state: PartitionState) -> None:
        """A refusal is in a checkpoint first, so later owners know it, and in the journal before it is acted on."""
        progress = state.progress
        for origin in progress.refused:
            if origin not in self._journalled:
                await self._around.append(journal.seal(Refusal(progress.partitions or 0, origin, progress.offset)))
        self._journalled = set(progress.refused)

    async def _publish_counts(self, state: PartitionState) -> None:
        self._counted_at = self._now()
        await self._publish(state.counts())

    async def _publish(self, outputs: list[Output]) -> None:
        for output in outputs:
            if type(output) is Rejected:
                self._metrics.rejected.inc()
            elif type(output) is Mistakes:
                self._warn(output.graph, output.warnings)
        await (self._around.publish(outputs) if outputs else asyncio.sleep(0))

    def _warn(self, graph: str, warnings: list[str]) -> None:
        for warning in warnings:
            if (key := hash((graph, warning))) not in self._warned and len(self._warned) < _WARNINGS_REMEMBERED:
                self._warned.add(key)
                log.warning("graph %s: %s", brief(graph), brief(warning, 1000))
