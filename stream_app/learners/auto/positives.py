"""The form of `auto` for a graph on which only the positive class is ever reported."""

from typing import Any

import numpy as np

from stream_app.graph.arrays import Floats, Ints, grown, kernel
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto import positives_evidence as evidence
from stream_app.learners.auto import reasons
from stream_app.learners.auto.positives_evidence import KINDS, NEGATIVE, POSITIVE, UNKNOWN
from stream_app.learners.auto.positives_features import FIRST_WEIGHT, Likeness
from stream_app.learners.auto.positives_fit import Fit, fit, sample
from stream_app.learners.base import Account, Learner
from stream_app.stored import array, number, require

FIRST_WEIGHTS = np.zeros(KINDS)
FIRST_WEIGHTS[[evidence.SHARE, evidence.CLEARED]] = 1.5, -0.3
STALE = 1 / 6  # the share of the positives, or of the graph, that may change between two fits
_SUSPECTS = 6
_BLOCK = 20_000  # vertices described at a time


class PositivesAuto(Learner):
    """Score a vertex by how much it is like the known positives, from evidence gathered when it is asked about.

    A score's odds say how many times likelier the vertex is to be positive than the usual unlabelled one. The weights
    are fitted afresh to a bounded sample whenever enough has changed, so the order of the events hardly matters.
    """

    slow = reads_features = True
    revision = 2
    _size: int

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        positive = graph.class_index.get(graph.settings.positive or "", -2)
        self._marks: Ints = np.where(graph.labels == positive, POSITIVE, (graph.labels >= 0) * NEGATIVE).astype(np.int8)
        self._likeness = None if graph.features is None else Likeness(graph)
        self._refit()

    def score(self, vertex: int, label: int) -> float:
        return self.score_many(np.array([vertex]), label).item()

    def score_many(self, vertices: Ints, label: int) -> Floats:
        scores = np.zeros(len(vertices))
        for start in range(0, len(vertices) if self._is_positive(label) else 0, _BLOCK):
            scores[start : start + _BLOCK] = _chance(
                self._fit.bias + self._terms(vertices[start : start + _BLOCK]).sum(1)
            )
        return scores

    def explain(self, vertex: int, label: int) -> Account:
        """The prior is the usual vertex's score. A source's weight is what the score would lose without it."""
        terms, bias, score = self._terms(np.array([vertex]))[0], self._fit.bias, self.score(vertex, label)
        prior, on_graph, on_features = _chance(bias + np.array([0, terms[:KINDS].sum(), terms[KINDS:].sum()])).tolist()
        parts = {"prior": prior, "graph": score - prior}
        if self._likeness is not None:
            parts["features"] = (on_features - prior + score - on_graph) / 2
            parts["graph"] -= parts["features"]
        losses = []
        for other in evidence.positives_met(*self._arrays(), vertex)[:_SUSPECTS]:
            self._marks[other] = UNKNOWN
            losses.append((other, score - self.score(vertex, label)))
            self._marks[other] = POSITIVE
        return Account(parts, reasons.weightiest(losses))

    def hints(self, label: int) -> list[Floats]:
        return [] if self._likeness is None else [self._likeness.hints()]

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        self._mark(vertex, POSITIVE if self._is_positive(label) else NEGATIVE)

    def forget(self, vertex: int) -> None:
        self._mark(vertex, UNKNOWN)

    def graph_changed(self, rebuilt: bool) -> None:
        size = self.graph.vertices + self.graph.edges
        change, self._size = abs(size - self._size) / (size + 1), size
        self._age(STALE if rebuilt else change)

    def features_changed(self, vertex: int) -> None:
        if self._likeness is None:
            self._likeness = Likeness(self.graph)
            self._refit()
        else:
            self._likeness.network.features_changed(self.graph)
            self._age(1 / (self.graph.vertices + 1))

    def vertex_leaving(self, vertex: int) -> None:
        if self._likeness is not None:
            self._likeness.network.vertex_leaving(self.graph, vertex)

    def state(self) -> dict[str, Any]:
        return {
            **self._fit._asdict(),
            "rate": self._rate,
            "positives": self._positives,
            "size": self._size,
            "stale": self._stale,
            "features": self._likeness and self._likeness.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        if state["features"] is None:
            self._likeness = None
        else:
            require(self._likeness is not None, "auto's features")
            self._likeness.restore(state["features"])  # type: ignore[union-attr]
        what, shape = "auto's fit to the positives", self._first_weights().shape
        centre, weights = (array(state[name], np.float64, shape, what, -1e9, 1e9) for name in ("centre", "weights"))
        self._fit = Fit(number(state["bias"], float, what, -1e9, 1e9), centre, weights)
        self._rate = number(state["rate"], float, what, 1e-12, 1)
        self._positives, self._size = number(state["positives"], int, what), number(state["size"], int, what)
        self._stale = number(state["stale"], float, what, most=STALE)

    @staticmethod
    def memory(vertices: int, edges: int, classes: int) -> int:
        return 25 * vertices  # most of it only while a sample is drawn

    def feature_memory(self) -> int:
        return 0 if self._likeness is None else self._likeness.memory()

    def _first_weights(self) -> Floats:
        return FIRST_WEIGHTS if self._likeness is None else np.append(FIRST_WEIGHTS, FIRST_WEIGHT)

    def _is_positive(self, label: int) -> bool:
        return self.graph.classes[label] == self.graph.settings.positive

    def _described(self, vertices: Ints) -> Floats:
        table = evidence.describe_all(*self._arrays(), self._rate, vertices)
        return table if self._likeness is None else np.column_stack([table, self._likeness.odds(vertices)])

    def _terms(self, vertices: Ints) -> Floats:
        """What each kind of evidence adds to the logarithm of each vertex's odds."""
        return (self._described(vertices) - self._fit.centre) * self._fit.weights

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
        graph, vertices, first = self.graph, self.graph.present(), self._first_weights()
        known = self._arrays()[-1][vertices] == POSITIVE
        self._positives, self._size, self._stale = int(known.sum()), graph.vertices + graph.edges, 0.0
        self._rate = (self._positives + 1) / (len(vertices) + 1)
        if not 0 < self._positives < len(vertices):
            self._fit = Fit(0.0, np.zeros(len(first)), first)
            return
        taught, positive = sample(vertices[known], vertices[~known])
        if self._likeness is not None:
            self._likeness.train(taught, positive)
        self._fit = fit(self._described(taught), positive, first)


@kernel
def _chance(odds: Floats) -> Floats:
    """numpy's own exponential may round a value differently alone and among many."""
    chances = np.empty(len(odds))
    for k in range(len(odds)):
        chances[k] = 1 / (1 + np.exp(-max(odds[k], -700)))
    return chances
