"""Random samples of vertices that depend on nothing but their arguments."""

import numpy as np

from stream_app.graph.arrays import Ints, kernel
from stream_app.graph.draws import scrambled
from stream_app.graph.labelled import LabelledGraph

_DRAWS_PER_VERTEX = 8  # before `open_sample` gives up on a graph that is nearly all labelled
_MOST_SURVEYED = 200_000  # vertices


def stable_sample(vertices: Ints, count: int) -> Ints:
    """The vertices of lowest lot. A vertex's lot never changes, so one sample is like the last."""
    if len(vertices) <= count:
        return vertices
    lots = _lots(vertices.astype(np.int64), 0)
    return vertices[lots < np.partition(lots, count)[count]]


def surveyed(graph: LabelledGraph) -> tuple[Ints, float]:
    """The vertices without a kind, or of a large graph a sample, and how many each stands for."""
    slots = len(graph.names)
    if slots <= _MOST_SURVEYED:
        return graph.of_kind(graph.present(), None), 1.0
    # One from each stretch, so that they are in order and none comes twice.
    stride = slots // _MOST_SURVEYED + 1
    starts = np.arange(0, slots - stride + 1, stride)
    drawn = starts + _lots(starts, 0) % stride
    return graph.of_kind(graph.present(among=drawn), None), slots / len(drawn)


def open_sample(graph: LabelledGraph, count: int, seed: int) -> Ints:
    """Up to so many unlabelled vertices without a kind, at a cost that ignores the graph's size."""
    drawn = _lots(np.arange(_DRAWS_PER_VERTEX * count), seed) % len(graph.names)
    vertices = np.array([v for v in dict.fromkeys(drawn.tolist()) if graph.names[v]], np.int64)
    return graph.of_kind(vertices[graph.labels[vertices] < 0], None)[:count]


@kernel
def _lots(numbers: Ints, seed: int) -> Ints:
    lots = np.empty(len(numbers), np.int64)
    for k in range(len(numbers)):
        lots[k] = scrambled(numbers[k] + (seed << 32))
    return lots
