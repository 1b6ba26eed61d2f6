"""The graphs that the suites share, and running trials on them."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv
from scipy import sparse
from scipy.sparse import csgraph

from benchmarks.measure import DATA
from stream_app.engine import Engine, warm_up
from stream_app.events import DEFAULT_GRAPH, Defaults, Event, Features, Label, Query, Settings
from stream_app.formats.datasets import read_dataset
from stream_app.formats.output import write_csv
from stream_app.graph.edges import Dataset, EdgeList, Load
from stream_app.replay.run import replay


def real(name: str, features: bool = False) -> Dataset:
    """One of the real graphs, with its labels in the file's order."""
    folder = DATA / ("timed" if (DATA / "timed" / name).exists() else "graphs") / name
    edges = next(folder.glob("edges.csv*"))
    return read_dataset(edges, folder / "labels.csv", folder / "features.csv.xz" if features else None)


def loaded(dataset: Dataset, *learners: str, **settings: object) -> Engine:
    """An engine that has the graph and its features, and has nothing left to compile."""
    warm_up(learners, features=bool(dataset.features), **settings)
    engine = Engine()
    engine.apply(Defaults(learners=list(learners), settings=Settings(**settings)))
    engine.apply(Load(DEFAULT_GRAPH, dataset.edges))
    for row in dataset.features:
        engine.apply(Features(row.vertex, row.values))
    return engine


def taught(engine: Engine, rows: Iterable[tuple[str, str]], scored: bool = False) -> Engine:
    """The engine, once it has these labels."""
    replay(engine, ((Label(vertex, label, scored), "") for vertex, label in rows), print)
    return engine


def error(engine: Engine, rows: Sequence[tuple[str, str]]) -> float:
    """The share of some vertices that the engine now gets wrong."""
    return np.mean([engine.look_up(Query(vertex)).label != label for vertex, label in rows])


def trials(rows: Iterable[tuple[str, str]], graph: str = DEFAULT_GRAPH) -> list[Event]:
    """A query and a label for each row."""
    return [
        event for vertex, label in rows for event in (Query(vertex, graph=graph), Label(vertex, label, graph=graph))
    ]


def applying(engine: Engine, events: Sequence[Event]) -> float:
    """The seconds that the engine takes over some events, as a replay applies them."""
    steps, start = [(event, "") for event in events], time.perf_counter()
    replay(engine, steps, lambda _: None)
    return time.perf_counter() - start


def trial_microseconds(dataset: Dataset, learner: str) -> float:
    """The mean time of a trial through the engine."""
    events = trials(dataset.labels)
    return applying(loaded(dataset, learner), events) / len(dataset.labels) * 1e6


def hub_heavy(vertices: int, trials: int) -> Dataset:
    """Ten edges a vertex, with degrees that follow a power law, and five classes that most edges keep within."""
    random = np.random.default_rng(0)
    sources = random.integers(vertices, size=10 * vertices)
    targets = (vertices * random.random(len(sources)) ** 4).astype(np.int64)
    targets = np.where(random.random(len(sources)) < 0.8, targets // 5 * 5 + sources % 5, targets)
    ids = list(map(str, random.permutation(vertices).tolist()))
    rows = [(ids[vertex], str(vertex % 5)) for vertex in random.permutation(vertices)[:trials].tolist()]
    return Dataset(EdgeList(ids, sources, targets, np.ones(len(sources))), rows)


def star(leaves: int) -> Dataset:
    ids = list(map(str, range(leaves + 1)))
    edges = EdgeList(ids, np.zeros(leaves, np.int32), np.arange(1, leaves + 1), np.ones(leaves))
    return Dataset(edges, [(vertex, str(number % 3)) for number, vertex in enumerate(ids[:0:-1])][:20_000])


def in_regions(edges: EdgeList, regions: int, trials: int) -> Dataset:
    """Some vertices in random order, each labelled as the nearest of a few random ones."""
    random, size = np.random.default_rng(0), len(edges.ids)
    ends = edges.sources.astype(np.int32), edges.targets.astype(np.int32)
    arcs, centres = sparse.csr_array((edges.weights, ends), (size, size)), random.choice(size, regions)
    nearest = csgraph.dijkstra(arcs, directed=False, indices=centres, return_predecessors=True, min_only=True)[2]
    return Dataset(edges, [(edges.ids[k], str(nearest[k])) for k in random.permutation(size)[:trials].tolist()])


def files(name: str) -> list[object]:
    """The flags that give a command one of the real graphs."""
    return ["--edges", DATA / "graphs" / name / "edges.csv", "--labels", DATA / "graphs" / name / "labels.csv"]


def written(dataset: Dataset, folder: Path) -> list[object]:
    """Save a dataset as CSV, and return the flags that give it to a command."""
    ids, edges = pa.array(dataset.edges.ids), dataset.edges
    csv.write_csv(
        pa.table({"source": ids.take(edges.sources), "target": ids.take(edges.targets)}),
        folder / "edges.csv",
        csv.WriteOptions(quoting_style="none"),
    )
    write_csv(folder / "labels.csv", ("vertex", "label"), dataset.labels)
    return ["--edges", folder / "edges.csv", "--labels", folder / "labels.csv"]
