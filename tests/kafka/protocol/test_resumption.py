"""Imports that move a graph's source positions, among readers that have yet to hear of them."""

import random
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from stream_app.engine import Engine, snapshot
from stream_app.errors import InputError, SnapshotError
from stream_app.events import Defaults, DeleteGraph, Edge, GraphUpdate, Label, Rejected, Settings
from stream_app.kafka.client import journal_export
from stream_app.kafka.protocol import checkpoints
from stream_app.kafka.protocol.journal import EventsRecord, ImportEnd, RefusalRecord, pack, seal
from stream_app.kafka.protocol.partition import PartitionState
from stream_app.kafka.protocol.positions import Position
from stream_app.kafka.protocol.progress import import_parts
from stream_app.kafka.protocol.resumption import NO_FENCE
from stream_app.kafka.protocol.saved_positions import imported, is_placeholder, with_positions

DEFAULTS = Defaults(learners=["spine"], settings=Settings(repeated_edges="sum"))


class Journal:
    """One journal partition, applied as it is written."""

    def __init__(self):
        self.state = PartitionState.empty(0, 1)
        self.values = []

    def append(self, value):
        self.state.read(len(self.values), value)
        self.values.append(value)
        return [output for _ in range(len(self.state.pending)) for output in self.state.step()]

    def send(self, event):
        self.append(
            *pack(EventsRecord(1, DEFAULTS, "events", 0, [(len(self.values), 0, 0, event)]))
        )

    def exported(self):
        whole = Engine()
        for graph in with_positions(self.state):
            whole.adopt(graph)
        return snapshot.dump(whole)

    def take(self, data, name="g", new_name="g", replace=True, choice=None):
        graph = imported(snapshot.load(data), name, new_name, replace, choice)
        [part] = import_parts([graph], 1, "token")
        self.append(seal(part))
        return self.append(seal(ImportEnd(1, "token", 1)))

    def positions(self, graph="g"):
        places = self.state.progress.marks.positions.of(graph)
        return {partition: at.until for (_, partition), at in places.items()}


class Reader:
    """Goes on from where the journal was at its start. Each record adds weight to its own edge."""

    def __init__(self, journal, graph="g"):
        self.journal = journal
        self.graph = graph
        self.fence = journal.state.progress.fences.get(graph, NO_FENCE)
        self.positions = journal.state.progress.marks.positions.of(graph)

    def read(self, partition, count=1):
        for _ in range(count):
            position = self.positions.get(("t", partition), Position(self.graph, 0))
            offset = position.until
            position = self.positions["t", partition] = position.past(offset, 0)
            event = GraphUpdate([Edge(f"p{partition}", f"p{partition}-{offset}")], graph=self.graph)
            entries = [(offset, 0, 0, event)]
            record = EventsRecord(1, DEFAULTS, "t", partition, entries, self.fence.lifted(position))
            self.journal.append(*pack(record))


def weights(engine, graph="g"):
    held = engine.graphs[graph].graph
    return {
        (name, held.name(other)): weight
        for name, vertex in held.index.items()
        if "-" not in name
        for other, weight in zip(*held.neighbours(vertex), strict=True)
    }


def once_each(ends):
    return {(f"p{n}", f"p{n}-{k}"): 1.0 for n, end in ends.items() for k in range(end)}


@pytest.mark.parametrize("seed", range(10))
def test_each_record_changes_the_imported_state_once_whatever_earlier_readers_write(seed):
    draw = random.Random(seed)
    journal = Journal()
    readers = [Reader(journal)]
    readers[0].read(0)
    files = [journal.exported()]
    for _ in range(150):
        chance = draw.random()
        if chance < 0.05:
            files.append(journal.exported())
        elif chance < 0.12:
            journal.take(draw.choice(files), replace=draw.random() < 0.7)
        elif chance < 0.22:
            readers.append(Reader(journal))
        else:
            draw.choice(readers[-3:]).read(draw.randrange(3), draw.randint(1, 3))
        assert weights(journal.state.engine) == once_each(journal.positions())
    before = journal.positions()
    Reader(journal).read(0)
    assert journal.positions() == before | {0: before[0] + 1}


def test_positions_follow_a_graph_to_its_new_name_and_leave_the_old_one_alone():
    journal = Journal()
    reader = Reader(journal)
    reader.read(0, 3)
    journal.take(journal.exported(), new_name="copy", replace=False)
    reader.read(0, 2)
    Reader(journal, "copy").read(0)
    assert weights(journal.state.engine) == once_each({0: 5})
    assert weights(journal.state.engine, "copy") == once_each({0: 4})
    assert journal.state.engine.graphs["copy"].positions is None


def test_a_state_that_never_was_in_a_cluster_leaves_the_positions_and_their_reader():
    journal = Journal()
    reader = Reader(journal)
    reader.read(0, 3)
    trained = Engine()
    trained.apply(Label("a", "x", graph="g"))
    journal.take(snapshot.dump(trained))
    reader.read(0)
    assert weights(journal.state.engine) == {("p0", "p0-3"): 1.0}


def test_a_deleted_graph_keeps_its_place_and_stays_deleted():
    old = Journal()
    Reader(old).read(0, 3)
    old.send(DeleteGraph(graph="g"))
    data = old.exported()
    new = Journal()
    new.take(data, replace=False)
    assert (new.state.engine.graphs, new.positions()) == ({}, {0: 3})

    Reader(new).read(0)
    assert [type(output) for output in new.take(data, replace=False)] == [Rejected]
    assert (weights(new.state.engine), new.positions()) == ({("p0", "p0-3"): 1.0}, {0: 4})

    taught = snapshot.load(data)
    assert is_placeholder(taught.graphs["g"])
    taught.apply(Label("a", "x", graph="g"))
    assert not is_placeholder(taught.graphs["g"])


def test_a_chosen_start_holds_until_the_graph_takes_an_event():
    journal = Journal()
    Reader(journal).read(0, 3)
    journal.take(journal.exported(), choice="end")
    assert (journal.positions(), journal.state.progress.fences["g"].start) == ({}, "end")
    Reader(journal).read(1)
    assert (journal.positions(), journal.state.progress.fences["g"].start) == ({1: 1}, None)


@pytest.mark.parametrize(
    "positions",
    [
        7,
        {"positions": [{"topic": "a/b", "partition": 0, "position": ["g", 1]}]},
        {"positions": [{"topic": "t", "partition": -1, "position": ["g", 1]}]},
        {"positions": [{"topic": "t", "partition": 0, "position": ["g", -1]}]},
    ],
)
def test_damaged_positions_are_refused(positions):
    engine = Engine()
    engine.apply(Label("a", "x", graph="g"))
    engine.graphs["g"].positions = positions
    with pytest.raises(SnapshotError, match="source positions of graph g"):
        imported(engine, "g", "g", False, None)


def test_an_export_has_the_positions_that_release_0_2_0_kept_in_its_cluster():
    changelog = Path(__file__).parents[2] / "stored" / "0.2.0" / "changelog.msgpack"
    old = Journal()
    old.state = checkpoints.load(0, 1, msgspec.msgpack.decode(changelog.read_bytes()))
    new = Journal()
    new.take(old.exported(), "payments", "payments")
    assert new.positions("payments") == old.positions("payments") != {}


def test_unknown_positions_need_a_choice():
    engine = Engine()
    engine.apply(Label("a", "x", graph="g"))
    engine.graphs["g"].positions_known = False
    with pytest.raises(InputError, match="--source-start keep"):
        imported(engine, "g", "g", False, None)
    assert imported(engine, "g", "g", False, "keep").resumption is None


@pytest.mark.parametrize("replace", [True, False])
async def test_an_export_of_the_journal_drops_the_same_records(replace):
    journal = Journal()
    reader = Reader(journal)
    reader.read(0, 2)
    data = journal.exported()
    reader.read(0, 2)
    journal.take(data, replace=replace)
    reader.read(0, 2)
    for origin in journal.state.declined:
        journal.append(seal(RefusalRecord(1, origin, origin.offset)))
    Reader(journal).read(0)
    assert not journal.state.overruled

    async def stored(*_):
        for offset, value in enumerate(journal.values):
            yield SimpleNamespace(offset=offset, value=value)

    replayed = Engine()
    cluster = SimpleNamespace(journal=stored)
    async for defaults, event in journal_export._taken(cluster, 0, 0, len(journal.values), print):
        replayed.apply(defaults)
        replayed.apply(event)
    assert weights(replayed) == weights(journal.state.engine) == once_each({0: 3 if replace else 7})
