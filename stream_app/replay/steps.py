"""A dataset as a stream of events."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from stream_app.events import DEFAULT_GRAPH, Edge, Event, GraphUpdate, Invalid, Label, Query
from stream_app.graph.edges import Dataset, Load

Step = tuple[Event | Load | Invalid, str]  # what to apply, and where it came from


def dataset_steps(dataset: Dataset, graph: str = DEFAULT_GRAPH, delay: int = 0) -> Iterator[Step]:
    """The whole graph, then a query for each label row, with its label `delay` queries later."""
    if dataset.edges.ids or not dataset.labels:
        yield Load(graph, dataset.edges), "the graph"
    rows = enumerate(dataset.labels, 1)
    del dataset  # so that the edges can be freed once they are loaded
    yield from _delayed((step for number, row in rows for step in _trial(graph, number, *row)), delay)


def timed_steps(dataset: Dataset, graph: str = DEFAULT_GRAPH, delay: int = 0) -> Iterator[Step]:
    """One update for each edge, in order. A labelled vertex is queried just after its first edge, or at the end."""
    return _delayed(_arrivals(dataset, graph), delay)


def _arrivals(dataset: Dataset, graph: str) -> Iterator[Step]:
    waiting: dict[str, list[tuple[int, str, str]]] = {}
    for number, (vertex, label) in enumerate(dataset.labels, 1):
        waiting.setdefault(vertex, []).append((number, vertex, label))
    edges = dataset.edges
    for number, (a, b, weight) in enumerate(zip(edges.sources, edges.targets, edges.weights, strict=True), 1):
        edge = Edge(edges.ids[a], edges.ids[b], float(weight))
        yield GraphUpdate(add_edges=[edge], graph=graph), f"edge {number}"
        for row in (*waiting.pop(edge.source, ()), *waiting.pop(edge.target, ())):
            yield from _trial(graph, *row)
    alone = np.setdiff1d(np.arange(len(edges.ids)), np.concatenate([edges.sources, edges.targets]))
    if len(alone):
        yield GraphUpdate(add_vertices=[edges.ids[k] for k in alone], graph=graph), "the vertices with no edge"
    for rows in waiting.values():
        for row in rows:
            yield from _trial(graph, *row)


def _trial(graph: str, number: int, vertex: str, label: str) -> tuple[Step, Step]:
    where = f"label row {number}"
    return (Query(vertex, graph=graph), where), (Label(vertex, label, graph=graph), where)


def _delayed(steps: Iterable[Step], delay: int) -> Iterator[Step]:
    """Hold each label back until `delay` more have come."""
    held: deque[Step] = deque()
    for step in steps:
        if type(step[0]) is not Label:
            yield step
            continue
        held.append(step)
        if len(held) > delay:
            yield held.popleft()
    yield from held
