"""Wrote the folder `0.2.0`. It runs on that release, and not on today's code:

    python tools/local_release.py 0.2.0 tests/stored/write_0_2_0.py FOLDER

The streams are synthetic: planted partitions, with noisy features. Each is cut in two.

| File | Holds |
|---|---|
| `NAME.state` | the state file at the cut |
| `NAME.json.gz` | the events `before` and `after` the cut, its `facts`, the counts at the `end` |
| `served.state.log` | the write log of `serve`, whose writes come before the cut |
| `journal.msgpack` | the records of one journal partition, with a checkpoint's offset among them |
| `changelog.msgpack` | that checkpoint's keys and values |
"""

import asyncio
import gzip
import json
import random
import sys
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np
from stream_app.kafka.checkpoints import Checkpoints
from stream_app.kafka.partition import PartitionState
from stream_app.kafka.positions import Position
from stream_app.kafka.progress import import_parts

from stream_app import Predictor
from stream_app.engine import Engine, snapshot
from stream_app.events import (
    Configure,
    Defaults,
    DeleteGraph,
    Edge,
    Features,
    GraphUpdate,
    Label,
    Link,
    Query,
    Restore,
    encode,
)
from stream_app.kafka import journal
from stream_app.learners import NAMES

from stream_app.serving.store import Store  # isort: skip

START = 1_772_323_200  # 1 March 2026
HOUR = 3600
COLOURS = {"red": 1, "green": 1, "blue": 1}
FRAUD = {"fraud": 1, "ok": 3}


class World:
    """Vertices with classes. Edges stay within a class only loosely, so learners make mistakes."""

    def __init__(self, seed, size, shares):
        self.random = random.Random(seed)
        self.classes = list(shares)
        self.names = [f"v{number}" for number in range(size)]
        drawn = self.random.choices(self.classes, list(shares.values()), k=size)
        self.truth = dict(zip(self.names, drawn, strict=True))
        self.members = {
            label: [name for name in self.names if self.truth[name] == label] for label in shares
        }

    def edge(self, source):
        alike = self.random.random() < 0.45
        pool = self.members[self.truth[source]] if alike else self.names
        target = self.random.choice([name for name in pool if name != source])
        return Edge(source, target, self.random.choice([1.0, 1.0, 2.0, 0.5]))

    def graph(self):
        return GraphUpdate([self.edge(name) for name in self.names for _ in range(3)])

    def point(self, name):
        centre = self.classes.index(self.truth[name])
        return {
            "x": round(self.random.gauss(centre, 1.0), 2),
            "y": round(self.random.gauss(centre % 2, 1.0), 2),
        }

    def described(self, name):
        telling = self.random.random() < 0.3
        shop = self.truth[name][0] if telling else self.random.choice("uvwé")
        return Features(name, self.point(name) | {"shop": shop, "new": self.random.random() < 0.5})

    def trials(self, names):
        return [event for name in names for event in (Query(name), Label(name, self.truth[name]))]


def fixed(seed, shares, configure, size=800, features=False):
    """At the cut: a correction, a withdrawal, a vertex gone, waiting answers and half an update."""
    world = World(seed, size, shares)
    cut = size * 3 // 8
    known = world.names[:cut]
    waiting = world.names[cut : cut + 10]
    wrong = next(label for label in shares if label != world.truth["v0"])
    before = [configure, world.graph()]
    if features:
        before += [world.described(name) for name in world.names if not name.endswith("7")]
    before += [
        Label("v0", wrong),
        *world.trials(known),
        Label("v1", None),
        GraphUpdate(remove_vertices=["v2"]),
        *(Query(name) for name in waiting),
        GraphUpdate([Edge("v3", "half")], more=True, nth_piece=1),
    ]
    after = [
        GraphUpdate([Edge("half", "sent")], nth_piece=2),
        *(Label(name, world.truth[name]) for name in waiting),
        *world.trials(world.names[cut + 10 :]),
    ]
    return before, after


def changing():
    """Vertices are labelled again and again, and now and then one changes its class."""
    world = World(5, 250, COLOURS)
    events = [Configure(["auto", "spine", "specialists"], labelling="changing"), world.graph()]
    for step in range(1000):
        name = world.random.choice(world.names)
        if world.random.random() < 0.1:
            world.truth[name] = world.random.choice(world.classes)
        time = START + step * HOUR
        events += [Query(name, time=time), Label(name, world.truth[name], time=time)]
    return events[:801], events[801:]


def positive_only():
    world = World(6, 800, FRAUD)
    events = [
        Configure(labelling="positive-only", positive="fraud", alert_above=0.6),
        world.graph(),
    ]
    events += map(world.described, world.names[::2])
    cases = world.members["fraud"]
    return events + world.trials(cases[:70]), world.trials(cases[70:140])


def ageing():
    """Summed edges that last 15 days. Some have expired at the cut."""
    world = World(7, 600, FRAUD)
    events = [Configure(positive="fraud", repeated_edges="sum", edge_lifetime="15d")]
    for step, name in enumerate([None] * 200 + world.names):
        time = START + step * HOUR
        sources = world.random.sample(world.names, 3)
        events.append(GraphUpdate([world.edge(source) for source in sources], time=time))
        if name is not None:
            edge = world.edge(name)
            events += [
                GraphUpdate([edge, edge], time=time),
                Query(name, time=time),
                Label(name, world.truth[name], time=time),
            ]
    return events[:1200], events[1200:]


def links():
    """Points that link themselves to their nearest."""
    world = World(8, 700, COLOURS)
    events = [Configure(link=Link(knn=5))]
    for name in world.names:
        events += [Features(name, world.point(name)), *world.trials([name])]
    return events[:900], events[900:]


STREAMS = {
    "fixed": lambda: fixed(1, COLOURS, Configure(window=200, limits={"vertices": 5000})),
    "features": lambda: fixed(2, COLOURS, Configure(), features=True),
    "positive": lambda: fixed(
        3, FRAUD, Configure(positive="fraud", alert_above=0.6), features=True
    ),
    "learners": lambda: fixed(4, COLOURS, Configure(list(NAMES)), size=300),
    "changing": changing,
    "positive-only": positive_only,
    "ageing": ageing,
    "links": links,
}


def plain(value):
    return json.loads(encode(value))


def facts(engine, name):
    """What a graph holds, apart from what its learners have worked out."""
    state = engine.graphs[name]
    graph = state.graph
    edges = [
        [source, graph.name(other), weight]
        for source, vertex in graph.index.items()
        for other, weight in zip(*(row.tolist() for row in graph.neighbours(vertex)), strict=True)
        if source < graph.name(other)
    ]
    store = graph.feature_store()
    return {
        "vertices": sorted(graph.index),
        "edges": sorted(edges),
        "labels": {graph.name(v): graph.label_of(graph.name(v)) for v in graph.labelled()},
        "features": {vertex: store.values(v) for vertex, v in graph.index.items() if store.has(v)},
        "counts": plain(engine.counts(name)),
        "applied": state.applied,
        "settings": plain(msgspec.structs.asdict(graph.settings)),
        "window": state.trials.window,
        "limits": plain(state.limits),
        "clock": graph.now,
        "waiting": [vertex for vertex, _ in state.trials.state()["waiting"]],
    }


def applied(events, engine=None):
    engine = engine or Engine()
    for event in events:
        engine.apply(event)
    return engine


def describe(path, content):
    text = json.dumps(content, separators=(",", ":"))
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


def describe_stream(path, before, after):
    engine = applied(before)
    content = {"before": plain(before), "after": plain(after), "facts": facts(engine, "default")}
    content["end"] = plain(applied(after, engine).counts("default"))
    describe(path, content)


def write_states(folder):
    for name, stream in STREAMS.items():
        before, after = stream()
        (folder / f"{name}.state").write_bytes(snapshot.dump(applied(before)))
        describe_stream(folder / f"{name}.json.gz", before, after)


def write_served(folder):
    """What `serve --allow-writes` leaves when it is killed: three writes are in the log alone."""
    world = World(9, 300, FRAUD)
    saved = [Configure(positive="fraud"), world.graph(), *world.trials(world.names[:80])]
    writes = [
        world.trials(world.names[80:100]),
        [Label("v0", None), Label("v1", "fraud"), Label("v2", "ok")],
        [GraphUpdate([Edge("v3", "late")]), Features("late", {"x": 1.5})],
    ]
    store = Store(folder / "served.state")
    store.recover()
    store.replace(snapshot.dump(applied(saved)))
    for events in writes:
        store.append(encode(events))
    store.close()
    before = saved + [event for events in writes for event in events]
    describe_stream(folder / "served.json.gz", before, world.trials(world.names[100:]))


def write_predictor(folder):
    ids = [7, (0, "b"), 2**70, b"raw", 2.5, frozenset({1}), np.int32(9), "text"]
    model = Predictor(pairwise(ids), positive=True)
    model.set_features((0, "b"), {"age": 3, "shop": "u"})
    model.learn_one(7, True)
    model.learn_one("text", False)
    model.predict_one(b"raw")
    model.save(folder / "predictor.state")


def journal_records():
    """Records of each kind, and how many precede the checkpoint, which falls within an import."""
    defaults = Defaults(scope=0)

    def record(topic, partition, first, events, position=None):
        entries = [(at, 0, 1000 * START + at, event) for at, event in enumerate(events, first)]
        [value] = journal.pack(journal.Record(1, defaults, topic, partition, entries, position))
        return value

    def payments(first, until):
        events = [
            GraphUpdate([Edge(f"a{at}", f"a{at % 3 + 100}")], graph="payments")
            for at in range(first, until)
        ]
        position = Position("payments", first).past(until - 1, 1000 * START + until - 1)
        return record("payments", 2, first, events, position)

    before, after = fixed(10, FRAUD, Configure(positive="fraud"), size=400, features=True)
    before += [GraphUpdate([Edge("a", "b")], graph="gone"), DeleteGraph(graph="gone")]
    small = applied([GraphUpdate([Edge("a", "b"), Edge("b", "c")]), Label("a", "x")])
    [part] = import_parts([Restore(snapshot.dump(small), graph="imported")], 1, "0123abcd")
    summed = Configure(repeated_edges="sum", graph="payments")
    chargeback = Label("a1", "fraud", graph="payments")
    recreated = Position("payments", 0).past(8, 1000 * START - 5).afresh(0).past(0, 1000 * START)
    stored = [
        record("in", 0, 0, before),
        record("in", 1, 0, [summed]),
        payments(0, 10),
        record("chargebacks", 0, 0, [chargeback], recreated),
        record("in", 1, 1, [Label("a2", "refused", graph="payments")]),
        journal.seal(journal.Refusal(1, journal.Origin("in", 1, 1, 0, "payments"), 4)),
        journal.seal(part),
    ]
    tail = [
        journal.seal(journal.ImportEnd(1, part.token, 1)),
        payments(5, 15),  # half of these are repeats
        record("in", 0, len(before), after),
    ]
    return stored + tail, len(stored)


def write_cluster(folder):
    records, cut = journal_records()
    state = PartitionState.empty(0, 1)

    def follow(until):
        for offset in range(state.progress.offset, until):
            state.read(offset, records[offset])
        while state.pending:
            state.step()
        return {
            "graphs": {name: facts(state.engine, name) for name in state.engine.graphs},
            "deleted": dict(state.engine.deleted),
            "progress": plain(state.progress),
        }

    async def acknowledge(_):
        pass

    at_cut = follow(cut)
    table = {}
    asyncio.run(Checkpoints(0, 1, table, acknowledge).save(state))
    (folder / "changelog.msgpack").write_bytes(msgspec.msgpack.encode(table))
    (folder / "journal.msgpack").write_bytes(msgspec.msgpack.encode(records))
    describe(folder / "cluster.json.gz", {"cut": at_cut, "end": follow(len(records))})


if __name__ == "__main__":
    for write in (write_states, write_served, write_predictor, write_cluster):
        write(Path(sys.argv[1]))
