"""Cut, volume and normalised cut (Ncut), and the distance between two clusterings.

A graph is a sparse matrix of arcs. As in the paper, a cut counts arcs in both directions, so it
counts an undirected edge twice, and a cluster's volume is the weight of the arcs that leave its
points.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from stream_app.graph.arrays import Floats, Ints


@dataclass(frozen=True)
class Hyperplanes:
    """For each of some parallel hyperplanes, the cut and the volumes of the two sides."""

    cut: Floats
    below: Floats
    above: Floats

    @property
    def ncut(self) -> Floats:
        """cut · (1/below + 1/above), or infinity where a side has no volume."""
        numerator = self.cut * (self.below + self.above)
        denominator = self.below * self.above
        infinite = np.full(len(denominator), np.inf)
        return np.divide(numerator, denominator, out=infinite, where=denominator > 0)

    def scaled_for_knn(self, n: int, k: int, dimensions: int) -> "Hyperplanes":
        """The form that converges on the directed kNN graph. Its `ncut` is (n/k)^(1/d) · Ncut."""
        return Hyperplanes(
            self.cut * (n / k) ** (1 / dimensions) / (n * k),
            self.below / (n * k),
            self.above / (n * k),
        )

    def scaled_for_radius(self, n: int, radius: float, dimensions: int) -> "Hyperplanes":
        """The form that converges on the radius graph. Its `ncut` is Ncut / r."""
        scale = n**2 * radius**dimensions
        return Hyperplanes(self.cut / (scale * radius), self.below / scale, self.above / scale)


def hyperplane_cuts(arcs: sparse.csr_array, heights: Floats, offsets: Floats) -> Hyperplanes:
    """Cut a graph by parallel hyperplanes, at `offsets` in rising order.

    `heights` are the points' positions along the normal. A point on a hyperplane is below it.

    >>> path = sparse.csr_array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    >>> hyperplane_cuts(path, np.array([0.0, 1.0, 2.0]), np.array([0.5]))
    Hyperplanes(cut=array([2.]), below=array([1.]), above=array([3.]))
    """
    # The hyperplanes divide the points into slabs. Hyperplane i has the slabs up to i below it.
    slabs = np.searchsorted(offsets, heights)
    weights = _weights_between(arcs, slabs, len(offsets) + 1)
    from_slabs_below = (weights + weights.T).cumsum(axis=0)
    cut = np.triu(from_slabs_below, 1)[:-1].sum(axis=1)
    volumes = weights.sum(axis=1)
    below = volumes.cumsum()[:-1]
    above = volumes[::-1].cumsum()[::-1][1:]
    return Hyperplanes(cut, below, above)


def ncut(arcs: sparse.csr_array, clusters: Ints) -> float:
    """The sum, over clusters numbered from 0, of the cut around the cluster divided by its volume.

    For two clusters that is the paper's cut · (1/vol(C⁺) + 1/vol(C⁻)). A cluster without arcs adds
    nothing.
    """
    weights = _weights_between(arcs, clusters, int(clusters.max()) + 1)
    volumes = weights.sum(axis=1)
    np.fill_diagonal(weights, 0)
    cuts = (weights + weights.T).sum(axis=1)
    has_arcs = volumes > 0
    return float(np.sum(cuts[has_arcs] / volumes[has_arcs]))


def matching_distance(first: Ints, second: Ints) -> float:
    """The least share of points on which two clusterings differ, however clusters are renamed.

    >>> matching_distance(np.array([0, 0, 1, 1]), np.array([1, 1, 0, 1]))
    0.25
    """
    n = len(first)
    _, rows = np.unique(first, return_inverse=True)
    _, columns = np.unique(second, return_inverse=True)
    contingency = sparse.coo_array((np.ones(n), (rows, columns))).toarray()
    best_matching = linear_sum_assignment(contingency, maximize=True)
    agreeing = contingency[best_matching].sum()
    return float((n - agreeing) / n)


def _weights_between(arcs: sparse.csr_array, groups: Ints, count: int) -> Floats:
    """The weight of the arcs from each group of points to each group."""
    n = len(groups)
    membership = sparse.csr_array((np.ones(n), (np.arange(n), groups)), shape=(n, count))
    return (membership.T @ (arcs @ membership)).toarray()
