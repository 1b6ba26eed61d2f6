"""The form of `auto` for a graph on which only the positive class is ever reported."""

from math import exp
from typing import Any

import numpy as np

from stream_app.graph.arrays import Floats, Ints, grown
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.treap import COUNT
from stream_app.learners.auto import positives_evidence as evidence
from stream_app.learners.auto.positives_evidence import KINDS, NEGATIVE, POSITIVE, UNKNOWN
from stream_app.learners.auto.positives_fit import Fit, fit, sample
from stream_app.learners.base import Learner
from stream_app.stored import array, number

FIRST_WEIGHTS = np.zeros(KINDS)
FIRST_WEIGHTS[[evidence.SHARE, evidence.CLEARED]] = 1.5, -0.3
STALE = 1 / 6  # the share of the positives, or of the graph, that may change between two fits


class PositivesAuto(Learner):
    """Score a vertex by how much it is like the known positives, from evidence gathered when it is asked about.

    A score's odds say how many times likelier the vertex is to be positive than the usual unlabelled one. The weights
    are fitted afresh to a bounded sample whenever enough has changed, so the order of the events hardly matters.
    """

    slow = True
    revision = 2

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        positive = graph.class_index.get(graph.settings.positive or "", -2)
        self._marks: Ints = np.where(graph.labels == positive, POSITIVE, (graph.labels >= 0) * NEGATIVE).astype(np.int8)
        self._refit()

    def score(self, vertex: int, label: int) -> float:
        if not self._is_positive(label):
            return 0.0
        return _chance(self._fit.bias + float(self._terms(vertex).sum()))

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        self._mark(vertex, POSITIVE if self._is_positive(label) else NEGATIVE)

    def forget(self, vertex: int) -> None:
        self._mark(vertex, UNKNOWN)

    def graph_changed(self, rebuilt: bool) -> None:
        size = self.graph.vertices + self.graph.edges
        change, self._size = abs(size - self._size) / (size + 1), size
        self._age(STALE if rebuilt else change)

    def state(self) -> dict[str, Any]:
        return {
            **self._fit._asdict(),
            "rate": self._rate,
            "positives": self._positives,
            "size": self._size,
            "stale": self._stale,
        }

    def restore(self, state: dict[str, Any]) -> None:
        what, shape = "auto's fit to the positives", self._fit.weights.shape
        centre, weights = (array(state[name], np.float64, shape, what, -1e9, 1e9) for name in ("centre", "weights"))
        self._fit = Fit(number(state["bias"], float, what, -1e9, 1e9), centre, weights)
        self._rate = number(state["rate"], float, what, 1e-12, 1)
        self._positives, self._size = number(state["positives"], int, what), number(state["size"], int, what)
        self._stale = number(state["stale"], float, what, most=STALE)

    @staticmethod
    def memory(vertices: int, edges: int, classes: int) -> int:
        return 25 * vertices  # most of it only while a sample is drawn

    def _is_positive(self, label: int) -> bool:
        return self.graph.classes[label] == self.graph.settings.positive

    def _terms(self, vertex: int) -> Floats:
        """What each kind of evidence adds to the logarithm of the odds."""
        return (evidence.describe(*self._arrays(), self._rate, vertex) - self._fit.centre) * self._fit.weights

    def _arrays(self) -> tuple[Ints, Ints, Floats, Ints]:
        edges, self._marks = self.graph.adjacency, grown(self._marks, len(self.graph.labels))
        return edges.rows, edges.targets, edges.weights, self._marks

    def _mark(self, vertex: int, mark: int) -> None:
        marks = self._arrays()[-1]
        among = self._positives if POSITIVE in (mark, marks[vertex]) else self.graph.vertices
        marks[vertex] = mark
        self._age(1 / (among + 1))

    def _age(self, change: float) -> None:
        self._stale += change
        if self._stale >= STALE:
            self._refit()

    def _refit(self) -> None:
        graph, arrays = self.graph, self._arrays()
        vertices = np.flatnonzero(graph.spine.nodes[: 2 * len(graph.names) : 2, COUNT])
        known = self._marks[vertices] == POSITIVE
        self._positives, self._size, self._stale = int(known.sum()), graph.vertices + graph.edges, 0.0
        self._rate = (self._positives + 1) / (len(vertices) + 1)
        if 0 < self._positives < len(vertices):
            taught, positive = sample(vertices[known], vertices[~known])
            self._fit = fit(evidence.describe_all(*arrays, self._rate, taught), positive, FIRST_WEIGHTS)
        else:
            self._fit = Fit(0.0, np.zeros(KINDS), FIRST_WEIGHTS)


def _chance(odds: float) -> float:
    return 1 / (1 + exp(-max(odds, -700)))
