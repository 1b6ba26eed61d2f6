"""When a model that is fitted to a whole sample should be fitted again."""

from typing import Any

from stream_app.graph.labelled import LabelledGraph
from stream_app.stored import number

_STALE = 1 / 6
# An event is an upheaval if it changes this share of the graph, and at least so many things.
_UPHEAVAL_SHARE = 1 / 16
_LEAST_UPHEAVAL = 1000


class Staleness:
    """How much has changed since the last fit began. Another is due once that adds up to a sixth.

    A change counts as its share of what it changes: of a class, of the features, or of the graph's
    vertices, edges and interactions. So the fits are at points that the events fix, and their cost
    is amortised.
    """

    def __init__(self, graph: LabelledGraph) -> None:
        self._graph = graph
        self._is_upheaval = False
        self.reset()

    @property
    def is_due(self) -> bool:
        return self._changed >= _STALE

    def reset(self) -> None:
        self._changed = 0.0
        self._size = self._graph_size()

    def make_due(self) -> None:
        self._changed += _STALE

    def one_changed(self, among: int) -> None:
        self._changed += 1 / max(1, among)

    def graph_changed(self, rebuilt: bool) -> None:
        """Count a change of size. Without interactions, a rebuild shows that edges turned over."""
        size = self._graph_size()
        change = abs(size - self._size)
        self._size = size
        self._changed += change / (size + 1)
        self._is_upheaval = change >= max(_LEAST_UPHEAVAL, _UPHEAVAL_SHARE * size)
        if rebuilt and self._graph.activity is None:
            self.make_due()

    def take_upheaval(self) -> bool:
        """Whether the event in hand was an upheaval. It is reported once."""
        was_upheaval = self._is_upheaval
        self._is_upheaval = False
        return was_upheaval

    def state(self) -> dict[str, Any]:
        return {"changed": self._changed, "size": self._size}

    def restore(self, state: dict[str, Any]) -> None:
        self._changed = number(state["changed"], float, "auto's time to fit")
        self._size = number(state["size"], int, "auto's time to fit")

    def _graph_size(self) -> int:
        return self._graph.vertices + self._graph.edges + self._graph.interactions
