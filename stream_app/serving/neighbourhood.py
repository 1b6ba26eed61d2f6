"""The few vertices around one that are worth drawing."""

from typing import cast

import numpy as np

from stream_app.graph.labelled import LabelledGraph
from stream_app.serving.replies import Neighbour, Neighbourhood

MAX_NEIGHBOURS = 200
_SAMPLE = 2000  # of a hub's edges, evenly spaced


def neighbourhood(graph: LabelledGraph, name: str, vertex: int, k: int, applied: int) -> Neighbourhood:
    """A vertex and `k` of its neighbours: the labelled first, and then by the weight of the edge."""
    names = cast(list[str], graph.names)
    others, weights = graph.neighbours(vertex)
    degree, stride = len(others), len(others) // _SAMPLE + 1
    others, weights = others[::stride], weights[::stride]
    best = np.lexsort((-weights, graph.labels[others] < 0))[:k]
    shown = others[best]
    neighbours = [
        Neighbour(names[other], graph.label_of(names[other]), weight)
        for other, weight in zip(shown.tolist(), weights[best].tolist(), strict=True)
    ]
    edges = []
    for a in shown.tolist():
        around, later = graph.neighbours(a)[0], shown[shown > a]
        edges += [(names[a], names[b]) for b in later[around.take(around.searchsorted(later), mode="clip") == later]]
    features = graph.features.values(vertex) if graph.features is not None else {}
    own = names[vertex]
    return Neighbourhood(name, own, graph.label_of(own), features, degree, neighbours, edges, applied)
