"""Pounce on a component as it once was, while the graph around it changes."""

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

_DRIFT = 0.25  # a component whose size has moved by this share since it was frozen is frozen again


class Frozen(NamedTuple):
    """The number that a component had, its vertices then in ascending order, and Pounce on their positions."""

    key: int
    vertices: Ints
    pounce: PounceComponent

    @classmethod
    def of(cls, graph: LabelledGraph, component: int, with_tree: bool, exact: bool) -> "Frozen":
        """Freeze a component, and replay its labels in their order."""
        vertices, laplacian = network(graph, component, with_tree, exact)
        frozen = cls(int(component), vertices, PounceComponent(len(vertices), laplacian))
        frozen.replay(graph, vertices)
        return frozen

    def fits(self, graph: LabelledGraph) -> bool:
        """Whether a component still has this number, and about this size."""
        drift = abs(graph.spine.size(self.key) - len(self.vertices))
        return graph.spine.nodes.item(self.key, UP) == -1 and drift <= _DRIFT * len(self.vertices)

    def position(self, vertex: int) -> int | None:
        place = int(self.vertices.searchsorted(np.int32(vertex)))
        return place if place < len(self.vertices) and self.vertices[place] == vertex else None

    def predict(self, graph: LabelledGraph, vertex: int) -> Guess:
        """Guess the class of a vertex of the component that has this number now.

        One that came later is answered as its parent in the spanning tree is. One that has been cut off from the stored
        vertices behind its answer is answered by the spine.
        """
        spine, (component, vertices, pounce) = graph.spine, self
        i = self.position(vertex)
        if i is None and (parent := spine.parent(vertex)) >= 0:
            if graph.labels[parent] >= 0:
                return Guess(graph.labels.item(parent), parent)
            i = self.position(parent)
        if i is not None and pounce.stored:
            label, j = pounce.predict(i), pounce.nearest.item(i)
            if spine.component(vertices.item(j)) == component:
                for source in [j] if pounce.stored[j] == label else reversed(pounce.members(label)):
                    if spine.component(vertices.item(source)) == component:
                        return Guess(label, vertices.item(source))
        return nearest_on_spine(graph, vertex)

    def learn(self, vertex: int, label: int) -> None:
        if (i := self.position(vertex)) is not None:
            self.pounce.learn(i, label)

    def forget(self, graph: LabelledGraph, vertex: int) -> None:
        """If a vertex is stored, drop it, and learn again the labels that it stood for."""
        i = self.position(vertex)
        if i is not None and i in self.pounce.stored:
            orphans = self.vertices[self.pounce.forget(i)]
            self.replay(graph, orphans[orphans != vertex])

    def replay(self, graph: LabelledGraph, among: Ints) -> None:
        labelled = graph.labelled(among)
        for vertex, i in zip(labelled, self.vertices.searchsorted(labelled).tolist(), strict=True):
            if i not in self.pounce.stored:
                self.pounce.learn(i, graph.labels.item(vertex))

    def state(self) -> dict[str, Any]:
        return {"key": self.key, "vertices": self.vertices, "pounce": self.pounce.state()}

    @classmethod
    def restored(cls, graph: LabelledGraph, state: dict[str, Any]) -> "Frozen":
        what, slots = "Pounce's components", len(graph.names)
        vertices = array(state["vertices"], np.int32, (None,), what, 0, slots - 1)
        require(np.all(np.diff(vertices) > 0), what)
        pounce = PounceComponent.restored(state["pounce"], graph.labels[vertices], len(graph.classes))
        return cls(number(state["key"], int, what, 0, 2 * slots - 1), vertices, pounce)
