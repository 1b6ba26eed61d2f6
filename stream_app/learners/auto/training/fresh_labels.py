"""The labels that have come since the last interaction."""

from typing import Any

import numpy as np

from stream_app.graph.arrays import Ints
from stream_app.graph.labelled import LabelledGraph
from stream_app.stored import array, number

_MOST = 256


class FreshLabels:
    """While no interaction comes, a labelled vertex still looks as it did when it was open.

    After that it does not: a confirmed account goes quiet, and its neighbours get confirmed. So
    the next interaction is the moment to keep a view of it. Only the latest few are remembered.
    """

    def __init__(self, graph: LabelledGraph) -> None:
        self._graph = graph
        self._vertices: list[int] = []
        self._interactions = graph.interactions

    def __len__(self) -> int:
        return len(self._vertices)

    def add(self, vertex: int) -> None:
        self._interactions = self._graph.interactions
        if self._graph.interactions and vertex not in self._vertices:
            self._vertices = [*self._vertices[1 - _MOST :], vertex]

    def take_if_graph_moved(self) -> Ints | None:
        """Those that still have their labels, if there are any and an interaction has now come."""
        has_moved = self._graph.interactions != self._interactions
        self._interactions = self._graph.interactions
        if not (has_moved and self._vertices):
            return None
        vertices = np.array(self._vertices)
        self._vertices = []
        return vertices[self._graph.labels[vertices] >= 0]

    def state(self) -> dict[str, Any]:
        return {"vertices": np.array(self._vertices, np.int32), "interactions": self._interactions}

    def restore(self, state: dict[str, Any]) -> None:
        what = "auto's latest labels"
        last_vertex = len(self._graph.names) - 1
        self._vertices = array(state["vertices"], np.int32, (None,), what, 0, last_vertex).tolist()
        self._interactions = number(state["interactions"], int, what)
