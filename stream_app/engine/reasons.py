"""Why a vertex got its score: the learner's account, with a short path to each labelled vertex in it."""

import heapq
from typing import cast

import numpy as np

from stream_app.events import Reasons, Source
from stream_app.graph.arrays import Ints
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Learner

SOURCES = 5
_EDGES = 4000  # read in search of one path
_SAMPLE = 500  # of a hub's edges, evenly spaced


def reasons(graph: LabelledGraph, learner: Learner, vertex: int, label: int) -> Reasons:
    """The reasons for a class at a vertex that the learner can answer for."""
    account, names = learner.explain(vertex, label), cast(list[str], graph.names)
    sources = [
        Source(
            vertex=names[source],
            label=graph.classes[graph.labels.item(source)],
            weight=float(weight),
            path=[names[step] for step in short_path(graph, vertex, source)],
        )
        for source, weight in account.sources[:SOURCES]
    ]
    return Reasons(graph.classes[label], {name: float(part) for name, part in account.parts.items()}, sources)


def short_path(graph: LabelledGraph, start: int, end: int) -> list[int]:
    """The vertices of a path, both ends included; empty if none is found within a fixed number of edges.

    Two breadth-first searches grow towards each other, a level at a time, the cheaper level first. The path is a
    shortest one unless it had to pass a hub.
    """
    if start == end:
        return [start]
    came_from, levels, read = ({start: start}, {end: end}), [[start], [end]], 0
    while levels[0] and levels[1] and read < _EDGES:
        costs = [sum(map(graph.adjacency.degree, level)) for level in levels]
        side = int(costs[1] < costs[0])
        ours, theirs, found = came_from[side], came_from[1 - side], []
        for vertex in heapq.nsmallest(_EDGES, levels[side], key=graph.adjacency.degree):
            neighbours = _sampled(graph.neighbours(vertex)[0], levels[1 - side])
            for other in neighbours:
                if other not in ours:
                    ours[other] = vertex
                    found.append(other)
                    if other in theirs:
                        return _back(came_from[0], other)[::-1] + _back(came_from[1], other)[1:]
            read += len(neighbours)
            if read >= _EDGES:
                break
        levels[side] = found
    return []


def _sampled(neighbours: Ints, wanted: list[int]) -> list[int]:
    """All of a vertex's neighbours; of a hub's, those that are wanted and a sample."""
    if len(neighbours) <= _SAMPLE:
        return neighbours.tolist()
    sought = np.array(wanted, neighbours.dtype)
    met = sought[neighbours.take(neighbours.searchsorted(sought), mode="clip") == sought]
    return [*met.tolist(), *neighbours[:: len(neighbours) // _SAMPLE + 1].tolist()]


def _back(came_from: dict[int, int], vertex: int) -> list[int]:
    """The way from a vertex back to where its search began."""
    path = [vertex]
    while came_from[path[-1]] != path[-1]:
        path.append(came_from[path[-1]])
    return path
