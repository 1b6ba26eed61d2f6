"""The form of `auto` for labels that change: a learned blend of a vertex's past, its neighbours' and the graph's."""

from typing import Any, NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto import softmax
from stream_app.learners.auto.changing_evidence import KNOWN_WEIGHTS, NEW_WEIGHTS, company, gather
from stream_app.learners.auto.changing_memory import Memory
from stream_app.learners.auto.changing_weights import DriftingWeights
from stream_app.learners.auto.softmax import CHANCE, CLASS, SOURCE
from stream_app.learners.base import TOP, Guess, Learner


class _Opinion(NamedTuple):
    evidence: Floats
    others: Ints
    shares: Floats


class ChangingAuto(Learner):
    """Weigh the evidence for each class at the graph's present moment, and serve the likeliest.

    A vertex that has had no label has weights of its own, since its neighbours then count for more. History teaches the
    weights only where it is a vertex's next label: a first load may come in any order, such as class by class.
    """

    has_confidence = follows_change = True
    revision = 2

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        self._memory = Memory()
        self._blends = DriftingWeights(NEW_WEIGHTS), DriftingWeights(KNOWN_WEIGHTS)
        self._latest_for: tuple[int, int, float | None] | None = None
        self._make_room()
        labelled = np.flatnonzero(graph.labels >= 0)
        self._memory.take_in(labelled, graph.labels[labelled])

    def predict(self, vertex: int) -> Guess:
        rows = self._opinion(vertex, self.graph.now).evidence[:, CLASS:].tolist()
        best = sorted((row for row in rows if row[CLASS] >= 0), key=lambda row: -row[CHANCE])[:TOP]
        top, source = [(int(row[CLASS]), row[CHANCE]) for row in best], int(best[0][SOURCE])
        return Guess(top[0][0], source if source >= 0 else None, top)

    def score(self, vertex: int, label: int) -> float:
        evidence = self._opinion(vertex, self.graph.now).evidence
        row = _row_of(evidence, label)
        return evidence.item(row, CHANCE) / max(1, -evidence.item(row, CLASS))

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        graph, memory = self.graph, self._memory
        time = graph.now if graph.observed_at is None else graph.observed_at
        self._make_room()
        if time is not None and not memory.timed:
            memory.start_clock(time)
            self._latest_for = None
        if (trial or memory.follows(vertex, memory.clock(time)[0])) and memory.has_had(label):
            self._blend(vertex).learn(self._opinion(vertex, time).evidence, label)
        memory.add(vertex, label, time, len(graph.classes))
        self._latest_for = None

    def forget(self, vertex: int) -> None:
        self._memory.drop_vertex(vertex)
        self._latest_for = None

    def class_leaving(self, label: int) -> None:
        self._make_room()
        self._memory.drop_class(label)
        self._latest_for = None

    def state(self) -> dict[str, Any]:
        self._make_room()
        new, known = (blend.state() for blend in self._blends)
        return {"memory": self._memory.state(self.graph.labels, len(self.graph.classes)), "new": new, "known": known}

    def restore(self, state: dict[str, Any]) -> None:
        graph = self.graph
        self._memory = Memory.restored(state["memory"], graph.labels, len(graph.classes))
        for blend, name in zip(self._blends, ("new", "known"), strict=True):
            blend.restore(state[name])

    @staticmethod
    def memory(vertices: int, edges: int, classes: int) -> int:
        return Memory.BYTES_A_VERTEX * vertices + Memory.BYTES_A_CLASS * classes

    def _blend(self, vertex: int) -> DriftingWeights:
        return self._blends[self._memory.knows(vertex)]

    def _opinion(self, vertex: int, time: float | None) -> _Opinion:
        """The weighed evidence at a vertex and a time. It is kept, since that label is likely to come next."""
        graph, memory, edges = self.graph, self._memory, self.graph.adjacency
        if self._latest_for != (vertex, graph.version, time):
            self._make_room()
            near = company(edges.rows, edges.targets, edges.weights, graph.labels, memory.held, vertex)
            features = np.zeros((len(graph.classes), 0))
            evidence = gather(
                *memory.arrays, graph.spine.nodes, *near, features, vertex, *memory.clock(time), memory.timed
            )
            softmax.weigh(self._blend(vertex).weights, evidence)
            self._latest, self._latest_for = _Opinion(evidence, *near), (vertex, graph.version, time)
        return self._latest

    def _make_room(self) -> None:
        self._memory.grow(len(self.graph.labels), len(self.graph.classes))


def _row_of(evidence: Floats, label: int) -> int:
    """A class's row, or else the last, which it shares with others."""
    classes = evidence[:, CLASS].tolist()
    return classes.index(label) if label in classes else len(classes) - 1
