"""Cut, volume and Ncut, their scaled forms, and the distance between two clusterings.

A graph is a sparse matrix of arcs. As in the paper, a cut counts arcs in both directions, so it counts an undirected
edge twice, and a cluster's volume is the weight of the arcs that leave its points.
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
        sides = self.below * self.above
        return np.divide(self.cut * (self.below + self.above), sides, out=np.full(len(sides), np.inf), where=sides > 0)

    def scaled_for_knn(self, n: int, k: int, dimensions: int) -> "Hyperplanes":
        """The form that converges on the directed kNN graph. Its `ncut` is (n/k)^(1/d) · Ncut."""
        return Hyperplanes(self.cut * (n / k) ** (1 / dimensions) / (n * k), self.below / (n * k), self.above / (n * k))

    def scaled_for_radius(self, n: int, radius: float, dimensions: int) -> "Hyperplanes":
        """The form that converges on the radius graph. Its `ncut` is Ncut / r."""
        scale = n**2 * radius**dimensions
        return Hyperplanes(self.cut / (scale * radius), self.below / scale, self.above / scale)


def hyperplane_cuts(arcs: sparse.csr_array, heights: Floats, offsets: Floats) -> Hyperplanes:
    """Cut a graph at each of some rising offsets. A point is below where its height along the normal is at most that.

    >>> path = sparse.csr_array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    >>> hyperplane_cuts(path, np.array([0.0, 1.0, 2.0]), np.array([0.5]))
    Hyperplanes(cut=array([2.]), below=array([1.]), above=array([3.]))
    """
    flow = _flow(arcs, np.searchsorted(offsets, heights), len(offsets) + 1)
    crossing = np.triu((flow + flow.T).cumsum(axis=0), 1)[:-1].sum(axis=1)
    volumes = flow.sum(axis=1)
    return Hyperplanes(crossing, volumes.cumsum()[:-1], volumes[::-1].cumsum()[::-1][1:])


def ncut(arcs: sparse.csr_array, clusters: Ints) -> float:
    """The sum, over clusters numbered from 0, of the cut around the cluster divided by its volume.

    For two clusters that is the paper's cut · (1/vol(C⁺) + 1/vol(C⁻)). A cluster without arcs adds nothing.
    """
    flow = _flow(arcs, clusters, int(clusters.max()) + 1)
    volumes = flow.sum(axis=1)
    np.fill_diagonal(flow, 0)
    return float(np.sum((flow + flow.T).sum(axis=1)[volumes > 0] / volumes[volumes > 0]))


def matching_distance(first: Ints, second: Ints) -> float:
    """The least share of points on which two clusterings differ, over all renamings of the clusters.

    >>> matching_distance(np.array([0, 0, 1, 1]), np.array([1, 1, 0, 1]))
    0.25
    """
    names = [np.unique(clusters, return_inverse=True)[1] for clusters in (first, second)]
    shared = sparse.coo_array((np.ones(len(first)), tuple(names))).toarray()
    return float((len(first) - shared[linear_sum_assignment(shared, maximize=True)].sum()) / len(first))


def _flow(arcs: sparse.csr_array, groups: Ints, count: int) -> Floats:
    """The weight of the arcs from each group of points to each group."""
    member = sparse.csr_array((np.ones(len(groups)), (np.arange(len(groups)), groups)), shape=(len(groups), count))
    return (member.T @ (arcs @ member)).toarray()
