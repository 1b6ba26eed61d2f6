"""The learners `pounce`, `pounce-exact` and `pounce-no-tree`.

The paper's algorithm needs a fixed, connected graph, and is in `pounce_component`. `pounce_frozen`
runs it on a frozen copy of one component of the live graph. This file decides which components are
frozen, and when.
"""

from typing import Any, ClassVar

import numpy as np

from stream_app.graph.arrays import Ints
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.treap import COUNT, UP
from stream_app.learners.base import Guess, Learner
from stream_app.learners.pounce_frozen import FrozenComponent
from stream_app.stored import array, require

_LARGE = 256  # vertices; a smaller component is frozen in milliseconds


class Pounce(Learner):
    """Predict from the nearest earlier mistake by effective resistance, corrected by a kernel sum.

    Pounce runs on each component plus its binary support tree, which keeps every resistance small
    whatever the graph's diameter. Its mistakes are bounded by the cut and by the number of tight
    clusters that cover the graph. A prediction is a look-up, and a mistake costs two sparse solves.
    Where an exact factor of the Laplacian would fill in, an approximate one is used.

    Herbster, "Exploiting Cluster-Structure to Predict the Labeling of a Graph", ALT 2008. The
    support tree is from Herbster, Lever and Pontil, "Online Prediction on Large Diameter Graphs",
    NIPS 2008.

    Two triangles are joined by the edge c-x, and each has one label:

    >>> from spinestream import Predictor
    >>> edges = [tuple(ends) for ends in ("ab", "bc", "ca", "cx", "xy", "yz", "zx")]
    >>> model = Predictor(edges, learners=["pounce"])
    >>> model.learn_many({"a": "red", "z": "blue"})
    >>> [model.predict_one(vertex) for vertex in "bcxy"]
    ['red', 'red', 'blue', 'blue']

    To *freeze* a component is to factor its Laplacian as it is now, and replay its labels. That
    happens at the component's next label, or for a large one as soon as it changes. A frozen
    component goes on learning the labels of its vertices after joins and splits. A query that finds
    no frozen component up to date is answered from a *draft*. A draft is dropped when the graph
    changes, so that a query changes no later answer.
    """

    slow = True
    with_tree: ClassVar[bool] = True
    exact: ClassVar[bool] = False

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        # Both are keyed by the number that the component had when it was frozen.
        self._frozen: dict[int, FrozenComponent] = {}
        self._drafts: dict[int, FrozenComponent] = {}
        # For each vertex, the keys of the frozen components that contain it.
        self._keys_by_vertex: dict[int, tuple[int, ...]] = {}
        # A row of (component, size) for each large component, as of their last freeze.
        self._large: Ints | None = None

    def predict(self, vertex: int) -> Guess:
        component = self.graph.spine.component(vertex)
        return self._frozen_or_draft(component).predict(self.graph, vertex)

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        if self.graph.adjacency.degree(vertex):
            self._freeze(self.graph.spine.component(vertex))
        for key in self._keys_by_vertex.get(vertex, ()):
            self._frozen[key].learn(vertex, label)

    def forget(self, vertex: int) -> None:
        self._drafts.pop(self.graph.spine.component(vertex), None)
        for key in self._keys_by_vertex.get(vertex, ()):
            self._frozen[key].forget(self.graph, vertex)

    def graph_changed(self, rebuilt: bool) -> None:
        self._drafts.clear()
        if rebuilt:
            self._frozen = {}
            self._keys_by_vertex = {}
            self._large = None
        if self._large_components_changed():
            self._freeze_large_components()

    def vertex_leaving(self, vertex: int) -> None:
        # The vertex stays in its frozen components, unlabelled. That is safe, because its number is
        # not used again before a rebuild, which drops them.
        self._drafts.clear()

    def class_leaving(self, label: int) -> None:
        for frozen in self._frozen.values():
            frozen.pounce.drop_class(label)

    def state(self) -> dict[str, Any]:
        return {
            "components": [self._frozen[key].state() for key in sorted(self._frozen)],
            "large": self._large,
        }

    def restore(self, state: dict[str, Any]) -> None:
        what = "Pounce's components"
        self._large = None
        if state["large"] is not None:
            last_node = 2 * len(self.graph.names) - 1
            self._large = array(state["large"], np.int64, (None, 2), what, 0, last_node)
        for component in state["components"]:
            frozen = FrozenComponent.restored(self.graph, component)
            require(frozen.key not in self._frozen, what)
            self._add_frozen(frozen)

    def refit(self, state: Any) -> None:
        """A component replays its labels when it is frozen, so nothing is left to do."""

    def _large_components_changed(self) -> bool:
        """Whether a large component has a new number, or has gained or lost many vertices."""
        if self._large is None:
            return True
        components, frozen_sizes = self._large.T
        nodes = self.graph.spine.nodes[components]
        renumbered = nodes[:, UP] != -1  # a component's number is the root of its treap
        resized = np.abs(nodes[:, COUNT] - frozen_sizes) >= _LARGE
        return bool(np.any(renumbered | resized))

    def _freeze_large_components(self) -> None:
        spine = self.graph.spine
        components = spine.all_components()
        large = components[spine.nodes[components, COUNT] >= _LARGE]
        self._large = np.column_stack([large, spine.nodes[large, COUNT]])
        for component in large.tolist():
            member = component // 2  # the treap's nodes 2v and 2v + 1 belong to vertex v
            if spine.reaches_label(member):
                self._freeze(component)

    def _frozen_or_draft(self, component: int) -> FrozenComponent:
        """The frozen component if it is up to date, and otherwise a draft."""
        frozen = self._frozen.get(component)
        if frozen is not None and frozen.is_up_to_date(self.graph):
            return frozen
        if component not in self._drafts:
            self._drafts[component] = FrozenComponent.of(
                self.graph, component, self.with_tree, self.exact
            )
        return self._drafts[component]

    def _freeze(self, component: int) -> None:
        """Freeze a component unless that is done, and drop the outdated ones that it overlaps."""
        frozen = self._frozen_or_draft(component)
        if component not in self._drafts:
            return
        del self._drafts[component]
        overlapping = {component}
        for vertex in frozen.vertices.tolist():
            overlapping.update(self._keys_by_vertex.get(vertex, ()))
        for key in overlapping & self._frozen.keys():
            if not self._frozen[key].is_up_to_date(self.graph):
                self._drop_frozen(key)
        self._add_frozen(frozen)

    def _add_frozen(self, frozen: FrozenComponent) -> None:
        self._frozen[frozen.key] = frozen
        new_key = (frozen.key,)  # one tuple, shared by all the vertices that have no other key
        for vertex in frozen.vertices.tolist():
            self._keys_by_vertex[vertex] = self._keys_by_vertex.get(vertex, ()) + new_key

    def _drop_frozen(self, key: int) -> None:
        frozen = self._frozen.pop(key)
        for vertex in frozen.vertices.tolist():
            keys = self._keys_by_vertex[vertex]
            self._keys_by_vertex[vertex] = tuple(other for other in keys if other != key)


class ExactPounce(Pounce):
    """Pounce with the support tree, and with exact resistances however long the solves take."""

    exact = True


class PounceWithoutTree(ExactPounce):
    """Pounce as it was first published: on each component alone, with exact resistances."""

    with_tree = False
