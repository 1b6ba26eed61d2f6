"""Checking stored arrays before any compiled loop relies on them."""

import numpy as np

from stream_app.graph.arrays import Floats, Ints, kernel


@kernel
def is_undirected(starts: Ints, targets: Ints, weights: Floats) -> bool:
    """Whether packed adjacency lists are sorted, without loops or repeats, and hold each edge at
    both ends alike.
    """
    unmatched = starts[:-1].copy()  # each vertex's first neighbour that has not yet named it
    for v in range(len(starts) - 1):
        for k in range(starts[v], starts[v + 1]):
            u = targets[k]
            if u == v or (k > starts[v] and targets[k - 1] >= u):
                return False
            back = unmatched[u]
            if back == starts[u + 1] or targets[back] != v or weights[back] != weights[k]:
                return False
            unmatched[u] += 1
    return True


@kernel
def is_spanning_preorder(
    starts: Ints, degrees: Ints, targets: Ints, order: Ints, parents: Ints
) -> bool:
    """Whether distinct vertices, with their parents, are a preorder of one spanning tree for each
    component.
    """
    above = np.full(len(starts), -1)
    tree = np.full(len(starts), -1)
    last = -1
    for place in range(len(order)):
        v = order[place]
        parent = parents[place]
        while last >= 0 and last != parent:
            last = above[last]
        if last != parent or tree[v] >= 0:
            return False
        above[v] = parent
        tree[v] = v if parent < 0 else tree[parent]
        last = v
    for v in range(len(starts)):
        hangs = above[v] < 0
        for k in range(starts[v], starts[v] + degrees[v]):
            hangs |= targets[k] == above[v]
            if tree[v] < 0 or tree[targets[k]] != tree[v]:
                return False
        if not hangs:
            return False
    return True
