"""The learner `specialists`: switching cluster specialists, for labels that change."""

from typing import Any

import numpy as np

from stream_app.graph.arrays import Floats, Ints, grown, kernel
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.base import Guess, Learner
from stream_app.learners.spine import nearest_on_spine
from stream_app.stored import array, number, require

# The columns of the table of nodes. They describe the last mistake on a path through the node.
_CLASS = 0  # the true class
_MISTAKE = 1  # the mistake's number, counted from 1; or 0 if there has been none
_SOURCE = 2  # the vertex

_MAX_PATH_LENGTH = 34  # nodes from a leaf to the root, on a spine of up to 2³² vertices


class Specialists(Learner):
    """Predict by a weighted vote of the stretches of the spine that contain the vertex.

    A binary tree halves the spine again and again, so each node stands for a stretch of it. A node
    has a weight for each class, at first 1.

    1. Predict the class with the most weight on the path from the vertex to the root.
    2. On the m-th mistake, move the weight of that path's wrong classes to its right class.
    3. Then move every weight a share 1 / (m + 1) of the way back to 1, so that old labels fade.

    Herbster and Robinson, "Online Prediction of Switching Graph Labelings with Cluster
    Specialists", NeurIPS 2019.

    The label of a changes. The prediction follows at once, although c is no farther from b:

    >>> from spinestream import Predictor
    >>> model = Predictor(zip("abc", "bcd"), learners=["specialists"], labelling="changing")
    >>> model.learn_many({"a": "red", "c": "red"})
    >>> model.predict_one("b")
    'red'
    >>> model.learn_one("a", "blue")
    >>> model.predict_one("b")
    'blue'

    Step 3 is done lazily. A mistake leaves each node of its path with one class, so a node stores
    only that class, its weight w then, and the mistake's number s. After m mistakes, a share
    f = s / (m + 1) of the difference from 1 remains: each class weighs 1 − f, and the stored class
    w·f more. So a trial takes O(log n) time, however many classes there are.

    One tree covers all the components. A vertex that arrives later shares the position of its
    nearest label on the spine. A rebuild of the spine makes a new tree, which learns each vertex's
    latest label, oldest first.
    """

    follows_change = True

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        self._build_tree()

    def predict(self, vertex: int) -> Guess:
        graph = self.graph
        self._grow_arrays()
        path = _path_to_root(vertex, self._position(vertex), self._spine_length)
        label, source = _heaviest_class(self._nodes, self._weights, path, self._mistakes)
        if label < 0:
            own_label = graph.labels.item(vertex)
            return Guess(own_label, vertex) if own_label >= 0 else nearest_on_spine(graph, vertex)
        # The source may have had another label since its mistake, or be in another component.
        if graph.labels.item(source) != label:
            return Guess(label)
        if graph.spine.component(source) != graph.spine.component(vertex):
            return Guess(label)
        return Guess(label, source)

    def learn(self, vertex: int, label: int, trial: bool) -> None:
        self._grow_arrays()
        position = self._position(vertex)
        self._positions[vertex] = position
        path = _path_to_root(vertex, position, self._spine_length)
        classes = len(self.graph.classes)
        if _learn_label(self._nodes, self._weights, path, self._mistakes, classes, vertex, label):
            self._mistakes += 1

    def forget(self, vertex: int) -> None:
        """Reset the nodes whose last mistake was at this vertex."""
        self._grow_arrays()
        path = _path_to_root(vertex, self._positions.item(vertex), self._spine_length)
        self._reset_nodes(path[self._nodes[path, _SOURCE] == vertex])

    def graph_changed(self, rebuilt: bool) -> None:
        if rebuilt:
            self._build_tree()

    def vertex_leaving(self, vertex: int) -> None:
        self._grow_arrays()
        self._positions[vertex] = -1

    def class_leaving(self, label: int) -> None:
        self._reset_nodes(np.flatnonzero(self._nodes[:, _CLASS] == label))

    def state(self) -> dict[str, Any]:
        self._grow_arrays()
        rows = np.flatnonzero(self._nodes[:, _MISTAKE])
        return {
            "length": self._spine_length,
            "mistakes": self._mistakes,
            "places": self._positions[: len(self.graph.names)],
            "rows": rows,
            "nodes": self._nodes[rows],
            "weights": self._weights[rows],
        }

    def restore(self, state: dict[str, Any]) -> None:
        what = "the learner specialists"
        slots = len(self.graph.names)
        self._spine_length = number(state["length"], int, what, most=slots)
        self._mistakes = number(state["mistakes"], int, what, most=2**53)
        rows = array(state["rows"], np.int64, (None,), what, 0, 2 * slots - 1)
        nodes = array(state["nodes"], np.int64, (len(rows), 3), what, 0)
        require((nodes[:, _CLASS] < len(self.graph.classes)).all(), what)
        require((nodes[:, _MISTAKE] <= self._mistakes).all(), what)
        require((nodes[:, _SOURCE] < slots).all(), what)
        last_position = self._spine_length - 1
        positions = array(state["places"], np.int32, (slots,), what, -1, last_position)
        self._positions[:slots] = positions
        self._nodes[:] = 0
        self._nodes[rows] = nodes
        self._weights[:] = 0
        self._weights[rows] = array(state["weights"], np.float64, (len(rows),), what, 0, 1e100)

    def _build_tree(self) -> None:
        """Make a new tree over the present spine, and learn the graph's labels."""
        graph = self.graph
        slots = len(graph.labels)
        order = graph.spine.order(graph.spine.all_components())
        self._spine_length = len(order)
        self._positions: Ints = np.full(slots, -1, np.int32)
        self._positions[order] = np.arange(len(order))
        # Row 2v is the leaf of vertex v, and row 2p + 1 is the node that splits at position p.
        self._nodes: Ints = np.zeros((2 * slots, 3), np.int64)
        self._weights: Floats = np.zeros(2 * slots)
        labelled = np.array(graph.labelled(), np.int64)
        self._mistakes = _learn_labels(
            self._nodes,
            self._weights,
            self._spine_length,
            len(graph.classes),
            labelled,
            self._positions[labelled].astype(np.int64),
            graph.labels[labelled].astype(np.int64),
        )

    def _position(self, vertex: int) -> int:
        """A vertex's position on the spine that the tree was built on, or -1 if it has none."""
        position = self._positions.item(vertex)
        if position < 0 and self.graph.labels.item(vertex) < 0:
            nearest = self.graph.spine.nearest_labelled(vertex)
            if nearest >= 0:
                return self._positions.item(nearest)
        return position

    def _reset_nodes(self, rows: Ints) -> None:
        self._nodes[rows] = 0
        self._weights[rows] = 0

    def _grow_arrays(self) -> None:
        """Make room for the vertices that have been added since the tree was built."""
        if len(self._positions) < len(self.graph.labels):
            self._positions = grown(self._positions, len(self.graph.labels), -1)
            self._nodes = grown(self._nodes, 2 * len(self._positions))
            self._weights = grown(self._weights, 2 * len(self._positions))


@kernel
def _path_to_root(vertex: int, position: int, spine_length: int) -> Ints:
    """The rows of the nodes from a vertex's leaf up to the root.

    The leaf of a vertex whose position is -1 hangs directly from the root.
    """
    rows = np.empty(_MAX_PATH_LENGTH, np.int64)
    depth = 0
    start = 0
    end = spine_length
    while end - start > 1 and (position >= 0 or depth == 0):
        middle = (start + end) // 2
        rows[depth] = 2 * middle + 1
        depth += 1
        if position < middle:
            end = middle
        else:
            start = middle
    rows[depth] = 2 * vertex
    return rows[: depth + 1][::-1].copy()


@kernel
def _heaviest_class(nodes: Ints, weights: Floats, path: Ints, mistakes: int) -> tuple[int, int]:
    """The class with the most weight on a path, and the source of its node nearest the leaf.

    Of two equally heavy classes, the one nearer the leaf wins. Both results are -1 if no node of
    the path has seen a mistake.
    """
    # The distinct classes that the path stores, each with its weight above the common 1 − f.
    classes = np.empty_like(path)
    sources = np.empty_like(path)
    extra_weights = np.zeros(len(path))
    count = 0
    for row in path:
        if nodes[row, _MISTAKE] == 0:
            continue
        slot = 0
        while slot < count and classes[slot] != nodes[row, _CLASS]:
            slot += 1
        if slot == count:
            classes[slot] = nodes[row, _CLASS]
            sources[slot] = nodes[row, _SOURCE]
            count += 1
        extra_weights[slot] += weights[row] * nodes[row, _MISTAKE] / (mistakes + 1)
    if count == 0:
        return -1, -1
    best = extra_weights.argmax()
    return classes[best], sources[best]


@kernel
def _learn_label(
    nodes: Ints, weights: Floats, path: Ints, mistakes: int, classes: int, vertex: int, label: int
) -> bool:
    """If a path predicts another class than `label`, give all its weight to `label`.

    Return whether that was so.
    """
    predicted, _ = _heaviest_class(nodes, weights, path, mistakes)
    if predicted == label:
        return False
    total_weight = 0.0
    label_weight = 0.0
    for row in path:
        remaining = nodes[row, _MISTAKE] / (mistakes + 1)  # f
        common_weight = 1 - remaining
        extra_weight = weights[row] * remaining
        total_weight += max(2, classes) * common_weight + extra_weight
        weights[row] = common_weight
        if nodes[row, _CLASS] == label:
            weights[row] += extra_weight
        label_weight += weights[row]
    for row in path:
        weights[row] *= total_weight / label_weight
        nodes[row, _CLASS] = label
        nodes[row, _MISTAKE] = mistakes + 1
        nodes[row, _SOURCE] = vertex
    return True


@kernel
def _learn_labels(
    nodes: Ints,
    weights: Floats,
    spine_length: int,
    classes: int,
    vertices: Ints,
    positions: Ints,
    labels: Ints,
) -> int:
    """Train a new tree on some vertices, with their positions and labels. Return its mistakes."""
    mistakes = 0
    for i in range(len(vertices)):
        path = _path_to_root(vertices[i], positions[i], spine_length)
        if _learn_label(nodes, weights, path, mistakes, classes, vertices[i], labels[i]):
            mistakes += 1
    return mistakes
