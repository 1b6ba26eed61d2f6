import asyncio
import random

import pytest

from rich_events import SETTINGS, rich_events
from stream_app.engine import snapshot
from stream_app.events import Defaults, DeleteGraph, Edge, GraphUpdate, Label
from stream_app.graph.adjacency import Adjacency
from stream_app.kafka import checkpoints
from stream_app.kafka.checkpoints import Checkpoints
from stream_app.kafka.journal import Record, pack

CHAIN = GraphUpdate([Edge(str(k), str(k + 1)) for k in range(5000)])


class Changelog:
    """A compacted partition, with the list of all that was written."""

    def __init__(self):
        self.live, self.written, self.after_each = {}, [], lambda: None

    async def write(self, records):
        for key, value in records:
            await asyncio.sleep(0)
            self.written.append((key, value))
            self.live = {k: v for k, v in (self.live | {key: value}).items() if v is not None}
            self.after_each()

    def writer(self):
        return Checkpoints(0, 1, dict(self.live), self.write)


def advance(state, event=None):
    offset = state.progress.offset
    event = event or (Label(str(offset), "x") if offset else CHAIN)
    [value] = pack(Record(1, Defaults(learners=["spine"]), "in", 0, [(offset, 0, 0, event)]))
    state.read(offset, value)
    while state.pending:
        state.step()


async def test_an_unchanged_graph_is_not_written_again_and_old_chunks_go():
    log = Changelog()
    state = (writer := log.writer()).load()
    for _ in range(20):
        advance(state)
        await writer.save(state)
    assert (len(log.live), sum(value is not None for _, value in log.written)) == (4, 42)
    assert snapshot.dump(log.writer().load().engine) == snapshot.dump(state.engine)
    advance(state, DeleteGraph())
    await writer.save(state)
    assert len(log.live) == 2


async def test_edges_are_not_even_read_while_only_labels_come(monkeypatch):
    state = (writer := (log := Changelog()).writer()).load()
    advance(state)
    await writer.save(state)
    with monkeypatch.context() as patch:
        patch.delattr(Adjacency, "state")
        advance(state)
        await writer.save(state)
    assert snapshot.dump(log.writer().load().engine) == snapshot.dump(state.engine)


@pytest.mark.parametrize("kind", SETTINGS)
async def test_a_checkpoint_after_each_event_misses_no_change(kind):
    state = (writer := (log := Changelog()).writer()).load()
    for event in (*rich_events(kind, 0, 100), DeleteGraph(), *rich_events(kind, 1, 10)):
        advance(state, event)
        await writer.save(state)
        assert snapshot.dump(log.writer().load().engine) == snapshot.dump(state.engine)


@pytest.mark.parametrize("seed", range(5))
async def test_a_whole_checkpoint_stands_after_every_write_however_evicted_writers_interleave(seed, monkeypatch):
    monkeypatch.setattr(checkpoints, "CHUNK_BYTES", 8000)
    log, draw, offsets = Changelog(), random.Random(seed), []

    def check():
        state = log.writer().load()
        offsets.append(state.progress.offset)
        assert not offsets[-1] or state.engine.counts("default")[0].applied == offsets[-1]

    async def hold(delay):
        while len(log.written) < delay:
            await asyncio.sleep(0)
        state = (writer := log.writer()).load()
        for _ in range(3):
            for _ in range(draw.randint(1, 4)):
                advance(state)
            await writer.save(state)

    log.after_each = check
    await asyncio.gather(hold(0), hold(draw.randrange(10)), hold(draw.randrange(20)))
    assert 0 not in offsets[next(at for at, offset in enumerate(offsets) if offset) :]
