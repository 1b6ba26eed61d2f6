"""Normalised spectral clustering that is robust to a few outliers.

Shi and Malik, "Normalized Cuts and Image Segmentation", IEEE Transactions on Pattern Analysis and
Machine Intelligence, 2000.

The cheapest cut of a graph often takes off a handful of stray points. So a component or a cluster
that is too small is set aside, the rest is clustered again, and each group that was set aside joins
the cluster nearest to it.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from stream_app.errors import InputError
from stream_app.graph.arrays import Floats, Ints
from stream_app.points.clustering.eigenvectors import walk_eigenvectors
from stream_app.points.components import Components
from stream_app.points.options import OptionError
from stream_app.points.search import Space

MAX_CLUSTERS = 200
_MAX_ROUNDS = 30  # of setting outliers aside
_NEGLIGIBLE_WEIGHT = 1e-6  # as a share of the mean weight; a lighter edge is ignored


@dataclass(frozen=True)
class Clustering:
    """Each point's cluster, where the largest is 0, and how many points were taken for outliers."""

    clusters: Ints
    set_aside: int


def cluster(
    space: Space, arcs: sparse.csr_array, count: int = 2, min_size: int | None = None
) -> Clustering:
    """Split an undirected graph of points into `count` clusters of at least `min_size` points.

    If the graph has more than `count` components, the largest ones make the clusters.
    """
    if min_size is None:
        min_size = _default_min_size(len(space), count)
    check_count(len(space), count, min_size)
    arcs = _without_negligible_edges(arcs)
    kept: Ints = np.arange(len(space))
    with threadpool_limits(1):  # more threads gain nothing here, and change the rounding
        for _ in range(_MAX_ROUNDS):
            components = Components.find(_subgraph(arcs, kept))
            kept = kept[_points_of_largest(components, count, min_size)]
            if len(kept) < count * min_size:
                break
            kept_clusters = _spectral_split(_subgraph(arcs, kept), count)
            in_large_cluster = np.bincount(kept_clusters)[kept_clusters] >= min_size
            if in_large_cluster.all():
                clusters = _assign_outliers(space, arcs, kept, kept_clusters)
                return Clustering(_numbered_by_size(clusters), set_aside=len(space) - len(kept))
            kept = kept[in_large_cluster]
    raise OptionError(
        f"the graph is too broken up to give {count} clusters of at least {min_size:,} points; "
        "link more points with a larger {knn} or {radius}, or ask for fewer or smaller clusters"
    )


def check_count(n: int, count: int, min_size: int = 1) -> None:
    """Refuse a number of clusters that n points cannot give."""
    if not 2 <= count <= MAX_CLUSTERS:
        raise OptionError(
            f"cannot make {count:,} clusters; choose {{clusters}} from 2 to {MAX_CLUSTERS}"
        )
    if min_size < 1:
        raise InputError(f"the least size of a cluster is {min_size:,}; it must be 1 or more")
    if count * min_size > n:
        raise InputError(
            f"{count} clusters of at least {min_size:,} need more than {n:,} points; ask for fewer"
        )


def _default_min_size(n: int, count: int) -> int:
    """1% of the points or 10, whichever is more, but at most a quarter of an even share."""
    quarter_share = n / (4 * max(count, 1))
    return math.ceil(min(max(n / 100, 10), quarter_share))


def _without_negligible_edges(arcs: sparse.csr_array) -> sparse.csr_array:
    """A copy whose weights are divided by their mean."""
    arcs = arcs.astype(float)
    if arcs.nnz:
        arcs.data /= arcs.data.mean()
        arcs.data[arcs.data < _NEGLIGIBLE_WEIGHT] = 0
        arcs.eliminate_zeros()
    return arcs


def _subgraph(arcs: sparse.csr_array, points: Ints) -> sparse.csr_array:
    return arcs if len(points) == arcs.shape[0] else arcs[points][:, points]


def _points_of_largest(components: Components, count: int, min_size: int) -> Ints:
    """The points of the `count` largest components, leaving out any that is too small."""
    largest = np.argsort(-components.sizes, kind="stable")[:count]
    large_enough = largest[components.sizes[largest] >= min_size]
    return np.flatnonzero(np.isin(components.of_point, large_enough))


def _spectral_split(arcs: sparse.csr_array, count: int) -> Ints:
    """Cluster a graph of at most `count` components, by k-means on its walk's eigenvectors."""
    components = Components.find(arcs)
    if len(components.sizes) == count:
        return components.of_point
    is_isolated = components.sizes[components.of_point] == 1
    loops = sparse.diags_array(is_isolated.astype(float))  # so that every point has a degree
    embedding = walk_eigenvectors(arcs + loops, components.of_point, count)
    if count == 2:
        return _two_means(embedding[:, 1])
    from sklearn.cluster import KMeans  # slow to load

    return KMeans(count, n_init=10, random_state=0).fit_predict(embedding)


def _two_means(values: Floats) -> Ints:
    """Split numbers into a lower group 0 and an upper group 1, with the least variance within.

    >>> _two_means(np.array([9.0, 1.0, 2.0, 8.0])).tolist()
    [1, 0, 0, 1]
    """
    order = np.argsort(values, kind="stable")
    # These have an entry for each place at which the sorted numbers could be split.
    lower_sizes = np.arange(1.0, len(values))
    upper_sizes = lower_sizes[::-1]
    lower_sums = np.cumsum(values[order] - values.mean())[:-1]
    variance_between = lower_sums**2 / (lower_sizes * upper_sizes)
    groups = np.zeros(len(values), int)
    groups[order[variance_between.argmax() + 1 :]] = 1
    return groups


def _assign_outliers(space: Space, arcs: sparse.csr_array, kept: Ints, kept_clusters: Ints) -> Ints:
    """Every point's cluster. Each connected group of outliers joins its nearest kept point's."""
    clusters = np.full(len(space), -1)
    clusters[kept] = kept_clusters
    outliers = np.flatnonzero(clusters < 0)
    if len(outliers):
        groups = Components.find(_subgraph(arcs, outliers)).of_point
        nearest_kept = space.closest(outliers, kept)
        by_length = np.argsort(space.lengths(outliers, nearest_kept), kind="stable")
        _, first_of_group = np.unique(groups[by_length], return_index=True)
        cluster_of_group = clusters[nearest_kept[by_length[first_of_group]]]
        clusters[outliers] = cluster_of_group[groups]
    return clusters


def _numbered_by_size(clusters: Ints) -> Ints:
    """Number the clusters by falling size, and those of equal size by their first points."""
    _, first_points, old_numbers, sizes = np.unique(
        clusters, return_index=True, return_inverse=True, return_counts=True
    )
    largest_first = np.lexsort((first_points, -sizes))
    new_numbers = np.argsort(largest_first)
    return new_numbers[old_numbers]
