"""A changelog always holds a whole checkpoint, and a commit writes no more than has changed."""

import asyncio
import random

import pytest

from rich_events import SETTINGS, rich_events
from stream_app.engine import snapshot
from stream_app.errors import SnapshotError
from stream_app.events import Defaults, DeleteGraph, Edge, GraphUpdate, Label
from stream_app.graph.adjacency import Adjacency
from stream_app.kafka.protocol import checkpoints
from stream_app.kafka.protocol.checkpoints import Checkpoints
from stream_app.kafka.protocol.journal import EventsRecord, pack

CHAIN = GraphUpdate([Edge(str(k), str(k + 1)) for k in range(5000)])


class Changelog:
    """A compacted partition, with the list of all that was written."""

    def __init__(self):
        self.live = {}
        self.written = []
        self.after_each = lambda: None

    async def write(self, records):
        for key, value in records:
            await asyncio.sleep(0)
            self.written.append((key, value))
            if value is None:
                self.live.pop(key, None)
            else:
                self.live[key] = value
            self.after_each()

    def writer(self):
        return Checkpoints(0, 1, dict(self.live), self.write)


async def discard(outputs):
    """Stands in for publishing."""


def advance(state, event=None):
    """Apply one journal record. By default the first builds a chain, and the others label it."""
    offset = state.progress.offset
    event = event or (Label(str(offset), "x") if offset else CHAIN)
    [value] = pack(EventsRecord(1, Defaults(learners=["spine"]), "in", 0, [(offset, 0, 0, event)]))
    state.read(offset, value)
    while state.pending:
        state.step()


async def test_an_unchanged_graph_is_not_written_again_and_old_chunks_go():
    log = Changelog()
    writer = log.writer()
    state = writer.load()
    for _ in range(20):
        advance(state)
        await writer.commit(state, discard)
    assert len(log.live) == 4
    assert sum(value is not None for _, value in log.written) == 42
    assert snapshot.dump(log.writer().load().engine) == snapshot.dump(state.engine)
    advance(state, DeleteGraph())
    await writer.commit(state, discard)
    assert len(log.live) == 2


async def test_a_crash_at_any_write_of_a_commit_leaves_a_checkpoint_whose_counts_are_out(
    monkeypatch,
):
    monkeypatch.setattr(checkpoints, "CHUNK_BYTES", 8000)
    log = Changelog()
    writer = log.writer()
    state = writer.load()
    advance(state)
    await writer.commit(state, discard)
    advance(state, GraphUpdate([Edge("0", "new")]))
    advance(state)
    published = []
    offsets = []

    async def publish(outputs):
        published.extend(outputs)

    def recover():
        offsets.append(log.writer().load().progress.offset)
        assert [counts.applied for counts in published] == [3]

    log.after_each = recover
    await writer.commit(state, publish)
    assert offsets == sorted(offsets)
    assert offsets.count(1) > 1  # while the chunks were written
    assert offsets.count(3) > 1  # while the old ones were deleted


async def test_an_older_format_never_wins_though_it_is_further_on(monkeypatch):
    log = Changelog()
    old_writer = log.writer()
    old_state = old_writer.load()

    async def commit_as_version_2():
        advance(old_state)
        with monkeypatch.context() as patch:
            patch.setattr(checkpoints, "FORMAT", checkpoints.FORMAT._replace(version=2))
            await old_writer.commit(old_state, discard)

    await commit_as_version_2()
    new_writer = log.writer()
    assert new_writer.has_older_format()
    await new_writer.commit(new_writer.load(), discard)
    assert not new_writer.has_older_format()

    # The new writer deleted the old chunks. This one relies on none, so its checkpoint is complete.
    old_writer = Checkpoints(0, 1, {}, log.write)
    await commit_as_version_2()
    assert old_state.progress.offset == 2
    assert log.writer().load().progress.offset == 1


async def test_edges_are_not_even_read_while_only_labels_come(monkeypatch):
    log = Changelog()
    writer = log.writer()
    state = writer.load()
    advance(state)
    await writer.commit(state, discard)
    with monkeypatch.context() as patch:
        patch.delattr(Adjacency, "state")
        advance(state)
        await writer.commit(state, discard)
    assert snapshot.dump(log.writer().load().engine) == snapshot.dump(state.engine)


@pytest.mark.parametrize("kind", SETTINGS)
async def test_a_checkpoint_after_each_event_misses_no_change(kind):
    log = Changelog()
    writer = log.writer()
    state = writer.load()
    for event in (*rich_events(kind, 0, 100), DeleteGraph(), *rich_events(kind, 1, 10)):
        advance(state, event)
        await writer.commit(state, discard)
        assert snapshot.dump(log.writer().load().engine) == snapshot.dump(state.engine)


@pytest.mark.parametrize("seed", range(5))
async def test_a_whole_checkpoint_stands_after_every_write_however_evicted_writers_interleave(
    seed, monkeypatch
):
    monkeypatch.setattr(checkpoints, "CHUNK_BYTES", 8000)
    log = Changelog()
    draw = random.Random(seed)
    offsets = []

    def check():
        state = log.writer().load()
        offsets.append(state.progress.offset)
        assert not offsets[-1] or state.engine.counts("default")[0].applied == offsets[-1]

    async def hold(delay):
        while len(log.written) < delay:
            await asyncio.sleep(0)
        writer = log.writer()
        state = writer.load()
        for _ in range(3):
            for _ in range(draw.randint(1, 4)):
                advance(state)
            await writer.commit(state, discard)

    log.after_each = check
    await asyncio.gather(hold(0), hold(draw.randrange(10)), hold(draw.randrange(20)))
    first_checkpoint = next(index for index, offset in enumerate(offsets) if offset)
    assert 0 not in offsets[first_checkpoint:]


async def test_a_change_during_a_commit_is_in_the_next():
    log = Changelog()
    writer = log.writer()
    state = writer.load()
    advance(state)

    async def on_a_copy(serialise):
        records = await checkpoints.in_thread(serialise)
        advance(state, GraphUpdate([Edge("0", "new")]))
        return records

    await writer.commit(state, discard, on_a_copy)
    assert log.writer().load().progress.offset == 1
    await writer.commit(state, discard)
    assert snapshot.dump(log.writer().load().engine) == snapshot.dump(state.engine)


async def test_a_damaged_chunk_of_a_large_section_is_reported():
    log = Changelog()
    writer = log.writer()
    state = writer.load()
    advance(state)
    await writer.commit(state, discard)
    first_key, first_chunk = log.written[0]
    log.live[first_key] = first_chunk[:-5]
    with pytest.raises(SnapshotError, match="damaged"):
        log.writer().load()
