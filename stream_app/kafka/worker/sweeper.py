"""Journal sweeps for alerts, when a partition has nothing else to do."""

import asyncio
from collections.abc import Awaitable, Callable

from stream_app.engine.sweep_schedule import SweepSchedule
from stream_app.events import Sweep
from stream_app.kafka.protocol.journal import SweepRecord, seal
from stream_app.kafka.protocol.partition import PartitionState
from stream_app.kafka.protocol.progress import SWEEP
from stream_app.kafka.worker.applier import Applier
from stream_app.kafka.worker.inbox import Inbox


class Sweeper:
    """Works after the applier of one journal partition, to which `append` writes a record.

    A sweep is applied only when it comes back from the journal, so a repeated one, or one from a
    worker that has lost the partition, does no harm. The next is not written until the journal has
    moved on, so an event waits behind few.
    """

    def __init__(self, applier: Applier, append: Callable[[bytes], Awaitable[None]]) -> None:
        self._applier = applier
        self._append = append
        self._now = asyncio.get_running_loop().time
        self._schedule = SweepSchedule()
        self._written_at = -1  # the state's offset when the latest sweep was written

    @property
    def has_work_due(self) -> bool:
        return self._idle_state() is not None and self._schedule.is_due(self._now())

    async def serve(self, inbox: Inbox) -> None:
        """Journal one sweep, if it is time for one."""
        state = self._idle_state()
        if state is None or not inbox.open or inbox.waiting:
            return
        graph = self._schedule.next_graph(state.engine, self._now())
        if graph is not None:
            self._written_at = state.progress.offset
            await self._append(
                seal(SweepRecord(state.progress.partitions or 0, Sweep(graph=graph)))
            )

    def _idle_state(self) -> PartitionState | None:
        """The partition's state, unless it has events to apply or a sweep is on its way."""
        state = self._applier.state
        if state is None or state.pending or not self._applier.backlog_applied:
            return None
        if state.progress.offset <= self._written_at or _has_just_failed(state):
            return None
        return state


def _has_just_failed(state: PartitionState) -> bool:
    """Whether the journal ends with a sweep on which the engine failed, and its refusal.

    Another sweep would only fail again, so none is written until some other record has come.
    """
    left_out = state.progress.left_out
    if not left_out or left_out[-1].topic != SWEEP:
        return False
    return state.progress.offset <= left_out[-1].offset + 2
