"""Pounce at revision 1, which answers for the graphs that have not moved up. Its answers must never change."""

from typing import Any, ClassVar

from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.laplacian import FIELDS
from stream_app.learners.base import Guess, Learner
from stream_app.learners.pounce_frozen import Frozen


class FirstPounce(Learner):
    """A component is frozen when first needed, even by a query, and hears labels only while it has its number."""

    slow = True
    with_tree: ClassVar[bool] = True

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        self.frozen: dict[int, Frozen] = {}

    def predict(self, vertex: int) -> Guess:
        return self._freeze(vertex).predict(self.graph, vertex)

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        if self.graph.adjacency.degree(vertex):
            self._freeze(vertex).learn(vertex, label)

    def forget(self, vertex: int) -> None:
        if self.graph.adjacency.degree(vertex):
            self._freeze(vertex)
        for frozen in self.frozen.values():
            frozen.forget(self.graph, vertex)

    def graph_changed(self, rebuilt: bool) -> None:
        if rebuilt:
            self.frozen.clear()

    def state(self) -> dict[str, Any]:
        return {"components": [self.frozen[key].state() for key in sorted(self.frozen)]}

    def restore(self, state: dict[str, Any]) -> None:
        restored = [Frozen.restored(self.graph, _named(component)) for component in state["components"]]
        self.frozen = {frozen.key: frozen for frozen in restored}

    @staticmethod
    def memory(vertices: int, edges: int, classes: int) -> int:
        return (2500 + 20 * classes) * vertices + 150 * edges

    def _freeze(self, vertex: int) -> Frozen:
        component = self.graph.spine.component(vertex)
        if component not in self.frozen or not self.frozen[component].fits(self.graph):
            self.frozen[component] = Frozen.of(self.graph, component, self.with_tree, exact=True)
        return self.frozen[component]


class FirstPounceWithoutTree(FirstPounce):
    with_tree = False


def _named(component: dict[str, Any]) -> dict[str, Any]:
    """The first snapshots hold a Laplacian as a list: its arrays, and whether it is factored."""
    if not isinstance(laplacian := component["pounce"]["laplacian"], list):
        return component
    *arrays, factor = laplacian
    named = dict(zip(FIELDS, (*arrays, "factor" if factor else "iterate"), strict=True))
    return component | {"pounce": component["pounce"] | {"laplacian": named}}
