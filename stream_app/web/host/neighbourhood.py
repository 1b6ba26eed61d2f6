"""Choosing the few neighbours of a vertex that the page draws."""

from typing import Literal, cast

import numpy as np

from stream_app.graph.activity_rows import RECEIVED, SENT
from stream_app.graph.adjacency import START
from stream_app.graph.arrays import Ints
from stream_app.graph.labelled import LabelledGraph
from stream_app.web.replies import Neighbour, Neighbourhood

MAX_NEIGHBOURS = 200
_MAX_CANDIDATES = 2000  # a hub's edges are sampled down to this many, evenly spaced
# By whether a vertex has sent to a neighbour, and whether it has received from it.
_DIRECTIONS: dict[tuple[bool, bool], Literal["out", "in", "both"]] = {
    (True, False): "out",
    (False, True): "in",
    (True, True): "both",
}


def neighbourhood(
    graph: LabelledGraph, graph_name: str, vertex: int, k: int, applied: int
) -> Neighbourhood:
    """A vertex and `k` of its neighbours: the labelled first, and then the heaviest edges."""
    names = cast(list[str], graph.names)
    adjacent, weights = graph.neighbours(vertex)
    stride = len(adjacent) // _MAX_CANDIDATES + 1
    candidates = adjacent[::stride]
    candidate_weights = weights[::stride]

    is_unlabelled = graph.labels[candidates] < 0
    best = np.lexsort((-candidate_weights, is_unlabelled))[:k]
    shown = candidates[best]
    neighbours = [
        _neighbour(graph, vertex, other, weight)
        for other, weight in zip(shown.tolist(), candidate_weights[best].tolist(), strict=True)
    ]
    edges = _edges_among(graph, shown)
    arrows = [
        (names[source], names[target], _relations(graph, source, target, SENT))
        for a, b in edges
        for source, target in ((a, b), (b, a))
    ]
    return Neighbourhood(
        graph=graph_name,
        vertex=names[vertex],
        label=graph.label_of(names[vertex]),
        features=graph.features.values(vertex) if graph.features is not None else {},
        degree=len(adjacent),
        neighbours=neighbours,
        edges=[(names[a], names[b]) for a, b in edges],
        arrows=[(source, target, relations) for source, target, relations in arrows if relations],
        applied=applied,
    )


def _neighbour(graph: LabelledGraph, vertex: int, other: int, weight: float) -> Neighbour:
    name = graph.name(other)
    sent = _relations(graph, vertex, other, SENT)
    received = _relations(graph, vertex, other, RECEIVED)
    direction = _DIRECTIONS.get((bool(sent), bool(received)))
    return Neighbour(name, graph.label_of(name), weight, direction, sent, received)


def _relations(graph: LabelledGraph, vertex: int, other: int, direction: int) -> list[str | None]:
    """The relations in which a vertex has sent to a neighbour, or received from it."""
    if graph.activity is None:
        return []
    adjacent, _ = graph.neighbours(vertex)
    arc = graph.adjacency.rows.item(vertex, START) + int(adjacent.searchsorted(other))
    channels = graph.adjacency.channels.item(arc)
    return [
        relation or None
        for number, relation in enumerate(graph.activity.relations)
        if channels >> (2 * number + direction) & 1
    ]


def _edges_among(graph: LabelledGraph, vertices: Ints) -> list[tuple[int, int]]:
    """Each edge between two of these vertices, once. None of them may be isolated."""
    edges = []
    for a in vertices.tolist():
        adjacent, _ = graph.neighbours(a)  # sorted, so a binary search finds a neighbour
        higher = vertices[vertices > a]
        is_adjacent = adjacent.take(adjacent.searchsorted(higher), mode="clip") == higher
        edges += [(a, b) for b in higher[is_adjacent].tolist()]
    return edges
