"""A partition goes on while its checkpoint is written in the background."""

import asyncio
import os

import pytest

from simulation.logs import Log
from stream_app.engine import Engine, snapshot
from stream_app.events import Defaults, Edge, GraphUpdate, Prediction, Query
from stream_app.kafka.protocol import checkpoints
from stream_app.kafka.protocol.checkpoints import Checkpoints
from stream_app.kafka.protocol.journal import EventsRecord, pack
from stream_app.kafka.worker import applier, forking
from stream_app.kafka.worker.applier import Applier, ApplierIO
from stream_app.kafka.worker.inbox import Inbox
from stream_app.kafka.worker.metrics import Metrics

pytestmark = pytest.mark.skipif(not forking.CAN_FORK, reason="only Linux forks")


class Partition:
    """An applier whose checkpoint is always due, and whose changelog waits until it is `open`."""

    def __init__(self):
        self.journal = Log("journal", 0)
        self.changelog = Log("changelog", 0)
        self.open = asyncio.Event()
        self.write_error = None
        self.outputs = []
        self.inbox = Inbox(self.journal.partition, lambda _: None, lambda *_: None)
        writer = Checkpoints(0, 1, {}, self._write)
        io = ApplierIO(writer, self._publish, self._append, self._extent, Applier.recompute)
        self.applier = Applier(io, 0, Metrics(list))

    async def apply(self, event):
        offset = self.journal.end
        entries = [(offset, 0, 0, event)]
        [value] = pack(EventsRecord(1, Defaults(learners=["spine"]), "in", 0, entries))
        self.journal.append([(None, value)])
        await self.catch_up()

    async def catch_up(self):
        if self.applier.state is None:
            await self.applier.serve(self.inbox)
        self.inbox.add(self.journal.fetch(self.applier.state.progress.offset, 100))
        await self.applier.serve(self.inbox)

    async def work_due(self):
        async with asyncio.timeout(60):
            while not self.applier.has_work_due:
                await asyncio.sleep(0.01)

    def saved(self):
        return checkpoints.load(0, 1, self.changelog.table())

    async def _write(self, records):
        await self.open.wait()
        if self.write_error:
            raise self.write_error
        self.changelog.append(records)

    async def _publish(self, outputs):
        self.outputs += outputs

    async def _append(self, record):
        self.journal.append([(None, record)])

    async def _extent(self):
        return 0, self.journal.end


@pytest.fixture
async def partition(monkeypatch):
    monkeypatch.setattr(applier, "BACKGROUND_FROM_BYTES", 0)
    partition = Partition()
    yield partition
    partition.applier.abandon()


def edge(a, b):
    return GraphUpdate([Edge(a, b)])


async def test_answers_go_on_and_the_checkpoint_holds_the_state_of_its_beginning(partition):
    await partition.apply(edge("a", "b"))
    at_the_fork = snapshot.dump(partition.applier.state.engine)
    await partition.apply(edge("b", "c"))
    await partition.apply(Query("c"))
    assert type(partition.outputs[-1]) is Prediction
    assert not partition.changelog.records

    partition.open.set()
    await partition.work_due()
    assert partition.saved().progress.offset == 1
    assert snapshot.dump(partition.saved().engine) == at_the_fork


async def test_closing_finishes_that_checkpoint_and_then_saves_what_came_meanwhile(partition):
    await partition.apply(edge("a", "b"))
    await partition.apply(edge("b", "c"))
    partition.open.set()
    await partition.applier.close()
    assert sum(record.key.endswith(b"head") for record in partition.changelog.records) == 2
    assert snapshot.dump(partition.saved().engine) == snapshot.dump(partition.applier.state.engine)


async def test_a_lost_partition_writes_no_more(partition):
    await partition.apply(edge("a", "b"))
    partition.applier.abandon()
    partition.open.set()
    await partition.work_due()
    assert not partition.changelog.records


async def test_after_a_child_fails_the_worker_writes_the_checkpoint_itself(
    partition, monkeypatch, caplog
):
    partition.open.set()
    await partition.apply(edge("a", "b"))
    await partition.applier.close()
    worker = os.getpid()
    dump_head = snapshot.dump_head

    def fail_in_a_child(engine):
        assert os.getpid() == worker
        return dump_head(engine)

    monkeypatch.setattr(snapshot, "dump_head", fail_in_a_child)
    monkeypatch.setattr(applier, "_CHECKPOINT_SPACING", 0)
    await partition.apply(edge("b", "c"))
    await partition.work_due()
    await partition.catch_up()
    assert "a checkpoint's process failed" in caplog.text
    assert partition.saved().engine.graphs["default"].graph.edges == 2


async def test_a_failed_write_in_the_background_ends_the_work(partition):
    await partition.apply(edge("a", "b"))
    partition.write_error = ConnectionError()
    partition.open.set()
    await partition.work_due()
    with pytest.raises(ConnectionError):
        await partition.catch_up()


async def test_a_failing_event_goes_back_to_the_checkpoint_that_was_under_way(
    partition, monkeypatch
):
    await partition.apply(edge("a", "b"))

    def fail(*_):
        partition.open.set()
        raise RuntimeError

    monkeypatch.setattr(Engine, "apply", fail)
    await partition.apply(edge("b", "c"))
    assert partition.applier.state.progress.offset == 1
    assert partition.applier.state.engine.graphs["default"].graph.edges == 1
