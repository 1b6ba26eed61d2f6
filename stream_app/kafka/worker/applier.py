"""Apply one journal partition: events, then their outputs, then now and again a checkpoint."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from time import monotonic

from stream_app.errors import SnapshotError
from stream_app.events import Output, Rejected
from stream_app.kafka.checkpoints import Checkpoints
from stream_app.kafka.journal import Origin
from stream_app.kafka.partition import EngineFailure, PartitionState
from stream_app.kafka.worker.inbox import Inbox
from stream_app.kafka.worker.metrics import Metrics
from stream_app.kafka.worker.sender import Sender

_COUNTS_SECONDS = 0.25
_WORK_SHARE = 0.1  # of the interval: so much work calls for a checkpoint early, which keeps a recovery short
_WORK_PER_CHECKPOINT = 5  # but a large state is saved less often, so that saving takes a small share of the time

log = logging.getLogger(__name__)


class Applier:
    """What the engine agent does with an inbox. Work that may be slow runs in a thread, so other appliers carry on.

    `rebuild` has the spine agent apply the next event. `extent` gives the partition's first offset and its end.
    """

    def __init__(
        self,
        checkpoints: Checkpoints,
        interval: float,
        sender: Sender,
        metrics: Metrics,
        rebuild: Callable[["Applier"], Awaitable[None]],
        extent: Callable[[], Awaitable[tuple[int, int]]],
    ) -> None:
        self._checkpoints, self._interval, self._sender, self._metrics = checkpoints, interval, sender, metrics
        self._rebuild, self._extent = rebuild, extent
        self.state: PartitionState | None = None
        self._inbox: Inbox | None = None
        self._turn = asyncio.Lock()  # the agent with a closed inbox may still be at work when the next inbox arrives
        self._failures: Counter[Origin] = Counter()
        self._counted_at = self._saved_at = monotonic()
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
                for record in (records := inbox.take()):
                    read, fresh = state.read(record.offset, record.value)
                    self._metrics.events.inc(len(fresh))
                    self._metrics.repeats.inc(len(getattr(read, "entries", fresh)) - len(fresh))
                try:
                    await self._apply(state)
                except EngineFailure as failure:
                    state = await self._roll_back(failure)
                    inbox.seek(state.progress.offset)
                inbox.done = state.progress.offset
                await self._keep_up(state)
                if not records:
                    break

    async def recompute(self) -> None:
        """The spine agent's part: apply the event that calls for a new spine, and publish the record of it."""
        assert self.state
        with self._metrics.rebuild_seconds.time():
            outputs = await asyncio.to_thread(self.state.step)
        await self._publish(outputs)

    async def close(self) -> None:
        """Save the state, once the work in hand is done."""
        async with self._turn:
            if self.state and not self.state.pending and self.state.progress.offset != self._saved_offset:
                await self._save(self.state)

    @property
    def restless(self) -> bool:
        """Whether counts or a checkpoint are due, even if no record arrives."""
        return self.state is not None and (bool(self.state.uncounted) or self._saving_is_due(self.state))

    async def _load(self) -> PartitionState:
        self.state, start = None, monotonic()
        state = await asyncio.to_thread(self._checkpoints.load)
        self._saving_took, self._saved_offset = monotonic() - start, state.progress.offset
        first, end = await self._extent()
        if not first <= state.progress.offset <= end:
            raise SnapshotError(state.gap(first if state.progress.offset < first else end))
        self.state = state
        return state

    async def _apply(self, state: PartitionState) -> None:
        engine, start = state.engine, monotonic()
        while state.pending:
            event = state.pending[0][0]
            if not engine.is_slow(event):
                await self._publish(state.advance(engine.is_slow))
            elif not engine.may_rebuild(event):
                await self._publish(await asyncio.to_thread(state.advance, engine.may_rebuild))
            else:
                await self._rebuild(self)
            if state.pending and monotonic() - self._counted_at >= _COUNTS_SECONDS:
                await self._publish_counts(state)
        self._worked += monotonic() - start

    async def _keep_up(self, state: PartitionState) -> None:
        if self._saving_is_due(state):
            await self._save(state)
        elif state.uncounted and monotonic() - self._counted_at >= _COUNTS_SECONDS:
            await self._publish_counts(state)

    def _saving_is_due(self, state: PartitionState) -> bool:
        least = _WORK_PER_CHECKPOINT * self._saving_took
        waited = monotonic() - self._saved_at >= max(self._interval, least)
        worked = self._worked >= max(_WORK_SHARE * self._interval, least)
        return state.progress.offset != self._saved_offset and (waited or worked)

    async def _save(self, state: PartitionState) -> None:
        await self._publish_counts(state)  # no replay would give them again
        start = monotonic()
        await self._checkpoints.save(state)
        self._saved_at, self._saved_offset, self._worked = monotonic(), state.progress.offset, 0.0
        self._saving_took = self._saved_at - start
        self._metrics.checkpoint_seconds.observe(self._saving_took)

    async def _roll_back(self, failure: EngineFailure) -> PartitionState:
        """Go back to the checkpoint. An event that fails a second time is left out, by every worker from now on."""
        log.error("applying %s failed; going back to the last checkpoint", failure, exc_info=failure.__cause__)
        self._failures[failure.origin] += 1
        state = await self._load()
        if self._failures[failure.origin] > 1:
            state.progress.refused.append(failure.origin)
            await self._save(state)
        return state

    async def _publish_counts(self, state: PartitionState) -> None:
        self._counted_at = monotonic()
        await self._publish(state.counts())

    async def _publish(self, outputs: list[Output]) -> None:
        if rejected := sum(type(output) is Rejected for output in outputs):
            self._metrics.rejected.inc(rejected)
        await (self._sender.publish(outputs) if outputs else asyncio.sleep(0))
