"""The papers' algorithms, as literally and slowly as they are written."""

from itertools import product

import networkx as nx
import numpy as np


def halving(length, known, position, alpha=0.2):
    """The weight of all labellings of a path that agree with `known`, by the label they give to
    `position`.
    """
    mass = {"a": 0.0, "b": 0.0}
    for labelling in product("ab", repeat=length):
        if all(labelling[at] == label for at, label in known.items()):
            cut = sum(labelling[at] != labelling[at + 1] for at in range(length - 1))
            mass[labelling[position]] += alpha**cut * (1 - alpha) ** (length - 1 - cut)
    return mass


def preorder(graph):
    """Each component's vertices by a recursive depth-first search, in code-point order."""
    seen = set()
    orders = []

    def visit(vertex):
        seen.add(vertex)
        orders[-1].append(vertex)
        for other in sorted(graph[vertex]):
            if other not in seen:
                visit(other)

    for root in sorted(graph):
        if root not in seen:
            orders.append([])
            visit(root)
    return orders


def with_support_tree(graph, spine):
    """The graph plus a binary tree over the spine."""
    joined = graph.copy()

    def grow(leaves, depth):
        if len(leaves) == 1:
            return leaves[0]
        half = (len(leaves) + 1) // 2
        inner = tuple(leaves)
        for part in (leaves[:half], leaves[half:]):
            joined.add_edge(
                inner, grow(part, depth + 1), weight=1 / ((depth + 1) * np.log2(depth + 1) ** 2)
            )
        return inner

    grow(spine, 1)
    return joined


def pounce(graph, trials):
    """Pounce's score at each trial after the first, for labels +1 and -1, with a dense
    pseudo-inverse.
    """
    index = {vertex: at for at, vertex in enumerate(graph)}
    kernel = np.linalg.pinv(nx.laplacian_matrix(graph).toarray(), hermitian=True)
    w = np.zeros(len(graph))
    stored = {index[trials[0][0]]: trials[0][1]}
    scores = []
    for vertex, y in trials[1:]:
        i = index[vertex]
        resistance = {j: kernel[i, i] + kernel[j, j] - 2 * kernel[i, j] for j in stored}
        j = min(resistance, key=resistance.get)
        scores.append(s := stored[j] + w[i] - w[j])
        if np.sign(s) != y:
            w += (y - s) / resistance[j] * (kernel[i] - kernel[j])
            stored[i] = y
    return scores


def harmonic(graph, known, vertex):
    """Each class's value at a vertex of a connected graph, by a dense solve."""
    free = [other for other in graph if other not in known]
    laplacian = nx.laplacian_matrix(graph, [*free, *known]).toarray()
    classes = sorted(set(known.values()))
    given = np.array([[label == each for each in classes] for label in known.values()], float)
    values = np.linalg.solve(
        laplacian[: len(free), : len(free)], -laplacian[: len(free), len(free) :] @ given
    )
    return dict(zip(classes, values[free.index(vertex)], strict=True))
