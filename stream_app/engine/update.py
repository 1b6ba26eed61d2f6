"""One graph update, gathered from its pieces, and how it is applied."""

from array import array
from typing import Any

import numpy as np

from stream_app.events import GraphUpdate
from stream_app.graph.edges import EdgeList
from stream_app.graph.labelled import LabelledGraph


class Update:
    """Removals, and additions in columns: `sources` and `targets` index `ids`."""

    def __init__(self, edges: EdgeList | None = None) -> None:
        self.remove_vertices: dict[str, None] = {}
        self.remove_edges: list[tuple[str, str]] = []
        self._index: dict[str, int] = {}
        self._edges = edges
        self._columns: Any = (
            (array("i"), array("i"), array("d")) if edges is None else (edges.sources, edges.targets, edges.weights)
        )

    @property
    def ids(self) -> dict[str, int] | list[str]:
        """Every vertex that the additions name."""
        return self._index if self._edges is None else self._edges.ids

    @property
    def added_edges(self) -> int:
        return len(self._columns[0])

    def gather(self, piece: GraphUpdate) -> None:
        index, (sources, targets, weights) = self._index, self._columns
        for edge in piece.add_edges:
            if edge.source != edge.target:
                sources.append(index.setdefault(edge.source, len(index)))
                targets.append(index.setdefault(edge.target, len(index)))
                weights.append(edge.weight)
        for name in piece.add_vertices:
            index.setdefault(name, len(index))
        for edge in piece.remove_edges:
            self.remove_edges.append((edge.source, edge.target))
        for name in piece.remove_vertices:
            self.remove_vertices[name] = None

    def work(self, graph: LabelledGraph) -> int:
        """How many vertices and edges this touches, at most."""
        work = len(self.ids) + self.added_edges + len(self.remove_edges)
        for name in self.remove_vertices:
            work += 1 + (graph.adjacency.degree(graph.index[name]) if name in graph.index else 0)
        return work

    def size_after(self, graph: LabelledGraph) -> tuple[int, int]:
        """How many vertices and edges the graph would have. This is slow on a large update."""
        index, ids = graph.index, list(self.ids)
        gone = {index[name] for name in self.remove_vertices if name in index}
        lost = {frozenset((v, u)) for v in gone for u in graph.neighbours(v)[0].tolist()}
        named = ((index[a], index[b]) for a, b in self.remove_edges if a in index and b in index)
        lost |= {frozenset(ends) for ends in named if graph.adjacency.has_edge(*ends)}
        slots = [index.get(name, -1 - k) for k, name in enumerate(ids)]
        added = {frozenset((slots[a], slots[b])) for a, b, _ in self._rows() if a != b}
        new = sum(ends in lost or min(ends) < 0 or not graph.adjacency.has_edge(*ends) for ends in added)
        return graph.vertices - len(gone) + sum(v < 0 or v in gone for v in slots), graph.edges - len(lost) + new

    def apply(self, graph: LabelledGraph, patch: bool) -> int:
        """Change the graph, and return a count of changes that is 0 only if there were none.

        Vertices to be removed must have no labels. Without `patch`, a rebuild must follow any change.
        """
        index, before = graph.index, graph.version
        for a, b in self.remove_edges:
            if a in index and b in index:
                graph.remove_edge(index[a], index[b], patch)
        for name in self.remove_vertices:
            if name in index:
                graph.remove_vertex(name, patch)
        if not patch:
            edges = self._edges or EdgeList(list(self._index), *map(np.asarray, self._columns))
            return graph.add_all(edges) + graph.version - before
        for name in graph.absent(self.ids):
            graph.add_vertex(name)
        slots = [index[name] for name in self.ids]
        for source, target, weight in self._rows():
            if source != target:
                graph.set_edge(slots[source], slots[target], weight)
        return graph.version - before

    def state(self) -> dict[str, Any]:
        return {
            "remove_vertices": list(self.remove_vertices),
            "remove_edges": self.remove_edges,
            "ids": list(self._index),
            "columns": [np.array(column) for column in self._columns],
        }

    @classmethod
    def restored(cls, state: dict[str, Any]) -> "Update":
        self = cls()
        self.remove_vertices = dict.fromkeys(state["remove_vertices"])
        self.remove_edges = [(a, b) for a, b in state["remove_edges"]]
        self._index = {name: k for k, name in enumerate(state["ids"])}
        for column, stored in zip(self._columns, state["columns"], strict=True):
            column.frombytes(stored.tobytes())
        return self

    def _rows(self) -> "zip[tuple[int, int, float]]":
        sources, targets, weights = self._columns
        return zip(sources.tolist(), targets.tolist(), weights.tolist(), strict=True)
