"""The graphs that the suites share, and running trials on them."""

import time
from collections.abc import Iterable, Sequence

from benchmarks.measure import DATA
from stream_app.engine import Engine, warm_up
from stream_app.events import DEFAULT_GRAPH, Defaults, Event, Label, Query
from stream_app.formats.graphs import read_graph
from stream_app.formats.labels import read_labels
from stream_app.formats.listing import GraphOptions
from stream_app.graph.edges import Dataset, EdgeList, Load


def quiet(_: str) -> None:
    """Drop a line of the load report."""


def real(name: str) -> Dataset:
    """One of the real graphs, with its labels in the file's order."""
    folder = DATA / "graphs" / name
    return read_labels(folder / "labels.csv", read_graph(folder / "edges.csv", GraphOptions(), quiet).edges, quiet)


def loaded(edges: EdgeList, *learners: str) -> Engine:
    """An engine that has the graph, and has nothing left to compile."""
    warm_up(learners)
    engine = Engine()
    engine.apply(Defaults(learners=list(learners)))
    engine.apply(Load(DEFAULT_GRAPH, edges))
    return engine


def trials(rows: Iterable[tuple[str, str]], graph: str = DEFAULT_GRAPH) -> list[Event]:
    """A query and a label for each row."""
    return [
        event for vertex, label in rows for event in (Query(vertex, graph=graph), Label(vertex, label, graph=graph))
    ]


def applying(engine: Engine, events: Sequence[Event]) -> float:
    """The seconds that the engine takes over some events."""
    apply, start = engine.apply, time.perf_counter()
    for event in events:
        apply(event)
    return time.perf_counter() - start


def trial_microseconds(dataset: Dataset, learner: str) -> float:
    """The mean time of a trial through the engine."""
    events = trials(dataset.labels)
    return applying(loaded(dataset.edges, learner), events) / len(dataset.labels) * 1e6
