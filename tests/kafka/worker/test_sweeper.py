"""When a worker journals a sweep. Whole workers are in tests/broker and the simulation."""

from types import SimpleNamespace

import pytest

from stream_app.engine import sweep_schedule
from stream_app.events import Configure, Edge, GraphUpdate, Label
from stream_app.kafka.protocol.journal import EventOrigin, RefusalRecord, seal
from stream_app.kafka.protocol.partition import PartitionState
from stream_app.kafka.protocol.progress import SWEEP
from stream_app.kafka.worker.sweeper import Sweeper


class Partition:
    """A graph that needs several sweeps, and a journal whose records are read only on request."""

    def __init__(self):
        self.state = PartitionState.empty(0, 1)
        self.backlog_applied = True
        self.unread = []
        engine = self.state.engine
        engine.apply(Configure(["spine"], positive="bad", alert_above=0.5))
        engine.apply(GraphUpdate([Edge("hub", str(leaf)) for leaf in range(1000)]))
        engine.apply(Label("hub", "bad"))
        self._sweeper = Sweeper(self, self._append)

    async def offer_sweeps(self, waiting=0):
        for _ in range(3):
            await self._sweeper.serve(SimpleNamespace(open=True, waiting=waiting))
        return len(self.unread)

    def catch_up(self):
        while self.unread:
            self.state.read(self.state.progress.offset, self.unread.pop(0))
        while self.state.pending:
            self.state.step()

    async def _append(self, record):
        self.unread.append(record)


@pytest.fixture(autouse=True)
def no_wait_between_surveys(monkeypatch):
    monkeypatch.setattr(sweep_schedule, "SURVEY_SECONDS", 0)


async def test_sweeps_go_one_at_a_time_behind_other_records_until_the_graph_is_swept():
    partition = Partition()
    assert await partition.offer_sweeps(waiting=1) == 0
    for _ in range(4):
        assert await partition.offer_sweeps() == 1
        partition.catch_up()
    assert await partition.offer_sweeps() == 0
    assert not partition.state.engine.needs_sweep("default")


async def test_a_sweep_that_was_refused_is_not_followed_by_another():
    partition = Partition()
    assert await partition.offer_sweeps() == 1
    partition.unread.append(seal(RefusalRecord(1, EventOrigin(SWEEP, 0, 0, 0, "default"), 0)))
    partition.catch_up()
    assert partition.state.engine.needs_sweep("default")
    assert await partition.offer_sweeps() == 0
