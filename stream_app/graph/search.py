"""Searches over adjacency lists."""

import numpy as np

from stream_app.graph.adjacency import DEGREE, START
from stream_app.graph.arrays import Ints, kernel


@kernel
def depth_first(rows: Ints, targets: Ints, ranked: Ints) -> tuple[Ints, Ints]:
    """Search depth first, taking roots and neighbours in the order of `ranked`, in time linear in
    the graph.

    Return the vertices in order of first visit, and the parent of each of them (-1 for a root).
    """
    cursor = np.empty(len(rows), np.int32)
    end = np.empty(len(rows), np.int32)
    arcs = 0
    for v in ranked:
        cursor[v] = end[v] = arcs
        arcs += rows[v, DEGREE]
    neighbours = np.empty(arcs, np.int32)
    for v in ranked:  # handing each vertex to its neighbours in rank order sorts every list
        for k in range(rows[v, START], rows[v, START] + rows[v, DEGREE]):
            neighbours[end[targets[k]]] = v
            end[targets[k]] += 1

    order = np.empty(len(ranked), np.int32)
    parents = np.empty(len(ranked), np.int32)
    place = np.full(len(rows), -1, np.int32)
    visited = 0
    for v in ranked:
        if place[v] >= 0:
            continue
        order[visited] = v
        parents[visited] = -1
        place[v] = visited
        visited += 1
        while v >= 0:
            if cursor[v] == end[v]:
                v = parents[place[v]]
                continue
            u = neighbours[cursor[v]]
            cursor[v] += 1
            if place[u] < 0:
                order[visited] = u
                parents[visited] = v
                place[u] = visited
                visited += 1
                v = u
    return order, parents


@kernel
def breadth_first(offsets: Ints, targets: Ints, start: int) -> tuple[Ints, Ints]:
    """Search one component of a compressed graph.

    Return its vertices in order of visit, and the hops to each.
    """
    order = np.empty(len(offsets) - 1, np.int32)
    hops = np.empty(len(offsets) - 1, np.int32)
    seen = np.zeros(len(offsets) - 1, np.bool_)
    order[0] = start
    hops[0] = 0
    seen[start] = True
    done = 0
    found = 1
    while done < found:
        for k in range(offsets[order[done]], offsets[order[done] + 1]):
            if not seen[targets[k]]:
                order[found] = targets[k]
                hops[found] = hops[done] + 1
                seen[targets[k]] = True
                found += 1
        done += 1
    return order[:found], hops[:found]
