"""The form of `auto` for labels that change: a learned blend of a vertex's past, its neighbours' and the graph's."""

from typing import Any, NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto import reasons, softmax
from stream_app.learners.auto.changing_evidence import GROUPS, KINDS, KNOWN_WEIGHTS, NEW_WEIGHTS, company, gather
from stream_app.learners.auto.changing_memory import LAST, Memory
from stream_app.learners.auto.changing_weights import DriftingWeights
from stream_app.learners.auto.features.weights import Network
from stream_app.learners.auto.softmax import CHANCE, CLASS, SOURCE
from stream_app.learners.base import TOP, Account, Guess, Learner
from stream_app.stored import require

_FEATURES_WEIGHT = np.array([0.7])
_SUSPECTS = 6


class _Opinion(NamedTuple):
    evidence: Floats
    others: Ints


class ChangingAuto(Learner):
    """Weigh the evidence for each class at the graph's present moment, and serve the likeliest.

    A vertex that has had no label has weights of its own, since its neighbours then count for more. History teaches the
    weights only where it is a vertex's next label: a first load may come in any order, such as class by class.
    """

    has_confidence = follows_change = reads_features = True
    revision = 2

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        self._memory = Memory()
        self._blends = DriftingWeights(NEW_WEIGHTS), DriftingWeights(KNOWN_WEIGHTS)
        self._latest_for: tuple[int, int, float | None] | None = None
        self._network: Network | None = None
        if graph.features is not None:
            self._take_up_features()
        self._make_room()
        labelled = np.flatnonzero(graph.labels >= 0)
        self._memory.take_in(labelled, graph.labels[labelled])

    def predict(self, vertex: int) -> Guess:
        rows = self._opinion(vertex, self.graph.now).evidence[:, CLASS:].tolist()
        best = sorted((row for row in rows if row[CLASS] >= 0), key=lambda row: -row[CHANCE])[:TOP]
        top, source = [(int(row[CLASS]), row[CHANCE]) for row in best], int(best[0][SOURCE])
        return Guess(top[0][0], source if source >= 0 else None, top)

    def score(self, vertex: int, label: int) -> float:
        return softmax.chance_of(self._opinion(vertex, self.graph.now).evidence, label)

    def explain(self, vertex: int, label: int) -> Account:
        """A vertex's own past counts under time. Another source's weight is what the score would lose without it."""
        graph, (evidence, others) = self.graph, self._opinion(vertex, self.graph.now)
        groups = GROUPS | ({} if self._network is None else {"features": [KINDS]})
        parts = reasons.shares(self._blend(vertex).weights, evidence, label, groups)
        score, losses = softmax.chance_of(evidence, label), [(vertex, parts["time"] * (graph.labels[vertex] == label))]
        for place in np.flatnonzero(graph.labels[others] == label)[:_SUSPECTS].tolist():
            losses.append((other := others.item(place), score - self._score_without(vertex, label, other)))
        return Account(parts, reasons.weightiest(losses))

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        graph, memory = self.graph, self._memory
        time = graph.now if graph.observed_at is None else graph.observed_at
        self._make_room()
        if time is not None and not memory.timed:
            memory.start_clock(time)
            self._latest_for = None
        if (trial or memory.follows(vertex, memory.clock(time)[0])) and memory.has_had(label):
            self._blend(vertex).learn(self._opinion(vertex, time).evidence, label)
        if self._network is not None:
            self._network.observe(graph, vertex, label)
        memory.add(vertex, label, time, len(graph.classes))
        self._latest_for = None

    def forget(self, vertex: int) -> None:
        self._memory.drop_vertex(vertex)
        self._latest_for = None

    def features_changed(self, vertex: int) -> None:
        if self._network is None:
            self._take_up_features()
        else:
            self._network.features_changed(self.graph)

    def vertex_leaving(self, vertex: int) -> None:
        if self._network is not None:
            self._network.vertex_leaving(self.graph, vertex)

    def class_leaving(self, label: int) -> None:
        if self._network is not None:
            self._network.class_leaving(label)
        self._make_room()
        self._memory.drop_class(label)
        self._latest_for = None

    def state(self) -> dict[str, Any]:
        self._make_room()
        new, known = (blend.state() for blend in self._blends)
        return {
            "memory": self._memory.state(self.graph.labels, len(self.graph.classes)),
            "new": new,
            "known": known,
            "features": self._network and self._network.state(*self._shape()),
        }

    def restore(self, state: dict[str, Any]) -> None:
        graph = self.graph
        self._memory = Memory.restored(state["memory"], graph.labels, len(graph.classes))
        if state["features"] is None:
            self._network, self._blends = None, (DriftingWeights(NEW_WEIGHTS), DriftingWeights(KNOWN_WEIGHTS))
        else:
            require(self._network is not None, "auto's features")
            self._network.restore(state["features"], *self._shape())  # type: ignore[union-attr]
        for blend, name in zip(self._blends, ("new", "known"), strict=True):
            blend.restore(state[name])

    @staticmethod
    def memory(vertices: int, edges: int, classes: int) -> int:
        return Memory.BYTES_A_VERTEX * vertices + Memory.BYTES_A_CLASS * classes

    def feature_memory(self) -> int:
        return 0 if self._network is None else Network.memory(*self._shape())

    def _shape(self) -> tuple[int, int]:
        return len(self.graph.feature_store().keys), len(self.graph.classes)

    def _take_up_features(self) -> None:
        self._network = Network()
        for blend in self._blends:
            blend.extend(_FEATURES_WEIGHT)

    def _blend(self, vertex: int) -> DriftingWeights:
        return self._blends[self._memory.knows(vertex)]

    def _opinion(self, vertex: int, time: float | None) -> _Opinion:
        """The weighed evidence at a vertex and a time. It is kept, since that label is likely to come next."""
        graph, memory, edges = self.graph, self._memory, self.graph.adjacency
        if self._latest_for != (vertex, graph.version, time):
            self._make_room()
            near = company(edges.rows, edges.targets, edges.weights, graph.labels, memory.held, vertex)
            self._latest = _Opinion(self._weighed(vertex, time, *near), near[0])
            self._latest_for = vertex, graph.version, time
        return self._latest

    def _score_without(self, vertex: int, label: int, other: int) -> float:
        """The score if the walks found no label at another vertex, and went on to the next."""
        graph, edges, held = self.graph, self.graph.adjacency, self._memory.held
        own, last = graph.labels[other], held[other, LAST]
        graph.labels[other] = held[other, LAST] = -1
        try:
            near = company(edges.rows, edges.targets, edges.weights, graph.labels, held, vertex)
        finally:
            graph.labels[other], held[other, LAST] = own, last
        return softmax.chance_of(self._weighed(vertex, graph.now, *near), label)

    def _weighed(self, vertex: int, time: float | None, others: Ints, shares: Floats) -> Floats:
        graph, memory = self.graph, self._memory
        features = np.zeros((len(graph.classes), 0)) if self._network is None else self._network.odds(graph, vertex)
        when = *memory.clock(time), memory.timed
        evidence = gather(*memory.arrays, graph.spine.nodes, others, shares, features, vertex, *when)
        softmax.weigh(self._blend(vertex).weights, evidence)
        return evidence

    def _make_room(self) -> None:
        self._memory.grow(len(self.graph.labels), len(self.graph.classes))
