"""Pounce on a graph that may be disconnected and may change."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from stream_app.graph.arrays import Ints
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.resistance import network
from stream_app.learners.base import Guess, Learner
from stream_app.learners.pounce_component import PounceComponent
from stream_app.learners.spine import nearest_on_spine

_DRIFT = 0.25  # a component whose size has moved by this share since it was frozen is frozen again


class _Frozen(NamedTuple):
    """A component as it once was: its vertices in ascending order, and Pounce on their positions."""

    vertices: Ints
    pounce: PounceComponent

    def position(self, vertex: int) -> int | None:
        place = int(self.vertices.searchsorted(np.int32(vertex)))
        return place if place < len(self.vertices) and self.vertices[place] == vertex else None


class Pounce(Learner):
    """Run Pounce on each component plus its binary support tree.

    A component is frozen when first needed, and its labels so far are replayed. Until the next rebuild, a vertex
    that it lacks is answered as its parent in the spanning tree is, and one that has been cut off from the stored
    vertices behind its answer is answered by the spine.
    """

    slow = True
    with_tree: ClassVar[bool] = True

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        self._frozen: dict[int, _Frozen] = {}

    def predict(self, vertex: int) -> Guess:
        spine = self.graph.spine
        component = spine.component(vertex)
        vertices, pounce = frozen = self._freeze(component)
        i = frozen.position(vertex)
        if i is None and (parent := spine.parent(vertex)) >= 0:
            if self.graph.labels[parent] >= 0:
                return Guess(self.graph.labels.item(parent), parent)
            i = frozen.position(parent)
        if i is not None and pounce.stored:
            label, j = pounce.predict(i), pounce.nearest.item(i)
            if spine.component(vertices.item(j)) == component:
                for source in [j] if pounce.stored[j] == label else reversed(pounce.members(label)):
                    if spine.component(vertices.item(source)) == component:
                        return Guess(label, vertices.item(source))
        return nearest_on_spine(self.graph, vertex)

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        if self.graph.adjacency.degree(vertex):
            frozen = self._freeze(self.graph.spine.component(vertex))
            if (i := frozen.position(vertex)) is not None:
                frozen.pounce.learn(i, label)

    def forget(self, vertex: int) -> None:
        graph = self.graph
        if graph.adjacency.degree(vertex):
            self._freeze(graph.spine.component(vertex))  # as a query would have, so that queries change nothing
        for frozen in self._frozen.values():
            i = frozen.position(vertex)
            if i is not None and i in frozen.pounce.stored:
                orphans = frozen.vertices[frozen.pounce.forget(i)]
                self._replay(frozen, orphans[orphans != vertex])

    def graph_changed(self, rebuilt: bool) -> None:
        if rebuilt:
            self._frozen.clear()

    def state(self) -> list[Any]:
        return [[key, frozen.vertices, frozen.pounce.state()] for key, frozen in sorted(self._frozen.items())]

    def restore(self, state: list[Any]) -> None:
        self._frozen = {key: _Frozen(vertices, PounceComponent.restored(rest)) for key, vertices, rest in state}

    @staticmethod
    def memory(vertices: int, edges: int, classes: int) -> int:
        return (2500 + 20 * classes) * vertices + 150 * edges

    def _freeze(self, component: int) -> _Frozen:
        """The frozen form of a component, made now if there is none of about the right size."""
        frozen, size = self._frozen.get(component), self.graph.spine.size(component)
        if frozen is None or abs(size - len(frozen.vertices)) > _DRIFT * len(frozen.vertices):
            vertices, laplacian = network(self.graph, component, self.with_tree)
            frozen = self._frozen[component] = _Frozen(vertices, PounceComponent(size, laplacian))
            self._replay(frozen, vertices)
        return frozen

    def _replay(self, frozen: _Frozen, among: Ints) -> None:
        labelled = self.graph.labelled(among)
        for vertex, i in zip(labelled, frozen.vertices.searchsorted(labelled).tolist(), strict=True):
            if i not in frozen.pounce.stored:
                frozen.pounce.learn(i, self.graph.labels.item(vertex))


class PounceWithoutTree(Pounce):
    """Run Pounce on each component as it is."""

    with_tree = False
