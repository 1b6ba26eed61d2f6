"""Switching cluster specialists (Herbster and Robinson, 2019), for labels that change.

A binary tree stands over the spine, with a weight for each node and class, at first 1. The class of most weight on the
path from a vertex to the root is predicted. On the m-th mistake, that path's wrong classes lose their weight to its
right class, and then every weight moves a share 1 / (m + 1) of the way back to 1.

A mistake leaves each node of its path with one class, so a node stores only that class, its weight w then, and that
mistake's number s. After m mistakes the shares have left f = s / (m + 1) of the difference from 1: each class weighs
1 - f, and the stored one w·f more. A trial therefore costs O(log n), however many classes there are.
"""

from typing import Any

import numpy as np

from stream_app.graph.arrays import Floats, Ints, grown, kernel
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.base import Guess, Learner
from stream_app.learners.spine import nearest_on_spine
from stream_app.stored import array, number, require

_CLASS, _MISTAKE, _SOURCE = range(3)  # a node's last mistake: the right class, its number (0 for none), its vertex


class Specialists(Learner):
    """One tree stands over all components. Row 2v is vertex v's leaf, and row 2k + 1 the node that splits at place k.

    A vertex that arrives later hangs beside its nearest label on the spine. A rebuild makes a new tree, which is taught
    each vertex's latest label in the order they came.
    """

    follows_change = True

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        self._lay_out()

    def predict(self, vertex: int) -> Guess:
        graph = self.graph
        self._make_room()
        path = _path(vertex, self._place(vertex), self._length)
        label, source = _heaviest(self._nodes, self._weights, path, self._mistakes)
        if label >= 0:
            stands = graph.labels.item(source) == label and graph.spine.component(source) == graph.spine.component(
                vertex
            )
            return Guess(label, source if stands else None)
        return Guess(own, vertex) if (own := graph.labels.item(vertex)) >= 0 else nearest_on_spine(graph, vertex)

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        self._make_room()
        place = self._places[vertex] = self._place(vertex)
        path, classes = _path(vertex, place, self._length), len(self.graph.classes)
        self._mistakes += _teach(self._nodes, self._weights, path, self._mistakes, classes, vertex, label)

    def forget(self, vertex: int) -> None:
        """Return to their first weights the nodes whose last mistake was at this vertex."""
        self._make_room()
        path = _path(vertex, self._places.item(vertex), self._length)
        self._clear(path[self._nodes[path, _SOURCE] == vertex])

    def graph_changed(self, rebuilt: bool) -> None:
        if rebuilt:
            self._lay_out()

    def vertex_leaving(self, vertex: int) -> None:
        self._make_room()
        self._places[vertex] = -1

    def class_leaving(self, label: int) -> None:
        self._clear(np.flatnonzero(self._nodes[:, _CLASS] == label))

    def state(self) -> dict[str, Any]:
        self._make_room()
        rows = np.flatnonzero(self._nodes[:, _MISTAKE])
        return {
            "length": self._length,
            "mistakes": self._mistakes,
            "places": self._places[: len(self.graph.names)],
            "rows": rows,
            "nodes": self._nodes[rows],
            "weights": self._weights[rows],
        }

    def restore(self, state: dict[str, Any]) -> None:
        slots, what = len(self.graph.names), "the learner specialists"
        self._length = number(state["length"], int, what, most=slots)
        self._mistakes = number(state["mistakes"], int, what, most=2**53)
        rows = array(state["rows"], np.int64, (None,), what, 0, 2 * slots - 1)
        nodes = array(state["nodes"], np.int64, (len(rows), 3), what, 0)
        require((nodes < [len(self.graph.classes), self._mistakes + 1, slots]).all(), what)
        self._places[:slots] = array(state["places"], np.int32, (slots,), what, -1, self._length - 1)
        self._nodes[:], self._weights[:] = 0, 0
        self._nodes[rows] = nodes
        self._weights[rows] = array(state["weights"], np.float64, (len(rows),), what, 0, 1e100)

    @staticmethod
    def memory(vertices: int, edges: int, classes: int) -> int:
        return 68 * vertices

    def _lay_out(self) -> None:
        graph, slots = self.graph, len(self.graph.labels)
        order = graph.spine.order(graph.spine.all_components())
        self._length = len(order)
        self._places: Ints = np.full(slots, -1, np.int32)
        self._places[order] = np.arange(len(order))
        self._nodes: Ints = np.zeros((2 * slots, 3), np.int64)
        self._weights: Floats = np.zeros(2 * slots)
        taught, classes = np.array(graph.labelled(), np.int64), len(graph.classes)
        self._mistakes = _teach_all(self._nodes, self._weights, self._places, len(order), classes, taught, graph.labels)

    def _place(self, vertex: int) -> int:
        """A vertex's place under the tree. One with none, -1, hangs from the root."""
        if self._places.item(vertex) < 0 and self.graph.labels.item(vertex) < 0:
            vertex = nearest if (nearest := self.graph.spine.nearest_labelled(vertex)) >= 0 else vertex
        return self._places.item(vertex)

    def _clear(self, rows: Ints) -> None:
        self._nodes[rows], self._weights[rows] = 0, 0

    def _make_room(self) -> None:
        if len(self._places) < len(self.graph.labels):
            self._places = grown(self._places, len(self.graph.labels), -1)
            self._nodes = grown(self._nodes, 2 * len(self._places))
            self._weights = grown(self._weights, 2 * len(self._places))


@kernel
def _path(vertex: int, place: int, length: int) -> Ints:
    """The rows from a vertex's leaf up to the root, in a tree that halves `length` places again and again."""
    rows, count, low, high = np.empty(34, np.int64), 0, 0, length
    while high - low > 1 and (place >= 0 or count == 0):
        middle = (low + high) // 2
        rows[count] = 2 * middle + 1
        count += 1
        low, high = (low, middle) if place < middle else (middle, high)
    rows[count] = 2 * vertex
    return rows[: count + 1][::-1].copy()


@kernel
def _heaviest(nodes: Ints, weights: Floats, path: Ints, mistakes: int) -> tuple[int, int]:
    """The class of most weight on a path, and the vertex of its lowest node; of two, the lower. -1 if all are equal."""
    classes, sources, leads, count = np.empty_like(path), np.empty_like(path), np.zeros(len(path)), 0
    for row in path:
        if nodes[row, _MISTAKE]:
            k = 0
            while k < count and classes[k] != nodes[row, _CLASS]:
                k += 1
            if k == count:
                classes[k], sources[k] = nodes[row, _CLASS], nodes[row, _SOURCE]
                count += 1
            leads[k] += weights[row] * nodes[row, _MISTAKE] / (mistakes + 1)
    best = leads.argmax()
    return (classes[best], sources[best]) if count else (-1, -1)


@kernel
def _teach(nodes: Ints, weights: Floats, path: Ints, mistakes: int, classes: int, vertex: int, label: int) -> bool:
    """If the path is wrong about a label, give all its weight to that class. Return whether it was."""
    if _heaviest(nodes, weights, path, mistakes)[0] == label:
        return False
    total = right = 0.0
    for row in path:
        left = nodes[row, _MISTAKE] / (mistakes + 1)
        total += max(2, classes) * (1 - left) + weights[row] * left
        weights[row] = 1 - left + weights[row] * left * (nodes[row, _CLASS] == label)
        right += weights[row]
    for row in path:
        weights[row] *= total / right
        nodes[row, _CLASS], nodes[row, _MISTAKE], nodes[row, _SOURCE] = label, mistakes + 1, vertex
    return True


@kernel
def _teach_all(
    nodes: Ints, weights: Floats, places: Ints, length: int, classes: int, vertices: Ints, labels: Ints
) -> int:
    """Teach a new tree the labels of some vertices. Return its mistakes."""
    mistakes = 0
    for vertex in vertices:
        path = _path(vertex, np.int64(places[vertex]), length)  # type: ignore[arg-type]
        mistakes += _teach(nodes, weights, path, mistakes, classes, vertex, np.int64(labels[vertex]))  # type: ignore[arg-type]
    return mistakes
