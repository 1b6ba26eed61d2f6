"""The rankings that a team would otherwise use. Each function scores every vertex slot."""

from collections.abc import Iterable
from math import exp

import numpy as np

from stream_app.graph.adjacency import DEGREE
from stream_app.graph.arrays import Floats
from stream_app.graph.edges import EdgeList
from stream_app.graph.labelled import LabelledGraph

_DAMPING = 0.85
_POWER_ITERATIONS = 40
_DECAY_SECONDS = 30 * 86_400
_ADDED_COUNT = 0.02  # so that a vertex that only sends, or only receives, is still ranked


class RecentActivity:
    """Ranks by the product of a vertex's incoming and outgoing rows, counted with a decay.

    A row's count falls by a factor of e in 30 days. A row with no direction counts both ways. The
    rows are in time order.
    """

    def __init__(self, edges: EdgeList, times: Floats) -> None:
        self._edges = edges
        self._times = times
        self._place_of = {vertex: place for place, vertex in enumerate(edges.ids)}
        self._incoming = np.zeros(len(edges.ids))
        self._outgoing = np.zeros(len(edges.ids))
        self._rows_counted = 0
        self._now = times.item(0)

    def scores(self, vertices: Iterable[str], now: float) -> Floats:
        """The scores of some vertices, at a time no earlier than that of the last call."""
        self._count_until(now)
        places = np.array([self._place_of[vertex] for vertex in vertices], np.int64)
        incoming = self._incoming[places]
        outgoing = self._outgoing[places]
        if self._edges.interactions is None:
            incoming = outgoing = incoming + outgoing
        return (incoming + _ADDED_COUNT) * (outgoing + _ADDED_COUNT)

    def _count_until(self, now: float) -> None:
        decay = exp((self._now - now) / _DECAY_SECONDS)
        self._incoming *= decay
        self._outgoing *= decay
        end = int(np.searchsorted(self._times, now, side="right"))
        rows = slice(self._rows_counted, end)
        counts = np.exp((self._times[rows] - now) / _DECAY_SECONDS)
        np.add.at(self._incoming, self._edges.targets[rows], counts)
        np.add.at(self._outgoing, self._edges.sources[rows], counts)
        self._rows_counted = end
        self._now = now


def degree(graph: LabelledGraph) -> Floats:
    return graph.adjacency.rows[: len(graph.names), DEGREE].astype(float)


def pagerank(graph: LabelledGraph, label: int) -> Floats:
    """PageRank, personalised to the vertices known to be of a class. Without one (-1), zeros."""
    from scipy import sparse

    slots = len(graph.names)
    offsets, targets, weights = graph.adjacency.compressed(np.arange(slots))
    scaled_weights = weights / weights.max(initial=1)  # so that their sums cannot overflow
    arcs = sparse.csr_array((scaled_weights, targets, offsets), (slots, slots))
    out_weight = np.maximum(arcs.sum(axis=1), 1e-300)  # an isolated vertex has none
    rank = np.zeros(slots)
    if label >= 0:
        rank[graph.labels[:slots] == label] = 1.0
    restart = (1 - _DAMPING) * rank
    for _ in range(_POWER_ITERATIONS):
        rank = restart + _DAMPING * (arcs @ (rank / out_weight))
    return rank


def feature(graph: LabelledGraph, name: str) -> Floats:
    """A feature's present value, or NaN where that is not a number."""
    values = (graph.feature_store().values(vertex).get(name) for vertex in range(len(graph.names)))
    return np.array([value if isinstance(value, float) else np.nan for value in values], float)
