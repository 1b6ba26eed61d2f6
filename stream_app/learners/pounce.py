"""Pounce on a graph that may be disconnected and may change."""

from typing import Any, ClassVar

import numpy as np

from stream_app.events import Settings
from stream_app.graph.arrays import Ints
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.treap import COUNT, UP
from stream_app.learners.base import Guess, Learner
from stream_app.learners.pounce_first import FirstPounce, FirstPounceWithoutTree
from stream_app.learners.pounce_frozen import Frozen
from stream_app.stored import array, require

_LARGE = 256  # vertices; a smaller component is frozen in milliseconds


class Pounce(Learner):
    """Run Pounce on each component plus its binary support tree, with an approximate factor where one would fill in.

    A component is frozen at its next label, and a large one as soon as it changes. Each frozen component hears every
    label of its vertices, wherever joins and splits have taken them. A query that finds none that fits is answered
    from a draft, which lasts only until the graph changes, so that it changes no later answer.
    """

    slow = True
    revision = 2
    with_tree: ClassVar[bool] = True
    exact: ClassVar[bool] = False

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        self._frozen: dict[int, Frozen] = {}
        self._drafts: dict[int, Frozen] = {}
        self._holders: dict[int, tuple[int, ...]] = {}  # vertex: the keys of the frozen components that have it
        self._large: Ints | None = None  # the large components and their sizes, when they were last frozen

    @classmethod
    def form(cls, settings: Settings, revision: int) -> type[Learner]:
        if revision == 1:
            return FirstPounce if cls.with_tree else FirstPounceWithoutTree
        return cls

    def succeed(self, earlier: Learner | None) -> None:
        """Keep the components that still fit, and tell them the labels that they may have missed."""
        if isinstance(earlier, FirstPounce):
            for _, frozen in sorted(earlier.frozen.items()):
                if frozen.fits(self.graph) and (self.exact or frozen.pounce.laplacian.solver != "iterate"):
                    frozen.replay(self.graph, frozen.vertices)
                    self._keep(frozen)

    def predict(self, vertex: int) -> Guess:
        return self._fitting(self.graph.spine.component(vertex)).predict(self.graph, vertex)

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        if self.graph.adjacency.degree(vertex):
            self._freeze(self.graph.spine.component(vertex))
        for key in self._holders.get(vertex, ()):
            self._frozen[key].learn(vertex, label)

    def forget(self, vertex: int) -> None:
        self._drafts.pop(self.graph.spine.component(vertex), None)
        for key in self._holders.get(vertex, ()):
            self._frozen[key].forget(self.graph, vertex)

    def graph_changed(self, rebuilt: bool) -> None:
        self._drafts.clear()
        if rebuilt:
            self._frozen, self._holders, self._large = {}, {}, None
        if self._large is None or self._large_changed(*self._large.T):
            spine, components = self.graph.spine, self.graph.spine.all_components()
            large = components[spine.nodes[components, COUNT] >= _LARGE]
            self._large = np.column_stack([large, spine.nodes[large, COUNT]])
            for component in large.tolist():
                if spine.reaches_label(component // 2):
                    self._freeze(component)

    def vertex_leaving(self, vertex: int) -> None:
        """It stays in what was frozen, unlabelled, until the rebuild that comes before its number is used again."""
        self._drafts.clear()

    def class_leaving(self, label: int) -> None:
        for frozen in self._frozen.values():
            frozen.pounce.drop_class(label)

    def state(self) -> dict[str, Any]:
        return {"components": [self._frozen[key].state() for key in sorted(self._frozen)], "large": self._large}

    def restore(self, state: dict[str, Any]) -> None:
        what, large = "Pounce's components", state["large"]
        self._large = (
            None if large is None else array(large, np.int64, (None, 2), what, 0, 2 * len(self.graph.names) - 1)
        )
        for component in state["components"]:
            frozen = Frozen.restored(self.graph, component)
            require(frozen.key not in self._frozen, what)
            self._keep(frozen)

    memory = staticmethod(FirstPounce.memory)

    def _large_changed(self, components: Ints, sizes: Ints) -> bool:
        now = self.graph.spine.nodes[components]
        return bool(np.any((now[:, UP] != -1) | (np.abs(now[:, COUNT] - sizes) >= _LARGE)))

    def _fitting(self, component: int) -> Frozen:
        if (frozen := self._frozen.get(component)) is not None and frozen.fits(self.graph):
            return frozen
        if component not in self._drafts:
            self._drafts[component] = Frozen.of(self.graph, component, self.with_tree, self.exact)
        return self._drafts[component]

    def _freeze(self, component: int) -> None:
        """See that a component is frozen. Drop what was frozen of its vertices before, unless that serves another."""
        frozen = self._fitting(component)
        if self._drafts.pop(component, None) is None:
            return
        earlier = {key for vertex in frozen.vertices.tolist() for key in self._holders.get(vertex, ())}
        for key in (earlier | {component}) & self._frozen.keys():
            if not self._frozen[key].fits(self.graph):
                for vertex in self._frozen.pop(key).vertices.tolist():
                    self._holders[vertex] = tuple(other for other in self._holders[vertex] if other != key)
        self._keep(frozen)

    def _keep(self, frozen: Frozen) -> None:
        self._frozen[frozen.key], keys = frozen, (frozen.key,)
        for vertex in frozen.vertices.tolist():
            self._holders[vertex] = self._holders.get(vertex, ()) + keys


class ExactPounce(Pounce):
    """Run Pounce on each component plus its binary support tree, with their own resistances however long that takes."""

    exact = True


class PounceWithoutTree(ExactPounce):
    """Run Pounce on each component as it is."""

    with_tree = False
