"""A component as an electrical network, frozen at one moment."""

import numpy as np
from scipy import sparse

from stream_app.graph.arrays import Ints
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.laplacian import ALWAYS_FACTOR, Laplacian, Solver, factors_well
from stream_app.graph.support_tree import support_tree
from stream_app.graph.treap import COUNT

LIGHTEST = 1e-6
HEAVIEST = 1e6  # a wider range of weights would leave a resistance no correct digit


def network(
    graph: LabelledGraph, component: int, with_tree: bool, exact: bool = True
) -> tuple[Ints, Laplacian]:
    """A component's vertices in ascending order, and its Laplacian, whose first rows are theirs.

    The Laplacian is grounded at one vertex. Its inverse G differs from the pseudo-inverse by terms
    that cancel in every resistance G_ii + G_jj − 2 G_ij and in every difference of potentials.
    Unless `exact`, a component whose factor would fill in gets an approximate one.
    """
    order = graph.spine.order(np.array([component]))
    vertices = np.sort(order)
    size = len(vertices)
    offsets, targets, weights = graph.adjacency.compressed(vertices)
    targets = np.searchsorted(vertices, targets)
    solver: Solver = (
        "factor" if factors_well(offsets, targets) else "iterate" if exact else "approximate"
    )
    weights = np.clip(weights if with_tree else weights / weights.max(), LIGHTEST, HEAVIEST)
    links = sparse.csr_array((weights, targets, offsets), shape=(size, size))
    if with_tree:
        lower, upper, tree_weights = support_tree(np.searchsorted(vertices, order))
        links.resize((2 * size - 1, 2 * size - 1))
        tree = sparse.csr_array((tree_weights, (lower, upper)), shape=links.shape)
        links = links + tree + tree.T
    diagonal = links.sum(axis=1)
    diagonal[diagonal.argmax()] *= 2
    return vertices, Laplacian(links.indptr, links.indices, links.data, diagonal, solver)


def all_factor_well(graph: LabelledGraph) -> bool:
    """Whether `network` would be exact on every component, even if it need not be."""
    components = graph.spine.all_components()
    for component in components[graph.spine.nodes[components, COUNT] > ALWAYS_FACTOR]:
        vertices = np.sort(graph.spine.order(np.array([component])))
        offsets, targets, _ = graph.adjacency.compressed(vertices)
        if not factors_well(offsets, np.searchsorted(vertices, targets)):
            return False
    return True
