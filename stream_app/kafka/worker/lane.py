"""Apply one journal partition: events, then their outputs, then now and again a checkpoint."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from time import monotonic

from stream_app.errors import SnapshotError
from stream_app.events import Output, Rejected
from stream_app.kafka.worker.checkpoints import Checkpoints
from stream_app.kafka.worker.ledger import EngineFailure, Ledger, Place
from stream_app.kafka.worker.metrics import Metrics
from stream_app.kafka.worker.sender import Sender
from stream_app.kafka.worker.tap import Tap

_COUNTS_SECONDS = 0.25
_WORK_SHARE = 0.1  # of the interval: so much work calls for a checkpoint early, which keeps a recovery short
_WORK_PER_CHECKPOINT = 5  # but a large state is saved less often, so that saving takes a small share of the time

log = logging.getLogger(__name__)


class Lane:
    """What the engine agent does with a tap. Work that may be slow runs in a thread, so other lanes carry on.

    `rebuild` has the spine agent apply the next event. `extent` gives the partition's first offset and its end.
    """

    def __init__(
        self,
        checkpoints: Checkpoints,
        interval: float,
        sender: Sender,
        metrics: Metrics,
        rebuild: Callable[["Lane"], Awaitable[None]],
        extent: Callable[[], Awaitable[tuple[int, int]]],
    ) -> None:
        self._checkpoints, self._interval, self._sender, self._metrics = checkpoints, interval, sender, metrics
        self._rebuild, self._extent = rebuild, extent
        self.ledger: Ledger | None = None
        self._tap: Tap | None = None
        self._turn = asyncio.Lock()  # the agent with a closed tap may still be at work when the next tap arrives
        self._failures: Counter[Place] = Counter()
        self._counted_at = self._saved_at = monotonic()
        self._saved_offset = 0
        self._worked = self._saving_took = 0.0

    async def serve(self, tap: Tap) -> None:
        """Apply what is waiting, and publish the counts or save the state if that is due."""
        async with self._turn:
            ledger = self.ledger or await self._load()
            if tap is not self._tap:
                self._tap = tap
                tap.seek(ledger.progress.offset)
            while tap.open:
                for record in (records := tap.take()):
                    fresh, repeats = ledger.read(record.offset, record.value)
                    self._metrics.events.inc(fresh)
                    self._metrics.repeats.inc(repeats)
                try:
                    await self._apply(ledger)
                except EngineFailure as failure:
                    ledger = await self._roll_back(failure)
                    tap.seek(ledger.progress.offset)
                tap.done = ledger.progress.offset
                await self._keep_up(ledger)
                if not records:
                    break

    async def recompute(self) -> None:
        """The spine agent's part: apply the event that calls for a new spine, and publish the record of it."""
        assert self.ledger
        with self._metrics.rebuild_seconds.time():
            outputs = await asyncio.to_thread(self.ledger.step)
        await self._publish(outputs)

    async def close(self) -> None:
        """Save the state, once the work in hand is done."""
        async with self._turn:
            if self.ledger and not self.ledger.pending and self.ledger.progress.offset != self._saved_offset:
                await self._save(self.ledger)

    @property
    def restless(self) -> bool:
        """Whether counts or a checkpoint are due, even if no record arrives."""
        return self.ledger is not None and (bool(self.ledger.uncounted) or self._saving_is_due(self.ledger))

    async def _load(self) -> Ledger:
        self.ledger, start = None, monotonic()
        ledger = await asyncio.to_thread(self._checkpoints.load)
        self._saving_took, self._saved_offset = monotonic() - start, ledger.progress.offset
        first, end = await self._extent()
        if not first <= ledger.progress.offset <= end:
            raise SnapshotError(ledger.gap(first if ledger.progress.offset < first else end))
        self.ledger = ledger
        return ledger

    async def _apply(self, ledger: Ledger) -> None:
        engine, start = ledger.engine, monotonic()
        while ledger.pending:
            event = ledger.pending[0][0]
            if not engine.is_slow(event):
                await self._publish(ledger.advance(engine.is_slow))
            elif not engine.may_rebuild(event):
                await self._publish(await asyncio.to_thread(ledger.advance, engine.may_rebuild))
            else:
                await self._rebuild(self)
            if ledger.pending and monotonic() - self._counted_at >= _COUNTS_SECONDS:
                await self._publish_counts(ledger)
        self._worked += monotonic() - start

    async def _keep_up(self, ledger: Ledger) -> None:
        if self._saving_is_due(ledger):
            await self._save(ledger)
        elif ledger.uncounted and monotonic() - self._counted_at >= _COUNTS_SECONDS:
            await self._publish_counts(ledger)

    def _saving_is_due(self, ledger: Ledger) -> bool:
        least = _WORK_PER_CHECKPOINT * self._saving_took
        waited = monotonic() - self._saved_at >= max(self._interval, least)
        worked = self._worked >= max(_WORK_SHARE * self._interval, least)
        return ledger.progress.offset != self._saved_offset and (waited or worked)

    async def _save(self, ledger: Ledger) -> None:
        await self._publish_counts(ledger)  # no replay would give them again
        start = monotonic()
        await self._checkpoints.save(ledger)
        self._saved_at, self._saved_offset, self._worked = monotonic(), ledger.progress.offset, 0.0
        self._saving_took = self._saved_at - start
        self._metrics.checkpoint_seconds.observe(self._saving_took)

    async def _roll_back(self, failure: EngineFailure) -> Ledger:
        """Go back to the checkpoint. An event that fails a second time is left out, by every worker from now on."""
        log.error("applying %s failed; going back to the last checkpoint", failure, exc_info=failure.__cause__)
        self._failures[failure.place] += 1
        ledger = await self._load()
        if self._failures[failure.place] > 1:
            ledger.progress.refused.append(failure.place)
            await self._save(ledger)
        return ledger

    async def _publish_counts(self, ledger: Ledger) -> None:
        self._counted_at = monotonic()
        await self._publish(ledger.counts())

    async def _publish(self, outputs: list[Output]) -> None:
        if rejected := sum(type(output) is Rejected for output in outputs):
            self._metrics.rejected.inc(rejected)
        await (self._sender.publish(outputs) if outputs else asyncio.sleep(0))
