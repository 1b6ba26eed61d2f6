"""Revision 1 of `auto`, which repeats the answers of a journal that was written under it. It must never change."""

from typing import Any

import numpy as np

from stream_app.graph import treap
from stream_app.graph.adjacency import DEGREE
from stream_app.graph.arrays import Floats, Ints, grown, kernel
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto import released_softmax, softmax
from stream_app.learners.auto.guard import GUARD_SLACK
from stream_app.learners.auto.released_evidence import BANDS, CHANCE, CLASS, FIRST_WEIGHTS, KINDS, SOURCE, gather
from stream_app.learners.base import TOP, Guess, Learner
from stream_app.stored import array, number, require

# The spine's vertex, the blend's vertex, the likeliest classes with their chances, and the evidence.
_Opinion = tuple[int, int, list[tuple[int, float]], Floats]


class ReleasedAuto(Learner):
    """Weigh the evidence for each class by online softmax regression, and serve the likeliest class.

    The guard: while the blend has made over GUARD_SLACK more mistakes than the spine, serve the spine's answer. With
    prompt labels, that keeps the mistakes to at most twice the spine's plus GUARD_SLACK + 1.

    The weights learn from trials alone. History may come in any order, such as one class after another, and would
    teach them that neighbours disagree.
    """

    has_confidence = True

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        self._weights, self._curvature = FIRST_WEIGHTS.copy(), np.eye(KINDS) * released_softmax.FIRST_CURVATURE
        self._trials = self._blend_mistakes = self._spine_mistakes = 0
        self._latest_for = -1, -1  # a vertex, and the graph's version
        degrees = graph.adjacency.rows[np.flatnonzero(graph.labels >= 0), DEGREE]
        self._place_in_bands(np.log2(degrees + 1).astype(np.int8))

    def predict(self, vertex: int) -> Guess:
        on_spine, source, top, evidence = self._opinion(vertex)
        if self._blend_mistakes <= self._spine_mistakes + GUARD_SLACK:
            return Guess(top[0][0], source, top.copy())
        label, hit_rate = self.graph.labels.item(on_spine), 1 - (self._spine_mistakes + 1) / (self._trials + 2)
        scale = (1 - hit_rate) / max(1 - evidence.item(0, CHANCE), 1e-9)
        others = [(other, min(hit_rate, chance * scale)) for other, chance in top if other != label]
        return Guess(label, on_spine, [(label, hit_rate), *others[: TOP - 1]])

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        graph = self.graph
        if self._latest_for != (vertex, graph.version):
            self._make_room()
            trial = trial and graph.spine.reaches_label(vertex)
        if trial:
            on_spine, _, top, evidence = self._opinion(vertex)
            self._trials += 1
            self._blend_mistakes += top[0][0] != label
            self._spine_mistakes += graph.labels.item(on_spine) != label
            if graph.class_sizes.item(label):
                released_softmax.update(self._weights, self._curvature, evidence, label)
        band = self._bands[vertex] = (graph.adjacency.degree(vertex) + 1).bit_length() - 1
        self._by_band[band, label] += 1

    def forget(self, vertex: int) -> None:
        self._by_band[self._bands[vertex], self.graph.labels[vertex]] -= 1

    def state(self) -> dict[str, Any]:
        return {
            "weights": self._weights,
            "curvature": self._curvature,
            "trials": self._trials,
            "blend_mistakes": self._blend_mistakes,
            "spine_mistakes": self._spine_mistakes,
            "bands": self._bands[np.flatnonzero(self.graph.labels >= 0)],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._weights, self._curvature = softmax.restored(state, KINDS)
        require(np.allclose(self._curvature, self._curvature.T), "auto's curvature")
        self._trials = number(state["trials"], int, "auto's trials")
        self._blend_mistakes = number(state["blend_mistakes"], int, "auto's mistakes", most=self._trials)
        self._spine_mistakes = number(state["spine_mistakes"], int, "auto's mistakes", most=self._trials)
        labelled = int(self.graph.class_sizes.sum())
        self._place_in_bands(array(state["bands"], np.int8, (labelled,), "auto's bands", 0, BANDS - 1))

    def _opinion(self, vertex: int) -> _Opinion:
        """The blend's view of a vertex with a label in reach. It is kept, since its label is likely to come next."""
        graph = self.graph
        if self._latest_for != (vertex, graph.version):
            self._make_room()
            edges = graph.adjacency
            self._latest: _Opinion = _consider(
                edges.rows,
                edges.targets,
                edges.weights,
                graph.labels,
                graph.class_sizes,
                self._by_band,
                graph.spine.nodes,
                self._weights,
                vertex,
            )
            self._latest_for = vertex, graph.version
        return self._latest

    def _place_in_bands(self, bands: Ints) -> None:
        """Count the labelled vertices by class and by the band of their degree when they were labelled."""
        labels = self.graph.labels
        self._bands: Ints = np.zeros(len(labels), np.int8)
        self._bands[labels >= 0] = bands
        self._by_band: Ints = np.zeros((BANDS, len(self.graph.class_sizes)), np.int32)
        np.add.at(self._by_band, (bands, labels[labels >= 0]), 1)

    def _make_room(self) -> None:
        if len(self._bands) < len(self.graph.labels):
            self._bands = grown(self._bands, len(self.graph.labels))
        if missing := len(self.graph.class_sizes) - self._by_band.shape[1]:
            self._by_band = np.pad(self._by_band, ((0, 0), (0, missing)))


@kernel
def _consider(
    rows: Ints,
    targets: Ints,
    edge_weights: Floats,
    labels: Ints,
    sizes: Ints,
    by_band: Ints,
    spine: Ints,
    weights: Floats,
    vertex: int,
) -> _Opinion:
    """Gather the evidence at a vertex, and rank the candidates. Of two equally likely, the spine's comes first."""
    on_spine = treap.nearest_marked(spine, vertex)
    evidence = gather(rows, targets, edge_weights, labels, sizes, by_band, vertex, on_spine)
    softmax.weigh(weights, evidence)
    left = evidence[: len(evidence) - (evidence[-1, CLASS] < 0), CHANCE].copy()
    source, top = int(evidence[left.argmax(), SOURCE]), []
    for _ in range(min(TOP, len(left))):
        row = left.argmax()
        top.append((int(evidence[row, CLASS]), left[row]))
        left[row] = -1
    return on_spine, source, top, evidence
