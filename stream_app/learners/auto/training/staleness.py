"""When a model that is fitted to a whole sample should be fitted again."""

from typing import Any

from stream_app.graph.labelled import LabelledGraph
from stream_app.stored import number

_STALE = 1 / 6
# An event is an upheaval if it changes this share of the graph, and at least so many things.
_UPHEAVAL_SHARE = 1 / 16
_LEAST_UPHEAVAL = 1000
# More of the same interactions say little that is new, unless labels come with them. So they count
# for this much of their share, in a graph that is taken to be no larger than this.
_ROUTINE_WEIGHT = 1 / 4
_LARGEST_SIZE = 2_000_000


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
        self._version = self._graph.version
        self._described, self._writes = self._feature_counts()

    def make_due(self) -> None:
        self._changed += _STALE

    def one_changed(self, among: int) -> None:
        self._changed += 1 / max(1, among)

    def graph_changed(self, rebuilt: bool) -> None:
        """Count what has become of the graph's size and its features since the last call."""
        graph = self._graph
        size = self._graph_size()
        described, writes = self._feature_counts()
        size_change = abs(size - self._size)
        feature_changes = writes - self._writes
        at_once = size_change
        if graph.activity is None:
            self._changed += size_change / (size + 1) + feature_changes / max(1, graph.vertices)
            if rebuilt:  # which shows that edges turned over
                self.make_due()
        else:
            routine = (size_change + feature_changes) / min(size + 1, _LARGEST_SIZE)
            newly_described = max(0, described - self._described) / max(1, graph.vertices)
            self._changed += _ROUTINE_WEIGHT * routine + newly_described
            # What came one change at a time, as during a rest, is no upheaval.
            at_once -= graph.version - self._version
        self._is_upheaval = at_once >= max(_LEAST_UPHEAVAL, _UPHEAVAL_SHARE * size)
        self._version = graph.version
        self._size = size
        self._writes = writes
        self._described = described if graph.activity is None else max(described, self._described)

    def take_upheaval(self) -> bool:
        """Whether the event in hand was an upheaval. It is reported once."""
        was_upheaval = self._is_upheaval
        self._is_upheaval = False
        return was_upheaval

    def state(self) -> dict[str, Any]:
        counts = {"size": self._size, "described": self._described, "writes": self._writes}
        return {"changed": self._changed, "version": self._version, **counts}

    def restore(self, state: dict[str, Any]) -> None:
        self._changed = number(state["changed"], float, "auto's time to fit")
        self._size = number(state["size"], int, "auto's time to fit")
        self._version = number(state["version"], int, "auto's time to fit")
        self._described = number(state["described"], int, "auto's time to fit")
        self._writes = number(state["writes"], int, "auto's time to fit")

    def _feature_counts(self) -> tuple[int, int]:
        store = self._graph.features
        return (0, 0) if store is None else (store.described, store.writes)

    def _graph_size(self) -> int:
        return self._graph.vertices + self._graph.edges + self._graph.interactions
