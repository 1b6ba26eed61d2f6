"""The spine: each component's vertices in the preorder of a spanning tree, kept so while the graph
changes.

A tree is stored as its bracket sequence: a vertex's opening token, its children's subtrees, its
closing token. A subtree is then one stretch of the sequence, and moving it costs O(log n). Whatever
is moved, the order stays a preorder, so the spine's cut stays at most twice the graph's (Herbster,
Lever and Pontil, 2008).
"""

from typing import Any

import numpy as np

from stream_app.graph import treap
from stream_app.graph.adjacency import DEGREE, START, STRUCK, Adjacency, Arcs
from stream_app.graph.arrays import Ints, grown, kernel, release_freed_memory, tight
from stream_app.graph.search import depth_first
from stream_app.graph.treap import COLUMNS, COUNT, MARKED, PARENT, UP
from stream_app.graph.validation import is_spanning_preorder
from stream_app.stored import array, require

_LARGE = 500_000  # vertices


class Spine:
    """One sequence for each component of a graph, with its labelled vertices marked."""

    def __init__(self) -> None:
        self.nodes: Ints = np.zeros((0, COLUMNS), np.int32)
        self.components = 0

    def grow(self, slots: int) -> None:
        """Make room for that many vertices."""
        self.nodes = grown(self.nodes, 2 * slots)

    def rebuild(self, adjacency: Adjacency, ranked: Ints, labels: Ints) -> None:
        """Lay every component out afresh by a depth-first search that takes vertices in the order
        of `ranked`.
        """
        order, parents = depth_first(adjacency.rows, adjacency.targets, ranked)
        if len(order) >= _LARGE:
            release_freed_memory()  # a load peaks here
        self._set(order, parents, labels)

    def nearest_labelled(self, vertex: int) -> int:
        """The nearest other labelled vertex along the spine, the earlier of two; -1 if the
        component has none.
        """
        return treap.nearest_marked(self.nodes, vertex)

    def reaches_label(self, vertex: int) -> bool:
        """Whether a vertex's component holds a label."""
        return treap.any_marked(self.nodes, vertex)

    def reach_labels(self, vertices: Ints) -> Ints:
        """The same for each of some vertices."""
        return _any_marked(self.nodes, vertices.astype(np.int64))

    def mark(self, vertex: int, labelled: bool) -> None:
        treap.mark(self.nodes, vertex, int(labelled))

    def parent(self, vertex: int) -> int:
        """A vertex's parent in the spanning tree; -1 for a root."""
        return self.nodes.item(2 * vertex, PARENT)

    def component(self, vertex: int) -> int:
        """A number for a vertex's component.

        It depends only on which vertices the component holds.
        """
        return treap.root(self.nodes, 2 * vertex)

    def size(self, component: int) -> int:
        return self.nodes.item(component, COUNT)

    def all_components(self) -> Ints:
        return np.flatnonzero(self.nodes[:, UP] == -1)

    def order(self, components: Ints) -> Ints:
        """The vertices of some components, one component after another, each in spine order."""
        vertices = np.empty(self.nodes[components, COUNT].sum(), np.int32)
        treap.list_vertices(self.nodes, components, vertices)
        return vertices

    def add_vertex(self, vertex: int) -> None:
        plant(self.nodes, vertex)
        self.components += 1

    def remove_vertex(self, vertex: int) -> None:
        """Drop a vertex that has no edges left."""
        uproot(self.nodes, vertex)
        self.components -= 1

    def edge_added(self, a: int, b: int) -> None:
        """Join the components of a new edge's ends, if they differ."""
        self.components -= connect(self.nodes, a, b)

    def state(self) -> dict[str, Any]:
        order = self.order(self.all_components())
        return {"order": order, "parents": self.nodes[2 * order, PARENT]}

    def restore(
        self, state: dict[str, Any], adjacency: Adjacency, present: Ints, labels: Ints
    ) -> None:
        """`present` lists the graph's vertices in ascending order."""
        order = array(state["order"], np.int32, present.shape, "the spine")
        parents = array(state["parents"], np.int32, present.shape, "the spine", -1, len(labels) - 1)
        require(np.array_equal(np.sort(order), present), "the spine")
        starts, degrees = (
            np.ascontiguousarray(adjacency.rows[:, column]) for column in (START, DEGREE)
        )
        require(
            is_spanning_preorder(starts, degrees, adjacency.targets, order, parents), "the spine"
        )
        self._set(order, parents, labels)

    def _set(self, order: Ints, parents: Ints, labels: Ints) -> None:
        self.nodes = np.zeros((2 * len(labels), COLUMNS), np.int32)
        self.components = _lay_out(self.nodes, order, parents, labels)


@kernel
def _lay_out(nodes: Ints, order: Ints, parents: Ints, labels: Ints) -> int:
    """Build the bracket sequences of a forest given in preorder. Return how many trees it has."""
    tokens = np.empty(2 * len(order), np.int32)
    size = 0
    trees = 0
    innermost = -1
    for k in range(len(order) + 1):
        parent = parents[k] if k < len(order) else -1
        while innermost != parent:
            tokens[size] = 2 * innermost + 1
            size += 1
            innermost = nodes[2 * innermost, PARENT]
        if parent < 0 and size > 0:
            treap.assemble(nodes, tokens[:size])
            size = 0
            trees = trees + 1
        if k < len(order):
            innermost = order[k]
            treap.reset(nodes, 2 * innermost)
            treap.reset(nodes, 2 * innermost + 1)
            nodes[2 * innermost, PARENT] = parent
            nodes[2 * innermost, MARKED] = labels[innermost] >= 0
            tokens[size] = 2 * innermost
            size += 1
    return trees


@tight
def plant(nodes: Ints, vertex: int) -> None:
    """Make a vertex a tree of its own."""
    treap.reset(nodes, 2 * vertex)
    treap.reset(nodes, 2 * vertex + 1)
    treap.join(nodes, 2 * vertex, 2 * vertex + 1)


@tight
def uproot(nodes: Ints, vertex: int) -> None:
    """Drop a vertex that is a tree of its own."""
    for column in range(COLUMNS):
        nodes[2 * vertex, column] = nodes[2 * vertex + 1, column] = 0


@tight
def _cut(nodes: Ints, child: int) -> None:
    """Make a subtree a tree of its own."""
    before, _ = treap.split(nodes, 2 * child, False)
    _, after = treap.split(nodes, 2 * child + 1, True)
    treap.join(nodes, before, after)
    nodes[2 * child, PARENT] = -1


@tight
def _hang(nodes: Ints, vertex: int, parent: int) -> None:
    """Re-root a vertex's tree at that vertex, and put it directly after `parent`, which is in
    another tree.
    """
    while vertex >= 0:
        above = nodes[2 * vertex, PARENT]
        if above >= 0:
            _cut(nodes, vertex)
        before, after = treap.split(nodes, 2 * parent, True)
        treap.join(nodes, treap.join(nodes, before, treap.root(nodes, 2 * vertex)), after)
        nodes[2 * vertex, PARENT] = parent
        parent = vertex
        vertex = above


@tight
def connect(nodes: Ints, a: int, b: int) -> bool:
    """Make a-b a tree edge if it joins two trees.

    The end nearer its root moves; on a tie, that of the smaller tree.
    """
    tree_a = treap.root(nodes, 2 * a)
    tree_b = treap.root(nodes, 2 * b)
    if tree_a == tree_b:
        return False
    if nodes[tree_a, COUNT] < nodes[tree_b, COUNT]:
        a, b = b, a
    above_a = nodes[2 * a, PARENT]
    above_b = nodes[2 * b, PARENT]
    while above_a >= 0 and above_b >= 0:
        above_a = nodes[2 * above_a, PARENT]
        above_b = nodes[2 * above_b, PARENT]
    if above_b >= 0:
        a, b = b, a
    _hang(nodes, b, a)
    return True


@kernel
def _way_out(nodes: Ints, rows: Ints, arcs: Arcs, top: int, most: int) -> tuple[int, int]:
    """An edge that leaves the tree rooted at `top` from one of its `most` shallowest vertices, or
    (-1, -1). An edge that is STRUCK is no way out, though it may still be in the tree.
    """
    tree = treap.root(nodes, 2 * top)
    queue = np.empty(most, np.int64)
    queue[0] = top
    done = 0
    found = 1
    while done < found:
        v = queue[done]
        done += 1
        for k in range(rows[v, START], rows[v, START] + rows[v, DEGREE]):
            u = arcs.targets[k]
            if nodes[2 * u, PARENT] == v:
                if found < most:
                    queue[found] = u
                    found += 1
            elif arcs.weights[k] == STRUCK or u == nodes[2 * v, PARENT]:
                continue
            elif treap.root(nodes, 2 * u) != tree:
                return v, u
    return -1, -1


@tight
def repair(nodes: Ints, rows: Ints, arcs: Arcs, parent: int, child: int) -> bool:
    """Put another edge in the place of a tree edge that is STRUCK, or else split the component.

    It searches at most twice the smaller side. Return whether the component split.
    """
    _cut(nodes, child)
    below = nodes[treap.root(nodes, 2 * child), COUNT]
    above = nodes[treap.root(nodes, 2 * parent), COUNT]
    a, b = _way_out(nodes, rows, arcs, child, min(below, above))
    if a < 0 and above < below:
        while nodes[2 * parent, PARENT] >= 0:
            parent = nodes[2 * parent, PARENT]
        a, b = _way_out(nodes, rows, arcs, parent, above)
    return a < 0 or not connect(nodes, a, b)


@kernel
def _any_marked(nodes: Ints, vertices: Ints) -> Ints:
    found = np.zeros(len(vertices), np.bool_)
    for k, vertex in enumerate(vertices):
        found[k] = treap.any_marked(nodes, vertex)
    return found  # type: ignore[return-value]
