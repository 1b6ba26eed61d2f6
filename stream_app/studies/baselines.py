"""The rankings that a team would otherwise use. Each gives a score for every vertex number."""

import numpy as np

from stream_app.graph.adjacency import DEGREE
from stream_app.graph.arrays import Floats
from stream_app.graph.labelled import LabelledGraph

_DAMPING, _STEPS = 0.85, 40


def degree(graph: LabelledGraph) -> Floats:
    return graph.adjacency.rows[: len(graph.names), DEGREE].astype(float)


def pagerank(graph: LabelledGraph, label: int) -> Floats:
    """PageRank, personalised to the vertices known to be of a class."""
    from scipy import sparse

    slots = len(graph.names)
    offsets, targets, weights = graph.adjacency.compressed(np.arange(slots))
    arcs = sparse.csr_array((weights / weights.max(initial=1), targets, offsets), (slots, slots))
    leaving, rank = np.maximum(arcs.sum(axis=1), 1e-300), (graph.labels[:slots] == label) * float(label >= 0)
    restart = (1 - _DAMPING) * rank
    for _ in range(_STEPS):
        rank = restart + _DAMPING * (arcs @ (rank / leaving))
    return rank


def feature(graph: LabelledGraph, name: str) -> Floats:
    """A feature's present value, or NaN where that is not a number."""
    values = (graph.feature_store().values(vertex).get(name) for vertex in range(len(graph.names)))
    return np.array([value if isinstance(value, float) else np.nan for value in values], float)
