"""Removing many edges together, in time that is linear even if they are all one hub's.

Each edge is first struck out where it lies. Then the spine is repaired, and only then does each
vertex close the gaps in its stretch, once.
"""

from typing import NamedTuple

from stream_app.graph import adjacency, spine
from stream_app.graph.adjacency import DEGREE, STRUCK, Arcs
from stream_app.graph.arrays import Floats, Ints, tight
from stream_app.graph.treap import PARENT


class Lightened(NamedTuple):
    """The weights that changed, the edges removed among them, and the components that split."""

    changes: int
    removed: int
    splits: int


@tight
def lighten(
    rows: Ints, arcs: Arcs, nodes: Ints, ends: Ints, weights: Floats, patch: bool
) -> Lightened:
    """Give edges new weights, of which 0 removes one. With `patch`, the spine follows."""
    changes = 0
    removed = 0
    for k in range(len(ends)):
        if adjacency.reweigh(rows, arcs, ends[k, 0], ends[k, 1], weights[k]):
            changes += 1
            removed += weights[k] == STRUCK

    splits = 0
    if patch:
        # A repair reads all of the child's edges. So a hub that is a child waits for the others,
        # or it could be hung on one struck edge after another, and be read each time.
        splits += _repair(rows, arcs, nodes, ends, weights, False)
        splits += _repair(rows, arcs, nodes, ends, weights, True)

    for k in range(len(ends)):
        for side in range(2):
            _, is_there = adjacency.find(rows, arcs.targets, ends[k, side], ends[k, 1 - side])
            if weights[k] == STRUCK and is_there:
                adjacency.close_gaps(rows, arcs, ends[k, side])
    return Lightened(changes, removed, splits)


@tight
def _repair(rows: Ints, arcs: Arcs, nodes: Ints, ends: Ints, weights: Floats, hubs: bool) -> int:
    """Take struck edges out of the tree, and return how many components split.

    Without `hubs`, those whose child has more edges than its parent are left.
    """
    splits = 0
    for k in range(len(ends)):
        for side in range(2):
            parent = ends[k, side]
            child = ends[k, 1 - side]
            is_lost = weights[k] == STRUCK and nodes[2 * child, PARENT] == parent
            if is_lost and (hubs or rows[child, DEGREE] <= rows[parent, DEGREE]):
                splits += spine.repair(nodes, rows, arcs, parent, child)
    return splits
