"""The graphs that the suites share, and running trials on them."""

import json
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv
from scipy import sparse
from scipy.sparse import csgraph

from benchmarks.measure import DATA
from stream_app.engine import Engine, warm_up
from stream_app.engine.applying import replay
from stream_app.events import DEFAULT_GRAPH, Defaults, Event, Features, Label, Query, Settings
from stream_app.graph.edges import Dataset, EdgeList, Load
from stream_app.inputs.files.datasets import read_dataset
from stream_app.inputs.files.output import write_csv

Rows = list[tuple[str, str]]  # a vertex and its label


def real(name: str, features: bool = False) -> Dataset:
    """One of the real graphs, with its labels in the file's order."""
    folder = DATA / "timed" / name
    if not folder.exists():
        folder = DATA / "graphs" / name
    edge_file = next(folder.glob("edges.csv*"))
    feature_file = folder / "features.csv.xz" if features else None
    return read_dataset(edge_file, folder / "labels.csv", feature_file)


def florida_roads() -> EdgeList:
    """A road network of a million vertices, without labels."""
    return read_dataset(DATA / "raw" / "FLA.gr.xz").edges


def halves(rows: Rows) -> tuple[Rows, Rows]:
    middle = len(rows) // 2
    return rows[:middle], rows[middle:]


def adjacency_matrix(edges: EdgeList) -> sparse.csr_matrix:
    """The symmetric matrix of weights, as scikit-network takes it."""
    size = len(edges.ids)
    arcs = sparse.csr_matrix((edges.weights, (edges.sources, edges.targets)), shape=(size, size))
    return arcs + arcs.T


def loaded_engine(dataset: Dataset, *learners: str, **settings: object) -> Engine:
    """An engine that has the graph and its features, and has nothing left to compile."""
    warm_up(learners, features=bool(dataset.features), **settings)
    engine = Engine()
    engine.apply(Defaults(learners=list(learners), settings=Settings(**settings)))
    engine.apply(Load(DEFAULT_GRAPH, dataset.edges))
    for row in dataset.features:
        engine.apply(Features(row.vertex, row.values))
    return engine


def teach(engine: Engine, rows: Iterable[tuple[str, str]], scored: bool = False) -> None:
    """Give the engine some labels, as history unless `scored`."""
    steps = ((Label(vertex, label, scored), "") for vertex, label in rows)
    replay(engine, steps, print)


def trained_auto(dataset: Dataset, rows: Rows, scored: bool = False, **settings: object) -> Engine:
    """An engine in which `auto` has the graph, its features and these labels."""
    engine = loaded_engine(dataset, "auto", **settings)
    teach(engine, rows, scored)
    return engine


def error_rate(engine: Engine, rows: Sequence[tuple[str, str]]) -> float:
    """The share of some vertices that the engine now gets wrong."""
    return np.mean([engine.look_up(Query(vertex)).label != label for vertex, label in rows])


def trials(rows: Iterable[tuple[str, str]], graph: str = DEFAULT_GRAPH) -> list[Event]:
    """A query and a label for each row."""
    return [
        event
        for vertex, label in rows
        for event in (Query(vertex, graph=graph), Label(vertex, label, graph=graph))
    ]


def seconds_to_apply(engine: Engine, events: Sequence[Event]) -> float:
    """The seconds that the engine takes over some events, as a replay applies them."""
    steps = [(event, "") for event in events]
    start = time.perf_counter()
    replay(engine, steps, lambda _: None)
    return time.perf_counter() - start


def trial_microseconds(dataset: Dataset, learner: str) -> float:
    """The mean time of a trial through the engine."""
    events = trials(dataset.labels)
    return seconds_to_apply(loaded_engine(dataset, learner), events) / len(dataset.labels) * 1e6


def hub_heavy_ends(vertices: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The ends of ten edges for each vertex, whose degrees follow a power law.

    A vertex's class is its number modulo 5. Four in five edges are moved to stay within a class.
    """
    edge_count = 10 * vertices
    sources = random.integers(vertices, size=edge_count)
    targets = (vertices * random.random(edge_count) ** 4).astype(np.int64)
    stays_in_class = random.random(edge_count) < 0.8
    return sources, np.where(stays_in_class, targets // 5 * 5 + sources % 5, targets)


def hub_heavy(vertices: int, labelled: int) -> Dataset:
    """Such a graph with its ids in random order, and the classes of some vertices."""
    random = np.random.default_rng(0)
    sources, targets = hub_heavy_ends(vertices, random)
    ids = list(map(str, random.permutation(vertices).tolist()))
    chosen = random.permutation(vertices)[:labelled].tolist()
    rows = [(ids[vertex], str(vertex % 5)) for vertex in chosen]
    return Dataset(EdgeList(ids, sources, targets, np.ones(len(sources))), rows)


def star(leaves: int) -> Dataset:
    """One hub and its leaves, of which the last 20,000 have labels of three classes."""
    ids = list(map(str, range(leaves + 1)))
    edges = EdgeList(ids, np.zeros(leaves, np.int32), np.arange(1, leaves + 1), np.ones(leaves))
    labelled = list(reversed(ids[1:]))[:20_000]
    return Dataset(edges, [(vertex, str(number % 3)) for number, vertex in enumerate(labelled)])


def in_regions(edges: EdgeList, regions: int, labelled: int) -> Dataset:
    """Label some vertices, in random order, by the nearest of a few random centres."""
    random = np.random.default_rng(0)
    size = len(edges.ids)
    ends = edges.sources.astype(np.int32), edges.targets.astype(np.int32)
    arcs = sparse.csr_array((edges.weights, ends), (size, size))
    centres = random.choice(size, regions)
    _, _, nearest_centre = csgraph.dijkstra(
        arcs, directed=False, indices=centres, return_predecessors=True, min_only=True
    )
    chosen = random.permutation(size)[:labelled].tolist()
    return Dataset(edges, [(edges.ids[vertex], str(nearest_centre[vertex])) for vertex in chosen])


def replay_totals(*flags: object, env: Mapping[str, str] | None = None) -> dict:
    """What `spinestream replay --json` prints. `env` may name another release's code."""
    command = [sys.executable, "-m", "stream_app", "replay", "--json", *map(str, flags)]
    done = subprocess.run(command, env=env, capture_output=True, check=True)
    return json.loads(done.stdout)


def file_flags(name: str) -> list[object]:
    """The flags that give a command one of the real graphs."""
    folder = DATA / "graphs" / name
    return ["--edges", folder / "edges.csv", "--labels", folder / "labels.csv"]


def write_dataset(dataset: Dataset, folder: Path) -> list[object]:
    """Save a dataset as CSV, and return the flags that give it to a command."""
    ids = pa.array(dataset.edges.ids)
    edges = dataset.edges
    csv.write_csv(
        pa.table({"source": ids.take(edges.sources), "target": ids.take(edges.targets)}),
        folder / "edges.csv",
        csv.WriteOptions(quoting_style="none"),
    )
    write_csv(folder / "labels.csv", ("vertex", "label"), dataset.labels)
    return ["--edges", folder / "edges.csv", "--labels", folder / "labels.csv"]
