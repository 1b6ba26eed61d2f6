"""Normalised spectral clustering (Shi and Malik) that a few outliers do not fool.

The cheapest cut of a graph often takes off a handful of stray points. So a component or a cluster that is too small is
set aside, the rest is clustered again, and each group set aside joins the cluster nearest to it.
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

MOST_CLUSTERS = 200
ROUNDS = 30
NEGLIGIBLE = 1e-6  # of the mean weight: a lighter edge holds nothing together


@dataclass(frozen=True)
class Clustering:
    """Each point's cluster, numbered from 0 by falling size, and how many points were placed by distance alone."""

    clusters: Ints
    set_aside: int


def cluster(space: Space, arcs: sparse.csr_array, count: int = 2, min_size: int | None = None) -> Clustering:
    """Split an undirected graph on the points of a space into `count` clusters of at least `min_size` points.

    Where the graph has more components than that, the largest make the clusters.
    """
    min_size = least_size(len(space), count) if min_size is None else min_size
    check_count(len(space), count, min_size)
    arcs = _without_negligible(arcs)
    kept: Ints = np.arange(len(space))
    with threadpool_limits(1):  # more threads gain nothing here, and change the rounding
        for _ in range(ROUNDS):
            kept = kept[_in_largest(Components.find(_among(arcs, kept)), count, min_size)]
            if len(kept) < count * min_size:
                break
            found = _split(_among(arcs, kept), count)
            large = np.bincount(found)[found] >= min_size
            if large.all():
                return Clustering(_by_size(_extended(space, arcs, kept, found)), len(space) - len(kept))
            kept = kept[large]
    raise OptionError(
        f"the graph is too broken up to give {count} clusters of at least {min_size:,} points; "
        "link more points with a larger {knn} or {radius}, or ask for fewer or smaller clusters"
    )


def least_size(n: int, count: int) -> int:
    """The default `min_size`: 1% of the points or 10, whichever is more, but at most a quarter of an even share."""
    return math.ceil(min(max(n / 100, 10), n / (4 * max(count, 1))))


def check_count(n: int, count: int, min_size: int = 1) -> None:
    """Refuse a number of clusters that n points cannot give."""
    if not 2 <= count <= MOST_CLUSTERS:
        raise OptionError(f"cannot make {count:,} clusters; choose {{clusters}} from 2 to {MOST_CLUSTERS}")
    if min_size < 1:
        raise InputError(f"the least size of a cluster is {min_size:,}; it must be 1 or more")
    if count * min_size > n:
        raise InputError(f"{count} clusters of at least {min_size:,} need more than {n:,} points; ask for fewer")


def _without_negligible(arcs: sparse.csr_array) -> sparse.csr_array:
    arcs = arcs.astype(float)
    if arcs.nnz:
        arcs.data /= arcs.data.mean()
        arcs.data[arcs.data < NEGLIGIBLE] = 0
        arcs.eliminate_zeros()
    return arcs


def _among(arcs: sparse.csr_array, points: Ints) -> sparse.csr_array:
    return arcs if len(points) == arcs.shape[0] else arcs[points][:, points]


def _in_largest(components: Components, count: int, min_size: int) -> Ints:
    """The points of the `count` largest components, leaving out any that is too small."""
    largest = np.argsort(-components.sizes, kind="stable")[:count]
    return np.flatnonzero(np.isin(components.of, largest[components.sizes[largest] >= min_size]))


def _split(arcs: sparse.csr_array, count: int) -> Ints:
    """Cluster a graph of at most `count` components, by k-means on the eigenvectors of its random walk."""
    components = Components.find(arcs)
    if len(components.sizes) == count:
        return components.of
    loops = sparse.diags_array(1.0 * (components.sizes[components.of] == 1))  # so that a lone point has a degree
    embedding = walk_eigenvectors(arcs + loops, components.of, count)
    if count == 2:
        return _two_means(embedding[:, 1])
    from sklearn.cluster import KMeans

    return KMeans(count, n_init=10, random_state=0).fit_predict(embedding)


def _two_means(values: Floats) -> Ints:
    """The exact 2-means split of some numbers."""
    order = np.argsort(values, kind="stable")
    sizes = np.arange(1.0, len(values))
    explained = np.cumsum(values[order] - values.mean())[:-1] ** 2 / (sizes * sizes[::-1])
    halves = np.zeros(len(values), int)
    halves[order[explained.argmax() + 1 :]] = 1
    return halves


def _extended(space: Space, arcs: sparse.csr_array, kept: Ints, found: Ints) -> Ints:
    """Give each connected group of the points set aside the cluster of the kept point nearest to it."""
    clusters = np.full(len(space), -1)
    clusters[kept] = found
    if len(aside := np.flatnonzero(clusters < 0)):
        groups = Components.find(_among(arcs, aside)).of
        nearest = space.closest(aside, kept)
        order = np.argsort(space.lengths(aside, nearest), kind="stable")
        closest_of_group = order[np.unique(groups[order], return_index=True)[1]]
        clusters[aside] = clusters[nearest[closest_of_group]][groups]
    return clusters


def _by_size(clusters: Ints) -> Ints:
    _, firsts, clusters, sizes = np.unique(clusters, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((firsts, -sizes)))[clusters]
