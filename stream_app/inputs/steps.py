"""Turn a dataset into a stream of *steps*: pairs of an event and its place, for messages."""

import heapq
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import compress, repeat
from math import inf, isnan

import numpy as np

from stream_app.events import DEFAULT_GRAPH, Edge, Features, GraphUpdate, Interaction, Label, Query
from stream_app.graph.arrays import Floats
from stream_app.graph.edges import Dataset, EdgeList, Interactions, Load, Step
from stream_app.inputs.edge_rows import kind_of_each, select


def dataset_steps(
    dataset: Dataset, graph: str = DEFAULT_GRAPH, delay: int = 0, history: bool = False
) -> Iterator[Step]:
    """The graph and its features, and then a query and a label for each label row.

    Each label comes `delay` queries after its own. With `history`, the labels have no queries, and
    are not scored. Rows that have times come in time order. At any one time, edges come first and
    labels last.
    """
    edges: Iterable[Step] = ()
    if dataset.edge_times is not None:
        edges = edge_steps(dataset.edges, dataset.edge_times, graph)
    elif dataset.edges.ids or not dataset.labels:
        yield Load(graph, dataset.edges), "the graph"
    features = _features(dataset, graph)
    trials = _trials(dataset, graph, history)
    edges_timed = dataset.edge_times is not None
    labels_timed = dataset.label_times is not None and not dataset.features_first
    del dataset  # so that the edges can be freed once they are loaded
    if labels_timed:
        yield from _delayed(heapq.merge(edges, features, trials, key=_time), delay)
    else:
        yield from heapq.merge(edges, features, key=_time) if edges_timed else features
        yield from _delayed(trials, delay)


def timed_steps(
    dataset: Dataset, graph: str = DEFAULT_GRAPH, delay: int = 0, history: bool = False
) -> Iterator[Step]:
    """One event for each edge, in order.

    A label without a time comes just after its vertex's first edge, or last.
    """
    if dataset.label_times is not None:
        return dataset_steps(dataset, graph, delay, history)
    return _delayed(_trials_after_first_edges(dataset, graph, history), delay)


def _trials_after_first_edges(dataset: Dataset, graph: str, history: bool) -> Iterator[Step]:
    waiting: dict[str, list[Step]] = {}  # the trials of each vertex that has no edge yet
    for event, where in _trials(dataset, graph, history):
        assert isinstance(event, Query | Label)
        waiting.setdefault(event.vertex, []).append((event, where))
    edges = edge_steps(dataset.edges, dataset.edge_times, graph)
    for step in heapq.merge(_features(dataset, graph), edges, key=_time):
        yield step
        event, _ = step
        for vertex in ends_of(event):
            yield from waiting.pop(vertex, ())
    for steps in waiting.values():
        yield from steps


def edge_steps(
    edges: EdgeList, times: Floats | None = None, graph: str = DEFAULT_GRAPH
) -> Iterator[Step]:
    """An event for each row, in order, and then one update for any vertices that have no row."""
    last_time = None
    for number, event in enumerate(edge_events(edges, times, graph), 1):
        last_time = event.time
        yield event, f"edge {number}"

    ends = np.concatenate([edges.sources, edges.targets])
    isolated = np.setdiff1d(np.arange(len(edges.ids)), ends).tolist()
    if isolated:
        update = GraphUpdate(
            add_vertices=[edges.ids[vertex] for vertex in isolated],
            kinds=_ids_by_kind(edges, kind_of_each(edges), isolated),
            time=last_time,
            graph=graph,
        )
        yield update, "the vertices with no edge"


def edge_events(
    edges: EdgeList, times: Floats | None = None, graph: str = DEFAULT_GRAPH
) -> Iterator[Interaction | GraphUpdate]:
    """An event for each row, in order.

    A row is an `Interaction` if the list has interactions. Otherwise it is a `GraphUpdate`, in
    which a repeated edge keeps its largest weight. `times` are by default the interactions' own.
    """
    kinds = kind_of_each(edges)
    if edges.interactions is None:
        return _updates(edges, kinds, times, graph)
    if times is None:
        times = edges.interactions.times
    return _interactions(edges, edges.interactions, kinds, times, graph)


def without_steps(dataset: Dataset, places: Collection[str]) -> Dataset:
    """A dataset without the rows whose steps have these places, such as the rejected ones."""
    if not places:
        return dataset

    def kept(noun: str, count: int) -> np.ndarray:
        return np.array([f"{noun} {row}" not in places for row in range(1, count + 1)], bool)

    edges = kept("edge", len(dataset.edges.sources))
    labels = kept("label row", len(dataset.labels))
    features = kept("feature row", len(dataset.features))
    return replace(
        dataset,
        edges=EdgeList.of(()) if "the graph" in places else select(dataset.edges, edges),
        edge_times=None if dataset.edge_times is None else dataset.edge_times[edges],
        labels=list(compress(dataset.labels, labels)),
        label_times=None if dataset.label_times is None else dataset.label_times[labels],
        features=list(compress(dataset.features, features)),
    )


def ends_of(event: object) -> list[str]:
    """The ids of the vertices that an event links."""
    if isinstance(event, Interaction):
        return [event.source_id, event.target_id]
    if isinstance(event, GraphUpdate):
        return [end for edge in event.add_edges for end in (edge.source, edge.target)]
    return []


def _updates(
    edges: EdgeList, kinds: list[str | None], times: Floats | None, graph: str
) -> Iterator[GraphUpdate]:
    rows = zip(edges.sources, edges.targets, edges.weights, _row_times(times), strict=False)
    for source, target, weight, time in rows:
        yield GraphUpdate(
            add_edges=[Edge(edges.ids[source], edges.ids[target], float(weight))],
            kinds=_ids_by_kind(edges, kinds, [source, target]),
            repeated_edges="max",
            time=time,
            graph=graph,
        )


def _interactions(
    edges: EdgeList,
    interactions: Interactions,
    kinds: list[str | None],
    times: Floats | None,
    graph: str,
) -> Iterator[Interaction]:
    # An event names its ends without their kinds.
    names = [
        vertex if kind is None else vertex.removeprefix(f"{kind}:")
        for vertex, kind in zip(edges.ids, kinds, strict=True)
    ]
    for row, time in zip(range(len(edges.sources)), _row_times(times), strict=False):
        source = edges.sources.item(row)
        target = edges.targets.item(row)
        values = zip(interactions.feature_names, interactions.features[row].tolist(), strict=True)
        yield Interaction(
            names[source],
            names[target],
            relation=interactions.relations[interactions.relation_of.item(row)] or None,
            features={name: value for name, value in values if not isnan(value)},
            weight=edges.weights.item(row),
            time=time,
            source_kind=kinds[source],
            target_kind=kinds[target],
            graph=graph,
        )


def _ids_by_kind(
    edges: EdgeList, kinds: list[str | None], vertices: list[int]
) -> dict[str, list[str]]:
    by_kind: dict[str, list[str]] = {}
    for vertex in vertices:
        kind = kinds[vertex]
        if kind is not None:
            by_kind.setdefault(kind, []).append(edges.ids[vertex])
    return by_kind


# These two return generators that hold only their own part of the dataset, so that the rest can be
# freed.


def _features(dataset: Dataset, graph: str) -> Iterator[Step]:
    rows = enumerate(dataset.features, 1)
    return (
        (Features(row.vertex, row.values, row.time, graph=graph), f"feature row {number}")
        for number, row in rows
    )


def _trials(dataset: Dataset, graph: str, history: bool) -> Iterator[Step]:
    def steps(rows: list[tuple[str, str]], times: Floats | None) -> Iterator[Step]:
        timed_rows = zip(rows, _row_times(times), strict=False)
        for number, ((vertex, label), time) in enumerate(timed_rows, 1):
            where = f"label row {number}"
            if not history:
                yield Query(vertex, time=time, graph=graph), where
            yield Label(vertex, label, not history, time, graph=graph), where

    return steps(dataset.labels, dataset.label_times)


def _row_times(times: Floats | None) -> Iterable[float | None]:
    if times is None:
        return repeat(None)
    return (None if isnan(time) else float(time) for time in times)


def _time(step: Step) -> float:
    event, _ = step
    time = getattr(event, "time", None)
    return -inf if time is None else time


def _delayed(steps: Iterable[Step], delay: int) -> Iterator[Step]:
    """Hold each label back until `delay` more have come."""
    if not delay:
        yield from steps
        return
    held: deque[Step] = deque()
    for step in steps:
        event, _ = step
        if type(event) is not Label:
            yield step
            continue
        held.append(step)
        if len(held) > delay:
            yield held.popleft()
    yield from held
