"""A dataset as a stream of events."""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import repeat
from math import inf

import numpy as np

from stream_app.events import DEFAULT_GRAPH, Edge, Event, Features, GraphUpdate, Invalid, Label, Query
from stream_app.graph.arrays import Floats
from stream_app.graph.edges import Dataset, EdgeList, Load

Step = tuple[Event | Load | Invalid, str]  # what to apply, and where it came from


def dataset_steps(
    dataset: Dataset, graph: str = DEFAULT_GRAPH, delay: int = 0, history: bool = False
) -> Iterator[Step]:
    """The graph and its features, then a query for each label row, with its label `delay` queries later.

    Rows that have times come in time order; at one time, edges come first and labels last. As `history`, labels come
    without queries and are not scored.
    """
    edges: Iterable[Step] = ()
    if dataset.edge_times is not None:
        edges = _edges(dataset, graph)
    elif dataset.edges.ids or not dataset.labels:
        yield Load(graph, dataset.edges), "the graph"
    features, trials = _features(dataset, graph), _trials(dataset, graph, history)
    timed, labels_timed = dataset.edge_times is not None, dataset.label_times is not None
    del dataset  # so that the edges can be freed once they are loaded
    if labels_timed:
        yield from _delayed(heapq.merge(edges, features, trials, key=_time), delay)
    else:
        yield from heapq.merge(edges, features, key=_time) if timed else features
        yield from _delayed(trials, delay)


def timed_steps(dataset: Dataset, graph: str = DEFAULT_GRAPH, delay: int = 0, history: bool = False) -> Iterator[Step]:
    """One update for each edge, in order. A label without a time comes just after its vertex's first edge, or last."""
    if dataset.label_times is not None:
        return dataset_steps(dataset, graph, delay, history)
    return _delayed(_arrivals(dataset, graph, history), delay)


def _arrivals(dataset: Dataset, graph: str, history: bool) -> Iterator[Step]:
    waiting: dict[str, list[Step]] = {}
    for step in _trials(dataset, graph, history):
        waiting.setdefault(step[0].vertex, []).append(step)  # type: ignore[union-attr]
    for step in heapq.merge(_features(dataset, graph), _edges(dataset, graph), key=_time):
        yield step
        for edge in getattr(step[0], "add_edges", ()):
            yield from (*waiting.pop(edge.source, ()), *waiting.pop(edge.target, ()))
    for steps in waiting.values():
        yield from steps


def _edges(dataset: Dataset, graph: str) -> Iterator[Step]:
    def updates(edges: EdgeList, times: Floats | None) -> Iterator[Step]:
        rows, time = zip(edges.sources, edges.targets, edges.weights, _each(times), strict=False), None
        for number, (a, b, weight, time) in enumerate(rows, 1):
            edge = Edge(edges.ids[a], edges.ids[b], float(weight))
            yield GraphUpdate(add_edges=[edge], time=time, graph=graph), f"edge {number}"
        alone = np.setdiff1d(np.arange(len(edges.ids)), np.concatenate([edges.sources, edges.targets]))
        if len(alone):
            names = [edges.ids[k] for k in alone]
            yield GraphUpdate(add_vertices=names, time=time, graph=graph), "the vertices with no edge"

    return updates(dataset.edges, dataset.edge_times)


def _features(dataset: Dataset, graph: str) -> Iterator[Step]:
    rows = enumerate(dataset.features, 1)
    return ((Features(row.vertex, row.values, row.time, graph=graph), f"feature row {k}") for k, row in rows)


def _trials(dataset: Dataset, graph: str, history: bool) -> Iterator[Step]:
    def steps(rows: list[tuple[str, str]], times: Floats | None) -> Iterator[Step]:
        for number, ((vertex, label), time) in enumerate(zip(rows, _each(times), strict=False), 1):
            where = f"label row {number}"
            if not history:
                yield Query(vertex, time=time, graph=graph), where
            yield Label(vertex, label, not history, time, graph=graph), where

    return steps(dataset.labels, dataset.label_times)


def _each(times: Floats | None) -> Iterable[float | None]:
    return repeat(None) if times is None else map(float, times)


def _time(step: Step) -> float:
    return -inf if (time := getattr(step[0], "time", None)) is None else time


def _delayed(steps: Iterable[Step], delay: int) -> Iterator[Step]:
    """Hold each label back until `delay` more have come."""
    if not delay:
        yield from steps
        return
    held: deque[Step] = deque()
    for step in steps:
        if type(step[0]) is not Label:
            yield step
            continue
        held.append(step)
        if len(held) > delay:
            yield held.popleft()
    yield from held
