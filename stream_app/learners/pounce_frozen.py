"""Pounce on a frozen copy of one component, while the live graph goes on changing."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from stream_app.graph.arrays import Ints
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.resistance import network
from stream_app.graph.treap import UP
from stream_app.learners.base import Guess
from stream_app.learners.pounce_component import PounceComponent
from stream_app.learners.spine import nearest_on_spine
from stream_app.stored import array, number, require

_MAX_DRIFT = 0.25  # a component whose size has moved by more than this share is frozen again


class FrozenComponent(NamedTuple):
    """A component as it was when it was frozen, and Pounce's state on it.

    `key` is the number that the component had, and `vertices` are its vertices in ascending order.
    `pounce` knows a vertex by its *position* in that array.
    """

    key: int
    vertices: Ints
    pounce: PounceComponent

    @classmethod
    def of(
        cls, graph: LabelledGraph, component: int, with_tree: bool, exact: bool
    ) -> "FrozenComponent":
        """Freeze a component, and replay its labels in the order in which they came."""
        vertices, laplacian = network(graph, component, with_tree, exact)
        frozen = cls(int(component), vertices, PounceComponent(len(vertices), laplacian))
        frozen._replay_labels(graph, vertices)
        return frozen

    def is_up_to_date(self, graph: LabelledGraph) -> bool:
        """Whether a live component still has this number, and about this size."""
        is_component = graph.spine.nodes.item(self.key, UP) == -1
        drift = abs(graph.spine.size(self.key) - len(self.vertices))
        return is_component and drift <= _MAX_DRIFT * len(self.vertices)

    def predict(self, graph: LabelledGraph, vertex: int) -> Guess:
        """Guess the class of a vertex of the live component that has this number.

        A vertex that joined after the freeze is answered as its parent in the spanning tree is.
        Where Pounce has no answer, the spine gives one.
        """
        position = self._position(vertex)
        if position is None:
            parent = graph.spine.parent(vertex)
            if parent >= 0:
                if graph.labels[parent] >= 0:
                    return Guess(graph.labels.item(parent), parent)
                position = self._position(parent)
        guess = None if position is None else self._predict_at(graph, position)
        return nearest_on_spine(graph, vertex) if guess is None else guess

    def learn(self, vertex: int, label: int) -> None:
        position = self._position(vertex)
        if position is not None:
            self.pounce.learn(position, label)

    def forget(self, graph: LabelledGraph, vertex: int) -> None:
        """If a vertex is stored, drop it, and learn again the labels that were nearest to it."""
        position = self._position(vertex)
        if position is not None and position in self.pounce.stored:
            orphans = self.vertices[self.pounce.forget(position)]
            self._replay_labels(graph, orphans[orphans != vertex])

    def state(self) -> dict[str, Any]:
        return {"key": self.key, "vertices": self.vertices, "pounce": self.pounce.state()}

    @classmethod
    def restored(cls, graph: LabelledGraph, state: dict[str, Any]) -> "FrozenComponent":
        """Take back what `state` gave. Raises `SnapshotError`."""
        what = "Pounce's components"
        slots = len(graph.names)
        vertices = array(state["vertices"], np.int32, (None,), what, 0, slots - 1)
        require(np.all(np.diff(vertices) > 0), what)
        labels = graph.labels[vertices]
        pounce = PounceComponent.restored(state["pounce"], labels, len(graph.classes))
        key = number(state["key"], int, what, 0, 2 * slots - 1)
        return cls(key, vertices, pounce)

    def _position(self, vertex: int) -> int | None:
        position = int(self.vertices.searchsorted(np.int32(vertex)))
        if position < len(self.vertices) and self.vertices[position] == vertex:
            return position
        return None

    def _predict_at(self, graph: LabelledGraph, position: int) -> Guess | None:
        """Pounce's guess, or None if it would rest on vertices that have since been cut off.

        The source is the nearest stored vertex if that has the predicted class, and otherwise the
        latest stored vertex of that class.
        """
        pounce = self.pounce
        if not pounce.stored:
            return None
        label = pounce.predict(position)
        nearest = pounce.nearest.item(position)
        if not self._is_still_connected(graph, nearest):
            return None
        sources: Iterable[int] = [nearest]
        if pounce.stored[nearest] != label:
            sources = reversed(pounce.members(label))
        for source in sources:
            if self._is_still_connected(graph, source):
                return Guess(label, self.vertices.item(source))
        return None

    def _is_still_connected(self, graph: LabelledGraph, position: int) -> bool:
        return graph.spine.component(self.vertices.item(position)) == self.key

    def _replay_labels(self, graph: LabelledGraph, among: Ints) -> None:
        """Learn the labels of some vertices, oldest first, leaving out those that are stored."""
        labelled = graph.labelled(among)
        positions = self.vertices.searchsorted(labelled).tolist()
        for vertex, position in zip(labelled, positions, strict=True):
            if position not in self.pounce.stored:
                self.pounce.learn(position, graph.labels.item(vertex))
