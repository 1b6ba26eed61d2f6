"""A graph with its labels and its spine: all that a learner reads."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from stream_app.events import Settings
from stream_app.graph.adjacency import ADDED, UNCHANGED, Adjacency
from stream_app.graph.arrays import Floats, Ints, grown
from stream_app.graph.edges import Dataset, EdgeList
from stream_app.graph.spine import Spine

if TYPE_CHECKING:
    from stream_app.graph.features import FeatureStore


class LabelledGraph:
    """Vertices and classes go by number: `names[vertex]` and `classes[label]` give their text.

    `labels[vertex]` is -1 where there is no label. Classes are numbered in order of first appearance. The number of a
    removed vertex is used again, but not before the next rebuild. `version` moves with every change.

    `now` is the graph's clock, and `observed_at` the time of the label being learned, which is earlier if it came late.
    Both are None until an event has a time that a setting needs.
    """

    def __init__(self) -> None:
        self.names: list[str | None] = []
        self.index: dict[str, int] = {}
        self.classes: list[str] = []
        self.class_index: dict[str, int] = {}
        self.class_sizes: Ints = np.zeros(0, np.int64)
        self.labels: Ints = np.zeros(0, np.int32)
        self.adjacency = Adjacency()
        self.spine = Spine()
        self.labelled_count = 0
        self.features: FeatureStore | None = None
        self.version = 0
        self.settings = Settings()
        self.now: float | None = None
        self.observed_at: float | None = None
        self._labelled_at: Ints = np.zeros(0, np.int64)
        self._free: list[int] = []

    @classmethod
    def of(cls, dataset: Dataset) -> "LabelledGraph":
        """A dataset's graph with every label in place; a vertex's last row counts."""
        graph = cls()
        graph.add_all(dataset.edges)
        graph.rebuild()
        for name, label in dict(dataset.labels).items():
            graph.set_label(graph.index[name], graph.class_of(label))
        return graph

    @property
    def vertices(self) -> int:
        return len(self.index)

    @property
    def edges(self) -> int:
        return self.adjacency.edges

    @property
    def components(self) -> int:
        return self.spine.components

    def neighbours(self, vertex: int) -> tuple[Ints, Floats]:
        """A vertex's neighbours and the weights of the edges to them. Do not keep or change the arrays."""
        return self.adjacency.neighbours(vertex)

    def labelled(self, among: Ints | None = None) -> list[int]:
        """The labelled vertices, of the graph or among some, in the order in which they were labelled."""
        found = np.flatnonzero(self.labels >= 0) if among is None else among[self.labels[among] >= 0]
        return found[np.argsort(self._labelled_at[found])].tolist()

    def label_of(self, name: str) -> str | None:
        """The label of the vertex with this id, if there is one."""
        label = self.labels.item(self.index[name]) if name in self.index else -1
        return self.classes[label] if label >= 0 else None

    def class_of(self, label: str) -> int:
        """The number of a class, which is added if it is new."""
        if label not in self.class_index:
            self.class_index[label] = len(self.classes)
            self.classes.append(label)
            self.class_sizes = grown(self.class_sizes, len(self.classes))
            self.version += 1
        return self.class_index[label]

    def set_label(self, vertex: int, label: int) -> None:
        """Label a vertex that has no label."""
        self.version += 1
        self.labels[vertex] = label
        self._labelled_at[vertex] = self.version
        self.class_sizes[label] += 1
        self.labelled_count += 1
        self.spine.mark(vertex, True)

    def clear_label(self, vertex: int) -> None:
        """Take the label off a vertex that has one."""
        self.version += 1
        self.class_sizes[self.labels[vertex]] -= 1
        self.labelled_count -= 1
        self.labels[vertex] = -1
        self.spine.mark(vertex, False)

    def add_vertex(self, name: str) -> int:
        """Add a vertex that is absent."""
        vertex = self._free.pop() if self._free else len(self.names)
        if vertex == len(self.names):
            self.names.append(None)
            if vertex == len(self.labels):
                self._grow()
        self.names[vertex], self.index[name] = name, vertex
        self.spine.add_vertex(vertex)
        self.version += 1
        return vertex

    def set_edge(self, a: int, b: int, weight: float) -> bool:
        """Add an edge between two different vertices, or set its weight. Return whether that changed anything."""
        result = self.adjacency.set_edge(a, b, weight)
        if result == ADDED:
            self.spine.edge_added(a, b)
        self.version += result != UNCHANGED
        return result != UNCHANGED

    def remove_edge(self, a: int, b: int, patch: bool = True) -> bool:
        """Remove an edge, and return whether it was there. Without `patch`, `rebuild` must follow."""
        removed = self.adjacency.remove_edge(a, b)
        if removed and patch:
            self.spine.edge_removed(self.adjacency, a, b)
        self.version += removed
        return removed

    def remove_vertex(self, name: str, patch: bool = True) -> None:
        """Remove an unlabelled vertex and its edges. Without `patch`, `rebuild` must follow."""
        vertex, parent = self.index.pop(name), self.spine.parent
        # Tree edges go last, so that no repair leans on an edge that is about to go.
        others = self.neighbours(vertex)[0][::-1].tolist()
        for other in sorted(others, key=lambda other: parent(other) == vertex or parent(vertex) == other):
            self.remove_edge(vertex, other, patch)
        self.names[vertex] = None
        self.spine.remove_vertex(vertex)
        self.version += 1

    def add_all(self, edges: EdgeList) -> bool:
        """Add many vertices and edges, and return whether that changed anything. If so, `rebuild` must follow."""
        new = self.absent(edges.ids)
        reused = min(len(new), len(self._free))
        for name in new[:reused]:
            self.add_vertex(name)
        self.index.update(zip(new[reused:], range(len(self.names), len(self.names) + len(new)), strict=False))
        self.names += new[reused:]
        self._grow()
        slots = np.fromiter(map(self.index.__getitem__, edges.ids), np.int32, len(edges.ids))
        weights = np.require(edges.weights, np.float64, ["C", "W"])
        return self.adjacency.set_edges(slots[edges.sources], slots[edges.targets], weights) or bool(new)

    def absent(self, names: Iterable[str]) -> list[str]:
        """Those ids that name no vertex, in code-point order."""
        index = self.index
        return sorted([name for name in names if name not in index])

    def rebuild(self) -> None:
        """Recompute the spine by a depth-first search in code-point order of the ids."""
        names: Sequence[Any] = self.names
        ranked = np.array(sorted(self.index.values(), key=names.__getitem__), np.int32)
        self.spine.rebuild(self.adjacency, ranked, self.labels)
        self._free = [vertex for vertex, name in enumerate(names) if name is None] if len(names) > len(ranked) else []
        self.version += 1

    def state(self) -> dict[str, dict[str, Any]]:
        """Plain data, in parts that change at different times."""
        slots, labelled = len(self.names), np.flatnonzero(self.labels >= 0).astype(np.int32)
        return {
            "graph": {"names": self.names, "free": self._free, **self.adjacency.state(slots)},
            "spine": self.spine.state(),
            "labels": {
                "classes": self.classes,
                "vertices": labelled,
                "labels": self.labels[labelled],
                "at": self._labelled_at[labelled],
                "version": self.version,
            },
        }

    def restore(self, state: dict[str, dict[str, Any]]) -> None:
        self.names, self._free = state["graph"]["names"], state["graph"]["free"]
        self.index = {name: vertex for vertex, name in enumerate(self.names) if name is not None}
        self.adjacency.restore(state["graph"])
        self._grow()
        known = state["labels"]
        for label in known["classes"]:
            self.class_of(label)
        self.labels[known["vertices"]], self._labelled_at[known["vertices"]] = known["labels"], known["at"]
        self.class_sizes = np.bincount(known["labels"], minlength=len(self.classes))
        self.labelled_count = len(known["labels"])
        self.spine.restore(state["spine"], self.labels)
        self.version = known["version"]

    def _grow(self) -> None:
        self.labels = grown(self.labels, len(self.names), -1)
        self._labelled_at = grown(self._labelled_at, len(self.labels))
        self.adjacency.grow(len(self.labels))
        self.spine.grow(len(self.labels))
